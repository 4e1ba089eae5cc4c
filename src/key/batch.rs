//! The batches in which jobs get their keys, and the records that those keys came from.

use std::ops::Range;

use super::HashedKey;
use crate::agg::summary::NumberTotals;
use crate::agg::{Accumulator, Decimal, PackedTerm};
use crate::error::Result;
use crate::format::Record;

pub const BATCH_SIZE: usize = 1024;

/// Keys that each occurred `weight` times. The receiver may reorder or overwrite them.
pub struct Batch<'a> {
    pub text: &'a [u8],
    pub keys: &'a mut [HashedKey],
    pub weight: u64,
    pub records: BatchRecords<'a>,
    pub next: AfterBatch,
}

impl<'a> Batch<'a> {
    /// Makes a batch of keys that were counted earlier, and so have no records.
    pub fn counted(text: &'a [u8], keys: &'a mut [HashedKey], weight: u64) -> Self {
        Self { text, keys, weight, records: BatchRecords::default(), next: AfterBatch::Block }
    }
}

/// Takes the batches of one thread.
///
/// A scan calls a sink once for each batch, through `dyn`, so the scan is compiled once. The loop over
/// the keys of a batch is inside the sink, where it is compiled for its job.
pub trait BatchSink: Send {
    fn push(&mut self, batch: Batch) -> Result<()>;

    /// Passes on whatever the sink has held back. A scan calls this at the end of a pass or round.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }
}

impl<F: FnMut(Batch) -> Result<()> + Send> BatchSink for F {
    fn push(&mut self, batch: Batch) -> Result<()> {
        self(batch)
    }
}

/// One sink for each thread.
pub type BatchSinks<'a> = Vec<Box<dyn BatchSink + 'a>>;

/// What follows a batch.
#[derive(Clone, Copy, PartialEq)]
pub enum AfterBatch {
    /// Another batch of the same block follows.
    Batch,
    /// A long key follows, in the scratch that threads share. A receiver that waits for earlier blocks must do so now,
    /// since those blocks may need that scratch.
    LongKey,
    /// The block has ended.
    Block,
}

/// A record in its block, without its line ending.
#[derive(Clone, Copy, Default)]
pub struct RecordSpan {
    /// The start in the low half and the length in the high half. A struct of two numbers travels in registers, where
    /// one of three is written to the stack in parts and read back whole, which stalls the processor.
    place: u64,
    /// The ordinal in the low half, and in the high half the offset of a token from the start.
    order: u64,
}

impl RecordSpan {
    #[inline(always)]
    pub fn new(start: u32, length: u32, ordinal: u32) -> Self {
        Self { place: u64::from(start) | u64::from(length) << u32::BITS, order: ordinal.into() }
    }

    /// Returns the span for a token that lies `offset` bytes into the record, or at its end if it is shorter.
    #[inline(always)]
    pub fn of_token(self, offset: u32) -> Self {
        Self { order: self.order | u64::from(offset.min(self.length())) << u32::BITS, ..self }
    }

    /// Returns the number of records before this one in its block.
    #[inline(always)]
    pub fn ordinal(self) -> u32 {
        self.order as u32
    }

    /// Returns the offset in the block that is the position of the key: that of its record, or of its first token.
    #[inline(always)]
    fn key_start(self) -> u32 {
        self.start() + (self.order >> u32::BITS) as u32
    }

    #[inline(always)]
    pub fn start(self) -> u32 {
        self.place as u32
    }

    #[inline(always)]
    pub fn length(self) -> u32 {
        (self.place >> u32::BITS) as u32
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start() as usize..self.start() as usize + self.length() as usize
    }
}

#[derive(Clone, Copy, Default)]
/// The records that the keys of a batch came from.
pub struct BatchRecords<'a> {
    pub block: &'a [u8],
    /// The provisional position of the start of the block.
    pub position: u64,
    /// In a numbered pass, the record number (from 1) of the first key, or of the block's first record if there are
    /// `spans`. It is 0 for keys that were counted earlier.
    pub first_number: u64,
    /// The record of each key, unless the keys are the records.
    pub spans: Option<&'a [RecordSpan]>,
    /// The term of each key, if the job has a sum.
    pub terms: &'a [Decimal],
    /// The numbers of each key's record, end to end, if the job has aggregates.
    pub numbers: &'a [PackedTerm],
    /// The totals in place of each number, if the batch is one counted row of Parquet.
    pub totals: Option<&'a [Option<NumberTotals>]>,
    /// The batch's records that have no key, if the job prints records. With tokens it lists every record, in the batch
    /// that has the record's last key or in a later one.
    pub keyless: &'a [RecordSpan],
}

impl<'a> BatchRecords<'a> {
    /// Returns every record of the batch in input order, each with the index of its key unless it has none.
    #[inline(always)]
    pub fn in_order(self, keys: &[HashedKey]) -> impl Iterator<Item = (Option<usize>, RecordSpan)> {
        let (mut index, mut keyless) = (0, self.keyless);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let keyed = keys.get(index).map(|key| {
                    self.spans
                        .map_or(RecordSpan::new(key.start, key.length, 0), |spans| spans[index])
                });
                match keyless {
                    [first, rest @ ..] if keyed.is_none_or(|span| first.start() < span.start()) => {
                        keyless = rest;
                        Some((None, *first))
                    }
                    _ => {
                        index += 1;
                        Some((Some(index - 1), keyed?))
                    }
                }
            },
        )
    }

    #[inline(always)]
    pub fn record(&self, span: RecordSpan) -> Record<'a> {
        Record { padded: &self.block[span.start() as usize..], length: span.length() as usize }
    }

    /// Returns the offset in the block of the record of `key`, which was at `index` in its batch.
    #[inline(always)]
    pub fn start(&self, index: usize, key: &HashedKey) -> u32 {
        self.spans.map_or(key.start, |spans| spans.get(index).map_or(0, |span| span.start()))
    }

    /// Returns the provisional position of that record.
    #[inline(always)]
    pub fn position_of(&self, index: usize, key: &HashedKey) -> u64 {
        self.position + u64::from(self.start(index, key))
    }

    #[inline(always)]
    pub fn number(&self, index: usize) -> u64 {
        self.first_number + self.spans.map_or(index as u64, |spans| spans[index].ordinal().into())
    }

    #[inline(always)]
    pub fn value<V: Accumulator>(&self, weight: u64, index: usize, key: &HashedKey) -> V {
        let start = self
            .spans
            .map_or(key.start, |spans| spans.get(index).map_or(0, |span| span.key_start()));
        V::new(weight, self.position + u64::from(start)).with_sum(|| self.terms[index])
    }

    /// Returns what `keys` add to a digest that depends on the positions of their records.
    pub(super) fn placed_digest(&self, keys: &[HashedKey]) -> u64 {
        let placed =
            |(index, key): (usize, &HashedKey)| key.hash.wrapping_mul(self.position_of(index, key));
        keys.iter().enumerate().map(placed).fold(0, u64::wrapping_add)
    }
}
