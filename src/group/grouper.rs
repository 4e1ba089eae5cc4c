//! Tables that all threads share, each for one shard of the hashes.
//!
//! A key is held once however many threads there are, and its runs all lie in one run set, so the
//! shards can be merged side by side. When a table first overflows, the grouper chooses between runs and partitions.
//! For partitions, all tables are dumped and their memory goes to a partitioner for each thread.

use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::front::FrontTable;
use super::groups::{Groups, ShardKeys};
use super::head::SpilledHead;
use super::local::LocalAggregator;
use super::partitioned::{Dump, Overflow, Partitioner, Routing, Spilling};
use super::table::{HashTable, TableItem};
use crate::context::Context;
use crate::error::Result;
use crate::partition::LONGEST_PARTITIONED_KEY;
use crate::run::{RunSet, Value};
use crate::store::spill::Snapshot;
use crate::sys::KIB;

/// The fill of a table is measured in this many steps.
const STEPS: usize = 256;
/// The range within which `due_fill` is adjusted.
const DUE_FILLS: RangeInclusive<usize> = STEPS / 2..=STEPS / 8 * 7;
/// The steps by which `due_fill` falls after a round in which a table overflowed.
const STEPS_PER_OVERFLOW: usize = 16;

/// A table that has taken fewer keys than this for each entry holds keys that hardly repeat.
const MOSTLY_NEW: f64 = 1.5;
/// Tables that have taken this many keys for each entry stay, and spill runs. Partitions would write every key.
const MOSTLY_OLD: f64 = 3.0;

pub struct Grouper<V> {
    context: Context,
    /// The shards, whose number is a power of two.
    shards: Vec<Mutex<Shard<V>>>,
    front_memory: usize,
    spilling: Spilling,
    /// The input's length, if it is known.
    length: Option<u64>,
    /// The bytes that each thread has for its partitioner once the tables are gone.
    partitioner_memory: usize,
    /// The bytes from which a table of keys that hardly repeat is slower than partitions in memory, if there is a loan.
    slow_table: Option<usize>,
    /// The choice that is made at the first overflow, which is `None` for runs.
    routing: OnceLock<Option<Arc<Routing>>>,
    overflow: Overflow<V>,
    /// The number of shards that are writing a run right now.
    busy_shards: AtomicUsize,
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
    /// Creates a grouper within `memory`, which also covers a local aggregator for each thread. `length` is the
    /// input's, if it is known.
    pub fn new(
        context: &Context,
        memory: usize,
        spilling: Spilling,
        length: Option<u64>,
    ) -> Result<Self> {
        let partitioner_memory = Self::partitioner_memory(context, memory, &spilling, length);
        let loan = loan(context, memory, &spilling, length);
        let memory = memory - loan;
        context.temp.lend(&context.budget, loan);
        let front_memory = FrontTable::<V>::memory(memory / context.threads);
        let dump_memory = if matches!(spilling, Spilling::Runs) {
            0
        } else {
            Dump::<V>::memory(context, 1) + KIB
        };

        let memory = memory.saturating_sub((front_memory + dump_memory) * context.threads);
        // There are more shards than threads, so that some shard is nearly always unlocked.
        let shard_count = (2 * context.threads - 1).next_power_of_two();
        let shard = |_| {
            let table = HashTable::new(context, memory / shard_count)?;
            Ok(Mutex::new(Shard { table, run_set: RunSet::lasting(context) }))
        };
        Ok(Self {
            context: context.clone(),
            shards: (0..shard_count).map(shard).collect::<Result<_>>()?,
            front_memory,
            spilling,
            length,
            partitioner_memory,
            slow_table: (loan > 0).then(|| context.tuning.best_arena * 2 / shard_count.min(16)),
            routing: OnceLock::new(),
            overflow: Overflow::new(),
            busy_shards: AtomicUsize::new(0),
            has_overflowed: AtomicBool::new(false),
            is_due: AtomicBool::new(false),
            due_fill: AtomicUsize::new(*DUE_FILLS.end()),
            has_overflowed_this_round: AtomicBool::new(false),
        })
    }

    /// Makes the grouper spill as `head` has. Returns the head's run, if the grouper has not taken its keys.
    pub fn start_with(&mut self, head: SpilledHead<V>) -> Option<RunSet<V>> {
        match head {
            SpilledHead::Run(run_set) => {
                self.routing = None.into();
                Some(run_set)
            }
            SpilledHead::Dumped(dump, routing) => {
                self.routing = Some(routing).into();
                self.overflow.add(dump);
                None
            }
        }
    }

    /// Returns the bytes that each thread has for a partitioner, in a grouper of `memory` bytes.
    pub(super) fn partitioner_memory(
        context: &Context,
        memory: usize,
        spilling: &Spilling,
        length: Option<u64>,
    ) -> usize {
        let each = (memory - loan(context, memory, spilling, length)) / context.threads;
        each.saturating_sub(FrontTable::<V>::memory(each) + Dump::<V>::memory(context, 1) + 2 * KIB)
    }

    pub(super) fn context(&self) -> &Context {
        &self.context
    }

    pub fn local(&self) -> Result<LocalAggregator<V>> {
        Ok(LocalAggregator::new(FrontTable::new(&self.context, self.front_memory)?))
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

    /// Writes the concatenation of `parts` as a run of one key, which avoids a copy of the key.
    pub fn add_long(&self, parts: &[&[u8]], hash: u64, value: V) -> Result<()> {
        let mut shard = self.shards[hash as usize & (self.shards.len() - 1)].lock();
        shard.run_set.write_run(&self.context, |writer| writer.push_joined(parts, value))
    }

    pub(super) fn shard_count(&self) -> usize {
        self.shards.len()
    }

    /// Adds `items[starts[s]..starts[s + 1]]` to each shard `s` of `pending`, unlocked shards first. Returns the items
    /// that must go to a [partitioner](Self::partitioner) instead.
    pub(super) fn add(
        &self,
        text: &[u8],
        items: &[TableItem<V>],
        starts: &[usize],
        pending: &mut Vec<usize>,
    ) -> Result<Vec<TableItem<V>>> {
        let mut refused = Vec::new();
        while !pending.is_empty() {
            let free = (0..pending.len())
                .rev()
                .find_map(|index| Some((index, self.shards[pending[index]].try_lock()?)));
            let (index, mut shard) = match free {
                Some(free) => free,
                None if self.busy_shards.load(Relaxed) > 0 && self.spill_another()? => continue,
                None => (0, self.shards[pending[0]].lock()),
            };
            let number = pending.swap_remove(index);
            refused.extend_from_slice(self.fill(
                &mut shard,
                text,
                &items[starts[number]..starts[number + 1]],
            )?);
        }
        Ok(refused)
    }

    /// Adds `items` to `shard` until the keys go to partitions, and returns the rest.
    fn fill<'i>(
        &self,
        shard: &mut Shard<V>,
        text: &[u8],
        mut items: &'i [TableItem<V>],
    ) -> Result<&'i [TableItem<V>]> {
        while self.routing().is_none() {
            items = shard.table.add(text, items);
            let arena = shard.table.arena();
            let is_full = arena.occupied() * STEPS > arena.size() * self.due_fill.load(Relaxed);
            if (!items.is_empty() || is_full) && !self.is_due() {
                self.is_due.store(true, Relaxed);
            }
            let is_slow = self.slow_table.is_some_and(|bytes| arena.occupied() > bytes)
                && shard.table.keys_per_entry() < MOSTLY_NEW;
            if is_slow && self.routing.get().is_none() && self.chooses_partitions(shard) {
                break;
            }
            let Some(misfit) = items.first() else { break };
            let spills = shard.table.spills_for(misfit);
            // A key that a partition could take must not go to a run before the choice, or it might be in both.
            if (spills || misfit.length as usize <= LONGEST_PARTITIONED_KEY)
                && self.chooses_partitions(shard)
            {
                break;
            } else if spills {
                self.has_overflowed_this_round.store(true, Relaxed);
                self.spill(shard)?;
            } else {
                items = &items
                    [shard.table.make_room(&self.context, &mut shard.run_set, text, misfit)?..];
            }
        }
        Ok(items)
    }

    fn routing(&self) -> Option<&Arc<Routing>> {
        self.routing.get()?.as_ref()
    }

    fn chooses_partitions(&self, full: &mut Shard<V>) -> bool {
        let Self { context, spilling, partitioner_memory, length, .. } = self;
        let choose = || {
            (full.table.keys_per_entry() < MOSTLY_OLD).then_some(())?;
            full.table.lend_arena(|arena| {
                Routing::choose(context, spilling, arena, *partitioner_memory, *length)
            })
        };
        !matches!(spilling, Spilling::Runs) && self.routing.get_or_init(choose).is_some()
    }

    /// Returns a partitioner for a thread whose keys were refused. The thread first helps to move the tables' keys.
    pub(super) fn partitioner(&self) -> Result<Partitioner<V>> {
        let (context, routing) =
            (&self.context, self.routing().expect("keys are refused only for partitions"));
        self.has_overflowed.store(true, Relaxed);
        let unlocked = self.shards.iter().filter_map(Mutex::try_lock);
        for mut shard in unlocked.chain(self.shards.iter().map(Mutex::lock)) {
            let table = std::mem::replace(&mut shard.table, HashTable::new(context, 0)?);
            if table.arena().count() > 0 {
                let dump = Dump::of(context, table.arena(), 1, |value| value)?;
                self.overflow.add(dump);
            }
        }
        self.overflow.partitioner(context, routing)
    }

    pub(super) fn put_back(&self, partitioner: Partitioner<V>) {
        self.overflow.put_back(partitioner);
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
        self.busy_shards.fetch_add(1, Relaxed);
        let outcome = shard.table.spill(&self.context, &mut shard.run_set);
        self.busy_shards.fetch_sub(1, Relaxed);
        outcome
    }

    /// Returns the grouped keys. Every local aggregator must have been flushed.
    pub fn finish(self) -> Result<Groups<V>> {
        if self.routing().is_some() {
            self.put_back(self.partitioner()?);
        }
        let Self { context, shards, routing, overflow, .. } = self;

        let shards = shards.into_iter().map(|shard| {
            let Shard { table, run_set } = shard.into_inner();
            ShardKeys { arena: table.into_arena(), run_set }
        });
        let Some(routing) = routing.into_inner().flatten() else {
            context.temp.lend(&context.budget, 0);
            return Groups::new(&context, shards.collect());
        };
        let (partitions, mut long) = overflow.finish(&context, routing)?;
        context.temp.lend(&context.budget, 0);
        long.extend(shards.map(|shard| shard.run_set));
        Ok(Groups::partitioned(partitions, long))
    }
}

/// Returns how much of `memory` is lent to temporary space. Under a high cap that is half, if partitions would hold the
/// whole input there.
fn loan(context: &Context, memory: usize, spilling: &Spilling, length: Option<u64>) -> usize {
    let is_high = memory / 8 > context.tuning.best_arena;
    let fits = length.is_some_and(|length| length < memory as u64 / 3);
    if is_high && fits && !matches!(spilling, Spilling::Runs) { memory / 2 } else { 0 }
}
