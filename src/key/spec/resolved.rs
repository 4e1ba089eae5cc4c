//! The rule that all the inputs of a job are keyed alike.

use super::options::BLANKS;
use super::{Filters, Handling, Key, Syntax};
use crate::error::{Error, ErrorKind, Result};
use crate::format::list;
use crate::key::plan::Role;
use crate::message::display::Excerpt;
use crate::tally::TallyFile;

/// The key of a job, and what decided it.
#[derive(Clone)]
pub struct ResolvedKey {
    pub key: Key,
    /// The name of the tally that the key was taken from.
    model: Option<String>,
}

/// How the sets are keyed, beside the input that is printed.
#[derive(Clone, Debug, Default)]
pub enum SetKeys {
    #[default]
    Alike,
    Fields(String),
    Lines,
}

impl ResolvedKey {
    /// The key that the caller gave, or else that of `tally`.
    pub fn new(given: &Key, tally: Option<&TallyFile>, role: Role) -> Result<Self> {
        let Some(tally) = tally.filter(|_| given.yields) else {
            return Ok(Self { key: given.clone().for_role(role), model: None });
        };
        let key = Key { handling: given.handling.clone(), ..Key::of(tally)? };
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
        let key = key.for_role(if role.prints() { Role::Set } else { role });
        Ok(Self { key, model: Some(tally.name().into()) })
    }

    /// For the sets, given that of the printed input.
    pub fn for_sets(&self, others: &SetKeys, is_compound: bool) -> Self {
        let key = self.key.clone().for_role(Role::Set);
        let key = match others {
            SetKeys::Alike => key,
            SetKeys::Fields(list) => Key { function: None, ..key }.fields(list),
            SetKeys::Lines => key.listed(is_compound),
        };
        Self { key, model: self.model.clone() }
    }

    pub fn check(&self, tally: &TallyFile, role: Role) -> Result<()> {
        // To ask for blanks only spares a check.
        let essence = |key: &Key| Vec::from_iter(key.options().into_iter().filter(|o| o != BLANKS));
        let key = Key::of(tally)?;
        if essence(&key.clone().for_role(role)) == essence(&self.key) {
            return Ok(());
        }
        let (name, its, ours) = (tally.name(), key.describe(), self.key.describe());
        let message = match &self.model {
            Some(model) => format!(
                "cannot combine {model} ({ours}) and {name} ({its}): they are keyed in different ways; \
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

impl Key {
    /// Without what `role` has no use for.
    fn for_role(self, role: Role) -> Self {
        let sum = self.sum.filter(|_| role.counts());
        let filters = if role == Role::Set { Filters::default() } else { self.filters };
        Self { sum, filters, ..self }
    }

    /// The key of a task that sees only some of the inputs. `model` has the options of the tally that
    /// it has yielded to, if it has.
    pub(crate) fn settled(self, model: Option<&[String]>) -> Option<Self> {
        let Some(options) = model else { return Some(Self { yields: false, ..self }) };
        let key = options.iter().try_fold(Self::record(), |key, option| key.with_option(option))?;
        Some(Self { handling: self.handling, ..key })
    }

    /// For lines that each are one of these keys, with tabs between its fields.
    pub(crate) fn listed(&self, is_compound: bool) -> Self {
        let Self { is_raw, is_zero_terminated, trims, url, folds, .. } = *self;
        let handling = Handling { is_strict: self.handling.is_strict, ..Handling::default() };
        let syntax = Syntax::Lines;
        let key = Self {
            syntax,
            is_raw,
            is_zero_terminated,
            trims,
            url,
            lists_logged_paths: self.has_logged_path(),
            folds,
            handling,
            ..Self::default()
        };
        if is_compound { key.delimiter(b'\t').fields("1-") } else { key }
    }

    pub(crate) fn has_function(&self) -> bool {
        self.function.is_some()
    }
}
