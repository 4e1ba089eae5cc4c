//! Finds the row of names of a table, and the dialect that it is written in.
//!
//! The row is recognised by the names that the job asks for. The first row under the usual delimiter is used
//! whenever it has those names, so the search only changes what would otherwise be an error.

use std::ops::Range;

use super::lookahead::Lookahead;
use crate::error::Result;
use crate::format::Framing;
use crate::format::csv::columns::{NameMatch, USUAL_DELIMITERS};
use crate::format::csv::{CellStyle, CsvDialect};

/// The largest number of non-empty lines that may stand above the row of names.
const MOST_TITLES: usize = 20;
const COMMENT_MARKS: [&[u8]; 5] = [b"#", b"\"#", b"//", b"%", b"--"];

/// What a job knows of the row of names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WantedNames {
    /// For each column that is asked for, the names that it may have.
    pub columns: Vec<Vec<String>>,
    /// Whether the user gave no delimiter, so that the search may choose one.
    pub may_choose_delimiter: bool,
}

#[derive(Clone, Copy)]
pub struct NamesRow {
    pub lines_above: usize,
    pub dialect: CsvDialect,
}

impl WantedNames {
    /// Looks for the wanted names in the next row, and with `may_look_below` in later rows too.
    /// If no row has the names, returns the first row, so that the error describes that row.
    pub fn find(
        &self,
        text: &mut Lookahead,
        framing: Framing,
        may_look_below: bool,
    ) -> Result<NamesRow> {
        let dialect = framing.csv.expect("only CSV has names");
        let (mut first, mut may_choose) =
            (NamesRow { lines_above: 0, dialect }, self.may_choose_delimiter);
        let (mut titles, mut from) = (Vec::<Range<usize>>::new(), 0);
        for lines_above in 0.. {
            let Some(line) = text.record(from, Framing { csv: None, ..framing })? else { break };
            let content = framing.content(&text.ahead()[line.clone()]);
            from = line.end + 1;
            if let Some(delimiter) =
                declared_delimiter(content).filter(|_| lines_above == 0 && may_look_below)
            {
                if std::mem::take(&mut may_choose) {
                    first.dialect.delimiter = delimiter;
                }
                first.lines_above = 1;
                continue;
            } else if content.is_empty() {
                first.lines_above += usize::from(titles.is_empty());
                continue;
            } else if self.columns.is_empty() {
                break;
            }
            let framing = Framing { csv: Some(first.dialect), ..framing };
            if let Some((dialect, filled)) =
                self.dialect_at(text, line.start, framing, may_choose)?
            {
                let is_title = |title: &Range<usize>| {
                    let title = framing.content(&text.ahead()[title.clone()]);
                    COMMENT_MARKS.iter().any(|mark| title.starts_with(mark))
                        || dialect.filled_cells(title) < filled
                };
                if titles.iter().all(is_title) {
                    return Ok(NamesRow { lines_above, dialect });
                }
            }
            if !may_look_below || titles.len() == MOST_TITLES {
                break;
            }
            titles.push(line);
        }
        Ok(first)
    }

    /// Returns the dialect in which the row at `start` has all the names, and the row's number of filled cells.
    /// The usual dialect comes first, and another is accepted only if it is the only one that fits.
    fn dialect_at(
        &self,
        text: &mut Lookahead,
        start: usize,
        framing: Framing,
        may_choose: bool,
    ) -> Result<Option<(CsvDialect, usize)>> {
        let usual = framing.csv.expect("only CSV has names");
        let mut try_with = |dialect: CsvDialect| -> Result<_> {
            let row = text.record(start, Framing { csv: Some(dialect), ..framing })?;
            let row = row.map(|row| framing.content(&text.ahead()[row]));
            Ok(row
                .and_then(|row| self.reading_of(row, dialect).map(|it| (it, it.filled_cells(row)))))
        };
        let found = try_with(usual)?;
        if found.is_some() || !may_choose {
            return Ok(found);
        }
        let mut others = Vec::new();
        for (delimiter, _) in USUAL_DELIMITERS.into_iter().filter(|it| it.0 != usual.delimiter) {
            others.extend(try_with(CsvDialect::quoted(delimiter))?);
        }
        Ok(others.pop().filter(|_| others.is_empty()))
    }

    /// Returns `dialect` with the cell style in which `row` has all the names, if there is such a style.
    fn reading_of(&self, row: &[u8], dialect: CsvDialect) -> Option<CsvDialect> {
        let has_all = |dialect, likeness: NameMatch| {
            let has = |name: &String| likeness.columns(row, dialect, name).next().is_some();
            self.columns.iter().all(|names| names.iter().any(has))
        };
        if has_all(dialect, NameMatch::Exact) {
            return Some(dialect);
        }
        let padded = CsvDialect::padded(dialect.delimiter);
        let (cells, length) =
            padded.cells(row).fold((0, 0), |(n, sum), it| (n + 1, sum + it.len()));
        // With a blank after each delimiter, two bytes lie between any two cells.
        let is_padded = dialect.style == CellStyle::Quoted
            && cells > 1
            && length + 2 * (cells - 1) == row.len();
        Some(if is_padded { padded } else { dialect }).filter(|&it| has_all(it, NameMatch::Loose))
    }
}

/// Returns the delimiter that a line such as `sep=;` declares. Such a line tells Excel how to read the file.
fn declared_delimiter(line: &[u8]) -> Option<u8> {
    let line = line.strip_prefix(b"\"").and_then(|it| it.strip_suffix(b"\"")).unwrap_or(line);
    let (word, delimiters) = line.split_at_checked(4)?;
    let delimiter = *delimiters.first().filter(|_| word.eq_ignore_ascii_case(b"sep="))?;
    let can_split = !delimiter.is_ascii_alphanumeric() && !b"\"\r\n\0".contains(&delimiter);
    (can_split && delimiters.iter().all(|&byte| byte == delimiter)).then_some(delimiter)
}
