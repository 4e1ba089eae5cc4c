//! The key plan: a [`Key`] that is checked and compiled for what one job needs.

use super::extract::normaliser::Normaliser;
use super::filter::condition::{Clause, Condition};
use super::filter::misspelling::{Misspelling, Precondition};
use super::filter::notation::Notation;
use super::filter::pattern::{MatchDetail, Pattern, Patterns};
use super::needs::Needs;
use super::shape::KeyShape;
use super::spec::{Key, KeyFunction};
use super::values::{ValuePlan, ValueSlot};
use crate::agg::Aggregation;
use crate::agg::summary::{Reading, ValueField};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::format::csv::columns::{Columns, NameMatch};
use crate::format::list::{self, ListItem};
use crate::format::{
    FieldParser, FieldType, Framing, ParserSetup, PositionalFields, Record, Syntax,
};
use crate::input::{BlockOrigin, HeaderSpec};
use crate::message::display::Excerpt;
use crate::message::wording::naming_flags;

/// Where a field of the key comes from.
#[derive(Clone, Copy)]
pub enum KeyPart {
    /// The whole record, or a key that the caller's function emits.
    Whole,
    Slot(usize),
    /// All the fields from this index on.
    Rest(usize),
}

/// A [`Key`] that is checked and compiled for what a job [`Needs`]. Each thread has a clone.
#[derive(Clone)]
pub struct KeyPlan {
    pub framing: Framing,
    pub needs: Needs,
    pub shape: KeyShape,
    /// Whether each record is its own key, so that no parser, filter or normaliser is needed.
    pub is_plain: bool,
    /// The bytes that the plan's regular expressions take, in all threads together.
    pub memory: usize,
    pub key: Key,
    pub(super) parser: FieldParser,
    /// The field of each slot, for messages.
    pub(super) fields: Vec<String>,
    pub(super) matching: Option<Pattern>,
    pub(super) excluding: Option<Pattern>,
    pub(super) conditions: Vec<Condition>,
    /// Whether a regex needs a buffer for a copy of text that is not UTF-8.
    pub(super) has_wildcards: bool,
    /// The slot of a logged time that is part of the key.
    pub(super) time: Option<usize>,
    pub values: ValuePlan,
    /// Whether keys are put together as [compound](super::compound) keys. Those of a summary always are.
    pub(super) writes_compound: bool,
    pub sum: Option<usize>,
    pub(super) group: Option<usize>,
    pub(super) parts: Vec<KeyPart>,
    pub(super) function: Option<KeyFunction>,
    pub(super) regex: Option<Pattern>,
    pub(super) normaliser: Normaliser,
}

fn refuse(what: &str, text: &str, why: impl AsRef<str>) -> Error {
    let message = format!("cannot use the {what} {}: {}", Excerpt(text.as_bytes()), why.as_ref());
    Error::new(ErrorKind::Invalid, message)
}

/// The fields that a key plan needs so far.
struct Slots {
    is_self_describing: bool,
    parser: FieldParser,
    fields: Vec<String>,
    notation: Notation,
}

impl Slots {
    fn add(&mut self, field: &str) -> Result<usize> {
        self.parser.add(field, self.fields.len()).map_err(|why| refuse("field", field, why))?;
        self.fields.push(field.to_owned());
        Ok(self.fields.len() - 1)
    }

    fn add_value(&mut self, ValueField { name, reading }: &ValueField) -> Result<ValueSlot> {
        let dash_is_zero = self.parser.field_type(name) == FieldType::Size;
        Ok(ValueSlot { slot: self.add(name)?, reading: *reading, dash_is_zero })
    }

    fn add_condition(
        &mut self,
        index: usize,
        text: &str,
        patterns: &mut Patterns,
    ) -> Result<Condition> {
        let clause = Clause::parse(text).map_err(|why| refuse("condition", text, why))?;
        let (slot, kind) = (self.add(clause.field)?, self.parser.field_type(clause.field));
        let mut condition =
            Condition::new(text, clause, index, slot, kind, &self.notation, patterns)
                .map_err(|why| refuse("condition", text, why))?;
        condition.misspelling = Misspelling::of(clause, kind, |field| self.precondition(field));
        Ok(condition)
    }

    /// Returns the precondition under which `field` exists, or `None` if it never does.
    fn precondition(&mut self, field: &str) -> Option<Precondition> {
        let mut parser = self.parser.clone();
        parser.add(field, 0).ok()?;
        match parser {
            _ if self.is_self_describing => self.add(field).ok().map(Precondition::Member),
            FieldParser::Positional(_) if field.parse::<i64>().is_err() => {
                Some(Precondition::Column { name: field.into(), is_there: false })
            }
            _ => Some(Precondition::None),
        }
    }
}

impl KeyPlan {
    pub fn new(context: &Context, key: &Key, needs: Needs) -> Result<Self> {
        if let Some(clash) = clash(key) {
            return Err(Error::new(
                ErrorKind::Invalid,
                format!("cannot take keys: {}", naming_flags(clash)),
            ));
        }
        let (rules, sample) = (key.syntax.rules(), key.number_sample.as_deref());
        let setup = ParserSetup {
            dialect: key.framing().csv,
            delimiter: key.delimiter,
            has_header: key.header_spec().records > 0,
        };
        let mut slots = Slots {
            is_self_describing: rules.is_self_describing,
            parser: (rules.parser)(setup),
            fields: Vec::new(),
            notation: Notation::new(sample, &key.nulls).ok_or_else(|| {
                let advice = "write 1234.5 as the input would, such as '1,234.5' or '1.234,5'";
                refuse("marks of", sample.unwrap_or_default(), advice)
            })?,
        };
        let searches = key.filters.conditions.iter().filter(|text| text.contains('~')).count();
        // Besides the searches of conditions, --match, --exclude and -e each have one pattern.
        let mut patterns = Patterns::new(context, 3 + searches);
        let mut any_of = |list: &[String], wanted| {
            let compiled = (!list.is_empty()).then(|| patterns.compile(list, wanted)).transpose();
            compiled.map_err(|why| refuse("regex", &list.join("|"), why))
        };
        let matching = any_of(&key.filters.matching, MatchDetail::Presence)?;
        let excluding = any_of(&key.filters.excluding, MatchDetail::Presence)?;
        let regex = any_of(key.regex.as_slice(), MatchDetail::Groups)?;
        let condition =
            |(index, text): (usize, &String)| slots.add_condition(index, text, &mut patterns);
        let conditions =
            key.filters.conditions.iter().enumerate().map(condition).collect::<Result<_>>()?;
        let sum = key.sum.as_deref().map(|field| slots.add(field)).transpose()?;
        let values: Vec<_> =
            key.values.iter().flatten().map(|it| slots.add_value(it)).collect::<Result<_>>()?;
        let (texts, numbers) = values.into_iter().partition(|value| value.reading == Reading::Text);
        let first_of_key = slots.fields.len();
        let group = key.group.as_deref().map(|field| slots.add(field)).transpose()?;
        let parts = match &key.fields {
            None if key.is_empty() => Vec::new(),
            None => vec![KeyPart::Whole],
            Some(list) => {
                let items = list::parse(list, rules.has_positions);
                let part = |item| match item {
                    ListItem::Field(field) => slots.add(&field).map(KeyPart::Slot),
                    ListItem::Rest(index) => Ok(KeyPart::Rest(index)),
                };
                items
                    .map_err(|why| refuse("list", list, why))?
                    .into_iter()
                    .map(part)
                    .collect::<Result<_>>()?
            }
        };
        let Slots { parser, fields, notation, .. } = slots;
        let is_time =
            |&slot: &usize| matches!(parser.field_type(&fields[slot]), FieldType::Time(_));
        let captures = regex.as_ref().map_or(1, |it| (it.regex.captures_len() - 1).max(1));
        let is_whole =
            fields.is_empty() && matches!(parts[..], [KeyPart::Whole]) && key.function.is_none();
        let shape = shape(key, &parts, &fields, captures);
        Ok(Self {
            framing: key.framing(),
            needs,
            writes_compound: shape.is_compound || key.values.is_some(),
            shape,
            is_plain: is_whole
                && !(key.is_structured() || key.changes_fields())
                && matching.is_none()
                && excluding.is_none(),
            memory: patterns.memory,
            has_wildcards: patterns.has_wildcards,
            time: (first_of_key..fields.len()).find(is_time),
            key: key.clone(),
            function: key.function.clone(),
            normaliser: Normaliser::of(key),
            parser,
            fields,
            matching,
            excluding,
            conditions,
            values: ValuePlan { notation, numbers, texts },
            sum,
            group,
            parts,
            regex,
        })
    }

    /// Describes the header of each input, including the column names that it must have.
    pub fn header_spec(&self) -> HeaderSpec {
        let mut header_spec = self.key.header_spec();
        if let FieldParser::Positional(positions) = &self.parser {
            header_spec.names.columns = positions.names().map(|name| vec![name.clone()]).collect();
        }
        header_spec
    }

    /// Whether records may give no key or call for a notice, so that the job needs a skip log.
    pub fn needs_skip_log(&self) -> bool {
        !self.is_plain || !self.key.header_spec().is_none()
    }

    pub fn is_strict(&self) -> bool {
        self.key.read_options.is_strict
    }

    /// Prepares the plan for records of `origin`, whose header must have the columns that the key names.
    pub fn bind(&mut self, origin: BlockOrigin) -> Result<()> {
        let (FieldParser::Positional(positions), Some(columns)) =
            (&mut self.parser, &origin.header.columns)
        else {
            return Ok(());
        };
        self.framing = origin.header.framing(self.framing);
        for misspelling in
            self.conditions.iter_mut().filter_map(|condition| condition.misspelling.as_mut())
        {
            if let Precondition::Column { name, is_there } = &mut misspelling.precondition {
                *is_there = columns.has(name, NameMatch::Loose);
            }
        }
        let refuse = |why| origin.name.refuse(ErrorKind::Invalid, why);
        positions.bind(columns).map_err(refuse)
    }

    /// Whether records are split into fields although no delimiter was given.
    fn guesses_delimiter(&self) -> bool {
        (!self.fields.is_empty() || self.key.fields.is_some()) && self.key.delimiter.is_none()
    }

    /// Whether lines are split at blanks only because no delimiter was given.
    pub(super) fn guesses_blanks(&self) -> bool {
        self.guesses_delimiter() && self.key.syntax == Syntax::Lines
    }

    /// Says why an input that starts with `record` would be misread, if it would.
    pub(super) fn objection(&self, origin: BlockOrigin, record: Record) -> Option<String> {
        if let Some(objection) = self.parser.objection(record) {
            return Some(naming_flags(objection));
        }
        if let Some(columns) = &origin.header.columns {
            return self.objection_to_header(columns, record);
        }
        let has_tab = || record.bytes().contains(&b'\t');
        let advice = r"tabs and runs of blanks split its first line differently; choose with -d '\t' or -d blanks";
        (self.guesses_blanks() && has_tab() && PositionalFields::tabs_differ(record))
            .then(|| naming_flags(advice))
    }

    /// Says why `columns`, above the first row `record`, are probably not the names of the table.
    fn objection_to_header(&self, columns: &Columns, record: Record) -> Option<String> {
        let may_have_another_delimiter = self.guesses_delimiter() && columns.dialect.has_quotes();
        if let Some(advice) =
            columns.delimiter_advice("-d", None).filter(|_| may_have_another_delimiter)
        {
            let otherwise = naming_flags("or -d , if that is right");
            return Some(format!("its header is the one column {columns}; {advice}, {otherwise}"));
        }
        (self.key.read_options.header.is_none() && columns.is_a_title_above(record.bytes())).then(
            || {
                let advice = naming_flags(
                    "use --header=N if those are in line N, or --header=1 if it is the name",
                );
                format!("its header {columns} looks like a title above the names; {advice}")
            },
        )
    }
}

/// Says which options of `key` cannot go together, if any cannot.
fn clash(key: &Key) -> Option<&'static str> {
    let framing = key.framing();
    let splits_at_a_quote =
        framing.csv.is_some_and(|it| [b'"', b'\r', framing.terminator].contains(&it.delimiter));
    let clashes = [
        (splits_at_a_quote, "a quote or a line ending cannot split CSV; give -d another byte"),
        (
            key.function.is_some() && key.fields.is_some(),
            "a function takes the place of fields; give only one of the two",
        ),
        (
            key.is_empty() && key.changes_fields(),
            "there is no key for --trim, --url or case folding to change; name its --fields",
        ),
        (
            key.read_options.comment.as_ref().is_some_and(Vec::is_empty),
            "every line starts with an empty prefix; say what a comment starts with",
        ),
    ];
    let of_syntax = key.delimiter.and_then(key.syntax.rules().refuse_delimiter);
    of_syntax.or(clashes.into_iter().find_map(|(holds, clash)| holds.then_some(clash)))
}

fn shape(key: &Key, parts: &[KeyPart], fields: &[String], captures: usize) -> KeyShape {
    let count = parts.len() * captures;
    let name = |index: usize| match parts[index / captures] {
        KeyPart::Slot(slot) if captures == 1 && fields[slot].parse::<i64>().is_err() => {
            fields[slot].strip_prefix('=').unwrap_or(&fields[slot]).into()
        }
        _ if count == 1 => "key".into(),
        _ => format!("key{}", index + 1),
    };
    let has_open_range = parts.iter().any(|part| matches!(part, KeyPart::Rest(_)));
    let is_compound = count > 1 || has_open_range || key.group.is_some();
    KeyShape {
        terminator: key.framing().terminator,
        is_compound,
        is_escaped: is_compound || key.syntax.rules().decodes_fields,
        aggregation: if key.sum.is_some() { Aggregation::Sum } else { Aggregation::Count },
        names: key.group.iter().cloned().chain((0..count).map(name)).collect(),
        has_open_range,
    }
}
