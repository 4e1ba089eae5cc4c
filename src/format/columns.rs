//! The fields of a few consecutive lines, as a column of places for each.
//!
//! The search for a field waits for the one before it in its line, but not for the same field of other lines. So a loop
//! down a column keeps the processor much busier than one along a line.

use std::ops::Range;

use super::block::{Block, Record};
use crate::run::bytes::same_ends;

/// The most lines that are parsed together.
pub const MOST_LINES: usize = 128;

/// Where a field's value lies in a text, which is usually its block.
#[derive(Clone, Copy, Default)]
pub struct FieldPlace {
    pub start: u32,
    pub length: u32,
}

impl FieldPlace {
    #[inline(always)]
    pub fn of(range: Range<usize>) -> Self {
        Self { start: range.start as u32, length: (range.end - range.start) as u32 }
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }

    /// Returns the field and all that follows it.
    #[inline(always)]
    pub fn padded(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..]
    }

    #[inline(always)]
    pub fn bytes(self, text: &[u8]) -> &[u8] {
        &self.padded(text)[..self.length as usize]
    }

    /// Whether this field has the same bytes as `other`, and from 16 to 32 of them as a time has.
    #[inline(always)]
    pub fn repeats(self, other: Self, text: &[u8]) -> bool {
        self.length == other.length && same_ends(self.bytes(text), other.bytes(text)) == Some(true)
    }
}

/// Lines that are parsed side by side. The first that needs a closer look is dropped, with all after it.
pub struct LineColumns<'a> {
    block: Block<'a>,
    pub lines: &'a [FieldPlace],
    /// How far each line has been parsed.
    offsets: [u32; MOST_LINES],
    /// The values that were found last.
    values: [FieldPlace; MOST_LINES],
    /// A column of `capacity` places for each slot.
    places: &'a mut [FieldPlace],
    capacity: usize,
}

impl<'a> LineColumns<'a> {
    #[inline(always)]
    pub fn new(
        block: Block<'a>,
        lines: &'a [FieldPlace],
        places: &'a mut [FieldPlace],
        capacity: usize,
    ) -> Self {
        Self { block, lines, offsets: [0; _], values: [FieldPlace::default(); _], places, capacity }
    }

    /// Finds the next value of each line. `find` gets a line and how far it is parsed, and returns the value and how far
    /// the line is then parsed.
    #[inline(always)]
    pub fn advance(
        &mut self,
        mut find: impl FnMut(Record, usize) -> Option<(Range<usize>, usize)>,
    ) {
        let (block, mut count) = (self.block, 0);
        for ((line, offset), value) in
            self.lines.iter().zip(&mut self.offsets).zip(&mut self.values)
        {
            let Some((found, next)) = find(Record::at(block, line.range()), *offset as usize)
            else {
                break;
            };
            *value = FieldPlace {
                start: line.start + found.start as u32,
                length: (found.end - found.start) as u32,
            };
            (*offset, count) = (next as u32, count + 1);
        }
        self.lines = &self.lines[..count];
    }

    /// Fills the column of `slot` with a part of each value that was found last. `part` gets the whole block as a record.
    #[inline(always)]
    pub fn fill(
        &mut self,
        slot: usize,
        mut part: impl FnMut(Record, Range<usize>) -> Option<Range<usize>>,
    ) {
        let (whole, mut count) =
            (Record { padded: self.block.padded, length: self.block.length }, 0);
        for (place, value) in
            self.places[slot * self.capacity..].iter_mut().zip(&self.values[..self.lines.len()])
        {
            let Some(found) = part(whole, value.range()) else { break };
            (*place, count) = (FieldPlace::of(found), count + 1);
        }
        self.lines = &self.lines[..count];
    }
}
