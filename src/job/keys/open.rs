//! From a job's inputs to its keys, and the checks on the tallies among them.

use super::Keys;
use crate::error::{Error, ErrorKind, Result};
use crate::input::{Input, Sources, too_much};
use crate::key::{Agreement, Hasher, Key};
use crate::system::context::Context;
use crate::tally::{COUNT_LIMIT, Placed};

/// What a job does with some input.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Counted,
    /// Counted, and the answer tells where in it a key is.
    Located,
    /// Only tells which keys there are.
    Set,
    /// Its records are printed.
    Printed,
}

impl Keys {
    /// With no `key`, text is keyed as the tallies among the inputs were.
    pub fn open(
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
        key: Option<&Key>,
        role: Role,
    ) -> Result<Self> {
        let lists = [Sources::open(context, inputs)?];
        let tally = if role == Role::Counted { Sources::first_tally(&lists)? } else { None };
        let (agreement, [sources]) = (Agreement::new(key, tally.as_deref())?, lists);
        Self::new(context, sources, agreement, Hasher::new(&context.tuning), role)
    }

    /// The first of `operands` is printed and the others are sets. All are keyed and hashed alike.
    pub fn open_operands(
        context: &Context,
        operands: impl IntoIterator<Item = impl IntoIterator<Item = Result<Input>>>,
        key: Option<&Key>,
    ) -> Result<Vec<Self>> {
        let lists = Sources::open_each(context, operands)?;
        let tally = Sources::first_tally(lists.get(1..).unwrap_or_default())?;
        let agreement = Agreement::new(key, tally.as_deref())?;
        let hasher = Hasher::new(&context.tuning);
        let roles = std::iter::once(Role::Printed).chain(std::iter::repeat(Role::Set));
        let open =
            |(sources, role)| Self::new(context, sources, agreement.clone(), hasher.clone(), role);
        lists.into_iter().zip(roles).map(open).collect()
    }

    fn new(
        context: &Context,
        sources: Sources,
        agreement: Agreement,
        hasher: Hasher,
        role: Role,
    ) -> Result<Self> {
        let mut keys = Self {
            context: context.clone(),
            input: sources.into_replay(agreement.key.framing)?,
            role,
            agreement,
            hasher,
            head: Vec::new(),
            head_records: 0,
            tallies: Vec::new(),
            tally_records: 0,
            text_records: 0,
            has_warned: false,
        };
        keys.input.keeps_streams = role == Role::Located;
        keys.admit_tallies()?;
        Ok(keys)
    }

    /// Checks the tallies that are known so far.
    pub(super) fn admit_tallies(&mut self) -> Result<()> {
        (self.tallies, self.tally_records) = (self.input.tallies()?, 0);
        for Placed { file, .. } in &self.tallies {
            if let Some((action, lack)) = match self.role {
                Role::Printed => Some(("print the lines of", "only their counts")),
                Role::Located => Some(("give positions in", "no file names or line numbers")),
                Role::Counted | Role::Set => None,
            } {
                let message = format!(
                    "cannot {action} {}: it is a tally, which keeps {lack}; name the text that it was made of",
                    file.name()
                );
                return Err(Error::new(ErrorKind::Invalid, message));
            }
            self.agreement.check(file)?;
            file.check_fits(&self.context)?;
            self.tally_records += file.summary().records;
            if self.records() >= COUNT_LIMIT {
                return Err(too_much());
            }
        }
        Ok(())
    }
}
