//! The rule that all the inputs of a job are keyed alike.

use super::options::BLANKS;
use super::{Filters, Key, ReadOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::format::Syntax;
use crate::format::list::{self, ListItem};
use crate::key::field::slots::shortest_name;
use crate::key::needs::Needs;
use crate::key::token::Tokens;
use crate::message::display::Excerpt;
use crate::message::wording::naming_flags;
use crate::tally::TallyFile;

/// The key of a job, and the tally that it was taken from, if any.
#[derive(Clone)]
pub struct ResolvedKey {
    pub key: Key,
    /// The name of the tally that the key was taken from.
    source_tally: Option<String>,
}

/// How the sets are keyed, compared with the input that is printed.
#[derive(Clone, Debug, Default)]
pub enum SetKeys {
    #[default]
    Alike,
    Fields(String),
    Lines,
}

impl ResolvedKey {
    /// Takes the key that the caller gave, or else the key of `tally`.
    pub fn new(given: &Key, tally: Option<&TallyFile>, needs: Needs) -> Result<Self> {
        let Some(tally) = tally.filter(|_| given.defers_to_tally) else {
            return Ok(Self { key: key_for_needs(given.clone(), needs), source_tally: None });
        };
        let key = Key { read_options: given.read_options.clone(), ..Key::of(tally)? };
        if let Some(group) = &given.group
            && !matches!(&list::items(key.fields.as_deref().unwrap_or(""))[..], [first, _, ..] if first == group)
        {
            let (name, its, group) = (tally.name(), key.describe(), Excerpt(group.as_bytes()));
            let message = format!(
                "cannot rank {name} ({its}) per {group}: that is not the first of several fields; \
                save a tally whose fields start with it"
            );
            return Err(Error::new(ErrorKind::Invalid, message).in_file(tally.path()));
        }
        // The filters of a set are not those of the records that are tested against it.
        let key = key_for_needs(key, if needs.prints { Needs::SET } else { needs });
        Ok(Self { key, source_tally: Some(tally.name().into()) })
    }

    /// Returns the key for sources that are Parquet, or else the key as it is.
    pub fn for_sources(self, are_parquet: bool) -> Result<Self> {
        Ok(if are_parquet { Self { key: parquet_key(self.key)?, ..self } } else { self })
    }

    /// Whether the caller gave the key, and not a tally.
    pub fn is_given(&self) -> bool {
        self.source_tally.is_none()
    }

    /// Derives the key of the sets from this key, which is that of the printed input.
    pub fn for_sets(&self, others: &SetKeys, is_compound: bool) -> Self {
        let key = key_for_needs(self.key.clone(), Needs::SET);
        let key = match others {
            SetKeys::Alike => key,
            SetKeys::Fields(list) => Key { function: None, ..key }.fields(list),
            // A listed line or match is already one token, so it is not cut into tokens again.
            SetKeys::Lines if matches!(key.tokens, Some(Tokens::Lines | Tokens::Matches)) => {
                listed_key(&key, is_compound)
            }
            SetKeys::Lines => {
                Key { tokens: key.tokens, ngram: key.ngram, ..listed_key(&key, is_compound) }
            }
        };
        Self { key, source_tally: self.source_tally.clone() }
    }

    /// Fails unless `tally` was made with the same key as this job, in all that the job `needs`.
    pub fn check(&self, tally: &TallyFile, needs: Needs) -> Result<()> {
        // `--delimiter=blanks` changes no key and only turns off the check for tabs, so the comparison ignores it.
        let comparable_options =
            |key: &Key| Vec::from_iter(key.options().into_iter().filter(|o| o != BLANKS));
        let key = Key::of(tally)?;
        if comparable_options(&key_for_needs(key.clone(), needs)) == comparable_options(&self.key) {
            return Ok(());
        }
        let (name, its, ours) = (tally.name(), key.describe(), self.key.describe());
        let message = match &self.source_tally {
            Some(source_tally) => format!(
                "cannot combine {source_tally} ({ours}) and {name} ({its}): they are keyed in different ways; \
                count the text of one again with the options of the other"
            ),
            None => format!(
                "cannot use the tally {name} ({its}): this job is keyed in a different way ({ours}); \
                give the options that the tally was made with"
            ),
        };
        Err(Error::new(ErrorKind::Invalid, message).in_file(tally.path()))
    }
}

/// Returns `key` without the sum or the filters, where `needs` has no use for them, and without a notation that nothing reads.
fn key_for_needs(key: Key, needs: Needs) -> Key {
    let sum = key.sum.filter(|_| needs.counts);
    let filters = if needs.is_set { Filters::default() } else { key.filters };
    let has_steps =
        |list: &String| list::items(list).iter().any(|name| shortest_name(name) != name);
    let has_steps = key.fields.iter().chain(&key.group).any(has_steps);
    if sum.is_none() && filters.conditions.is_empty() && key.values.is_none() && !has_steps {
        return Key { sum, filters, number_sample: None, nulls: Vec::new(), ..key };
    }
    Key { sum, filters, ..key }
}

/// Returns the key for a task that sees only some of the inputs. If the job took its key from a tally, `source_tally` has the
/// options of that tally.
pub fn settled_key(given: Key, source_tally: Option<&[String]>) -> Option<Key> {
    let Some(options) = source_tally else { return Some(Key { defers_to_tally: false, ..given }) };
    let key = options.iter().try_fold(Key::record(), |key, option| key.with_option(option))?;
    Some(Key { read_options: given.read_options, ..key })
}

/// Returns `key` for inputs that are Parquet. What it says of the layout of text is dropped, since that may be
/// meant for another operand.
pub fn parquet_key(key: Key) -> Result<Key> {
    let is_searched = !key.filters.matching.is_empty() || !key.filters.excluding.is_empty();
    let fault = match key.syntax {
        Syntax::Words => {
            "it has no words outside its columns; use --tokens words and --fields in place of --words"
        }
        _ if is_searched => {
            "it has no lines for --match or --exclude to search; use --where 'COLUMN~REGEX', or !~"
        }
        _ if key.strip.is_some() => "it has no lines with a prefix; leave out --strip",
        _ => {
            let read_options = ReadOptions { header: None, comment: None, ..key.read_options };
            let (syntax, syntax_argument) = (Syntax::Parquet, String::new());
            return Ok(Key { syntax, syntax_argument, delimiter: None, read_options, ..key });
        }
    };
    Err(Error::new(ErrorKind::Invalid, format!("cannot read Parquet: {}", naming_flags(fault))))
}

/// Returns the key for reading a list of the keys of `of`: one on each line, with tabs between its fields.
pub fn listed_key(of: &Key, is_compound: bool) -> Key {
    let Key { is_raw, is_zero_terminated, trims, url, folds, .. } = *of;
    let read_options =
        ReadOptions { is_strict: of.read_options.is_strict, ..ReadOptions::default() };
    let syntax = Syntax::Lines;
    let key = Key {
        syntax,
        is_raw,
        is_zero_terminated,
        trims,
        url,
        lists_logged_paths: of.has_logged_path(),
        folds,
        read_options,
        ..Key::default()
    };
    // No line holds its terminator, so splitting there leaves one field.
    let delimiter = if is_compound { b'\t' } else { key.framing().terminator };
    match listed_fields(of) {
        Some(list) => key.delimiter(delimiter).fields(&list),
        None if is_compound => key.delimiter(delimiter).fields("1-"),
        None => key,
    }
}

/// Returns the positions of the fields of `of`, each with the steps that a listed key goes through too. Returns `None` if no
/// field has such a step.
fn listed_fields(of: &Key) -> Option<String> {
    // These steps leave their own results as they are, and unlike `host` or `path` they hardly ever end a column's name.
    const REPEATABLE: [&str; 6] = ["trim", "fold", "nfc", "nfkc", "squeeze", "no-query"];
    let list = of.fields.as_deref().filter(|_| of.regex.is_none())?;
    let (mut fields, mut has_steps) = (Vec::new(), false);
    for (index, item) in
        list::parse(list, of.syntax.rules().has_positions).ok()?.into_iter().enumerate()
    {
        let ListItem::Field(name) = item else { return None };
        let mut stem = &*name;
        while let Some((shorter, _)) =
            stem.rsplit_once(':').filter(|(_, step)| REPEATABLE.contains(step))
        {
            (stem, has_steps) = (shorter, true);
        }
        fields.push(format!("{}{}", index + 1, &name[stem.len()..]));
    }
    has_steps.then(|| fields.join(","))
}
