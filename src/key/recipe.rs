//! A [`Key`] that is checked and made ready for one use.

use regex_automata::meta::Regex;

use super::builder::{Delimiter, Function, Key, Syntax};
use super::condition::Condition;
use super::fields::list::{self, Item};
use super::fields::{Parser, Positions, Record};
use super::normal::Normaliser;
use super::pattern::Patterns;
use super::shape::KeyShape;
use crate::error::{Error, ErrorKind, Result};
use crate::input::{Framing, Origin};
use crate::system::context::Context;
use crate::system::display::Excerpt;

/// What a job does with some input.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Counted,
    /// Counted, and no term of a sum may be negative.
    Ranked,
    /// The keys are wanted in input order.
    Ordered,
    /// And the answer tells where they are.
    Located,
    /// Only tells which keys there are.
    Set,
    /// Its records are printed, those without a key too.
    Printed,
    /// Only records with a key are printed.
    Matched,
}

impl Role {
    pub fn counts(self) -> bool {
        matches!(self, Self::Counted | Self::Ranked)
    }

    pub fn prints(self) -> bool {
        matches!(self, Self::Printed | Self::Matched)
    }

    /// Whether records go by their number. Empty lines then count, and so does order.
    pub fn numbers_records(self) -> bool {
        self.prints() || self == Self::Set
    }
}

/// Where a field of the key comes from.
#[derive(Clone, Copy)]
pub enum Part {
    /// The record, or what the function gives.
    Whole,
    Slot(usize),
    /// All the fields from this index on.
    Rest(usize),
}

/// Each thread has a clone.
#[derive(Clone)]
pub struct Recipe {
    pub framing: Framing,
    pub role: Role,
    pub shape: KeyShape,
    /// Whether each record is its own key, so that none of the rest is needed.
    pub is_plain: bool,
    /// What its regular expressions take, in all threads.
    pub memory: usize,
    pub(super) key: Key,
    pub(super) parser: Parser,
    /// The field of each slot, for messages.
    pub(super) fields: Vec<String>,
    pub(super) matching: Option<Regex>,
    pub(super) excluding: Option<Regex>,
    pub(super) conditions: Vec<(usize, Condition)>,
    pub(super) sum: Option<usize>,
    pub(super) group: Option<usize>,
    pub(super) parts: Vec<Part>,
    pub(super) function: Option<Function>,
    pub(super) regex: Option<Regex>,
    pub(super) normaliser: Normaliser,
}

fn refuse(what: &str, text: &str, why: impl AsRef<str>) -> Error {
    let message = format!("cannot use the {what} {}: {}", Excerpt(text.as_bytes()), why.as_ref());
    Error::new(ErrorKind::Invalid, message)
}

impl Recipe {
    pub fn new(context: &Context, key: &Key, role: Role) -> Result<Self> {
        if let Some(clash) = clash(key) {
            return Err(Error::new(ErrorKind::Invalid, format!("cannot take keys: {clash}")));
        }
        let (mut parser, mut fields) = (Parser::new(key), Vec::new());
        let mut slot = |field: &str| {
            parser.add(field, fields.len()).map_err(|why| refuse("field", field, why))?;
            fields.push(field.to_owned());
            Ok(fields.len() - 1)
        };
        let mut patterns = Patterns::new(context);
        let mut any_of = |list: &[String]| {
            let compiled = (!list.is_empty()).then(|| patterns.compile(list)).transpose();
            compiled.map_err(|why| refuse("regex", &list.join("|"), why))
        };
        let (matching, excluding) =
            (any_of(&key.filters.matching)?, any_of(&key.filters.excluding)?);
        let regex = any_of(key.regex.as_slice())?;
        let mut conditions = Vec::new();
        for text in &key.filters.conditions {
            let (field, condition) = Condition::parse(text, &mut patterns)
                .map_err(|why| refuse("condition", text, why))?;
            conditions.push((slot(field)?, condition));
        }
        let sum = key.sum.as_deref().map(&mut slot).transpose()?;
        let group = key.group.as_deref().map(&mut slot).transpose()?;
        let parts = match &key.fields {
            None => vec![Part::Whole],
            Some(list) => {
                let items = list::parse(list, !matches!(key.syntax, Syntax::Json | Syntax::Log));
                let part = |item| match item {
                    Item::Field(field) => slot(&field).map(Part::Slot),
                    Item::Rest(index) => Ok(Part::Rest(index)),
                };
                items
                    .map_err(|why| refuse("list", list, why))?
                    .into_iter()
                    .map(part)
                    .collect::<Result<_>>()?
            }
        };
        let captures = regex.as_ref().map_or(1, |regex| (regex.captures_len() - 1).max(1));
        let is_whole = fields.is_empty() && key.fields.is_none() && key.function.is_none();
        Ok(Self {
            framing: key.framing(),
            role,
            shape: shape(key, &parts, &fields, captures),
            is_plain: is_whole
                && !(key.is_structured() || key.changes_fields())
                && matching.is_none()
                && excluding.is_none(),
            memory: patterns.memory,
            key: key.clone(),
            function: key.function.clone(),
            normaliser: Normaliser::of(key),
            parser,
            fields,
            matching,
            excluding,
            conditions,
            sum,
            group,
            parts,
            regex,
        })
    }

    /// Makes ready for records of `origin`, whose header must have the columns that are named.
    pub fn bind(&mut self, origin: Origin) -> Result<()> {
        match (&mut self.parser, &origin.header.columns) {
            (Parser::Positions(positions), Some(columns)) => {
                positions.bind(columns).map_err(|why| {
                    Error::new(ErrorKind::Invalid, format!("cannot read {}: {why}", origin.name))
                })
            }
            _ => Ok(()),
        }
    }

    /// Why an input that starts with `record` would be misread.
    pub(super) fn objection(&self, origin: Origin, record: Record) -> Option<String> {
        let Key { syntax, delimiter, handling, .. } = &self.key;
        let splits = (!self.fields.is_empty() || self.key.fields.is_some()) && delimiter.is_none();
        match (&self.parser, &origin.header.columns) {
            (Parser::Json(paths), _) if paths.starts_a_document(record) => Some(
                "it is a JSON array or document, and --json takes JSON Lines, with one value on each \
                line; pipe it through `jq -c '.[]'` for an array, or `jq -c .`"
                    .into(),
            ),
            (_, Some(columns)) => match columns.delimiter_advice("-d", None).filter(|_| splits) {
                Some(advice) => Some(format!("its header is the one column {columns}; {advice}, or -d , if that is right")),
                None => (handling.header.is_none() && columns.is_a_title_above(record.bytes())).then(|| {
                    format!(
                        "its header {columns} looks like a title above the names; \
                        use --header=N if those are in line N, or --header=1 if it is the name"
                    )
                }),
            },
            _ if splits && *syntax == Syntax::Lines && Positions::tabs_differ(record) => Some(
                r"tabs and runs of blanks split its first line differently; choose with -d '\t' or -d blanks".into(),
            ),
            _ => None,
        }
    }
}

fn clash(key: &Key) -> Option<&'static str> {
    let framing = key.framing();
    match (key.syntax, key.delimiter) {
        (Syntax::Json | Syntax::Log, Some(_)) => {
            Some("--json and --log have no delimiter; leave out -d")
        }
        (Syntax::Csv, Some(Delimiter::Blanks)) => {
            Some("CSV is split at one byte; use -d ' ' for a space")
        }
        _ if framing.csv.is_some_and(|byte| [b'"', b'\r', framing.terminator].contains(&byte)) => {
            Some("a quote or a line ending cannot split CSV; give -d another byte")
        }
        _ if key.function.is_some() && key.fields.is_some() => {
            Some("a function takes the place of fields; give only one of the two")
        }
        _ if key.handling.comment.as_ref().is_some_and(Vec::is_empty) => {
            Some("every line starts with an empty prefix; say what a comment starts with")
        }
        _ => None,
    }
}

fn shape(key: &Key, parts: &[Part], fields: &[String], captures: usize) -> KeyShape {
    let count = parts.len() * captures;
    let name = |index: usize| match parts[index / captures] {
        Part::Slot(slot) if captures == 1 && fields[slot].parse::<i64>().is_err() => {
            fields[slot].strip_prefix('=').unwrap_or(&fields[slot]).into()
        }
        _ if count == 1 => "key".into(),
        _ => format!("key{}", index + 1),
    };
    let has_open_range = parts.iter().any(|part| matches!(part, Part::Rest(_)));
    let is_compound = count > 1 || has_open_range || key.group.is_some();
    KeyShape {
        terminator: key.framing().terminator,
        is_compound,
        is_escaped: is_compound || matches!(key.syntax, Syntax::Csv | Syntax::Json),
        has_sums: key.sum.is_some(),
        names: key.group.iter().cloned().chain((0..count).map(name)).collect(),
        has_open_range,
    }
}
