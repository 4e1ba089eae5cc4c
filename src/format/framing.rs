//! Where one record ends and the next begins.

use memchr::{memchr, memchr_iter, memrchr};

use super::block::Record;
use super::csv::{CsvDialect, Quoting};

/// The byte order mark of UTF-8.
pub const BOM: &[u8] = b"\xef\xbb\xbf";

/// Whether `byte` parts words. Unlike [`u8::is_ascii_whitespace`], this includes the vertical tab and has no branch.
#[inline(always)]
pub fn is_whitespace(byte: u8) -> bool {
    (byte == b' ') | (byte.wrapping_sub(b'\t') <= b'\r' - b'\t')
}

/// How bytes are cut into records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Framing {
    /// The byte that ends a line, in the input and the output.
    pub terminator: u8,
    /// Whether every byte is taken as it is, a BOM included.
    pub raw: bool,
    /// Whether whitespace ends a record too, in which case no record is empty.
    pub words: bool,
    /// How the cells of CSV or TSV are written. A terminator within quotes ends no record.
    pub csv: Option<CsvDialect>,
    /// Whether NULs before a record are a hole that a truncated file was left with, and so no part of the record.
    pub has_holes: bool,
    /// Whether a line that starts with `#` is a *directive*, which is no record and may name the fields of those after it.
    pub has_directives: bool,
}

impl Framing {
    pub const LINES: Self = Self {
        terminator: b'\n',
        raw: false,
        words: false,
        csv: None,
        has_holes: false,
        has_directives: false,
    };
    pub const RAW_LINES: Self = Self { raw: true, ..Self::LINES };

    pub fn zero_terminated(self, is_zero_terminated: bool) -> Self {
        Self { terminator: if is_zero_terminated { 0 } else { b'\n' }, ..self }
    }

    /// Whether a carriage return before the terminator is no part of the key.
    pub fn strips_return(self) -> bool {
        !self.raw && !self.words && self.terminator == b'\n'
    }

    /// Returns `record` without a final carriage return, if this framing strips one.
    #[inline(always)]
    pub fn content(self, record: &[u8]) -> &[u8] {
        record.strip_suffix(b"\r").filter(|_| self.strips_return()).unwrap_or(record)
    }

    /// Whether a carriage return was stripped from `record`, which must lie in its block.
    #[inline(always)]
    pub fn has_return(self, record: Record) -> bool {
        self.strips_return() & (record.padded[record.length] == b'\r')
    }

    /// Returns `record` as it is printed, with the carriage return that was stripped from it.
    #[inline(always)]
    pub fn with_return(self, record: Record<'_>) -> Record<'_> {
        Record { length: record.length + usize::from(self.has_return(record)), ..record }
    }

    /// Returns the length of the *lead*, the bytes at the start of `record` that are no part of it: the byte order
    /// marks of files that were joined, and the NULs of a hole.
    #[inline]
    pub fn lead(self, record: &[u8]) -> usize {
        let mut rest = record;
        loop {
            rest = match rest {
                [0xef, 0xbb, 0xbf, rest @ ..] if !self.raw => rest,
                [0, rest @ ..] if self.has_holes => rest,
                _ => return record.len() - rest.len(),
            }
        }
    }

    #[inline(always)]
    pub fn is_directive(self, line: &[u8]) -> bool {
        self.has_directives && line.starts_with(b"#")
    }

    /// Returns the length of `text` without the [lead](Self::lead) of the record that follows it.
    pub fn before_lead(self, mut text: &[u8]) -> usize {
        while let Some(rest) =
            text.strip_suffix(BOM).or(text.strip_suffix(&[0]).filter(|_| self.has_holes))
        {
            text = rest;
        }
        text.len()
    }

    #[inline(always)]
    fn is_end(self, byte: u8) -> bool {
        (byte == self.terminator) | (self.words & is_whitespace(byte))
    }

    /// Returns the offset of the first byte that ends a record, ignoring quotes.
    pub fn first_end(self, bytes: &[u8]) -> Option<usize> {
        if self.words {
            bytes.iter().position(|&byte| self.is_end(byte))
        } else {
            memchr(self.terminator, bytes)
        }
    }

    fn last_end(self, bytes: &[u8]) -> Option<usize> {
        if self.words {
            bytes.iter().rposition(|&byte| self.is_end(byte))
        } else {
            memrchr(self.terminator, bytes)
        }
    }

    pub fn quoting(self) -> Option<Quoting> {
        self.csv.filter(|it| it.has_quotes()).map(|dialect| Quoting::new(dialect, self.terminator))
    }

    /// Returns a cutter for a text that begins at the start of a record.
    pub fn cutter(self) -> RecordCutter {
        RecordCutter { framing: self, quoting: self.quoting() }
    }

    pub fn count_lines(self, bytes: &[u8]) -> u64 {
        memchr_iter(self.terminator, bytes).count() as u64
    }

    /// Returns how many records end in `text`, empty lines included.
    pub fn count_records(self, text: &[u8]) -> u64 {
        if let Some(mut quoting) = self.quoting().filter(|_| memchr(b'"', text).is_some()) {
            return quoting.ends(text).map(|(_, ends)| u64::from(ends.count_ones())).sum();
        }
        if !self.words {
            return self.count_lines(text);
        }
        let ends_word = |(&byte, &next)| u32::from(!self.is_end(byte) & self.is_end(next));
        text.iter().zip(text.iter().skip(1)).map(ends_word).sum::<u32>().into()
    }
}

/// Finds the ends of records in a text that comes piece by piece.
#[derive(Clone, Copy)]
pub struct RecordCutter {
    framing: Framing,
    quoting: Option<Quoting>,
}

impl RecordCutter {
    /// Consumes `piece` up to its first record end and returns that offset. With no end, it consumes all of `piece`.
    #[inline(always)]
    pub fn first_end(&mut self, piece: &[u8]) -> Option<usize> {
        let Some(quoting) = &mut self.quoting else { return self.framing.first_end(piece) };
        let (at, ends) = quoting.ends(piece).find(|(_, ends)| *ends != 0)?;
        quoting.restart();
        Some(at + ends.trailing_zeros() as usize)
    }

    /// Consumes all of `piece`, and returns the offset of the last record end in it.
    pub fn last_end(&mut self, piece: &[u8]) -> Option<usize> {
        let Some(quoting) = &mut self.quoting else { return self.framing.last_end(piece) };
        if quoting.pass_unquoted(piece) {
            return self.framing.last_end(piece);
        }
        let later = |last, next: (usize, u64)| if next.1 == 0 { last } else { next };
        let (at, ends) = quoting.ends(piece).fold((0, 0), later);
        Some(at + ends.checked_ilog2()? as usize)
    }

    pub fn is_within_quotes(&self) -> bool {
        self.quoting.is_some_and(|quoting| quoting.is_inside())
    }
}
