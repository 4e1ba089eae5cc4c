//! Parses and applies the conditions of `--where 'FIELD OP VALUE'`.

use std::cmp::Ordering;
use std::cmp::Ordering::{Equal, Greater, Less};
use std::fmt::{self, Display};

use super::misspelling::{Misspelling, Precondition, Severity};
use super::notation::{Notation, PlainDigits};
use super::number::Number;
use super::pattern::{MatchDetail, Pattern, Patterns};
use crate::error::{Error, ErrorKind};
use crate::format::time::{self, TimeValue};
use crate::format::{Cell, CellEncoding, FieldType, Record};
use crate::key::extract::extractor::{FIRST_CONDITION, Rejection};
use crate::key::skip_log::findings::Symptom;
use crate::message::display::Excerpt;
use crate::message::wording::{either, naming_flags};
use crate::notice::Notice;

/// The operators, each with the outcomes for which it holds. Longer operators come first, so that they match first.
const OPERATORS: [(&str, &[Ordering]); 9] = [
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("!~", &[]),
    ("=", &[Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
    ("~", &[]),
];

/// The three parts of a condition, as they are written.
#[derive(Clone, Copy)]
pub struct Clause<'a> {
    pub field: &'a str,
    pub operator: &'static str,
    pub value: &'a str,
    outcomes: &'static [Ordering],
}

impl<'a> Clause<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let text = text.trim_ascii();
        let operator_at = |(at, _): (usize, char)| {
            Some((at, OPERATORS.into_iter().find(|(symbol, _)| text[at..].starts_with(symbol))?))
        };
        // A leading `=` marks a name.
        let (at, (operator, outcomes)) =
            text.char_indices().skip(1).find_map(operator_at).ok_or_else(advise_an_operator)?;
        let (field, value) = (text[..at].trim_ascii(), text[at + operator.len()..].trim_ascii());
        Ok(Self { field, operator, value, outcomes })
    }

    /// Whether the clause asks which of two values is the greater.
    pub fn is_ordering(self) -> bool {
        self.operator.starts_with(['<', '>'])
    }
}

fn advise_an_operator() -> String {
    let quoting = ", and quote it so that the shell leaves < and > alone, \
                   as in --where 'status>=500'";
    let example = either(quoting, ", as in \"status>=500\"");
    format!("it has no operator; write FIELD OP VALUE with one of = != < <= > >= ~ !~{example}")
}

#[derive(Clone)]
enum Comparison {
    Bytes,
    /// Orders bytes, and looks out for a field that holds only numbers.
    WatchedBytes,
    Numbers {
        dash_is_zero: bool,
    },
    /// Compares a logged time as it would be in a zone with this offset in minutes.
    Instants(i16),
    Search {
        pattern: Pattern,
        wants_match: bool,
    },
}

#[derive(Clone)]
pub struct Condition {
    text: String,
    /// The index of this condition among the key's conditions.
    index: usize,
    pub slot: usize,
    test: Comparison,
    outcomes: &'static [Ordering],
    value: Box<[u8]>,
    notation: Notation,
    digits: PlainDigits,
    pub misspelling: Option<Misspelling>,
}

impl Condition {
    /// Compiles `clause`. `kind` is what its field is known to hold.
    pub fn new(
        text: &str,
        clause: Clause,
        index: usize,
        slot: usize,
        kind: FieldType,
        notation: &Notation,
        patterns: &mut Patterns,
    ) -> Result<Self, String> {
        let Clause { operator, outcomes, value, .. } = clause;
        let value =
            &*if clause.is_ordering() { plain_bound(value, notation)? } else { value.into() };
        let time =
            if let FieldType::Time(length) = kind { TimeValue::parse(value, length) } else { None };
        let test = match &time {
            _ if outcomes.is_empty() => {
                let pattern = patterns.compile(&[value], MatchDetail::Presence)?;
                Comparison::Search { pattern, wants_match: operator == "~" }
            }
            Some(time) => time.offset.map_or(Comparison::Bytes, Comparison::Instants),
            None if !clause.is_ordering() => Comparison::Bytes,
            None if Number::parse(value.as_bytes()).is_some() => {
                Comparison::Numbers { dash_is_zero: kind == FieldType::Size }
            }
            None => Comparison::WatchedBytes,
        };
        let value = time.filter(|_| !outcomes.is_empty()).map_or(value.into(), |time| time.iso);
        let value = value.into_bytes().into();
        let (text, notation, digits) = (text.into(), notation.clone(), [0; _]);
        Ok(Self { text, index, slot, test, outcomes, value, notation, digits, misspelling: None })
    }

    pub fn pattern(&mut self) -> Option<&mut Pattern> {
        if let Comparison::Search { pattern, .. } = &mut self.test { Some(pattern) } else { None }
    }

    /// Fails unless the condition holds for `record`, and adds what it has seen to `symptoms`.
    #[inline(never)]
    pub fn apply(
        &mut self,
        record: Record,
        cells: &[Cell],
        room: &mut [u8],
        haystack: &mut [u8],
        symptoms: &mut Vec<(Symptom, usize)>,
    ) -> Result<(), Rejection> {
        let (cell, number) = (cells[self.slot], FIRST_CONDITION + self.index as u32);
        let field = cell.value(record, room)?.ok_or(Rejection::Filtered(number))?;
        let mut note = |symptom| symptoms.push((symptom, self.index));
        let holds = match &self.test {
            Comparison::Bytes => self.outcomes.contains(&field.cmp(&self.value)),
            Comparison::WatchedBytes => {
                if self.notation.unmarked(field, &mut self.digits).and_then(Number::parse).is_some()
                {
                    note(Symptom::Number(number));
                } else if !self.notation.is_null(field) {
                    note(Symptom::Text(number));
                    self.test = Comparison::Bytes;
                }
                self.outcomes.contains(&field.cmp(&self.value))
            }
            &Comparison::Numbers { dash_is_zero } => {
                let field = self.notation.without_dash(field, dash_is_zero);
                let met = self.notation.unmarked(field, &mut self.digits).and_then(Number::parse);
                if met.is_none() && !self.notation.is_null(field) {
                    note(Symptom::Notice(Notice::NotANumber));
                }
                (met.zip(Number::parse(&self.value)))
                    .is_some_and(|(met, value)| self.outcomes.contains(&met.compare(value)))
            }
            &Comparison::Instants(offset) => {
                let time = time::at_offset(cell.written(record), offset);
                self.outcomes.contains(&time[..field.len()].cmp(&self.value))
            }
            Comparison::Search { pattern, wants_match } => {
                pattern.is_match(field, haystack)? == *wants_match
            }
        };
        if let Some(misspelling) = &self.misspelling {
            let applies = match misspelling.precondition {
                Precondition::None | Precondition::Column { is_there: true, .. } => true,
                Precondition::Column { .. } => false,
                Precondition::Member(slot) => cells[slot].encoding != CellEncoding::Absent,
            };
            let is_met = match self.test {
                Comparison::Search { wants_match, .. } => holds == wants_match,
                _ => *field == *self.value,
            };
            match misspelling.severity {
                _ if !applies && !is_met => {}
                Severity::Error if applies => return Err(Rejection::Misspelt(self.index)),
                _ if is_met => note(Symptom::Met(number)),
                Severity::Notice => note(Symptom::Unmet(number)),
                _ => note(Symptom::Misspelt(number)),
            }
        }
        if holds { Ok(()) } else { Err(Rejection::Filtered(number)) }
    }

    /// Returns the error message for a condition that seems misspelt, or the detail of its notice.
    pub fn misspelling_message(&self) -> String {
        let Some(Misspelling { severity, why, .. }) = &self.misspelling else {
            return String::new();
        };
        match severity {
            Severity::Notice => format!("{self}; {why}"),
            _ => format!("cannot use the condition {}: {why}", Excerpt(self.text.as_bytes())),
        }
    }
}

/// Returns `bound` in plain digits if it is a number with the input's marks, and otherwise as it is.
fn plain_bound(bound: &str, notation: &Notation) -> Result<String, String> {
    let room = &mut [0; _];
    let unmarked = notation.unmarked(bound.as_bytes(), room).unwrap_or_default();
    match (Number::parse(unmarked), Number::parse(bound.as_bytes())) {
        (Some(marked), Some(plain)) if marked.compare(plain).is_ne() => Err(naming_flags(
            "its number reads differently with the marks of --numbers than without; leave out the mark for thousands",
        )),
        (Some(_), _) => Ok(String::from_utf8_lossy(unmarked).into()),
        (None, _) => Ok(bound.into()),
    }
}

pub fn refuse_condition(condition: &Condition) -> Error {
    Error::new(ErrorKind::Invalid, condition.misspelling_message())
}

impl Display for Condition {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", either("--where", "the condition"), Excerpt(self.text.as_bytes()))
    }
}
