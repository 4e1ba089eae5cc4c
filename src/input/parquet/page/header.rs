//! The header of a page.

use std::ops::Range;

use crate::input::decode::inflate::crc32;
use crate::input::parquet::bytes::{ByteSource, FileCursor};
use crate::input::parquet::fault::{ParquetResult, damaged};
use crate::input::parquet::thrift::{self, FALSE, I32, STRUCT, ThriftField};

/// The codes of the encodings.
pub const PLAIN: usize = 0;
pub const PLAIN_DICTIONARY: usize = 2;
pub const RLE: usize = 3;
pub const DELTA_BINARY_PACKED: usize = 5;
pub const DELTA_LENGTH_BYTE_ARRAY: usize = 6;
pub const DELTA_BYTE_ARRAY: usize = 7;
pub const RLE_DICTIONARY: usize = 8;
pub const BYTE_STREAM_SPLIT: usize = 9;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum PageKind {
    /// An index, or a kind of page that holds nothing to read.
    #[default]
    Other,
    Dictionary,
    /// A data page of version 1, whose levels are compressed with its values.
    Data,
    /// A data page of version 2, whose levels come first and are not compressed.
    SplitData,
}

#[derive(Default)]
pub struct PageHeader {
    pub kind: PageKind,
    /// The offsets of the page's bytes in the file.
    pub stored: Range<u64>,
    /// The length of those bytes once decompressed.
    pub size: usize,
    checksum: Option<u32>,
    /// The number of values, with the nulls.
    pub entries: usize,
    pub encoding: usize,
    /// For the repetition levels and then the definition levels: the encoding in version 1, and the length in version 2.
    pub levels: [usize; 2],
    pub is_uncompressed: bool,
}

impl PageHeader {
    /// Reads a header, and moves `input` past the page.
    pub fn read(input: &mut FileCursor) -> ParquetResult<Self> {
        let (mut header, mut field, mut stored) = (Self::default(), ThriftField::default(), None);
        while field.advance(input)? {
            match field {
                ThriftField(2, I32) => header.size = thrift::size(input)?,
                ThriftField(3, I32) => stored = Some(thrift::size(input)?),
                ThriftField(4, I32) => header.checksum = Some(input.zigzag()? as u32),
                ThriftField(5, STRUCT) => header.read_details(input, PageKind::Data)?,
                ThriftField(7, STRUCT) => header.read_details(input, PageKind::Dictionary)?,
                ThriftField(8, STRUCT) => header.read_details(input, PageKind::SplitData)?,
                _ => _ = field.skip(input)?,
            }
        }
        header.stored = input.skip(stored.ok_or_else(|| damaged("a page has no size"))? as u64)?;
        Ok(header)
    }

    fn read_details(&mut self, input: &mut FileCursor, kind: PageKind) -> ParquetResult<()> {
        let mut field = ThriftField::default();
        while field.advance(input)? {
            match (kind, field) {
                (_, ThriftField(1, I32)) => self.entries = thrift::size(input)?,
                (PageKind::Data | PageKind::Dictionary, ThriftField(2, I32))
                | (PageKind::SplitData, ThriftField(4, I32)) => {
                    self.encoding = thrift::size(input)?
                }
                (PageKind::Data, ThriftField(4, I32))
                | (PageKind::SplitData, ThriftField(6, I32)) => {
                    self.levels[0] = thrift::size(input)?
                }
                (PageKind::Data, ThriftField(3, I32))
                | (PageKind::SplitData, ThriftField(5, I32)) => {
                    self.levels[1] = thrift::size(input)?
                }
                (PageKind::SplitData, ThriftField(7, FALSE)) => self.is_uncompressed = true,
                _ => _ = field.skip(input)?,
            }
        }
        self.kind = kind;
        Ok(())
    }

    /// Reads the page through `input` to check its checksum, if it has one. No value is given out before that.
    pub fn verify(&self, input: &mut FileCursor) -> ParquetResult<()> {
        let Some(expected) = self.checksum else { return Ok(()) };
        let mut checksum = 0;
        input.unread = self.stored.clone();
        while let length @ 1.. = input.ahead(1)?.length {
            checksum = crc32(checksum, input.consume(length).bytes());
        }
        if checksum == expected { Ok(()) } else { Err(damaged("a page has the wrong checksum")) }
    }
}
