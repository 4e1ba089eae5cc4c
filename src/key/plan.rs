//! The key plan: a [`Key`] that is checked and compiled for what one job needs.

use super::compile::{
    add_condition, add_field, add_parts, add_value, clash, empty_slots, offset_watch, refuse,
};
use super::extract::offsets::OffsetWatch;
use super::field::Field;
use super::field::normaliser::Normaliser;
use super::field::slots::{FieldUse, Slots, unknown_step};
use super::field::url::URL_PARTS;
use super::filter::condition::Condition;
use super::filter::misspelling::Precondition;
use super::needs::Needs;
use super::projection::counted_columns;
use super::shape::KeyShape;
use super::spec::Key;
use super::spec::function::KeyFunction;
use super::token::TokenPlan;
use super::values::ValuePlan;
use crate::agg::Aggregation;
use crate::agg::summary::Reading;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::format::csv::columns::{Columns, NameMatch};
use crate::format::pattern::{MatchDetail, Pattern, Patterns};
use crate::format::{FieldParser, Framing, PositionalFields, Record, Syntax, is_no_url};
use crate::input::{BlockOrigin, HeaderSpec};
use crate::message::display::Excerpt;
use crate::message::wording::naming_flags;
use crate::notice::{Message, Notice};

/// Where a field of the key comes from.
#[derive(Clone, Copy)]
pub enum KeyPart {
    /// The whole record, or a key that the caller's function emits.
    Whole,
    Slot(usize),
    /// All the fields from this index on.
    Rest(usize),
}

impl KeyPart {
    pub fn slot(&self) -> Option<usize> {
        if let Self::Slot(slot) = *self { Some(slot) } else { None }
    }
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
    /// The field of each slot.
    pub(super) fields: Vec<Field>,
    /// The slots of the fields that a record may lack: those of aggregates, or those that `select` prints.
    pub(super) optional: Vec<usize>,
    pub(super) strip: Option<Pattern>,
    pub(super) matching: Option<Pattern>,
    pub(super) excluding: Option<Pattern>,
    pub(super) conditions: Vec<Condition>,
    /// Whether a regex needs a buffer for a copy of text that is not UTF-8.
    pub(super) has_wildcards: bool,
    pub(super) offset_watch: Option<OffsetWatch>,
    pub values: ValuePlan,
    /// Whether keys are put together as [compound](super::compound) keys. Those of a summary always are.
    pub(super) writes_compound: bool,
    pub sum: Option<usize>,
    pub(super) group: Option<usize>,
    pub(super) parts: Vec<KeyPart>,
    pub(super) function: Option<KeyFunction>,
    pub(super) regex: Option<Pattern>,
    pub(super) normaliser: Normaliser,
    pub tokens: Option<TokenPlan>,
}

impl KeyPlan {
    pub fn new(context: &Context, key: &Key, needs: Needs) -> Result<Self> {
        let summarizes = key.values.is_some() && needs.counts;
        // Without a key, one summary covers all records, and `select` prints them whole.
        let has_no_key = !key.has_parts() && (summarizes || needs.selects);
        let refuse_key = |why| {
            Err(Error::new(ErrorKind::Invalid, format!("cannot take keys: {}", naming_flags(why))))
        };
        if let Some(clash) = clash(key, has_no_key) {
            return refuse_key(clash);
        }
        let searches = key.filters.conditions.iter().filter(|text| text.contains('~')).count();
        let of_lines =
            usize::from(key.syntax == Syntax::Pattern) + usize::from(key.strip.is_some());
        // Besides the patterns counted above, --match, --exclude and -e each have one.
        let mut patterns = Patterns::new(context, 3 + searches + of_lines);
        let mut slots = empty_slots(key, &mut patterns)?;
        let mut any_of = |list: &[String], wanted| {
            let compiled = (!list.is_empty()).then(|| patterns.compile(list, wanted)).transpose();
            compiled.map_err(|why| refuse("regex", &list.join("|"), why))
        };
        let matching = any_of(&key.filters.matching, MatchDetail::Presence)?;
        let excluding = any_of(&key.filters.excluding, MatchDetail::Presence)?;
        let strip = any_of(key.strip.as_slice(), MatchDetail::Presence)?;
        let regex = any_of(key.regex.as_slice(), MatchDetail::Groups)?;
        let condition =
            |(index, text): (usize, &String)| add_condition(&mut slots, index, text, &mut patterns);
        let conditions: Vec<_> =
            key.filters.conditions.iter().enumerate().map(condition).collect::<Result<_>>()?;
        let sum = key
            .sum
            .as_deref()
            .map(|field| add_field(&mut slots, field, FieldUse::Number))
            .transpose()?;
        let values: Vec<_> = key
            .values
            .iter()
            .flatten()
            .map(|it| add_value(&mut slots, it))
            .collect::<Result<_>>()?;
        let (texts, numbers): (Vec<_>, Vec<_>) =
            values.into_iter().partition(|value| value.reading == Reading::Text);
        let first_of_key = slots.fields.len();
        let group = key
            .group
            .as_deref()
            .map(|field| add_field(&mut slots, field, FieldUse::Text))
            .transpose()?;
        let parts = match &key.fields {
            None if has_no_key => Vec::new(),
            None => vec![KeyPart::Whole],
            Some(list) => add_parts(&mut slots, list)?,
        };
        let printed = parts
            .iter()
            .filter_map(KeyPart::slot)
            .filter(|_| needs.selects && regex.is_none() && key.tokens.is_none());
        let optional =
            numbers.iter().chain(&texts).map(|value| value.slot).chain(printed).collect();
        let offset_watch = offset_watch(&slots, &conditions, first_of_key);
        let Slots { parser, fields, notation, clock, .. } = slots;
        let captures = regex.as_ref().map_or(1, |it| (it.regex.captures_len() - 1).max(1));
        let is_whole =
            fields.is_empty() && matches!(parts[..], [KeyPart::Whole]) && key.function.is_none();
        let shape = shape(key, &parts, &fields, captures);
        if key.tokens.is_some() && (parts.len() * captures > 1 || shape.has_open_range) {
            return refuse_key(match captures {
                1 => "--tokens cuts one text, and this key has several fields; name only one",
                _ => {
                    "--tokens cuts one text, and each group of the regex is a field; write the others as (?:...)"
                }
            });
        }
        let ngram = key.ngram.unwrap_or(1) as usize;
        Ok(Self {
            framing: key.framing(),
            needs,
            writes_compound: shape.is_compound || summarizes || (needs.selects && !has_no_key),
            shape,
            is_plain: is_whole
                && !(key.is_structured() || key.changes_fields())
                && [&matching, &excluding, &strip].iter().all(|pattern| pattern.is_none()),
            memory: patterns.memory,
            has_wildcards: patterns.has_wildcards,
            offset_watch,
            key: key.clone(),
            function: key.function.clone(),
            normaliser: Normaliser::of(key),
            tokens: key.tokens.map(|kind| TokenPlan { kind, ngram }),
            parser,
            fields,
            optional,
            strip,
            matching,
            excluding,
            conditions,
            values: ValuePlan { notation, clock, numbers, texts },
            sum,
            group,
            parts,
            regex,
        })
    }

    /// Returns the notices that the options call for.
    pub fn notices(&self) -> impl Iterator<Item = Message> {
        let Key { tokens, fields, regex, .. } = &self.key;
        let cuts_records =
            tokens.is_some() && fields.is_none() && regex.is_none() && self.key.is_structured();
        self.url_notice().into_iter().chain(cuts_records.then(|| Notice::TokensOfRecords.about("")))
    }

    /// Whether the keys of one record may have the same position. Steps can make a field longer than its record, and a
    /// token's position never goes beyond that.
    pub fn may_share_positions(&self) -> bool {
        let has_steps = |slot: usize| !self.fields[slot].is_a_cell();
        self.tokens.is_some() && self.parts.iter().filter_map(KeyPart::slot).any(has_steps)
    }

    /// Whether the tokens of several records with their terminators are those of each record, and nothing else is asked
    /// of a record.
    pub(super) fn may_join_records(&self) -> bool {
        let patterns = [&self.matching, &self.excluding, &self.strip, &self.regex];
        self.tokens.is_some_and(|it| it.ngram == 1 && it.ends_at_whitespace())
            && self.framing.terminator == b'\n'
            && self.fields.is_empty()
            && patterns.iter().all(|pattern| pattern.is_none())
            && !(self.key.is_structured() || self.needs.numbers_records())
    }

    /// Whether a key may differ from its fields, because a regex, tokens, a normaliser or a function makes it.
    pub(super) fn rewrites_fields(&self) -> bool {
        self.key.changes_fields() || self.function.is_some()
    }

    /// Whether a part of a Parquet file may give one line for many rows.
    pub fn takes_counted_rows(&self) -> bool {
        counted_columns(self).is_some()
    }

    /// Whether a key's hash follows from those of its tokens.
    pub fn rolls_hashes(&self) -> bool {
        self.tokens.is_some_and(TokenPlan::has_spaced_ngrams) && self.shares_text()
    }

    /// Whether a key is only its tokens, so that neighbouring n-grams can overlap in the text of a batch.
    pub(super) fn shares_text(&self) -> bool {
        !self.writes_compound && !self.normaliser.narrows()
    }

    /// Returns the notice that `--url` calls for, if it changes a field of a log that is no URL.
    fn url_notice(&self) -> Option<Message> {
        let (_, step) = URL_PARTS.iter().find(|(part, _)| Some(*part) == self.key.url)?;
        let is_of_a_log = self.key.syntax.rules().request_path.is_some() && self.regex.is_none();
        let mut names =
            self.parts.iter().filter_map(KeyPart::slot).map(|slot| &self.fields[slot].name);
        let name = Excerpt(names.find(|name| is_of_a_log && is_no_url(name))?.as_bytes());
        Some(
            Notice::UrlOnOtherField
                .about(format!("{name}; a step changes one field alone, as in path:{step}")),
        )
    }

    /// Says which steps there are, if the name of a field has a colon before something else.
    pub(super) fn step_advice(&self) -> Option<String> {
        self.fields.iter().find_map(|field| unknown_step(&field.name))
    }

    /// Whether an empty line is a record.
    pub(super) fn keeps_empty(&self) -> bool {
        (self.framing.raw || self.needs.numbers_records()) && !self.key.is_structured()
    }

    /// Returns how much of `line` is dropped by `--strip`, for a check that may err on text that is not UTF-8.
    pub(super) fn prefix_length(&self, line: &[u8]) -> usize {
        self.strip.as_ref().and_then(|strip| strip.prefix_length(line)).unwrap_or(0)
    }

    /// Describes the header of each input, including the column names that it must have.
    pub fn header_spec(&self) -> HeaderSpec {
        let mut header_spec = self.key.header_spec();
        if self.framing.csv.is_some() {
            let names = self.fields.iter().map(Field::column_names);
            header_spec.names.columns = names.filter(|names| !names.is_empty()).collect();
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
        for (slot, field) in self.fields.iter_mut().enumerate() {
            field
                .bind(columns)
                .map_or(Ok(()), |name| positions.replace(name, slot))
                .map_err(refuse)?;
        }
        let is_there = |field: &&Field| {
            field.column_names().iter().any(|name| columns.has(name, NameMatch::Loose))
        };
        positions.bind(columns).map_err(|why| {
            let advice = self
                .fields
                .iter()
                .filter(|field| !is_there(field))
                .find_map(|field| unknown_step(&field.name));
            refuse(advice.map_or(why.clone(), |advice| format!("{why}; {advice}")))
        })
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

fn shape(key: &Key, parts: &[KeyPart], fields: &[Field], captures: usize) -> KeyShape {
    let count = parts.len() * captures;
    let name = |index: usize| match parts[index / captures] {
        KeyPart::Slot(slot) if captures == 1 && fields[slot].name.parse::<i64>().is_err() => {
            fields[slot].name.strip_prefix('=').unwrap_or(&fields[slot].name).into()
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
        span: None,
    }
}
