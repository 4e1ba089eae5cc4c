//! The dictionary of a column chunk. Each value is made into a cell once, and a code then only names that cell.

use super::cells::CellText;
use super::spelling::{LONGEST_TEXT, ValueType};
use crate::format::FieldPlace;
use crate::format::projected::{self, LONGEST_TAG};
use crate::input::parquet::bytes::GrowingBuffer;
use crate::input::parquet::fault::{ParquetResult, damaged};
use crate::input::parquet::leaf::Leaf;
use crate::input::parquet::page::header::PageHeader;
use crate::input::parquet::page::values::PageValues;
use crate::sys::memory::budget::Budget;

/// More numbers than this stay as they are stored, since their text could take several times the memory.
const MOST_SPELT: usize = 2048;
/// The most values whose codes are counted.
pub const MOST_COUNTED: usize = 8192;
const END: usize = size_of::<u32>();

pub struct Dictionary {
    cells: CellText,
    /// Where each cell starts, and then where the last one ends.
    starts: GrowingBuffer,
    count: usize,
    /// The width of the values, if they are held as they are stored and not as cells.
    stored_width: Option<usize>,
    /// Whether the values are few, and all held as short cells.
    is_countable: bool,
}

impl Dictionary {
    pub fn new(budget: &Budget) -> Self {
        let (cells, starts) =
            (CellText::new(budget, "dictionary"), GrowingBuffer::new(budget, "dictionary"));
        Self { cells, starts, count: 0, stored_width: None, is_countable: false }
    }

    /// Returns the bytes that the dictionary in a page is expected to take, for its values and for their places.
    pub fn memory(header: &PageHeader, leaf: &Leaf) -> [usize; 2] {
        let (&PageHeader { size, entries, .. }, starts) = (header, (header.entries + 1) * END);
        match leaf.width {
            Some(width) if entries > MOST_SPELT => [1 + entries.saturating_mul(width), 0],
            Some(width) => [(entries + 1) * (LONGEST_TAG + width.max(LONGEST_TEXT)), starts],
            None if matches!(leaf.value_type, ValueType::WideDecimal(_)) => {
                [(entries + 1) * (1 + LONGEST_TEXT), starts]
            }
            // A tag is shorter than the length that it replaces, and a few more bytes allow for escapes.
            None => [size + size / 16 + LONGEST_TAG, starts],
        }
    }

    pub fn clear(&mut self) {
        (self.count, self.is_countable) = (0, false);
    }

    pub fn load(
        &mut self,
        header: &PageHeader,
        leaf: &Leaf,
        values: &mut PageValues,
    ) -> ParquetResult<()> {
        if self.count > 0 {
            return Err(damaged("a column has two dictionaries"));
        }
        let [text, starts] = Self::memory(header, leaf);
        self.cells.clear(text)?;
        self.starts.reserve(starts, 0)?;
        (self.count, self.stored_width) = (header.entries, leaf.width.filter(|_| starts == 0));
        let leaf = &Leaf {
            value_type: self.stored_width.map_or(leaf.value_type, |_| ValueType::Stored),
            ..*leaf
        };
        let mut starts = self.starts[..starts].as_chunks_mut::<END>().0.iter_mut();
        for _ in 0..header.entries {
            if let Some(start) = starts.next() {
                *start = (self.cells.filled as u32).to_ne_bytes();
            }
            let value = match leaf.width {
                Some(width) => values.several(width, 1)?.1,
                None => values.next()?,
            };
            self.cells.push(leaf, value)?;
        }
        starts.for_each(|end| *end = (self.cells.filled as u32).to_ne_bytes());
        self.is_countable = leaf.value_type != ValueType::Stored
            && self.count <= MOST_COUNTED
            && (0..self.count).all(|code| projected::is_short(self.cell(code)[0]));
        Ok(())
    }

    /// Returns the number of values, if their codes may be counted.
    pub fn countable(&self) -> Option<usize> {
        self.is_countable.then_some(self.count)
    }

    /// Returns the cell of `code`. The values must be held as cells.
    pub fn cell(&self, code: usize) -> &[u8] {
        let starts = self.starts.words(self.count + 1);
        &self.cells.text[starts[code] as usize..starts[code + 1] as usize]
    }

    /// Returns the text that the places of the cells are in, unless the values are not held as cells.
    pub fn text(&self) -> Option<&[u8]> {
        (self.stored_width.is_none() && self.cells.filled > 0).then_some(&self.cells.text)
    }

    /// Sets the place of the cell of each code. A value that is not held as a cell gets one in `batch`.
    pub fn look_up(
        &self,
        leaf: &Leaf,
        codes: &[u32],
        places: &mut [FieldPlace],
        batch: &mut CellText,
    ) -> ParquetResult<()> {
        if codes.iter().fold(false, |any, &code| any | (code >= self.count as u32)) {
            return Err(damaged("a code is not in its dictionary"));
        }
        if let Some(width) = self.stored_width {
            let mut values = Vec::with_capacity(codes.len() * width);
            for &code in codes {
                let value = &self.cells.text[1 + code as usize * width..][..width];
                // A copy of a fixed size needs no call.
                match <&[u8; 8]>::try_from(value) {
                    Ok(word) => values.extend_from_slice(word),
                    Err(_) => values.extend_from_slice(value),
                }
            }
            batch.push_all(leaf, &values, width, &mut places[..codes.len()])?;
        } else if !codes.is_empty() {
            let starts = self.starts.words(self.count + 1);
            for (code, place) in codes.iter().map(|&code| code as usize).zip(places) {
                *place =
                    FieldPlace { start: starts[code], length: starts[code + 1] - starts[code] };
            }
        }
        Ok(())
    }
}
