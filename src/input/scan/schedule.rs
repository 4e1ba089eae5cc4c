//! Hands out the work of one pass.
//!
//! A decoder is slow on a core whose cache lacks its window, so a stream should stay on one thread. One idle
//! thread, the watcher, stays awake and lends its empty buffer. The decoding thread swaps its full buffer for
//! the empty one and goes on.

use std::mem::swap;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::sys::memory::pages::Pages;

/// How long the watcher spins for a stream or a block before it sleeps.
const SPIN_TIME: Duration = Duration::from_millis(1);
const SPINS_PER_YIELD: usize = 1000;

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
}

/// The sole right to read the next block of a stream. Dropping it passes the stream on.
pub struct StreamTurn<'a> {
    schedule: &'a Schedule,
    pub source: usize,
    /// Whether the stream is handed out again after this turn. It stays false after a failure.
    pub has_more: bool,
}

impl StreamTurn<'_> {
    /// Gives `block`, which lies in `buffer`, to the watcher if one is waiting.
    /// Returns the number of the next block, which this turn then stands for.
    pub fn hand_over(&mut self, number: u64, block: &Fetched, buffer: &mut Pages) -> Option<u64> {
        let state = &mut *self.schedule.state.lock();
        let is_wanted = self.has_more && state.has_watcher && state.handed_block.is_none();
        swap(state.lent.as_mut().filter(|_| is_wanted)?, buffer);
        (state.handed_block, self.has_more) = (Some((number, block.clone())), false);
        self.schedule.returns.fetch_add(1, Relaxed);
        state.handed_out += 1;
        Some(state.handed_out - 1)
    }
}

impl Drop for StreamTurn<'_> {
    fn drop(&mut self) {
        let mut state = self.schedule.state.lock();
        state.busy_streams -= 1;
        state.idle_streams.extend(self.has_more.then_some(self.source));
        self.schedule.returns.fetch_add(1, Relaxed);
        if self.has_more {
            self.schedule.stream_returned.notify_one();
        } else {
            self.schedule.stream_returned.notify_all();
        }
    }
}

/// Decides which block or stream each thread of a pass reads next.
pub struct Schedule {
    order: BlockOrder,
    block_size: u64,
    /// The number of streams that may be open at once.
    most_open_streams: usize,
    state: Mutex<ScheduleState>,
    stream_returned: Condvar,
    /// The number of times that a stream was returned or a block handed over. The watcher polls this count.
    returns: AtomicU64,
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
    has_watcher: bool,
    /// The watcher's buffer, or empty pages while there is no watcher. It is `None` if no stream has a decoder.
    lent: Option<Pages>,
    /// The block that has been handed over to the watcher, with its number.
    handed_block: Option<(u64, Fetched)>,
    handed_out: u64,
}

impl Schedule {
    pub fn new(
        stored: Vec<Range<u64>>,
        mut streams: Vec<usize>,
        order: BlockOrder,
        block_size: usize,
        most_open_streams: usize,
        lent: Option<Pages>,
    ) -> Self {
        streams.reverse();
        let state = ScheduleState {
            stored,
            current: 0,
            idle_streams: streams,
            busy_streams: 0,
            has_watcher: false,
            lent,
            handed_block: None,
            handed_out: 0,
        };
        Self {
            order,
            most_open_streams,
            block_size: block_size as u64,
            state: Mutex::new(state),
            stream_returned: Condvar::new(),
            returns: AtomicU64::new(0),
        }
    }

    /// Returns the next task and its number.
    /// Waits if the only work that is due is a stream that another thread is reading.
    pub fn next(&self, buffer: &mut Pages) -> Option<(u64, ReadTask<'_>)> {
        let (mut state, is_ordered) = (self.state.lock(), self.order != BlockOrder::Any);
        let mut may_watch = state.lent.is_some();
        let task = loop {
            let has_watcher = state.has_watcher;
            let ScheduleState { stored, current, idle_streams, busy_streams, .. } = &mut *state;
            let is_due = |&mut stream: &mut usize| {
                *busy_streams < self.most_open_streams
                    && (!is_ordered || (stream == *current && stored[stream].is_empty()))
            };
            if let Some(source) = idle_streams.pop_if(is_due) {
                *busy_streams += 1;
                break ReadTask::Stream(StreamTurn { schedule: self, source, has_more: false });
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
                _ if may_watch && !has_watcher => {
                    state.has_watcher = true;
                    state.lent.iter_mut().for_each(|lent| swap(lent, buffer));
                    let returns = self.returns.load(Relaxed);
                    may_watch = MutexGuard::unlocked(&mut state, || self.watch(returns));
                    state.lent.iter_mut().for_each(|lent| swap(lent, buffer));
                    state.has_watcher = false;
                    if let Some((number, block)) = state.handed_block.take() {
                        return Some((number, ReadTask::Read(block)));
                    }
                }
                _ => self.stream_returned.wait(&mut state),
            }
        };
        state.handed_out += 1;
        Some((state.handed_out - 1, task))
    }

    /// Spins until a stream is returned or a block is handed over. Returns false if [`SPIN_TIME`] runs out first.
    fn watch(&self, returns: u64) -> bool {
        let start = Instant::now();
        while start.elapsed() < SPIN_TIME {
            for _ in 0..SPINS_PER_YIELD {
                if self.returns.load(Relaxed) != returns {
                    return true;
                }
                std::hint::spin_loop();
            }
            // The decoder may be waiting for this very core.
            std::thread::yield_now();
        }
        false
    }

    /// Returns, for each source, the stored offsets that no thread took.
    pub fn into_remainder(self) -> Vec<Range<u64>> {
        self.state.into_inner().stored
    }
}
