//! Takes the keys that outgrow memory through partitions, and what those cannot hold through runs.

mod dump;
mod hashed;
mod overflow;
mod partitioner;
mod ranged;
mod routing;
mod runs;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use parking_lot::Mutex;

pub use self::dump::Dump;
use self::hashed::ArenaVisit;
pub use self::overflow::Overflow;
pub use self::partitioner::Partitioner;
use self::routing::RoutingRule;
pub use self::routing::{Routing, Spilling};
use self::runs::into_runs;
use super::arena::Arena;
use crate::context::Context;
use crate::error::Result;
use crate::partition::{Partition, SortedPartitions};
use crate::run::{RunSet, Sequence, Value};
use crate::sys::KIB;
use crate::sys::memory::budget::Lease;

/// All the partitions of a pass.
pub struct Partitions {
    routing: Arc<Routing>,
    partitions: Vec<Partition>,
    lease: Lease,
}

impl Partitions {
    /// Joins what each thread has written. Also returns the runs of the keys that were too long for a partition.
    pub fn finish<V: Value>(
        context: &Context,
        routing: Arc<Routing>,
        partitioners: Vec<Partitioner<V>>,
    ) -> Result<(Self, Vec<RunSet<V>>)> {
        let all = Mutex::new((
            Vec::from_iter((0..routing.shape.count).map(|_| Partition::default())),
            Vec::new(),
        ));
        context.in_parallel(partitioners, |partitioner| {
            let (own, long) = partitioner.finish()?;
            let (partitions, run_sets) = &mut *all.lock();
            partitions.iter_mut().zip(own).for_each(|(partition, stripe)| partition.append(stripe));
            run_sets.push(long);
            Ok(())
        })?;
        let (partitions, mut run_sets) = all.into_inner();
        run_sets.retain(|run_set| !run_set.is_empty());
        let lease =
            context.budget.lease_for_heap(partitions.iter().map(Partition::memory).sum())?;
        Ok((Self { routing, partitions, lease }, run_sets))
    }

    /// The memory that [`Self::visit`] and [`Self::sort`] need from the budget.
    pub const LEAST_MEMORY: usize = 512 * KIB;

    pub fn are_hashed(&self) -> bool {
        matches!(self.routing.rule, RoutingRule::Hash(_))
    }

    /// Gives `workers` arenas of combined keys from hash partitions, each key once. Returns the runs of the keys that
    /// no table could hold.
    pub fn visit<V: Value, W: Send>(
        self,
        context: &Context,
        workers: &mut [W],
        visit: &(dyn Fn(&mut W, &Arena<V>) -> Result<()> + Sync),
    ) -> Result<Vec<RunSet<V>>> {
        assert!(self.are_hashed(), "range partitions are merged");
        context.monitor.begin("combine", Some(self.partitions.iter().map(Partition::bytes).sum()));
        let mut visits = Vec::from_iter(
            workers.iter_mut().map(|worker| move |arena: &Arena<V>| visit(worker, arena)),
        );
        let visits = visits.iter_mut().map(|visit| visit as ArenaVisit<V>).collect();
        into_runs(context, hashed::combine(context, self.partitions, visits)?)
    }

    /// Adds the keys to `run_sets` and `sequences`, whose merge must leave `reserved` bytes of the budget.
    pub fn sort<V: Value>(
        self,
        context: &Context,
        reserved: usize,
        run_sets: &mut Vec<RunSet<V>>,
        sequences: &mut Vec<Arc<dyn Sequence<V>>>,
    ) -> Result<()> {
        let Self { routing, partitions, lease } = self;
        let (ranges, oversized) = match &routing.rule {
            RoutingRule::Hash(_) => (Vec::new(), partitions),
            RoutingRule::Range(splitters) => {
                let longest_reader = run_sets.iter().map(RunSet::reader_memory).max().unwrap_or(0);
                let memory =
                    context.budget.available().saturating_sub(reserved + 2 * longest_reader);
                ranged::refine::<V>(context, ranged::bound(&[], splitters, partitions), memory)?
            }
        };
        drop(lease);
        if !ranges.is_empty() {
            sequences.push(Arc::new(SortedPartitions::new(context, ranges)?));
        }
        run_sets.extend(into_runs(context, oversized)?);
        Ok(())
    }
}
