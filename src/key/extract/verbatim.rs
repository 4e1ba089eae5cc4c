//! The short way from a record to its key, for a key of fields that are copied as they stand.
//!
//! Most jobs on fields have such a key, and nearly all their records need no check, decoding or notice. Loops that
//! do only what those need are much shorter than the extractor. They stop at any other record.

use super::batch_builder::BatchBuilder;
use super::field_grid::{FieldGrid, FieldPlace, RecordCursor};
use super::record_scanner::RecordScanner;
use crate::agg::summary::Reading;
use crate::agg::{Decimal, PackedTerm};
use crate::format::{Block, FieldParser};
use crate::key::compound;
use crate::key::filter::number::Number;
use crate::key::plan::{KeyPart, KeyPlan};
use crate::key::values::{ValuePlan, ValueSlot};
use crate::run::bytes::copy_start;

/// A streak starts with a grid of this many records, and each further grid is larger by all before it. So little work
/// is lost on the records after one that ends the streak.
const FIRST_GRID: usize = 8;

pub struct VerbatimKeys {
    /// The slots of the key's fields, in order.
    slots: Vec<usize>,
    sum: Option<usize>,
    values: ValuePlan,
    is_compound: bool,
    grid: FieldGrid,
    /// The terms and the numbers of the grid's records.
    terms: Vec<Decimal>,
    numbers: Vec<PackedTerm>,
}

impl VerbatimKeys {
    /// Returns `None` if `plan` filters records, or does anything to their fields.
    pub fn of(plan: &KeyPlan) -> Option<Self> {
        let slot = |part: &KeyPart| if let KeyPart::Slot(slot) = *part { Some(slot) } else { None };
        let leading = plan.values.texts.iter().map(|value| value.slot).chain(plan.group);
        let slots = leading.map(Some).chain(plan.parts.iter().map(slot)).collect::<Option<_>>()?;
        let filters =
            plan.matching.is_some() || plan.excluding.is_some() || !plan.conditions.is_empty();
        let changes = plan.key.changes_fields() || plan.function.is_some() || plan.time.is_some();
        let grid = (!filters && !changes && !plan.framing.words).then(|| FieldGrid::new(plan))?;
        Some(Self {
            slots,
            sum: plan.sum,
            values: plan.values.clone(),
            is_compound: plan.writes_compound,
            terms: vec![Decimal::default(); plan.sum.map_or(0, |_| grid.capacity)],
            numbers: vec![PackedTerm::NO_VALUE; plan.values.numbers.len() * grid.capacity],
            grid,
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
        let first = cursor.index;
        loop {
            let RecordCursor { index, ordinal, .. } = cursor;
            let most = (FIRST_GRID + index - first).min(self.grid.capacity);
            let wanted = most.min(builder.vacancies()).min(ends.len() - index);
            self.grid.fill(parser, scanner, block, &ends[index..][..wanted], cursor);
            self.read_terms(block);
            self.read_numbers(block);
            let count = self.add_keys(block, builder);
            builder.add_values(
                self.terms.get(..count).unwrap_or_default(),
                &self.numbers[..count * self.values.numbers.len()],
            );
            let Some(&end) = ends[index..][..count].last() else { return cursor };
            cursor = RecordCursor {
                index: index + count,
                start: end + 1,
                ordinal: ordinal + count as u32,
            };
            if count < wanted {
                return cursor;
            }
        }
    }

    /// Reads the terms of the grid's records, and drops the records from the first whose term needs the long way.
    #[inline(never)]
    fn read_terms(&mut self, block: Block) {
        let (Some(slot), notation) = (self.sum, &self.values.notation) else { return };
        let read = |place: &FieldPlace| {
            let short = Number::short_term(place.padded(block), place.length as usize);
            (short.filter(|_| notation.is_plain()).map(PackedTerm::decimal))
                .or_else(|| notation.plain_term(place.bytes(block)))
        };
        let terms = self.grid.column(slot).iter().map_while(read);
        let count = self.terms.iter_mut().zip(terms).map(|(to, term)| *to = term).count();
        self.grid.spans.truncate(count);
    }

    /// Reads the numbers of the grid's records, and drops the records from the first with one that needs the long way.
    #[inline(never)]
    fn read_numbers(&mut self, block: Block) {
        let Self { values, grid, numbers, .. } = self;
        for (input, &value) in values.numbers.iter().enumerate() {
            let is_plain = value.reading == Reading::Number && values.notation.is_plain();
            let mut count = 0;
            let column = numbers[input..].iter_mut().step_by(values.numbers.len());
            for (number, place) in column.zip(grid.column(value.slot)) {
                let length = place.length as usize;
                if is_plain && let Some(term) = Number::short_term(place.padded(block), length) {
                    *number = term;
                } else if !read_any(values, value, place.bytes(block), number) {
                    break;
                }
                count += 1;
            }
            grid.spans.truncate(count);
        }
    }

    /// Adds the keys of the grid's records until one does not fit or has only empty fields. Returns how many it added.
    #[inline(never)]
    fn add_keys(&self, block: Block, builder: &mut BatchBuilder) -> usize {
        let copy = |place: FieldPlace, room: &mut [u8]| {
            let length = place.length as usize;
            room.get(length)?;
            copy_start(room, place.padded(block), length);
            Some(length)
        };
        let Self { grid, slots, .. } = self;
        match slots[..] {
            [] => builder.add_keys(&grid.spans, |_, _| Some(0)),
            [slot] => {
                let column = grid.column(slot);
                builder.add_keys(&grid.spans, |index, room| {
                    copy(column[index], room).filter(|&length| length > 0)
                })
            }
            _ => builder.add_keys(&grid.spans, |index, room| {
                let mut filled = 0;
                for &slot in slots {
                    filled += copy(grid.column(slot)[index], room.get_mut(filled..)?)?;
                    room[filled] = compound::SEPARATOR;
                    filled += 1;
                }
                (filled > slots.len()).then(|| filled - 1)
            }),
        }
    }
}

/// Sets `number` from `field`, and returns true, unless the field calls for an error or a notice.
#[inline(never)]
fn read_any(values: &ValuePlan, value: ValueSlot, field: &[u8], number: &mut PackedTerm) -> bool {
    let Ok(term) = values.number(value, field) else { return false };
    *number = term.map(|term| term.value).into();
    term.is_none_or(|term| !term.is_rounded)
}
