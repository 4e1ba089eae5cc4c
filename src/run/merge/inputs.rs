//! The inputs of the last merge, and the earlier merges that reduce their number.

use std::sync::Arc;

use super::Merge;
use crate::context::Context;
use crate::error::Result;
use crate::run::run_set::{MergeDemand, RunSet};
use crate::run::value::Value;
use crate::run::{Cursor, Sequence, SequenceStats};

/// Sequences that are few enough to be merged in one step.
pub struct MergeInputs<V> {
    pub context: Context,
    pub(super) sequences: Vec<Arc<dyn Sequence<V>>>,
}

impl<V: Value> MergeInputs<V> {
    /// Merges some of `run_sets` and `sequences` into runs, if `memory` cannot read them all at once.
    pub fn new(
        context: &Context,
        mut run_sets: Vec<RunSet<V>>,
        mut sequences: Vec<Arc<dyn Sequence<V>>>,
        memory: usize,
    ) -> Result<Self> {
        run_sets.retain(|run_set| !run_set.is_empty());
        let limit = MergeDemand::allowed(context, memory, 1);
        let longest_run = run_sets.iter().map(RunSet::reader_memory).max();
        let least = demand_of(&sequences)
            .plus(longest_run.map_or_else(MergeDemand::default, MergeDemand::of_one));
        if !least.within(limit) {
            context.monitor.begin("merge", Some(total_stats(&sequences).stored_bytes));
            run_sets.push(into_runs(context, std::mem::take(&mut sequences), limit)?);
        }
        let goal = limit.minus(demand_of(&sequences));
        if !RunSet::total(&run_sets).within(goal) {
            context.monitor.begin("merge", Some(run_sets.iter().map(RunSet::bytes).sum()));
            run_sets = RunSet::reduce(
                context,
                reduce_each(context, run_sets, goal, memory)?,
                goal,
                limit,
            )?;
        }
        for run in run_sets.iter().flat_map(RunSet::runs) {
            sequences.push(Arc::new(run?));
        }
        Ok(Self { context: context.clone(), sequences })
    }

    pub fn shape(&self) -> SequenceStats {
        total_stats(&self.sequences)
    }

    /// Returns a merge of all the keys on one thread, which frees the runs as it reads them.
    pub fn into_merge(self) -> Result<Merge<V>> {
        open(&self.context, &self.sequences).map(Merge::last)
    }

    /// Returns a merge that does not free the runs, so that other merges can read them too.
    pub fn merge(&self) -> Result<Merge<V>> {
        open(&self.context, &self.sequences).map(Merge::new)
    }

    /// Tells the monitor of a phase that reads every key.
    pub fn begin(&self, phase: &'static str) {
        let stored_bytes = self.shape().stored_bytes;
        self.context.monitor.begin(phase, (stored_bytes > 0).then_some(stored_bytes));
    }
}

fn total_stats<V>(sequences: &[Arc<dyn Sequence<V>>]) -> SequenceStats {
    sequences
        .iter()
        .map(|sequence| sequence.shape())
        .fold(SequenceStats::default(), SequenceStats::plus)
}

fn demand_of<V>(sequences: &[Arc<dyn Sequence<V>>]) -> MergeDemand {
    let on_disk = sequences.iter().filter(|sequence| sequence.shape().reader_memory > 0);
    MergeDemand { readers: on_disk.count(), memory: total_stats(sequences).reader_memory }
}

fn open<V>(
    context: &Context,
    sequences: &[Arc<dyn Sequence<V>>],
) -> Result<Vec<Box<dyn Cursor<V>>>> {
    sequences.iter().map(|sequence| sequence.open(context)).collect()
}

fn into_runs<V: Value>(
    context: &Context,
    mut sequences: Vec<Arc<dyn Sequence<V>>>,
    limit: MergeDemand,
) -> Result<RunSet<V>> {
    let mut run_set = RunSet::new(context);
    while !sequences.is_empty() {
        let mut taken = MergeDemand::default();
        let fitting = sequences.iter().rev().take_while(|&sequence| {
            taken = taken.plus(demand_of(std::slice::from_ref(sequence)));
            taken.within(limit)
        });
        let batch = sequences.split_off(sequences.len() - fitting.count().max(1));
        run_set.write_merged(context, Merge::last(open(context, &batch)?))?;
    }
    Ok(run_set)
}

/// Reduces the run sets in parallel, each towards its share of `goal`.
fn reduce_each<V: Value>(
    context: &Context,
    run_sets: Vec<RunSet<V>>,
    mut goal: MergeDemand,
    memory: usize,
) -> Result<Vec<RunSet<V>>> {
    // If most runs are rewritten anyway, the goal leaves memory for every thread in the last merge.
    if !RunSet::total(&run_sets).within(goal.plus(goal)) {
        goal.memory /= 2 * context.threads;
    }
    let longest = run_sets.iter().map(RunSet::reader_memory).max().unwrap_or(1);
    let merges = (memory / (2 * longest)).clamp(1, context.threads.min(run_sets.len()));
    let limit = MergeDemand::allowed(context, memory, merges);
    let share = MergeDemand {
        readers: (goal.readers / run_sets.len()).max(1),
        memory: (goal.memory / run_sets.len()).max(longest),
    };
    let mut reduced: Vec<_> = (0..merges).map(|_| Vec::new()).collect();
    context.share_out(run_sets, &mut reduced, |reduced, run_set| {
        reduced.extend(RunSet::reduce(context, vec![run_set], share, limit)?);
        Ok(())
    })?;
    Ok(reduced.into_iter().flatten().collect())
}
