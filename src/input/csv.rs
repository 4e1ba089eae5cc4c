//! The quoting of CSV: which delimiters and line ends count, and what a field holds.
//!
//! A quote opens only at the start of a field, and any other quote outside is data. So an inch sign
//! swallows no rows.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr;

use super::{Framing, Name};
use crate::error::{Error, ErrorKind, Result};
use crate::system::chunk::{Chunk, WIDTH, first_bits};
use crate::system::display::Excerpt;

/// Follows the quotes through a text, 64 bytes at a time, from the start of a record.
#[derive(Clone, Copy)]
pub struct Quoting {
    delimiter: u8,
    terminator: u8,
    /// All ones within quotes.
    inside: u64,
    /// 1 if a quote may open at the next byte.
    may_open: u64,
}

/// What a chunk has outside quotes.
pub struct Separators {
    pub delimiters: u64,
    pub ends: u64,
}

impl Quoting {
    pub fn new(delimiter: u8, terminator: u8) -> Self {
        Self { delimiter, terminator, inside: 0, may_open: 1 }
    }

    pub fn restart(&mut self) {
        (self.inside, self.may_open) = (0, 1);
    }

    pub fn is_inside(&self) -> bool {
        self.inside != 0
    }

    /// Passes the first `length` bytes of `text`, at least one, or 64 of them.
    #[inline(always)]
    pub fn step(&mut self, text: &[u8], length: usize) -> Separators {
        let (chunk, valid) = (Chunk::<4>::load(text), first_bits(length));
        let delimiters = chunk.equal_to(self.delimiter) & valid;
        let ends = chunk.equal_to(self.terminator) & valid;
        let (mut quotes, mut inside) = (chunk.equal_to(b'"') & valid, self.inside);
        while quotes != 0 {
            let toggled = running_parity(quotes) ^ self.inside;
            // A doubled quote closes and opens again.
            let stray = quotes & toggled & !((delimiters | ends | quotes) << 1 | self.may_open);
            if stray == 0 {
                inside = toggled;
                break;
            }
            quotes ^= stray & stray.wrapping_neg();
        }
        self.inside = (inside >> (WIDTH - 1)).wrapping_neg();
        self.may_open = (delimiters | ends | quotes) >> (length.min(WIDTH) - 1) & 1;
        Separators { delimiters: delimiters & !inside, ends: ends & !inside }
    }

    /// The offset of each chunk of `text`, with the ends of records in it.
    #[inline(always)]
    pub fn ends(&mut self, text: &[u8]) -> impl Iterator<Item = (usize, u64)> {
        (0..text.len()).step_by(WIDTH).map(|at| (at, self.step(&text[at..], text.len() - at).ends))
    }
}

/// Each bit is the parity of the bits up to it.
#[inline(always)]
fn running_parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, shift| bits ^ bits << shift)
}

/// Where the fields of a record lie, with their quotes.
#[derive(Clone)]
pub struct Cells<'a> {
    text: &'a [u8],
    length: usize,
    quoting: Quoting,
    /// Where the next field starts, and where the chunks so far end.
    start: usize,
    scanned: usize,
    /// Those of the last chunk that are not yet passed.
    delimiters: u64,
}

impl<'a> Cells<'a> {
    /// For the record `text[..length]`. It is faster if `text` goes on.
    #[inline(always)]
    pub fn new(text: &'a [u8], length: usize, delimiter: u8) -> Self {
        // A record has no end outside quotes.
        let quoting = Quoting::new(delimiter, delimiter);
        Self { text, length, quoting, start: 0, scanned: 0, delimiters: 0 }
    }
}

impl Iterator for Cells<'_> {
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        let Self { text, length, start, .. } = *self;
        while self.delimiters == 0 {
            let at = self.scanned;
            if at >= length {
                self.start = length + 1;
                return (start <= length).then_some(start..length);
            }
            self.delimiters = self.quoting.step(&text[at..], length - at).delimiters;
            self.scanned += WIDTH;
        }
        let end = self.scanned - WIDTH + self.delimiters.trailing_zeros() as usize;
        self.delimiters &= self.delimiters - 1;
        self.start = end + 1;
        Some(start..end)
    }
}

/// The value of `cell`, if it lies there in one piece.
#[inline(always)]
pub fn plain_value(cell: &[u8]) -> Option<&[u8]> {
    match cell {
        [b'"', value @ .., b'"'] if memchr(b'"', value).is_none() => Some(value),
        [b'"', ..] => None,
        _ => Some(cell),
    }
}

/// Gives `push` the value of a cell that starts with a quote, piece by piece. Returns whether the
/// cell ends with its closing quote.
pub fn unquote(cell: &[u8], mut push: impl FnMut(&[u8])) -> bool {
    let mut rest = &cell[1..];
    while let Some(quote) = memchr(b'"', rest) {
        if rest.get(quote + 1) != Some(&b'"') {
            push(&rest[..quote]);
            push(&rest[quote + 1..]);
            return quote + 1 == rest.len();
        }
        push(&rest[..=quote]);
        rest = &rest[quote + 2..];
    }
    push(rest);
    false
}

pub fn value(cell: &[u8]) -> Cow<'_, [u8]> {
    plain_value(cell).map(Cow::Borrowed).unwrap_or_else(|| {
        let mut value = Vec::with_capacity(cell.len());
        unquote(cell, |piece| value.extend_from_slice(piece));
        value.into()
    })
}

pub fn values(record: &[u8], delimiter: u8) -> impl Iterator<Item = Cow<'_, [u8]>> {
    Cells::new(record, record.len(), delimiter).map(|cell| value(&record[cell]))
}

/// Whether a quote that was left open has run on into a later line, up to the first quote there.
#[inline]
pub fn has_runaway_quote(record: &[u8], delimiter: u8, terminator: u8) -> bool {
    let has_run_away = |cell: &[u8]| {
        let cell = cell.trim_ascii_end();
        memchr(terminator, cell).is_some() && !unquote(cell, |_| ())
    };
    memchr(terminator, record).is_some()
        && Cells::new(record, record.len(), delimiter).any(|cell| has_run_away(&record[cell]))
}

/// False for an empty line, and an error for a record with a runaway quote.
pub fn is_sortable(record: &[u8], framing: Framing, name: &Name) -> Result<bool> {
    if framing.csv.is_some_and(|delimiter| has_runaway_quote(record, delimiter, framing.terminator))
    {
        let message = format!(
            "cannot sort {name}: a quote in the record {} is not closed; add the closing quote",
            Excerpt(record)
        );
        return Err(Error::new(ErrorKind::Invalid, message));
    }
    Ok(!framing.content(record).is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_and_fields_are_those_of_the_csv_crate_even_with_stray_quotes() {
        let mut random = fastrand::Rng::with_seed(5);
        let framing = Framing { csv: Some(b','), ..Framing::LINES };
        for _ in 0..20_000 {
            let alphabet = &b"\"\",,\naaaaaaaaaaaaaaaaaaaaaaaaaaaa"[..random.usize(6..33)];
            let text: Vec<u8> =
                (0..random.usize(..300)).map(|_| *random.choice(alphabet).unwrap()).collect();
            let (mut ours, mut start, mut at, mut cutter) = (Vec::new(), 0, 0, framing.cutter());
            while at < text.len() {
                let piece = &text[at..random.usize(at + 1..=text.len())];
                let end = cutter.first_end(piece);
                at += end.map_or(piece.len(), |end| end + 1);
                if end.is_some() || at == text.len() {
                    let record = &text[std::mem::replace(&mut start, at)..at - end.iter().len()];
                    let fields: Vec<Vec<u8>> = values(record, b',').map(Vec::from).collect();
                    ours.extend((!record.is_empty()).then_some(fields));
                }
            }
            let mut reader = ::csv::ReaderBuilder::new();
            let reader = reader.has_headers(false).flexible(true).from_reader(&text[..]);
            let fields = |record: ::csv::ByteRecord| record.iter().map(Vec::from).collect();
            let theirs: Vec<Vec<_>> = reader.into_byte_records().flatten().map(fields).collect();
            assert_eq!(ours, theirs, "{}", text.escape_ascii());
        }
    }
}
