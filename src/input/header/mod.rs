//! The header of an input: the comments and records before its data, and the names of its columns.

mod lookahead;
pub mod names_row;
pub mod row_checks;
pub mod skipped;
pub mod spec;

use std::sync::Arc;

use self::skipped::SkippedText;
use self::spec::HeaderLine;
use super::name::InputName;
use crate::error::Result;
use crate::format::Framing;
use crate::format::csv::columns::Columns;

/// Offsets in the text of a source count from after its header.
#[derive(Default)]
pub struct Header {
    pub lines: u64,
    pub bytes: u64,
    pub columns: Option<Arc<Columns>>,
    pub last_line: Option<HeaderLine>,
    /// Whether the input was found to have no byte at all.
    pub was_empty: bool,
    /// The text after it that is before this piece of its file.
    pub skipped: Option<Box<SkippedText>>,
}

impl Header {
    /// How the records under it are framed, since each table may have a dialect of its own.
    pub fn framing(&self, usual: Framing) -> Framing {
        Framing { csv: self.columns.as_ref().map(|columns| columns.dialect).or(usual.csv), ..usual }
    }

    /// That takes a read of all of it, so only an error asks.
    pub fn skipped_lines(&self, name: &InputName) -> Result<u64> {
        self.skipped.as_ref().map_or(Ok(0), |skipped| skipped.lines(name))
    }
}
