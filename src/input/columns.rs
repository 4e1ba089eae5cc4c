//! The names in the header of a CSV file, and the advice for a header that is something else.

use std::borrow::Cow;
use std::fmt::{self, Display};

use super::Framing;
use super::csv::{self, Cells};
use super::source::Name;
use crate::error::{Error, ErrorKind, Result};
use crate::system::budget::Lease;
use crate::system::context::Context;
use crate::system::display::Excerpt;

/// How many names a message lists.
const LISTED: usize = 40;
const USUAL_DELIMITERS: [(u8, &str); 4] =
    [(b';', "';'"), (b'\t', r"'\t'"), (b'|', "'|'"), (b',', ",")];

pub struct Columns {
    record: Box<[u8]>,
    delimiter: u8,
    _lease: Lease,
}

impl Columns {
    pub(super) fn new(
        context: &Context,
        name: &Name,
        framing: Framing,
        record: &[u8],
    ) -> Result<Self> {
        let delimiter = framing.csv.expect("only CSV has columns");
        let has_bare_return = |cell: &[u8]| !cell.starts_with(b"\"") && cell.contains(&b'\r');
        let mut cells = Cells::new(record, record.len(), delimiter);
        let fault = if framing.strips_return() && cells.any(|cell| has_bare_return(&record[cell])) {
            Some("its lines end with a carriage return alone; pipe it through `tr '\\r' '\\n'`")
        } else if !framing.raw && framing.terminator != 0 && record.contains(&0) {
            Some(
                "its header has NUL bytes; if it is UTF-16, pipe it through `iconv -f UTF-16LE -t UTF-8`",
            )
        } else if csv::has_runaway_quote(record, delimiter, framing.terminator) {
            Some("a quote in its header is not closed; add the closing quote")
        } else {
            None
        };
        if let Some(fault) = fault {
            return Err(Error::new(ErrorKind::Invalid, format!("cannot read {name}: {fault}")));
        }
        Ok(Self { record: record.into(), delimiter, _lease: context.budget.lease(record.len())? })
    }

    pub fn names(&self) -> impl Iterator<Item = Cow<'_, [u8]>> {
        csv::values(&self.record, self.delimiter)
    }

    pub(super) fn are_those_of(&self, record: &[u8]) -> bool {
        self.names().eq(csv::values(record, self.delimiter))
    }

    /// The index of the column called `name`, or why there is none. `flag` sets the delimiter.
    pub fn find(&self, name: &str, flag: &str) -> Result<usize, String> {
        let named = self.names().enumerate().filter(|(_, other)| **other == *name.as_bytes());
        let (mut indices, shown) = (named.map(|(index, _)| index), Excerpt(name.as_bytes()));
        match (indices.next(), indices.next()) {
            (Some(index), None) => Ok(index),
            (Some(one), Some(other)) => Err(format!(
                "it has two columns called {shown}; give the position of one, {} or {}",
                one + 1,
                other + 1
            )),
            _ => {
                let remedy = self.delimiter_advice(flag, Some(name)).unwrap_or_else(|| {
                    "use one of these names, or --header=N if the names are in line N".into()
                });
                Err(format!("it has no column {shown}, only {self}; {remedy}"))
            }
        }
    }

    /// If another delimiter would find the column `name`, or any columns where this one finds none.
    pub fn delimiter_advice(&self, flag: &str, name: Option<&str>) -> Option<String> {
        let record = self.record.strip_prefix(b"sep=");
        let header = if record.is_some() { "--header=2 and " } else { "" };
        let helps = |&&(other, _): &&(u8, &str)| {
            let names = || csv::values(&self.record, other);
            let has = |name: &str| names().any(|other| *other == *name.as_bytes());
            let splits_more = self.names().count() == 1 && names().count() > 1;
            record == Some(&[other])
                || (other != self.delimiter && (splits_more || name.is_some_and(has)))
        };
        let (_, written) = USUAL_DELIMITERS.iter().find(helps)?;
        Some(format!("use {header}{flag} {written}"))
    }

    /// Whether this is one cell of text above `record`, which has several.
    pub fn is_a_title_above(&self, record: &[u8]) -> bool {
        let is_filled = |value: &Cow<[u8]>| !value.is_empty();
        self.names().skip(1).all(|name| name.is_empty())
            && csv::values(record, self.delimiter).filter(is_filled).count() > 1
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
