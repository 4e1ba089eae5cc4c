//! Where the wanted fields of a few consecutive records lie, as a column of places for each slot.
//!
//! A loop down one column has few instructions, and no load in it waits for a store. So such loops together are faster
//! than one that does everything for each record.

use super::record_scanner::RecordScanner;
use crate::format::{Block, Cell, CellEncoding, FieldParser, IndexedRow, Record};
use crate::key::batch::RecordSpan;
use crate::key::plan::KeyPlan;

/// The most records in a grid.
const MOST_RECORDS: usize = 128;
/// The most places in a grid, unless one record has more fields. They then stay in the nearest cache.
const MOST_PLACES: usize = 512;

/// The next record of a block.
#[derive(Clone, Copy, Default)]
pub struct RecordCursor {
    /// The record's index among those that were cut last.
    pub index: usize,
    pub start: u32,
    pub ordinal: u32,
}

/// Where a field's value lies in its block.
#[derive(Clone, Copy, Default)]
pub struct FieldPlace {
    pub start: u32,
    pub length: u32,
}

pub struct FieldGrid {
    /// How many records the grid can hold.
    pub capacity: usize,
    /// The records that the grid holds.
    pub spans: Vec<RecordSpan>,
    places: Vec<FieldPlace>,
    /// For each slot, whether a record may lack the field, which is then empty.
    is_optional: Vec<bool>,
    cells: Vec<Cell>,
}

impl FieldGrid {
    pub fn new(plan: &KeyPlan) -> Self {
        let slots = plan.fields.len();
        let capacity = (MOST_PLACES / slots.max(1)).clamp(1, MOST_RECORDS);
        let mut is_optional = vec![false; slots];
        for value in plan.values.numbers.iter().chain(&plan.values.texts) {
            is_optional[value.slot] = true;
        }
        let places = vec![FieldPlace::default(); slots * capacity];
        Self { capacity, spans: Vec::new(), places, is_optional, cells: vec![Cell::ABSENT; slots] }
    }

    #[inline(always)]
    pub fn column(&self, slot: usize) -> &[FieldPlace] {
        &self.places[slot * self.capacity..][..self.spans.len()]
    }

    /// Fills the grid with the records that end at `ends`, of which the first is at `cursor`. It stops before a record
    /// that needs a check, or that has a field which does not lie there in one piece.
    #[inline(always)]
    pub fn fill(
        &mut self,
        parser: &mut FieldParser,
        scanner: &RecordScanner,
        block: Block,
        ends: &[u32],
        cursor: RecordCursor,
    ) {
        let (strips_return, mut start) = (scanner.framing().strips_return(), cursor.start);
        self.spans.resize(ends.len(), RecordSpan::default());
        let mut count = 0;
        for (span, &end) in self.spans.iter_mut().zip(ends) {
            let last = block.padded.get((end as usize).wrapping_sub(1));
            let length =
                (end - start).saturating_sub(u32::from(strips_return & (last == Some(&b'\r'))));
            let own = RecordSpan::new(start, length, cursor.ordinal + count);
            if length == 0 || scanner.needs_start_check(block, own.range()) {
                break;
            }
            (*span, start, count) = (own, end + 1, count + 1);
        }
        self.spans.truncate(count as usize);
        if let FieldParser::Positional(fields) = parser
            && let Some(columns) = fields.indexed_columns().filter(|_| scanner.rows.is_indexed())
        {
            for &(index, slot) in columns {
                let cells = scanner.rows.column(cursor.index, index);
                self.fill_column(slot, block, cells, fields.indexed_encoding());
            }
        } else {
            self.fill_rows(parser, scanner, block, cursor.index);
        }
    }

    /// `cells` gives the bounds in the block of each record's cell. They may reach past the record on either side.
    #[inline(never)]
    fn fill_column(
        &mut self,
        slot: usize,
        block: Block,
        cells: impl Iterator<Item = Option<[u32; 2]>>,
        encoding: CellEncoding,
    ) {
        let whole = Record { padded: block.padded, length: block.length };
        let (places, is_optional) =
            (&mut self.places[slot * self.capacity..], self.is_optional[slot]);
        let mut count = 0;
        for ((place, span), bounds) in places.iter_mut().zip(&self.spans).zip(cells) {
            let cell = bounds.map_or(Cell::ABSENT, |[start, end]| {
                let (start, end) = (start.max(span.start()), end.min(span.start() + span.length()));
                Cell::new(start as usize..end as usize, encoding)
            });
            let Some(found) = place_of(cell, whole, 0, is_optional) else { break };
            (*place, count) = (found, count + 1);
        }
        self.spans.truncate(count);
    }

    #[inline(never)]
    fn fill_rows(
        &mut self,
        parser: &mut FieldParser,
        scanner: &RecordScanner,
        block: Block,
        first: usize,
    ) {
        let Self { capacity, spans, places, is_optional, cells } = self;
        let mut fill_row = |index: usize, span: RecordSpan| {
            let record = Record::at(block, span.range());
            let row = IndexedRow {
                start: span.start(),
                cell_ends: scanner.rows.cell_ends(first + index),
            };
            parser.parse(record, row, cells).ok()?;
            for (slot, (&cell, &is_optional)) in cells.iter().zip(&*is_optional).enumerate() {
                places[slot * *capacity + index] =
                    place_of(cell, record, span.start(), is_optional)?;
            }
            Some(())
        };
        let filled =
            spans.iter().enumerate().map_while(|(index, &span)| fill_row(index, span)).count();
        spans.truncate(filled);
    }
}

/// Returns the place of `cell` in a block in which `record` starts at `offset`.
#[inline(always)]
fn place_of(cell: Cell, record: Record, offset: u32, is_optional: bool) -> Option<FieldPlace> {
    match cell.verbatim(record) {
        Some(field) => Some(FieldPlace {
            start: offset + field.start as u32,
            length: (field.end - field.start) as u32,
        }),
        None => (is_optional && matches!(cell.encoding, CellEncoding::Absent | CellEncoding::Null))
            .then(FieldPlace::default),
    }
}

impl FieldPlace {
    /// Returns the field and all that follows it.
    #[inline(always)]
    pub fn padded(self, block: Block<'_>) -> &[u8] {
        &block.padded[self.start as usize..]
    }

    #[inline(always)]
    pub fn bytes(self, block: Block<'_>) -> &[u8] {
        &self.padded(block)[..self.length as usize]
    }
}
