//! The segments of one file that are being decoded, in order, with the text that helpers have decoded ahead.
//!
//! The head needs nothing from the pool, so the reader always gets on, however the helpers have used it up.

use std::collections::VecDeque;
use std::io;
use std::mem::replace;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::pool::{HelperPool, TextChunk};
use super::segment::{Segment, SegmentText, Segmenter};
use crate::input::decode::decoder::DecoderPriority;
use crate::sys::memory::budget::Lease;

/// The most segments in the queue for each thread.
const SEGMENTS_PER_THREAD: usize = 4;

pub struct SegmentQueue {
    pub pool: Arc<HelperPool>,
    /// The segmenter, or `None` once it has failed or the queue is closed. It is locked before `state`.
    segmenter: Mutex<Option<Box<dyn Segmenter>>>,
    state: Mutex<QueueState>,
    helper_left: Condvar,
}

#[derive(Default)]
struct QueueState {
    segments: VecDeque<QueuedSegment>,
    /// The number of segments before the head.
    passed: usize,
    helpers: usize,
    is_being_cleared: bool,
    /// The bytes of text for each byte of the file so far.
    expansion: Option<f64>,
}

struct QueuedSegment {
    chunks: VecDeque<TextChunk>,
    rest: SegmentRest,
    memory: usize,
    /// The share of the pool's windows, which the segment holds while a decoder runs ahead for it.
    window: Option<Lease>,
    guess: Option<u64>,
    checksum: Option<u32>,
}

/// What follows a segment's chunks.
enum SegmentRest {
    Idle(Box<dyn SegmentText>),
    /// The decoder can go on only once its segment is the head.
    Blocked(Box<dyn SegmentText>),
    Taken,
    Ended(io::Result<u64>),
}

/// The next part of the head.
pub enum HeadPart {
    Chunk(TextChunk),
    Rest(Box<dyn SegmentText>),
    /// The head has ended at this offset of the file.
    End(u64),
}

impl SegmentQueue {
    pub fn new(pool: Arc<HelperPool>, segmenter: Box<dyn Segmenter>) -> Self {
        let mut segmenter = Some(segmenter);
        let segments = next_segment(&mut segmenter).into_iter().collect();
        let state = Mutex::new(QueueState { segments, ..QueueState::default() });
        Self { pool, segmenter: Mutex::new(segmenter), state, helper_left: Condvar::new() }
    }

    /// Returns the next part of the head, or `None` at the end of the file.
    pub fn take(&self) -> io::Result<Option<HeadPart>> {
        let (mut state, mut may_help) = (self.state.lock(), true);
        loop {
            let Some(head) = state.segments.front_mut() else { return Ok(None) };
            // The pass has reserved the memory for the head's decoder.
            head.window = None;
            if let Some(chunk) = head.chunks.pop_front() {
                return Ok(Some(HeadPart::Chunk(chunk)));
            }
            match replace(&mut head.rest, SegmentRest::Taken) {
                SegmentRest::Idle(text) | SegmentRest::Blocked(text) => {
                    return Ok(Some(HeadPart::Rest(text)));
                }
                SegmentRest::Ended(end) => return end.map(|end| Some(HeadPart::End(end))),
                SegmentRest::Taken if may_help => {
                    may_help = MutexGuard::unlocked(&mut state, || self.help(1))
                }
                SegmentRest::Taken => self.helper_left.wait(&mut state),
            }
        }
    }

    /// Returns the checksum that the file's text must have at the end of the head, if that is known.
    pub fn checksum(&self) -> Option<u32> {
        self.state.lock().segments.front()?.checksum
    }

    /// Replaces the head, which has ended at the offset `end`, with the segment that starts there.
    pub fn advance(&self, end: u64, expansion: f64) {
        let follows = |state: &QueueState| {
            state.segments.front().is_some_and(|next| next.guess.is_none_or(|guess| guess == end))
        };
        let mut state = self.state.lock();
        state.segments.pop_front();
        (state.passed, state.expansion) = (state.passed + 1, Some(expansion));
        if follows(&state) {
            return;
        }
        drop(state);
        let (mut segmenter, mut state) = (self.segmenter.lock(), self.state.lock());
        if !follows(&state) {
            self.clear(&mut state);
            if let Some(segmenter) = &mut *segmenter {
                segmenter.note_expansion(expansion);
                segmenter.correct(end);
            }
            state.segments.extend(next_segment(&mut segmenter));
        }
    }

    /// Drops all segments and the segmenter, once no helper is using them.
    pub fn close(&self) {
        *self.segmenter.lock() = None;
        self.clear(&mut self.state.lock());
    }

    fn clear(&self, state: &mut MutexGuard<QueueState>) {
        state.is_being_cleared = true;
        self.helper_left.wait_while(state, |state| state.helpers > 0);
        state.segments.clear();
        state.is_being_cleared = false;
    }

    /// Decodes up to `most_chunks` of one segment after the head. Returns false if there was nothing to do.
    ///
    /// A helper stays with its segment, since a decoder is slow on a core whose cache lacks its window.
    pub fn help(&self, mut most_chunks: usize) -> bool {
        let Some(mut chunk) = self.pool.take() else { return false };
        let Some((number, mut text, priority)) = self.claim() else {
            self.pool.put_back(chunk);
            return false;
        };
        let rest = loop {
            let outcome = chunk.fill(&mut *text, priority);
            most_chunks -= 1;
            let is_wanted = {
                let state = &mut *self.state.lock();
                state.segments[number - state.passed].chunks.push_back(chunk);
                number > state.passed && !state.is_being_cleared && most_chunks > 0
            };
            chunk = match outcome {
                Ok(false) => match is_wanted.then(|| self.pool.take()).flatten() {
                    Some(chunk) => chunk,
                    None => break SegmentRest::Idle(text),
                },
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {
                    break SegmentRest::Blocked(text);
                }
                outcome => {
                    let end = outcome.map(|_| text.offset());
                    drop(text);
                    break SegmentRest::Ended(end);
                }
            };
        };
        let state = &mut *self.state.lock();
        let segment = &mut state.segments[number - state.passed];
        segment.window.take_if(|_| matches!(rest, SegmentRest::Ended(_)));
        segment.rest = rest;
        state.helpers -= 1;
        self.helper_left.notify_one();
        true
    }

    /// Takes the decoder of the earliest idle segment after the head, or of a new one, with that segment's number.
    fn claim(&self) -> Option<(usize, Box<dyn SegmentText>, DecoderPriority)> {
        let idle = |state: &QueueState| {
            (1..state.segments.len())
                .find(|&at| matches!(state.segments[at].rest, SegmentRest::Idle(_)))
        };
        let mut state = self.state.lock();
        if idle(&state).is_none() {
            drop(state);
            let mut segmenter = self.segmenter.lock();
            state = self.state.lock();
            if idle(&state).is_none()
                && state.segments.len() < SEGMENTS_PER_THREAD * self.pool.context.threads
            {
                if let Some((segmenter, expansion)) = segmenter.as_mut().zip(state.expansion) {
                    segmenter.note_expansion(expansion);
                }
                let segment = MutexGuard::unlocked(&mut state, || next_segment(&mut segmenter));
                state.segments.extend(segment);
            }
        }
        let at = idle(&state).filter(|_| !state.is_being_cleared)?;
        let (number, segment) = (state.passed + at, &mut state.segments[at]);
        if segment.window.is_none() {
            segment.window = Some(self.pool.windows.lease(segment.memory).ok()?);
        }
        let priority = DecoderPriority::Ahead { allowance: segment.memory };
        let SegmentRest::Idle(text) = replace(&mut segment.rest, SegmentRest::Taken) else {
            unreachable!("it was idle just now")
        };
        state.helpers += 1;
        Some((number, text, priority))
    }
}

/// Returns the next segment. A segmenter's failure is its last segment.
fn next_segment(segmenter: &mut Option<Box<dyn Segmenter>>) -> Option<QueuedSegment> {
    let (rest, memory, guess, checksum) = match segmenter.as_mut()?.next().transpose()? {
        Ok(Segment { text, memory, guess, checksum }) => {
            (SegmentRest::Idle(text), memory, guess, checksum)
        }
        Err(cause) => {
            *segmenter = None;
            (SegmentRest::Ended(Err(cause)), 0, None, None)
        }
    };
    Some(QueuedSegment { chunks: VecDeque::new(), rest, memory, window: None, guess, checksum })
}
