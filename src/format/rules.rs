//! What the rest of the crate may ask of a syntax.

use super::FieldParser;
use super::csv::CsvDialect;
use super::pattern::Patterns;

/// The properties of a syntax, which has one constant of this type. No field has a default, so a new syntax must decide
/// each of them.
pub struct SyntaxRules {
    /// The flag without its dashes. Tallies store it, so it must never change.
    pub name: &'static str,
    /// What the help calls the value of the flag, if it takes one.
    pub argument: Option<&'static str>,
    /// The flag's line in the help.
    pub help: &'static str,
    pub boundary: Boundary,
    /// Returns why a delimiter makes no sense in this syntax, or `None` if it does.
    pub refuse_delimiter: fn(Delimiter) -> Option<&'static str>,
    /// Whether a record has a structure. An empty line is then no record.
    pub is_structured: bool,
    /// Whether NULs before a record are a hole that a truncated file was left with.
    pub has_holes: bool,
    /// Whether fields have positions, so that `2-4` in a list is a range and not a name.
    pub has_positions: bool,
    /// Whether each record names its own fields, so that no name can be ruled out before a record is read.
    pub is_self_describing: bool,
    /// Whether a field may be quoted or escaped. It then needs a buffer to be decoded in, and may hold a terminator.
    pub decodes_fields: bool,
    /// Whether escapes can put bytes that are not ASCII into a field of an ASCII record.
    pub has_unicode_escapes: bool,
    /// Whether the fields of one record can be written at the end of another.
    pub can_be_joined: bool,
    /// The field that holds the path of a request, in which two leading slashes start no host.
    pub request_path: Option<&'static str>,
    pub file_type: RecordFileType,
    /// Makes the parser, or says what is wrong with the argument.
    pub parser: fn(ParserSetup) -> Result<FieldParser, String>,
}

/// What ends a record.
#[derive(Clone, Copy, PartialEq)]
pub enum Boundary {
    Line,
    /// Any whitespace ends a record.
    Word,
    /// A record is a row of a table, which has a header. The dialect holds unless a delimiter is given.
    Row(CsvDialect),
}

/// The type that the name of a file of such records is expected to show.
#[derive(Clone, Copy, PartialEq)]
pub enum RecordFileType {
    /// The records may be anything, so no name misleads.
    Unknown,
    Csv,
    Json,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delimiter {
    Byte(u8),
    Blanks,
}

/// The options that a [`FieldParser`] depends on.
pub struct ParserSetup<'a> {
    pub dialect: Option<CsvDialect>,
    pub delimiter: Option<Delimiter>,
    pub has_header: bool,
    pub argument: &'a str,
    pub patterns: &'a mut Patterns,
}

/// Why a record cannot be parsed.
#[derive(Clone, Copy)]
pub enum Malformed {
    Unsound(&'static str),
    /// The record is several records, so the whole input is not of the syntax that was asked for.
    Joined(&'static str),
    /// A regex needs a buffer of this many bytes for its copy of the record.
    NoRoom(usize),
}

impl SyntaxRules {
    /// The dialect of a table when no delimiter is given. It is `None` for any other syntax.
    pub fn usual_dialect(&self) -> Option<CsvDialect> {
        if let Boundary::Row(dialect) = self.boundary { Some(dialect) } else { None }
    }
}

/// The answer to [`SyntaxRules::refuse_delimiter`] for the syntaxes whose fields have names of their own.
pub fn refuse_any_delimiter(_: Delimiter) -> Option<&'static str> {
    Some("JSON, logs and patterns have no delimiter; leave out -d")
}
