//! The step that reads text: it counts one task's keys, and sends each to its shard.

use std::io;
use std::ops::Range;

use super::hashes::count_hashes;
use super::part::{open_piped, open_splits};
use super::proof::send_counters;
use crate::agg::{Accumulator, Occurrence, with_state};
use crate::error::Result;
use crate::exec::aggregate::{KeyOrder, count_all, count_candidates, count_where};
use crate::exec::scan::KeyScan;
use crate::group::Groups;
use crate::input::{FileSplit, ReadMode};
use crate::job::cluster::wire::entries::FrameEncoder;
use crate::job::cluster::wire::frame::{FrameKind, FrameWriter, damaged};
use crate::job::cluster::wire::shuffle_input::{ScanReport, ShuffleInput, SourceReport};
use crate::job::cluster::{AnswerKind, ClusterPlan, ClusterStep};
use crate::key::SourceLabel;
use crate::run::Value;

/// Runs the scan of `task`. The job's frame must be followed by the task's frame, or by the task's text.
pub fn run_scan(mut step: ClusterStep, task: u32, mut out: FrameWriter) -> Result<()> {
    let notices = step.context.notifier.hold();
    let (mut keys, splits) = open(&mut step, task)?;
    let (shard, sent) = count(&step, &mut keys, task, &mut out)?;

    let mut splits = splits.into_iter();
    let source = |(index, extent)| SourceReport {
        split: splits.next(),
        label: SourceLabel::of(keys.input.origin(index)),
        extent,
    };
    let report = ScanReport {
        task,
        records: keys.records(),
        digest: keys.input.digest,
        sources: keys.input.extents().enumerate().map(source).collect(),
        skip_state: keys.skip_state(),
        input_notices: keys.input.layout.input_notices.list(),
        notices: std::mem::take(&mut notices.lock()),
    };
    ShuffleInput::of(report).forward(out, shard, sent)
}

fn open(step: &mut ClusterStep, task: u32) -> Result<(KeyScan, Vec<FileSplit>)> {
    let ClusterStep { context, spec, .. } = step;
    let wants_input = spec.query.limit > 0;
    if step.job.extent.is_none() {
        let text = if wants_input { step.frames.take_rest() } else { Box::new(io::empty()) };
        return Ok((open_piped(context, spec, text, task)?, vec![]));
    }
    let ((number, mut splits), _): ((u32, Vec<FileSplit>), _) =
        step.frames.expect(context, FrameKind::Task)?;
    if number != task || step.frames.next(context)?.is_some() {
        return Err(damaged());
    }
    splits.retain(|_| wants_input);
    Ok((open_splits(context, spec, &splits)?, splits))
}

/// Counts and sends the task's keys. Returns the shard for the report, and how many entries and sieves were sent.
fn count(
    step: &ClusterStep,
    keys: &mut KeyScan,
    task: u32,
    out: &mut FrameWriter,
) -> Result<(u32, u64)> {
    let (context, all) = (&step.context, 0..step.job.shards);
    let sent = match (&step.job.plan, step.spec.kind) {
        (ClusterPlan::Proof(candidates), _) => {
            let sieve = candidates.sieve(context)?;
            let groups = count_candidates(keys, &sieve, ReadMode::LAST)?;
            let entries = send_all(step, groups, task..task + 1, out)?;
            return send_counters(context, sieve, out, task).map(|()| (task, entries + 1));
        }
        (ClusterPlan::Suspects(suspects), _) => {
            let (sieve, floor) = (suspects.sieve(context)?, suspects.floor);
            let groups = count_where(keys, "suspects", ReadMode::LAST, &|batch| {
                sieve.suspects(batch.keys, floor)
            })?;
            send_all(step, groups, all, out)
        }
        (ClusterPlan::Hashes { .. }, _) => send_all(step, count_hashes(step, keys)?, all, out),
        (_, AnswerKind::First) => shard::<Occurrence>(step, keys, out),
        (_, AnswerKind::Tally | AnswerKind::Positioned { .. }) => {
            with_state!(positioned step.spec.query.aggregation, V => shard::<V>(step, keys, out))
        }
        _ => with_state!(step.spec.query.aggregation, V => shard::<V>(step, keys, out)),
    };
    Ok((0, sent?))
}

fn shard<V: Accumulator>(
    step: &ClusterStep,
    keys: &mut KeyScan,
    out: &mut FrameWriter,
) -> Result<u64> {
    send_all(step, count_all::<V>(keys, KeyOrder::Ascending)?, 0..step.job.shards, out)
}

/// Sends every key of `groups` to one of `shards`, and returns how many keys were sent.
pub(super) fn send_all<V: Value>(
    step: &ClusterStep,
    groups: Groups<V>,
    shards: Range<u32>,
    out: &mut FrameWriter,
) -> Result<u64> {
    send_where(step, groups, shards, out, |_| true)
}

pub(super) fn send_where<V: Value>(
    step: &ClusterStep,
    groups: Groups<V>,
    shards: Range<u32>,
    out: &mut FrameWriter,
    mut is_wanted: impl FnMut(V) -> bool,
) -> Result<u64> {
    let (context, has_choice) = (&step.context, shards.len() > 1);
    let sorted = groups.into_sorted(context, FrameEncoder::memory(context, shards.len()))?;
    let (mut merge, mut encoder) = (sorted.into_merge()?, FrameEncoder::new(context, out, shards)?);
    let secrets = rapidhash::v3::RapidSecrets::seed(step.job.seed);
    while let Some((key, value)) = merge.next()? {
        if is_wanted(value) {
            let hash = has_choice.then(|| rapidhash::v3::rapidhash_v3_seeded(key, &secrets));
            encoder.push(hash.unwrap_or(0), key, value)?;
        }
    }
    encoder.finish()
}
