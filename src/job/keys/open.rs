//! From a job's inputs to its keys, and the checks on the tallies among them.

use std::sync::Arc;

use super::Keys;
use crate::error::{Error, ErrorKind, Result};
use crate::input::{HeldHeader, Input, Layout, Sources, too_much};
use crate::key::{Agreement, Hasher, Key, KeyShape, Ledger, Others, Recipe, Role, Workshop};
use crate::system::budget::Lease;
use crate::system::context::Context;
use crate::tally::{COUNT_LIMIT, Placed};

/// How an operand is keyed. The sets of a job are read one after another, so they share one.
#[derive(Clone)]
pub(super) struct Keying {
    agreement: Agreement,
    recipe: Recipe,
    patterns: Arc<Lease>,
    hasher: Hasher,
}

impl Keying {
    pub fn new(
        context: &Context,
        agreement: Agreement,
        hasher: Hasher,
        role: Role,
    ) -> Result<Self> {
        let recipe = Recipe::new(context, &agreement.key, role)?;
        let patterns = Arc::new(context.budget.lease(recipe.memory)?);
        Ok(Self { agreement, recipe, patterns, hasher })
    }
}

impl Keys {
    /// If `key` yields, text is keyed as the tallies among the inputs were.
    pub fn open(
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
        key: &Key,
        role: Role,
    ) -> Result<Self> {
        Self::of_sources(context, Sources::open(context, inputs)?, key, role)
    }

    pub fn of_sources(context: &Context, sources: Sources, key: &Key, role: Role) -> Result<Self> {
        let lists = [sources];
        let may_have_a_model = key.yields && !matches!(role, Role::Located | Role::Printed);
        let tally = if may_have_a_model { Sources::first_tally(&lists)? } else { None };
        let (agreement, [sources]) = (Agreement::new(key, tally.as_deref(), role)?, lists);
        Self::new(
            context,
            sources,
            Keying::new(context, agreement, Hasher::new(&context.tuning), role)?,
        )
    }

    /// The first of `operands` has `role`, and the others are sets. All are hashed alike.
    pub fn open_operands(
        context: &Context,
        operands: impl IntoIterator<Item = impl IntoIterator<Item = Result<Input>>>,
        (key, others): (&Key, &Others),
        role: Role,
    ) -> Result<Vec<Self>> {
        let mut lists = Sources::open_each(context, operands)?;
        if lists.is_empty() {
            return Ok(Vec::new());
        }
        let tally = Sources::first_tally(&lists[1..])?;
        let (agreement, hasher) =
            (Agreement::new(key, tally.as_deref(), role)?, Hasher::new(&context.tuning));
        let printed = Self::new(
            context,
            lists.remove(0),
            Keying::new(context, agreement, hasher.clone(), role)?,
        )?;
        let agreement = printed.agreement.for_sets(others, printed.recipe.shape.is_compound);
        let (mut all, keying) =
            (vec![printed], Keying::new(context, agreement, hasher, Role::Set)?);
        for sources in lists {
            all.push(Self::new(context, sources, keying.clone())?);
        }
        all.last().map_or(Ok(()), |set| check_arity(&all[0].recipe.shape, &set.recipe.shape))?;
        Ok(all)
    }

    pub(super) fn new(context: &Context, sources: Sources, keying: Keying) -> Result<Self> {
        let (role, Keying { agreement, recipe, patterns, hasher }) = (keying.recipe.role, keying);
        let layout = Layout::new(context, recipe.framing, recipe.heading(), role.prints());
        let (header, mut input) = HeldHeader::of(context, |hold| {
            sources.into_replay(layout, role.prints().then_some(hold))
        })?;
        input.keeps_streams = role == Role::Located;
        let ledger = || Ledger::resume(context, input.count() as usize, recipe.is_strict());
        let mut keys = Self {
            context: context.clone(),
            ledger: recipe.needs_ledger().then(ledger).transpose()?.flatten(),
            is_part: false,
            _patterns: patterns,
            input,
            recipe,
            header,
            agreement,
            hasher,
            head: Vec::new(),
            head_records: 0,
            tallies: Vec::new(),
            tally_records: 0,
            text_records: 0,
            numbered: 0,
            has_warned: false,
        };
        keys.check_columns()?;
        keys.admit_tallies()?;
        Ok(keys)
    }

    /// Waits for the first pipe to show what it holds, before a plan shares out the memory.
    pub fn peek(&mut self) -> Result<()> {
        self.input.peek()?;
        self.admit_tallies()
    }

    /// For passes that lease `reserved` more bytes. Fails if a decoder does not fit.
    pub fn make_room(&mut self, reserved: usize) -> Result<()> {
        self.input.make_room(|context| Workshop::memory(context, &self.recipe) + reserved)?;
        self.context.record_limit = self.input.context.record_limit;
        Ok(())
    }

    /// Checks the headers that are known so far, also those with no record under them.
    pub(super) fn check_columns(&mut self) -> Result<()> {
        let mut origins = (0..self.input.count() as usize).map(|index| self.input.origin(index));
        origins.try_for_each(|origin| self.recipe.bind(origin))
    }

    /// Checks the tallies that are known so far.
    pub(super) fn admit_tallies(&mut self) -> Result<()> {
        (self.tallies, self.tally_records) = (self.input.tallies()?, 0);
        for Placed { file, .. } in &self.tallies {
            if let Some((action, lack)) = match self.recipe.role {
                Role::Printed | Role::Matched => Some(("print the lines of", "only their counts")),
                Role::Located => Some(("give positions in", "no file names or line numbers")),
                _ => None,
            } {
                let message = format!(
                    "cannot {action} {}: it is a tally, which keeps {lack}; name the text that it was made of",
                    file.name()
                );
                return Err(Error::new(ErrorKind::Invalid, message));
            }
            self.agreement.check(file, self.recipe.role)?;
            file.check_fits(&self.context)?;
            self.tally_records += file.summary().records;
            if self.records() >= COUNT_LIMIT {
                return Err(too_much());
            }
        }
        Ok(())
    }
}

fn check_arity(printed: &KeyShape, set: &KeyShape) -> Result<()> {
    let (ours, theirs) = (printed.names.len(), set.names.len());
    let may_match = ours == theirs || printed.has_open_range || set.has_open_range;
    if may_match && printed.is_compound == set.is_compound {
        return Ok(());
    }
    let message = "cannot compare keys with different numbers of fields; \
        name as many with --other-field as with -f";
    Err(Error::new(ErrorKind::Invalid, message))
}
