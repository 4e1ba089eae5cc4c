//! The account of the records that gave no key.
//!
//! Blocks come in any order, and again in each pass. The ledger takes each byte of a source once and
//! in order, so its counts and line numbers depend on neither the plan nor the threads.

use std::collections::BTreeMap;
use std::ops::Range;

use indicatif::HumanCount;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::recipe::{Recipe, Role};
use crate::error::{Error, ErrorKind, Result};
use crate::input::Origin;
use crate::system::budget::Lease;
use crate::system::context::Context;
use crate::tally::COUNT_LIMIT;

/// A record that something is to be said about.
#[derive(Clone, Serialize, Deserialize)]
pub struct Spot {
    /// How many lines are before it: in its findings, and once those are entered in its source.
    pub line: u64,
    pub why: String,
    /// Its start, in quotes.
    pub record: String,
}

/// What messages say of a source.
#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    name: String,
    /// For when none of its records has the key.
    remedy: Option<String>,
}

impl Label {
    pub fn of(Origin { name, header, .. }: Origin) -> Self {
        let remedy = header.columns.as_ref().map(|columns| {
            let advice = columns.delimiter_advice("-d", None).map(|advice| format!("; {advice}"));
            format!("the columns are {columns}{}", advice.unwrap_or_default())
        });
        Self { name: name.to_string(), remedy }
    }
}

/// What a stretch of a source held.
#[derive(Default)]
pub struct Findings {
    pub lines: u64,
    /// If it has a record, the objection to an input that starts with that.
    pub objection: Option<Option<String>>,
    pub has_keys: bool,
    pub has_filtered: bool,
    /// Whether a record without a key was at least sound.
    pub has_parsed: bool,
    pub keyless: u64,
    pub first_keyless: Option<Spot>,
    /// The first record that lacks the field of a condition.
    pub untested: Option<Spot>,
    pub empty_row: Option<Spot>,
    pub fault: Option<(ErrorKind, Spot)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Account {
    bytes: u64,
    lines: u64,
    has_records: bool,
    has_parsed: bool,
    /// Its first record, while none is sound.
    unsound: Option<Box<Spot>>,
}

/// A checkpoint stores these fields in this order.
#[derive(Default, Serialize, Deserialize)]
struct Books {
    accounts: Vec<Account>,
    /// By source and offset, with their ends: findings that wait for those before them.
    #[serde(skip)]
    waiting: BTreeMap<(usize, u64), (u64, Findings)>,
    has_keys: bool,
    has_filtered: bool,
    keyless: u64,
    /// Each with its source.
    first_keyless: Option<(usize, Spot)>,
    untested: Option<(usize, Spot)>,
    empty_row: Option<(usize, Spot)>,
}

impl Books {
    fn restore(bytes: &[u8], sources: usize) -> Option<Self> {
        let books: Self = postcard::from_bytes(bytes).ok()?;
        let spots = [&books.first_keyless, &books.untested, &books.empty_row];
        let mut counts = books.accounts.iter().map(|account| account.lines).chain([books.keyless]);
        let is_sound = books.accounts.len() == sources
            && spots.into_iter().flatten().all(|(source, _)| *source < sources)
            && counts.all(|count| count < COUNT_LIMIT);
        is_sound.then_some(books)
    }
}

pub struct Ledger {
    books: Mutex<Books>,
    is_strict: bool,
    _lease: Lease,
}

impl Ledger {
    pub fn new(context: &Context, recipe: &Recipe, sources: usize) -> Result<Self> {
        let _lease = context.budget.lease(sources * size_of::<Account>())?;
        let saved = context.checkpoint.as_ref().map(|checkpoint| checkpoint.ledger());
        let books = match saved.filter(|bytes| !bytes.is_empty()) {
            Some(bytes) => {
                Books::restore(&bytes, sources).ok_or_else(|| context.lasting_space().damaged())?
            }
            None => Books { accounts: vec![Account::default(); sources], ..Books::default() },
        };
        Ok(Self { books: Mutex::new(books), is_strict: recipe.key.handling.is_strict, _lease })
    }

    /// While no block is being read.
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(&*self.books.lock()).expect("a vector takes every write")
    }

    /// Adds the encoded books of the text that comes next, whose sources are the rest of these.
    pub fn append(&mut self, encoded: &[u8], sources: &[usize]) -> Option<()> {
        let (books, later) = (self.books.get_mut(), Books::restore(encoded, sources.len())?);
        let earlier_lines = |&source: &usize| Some(books.accounts.get(source)?.lines);
        let earlier_lines: Vec<u64> = sources.iter().map(earlier_lines).collect::<Option<_>>()?;
        let placed = |index: usize, it: Spot| Spot { line: earlier_lines[index] + it.line, ..it };
        for (kept, spot) in [
            (&mut books.first_keyless, later.first_keyless),
            (&mut books.untested, later.untested),
            (&mut books.empty_row, later.empty_row),
        ] {
            *kept = kept.take().or(spot.map(|(index, it)| (sources[index], placed(index, it))));
        }
        for (index, more) in later.accounts.into_iter().enumerate() {
            let account = &mut books.accounts[sources[index]];
            account.lines += more.lines;
            account.has_parsed |= more.has_parsed;
            let unsound =
                account.unsound.take().or(more.unsound.map(|it| placed(index, *it).into()));
            account.unsound = unsound.filter(|_| !account.has_parsed);
        }
        books.has_keys |= later.has_keys;
        books.has_filtered |= later.has_filtered;
        books.keyless += later.keyless;
        Some(())
    }

    /// How much of a block of `length` bytes it has had before.
    pub(super) fn known(&self, origin: Origin, length: usize) -> usize {
        let known = self.books.lock().accounts[origin.index].bytes.saturating_sub(origin.before);
        known.min(length as u64) as usize
    }

    /// Fails at the first fault of the source, once all before that is entered.
    pub(super) fn enter(
        &self,
        origin: Origin,
        within: Range<usize>,
        findings: Findings,
    ) -> Result<()> {
        let (books, Origin { index, name, header, before }) = (&mut *self.books.lock(), origin);
        books
            .waiting
            .insert((index, before + within.start as u64), (before + within.end as u64, findings));
        let account = &mut books.accounts[index];
        while let Some((end, findings)) = books.waiting.remove(&(index, account.bytes)) {
            let placed =
                |spot: Spot| Spot { line: header.lines + account.lines + spot.line + 1, ..spot };
            let is_start = !account.has_records && header.skipped.is_none();
            if let (Some(Some(objection)), true) = (&findings.objection, is_start) {
                return Err(Error::new(
                    ErrorKind::Invalid,
                    format!("cannot read {name}: {objection}"),
                ));
            }
            let keyless = findings.first_keyless.map(placed);
            let strict = keyless.clone().filter(|_| self.is_strict).map(|spot| {
                let why =
                    format!("{}; correct it, or leave out --strict to go on without it", spot.why);
                (ErrorKind::Invalid, Spot { why, ..spot })
            });
            let faults =
                findings.fault.map(|(kind, spot)| (kind, placed(spot))).into_iter().chain(strict);
            if let Some((kind, Spot { line, why, .. })) = faults.min_by_key(|(_, spot)| spot.line) {
                let line = line + header.skipped_lines(name)?;
                return Err(Error::new(kind, format!("cannot use line {line} of {name}: {why}")));
            }
            keep_earliest(&mut books.untested, index, findings.untested.map(placed));
            keep_earliest(&mut books.empty_row, index, findings.empty_row.map(placed));
            account.has_records |= findings.objection.is_some();
            account.has_parsed |= findings.has_keys || findings.has_filtered || findings.has_parsed;
            let unsound = account.unsound.take().or_else(|| keyless.clone().map(Box::new));
            account.unsound = unsound.filter(|_| !account.has_parsed);
            keep_earliest(&mut books.first_keyless, index, keyless);
            (account.bytes, account.lines) = (end, account.lines + findings.lines);
            books.has_keys |= findings.has_keys;
            books.has_filtered |= findings.has_filtered;
            books.keyless += findings.keyless;
        }
        Ok(())
    }

    /// Once all of the input is entered: tells what was skipped, and fails if that was everything.
    pub fn close(
        self,
        context: &Context,
        recipe: &Recipe,
        label: impl Fn(usize) -> Label,
    ) -> Result<()> {
        let Books {
            accounts,
            has_keys,
            has_filtered,
            keyless,
            first_keyless,
            untested,
            empty_row,
            ..
        } = self.books.into_inner();
        context.monitor.update_stats(|stats| stats.skipped += keyless);
        let unsound = |(index, account): (usize, Account)| Some((index, *account.unsound?));
        let barren = first_keyless.clone().filter(|_| !has_keys && recipe.function.is_none());
        if let Some((index, Spot { line, why, record })) =
            accounts.into_iter().enumerate().find_map(unsound).or(barren)
        {
            let Label { name, remedy } = label(index);
            let remedy = remedy.as_deref().unwrap_or("check the options against it");
            let message = format!(
                "cannot read {name}: no record has the key; line {line} is {record}, and {why}; {remedy}"
            );
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let place = |(index, Spot { line, why, .. })| {
            format!("line {line} of {}: {why}", label(index).name)
        };
        if let Some(first) = first_keyless.map(place) {
            let is_passed = recipe.role == Role::Printed && recipe.conditions.is_empty();
            let fate = if is_passed { "passed through" } else { "found" };
            let fate = if recipe.role == Role::Printed { fate } else { "left out" };
            (context.notify)(&match keyless {
                1 => format!("{fate} 1 record without a key, at {first}"),
                _ => format!(
                    "{fate} {} records without a key; the first is at {first}",
                    HumanCount(keyless)
                ),
            });
        }
        if let Some(first) = empty_row.map(place) {
            (context.notify)(&format!(
                r"took blank rows for records, as at {first}; --match '\w' leaves them out"
            ));
        }
        if let Some(first) = untested.filter(|_| !has_keys && !has_filtered).map(place) {
            (context.notify)(&format!("no record has what --where tests; see {first}"));
        }
        Ok(())
    }
}

/// Within a source, spots come in order.
fn keep_earliest(kept: &mut Option<(usize, Spot)>, source: usize, spot: Option<Spot>) {
    if let Some(spot) =
        spot.filter(|_| kept.as_ref().is_none_or(|(earliest, _)| source < *earliest))
    {
        *kept = Some((source, spot));
    }
}
