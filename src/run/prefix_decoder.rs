//! Rebuilds a key from the prefix that it shares with the previous key and the pieces of its suffix.

use std::cmp::Ordering;

use super::bytes::common_prefix;

/// A key that is being written over the one before it, piece by piece.
pub struct PrefixDecoder {
    old_length: usize,
    filled: usize,
    length: usize,
    /// The number of bytes that the key shares with the old key. It is exact once `order` is known.
    shared: usize,
    order: Option<Ordering>,
}

impl PrefixDecoder {
    /// Returns `None` if the lengths cannot be those of a key in a buffer of `capacity` bytes.
    pub fn new(old_length: usize, shared: u64, rest: u64, capacity: usize) -> Option<Self> {
        let length = usize::try_from(shared.checked_add(rest)?).ok()?;
        let shared = shared as usize;
        let decoder = Self { old_length, filled: shared, length, shared, order: None };
        (shared <= old_length && length <= capacity).then_some(decoder)
    }

    pub fn missing(&self) -> usize {
        self.length - self.filled
    }

    /// Takes what the key still needs from the start of `bytes`, and returns how much that was.
    #[inline]
    pub fn take(&mut self, key: &mut [u8], bytes: &[u8]) -> usize {
        let piece = &bytes[..bytes.len().min(self.missing())];
        if self.order.is_none() {
            let old = &key[self.filled..self.old_length];
            let same = common_prefix(old, piece);
            self.shared += same;
            self.order = piece.get(same).map(|byte| Some(byte).cmp(&old.get(same)));
        }
        key[self.filled..][..piece.len()].copy_from_slice(piece);
        self.filled += piece.len();
        piece.len()
    }

    pub fn length(&self) -> usize {
        self.length
    }

    /// Returns the exact length of the shared prefix, which a merge needs. A writer may have stored a shorter length.
    pub fn shared(&self) -> usize {
        self.shared
    }

    pub fn ascends(&self) -> bool {
        self.order == Some(Ordering::Greater)
    }
}
