//! Hands out the work of one pass. Streams go first, so that their writers never wait on a file.

use std::ops::Range;

use parking_lot::{Condvar, Mutex};

pub enum Task<'a> {
    /// The records of a source that start at these offsets.
    Stored(usize, Range<u64>),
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
    block_size: u64,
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
}

impl Schedule {
    pub fn new(stored: Vec<Range<u64>>, mut streams: Vec<usize>, block_size: usize) -> Self {
        streams.reverse();
        let state = State { stored, current: 0, idle_streams: streams, busy_streams: 0 };
        Self {
            block_size: block_size as u64,
            state: Mutex::new(state),
            stream_returned: Condvar::new(),
        }
    }

    /// Waits if the only work left is a stream that another thread is reading.
    pub fn next(&self) -> Option<Task<'_>> {
        let mut state = self.state.lock();
        loop {
            if let Some(source) = state.idle_streams.pop() {
                state.busy_streams += 1;
                return Some(Task::Stream(Turn { schedule: self, source, has_more: false }));
            }
            let (source, busy_streams) = (state.current, state.busy_streams);
            match state.stored.get_mut(source) {
                Some(left) if left.is_empty() => state.current += 1,
                Some(left) => {
                    // Aligned blocks touch the fewest pages.
                    let starts = left.start
                        ..(left.start + 1).next_multiple_of(self.block_size).min(left.end);
                    left.start = starts.end;
                    return Some(Task::Stored(source, starts));
                }
                None if busy_streams == 0 => return None,
                None => self.stream_returned.wait(&mut state),
            }
        }
    }

    /// For each source, the stored offsets that no thread took.
    pub fn into_remainder(self) -> Vec<Range<u64>> {
        self.state.into_inner().stored
    }
}
