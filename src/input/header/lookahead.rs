//! A buffer over the start of an input, whose bytes can be looked at before they are consumed.

use std::io::{self, Read};
use std::ops::Range;

use crate::context::Context;
use crate::error::Result;
use crate::format::Framing;
use crate::input::name::InputName;
use crate::input::read::{ByteStream, read_some};
use crate::sys::KIB;

/// An input is read in pieces of this size, so that a header of any length takes no memory.
pub const PIECE: usize = 4 * KIB;
/// The limit of the lookahead in bytes. A record that ends further ahead is not looked at.
const REACH: usize = 256 * KIB;

pub struct Lookahead<'a> {
    context: &'a Context,
    name: &'a InputName,
    reader: ByteStream,
    buffer: Vec<u8>,
    /// The number of bytes at the start of `buffer` that have been consumed.
    start: usize,
    has_ended: bool,
}

impl<'a> Lookahead<'a> {
    pub fn new(context: &'a Context, name: &'a InputName, reader: ByteStream) -> Self {
        Self { context, name, reader, buffer: Vec::new(), start: 0, has_ended: false }
    }

    /// Returns the bytes that have been read and not yet consumed.
    pub fn ahead(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// Consumes the next `bytes` bytes.
    pub fn pass(&mut self, bytes: usize) {
        self.start += bytes;
    }

    /// Makes only one read, so that a slow writer is never waited for in vain. Returns false at the end of the input.
    pub fn read_more(&mut self) -> Result<bool> {
        if !self.has_ended {
            self.context.monitor.proceed()?;
            self.buffer.drain(..std::mem::take(&mut self.start));
            let filled = self.buffer.len();
            self.buffer.resize(filled + PIECE, 0);
            let read = read_some(&mut self.reader, &mut self.buffer[filled..], self.name)?;
            self.buffer.truncate(filled + read);
            self.has_ended = read == 0;
        }
        Ok(!self.has_ended)
    }

    /// Returns the next line with its terminator, or at least `least` bytes of that line.
    /// The result is empty at the end of the input.
    pub fn line(&mut self, terminator: u8, least: usize) -> Result<&[u8]> {
        let end = |ahead: &[u8]| memchr::memchr(terminator, ahead).map(|at| at + 1);
        while end(self.ahead()).is_none() && self.ahead().len() < least && self.read_more()? {}
        Ok(&self.ahead()[..end(self.ahead()).unwrap_or(self.ahead().len())])
    }

    /// Returns the range, without the terminator, of the record that starts `from` bytes ahead.
    /// Returns `None` if there is no such record or it ends beyond [`REACH`].
    pub fn record(&mut self, from: usize, framing: Framing) -> Result<Option<Range<usize>>> {
        let (mut cutter, mut searched) = (framing.cutter(), from);
        while searched < REACH {
            let piece = self.ahead().get(searched..self.ahead().len().min(REACH)).unwrap_or(&[]);
            if let Some(end) = cutter.first_end(piece) {
                return Ok(Some(from..searched + end));
            }
            searched += piece.len();
            if searched < REACH && !self.read_more()? {
                return Ok(Some(from..searched).filter(|record| !record.is_empty()));
            }
        }
        Ok(None)
    }

    /// Returns a reader of all the bytes that have not been consumed.
    pub fn into_rest(mut self) -> ByteStream {
        let ahead = io::Cursor::new(self.buffer.split_off(self.start));
        // A terminal would wait for its end of input a second time.
        if self.has_ended { Box::new(ahead) } else { Box::new(ahead.chain(self.reader)) }
    }
}
