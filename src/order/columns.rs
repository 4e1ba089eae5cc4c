//! The keys of CSV records: which columns a `-k` stands for, and what they hold.

use std::borrow::Cow;

use super::fields::KeyExtent;
use super::spec::{KeyPosition, Letters, SortKeySpec};
use crate::format::csv::columns::{Columns, NameMatch};
use crate::format::{Framing, csv};
use crate::key::compound;

impl SortKeySpec {
    /// Returns the possible names of each column that `text` refers to by name.
    pub fn column_names(text: &str) -> Vec<Vec<String>> {
        let names = |text| Vec::from_iter(readings(text).map(|(name, _)| name.to_owned()));
        let is_name = |text: &&str| KeyPosition::parse(text).is_err();
        let ends = text.split_once(',').map_or(vec![text], |(start, end)| vec![start, end]);
        // A comma may also be part of one name.
        ends.into_iter().filter(is_name).map(|end| [names(end), names(text)].concat()).collect()
    }

    /// Parses a key in which either end may be the name of a column. A name alone stands for that column only.
    pub fn parse_for_csv(text: &str, columns: Option<&Columns>) -> Result<Self, String> {
        let key = match (named(text, columns), text.split_once(',')) {
            (Ok(Some((column, letters))), _) => format!("{column}{letters},{column}"),
            (_, Some((start, end))) => {
                format!("{},{}", numbered(start, columns)?, numbered(end, columns)?)
            }
            (whole, None) => whole.map(|_| text.into())?,
        };
        let key = Self::parse(&key)?;
        let KeyExtent { start, end, .. } = key.extent;
        if start.offset > 0 || end.is_some_and(|end| end.offset > 0) {
            return Err(
                "with --csv a key is whole columns; leave out the part after the dot".into()
            );
        }
        match columns.filter(|columns| start.field >= columns.names().count()) {
            None => Ok(key),
            Some(columns) => {
                let advice = columns.delimiter_advice("-t", None);
                Err(format!(
                    "it has only the columns {columns}; {}",
                    advice.as_deref().unwrap_or("use one of these")
                ))
            }
        }
    }
}

fn numbered(text: &str, columns: Option<&Columns>) -> Result<String, String> {
    Ok(named(text, columns)?.map_or(text.into(), |(column, letters)| format!("{column}{letters}")))
}

/// Returns the column, counted from 1, and the letters of `NAME[[:]LETTERS]`, or `None` if `text` is a position.
fn named<'a>(text: &'a str, columns: Option<&Columns>) -> Result<Option<(usize, &'a str)>, String> {
    if KeyPosition::parse(text).is_ok() {
        return Ok(None);
    }
    let columns = columns.ok_or("without a header, columns have only positions; write a number")?;
    let known = |likeness| readings(text).find(|(name, _)| columns.has(name, likeness));
    let known = known(NameMatch::Exact).or_else(|| known(NameMatch::Loose));
    let text = text.strip_prefix('=').unwrap_or(text);
    let (name, letters) = known.unwrap_or(text.rsplit_once(':').unwrap_or((text, "")));
    Ok(Some((columns.find(name, "-t")? + 1, letters)))
}

/// Returns each way to cut `text` into a name and letters, with the longest name first.
fn readings(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let text = text.strip_prefix('=').unwrap_or(text);
    let cuts = (0..=text.len()).rev().filter_map(|at| text.split_at_checked(at));
    // A column with no name must be asked for with a colon, or any word of ordering letters would name it.
    cuts.filter(|(name, rest)| !name.is_empty() || rest.is_empty() || rest.starts_with(':'))
        .map(|(name, rest)| (name, rest.strip_prefix(':').unwrap_or(rest)))
        .filter(|(_, letters)| Letters::parse(letters).is_some())
}

/// Returns the value of one column, or the [compound] of several. Empty columns at the end count as absent.
pub fn key_of(record: &[u8], extent: KeyExtent, framing: Framing) -> Cow<'_, [u8]> {
    let (record, dialect) = (framing.content(record), framing.csv.expect("only CSV has columns"));
    let count = extent.end.map_or(usize::MAX, |end| end.field.saturating_add(1));
    let mut cells = dialect.cells(record).take(count).skip(extent.start.field);
    if count.saturating_sub(extent.start.field) == 1 {
        return cells.next().map_or(Cow::Borrowed(&[]), |cell| dialect.value(cell));
    }
    let mut key = Vec::with_capacity(record.len() + 1);
    for cell in cells {
        let mut push = |text: &[u8]| compound::escape(text, |piece| key.extend_from_slice(piece));
        match if dialect.has_quotes() { csv::plain_value(cell) } else { Some(cell) } {
            Some(value) => push(value),
            None => _ = csv::unquote(cell, push),
        }
        key.push(compound::SEPARATOR);
    }
    key.truncate(
        key.iter().rposition(|&byte| byte != compound::SEPARATOR).map_or(0, |last| last + 1),
    );
    key.into()
}
