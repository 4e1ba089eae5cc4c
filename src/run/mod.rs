//! Runs: sorted keys with a value each, on disk. Everything that a job groups or sorts goes
//! through them.

pub mod bytes;
mod format;
pub mod index;
mod merge;
mod prefix_decoder;
mod previous_key;
mod reader;
mod run_set;
#[cfg(test)]
mod tests;
mod value;
mod writer;

use self::index::Fence;
pub use self::merge::inputs::MergeInputs;
pub use self::merge::slices::{ROW_ROOM, SliceWriter};
pub use self::merge::{GroupLength, Merge};
pub use self::prefix_decoder::PrefixDecoder;
pub use self::previous_key::PreviousKey;
pub use self::run_set::RunSet;
pub use self::value::Value;
use crate::context::Context;
use crate::error::Result;
use crate::sys::KIB;

/// The heap bytes that a cursor on disk takes, including its sequence and its slots in a merge.
pub const BOOKKEEPING: usize = KIB;

/// Strictly ascending keys with values, which any number of cursors can read at once.
pub trait Sequence<V>: Send + Sync {
    /// Returns the sizes from which a merge is planned.
    fn shape(&self) -> SequenceStats;
    /// Returns a fence by its number. Fences cut the sequence into parts of about equal volume; fence 0 is at its start.
    fn fence(&self, number: u64) -> Result<Fence>;
    fn open(&self, context: &Context) -> Result<Box<dyn Cursor<V>>>;
}

/// What a merge needs to know of a sequence to plan its memory and threads.
#[derive(Clone, Copy, Default)]
pub struct SequenceStats {
    pub entries: u64,
    /// The total length of all keys.
    pub key_bytes: u64,
    pub fences: u64,
    /// The bytes that a cursor reads from disk.
    pub stored_bytes: u64,
    /// The bytes of memory that a cursor leases.
    pub reader_memory: usize,
    /// Whether a cursor can start at a fence with no work lost, so that a slice may be as short as one block.
    pub has_exact_fences: bool,
}

impl SequenceStats {
    /// The approximate printed length of a count with its separators.
    const ROW_OVERHEAD: u64 = 4;

    /// Estimates the bytes that the entries take when printed.
    fn volume(self) -> u64 {
        self.key_bytes.saturating_add(self.entries.saturating_mul(Self::ROW_OVERHEAD))
    }

    /// Returns the mean volume from one fence to the next.
    fn block_volume(self) -> u64 {
        self.volume() / self.fences.max(1)
    }

    fn plus(self, other: Self) -> Self {
        Self {
            entries: self.entries.saturating_add(other.entries),
            key_bytes: self.key_bytes.saturating_add(other.key_bytes),
            fences: self.fences + other.fences,
            stored_bytes: self.stored_bytes + other.stored_bytes,
            reader_memory: self.reader_memory + other.reader_memory,
            has_exact_fences: false,
        }
    }
}

/// A reader of a [`Sequence`]. A new cursor stands before the first key.
pub trait Cursor<V>: Send + Sync {
    fn advance(&mut self) -> Result<Option<CursorEntry<'_, V>>>;
    /// Tells the cursor that the next seek, and the advances after it, need no key from `end` on. Returns whether
    /// the cursor will then return none of those keys.
    fn stop_before(&mut self, _end: Option<&[u8]>) -> bool {
        false
    }

    /// Advances for a caller that compares the key with no other. The caller must seek before it calls
    /// [`Self::advance`] again.
    fn advance_alone(&mut self) -> Result<Option<(&[u8], V)>> {
        Ok(self.advance()?.map(|entry| (entry.key, entry.value)))
    }

    /// Goes to the least key that is not below `target`, if there is one, and returns its value.
    fn seek(&mut self, target: &[u8]) -> Result<Option<V>>;
    fn key(&self) -> &[u8];
    /// Frees temporary space that no cursor at this key or a later one needs.
    fn free_behind(&mut self, _: Freeing) {}
}

/// When a cursor frees the temporary space that it has passed.
#[derive(Clone, Copy, PartialEq)]
pub enum Freeing {
    /// The cursor frees space only at this call.
    Once,
    /// The cursor also frees space as it reads on, so it must be the last cursor of its sequence.
    FromNowOn,
}

/// The key and value that a cursor has just reached.
pub struct CursorEntry<'a, V> {
    pub key: &'a [u8],
    /// The exact number of leading bytes that the key shares with the previous key.
    pub shared: usize,
    /// The result of [`bytes::column`] for `key` and `shared`.
    pub column: u64,
    pub value: V,
}

impl<'a, V> CursorEntry<'a, V> {
    #[inline(always)]
    pub fn new(key: &'a [u8], shared: usize, value: V) -> Self {
        Self { key, shared, column: bytes::column(key, shared), value }
    }
}
