//! Cuts a block into batches of keys. Each step is one tight loop over a batch, which keeps
//! branches predictable and lets the next step prefetch.

use super::{HashedKey, Hasher, retain, terminators};
use crate::error::Result;
use crate::input::{Block, Framing};

pub const BATCH_SIZE: usize = 1024;

/// Keys that each occurred `weight` times. The receiver may reorder or overwrite them.
pub struct Batch<'a> {
    pub text: &'a [u8],
    pub keys: &'a mut [HashedKey],
    pub weight: u64,
    /// The provisional position of the start of `text`.
    pub position: u64,
    /// Among the records of a numbered pass, the number of the first key, from 1. It is 0 for keys
    /// that were counted earlier.
    pub number: u64,
    pub ends_block: bool,
}

pub struct Splitter {
    framing: Framing,
    hasher: Hasher,
    /// Whether the job picks records by their number. Empty lines then count, and so does order.
    numbers_records: bool,
    ends: Vec<u32>,
    keys: Vec<HashedKey>,
    /// How many keys it has given out.
    pub total: u64,
    /// Whether the first of them has a carriage return in it.
    pub first_has_return: bool,
}

impl Splitter {
    /// What a splitter takes for each key of a batch.
    pub const MEMORY_PER_KEY: usize = size_of::<u32>() + size_of::<HashedKey>();

    pub fn new(framing: Framing, hasher: Hasher, numbers_records: bool, batch_size: usize) -> Self {
        let (ends, keys) = (vec![0; batch_size], vec![HashedKey::default(); batch_size]);
        Self { framing, hasher, numbers_records, ends, keys, total: 0, first_has_return: false }
    }

    /// Gives every key of `block` to `receive`, in at least one batch, and returns their digest.
    pub fn split(
        &mut self,
        block: Block,
        (position, records_before): (u64, u64),
        mut receive: impl FnMut(Batch) -> Result<()>,
    ) -> Result<u64> {
        let (text, mut number) = (block.text(), records_before + 1);
        let (mut searched, mut start, mut digest) = (0, 0, 0u64);
        loop {
            let found;
            (found, searched) = terminators::find(block, searched, self.framing, &mut self.ends);
            let count = self.locate_keys(text, start, found);
            start = self.ends[..found].last().map_or(start, |end| end + 1);
            let keys = &mut self.keys[..count];
            digest = digest.wrapping_add(self.hasher.hash_all(block.padded, keys));
            if self.numbers_records {
                let placed =
                    |key: &HashedKey| key.hash.wrapping_mul(position + u64::from(key.start));
                digest = keys.iter().map(placed).fold(digest, u64::wrapping_add);
            }
            if let (0, [first, ..]) = (self.total, &*keys) {
                self.first_has_return = first.bytes(text).contains(&b'\r');
            }
            self.total += count as u64;
            let ends_block = searched == block.length;
            receive(Batch { text, keys, weight: 1, position, number, ends_block })?;
            if ends_block {
                return Ok(digest);
            }
            number += count as u64;
        }
    }

    /// Turns the first `found` ends into keys, and returns how many that makes.
    fn locate_keys(&mut self, text: &[u8], mut start: u32, found: usize) -> usize {
        let strips_return = self.framing.strips_return();
        let (keys, mut has_empty) = (&mut self.keys[..found], false);
        for (key, &end) in keys.iter_mut().zip(&self.ends) {
            // Before the end of an empty record is a terminator or nothing, never a return.
            let has_return = text.get((end as usize).wrapping_sub(1)) == Some(&b'\r');
            let length = end - start - u32::from(strips_return & has_return);
            (key.start, key.length) = (start, length);
            has_empty |= length == 0;
            start = end + 1;
        }
        let keeps_empty = (self.framing.raw || self.numbers_records) && !self.framing.words;
        if keeps_empty || !has_empty { found } else { retain(keys, |key, _| key.length > 0).len() }
    }
}
