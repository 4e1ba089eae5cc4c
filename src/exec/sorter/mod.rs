//! The first half of a sort: each thread turns lines into entries, and spills those that outgrow its arena.
//!
//! Equal entries are stored once, with their count.

mod assembled;
mod input;
mod listing;
mod memory;
mod oversized;
mod partitioning;
mod pruning;
mod resort;
mod rounds;
mod rows;

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

pub use self::assembled::Verbatim;
use self::input::SortInput;
pub use self::listing::SortedLines;
use self::memory::{MemorySplit, forecast};
pub use self::memory::{entry_limit, refuse_entry};
use self::oversized::Oversized;
use self::partitioning::EntryPartitioner;
use self::pruning::Pruner;
pub use self::resort::{Resort, TaggedReader};
use self::rounds::read_in_rounds;
use super::rounds::PassTotals;
use crate::context::Context;
use crate::error::Result;
use crate::group::{Arena, Dump, Partitions, Routing, Spilling};
use crate::input::{BlockScan, ReadMode};
use crate::key::{SkipLog, SourceLabel};
use crate::order::EntryEncoder;
use crate::run::{MergeInputs, RunSet};
use crate::sys::KIB;

/// The last arenas stay in memory if each thread can still afford this many times the memory of the runs' readers. The
/// factor covers the thread's slice of the output.
const SLICE_PER_READER: usize = 16;

/// Encodes one thread's lines as entries in an arena, until the arena is full. From then on the entries go to range
/// partitions, or else each full arena becomes a run.
#[repr(align(128))]
pub struct RunBuilder {
    arena: Arena<()>,
    /// The bytes for the arena, or for what takes its place.
    memory: usize,
    run_set: RunSet<u64>,
    /// What takes the entries in place of the arena, once they go to partitions.
    partitioner: Option<Box<EntryPartitioner>>,
    /// The choice that the first full arena of any thread makes, which is `None` for runs.
    routing: Arc<OnceLock<Option<Arc<Routing>>>>,
    /// The input's length, if it is known.
    length: Option<u64>,
    oversized: Option<Oversized>,
    pruner: Pruner,
    entry_limit: usize,
    pub records: u64,
    longest_line: usize,
    /// Whether the last line may have a field that was misread.
    may_misread: bool,
}

/// All entries, ready for their last merge.
pub struct SortedEntries {
    pub sorted: MergeInputs<u64>,
    pub longest_line: usize,
}

impl RunBuilder {
    /// Makes a builder for each of `threads` threads, which share `memory`. `length` is the input's length, if known.
    pub fn several(
        context: &Context,
        threads: usize,
        memory: usize,
        length: Option<u64>,
    ) -> Result<Vec<Self>> {
        let MemorySplit { arena, runs } = MemorySplit::new(context, threads, memory, length);
        context.temp.lend(&context.budget, runs);
        let (routing, arena) =
            (Arc::default(), arena.saturating_sub(Dump::<u64>::memory(context, 1)));
        (0..threads)
            .map(|_| {
                Ok(Self { routing: Arc::clone(&routing), length, ..Self::new(context, arena)? })
            })
            .collect()
    }

    fn new(context: &Context, memory: usize) -> Result<Self> {
        Ok(Self {
            arena: Arena::new(context, memory)?,
            run_set: RunSet::lasting(context),
            memory,
            partitioner: None,
            routing: Arc::default(),
            length: None,
            oversized: None,
            pruner: Pruner::default(),
            entry_limit: entry_limit(context),
            records: 0,
            longest_line: 0,
            may_misread: false,
        })
    }

    /// Reads all of `input`, with a builder for each thread that the input can keep busy.
    pub fn read(
        context: &Context,
        encoder: &impl EntryEncoder,
        mut input: BlockScan,
    ) -> Result<Vec<Self>> {
        input.peek()?;
        let has_rows = !input.framing.raw || !input.layout.header_spec.is_none();
        let skip_log = || SkipLog::resume(context, input.count() as usize, false);
        let skip_log = has_rows.then(skip_log).transpose()?.flatten();
        input.make_room(|_| 0)?;
        let blocks =
            input.length().map_or(u64::MAX, |bytes| bytes / context.tuning.block_size as u64);
        let threads = blocks.clamp(1, context.threads as u64) as usize;
        let memory = context.budget.available().saturating_sub(input.pass_memory());
        if encoder.limit().is_none() {
            forecast(context, encoder, &input, memory)?;
        }
        // The end of a round needs a little memory for the empty arenas that replace the full ones.
        let memory = memory.saturating_sub(threads * KIB);
        let mut builders = Self::several(context, threads, memory, input.length())?;
        context.monitor.begin("read", input.workload());
        let mut reader =
            SortInput { context, encoder, input: &mut input, skip_log: skip_log.as_ref() };
        match &context.checkpoint {
            Some(checkpoint) => read_in_rounds(reader, checkpoint, &mut builders)?,
            None => _ = reader.fill(ReadMode::LAST, &mut builders, &|| ())?,
        }
        input.layout.input_notices.report(context)?;
        skip_log.map_or(Ok(()), |skip_log| {
            skip_log.report(context, &|index| SourceLabel::of(input.origin(index)))
        })?;
        Ok(builders)
    }

    fn totals(builders: &[Self]) -> PassTotals {
        PassTotals {
            records: builders.iter().map(|each| each.records).sum(),
            longest_record: builders.iter().map(|each| each.longest_line).max().unwrap_or(0),
        }
    }

    /// Adds the line `text[..length]`. The call is faster if `text` goes on past the line.
    #[inline(always)]
    pub fn add(
        &mut self,
        context: &Context,
        encoder: &impl EntryEncoder,
        text: &[u8],
        length: usize,
        position: u64,
    ) -> Result<()> {
        self.records += 1;
        self.longest_line = self.longest_line.max(length);
        if encoder.limit().is_some() {
            let is_rejected;
            (is_rejected, self.may_misread) = self.pruner.rejects_line(encoder, text, length);
            if is_rejected {
                return Ok(());
            }
            self.prune_if_due(encoder);
        }
        match self.push(encoder, text, length, position) {
            Ok(()) => Ok(()),
            Err(_) => self.make_room_for(context, encoder, &text[..length], position),
        }
    }

    /// Records how much of the arena is resident. Call this now and then while lines are added.
    pub fn note_growth(&mut self) {
        self.arena.note_touched(self.arena.count());
    }

    #[inline(always)]
    fn push(
        &mut self,
        encoder: &impl EntryEncoder,
        text: &[u8],
        length: usize,
        position: u64,
    ) -> Result<(), usize> {
        if encoder.is_plain() && self.partitioner.is_none() {
            return self
                .arena
                .push(self.arena.count() + 1, text, length, 0, ())
                .map(drop)
                .ok_or(length);
        }
        let mut may_misread = false;
        let write = |room: &mut [u8]| {
            if encoder.is_plain() {
                return Verbatim.encode(text, length, position, room);
            }
            let needed;
            (needed, may_misread) = encoder.encode_checked(text, length, position, room);
            needed
        };
        let outcome = self.push_written(write);
        self.may_misread = may_misread;
        outcome
    }

    #[inline(always)]
    fn push_written(&mut self, write: impl FnOnce(&mut [u8]) -> usize) -> Result<(), usize> {
        match &mut self.partitioner {
            Some(partitioner) => partitioner.push_written(write),
            None => self.arena.push_written(self.entry_limit, (), write),
        }
    }

    #[cold]
    fn make_room_for(
        &mut self,
        context: &Context,
        encoder: &impl EntryEncoder,
        line: &[u8],
        position: u64,
    ) -> Result<()> {
        if self.make_room_by_pruning(encoder)
            && self.push(encoder, line, line.len(), position).is_ok()
        {
            return Ok(());
        }
        self.make_room(context, encoder)?;
        match self.push(encoder, line, line.len(), position) {
            Ok(()) => Ok(()),
            Err(length) if length > self.entry_limit => Err(refuse_entry(context, line, length)),
            Err(_) => {
                self.oversized.get_or_insert_with(|| Oversized::new(context)).push(line, position)
            }
        }
    }

    /// Sends the entries that are in memory to partitions or to a run.
    fn make_room(&mut self, context: &Context, encoder: &impl EntryEncoder) -> Result<()> {
        match &mut self.partitioner {
            Some(partitioner) => partitioner.flush(context),
            None => match self.routing(context, encoder) {
                Some(routing) => self.begin_partitions(context, routing),
                None => self.spill(context, encoder),
            },
        }
    }

    #[inline(always)]
    fn prune_if_due(&mut self, encoder: &impl EntryEncoder) {
        if encoder.limit().is_some_and(|limit| self.pruner.is_due(&self.arena, limit)) {
            self.pruner.prune(&mut self.arena, encoder);
        }
    }

    /// Prunes a full arena under a limit, and returns whether that has freed enough. Pruning again and again to free only
    /// a little space would take quadratic time.
    fn make_room_by_pruning(&mut self, encoder: &impl EntryEncoder) -> bool {
        encoder.limit().is_some() && self.partitioner.is_none() && {
            self.pruner.prune(&mut self.arena, encoder);
            self.arena.occupied() <= self.arena.size() / 4 * 3
        }
    }

    fn routing(&mut self, context: &Context, encoder: &impl EntryEncoder) -> Option<Arc<Routing>> {
        // A checkpoint saves runs, and only runs drop the later lines of a group before they are written.
        let needs_runs = context.checkpoint.is_some() || encoder.has_groups();
        let spilling = if needs_runs { Spilling::Runs } else { Spilling::ByRange };
        let memory = EntryPartitioner::partitioner_memory(self.memory);
        self.routing
            .get_or_init(|| {
                Routing::choose(context, &spilling, &mut self.arena, memory, self.length)
            })
            .clone()
    }

    fn begin_partitions(&mut self, context: &Context, routing: Arc<Routing>) -> Result<()> {
        let Dump { parts, long } = Dump::of(context, &self.arena, 1, |()| 1)?;
        (self.arena, self.run_set) = (Arena::new(context, 0)?, long);
        self.partitioner =
            Some(Box::new(EntryPartitioner::new(context, routing, self.memory, parts)?));
        Ok(())
    }

    /// Moves every entry that is still in memory to the partitions, if any thread has begun to write partitions.
    fn finish_partitions(
        context: &Context,
        builders: &mut [Self],
    ) -> Result<Option<(Partitions, Vec<RunSet<u64>>)>> {
        let Some(routing) = builders[0].routing.get().cloned().flatten() else { return Ok(None) };
        let partitioners = Mutex::new(Vec::new());
        context.in_parallel(builders, |builder| {
            if builder.partitioner.is_none() {
                builder.begin_partitions(context, routing.clone())?;
            }
            let finished = builder.partitioner.take().map(|it| it.finish(context)).transpose()?;
            partitioners.lock().extend(finished);
            Ok(())
        })?;
        Partitions::finish(context, routing, partitioners.into_inner()).map(Some)
    }

    fn spill(&mut self, context: &Context, encoder: &impl EntryEncoder) -> Result<()> {
        let group_length = |entry: &[u8]| encoder.group_length(entry);
        self.arena.spill_as(context, &mut self.run_set, |()| 1, group_length).map(drop)
    }

    /// Sorts or spills the last arenas, and returns the inputs of the final merge. With `copies_lines`, memory is kept
    /// free for a copy of the longest line.
    pub fn finish(
        context: &Context,
        encoder: &impl EntryEncoder,
        builders: Vec<Self>,
        copies_lines: bool,
    ) -> Result<SortedEntries> {
        let PassTotals { records, longest_record: longest_line } = Self::totals(&builders);
        context.monitor.update_stats(|stats| (stats.records, stats.passes) = (records, 1));
        let reserved = if copies_lines { longest_line } else { MergeInputs::<u64>::WRITER_MEMORY };
        Self::finish_leaving(context, encoder, builders, reserved)
    }

    /// Does the work of [`Self::finish`] for a merge that leaves `reserved` bytes of the budget.
    pub fn finish_leaving(
        context: &Context,
        encoder: &impl EntryEncoder,
        mut builders: Vec<Self>,
        reserved: usize,
    ) -> Result<SortedEntries> {
        let longest_line = Self::totals(&builders).longest_record;
        let oversized: Vec<_> =
            builders.iter_mut().filter_map(|each| each.oversized.take()).collect();

        let (partitions, mut run_sets) = Self::finish_partitions(context, &mut builders)?
            .map_or((None, Vec::new()), |(all, long)| (Some(all), long));
        builders.iter_mut().for_each(|builder| builder.arena.settle());
        let readers: usize = builders.iter().map(|each| each.run_set.merge_memory()).sum();
        let merge_memory = reserved + readers * SLICE_PER_READER * context.threads;
        let keeps_arenas = oversized.is_empty() && merge_memory <= context.budget.available();
        context.monitor.begin("sort", None);
        let busy = builders.iter_mut().filter(|builder| builder.arena.count() > 0);
        context.in_parallel(busy, |builder| {
            if !keeps_arenas {
                return builder.spill(context, encoder);
            }
            builder.arena.sort();
            Ok(())
        })?;
        context.temp.lend(&context.budget, 0);

        let mut sequences = Vec::new();
        for Self { arena, run_set, .. } in builders {
            sequences.extend((arena.count() > 0).then(|| arena.into_sequence(|()| 1)));
            run_sets.push(run_set);
        }
        for lines in oversized {
            lines.into_runs(context, encoder, longest_line, &mut run_sets[0])?;
        }
        let is_resumed =
            context.checkpoint.is_some() && run_sets.iter().any(|run_set| !run_set.is_empty());
        match context.monitor.bytes_spilled() == 0 && !is_resumed {
            true => context.monitor.note_plan("memory", "the lines fit in memory"),
            false if partitions.is_some() => {
                context.monitor.note_plan("partitions", "the lines do not fit in memory")
            }
            false => context.monitor.note_plan("runs", "the lines do not fit in memory"),
        }
        partitions.map_or(Ok(()), |partitions| {
            partitions.sort(context, reserved, &mut run_sets, &mut sequences)
        })?;
        let memory = context.budget.available().saturating_sub(reserved);
        Ok(SortedEntries {
            sorted: MergeInputs::new(context, run_sets, sequences, memory)?,
            longest_line,
        })
    }
}
