//! `--where 'FIELD OP VALUE'`

use std::cmp::Ordering::{self, Equal, Greater, Less};

use regex_automata::meta::Regex;

use super::number::Number;
use super::pattern::Patterns;

/// Each with the outcomes for which it holds. The longer come first.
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

#[derive(Clone)]
pub enum Condition {
    Bytes(&'static [Ordering], Box<[u8]>),
    Numbers(&'static [Ordering], Box<[u8]>),
    Search { regex: Regex, wants_match: bool },
}

impl Condition {
    /// Also returns the field.
    pub fn parse<'a>(text: &'a str, patterns: &mut Patterns) -> Result<(&'a str, Self), String> {
        let text = text.trim_ascii();
        let operator_at = |(at, _): (usize, char)| {
            Some((at, OPERATORS.into_iter().find(|(sign, _)| text[at..].starts_with(sign))?))
        };
        // A leading `=` marks a name.
        let (at, (sign, outcomes)) = text.char_indices().skip(1).find_map(operator_at).ok_or(
            "it has no operator; write FIELD OP VALUE with one of = != < <= > >= ~ !~, and quote \
            it so that the shell leaves < and > alone, as in --where 'status>=500'",
        )?;
        let value = text[at + sign.len()..].trim_ascii();
        let is_numeric = sign.starts_with(['<', '>']) && Number::parse(value.as_bytes()).is_some();
        let condition = match outcomes {
            [] => Self::Search { regex: patterns.compile(&[value])?, wants_match: sign == "~" },
            _ if is_numeric => Self::Numbers(outcomes, value.as_bytes().into()),
            _ => Self::Bytes(outcomes, value.as_bytes().into()),
        };
        Ok((text[..at].trim_ascii(), condition))
    }

    #[inline]
    pub fn holds(&self, field: &[u8]) -> bool {
        match self {
            Self::Bytes(outcomes, value) => outcomes.contains(&field.cmp(value)),
            Self::Numbers(outcomes, value) => (Number::parse(field).zip(Number::parse(value)))
                .is_some_and(|(field, value)| outcomes.contains(&field.compare(value))),
            Self::Search { regex, wants_match } => regex.is_match(field) == *wants_match,
        }
    }
}
