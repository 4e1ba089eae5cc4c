//! Keeps a slice's output in memory until the slices before it are written.

use std::io::{self, Write};

use crate::error::{Error, Result};
use crate::run::writer::WRITE_SIZE;
use crate::sys::KIB;
use crate::sys::memory::pages::Pages;
use crate::sys::thread::turns::{Output, Turns};

/// The spare bytes at the end of a buffer, which let the last row be written whole.
pub const ROW_ROOM: usize = 64 * KIB;

/// One thread's output buffer for the slice that it is merging, or for the block that `select` is reading.
#[repr(align(128))]
pub struct SliceWriter<'a, 'o> {
    buffer: Pages,
    filled: usize,
    /// The value of `filled` at which the writer next checks whether its turn has come.
    next_look: usize,
    slice: u64,
    turns: &'a Turns<'a, Output<'o>>,
}

impl<'a, 'o> SliceWriter<'a, 'o> {
    pub fn new(buffer: Pages, turns: &'a Turns<'a, Output<'o>>) -> Self {
        buffer.prefer_huge_pages();
        Self { buffer, filled: 0, next_look: WRITE_SIZE, slice: 0, turns }
    }

    pub fn begin(&mut self, slice: u64) {
        self.slice = slice;
    }

    /// Lets `write` add one row. Once the slice's turn has come, rows are written out while they are still in the cache. If the
    /// buffer is full, this waits for the turn.
    #[inline(always)]
    pub fn write_row(&mut self, write: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<()> {
        write(self).map_err(|cause| Error::io("write a row", cause))?;
        if self.filled < self.next_look {
            return Ok(());
        }
        let full = self.buffer.len() - ROW_ROOM;
        self.next_look = (self.filled + WRITE_SIZE).min(full);
        if self.filled >= full || self.turns.is_due(self.slice) { self.drain() } else { Ok(()) }
    }

    /// Waits until all earlier slices are written.
    pub fn wait_for_turn(&self) -> Result<()> {
        self.turns.take(self.slice).map(drop)
    }

    pub fn finish(&mut self) -> Result<()> {
        self.drain()?;
        self.turns.take(self.slice)?.pass();
        Ok(())
    }

    fn drain(&mut self) -> Result<()> {
        self.next_look = WRITE_SIZE;
        match std::mem::take(&mut self.filled) {
            0 => Ok(()),
            filled => self.buffer[..filled]
                .chunks(WRITE_SIZE)
                .try_for_each(&mut **self.turns.take(self.slice)?),
        }
    }

    #[cold]
    fn write_through(&mut self, bytes: &[u8]) -> Result<()> {
        self.drain()?;
        (self.turns.take(self.slice)?)(bytes)
    }
}

impl Write for SliceWriter<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline(always)]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        let Some(room) = self.buffer.get_mut(self.filled..self.filled + bytes.len()) else {
            return self.write_through(bytes).map_err(io::Error::other);
        };
        match (bytes.first_chunk::<8>(), bytes.last_chunk::<8>()) {
            // Two words that overlap are copied in less time than a call takes.
            (Some(first), Some(last)) if bytes.len() <= 16 => {
                room[..8].copy_from_slice(first);
                room[bytes.len() - 8..].copy_from_slice(last);
            }
            _ => room.copy_from_slice(bytes),
        }
        self.filled += bytes.len();
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
