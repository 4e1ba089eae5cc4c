//! The ways in which a condition is often misspelt.
//!
//! A misspelling takes effect only when a record is tested, so a tally that was made with one still opens.

use super::condition::Clause;
use super::number::Number;
use crate::format::FieldType;
use crate::format::time::TimeValue;
use crate::message::display::shell_word;
use crate::message::wording::either;

/// A likely mistake in how a condition is written.
#[derive(Clone)]
pub struct Misspelling {
    pub severity: Severity,
    pub precondition: Precondition,
    /// The cause and the remedy.
    pub why: String,
}

#[derive(Clone, Copy)]
pub enum Severity {
    Error,
    /// An error, unless some record has the value just as it is written.
    ErrorUnlessMet,
    /// A notice, unless some record has the value just as it is written.
    Notice,
}

/// What must exist for a misspelling to apply.
#[derive(Clone)]
pub enum Precondition {
    None,
    /// A column of the table that is being read.
    Column {
        name: String,
        is_there: bool,
    },
    /// The member of a JSON record that goes into this slot.
    Member(usize),
}

impl Misspelling {
    /// Looks for a misspelling in `clause`, whose field holds `kind`. `exists` returns the precondition under which
    /// another field exists, or `None` if it never does.
    pub fn of(
        clause: Clause,
        kind: FieldType,
        exists: impl FnOnce(&str) -> Option<Precondition>,
    ) -> Option<Self> {
        let joined = second_test(clause).and_then(|(field, why)| {
            let severity =
                if clause.is_ordering() { Severity::Error } else { Severity::ErrorUnlessMet };
            Some(Self { severity, precondition: exists(field)?, why })
        });
        joined.or_else(|| {
            let (severity, why) = slip(clause, kind)?;
            Some(Self { severity, precondition: Precondition::None, why })
        })
    }
}

/// Spells a condition so that it can be pasted into a shell.
fn flag(field: &str, operator: &str, value: &str) -> String {
    let condition = format!("{field}{operator}{value}");
    either(
        format_args!("--where {}", shell_word(&condition)),
        format_args!(".condition({condition:?})"),
    )
}

/// Returns the field of a second test and the advice, if the value goes on with a conjunction and such a test.
fn second_test(Clause { field, operator, value, .. }: Clause<'_>) -> Option<(&str, String)> {
    let lower = value.to_ascii_lowercase();
    let places = [" and ", "&&", " or ", "||"]
        .into_iter()
        .flat_map(|word| lower.match_indices(word).take(8));
    let tests = places
        .filter_map(|(at, word)| Some((at, word, Clause::parse(&value[at + word.len()..]).ok()?)));
    let (at, word, second) =
        tests.min_by_key(|(at, _, second)| (second.field.contains(' '), *at))?;
    let first = flag(field, operator, value[..at].trim_ascii());
    let both = format!("{first} {}", flag(second.field, second.operator, second.value));
    let why = match word {
        " and " | "&&" => format!("it joins two tests; give each by itself, as in {both}"),
        _ => format!(
            "it joins two tests, and {both} would ask for both; for either of two values use a regex, as in {}",
            flag(field, "~", "^(one|other)$")
        ),
    };
    Some((second.field, why))
}

/// Looks for a mistake in the operator or the value, and returns its severity and the advice.
fn slip(clause: Clause, kind: FieldType) -> Option<(Severity, String)> {
    let Clause { field, operator, value, .. } = clause;
    let (first, rest) = value.split_at_checked(1).unwrap_or(("", value));
    let respelt = |right| {
        format!("{operator}{first} is no operator; write {}", flag(field, right, rest.trim_ascii()))
    };
    let is_number = |text: &str| Number::parse(text.as_bytes()).is_some();
    let misfit = match kind {
        FieldType::Number | FieldType::Size if !is_number(value) && value != "-" => {
            Some(format!("{field} is a number, so write plain digits, without marks or units"))
        }
        FieldType::Time(length) if TimeValue::parse(value, length).is_none() => Some(format!(
            "{field} is a time, so write the start of one such as 2026-12-25T14:05:01"
        )),
        _ => None,
    };
    Some(match (operator, first) {
        ("<", ">") => (Severity::Error, respelt("!=")),
        ("=", ">") => (Severity::ErrorUnlessMet, respelt(">=")),
        ("=", "<") if is_number(rest) || kind != FieldType::Text => {
            (Severity::ErrorUnlessMet, respelt("<="))
        }
        ("!=", "=") => (Severity::ErrorUnlessMet, respelt("!=")),
        _ if clause.is_ordering() && misfit.is_some() => (Severity::Error, misfit?),
        ("!=", "\"" | "'") if rest.ends_with(first) => {
            (Severity::Notice, "its quotes are part of the value, so leave them out".into())
        }
        ("!=", _) => (Severity::Notice, misfit?),
        _ => return None,
    })
}
