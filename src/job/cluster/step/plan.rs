//! The first step: fixes the files and their lengths, samples them, and deals them out to tasks.

use std::io::Read;

use super::part::open_piped;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::scan::KeyScan;
use crate::input::{FileSplit, Input, Sources, whole_splits};
use crate::job::cluster::wire::entries::FrameEncoder;
use crate::job::cluster::wire::frame::{FrameKind, FrameWriter, encode};
use crate::job::cluster::{AnswerKind, ClusterPlan, InputSize, JobSpec, JobState};
use crate::sys::MIB;
use crate::sys::tuning::random_seed;

pub const MOST_TASKS: u32 = 1 << 20;
/// The usual bounds on a task's text. A smaller task takes longer to start than to run, and a larger one
/// is costly to repeat.
const LEAST_TASK: u64 = 8 * MIB as u64;
const LARGEST_TASK: u64 = 2048 * MIB as u64;
/// The bytes of text for each shard, and the most bytes of an answer that a scheduler should hold at once.
pub const SHARD_VOLUME: u64 = 128 * MIB as u64;
/// The number of shards for each slot, if the length of the text is unknown.
pub const SHARDS_PER_SLOT: u32 = 4;

/// The input that the first step is given.
pub enum ClusterText<'a> {
    Files(&'a mut dyn Iterator<Item = Result<Input>>),
    /// Each task will bring its own text. The reader holds a sample of it, which may be empty.
    Piped(Box<dyn Read + Send>),
}

#[derive(Clone, Copy, Debug)]
pub struct Parallelism {
    /// How many tasks can run at once.
    pub slots: u32,
    pub tasks: Option<u32>,
    pub shards: Option<u32>,
}

/// Runs the first step, which writes the stage plan, the job's frame, and a frame for each task.
pub fn plan_job(
    context: &Context,
    spec: &JobSpec,
    text: ClusterText,
    parallelism: Parallelism,
    mut out: FrameWriter,
) -> Result<()> {
    let mut context = context.clone();
    let seed = *context.tuning.hash_seed.get_or_insert_with(random_seed);
    let notices = context.notifier.hold();
    let is_piped = matches!(text, ClusterText::Piped(_));
    let keys = open(&context, spec, text)?;
    let shape = &keys.plan.shape;
    if spec.kind == AnswerKind::Tally {
        spec.query.bounds.check_keeps_all(shape.aggregation)?;
    }
    let plan = ClusterPlan::choose(&context, spec, &keys, is_piped)?;

    let splits = if is_piped { Vec::new() } else { whole_splits(&keys.input)? };
    let volume = splits.iter().map(FileSplit::volume).fold(0, u64::saturating_add);
    let tasks = if is_piped { Vec::new() } else { deal(splits, volume, parallelism) };
    let extent = (!is_piped).then_some(InputSize { tasks: tasks.len() as u32, volume });
    let job = JobState {
        tally_options: (spec.key.defers_to_tally && keys.counted.tally_bytes() > 0)
            .then(|| keys.key().options()),
        is_of_parquet: keys.key().is_of_parquet(),
        has_tallies: keys.counted.tally_bytes() > 0,
        notices: std::mem::take(&mut notices.lock()),
        replaced_input: context.notifier.replaced_input.get().cloned(),
        seed,
        extent,
        shards: shards(extent, parallelism).min(FrameEncoder::most_shards(&context)),
        plan,
        digest: None,
    };
    job.send(spec, shape, &mut out)?;
    for (number, splits) in (0..).zip(tasks) {
        out.send(number, FrameKind::Task, &[&encode(&(number, splits))])?;
    }
    out.finish()
}

fn open(context: &Context, spec: &JobSpec, text: ClusterText) -> Result<KeyScan> {
    let JobSpec { key, needs, .. } = spec;
    let mut keys = match text {
        ClusterText::Files(inputs) => {
            let sources = Sources::open(context, inputs)?;
            sources.refuse_streams()?;
            KeyScan::of_sources(context, sources, key, *needs)?
        }
        ClusterText::Piped(_) if !key.header_spec().is_none() => {
            let message = "cannot take a header from rows: they have no file that starts with one; \
                name the files, or use --header=0 and fields by position";
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        ClusterText::Piped(_) if key.framing().has_directives => {
            let message = "cannot follow #Fields: lines in rows: a task may not see the one before its rows; name the files";
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        ClusterText::Piped(sample) => {
            let mut keys = open_piped(context, spec, sample, 0)?;
            keys.copy_streams(None)?;
            keys
        }
    };
    keys.make_room(0).map(|()| keys)
}

/// Deals `splits` out to tasks of about equal volume, in input order. There is at least one task.
fn deal(splits: Vec<FileSplit>, volume: u64, parallelism: Parallelism) -> Vec<Vec<FileSplit>> {
    let in_full_waves = volume.div_ceil(LARGEST_TASK).next_multiple_of(parallelism.slots.into());
    let wanted = parallelism.tasks.map_or(in_full_waves.min(volume / LEAST_TASK), u64::from);
    let share = volume.div_ceil(wanted.clamp(1, MOST_TASKS.into())).max(1);
    let (mut tasks, mut task, mut room) = (Vec::new(), Vec::new(), share);
    for mut split in splits {
        if room == 0 {
            tasks.push(std::mem::take(&mut task));
            room = share;
        }
        while let Some(start) = split.take_start(room) {
            task.push(start);
            tasks.push(std::mem::take(&mut task));
            room = share;
        }
        room = room.saturating_sub(split.volume());
        task.push(split);
    }
    tasks.push(task);
    tasks
}

fn shards(extent: Option<InputSize>, Parallelism { slots, shards, .. }: Parallelism) -> u32 {
    shards.unwrap_or_else(|| {
        let Some(InputSize { tasks, volume }) = extent else { return SHARDS_PER_SLOT * slots };
        let shards = volume.div_ceil(SHARD_VOLUME).max(1).next_multiple_of(slots.min(tasks).into());
        shards.try_into().unwrap_or(u32::MAX)
    })
}
