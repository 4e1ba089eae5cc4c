//! Joins the rows of two tables, or two lines of fields.
//!
//! Every cell of a table stays under its name: a short row is filled up, and the cells of a left row that its header
//! lacks go to the end.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::Side;
use super::names::NameSet;
use crate::format::block::Record;
use crate::format::csv::columns::Columns;
use crate::format::csv::{CellStyle, Cells, CsvDialect};
use crate::format::positional::between_blanks;

/// Which fields of a record are one item of its key. Indices count from 0.
#[derive(Clone, Copy)]
pub enum KeyPlace {
    FromStart(usize),
    FromEnd(usize),
    /// All the fields from this index on.
    Rest(usize),
}

impl KeyPlace {
    /// Returns the indices of these fields in a record that has `count`.
    #[inline(always)]
    fn among(self, count: usize) -> Range<usize> {
        match self {
            Self::FromStart(index) => index..count.min(index + 1),
            Self::FromEnd(index) => count.saturating_sub(index + 1)..count.saturating_sub(index),
            Self::Rest(index) => index..count,
        }
    }
}

pub struct PositionalJoiner {
    /// How each side splits its fields, or `None` for runs of blanks.
    dialects: [Option<CsvDialect>; 2],
    keys: [Vec<KeyPlace>; 2],
    /// What is written between two fields.
    separator: Vec<u8>,
    is_table: bool,
    has_header: bool,
    /// The number of columns of each table: those of its header, or else of its widest row so far.
    widths: [AtomicUsize; 2],
}

impl PositionalJoiner {
    /// Makes a joiner of lines whose fields lie between `delimiter`, or else between blanks.
    pub fn of_lines(delimiter: Option<u8>, keys: [Vec<KeyPlace>; 2]) -> Self {
        Self {
            dialects: [delimiter.map(|delimiter| CsvDialect { delimiter, ..CsvDialect::TSV }); 2],
            keys,
            separator: vec![delimiter.unwrap_or(b' ')],
            is_table: false,
            has_header: false,
            widths: Default::default(),
        }
    }

    /// Makes a joiner of tables, which writes in the left one's dialect. `widths` are those of their headers, if they
    /// have such.
    pub fn of_tables(
        dialects: [CsvDialect; 2],
        keys: [Vec<KeyPlace>; 2],
        widths: Option<[usize; 2]>,
    ) -> Self {
        let CsvDialect { delimiter, style } = dialects[0];
        Self {
            dialects: dialects.map(Some),
            keys,
            separator: [delimiter]
                .into_iter()
                .chain((style == CellStyle::Padded).then_some(b' '))
                .collect(),
            is_table: true,
            has_header: widths.is_some(),
            widths: widths.unwrap_or_default().map(AtomicUsize::new),
        }
    }

    #[inline(always)]
    pub(super) fn note_width(&self, side: Side, record: Record) {
        if self.is_table && !self.has_header {
            let count = self.fields(side, record).count();
            if count > self.width(side) {
                self.widths[side as usize].fetch_max(count, Relaxed);
            }
        }
    }

    #[inline(always)]
    pub(super) fn write_pair(
        &self,
        out: &mut impl Write,
        left: Record,
        right: Record,
    ) -> io::Result<()> {
        let surplus = self.write_columns(out, left)?;
        match self.around_key(right) {
            Some([before, after]) => {
                if !before.is_empty() {
                    self.write_separator(out)?;
                    out.write_all(&before[..before.len() - 1])?;
                }
                out.write_all(after)?;
            }
            None => self.write_others(out, right)?,
        }
        if surplus.is_empty() { Ok(()) } else { out.write_all(surplus) }
    }

    pub(super) fn write_left(&self, out: &mut impl Write, left: Record) -> io::Result<()> {
        let surplus = self.write_columns(out, left)?;
        let width = self.width(Side::Right);
        (0..width)
            .filter(|&index| !self.is_key(index, width))
            .try_for_each(|_| out.write_all(&self.separator))?;
        out.write_all(surplus)
    }

    pub(super) fn write_right(&self, out: &mut impl Write, right: Record) -> io::Result<()> {
        let count = self.fields(Side::Right, right).count();
        if !self.is_table && self.keys[1].iter().any(|place| place.among(count).is_empty()) {
            return out.write_all(right.bytes());
        }
        let own = || {
            self.keys[1].iter().flat_map(|place| place.among(count.max(self.width(Side::Right))))
        };
        let width =
            if self.is_table { self.width(Side::Left) } else { self.least_width(own().count()) };
        let moves = || self.keys[0].iter().flat_map(|place| place.among(width)).zip(own());
        let mut separator = &[][..];
        let mut write = |field: &[u8]| {
            // Between blanks there is no empty field.
            if field.is_empty() && self.dialects[0].is_none() {
                return Ok(());
            }
            out.write_all(std::mem::replace(&mut separator, &self.separator))?;
            out.write_all(field)
        };
        for index in 0..width {
            let from = moves().find(|&(to, _)| to == index);
            let field = from.and_then(|(_, from)| self.fields(Side::Right, right).nth(from));
            write(&right.padded[field.unwrap_or_default()])?;
        }
        let fields =
            self.fields(Side::Right, right).chain((count..self.width(Side::Right)).map(|_| 0..0));
        let mut others =
            fields.enumerate().filter(|(index, _)| moves().all(|(_, from)| from != *index));
        others.try_for_each(|(_, field)| write(&right.padded[field]))
    }

    /// Returns the text before and after the key of `right`, if the key is one field and the others can be copied with
    /// the delimiters that they have.
    #[inline(always)]
    fn around_key<'r>(&self, right: Record<'r>) -> Option<[&'r [u8]; 2]> {
        let (&[KeyPlace::FromStart(index)], Some(dialect)) = (&self.keys[1][..], self.dialects[1])
        else {
            return None;
        };
        let mut cells = Cells::new(right.padded, right.length, dialect);
        let key = cells
            .nth(index)
            .filter(|_| self.dialects[0] == self.dialects[1] && self.separator.len() == 1)?;
        let is_whole = index + 1 + cells.count() >= self.width(Side::Right);
        is_whole.then(|| [&right.bytes()[..key.start], &right.bytes()[key.end..]])
    }

    /// Writes the fields of `right` but for its key, each after a separator.
    #[inline(never)]
    pub fn write_others(&self, out: &mut impl Write, right: Record) -> io::Result<()> {
        let counts_from_end =
            self.keys[1].iter().any(|place| matches!(place, KeyPlace::FromEnd(_)));
        let count =
            if counts_from_end { self.fields(Side::Right, right).count() } else { usize::MAX };
        let mut index = 0;
        for field in self.fields(Side::Right, right) {
            if !self.is_key(index, count) {
                self.write_separator(out)?;
                out.write_all(&right.padded[field])?;
            }
            index += 1;
        }
        (index..self.width(Side::Right))
            .filter(|&index| !self.is_key(index, count))
            .try_for_each(|_| self.write_separator(out))
    }

    /// Writes the names of `right` but for those of its key, each after a separator and free among those of `left`.
    pub fn write_other_names(
        &self,
        out: &mut impl Write,
        left: &Columns,
        right: &Columns,
        names: &mut NameSet,
    ) -> io::Result<()> {
        let others = || {
            let cells = right.dialect.cells(right.record()).enumerate();
            cells.filter(|&(index, _)| !self.is_key(index, right.count)).map(|(_, cell)| cell)
        };
        left.names().try_for_each(|name| names.take(&name).map(drop))?;
        let mark = names.mark();
        others().try_for_each(|cell| names.take(&right.dialect.value(cell)).map(drop))?;
        for cell in others() {
            let suffix = names.suffix(&right.dialect.value(cell), mark)?;
            let is_quoted = right.dialect.has_quotes() && matches!(cell, [b'"', .., b'"']);
            let (name, quote) = cell.split_at(cell.len() - usize::from(is_quoted));
            out.write_all(&[&self.separator, name, suffix.as_bytes(), quote].concat())?;
        }
        Ok(())
    }

    /// Writes as many cells of `left` as its header has names, and returns the rest with its delimiter.
    #[inline(always)]
    fn write_columns<'r>(&self, out: &mut impl Write, left: Record<'r>) -> io::Result<&'r [u8]> {
        let (Some(dialect), width @ 1.., true) =
            (self.dialects[0], self.width(Side::Left), self.has_header)
        else {
            return out.write_all(left.bytes()).map(|()| &[][..]);
        };
        let cells = || Cells::new(left.padded, left.length, dialect);
        let count = cells().count();
        let last = if count > width { cells().nth(width - 1) } else { None };
        let (columns, surplus) = left.bytes().split_at(last.map_or(left.length, |last| last.end));
        out.write_all(columns)?;
        (count..width).try_for_each(|_| self.write_separator(out))?;
        Ok(surplus)
    }

    #[inline(always)]
    fn write_separator(&self, out: &mut impl Write) -> io::Result<()> {
        // A write of one byte needs no call to copy it.
        self.separator.iter().try_for_each(|&byte| out.write_all(&[byte]))
    }

    /// Whether the field at `index` of a right record with `count` fields is part of its key.
    #[inline(always)]
    fn is_key(&self, index: usize, count: usize) -> bool {
        self.keys[1].iter().any(|place| place.among(count).contains(&index))
    }

    #[inline(always)]
    fn width(&self, side: Side) -> usize {
        self.widths[side as usize].load(Relaxed)
    }

    /// Returns the fewest fields that a left line can have with a key of `key_fields` fields.
    fn least_width(&self, key_fields: usize) -> usize {
        let (mut front, mut back) = (0, 0);
        for place in &self.keys[0] {
            match *place {
                KeyPlace::FromStart(index) => front = front.max(index + 1),
                KeyPlace::FromEnd(index) => back = back.max(index + 1),
                KeyPlace::Rest(index) => {
                    front = front.max(index + (key_fields + 1).saturating_sub(self.keys[0].len()))
                }
            }
        }
        front + back
    }

    #[inline(always)]
    fn fields<'r>(
        &self,
        side: Side,
        record: Record<'r>,
    ) -> impl Iterator<Item = Range<usize>> + use<'r> {
        let mut cells =
            self.dialects[side as usize].map(|it| Cells::new(record.padded, record.length, it));
        let mut words = between_blanks(record);
        std::iter::from_fn(
            #[inline(always)]
            move || match &mut cells {
                Some(cells) => cells.next(),
                None => words.next(),
            },
        )
    }
}
