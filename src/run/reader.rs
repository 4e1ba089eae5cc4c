//! Reads one run from start to end, checking every block.

use std::ops::Range;
use std::sync::Arc;

use super::format::{
    BLOCK_HEADER, BLOCK_SIZE, BlockKind, Footer, check_block, damaged, take_varint,
};
use super::{Cursor, Value, common_prefix};
use crate::error::Result;
use crate::system::context::Context;
use crate::system::monitor::Monitor;
use crate::system::pages::Pages;
use crate::system::spill::Spill;

/// Where a run lies.
pub struct Run {
    spill: Arc<Spill>,
    pub(super) start: u64,
    pub(super) footer: Footer,
}

impl Run {
    pub(super) fn ending_at(spill: &Arc<Spill>, end: u64) -> Result<Self> {
        let mut bytes = [0; Footer::SIZE];
        let blocks_end = end - Footer::SIZE as u64;
        spill.read_at(&mut bytes, blocks_end)?;
        let footer = Footer::decode(&bytes).ok_or_else(damaged)?;
        let start = blocks_end.checked_sub(footer.blocks_length).ok_or_else(damaged)?;
        Ok(Self { spill: spill.clone(), start, footer })
    }
}

/// A reader holds one block and one key.
pub(super) fn reader_memory(longest_key: u64) -> usize {
    (BLOCK_SIZE + longest_key as usize).next_multiple_of(rustix::param::page_size())
}

pub struct RunReader<V> {
    spill: Arc<Spill>,
    monitor: Arc<Monitor>,
    /// The blocks that are not loaded yet.
    unread: Range<u64>,
    entries_left: u64,
    /// The current block, and from `BLOCK_SIZE` on the current key.
    buffer: Pages,
    /// The part of the block that is not decoded yet.
    payload: Range<usize>,
    key_length: usize,
    value: V,
}

impl<V: Value> RunReader<V> {
    pub fn open(context: &Context, run: Run) -> Result<Self> {
        Ok(Self {
            spill: run.spill,
            monitor: context.monitor.clone(),
            unread: run.start..run.start + run.footer.blocks_length,
            entries_left: run.footer.entries,
            buffer: Pages::new(&context.budget, reader_memory(run.footer.longest_key))?,
            payload: 0..0,
            key_length: 0,
            value: V::zeroed(),
        })
    }

    fn load_block(&mut self, kind: BlockKind) -> Result<()> {
        let length = (self.unread.end - self.unread.start).min(BLOCK_SIZE as u64);
        let bytes = &mut self.buffer[..length as usize];
        self.spill.read_at(bytes, self.unread.start)?;
        let end = check_block(bytes, kind).ok_or_else(damaged)?;
        self.unread.start += end as u64;
        self.payload = BLOCK_HEADER..end;
        self.monitor.advance(end)
    }

    /// Decodes the lengths and the value, and returns the part of the key that is new.
    fn take_entry_head(&mut self) -> Option<Range<usize>> {
        let mut bytes = &self.buffer[self.payload.clone()];
        let shared = usize::try_from(take_varint(&mut bytes)?).ok()?;
        let length = shared.checked_add(take_varint(&mut bytes)?.try_into().ok()?)?;
        self.value = V::decode(&mut bytes)?;
        self.payload.start = self.payload.end - bytes.len();
        let fits = shared <= self.key_length && length <= self.buffer.len() - BLOCK_SIZE;
        fits.then_some(shared..length)
    }
}

impl<V: Value> Cursor for RunReader<V> {
    type Value = V;

    fn advance(&mut self) -> Result<Option<usize>> {
        if self.entries_left == 0 {
            return Ok(None);
        }
        self.entries_left -= 1;
        if self.payload.is_empty() {
            self.load_block(BlockKind::Entries)?;
        }
        let mut missing = self.take_entry_head().ok_or_else(damaged)?;
        // The writer may have shared less than it could, and a merge needs the exact length.
        let mut shared = missing.start;
        while !missing.is_empty() {
            if self.payload.is_empty() {
                self.load_block(BlockKind::RestOfKey)?;
            }
            let (block, key) = self.buffer.split_at_mut(BLOCK_SIZE);
            let piece = &block[self.payload.start..][..missing.len().min(self.payload.len())];
            if shared == missing.start {
                shared += common_prefix(&key[shared..self.key_length], piece);
            }
            key[missing.start..][..piece.len()].copy_from_slice(piece);
            missing.start += piece.len();
            self.payload.start += piece.len();
        }
        self.key_length = missing.end;
        Ok(Some(shared))
    }

    fn key(&self) -> &[u8] {
        &self.buffer[BLOCK_SIZE..][..self.key_length]
    }

    fn value(&self) -> V {
        self.value
    }
}
