//! The rows of a Parquet file, with only the columns that a job names. Its reader writes each row as a line of cells, so
//! that blocks, passes and notices work as they do for text.
//!
//! A cell starts with a tag, which for a short value is its length. No byte of a cell is a newline or a NUL: a value that
//! has either is written with the escapes of JSON. If rows are kept or removed, each ends with its number. In a column
//! that a job reads only as numbers, a cell may be a [`TermCell`]. A [`CountedRow`] stands for many rows.

mod counted;
mod term;

pub use self::counted::{CountedRow, TermTotals};
pub use self::term::TermCell;
use crate::format::FieldParser;
use crate::format::block::Record;
use crate::format::cell::{Cell, CellEncoding};
use crate::format::columns::LineColumns;
use crate::format::json::{self, JSON_RULES};
use crate::format::rules::{RecordFileType, SyntaxRules};

/// Tallies store this syntax under the name of JSON's, since its fields are the same paths and give the same keys.
pub const PARQUET_RULES: SyntaxRules = SyntaxRules {
    has_holes: false,
    can_be_joined: false,
    file_type: RecordFileType::Other,
    parser: |_| Ok(FieldParser::Projected(ProjectedFields::default())),
    ..JSON_RULES
};

/// The tag of an empty value. Each byte of a short value adds one to it.
const SHORT: u8 = b' ';
pub const LONGEST_SHORT: usize = 0xfb - SHORT as usize;
pub const NULL: u8 = 0xfc;
/// The tag of a column that the file lacks.
pub const ABSENT: u8 = 0xfd;
/// After these two tags comes the length.
const LONG: u8 = 0xfe;
const ESCAPED: u8 = 0xff;
/// The bytes of a length, and of a row's number. Each has 7 bits of the number and its high bit set.
const LENGTH_SIZE: usize = 5;
pub const ROW_NUMBER_SIZE: usize = 8;
/// The most bytes that a cell takes before its value.
pub const LONGEST_TAG: usize = 1 + LENGTH_SIZE;

/// Returns the tag of a value that is short and needs no escapes.
#[inline(always)]
pub fn short_tag(length: usize) -> u8 {
    SHORT + length as u8
}

pub fn is_short(tag: u8) -> bool {
    (SHORT..NULL).contains(&tag)
}

/// Whether a value with these bytes needs escapes.
#[inline]
pub fn needs_escapes(bytes: &[u8]) -> bool {
    memchr::memchr2(b'\n', 0, bytes).is_some()
}

/// Returns the size of the cell for `value`.
#[inline(always)]
pub fn cell_size(value: &[u8], is_escaped: bool) -> usize {
    match value.len() {
        length @ ..=LONGEST_SHORT if !is_escaped => 1 + length,
        length if !is_escaped => LONGEST_TAG + length,
        length => LONGEST_TAG + length + escapes(value).map(|(_, it)| it.len() - 1).sum::<usize>(),
    }
}

fn escapes(value: &[u8]) -> impl Iterator<Item = (usize, &'static [u8])> {
    memchr::memchr3_iter(b'\n', 0, b'\\', value).map(|at| match value[at] {
        b'\n' => (at, &br"\n"[..]),
        0 => (at, &br"\x00"[..]),
        _ => (at, &br"\\"[..]),
    })
}

/// Writes the cell for `value`, which has its [`cell_size`].
pub fn write_cell(cell: &mut [u8], value: &[u8], is_escaped: bool) {
    if cell.len() == 1 + value.len() {
        cell[0] = short_tag(value.len());
        return cell[1..].copy_from_slice(value);
    }
    let (tag, mut rest) = cell.split_at_mut(LONGEST_TAG);
    tag[0] = if is_escaped { ESCAPED } else { LONG };
    tag[1..].copy_from_slice(&spell_number::<LENGTH_SIZE>(rest.len() as u64));
    let mut push = |bytes: &[u8]| {
        rest.split_off_mut(..bytes.len()).expect("it was measured").copy_from_slice(bytes)
    };
    let mut start = 0;
    for (at, escape) in is_escaped.then(|| escapes(value)).into_iter().flatten() {
        push(&value[start..at]);
        push(escape);
        start = at + 1;
    }
    push(&value[start..]);
}

#[inline(always)]
pub fn spell_number<const N: usize>(number: u64) -> [u8; N] {
    std::array::from_fn(|index| (number >> (7 * index)) as u8 | 0x80)
}

#[inline(always)]
pub fn read_number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |high, &byte| high << 7 | u64::from(byte & 0x7f))
}

/// Returns the cell that starts `at` this offset of `record`.
#[inline(always)]
pub fn cell_at(record: Record, at: usize) -> Cell {
    match record.padded[at] {
        NULL => Cell::new(at + 1..at + 1, CellEncoding::Null),
        ABSENT => Cell::new(at + 1..at + 1, CellEncoding::Absent),
        TermCell::TAG => Cell::new(at + 1..at + TermCell::SIZE, CellEncoding::Term),
        tag @ (LONG | ESCAPED) => {
            let length = read_number(&record.padded[at + 1..][..LENGTH_SIZE]) as usize;
            let encoding = if tag == LONG { CellEncoding::Plain } else { CellEncoding::Escaped };
            Cell::new(at + LONGEST_TAG..at + LONGEST_TAG + length, encoding)
        }
        tag => Cell::new(at + 1..at + 1 + usize::from(tag - SHORT), CellEncoding::Plain),
    }
}

#[derive(Clone, Default)]
pub struct ProjectedFields {
    /// The names in the path of each column, in the order of the cells.
    pub paths: Vec<Vec<Vec<u8>>>,
    /// The index of each wanted cell with its slot, ascending.
    slots: Vec<(usize, usize)>,
}

impl ProjectedFields {
    pub fn add(&mut self, path: &str, slot: usize) -> Result<(), String> {
        let names = json::names(path)?;
        let index = self.paths.iter().position(|known| *known == names).unwrap_or(self.paths.len());
        self.paths.extend((index == self.paths.len()).then_some(names));
        self.slots.insert(self.slots.partition_point(|it| it.0 <= index), (index, slot));
        Ok(())
    }

    /// Returns the index of the cell that `slot` receives.
    pub fn column_of(&self, slot: usize) -> usize {
        self.slots.iter().find(|it| it.1 == slot).expect("each slot has a cell").0
    }

    #[inline(never)]
    pub fn parse(&self, record: Record, cells: &mut [Cell]) {
        let (mut cell, mut passed) = (Cell::ABSENT, 0);
        for &(index, slot) in &self.slots {
            if index == passed {
                (cell, passed) = (cell_at(record, cell.end as usize), index + 1);
            }
            cells[slot] = cell;
        }
    }

    /// Fills the column of each slot, for the lines up to the first with a value that is neither short nor a term.
    pub fn parse_columns(&self, columns: &mut LineColumns) {
        let mut passed = 0;
        for &(index, slot) in &self.slots {
            if index == passed {
                columns.advance(|record, at| {
                    let length = match record.padded[at] {
                        TermCell::TAG => TermCell::SIZE - 1,
                        tag => usize::from(tag.wrapping_sub(SHORT)),
                    };
                    (length <= LONGEST_SHORT).then_some((at + 1..at + 1 + length, at + 1 + length))
                });
                passed += 1;
            }
            columns.fill(slot, |_, value| Some(value));
        }
    }
}
