//! The key scan, which gives out all the keys of a job's input in as many passes as a plan needs.

mod counted;
pub mod estimate;
mod open;
mod resumable;

use std::sync::Arc;

use self::counted::CountedKeys;
pub use self::resumable::{fill_image, fill_sieve, scan_resumably};
use crate::context::Context;
use crate::error::Result;
use crate::format::Block;
use crate::group::{Dump, InsertionOrderTable};
use crate::input::{BlockOrder, BlockPlace, BlockScan, BlockSink, HeldHeader, ReadMode};
use crate::key::{
    BATCH_SIZE, BatchSinks, Hasher, Key, KeyBatcher, KeyPlan, ResolvedKey, SharedScratch, SkipLog,
};
use crate::run::RunSet;
use crate::sys::memory::budget::Lease;

/// A batch holds a whole block of records of this many bytes, so that a block's turn is taken once and is short.
const SHORT_RECORD: usize = 8;
/// A batch covers at most one part in this many of the limit on a record. That limit falls when memory is crowded, as
/// by thousands of files, and batches must then shrink too.
const BATCHES_PER_RECORD_LIMIT: usize = 4;

/// A function that takes each block that one thread reads, with that thread's batcher. It returns the digest that the
/// batcher gave for the block.
pub type TextSink<'a> =
    Box<dyn FnMut(&mut KeyBatcher, Block, &BlockPlace) -> Result<u64> + Send + 'a>;

/// Makes passes over the keys of a job's input.
///
/// A job calls [`Self::open`], then [`Self::prepare`], and then makes any number of passes.
pub struct KeyScan {
    pub context: Context,
    pub input: BlockScan,
    pub plan: KeyPlan,
    /// The header of the first input. It is empty unless the job prints records.
    pub header: HeldHeader,
    /// The keys that a pass gives out besides those of the text.
    pub counted: CountedKeys,
    resolved: ResolvedKey,
    /// The skip log. It is `None` once it has covered all the text, or if no record can call for a notice.
    skip_log: Option<SkipLog>,
    /// Whether other tasks read the rest of the input. The job's last step then gives the notices.
    pub is_part: bool,
    _patterns: Arc<Lease>,
    pub hasher: Hasher,
    /// How many records of text the last pass saw, together with those of the head.
    text_records: u64,
    /// How many records the last pass gave a number.
    numbered: u64,
    has_warned_of_returns: bool,
    /// Whether the pass that counts every key has met a fine term in this process.
    pub has_fine_terms: bool,
}

/// How one pass goes through the input.
#[derive(Clone, Copy)]
pub struct KeyPass<'a> {
    /// The name under which progress is shown.
    phase: &'static str,
    reading: ReadMode<'a>,
    order: BlockOrder,
    replays_tallies: bool,
}

impl<'a> KeyPass<'a> {
    /// Describes a pass over every key, in no particular order.
    pub fn new(phase: &'static str, reading: ReadMode<'a>) -> Self {
        Self { phase, reading, order: BlockOrder::Any, replays_tallies: true }
    }

    /// Gives each batch the numbers of its records.
    pub fn numbered(self) -> Self {
        Self { order: BlockOrder::Numbered, ..self }
    }

    /// Leaves out the tallies. They are sorted already, so a merge can take them as they are.
    pub fn without_tallies(self) -> Self {
        Self { replays_tallies: false, ..self }
    }
}

impl KeyScan {
    pub fn key(&self) -> &Key {
        &self.resolved.key
    }

    /// Hashes `key` as every pass does.
    pub fn hash(&self, key: &[u8]) -> u64 {
        self.hasher.hash(key)
    }

    /// Returns how many records the last pass saw, in text and in tallies.
    pub fn records(&self) -> u64 {
        self.text_records.saturating_add(self.counted.tally_records)
    }

    /// Returns how many records follow the head, with a key or not. The number is known once a pass has numbered them.
    pub fn records_left(&self) -> u64 {
        self.numbered
    }

    /// Returns how much memory a pass over the text leases.
    pub fn pass_memory(&self) -> usize {
        self.input.pass_memory() + SharedScratch::memory(&self.context, &self.plan)
    }

    /// Returns how much memory a pass over the text and the tallies leases.
    pub fn scan_memory(&self) -> usize {
        self.pass_memory().max(self.counted.tally_reader_memory())
    }

    /// Returns how much memory a pass leaves for sieves and tables.
    pub fn spare_memory(&self) -> usize {
        self.context.budget.available().saturating_sub(self.scan_memory())
    }

    /// Returns a batch size that nearly always holds a whole block, for a pass whose blocks take turns.
    pub fn block_batch_size(&self) -> usize {
        let Context { tuning, record_limit, .. } = &self.context;
        let bytes = tuning.block_size.min(record_limit / BATCHES_PER_RECORD_LIMIT);
        (bytes / SHORT_RECORD).max(BATCH_SIZE / 8)
    }

    /// Returns the bytes that batches of that size take in all threads together.
    pub fn block_batches_memory(&self) -> usize {
        self.context.threads
            * self.block_batch_size()
            * KeyBatcher::memory_per_key(self.plan.is_plain)
    }

    /// Copies `bytes` more of the streams to temporary space, or with `None` all of them.
    pub fn copy_streams(&mut self, bytes: Option<u64>) -> Result<()> {
        if self.input.length().is_none() {
            self.context.monitor.begin("copy", bytes);
            self.input.copy_ahead(bytes.unwrap_or(u64::MAX))?;
        }
        Ok(())
    }

    /// Makes one pass, which gives every key to one of `sinks` and then flushes them.
    pub fn scan(&mut self, pass: KeyPass, mut sinks: BatchSinks) -> Result<()> {
        self.begin(pass);
        self.counted.replay_head(&self.context, &self.hasher, &mut sinks)?;
        self.read_keys(pass, &mut sinks)?;
        if pass.replays_tallies {
            self.scan_tallies(&mut sinks)?;
        }
        self.update_stats(true);
        self.flush(&mut sinks)
    }

    /// Gives `sinks` only the keys of the tallies.
    pub fn scan_tallies(&self, sinks: &mut BatchSinks) -> Result<()> {
        self.counted.replay_tallies(&self.context, &self.hasher, sinks)
    }

    fn flush(&self, sinks: &mut BatchSinks) -> Result<()> {
        self.context.in_parallel(sinks, |sink| sink.flush())
    }

    fn begin(&self, pass: KeyPass) {
        let tally_bytes = if pass.replays_tallies { self.counted.tally_bytes() } else { 0 };
        let other_bytes = tally_bytes + self.counted.head_bytes();
        self.context
            .monitor
            .begin(pass.phase, self.input.workload().map(|length| length + other_bytes));
    }

    fn read_keys(&mut self, pass: KeyPass, sinks: &mut BatchSinks) -> Result<bool> {
        let sinks = sinks.iter_mut().map(|sink| -> TextSink {
            Box::new(|batcher, block, place| {
                batcher.split(block, place.origin, &mut |batch| sink.push(batch))
            })
        });
        self.read_text(pass.reading, pass.order, BATCH_SIZE, sinks.collect())
    }

    /// Gives each block of text to one of `sinks`. Returns whether the pass got to the end.
    pub fn read_text(
        &mut self,
        reading: ReadMode,
        order: BlockOrder,
        batch_size: usize,
        sinks: Vec<TextSink>,
    ) -> Result<bool> {
        let shared = SharedScratch::new(&self.context, &self.plan, self.skip_log.as_ref())?;
        let mut batchers = self
            .context
            .per_thread(|| KeyBatcher::new(&shared, self.hasher.clone(), batch_size))?;
        let sinks = sinks.into_iter().zip(&mut batchers).map(|(mut sink, batcher)| -> BlockSink {
            Box::new(move |block, place| sink(batcher, block, place))
        });
        let has_ended = self.input.read(reading, order, sinks.collect())?;

        self.text_records =
            self.counted.head_records + batchers.iter().map(|batcher| batcher.total).sum::<u64>();
        self.numbered = batchers.iter().map(|batcher| batcher.numbered).sum();
        let first_has_return = batchers.iter().any(|batcher| batcher.first_has_return);
        drop(batchers);
        drop(shared);
        if first_has_return && (has_ended || !matches!(reading, ReadMode::Round(_))) {
            self.check_line_ends()?;
        }
        self.check_what_was_read(has_ended).map(|()| has_ended)
    }

    /// Notes that [`Self::read_text`] has consumed `records` records and left the rest to the next pass.
    pub fn note_used_up(&mut self, records: u64, is_whole_pass: bool) {
        self.counted.head_records += records;
        self.text_records = self.counted.head_records;
        self.update_stats(is_whole_pass);
    }

    /// Makes `runs` the head. The runs must hold the keys of all the text that the last pass has consumed.
    pub fn set_counted_head(&mut self, runs: Vec<RunSet<u64>>) {
        (self.counted.head, self.counted.head_records) = (runs, self.text_records);
    }

    /// Makes later passes give out `keys` once each, in place of the text that is already consumed.
    pub fn set_head(&mut self, keys: InsertionOrderTable<()>) -> Result<()> {
        let (context, keys) = (&self.context, keys.into_arena());
        context.monitor.begin("spill", None);

        let Dump { parts, long } = Dump::of(context, &keys, context.threads, |()| 1)?;
        (self.counted.dumped_head, self.counted.head) = (parts, vec![long]);
        Ok(())
    }

    fn update_stats(&self, is_whole_pass: bool) {
        if !self.plan.needs.is_set {
            self.context.monitor.update_stats(|stats| {
                stats.records = self.records();
                stats.passes += u32::from(is_whole_pass);
            });
        }
    }
}
