//! Any number of runs, end to end in one spill, and their merge into fewer.
//!
//! Each footer leads to the one before, so a run set takes the same memory for ten runs as for a
//! million.

use std::marker::PhantomData;
use std::sync::Arc;

use super::Sequence;
use super::merge::Merge;
use super::reader::{Run, reader_memory};
use super::value::Value;
use super::writer::RunWriter;
use crate::context::Context;
use crate::error::Result;
use crate::store::spill::{Snapshot, Spill};
use crate::sys::memory::budget::exhausted;

/// Each reader is a memory mapping, and the kernel allows a process about 65,000.
pub(super) const MOST_READERS: usize = 32_768;

pub struct RunSet<V> {
    spill: Arc<Spill>,
    /// The readers and memory needed to read all the runs at once.
    pub(super) demand: MergeDemand,
    longest_key: u64,
    values: PhantomData<V>,
}

/// The readers and the bytes of memory that a merge needs or may use.
#[derive(Clone, Copy, Default)]
pub(super) struct MergeDemand {
    pub readers: usize,
    pub memory: usize,
}

impl MergeDemand {
    /// Returns the limit for each of `merges` concurrent merges that share `memory`.
    pub fn allowed(context: &Context, memory: usize, merges: usize) -> Self {
        let readers = (MOST_READERS / merges).min(context.tuning.fan_in_limit);
        Self { readers, memory: memory / merges }
    }

    pub fn of_one(memory: usize) -> Self {
        Self { readers: 1, memory }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { readers: self.readers + other.readers, memory: self.memory + other.memory }
    }

    pub fn minus(self, other: Self) -> Self {
        let readers = self.readers.saturating_sub(other.readers);
        Self { readers, memory: self.memory.saturating_sub(other.memory) }
    }

    pub fn within(self, limit: Self) -> bool {
        self.readers <= limit.readers && self.memory <= limit.memory
    }
}

impl<V: Value> RunSet<V> {
    pub fn new(context: &Context) -> Self {
        Self::on(Spill::new(&context.temp))
    }

    /// Creates a run set in the checkpoint's space if the job has a checkpoint, and otherwise in temporary space.
    pub fn lasting(context: &Context) -> Self {
        Self::on(Spill::new(context.run_space()))
    }

    fn on(spill: Spill) -> Self {
        Self {
            spill: spill.into(),
            demand: MergeDemand::default(),
            longest_key: 0,
            values: PhantomData,
        }
    }

    pub fn restore(context: &Context, snapshot: Snapshot) -> Result<Self> {
        let mut run_set = Self::on(Spill::restore(context.run_space(), snapshot));
        for run in run_set.runs() {
            run_set.note_run(run?.footer.longest_key);
        }
        Ok(run_set)
    }

    pub fn snapshot(&self) -> Snapshot {
        self.spill.snapshot()
    }

    pub fn is_empty(&self) -> bool {
        self.demand.readers == 0
    }

    pub fn bytes(&self) -> u64 {
        self.spill.length()
    }

    /// Returns enough memory to read any one of the runs. Twice as much is enough to merge them all.
    pub fn reader_memory(&self) -> usize {
        reader_memory(self.longest_key)
    }

    /// Returns the memory needed to read all the runs at once.
    pub fn merge_memory(&self) -> usize {
        self.demand.memory
    }

    /// Adds the run that `fill` writes.
    pub fn write_run(
        &mut self,
        context: &Context,
        fill: impl FnOnce(&mut RunWriter<V>) -> Result<()>,
    ) -> Result<()> {
        let mut writer = RunWriter::new(context, &self.spill);
        fill(&mut writer)?;
        let longest_key = writer.finish()?.longest_key;
        self.note_run(longest_key);
        Ok(())
    }

    fn note_run(&mut self, longest_key: u64) {
        self.demand = self.demand.plus(MergeDemand::of_one(reader_memory(longest_key)));
        self.longest_key = self.longest_key.max(longest_key);
    }

    pub(super) fn write_merged(&mut self, context: &Context, mut merge: Merge<V>) -> Result<()> {
        self.write_run(context, |writer| {
            while let Some((key, value)) = merge.next()? {
                writer.push(key, value)?;
            }
            Ok(())
        })
    }

    /// Returns the runs, newest first.
    pub fn runs(&self) -> impl Iterator<Item = Result<Run>> + use<V> {
        let (spill, mut end) = (self.spill.clone(), self.bytes());
        std::iter::from_fn(move || {
            let run = (end > 0).then(|| Run::ending_at(&spill, end))?;
            end = run.as_ref().map_or(0, |run| run.start);
            Some(run)
        })
    }

    /// Merges the runs within `memory`, first into longer runs if they are too many, and frees
    /// them as it goes.
    pub fn merge(self, context: &Context, memory: usize) -> Result<Merge<V>> {
        let mut limit = MergeDemand::allowed(context, memory, 1);
        limit.readers = limit.readers.min(MOST_READERS / context.threads);
        let run_sets = Self::reduce(context, vec![self], limit, limit)?;
        let runs = run_sets.iter().flat_map(Self::runs);
        Ok(Merge::last(runs.map(|run| run?.open(context)).collect::<Result<_>>()?))
    }

    /// Merges runs into longer ones, `limit` at a time, until all are within `goal`.
    pub(super) fn reduce(
        context: &Context,
        mut run_sets: Vec<Self>,
        goal: MergeDemand,
        limit: MergeDemand,
    ) -> Result<Vec<Self>> {
        // Merged runs can replace a checkpoint's runs only if all their inputs belong to the checkpoint.
        let are_kept = run_sets.iter().all(|run_set| run_set.is_empty() || run_set.spill.is_kept());
        let new_level = || if are_kept { Self::lasting(context) } else { Self::new(context) };
        let mut next_level = new_level();
        loop {
            run_sets.retain(|run_set| !run_set.is_empty());
            let total = Self::total(&run_sets).plus(next_level.demand);
            if total.within(goal) {
                run_sets.push(next_level);
                return Ok(run_sets);
            }
            if Self::total(&run_sets).readers < 2 {
                if next_level.is_empty() {
                    return Err(exhausted());
                }
                run_sets.insert(0, std::mem::replace(&mut next_level, new_level()));
            }
            next_level.absorb(context, &mut run_sets, total, goal, limit)?;
        }
    }

    pub(super) fn total(run_sets: &[Self]) -> MergeDemand {
        run_sets.iter().fold(MergeDemand::default(), |sum, run_set| sum.plus(run_set.demand))
    }

    /// Merges runs off the end of `run_sets` into one run of `self`: as many as `limit` allows, but
    /// no more than it takes to bring `total` within `goal`.
    fn absorb(
        &mut self,
        context: &Context,
        run_sets: &mut [Self],
        total: MergeDemand,
        goal: MergeDemand,
        limit: MergeDemand,
    ) -> Result<()> {
        let (mut readers, mut taken, mut merged) =
            (Vec::new(), MergeDemand::default(), MergeDemand::of_one(0));
        let mut kept_lengths: Vec<u64> = run_sets.iter().map(Self::bytes).collect();
        'choose: for (run_set, kept_length) in run_sets.iter_mut().zip(&mut kept_lengths).rev() {
            for run in run_set.runs() {
                let run = run?;
                let demand = MergeDemand::of_one(reader_memory(run.footer.longest_key));
                let enough = total.minus(taken).plus(merged).within(goal);
                if enough || !taken.plus(demand).within(limit) {
                    break 'choose;
                }
                taken = taken.plus(demand);
                merged.memory = merged.memory.max(demand.memory);
                run_set.demand = run_set.demand.minus(demand);
                *kept_length = run.start;
                readers.push(run.open(context)?);
            }
        }
        if readers.len() < 2 {
            return Err(exhausted());
        }
        self.write_merged(context, Merge::last(readers))?;
        for (run_set, kept_length) in run_sets.iter().zip(kept_lengths) {
            run_set.spill.truncate(kept_length);
        }
        match context.checkpoint.as_ref().filter(|_| self.spill.is_kept()) {
            Some(checkpoint) => {
                let changed = run_sets.iter().chain([&*self]);
                checkpoint.rearrange(&Vec::from_iter(changed.map(Self::snapshot)))
            }
            None => Ok(()),
        }
    }

    #[cfg(test)]
    pub(super) fn spill(&self) -> &Spill {
        &self.spill
    }
}
