//! The buffer of compressed bytes that a decoder works on.

use std::io::{self, Read};
use std::ops::Range;

use crate::input::read::ByteStream;
use crate::sys::KIB;

const INPUT_SIZE: usize = 64 * KIB;

#[derive(Default)]
pub struct CompressedInput {
    /// The compressed bytes, or `None` once they have ended.
    source: Option<ByteStream>,
    /// The number of bytes that have been read from `source`.
    received: u64,
    buffer: Box<[u8]>,
    unread: Range<usize>,
    /// The error of `source`, which a decoder that reads through [`Read`] could not tell from damage.
    pub failure: Option<io::Error>,
}

impl CompressedInput {
    pub fn new(source: ByteStream) -> Self {
        Self { source: Some(source), buffer: vec![0; INPUT_SIZE].into(), ..Self::default() }
    }

    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    pub fn consume(&mut self, count: usize) {
        self.unread.start += count;
    }

    /// Returns the number of bytes that have been used up.
    pub fn consumed(&self) -> u64 {
        self.received - self.unread.len() as u64
    }

    /// Reads more bytes. Returns false at the end of the input.
    pub fn refill(&mut self) -> io::Result<bool> {
        let Some(source) = &mut self.source else { return Ok(false) };
        self.buffer.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        match source.read(&mut self.buffer[self.unread.end..])? {
            0 => self.source = None,
            read => {
                (self.unread.end, self.received) =
                    (self.unread.end + read, self.received + read as u64)
            }
        }
        Ok(self.source.is_some())
    }
}

impl Read for CompressedInput {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        match self.unread.is_empty().then(|| self.refill()) {
            Some(Err(cause)) if cause.kind() == io::ErrorKind::Interrupted => Err(cause),
            Some(Err(cause)) => Err(self.failure.insert(cause).kind().into()),
            _ => self.unread().read(into).inspect(|&read| self.consume(read)),
        }
    }
}
