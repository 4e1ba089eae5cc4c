//! What the ledger knows, in the form that checkpoints store and tasks send.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::findings::{Sighting, Sign, Spot};
use crate::notice::Notice;
use crate::tally::COUNT_LIMIT;

/// The first byte of encoded books is the checkpoint format that they were written in.
const FORMAT: u8 = 2;

/// How well the best record of a source fits the options. A later variant is better.
#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Fit {
    #[default]
    NoRecords,
    /// Each of these two holds the first such record.
    Unsound(Box<Spot>),
    Lacking(Box<Spot>),
    Sound,
}

impl Fit {
    pub fn rank(&self) -> u8 {
        match self {
            Self::NoRecords => 0,
            Self::Unsound(_) => 1,
            Self::Lacking(_) => 2,
            Self::Sound => 3,
        }
    }

    /// Takes in the fit of records that come later.
    pub fn improve(&mut self, later: Self) {
        if later.rank() > self.rank() {
            *self = later;
        }
    }
}

/// What is known of one source.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Account {
    pub bytes: u64,
    pub lines: u64,
    /// Whether the first record has a tab. This is `None` until there is a record.
    pub starts_with_tab: Option<bool>,
    pub fit: Fit,
}

/// A checkpoint stores these fields in this order.
#[derive(Default, Serialize, Deserialize)]
pub struct Books {
    pub accounts: Vec<Account>,
    pub has_keys: bool,
    pub sightings: BTreeMap<Sign, Sighting>,
}

impl Books {
    pub fn new(sources: usize) -> Self {
        Self { accounts: vec![Account::default(); sources], ..Self::default() }
    }

    pub fn encode(&self) -> Vec<u8> {
        postcard::to_extend(self, vec![FORMAT]).expect("a vector takes every write")
    }

    /// Returns `None` unless `bytes` are sound books about this many sources.
    pub fn decode(bytes: &[u8], sources: usize) -> Option<Self> {
        let books: Self = match bytes.split_first()? {
            (1, body) => postcard::from_bytes::<Format1>(body).ok()?.into(),
            (&FORMAT, body) => postcard::from_bytes(body).ok()?,
            _ => return None,
        };
        let is_sound = books.accounts.len() == sources
            && books.accounts.iter().all(|account| account.lines < COUNT_LIMIT)
            && books.sightings.values().all(|it| it.source < sources && it.count < COUNT_LIMIT);
        is_sound.then_some(books)
    }

    /// The sightings of one source must come in order.
    pub fn add(&mut self, sign: Sign, sighting: Sighting) {
        let kept = self.sightings.entry(sign).or_insert(Sighting { count: 0, ..sighting.clone() });
        let count = kept.count + sighting.count;
        if sighting.source < kept.source {
            *kept = sighting;
        }
        kept.count = count;
    }

    /// Adds the books of the text that comes next. `sources` has the number that each of theirs has here.
    pub fn append(&mut self, later: Self, sources: &[usize]) -> Option<()> {
        let lines_of = |&source: &usize| Some(self.accounts.get(source)?.lines);
        let earlier_lines: Vec<u64> = sources.iter().map(lines_of).collect::<Option<_>>()?;
        for (sign, mut sighting) in later.sightings {
            sighting.first.line += earlier_lines[sighting.source];
            self.add(sign, Sighting { source: sources[sighting.source], ..sighting });
        }
        for (index, mut more) in later.accounts.into_iter().enumerate() {
            if let Fit::Unsound(spot) | Fit::Lacking(spot) = &mut more.fit {
                spot.line += earlier_lines[index];
            }
            let account = &mut self.accounts[sources[index]];
            account.lines += more.lines;
            account.fit.improve(more.fit);
        }
        self.has_keys |= later.has_keys;
        Some(())
    }
}

/// The books of checkpoint format 1. Each spot comes with its source.
#[derive(Deserialize)]
struct Format1 {
    accounts: Vec<AccountOfFormat1>,
    has_keys: bool,
    _has_filtered: bool,
    keyless: u64,
    first_keyless: Option<(usize, Spot)>,
    untested: Option<(usize, Spot)>,
    empty_row: Option<(usize, Spot)>,
}

#[derive(Deserialize)]
struct AccountOfFormat1 {
    bytes: u64,
    lines: u64,
    has_records: bool,
    has_parsed: bool,
    unsound: Option<Box<Spot>>,
}

impl From<Format1> for Books {
    /// Format 1 kept only the first blank row and the first untested record, so each counts as one.
    fn from(old: Format1) -> Self {
        let account = |old: AccountOfFormat1| Account {
            bytes: old.bytes,
            lines: old.lines,
            starts_with_tab: old.has_records.then_some(false),
            fit: match old.unsound {
                Some(spot) => Fit::Unsound(spot),
                None if old.has_parsed => Fit::Sound,
                None => Fit::NoRecords,
            },
        };
        let spots = [
            (Sign::Empty, old.keyless, old.first_keyless),
            (Sign::Dropped(0), 1, old.untested),
            (Sign::Notice(Notice::BlankRow), 1, old.empty_row),
        ];
        let sightings = spots.into_iter().filter_map(|(sign, count, spot)| {
            spot.map(|(source, first)| (sign, Sighting { count, source, first }))
        });
        let accounts = old.accounts.into_iter().map(account).collect();
        Self { accounts, has_keys: old.has_keys, sightings: sightings.collect() }
    }
}
