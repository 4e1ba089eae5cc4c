//! The bytes that one thread has written to one partition.
//!
//! A stripe is written a chunk at a time, between the chunks of all other partitions. It lies in a few stretches of its
//! spill that grow with it, so the page cache joins its chunks, and it comes back from the disk in large reads.

use std::ops::Range;
use std::sync::Arc;

use rapidhash::v3::rapidhash_v3;

use crate::error::{Error, Result};
use crate::store::spill::Spill;

/// The number of chunks in a stripe's first stretches.
const LEAST_STRETCH: u64 = 4;

pub struct Stripe {
    spill: Arc<Spill>,
    /// The offset in the spill of each stretch. Their sizes follow from `chunk`.
    stretches: Vec<u64>,
    /// The unwritten offsets of the last stretch.
    room: Range<u64>,
    pub bytes: u64,
    pub entries: u64,
    checksum: u64,
    chunk: u32,
}

impl Stripe {
    pub fn new(spill: Arc<Spill>, chunk: usize) -> Self {
        let (stretches, chunk) = (Vec::new(), chunk as u32);
        Self { spill, stretches, room: 0..0, bytes: 0, entries: 0, checksum: 0, chunk }
    }

    /// Returns the size of the stretch that follows the first `before` bytes.
    fn stretch_size(&self, before: u64) -> u64 {
        let chunk = u64::from(self.chunk);
        (before / 2 / chunk).max(LEAST_STRETCH) * chunk
    }

    /// Appends a whole chunk, or the shorter last one.
    pub fn append(&mut self, chunk: &[u8]) -> Result<()> {
        if self.room.is_empty() {
            let size = self.stretch_size(self.bytes);
            let start = self.spill.reserve(size as usize)?;
            self.stretches.push(start);
            self.room = start..start + size;
        }
        self.checksum = with_chunk(self.checksum, chunk);
        self.spill.write_at(chunk, self.room.start)?;
        self.room.start += chunk.len() as u64;
        self.bytes += chunk.len() as u64;
        Ok(())
    }

    /// Returns the offsets in the spill that have been written, in order.
    fn written(&self) -> impl Iterator<Item = Range<u64>> {
        self.stretches.iter().scan(0, |before, &start| {
            let size = self.stretch_size(*before).min(self.bytes - *before);
            *before += size;
            Some(start..start + size)
        })
    }

    /// Returns a function that fills a buffer with the next bytes, and returns how many there were. The call that
    /// reads the last byte fails if any byte was damaged. A buffer must take whole chunks, or all that is left.
    pub fn reader(&self) -> impl FnMut(&mut [u8]) -> Result<usize> {
        let (mut stretches, mut unread, mut left, mut sum) = (self.written(), 0..0, self.bytes, 0);
        move |buffer| {
            let mut filled = 0;
            while filled < buffer.len() && left > 0 {
                if unread.is_empty() {
                    unread = stretches.next().expect("the stretches hold every byte");
                }
                let length = (unread.end - unread.start).min((buffer.len() - filled) as u64);
                let piece = &mut buffer[filled..][..length as usize];
                self.spill.read_at(piece, unread.start)?;
                sum = piece.chunks(self.chunk as usize).fold(sum, with_chunk);
                (unread.start, left, filled) =
                    (unread.start + length, left - length, filled + piece.len());
            }
            if left == 0 && sum != self.checksum { Err(self.damaged()) } else { Ok(filled) }
        }
    }

    pub fn damaged(&self) -> Error {
        self.spill.damaged()
    }

    pub fn read_ahead(&self) {
        self.written().for_each(|range| self.spill.read_ahead(range));
    }

    pub fn free(&self) {
        let chunk = u64::from(self.chunk);
        for Range { start, end } in self.written() {
            self.spill.discard(start..start + (end - start).next_multiple_of(chunk));
        }
    }
}

/// Adds `chunk` to a checksum. The hash is twice as fast as a CRC, and the mixing shows chunks that have changed places.
fn with_chunk(checksum: u64, chunk: &[u8]) -> u64 {
    checksum.wrapping_mul(3).rotate_left(1) ^ rapidhash_v3(chunk)
}
