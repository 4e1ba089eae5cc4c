//! The names in the header of a CSV file, and the advice for a header that is something else.

use std::borrow::Cow;
use std::fmt::{self, Display};

use super::CsvDialect;
use crate::context::Context;
use crate::error::Result;
use crate::format::csv;
use crate::format::framing::Framing;
use crate::message::display::Excerpt;
use crate::message::wording::{either, naming_flags};
use crate::sys::memory::budget::Lease;

/// How many names a message lists.
const LISTED: usize = 40;
/// The delimiters that tables often have, each with its spelling on a command line.
pub const USUAL_DELIMITERS: [(u8, &str); 4] =
    [(b';', "';'"), (b'\t', r"'\t'"), (b'|', "'|'"), (b',', ",")];

/// The row of column names in the header of a table.
pub struct Columns {
    record: Box<[u8]>,
    pub dialect: CsvDialect,
    pub count: usize,
    _lease: Lease,
}

/// How closely a name must match that of a column.
#[derive(Clone, Copy)]
pub enum NameMatch {
    Exact,
    /// Letter case and the blanks around a name do not count.
    Loose,
}

impl NameMatch {
    /// Returns the indices of the cells of `record` that are called `name`.
    pub fn columns<'a>(
        self,
        record: &'a [u8],
        dialect: CsvDialect,
        name: &'a str,
    ) -> impl Iterator<Item = usize> + 'a {
        fn letters(text: &str) -> impl Iterator<Item = char> {
            text.trim().chars().flat_map(char::to_lowercase)
        }
        let is_called = move |cell: &[u8]| match self {
            Self::Exact => cell == name.as_bytes(),
            Self::Loose => str::from_utf8(cell).is_ok_and(|cell| letters(cell).eq(letters(name))),
        };
        dialect.values(record).enumerate().filter(move |(_, cell)| is_called(cell)).map(|it| it.0)
    }
}

impl Columns {
    pub fn new(context: &Context, framing: Framing, record: &[u8]) -> Result<Self> {
        let dialect = framing.csv.expect("only CSV has columns");
        let (count, _lease) = (dialect.cells(record).count(), context.budget.lease(record.len())?);
        Ok(Self { record: record.into(), dialect, count, _lease })
    }

    /// Says what is wrong with a row of names, and how to mend it, if it cannot be one.
    pub fn fault(framing: Framing, record: &[u8]) -> Option<&'static str> {
        let dialect = framing.csv?;
        let has_bare_return = |cell: &[u8]| !cell.starts_with(b"\"") && cell.contains(&b'\r');
        if framing.strips_return() && dialect.cells(record).any(has_bare_return) {
            Some("its lines end with a carriage return alone; pipe it through `tr '\\r' '\\n'`")
        } else if !framing.raw && framing.terminator != 0 && record.contains(&0) {
            Some(
                "its header has NUL bytes; if it is UTF-16, pipe it through `iconv -f UTF-16LE -t UTF-8`",
            )
        } else if csv::has_runaway_quote(record, framing) {
            Some("a quote in its header is not closed; add the closing quote")
        } else {
            None
        }
    }

    /// Returns the row of names as it is written.
    pub fn record(&self) -> &[u8] {
        &self.record
    }

    pub fn names(&self) -> impl Iterator<Item = Cow<'_, [u8]>> {
        self.dialect.values(&self.record)
    }

    pub fn are_those_of(&self, record: &[u8]) -> bool {
        self.names().eq(self.dialect.values(record))
    }

    pub fn has(&self, name: &str, likeness: NameMatch) -> bool {
        likeness.columns(&self.record, self.dialect, name).next().is_some()
    }

    /// Returns the index of the column called `name`, or why there is none. Advice names `flag` for the delimiter.
    pub fn find(&self, name: &str, flag: &str) -> Result<usize, String> {
        let likeness =
            if self.has(name, NameMatch::Exact) { NameMatch::Exact } else { NameMatch::Loose };
        let mut indices = likeness.columns(&self.record, self.dialect, name);
        let shown = Excerpt(name.as_bytes());
        match (indices.next(), indices.next()) {
            (Some(index), None) => Ok(index),
            (Some(one), Some(other)) => Err(format!(
                "it has two columns called {shown}{}; give the position of one, {} or {}",
                if matches!(likeness, NameMatch::Loose) { " but for case or blanks" } else { "" },
                one + 1,
                other + 1
            )),
            _ => {
                let remedy = self.delimiter_advice(flag, Some(name)).unwrap_or_else(|| {
                    naming_flags("use one of these names, or --header=N if the names are in line N")
                });
                Err(format!("it has no column {shown}, only {self}; {remedy}"))
            }
        }
    }

    /// Advises another delimiter, if one would find the column `name` or would split a header that is now one column.
    pub fn delimiter_advice(&self, flag: &str, name: Option<&str>) -> Option<String> {
        let helps = |&&(other, _): &&(u8, &str)| {
            let dialect = CsvDialect::quoted(other);
            let has = |name| NameMatch::Loose.columns(&self.record, dialect, name).next().is_some();
            let splits_more = self.count == 1 && dialect.cells(&self.record).count() > 1;
            other != self.dialect.delimiter && (splits_more || name.is_some_and(has))
        };
        let (byte, written) = USUAL_DELIMITERS.iter().find(helps)?;
        let syntax = if self.dialect.has_quotes() { "" } else { "--csv " };
        let call = if self.dialect.has_quotes() { "Key::" } else { "Key::csv()." };
        let call = format!("use {call}delimiter(b'{}')", byte.escape_ascii());
        Some(either(format_args!("use {syntax}{flag} {written}"), call))
    }

    /// Whether the header is a single cell of text above `record`, which has several.
    pub fn is_a_title_above(&self, record: &[u8]) -> bool {
        let is_filled = |value: &Cow<[u8]>| !value.is_empty();
        self.names().skip(1).all(|name| name.is_empty())
            && self.dialect.values(record).filter(is_filled).count() > 1
    }
}

impl Display for Columns {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = self.names();
        for (index, name) in names.by_ref().take(LISTED).enumerate() {
            write!(out, "{}{}", if index == 0 { "" } else { ", " }, Excerpt(&name))?;
        }
        match names.count() {
            0 => Ok(()),
            more => write!(out, " and {more} more"),
        }
    }
}
