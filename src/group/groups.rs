//! What a grouper has gathered: every distinct key with its combined value.

use std::sync::Arc;

use super::arena::{Arena, ArenaEntry};
use super::partitioned::Partitions;
use crate::context::Context;
use crate::error::Result;
use crate::run::{MergeInputs, RunSet, Sequence, Value};

/// The keys of one shard: those that are in memory, and those that have been spilled.
pub struct ShardKeys<V> {
    pub arena: Arena<V>,
    pub run_set: RunSet<V>,
}

pub struct Groups<V> {
    /// One arena for each shard that has keys, unless the keys have been spilled to `run_sets`.
    arenas: Vec<Arena<V>>,
    run_sets: Vec<RunSet<V>>,
    /// The partitions, if the keys went there. Of their own keys, `run_sets` then hold only those that are too long.
    partitions: Option<Partitions>,
    /// Sequences of keys that were grouped earlier. Any shard may hold the same keys.
    others: Vec<Arc<dyn Sequence<V>>>,
    /// Whether each key is in just one arena or run set, or only in the partitions.
    is_sharded: bool,
}

impl<V: Value> Groups<V> {
    /// Gathers the keys of `shards`. No key may be in two shards.
    pub fn new(context: &Context, mut shards: Vec<ShardKeys<V>>) -> Result<Self> {
        let mut groups = Self {
            arenas: Vec::new(),
            run_sets: Vec::new(),
            partitions: None,
            others: Vec::new(),
            is_sharded: true,
        };
        if shards.iter().all(|shard| shard.run_set.is_empty()) {
            groups.arenas.extend(
                shards.into_iter().map(|shard| shard.arena).filter(|arena| arena.count() > 0),
            );
            groups.arenas.iter_mut().for_each(Arena::settle);
        } else {
            // The merge will need the memory that the tables hold.
            spill(context, &mut shards)?;
            groups.run_sets.extend(shards.into_iter().map(|shard| shard.run_set));
        }
        Ok(groups)
    }

    /// Gathers `partitions`, and the runs of the keys that were too long for them.
    pub(super) fn partitioned(partitions: Partitions, mut long: Vec<RunSet<V>>) -> Self {
        long.retain(|run_set| !run_set.is_empty());
        Self {
            arenas: Vec::new(),
            run_sets: long,
            partitions: Some(partitions),
            others: Vec::new(),
            is_sharded: true,
        }
    }

    /// Adds runs that may hold keys of any shard.
    pub fn preceded_by(mut self, context: &Context, mut run_sets: Vec<RunSet<V>>) -> Result<Self> {
        run_sets.retain(|run_set| !run_set.is_empty());
        self.is_sharded &= run_sets.is_empty();
        self.run_sets.extend(run_sets);
        let least_memory = self.least_memory();
        self.spill_unless_free(context, least_memory)
    }

    /// Adds sorted sequences that may hold keys of any shard.
    pub fn joined_by(
        mut self,
        context: &Context,
        others: Vec<Arc<dyn Sequence<V>>>,
    ) -> Result<Self> {
        self.is_sharded &= others.is_empty();
        self.others.extend(others);
        let readers = self.others.iter().map(|other| other.shape().reader_memory).sum::<usize>();
        self.spill_unless_free(context, 2 * readers)
    }

    /// Moves keys that are in memory to runs, if less than `memory` is free.
    fn spill_unless_free(mut self, context: &Context, memory: usize) -> Result<Self> {
        if context.budget.available() < memory {
            let mut shards: Vec<_> = self
                .arenas
                .drain(..)
                .map(|arena| ShardKeys { arena, run_set: RunSet::new(context) })
                .collect();
            spill(context, &mut shards)?;
            self.run_sets.extend(shards.into_iter().map(|shard| shard.run_set));
        }
        Ok(self)
    }

    pub fn is_in_memory(&self) -> bool {
        self.run_sets.is_empty() && self.others.is_empty() && !self.is_partitioned()
    }

    pub fn is_partitioned(&self) -> bool {
        self.partitions.is_some()
    }

    /// Returns the name that the statistics give to a plan whose keys end up where these are.
    pub fn plan_name(&self) -> &'static str {
        match self.is_partitioned() {
            true => "partitions",
            false if self.is_in_memory() => "table",
            false => "runs",
        }
    }

    /// Returns the runs of a grouper that has spilled to runs.
    pub fn into_run_sets(self) -> Vec<RunSet<V>> {
        self.run_sets
    }

    /// Returns the memory that [`Self::visit`] needs from the budget. The visit is faster with more.
    pub fn least_memory(&self) -> usize {
        let others = self.others.iter().map(|other| other.shape().reader_memory);
        let for_merge =
            2 * self.run_sets.iter().map(RunSet::reader_memory).chain(others).max().unwrap_or(0);
        for_merge.max(self.partitions.as_ref().map_or(0, |_| Partitions::LEAST_MEMORY))
    }

    /// Prepares a merge that leaves enough memory for a writer of rows, or for the copy of a key that a caller gets.
    pub fn into_output_merge(self, context: &Context) -> Result<MergeInputs<V>> {
        let reserved = (self.least_memory() / 2).max(MergeInputs::<V>::WRITER_MEMORY);
        self.into_sorted(context, reserved)
    }

    /// Makes the keys ready for a merge that leaves `reserved` bytes of the budget.
    pub fn into_sorted(self, context: &Context, reserved: usize) -> Result<MergeInputs<V>> {
        let least_memory = self.least_memory();
        let Self { mut arenas, mut run_sets, partitions, mut others, .. } =
            self.spill_unless_free(context, least_memory + reserved)?;
        if let Some(partitions) = partitions {
            partitions.sort(context, reserved, &mut run_sets, &mut others)?;
        }
        if !arenas.is_empty() {
            context.monitor.begin("sort", None);
        }
        context.share_out(&mut arenas, 0..context.threads, |_, arena| {
            arena.sort();
            Ok(())
        })?;
        others.extend(arenas.into_iter().map(|arena| arena.into_sequence(|value| value)));
        let memory = context.budget.available().saturating_sub(reserved).max(least_memory);
        MergeInputs::new(context, run_sets, others, memory)
    }

    /// Gives each key to one of `workers`, once, in no particular order.
    pub fn visit<W: Send>(
        mut self,
        context: &Context,
        workers: &mut [W],
        visit: impl Fn(&mut W, &[u8], V) -> Result<()> + Sync,
    ) -> Result<()> {
        let visit_arena = |worker: &mut W, arena: &Arena<V>| {
            ArenaEntry::all(arena.entries())
                .try_for_each(|entry| visit(worker, entry.key, entry.value))
        };
        if let Some(partitions) = self.partitions.take_if(|it| it.are_hashed() && self.is_sharded) {
            self.run_sets.extend(partitions.visit(context, workers, &visit_arena)?);
            self.is_sharded = self.run_sets.is_empty();
        }
        if !self.is_sharded || self.is_partitioned() {
            let sorted = self.into_sorted(context, 0)?;
            sorted.begin("merge");
            return sorted.visit(workers, visit);
        }
        if self.run_sets.is_empty() {
            context.monitor.begin("rank", None);
            return context
                .share_out(self.arenas, workers, |worker, arena| visit_arena(worker, &arena));
        }
        // No key is in two shards, so each is merged by itself.
        context.monitor.begin("merge", Some(self.run_sets.iter().map(RunSet::bytes).sum()));
        let memory = context.budget.available();
        let merges = (memory / self.least_memory()).clamp(1, workers.len());
        context.share_out(self.run_sets, &mut workers[..merges], |worker, run_set| {
            let mut merge = run_set.merge(context, memory / merges)?;
            while let Some((key, value)) = merge.next()? {
                visit(worker, key, value)?;
            }
            Ok(())
        })
    }
}

fn spill<V: Value>(context: &Context, shards: &mut [ShardKeys<V>]) -> Result<()> {
    context.share_out(shards, 0..context.threads, |_, ShardKeys { arena, run_set }| {
        arena.spill(context, run_set).map(drop)
    })
}
