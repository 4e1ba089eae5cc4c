//! The answer of `top`.

use std::fmt;
use std::ops::Deref;

use bstr::BStr;

use super::Query;
use super::selection::split_rank;
use crate::error::Result;
use crate::group::SortedArena;
use crate::run::{Merge, RunReader};

pub(super) enum Ranked {
    InMemory(Merge<SortedArena<()>>),
    OnDisk(Merge<RunReader<()>>),
    Nothing,
}

/// The keys that [`Top`](super::Top) found, in order.
///
/// A ranking too large for memory is read from temporary files, so each step can fail; it ends
/// after an error.
#[must_use]
pub struct Ranking {
    ranked: Ranked,
    /// Its limit counts down.
    query: Query,
    records: u64,
    largest_count: u64,
}

impl Ranking {
    pub(super) fn new(ranked: Ranked, query: Query, records: u64, largest_count: u64) -> Self {
        Self { ranked, query, records, largest_count }
    }

    /// How many records were counted: the sum over all keys, ranked or not.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// The count of the most frequent key, ranked or not.
    pub(crate) fn largest_count(&self) -> u64 {
        self.largest_count
    }

    pub(crate) fn next_borrowed(&mut self) -> Result<Option<(u64, &[u8])>> {
        // Zero until the step has succeeded, so that an error ends the ranking.
        let Some(left) = std::mem::take(&mut self.query.limit).checked_sub(1) else {
            return Ok(None);
        };
        let next = match &mut self.ranked {
            Ranked::InMemory(merge) => merge.next()?,
            Ranked::OnDisk(merge) => merge.next()?,
            Ranked::Nothing => None,
        };
        self.query.limit = left;
        Ok(next
            .map(|(ranked, ())| split_rank(ranked))
            .map(|(rank, key)| (self.query.rank(rank), key)))
    }
}

impl Iterator for Ranking {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        let entry = |(count, key): (u64, &[u8])| Entry { count, key: KeyBytes(key.into()) };
        self.next_borrowed().map(|next| next.map(entry)).transpose()
    }
}

impl fmt::Debug for Ranking {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Ranking").field("records", &self.records).finish_non_exhaustive()
    }
}

/// A key and how often it occurred.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    count: u64,
    key: KeyBytes,
}

impl Entry {
    /// How many records had this key.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The key.
    pub fn key(&self) -> &KeyBytes {
        &self.key
    }
}

/// The bytes of a key, which need not be UTF-8. It dereferences to `[u8]`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyBytes(Box<[u8]>);

impl KeyBytes {
    /// The key as a byte string, which can be printed and compared with `str`.
    pub fn as_bstr(&self) -> &BStr {
        BStr::new(&self.0)
    }
}

impl Deref for KeyBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for KeyBytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_bstr().fmt(formatter)
    }
}
