//! Where a field lies in its record, and what it holds once it is decoded.

use std::borrow::Cow;
use std::ops::Range;

use super::block::Record;
use super::csv;
use super::json::scanner::unescape;
use super::log::w3c::{self, Joint};
use super::projected::TermCell;

/// Where a field lies in its record.
#[derive(Clone, Copy)]
pub struct Cell {
    pub(super) start: u32,
    pub(super) end: u32,
    pub encoding: CellEncoding,
}

/// How a field is written in its record, and so how it is decoded.
#[derive(Clone, Copy, PartialEq)]
pub enum CellEncoding {
    Absent,
    Null,
    Plain,
    /// A CSV cell, which may be within quotes.
    Csv,
    /// The text between the quotes of a JSON or logfmt string that has escapes.
    Escaped,
    /// The first and the last of several values of a W3C log, which make one field.
    Joined(Joint),
    /// A number of a Parquet file that has not been spelt.
    Term,
}

/// What a field is known to hold before any record is read.
#[derive(Clone, Copy, PartialEq)]
pub enum FieldType {
    Text,
    Number,
    /// A number, for which a dash means 0.
    Size,
    /// A time, which is shown as this many bytes of its ISO 8601 form.
    Time(u8),
    /// Timers with blanks between them, whose sum is shown in seconds. A timer without a point counts units with this
    /// many decimal places.
    Timers(u8),
}

impl Cell {
    pub const ABSENT: Self = Self { start: 0, end: 0, encoding: CellEncoding::Absent };

    #[inline(always)]
    pub fn new(place: Range<usize>, encoding: CellEncoding) -> Self {
        Self { start: place.start as u32, end: place.end as u32, encoding }
    }

    /// Returns the same cell in a record that has `bytes` more before it.
    pub fn shifted(self, bytes: usize) -> Self {
        Self { start: self.start + bytes as u32, end: self.end + bytes as u32, ..self }
    }

    /// Returns the field's bytes as the record has them, without decoding.
    #[inline(always)]
    pub fn written(self, record: Record<'_>) -> &[u8] {
        &record.padded[self.start as usize..self.end as usize]
    }

    /// Returns where the field's value lies in its record, if it is there in one piece.
    #[inline(always)]
    pub fn verbatim(self, record: Record) -> Option<Range<usize>> {
        let place = self.start as usize..self.end as usize;
        match self.encoding {
            CellEncoding::Csv
                if record.padded.get(place.start) == Some(&b'"') && !place.is_empty() =>
            {
                csv::plain_value(self.written(record)).map(|_| place.start + 1..place.end - 1)
            }
            CellEncoding::Csv | CellEncoding::Plain => Some(place),
            _ => None,
        }
    }

    /// Returns the value of a field that has one, and allocates if it must be decoded.
    pub fn decoded(self, record: Record<'_>) -> Cow<'_, [u8]> {
        if let Some(place) = self.verbatim(record) {
            return record.padded[place].into();
        }
        let mut value = Vec::new();
        decode_to(self.encoding, self.written(record), |piece| value.extend_from_slice(piece));
        value.into()
    }

    /// Returns the field's value, or `None` if it is absent or null. A value that needs decoding goes into `room`; if
    /// that is too small, the error is the size needed.
    #[inline(always)]
    pub fn value<'a>(
        self,
        record: Record<'a>,
        room: &'a mut [u8],
    ) -> Result<Option<&'a [u8]>, usize> {
        let bytes = self.written(record);
        match self.encoding {
            CellEncoding::Plain => Ok(Some(bytes)),
            CellEncoding::Absent | CellEncoding::Null => Ok(None),
            encoding => {
                match (encoding == CellEncoding::Csv).then(|| csv::plain_value(bytes)).flatten() {
                    None => decode(encoding, bytes, room).map(Some),
                    plain => Ok(plain),
                }
            }
        }
    }
}

/// Decodes `bytes` into `room`. If that is too small, the error is the size needed.
fn decode<'a>(encoding: CellEncoding, bytes: &[u8], room: &'a mut [u8]) -> Result<&'a [u8], usize> {
    let mut length = 0;
    let push = |piece: &[u8]| {
        if let Some(room) = room.get_mut(length..length + piece.len()) {
            room.copy_from_slice(piece);
        }
        length += piece.len();
    };
    decode_to(encoding, bytes, push);
    room.get(..length).ok_or(length)
}

fn decode_to(encoding: CellEncoding, bytes: &[u8], push: impl FnMut(&[u8])) {
    match encoding {
        CellEncoding::Joined(joint) => w3c::join(bytes, joint, push),
        CellEncoding::Escaped => unescape(bytes, push),
        CellEncoding::Term => TermCell::spell(bytes, push),
        _ => _ = csv::unquote(bytes, push),
    }
}
