//! Gathers keys that were taken from records, and gives them out as batches.

use crate::agg::{Aggregation, Decimal};
use crate::context::Context;
use crate::error::Result;
use crate::format::PADDING;
use crate::key::HashedKey;
use crate::key::batch::{AfterBatch, BATCH_SIZE, Batch, BatchRecords, RecordSpan};
use crate::key::hash::Hasher;
use crate::run::bytes::copy_start;
use crate::sys::memory::budget::Lease;
use crate::sys::memory::pages::Pages;

const LISTS_MEMORY: usize = BATCH_SIZE * (2 * size_of::<RecordSpan>() + size_of::<Decimal>());

pub struct BatchBuilder {
    text: Pages,
    filled: usize,
    batch_size: usize,
    keys: Vec<HashedKey>,
    spans: Vec<RecordSpan>,
    /// `None` if the job has no sum.
    terms: Option<Vec<Decimal>>,
    keyless: Vec<RecordSpan>,
    _lists: Lease,
}

/// Where the batches of one block go.
pub struct BatchTarget<'a> {
    /// The block's records, without `spans`, `terms` and `keyless`, which the builder fills in for each batch.
    pub records: BatchRecords<'a>,
    pub hasher: &'a Hasher,
    pub receive: &'a mut dyn FnMut(Batch) -> Result<()>,
    pub numbers_records: bool,
    pub digest: u64,
    pub keys: u64,
}

impl BatchBuilder {
    /// Returns the bytes that a builder takes besides its keys and their spans. A caller that asks for large batches
    /// must allow for those.
    pub fn memory(context: &Context) -> usize {
        Self::text_size(context) + LISTS_MEMORY
    }

    /// Returns a buffer size that nearly always holds all the keys of a block, so that the block needs only one turn.
    fn text_size(context: &Context) -> usize {
        context.tuning.block_size / 8 * 9 + PADDING
    }

    pub fn new(context: &Context, batch_size: usize, aggregation: Aggregation) -> Result<Self> {
        let text = Pages::new(&context.budget, Self::text_size(context))?;
        let (keys, spans) = (Vec::with_capacity(batch_size), Vec::with_capacity(batch_size));
        let (terms, keyless) = (aggregation.has_terms().then(Vec::new), Vec::new());
        let _lists = context.budget.lease(LISTS_MEMORY)?;
        Ok(Self { text, filled: 0, batch_size, keys, spans, terms, keyless, _lists })
    }

    #[inline(always)]
    pub fn add(
        &mut self,
        key: &[u8],
        span: RecordSpan,
        term: &Decimal,
        to: &mut BatchTarget,
    ) -> Result<()> {
        let room = self.text.len() - PADDING;
        if self.filled + key.len() > room || self.keys.len() == self.batch_size {
            self.flush(AfterBatch::Batch, to)?;
        }
        self.keys.push(HashedKey { start: self.filled as u32, length: key.len() as u32, hash: 0 });
        self.spans.push(span);
        self.terms.iter_mut().for_each(|terms| terms.push(*term));
        if key.len() > room {
            return self.give(Some(key), AfterBatch::Batch, to);
        }
        // A key that lies in its block is copied together with what follows it there, which is faster.
        let in_block = to
            .records
            .block
            .get(key.as_ptr().addr().wrapping_sub(to.records.block.as_ptr().addr())..);
        copy_start(
            &mut self.text[self.filled..],
            in_block.filter(|rest| rest.len() >= key.len()).unwrap_or(key),
            key.len(),
        );
        self.filled += key.len();
        Ok(())
    }

    /// Returns the space for the next key, which is empty if the batch is full.
    #[inline(always)]
    pub fn room(&mut self) -> &mut [u8] {
        let end =
            if self.keys.len() < self.batch_size { self.text.len() - PADDING } else { self.filled };
        &mut self.text[self.filled..end]
    }

    /// Adds the key that has been written at the start of [`Self::room`].
    #[inline(always)]
    pub fn push_written(&mut self, length: usize, span: RecordSpan) {
        self.keys.push(HashedKey { start: self.filled as u32, length: length as u32, hash: 0 });
        self.spans.push(span);
        self.filled += length;
    }

    #[inline(always)]
    pub fn push_term(&mut self, term: Decimal) {
        self.terms.iter_mut().for_each(|terms| terms.push(term));
    }

    pub fn add_keyless(&mut self, span: RecordSpan, to: &mut BatchTarget) -> Result<()> {
        self.keyless.push(span);
        if self.keyless.len() == BATCH_SIZE { self.flush(AfterBatch::Batch, to) } else { Ok(()) }
    }

    pub fn flush(&mut self, next: AfterBatch, to: &mut BatchTarget) -> Result<()> {
        self.give(None, next, to)
    }

    /// Hashes the gathered keys and sends them as a batch. A `long_key` is alone in its batch, and is not copied.
    fn give(
        &mut self,
        long_key: Option<&[u8]>,
        next: AfterBatch,
        to: &mut BatchTarget,
    ) -> Result<()> {
        let Self { text, keys, spans, terms, keyless, .. } = self;
        let hashes = match long_key {
            None => to.hasher.hash_all(text, keys),
            Some(key) => {
                keys[0].hash = to.hasher.hash(key);
                keys[0].hash
            }
        };
        let records = BatchRecords {
            spans: Some(spans),
            terms: terms.as_deref().unwrap_or(&[]),
            keyless,
            ..to.records
        };
        let places = if to.numbers_records { records.placed_digest(keys) } else { 0 };
        to.digest = to.digest.wrapping_add(hashes).wrapping_add(places);
        to.keys += keys.len() as u64;
        (to.receive)(Batch { text: long_key.unwrap_or(text), keys, weight: 1, records, next })?;
        self.filled = 0;
        keys.clear();
        spans.clear();
        keyless.clear();
        terms.iter_mut().for_each(Vec::clear);
        Ok(())
    }
}
