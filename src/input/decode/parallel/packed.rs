//! A compressed file, and the segments of it that the usual decoder serves.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::segment::SegmentText;
use crate::input::decode::codec::Codec;
use crate::input::decode::decoder::{Decoder, DecoderOrigin, DecoderPriority};
use crate::input::decode::inflate::AccessPoint;
use crate::input::read::{ByteStream, ReadAt, Section};
use crate::sys::KIB;

/// The number of bytes that a search for a magic number reads at a time.
const SEARCH_SIZE: usize = 32 * KIB;

pub struct PackedFile {
    pub origin: DecoderOrigin,
    pub bytes: Arc<dyn ReadAt>,
    /// The offsets of the compressed bytes.
    pub range: Range<u64>,
    /// The codec of the first member.
    pub codec: Codec,
    /// The memory that a decoder is expected to need.
    pub memory: usize,
}

impl PackedFile {
    /// Returns the bytes of text that a segment usually holds. A zstd frame or an xz block holds several windows.
    pub fn usual_segment(&self) -> usize {
        self.origin.context.tuning.segment_size
            * match self.codec {
                Codec::Gzip | Codec::Bzip2 => 1,
                Codec::Zstd | Codec::Lz4 => 4,
                Codec::Xz => 12,
            }
    }

    pub fn section(&self, range: Range<u64>) -> Section {
        let end = range.end.min(self.range.end);
        Section { handle: self.bytes.clone(), unread: range.start.min(end)..end }
    }

    /// Reads `buffer.len()` bytes, or fewer at the end of the file.
    pub fn read_up_to<'b>(&self, buffer: &'b mut [u8], offset: u64) -> io::Result<&'b [u8]> {
        let length = self.range.end.saturating_sub(offset).min(buffer.len() as u64) as usize;
        self.bytes.read_at(&mut buffer[..length], offset).map(|()| &buffer[..length])
    }

    /// Shows `find` the bytes from `starts.start` on with their offset, until it finds something or `starts` is used
    /// up. Each piece repeats the last `overlap` bytes of the one before.
    pub fn search<T>(
        &self,
        starts: Range<u64>,
        overlap: usize,
        mut find: impl FnMut(&[u8], u64) -> Option<T>,
    ) -> io::Result<Option<T>> {
        let mut buffer = [0; SEARCH_SIZE];
        for offset in (starts.start..starts.end.min(self.range.end)).step_by(SEARCH_SIZE - overlap)
        {
            self.origin.context.monitor.proceed().map_err(io::Error::other)?;
            if let found @ Some(_) = find(self.read_up_to(&mut buffer, offset)?, offset) {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// Returns the text of the members from `start` on.
    pub fn text_from(&self, start: u64) -> DecodedPart {
        self.text_of(Box::new(self.section(start..self.range.end)), start)
    }

    /// Returns the text of `bytes`, which stand for those of the file from `start` on.
    pub fn text_of(&self, bytes: ByteStream, start: u64) -> DecodedPart {
        let decoder = Decoder::new(self.origin.clone(), self.codec, bytes);
        DecodedPart { decoder, start, left: u64::MAX }
    }
}

pub struct DecodedPart {
    pub decoder: Decoder,
    start: u64,
    /// The most bytes of text that are still to come.
    pub left: u64,
}

impl SegmentText for DecodedPart {
    fn read(&mut self, text: &mut [u8], priority: DecoderPriority) -> io::Result<usize> {
        let length = self.left.min(text.len() as u64) as usize;
        self.decoder.priority = priority;
        io::Read::read(&mut self.decoder, &mut text[..length])
            .inspect(|&read| self.left -= read as u64)
    }

    fn offset(&self) -> u64 {
        self.start + self.decoder.consumed()
    }

    fn access_point(&mut self) -> Option<AccessPoint> {
        self.decoder.access_point()
    }
}
