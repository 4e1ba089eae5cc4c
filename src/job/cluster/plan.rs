//! The first step: fixes the files and their lengths, samples them, and deals them out to tasks.

use std::io::Read;

use serde_json::json;

use super::entries::Packer;
use super::frame::{FrameWriter, Kind, encode};
use super::scan::piped;
use super::{Extent, Goal, Job, Plan, Question};
use crate::error::{Error, ErrorKind, Result};
use crate::input::{Input, Piece, Sources};
use crate::job::keys::Keys;
use crate::key::KeyShape;
use crate::output::columns;
use crate::system::MIB;
use crate::system::context::{Context, random_seed};

pub const MOST_TASKS: u32 = 1 << 20;
/// A smaller task takes longer to start than to run, and a larger one is dear to repeat.
const LEAST_TASK: u64 = 8 * MIB as u64;
const LARGEST_TASK: u64 = 2048 * MIB as u64;
/// The text for each shard, and the most of an answer that a scheduler should hold at once.
const SHARD_VOLUME: u64 = 128 * MIB as u64;
/// For text of unknown length.
const SHARDS_PER_SLOT: u32 = 4;
/// Ample for the row of a URL.
const ROW_VOLUME: u64 = 256;
/// How many sieves one step adds up.
const FAN_IN: u32 = 64;

pub enum Text<'a> {
    Files(&'a mut dyn Iterator<Item = Result<Input>>),
    /// Each task will bring its own. This is a sample, which may be empty.
    Piped(Box<dyn Read + Send>),
}

#[derive(Clone, Copy, Debug)]
pub struct Spread {
    /// How many tasks can run at once.
    pub slots: u32,
    pub tasks: Option<u32>,
    pub shards: Option<u32>,
}

/// Writes the course, the job, and a frame for each task.
pub fn plan(
    context: &Context,
    question: &Question,
    (text, spread): (Text, Spread),
    mut out: FrameWriter,
) -> Result<()> {
    let mut context = context.clone();
    let seed = *context.tuning.hash_seed.get_or_insert_with(random_seed);
    let is_piped = matches!(text, Text::Piped(_));
    let keys = open(&context, question, text)?;
    let shape = &keys.recipe.shape;
    if question.goal == Goal::Tally {
        question.query.bounds.check_keeps_all(shape.has_sums)?;
    }
    let plan = Plan::choose(&context, question, &keys, is_piped)?;

    let pieces = if is_piped { Vec::new() } else { keys.input.pieces()? };
    let volume = pieces.iter().map(Piece::volume).fold(0, u64::saturating_add);
    let tasks = if is_piped { Vec::new() } else { deal(pieces, volume, spread) };
    let extent = (!is_piped).then_some(Extent { tasks: tasks.len() as u32, volume });
    let job = Job {
        model: (question.key.yields && keys.tally_bytes() > 0).then(|| keys.key().options()),
        seed,
        extent,
        shards: shards(extent, spread).min(Packer::most_shards(&context)),
        plan,
        digest: None,
    };
    job.send(question, shape, &mut out)?;
    for (number, pieces) in (0..).zip(tasks) {
        out.send(number, Kind::Task, &[&encode(&(number, pieces))])?;
    }
    out.finish()
}

fn open(context: &Context, question: &Question, text: Text) -> Result<Keys> {
    let Question { key, role, .. } = question;
    let mut keys = match text {
        Text::Files(inputs) => {
            let sources = Sources::open(context, inputs)?;
            sources.refuse_streams()?;
            Keys::of_sources(context, sources, key, *role)?
        }
        Text::Piped(_) if !key.heading().is_none() => {
            let message = "cannot take a header from rows: they have no file that starts with one; \
                name the files, or use --header=0 and fields by position";
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        Text::Piped(sample) => {
            let mut keys = Keys::open_stream(context, piped(key, sample, 0), key, *role)?;
            keys.copy_streams(None)?;
            keys
        }
    };
    keys.make_room(0).map(|()| keys)
}

/// Tasks of about equal volume, which follow one another in input order. There is at least one.
fn deal(pieces: Vec<Piece>, volume: u64, spread: Spread) -> Vec<Vec<Piece>> {
    let in_full_waves = volume.div_ceil(LARGEST_TASK).next_multiple_of(spread.slots.into());
    let wanted = spread.tasks.map_or(in_full_waves.min(volume / LEAST_TASK), u64::from);
    let share = volume.div_ceil(wanted.clamp(1, MOST_TASKS.into())).max(1);
    let (mut tasks, mut task, mut room) = (Vec::new(), Vec::new(), share);
    for mut piece in pieces {
        if room == 0 {
            tasks.push(std::mem::take(&mut task));
            room = share;
        }
        while let Some(start) = piece.take_start(room) {
            task.push(start);
            tasks.push(std::mem::take(&mut task));
            room = share;
        }
        room = room.saturating_sub(piece.volume());
        task.push(piece);
    }
    tasks.push(task);
    tasks
}

fn shards(extent: Option<Extent>, Spread { slots, shards, .. }: Spread) -> u32 {
    shards.unwrap_or_else(|| {
        let Some(Extent { tasks, volume }) = extent else { return SHARDS_PER_SLOT * slots };
        let shards = volume.div_ceil(SHARD_VOLUME).max(1).next_multiple_of(slots.min(tasks).into());
        shards.try_into().unwrap_or(u32::MAX)
    })
}

impl Job {
    /// Tells the scheduler its course, and then writes the frame that starts each step.
    ///
    /// `merges` has the number of tasks in each round of merges; a frame goes to its shard modulo that.
    /// `is_short` promises that the frames of the last round can be held at once.
    pub(super) fn send(
        &self,
        question: &Question,
        shape: &KeyShape,
        out: &mut FrameWriter,
    ) -> Result<()> {
        let is_proof = matches!(self.plan, Plan::Proof(_));
        let course = json!({
            "merges": if is_proof { self.tree() } else { vec![self.shards] },
            "is_short": is_proof || self.answer_volume(question) <= SHARD_VOLUME,
            "needs_verdict": is_proof || matches!(self.plan, Plan::Hashes { .. }),
            "columns": columns(shape),
        });
        out.send(0, Kind::Course, &[course.to_string().as_bytes()])?;
        out.send(0, Kind::Job, &[&encode(self)])
    }

    fn tree(&self) -> Vec<u32> {
        let tasks =
            self.extent.map_or(FAN_IN * self.shards.div_ceil(SHARDS_PER_SLOT), |it| it.tasks);
        let narrower = |&width: &u32| (width > FAN_IN / 2).then(|| width.div_ceil(FAN_IN));
        std::iter::successors(narrower(&tasks), narrower).collect()
    }

    fn answer_volume(&self, question: &Question) -> u64 {
        let rows = match question.goal {
            Goal::Totals => 0,
            _ if question.query.is_grouped => u64::MAX,
            _ => self.query(question).limit.saturating_mul(self.shards.into()),
        };
        rows.saturating_mul(ROW_VOLUME).min(self.extent.map_or(u64::MAX, |extent| extent.volume))
    }
}
