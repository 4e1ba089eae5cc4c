//! Copies the picked rows of Parquet files one column at a time, with their levels. No row is ever put together, so any
//! schema survives.

use std::ops::Range;
use std::sync::Arc;

use parquet::schema::types::SchemaDescriptor;

use super::picked::PickedRows;
use super::writer::{ColumnSink, GROUP_BYTES, GROUP_ROWS, ParquetWriter};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::input::parquet::{
    ColumnChunk, ColumnReader, Leaf, ParquetFault, ParquetFile, ParquetResult, ValueType,
    uneven_columns,
};
use crate::input::{BlockScan, ReadAt};
use crate::sys::memory::budget::Lease;
use crate::sys::thread::turns::Output;

/// The most chunks that are listed for one row group of the output, unless one of the input has more.
const MOST_CHUNKS: usize = 8192;

pub struct RowCopier {
    context: Context,
    /// Each file of the job with the number of its first row. An empty file that is not Parquet has `None`.
    files: Vec<Option<(Arc<ParquetFile>, u64)>>,
    terminator: u8,
    _lease: Lease,
}

/// A row group of the input that has picked rows.
struct PickedGroup {
    rows: Range<u64>,
    chunks: Vec<ColumnChunk>,
}

/// A file that is being copied.
struct OpenFile<'a> {
    context: &'a Context,
    file: &'a ParquetFile,
    handle: Arc<dyn ReadAt>,
    picked: &'a PickedRows,
}

impl RowCopier {
    /// Returns `None` unless `input` is Parquet.
    pub fn of(input: &BlockScan) -> Result<Option<Self>> {
        if input.layout.projection.is_none() {
            return Ok(None);
        }
        let (context, mut rows) = (input.context.clone(), 0);
        // The files outlive their sources, and so the lease on those.
        let paths = input.files().filter_map(|source| source.info.name.own_path());
        let _lease = context.budget.lease_for_heap(
            paths.map(|it| it.as_os_str().len() + size_of::<ParquetFile>()).sum(),
        )?;
        let files = input.files().map(|source| {
            let (file, first) = (source.part()?.file.clone(), rows);
            rows += file.footer.row_groups.rows.end;
            Some((file, first))
        });
        Ok(Some(Self {
            files: files.collect(),
            terminator: input.framing.terminator,
            context,
            _lease,
        }))
    }

    pub fn no_rows(&self) -> PickedRows {
        PickedRows::new(&self.context, self.terminator)
    }

    pub fn is_parquet(&self, file: usize) -> bool {
        self.files[file].is_some()
    }

    /// Fails unless all the files have one schema, so that their rows can go into one output.
    pub fn check_schemas(&self) -> Result<()> {
        let mut files = self.files.iter().flatten().map(|(file, _)| file);
        let Some(first) = files.next() else { return Ok(()) };
        let schema = |file: &ParquetFile| {
            file.footer
                .schema(&self.context.budget, &*file.open()?)
                .map_err(|it| it.explain(&self.context, &file.name))
        };
        let ours = schema(first)?;
        for file in files {
            if schema(file)?.value.root_schema().get_fields()
                != ours.value.root_schema().get_fields()
            {
                let message = format!(
                    "cannot write the rows of {} and {} to one file: their schemas differ; give each its own with --output-dir",
                    first.name, file.name
                );
                return Err(Error::new(ErrorKind::Invalid, message).in_file(file.name.path()));
            }
        }
        Ok(())
    }

    /// Writes the `picked` rows of the file with this index, or of all files, as one file.
    pub fn write(&self, only: Option<usize>, picked: &PickedRows, out: Output) -> Result<()> {
        let (context, budget) = (&self.context, &self.context.budget);
        let files = only.map_or(&self.files[..], |file| &self.files[file..=file]).iter().flatten();
        let (first, _) = files.clone().next().expect("a file is Parquet");
        let (handle, explain) =
            (first.open()?, |fault: Box<ParquetFault>| fault.explain(context, &first.name));
        let schema = first.footer.schema(budget, &*handle).map_err(explain)?;
        let mut pairs =
            first.footer.properties(budget, &*handle, &schema.value).map_err(explain)?;
        let own_pairs = pairs.as_mut().map(|it| std::mem::take(&mut it.value));
        // The writer makes a copy of the schema, and another for the footer.
        let _copies = first.footer.lease_schemas(budget, 2).map_err(explain)?;
        let mut writer =
            ParquetWriter::new(context, out, schema.value.root_schema_ptr(), own_pairs)?;
        drop(handle);
        for (file, first_row) in files {
            OpenFile { context, file, handle: file.open()?, picked }.copy(
                &schema.value,
                *first_row,
                &mut writer,
            )?;
        }
        writer.finish()
    }

    /// Starts the progress display on the copy.
    pub fn announce(&self) {
        let sizes = self.files.iter().flatten().map(|(file, _)| file.footer.data.end);
        self.context.monitor.begin("copy", Some(sizes.sum()));
    }
}

impl OpenFile<'_> {
    fn explained<T>(&self, outcome: ParquetResult<T>) -> Result<T> {
        outcome.map_err(|fault| fault.explain(self.context, &self.file.name))
    }

    /// Copies the row groups. Several with few picked rows become one, which keeps the footer small.
    fn copy(
        &self,
        schema: &Arc<SchemaDescriptor>,
        mut first_row: u64,
        writer: &mut ParquetWriter,
    ) -> Result<()> {
        let (budget, footer) = (&self.context.budget, &self.file.footer);
        let _chunks = budget
            .lease_for_heap((MOST_CHUNKS + schema.num_columns()) * 2 * size_of::<ColumnChunk>())?;
        let (mut groups, mut rows, mut bytes, mut picks) =
            (Vec::new(), 0, 0.0, self.picked.cursor());
        let mut all = footer.row_groups.decode(budget, &self.handle, schema);
        loop {
            let group = self.explained(all.next().transpose())?;
            if let Some(group) = group.as_ref().map(|it| &it.value) {
                let own = first_row..first_row + group.num_rows() as u64;
                let (count, chunks) = (picks.count(own.clone())?, group.columns().iter());
                first_row = own.end;
                if count > 0 {
                    let chunks: Vec<_> = self
                        .explained(chunks.map(|it| ColumnChunk::of(it, &footer.data)).collect())?;
                    let share = count as f64 / group.num_rows() as f64;
                    (rows, bytes) = (
                        rows + count,
                        bytes + share * chunks.iter().map(|it| it.size as f64).sum::<f64>(),
                    );
                    groups.push(PickedGroup { rows: own, chunks });
                }
            }
            let is_full = rows >= GROUP_ROWS
                || bytes >= GROUP_BYTES as f64
                || groups.len() * (schema.num_columns() + 1) >= MOST_CHUNKS;
            let has_ended = { group }.is_none();
            if is_full || (has_ended && rows > 0) {
                writer.write_group(&mut |index, sink| {
                    let leaf =
                        Leaf { value_type: ValueType::Stored, ..Leaf::of(&schema.column(index)) };
                    let mut reader = self.explained(ColumnReader::new(
                        budget,
                        self.handle.clone(),
                        footer.data.end,
                        leaf,
                    ))?;
                    groups
                        .iter()
                        .try_for_each(|group| self.copy_chunk(&mut reader, group, index, sink))
                })?;
                (groups, rows, bytes) = (Vec::new(), 0, 0.0);
            }
            if has_ended {
                return self.explained(self.handle.check_unchanged().map_err(Into::into));
            }
        }
    }

    fn copy_chunk(
        &self,
        reader: &mut ColumnReader,
        group: &PickedGroup,
        index: usize,
        sink: &mut ColumnSink,
    ) -> Result<()> {
        let (mut picks, mut rows, mut is_picked) = (self.picked.cursor(), group.rows.clone(), None);
        let uneven = || self.explained(Err(uneven_columns()));
        reader.begin(&group.chunks[index]);
        while self.explained(reader.advance())? {
            let batch = reader.batch();
            for ((&repetition, &definition), place) in
                batch.levels[0].iter().zip(batch.levels[1]).zip(batch.places)
            {
                if repetition == 0 {
                    is_picked = rows.next().map(|row| picks.has(row)).transpose()?;
                }
                match is_picked {
                    Some(true) => sink.push([repetition, definition], place.bytes(batch.text))?,
                    Some(false) => {}
                    None => return uneven(),
                }
            }
        }
        let stored_size = group.chunks[index].stored_size as usize;
        self.context.monitor.note_read(stored_size);
        if rows.is_empty() { self.context.monitor.advance(stored_size) } else { uneven() }
    }
}
