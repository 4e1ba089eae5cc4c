//! Checks for records that are read as rows of data but may be something else, such as a repeated header.

use std::sync::Arc;

use super::Header;
use super::spec::HeaderLine;
use crate::format::csv::columns::Columns;
use crate::format::csv::unquote;
use crate::format::{BOM, Framing};
use crate::message::display::Excerpt;
use crate::notice::Notice;

/// A callback that takes a notice, and a function that describes what is wrong with the record.
pub type Note<'a> = &'a mut dyn FnMut(Notice, &dyn Fn() -> String);

/// What spreadsheets call a row of totals, in any letter case.
const TOTALS: [&str; 4] = ["total", "totals", "subtotal", "grand total"];

/// The checks on the records of one input.
#[derive(Clone)]
pub struct RowChecks {
    pub framing: Framing,
    columns: Option<Arc<Columns>>,
    /// The start of the first column's name, which rules out most rows faster than parsing their cells could.
    first_name: Vec<u8>,
    header_line: Option<HeaderLine>,
    comment: Option<Arc<[u8]>>,
    /// Lookup tables for a record's first and second byte, with one bit for each prefix that needs a closer look.
    starts: [[u16; 256]; 2],
}

impl RowChecks {
    pub fn new(usual: Framing, header: &Header, comment: Option<Arc<[u8]>>) -> Self {
        let (framing, columns) = (header.framing(usual), header.columns.clone());
        let name = columns.as_ref().and_then(|it| it.names().next()).map(Vec::from);
        let first_name = name.iter().flatten().copied().take_while(|&byte| byte != b'"').collect();
        let mut checks = Self {
            framing,
            columns,
            first_name,
            header_line: header.last_line,
            comment,
            starts: [[0; 256]; 2],
        };
        let columns_exist = checks.columns.is_some();
        let delimiter = framing.csv.map(|dialect| dialect.delimiter);
        // A table's header may come again with other quotes.
        let starts = [
            (!framing.raw).then(|| BOM.to_vec()),
            framing.has_holes.then(|| vec![0]),
            checks.comment.as_deref().or(framing.has_directives.then_some(b"#")).map(Vec::from),
            checks.header_line.map(|line| line.start.to_vec()),
            name.as_ref().map(|name| [&b"\""[..], name].concat()),
            name,
            delimiter.map(|delimiter| vec![delimiter]),
        ];
        let totals = ["To", "TO", "Su", "SU", "Gr", "GR", "\"T", "\"S", "\"G"]
            .map(|start| columns_exist.then(|| start.into()));
        for (bit, start) in starts.iter().chain(&totals).enumerate() {
            match start.as_deref().unwrap_or_default() {
                [] => {}
                [first, rest @ ..] => {
                    checks.starts[0][usize::from(*first)] |= 1 << bit;
                    let seconds = rest.first().map_or(0..=255, |&it| usize::from(it)..=it.into());
                    checks.starts[1][seconds].iter_mut().for_each(|bits| *bits |= 1 << bit);
                }
            }
        }
        checks
    }

    /// Returns the largest number of delimiters that a row may have.
    pub fn most_delimiters(&self) -> usize {
        self.columns.as_ref().map_or(usize::MAX, |columns| columns.count - 1)
    }

    /// Returns whether the record `text[..length]` may have a [lead](Framing::lead), be blank, or be noted by
    /// [`Self::check_start`].
    #[inline(always)]
    pub fn needs_start_check(&self, text: &[u8], length: usize) -> bool {
        let Some(&[first, second]) = text.first_chunk() else { return false };
        self.starts[0][usize::from(first)] & self.starts[1][usize::from(second)] != 0
            && self.needs_check(&text[..length])
    }

    /// Makes the second check of [`Self::needs_start_check`].
    /// It must be quick too, since every record may start as the header does.
    #[inline(never)]
    fn needs_check(&self, record: &[u8]) -> bool {
        let starts_with = |text: &[u8], start: &[u8]| {
            text.len() >= start.len() && text.iter().zip(start).all(|(a, b)| a == b)
        };
        let unquoted = record.strip_prefix(b"\"").unwrap_or(record);
        self.framing.lead(record) > 0
            || self.framing.is_directive(record)
            || self.header_length() == Some(record.len())
            || self.comment.as_ref().is_some_and(|prefix| starts_with(record, prefix))
            || self.framing.csv.is_some_and(|it| record.iter().all(|&byte| byte == it.delimiter))
            || (self.columns.is_some()
                && (starts_with(unquoted, &self.first_name) || starts_as_totals(unquoted)))
    }

    /// Returns the length of the header's last line, unless the input is a table.
    pub fn header_length(&self) -> Option<usize> {
        self.header_line.map(|line| line.length.into())
    }

    /// Notes `record` if it is a comment, a repeated header or a row of totals. Returns whether it was noted.
    pub fn check_start(&self, record: &[u8], note: Note) -> bool {
        let is_header = match &self.columns {
            Some(columns) => columns.are_those_of(record),
            None => self.header_line.is_some() && HeaderLine::of(record) == self.header_line,
        };
        let notice = match &self.comment {
            Some(prefix) if record.starts_with(prefix) => Notice::LateComment,
            _ if is_header => Notice::RepeatedHeader,
            _ if self.is_of_totals(record) => Notice::TotalsRow,
            _ => return false,
        };
        note(notice, &|| Excerpt(record).to_string());
        true
    }

    /// Returns whether `record` is a row of totals.
    /// Such a row must have an empty cell, because a full row may well be data about something called Total.
    fn is_of_totals(&self, record: &[u8]) -> bool {
        let Some(columns) = &self.columns else { return false };
        let mut values = columns.dialect.values(record);
        let label = values.next().unwrap_or_default();
        let label = label.strip_suffix(b":").unwrap_or(&label);
        label.first().is_some_and(u8::is_ascii_uppercase)
            && TOTALS.iter().any(|word| label.eq_ignore_ascii_case(word.as_bytes()))
            && values.any(|value| value.is_empty())
    }

    /// Notes a row of a table whose quotes or delimiters may have been misread.
    pub fn check_cells(&self, record: &[u8], note: Note) {
        let Some(dialect) = self.framing.csv else { return };
        let (mut count, mut doubtful) = (0, None);
        for cell in dialect.cells(record) {
            count += 1;
            if doubtful.is_none() && dialect.has_quotes() && cell.starts_with(b"\"") {
                let spans_lines =
                    dialect.delimiter == b'\t' && cell.contains(&self.framing.terminator);
                doubtful = (spans_lines || !unquote(cell, |_| ())).then_some(cell);
            }
        }
        if let Some(cell) = doubtful {
            let has_tabs = dialect.delimiter == b'\t';
            let notice = if has_tabs { Notice::QuotesAmongTabs } else { Notice::TextAfterQuote };
            note(notice, &|| format!("it has the cell {}", Excerpt(cell)));
        }
        if let Some(columns) = self.columns.as_ref().filter(|columns| count > columns.count) {
            note(Notice::ExtraCells, &|| format!("it has {count} cells, not {}", columns.count));
        }
    }
}

fn starts_as_totals(record: &[u8]) -> bool {
    TOTALS.iter().any(|word| {
        record.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
    })
}
