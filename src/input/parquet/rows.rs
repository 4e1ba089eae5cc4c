//! The text of some row groups: a line of cells for each row, in the syntax of [`projected`].

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::bytes::lease;
use super::column::cells::NULL_PLACE;
use super::column::{ColumnChunk, ColumnReader};
use super::counts::CodeCounter;
use super::fault::{ParquetFault, ParquetResult, damaged};
use super::leaf::LeafPath;
use crate::context::Context;
use crate::format::FieldPlace;
use crate::format::projected::{self, ABSENT, ROW_NUMBER_SIZE};
use crate::input::layout::InputLayout;
use crate::input::name::InputName;
use crate::input::read::ReadAt;
use crate::run::bytes::{COPY_SLACK, copy_start};
use crate::sys::memory::budget::Lease;

/// The cells of a column that the file lacks.
const ABSENT_PLACES: [FieldPlace; 512] = [NULL_PLACE; _];
const ABSENT_TEXT: [u8; COPY_SLACK] = [ABSENT; _];

/// All that is needed to read a part, so that no pass decodes the footer again.
pub struct PartPlan {
    pub paths: Arc<[Option<LeafPath>]>,
    pub groups: Vec<GroupPlan>,
    pub data_end: u64,
    pub rows: u64,
    pub stored_size: u64,
    /// The number of the first row, if rows end with their numbers.
    pub first_number: Option<u64>,
    /// Whether the part may start with counted rows.
    pub counts_codes: bool,
    pub _lease: Lease,
}

pub struct GroupPlan {
    pub rows: u64,
    /// The chunk of each column that the file has.
    pub chunks: Vec<ColumnChunk>,
}

/// The places of the cells that are ready, and the text that they lie in.
type ReadyCells<'a> = (&'a [FieldPlace], &'a [u8]);

/// Gives one cell for each row of a column.
struct RowCells {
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
    fn ready(&self) -> ReadyCells<'_> {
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

pub struct RowReader {
    context: Context,
    name: InputName,
    file: Arc<dyn ReadAt>,
    plan: Arc<PartPlan>,
    columns: Vec<RowCells>,
    /// The counter with its memory, until the counted rows have ended.
    counter: Option<(CodeCounter, Lease)>,
    terminator: u8,
    /// How many row groups have begun, and how many rows are left of the last.
    groups: usize,
    group_rows: u64,
    /// How many rows have been written whole, and how many bytes of the next.
    rows: u64,
    row_bytes: usize,
    progress: Arc<AtomicU64>,
}

impl RowReader {
    /// Makes the reader of the rows that `plan` describes, which adds the share that it has read to `progress`.
    pub fn new(
        layout: &InputLayout,
        name: &InputName,
        file: Arc<dyn ReadAt>,
        plan: Arc<PartPlan>,
    ) -> ParquetResult<Self> {
        let open = |path: &Option<LeafPath>| {
            let reader = |it: &LeafPath| {
                ColumnReader::new(&layout.context.budget, file.clone(), plan.data_end, it.leaf)
            };
            let picker =
                path.as_ref().filter(|it| !it.elements.is_empty()).map(|it| ElementPicker {
                    wanted: it.elements.clone(),
                    indices: vec![0; it.elements.len()],
                    is_owing: false,
                    places: Vec::new(),
                });
            Ok(RowCells { reader: path.as_ref().map(reader).transpose()?, picker, used: 0 })
        };
        // A line without a cell would be no record.
        let paths = plan.paths.iter().chain(plan.paths.is_empty().then_some(&None));
        let counter = || {
            lease(&layout.context.budget, "dictionary", CodeCounter::MEMORY)
                .map(|lease| (CodeCounter::new(), lease))
        };
        Ok(Self {
            counter: plan.counts_codes.then(counter).transpose()?,
            columns: paths.map(open).collect::<ParquetResult<_>>()?,
            context: layout.context.clone(),
            name: name.clone(),
            terminator: layout.framing.terminator,
            progress: layout.progress.clone(),
            groups: 0,
            group_rows: 0,
            rows: 0,
            row_bytes: 0,
            file,
            plan,
        })
    }

    fn read_rows(&mut self, out: &mut [u8]) -> ParquetResult<usize> {
        loop {
            if let (Some((counter, _)), Some(column)) =
                (&mut self.counter, &mut self.columns[0].reader)
            {
                match counter.write(column, self.terminator, out) {
                    0 if counter.has_stopped => self.counter = None,
                    0 if self.group_rows == 0 => {}
                    0 => {
                        self.context.monitor.proceed().map_err(io::Error::other)?;
                        let rows = counter.count(column, self.group_rows)?;
                        self.pass(rows)?;
                        continue;
                    }
                    length => return Ok(length),
                }
            }
            if self.group_rows > 0 {
                break;
            }
            if !self.begin_group()? {
                return Ok(self.file.check_unchanged().map(|()| 0)?);
            }
        }
        let mut ready = self.group_rows.try_into().unwrap_or(usize::MAX);
        for column in &mut self.columns {
            ready = ready.min(column.fill()?);
        }
        let (rows, length) = match self.write_rows(out, if self.row_bytes == 0 { ready } else { 0 })
        {
            _ if ready == 0 => return Err(uneven_columns()),
            (0, _) => self.write_piece(out),
            written => written,
        };
        self.columns.iter_mut().for_each(|column| column.used += rows);
        self.pass(rows as u64).map(|()| length)
    }

    /// Notes that so many more `rows` have been read.
    fn pass(&mut self, rows: u64) -> ParquetResult<()> {
        self.group_rows = self.group_rows.checked_sub(rows).ok_or_else(uneven_columns)?;
        let share = |rows: u64| {
            u128::from(rows) * u128::from(self.plan.stored_size) / u128::from(self.plan.rows)
        };
        self.progress.fetch_add((share(self.rows + rows) - share(self.rows)) as u64, Relaxed);
        self.rows += rows;
        Ok(())
    }

    /// Checks that the row group has ended in every column, and begins the next if there is one.
    fn begin_group(&mut self) -> ParquetResult<bool> {
        for column in self.columns.iter_mut().filter(|column| column.reader.is_some()) {
            if column.fill()? > 0 {
                return Err(uneven_columns());
            }
        }
        let Some(group) = self.plan.groups.get(self.groups) else { return Ok(false) };
        let readers = self.columns.iter_mut().filter_map(|column| column.reader.as_mut());
        readers.zip(&group.chunks).for_each(|(reader, chunk)| reader.begin(chunk));
        (self.groups, self.group_rows) = (self.groups + 1, group.rows);
        Ok(true)
    }

    /// Returns what follows the cells of the row that comes so many `rows` after the next, and the length of that.
    #[inline(always)]
    fn row_end(&self, rows: usize) -> ([u8; ROW_NUMBER_SIZE + 1], usize) {
        let mut end = [self.terminator; _];
        let Some(first) = self.plan.first_number else { return (end, 1) };
        let number = projected::spell_number::<ROW_NUMBER_SIZE>(first + self.rows + rows as u64);
        end[..ROW_NUMBER_SIZE].copy_from_slice(&number);
        (end, end.len())
    }

    /// Writes up to `most` whole rows, as far as they fit with room to spare. Returns their number and their length.
    fn write_rows(&self, out: &mut [u8], most: usize) -> (usize, usize) {
        // Few columns are the rule. All the places of a row can then be loaded before any of its cells is stored.
        match &self.columns[..] {
            [a] => self.write_narrow([a].map(RowCells::ready), out, most),
            [a, b] => self.write_narrow([a, b].map(RowCells::ready), out, most),
            [a, b, c] => self.write_narrow([a, b, c].map(RowCells::ready), out, most),
            all => {
                let columns = Vec::from_iter(all.iter().map(RowCells::ready));
                self.interleave(
                    |row| columns.iter().map(move |(places, text)| (places[row], *text)),
                    out,
                    most,
                )
            }
        }
    }

    #[inline(never)]
    fn write_narrow<const N: usize>(
        &self,
        columns: [ReadyCells; N],
        out: &mut [u8],
        most: usize,
    ) -> (usize, usize) {
        self.interleave(
            |row| std::array::from_fn::<_, N, _>(|index| (columns[index].0[row], columns[index].1)),
            out,
            most,
        )
    }

    #[inline(always)]
    fn interleave<'a, C: IntoIterator<Item = (FieldPlace, &'a [u8])>>(
        &self,
        cells_of: impl Fn(usize) -> C,
        out: &mut [u8],
        most: usize,
    ) -> (usize, usize) {
        let (limit, mut filled) = (out.len().saturating_sub(COPY_SLACK), 0);
        let (terminator, is_numbered) = (self.terminator, self.plan.first_number.is_some());
        for row in 0..most {
            let mut end = filled;
            for (place, text) in cells_of(row) {
                let length = place.length as usize;
                if end + length >= limit {
                    return (row, filled);
                }
                copy_start(&mut out[end..], place.padded(text), length);
                end += length;
            }
            if is_numbered {
                out[end..][..ROW_NUMBER_SIZE]
                    .copy_from_slice(&self.row_end(row).0[..ROW_NUMBER_SIZE]);
                end += ROW_NUMBER_SIZE;
            }
            (out[end], filled) = (terminator, end + 1);
        }
        (most, filled)
    }

    /// Writes as much of the next row as fits. Returns 1 if that ends the row and otherwise 0, and the length.
    fn write_piece(&mut self, mut out: &mut [u8]) -> (usize, usize) {
        let ((row_end, length), room) = (self.row_end(0), out.len());
        let cells =
            self.columns.iter().map(RowCells::ready).map(|(places, text)| places[0].bytes(text));
        let mut whole = 0;
        for piece in cells.chain([&row_end[..length]]) {
            let rest = piece.get(self.row_bytes.saturating_sub(whole)..).unwrap_or_default();
            _ = io::Write::write(&mut out, rest);
            whole += piece.len();
        }
        let written = room - out.len();
        self.row_bytes = (self.row_bytes + written) % whole;
        (usize::from(self.row_bytes == 0), written)
    }
}

impl Read for RowReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if out.is_empty() {
            return Ok(0);
        }
        self.read_rows(out)
            .map_err(|fault| io::Error::other(fault.explain(&self.context, &self.name)))
    }
}

pub fn uneven_columns() -> Box<ParquetFault> {
    damaged("a column is not as long as its row group")
}
