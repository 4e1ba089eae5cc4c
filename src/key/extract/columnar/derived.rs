//! The columns of a grid whose values are made by steps.

use super::field_grid::FieldGrid;
use crate::format::{Block, FieldPlace, PADDING};
use crate::key::field::Field;
use crate::key::plan::KeyPlan;
use crate::sys::KIB;

/// The room for the values of all such columns.
const TEXT_SIZE: usize = 32 * KIB;
/// The room for the steps on one value. A longer value takes the long way.
pub const STEPS_ROOM: usize = 2 * KIB;

pub struct DerivedColumns {
    /// For each slot, whether its places are in `text`.
    is_derived: Vec<bool>,
    slots: Vec<usize>,
    text: Vec<u8>,
    room: Vec<u8>,
}

impl DerivedColumns {
    pub fn memory(plan: &KeyPlan) -> usize {
        Self::slots(plan).next().map_or(0, |_| TEXT_SIZE + STEPS_ROOM)
    }

    /// Returns the slots with steps. A condition applies its own, and only to the records that it sees.
    fn slots(plan: &KeyPlan) -> impl Iterator<Item = usize> {
        let is_tested = |slot| plan.conditions.iter().any(|condition| condition.slot == slot);
        (0..plan.fields.len())
            .filter(move |&slot| !plan.fields[slot].is_a_cell() && !is_tested(slot))
    }

    pub fn new(plan: &KeyPlan) -> Self {
        let slots = Vec::from_iter(Self::slots(plan));
        let [text, room] =
            [TEXT_SIZE, STEPS_ROOM].map(|size| vec![0; if slots.is_empty() { 0 } else { size }]);
        let is_derived =
            (0..plan.fields.len()).map(|slot| slots.binary_search(&slot).is_ok()).collect();
        Self { is_derived, slots, text, room }
    }

    /// Returns the text in which the places of `slot` lie.
    #[inline(always)]
    pub fn text_of<'a>(&'a self, slot: usize, block: Block<'a>) -> &'a [u8] {
        if self.is_derived[slot] { &self.text } else { block.padded }
    }

    /// Replaces the places of cells with those of their values after the steps. It drops the records from the first
    /// whose value needs the long way.
    #[inline(never)]
    pub fn derive(&mut self, fields: &[Field], block: Block, grid: &mut FieldGrid) {
        for (index, &slot) in self.slots.iter().enumerate() {
            let share = (TEXT_SIZE - PADDING) / self.slots.len();
            let (text, mut filled) = (&mut self.text[..(index + 1) * share], index * share);
            let steps = fields[slot].steps().expect("a derived field has steps");
            // Many records in a row have the same time.
            let mut latest: Option<[FieldPlace; 2]> = None;
            let mut derive = |cell: FieldPlace| {
                if let Some([_, value]) =
                    latest.filter(|[earlier, _]| cell.repeats(*earlier, block.padded))
                {
                    return Some(value);
                }
                let bytes = steps.apply(cell.bytes(block.padded), &mut self.room).ok()??;
                text.get_mut(filled..filled + bytes.len())?.copy_from_slice(bytes);
                let value = FieldPlace { start: filled as u32, length: bytes.len() as u32 };
                (filled, latest) = (filled + bytes.len(), Some([cell, value]));
                Some(value)
            };
            let column = grid.column_mut(slot).iter_mut();
            let count =
                column.map_while(|place| derive(*place).map(|value| *place = value)).count();
            grid.spans.truncate(count);
        }
    }
}
