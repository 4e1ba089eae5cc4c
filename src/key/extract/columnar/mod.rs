//! The short way from records to their keys, in loops down the columns of a few records at a time.
//!
//! Nearly all the records of most jobs on fields need no check, decoding or notice. Loops that do only what those need
//! are much shorter than the extractor. They stop at any other record.

pub mod derived;
mod field_grid;
mod sifter;

use self::derived::DerivedColumns;
use self::field_grid::FieldGrid;
pub use self::field_grid::RecordCursor;
use self::sifter::Sifter;
use super::batch_builder::BatchBuilder;
use super::record_scanner::RecordScanner;
use crate::agg::{Decimal, PackedTerm};
use crate::format::projected::TermCell;
use crate::format::{Block, FieldPlace};
use crate::key::compound;
use crate::key::filter::number::Number;
use crate::key::plan::{KeyPart, KeyPlan};
use crate::key::projection::term_slots;
use crate::key::values::{ValuePlan, ValueSlot};
use crate::run::bytes::copy_start;

/// A streak starts with a grid of this many records, and each further grid is larger by all before it. So little work
/// is lost on the records after one that ends the streak.
const FIRST_GRID: usize = 8;

pub struct ColumnarKeys {
    /// The slots of the key's fields, in order.
    slots: Vec<usize>,
    sum: Option<usize>,
    values: ValuePlan,
    /// The slots whose cells may be terms of Parquet.
    term_slots: Vec<usize>,
    is_compound: bool,
    grid: FieldGrid,
    sifter: Option<Sifter>,
    derived: DerivedColumns,
    /// The terms and the numbers of the grid's records.
    terms: Vec<Decimal>,
    numbers: Vec<PackedTerm>,
}

impl ColumnarKeys {
    /// Returns `None` if `plan` searches whole records, or changes all the fields of the key.
    pub fn of(plan: &KeyPlan) -> Option<Self> {
        let leading = plan.values.texts.iter().map(|value| value.slot).chain(plan.group);
        let slots =
            leading.map(Some).chain(plan.parts.iter().map(KeyPart::slot)).collect::<Option<_>>()?;
        let searches = plan.matching.is_some() || plan.excluding.is_some() || plan.strip.is_some();
        let suits =
            !searches && !plan.rewrites_fields() && !plan.framing.words && Sifter::suits(plan);
        let grid = suits.then(|| FieldGrid::new(plan))?;
        Some(Self {
            sifter: Sifter::of(plan),
            derived: DerivedColumns::new(plan),
            slots,
            sum: plan.sum,
            values: plan.values.clone(),
            term_slots: term_slots(plan),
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
        plan: &mut KeyPlan,
        scanner: &mut RecordScanner,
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
            self.grid.fill(&mut plan.parser, scanner, block, &ends[index..][..wanted], cursor);
            if let Some(sifter) = &mut self.sifter {
                sifter.sift(plan, scanner, block, &mut self.grid);
            }
            self.derived.derive(&plan.fields, block, &mut self.grid);
            self.read_terms(block);
            self.read_numbers(block);
            let count = self.add_keys(block, builder);
            builder.add_values(
                self.terms.get(..count).unwrap_or_default(),
                &self.numbers[..count * self.values.numbers.len()],
            );
            let count = self.sifter.as_ref().map_or(count, |it| it.finish(plan, scanner, count));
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
        let text = self.derived.text_of(slot, block);
        let has_terms = self.term_slots.contains(&slot);
        let read = |place: &FieldPlace| {
            if has_terms && let Some(cell) = TermCell::at(text, *place) {
                return (cell.floor >= 0).then(|| cell.term().decimal());
            }
            let short = Number::short_term(place.padded(text), place.length as usize);
            (short.filter(|_| notation.is_plain()).map(PackedTerm::decimal))
                .or_else(|| notation.plain_term(place.bytes(text)))
        };
        let terms = self.grid.column(slot).iter().map_while(read);
        let count = self.terms.iter_mut().zip(terms).map(|(to, term)| *to = term).count();
        self.grid.spans.truncate(count);
    }

    /// Reads the numbers of the grid's records, and drops the records from the first with one that needs the long way.
    #[inline(never)]
    fn read_numbers(&mut self, block: Block) {
        if self.term_slots.is_empty() {
            self.read_numbers_among::<false>(block)
        } else {
            self.read_numbers_among::<true>(block)
        }
    }

    #[inline(always)]
    fn read_numbers_among<const TERMS: bool>(&mut self, block: Block) {
        let Self { values, grid, numbers, derived, term_slots, .. } = self;
        for (input, &value) in values.numbers.iter().enumerate() {
            let is_plain = value.reading.takes_numbers() && values.notation.is_plain();
            let has_terms = TERMS && term_slots.contains(&value.slot);
            let (text, mut count) = (derived.text_of(value.slot, block), 0);
            let column = numbers[input..].iter_mut().step_by(values.numbers.len());
            for (number, place) in column.zip(grid.column(value.slot)) {
                let length = place.length as usize;
                if has_terms && let Some(cell) = TermCell::at(text, *place) {
                    *number = cell.term();
                } else if is_plain
                    && let Some(term) = Number::short_term(place.padded(text), length)
                {
                    *number = term;
                } else if !read_any(values, value, place.bytes(text), number) {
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
        let Self { grid, slots, derived, .. } = self;
        let column = |slot: usize| KeyColumn {
            places: grid.column(slot),
            text: derived.text_of(slot, block),
        };
        match slots[..] {
            [] => builder.add_keys(&grid.spans, |_, _| Some(0)),
            [slot] => {
                let only = column(slot);
                builder.add_keys(&grid.spans, |index, room| {
                    only.copy(index, room).filter(|&length| length > 0)
                })
            }
            [first, second] => {
                let both = [first, second].map(column);
                builder.add_keys(&grid.spans, |index, room| join(both.into_iter(), index, room))
            }
            _ => builder.add_keys(&grid.spans, |index, room| {
                join(slots.iter().copied().map(column), index, room)
            }),
        }
    }
}

/// The values of one field of the key.
#[derive(Clone, Copy)]
struct KeyColumn<'a> {
    places: &'a [FieldPlace],
    text: &'a [u8],
}

impl KeyColumn<'_> {
    /// Copies the value at `index` and returns its length, if `room` has a byte to spare after it.
    #[inline(always)]
    fn copy(self, index: usize, room: &mut [u8]) -> Option<usize> {
        let (place, length) = (self.places[index], self.places[index].length as usize);
        room.get(length)?;
        copy_start(room, place.padded(self.text), length);
        Some(length)
    }
}

/// Writes the values at `index` as a compound key, and returns its length unless they are all empty.
#[inline(always)]
fn join<'a>(
    columns: impl ExactSizeIterator<Item = KeyColumn<'a>>,
    index: usize,
    room: &mut [u8],
) -> Option<usize> {
    let (count, mut filled) = (columns.len(), 0);
    for column in columns {
        filled += column.copy(index, room.get_mut(filled..)?)?;
        room[filled] = compound::SEPARATOR;
        filled += 1;
    }
    (filled > count).then(|| filled - 1)
}

/// Sets `number` from `field`, and returns true, unless the field calls for an error or a notice.
#[inline(never)]
fn read_any(values: &ValuePlan, value: ValueSlot, field: &[u8], number: &mut PackedTerm) -> bool {
    let Ok(term) = values.number(value, field) else { return false };
    *number = term.map(|term| term.value).into();
    term.is_none_or(|term| !term.is_rounded)
}
