//! Hands out the work of one pass.

use std::ops::Range;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// One thread stays awake this long for a decoder, which would stand idle while a sleeper wakes.
const WAKEFULNESS: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, PartialEq)]
pub enum BlockOrder {
    /// Streams go first and side by side, so that their writers never wait on a file.
    Any,
    /// Blocks are numbered as they lie in the input.
    Input,
    /// So are records, which costs a look at each block before it is split.
    Numbered,
}

pub enum Task<'a> {
    /// The records of a source that start at these offsets, in text that goes on until `end`.
    Stored {
        source: usize,
        starts: Range<u64>,
        end: u64,
    },
    Stream(Turn<'a>),
}

/// The sole right to read the next block of a stream. Dropping it passes the stream on.
pub struct Turn<'a> {
    schedule: &'a Schedule,
    pub source: usize,
    /// Left false, as after a failure, the stream is not handed out again.
    pub has_more: bool,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut state = self.schedule.state.lock();
        state.busy_streams -= 1;
        state.idle_streams.extend(self.has_more.then_some(self.source));
        if self.has_more {
            self.schedule.stream_returned.notify_one();
        } else {
            self.schedule.stream_returned.notify_all();
        }
    }
}

pub struct Schedule {
    order: BlockOrder,
    block_size: u64,
    /// How many streams may be open at once.
    seats: usize,
    has_decoders: bool,
    state: Mutex<State>,
    stream_returned: Condvar,
}

struct State {
    /// For each source, the offsets that are not handed out yet.
    stored: Vec<Range<u64>>,
    /// The sources before this one have none left.
    current: usize,
    /// A stack, so that no more streams are open than there are threads.
    idle_streams: Vec<usize>,
    busy_streams: usize,
    has_watcher: bool,
    handed_out: u64,
}

impl Schedule {
    pub fn new(
        stored: Vec<Range<u64>>,
        mut streams: Vec<usize>,
        order: BlockOrder,
        block_size: usize,
        (seats, has_decoders): (usize, bool),
    ) -> Self {
        streams.reverse();
        let state = State {
            stored,
            current: 0,
            idle_streams: streams,
            busy_streams: 0,
            has_watcher: false,
            handed_out: 0,
        };
        Self {
            order,
            seats,
            has_decoders,
            block_size: block_size as u64,
            state: Mutex::new(state),
            stream_returned: Condvar::new(),
        }
    }

    /// The next task with its number. Waits if all that is due is a stream that is being read.
    pub fn next(&self) -> Option<(u64, Task<'_>)> {
        let (mut state, is_ordered) = (self.state.lock(), self.order != BlockOrder::Any);
        let mut watching_since = None;
        let task = loop {
            let has_watcher = state.has_watcher;
            let State { stored, current, idle_streams, busy_streams, .. } = &mut *state;
            let is_due = |&mut stream: &mut usize| {
                *busy_streams < self.seats
                    && (!is_ordered || (stream == *current && stored[stream].is_empty()))
            };
            if let Some(source) = idle_streams.pop_if(is_due) {
                *busy_streams += 1;
                break Task::Stream(Turn { schedule: self, source, has_more: false });
            }
            match stored.get_mut(*current) {
                Some(left) if !left.is_empty() => {
                    // Aligned blocks touch the fewest pages.
                    let starts = left.start
                        ..(left.start + 1).next_multiple_of(self.block_size).min(left.end);
                    left.start = starts.end;
                    break Task::Stored { source: *current, starts, end: left.end };
                }
                Some(_) if !is_ordered || *busy_streams == 0 => *current += 1,
                None if *busy_streams == 0 => return None,
                _ if self.has_decoders
                    && !has_watcher
                    && watching_since.get_or_insert_with(Instant::now).elapsed() < WAKEFULNESS =>
                {
                    state.has_watcher = true;
                    MutexGuard::unlocked(&mut state, std::thread::yield_now);
                    state.has_watcher = false;
                }
                _ => self.stream_returned.wait(&mut state),
            }
        };
        state.handed_out += 1;
        Some((state.handed_out - 1, task))
    }

    /// For each source, the stored offsets that no thread took.
    pub fn into_remainder(self) -> Vec<Range<u64>> {
        self.state.into_inner().stored
    }
}
