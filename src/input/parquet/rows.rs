//! The text of some row groups: a line of cells for each row, in the syntax of [`projected`].

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::bytes::lease;
use super::column::ColumnChunk;
use super::counts::CodeCounter;
use super::fault::ParquetResult;
use super::leaf::LeafPath;
use super::row_cells::{ReadyCells, RowCells, uneven_columns};
use crate::context::Context;
use crate::format::FieldPlace;
use crate::format::projected::{self, ROW_NUMBER_SIZE};
use crate::input::layout::InputLayout;
use crate::input::name::InputName;
use crate::input::projection::CountedColumns;
use crate::input::read::ReadAt;
use crate::run::bytes::{COPY_SLACK, copy_start};
use crate::sys::memory::budget::Lease;

/// All that is needed to read a part, so that no pass decodes the footer again.
pub struct PartPlan {
    pub paths: Arc<[Option<LeafPath>]>,
    pub groups: Vec<GroupPlan>,
    pub data_end: u64,
    pub rows: u64,
    pub stored_size: u64,
    /// The number of the first row, if rows end with their numbers.
    pub first_number: Option<u64>,
    /// The columns of the counted rows, if the part may start with such.
    pub counted: Option<CountedColumns>,
    pub _lease: Lease,
}

pub struct GroupPlan {
    pub rows: u64,
    /// The chunk of each column that the file has.
    pub chunks: Vec<ColumnChunk>,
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
        let budget = &layout.context.budget;
        let open = |path: &Option<_>| RowCells::new(budget, &file, plan.data_end, path.as_ref());
        // A line without a cell would be no record.
        let paths = plan.paths.iter().chain(plan.paths.is_empty().then_some(&None));
        let counter = |wanted| {
            lease(budget, "dictionary", CodeCounter::memory(wanted))
                .map(|lease| (CodeCounter::new(wanted), lease))
        };
        Ok(Self {
            counter: plan.counted.as_ref().map(counter).transpose()?,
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
            if let Some((counter, _)) = &mut self.counter {
                match counter.write(&self.columns, self.terminator, out) {
                    0 if counter.has_stopped => self.counter = None,
                    0 if self.group_rows == 0 => {}
                    0 => {
                        self.context.monitor.proceed().map_err(io::Error::other)?;
                        let rows = counter.count(&mut self.columns, self.group_rows)?;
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
        let ready = RowCells::fill_all(&mut self.columns, self.group_rows)?;
        let (rows, length) = match self.write_rows(out, if self.row_bytes == 0 { ready } else { 0 })
        {
            (0, _) => self.write_piece(out),
            written => written,
        };
        RowCells::consume_all(&mut self.columns, rows);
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
        let group = self.plan.groups.get(self.groups);
        RowCells::begin_all(&mut self.columns, group.map_or(&[], |it| &it.chunks))?;
        let Some(group) = group else { return Ok(false) };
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
