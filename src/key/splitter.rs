//! Cuts a block into batches of keys. Each step is one tight loop over a batch, which keeps
//! branches predictable and lets the next step prefetch.

use super::{HashedKey, Hasher, retain, terminators};
use crate::error::Result;
use crate::input::{Block, Framing};

const BATCH_SIZE: usize = 1024;

/// Keys that each occurred `weight` times. The receiver may reorder or overwrite them.
pub struct Batch<'a> {
    pub text: &'a [u8],
    pub keys: &'a mut [HashedKey],
    pub weight: u64,
    /// The provisional position of the start of `text`.
    pub position: u64,
}

pub struct Splitter {
    framing: Framing,
    hasher: Hasher,
    ends: Vec<u32>,
    keys: Vec<HashedKey>,
    /// How many keys it has given out.
    pub total: u64,
}

impl Splitter {
    pub fn new(framing: Framing, hasher: Hasher) -> Self {
        let (ends, keys) = (vec![0; BATCH_SIZE], vec![HashedKey::default(); BATCH_SIZE]);
        Self { framing, hasher, ends, keys, total: 0 }
    }

    /// Gives every key of `block` to `receive`, and returns the sum of their hashes.
    pub fn split(
        &mut self,
        block: Block,
        position: u64,
        mut receive: impl FnMut(Batch) -> Result<()>,
    ) -> Result<u64> {
        let (mut searched, mut start, mut digest) = (0, 0, 0u64);
        while searched < block.length {
            let found;
            (found, searched) =
                terminators::find(block, searched, self.framing.terminator, &mut self.ends);
            let count = self.locate_keys(block.text(), start, found);
            start = self.ends[..found].last().map_or(start, |end| end + 1);
            let keys = &mut self.keys[..count];
            digest = digest.wrapping_add(self.hasher.hash_all(block.padded, keys));
            self.total += count as u64;
            receive(Batch { text: block.text(), keys, weight: 1, position })?;
        }
        Ok(digest)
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
        if self.framing.raw || !has_empty {
            found
        } else {
            retain(keys, |key, _| key.length > 0).len()
        }
    }
}
