//! The first step: fixes the files and their lengths, samples them, and deals them out to tasks.

use std::io::Read;

use super::part::open_piped;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::scan::Keys;
use crate::input::{Input, Piece, Sources};
use crate::job::cluster::wire::entries::Packer;
use crate::job::cluster::wire::frame::{FrameWriter, Kind, encode};
use crate::job::cluster::{Extent, Goal, Job, Plan, Question};
use crate::sys::MIB;
use crate::sys::tuning::random_seed;

pub const MOST_TASKS: u32 = 1 << 20;
/// A smaller task takes longer to start than to run, and a larger one is dear to repeat.
const LEAST_TASK: u64 = 8 * MIB as u64;
const LARGEST_TASK: u64 = 2048 * MIB as u64;
/// The text for each shard, and the most of an answer that a scheduler should hold at once.
pub const SHARD_VOLUME: u64 = 128 * MIB as u64;
/// For text of unknown length.
pub const SHARDS_PER_SLOT: u32 = 4;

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
pub fn plan_job(
    context: &Context,
    question: &Question,
    (text, spread): (Text, Spread),
    mut out: FrameWriter,
) -> Result<()> {
    let mut context = context.clone();
    let seed = *context.tuning.hash_seed.get_or_insert_with(random_seed);
    let notices = context.notifier.hold();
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
        model: (question.key.yields && keys.counted.tally_bytes() > 0)
            .then(|| keys.key().options()),
        has_tallies: keys.counted.tally_bytes() > 0,
        notices: std::mem::take(&mut notices.lock()),
        replaced_input: context.notifier.replaced_input.get().cloned(),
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
            let mut keys = open_piped(context, question, sample, 0)?;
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
