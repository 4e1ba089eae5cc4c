//! How two records become one: the left record, and then the fields of the right one but for its key.

mod json;
mod names;
mod positional;

use std::io::{self, Write};

pub use self::json::JsonJoiner;
pub use self::names::NameSet;
pub use self::positional::{KeyPlace, PositionalJoiner};
use super::block::Record;

/// Writes joined records, without their line endings. Threads share it, and each brings a [`NameSet`] as scratch.
pub enum RecordJoiner {
    Positional(PositionalJoiner),
    Json(JsonJoiner),
}

impl RecordJoiner {
    #[inline(always)]
    pub fn write_pair(
        &self,
        out: &mut impl Write,
        left: Record,
        right: Record,
        names: &mut NameSet,
    ) -> io::Result<()> {
        match self {
            Self::Positional(joiner) => joiner.write_pair(out, left, right),
            Self::Json(joiner) => joiner.write_pair(out, left, right, names),
        }
    }

    /// Writes a left record that has no partner.
    pub fn write_left(&self, out: &mut impl Write, left: Record) -> io::Result<()> {
        match self {
            Self::Positional(joiner) => joiner.write_left(out, left),
            Self::Json(_) => out.write_all(left.bytes()),
        }
    }

    /// Writes a right record that has no partner, with its key where a left record has it.
    pub fn write_right(
        &self,
        out: &mut impl Write,
        right: Record,
        names: &mut NameSet,
    ) -> io::Result<()> {
        match self {
            Self::Positional(joiner) => joiner.write_right(out, right),
            Self::Json(joiner) => joiner.write_right(out, right, names),
        }
    }

    /// Notes the width of a record of the left or the right `side`, which matters in a table with no header.
    #[inline(always)]
    pub fn note_width(&self, side: Side, record: Record) {
        if let Self::Positional(joiner) = self {
            joiner.note_width(side, record);
        }
    }
}

/// One of the two inputs of a join, as an index into a pair.
#[derive(Clone, Copy)]
pub enum Side {
    Left,
    Right,
}
