//! Sequences that are few enough to be merged in one step, and how they get that few.

use std::sync::Arc;

use super::Merge;
use crate::context::Context;
use crate::error::Result;
use crate::run::run_set::{Demand, Pile};
use crate::run::value::Value;
use crate::run::{Cursor, Sequence, Shape};

pub struct Sorted<V> {
    pub context: Context,
    pub(super) sequences: Vec<Arc<dyn Sequence<V>>>,
}

impl<V: Value> Sorted<V> {
    /// Merges some of `piles` and `sequences` into runs, if `memory` cannot read them all at once.
    pub fn new(
        context: &Context,
        mut piles: Vec<Pile<V>>,
        mut sequences: Vec<Arc<dyn Sequence<V>>>,
        memory: usize,
    ) -> Result<Self> {
        piles.retain(|pile| !pile.is_empty());
        let limit = Demand::allowed(context, memory, 1);
        let longest_run = piles.iter().map(Pile::reader_memory).max();
        let least =
            demand_of(&sequences).plus(longest_run.map_or_else(Demand::default, Demand::of_one));
        if !least.within(limit) {
            context.monitor.begin("merge", Some(total_shape(&sequences).stored_bytes));
            piles.push(into_runs(context, std::mem::take(&mut sequences), limit)?);
        }
        let goal = limit.minus(demand_of(&sequences));
        if !Pile::total(&piles).within(goal) {
            context.monitor.begin("merge", Some(piles.iter().map(Pile::bytes).sum()));
            piles = Pile::reduce(context, reduce_each(context, piles, goal, memory)?, goal, limit)?;
        }
        for run in piles.iter().flat_map(Pile::runs) {
            sequences.push(Arc::new(run?));
        }
        Ok(Self { context: context.clone(), sequences })
    }

    pub fn shape(&self) -> Shape {
        total_shape(&self.sequences)
    }

    /// All the keys, on one thread.
    pub fn into_merge(self) -> Result<Merge<V>> {
        open(&self.context, &self.sequences).map(Merge::last)
    }

    /// A merge that leaves the runs for others.
    pub fn merge(&self) -> Result<Merge<V>> {
        open(&self.context, &self.sequences).map(Merge::new)
    }

    /// Tells the monitor of a phase that reads every key.
    pub fn begin(&self, phase: &'static str) {
        let stored_bytes = self.shape().stored_bytes;
        self.context.monitor.begin(phase, (stored_bytes > 0).then_some(stored_bytes));
    }
}

fn total_shape<V>(sequences: &[Arc<dyn Sequence<V>>]) -> Shape {
    sequences.iter().map(|sequence| sequence.shape()).fold(Shape::default(), Shape::plus)
}

fn demand_of<V>(sequences: &[Arc<dyn Sequence<V>>]) -> Demand {
    let on_disk = sequences.iter().filter(|sequence| sequence.shape().reader_memory > 0);
    Demand { readers: on_disk.count(), memory: total_shape(sequences).reader_memory }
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
    limit: Demand,
) -> Result<Pile<V>> {
    let mut pile = Pile::new(context);
    while !sequences.is_empty() {
        let mut taken = Demand::default();
        let fitting = sequences.iter().rev().take_while(|&sequence| {
            taken = taken.plus(demand_of(std::slice::from_ref(sequence)));
            taken.within(limit)
        });
        let batch = sequences.split_off(sequences.len() - fitting.count().max(1));
        pile.write_merged(context, Merge::last(open(context, &batch)?))?;
    }
    Ok(pile)
}

/// Brings each pile towards its share of `goal`, side by side.
fn reduce_each<V: Value>(
    context: &Context,
    piles: Vec<Pile<V>>,
    mut goal: Demand,
    memory: usize,
) -> Result<Vec<Pile<V>>> {
    // If most runs are rewritten anyway, leave room for every thread in the last merge.
    if !Pile::total(&piles).within(goal.plus(goal)) {
        goal.memory /= 2 * context.threads;
    }
    let longest = piles.iter().map(Pile::reader_memory).max().unwrap_or(1);
    let merges = (memory / (2 * longest)).clamp(1, context.threads.min(piles.len()));
    let limit = Demand::allowed(context, memory, merges);
    let share = Demand {
        readers: (goal.readers / piles.len()).max(1),
        memory: (goal.memory / piles.len()).max(longest),
    };
    let mut reduced: Vec<_> = (0..merges).map(|_| Vec::new()).collect();
    context.share_out(piles, &mut reduced, |reduced, pile| {
        reduced.extend(Pile::reduce(context, vec![pile], share, limit)?);
        Ok(())
    })?;
    Ok(reduced.into_iter().flatten().collect())
}
