//! Gathers keys that were taken from records, and gives them out as batches.

use bstr::ByteSlice;

use super::columnar::derived::DerivedColumns;
use crate::agg::{Decimal, PackedTerm};
use crate::context::Context;
use crate::error::Result;
use crate::format::{PADDING, Record};
use crate::key::HashedKey;
use crate::key::batch::{AfterBatch, BATCH_SIZE, Batch, BatchRecords, RecordSpan};
use crate::key::field::normaliser::{KeyWriter, Normaliser};
use crate::key::hash::Hasher;
use crate::key::plan::KeyPlan;
use crate::key::token::{MOST_QUEUED, Token, TokenPlan};
use crate::key::values::RecordValues;
use crate::run::bytes::copy_start;
use crate::sys::memory::budget::Lease;
use crate::sys::memory::pages::Pages;
use crate::sys::simd::chunk::{Chunk, first_bits};
use crate::sys::simd::cpu::with_avx2;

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

/// The text of one record that n-grams are taken from.
#[derive(Clone, Copy)]
pub struct NgramSource<'a> {
    pub text: Record<'a>,
    pub tokens: TokenPlan,
    pub normaliser: Normaliser,
    pub span: RecordSpan,
    /// The offset of `text` in its line or its decoded field.
    pub offset: usize,
}

impl NgramSource<'_> {
    /// Returns the span of the key that starts with `token`.
    #[inline(always)]
    pub fn span_of(&self, token: Token) -> RecordSpan {
        self.span.of_token(self.offset as u32 + token.start)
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

    /// Adds the first n-grams of `tokens`, as many as fit, and returns how many that is.
    ///
    /// Each token is copied once, with a joint after it. An n-gram is then a stretch of that text, and its bytes are
    /// copied only if a table takes it.
    pub fn add_ngrams(
        &mut self,
        source: &NgramSource,
        tokens: &[Token],
        values: &RecordValues,
        to: &BatchTarget,
    ) -> usize {
        with_avx2(
            #[inline(always)]
            || {
                let (overlap, before) = (source.tokens.ngram - 1, self.keys.len());
                let tokens = &tokens[..tokens.len().min(self.vacancies() + overlap)];
                let (written, filled) = self.write_tokens(source, tokens);
                if written <= overlap {
                    return 0;
                }
                let (written, count) = (&mut self.tokens[..written], written - overlap);
                self.filled = filled;
                self.keys.extend(written.iter().zip(&written[overlap..]).map(|(first, last)| {
                    HashedKey {
                        start: first.start,
                        length: last.start + last.length - first.start,
                        hash: 0,
                    }
                }));
                self.spans.extend(tokens[..count].iter().map(|&token| source.span_of(token)));
                self.terms.iter_mut().for_each(|terms| terms.resize(before + count, values.term));
                if to.hasher.rolls() && self.hashed == before {
                    to.hasher.roll(&self.text, written, &mut self.keys[before..]);
                    self.hashed += count;
                }
                count
            },
        )
    }

    /// Writes `tokens` in their normal form after the keys so far, and notes where each lies. Returns how many fit,
    /// and where the last one's joint ends.
    #[inline(always)]
    fn write_tokens(&mut self, source: &NgramSource, tokens: &[Token]) -> (usize, usize) {
        let NgramSource { text: Record { padded, .. }, normaliser, tokens: plan, .. } = *source;
        let ([first, ..], [.., last]) = (tokens, tokens) else { return (0, self.filled) };
        let covered = &padded[first.range().start..last.range().end];
        let may_need_unicode = normaliser.rewrites() && covered.find_non_ascii_byte().is_some();
        let (room, joint) = (self.text.len() - PADDING, plan.joint().len());
        let (text, mut filled, mut written) = (&mut *self.text, self.filled, 0);
        if plan.ngram == 1 && !may_need_unicode && filled + covered.len() <= room {
            // Single tokens need no joints, so one copy serves them all.
            text[filled..][..covered.len()].copy_from_slice(covered);
            for (place, token) in self.tokens.iter_mut().zip(tokens) {
                (place.start, place.length) =
                    (filled as u32 + token.start - first.start, token.end - token.start);
            }
            (filled, written) = (filled + covered.len(), tokens.len());
        }
        for (place, token) in self.tokens[written..].iter_mut().zip(&tokens[written..]) {
            let mut length = (token.end - token.start) as usize;
            if filled + length >= room {
                break;
            }
            let (to, from) = (&mut text[filled..], &padded[token.start as usize..]);
            if may_need_unicode && !starts_with_ascii(from, length) {
                let mut writer = KeyWriter::new(&mut to[..room - 1 - filled], false);
                normaliser.write(&from[..length], &mut writer);
                let Ok(folded) = writer.finish() else { break };
                length = folded.len();
            } else {
                copy_start(to, from, length);
            }
            to[length] = b' ';
            (place.start, place.length) = (filled as u32, length as u32);
            (filled, written) = (filled + length + joint, written + 1);
        }
        if normaliser.rewrites() {
            // The padding lets the loop run over whole vectors.
            text[self.filled..][..(filled - self.filled).next_multiple_of(32)]
                .make_ascii_lowercase();
        }
        (written, filled)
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

/// Whether the first `length` bytes of `text` are ASCII. A short token takes no branch on its length.
#[inline(always)]
fn starts_with_ascii(text: &[u8], length: usize) -> bool {
    match text.get(..Chunk::<1>::WIDTH) {
        Some(start) if length <= start.len() => {
            Chunk::<1>::load(start).matching(|byte| !byte.is_ascii()) & first_bits(length) == 0
        }
        _ => text[..length].is_ascii(),
    }
}
