//! Checks the options of a [`Key`] and compiles each into its part of a key plan.

use super::extract::offsets::OffsetWatch;
use super::field::slots::{FieldUse, Slots, shortest_name};
use super::filter::clause::Clause;
use super::filter::condition::Condition;
use super::filter::notation::Notation;
use super::plan::KeyPart;
use super::spec::Key;
use super::token::{LONGEST_NGRAM, Tokens};
use super::values::ValueSlot;
use crate::agg::summary::ValueField;
use crate::error::{Error, ErrorKind, Result};
use crate::format::list::{self, ListItem};
use crate::format::pattern::Patterns;
use crate::format::{Boundary, FieldType, ParserSetup};
use crate::message::display::Excerpt;
use crate::time::Clock;

pub fn refuse(what: &str, text: &str, why: impl AsRef<str>) -> Error {
    let message = format!("cannot use the {what} {}: {}", Excerpt(text.as_bytes()), why.as_ref());
    Error::new(ErrorKind::Invalid, message)
}

pub fn add_field(slots: &mut Slots, field: &str, field_use: FieldUse) -> Result<usize> {
    slots.add(field, field_use).map_err(|why| refuse("field", field, why))
}

pub fn add_value(
    slots: &mut Slots,
    ValueField { name, reading }: &ValueField,
) -> Result<ValueSlot> {
    let slot = add_field(
        slots,
        name,
        if reading.takes_numbers() { FieldUse::Number } else { FieldUse::Text },
    )?;
    Ok(ValueSlot {
        slot,
        reading: *reading,
        dash_is_zero: slots.fields[slot].kind == FieldType::Size,
    })
}

pub fn add_condition(
    slots: &mut Slots,
    index: usize,
    text: &str,
    patterns: &mut Patterns,
) -> Result<Condition> {
    let may_be_a_field = |field: &str| slots.has(field) || slots.has(shortest_name(field));
    let clause =
        Clause::parse(text, may_be_a_field).map_err(|why| refuse("condition", text, why))?;
    let slot = add_field(
        slots,
        clause.field,
        if clause.is_ordering() { FieldUse::Number } else { FieldUse::Text },
    )?;
    Condition::new(text, clause, index, slot, slots, patterns)
        .map_err(|why| refuse("condition", text, why))
}

pub fn add_parts(slots: &mut Slots, list: &str) -> Result<Vec<KeyPart>> {
    let items =
        list::parse(list, slots.rules.has_positions).map_err(|why| refuse("list", list, why))?;
    let part = |item| match item {
        ListItem::Field(field) => add_field(slots, &field, FieldUse::Text).map(KeyPart::Slot),
        ListItem::Rest(index) => Ok(KeyPart::Rest(index)),
    };
    items.into_iter().map(part).collect()
}

/// Makes the parser of `key`, with no field yet.
pub fn empty_slots(key: &Key, patterns: &mut Patterns) -> Result<Slots> {
    let (rules, argument) = (key.syntax.rules(), &*key.syntax_argument);
    let (dialect, has_header) = (key.framing().csv, key.header_spec().records > 0);
    let setup = ParserSetup { dialect, delimiter: key.delimiter, has_header, argument, patterns };
    let (sample, zone) = (key.number_sample.as_deref(), key.time_zone.as_deref());
    Ok(Slots {
        rules,
        has_columns: dialect.is_some() && has_header,
        parser: (rules.parser)(setup).map_err(|why| refuse(&rules.name.replace('-', " "), argument, why))?,
        fields: Vec::new(),
        notation: Notation::new(sample, &key.nulls).ok_or_else(|| {
            let advice = "write 1234.5 as the input would, such as '1,234.5' or '1.234,5'";
            refuse("marks of", sample.unwrap_or_default(), advice)
        })?,
        clock: Clock::new(zone).ok_or_else(|| {
            let advice = "it is unknown; write a name such as Europe/Berlin or UTC, or an offset such as +05:30";
            refuse("time zone", zone.unwrap_or_default(), advice)
        })?,
    })
}

/// Chooses the time whose offsets are watched: that of a condition, or else one in the key. The slots of the key start at
/// `first_of_key`.
pub fn offset_watch(
    slots: &Slots,
    conditions: &[Condition],
    first_of_key: usize,
) -> Option<OffsetWatch> {
    let follows_the_record =
        |it: &&Condition| it.time_test.as_ref().is_some_and(|test| test.follows_the_record());
    let has_bucket =
        |&slot: &usize| slots.fields[slot].steps().is_some_and(|steps| steps.bucket().is_some());
    let of_key =
        || (first_of_key..slots.fields.len()).find(has_bucket).filter(|_| !slots.clock.has_zone());
    let of_condition = conditions
        .iter()
        .find(follows_the_record)
        .map(|it| OffsetWatch::new(it.slot, Some(it.number())));
    of_condition.or_else(|| Some(OffsetWatch::new(of_key()?, None)))
}

/// Says which options of `key` cannot go together, if any cannot.
pub fn clash(key: &Key, has_no_key: bool) -> Option<&'static str> {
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
            key.ngram.is_some_and(|length| !(1..=LONGEST_NGRAM).contains(&length)),
            "an n-gram has from 1 to 256 tokens; give --ngram a number in that range",
        ),
        (
            key.ngram.is_some() && framing.words,
            "--ngram joins the tokens of one record, and under --words each word is a record; use --tokens words in its place",
        ),
        (
            key.ngram.is_some() && key.tokens.is_none(),
            "--ngram does not say what a token is; add --tokens words or another kind",
        ),
        (
            key.tokens == Some(Tokens::Matches) && key.regex.is_none(),
            "tokens that are matches need something to match; add --regex",
        ),
        (
            key.tokens.is_some() && key.function.is_some(),
            "a function gives whole keys, and may give several; leave out --tokens",
        ),
        (
            has_no_key && key.changes_fields(),
            "there is no key for --trim, --url or case folding to change; name its --fields",
        ),
        (
            key.read_options.comment.as_ref().is_some_and(Vec::is_empty),
            "every line starts with an empty prefix; say what a comment starts with",
        ),
        (
            key.strip.is_some()
                && (key.syntax.rules().boundary != Boundary::Line || framing.has_directives),
            "--strip cannot go with tables, words or a log with a #Fields: line; take the prefix off with `sed`",
        ),
        (
            framing.has_directives && !key.header_spec().is_none(),
            "this format reads its own lines that start with #; leave out --header and --comment",
        ),
    ];
    let of_syntax = key.delimiter.and_then(key.syntax.rules().refuse_delimiter);
    of_syntax.or(clashes.into_iter().find_map(|(holds, clash)| holds.then_some(clash)))
}
