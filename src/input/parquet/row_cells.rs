//! The cells of one column, one for each row. A column of lists gives one of their elements.

use std::sync::Arc;

use super::column::cells::NULL_PLACE;
use super::column::{BATCH_ENTRIES, ColumnChunk, ColumnReader};
use super::fault::{ParquetFault, ParquetResult, damaged};
use super::leaf::LeafPath;
use crate::format::FieldPlace;
use crate::format::projected::ABSENT;
use crate::input::read::ReadAt;
use crate::run::bytes::COPY_SLACK;
use crate::sys::memory::budget::Budget;

/// The cells of a column that the file lacks.
const ABSENT_PLACES: [FieldPlace; BATCH_ENTRIES] = [NULL_PLACE; _];
const ABSENT_TEXT: [u8; COPY_SLACK] = [ABSENT; _];

/// The places of the cells that are ready, and the text that they lie in.
pub type ReadyCells<'a> = (&'a [FieldPlace], &'a [u8]);

/// Gives one cell for each row of a column.
pub struct RowCells {
    reader: Option<Box<ColumnReader>>,
    picker: Option<ElementPicker>,
    /// How many cells of the batch are used up.
    used: usize,
}

/// Picks one element out of the lists of each row.
struct ElementPicker {
    wanted: Vec<u64>,
    /// The index of the latest entry in each list.
    indices: Vec<u64>,
    /// Whether a row has begun that has no cell yet.
    is_owing: bool,
    places: Vec<FieldPlace>,
}

impl ElementPicker {
    /// Sets the cells of the rows that the current batch of `reader` settles. An empty batch is the end of the last row.
    fn pick(&mut self, reader: &ColumnReader) {
        let batch = reader.batch();
        self.places.clear();
        for (&level, &place) in batch.levels[0].iter().zip(batch.places) {
            match (level as usize).checked_sub(1) {
                None => self
                    .places
                    .extend(std::mem::replace(&mut self.is_owing, true).then_some(NULL_PLACE)),
                Some(list) => self.indices[list] += 1,
            }
            self.indices[level as usize..].fill(0);
            if self.is_owing && self.indices.iter().eq(&self.wanted) {
                self.places.push(place);
                self.is_owing = false;
            }
        }
        if batch.places.is_empty() && std::mem::take(&mut self.is_owing) {
            self.places.push(NULL_PLACE);
        }
    }
}

impl RowCells {
    /// Makes the reader of the column at `path`, whose pages lie before the offset `end`. `None` is a column that the file
    /// lacks.
    pub fn new(
        budget: &Budget,
        file: &Arc<dyn ReadAt>,
        end: u64,
        path: Option<&LeafPath>,
    ) -> ParquetResult<Self> {
        let reader = path.map(|it| ColumnReader::new(budget, file.clone(), end, it.leaf));
        let picker = path.filter(|it| !it.elements.is_empty()).map(|it| ElementPicker {
            wanted: it.elements.clone(),
            indices: vec![0; it.elements.len()],
            is_owing: false,
            places: Vec::new(),
        });
        Ok(Self { reader: reader.transpose()?, picker, used: 0 })
    }

    /// Checks that a row group has ended in all `columns`, and begins the next with `chunks`, one for each that the file has.
    pub fn begin_all(columns: &mut [Self], chunks: &[ColumnChunk]) -> ParquetResult<()> {
        for column in columns.iter_mut().filter(|column| column.reader.is_some()) {
            if column.fill()? > 0 {
                return Err(uneven_columns());
            }
        }
        let readers = columns.iter_mut().filter_map(|column| column.reader.as_mut());
        readers.zip(chunks).for_each(|(reader, chunk)| reader.begin(chunk));
        Ok(())
    }

    /// Makes the cells of some of the next `rows` ready in all `columns`, and returns of how many.
    pub fn fill_all(columns: &mut [Self], rows: u64) -> ParquetResult<usize> {
        let mut ready = rows.try_into().unwrap_or(usize::MAX);
        for column in columns {
            ready = ready.min(column.fill()?);
        }
        if ready > 0 { Ok(ready) } else { Err(uneven_columns()) }
    }

    pub fn consume_all(columns: &mut [Self], rows: usize) {
        columns.iter_mut().for_each(|column| column.used += rows);
    }

    /// Returns the codes of the cells that are ready and the size of their dictionary, if they may be counted.
    pub fn codes(&self) -> Option<(&[u32], usize)> {
        let (codes, values) = self.reader.as_ref().filter(|_| self.picker.is_none())?.codes()?;
        Some((&codes[self.used..], values))
    }

    /// Returns the value of one of those codes.
    pub fn value_of(&self, code: usize) -> &[u8] {
        &self.reader.as_ref().expect("it has given codes").cell_of(code)[1..]
    }

    pub fn ready(&self) -> ReadyCells<'_> {
        let Some(batch) = self.reader.as_ref().map(|it| it.batch()) else {
            return (&ABSENT_PLACES, &ABSENT_TEXT);
        };
        (&self.picker.as_ref().map_or(batch.places, |it| &it.places)[self.used..], batch.text)
    }

    /// Makes cells ready, unless the chunk has ended, and returns how many there are.
    fn fill(&mut self) -> ParquetResult<usize> {
        while self.ready().0.is_empty()
            && let Some(reader) = &mut self.reader
        {
            let has_entries = reader.advance()?;
            self.picker.iter_mut().for_each(|picker| picker.pick(reader));
            self.used = 0;
            if !has_entries {
                break;
            }
        }
        Ok(self.ready().0.len())
    }
}

pub fn uneven_columns() -> Box<ParquetFault> {
    damaged("a column is not as long as its row group")
}
