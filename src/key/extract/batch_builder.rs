//! Gathers keys that were taken from records, and gives them out as batches.

use super::columnar::derived::DerivedColumns;
use crate::agg::{Decimal, PackedTerm};
use crate::context::Context;
use crate::error::Result;
use crate::format::PADDING;
use crate::key::HashedKey;
use crate::key::batch::{AfterBatch, BATCH_SIZE, Batch, BatchRecords, RecordSpan};
use crate::key::hash::Hasher;
use crate::key::plan::KeyPlan;
use crate::key::values::RecordValues;
use crate::run::bytes::copy_start;
use crate::sys::memory::budget::Lease;
use crate::sys::memory::pages::Pages;

const LISTS_MEMORY: usize = BATCH_SIZE * (2 * size_of::<RecordSpan>() + size_of::<Decimal>());
/// The most numbers in a batch. Records with many numbers make shorter batches.
const MOST_NUMBERS: usize = 2 * BATCH_SIZE;

pub struct BatchBuilder {
    text: Pages,
    filled: usize,
    batch_size: usize,
    keys: Vec<HashedKey>,
    spans: Vec<RecordSpan>,
    /// `None` if the job has no sum.
    terms: Option<Vec<Decimal>>,
    numbers: Vec<PackedTerm>,
    keyless: Vec<RecordSpan>,
    _lists: Lease,
}

/// Where the batches of one block go.
pub struct BatchTarget<'a> {
    /// The block's records, without the lists that the builder fills in for each batch.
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
    pub fn memory(context: &Context, plan: &KeyPlan) -> usize {
        Self::text_size(context) + Self::lists_memory(plan)
    }

    fn lists_memory(plan: &KeyPlan) -> usize {
        let numbers = if plan.values.numbers.is_empty() { 0 } else { MOST_NUMBERS };
        LISTS_MEMORY + numbers * size_of::<PackedTerm>() + DerivedColumns::memory(plan)
    }

    /// Returns a buffer size that nearly always holds all the keys of a block, so that the block needs only one turn.
    fn text_size(context: &Context) -> usize {
        context.tuning.block_size / 8 * 9 + PADDING
    }

    pub fn new(context: &Context, batch_size: usize, plan: &KeyPlan) -> Result<Self> {
        let batch_size = batch_size
            .min(MOST_NUMBERS.checked_div(plan.values.numbers.len()).unwrap_or(usize::MAX));
        let text = Pages::new(&context.budget, Self::text_size(context))?;
        let (keys, spans) = (Vec::with_capacity(batch_size), Vec::with_capacity(batch_size));
        let (terms, keyless) = (plan.shape.aggregation.has_terms().then(Vec::new), Vec::new());
        let _lists = context.budget.lease(Self::lists_memory(plan))?;
        Ok(Self {
            text,
            filled: 0,
            batch_size,
            keys,
            spans,
            terms,
            numbers: Vec::new(),
            keyless,
            _lists,
        })
    }

    #[inline(always)]
    pub fn add(
        &mut self,
        key: &[u8],
        span: RecordSpan,
        values: &RecordValues,
        to: &mut BatchTarget,
    ) -> Result<()> {
        let room = self.text.len() - PADDING;
        if self.filled + key.len() > room || self.keys.len() == self.batch_size {
            self.flush(AfterBatch::Batch, to)?;
        }
        self.keys.push(HashedKey { start: self.filled as u32, length: key.len() as u32, hash: 0 });
        self.spans.push(span);
        self.terms.iter_mut().for_each(|terms| terms.push(values.term));
        if !values.numbers.is_empty() {
            self.numbers.extend_from_slice(&values.numbers);
        }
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

    /// Returns how many more keys the batch can take.
    pub fn vacancies(&self) -> usize {
        self.batch_size - self.keys.len()
    }

    /// Adds a key for each of `spans` until `write` returns `None`, and returns how many it added. `write` gets the index
    /// of a span and the room for its key, and returns the key's length. [`Self::add_values`] must follow.
    #[inline(always)]
    pub fn add_keys(
        &mut self,
        spans: &[RecordSpan],
        mut write: impl FnMut(usize, &mut [u8]) -> Option<usize>,
    ) -> usize {
        let (before, end) = (self.keys.len(), self.text.len() - PADDING);
        self.keys.resize(before + spans.len(), HashedKey::default());
        let (text, mut filled, mut count) = (&mut self.text[..end], self.filled, 0);
        for key in &mut self.keys[before..] {
            let Some(length) = write(count, &mut text[filled..]) else { break };
            (key.start, key.length) = (filled as u32, length as u32);
            (filled, count) = (filled + length, count + 1);
        }
        self.filled = filled;
        self.keys.truncate(before + count);
        self.spans.extend_from_slice(&spans[..count]);
        count
    }

    /// Adds the terms and the numbers of the keys that were added last.
    pub fn add_values(&mut self, terms: &[Decimal], numbers: &[PackedTerm]) {
        self.terms.iter_mut().for_each(|all| all.extend_from_slice(terms));
        self.numbers.extend_from_slice(numbers);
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
        let Self { text, keys, spans, terms, numbers, keyless, .. } = self;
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
            numbers,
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
        numbers.clear();
        keyless.clear();
        terms.iter_mut().for_each(Vec::clear);
        Ok(())
    }
}
