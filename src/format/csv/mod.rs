//! The quoting of CSV: which delimiters and line ends count, and what a field holds.
//!
//! A quote opens only at the start of a field, and any other quote outside is data. So an inch sign
//! swallows no rows.

pub mod columns;
pub mod row_ends;

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;

use memchr::memchr;

use super::framing::Framing;
use super::positional::PositionalFields;
use super::rules::{Boundary, Delimiter, RecordFileType, SyntaxRules};
use crate::error::{Error, ErrorKind, Result};
use crate::message::display::Excerpt;
use crate::sys::simd::chunk::{Chunk, WIDTH, first_bits};

pub const CSV_RULES: SyntaxRules = SyntaxRules {
    name: "csv",
    argument: None,
    help: "Read CSV, with a header in each input unless --header=0",
    boundary: Boundary::Row(CsvDialect::quoted(b',')),
    refuse_delimiter: |delimiter| {
        (delimiter == Delimiter::Blanks)
            .then_some("CSV is split at one byte; use -d ' ' for a space")
    },
    is_structured: true,
    has_holes: false,
    has_positions: true,
    is_self_describing: false,
    decodes_fields: true,
    has_unicode_escapes: false,
    can_be_joined: true,
    request_path: None,
    file_type: RecordFileType::Csv,
    parser: PositionalFields::parser,
};

pub const TSV_RULES: SyntaxRules = SyntaxRules {
    name: "tsv",
    argument: None,
    help: "The same, with tabs between cells and no quoting",
    boundary: Boundary::Row(CsvDialect::TSV),
    refuse_delimiter: |delimiter| {
        (delimiter != Delimiter::Byte(b'\t'))
            .then_some("--tsv is split at tabs; leave out -d, or use --csv with it")
    },
    is_structured: true,
    has_holes: false,
    has_positions: true,
    is_self_describing: false,
    decodes_fields: false,
    has_unicode_escapes: false,
    can_be_joined: true,
    request_path: None,
    file_type: RecordFileType::Other,
    parser: PositionalFields::parser,
};

/// How the cells of a table are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CsvDialect {
    pub delimiter: u8,
    pub style: CellStyle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellStyle {
    /// A cell may be in quotes, as in RFC 4180.
    Quoted,
    /// A cell may be in quotes, and a blank after a delimiter is no part of the cell.
    Padded,
    /// Quotes are data.
    Unquoted,
}

impl CsvDialect {
    pub const TSV: Self = Self { delimiter: b'\t', style: CellStyle::Unquoted };

    pub const fn quoted(delimiter: u8) -> Self {
        Self { delimiter, style: CellStyle::Quoted }
    }

    pub const fn padded(delimiter: u8) -> Self {
        Self { delimiter, style: CellStyle::Padded }
    }

    pub fn has_quotes(self) -> bool {
        self.style != CellStyle::Unquoted
    }

    /// Returns the cells of `record`, with their quotes.
    #[inline(always)]
    pub fn cells(self, record: &[u8]) -> impl Iterator<Item = &[u8]> {
        Cells::new(record, record.len(), self).map(|cell| &record[cell])
    }

    pub fn values(self, record: &[u8]) -> impl Iterator<Item = Cow<'_, [u8]>> {
        self.cells(record).map(move |cell| self.value(cell))
    }

    #[inline]
    pub fn value(self, cell: &[u8]) -> Cow<'_, [u8]> {
        let plain = if self.has_quotes() { plain_value(cell) } else { Some(cell) };
        plain.map(Cow::Borrowed).unwrap_or_else(|| {
            let mut value = Vec::with_capacity(cell.len());
            unquote(cell, |piece| value.extend_from_slice(piece));
            value.into()
        })
    }

    pub fn filled_cells(self, record: &[u8]) -> usize {
        self.values(record).filter(|value| !value.trim_ascii().is_empty()).count()
    }
}

/// Follows the quotes through a text, 64 bytes at a time, from the start of a record.
#[derive(Clone, Copy)]
pub struct Quoting {
    dialect: CsvDialect,
    terminator: u8,
    /// All ones if the next byte is within quotes, and otherwise 0.
    inside: u64,
    /// A carry bit, which is 1 if a quote may open at the next byte.
    may_open: u64,
    /// A carry bit, which is 1 if the last byte was a delimiter. It is kept up to date only for padded cells.
    may_pad: u64,
}

/// Bit masks of a chunk's separators outside quotes, and of two hints that its quotes may be misread.
pub struct Separators {
    pub delimiters: u64,
    pub ends: u64,
    /// The terminators within quotes.
    pub quoted_ends: u64,
    /// The closing quotes that no separator or quote follows in this chunk.
    pub loose_quotes: u64,
}

impl Quoting {
    #[inline(always)]
    pub fn new(dialect: CsvDialect, terminator: u8) -> Self {
        Self { dialect, terminator, inside: 0, may_open: 1, may_pad: 0 }
    }

    pub fn restart(&mut self) {
        (self.inside, self.may_open, self.may_pad) = (0, 1, 0);
    }

    pub fn is_inside(&self) -> bool {
        self.inside != 0
    }

    /// Consumes the first `length` bytes of `text`, at least 1 and at most 64, and returns their separators.
    #[inline(always)]
    pub fn step(&mut self, text: &[u8], length: usize) -> Separators {
        let chunk = Chunk::<4>::load(text);
        self.step_by(
            #[inline(always)]
            |byte| chunk.equal_to(byte),
            length,
        )
    }

    /// Takes a step like [`Self::step`], in a chunk where `equal_to` finds a byte.
    #[inline(always)]
    fn step_by(&mut self, equal_to: impl Fn(u8) -> u64, length: usize) -> Separators {
        let valid = first_bits(length);
        let (delimiters, ends) =
            (equal_to(self.dialect.delimiter) & valid, equal_to(self.terminator) & valid);
        let (mut quotes, last) = (equal_to(b'"') & valid, length.min(WIDTH) - 1);
        let mut starts = delimiters | ends;
        match self.dialect.style {
            CellStyle::Quoted => {}
            CellStyle::Unquoted => quotes = 0,
            CellStyle::Padded => {
                starts |= equal_to(b' ') & (delimiters << 1 | self.may_pad);
                self.may_pad = delimiters >> last & 1;
            }
        }
        if quotes | self.inside == 0 {
            self.may_open = starts >> last & 1;
            return Separators { delimiters, ends, quoted_ends: 0, loose_quotes: 0 };
        }
        let mut inside = self.inside;
        while quotes != 0 {
            let toggled = running_parity(quotes) ^ self.inside;
            // A doubled quote closes and opens again.
            let stray = quotes & toggled & !((starts | quotes) << 1 | self.may_open);
            if stray == 0 {
                inside = toggled;
                break;
            }
            quotes ^= stray & stray.wrapping_neg();
        }
        self.inside = (inside >> (WIDTH - 1)).wrapping_neg();
        self.may_open = (starts | quotes) >> last & 1;
        Separators {
            delimiters: delimiters & !inside,
            ends: ends & !inside,
            quoted_ends: ends & inside,
            loose_quotes: quotes & !inside & !((starts | quotes) >> 1),
        }
    }

    /// Consumes `text` at once if no quote is open and `text` has none. Returns whether it has done so.
    pub fn pass_unquoted(&mut self, text: &[u8]) -> bool {
        let is_unquoted = !self.is_inside() && memchr(b'"', text).is_none();
        if is_unquoted {
            // The state after unquoted text depends only on its last two bytes, which may be a delimiter and a blank.
            self.ends(&text[text.len().saturating_sub(2)..]).for_each(drop);
        }
        is_unquoted
    }

    /// Returns the offset of each chunk of `text`, with a bit mask of the record ends in that chunk.
    #[inline(always)]
    pub fn ends(&mut self, text: &[u8]) -> impl Iterator<Item = (usize, u64)> {
        (0..text.len()).step_by(WIDTH).map(|at| (at, self.step(&text[at..], text.len() - at).ends))
    }
}

/// Returns a word in which each bit is the parity of `bits` up to and including that bit.
#[inline(always)]
fn running_parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, shift| bits ^ bits << shift)
}

/// An iterator over the ranges of a record's cells, with their quotes.
#[derive(Clone)]
pub struct Cells<'a> {
    text: &'a [u8],
    length: usize,
    quoting: Quoting,
    /// The offset at which the next cell starts.
    start: usize,
    /// The offset at which the chunks scanned so far end.
    scanned: usize,
    /// A bit for each delimiter of the last chunk that is not yet consumed.
    delimiters: u64,
}

impl<'a> Cells<'a> {
    /// Starts on the record `text[..length]`. The scan is faster if `text` goes on after the record.
    #[inline(always)]
    pub fn new(text: &'a [u8], length: usize, dialect: CsvDialect) -> Self {
        // A record has no terminator outside quotes, so the delimiter can stand in for one.
        let quoting = Quoting::new(dialect, dialect.delimiter);
        Self { text, length, quoting, start: 0, scanned: 0, delimiters: 0 }
    }
}

impl Iterator for Cells<'_> {
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        let Self { text, length, mut start, .. } = *self;
        if self.quoting.dialect.style == CellStyle::Padded && (1..length).contains(&start) {
            start += usize::from(text[start] == b' ');
        }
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

    /// Counts the cells that are left, with no branch on where they end.
    #[inline(always)]
    fn count(mut self) -> usize {
        let mut ends = self.delimiters.count_ones() as usize;
        for at in (self.scanned..self.length).step_by(WIDTH) {
            let separators = self.quoting.step(&self.text[at..], self.length - at);
            ends += separators.delimiters.count_ones() as usize;
        }
        ends + usize::from(self.start <= self.length)
    }

    /// Skips cells quickly: a cell that ends in the current chunk costs only the clearing of a bit.
    #[inline(always)]
    fn nth(&mut self, mut passed: usize) -> Option<Range<usize>> {
        loop {
            while passed > 1 && self.delimiters & self.delimiters.wrapping_sub(1) != 0 {
                (self.delimiters, passed) = (self.delimiters & (self.delimiters - 1), passed - 1);
            }
            let cell = self.next()?;
            if passed == 0 {
                return Some(cell);
            }
            passed -= 1;
        }
    }
}

/// Returns the value of `cell`, if it lies there in one piece and so needs no copy.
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

/// Whether a quote that was left open has run on into a later line, up to the first quote there.
#[inline]
pub fn has_runaway_quote(record: &[u8], framing: Framing) -> bool {
    let has_run_away = |cell: &[u8]| {
        let cell = cell.trim_ascii_end();
        memchr(framing.terminator, cell).is_some() && !unquote(cell, |_| ())
    };
    memchr(framing.terminator, record).is_some()
        && framing.csv.is_some_and(|dialect| dialect.cells(record).any(has_run_away))
}

/// Returns the advice for a quote that is not closed.
pub fn quote_remedy(framing: Framing) -> &'static str {
    match framing.csv {
        Some(CsvDialect { delimiter: b'\t', .. }) => {
            "add the closing quote, or use --tsv if quotes are data"
        }
        _ => "add the closing quote, or use -d without --csv if quotes are data",
    }
}

/// Returns whether `sort` keeps `record`, which it does unless the line is empty. A runaway quote is an error.
pub fn is_sortable(record: &[u8], framing: Framing, name: &impl Display) -> Result<bool> {
    if has_runaway_quote(record, framing) {
        let (record, remedy) = (Excerpt(record), quote_remedy(framing).replace("-d", "-t"));
        let message =
            format!("cannot sort {name}: a quote in the record {record} is not closed; {remedy}");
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
        let dialect = CsvDialect::quoted(b',');
        let framing = Framing { csv: Some(dialect), ..Framing::LINES };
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
                    let fields: Vec<Vec<u8>> = dialect.values(record).map(Vec::from).collect();
                    let (mut cells, passed) =
                        (Cells::new(record, record.len(), dialect), random.usize(..=fields.len()));
                    (0..passed).for_each(|_| _ = cells.next());
                    assert_eq!(cells.count(), fields.len() - passed, "{}", record.escape_ascii());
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

    #[test]
    fn a_blank_after_each_delimiter_changes_no_value() {
        let mut random = fastrand::Rng::with_seed(6);
        let dialect = CsvDialect::padded(b',');
        for _ in 0..5000 {
            let value = |_| {
                Vec::from_iter((0..random.usize(..9)).filter_map(|_| random.choice(*b"\", \naa")))
            };
            let values = Vec::from_iter((0..30).map(value));
            let quote = |value: &Vec<u8>| match value.iter().all(|&byte| byte == b'a') {
                true => value.clone(),
                false => {
                    [b"\"", &bstr::ByteSlice::replace(&value[..], "\"", "\"\"")[..], b"\""].concat()
                }
            };
            let record = Vec::from_iter(values.iter().map(quote)).join(&b", "[..]);
            let mut cutter = Framing { csv: Some(dialect), ..Framing::LINES }.cutter();
            let (start, rest) = record.split_at(random.usize(..record.len()));
            assert_eq!([start, rest, b"\n"].map(|it| cutter.first_end(it)), [None, None, Some(0)]);
            assert_eq!(Vec::from_iter(dialect.values(&record)), values);

            let (mut cells, step) =
                (Cells::new(&record, record.len(), dialect), random.usize(1..20));
            let picked = std::iter::from_fn(|| Some(dialect.value(&record[cells.nth(step)?])));
            assert!(picked.eq(values.iter().skip(step).step_by(step + 1).map(Vec::as_slice)));
            assert_eq!([start, rest, b"\n"].map(|it| cutter.last_end(it)), [None, None, Some(0)]);
        }
    }
}
