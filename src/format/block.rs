//! Records as they lie in memory.

use std::ops::Range;

use crate::sys::simd::word::{each_byte, non_digits};

/// Vector code may load this many bytes past the end of a block.
pub const PADDING: usize = 256;

/// Whole records, each with its terminator.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    /// The records, then at least [`PADDING`] bytes of no meaning.
    pub padded: &'a [u8],
    pub length: usize,
}

impl<'a> Block<'a> {
    pub fn text(self) -> &'a [u8] {
        &self.padded[..self.length]
    }
}

/// A record without its line ending.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// The record and any bytes after it. Searches are faster if the slice goes on after the record.
    pub padded: &'a [u8],
    pub length: usize,
}

impl<'a> Record<'a> {
    /// Makes a record with nothing after it.
    #[inline(always)]
    pub fn of(bytes: &'a [u8]) -> Self {
        Self { padded: bytes, length: bytes.len() }
    }

    #[inline(always)]
    pub fn at(block: Block<'a>, range: Range<usize>) -> Self {
        Self { padded: &block.padded[range.start..], length: range.end - range.start }
    }

    /// Counts the digits from the offset `at` on. Up to seven are counted with no branch on their number.
    #[inline(always)]
    pub fn digits(self, at: usize) -> usize {
        let word = self.padded[at..].first_chunk();
        let others = word.map_or(0, |&word| non_digits(u64::from_le_bytes(word) ^ each_byte(b'0')));
        match others {
            0 => self.bytes()[at..].iter().take_while(|byte| byte.is_ascii_digit()).count(),
            _ => (others.trailing_zeros() as usize / 8).min(self.length - at),
        }
    }

    /// Returns the record without its first `bytes`.
    #[inline(always)]
    pub fn after(self, bytes: usize) -> Self {
        Self { padded: &self.padded[bytes..], length: self.length - bytes }
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.padded[..self.length]
    }
}
