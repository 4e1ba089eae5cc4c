//! Where the wanted fields of a few consecutive records lie, as a column of places for each slot.
//!
//! A loop down one column has few instructions, and no load in it waits for a store. So such loops together are faster
//! than one that does everything for each record.

use crate::format::{
    Block, Cell, CellEncoding, FieldParser, FieldPlace, IndexedRow, LineColumns, MOST_LINES, Record,
};
use crate::key::batch::RecordSpan;
use crate::key::extract::record_scanner::RecordScanner;
use crate::key::field::Field;
use crate::key::plan::KeyPlan;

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

/// Whether the records of the grid have the cell of a slot.
#[derive(Clone, Copy, PartialEq)]
enum Presence {
    Required,
    /// A record may lack the cell, which is then empty.
    Optional,
    /// The cell would win over that of a field, so a record that has it needs the long way.
    Forbidden,
}

pub struct FieldGrid {
    /// How many records the grid can hold.
    pub capacity: usize,
    /// The records that the grid holds.
    pub spans: Vec<RecordSpan>,
    lines: Vec<FieldPlace>,
    places: Vec<FieldPlace>,
    presence: Vec<Presence>,
    cells: Vec<Cell>,
}

impl FieldGrid {
    pub fn new(plan: &KeyPlan) -> Self {
        let slots = plan.fields.len();
        let capacity = (MOST_PLACES / slots.max(1)).clamp(1, MOST_LINES);
        let mut presence = vec![Presence::Required; slots];
        let values = plan.values.numbers.iter().chain(&plan.values.texts);
        for value in values.filter(|value| plan.fields[value.slot].is_a_cell()) {
            presence[value.slot] = Presence::Optional;
        }
        for slot in plan.fields.iter().flat_map(Field::rival_slots) {
            presence[slot] = Presence::Forbidden;
        }
        let places = vec![FieldPlace::default(); slots * capacity];
        Self {
            capacity,
            spans: Vec::new(),
            lines: Vec::new(),
            places,
            presence,
            cells: vec![Cell::ABSENT; slots],
        }
    }

    #[inline(always)]
    pub fn column(&self, slot: usize) -> &[FieldPlace] {
        &self.places[slot * self.capacity..][..self.spans.len()]
    }

    #[inline(always)]
    pub fn column_mut(&mut self, slot: usize) -> &mut [FieldPlace] {
        &mut self.places[slot * self.capacity..][..self.spans.len()]
    }

    /// Keeps only the records at `rows`, which ascend.
    pub fn keep(&mut self, rows: &[u8]) {
        fn gather<T: Copy>(items: &mut [T], rows: &[u8]) {
            rows.iter().enumerate().for_each(|(to, &from)| items[to] = items[usize::from(from)]);
        }
        if rows.last().is_some_and(|&last| usize::from(last) >= rows.len()) {
            gather(&mut self.spans, rows);
            self.places.chunks_mut(self.capacity).for_each(|column| gather(column, rows));
        }
        self.spans.truncate(rows.len());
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
        } else if !(parser.has_columns() && self.fill_columns(parser, block)) {
            self.fill_rows(parser, scanner, block, cursor.index);
        }
    }

    /// Returns false if the first record is too unusual for this way.
    #[inline(never)]
    fn fill_columns(&mut self, parser: &FieldParser, block: Block) -> bool {
        self.lines.clear();
        self.lines.extend(
            self.spans.iter().map(|span| FieldPlace { start: span.start(), length: span.length() }),
        );
        let mut columns = LineColumns::new(block, &self.lines, &mut self.places, self.capacity);
        parser.parse_columns(&mut columns);
        let count = columns.lines.len();
        if count > 0 {
            self.spans.truncate(count);
        }
        count > 0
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
        let (places, presence) = (&mut self.places[slot * self.capacity..], self.presence[slot]);
        let mut count = 0;
        for ((place, span), bounds) in places.iter_mut().zip(&self.spans).zip(cells) {
            let cell = bounds.map_or(Cell::ABSENT, |[start, end]| {
                let (start, end) = (start.max(span.start()), end.min(span.start() + span.length()));
                Cell::new(start as usize..end as usize, encoding)
            });
            let Some(found) = place_of(cell, whole, 0, presence) else { break };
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
        let Self { capacity, spans, places, presence, cells, .. } = self;
        let mut fill_row = |index: usize, span: RecordSpan| {
            let record = Record::at(block, span.range());
            let row = IndexedRow {
                start: span.start(),
                cell_ends: scanner.rows.cell_ends(first + index),
            };
            parser.parse(record, row, cells, &mut []).ok()?;
            for (slot, (&cell, &presence)) in cells.iter().zip(&*presence).enumerate() {
                places[slot * *capacity + index] = place_of(cell, record, span.start(), presence)?;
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
fn place_of(cell: Cell, record: Record, offset: u32, presence: Presence) -> Option<FieldPlace> {
    match cell.verbatim(record) {
        Some(field) => (presence != Presence::Forbidden).then_some(FieldPlace {
            start: offset + field.start as u32,
            length: (field.end - field.start) as u32,
        }),
        None => matches!(
            (presence, cell.encoding),
            (Presence::Optional | Presence::Forbidden, CellEncoding::Absent)
                | (Presence::Optional, CellEncoding::Null)
        )
        .then(FieldPlace::default),
    }
}
