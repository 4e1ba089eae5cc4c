//! The account of the records that gave no key or call for a notice.
//!
//! Blocks come in any order, and again in each pass. The ledger takes each byte of a source once and
//! in order, so its counts and line numbers depend on neither the plan nor the threads.

pub mod findings;
pub mod report;
mod state;

use std::collections::BTreeMap;
use std::ops::Range;

use parking_lot::Mutex;

use self::findings::{Findings, Opening, Sign, Spot};
use self::state::{Account, Books, Fit};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::input::Origin;
use crate::notice::{Notice, Notifier};
use crate::sys::memory::budget::Lease;

pub struct Ledger {
    state: Mutex<State>,
    /// Whether a record without a key is an error.
    is_strict: bool,
    notifier: Notifier,
    _lease: Lease,
}

struct State {
    books: Books,
    /// The findings that wait for those before them, by source and offset, with their ends.
    waiting: BTreeMap<(usize, u64), (u64, Findings)>,
}

impl Ledger {
    pub fn new(context: &Context, sources: usize, is_strict: bool) -> Result<Self> {
        let _lease = context.budget.lease(sources * size_of::<Account>())?;
        let state = Mutex::new(State { books: Books::new(sources), waiting: BTreeMap::new() });
        Ok(Self { state, is_strict, notifier: context.notifier.clone(), _lease })
    }

    /// Goes on from the books of the checkpoint, if there is one. Returns `None` if that has read text
    /// without keeping books, since they could never be whole.
    pub fn resume(context: &Context, sources: usize, is_strict: bool) -> Result<Option<Self>> {
        let mut ledger = Self::new(context, sources, is_strict)?;
        let Some(checkpoint) = &context.checkpoint else { return Ok(Some(ledger)) };
        let saved = checkpoint.ledger();
        if saved.is_empty() {
            return Ok((!checkpoint.has_progress()).then_some(ledger));
        }
        ledger.state.get_mut().books =
            Books::decode(&saved, sources).ok_or_else(|| context.lasting_space().damaged())?;
        Ok(Some(ledger))
    }

    /// Hands the books to the checkpoint, if there is one. No block may be being read.
    pub fn save(&self, context: &Context) {
        context.checkpoint.iter().for_each(|checkpoint| checkpoint.set_ledger(self.encode()));
    }

    pub fn encode(&self) -> Vec<u8> {
        self.state.lock().books.encode()
    }

    /// Adds the encoded books of the text that comes next, whose sources have these numbers here.
    pub fn append(&mut self, encoded: &[u8], sources: &[usize]) -> Option<()> {
        self.state.get_mut().books.append(Books::decode(encoded, sources.len())?, sources)
    }

    pub(super) fn into_books(self) -> Books {
        self.state.into_inner().books
    }

    /// How much of a block of `length` bytes has been entered before.
    pub(super) fn known(&self, origin: Origin, length: usize) -> usize {
        let known = self.state.lock().books.accounts[origin.index].bytes;
        known.saturating_sub(origin.before).min(length as u64) as usize
    }

    /// Whether the first record of a source has a tab, if that has been entered.
    pub(super) fn starts_with_tab(&self, origin: Origin) -> Option<bool> {
        self.state.lock().books.accounts[origin.index].starts_with_tab
    }

    /// Fails at the first fault of the source, once all before that is entered.
    pub(super) fn enter(
        &self,
        origin: Origin,
        within: Range<usize>,
        findings: Findings,
    ) -> Result<()> {
        let (State { books, waiting }, index) = (&mut *self.state.lock(), origin.index);
        let [start, end] = [within.start, within.end].map(|offset| origin.before + offset as u64);
        waiting.insert((index, start), (end, findings));
        while let Some((end, mut findings)) = waiting.remove(&(index, books.accounts[index].bytes))
        {
            let account = &mut books.accounts[index];
            if let Some(opening) =
                findings.opening.take().filter(|_| account.starts_with_tab.is_none())
            {
                account.starts_with_tab = Some(accept(origin, opening)?);
            }
            if account.starts_with_tab != Some(true) {
                findings.sightings.retain(|(sign, _)| *sign != Sign::Notice(Notice::TabsDiffer));
            }
            let firsts = findings.sightings.iter_mut().map(|(_, sighting)| &mut sighting.first);
            for spot in firsts.chain(findings.fault.iter_mut().map(|(_, spot)| spot)) {
                spot.line += origin.header.lines + account.lines + 1;
            }
            self.check(origin, &findings)?;
            (account.bytes, account.lines) = (end, account.lines + findings.lines);
            account.fit.improve(fit(&findings));
            books.has_keys |= findings.has_keys;
            findings.sightings.into_iter().for_each(|(sign, sighting)| books.add(sign, sighting));
        }
        Ok(())
    }

    /// Fails at the earliest record that is a fault, or that strictness makes one.
    fn check(&self, Origin { name, header, .. }: Origin, findings: &Findings) -> Result<()> {
        let is_denied = |sign: Sign| match sign {
            Sign::Notice(_) => self.notifier.is_strict,
            sign => self.is_strict && sign.is_keyless(),
        };
        let denied = findings.sightings.iter().filter(|(sign, _)| is_denied(*sign));
        let denied = denied.map(|(sign, sighting)| (Ok(*sign), &sighting.first));
        let fault = findings.fault.iter().map(|(kind, spot)| (Err(*kind), spot));
        let earliest = fault.chain(denied).min_by_key(|(cause, spot)| (spot.line, cause.ok()));
        let Some((cause, Spot { line, why, .. })) = earliest else { return Ok(()) };
        let place = format!("line {} of {name}: {why}", line + header.skipped_lines(name)?);
        match cause {
            Ok(Sign::Notice(notice)) => self.notifier.give(notice.about(place)),
            Ok(_) => {
                let remedy = "correct it, or leave out --strict to go on without it";
                Err(Error::new(ErrorKind::Invalid, format!("cannot use {place}; {remedy}")))
            }
            Err(kind) => Err(Error::new(kind, format!("cannot use {place}"))),
        }
    }
}

/// Judges a source by the first record that this task has of it. Returns whether it starts with a tab.
fn accept(Origin { name, header, .. }: Origin, opening: Opening) -> Result<bool> {
    match (&header.skipped, opening.objection) {
        (Some(skipped), _) => Ok(skipped.starts_with_tab(name)?.unwrap_or(opening.has_tab)),
        (None, Some(objection)) => {
            Err(Error::new(ErrorKind::Invalid, format!("cannot read {name}: {objection}")))
        }
        (None, None) => Ok(opening.has_tab),
    }
}

fn fit(findings: &Findings) -> Fit {
    let mut best = if findings.has_keys { Fit::Sound } else { Fit::NoRecords };
    for (sign, sighting) in &findings.sightings {
        best.improve(match sign {
            Sign::Unsound => Fit::Unsound(sighting.first.clone().into()),
            Sign::Lacking => Fit::Lacking(sighting.first.clone().into()),
            Sign::Empty | Sign::Dropped(_) => Fit::Sound,
            _ => Fit::NoRecords,
        });
    }
    best
}
