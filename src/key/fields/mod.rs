//! Finds the fields that a job needs in a record of any syntax.

mod json;
pub mod list;
mod log;
mod positions;

use std::ops::Range;

use self::json::Paths;
use self::log::LogFields;
pub use self::positions::Positions;
use super::builder::{Key, Syntax};
use super::normal::Draft;
use crate::input::csv;

/// A record without its line ending.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// It is faster if this goes on after the record.
    pub padded: &'a [u8],
    pub length: usize,
}

impl<'a> Record<'a> {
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

impl Cell {
    pub const ABSENT: Self = Self { start: 0, end: 0, form: Form::Absent };

    #[inline(always)]
    fn new(place: Range<usize>, form: Form) -> Self {
        Self { start: place.start as u32, end: place.end as u32, form }
    }

    /// What it holds, if anything. If that is to be decoded and `room` is too small, the room it needs.
    #[inline(always)]
    pub fn value<'a>(
        self,
        record: Record<'a>,
        room: &'a mut [u8],
    ) -> Result<Option<&'a [u8]>, usize> {
        let bytes = &record.padded[self.start as usize..self.end as usize];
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
        Form::Time(length) => draft.push(&log::iso_time(bytes)[..length.into()]),
        Form::Escaped => json::unescape(bytes, |piece| draft.push(piece)),
        _ => _ = csv::unquote(bytes, |piece| draft.push(piece)),
    }
    draft.finish()
}

/// Each field that is added gets a slot, which [`Self::parse`] fills.
#[derive(Clone)]
pub enum Parser {
    Positions(Positions),
    Json(Paths),
    Log(LogFields),
}

impl Parser {
    pub fn new(key: &Key) -> Self {
        match key.syntax {
            Syntax::Json => Self::Json(Paths::default()),
            Syntax::Log => Self::Log(LogFields::default()),
            Syntax::Lines | Syntax::Words | Syntax::Csv => Self::Positions(Positions::new(key)),
        }
    }

    pub fn add(&mut self, field: &str, slot: usize) -> Result<(), String> {
        match self {
            Self::Positions(positions) => positions.add(field, slot),
            Self::Json(paths) => paths.add(field, slot),
            Self::Log(fields) => fields.add(field, slot),
        }
    }

    /// Fills all of `cells`, or says how the record is unsound.
    #[inline(always)]
    pub fn parse(&self, record: Record, cells: &mut [Cell]) -> Result<(), &'static str> {
        match self {
            Self::Positions(positions) => {
                positions.parse(record, cells);
                Ok(())
            }
            Self::Json(paths) => paths.parse(record, cells),
            Self::Log(fields) => fields.parse(record, cells),
        }
    }
}
