//! Where one record ends and the next begins.

use memchr::{memchr, memchr_iter, memrchr};

/// How bytes are cut into records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Framing {
    /// Ends a line, in the input and the output.
    pub terminator: u8,
    /// Takes every byte as it is, a BOM included.
    pub raw: bool,
    /// Whitespace ends a record too, and no record is empty.
    pub words: bool,
}

impl Framing {
    /// Whether a carriage return before the terminator is no part of the key.
    pub fn strips_return(self) -> bool {
        !self.raw && !self.words && self.terminator == b'\n'
    }

    #[inline(always)]
    pub fn is_end(self, byte: u8) -> bool {
        (byte == self.terminator) | (self.words & matches!(byte, b' ' | b'\t'..=b'\r'))
    }

    pub fn first_end(self, bytes: &[u8]) -> Option<usize> {
        if self.words {
            bytes.iter().position(|&byte| self.is_end(byte))
        } else {
            memchr(self.terminator, bytes)
        }
    }

    pub fn last_end(self, bytes: &[u8]) -> Option<usize> {
        if self.words {
            bytes.iter().rposition(|&byte| self.is_end(byte))
        } else {
            memrchr(self.terminator, bytes)
        }
    }

    pub fn count_lines(self, bytes: &[u8]) -> u64 {
        memchr_iter(self.terminator, bytes).count() as u64
    }

    /// How many records end in `text`, empty lines included.
    pub fn count_records(self, text: &[u8]) -> u64 {
        if !self.words {
            return self.count_lines(text);
        }
        let ends_word = |(&byte, &next)| u32::from(!self.is_end(byte) & self.is_end(next));
        text.iter().zip(text.iter().skip(1)).map(ends_word).sum::<u32>().into()
    }
}
