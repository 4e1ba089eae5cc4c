//! Fields that follow one another: between blanks, between delimiters, or in CSV.

use std::ops::Range;

use super::FieldParser;
use super::block::Record;
use super::cell::{Cell, CellEncoding};
use super::csv::columns::Columns;
use super::csv::{CellStyle, Cells, CsvDialect};
use super::joined::KeyPlace;
use super::list::position;
use super::rules::{Delimiter, ParserSetup};
use crate::message::wording::naming_flags;
use crate::sys::simd::chunk::find;
use crate::sys::simd::cpu;

/// Rows of fewer cells than this are indexed even if only their first is wanted.
const ALWAYS_INDEXED: usize = 16;

/// A row of a table as the search for its end has left it. Offsets are those in its block.
#[derive(Clone, Copy, Default)]
pub struct IndexedRow<'a> {
    pub start: u32,
    /// Where each cell ends. The slice is empty if the row was not indexed.
    pub cell_ends: &'a [u32],
}

#[derive(Clone, Copy)]
enum FieldSeparator {
    Blanks,
    At(u8),
    /// Each style of quoted cells has its own variant, so that its loop has no test for the other.
    Csv(u8),
    Padded(u8),
}

impl From<CsvDialect> for FieldSeparator {
    fn from(CsvDialect { delimiter, style }: CsvDialect) -> Self {
        match style {
            CellStyle::Quoted => Self::Csv(delimiter),
            CellStyle::Padded => Self::Padded(delimiter),
            CellStyle::Unquoted => Self::At(delimiter),
        }
    }
}

#[derive(Clone)]
pub struct PositionalFields {
    separator: FieldSeparator,
    has_names: bool,
    /// The indices of the wanted fields with their slots, ascending. Named columns are added once they are found.
    from_start: Vec<(usize, usize)>,
    from_end: Vec<(usize, usize)>,
    names: Vec<(String, usize)>,
}

impl PositionalFields {
    pub fn parser(setup: ParserSetup) -> Result<FieldParser, String> {
        let ParserSetup { dialect, delimiter, has_header, .. } = setup;
        let separator = match (dialect, delimiter) {
            (Some(dialect), _) => dialect.into(),
            (None, Some(Delimiter::Byte(delimiter))) => FieldSeparator::At(delimiter),
            (None, _) => FieldSeparator::Blanks,
        };
        let has_names = dialect.is_some() && has_header;
        Ok(FieldParser::Positional(Self {
            separator,
            has_names,
            from_start: Vec::new(),
            from_end: Vec::new(),
            names: Vec::new(),
        }))
    }

    pub fn add(&mut self, field: &str, slot: usize) -> Result<(), String> {
        match (position(field), field.strip_prefix('-').and_then(position)) {
            (Some(0), _) | (_, Some(0)) => return Err("fields count from 1".into()),
            (Some(position), _) => self.from_start.push((position - 1, slot)),
            (_, Some(position)) => self.from_end.push((position - 1, slot)),
            _ if self.has_names => {
                self.names.push((field.strip_prefix('=').unwrap_or(field).into(), slot))
            }
            _ => {
                let remedy = "write a position, as in 2 or -1; a name needs --json, --log, or --csv or --tsv with a header";
                return Err(naming_flags(remedy));
            }
        }
        self.from_start.sort_unstable();
        Ok(())
    }

    /// Returns the name of the column that `field` asks for, unless it is a position.
    pub fn column_name(field: &str) -> Option<&str> {
        let is_a_position = position(field.strip_prefix('-').unwrap_or(field)).is_some();
        (!is_a_position).then(|| field.strip_prefix('=').unwrap_or(field))
    }

    /// Makes `slot` receive `field` in place of the one that it was given.
    pub fn replace(&mut self, field: &str, slot: usize) -> Result<(), String> {
        self.from_start.retain(|(_, own)| *own != slot);
        self.from_end.retain(|(_, own)| *own != slot);
        self.names.retain(|(_, own)| *own != slot);
        self.add(field, slot)
    }

    /// Returns which field `slot` receives, unless that is a name which no header has been searched for.
    pub fn place_of(&self, slot: usize) -> Option<KeyPlace> {
        let index =
            |wanted: &[(usize, usize)]| wanted.iter().find(|it| it.1 == slot).map(|it| it.0);
        index(&self.from_start)
            .map(KeyPlace::FromStart)
            .or(index(&self.from_end).map(KeyPlace::FromEnd))
    }

    /// Finds the names in the header of the input that comes next.
    pub fn bind(&mut self, columns: &Columns) -> Result<(), String> {
        self.separator = columns.dialect.into();
        self.from_start.retain(|(_, slot)| self.names.iter().all(|(_, named)| named != slot));
        for (name, slot) in &self.names {
            self.from_start.push((columns.find(name, "-d")?, *slot));
        }
        self.from_start.sort_unstable();
        Ok(())
    }

    #[inline(always)]
    pub fn parse(&self, record: Record, cells: &mut [Cell]) {
        match self.separator {
            FieldSeparator::Blanks => self.pick(between_blanks(record), CellEncoding::Plain, cells),
            FieldSeparator::At(delimiter) => {
                self.pick(between(record, delimiter), CellEncoding::Plain, cells)
            }
            FieldSeparator::Csv(delimiter) => {
                self.pick(cells_of(record, CsvDialect::quoted(delimiter)), CellEncoding::Csv, cells)
            }
            FieldSeparator::Padded(delimiter) => self.pick_padded(record, delimiter, cells),
        }
    }

    /// Returns how many cells a row may have for [`Self::pick_indexed`] to be faster than [`Self::parse`].
    pub fn widest_to_index(&self) -> usize {
        match self.from_start.last() {
            _ if matches!(self.separator, FieldSeparator::Padded(_)) => 0,
            _ if !self.from_end.is_empty() => usize::MAX,
            last => last.map_or(0, |(index, _)| ALWAYS_INDEXED + 3 * index),
        }
    }

    /// Returns the index and the slot of each wanted cell of an indexed row, unless one counts from the row's end.
    pub fn indexed_columns(&self) -> Option<&[(usize, usize)]> {
        self.from_end.is_empty().then_some(&self.from_start)
    }

    #[inline(always)]
    pub fn indexed_encoding(&self) -> CellEncoding {
        if let FieldSeparator::At(_) = self.separator {
            CellEncoding::Plain
        } else {
            CellEncoding::Csv
        }
    }

    /// Fills `cells` like [`Self::parse`], for a row of a table whose cells' ends are known.
    #[inline(always)]
    pub fn pick_indexed(&self, record: Record, row: IndexedRow, cells: &mut [Cell]) {
        let encoding = self.indexed_encoding();
        let cell = |index: usize| {
            let Some(&end) = row.cell_ends.get(index) else { return Cell::ABSENT };
            let start = row.cell_ends.get(index.wrapping_sub(1)).map_or(row.start, |end| end + 1);
            // The last cell ends before the row's carriage return.
            Cell {
                start: start - row.start,
                end: (end - row.start).min(record.length as u32),
                encoding,
            }
        };
        self.from_start.iter().for_each(|&(index, slot)| cells[slot] = cell(index));
        self.from_end.iter().for_each(|&(index, slot)| {
            cells[slot] = cell(row.cell_ends.len().wrapping_sub(index + 1))
        });
    }

    #[inline(never)]
    fn pick_padded(&self, record: Record, delimiter: u8, cells: &mut [Cell]) {
        self.pick(cells_of(record, CsvDialect::padded(delimiter)), CellEncoding::Csv, cells);
    }

    #[inline(always)]
    fn pick(
        &self,
        all: impl Iterator<Item = Range<usize>> + Clone,
        encoding: CellEncoding,
        cells: &mut [Cell],
    ) {
        let cell =
            |place: Option<_>| place.map_or(Cell::ABSENT, |place| Cell::new(place, encoding));
        let (mut rest, mut passed, mut latest) = (all.clone(), 0, Cell::ABSENT);
        for &(index, slot) in &self.from_start {
            if index >= passed {
                (latest, passed) = (cell(rest.nth(index - passed)), index + 1);
            }
            cells[slot] = latest;
        }
        for &(index, slot) in &self.from_end {
            // One iterator runs `index` fields ahead, so the other is at the wanted field when the first ends.
            let last = match index {
                0 => all.clone().last(),
                _ => all.clone().skip(index).zip(all.clone()).last().map(|(_, behind)| behind),
            };
            cells[slot] = cell(last);
        }
    }

    /// Visits the fields from `index` on, and returns how many there were.
    pub fn each_from<E>(
        &self,
        record: Record,
        index: usize,
        mut visit: impl FnMut(Cell) -> Result<(), E>,
    ) -> Result<usize, E> {
        let (all, encoding): (&mut dyn Iterator<Item = Range<usize>>, _) = match self.separator {
            FieldSeparator::Blanks => (&mut between_blanks(record), CellEncoding::Plain),
            FieldSeparator::At(delimiter) => (&mut between(record, delimiter), CellEncoding::Plain),
            FieldSeparator::Csv(delimiter) => {
                (&mut cells_of(record, CsvDialect::quoted(delimiter)), CellEncoding::Csv)
            }
            FieldSeparator::Padded(delimiter) => {
                (&mut cells_of(record, CsvDialect::padded(delimiter)), CellEncoding::Csv)
            }
        };
        all.skip(index)
            .try_fold(0, |count, place| visit(Cell::new(place, encoding)).map(|()| count + 1))
    }

    /// Whether splitting `record` at tabs gives other fields than splitting it at runs of blanks.
    pub fn tabs_differ(record: Record) -> bool {
        !between(record, b'\t').eq(between_blanks(record))
    }

    /// Returns false only if [`Self::tabs_differ`] holds for none of `records`, which must be whole records.
    pub fn tabs_may_differ(records: &[u8]) -> bool {
        // A return before its newline is the one pair of control bytes that a clean table has.
        let is_doubtful = |(&byte, &next): (&u8, &u8)| {
            (byte == b' ') | ((byte.max(next) <= b'\r') & (byte != b'\r'))
        };
        let pairs = records.iter().zip(records.get(1..).unwrap_or_default());
        records.starts_with(b"\t")
            || records.ends_with(b"\0")
            || cpu::with_avx2(
                #[inline(always)]
                || pairs.fold(false, |any, pair| any | is_doubtful(pair)),
            )
    }
}

#[inline(always)]
fn cells_of(record: Record<'_>, dialect: CsvDialect) -> Cells<'_> {
    Cells::new(record.padded, record.length, dialect)
}

#[inline(always)]
fn between(record: Record<'_>, delimiter: u8) -> impl Iterator<Item = Range<usize>> + Clone {
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = Some(next).filter(|&start| start <= record.length)?;
        let end = find(record.padded, start..record.length, |chunk| chunk.equal_to(delimiter));
        next = end.unwrap_or(record.length) + 1;
        Some(start..next - 1)
    })
}

#[inline(always)]
pub(super) fn between_blanks(record: Record<'_>) -> BetweenBlanks<'_> {
    BetweenBlanks { record, end: 0 }
}

/// An iterator over the fields between blanks. A closure would be called for each field, and not inlined.
#[derive(Clone)]
pub(super) struct BetweenBlanks<'a> {
    record: Record<'a>,
    /// The offset at which the previous field ended.
    end: usize,
}

impl Iterator for BetweenBlanks<'_> {
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        let (record, is_text) = (self.record, |byte: &u8| !matches!(byte, b' ' | b'\t' | b'\n'));
        let start = self.end + record.bytes()[self.end..].iter().position(is_text)?;
        let blank = find(record.padded, start..record.length, |chunk| {
            chunk.equal_to(b' ') | chunk.equal_to(b'\t') | chunk.equal_to(b'\n')
        });
        self.end = blank.unwrap_or(record.length);
        Some(start..self.end)
    }
}
