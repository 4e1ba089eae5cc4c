//! Any number of runs, end to end in one spill, and their merge in as many levels as memory needs.
//!
//! Each footer leads to the one before, so a pile takes the same memory for ten runs as for a
//! million.

use std::marker::PhantomData;
use std::sync::Arc;

use super::reader::{Run, reader_memory};
use super::writer::RunWriter;
use super::{Merge, RunReader, Value};
use crate::error::Result;
use crate::system::budget::exhausted;
use crate::system::context::Context;
use crate::system::spill::Spill;

/// Each reader is a memory mapping, and the kernel allows a process about 65,000.
const MOST_READERS: usize = 16_384;

pub struct Pile<V> {
    spill: Arc<Spill>,
    /// What it would take to read all the runs at once.
    demand: Demand,
    longest_key: u64,
    values: PhantomData<V>,
}

#[derive(Clone, Copy, Default)]
struct Demand {
    readers: usize,
    memory: usize,
}

impl Demand {
    fn plus(self, other: Self) -> Self {
        Self { readers: self.readers + other.readers, memory: self.memory + other.memory }
    }

    fn minus(self, other: Self) -> Self {
        Self { readers: self.readers - other.readers, memory: self.memory - other.memory }
    }

    fn of_one(longest_key: u64) -> Self {
        Self { readers: 1, memory: reader_memory(longest_key) }
    }

    fn within(self, limit: Self) -> bool {
        self.readers <= limit.readers && self.memory <= limit.memory
    }
}

impl<V: Value> Pile<V> {
    pub fn new(context: &Context) -> Self {
        let spill = Arc::new(Spill::new(&context.temp));
        Self { spill, demand: Demand::default(), longest_key: 0, values: PhantomData }
    }

    pub fn is_empty(&self) -> bool {
        self.demand.readers == 0
    }

    pub fn bytes(&self) -> u64 {
        self.spill.length()
    }

    /// Enough to read any one of the runs. Twice this is enough to merge them all.
    pub fn reader_memory(&self) -> usize {
        reader_memory(self.longest_key)
    }

    /// Adds the run that `fill` writes.
    pub fn write_run(
        &mut self,
        context: &Context,
        fill: impl FnOnce(&mut RunWriter<V>) -> Result<()>,
    ) -> Result<()> {
        let mut writer = RunWriter::new(&self.spill, &context.monitor);
        fill(&mut writer)?;
        let longest_key = writer.finish()?.longest_key;
        self.demand = self.demand.plus(Demand::of_one(longest_key));
        self.longest_key = self.longest_key.max(longest_key);
        Ok(())
    }

    /// The runs, newest first.
    pub fn runs(&self) -> impl Iterator<Item = Result<Run>> + use<V> {
        let (spill, mut end) = (self.spill.clone(), self.bytes());
        std::iter::from_fn(move || {
            let run = (end > 0).then(|| Run::ending_at(&spill, end))?;
            end = run.as_ref().map_or(0, |run| run.start);
            Some(run)
        })
    }

    /// Merges all of `piles` within `memory`, first into longer runs if they are too many.
    pub fn merge(
        context: &Context,
        mut piles: Vec<Self>,
        memory: usize,
    ) -> Result<Merge<RunReader<V>>> {
        let readers = (MOST_READERS / context.threads).min(context.tuning.fan_in_limit).max(2);
        let limit = Demand { readers, memory };
        let mut next_level = Self::new(context);
        loop {
            piles.retain(|pile| !pile.is_empty());
            let total = piles.iter().fold(next_level.demand, |sum, pile| sum.plus(pile.demand));
            if total.within(limit) {
                break;
            }
            if piles.iter().map(|pile| pile.demand.readers).sum::<usize>() < 2 {
                if next_level.is_empty() {
                    return Err(exhausted());
                }
                piles.insert(0, std::mem::replace(&mut next_level, Self::new(context)));
            }
            next_level.absorb(context, &mut piles, total, limit)?;
        }
        let runs = piles.iter().chain([&next_level]).flat_map(Self::runs);
        Merge::new(runs.map(|run| RunReader::open(context, run?)).collect::<Result<_>>()?)
    }

    /// Merges runs off the end of `piles` into one run of `self`: as many as `limit` allows, but
    /// no more than it takes to bring `total` within it.
    fn absorb(
        &mut self,
        context: &Context,
        piles: &mut [Self],
        total: Demand,
        limit: Demand,
    ) -> Result<()> {
        let (mut readers, mut taken, mut longest_key) = (Vec::new(), Demand::default(), 0);
        let mut kept_lengths: Vec<u64> = piles.iter().map(Self::bytes).collect();
        'choose: for (pile, kept_length) in piles.iter_mut().zip(&mut kept_lengths).rev() {
            for run in pile.runs() {
                let run = run?;
                let demand = Demand::of_one(run.footer.longest_key);
                let enough = total.minus(taken).plus(Demand::of_one(longest_key)).within(limit);
                if enough || !taken.plus(demand).within(limit) {
                    break 'choose;
                }
                taken = taken.plus(demand);
                longest_key = longest_key.max(run.footer.longest_key);
                pile.demand = pile.demand.minus(demand);
                *kept_length = run.start;
                readers.push(RunReader::open(context, run)?);
            }
        }
        if readers.len() < 2 {
            return Err(exhausted());
        }
        let mut merge = Merge::new(readers)?;
        self.write_run(context, |writer| {
            while let Some((key, value)) = merge.next()? {
                writer.push(key, value)?;
            }
            Ok(())
        })?;
        for (pile, kept_length) in piles.iter().zip(kept_lengths) {
            pile.spill.truncate(kept_length);
        }
        Ok(())
    }

    #[cfg(test)]
    pub(super) fn spill(&self) -> &Spill {
        &self.spill
    }
}
