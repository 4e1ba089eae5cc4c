//! Reads a run, checking every block.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::bytes::{COLUMN, COPY_SLACK, copy_start, load_column, take_varint};
use super::format::{BLOCK_HEADER, BLOCK_SIZE, BlockKind, EntryHead, RunFooter, check_block};
use super::index::{self, Fence, Index, Indexed};
use super::prefix_decoder::PrefixDecoder;
use super::value::Value;
use super::writer::WRITE_SIZE;
use super::{BOOKKEEPING, Cursor, CursorEntry, Freeing, Sequence, SequenceStats};
use crate::context::Context;
use crate::error::Result;
use crate::store::spill::Spill;
use crate::sys::memory::budget::Lease;
use crate::sys::memory::pages::Pages;
use crate::sys::simd::cpu::{CACHE_LINE, prefetch};
use crate::sys::thread::monitor::Monitor;

const KEY_START: usize = BLOCK_SIZE + COPY_SLACK;
/// A run that is read for the last time is freed in about this many steps.
const FREEING_STEPS: u64 = 8;
/// The granularity of freeing. The page cache holds a run in pieces as large as its writes and drops a whole piece when
/// part of it is freed, so the rest would have to come back from the disk.
const FREEING_UNIT: u64 = WRITE_SIZE as u64;

/// The location of one run in a spill.
pub struct Run {
    spill: Arc<Spill>,
    pub(super) start: u64,
    pub(super) footer: RunFooter,
    /// The offset up to which the run's blocks have been freed.
    freed: Arc<AtomicU64>,
}

impl Run {
    pub(super) fn ending_at(spill: &Arc<Spill>, end: u64) -> Result<Self> {
        let mut bytes = [0; RunFooter::SIZE];
        let damaged = || spill.damaged();
        let body_end = end.checked_sub(RunFooter::SIZE as u64).ok_or_else(damaged)?;
        spill.read_at(&mut bytes, body_end)?;
        let footer = RunFooter::decode(&bytes).ok_or_else(damaged)?;
        let start = body_end.checked_sub(footer.body_length()).ok_or_else(damaged)?;
        let freed = Arc::new(start.next_multiple_of(FREEING_UNIT).into());
        Ok(Self { spill: spill.clone(), start, footer, freed })
    }

    fn index(&self) -> Index {
        let start = self.start + self.footer.blocks_length;
        Index { store: self.spill.clone(), start, fences: self.footer.fences }
    }
}

/// Returns the memory that a reader leases, which holds one block and one key.
pub(super) fn reader_memory(longest_key: u64) -> usize {
    let buffer = KEY_START + longest_key as usize + COPY_SLACK;
    buffer.next_multiple_of(rustix::param::page_size()) + BOOKKEEPING
}

impl<V: Value> Sequence<V> for Run {
    fn shape(&self) -> SequenceStats {
        let RunFooter { blocks_length, fences, entries, key_bytes, longest_key } = self.footer;
        let reader_memory = reader_memory(longest_key);
        SequenceStats {
            entries,
            key_bytes,
            fences,
            stored_bytes: blocks_length,
            reader_memory,
            has_exact_fences: false,
        }
    }

    fn fence(&self, number: u64) -> Result<Fence> {
        self.index().fence(number)
    }

    fn open(&self, context: &Context) -> Result<Box<dyn Cursor<V>>> {
        let size = reader_memory(self.footer.longest_key) - BOOKKEEPING;
        // The key's offset is random, since at one offset in their pages all keys of a merge would share a cache set.
        let places =
            (size - KEY_START - COPY_SLACK - self.footer.longest_key as usize) / CACHE_LINE;
        let freeing_step = (self.footer.blocks_length / FREEING_STEPS).max(FREEING_UNIT);
        Ok(Box::new(RunReader {
            buffer: Pages::new(&context.budget, size)?,
            payload: 0..0,
            key_start: KEY_START + fastrand::usize(..=places) * CACHE_LINE,
            key_length: 0,
            next_block: self.start,
            last_blocks: [self.start; 2],
            freed: self.freed.clone(),
            freeing_step,
            frees_always: false,
            index: self.index(),
            spill: self.spill.clone(),
            monitor: context.monitor.clone(),
            _bookkeeping: context.budget.lease(BOOKKEEPING)?,
        }))
    }
}

struct RunReader {
    /// The current block, and from `key_start` on the current key.
    buffer: Pages,
    /// The part of the block that is not decoded yet.
    payload: Range<usize>,
    key_start: usize,
    key_length: usize,
    next_block: u64,
    /// The offsets of the last two blocks of entries. A seek to the current key may start in either.
    last_blocks: [u64; 2],
    freed: Arc<AtomicU64>,
    freeing_step: u64,
    frees_always: bool,
    index: Index,
    spill: Arc<Spill>,
    monitor: Arc<Monitor>,
    _bookkeeping: Lease,
}

impl RunReader {
    fn load_block(&mut self, kind: BlockKind) -> Result<()> {
        let length = (self.index.start - self.next_block).min(BLOCK_SIZE as u64);
        let bytes = &mut self.buffer[..length as usize];
        self.spill.read_at(bytes, self.next_block)?;
        let end = check_block(bytes, kind, self.next_block).ok_or_else(|| self.spill.damaged())?;
        if kind == BlockKind::Entries {
            self.last_blocks = [self.last_blocks[1], self.next_block];
        }
        self.next_block += end.next_multiple_of(CACHE_LINE) as u64;
        self.payload = BLOCK_HEADER..end;
        if self.frees_always {
            self.free_before(self.next_block);
        }
        self.monitor.advance(end)
    }

    fn free_before(&self, end: u64) {
        let end = end / FREEING_UNIT * FREEING_UNIT;
        let step = |freed: u64| (end >= freed + self.freeing_step).then_some(end);
        if let Ok(freed) = self.freed.fetch_update(Relaxed, Relaxed, step) {
            self.spill.discard(freed..end);
        }
    }

    /// Returns the next entry's shared length, the range of the rest of its key, and its value, if its head is short.
    #[inline(always)]
    fn peek_short<V: Value>(&self) -> Option<(usize, Range<usize>, V)> {
        let head = EntryHead(u16::from_le_bytes(*self.buffer[self.payload.clone()].first_chunk()?));
        let (shared, rest) = head.lengths()?;
        let mut at = self.payload.start + EntryHead::SIZE;
        let value = V::decode(head.bit(), &self.buffer, &mut at)?;
        Some((shared, at..at + rest, value))
    }

    #[inline(never)]
    fn take_long<V: Value>(&mut self) -> Result<Option<CursorEntry<'_, V>>> {
        if self.payload.is_empty() {
            if self.next_block == self.index.start {
                return Ok(None);
            }
            self.load_block(BlockKind::Entries)?;
        }
        let (mut decoder, value) = self.take_long_head().ok_or_else(|| self.spill.damaged())?;
        while decoder.missing() > 0 {
            if self.payload.is_empty() {
                self.load_block(BlockKind::RestOfKey)?;
            }
            let (block, key) = self.buffer.split_at_mut(self.key_start);
            self.payload.start += decoder.take(key, &block[self.payload.clone()]);
        }
        self.key_length = decoder.length();
        Ok(Some(CursorEntry::new(Cursor::<V>::key(self), decoder.shared(), value)))
    }

    fn take_long_head<V: Value>(&mut self) -> Option<(PrefixDecoder, V)> {
        let (block, at) = (&self.buffer[..self.payload.end], &mut self.payload.start);
        let head = EntryHead(u16::from_le_bytes(*block[*at..].first_chunk()?));
        *at += EntryHead::SIZE;
        let (shared, rest) = (take_varint(block, at)?, take_varint(block, at)?);
        let capacity = self.buffer.len() - self.key_start;
        let decoder = PrefixDecoder::new(self.key_length, shared, rest, capacity)?;
        Some((decoder, V::decode(head.bit(), block, at)?))
    }
}

impl<V: Value> Cursor<V> for RunReader {
    #[inline]
    fn advance(&mut self) -> Result<Option<CursorEntry<'_, V>>> {
        let Some((shared, rest, value)) = self.peek_short() else { return self.take_long() };
        let (block, key) = self.buffer.split_at_mut(self.key_start);
        // The column comes from the old key and the block: reading back bytes just copied would stall the processor.
        let (kept, length) = (shared % COLUMN, shared + rest.len());
        let (old, new) = (load_column(key, shared - kept), load_column(block, rest.start - kept));
        let from = |byte: usize| u64::MAX >> (4 * byte) >> (4 * byte);
        let column =
            (old & !from(kept) | new & from(kept)) & !from((kept + rest.len()).min(COLUMN));
        // Hundreds of runs are more streams than the hardware prefetcher can follow.
        prefetch(block, rest.end + CACHE_LINE);
        prefetch(block, rest.end + 2 * CACHE_LINE);
        copy_start(&mut key[shared..], &block[rest.start..], rest.len());
        (self.payload.start, self.key_length) = (rest.end, length);
        Ok(Some(CursorEntry { key: &key[..length], shared, column, value }))
    }

    fn seek(&mut self, target: &[u8]) -> Result<Option<V>> {
        index::seek(self, target)
    }

    #[inline]
    fn key(&self) -> &[u8] {
        &self.buffer[self.key_start..][..self.key_length]
    }

    fn free_behind(&mut self, freeing: Freeing) {
        self.frees_always = freeing == Freeing::FromNowOn;
        self.free_before(self.last_blocks[0]);
    }
}

impl<V: Value> Indexed<V> for RunReader {
    fn index(&self) -> &Index {
        &self.index
    }

    fn jump(&mut self, _: u64, fence: &Fence) {
        (self.next_block, self.payload, self.key_length) = (fence.offset(), 0..0, 0);
        self.last_blocks = [fence.offset(); 2];
    }
}
