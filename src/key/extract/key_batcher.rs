//! Cuts a block into batches of keys. Each step is one tight loop over a batch, which keeps
//! branches predictable and lets the next step prefetch.

use super::batch_builder::BatchTarget;
use super::field_batcher::FieldBatcher;
use super::record_scanner::RecordScanner;
use super::scratch::SharedScratch;
use crate::error::Result;
use crate::format::{Block, Framing};
use crate::input::BlockOrigin;
use crate::key::batch::{AfterBatch, Batch, BatchRecords, RecordSpan};
use crate::key::hash::Hasher;
use crate::key::{HashedKey, retain};

/// Turns one thread's blocks into batches of hashed keys.
#[repr(align(128))]
pub struct KeyBatcher<'a> {
    framing: Framing,
    hasher: Hasher,
    numbers_records: bool,
    ends: Vec<u32>,
    /// The keys of the current batch, if records are their own keys. Otherwise `field_batcher` builds the batches.
    keys: Vec<HashedKey>,
    field_batcher: Option<FieldBatcher<'a>>,
    /// The scanner for records that are their own keys. A field batcher has its own scanner.
    scanner: RecordScanner<'a>,
    /// The number of keys that this batcher has given out.
    pub total: u64,
    /// The number of records that this batcher has numbered.
    pub numbered: u64,
    /// Whether the first line that this batcher saw has a carriage return within it.
    pub first_has_return: bool,
}

impl<'a> KeyBatcher<'a> {
    /// Returns the bytes that a key batcher takes for each key of a batch.
    pub fn memory_per_key(is_plain: bool) -> usize {
        size_of::<u32>()
            + size_of::<HashedKey>()
            + if is_plain { 0 } else { size_of::<RecordSpan>() }
    }

    pub fn new(shared: &'a SharedScratch<'a>, hasher: Hasher, batch_size: usize) -> Result<Self> {
        let field_batcher = FieldBatcher::new(shared, batch_size)?;
        Ok(Self {
            framing: shared.plan.framing,
            hasher,
            numbers_records: shared.plan.needs.numbers_records(),
            ends: vec![0; batch_size],
            keys: vec![HashedKey::default(); if field_batcher.is_none() { batch_size } else { 0 }],
            field_batcher,
            scanner: shared.scanner(),
            total: 0,
            numbered: 0,
            first_has_return: false,
        })
    }

    /// Gives every key of `block` to `receive`, in at least one batch, and returns their digest.
    pub fn split(
        &mut self,
        block: Block,
        origin: BlockOrigin,
        receive: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<u64> {
        let digest = self.split_unreported(block, origin, receive)?;
        self.report(block, origin).map(|()| digest)
    }

    /// Tells the skip log what the block that was split last has shown.
    pub fn report(&mut self, block: Block, origin: BlockOrigin) -> Result<()> {
        let scanner = self.field_batcher.as_mut().map_or(&mut self.scanner, |it| &mut it.scanner);
        scanner.finish(origin, block.text())
    }

    /// Does the work of [`Self::split`], for a caller that may turn out not to use the whole block.
    pub fn split_unreported(
        &mut self,
        block: Block,
        origin: BlockOrigin,
        receive: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<u64> {
        let (text, position, first_number) =
            (block.text(), origin.position, origin.records_before + 1);
        let mut records =
            BatchRecords { block: text, position, first_number, ..BatchRecords::default() };
        if self.numbered == 0 && !text.is_empty() {
            let first = text.split(|&byte| byte == self.framing.terminator).next().unwrap_or(text);
            self.first_has_return = self.framing.content(first).contains(&b'\r');
        }
        if let Some(field_batcher) = &mut self.field_batcher {
            let (hasher, numbers_records) = (&self.hasher, self.numbers_records);
            let mut to =
                BatchTarget { records, hasher, receive, numbers_records, digest: 0, keys: 0 };
            self.numbered += field_batcher.batch_block(block, origin, &mut self.ends, &mut to)?;
            self.total += to.keys;
            return Ok(to.digest);
        }
        let (mut searched, mut start, mut digest) = (0, 0, 0u64);
        self.scanner.begin(origin, text);
        loop {
            let cut = self.scanner.cut(block, searched, &mut self.ends);
            let mut count = self.locate_keys(text, start, cut.count);
            if cut.needs_start_checks {
                count = self.check_starts(block, count);
            }
            (start, searched) =
                (self.ends[..cut.count].last().map_or(start, |end| end + 1), cut.next);
            let keys = &mut self.keys[..count];
            digest = digest.wrapping_add(self.hasher.hash_all(block.padded, keys));
            if self.numbers_records {
                digest = digest.wrapping_add(records.placed_digest(keys));
            }
            self.total += count as u64;
            self.numbered += count as u64;
            let next = if searched == block.length { AfterBatch::Block } else { AfterBatch::Batch };
            receive(Batch { text, keys, weight: 1, records, next })?;
            if next == AfterBatch::Block {
                return Ok(digest);
            }
            records.first_number += count as u64;
        }
    }

    /// Turns the first `found` ends into keys, and returns how many that makes.
    fn locate_keys(&mut self, text: &[u8], start: u32, found: usize) -> usize {
        let (keys, ends) = (&mut self.keys[..found], &self.ends[..found]);
        // Before the end of an empty record is a terminator or nothing, never a return.
        let last_byte = |end: u32| text.get((end as usize).wrapping_sub(1)).copied().unwrap_or(0);
        // Most batches have neither a return nor an empty record.
        let (mut next, highest_end) = (start, self.framing.terminator.max(b' '));
        if keys.iter_mut().zip(ends).all(|(key, &end)| {
            (key.start, key.length, next) = (next, end - next, end + 1);
            last_byte(end) > highest_end
        }) {
            return found;
        }
        let (mut next, strips_return, mut has_empty) = (start, self.framing.strips_return(), false);
        for (key, &end) in keys.iter_mut().zip(ends) {
            let length = end - next - u32::from(strips_return & (last_byte(end) == b'\r'));
            (key.start, key.length, next) = (next, length, end + 1);
            has_empty |= length == 0;
        }
        if has_empty { self.drop_empty(found) } else { found }
    }

    /// Drops the empty keys among the first `count`, unless the job keeps them. Returns how many keys are left.
    fn drop_empty(&mut self, count: usize) -> usize {
        let keeps_empty = (self.framing.raw || self.numbers_records) && !self.framing.words;
        if keeps_empty {
            count
        } else {
            retain(&mut self.keys[..count], |key, _| key.length > 0).len()
        }
    }

    /// Cuts the [lead](Framing::lead) off each of the first `count` keys, and notes stray headers. Returns how many
    /// keys are left.
    fn check_starts(&mut self, block: Block, count: usize) -> usize {
        let (text, mut has_empty) = (block.text(), false);
        let length = self.scanner.length_to_check();
        for key in self.keys[..count]
            .iter_mut()
            .filter(|key| length.is_none_or(|it| it == key.length as usize))
        {
            if self.scanner.needs_start_check(block, key.range()) {
                let lead = self.framing.lead(key.bytes(text)) as u32;
                // A word that has been given a number must stay.
                if lead < key.length || !(self.framing.words && self.numbers_records) {
                    (key.start, key.length) = (key.start + lead, key.length - lead);
                }
                has_empty |= key.length == 0;
                self.scanner.check_start(text, key.range());
            }
        }
        if has_empty { self.drop_empty(count) } else { count }
    }
}
