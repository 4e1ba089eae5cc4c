//! Passes over the whole input. Files are read again and checked, and pipes are copied to temporary space.
//!
//! A repeatable pass keeps a digest of each source, which the next must match. A consuming pass moves
//! each source's start past what it has used, so that one plan can leave the rest to another.

pub mod bookmark;
mod decoder_budget;
pub mod directives;
pub mod lines;
pub mod locator;
pub mod pass;
pub mod positions;
pub mod read_ahead;
mod sample;
pub mod schedule;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use self::bookmark::Bookmark;
use self::decoder_budget::{DecoderBudget, LEAST_TABLES, check_room};
use self::directives::Directives;
use self::pass::{BlockOrigin, BlockPass, BlockPlace, BlockSink, PassOutcome};
use self::positions::{SourceExtent, tally_overflow};
use self::read_ahead::ReadAhead;
use self::schedule::BlockOrder;
use super::decode::budget::Compression;
use super::layout::InputLayout;
use super::source::buffer::{Buffer, LongBuffer};
use super::source::encoded::EncodedFile;
use super::source::stored::RecordHandoff;
use super::source::stream::Latency;
use super::source::{Source, SourceKind};
use crate::context::Context;
use crate::error::Result;
use crate::format::{Block, Framing};
use crate::sys::KIB;
use crate::sys::memory::budget::Lease;
use crate::tally::PlacedTally;

/// The memory that is reserved for the column names of streams that are opened in mid-pass.
const COLUMNS_MEMORY: usize = 64 * KIB;

const LEAST_RECORD_LIMIT: usize = 256 * KIB;

/// What one more pass costs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RereadCost {
    Cheap,
    /// Another pass decodes files again.
    Decodes,
    /// Another pass decodes files again, which takes longer than sorting their keys on disk.
    Slow,
}

/// When a pass ends, and which records it leaves for later passes.
#[derive(Clone, Copy)]
pub enum ReadMode<'a> {
    /// Another pass may follow and will see the same records.
    Repeatable,
    /// The pass ends at the next block once the function returns true, or once records are given back.
    /// Later passes see only the records that this pass left.
    ConsumingUntil(&'a (dyn Fn() -> bool + Sync)),
    /// One round of a repeatable pass. It starts where the last round ended, and ends once the function returns true.
    Round(&'a (dyn Fn() -> bool + Sync)),
}

impl ReadMode<'_> {
    /// The mode of a final pass, which consumes all of the input.
    pub const LAST: ReadMode<'static> = ReadMode::ConsumingUntil(&|| false);
}

/// Makes passes over a list of sources, and gives each block to one thread's [`BlockSink`].
pub struct BlockScan {
    /// The scan's own context, whose limit on the length of a record may be lower than the job's.
    pub context: Context,
    pub framing: Framing,
    pub layout: Arc<InputLayout>,
    pub sources: Vec<Source>,
    /// Whether even a consuming pass copies streams to temporary space.
    pub keeps_streams: bool,
    /// How far the latest pass that is made in rounds has come.
    pub bookmark: Bookmark,
    /// The sum of the digests of all sources in the last pass that was not made in rounds.
    pub digest: u64,
    pub read_ahead: ReadAhead,
    pub directives: Option<Directives>,
    /// The number of rows that no pass reads, since the statistics of their files rule them out.
    pub ruled_out: u64,
    /// The lease on the memory of `sources`.
    pub list: Lease,
}

impl BlockScan {
    /// Returns the tallies among the inputs, which passes do not read as text. A pass may find more tallies in streams.
    pub fn tallies(&self) -> Result<Vec<PlacedTally>> {
        let place = |source: &Source| {
            let (file, Range { start: base, end }) = (source.tally()?, source.positions.clone());
            Some(if file.span() <= end - base {
                Ok(PlacedTally { file, base })
            } else {
                Err(tally_overflow())
            })
        };
        self.sources.iter().filter_map(place).collect()
    }

    /// Returns each source's first provisional position and the length of its text. A whole pass must come first.
    pub fn extents(&self) -> impl Iterator<Item = SourceExtent> {
        let span = |source: &Source| source.tally().map_or(source.bytes_seen, |it| it.span());
        self.sources
            .iter()
            .map(move |source| SourceExtent { start: source.positions.start, length: span(source) })
    }

    /// Returns the memory that a pass leases. A caller that takes the rest of the budget must leave this much.
    pub fn pass_memory(&self) -> usize {
        self.least_pass_memory() + self.read_ahead.memory(&self.context)
    }

    /// Returns the memory that a pass cannot do without.
    fn least_pass_memory(&self) -> usize {
        LongBuffer::memory(&self.context)
            + self.context.threads * Buffer::memory(&self.context)
            + self.carry_memory()
            + self.decoder_memory()
            + self.framing.quoting().map_or(0, |_| self.sources.len() * size_of::<RecordHandoff>())
    }

    /// Returns the memory that streams lease as they are opened.
    pub fn decoder_memory(&self) -> usize {
        let has_columns = self.framing.csv.is_some() && !self.live_streams().is_empty();
        DecoderBudget::of(&self.context, &self.sources).memory
            + usize::from(has_columns) * COLUMNS_MEMORY
    }

    /// Returns the most memory that is needed to decode any one of the files.
    pub fn file_decoder_memory(&self) -> usize {
        self.encoded().map(|file| file.compression.memory()).max().unwrap_or(0)
    }

    /// Waits for the first bytes of the first pipe, which tell how much memory its decoder needs.
    pub fn peek(&self) -> Result<()> {
        let first = self.sources.iter().find(|source| source.copy().is_some());
        if let Some((stream, source)) = first.and_then(Source::live_stream).zip(first) {
            stream.lock().peek(&self.context, source)?;
        }
        Ok(())
    }

    /// Makes a pass fit beside the memory that `reserved` asks for. Under a low cap this lowers the limit on a
    /// record's length, since few inputs have a long record. Fails if a decoder still does not fit.
    /// A share of what is then left goes to reading ahead.
    pub fn make_room(&mut self, reserved: impl Fn(&Context) -> usize) -> Result<()> {
        let needed = |scan: &Self| scan.least_pass_memory().saturating_add(reserved(&scan.context));
        while needed(self) > self.context.budget.available().saturating_sub(LEAST_TABLES)
            && self.context.record_limit > LEAST_RECORD_LIMIT
        {
            self.context.record_limit /= 2;
        }
        check_room(&self.context, &self.sources, needed(self))?;
        let free = self.context.budget.available().saturating_sub(needed(self));
        // A table must still hold the longest key.
        let spare = free.saturating_sub(LEAST_TABLES + self.context.record_limit);
        self.read_ahead.plan(&self.layout, &self.sources, spare);
        Ok(())
    }

    /// Tells the scan that another pass will surely follow the next, so that the next may prepare for it.
    pub fn expect_another_pass(&mut self) {
        self.read_ahead.expect_another_pass(&self.context, &mut self.sources);
    }

    pub fn reread_cost(&self) -> RereadCost {
        let cost = |file: &EncodedFile| match file.compression {
            Compression::Packed { codec, .. } if codec.is_slow() => RereadCost::Slow,
            _ => RereadCost::Decodes,
        };
        // A small compressed file beside large plain files does not decide the cost.
        let encoded_bytes: u64 = self.encoded().map(EncodedFile::about_left).sum();
        let cost =
            self.encoded().map(cost).max().filter(|_| 8 * encoded_bytes > self.stored_bytes());
        cost.unwrap_or(RereadCost::Cheap)
    }

    fn encoded(&self) -> impl Iterator<Item = &EncodedFile> {
        self.sources.iter().filter_map(Source::encoded)
    }

    /// Returns the name and the header of a source. The header of a stream is empty until the stream is read.
    pub fn origin(&self, index: usize) -> BlockOrigin<'_> {
        BlockOrigin::new(&self.sources, index, 0)
    }

    /// Returns the memory for the unfinished record that each open stream keeps between blocks.
    pub fn carry_memory(&self) -> usize {
        self.live_streams().len().min(self.context.threads) * self.context.tuning.block_size
    }

    fn live_streams(&self) -> Vec<usize> {
        (0..self.sources.len())
            .filter(|&index| self.sources[index].live_stream().is_some())
            .collect()
    }

    fn live_pipes(&self) -> Vec<usize> {
        let mut streams = self.live_streams();
        streams.retain(|&index| self.sources[index].copy().is_some());
        streams
    }

    /// Returns the number of bytes of the next pass that can be read at any offset.
    pub fn seekable_bytes(&self) -> u64 {
        self.sources.iter().map(Source::unconsumed).map(|range| range.end - range.start).sum()
    }

    /// Estimates the number of bytes of the next pass that are in files or already copied to temporary space.
    pub fn stored_bytes(&self) -> u64 {
        self.seekable_bytes() + self.encoded().map(EncodedFile::about_left).sum::<u64>()
    }

    /// Assigns a range of provisional positions to the scan's only source.
    pub fn place(&mut self, positions: Range<u64>) {
        self.sources.iter_mut().for_each(|source| source.positions = positions.clone());
    }

    /// Returns the sources that each stand for a whole file or member, which a later part of a Parquet file does not.
    pub fn files(&self) -> impl Iterator<Item = &Source> + Clone {
        self.sources.iter().filter(|source| source.part().is_none_or(|part| part.index == 0))
    }

    /// Returns the number of sources: files, streams and tallies.
    pub fn count(&self) -> u64 {
        self.sources.len() as u64
    }

    /// Estimates the number of bytes of the next pass, unless a pipe has yet to end. Only an empty pass has length 0.
    pub fn length(&self) -> Option<u64> {
        self.live_pipes().is_empty().then(|| self.stored_bytes())
    }

    pub fn exact_length(&self) -> Option<u64> {
        self.length().filter(|_| self.encoded().all(|file| file.exactly_left().is_some()))
    }

    /// Returns the total progress that the next pass will report, in which files count by their size on disk.
    pub fn workload(&self) -> Option<u64> {
        let encoded = self.encoded().filter(|file| file.about_left() > 0).map(EncodedFile::size);
        self.live_pipes().is_empty().then(|| self.seekable_bytes() + encoded.sum::<u64>())
    }

    /// Gives every block to one of `sinks`, each on its own thread. Returns whether the pass got to the
    /// end of the input.
    pub fn read(
        &mut self,
        reading: ReadMode,
        order: BlockOrder,
        sinks: Vec<BlockSink>,
    ) -> Result<bool> {
        let (repeatable, stop): (_, &(dyn Fn() -> bool + Sync)) = match reading {
            ReadMode::Repeatable => (true, &|| false),
            ReadMode::ConsumingUntil(stop) => (false, stop),
            ReadMode::Round(stop) => (true, stop),
        };
        // Only an ordered, consuming pass prints as it reads.
        let is_prompt = order != BlockOrder::Any && !repeatable;
        let pace = if is_prompt { Latency::Promptly } else { Latency::WhenFull };
        let copies_streams = repeatable || self.keeps_streams;
        let is_round = matches!(reading, ReadMode::Round(_));
        let left = |(index, source): (usize, &Source)| match is_round {
            true => self.bookmark.next_offset(index).min(source.stored().end)..source.stored().end,
            false => source.unconsumed(),
        };
        let stored = self.sources.iter().enumerate().map(left).collect();
        // Between rounds the helpers keep what they have leased.
        let fits = self.read_ahead.helpers.is_some()
            || self.pass_memory() <= self.context.budget.available();
        if fits {
            self.read_ahead.begin(&self.context, &mut self.sources);
        }
        let needs_order = order == BlockOrder::Any && self.directives.is_some();
        let pass = BlockPass {
            order: if needs_order { BlockOrder::Input } else { order },
            directives: self.directives.as_ref(),
            pace,
            copies_streams,
            helpers: self.read_ahead.helpers.as_deref(),
            slot_size: self.read_ahead.slot_size().filter(|_| fits),
            spare_buffers: if fits { self.read_ahead.spare_buffers } else { 0 },
            ..self.pass(self.live_streams(), stop)
        };
        let outcomes = pass.run(stored, sinks)?;
        let has_ended = if is_round {
            self.bookmark.advance(&mut self.sources, outcomes)?
        } else {
            self.end_pass(outcomes, repeatable)?
        };
        if has_ended || !is_round {
            self.read_ahead.end();
        }
        Ok(has_ended)
    }

    /// Sets up an unordered pass that copies `streams` to temporary space.
    fn pass<'a>(
        &'a self,
        streams: Vec<usize>,
        stop: &'a (dyn Fn() -> bool + Sync),
    ) -> BlockPass<'a> {
        BlockPass {
            context: &self.context,
            framing: self.framing,
            layout: &self.layout,
            sources: &self.sources,
            carry_memory: self.carry_memory(),
            order: BlockOrder::Any,
            pace: Latency::WhenFull,
            copies_streams: true,
            streams,
            directives: None,
            helpers: None,
            slot_size: None,
            spare_buffers: 0,
            stop,
        }
    }

    /// Begins a pass that is made in [rounds](ReadMode::Round). No input may be a pipe.
    pub fn begin_rounds(&mut self) {
        self.bookmark = Bookmark::at_start(&self.sources);
    }

    /// Encodes how far the rounds have come, and the directives that they have met.
    pub fn encode_rounds(&self) -> Vec<u8> {
        self.directives.iter().fold(self.bookmark.encode(), |bookmark, it| it.encode(bookmark))
    }

    /// Makes the next round start at an encoded bookmark of the same files.
    pub fn resume_rounds(&mut self, bookmark: &[u8]) -> Result<()> {
        let rest = self.bookmark.resume(&self.sources, &self.layout, bookmark)?;
        let resumed =
            self.directives.as_ref().map_or(Some(()), |directives| directives.resume(rest));
        resumed.ok_or_else(|| self.context.run_space().damaged())
    }

    fn end_pass(&mut self, outcomes: Vec<PassOutcome>, repeatable: bool) -> Result<bool> {
        let copies_streams = repeatable || self.keeps_streams;
        let mut has_ended = self.live_pipes().is_empty();
        self.digest = 0;
        for (source, outcome) in self.sources.iter_mut().zip(outcomes) {
            let PassOutcome { left, digest, bytes, given_back } = outcome;
            let [digest, bytes, given_back] =
                [digest, bytes, given_back].map(AtomicU64::into_inner);
            let is_whole = match &mut source.body {
                SourceKind::Encoded(_, file) => {
                    file.rewind(if repeatable { 0 } else { given_back })
                }
                _ => left.is_empty(),
            };
            has_ended &= is_whole;
            self.digest = self.digest.wrapping_add(digest);
            if is_whole && source.digest.is_some_and(|earlier| earlier != digest) {
                return Err(source.info.name.changed());
            }
            (source.digest, source.bytes_seen) = (repeatable.then_some(digest), bytes);
            let stored = source.stored();
            match &source.body {
                _ if repeatable => {}
                SourceKind::Encoded(..) => {}
                SourceKind::Stream(stream) if left.is_empty() && !copies_streams => {
                    if given_back == PassOutcome::NONE_GIVEN_BACK {
                        stream.copy.clear();
                    }
                    source.dropped = stream.rest.lock().bytes() - stream.copy.length();
                    source.consumed = 0;
                }
                _ => {
                    let unread = if left.is_empty() { stored.end } else { left.start };
                    source.consumed = unread.min(stored.start.saturating_add(given_back));
                }
            }
        }
        Ok(has_ended)
    }

    /// Copies about `bytes` more bytes of the pipes to temporary space, where they can be sampled.
    pub fn copy_ahead(&mut self, bytes: u64) -> Result<()> {
        let copied = AtomicU64::new(0);
        let stop = &|| copied.load(Relaxed) >= bytes;
        let count = |block: Block, _: &BlockPlace| -> Result<u64> {
            copied.fetch_add(block.length as u64, Relaxed);
            Ok(0)
        };
        let sinks = self.context.per_thread(|| Ok(Box::new(count) as BlockSink))?;
        self.pass(self.live_pipes(), stop).run(Vec::new(), sinks).map(drop)
    }
}
