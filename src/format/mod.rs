//! The syntaxes of records: where each record ends, and how its fields are found.
//!
//! This file is the one list of syntaxes. Code in other folders asks [`Syntax::rules`], and does not test for a syntax.

mod block;
mod cell;
pub mod csv;
mod framing;
mod json;
mod lines;
pub mod list;
mod log;
mod positional;
mod rules;
pub mod terminators;

pub use self::block::{Block, PADDING, Record};
pub use self::cell::{Cell, CellEncoding, FieldType};
use self::csv::{CSV_RULES, TSV_RULES};
pub use self::framing::{BOM, Framing, RecordCutter};
use self::json::{JSON_RULES, JsonFields};
use self::lines::{LINES_RULES, WORDS_RULES};
pub use self::log::time;
use self::log::{LOG_RULES, LogFields};
pub use self::positional::{IndexedRow, PositionalFields};
pub use self::rules::{Boundary, Delimiter, Malformed, ParserSetup, RecordFileType, SyntaxRules};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    #[default]
    Lines,
    Csv,
    Tsv,
    Json,
    Log,
    Words,
}

impl Syntax {
    /// Every syntax that has a flag, in the order of the help.
    pub const NAMED: [Self; 5] = [Self::Csv, Self::Tsv, Self::Json, Self::Log, Self::Words];

    pub fn rules(self) -> &'static SyntaxRules {
        match self {
            Self::Lines => &LINES_RULES,
            Self::Csv => &CSV_RULES,
            Self::Tsv => &TSV_RULES,
            Self::Json => &JSON_RULES,
            Self::Log => &LOG_RULES,
            Self::Words => &WORDS_RULES,
        }
    }
}

/// Finds the fields that a job needs in a record. Each field that is added gets a slot, which [`Self::parse`] fills.
///
/// This is an enum and not a trait object, because `parse` runs once for each record and must be inlined.
#[derive(Clone)]
pub enum FieldParser {
    Positional(PositionalFields),
    Json(JsonFields),
    Log(LogFields),
}

impl FieldParser {
    /// Makes `slot` receive `field`, or says why there is no such field.
    pub fn add(&mut self, field: &str, slot: usize) -> Result<(), String> {
        match self {
            Self::Positional(fields) => fields.add(field, slot),
            Self::Json(fields) => fields.add(field, slot),
            Self::Log(fields) => fields.add(field, slot),
        }
    }

    pub fn field_type(&self, field: &str) -> FieldType {
        match self {
            Self::Log(_) => LogFields::field_type(field),
            Self::Positional(_) | Self::Json(_) => FieldType::Text,
        }
    }

    /// Returns how many cells a row may have for an [`IndexedRow`] to pay.
    pub fn widest_to_index(&self) -> usize {
        if let Self::Positional(fields) = self { fields.widest_to_index() } else { 0 }
    }

    /// Says why an input whose first record is `record` is not of this syntax, if that shows.
    pub fn objection(&self, record: Record) -> Option<&'static str> {
        match self {
            Self::Json(fields) => fields.objection(record),
            Self::Positional(_) | Self::Log(_) => None,
        }
    }

    /// Fills all of `cells`, or says how the record is malformed.
    #[inline(always)]
    pub fn parse(
        &mut self,
        record: Record,
        row: IndexedRow,
        cells: &mut [Cell],
    ) -> Result<(), Malformed> {
        match self {
            Self::Positional(fields) if !row.cell_ends.is_empty() => {
                fields.pick_indexed(record, row, cells);
                Ok(())
            }
            Self::Positional(fields) => {
                fields.parse(record, cells);
                Ok(())
            }
            Self::Json(fields) => fields.parse(record, cells),
            Self::Log(fields) => fields.parse(record, cells).map_err(Malformed::Unsound),
        }
    }
}
