//! Tables that all threads share, each for one shard of the hashes.
//!
//! A key is held once however many threads there are, and its runs all lie in one run set, so the
//! shards can be merged side by side.

use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;

use super::groups::{Groups, ShardKeys};
use super::local::LocalAggregator;
use super::table::{HashTable, TableItem};
use crate::context::Context;
use crate::error::Result;
use crate::run::{RunSet, Value};
use crate::store::spill::Snapshot;
use crate::sys::MIB;

/// The threads' own tables get one part in this many of the memory.
const PARTS_PER_FRONT: usize = 8;
/// The size limit of a thread's front table. A larger table would leave the cache and be no faster than the shards.
const LARGEST_FRONT: usize = 16 * MIB;
/// The fill of a table is measured in this many steps.
const STEPS: usize = 256;
/// The range within which `due_fill` is adjusted.
const DUE_FILLS: RangeInclusive<usize> = STEPS / 2..=STEPS / 8 * 7;
/// The steps by which `due_fill` falls after a round in which a table overflowed.
const STEPS_PER_OVERFLOW: usize = 16;

pub struct Grouper<V> {
    context: Context,
    /// The shards, whose number is a power of two.
    shards: Vec<Mutex<Shard<V>>>,
    front_memory: usize,
    /// The number of shards that are writing a run right now.
    spilling: AtomicUsize,
    has_overflowed: AtomicBool,
    is_due: AtomicBool,
    /// The fill of a table, in steps, at which a round ends. It leaves space for the blocks that threads still finish.
    /// Otherwise the last thread would spill every shard alone, and the leftover keys would double the number of runs.
    due_fill: AtomicUsize,
    has_overflowed_this_round: AtomicBool,
}

#[repr(align(128))]
struct Shard<V> {
    table: HashTable<V>,
    run_set: RunSet<V>,
}

impl<V: Value> Grouper<V> {
    /// Creates a grouper within `memory`, which also covers a local aggregator for each thread.
    pub fn new(context: &Context, memory: usize) -> Result<Self> {
        let front_memory = (memory / PARTS_PER_FRONT / context.threads).min(LARGEST_FRONT);
        // There are more shards than threads, so that some shard is nearly always unlocked.
        let shard_count = (2 * context.threads - 1).next_power_of_two();
        let shard_memory = (memory - front_memory * context.threads) / shard_count;
        let shard = |_| {
            Ok(Mutex::new(Shard {
                table: HashTable::new(context, shard_memory)?,
                run_set: RunSet::lasting(context),
            }))
        };
        Ok(Self {
            context: context.clone(),
            shards: (0..shard_count).map(shard).collect::<Result<_>>()?,
            front_memory,
            spilling: AtomicUsize::new(0),
            has_overflowed: AtomicBool::new(false),
            is_due: AtomicBool::new(false),
            due_fill: AtomicUsize::new(*DUE_FILLS.end()),
            has_overflowed_this_round: AtomicBool::new(false),
        })
    }

    pub fn local(&self) -> Result<LocalAggregator<V>> {
        Ok(LocalAggregator::new(HashTable::new(&self.context, self.front_memory)?))
    }

    /// Whether the keys have stopped fitting in memory.
    pub fn has_overflowed(&self) -> bool {
        self.has_overflowed.load(Relaxed)
    }

    /// Whether a run has been written, or is about to be, since [`Self::spill_all`].
    pub fn is_due(&self) -> bool {
        self.is_due.load(Relaxed)
    }

    pub fn has_runs(&self) -> bool {
        self.shards.iter().any(|shard| !shard.lock().run_set.is_empty())
    }

    /// Returns an upper bound on the bytes that the tables now hold, including those of the local aggregators.
    pub fn occupied(&self) -> usize {
        let shards = self.shards.iter().map(|shard| shard.lock().table.arena().occupied());
        shards.sum::<usize>() + self.front_memory * self.context.threads
    }

    /// Spills every shard and returns snapshots of the run sets, which then hold every key that has been flushed.
    pub fn spill_all(&self) -> Result<Vec<Snapshot>> {
        let was_late = self.has_overflowed_this_round.swap(false, Relaxed);
        let fill = self.due_fill.load(Relaxed);
        let fill = if was_late { fill - STEPS_PER_OVERFLOW } else { fill + 1 };
        self.due_fill.store(fill.clamp(*DUE_FILLS.start(), *DUE_FILLS.end()), Relaxed);
        let threads = 0..self.context.threads;
        self.context.share_out(&self.shards, threads, |_, shard| self.spill(&mut shard.lock()))?;
        self.is_due.store(false, Relaxed);
        Ok(self.shards.iter().map(|shard| shard.lock().run_set.snapshot()).collect())
    }

    /// Derives from `hash` another hash for each `salt`, all of which map to the same shard as `hash`.
    #[inline]
    pub fn in_same_shard(&self, hash: u64, salt: u64) -> u64 {
        let scrambled = salt.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> u32::BITS;
        hash ^ scrambled & !(self.shards.len() as u64 - 1)
    }

    /// Writes the concatenation of `parts` as a run of one key, which avoids a copy of the key.
    pub fn add_long(&self, parts: &[&[u8]], hash: u64, value: V) -> Result<()> {
        let mut shard = self.shards[hash as usize & (self.shards.len() - 1)].lock();
        shard.run_set.write_run(&self.context, |writer| writer.push_joined(parts, value))
    }

    pub(super) fn shard_count(&self) -> usize {
        self.shards.len()
    }

    /// Adds `items[starts[s]..starts[s + 1]]` to each shard `s` of `pending`, unlocked shards first.
    pub(super) fn add(
        &self,
        text: &[u8],
        items: &[TableItem<V>],
        starts: &[usize],
        pending: &mut Vec<usize>,
    ) -> Result<()> {
        while !pending.is_empty() {
            let free = (0..pending.len())
                .rev()
                .find_map(|index| Some((index, self.shards[pending[index]].try_lock()?)));
            let (index, mut shard) = match free {
                Some(free) => free,
                // Other threads lock a shard only for a batch, which is too short a wait to sleep for.
                None if self.spilling.load(Relaxed) == 0 => {
                    std::thread::yield_now();
                    continue;
                }
                None if self.spill_another()? => continue,
                None => (0, self.shards[pending[0]].lock()),
            };
            let number = pending.swap_remove(index);
            self.fill(&mut shard, text, &items[starts[number]..starts[number + 1]])?;
        }
        Ok(())
    }

    fn fill(&self, shard: &mut Shard<V>, text: &[u8], mut items: &[TableItem<V>]) -> Result<()> {
        loop {
            items = shard.table.add(text, items);
            let arena = shard.table.arena();
            let is_full = arena.occupied() * STEPS > arena.size() * self.due_fill.load(Relaxed);
            if (!items.is_empty() || is_full) && !self.is_due() {
                self.is_due.store(true, Relaxed);
            }
            let Some((misfit, rest)) = items.split_first() else {
                return Ok(());
            };
            if shard.table.arena().count() > 0
                && (misfit.length as usize) < shard.table.arena().size()
            {
                self.has_overflowed_this_round.store(true, Relaxed);
                self.spill(shard)?;
            } else {
                // No table can hold this key, so it is a run by itself.
                shard.run_set.write_run(&self.context, |writer| {
                    writer.push(misfit.key(text), misfit.value)
                })?;
                items = rest;
            }
        }
    }

    /// Spills an unlocked shard that is nearly full, and returns whether there was one. Shards fill at the same pace,
    /// so a thread that waits for one spill might as well do the next.
    fn spill_another(&self) -> Result<bool> {
        let due = self
            .shards
            .iter()
            .filter_map(Mutex::try_lock)
            .find(|shard| shard.table.arena().is_nearly_full());
        due.map_or(Ok(false), |mut shard| self.spill(&mut shard).map(|()| true))
    }

    fn spill(&self, shard: &mut Shard<V>) -> Result<()> {
        self.has_overflowed.store(true, Relaxed);
        self.spilling.fetch_add(1, Relaxed);
        let outcome = shard.table.spill(&self.context, &mut shard.run_set);
        self.spilling.fetch_sub(1, Relaxed);
        outcome
    }

    /// Returns the grouped keys. Every local aggregator must have been flushed.
    pub fn finish(self) -> Result<Groups<V>> {
        let shards = self.shards.into_iter().map(|shard| {
            let Shard { table, run_set } = shard.into_inner();
            ShardKeys { arena: table.into_arena(), run_set }
        });
        Groups::new(&self.context, shards.collect())
    }
}
