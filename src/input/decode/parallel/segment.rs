//! What the codecs must offer, so that their files can be decoded in parallel.

use std::io;

use crate::input::decode::decoder::DecoderPriority;
use crate::input::decode::inflate::AccessPoint;

/// The decoder of one segment.
pub trait SegmentText: Send {
    /// Decodes more text, or returns 0 at the end. Fails with `WouldBlock` if it needs a higher priority to go on.
    fn read(&mut self, text: &mut [u8], priority: DecoderPriority) -> io::Result<usize>;

    /// Returns the offset in the file that decoding has reached.
    fn offset(&self) -> u64;

    /// Returns an access point if decoding could start anew from here. If not, a later read may stop at one.
    fn access_point(&mut self) -> Option<AccessPoint> {
        None
    }
}

pub struct Segment {
    pub text: Box<dyn SegmentText>,
    /// The memory that the decoder is expected to lease.
    pub memory: usize,
    /// The offset of the start, if that is a guess. A guess counts only if the segment before ends there.
    pub guess: Option<u64>,
    /// The checksum of all the file's text up to the end of this segment, if an earlier pass has noted it.
    pub checksum: Option<u32>,
}

impl Segment {
    pub fn new(text: impl SegmentText + 'static, memory: usize) -> Self {
        Self { text: Box::new(text), memory, guess: None, checksum: None }
    }
}

/// Cuts a file into segments, in order.
pub trait Segmenter: Send {
    /// Returns the next segment. There is none at the end of the file, or if there is no guess of where it starts.
    fn next(&mut self) -> io::Result<Option<Segment>>;

    /// Makes a segmenter that guesses go on from `offset`, where a segment has really ended.
    fn correct(&mut self, _offset: u64) {}

    /// Tells the segmenter how many bytes of text each byte of the file has held so far.
    fn note_expansion(&mut self, _expansion: f64) {}

    /// Returns whether its segments are whole members. Those check their own text, and fail in just the words that
    /// a single decoder would.
    fn keeps_members_whole(&self) -> bool {
        false
    }
}
