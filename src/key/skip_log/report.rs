//! What the ledger has to say once all of the input is entered.

use serde::{Deserialize, Serialize};

use super::Ledger;
use super::findings::{Sighting, Sign, Spot};
use super::state::{Books, Fit};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::input::Origin;
use crate::key::extract::extractor::FIRST_CONDITION;
use crate::key::plan::{Recipe, Role};
use crate::notice::{Message, Notice};

/// What messages say of a source.
#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    name: String,
    /// The advice for when none of its records has the key.
    remedy: Option<String>,
    starts_operand: bool,
}

impl Label {
    pub fn of(Origin { name, header, starts_operand, .. }: Origin) -> Self {
        let remedy = header.columns.as_ref().map(|columns| {
            let advice = columns.delimiter_advice("-d", None).map(|advice| format!("; {advice}"));
            format!("the columns are {columns}{}", advice.unwrap_or_default())
        });
        Self { name: name.to_string(), remedy, starts_operand }
    }
}

type Labels<'a> = &'a dyn Fn(usize) -> Label;

impl Ledger {
    /// Gives the notices of a job that takes no keys.
    pub fn report(self, context: &Context, label: Labels) -> Result<()> {
        let closing = Closing { books: self.into_books(), label };
        closing.notices().into_iter().try_for_each(|message| context.notifier.give(message))
    }

    /// Fails if the options fit no record, and otherwise gives the notices. With `has_tallies`, the answer
    /// has keys that came from no text.
    pub fn close(
        self,
        context: &Context,
        recipe: &Recipe,
        has_tallies: bool,
        label: Labels,
    ) -> Result<()> {
        let closing = Closing { books: self.into_books(), label };
        let keyless = closing.total(Sign::is_keyless);
        let dropped = closing.total(|sign| matches!(sign, Sign::Dropped(_)));
        context.monitor.update_stats(|stats| {
            stats.skipped += keyless;
            stats.filtered += dropped;
        });
        closing.check_spelling()?;
        closing.check_fit(recipe)?;
        let mut messages = closing.notices();
        let fate = match recipe.role {
            Role::Printed if recipe.conditions.is_empty() => Notice::PassedThrough,
            Role::Printed => Notice::Keyless,
            _ => Notice::LeftOut,
        };
        let first_keyless = closing.earliest(Sign::is_keyless);
        messages.extend(first_keyless.map(|first| fate.times(keyless, closing.place(first))));
        // The last test that dropped a record is the one that left none.
        let last_test = closing.sightings(|sign| matches!(sign, Sign::Dropped(_))).next_back();
        if let Some(sighting) = last_test.filter(|_| !closing.books.has_keys && !has_tallies) {
            messages.push(
                Notice::NothingKept.times(dropped, format!("see {}", closing.place(sighting))),
            );
        }
        messages.sort();
        messages.into_iter().try_for_each(|message| context.notifier.give(message))
    }
}

struct Closing<'a> {
    books: Books,
    label: Labels<'a>,
}

impl Closing<'_> {
    fn sightings(
        &self,
        is_wanted: impl Fn(Sign) -> bool,
    ) -> impl DoubleEndedIterator<Item = &Sighting> {
        self.books.sightings.iter().filter(move |(sign, _)| is_wanted(**sign)).map(|(_, it)| it)
    }

    fn total(&self, is_wanted: impl Fn(Sign) -> bool) -> u64 {
        self.sightings(is_wanted).fold(0, |total, sighting| total.saturating_add(sighting.count))
    }

    fn earliest(&self, is_wanted: impl Fn(Sign) -> bool) -> Option<&Sighting> {
        self.sightings(is_wanted).min_by_key(|sighting| sighting.place())
    }

    fn has(&self, sign: Sign) -> bool {
        self.books.sightings.contains_key(&sign)
    }

    fn place(&self, Sighting { source, first, .. }: &Sighting) -> String {
        format!("line {} of {}: {}", first.line, (self.label)(*source).name, first.why)
    }

    fn check_spelling(&self) -> Result<()> {
        let is_misspelt = |sign| matches!(sign, Sign::Misspelt(test) if !self.has(Sign::Met(test)));
        let misspelt = self.sightings(is_misspelt).next();
        misspelt.map_or(Ok(()), |it| Err(Error::new(ErrorKind::Invalid, it.first.why.clone())))
    }

    /// Fails if a source has no sound record, if the input has no key, or if a set lacks the field.
    fn check_fit(&self, recipe: &Recipe) -> Result<()> {
        let unsound = self.books.accounts.iter().enumerate().find_map(|(source, account)| {
            match &account.fit {
                Fit::Unsound(spot) => Some((source, &**spot)),
                _ => None,
            }
        });
        // A stray line is not to blame if the conditions have dropped all the others.
        let blames_conditions =
            self.earliest(|it| matches!(it, Sign::Dropped(FIRST_CONDITION..))).is_some();
        let barren = self
            .earliest(|sign| sign.is_keyless() && !(blames_conditions && sign == Sign::Unsound))
            .filter(|_| !self.books.has_keys && recipe.function.is_none())
            .map(|sighting| (sighting.source, &sighting.first));
        let lacking = || (recipe.role == Role::Set).then(|| self.lacking_operand()).flatten();
        let Some((source, Spot { line, why, record })) = unsound.or(barren).or_else(lacking) else {
            return Ok(());
        };
        let Label { name, remedy, .. } = (self.label)(source);
        let remedy = remedy.as_deref().unwrap_or("check the options against it");
        let message = format!(
            "cannot read {name}: no record has the key; line {line} is {record}, and {why}; {remedy}"
        );
        Err(Error::new(ErrorKind::Invalid, message))
    }

    /// The first record of an operand that has records, none of which has the fields of the key.
    fn lacking_operand(&self) -> Option<(usize, &Spot)> {
        let accounts = &self.books.accounts;
        let sources = Vec::from_iter(0..accounts.len());
        let mut operands = sources.chunk_by(|_, &next| !(self.label)(next).starts_operand);
        operands.find_map(|operand| {
            let best = *operand.iter().rev().max_by_key(|&&source| accounts[source].fit.rank())?;
            if let Fit::Lacking(spot) = &accounts[best].fit { Some((best, &**spot)) } else { None }
        })
    }

    /// The notices that need no knowledge of the job.
    fn notices(&self) -> Vec<Message> {
        let message = |(&sign, sighting): (&Sign, &Sighting)| match sign {
            Sign::Notice(notice) => Some(notice.times(sighting.count, self.place(sighting))),
            Sign::Number(test) if !self.has(Sign::Text(test)) => {
                Some(Notice::NumbersAsText.times(sighting.count, self.place(sighting)))
            }
            Sign::Unmet(test) if !self.has(Sign::Met(test)) => {
                Some(Notice::UnmetValue.about(&sighting.first.why))
            }
            _ => None,
        };
        self.books.sightings.iter().filter_map(message).chain(self.other_offsets()).collect()
    }

    /// The notice of the records whose offset is not that of the first.
    fn other_offsets(&self) -> Option<Message> {
        let mut offsets = Vec::from_iter(self.sightings(|sign| matches!(sign, Sign::Offset(_))));
        offsets.sort_by_key(|sighting| sighting.place());
        let others = offsets.get(1..)?;
        let count = others.iter().map(|sighting| sighting.count).fold(0, u64::saturating_add);
        Some(Notice::OffsetsDiffer.times(count, self.place(others.first()?)))
    }
}
