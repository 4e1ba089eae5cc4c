//! From a job's inputs to its keys, and the checks on the tallies among them.

use std::sync::Arc;

use super::Keys;
use super::counted::CountedKeys;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::input::{HeldHeader, Input, Layout, Sources, too_much};
use crate::key::{Agreement, Hasher, Key, KeyShape, Label, Ledger, Others, Recipe, Role, Workshop};
use crate::notice::Notice;
use crate::sys::memory::budget::Lease;
use crate::tally::{COUNT_LIMIT, Placed};

/// How an operand is keyed. The sets of a job are read one after another, so they share one.
#[derive(Clone)]
struct Keying {
    agreement: Agreement,
    recipe: Recipe,
    patterns: Arc<Lease>,
    hasher: Hasher,
}

impl Keying {
    fn new(context: &Context, agreement: Agreement, hasher: Hasher, role: Role) -> Result<Self> {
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
        key: &Key,
        others: &Others,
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

    /// Opens the part of a cluster's input that one task reads. `key` must not yield to a tally, since
    /// it was settled with all the inputs in view.
    pub fn of_part(context: &Context, sources: Sources, key: &Key, role: Role) -> Result<Self> {
        let (agreement, hasher) = (Agreement::new(key, None, role)?, Hasher::new(&context.tuning));
        let keying = Keying::new(context, agreement, hasher, role)?;
        Ok(Self { is_part: true, ..Self::new(context, sources, keying)? })
    }

    fn new(context: &Context, sources: Sources, keying: Keying) -> Result<Self> {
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
            counted: CountedKeys::default(),
            text_records: 0,
            numbered: 0,
            has_warned_of_returns: false,
        };
        keys.check_columns()?;
        keys.admit_tallies()?;
        Ok(keys)
    }

    /// Makes the scan ready for passes whose job leases `reserved` more bytes while they run.
    pub fn prepare(&mut self, reserved: usize) -> Result<()> {
        self.peek()?;
        self.make_room(reserved)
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

    /// Encodes what a task of a cluster has skipped, for [`Ledger::append`].
    pub fn books(&self) -> Option<Vec<u8>> {
        self.ledger.as_ref().map(Ledger::encode)
    }

    /// Gives a notice if the whole input is one line. Its caller has seen a carriage return in that line.
    pub(super) fn check_line_ends(&mut self) -> Result<()> {
        let Recipe { framing, .. } = self.recipe;
        let is_one_line = self.numbered == 1 && self.counted.head_records == 0;
        if is_one_line
            && framing.strips_return()
            && framing.csv.is_none()
            && !self.has_warned_of_returns
        {
            self.has_warned_of_returns = true;
            return self.context.notifier.give(Notice::OnlyReturns.about(""));
        }
        Ok(())
    }

    /// Checks the headers and tallies that a pass has found in streams, and at the end of the input gives
    /// the notices.
    pub(super) fn check_what_was_read(&mut self, has_ended: bool) -> Result<()> {
        self.ledger.iter().for_each(|ledger| ledger.save(&self.context));
        if has_ended && self.ledger.is_some() {
            self.check_columns()?;
        }
        self.admit_tallies()?;
        if has_ended && !self.is_part {
            self.input.layout.oddities.report(&self.context)?;
            if let Some(ledger) = self.ledger.take() {
                let label = |index| Label::of(self.input.origin(index));
                ledger.close(
                    &self.context,
                    &self.recipe,
                    !self.counted.tallies.is_empty(),
                    &label,
                )?;
            }
        }
        Ok(())
    }

    /// Checks the headers that are known so far, also those with no record under them.
    fn check_columns(&mut self) -> Result<()> {
        let mut origins = (0..self.input.count() as usize).map(|index| self.input.origin(index));
        origins.try_for_each(|origin| self.recipe.bind(origin))
    }

    /// Checks the tallies that are known so far.
    pub fn admit_tallies(&mut self) -> Result<()> {
        (self.counted.tallies, self.counted.tally_records) = (self.input.tallies()?, 0);
        for Placed { file, .. } in &self.counted.tallies {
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
            self.counted.tally_records += file.summary().records;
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
