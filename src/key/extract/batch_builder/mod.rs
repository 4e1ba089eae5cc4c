//! Gathers keys that were taken from records, and gives them out as batches.

mod ngrams;

pub use self::ngrams::NgramSource;
use super::columnar::derived::DerivedColumns;
use crate::agg::{Decimal, PackedTerm};
use crate::context::Context;
use crate::error::Result;
use crate::format::{PADDING, Record};
use crate::key::HashedKey;
use crate::key::batch::{AfterBatch, BATCH_SIZE, Batch, BatchRecords, RecordSpan};
use crate::key::hash::Hasher;
use crate::key::plan::KeyPlan;
use crate::key::token::{MOST_QUEUED, Token};
use crate::key::values::RecordValues;
use crate::run::bytes::copy_start;
use crate::sys::memory::budget::Lease;
use crate::sys::memory::pages::Pages;

const LISTS_MEMORY: usize = BATCH_SIZE * (2 * size_of::<RecordSpan>() + size_of::<Decimal>());
/// The bytes for the tokens of a record, as they lie in the record and in the batch.
const TOKENS_MEMORY: usize = MOST_QUEUED * (size_of::<Token>() + size_of::<HashedKey>());
/// The most numbers in a batch. Records with many numbers make shorter batches.
const MOST_NUMBERS: usize = 2 * BATCH_SIZE;

pub struct BatchBuilder {
    text: Pages,
    filled: usize,
    batch_size: usize,
    keys: Vec<HashedKey>,
    /// How many of the first keys have their hashes already.
    hashed: usize,
    /// Where the tokens of the latest n-grams lie in the text.
    tokens: Vec<HashedKey>,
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

impl<'a> BatchTarget<'a> {
    /// Returns `text` together with what follows it, if it lies in the block. Searches and copies are then faster.
    #[inline(always)]
    pub fn padded<'t>(&self, text: &'t [u8]) -> Record<'t>
    where
        'a: 't,
    {
        let block = self.records.block;
        let in_block = block.get(text.as_ptr().addr().wrapping_sub(block.as_ptr().addr())..);
        Record {
            padded: in_block.filter(|rest| rest.len() >= text.len()).unwrap_or(text),
            length: text.len(),
        }
    }
}

impl BatchBuilder {
    /// Returns the bytes that a builder takes besides its keys and their spans. A caller that asks for large batches
    /// must allow for those.
    pub fn memory(context: &Context, plan: &KeyPlan) -> usize {
        Self::text_size(context) + Self::lists_memory(plan)
    }

    fn lists_memory(plan: &KeyPlan) -> usize {
        let numbers = if plan.values.numbers.is_empty() { 0 } else { MOST_NUMBERS };
        LISTS_MEMORY
            + numbers * size_of::<PackedTerm>()
            + plan.tokens.map_or(0, |_| TOKENS_MEMORY)
            + DerivedColumns::memory(plan)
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
            hashed: 0,
            tokens: vec![HashedKey::default(); plan.tokens.map_or(0, |_| MOST_QUEUED)],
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
        copy_start(&mut self.text[self.filled..], to.padded(key).padded, key.len());
        self.filled += key.len();
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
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
            None => {
                let (hashed, others) = keys.split_at_mut(std::mem::take(&mut self.hashed));
                hashed
                    .iter()
                    .map(|key| key.hash)
                    .fold(to.hasher.hash_all(text, others), u64::wrapping_add)
            }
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
