//! The parser of any syntax.

use super::block::Record;
use super::cell::{Cell, FieldType};
use super::columns::LineColumns;
use super::json::JsonFields;
use super::log::common::LogFields;
use super::log::logfmt::LogfmtFields;
use super::log::names;
use super::log::syslog::SyslogFields;
use super::log::template::TemplateFields;
use super::log::w3c::W3cFields;
use super::pattern::Pattern;
use super::pattern::groups::GroupFields;
use super::positional::{IndexedRow, PositionalFields};
use super::projected::ProjectedFields;
use super::rules::Malformed;

/// Finds the fields that a job needs in a record. Each field that is added gets a slot, which [`Self::parse`] fills.
///
/// This is an enum and not a trait object, because `parse` runs once for each record and must be inlined.
#[derive(Clone)]
pub enum FieldParser {
    Positional(PositionalFields),
    Json(JsonFields),
    Log(LogFields),
    Template(TemplateFields),
    W3c(W3cFields),
    Syslog(SyslogFields),
    Logfmt(LogfmtFields),
    Groups(GroupFields),
    Projected(ProjectedFields),
}

impl FieldParser {
    /// Makes `slot` receive `field`, or says why there is no such field.
    pub fn add(&mut self, field: &str, slot: usize) -> Result<(), String> {
        match self {
            Self::Positional(fields) => fields.add(field, slot),
            Self::Json(fields) => fields.add(field, slot),
            Self::Log(fields) => fields.add(field, slot),
            Self::Template(fields) => fields.add(field, slot),
            Self::W3c(fields) => fields.add(field, slot),
            Self::Syslog(fields) => fields.add(field, slot),
            Self::Logfmt(fields) => fields.add(field, slot),
            Self::Groups(fields) => fields.add(field, slot),
            Self::Projected(fields) => fields.add(field, slot),
        }
    }

    pub fn field_type(&self, field: &str) -> FieldType {
        match self {
            Self::Log(_) | Self::Syslog(_) => names::field_type(field),
            Self::Template(fields) => fields.field_type(field),
            Self::W3c(_) => W3cFields::field_type(field),
            Self::Positional(_)
            | Self::Json(_)
            | Self::Logfmt(_)
            | Self::Groups(_)
            | Self::Projected(_) => FieldType::Text,
        }
    }

    /// Lists the fields of a `--log-format`, which for a W3C log are those of the current lines.
    pub fn names(&self) -> Option<String> {
        match self {
            Self::Template(fields) => Some(fields.names()),
            Self::W3c(fields) => Some(fields.names()),
            Self::Syslog(_) => Some(SyslogFields::names()),
            _ => None,
        }
    }

    pub fn pattern(&mut self) -> Option<&mut Pattern> {
        if let Self::Groups(fields) = self { Some(&mut fields.pattern) } else { None }
    }

    /// Takes in a [directive](super::Framing::has_directives). An empty one means that none is in force.
    pub fn direct(&mut self, line: &[u8]) {
        if let Self::W3c(fields) = self {
            fields.direct(line);
        }
    }

    /// Returns how many cells a row may have for an [`IndexedRow`] to pay.
    pub fn widest_to_index(&self) -> usize {
        if let Self::Positional(fields) = self { fields.widest_to_index() } else { 0 }
    }

    /// Says why an input whose first record is `record` is not of this syntax, if that shows.
    pub fn objection(&self, record: Record) -> Option<&'static str> {
        if let Self::Json(fields) = self { fields.objection(record) } else { None }
    }

    /// Whether [`Self::parse_columns`] finds the wanted fields.
    pub fn has_columns(&self) -> bool {
        match self {
            Self::Log(fields) => fields.has_columns(),
            Self::Template(fields) => fields.has_columns(),
            Self::Projected(_) => true,
            _ => false,
        }
    }

    /// Fills the column of each slot, for the lines up to the first that is unusual or lacks a field.
    pub fn parse_columns(&self, columns: &mut LineColumns) {
        match self {
            Self::Log(fields) => fields.parse_columns(columns),
            Self::Template(fields) => fields.parse_columns(columns),
            Self::Projected(fields) => fields.parse_columns(columns),
            _ => columns.lines = &[],
        }
    }

    /// Fills all of `cells`, or says how the record is malformed. A regex may copy the record into `haystack`.
    #[inline(always)]
    pub fn parse(
        &mut self,
        record: Record,
        row: IndexedRow,
        cells: &mut [Cell],
        haystack: &mut [u8],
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
            Self::Template(fields) => fields.parse(record, cells).map_err(Malformed::Unsound),
            Self::W3c(fields) => fields.parse(record, cells).map_err(Malformed::Unsound),
            Self::Syslog(fields) => fields.parse(record, cells).map_err(Malformed::Unsound),
            Self::Logfmt(fields) => fields.parse(record, cells).map_err(Malformed::Unsound),
            Self::Groups(fields) => fields.parse(record, cells, haystack),
            Self::Projected(fields) => {
                fields.parse(record, cells);
                Ok(())
            }
        }
    }
}
