//! Finds the fields that a job needs in a record of any syntax.

pub mod csv;
mod framing;
mod json;
pub mod list;
mod log;
mod positional;
pub mod terminators;

use std::ops::Range;

pub use self::framing::{BOM, Framing, RecordCutter};
use self::json::{JsonFields, scanner};
use self::log::LogFields;
pub use self::log::time;
pub use self::positional::PositionalFields;
use crate::input::Block;
use crate::key::{Key, KeyWriter, Rejection, Syntax};

/// A record without its line ending.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// It is faster if this goes on after the record.
    pub padded: &'a [u8],
    pub length: usize,
}

impl<'a> Record<'a> {
    #[inline(always)]
    pub fn at(block: Block<'a>, range: Range<usize>) -> Self {
        Self { padded: &block.padded[range.start..], length: range.end - range.start }
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.padded[..self.length]
    }
}

/// Where a field lies in its record.
#[derive(Clone, Copy)]
pub struct Cell {
    start: u32,
    end: u32,
    pub form: CellEncoding,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CellEncoding {
    Absent,
    Null,
    Plain,
    /// Of CSV, and maybe within quotes.
    Csv,
    /// Within the quotes of a JSON string that has escapes.
    Escaped,
    /// The time of a log, of which this many bytes are wanted.
    Time(u8),
}

/// What a field is known to hold before any record is read.
#[derive(Clone, Copy, PartialEq)]
pub enum FieldType {
    Text,
    Number,
    /// A number, for which a dash means 0.
    Size,
    /// This many bytes of a time.
    Time(u8),
}

impl Cell {
    pub const ABSENT: Self = Self { start: 0, end: 0, form: CellEncoding::Absent };

    #[inline(always)]
    fn new(place: Range<usize>, form: CellEncoding) -> Self {
        Self { start: place.start as u32, end: place.end as u32, form }
    }

    #[inline(always)]
    pub fn written(self, record: Record<'_>) -> &[u8] {
        &record.padded[self.start as usize..self.end as usize]
    }

    /// What it holds, if anything. If that is to be decoded and `room` is too small, the room it needs.
    #[inline(always)]
    pub fn value<'a>(
        self,
        record: Record<'a>,
        room: &'a mut [u8],
    ) -> Result<Option<&'a [u8]>, usize> {
        let bytes = self.written(record);
        match self.form {
            CellEncoding::Plain => Ok(Some(bytes)),
            CellEncoding::Absent | CellEncoding::Null => Ok(None),
            form => match (form == CellEncoding::Csv).then(|| csv::plain_value(bytes)).flatten() {
                None => decode(form, bytes, room).map(Some),
                plain => Ok(plain),
            },
        }
    }
}

fn decode<'a>(form: CellEncoding, bytes: &[u8], room: &'a mut [u8]) -> Result<&'a [u8], usize> {
    let mut writer = KeyWriter::new(room, false);
    match form {
        CellEncoding::Time(length) => writer.push(&time::iso_time(bytes)[..length.into()]),
        CellEncoding::Escaped => scanner::unescape(bytes, |piece| writer.push(piece)),
        _ => _ = csv::unquote(bytes, |piece| writer.push(piece)),
    }
    writer.finish()
}

/// Each field that is added gets a slot, which [`Self::parse`] fills.
#[derive(Clone)]
pub enum FieldParser {
    Positions(PositionalFields),
    Json(JsonFields),
    Log(LogFields),
}

impl FieldParser {
    pub fn new(key: &Key) -> Self {
        match key.syntax {
            Syntax::Json => Self::Json(JsonFields::default()),
            Syntax::Log => Self::Log(LogFields::default()),
            Syntax::Lines | Syntax::Words | Syntax::Csv | Syntax::Tsv => {
                Self::Positions(PositionalFields::new(key))
            }
        }
    }

    pub fn add(&mut self, field: &str, slot: usize) -> Result<(), String> {
        match self {
            Self::Positions(positions) => positions.add(field, slot),
            Self::Json(paths) => paths.add(field, slot),
            Self::Log(fields) => fields.add(field, slot),
        }
    }

    pub fn kind(&self, field: &str) -> FieldType {
        if let Self::Log(_) = self { LogFields::kind(field) } else { FieldType::Text }
    }

    /// Fills all of `cells`, or says how the record is unsound.
    #[inline(always)]
    pub fn parse(&self, record: Record, cells: &mut [Cell]) -> Result<(), Rejection> {
        match self {
            Self::Positions(positions) => {
                positions.parse(record, cells);
                Ok(())
            }
            Self::Json(fields) => fields.parse(record, cells),
            Self::Log(fields) => fields.parse(record, cells).map_err(Rejection::Unsound),
        }
    }
}
