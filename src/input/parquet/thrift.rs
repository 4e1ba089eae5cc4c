//! Walks through Thrift's compact encoding without holding it.
//!
//! The `parquet` crate reads a page's header only together with the page, and a footer only as a whole. Either may be
//! larger than the cap.

use std::ops::Range;

use super::bytes::{ByteSource, FileCursor};
use super::fault::{ParquetResult, damaged};

const DEEPEST: u8 = 32;

/// The codes of Thrift's types. The value of a field that is a Boolean is its type.
pub const TRUE: u8 = 1;
pub const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
pub const I32: u8 = 5;
pub const I64: u8 = 6;
const DOUBLE: u8 = 7;
pub const BINARY: u8 = 8;
pub const LIST: u8 = 9;
const SET: u8 = 10;
const MAP: u8 = 11;
pub const STRUCT: u8 = 12;
const UUID: u8 = 13;

/// The number and the type of a field of a struct.
#[derive(Clone, Copy, Default)]
pub struct ThriftField(pub i64, pub u8);

impl ThriftField {
    /// Moves to the next field of the struct, and returns false at its end. The default comes before the first field.
    pub fn advance(&mut self, input: &mut FileCursor) -> ParquetResult<bool> {
        let [byte] = input.array()?;
        let number = match byte >> 4 {
            _ if byte == 0 => return Ok(false),
            0 => input.zigzag()?,
            step => self.0.wrapping_add(step.into()),
        };
        *self = Self(number, byte & 15);
        Ok(true)
    }

    /// Passes over the field's value, and returns the offsets at which the value lies.
    pub fn skip(self, input: &mut FileCursor) -> ParquetResult<Range<u64>> {
        let start = input.unread.start;
        self.skip_at(input, 0).map(|()| start..input.unread.start)
    }

    fn skip_at(self, input: &mut FileCursor, depth: u8) -> ParquetResult<()> {
        if matches!(self.1, TRUE | FALSE) { Ok(()) } else { skip_value(input, self.1, depth) }
    }
}

/// Reads the start of a list, and returns the type and the number of its items.
pub fn list(input: &mut FileCursor) -> ParquetResult<(u8, u64)> {
    let [byte] = input.array()?;
    Ok((byte & 15, if byte >> 4 == 15 { input.varint()? } else { (byte >> 4).into() }))
}

/// Reads an integer that is a size or a count.
pub fn size(input: &mut FileCursor) -> ParquetResult<usize> {
    let number = i32::try_from(input.zigzag()?).ok().and_then(|it| it.try_into().ok());
    number.ok_or_else(|| damaged("a size is out of range"))
}

fn skip_value(input: &mut FileCursor, kind: u8, depth: u8) -> ParquetResult<()> {
    match kind {
        _ if depth > DEEPEST => Err(damaged("its metadata is nested too deeply")),
        TRUE | FALSE | BYTE => input.skip(1).map(drop),
        I16 | I32 | I64 => input.varint().map(drop),
        DOUBLE => input.skip(8).map(drop),
        UUID => input.skip(16).map(drop),
        BINARY => input.varint().and_then(|length| input.skip(length)).map(drop),
        LIST | SET => {
            let (item, count) = list(input)?;
            (0..count).try_for_each(|_| skip_value(input, item, depth + 1))
        }
        MAP => {
            let count = input.varint()?;
            let [kinds] = if count > 0 { input.array()? } else { [0] };
            let mut items = (0..count).flat_map(|_| [kinds >> 4, kinds & 15]);
            items.try_for_each(|item| skip_value(input, item, depth + 1))
        }
        STRUCT => {
            let mut field = ThriftField::default();
            while field.advance(input)? {
                field.skip_at(input, depth + 1)?;
            }
            Ok(())
        }
        _ => Err(damaged("its metadata has an unknown type")),
    }
}
