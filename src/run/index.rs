//! The index of a run or a tally: one fence for each block in which reading can start.
//!
//! ```text
//! fence = checksum:u32  offset:u64  length:u8  prefix[115]       128 bytes
//! ```
//!
//! `prefix` is the start of the block's first key, padded with zeros; `length` is that key's, or 116
//! if it is longer than the prefix. Fences have one size so that they are searched where they lie,
//! and an index takes no memory. Tallies store these bytes, so the layout is fixed.

use std::cmp::Ordering;
use std::sync::Arc;

use super::bytes::{common_prefix, is_sealed, seal};
use super::{Cursor, CursorEntry};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::store::checked_spill::CheckedSpill;
use crate::sys::KIB;

/// Bytes that were written once and can be read at any offset.
pub trait FenceStore: Send + Sync {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()>;
    /// Returns the error for damage in the bytes that start at `offset`.
    fn damaged(&self, offset: u64) -> Error;
}

/// The offset of a block and the start of its first key.
#[derive(Clone, Copy)]
pub struct Fence([u8; Self::SIZE]);

impl PartialEq for Fence {
    fn eq(&self, other: &Self) -> bool {
        self.0[Self::OFFSET..] == other.0[Self::OFFSET..]
    }
}

impl Fence {
    pub const SIZE: usize = 128;
    const OFFSET: usize = 4;
    const LENGTH: usize = 12;
    const PREFIX: usize = 13;
    const LONGEST_PREFIX: usize = Self::SIZE - Self::PREFIX;

    /// Creates the fence of the block at `offset`, whose first key is the concatenation of `parts`.
    pub fn new(offset: u64, parts: &[&[u8]]) -> Self {
        let (mut bytes, mut length) = ([0; Self::SIZE], 0);
        for part in parts {
            let room = &mut bytes[Self::PREFIX + length.min(Self::LONGEST_PREFIX)..];
            let fitting = part.len().min(room.len());
            room[..fitting].copy_from_slice(&part[..fitting]);
            length += part.len();
        }
        bytes[Self::LENGTH] = length.min(Self::LONGEST_PREFIX + 1) as u8;
        Self(bytes).at(offset)
    }

    pub fn at(mut self, offset: u64) -> Self {
        self.0[Self::OFFSET..Self::LENGTH].copy_from_slice(&offset.to_le_bytes());
        self
    }

    pub fn offset(&self) -> u64 {
        u64::from_le(bytemuck::pod_read_unaligned(&self.0[Self::OFFSET..Self::LENGTH]))
    }

    pub fn prefix(&self) -> &[u8] {
        &self.0[Self::PREFIX..][..usize::from(self.0[Self::LENGTH]).min(Self::LONGEST_PREFIX)]
    }

    /// Compares the block's first key with `key`, or returns `None` if the prefix is too short to tell.
    pub fn compare(&self, key: &[u8]) -> Option<Ordering> {
        let is_cut = usize::from(self.0[Self::LENGTH]) > Self::LONGEST_PREFIX;
        match key.strip_prefix(self.prefix()) {
            Some([]) if is_cut => Some(Ordering::Greater),
            Some(_) if is_cut => None,
            _ => Some(self.prefix().cmp(key)),
        }
    }
}

/// The location of a sequence's fences in their store.
#[derive(Clone)]
pub struct Index {
    pub store: Arc<dyn FenceStore>,
    pub start: u64,
    pub fences: u64,
}

impl Index {
    pub fn offset_of(&self, number: u64) -> u64 {
        self.start + number * Fence::SIZE as u64
    }

    pub fn fence(&self, number: u64) -> Result<Fence> {
        let (mut bytes, offset) = ([0; Fence::SIZE], self.offset_of(number));
        self.store.read_at(&mut bytes, offset)?;
        if is_sealed(&bytes, number) { Ok(Fence(bytes)) } else { Err(self.store.damaged(offset)) }
    }
}

/// A cursor that can start at any block of its index.
pub trait Indexed<V>: Cursor<V> {
    fn index(&self) -> &Index;
    /// Moves the cursor so that its next advance returns the first key of block `number`.
    fn jump(&mut self, number: u64, fence: &Fence);
}

/// Implements [`Cursor::seek`] by a binary search of the fences and then a linear scan.
pub fn seek<V>(cursor: &mut impl Indexed<V>, target: &[u8]) -> Result<Option<V>> {
    let (mut low, mut high) = (0, cursor.index().fences);
    if high == 0 {
        return Ok(None);
    }
    // No block from `high` on starts at or before the target; block `low` does, or is the first.
    while high - low > 1 {
        let middle = low.midpoint(high);
        let fence = cursor.index().fence(middle)?;
        let starts_after = match fence.compare(target) {
            Some(order) => order.is_gt(),
            None => {
                cursor.jump(middle, &fence);
                cursor.advance()?.is_none_or(|first| first.key > target)
            }
        };
        *(if starts_after { &mut high } else { &mut low }) = middle;
    }
    cursor.jump(low, &cursor.index().fence(low)?);
    // A key that shares more with the previous key than that key did with the target is below the target too.
    let mut matched = usize::MAX;
    while let Some(CursorEntry { key, shared, value, .. }) = cursor.advance()? {
        if shared <= matched {
            matched = common_prefix(key, target);
            if key.get(matched) >= target.get(matched) {
                return Ok(Some(value));
            }
        }
    }
    Ok(None)
}

/// Gathers fences until all blocks are written. The older fences of a long run wait in temporary space.
pub struct IndexWriter {
    newest: Vec<u8>,
    older: CheckedSpill,
    fences: u64,
}

impl IndexWriter {
    const BUFFER_SIZE: usize = 16 * KIB;

    pub fn new(context: &Context) -> Self {
        Self { newest: Vec::new(), older: CheckedSpill::new(&context.temp), fences: 0 }
    }

    pub fn push(&mut self, mut fence: Fence) -> Result<()> {
        if self.newest.len() == Self::BUFFER_SIZE {
            self.older.append(&self.newest)?;
            self.newest.clear();
        }
        seal(&mut fence.0, self.fences);
        self.newest.extend(fence.0);
        self.fences += 1;
        Ok(())
    }

    /// Gives the index to `write`, and returns the number of its fences.
    pub fn finish(self, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<u64> {
        let mut buffer = Vec::new();
        for offset in (0..self.older.length()).step_by(Self::BUFFER_SIZE) {
            buffer.resize(Self::BUFFER_SIZE, 0);
            self.older.read_at(&mut buffer, offset)?;
            write(&buffer)?;
        }
        write(&self.newest)?;
        Ok(self.fences)
    }
}
