//! The ways in which a condition is often misspelt.
//!
//! A misspelling takes effect only when a record is tested, so a tally that was made with one still opens.

use ipnet::IpNet;

use super::clause::Clause;
use super::number::Number;
use super::time_test::whole_time;
use crate::format::{FieldParser, FieldType};
use crate::key::field::slots::{FieldUse, Slots, shortest_name};
use crate::message::display::shell_word;
use crate::message::wording::either;
use crate::time::{Clock, TimePrefix};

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
    /// Looks for a misspelling in `clause`, whose field holds `kind`.
    pub fn of(clause: Clause, kind: FieldType, slots: &mut Slots) -> Option<Self> {
        let joined = second_test(clause).and_then(|(field, why)| {
            let severity = if clause.is_ordering() || clause.is_listed() {
                Severity::Error
            } else {
                Severity::ErrorUnlessMet
            };
            Some(Self { severity, precondition: precondition(shortest_name(field), slots)?, why })
        });
        joined.or_else(|| {
            let (severity, why) = slip(clause, kind, &slots.clock)?;
            Some(Self { severity, precondition: Precondition::None, why })
        })
    }
}

/// Returns the precondition under which `field` exists, or `None` if it never does.
fn precondition(field: &str, slots: &mut Slots) -> Option<Precondition> {
    match slots.parser {
        _ if !slots.has(field) => None,
        _ if slots.rules.is_self_describing => {
            slots.add(field, FieldUse::Text).ok().map(Precondition::Member)
        }
        FieldParser::Positional(_) if field.parse::<i64>().is_err() => {
            Some(Precondition::Column { name: field.into(), is_there: false })
        }
        _ => Some(Precondition::None),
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
    let tests = places.filter_map(|(at, word)| {
        Some((at, word, Clause::parse(&value[at + word.len()..], |_| true).ok()?))
    });
    let (at, word, second) =
        tests.min_by_key(|(at, _, second)| (second.field.contains(' '), *at))?;
    let first = flag(field, operator, value[..at].trim_ascii());
    let both = format!("{first} {}", flag(second.field, second.operator, second.value));
    let why = match word {
        " and " | "&&" => format!("it joins two tests; give each by itself, as in {both}"),
        _ => format!(
            "it joins two tests, and {both} would ask for both; for either of two values use a list, as in {}",
            flag(field, " in ", "one,other")
        ),
    };
    Some((second.field, why))
}

/// Looks for a mistake in the operator or the value, and returns its severity and the advice.
fn slip(clause: Clause, kind: FieldType, clock: &Clock) -> Option<(Severity, String)> {
    let Clause { field, operator, value, .. } = clause;
    let (first, rest) = value.split_at_checked(1).unwrap_or(("", value));
    let respelt = |right| {
        format!("{operator}{first} is no operator; write {}", flag(field, right, rest.trim_ascii()))
    };
    let is_number = |text: &str| Number::parse(text.as_bytes()).is_some();
    let is_a_bound = || clause.is_ordering() && whole_time(value, clock).is_some();
    let misfit = match kind {
        FieldType::Number | FieldType::Size if !is_number(value) && value != "-" => {
            Some(format!("{field} is a number, so write plain digits, without marks or units"))
        }
        FieldType::Time(length) if TimePrefix::parse(value, length).is_none() && !is_a_bound() => {
            Some(format!(
                "{field} is a time, so write the start of one such as 2026-12-25T14:05:01"
            ))
        }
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
        ("!=", _) if value.parse::<IpNet>().is_ok() => (
            Severity::Notice,
            format!("for the addresses outside a network write {}", flag(field, " !in ", value)),
        ),
        ("!=", _) => (Severity::Notice, misfit?),
        _ => return None,
    })
}
