//! The keys of CSV records: which columns a `-k` stands for, and what they hold.

use std::borrow::Cow;

use super::fields::Extent;
use super::spec::{KeySpec, Letters, Position};
use crate::input::{Columns, Framing, csv};
use crate::key::compound;

impl KeySpec {
    /// Either end of `text` may be the name of a column, and a name alone is that column only.
    pub fn parse_for_csv(text: &str, columns: Option<&Columns>) -> Result<Self, String> {
        let key = match (named(text, columns), text.split_once(',')) {
            (Ok(Some((column, letters))), _) => format!("{column}{letters},{column}"),
            (_, Some((start, end))) => {
                format!("{},{}", numbered(start, columns)?, numbered(end, columns)?)
            }
            (whole, None) => whole.map(|_| text.into())?,
        };
        let key = Self::parse(&key)?;
        let Extent { start, end, .. } = key.extent;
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

/// The column, from 1, and the letters of `NAME[[:]LETTERS]`. `None` for a position.
fn named<'a>(text: &'a str, columns: Option<&Columns>) -> Result<Option<(usize, &'a str)>, String> {
    if Position::parse(text).is_ok() {
        return Ok(None);
    }
    let columns = columns.ok_or("without a header, columns have only positions; write a number")?;
    let text = text.strip_prefix('=').unwrap_or(text);
    let cuts = (0..=text.len()).rev().filter_map(|at| text.split_at_checked(at));
    let mut readings = cuts
        .map(|(name, rest)| (name, rest.strip_prefix(':').unwrap_or(rest)))
        .filter(|(_, letters)| Letters::parse(letters).is_some());
    let known = readings.find(|(name, _)| columns.names().any(|other| *other == *name.as_bytes()));
    let (name, letters) = known.unwrap_or(text.rsplit_once(':').unwrap_or((text, "")));
    Ok(Some((columns.find(name, "-t")? + 1, letters)))
}

/// The value of one column, or the [compound] of several. Empty ones at the end count as absent.
pub fn key_of(record: &[u8], extent: Extent, framing: Framing) -> Cow<'_, [u8]> {
    let (record, delimiter) = (framing.content(record), framing.csv.expect("only CSV has columns"));
    let count = extent.end.map_or(usize::MAX, |end| end.field.saturating_add(1));
    let cells =
        csv::Cells::new(record, record.len(), delimiter).take(count).skip(extent.start.field);
    let mut cells = cells.map(|cell| &record[cell]);
    if count.saturating_sub(extent.start.field) == 1 {
        return cells.next().map_or(Cow::Borrowed(&[]), csv::value);
    }
    let mut key = Vec::with_capacity(record.len() + 1);
    for cell in cells {
        let mut push = |text: &[u8]| compound::escape(text, |piece| key.extend_from_slice(piece));
        match csv::plain_value(cell) {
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
