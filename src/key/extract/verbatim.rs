//! The short way from a record to its key, for a key of fields that are copied as they stand.
//!
//! Most jobs on fields have such a key, and nearly all their records need no check, decoding or notice. A loop that
//! does only what those need is much shorter than the extractor. It stops at any other record.

use super::batch_builder::BatchBuilder;
use super::record_scanner::RecordScanner;
use crate::agg::Decimal;
use crate::format::{Block, Cell, FieldParser, IndexedRow, Record};
use crate::key::batch::RecordSpan;
use crate::key::compound;
use crate::key::filter::notation::Notation;
use crate::key::plan::{KeyPart, KeyPlan};
use crate::run::bytes::copy_start;

pub struct VerbatimKeys {
    /// The slots of the key's fields, in order.
    slots: Vec<usize>,
    sum: Option<usize>,
    notation: Notation,
    is_compound: bool,
    cells: Vec<Cell>,
}

/// The next record of a block.
#[derive(Clone, Copy, Default)]
pub struct RecordCursor {
    /// The record's index among those that were cut last.
    pub index: usize,
    pub start: u32,
    pub ordinal: u32,
}

impl VerbatimKeys {
    /// Returns `None` if `plan` filters records, or does anything to their fields.
    pub fn of(plan: &KeyPlan) -> Option<Self> {
        let slot = |part: &KeyPart| if let KeyPart::Slot(slot) = *part { Some(slot) } else { None };
        let slots = plan
            .group
            .map(Some)
            .into_iter()
            .chain(plan.parts.iter().map(slot))
            .collect::<Option<_>>()?;
        let filters =
            plan.matching.is_some() || plan.excluding.is_some() || !plan.conditions.is_empty();
        let changes = plan.key.changes_fields() || plan.function.is_some() || plan.time.is_some();
        let cells = vec![Cell::ABSENT; plan.fields.len()];
        (!filters && !changes && !plan.framing.words).then_some(Self {
            slots,
            sum: plan.sum,
            notation: plan.notation.clone(),
            is_compound: plan.shape.is_compound,
            cells,
        })
    }

    /// Returns whether the records in `text` may take the short way, which escapes nothing.
    pub fn suits(&self, text: &[u8]) -> bool {
        !self.is_compound || !compound::needs_escapes(text)
    }

    /// Adds the keys of the records that end at `ends` to `builder`, from `cursor` on. Returns a cursor at the first
    /// record that needs the long way, or for which the batch has no room.
    #[inline(never)]
    pub fn take(
        &mut self,
        parser: &mut FieldParser,
        scanner: &RecordScanner,
        block: Block,
        ends: &[u32],
        mut cursor: RecordCursor,
        builder: &mut BatchBuilder,
    ) -> RecordCursor {
        let strips_return = scanner.framing().strips_return();
        while let Some(&end) = ends.get(cursor.index) {
            let RecordCursor { index, start, ordinal } = cursor;
            let last = block.padded.get((end as usize).wrapping_sub(1));
            let length =
                (end - start).saturating_sub(u32::from(strips_return & (last == Some(&b'\r'))));
            let span = RecordSpan::new(start, length, ordinal);
            let (record, row) = (
                Record::at(block, span.range()),
                IndexedRow { start, cell_ends: scanner.rows.cell_ends(index) },
            );
            if length == 0
                || scanner.needs_start_check(block, span.range())
                || parser.parse(record, row, &mut self.cells).is_err()
            {
                break;
            }
            let Some(key_length) = self.write_key(record, builder.room()) else { break };
            if let Some(slot) = self.sum {
                let Some(term) = self.term(slot, record) else { break };
                builder.push_term(term);
            }
            builder.push_written(key_length, span);
            cursor = RecordCursor { index: index + 1, start: end + 1, ordinal: ordinal + 1 };
        }
        cursor
    }

    /// Writes the key at the start of `room`, and returns its length. A key of only empty fields takes the long way.
    #[inline(always)]
    fn write_key(&self, record: Record, room: &mut [u8]) -> Option<usize> {
        let mut filled = 0;
        for &slot in &self.slots {
            let field = self.cells[slot].verbatim(record)?;
            let (length, room) = (field.end - field.start, room.get_mut(filled..)?);
            room.get(length)?;
            copy_start(room, &record.padded[field.start..], length);
            room[length] = compound::SEPARATOR;
            filled += length + 1;
        }
        (filled > self.slots.len()).then(|| filled - 1)
    }

    #[inline(always)]
    fn term(&self, slot: usize, record: Record) -> Option<Decimal> {
        self.notation.quick_term(&record.padded[self.cells[slot].verbatim(record)?])
    }
}
