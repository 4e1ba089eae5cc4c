//! Reads a tally's entries. Nothing in the file is trusted, not even under a sound checksum.
//!
//! A tally is a [`Sequence`], so it merges as a run does. Each entry is checked against the footer's
//! figures and the key before it, and the first entry of a block against its fence.

use std::cmp::Ordering;
use std::sync::Arc;

use super::block::{BlockColumns, TallyBlockHeader};
use super::file::TallyFile;
use super::frame::{TallyFooter, TallyStats};
use crate::agg::{Accumulator, PositionedCount, SumState};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::message::display::size_and_limit;
use crate::run::bytes::is_sealed;
use crate::run::index::{self, Fence, Index, Indexed};
use crate::run::{BOOKKEEPING, Cursor, CursorEntry, PrefixDecoder, Sequence, SequenceStats};
use crate::sys::memory::budget::Lease;
use crate::sys::memory::pages::Pages;
use crate::sys::simd::cpu::CACHE_LINE;
use crate::sys::thread::monitor::Monitor;

/// A tally among a job's inputs, whose positions count from `base`.
#[derive(Clone)]
pub struct PlacedTally {
    pub file: Arc<TallyFile>,
    pub base: u64,
}

impl TallyFile {
    /// Fails if the tally's longest key is over the job's limit on records, which applies since the keys were records.
    pub fn check_fits(&self, context: &Context) -> Result<()> {
        let longest = self.summary().longest_key;
        if longest <= context.record_limit as u64 {
            return Ok(());
        }
        let [size, limit] = size_and_limit(longest, context.record_limit);
        let (name, remedy) = (self.name(), context.advise_cap(context.cap_for_record(longest)));
        let message = format!(
            "cannot read {name}: the tally has a key that is {size} long, over the limit of {limit}; {remedy}"
        );
        Err(Error::new(ErrorKind::Memory, message).in_file(self.path()))
    }

    /// Reads every byte, and checks the footer's figures against the entries.
    pub fn verify(self: &Arc<Self>, context: &Context) -> Result<()> {
        let placed = PlacedTally { file: self.clone(), base: 0 };
        let (mut cursor, mut summary) =
            (Sequence::<u64>::open(&placed, context)?, TallyStats::default());
        while let Some(CursorEntry { key, value, .. }) = cursor.advance()? {
            summary.add(key, value);
        }
        if summary != self.summary() {
            return Err(self.index.store.damaged(self.length() - TallyFooter::SIZE as u64));
        }
        Ok(())
    }

    /// Returns the size of a reader's buffer, which holds a stored block, an unpacked block and a key.
    fn buffer_size(&self) -> usize {
        let blocks = CACHE_LINE + 2 * self.footer.largest_block as usize;
        (blocks + self.summary().longest_key as usize).next_multiple_of(rustix::param::page_size())
    }
}

impl<V: Accumulator> Sequence<V> for PlacedTally {
    fn shape(&self) -> SequenceStats {
        let (file, summary) = (&self.file, self.file.summary());
        SequenceStats {
            entries: summary.distinct,
            key_bytes: summary.key_bytes,
            fences: file.index.fences,
            stored_bytes: file.index.start - file.blocks_start,
            reader_memory: file.buffer_size() + BOOKKEEPING,
            has_exact_fences: false,
        }
    }

    fn fence(&self, number: u64) -> Result<Fence> {
        self.file.index.fence(number)
    }

    fn open(&self, context: &Context) -> Result<Box<dyn Cursor<V>>> {
        self.file.check_fits(context)?;
        let largest_block = self.file.footer.largest_block as usize;
        Ok(Box::new(TallyReader {
            tally: self.clone(),
            buffer: Pages::new(&context.budget, self.file.buffer_size())?,
            key_start: largest_block,
            key_length: None,
            columns: BlockColumns::default(),
            block: self.file.blocks_start,
            next_block: self.file.blocks_start,
            next_fence: 0,
            records_left: self.file.summary().records,
            monitor: context.monitor.clone(),
            _bookkeeping: context.budget.lease(BOOKKEEPING)?,
        }))
    }
}

struct TallyReader {
    tally: PlacedTally,
    /// The unpacked block, then the current key from `key_start` on, and at the end the block as stored.
    buffer: Pages,
    key_start: usize,
    /// The length of the current key, or `None` before the first key.
    key_length: Option<usize>,
    columns: BlockColumns,
    block: u64,
    next_block: u64,
    next_fence: u64,
    /// The footer's number of records, less the counts read so far. Checking it keeps sums of counts from overflowing.
    records_left: u64,
    monitor: Arc<Monitor>,
    _bookkeeping: Lease,
}

impl TallyReader {
    #[cold]
    fn damaged(&self) -> Error {
        self.tally.file.index.store.damaged(self.block)
    }

    fn load_block(&mut self) -> Result<()> {
        if !self.columns.is_used_up() {
            return Err(self.damaged());
        }
        self.block = self.next_block;
        let file = &self.tally.file;
        let mut header = [0; TallyBlockHeader::SIZE];
        file.index.store.read_at(&mut header, self.block)?;
        let header = TallyBlockHeader::decode(header);
        let length = header.packed.saturating_add(TallyBlockHeader::SIZE);
        self.next_block = self.block + length as u64;
        if length > self.key_start || self.next_block > file.index.start {
            return Err(self.damaged());
        }

        let stored_start = self.buffer.len() - self.key_start - CACHE_LINE;
        let (content, stored) = self.buffer.split_at_mut(stored_start);
        let lead = (self.block as usize).wrapping_sub(stored_start) % CACHE_LINE;
        let stored = &mut stored[lead..][..length];
        file.index.store.read_at(stored, self.block)?;
        let columns = is_sealed(stored, self.block).then(|| {
            let content = &mut content[..self.key_start];
            let length =
                zstd::bulk::decompress_to_buffer(&stored[TallyBlockHeader::SIZE..], content);
            BlockColumns::new(header, length.ok()?)
        });
        self.columns = columns.flatten().ok_or_else(|| self.damaged())?;
        self.monitor.note_read(length);
        self.monitor.advance(length)
    }

    /// Decodes the next entry of the block, and returns its shared length and its value.
    #[inline(always)]
    fn take_entry(&mut self) -> Result<(usize, SumState)> {
        let TallyFooter { span, summary, .. } = self.tally.file.footer;
        let file = &self.tally.file;
        let entry = self.columns.take(&self.buffer, file.has_sums);
        let entry = entry.filter(|(.., state)| file.may_have_fine_sums() || !state.sum.is_fine());
        let entry = entry.and_then(|(shared, rest, value @ SumState { seen, sum })| {
            self.records_left = self.records_left.checked_sub(seen.count)?;
            let old_length = self.key_length.unwrap_or(0);
            let decoder =
                PrefixDecoder::new(old_length, shared, rest, summary.longest_key as usize)?;
            // Each term is below 2^64, so a sum beyond `count` times that is damage. Adding sums then cannot overflow.
            let is_possible = sum.parts().0.unsigned_abs() <= u128::from(seen.count) << u64::BITS;
            (seen.count > 0 && seen.first < span && is_possible).then_some((decoder, value))
        });
        let (mut decoder, value) = entry.ok_or_else(|| self.damaged())?;
        loop {
            let (content, key) = self.buffer.split_at_mut(self.key_start);
            self.columns.suffixes.start +=
                decoder.take(key, &content[self.columns.suffixes.clone()]);
            if decoder.missing() == 0 {
                break;
            }
            self.load_block()?;
            if self.columns.has_entry() {
                return Err(self.damaged());
            }
        }
        if self.key_length.replace(decoder.length()).is_some() && !decoder.ascends() {
            return Err(self.damaged());
        }
        Ok((decoder.shared(), value))
    }

    /// Loads the next block and decodes its first entry like [`Self::take_entry`]. The key must match the block's fence.
    #[cold]
    fn take_first_entry(&mut self) -> Result<Option<(usize, SumState)>> {
        let index = self.tally.file.index.clone();
        if self.next_fence == index.fences {
            let has_ended = self.next_block == index.start && self.columns.is_used_up();
            return if has_ended { Ok(None) } else { Err(self.damaged()) };
        }
        self.load_block()?;
        let block = self.block;
        // A seek may start at this block with no previous key, so the first entry must share nothing.
        if self.buffer[0] != 0 {
            return Err(self.damaged());
        }
        let entry = self.take_entry()?;
        if index.fence(self.next_fence)? != Fence::new(block, &[self.current_key()]) {
            return Err(index.store.damaged(index.offset_of(self.next_fence)));
        }
        self.next_fence += 1;
        Ok(Some(entry))
    }

    /// Whether `target` lies ahead, and is not known to be in a later block.
    fn may_reach(&self, target: &[u8]) -> Result<bool> {
        let index = &self.tally.file.index;
        let is_ahead = self.key_length.is_some() && self.current_key() < target;
        Ok(is_ahead
            && (self.next_fence == index.fences
                || index.fence(self.next_fence)?.compare(target).is_none_or(Ordering::is_gt)))
    }

    fn current_key(&self) -> &[u8] {
        &self.buffer[self.key_start..][..self.key_length.unwrap_or(0)]
    }
}

impl<V: Accumulator> Cursor<V> for TallyReader {
    fn advance(&mut self) -> Result<Option<CursorEntry<'_, V>>> {
        let entry = if self.columns.has_entry() {
            Some(self.take_entry()?)
        } else {
            self.take_first_entry()?
        };
        Ok(entry.map(|(shared, SumState { seen: PositionedCount { count, first }, sum })| {
            let value = V::new(count, self.tally.base + first).with_sum(|| sum);
            CursorEntry::new(self.current_key(), shared, value)
        }))
    }

    fn seek(&mut self, target: &[u8]) -> Result<Option<V>> {
        // Reading on from the current key costs less than decoding the block again.
        let mut goes_on = self.may_reach(target)?;
        while goes_on {
            goes_on = self.columns.has_entry();
            match self.advance()? {
                Some(step) if step.key < target => {}
                step => return Ok(step.map(|step| step.value)),
            }
        }
        index::seek(self, target)
    }

    fn key(&self) -> &[u8] {
        self.current_key()
    }
}

impl<V: Accumulator> Indexed<V> for TallyReader {
    fn index(&self) -> &Index {
        &self.tally.file.index
    }

    fn jump(&mut self, number: u64, fence: &Fence) {
        (self.next_fence, self.next_block) = (number, fence.offset());
        (self.columns, self.key_length) = (BlockColumns::default(), None);
        self.records_left = self.tally.file.summary().records;
    }
}
