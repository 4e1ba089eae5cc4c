//! Values that have been made into cells, which lie end to end. A batch of a page's values is held so, and so is a
//! dictionary.

use super::short_cell::ShortCell;
use super::spelling::{LONGEST_TEXT, ValueType};
use crate::format::projected::{self, LONGEST_SHORT, NULL};
use crate::format::{FieldPlace, Record};
use crate::input::parquet::bytes::GrowingBuffer;
use crate::input::parquet::fault::{ParquetResult, damaged, unsupported};
use crate::input::parquet::leaf::Leaf;
use crate::run::bytes::copy_start;
use crate::sys::KIB;
use crate::sys::memory::budget::Budget;
use crate::sys::simd::cpu;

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

    /// Adds the cell of one value, and returns its place.
    pub fn push(&mut self, leaf: &Leaf, value: Record) -> ParquetResult<FieldPlace> {
        let term = if leaf.gives_terms {
            ShortCell::of_term(leaf.value_type, value.bytes())
        } else {
            ShortCell::NONE
        };
        let size = match leaf.value_type {
            _ if term.length > 0 => {
                let bytes = term.bytes();
                self.room(bytes.len())?[..bytes.len()].copy_from_slice(&bytes);
                term.length as usize
            }
            ValueType::Bytes => {
                let is_escaped = projected::needs_escapes(value.bytes());
                let size = projected::cell_size(value.bytes(), is_escaped);
                projected::write_cell(&mut self.room(size)?[..size], value.bytes(), is_escaped);
                size
            }
            ValueType::Stored => {
                self.room(value.length)?[..value.length].copy_from_slice(value.bytes());
                value.length
            }
            spelt => {
                let room = self.room(1 + LONGEST_TEXT)?;
                let length =
                    spelt.spell(value.bytes(), room[1..].first_chunk_mut().expect("there is room"));
                let length = length.ok_or_else(|| unsupported("a decimal of over 256 bits"))?;
                room[0] = projected::short_tag(length);
                1 + length
            }
        };
        self.filled += size;
        Ok(FieldPlace::of(self.filled - size..self.filled))
    }

    /// Adds the cells of the short texts at the start of `plain`, each of which follows its length. Sets their `places`, and
    /// returns how many they are and how many bytes they took there.
    #[inline(never)]
    pub fn push_short(
        &mut self,
        leaf: &Leaf,
        plain: Record,
        places: &mut [FieldPlace],
    ) -> ParquetResult<[usize; 2]> {
        const LENGTH: usize = size_of::<u32>();
        let (text, first) = (&mut *self.text, self.filled);
        let (mut filled, mut read, mut count) = (first, 0, 0);
        for place in &mut *places {
            let Some((&length, value)) = plain.padded[read..].split_first_chunk::<LENGTH>() else {
                break;
            };
            let length = u32::from_le_bytes(length) as usize;
            if length > LONGEST_SHORT
                || read + LENGTH + length > plain.length
                || filled >= BATCH_TEXT
            {
                break;
            }
            copy_start(&mut text[filled + 1..], value, length);
            text[filled] = projected::short_tag(length);
            *place = FieldPlace::of(filled..filled + 1 + length);
            (filled, read, count) = (filled + 1 + length, read + LENGTH + length, count + 1);
        }
        self.filled = filled;
        // One search of all the new cells is much faster than a search of each, and nearly always finds nothing to
        // escape.
        if projected::needs_escapes(&self.text[first..filled]) {
            for place in &mut places[..count] {
                let (value, length) = (&mut [0; LONGEST_SHORT], place.length as usize - 1);
                value[..length].copy_from_slice(&place.bytes(&self.text)[1..]);
                *place = self.push(leaf, Record::of(&value[..length]))?;
            }
        }
        Ok([count, read])
    }

    /// Adds the cells of the values of `width` bytes that lie end to end in `values`, one for each of `places`.
    pub fn push_all(
        &mut self,
        leaf: &Leaf,
        values: &[u8],
        width: usize,
        places: &mut [FieldPlace],
    ) -> ParquetResult<()> {
        let is_done = match width {
            4 => self.push_usual::<4>(leaf, values, places)?,
            8 => self.push_usual::<8>(leaf, values, places)?,
            _ => None,
        };
        let is_done = is_done.unwrap_or_else(|| {
            places.fill(FieldPlace::default());
            false
        });
        for (index, place) in places.iter_mut().enumerate().take_while(|_| !is_done) {
            if place.length == 0 {
                *place = self.push(leaf, Record::of(&values[index * width..][..width]))?;
            }
        }
        Ok(())
    }

    /// Calls [`Self::push_numbers`] for the type of `leaf`. Returns `None` if that type has no short cells.
    fn push_usual<const WIDTH: usize>(
        &mut self,
        leaf: &Leaf,
        values: &[u8],
        places: &mut [FieldPlace],
    ) -> ParquetResult<Option<bool>> {
        let values = values.as_chunks::<WIDTH>().0;
        // The commonest types each get a loop of their own.
        match (leaf.value_type, leaf.gives_terms) {
            (ValueType::Integer, false) => self.push_numbers(values, places, ShortCell::of_integer),
            (ValueType::Integer, true) => self.push_numbers(
                values,
                places,
                #[inline(always)]
                |it| ShortCell::of_term(ValueType::Integer, it),
            ),
            (ValueType::Float, true) if WIDTH == 8 => self.push_numbers(
                values,
                places,
                #[inline(always)]
                |it| ShortCell::of_term(ValueType::Float, it),
            ),
            (decimal @ (ValueType::Decimal(..=6) | ValueType::WideDecimal(..=6)), true) => {
                self.push_numbers(values, places, |it| ShortCell::of_term(decimal, it))
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    /// Adds the cells of the numbers that have a short cell, and leaves the places of the others empty. Returns whether all
    /// had one. Each cell has a slot of one size, so that no store waits for the length of the cell before.
    #[inline(always)]
    fn push_numbers<const WIDTH: usize>(
        &mut self,
        values: &[[u8; WIDTH]],
        places: &mut [FieldPlace],
        cell_of: impl Fn(&[u8]) -> ShortCell,
    ) -> ParquetResult<bool> {
        const SLOT: usize = size_of::<u128>();
        let (first, size) = (self.filled, places.len() * SLOT);
        let slots = self.room(size)?.as_chunks_mut::<SLOT>().0;
        let is_done = cpu::with_avx2(
            #[inline(always)]
            || {
                let (mut start, mut is_done) = (first as u32, true);
                for ((value, place), slot) in values.iter().zip(places).zip(slots) {
                    let cell @ ShortCell { length, .. } = cell_of(value);
                    *slot = cell.bytes();
                    (*place, is_done) = (FieldPlace { start, length }, is_done & (length > 0));
                    start += SLOT as u32;
                }
                is_done
            },
        );
        self.filled += size;
        Ok(is_done)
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
