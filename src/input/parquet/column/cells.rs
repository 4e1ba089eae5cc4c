//! Values that have been made into cells, which lie end to end. A batch of a page's values is held so, and so is a
//! dictionary.

use super::spelling::{LONGEST_TEXT, ValueType};
use crate::format::projected::{self, NULL};
use crate::format::{FieldPlace, Record};
use crate::input::parquet::bytes::GrowingBuffer;
use crate::input::parquet::fault::{ParquetResult, damaged, unsupported};
use crate::input::parquet::leaf::Leaf;
use crate::sys::KIB;
use crate::sys::memory::budget::Budget;

/// The place of the cell for no value, which comes before all others.
pub const NULL_PLACE: FieldPlace = FieldPlace { start: 0, length: 1 };
/// A batch ends once it has this much text, so that it stays in the nearest cache.
pub const BATCH_TEXT: usize = 12 * KIB;

pub struct CellText {
    pub text: GrowingBuffer,
    pub filled: usize,
}

impl CellText {
    pub fn new(budget: &Budget, content: &'static str) -> Self {
        Self { text: GrowingBuffer::new(budget, content), filled: 0 }
    }

    /// Drops all cells, and makes room for `bytes` of new ones.
    pub fn clear(&mut self, bytes: usize) -> ParquetResult<()> {
        self.text.reserve(bytes, 0)?;
        (self.text[0], self.filled) = (NULL, NULL_PLACE.length as usize);
        Ok(())
    }

    /// Adds the cell of one value, and returns its place. Text is known to need no escapes unless it `may_need_escapes`.
    #[inline(always)]
    pub fn push(
        &mut self,
        leaf: &Leaf,
        value: Record,
        may_need_escapes: bool,
    ) -> ParquetResult<FieldPlace> {
        let size = match leaf.value_type {
            ValueType::Bytes => {
                let is_escaped = may_need_escapes && projected::needs_escapes(value.bytes());
                let size = projected::cell_size(value.bytes(), is_escaped);
                projected::write_cell(self.room(size)?, value, is_escaped, size);
                size
            }
            ValueType::Stored => {
                self.room(value.length)?[..value.length].copy_from_slice(value.bytes());
                value.length
            }
            spelt => spell_cell(spelt, value.bytes(), self.room(1 + LONGEST_TEXT)?)?,
        };
        self.filled += size;
        Ok(FieldPlace::of(self.filled - size..self.filled))
    }

    /// Adds the cells of the values of `width` bytes that lie end to end in `values`, one for each of `places`.
    pub fn push_all(
        &mut self,
        leaf: &Leaf,
        values: Record,
        width: usize,
        places: &mut [FieldPlace],
    ) -> ParquetResult<()> {
        // Each usual type has a loop of its own, with no test of the type or the width in it.
        match (leaf.value_type, width) {
            (ValueType::Integer, 4) => self.spell_all::<4>(ValueType::Integer, values, places),
            (ValueType::Integer, 8) => self.spell_all::<8>(ValueType::Integer, values, places),
            (ValueType::Float, 8) => self.spell_all::<8>(ValueType::Float, values, places),
            _ => places.iter_mut().enumerate().try_for_each(|(index, place)| {
                let value = Record { padded: &values.padded[index * width..], length: width };
                self.push(leaf, value, true).map(|it| *place = it)
            }),
        }
    }

    #[inline(always)]
    fn spell_all<const WIDTH: usize>(
        &mut self,
        value_type: ValueType,
        values: Record,
        places: &mut [FieldPlace],
    ) -> ParquetResult<()> {
        const LONGEST_CELL: usize = 25;
        self.room(places.len() * LONGEST_CELL)?;
        let (text, mut filled) = (&mut *self.text, self.filled);
        for (value, place) in values.bytes().as_chunks::<WIDTH>().0.iter().zip(places) {
            let size = spell_cell(value_type, value, &mut text[filled..])?;
            (*place, filled) = (FieldPlace::of(filled..filled + size), filled + size);
        }
        self.filled = filled;
        Ok(())
    }

    #[inline(always)]
    fn room(&mut self, bytes: usize) -> ParquetResult<&mut [u8]> {
        if self.filled + bytes > u32::MAX as usize {
            return Err(damaged("its values take over 4 GiB"));
        }
        self.text.reserve(self.filled + bytes, self.filled)?;
        Ok(&mut self.text[self.filled..])
    }
}

#[inline(always)]
fn spell_cell(value_type: ValueType, value: &[u8], room: &mut [u8]) -> ParquetResult<usize> {
    let text = room[1..].first_chunk_mut().expect("a buffer has slack");
    let length =
        value_type.spell(value, text).ok_or_else(|| unsupported("a decimal of over 256 bits"))?;
    room[0] = projected::short_tag(length);
    Ok(1 + length)
}
