//! The syntaxes of records: where each record ends, and how its fields are found.
//!
//! This file is the one list of syntaxes. Code in other folders asks [`Syntax::rules`], and does not test for a syntax.

mod block;
mod cell;
mod columns;
pub mod csv;
mod framing;
pub mod joined;
mod json;
mod lines;
pub mod list;
mod log;
mod parser;
pub mod pattern;
mod positional;
pub mod projected;
mod rules;
pub mod terminators;

pub use self::block::{Block, PADDING, Record};
pub use self::cell::{Cell, CellEncoding, FieldType};
pub use self::columns::{FieldPlace, LineColumns, MOST_LINES};
use self::csv::{CSV_RULES, TSV_RULES};
pub use self::framing::{BOM, Framing, RecordCutter, is_whitespace};
use self::json::JSON_RULES;
pub use self::json::path::JsonPath;
use self::lines::{LINES_RULES, WORDS_RULES};
use self::log::common::LOG_RULES;
pub use self::log::host::without_port;
use self::log::logfmt::LOGFMT_RULES;
pub use self::log::names::is_no_url;
use self::log::server::LOG_FORMAT_RULES;
pub use self::log::server::{FORMAT_NAMES, fitting_format, parser as log_parser};
pub use self::log::w3c::FIELDS_DIRECTIVE;
pub use self::parser::FieldParser;
use self::pattern::groups::PATTERN_RULES;
pub use self::positional::{IndexedRow, PositionalFields};
use self::projected::PARQUET_RULES;
pub use self::rules::{Boundary, Delimiter, Malformed, ParserSetup, RecordFileType, SyntaxRules};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    #[default]
    Lines,
    Csv,
    Tsv,
    Json,
    Log,
    LogFormat,
    Logfmt,
    Pattern,
    Words,
    /// No flag names this syntax, since its files are known by their first bytes.
    Parquet,
}

impl Syntax {
    /// Every syntax that has a flag, in the order of the help.
    pub const NAMED: [Self; 8] = [
        Self::Csv,
        Self::Tsv,
        Self::Json,
        Self::Log,
        Self::LogFormat,
        Self::Logfmt,
        Self::Pattern,
        Self::Words,
    ];

    pub fn rules(self) -> &'static SyntaxRules {
        match self {
            Self::Lines => &LINES_RULES,
            Self::Csv => &CSV_RULES,
            Self::Tsv => &TSV_RULES,
            Self::Json => &JSON_RULES,
            Self::Log => &LOG_RULES,
            Self::LogFormat => &LOG_FORMAT_RULES,
            Self::Logfmt => &LOGFMT_RULES,
            Self::Pattern => &PATTERN_RULES,
            Self::Words => &WORDS_RULES,
            Self::Parquet => &PARQUET_RULES,
        }
    }

    /// Whether the inputs have [directives](Framing::has_directives), if the syntax's flag has this `argument`.
    pub fn has_directives(self, argument: &str) -> bool {
        self == Self::LogFormat && log::server::has_directives(argument)
    }
}
