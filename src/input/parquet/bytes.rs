//! Bytes that are taken in order from a file or from memory, and the leased buffers that hold them.

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use super::fault::{ParquetFault, ParquetResult, damaged};
use crate::format::Record;
use crate::input::read::ReadAt;
use crate::sys::memory::budget::{Budget, Lease};
use crate::sys::memory::pages::Pages;

/// Every buffer has this many bytes after its content, so that loads and copies can have a fixed size.
pub const SLACK: usize = 256;

/// Leases `bytes` for `what`, which a refusal names.
pub fn lease(budget: &Budget, what: &'static str, bytes: usize) -> ParquetResult<Lease> {
    budget.lease_for_heap(bytes).map_err(|_| Box::new(ParquetFault::Memory(what, bytes)))
}

/// A buffer that takes no memory until it is needed, and grows as far as the budget allows.
pub struct GrowingBuffer {
    budget: Budget,
    /// What the buffer holds, which a refusal names.
    content: &'static str,
    pages: Option<Pages>,
}

impl GrowingBuffer {
    pub fn new(budget: &Budget, content: &'static str) -> Self {
        Self { budget: budget.clone(), content, pages: None }
    }

    /// Makes room for `bytes` and the [`SLACK`] after them. The first `kept` bytes stay.
    #[inline(always)]
    pub fn reserve(&mut self, bytes: usize, kept: usize) -> ParquetResult<()> {
        if bytes.saturating_add(SLACK) <= self.len() { Ok(()) } else { self.grow(bytes, kept) }
    }

    #[cold]
    fn grow(&mut self, bytes: usize, kept: usize) -> ParquetResult<()> {
        let size = bytes.saturating_add(SLACK).max(self.len() + self.len() / 8);
        let old = self.pages.take().filter(|_| kept > 0);
        let mut pages = Pages::new(&self.budget, size)
            .map_err(|_| Box::new(ParquetFault::Memory(self.content, bytes)))?;
        old.inspect(|old| pages[..kept].copy_from_slice(&old[..kept]));
        self.pages = Some(pages);
        Ok(())
    }

    /// Returns the first `count` words of the buffer.
    pub fn words(&self, count: usize) -> &[u32] {
        bytemuck::try_cast_slice(&self[..count * size_of::<u32>()]).unwrap_or_default()
    }
}

impl Deref for GrowingBuffer {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.pages.as_deref().unwrap_or_default()
    }
}

impl DerefMut for GrowingBuffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        self.pages.as_deref_mut().unwrap_or_default()
    }
}

/// Bytes that can be looked at before they are consumed.
pub trait ByteSource {
    /// Returns at least the next `wanted` bytes, or all that are left. Half of the [`SLACK`] follows them.
    fn ahead(&mut self, wanted: usize) -> ParquetResult<Record<'_>>;

    /// Consumes bytes that [`Self::ahead`] has shown, and returns them with what follows.
    fn consume(&mut self, count: usize) -> Record<'_>;

    /// Consumes the next `count` bytes, and fails if there are fewer.
    #[inline(always)]
    fn take(&mut self, count: usize) -> ParquetResult<Record<'_>> {
        if self.ahead(count)?.length < count {
            return Err(damaged("something ends too early"));
        }
        Ok(self.consume(count))
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self) -> ParquetResult<[u8; N]> {
        Ok(*self.take(N)?.padded.first_chunk().expect("so many bytes were taken"))
    }

    /// Consumes a number with 7 bits in each byte, the lowest first.
    fn varint(&mut self) -> ParquetResult<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let [byte] = self.array()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(damaged("a number is too long"))
    }

    /// Consumes a varint whose lowest bit is its sign.
    fn zigzag(&mut self) -> ParquetResult<i64> {
        self.varint().map(|bits| (bits >> 1) as i64 ^ -((bits & 1) as i64))
    }
}

/// Bytes that are in memory as a whole.
pub struct HeldBytes {
    buffer: GrowingBuffer,
    unread: Range<usize>,
}

impl HeldBytes {
    pub fn new(budget: &Budget) -> Self {
        Self { buffer: GrowingBuffer::new(budget, "page"), unread: 0..0 }
    }

    /// Replaces the content with `length` bytes, which the caller fills in.
    pub fn reset(&mut self, length: usize) -> ParquetResult<&mut [u8]> {
        self.buffer.reserve(length, 0)?;
        self.unread = 0..length;
        Ok(&mut self.buffer[..length])
    }

    /// Replaces the content with the next `length` bytes of `source`.
    pub fn fill(&mut self, source: &mut impl ByteSource, length: usize) -> ParquetResult<()> {
        let mut rest = self.reset(length)?;
        while !rest.is_empty() {
            let count = source.ahead(1)?.length.clamp(1, rest.len());
            let piece = rest.split_off_mut(..count).expect("the rest is as long");
            piece.copy_from_slice(source.take(count)?.bytes());
        }
        Ok(())
    }
}

impl ByteSource for HeldBytes {
    #[inline(always)]
    fn ahead(&mut self, _: usize) -> ParquetResult<Record<'_>> {
        Ok(Record { padded: &self.buffer[self.unread.start..], length: self.unread.len() })
    }

    #[inline(always)]
    fn consume(&mut self, length: usize) -> Record<'_> {
        self.unread.start += length;
        Record { padded: &self.buffer[self.unread.start - length..], length }
    }
}

/// Reads a range of a file in order, through a buffer of fixed size. No more than that can be looked at.
pub struct FileCursor {
    pub file: Arc<dyn ReadAt>,
    buffer: Vec<u8>,
    /// The offsets in the file of the bytes in the buffer.
    held: Range<u64>,
    /// The offsets in the file of the bytes that are left.
    pub unread: Range<u64>,
}

impl FileCursor {
    pub fn new(file: Arc<dyn ReadAt>, unread: Range<u64>, buffer_size: usize) -> Self {
        Self { file, buffer: vec![0; buffer_size + SLACK], held: 0..0, unread }
    }

    pub fn left(&self) -> u64 {
        self.unread.end - self.unread.start
    }

    /// Passes over the next `count` bytes without reading them, and returns their offsets.
    pub fn skip(&mut self, count: u64) -> ParquetResult<Range<u64>> {
        if count > self.left() {
            return Err(damaged("a length points beyond the end"));
        }
        self.unread.start += count;
        Ok(self.unread.start - count..self.unread.start)
    }

    /// Fills `into` with the next bytes, past the buffer.
    pub fn read(&mut self, into: &mut [u8]) -> ParquetResult<()> {
        let start = self.skip(into.len() as u64)?.start;
        Ok(self.file.read_at(into, start)?)
    }

    #[cold]
    fn refill(&mut self) -> ParquetResult<()> {
        let length = self.left().min((self.buffer.len() - SLACK) as u64);
        self.held = 0..0;
        self.file.read_at(&mut self.buffer[..length as usize], self.unread.start)?;
        self.held = self.unread.start..self.unread.start + length;
        Ok(())
    }
}

impl ByteSource for FileCursor {
    #[inline]
    fn ahead(&mut self, wanted: usize) -> ParquetResult<Record<'_>> {
        let Range { start, end } = self.unread;
        if start < self.held.start || end.min(start + wanted as u64) > self.held.end {
            self.refill()?;
        }
        let length = (end.min(self.held.end) - start) as usize;
        Ok(Record { padded: &self.buffer[(start - self.held.start) as usize..], length })
    }

    #[inline]
    fn consume(&mut self, length: usize) -> Record<'_> {
        let start = (self.unread.start - self.held.start) as usize;
        self.unread.start += length as u64;
        Record { padded: &self.buffer[start..], length }
    }
}
