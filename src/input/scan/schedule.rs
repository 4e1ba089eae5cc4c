//! Hands out the work of one pass.
//!
//! A decoder is slow on a core whose cache lacks its window, so a stream should stay on one thread. An idle
//! thread lends its empty buffer while it sleeps. The decoding thread swaps its full buffer for an empty one and
//! goes on. To wake a sleeper costs it up to a tenth of a block's time, so it first fills any spare buffers.

use std::collections::VecDeque;
use std::mem::replace;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::input::info::StreamedMember;
use crate::sys::memory::pages::Pages;

/// The order in which a pass hands out its blocks.
#[derive(Clone, Copy, PartialEq)]
pub enum BlockOrder {
    /// Streams go first and side by side, so that their writers never wait on a file.
    Any,
    /// Blocks are numbered as they lie in the input.
    Input,
    /// Blocks and records are both numbered in input order, which costs an extra scan of each block before it is split.
    Numbered,
}

pub enum ReadTask<'a> {
    /// The records of a source that start at these offsets, in text that goes on until `end`.
    Stored {
        source: usize,
        starts: Range<u64>,
        end: u64,
    },
    Stream(StreamTurn<'a>),
    /// A block that another thread has read, into the buffer that now belongs to this thread.
    Read(Fetched),
}

/// A block in a buffer.
#[derive(Clone)]
pub struct Fetched {
    pub source: usize,
    pub records: Range<usize>,
    /// The number of bytes of the source's text before the block.
    pub before: u64,
    /// The offset in the stream's copy at which the block has yet to be written.
    pub copy_offset: Option<u64>,
    /// The member that the block is from, if the source is an archive.
    pub member: Option<Arc<StreamedMember>>,
}

/// The sole right to read the next block of a stream. Dropping it passes the stream on.
pub struct StreamTurn<'a> {
    schedule: &'a Schedule,
    pub source: usize,
    /// Whether the stream is handed out again after this turn. It stays false after a failure.
    pub has_more: bool,
    /// Whether a block that is handed over must be taken at once, since the next may be long in coming.
    pub is_urgent: bool,
}

impl StreamTurn<'_> {
    /// Leaves `block`, which lies in `buffer`, to another thread if one is sure to take it.
    /// Returns the number of the next block, which this turn then stands for.
    pub fn hand_over(&mut self, number: u64, block: &Fetched, buffer: &mut Pages) -> Option<u64> {
        let state = &mut *self.schedule.state.lock();
        let buffer = replace(buffer, state.lent.pop_if(|_| self.has_more && state.takers > 0)?);
        state.handed_blocks.push_back(HandedBlock { number, block: block.clone(), buffer });
        self.has_more = false;
        if self.is_urgent || state.handed_blocks.len() >= self.schedule.spare_buffers {
            self.schedule.wake();
        }
        state.handed_out += 1;
        Some(state.handed_out - 1)
    }
}

impl Drop for StreamTurn<'_> {
    fn drop(&mut self) {
        let mut state = self.schedule.state.lock();
        state.busy_streams -= 1;
        state.idle_streams.extend(self.has_more.then_some(self.source));
        if self.has_more {
            self.schedule.wake();
        } else {
            self.schedule.has_work.notify_all();
        }
    }
}

/// Decides which block or stream each thread of a pass reads next.
pub struct Schedule {
    order: BlockOrder,
    block_size: u64,
    /// The number of streams that may be open at once.
    most_open_streams: usize,
    spare_buffers: usize,
    state: Mutex<ScheduleState>,
    has_work: Condvar,
}

struct ScheduleState {
    /// For each source, the offsets that are not handed out yet.
    stored: Vec<Range<u64>>,
    /// The index of the current source. Earlier sources have no offsets left to hand out.
    current: usize,
    /// The streams that no thread is reading.
    /// They form a stack, so that no more streams are open than there are threads.
    idle_streams: Vec<usize>,
    busy_streams: usize,
    /// The number of threads that sleep or have a handed block. Each looks for a handed block before it does more.
    takers: usize,
    /// The spare buffers, and the empty buffers of the threads that sleep.
    lent: Vec<Pages>,
    /// The blocks that have taken the place of lent buffers, oldest first.
    handed_blocks: VecDeque<HandedBlock>,
    handed_out: u64,
}

struct HandedBlock {
    number: u64,
    block: Fetched,
    buffer: Pages,
}

impl Schedule {
    pub fn new(
        stored: Vec<Range<u64>>,
        mut streams: Vec<usize>,
        order: BlockOrder,
        block_size: usize,
        most_open_streams: usize,
        spare_buffers: Vec<Pages>,
    ) -> Self {
        streams.reverse();
        let state = ScheduleState {
            stored,
            current: 0,
            idle_streams: streams,
            busy_streams: 0,
            takers: 0,
            lent: spare_buffers,
            handed_blocks: VecDeque::new(),
            handed_out: 0,
        };
        Self {
            order,
            most_open_streams,
            block_size: block_size as u64,
            spare_buffers: state.lent.len(),
            state: Mutex::new(state),
            has_work: Condvar::new(),
        }
    }

    /// Returns the next task and its number. Unless the pass `goes_on`, only handed blocks are left to take.
    /// `was_handed` tells whether the thread's last task was a handed block.
    ///
    /// While the only work that is due is a stream that another thread is reading, calls `help` until that returns
    /// false, and then sleeps. `buffer` may come back as other pages.
    pub fn next(
        &self,
        buffer: &mut Option<Pages>,
        was_handed: bool,
        goes_on: bool,
        help: impl Fn() -> bool,
    ) -> Option<(u64, ReadTask<'_>)> {
        let (mut state, is_ordered) = (self.state.lock(), self.order != BlockOrder::Any);
        state.takers -= usize::from(was_handed);
        let mut may_help = true;
        let task = loop {
            if let Some(handed) = state.handed_blocks.pop_front() {
                state.lent.extend(buffer.replace(handed.buffer));
                state.takers += 1;
                return Some((handed.number, ReadTask::Read(handed.block)));
            }
            *buffer = buffer.take().or_else(|| state.lent.pop());
            if !goes_on {
                // This thread may have been woken for a stream that it now leaves alone.
                self.wake();
                return None;
            }
            let ScheduleState { stored, current, idle_streams, busy_streams, .. } = &mut *state;
            let is_due = |&mut stream: &mut usize| {
                *busy_streams < self.most_open_streams
                    && (!is_ordered || (stream == *current && stored[stream].is_empty()))
            };
            if let Some(source) = idle_streams.pop_if(is_due) {
                *busy_streams += 1;
                break ReadTask::Stream(StreamTurn {
                    schedule: self,
                    source,
                    has_more: false,
                    is_urgent: false,
                });
            }
            match stored.get_mut(*current) {
                Some(left) if !left.is_empty() => {
                    // Aligned blocks touch the fewest pages.
                    let starts = left.start
                        ..(left.start + 1).next_multiple_of(self.block_size).min(left.end);
                    left.start = starts.end;
                    break ReadTask::Stored { source: *current, starts, end: left.end };
                }
                Some(_) if !is_ordered || *busy_streams == 0 => *current += 1,
                None if *busy_streams == 0 => return None,
                _ if may_help => may_help = MutexGuard::unlocked(&mut state, &help),
                _ => {
                    state.lent.extend(buffer.take());
                    state.takers += 1;
                    self.has_work.wait(&mut state);
                    (state.takers, may_help) = (state.takers - 1, true);
                }
            }
        };
        state.handed_out += 1;
        Some((state.handed_out - 1, task))
    }

    /// Wakes one sleeping thread, which then takes all the blocks that have been handed over.
    pub fn wake(&self) {
        self.has_work.notify_one();
    }

    /// Returns, for each source, the stored offsets that no thread took.
    pub fn into_remainder(self) -> Vec<Range<u64>> {
        self.state.into_inner().stored
    }
}
