//! The orders of `sort`. Each line becomes, once, an *entry* that compares as plain bytes.
//!
//! ```text
//! entry = code*  line                        ties go by the whole line
//!       | code*  code of the line            ties go by the whole line, reversed
//!       | code+  padding  position  line     ties keep their order
//! ```
//!
//! A key that is plain bytes is not stored twice: `line` keeps only its first byte, and the rest
//! comes back from its code. The order of ties is unchanged: the bytes up to and including that first byte
//! are enough to tell where the key starts, so no such prefix of a line is a proper prefix of another.

mod code;
mod columns;
mod encoder;
mod explain;
mod fields;
mod json;
mod key;
mod scan;
mod spec;

use std::cmp::Ordering;
use std::io::{self, Write};
use std::iter::repeat;

use self::code::Code;
pub use self::code::number::decimal_code;
pub use self::encoder::EntryEncoder;
use self::json::parse_path_key;
use self::key::{KeyRule, KeySource, SortKey};
pub use self::spec::{KeyPosition, Letters, SortKeySpec, take_number};
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Framing, JsonPath, Record};
use crate::input::Note;
use crate::message::wording::either;
use crate::run::bytes::COLUMN;

/// A sort order as the user asks for it, before it is checked.
#[derive(Clone, Debug, Default)]
pub struct OrderSpec {
    pub keys: Vec<SortKeySpec>,
    /// The letters for keys that have none of their own, or for the whole line if there are no
    /// keys. `r` also reverses ties.
    pub letters: Letters,
    pub separator: Option<u8>,
    /// The framing of the CSV records, if the keys are the values of columns.
    pub csv: Option<Framing>,
    /// The path of each key, if the records are JSON.
    pub paths: Vec<JsonPath>,
    pub is_stable: bool,
    pub is_unique: bool,
    /// How many lines are wanted, unless all are.
    pub limit: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Ties {
    Ascending,
    Descending,
    InputOrder,
}

/// A checked sort order, which encodes lines as entries.
#[derive(Clone)]
pub struct SortOrder {
    keys: Vec<SortKey>,
    ties: Ties,
    /// The index of the key that is cut out of the stored line and restored from its code.
    cut: Option<usize>,
    /// Whether only the first of the lines with equal keys is wanted.
    pub is_unique: bool,
    limit: Option<u64>,
}

impl OrderSpec {
    /// Sets the keys from their `texts`, which are paths if the records are JSON, and otherwise for `parse` to read.
    pub fn parse_keys(
        &mut self,
        texts: &[String],
        is_json: bool,
        parse: impl Fn(&str) -> Result<SortKeySpec, String>,
    ) -> Result<()> {
        for text in texts {
            let refuse = |why| SortKeySpec::refuse(text, why);
            if is_json {
                let (key, path) = parse_path_key(text).map_err(refuse)?;
                self.keys.push(key);
                self.paths.push(path);
            } else {
                self.keys.push(parse(text).map_err(refuse)?);
            }
        }
        Ok(())
    }

    /// Returns the keys that are compared, each with the letters that apply to it.
    fn settled_keys(&self) -> impl Iterator<Item = SortKeySpec> {
        let is_by_bytes = self.letters.with('r', false).is_empty() && self.csv.is_none();
        let needs_a_key = self.keys.is_empty() && !is_by_bytes;
        let keys = self.keys.iter().copied().chain(needs_a_key.then(SortKeySpec::default));
        keys.map(|mut key| {
            key.extent.separator = self.separator;
            key.inheriting(self.letters)
        })
    }

    /// Checks the spec and compiles it into an order. `draw_salt` is called only if a key is in random order.
    pub fn settle(&self, draw_salt: impl FnOnce() -> Result<u64>) -> Result<SortOrder> {
        if let Some((one, other)) = self.settled_keys().find_map(|key| key.letters.conflict()) {
            let letters =
                either(format_args!("-{one} and -{other}"), format_args!("{one} and {other}"));
            let message = format!(
                "cannot order one key by both {letters}; leave one out, or give each a key"
            );
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let is_random = self.settled_keys().any(|key| key.letters.has('R'));
        let salt = if is_random { draw_salt()? } else { 0 };
        let paths = self.paths.iter().map(|path| KeySource::Path(Box::new(path.clone())));
        let sources = paths.chain(repeat(self.csv.map_or(KeySource::Line, KeySource::Columns)));
        let keys: Vec<_> = (self.settled_keys().zip(sources))
            .map(|(key, source)| SortKey::new(key, source, salt))
            .collect();
        let ties = match self.letters.has('r') {
            _ if !keys.is_empty() && (self.is_stable || self.is_unique) => Ties::InputOrder,
            true => Ties::Descending,
            false => Ties::Ascending,
        };
        // A key that runs to the end of the line is likely the longest.
        let plain = (0..keys.len()).filter(|&index| keys[index].rule == KeyRule::Bytes);
        let cut = plain.min_by_key(|&index| keys[index].extent.end.is_some());
        let cut =
            cut.filter(|_| ties != Ties::Descending && self.csv.is_none() && self.paths.is_empty());
        Ok(SortOrder { keys, ties, cut, is_unique: self.is_unique, limit: self.limit })
    }
}

impl SortOrder {
    pub fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    /// Returns the length of the codes with their padding. A merge knows only how many whole columns two entries share,
    /// so a group's prefix must end at a column boundary.
    #[inline(always)]
    fn padded(&self, codes_length: usize) -> usize {
        if self.has_groups() { codes_length.next_multiple_of(COLUMN) } else { codes_length }
    }

    /// Returns where the codes of `entry` end, and the code of the key that is cut out of its line.
    #[inline(always)]
    fn split<'a>(&self, entry: &'a [u8]) -> Option<(usize, &'a [u8])> {
        let (mut at, mut cut) = (0, &entry[..0]);
        for (index, key) in self.keys.iter().enumerate() {
            let length = scan::find(code::end(key.is_reversed), &entry[at..])?;
            if Some(index) == self.cut {
                cut = &entry[at..at + length];
            }
            at += length + 1;
        }
        Some((self.padded(at), cut))
    }

    /// Whether [`Self::compare`] looks at the lines.
    pub fn compares_lines(&self) -> bool {
        self.ties != Ties::InputOrder
    }

    /// Compares two lines, each given as `[codes, line]`.
    #[inline(always)]
    pub fn compare(&self, a: [&[u8]; 2], b: [&[u8]; 2]) -> Ordering {
        let by_keys = if self.keys.is_empty() { Ordering::Equal } else { a[0].cmp(b[0]) };
        by_keys.then_with(|| match self.ties {
            Ties::Ascending => a[1].cmp(b[1]),
            Ties::Descending => b[1].cmp(a[1]),
            Ties::InputOrder => Ordering::Equal,
        })
    }
}

impl EntryEncoder for SortOrder {
    #[inline]
    fn encode(&self, text: &[u8], length: usize, position: u64, room: &mut [u8]) -> usize {
        self.encode_checked(text, length, position, room).0
    }

    fn is_unique(&self) -> bool {
        self.is_unique
    }

    #[inline(always)]
    fn limit(&self) -> Option<u64> {
        self.limit
    }

    #[inline(always)]
    fn encode_start(&self, text: &[u8], length: usize, room: &mut [u8]) -> (usize, bool) {
        let Some(first) = self.keys.first() else {
            return (code::reversed_start(text, length, room), false);
        };
        // Each key of a syntax may call for a notice, which must not depend on the cutoff.
        let count = if matches!(first.source, KeySource::Line) { 1 } else { self.keys.len() };
        let (size, mut code) = (room.len(), Code::new(room));
        self.keys[..count].iter().for_each(|key| _ = key.encode(text, length, &mut code));
        (if code.length <= size { code.length } else { 0 }, code.may_misread)
    }

    /// Writes the line that `entry` was made of.
    #[inline(always)]
    fn write_line(&self, out: &mut impl Write, entry: &[u8]) -> io::Result<()> {
        let (codes_length, cut) = self.split(entry).expect("an entry has all its codes");
        let line = match (self.ties, &entry[codes_length..]) {
            (Ties::Ascending, line) => line,
            (Ties::Descending, coded) => {
                return code::write_text(out, &coded[..coded.len() - 1], true);
            }
            (Ties::InputOrder, placed) => &placed[1 + usize::from(placed[0])..],
        };
        let Some(key) = self.cut.filter(|_| !cut.is_empty()).map(|index| &self.keys[index]) else {
            return out.write_all(line);
        };
        let start = key.extent.start(line);
        out.write_all(&line[..start])?;
        code::write_text(out, cut, key.is_reversed)?;
        if line.len() > start + 1 { out.write_all(&line[start + 1..]) } else { Ok(()) }
    }

    /// Whether an entry is the line itself.
    fn is_plain(&self) -> bool {
        self.keys.is_empty() && self.ties == Ties::Ascending
    }

    /// Whether lines that differ can be equal under `-u`.
    #[inline(always)]
    fn has_groups(&self) -> bool {
        self.is_unique && self.ties == Ties::InputOrder
    }

    /// Returns the length of the prefix that entries with these keys share, if only the first such entry is wanted. May
    /// return `None` if `entry` is cut short.
    #[inline(always)]
    fn group_length(&self, entry: &[u8]) -> Option<usize> {
        if self.has_groups() { Some(self.split(entry)?.0) } else { None }
    }

    /// Encodes like [`Self::encode`], but writes only the codes, for [`Self::compare`].
    #[inline]
    fn encode_keys(&self, line: &[u8], room: &mut [u8]) -> usize {
        let mut code = Code::new(room);
        self.keys.iter().for_each(|key| _ = key.encode(line, line.len(), &mut code));
        code.length
    }

    /// Writes the entry of the line `text[..length]` into `room` and returns its length. A length beyond the size of
    /// `room` is an estimate of what the entry needs. Encoding is faster if `text` extends past the line.
    ///
    /// The second result says whether [`Self::check_row`] may find something in the line.
    #[inline]
    fn encode_checked(
        &self,
        text: &[u8],
        length: usize,
        position: u64,
        room: &mut [u8],
    ) -> (usize, bool) {
        let (mut code, mut omitted) = (Code::new(room), 0..0);
        for (index, key) in self.keys.iter().enumerate() {
            let place = key.encode(text, length, &mut code);
            if Some(index) == self.cut && !place.is_empty() {
                omitted = place.start + 1..place.end;
            }
        }
        match self.ties {
            Ties::Ascending => {}
            Ties::Descending => {
                let start = code.length;
                code.push_text(text, length);
                code.finish(start, true);
                return (code.length, code.may_misread);
            }
            Ties::InputOrder => {
                (code.length..self.padded(code.length)).for_each(|_| code.push(0));
                let zeros = position.leading_zeros() as usize / 8;
                code.push((size_of::<u64>() - zeros) as u8);
                code.extend(&position.to_be_bytes()[zeros..]);
            }
        }
        code.extend_start(text, omitted.start);
        code.extend_start(&text[omitted.end..], length - omitted.end);
        (code.length, code.may_misread)
    }

    fn check_row(&self, row: &[u8], note: Note) {
        self.keys.iter().any(|key| key.note_misreading(row, note));
    }

    fn objection(&self, record: Record) -> Option<&'static str> {
        let KeySource::Path(path) = &self.keys.first()?.source else { return None };
        path.objection(record)
    }
}
