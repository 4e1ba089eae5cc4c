//! The header of an input: the comments and records before its data, and the names of its columns.

pub mod copies;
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

/// What was read before the data of a source. Offsets in the source's text count from the end of this header.
#[derive(Default)]
pub struct Header {
    pub lines: u64,
    pub bytes: u64,
    pub columns: Option<Arc<Columns>>,
    pub last_line: Option<HeaderLine>,
    /// Whether the input was found to have no byte at all.
    pub was_empty: bool,
    /// The text between the header and the start of the split, if a cluster task reads only a later part of the file.
    pub skipped: Option<Box<SkippedText>>,
}

impl Header {
    /// Returns the framing of the records under this header, since each table may have a dialect of its own.
    pub fn framing(&self, usual: Framing) -> Framing {
        Framing { csv: self.columns.as_ref().map(|columns| columns.dialect).or(usual.csv), ..usual }
    }

    /// Counts the lines of the skipped text. This reads all of that text, so it is called only to report an error.
    pub fn skipped_lines(&self, name: &InputName) -> Result<u64> {
        self.skipped.as_ref().map_or(Ok(0), |skipped| skipped.lines(name))
    }
}
