//! The footer of a Parquet file. One walk finds its pieces, and the `parquet` crate then decodes one piece at a time, so
//! that a footer of any size is read under the cap.

use std::ops::Range;
use std::sync::Arc;

use parquet::file::metadata::{
    KeyValue, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, RowGroupMetaData,
};
use parquet::schema::types::SchemaDescPtr;

use super::bytes::{ByteSource, FileCursor, lease};
use super::fault::{ParquetFault, ParquetResult, damaged, unsupported};
use super::thrift::{self, BINARY, I32, I64, LIST, STRUCT, ThriftField};
use crate::input::read::ReadAt;
use crate::message::wording::naming_flags;
use crate::sys::KIB;
use crate::sys::memory::budget::{Budget, Lease};

const READ_SIZE: usize = 16 * KIB;
const MAGIC: [u8; 4] = *b"PAR1";
const ENCRYPTED_MAGIC: [u8; 4] = *b"PARE";
/// No real file has as many rows, and those of thousands of files can still be numbered.
const MOST_ROWS: u64 = 1 << 42;
/// The crate walks a schema by recursion.
const DEEPEST_SCHEMA: usize = 100;
/// The heap bytes that the crate takes at most for an element of the schema or a chunk, and for each byte of a piece.
pub const ITEM_MEMORY: usize = 640;
const MEMORY_PER_BYTE: usize = 10;
/// The heap bytes of a name in a column's path, besides its text.
const NAME_MEMORY: usize = 56;

/// These bytes go before a piece so that it decodes as a whole footer. They are the required fields that precede the
/// piece, and the start of its own field.
const BEFORE_SCHEMA: &[u8] = &[0x29];
const BEFORE_ROW_GROUP: &[u8] = &[0x15, 2, 0x26, 0, 0x19, 0x1c];
const BEFORE_PROPERTIES: &[u8] = &[0x15, 2, 0x26, 0, 0x19, 0x0c, 0x19];

/// Where the pieces of a footer lie in their file.
#[derive(Default)]
pub struct Footer {
    /// The offsets of the pages, which lie between the first magic number and the footer.
    pub data: Range<u64>,
    schema: Range<u64>,
    /// The memory that the decoded schema takes.
    schema_memory: usize,
    /// The list of keys and values that writers add, such as Arrow's own schema.
    properties: Range<u64>,
    property_count: usize,
    pub row_groups: RowGroupRange,
}

/// Consecutive row groups of a file.
#[derive(Clone, Default)]
pub struct RowGroupRange {
    /// The offsets of their metadata.
    metadata: Range<u64>,
    /// The indices of their rows in the file.
    pub rows: Range<u64>,
}

/// A decoded piece of a footer, with the lease on its memory.
pub struct FooterPiece<T> {
    pub value: T,
    _lease: Lease,
}

impl Footer {
    /// Walks the footer of a file of this `length`. Also returns its row groups as up to `most_parts` ranges, at least one.
    pub fn read(
        file: &Arc<dyn ReadAt>,
        length: u64,
        most_parts: u64,
    ) -> ParquetResult<(Self, Vec<RowGroupRange>)> {
        let (first_page, end) = (MAGIC.len() as u64, length.saturating_sub(8));
        let mut input = FileCursor::new(file.clone(), end..length, READ_SIZE);
        let tail =
            (end > first_page).then(|| input.array().and_then(|it| Ok((it, input.array()?))));
        let length = match tail.transpose()? {
            Some((length, MAGIC)) => u32::from_le_bytes(length).into(),
            Some((_, ENCRYPTED_MAGIC)) => return Err(unsupported("encryption")),
            _ => {
                return Err(damaged(
                    "it lacks the footer that ends a .parquet file, so it may be cut short",
                ));
            }
        };
        let start = end.checked_sub(length).filter(|&start| start >= first_page);
        input.unread = start.ok_or_else(|| damaged("its footer is longer than the file"))?..end;
        let mut footer = Self { data: first_page..input.unread.start, ..Self::default() };
        let (mut field, mut parts) = (ThriftField::default(), Vec::new());
        while field.advance(&mut input)? {
            let start = input.unread.start;
            match field {
                ThriftField(2, LIST) => {
                    footer.schema_memory = walk_schema(&mut input)?;
                    footer.schema = start..input.unread.start;
                }
                ThriftField(4, LIST) => parts = walk_row_groups(&mut input, most_parts)?,
                ThriftField(5, LIST) => {
                    footer.property_count = thrift::list(&mut input)?.1 as usize;
                    input.unread.start = start;
                    footer.properties = field.skip(&mut input)?;
                }
                ThriftField(8, STRUCT) => return Err(unsupported("encryption")),
                _ => _ = field.skip(&mut input)?,
            }
        }
        let (first, last) =
            parts.first().zip(parts.last()).ok_or_else(|| damaged("it lists no row groups"))?;
        footer.row_groups = RowGroupRange {
            metadata: first.metadata.start..last.metadata.end,
            rows: 0..last.rows.end,
        };
        Ok((footer, parts))
    }

    /// Leases the memory for so many `copies` of the decoded schema.
    pub fn lease_schemas(&self, budget: &Budget, copies: usize) -> ParquetResult<Lease> {
        lease(budget, "schema", self.schema_memory.saturating_mul(copies))
    }

    pub fn schema(
        &self,
        budget: &Budget,
        file: &dyn ReadAt,
    ) -> ParquetResult<FooterPiece<SchemaDescPtr>> {
        let _lease = self.lease_schemas(budget, 1)?;
        let piece = read_piece(budget, file, BEFORE_SCHEMA, &self.schema, 1)?;
        let value = ParquetMetaDataReader::decode_schema(&piece.value).map_err(damaged)?;
        Ok(FooterPiece { value, _lease })
    }

    pub fn properties(
        &self,
        budget: &Budget,
        file: &dyn ReadAt,
        schema: &SchemaDescPtr,
    ) -> ParquetResult<Option<FooterPiece<Vec<KeyValue>>>> {
        // A writer makes copies of its own.
        const COPIES: usize = 3;
        if self.properties.is_empty() {
            return Ok(None);
        }
        let piece = read_piece(budget, file, BEFORE_PROPERTIES, &self.properties, 1)?;
        let items = self.property_count.saturating_mul(ITEM_MEMORY);
        let _lease = lease(budget, "footer", items.saturating_add(COPIES * piece.value.len()))?;
        let value = decode(&piece.value, schema)?.file_metadata().key_value_metadata().cloned();
        Ok(Some(FooterPiece { value: value.unwrap_or_default(), _lease }))
    }
}

impl RowGroupRange {
    /// Decodes the metadata of each row group in turn.
    pub fn decode<'a>(
        &self,
        budget: &'a Budget,
        file: &'a Arc<dyn ReadAt>,
        schema: &'a SchemaDescPtr,
    ) -> impl Iterator<Item = ParquetResult<FooterPiece<RowGroupMetaData>>> + use<'a> {
        let mut input = FileCursor::new(file.clone(), self.metadata.clone(), READ_SIZE);
        let next = move |input: &mut FileCursor| {
            let range = ThriftField(0, STRUCT).skip(input)?;
            let piece = read_piece(budget, &**file, BEFORE_ROW_GROUP, &range, MEMORY_PER_BYTE)?;
            let size = piece.value.len() + schema.num_columns() * ITEM_MEMORY;
            let _lease = lease(budget, "footer", size)?;
            let value = decode(&piece.value, schema)?.into_builder().take_row_groups().remove(0);
            if value.columns().iter().any(|chunk| chunk.file_path().is_some()) {
                let why = "it only describes other Parquet files; name those, or add --include '*.parquet'";
                return Err(Box::new(ParquetFault::Unfit(naming_flags(why))));
            } else if value.columns().iter().any(|chunk| chunk.num_values() < value.num_rows()) {
                return Err(damaged("a column has fewer values than there are rows"));
            }
            Ok(FooterPiece { value, _lease })
        };
        std::iter::from_fn(move || (input.left() > 0).then(|| next(&mut input)))
    }
}

/// Reads a piece as a footer of its own, under a lease of `factor` times its size.
fn read_piece(
    budget: &Budget,
    file: &dyn ReadAt,
    before: &[u8],
    piece: &Range<u64>,
    factor: usize,
) -> ParquetResult<FooterPiece<Vec<u8>>> {
    let length = (piece.end - piece.start) as usize;
    let _lease = lease(budget, "footer", length.saturating_mul(factor))?;
    // The zero at the end closes the struct.
    let mut value = vec![0; before.len() + length + 1];
    value[..before.len()].copy_from_slice(before);
    file.read_at(&mut value[before.len()..][..length], piece.start)?;
    Ok(FooterPiece { value, _lease })
}

fn decode(footer: &[u8], schema: &SchemaDescPtr) -> ParquetResult<ParquetMetaData> {
    let options = ParquetMetaDataOptions::new().with_schema(schema.clone());
    ParquetMetaDataReader::decode_metadata_with_options(footer, Some(&options)).map_err(damaged)
}

/// Passes over the schema, and returns the memory that it takes once decoded. Each column then holds its whole path.
fn walk_schema(input: &mut FileCursor) -> ParquetResult<usize> {
    // For each group that is open, how many children are to come, and the memory of its path.
    let (mut groups, mut memory) = (Vec::<[usize; 2]>::new(), 0usize);
    for _ in 0..thrift::list(input)?.1 {
        let (mut field, mut children, mut name) = (ThriftField::default(), 0, NAME_MEMORY);
        while field.advance(input)? {
            match field {
                ThriftField(4, BINARY) => name += field.skip(input)?.count(),
                ThriftField(5, I32) => children = thrift::size(input)?,
                _ => _ = field.skip(input)?,
            }
        }
        while groups.pop_if(|[left, _]| *left == 0).is_some() {}
        let path = groups.last_mut().map_or(name, |[left, path]| {
            *left -= 1;
            path.saturating_add(name)
        });
        memory = memory.saturating_add(ITEM_MEMORY + name).saturating_add(path);
        groups.push([children, path]);
        if groups.len() > DEEPEST_SCHEMA {
            return Err(unsupported(format_args!("over {DEEPEST_SCHEMA} levels of nesting")));
        }
    }
    Ok(memory)
}

fn walk_row_groups(input: &mut FileCursor, most_parts: u64) -> ParquetResult<Vec<RowGroupRange>> {
    let (count, start) = (thrift::list(input)?.1, input.unread.start);
    let (mut parts, mut part) = (Vec::new(), RowGroupRange { metadata: start..start, rows: 0..0 });
    for index in 0..count {
        if index > 0 && index.is_multiple_of(count.div_ceil(most_parts)) {
            parts.push(part.clone());
            (part.metadata.start, part.rows.start) = (part.metadata.end, part.rows.end);
        }
        let mut field = ThriftField::default();
        while field.advance(input)? {
            let ThriftField(3, I64) = field else {
                field.skip(input)?;
                continue;
            };
            let rows = u64::try_from(input.zigzag()?).ok().map(|rows| part.rows.end + rows);
            part.rows.end = (rows.filter(|&rows| rows < MOST_ROWS))
                .ok_or_else(|| damaged("its number of rows is out of range"))?;
        }
        part.metadata.end = input.unread.start;
    }
    parts.push(part);
    Ok(parts)
}
