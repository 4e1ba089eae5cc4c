//! Finds the fields that a job needs in a record of any syntax.

pub mod csv;
mod framing;
mod json;
pub mod list;
mod log;
mod positional;
pub mod terminators;

use std::ops::Range;

pub use self::framing::{BOM, Cutter, Framing};
use self::json::{JsonFields, scanner};
use self::log::LogFields;
pub use self::log::time;
pub use self::positional::Positions;
use crate::input::Block;
use crate::key::{Draft, Key, Miss, Syntax};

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
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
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
pub enum Kind {
    Text,
    Number,
    /// A number, for which a dash means 0.
    Size,
    /// This many bytes of a time.
    Time(u8),
}

impl Cell {
    pub const ABSENT: Self = Self { start: 0, end: 0, form: Form::Absent };

    #[inline(always)]
    fn new(place: Range<usize>, form: Form) -> Self {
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
            Form::Plain => Ok(Some(bytes)),
            Form::Absent | Form::Null => Ok(None),
            form => match (form == Form::Csv).then(|| csv::plain_value(bytes)).flatten() {
                None => decode(form, bytes, room).map(Some),
                plain => Ok(plain),
            },
        }
    }
}

fn decode<'a>(form: Form, bytes: &[u8], room: &'a mut [u8]) -> Result<&'a [u8], usize> {
    let mut draft = Draft::new(room, false);
    match form {
        Form::Time(length) => draft.push(&time::iso_time(bytes)[..length.into()]),
        Form::Escaped => scanner::unescape(bytes, |piece| draft.push(piece)),
        _ => _ = csv::unquote(bytes, |piece| draft.push(piece)),
    }
    draft.finish()
}

/// Each field that is added gets a slot, which [`Self::parse`] fills.
#[derive(Clone)]
pub enum Parser {
    Positions(Positions),
    Json(JsonFields),
    Log(LogFields),
}

impl Parser {
    pub fn new(key: &Key) -> Self {
        match key.syntax {
            Syntax::Json => Self::Json(JsonFields::default()),
            Syntax::Log => Self::Log(LogFields::default()),
            Syntax::Lines | Syntax::Words | Syntax::Csv | Syntax::Tsv => {
                Self::Positions(Positions::new(key))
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

    pub fn kind(&self, field: &str) -> Kind {
        if let Self::Log(_) = self { LogFields::kind(field) } else { Kind::Text }
    }

    /// Fills all of `cells`, or says how the record is unsound.
    #[inline(always)]
    pub fn parse(&self, record: Record, cells: &mut [Cell]) -> Result<(), Miss> {
        match self {
            Self::Positions(positions) => {
                positions.parse(record, cells);
                Ok(())
            }
            Self::Json(fields) => fields.parse(record, cells),
            Self::Log(fields) => fields.parse(record, cells).map_err(Miss::Unsound),
        }
    }
}
