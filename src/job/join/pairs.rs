//! Brings the sorted pairs to the threads that read the left input.
//!
//! ```text
//! pair = position:u64  length:u64  list
//! ```
//!
//! The merge runs on one thread at a time, and stalls whenever it sorts a partition. So a thread that is between two
//! blocks runs it ahead into a queue of chunks, from which the others go on taking their pairs.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::lists::{LONGEST_LIST, StoredLists};
use super::printer::{PartnerSource, RowWriter};
use crate::context::Context;
use crate::error::Result;
use crate::format::{Block, Record};
use crate::input::BlockPlace;
use crate::run::Merge;
use crate::sys::KIB;
use crate::sys::memory::pages::Pages;
use crate::sys::thread::monitor::Monitor;
use crate::sys::thread::turns::Turns;

const HEAD: usize = 2 * size_of::<u64>();
const CHUNK_SIZE: usize = 128 * KIB;
/// This many chunks hold the pairs of about two partitions.
const MOST_CHUNKS: usize = 48;

/// Whole pairs in order, of which those in `start..end` are not yet taken.
pub struct PairChunk {
    bytes: Pages,
    start: usize,
    end: usize,
}

impl PairChunk {
    fn new(context: &Context, size: usize) -> Result<Self> {
        Ok(Self { bytes: Pages::new(&context.budget, size)?, start: 0, end: 0 })
    }

    /// Returns the position and the list of the next pair.
    #[inline(always)]
    fn peek(&self) -> Option<(u64, Record<'_>)> {
        let head = self.bytes[self.start..self.end].first_chunk::<HEAD>()?;
        let [position, length]: [u64; 2] = bytemuck::pod_read_unaligned(head);
        Some((
            position,
            Record { padded: &self.bytes[self.start + HEAD..], length: length as usize },
        ))
    }

    /// Appends a pair, and returns false if it does not fit.
    #[inline(always)]
    fn push(&mut self, position: u64, list: &[u8]) -> bool {
        let Some(room) = self.bytes.get_mut(self.end..self.end + HEAD + list.len()) else {
            return false;
        };
        room[..HEAD].copy_from_slice(bytemuck::bytes_of(&[position, list.len() as u64]));
        room[HEAD..].copy_from_slice(list);
        self.end += room.len();
        true
    }
}

pub struct PairQueue {
    /// The merge, at the next pair that is in no chunk. It is `None` once there is no such pair.
    merge: Mutex<Option<Merge<u64>>>,
    full: Mutex<VecDeque<PairChunk>>,
    empty: Mutex<Vec<PairChunk>>,
    monitor: Arc<Monitor>,
}

impl PairQueue {
    /// Returns the least memory of a queue with its readers.
    pub fn memory(context: &Context) -> usize {
        2 * CHUNK_SIZE + context.threads * (PairReader::copies_size(context) + LONGEST_LIST)
    }

    /// Makes a queue that takes some of the `spare` bytes too. Returns it with the chunk that is read first.
    pub fn new(
        context: &Context,
        mut merge: Merge<u64>,
        spare: usize,
    ) -> Result<(Self, PairChunk)> {
        let chunks = (0..(spare / CHUNK_SIZE).clamp(1, MOST_CHUNKS))
            .map(|_| PairChunk::new(context, CHUNK_SIZE));
        let (empty, merge) =
            (chunks.collect::<Result<_>>()?, merge.next()?.is_some().then_some(merge));
        let queue = Self {
            merge: Mutex::new(merge),
            full: Mutex::default(),
            empty: Mutex::new(empty),
            monitor: context.monitor.clone(),
        };
        Ok((queue, PairChunk::new(context, CHUNK_SIZE)?))
    }

    /// Fills the empty chunks if they outnumber the full ones, unless another thread is already filling them.
    fn top_up(&self) -> Result<()> {
        let empty = self.empty.lock().len();
        for _ in 0..if empty > self.full.lock().len() { empty } else { 0 } {
            let Some(mut merge) = self.merge.try_lock() else { break };
            self.fill_one(&mut merge)?;
        }
        Ok(())
    }

    fn fill_one(&self, slot: &mut Option<Merge<u64>>) -> Result<()> {
        let Some(mut chunk) = slot.as_ref().and_then(|_| self.empty.lock().pop()) else {
            return Ok(());
        };
        // The merge must not be used after an error, and the job stops before a reader can take its loss for the end.
        let mut merge = slot.take();
        (chunk.start, chunk.end) = (0, 0);
        while let Some(pairs) = &mut merge {
            let (position, list) =
                pairs.key().split_first_chunk().expect("a pair has its position");
            if !chunk.push(u64::from_be_bytes(*position), list) {
                break;
            } else if pairs.next().inspect_err(|_| self.monitor.abandon())?.is_none() {
                merge = None;
            }
        }
        *slot = merge;
        self.full.lock().push_back(chunk);
        Ok(())
    }

    /// Returns the next pair, for which it may swap `chunk` for the next full one.
    #[inline(always)]
    fn peek<'c>(&self, chunk: &'c mut PairChunk) -> Result<Option<(u64, Record<'c>)>> {
        if chunk.start == chunk.end {
            self.swap(chunk)?;
        }
        Ok(chunk.peek())
    }

    #[inline(never)]
    fn swap(&self, chunk: &mut PairChunk) -> Result<()> {
        if self.full.lock().is_empty() {
            self.fill_one(&mut self.merge.lock())?;
        }
        let next = self.full.lock().pop_front();
        self.empty.lock().extend(next.map(|next| std::mem::replace(chunk, next)));
        self.monitor.proceed()
    }

    /// Gives `take` the list of each pair that is left, from `chunk` on.
    pub fn drain(
        &self,
        mut chunk: PairChunk,
        mut take: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        while let Some((_, list)) = self.peek(&mut chunk)? {
            let length = list.length;
            take(list)?;
            chunk.start += HEAD + length;
        }
        Ok(())
    }
}

/// Copies the pairs of one thread's block in its turn, so that the next thread need not wait while they are printed.
pub struct PairReader<'a> {
    queue: &'a PairQueue,
    turns: &'a Turns<'a, PairChunk>,
    lists: &'a StoredLists,
    copies: PairChunk,
    /// The number of the block and the position of its end, until all its pairs are copied.
    pending: Option<[u64; 2]>,
    scratch: Pages,
}

impl<'a> PairReader<'a> {
    fn copies_size(context: &Context) -> usize {
        2 * context.tuning.block_size + HEAD + LONGEST_LIST
    }

    pub fn new(
        context: &Context,
        queue: &'a PairQueue,
        turns: &'a Turns<'a, PairChunk>,
        lists: &'a StoredLists,
    ) -> Result<Self> {
        let (copies, scratch) = (
            PairChunk::new(context, Self::copies_size(context))?,
            Pages::new(&context.budget, LONGEST_LIST)?,
        );
        Ok(Self { queue, turns, lists, copies, pending: None, scratch })
    }

    /// Replaces the copies with as many of the block's next pairs as fit.
    #[inline(never)]
    fn refill(&mut self) -> Result<()> {
        let Some([block, block_end]) = self.pending else { return Ok(()) };
        let mut chunk = self.turns.take(block)?;
        (self.copies.start, self.copies.end) = (0, 0);
        while let Some((position, list)) =
            self.queue.peek(&mut chunk)?.filter(|pair| pair.0 < block_end)
        {
            if !self.copies.push(position, list.bytes()) {
                return Ok(());
            }
            chunk.start += HEAD + list.length;
        }
        self.pending = None;
        chunk.pass();
        Ok(())
    }
}

impl PartnerSource for PairReader<'_> {
    fn begin_block(&mut self, block: Block, place: &BlockPlace) -> Result<()> {
        self.pending = Some([place.number, place.origin.position + block.length as u64]);
        self.refill()
    }

    #[inline(always)]
    fn give(&mut self, _: usize, position: u64, row: &mut RowWriter) -> Result<()> {
        let Some((_, list)) = self.copies.peek().filter(|pair| pair.0 == position) else {
            return Ok(());
        };
        self.lists.give(list, &mut self.scratch, row)?;
        self.copies.start += HEAD + list.length;
        if self.copies.start == self.copies.end { self.refill() } else { Ok(()) }
    }

    fn end_block(&mut self, place: &BlockPlace) -> Result<()> {
        // A pair is left over only if no record starts at its position any more.
        if self.copies.peek().is_some() { Err(place.origin.name.changed()) } else { Ok(()) }
    }

    fn between_blocks(&mut self) -> Result<()> {
        self.queue.top_up()
    }
}
