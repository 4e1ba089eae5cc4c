//! Drives the `parquet` crate's writer one column at a time, and leases what that holds.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::{Compression, ZstdLevel};
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::{ByteArray, DataType, Int96};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::TypePtr;

use crate::context::{Context, LEAST_MEMORY};
use crate::error::{Error, ErrorKind, Result};
use crate::input::parquet::ITEM_MEMORY;
use crate::message::display::HumanBytes;
use crate::sys::memory::budget::Lease;
use crate::sys::thread::turns::Output;
use crate::sys::{KIB, MIB};

/// A row group ends once it has so many rows, or about so many bytes before compression.
pub const GROUP_ROWS: u64 = 1 << 20;
pub const GROUP_BYTES: u64 = 128 * MIB as u64;
const PAGE_SIZE: usize = 256 * KIB;
/// The memory for a page with its copies, for zstd, and for a batch of the usual size.
const COLUMN_MEMORY: usize = 2560 * KIB;
/// A batch ends with the first row that brings it to this many bytes, of which each entry counts for some.
const BATCH_BYTES: usize = 64 * KIB;
const ENTRY_BYTES: usize = 48;
/// How often the bytes of a longer batch are held at once: here, in a page before and after compression, and as the least
/// and the greatest value.
const COPIES: usize = 8;

struct OutputWriter<'o>(Output<'o>);

impl Write for OutputWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.0)(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct ParquetWriter<'a, 'o> {
    context: &'a Context,
    file: SerializedFileWriter<OutputWriter<'o>>,
    /// The lease on the footer, which grows with each row group.
    footer: Lease,
    footer_size: usize,
}

impl<'a, 'o> ParquetWriter<'a, 'o> {
    pub fn new(
        context: &'a Context,
        out: Output<'o>,
        schema: TypePtr,
        pairs: Option<Vec<KeyValue>>,
    ) -> Result<Self> {
        // With a dictionary, the crate would hold all the pages of a chunk until that has ended.
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_dictionary_enabled(false)
            .set_data_page_size_limit(PAGE_SIZE)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_created_by(concat!("linemill version ", env!("CARGO_PKG_VERSION")).into())
            .set_key_value_metadata(pairs);
        let file =
            SerializedFileWriter::new(OutputWriter(out), schema, Arc::new(properties.build()));
        Ok(Self {
            context,
            file: file.map_err(explain)?,
            footer: context.budget.lease_for_heap(0)?,
            footer_size: 0,
        })
    }

    /// Writes a row group. `fill` gets the index of each column in turn, and adds its entries.
    pub fn write_group(
        &mut self,
        fill: &mut dyn FnMut(usize, &mut ColumnSink) -> Result<()>,
    ) -> Result<()> {
        let (context, columns) = (self.context, self.file.schema_descr().columns());
        // A chunk's metadata has two bounds of its values, and is copied when the footer is written.
        let more = 2 * ITEM_MEMORY * (columns.len() + 1);
        self.footer_size += more;
        self.footer.absorb(lease(context, "footer", more, 2 * self.footer_size)?);
        let levels =
            Vec::from_iter(columns.iter().map(|it| [it.max_rep_level(), it.max_def_level()]));
        let _column = context.budget.lease_for_heap(COLUMN_MEMORY)?;
        let mut group = self.file.next_row_group().map_err(explain)?;
        for (index, highest) in levels.into_iter().enumerate() {
            let mut column =
                group.next_column().map_err(explain)?.expect("the schema has the column");
            let mut sink = ColumnSink::new(context, column.untyped(), highest);
            fill(index, &mut sink)?;
            sink.flush()?;
            let _long_rows = sink.long_rows;
            column.close().map_err(explain)?;
        }
        group.close().map(drop).map_err(explain)
    }

    pub fn finish(self) -> Result<()> {
        self.file.close().map(drop).map_err(explain)
    }
}

/// Gathers the entries of a column into batches of whole rows.
pub struct ColumnSink<'a, 'w> {
    context: &'a Context,
    writer: &'a mut ColumnWriter<'w>,
    /// The highest repetition level and definition level, and those of each entry.
    highest: [i16; 2],
    levels: [Vec<i16>; 2],
    /// The values end to end as the plain encoding has them, and where each ends.
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// The lease for a batch that is longer than is usual, and the size that a batch may have.
    long_rows: Option<Lease>,
    allowed: usize,
}

impl<'a, 'w> ColumnSink<'a, 'w> {
    fn new(context: &'a Context, writer: &'a mut ColumnWriter<'w>, highest: [i16; 2]) -> Self {
        let (levels, bytes, ends) = Default::default();
        Self {
            context,
            writer,
            highest,
            levels,
            bytes,
            ends,
            long_rows: None,
            allowed: 2 * BATCH_BYTES,
        }
    }

    /// Adds an entry with its repetition level and its definition level. `value` counts only if the latter is the highest.
    #[inline]
    pub fn push(&mut self, levels: [u32; 2], value: &[u8]) -> Result<()> {
        if levels[0] == 0 && self.size() >= BATCH_BYTES {
            self.flush()?;
        }
        if self.size() + value.len() > self.allowed {
            self.allowed = (self.size() + value.len()) / 8 * 9;
            self.long_rows = None;
            self.long_rows =
                Some(lease(self.context, "row", COPIES * self.allowed, COPIES * self.allowed)?);
        }
        self.levels.iter_mut().zip(levels).for_each(|(all, level)| all.push(level as i16));
        if levels[1] == self.highest[1] as u32 {
            self.bytes.extend_from_slice(value);
            self.ends.push(self.bytes.len());
        }
        Ok(())
    }

    fn size(&self) -> usize {
        self.bytes.len() + ENTRY_BYTES * self.levels[0].len()
    }

    fn flush(&mut self) -> Result<()> {
        fn write<T: DataType>(
            writer: &mut ColumnWriterImpl<T>,
            values: impl Iterator<Item = T::T>,
            [repetitions, definitions]: [Option<&[i16]>; 2],
        ) -> parquet::errors::Result<usize> {
            writer.write_batch(&Vec::from_iter(values), definitions, repetitions)
        }
        fn fixed<const N: usize, T>(
            bytes: &[u8],
            read: fn([u8; N]) -> T,
        ) -> impl Iterator<Item = T> {
            bytes.as_chunks().0.iter().copied().map(read)
        }
        let int96 =
            |bytes: [u8; 12]| Int96::from(Vec::from_iter(fixed(&bytes, u32::from_le_bytes)));
        let levels =
            [0, 1].map(|index| (self.highest[index] > 0).then_some(&self.levels[index][..]));
        let all = ByteArray::from(std::mem::take(&mut self.bytes));
        let starts = [0].iter().chain(&self.ends);
        let arrays = starts.zip(&self.ends).map(|(&start, &end)| all.slice(start, end - start));
        let bytes = all.data();
        match self.writer {
            ColumnWriter::BoolColumnWriter(it) => {
                write(it, fixed(bytes, |[byte]| byte != 0), levels)
            }
            ColumnWriter::Int32ColumnWriter(it) => {
                write(it, fixed(bytes, i32::from_le_bytes), levels)
            }
            ColumnWriter::Int64ColumnWriter(it) => {
                write(it, fixed(bytes, i64::from_le_bytes), levels)
            }
            ColumnWriter::Int96ColumnWriter(it) => write(it, fixed(bytes, int96), levels),
            ColumnWriter::FloatColumnWriter(it) => {
                write(it, fixed(bytes, f32::from_le_bytes), levels)
            }
            ColumnWriter::DoubleColumnWriter(it) => {
                write(it, fixed(bytes, f64::from_le_bytes), levels)
            }
            ColumnWriter::ByteArrayColumnWriter(it) => write(it, arrays, levels),
            ColumnWriter::FixedLenByteArrayColumnWriter(it) => {
                write(it, arrays.map(Into::into), levels)
            }
        }
        .map_err(explain)?;
        self.levels.iter_mut().for_each(Vec::clear);
        self.ends.clear();
        self.context.monitor.proceed()
    }
}

/// Leases `bytes` for `what`. A refusal advises a cap that holds the `expected` bytes in all.
pub fn lease(context: &Context, what: &str, bytes: usize, expected: usize) -> Result<Lease> {
    context.budget.lease_for_heap(bytes).map_err(|_| {
        let remedy = context.advise_cap(context.usable_cap + (expected as u64).max(LEAST_MEMORY));
        let size = HumanBytes(expected as u64);
        let message = format!("cannot write Parquet: a {what} needs about {size}, more than the memory cap can spare; {remedy}");
        Error::new(ErrorKind::Memory, message)
    })
}

pub fn explain(cause: ParquetError) -> Error {
    match cause {
        ParquetError::External(cause) => Error::io(
            "write Parquet",
            cause.downcast().map_or_else(io::Error::other, |cause| *cause),
        ),
        cause => Error::new(
            ErrorKind::Invalid,
            format!("cannot write Parquet: {cause}; print the columns with `linemill select -f`"),
        ),
    }
}
