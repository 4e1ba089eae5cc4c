//! A condition as it is written: `FIELD OP VALUE`.

use std::cmp::Ordering;
use std::cmp::Ordering::{Equal, Greater, Less};

use crate::message::wording::either;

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
    pub outcomes: &'static [Ordering],
}

impl<'a> Clause<'a> {
    /// Splits `text` at its first operator. Words are operators only if there is no sign, or if what precedes the sign
    /// cannot be a field, since `in` may be part of a name or a value.
    pub fn parse(text: &'a str, may_be_a_field: impl Fn(&str) -> bool) -> Result<Self, String> {
        let text = text.trim_ascii();
        match (Self::at_sign(text), Self::at_word(text)) {
            (Some(signed), Some(listed))
                if listed.field.len() < signed.field.len() && !may_be_a_field(signed.field) =>
            {
                listed.checked()
            }
            (Some(signed), _) => Ok(signed),
            (None, listed) => listed.ok_or_else(advise_an_operator)?.checked(),
        }
    }

    fn at_word(text: &'a str) -> Option<Self> {
        let lower = text.to_ascii_lowercase();
        let places =
            ["!in ", " in "].into_iter().filter_map(|word| Some((lower.find(word)?, word)));
        let (at, word) = places.min().filter(|&(at, _)| at > 0)?;
        let (field, value) = (text[..at].trim_ascii(), text[at + word.len()..].trim_ascii());
        Some(Self {
            field,
            operator: if word == " in " { " in " } else { " !in " },
            value,
            outcomes: &[],
        })
    }

    fn checked(self) -> Result<Self, String> {
        let is_negated_in_words = self.field.to_ascii_lowercase().ends_with(" not");
        if is_negated_in_words { Err("not in is no operator; write !in".into()) } else { Ok(self) }
    }

    fn at_sign(text: &'a str) -> Option<Self> {
        let operator_at = |(at, _): (usize, char)| {
            Some((at, OPERATORS.into_iter().find(|(symbol, _)| text[at..].starts_with(symbol))?))
        };
        // A leading `=` marks a name.
        let (at, (operator, outcomes)) = text.char_indices().skip(1).find_map(operator_at)?;
        let (field, value) = (text[..at].trim_ascii(), text[at + operator.len()..].trim_ascii());
        Some(Self { field, operator, value, outcomes })
    }

    /// Whether the value is a list.
    pub fn is_listed(self) -> bool {
        self.operator.ends_with("in ")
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
    format!(
        "it has no operator; write FIELD OP VALUE with one of = != < <= > >= ~ !~ in !in{example}"
    )
}
