//! The answer of `top`.

use std::fmt;

use crate::error::Result;
use crate::job::entry::Entry;
use crate::job::selection::Query;
use crate::key::Key;
use crate::run::Merge;

/// The keys that [`Top`](super::Top) found, in order.
///
/// A ranking too large for memory is read from temporary files, so each step can fail; it ends
/// after an error.
#[must_use]
pub struct Ranking {
    pub(super) ranked: Merge<()>,
    /// Its limit counts down.
    pub(super) query: Query,
    pub(super) records: u64,
    /// The count of the most frequent key, ranked or not.
    pub(crate) largest_count: u64,
    pub(crate) key: Key,
}

impl Ranking {
    /// How many records were counted: the sum over all keys, ranked or not.
    pub fn records(&self) -> u64 {
        self.records
    }

    pub(crate) fn next_borrowed(&mut self) -> Result<Option<(u64, &[u8])>> {
        // Zero until the step has succeeded, so that an error ends the ranking.
        let Some(left) = std::mem::take(&mut self.query.limit).checked_sub(1) else {
            return Ok(None);
        };
        let next = self.ranked.next()?;
        self.query.limit = left;
        Ok(next.map(|(ranked, ())| self.query.unrank(ranked)))
    }
}

impl Iterator for Ranking {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_borrowed().map(|next| next.map(Entry::new)).transpose()
    }
}

impl fmt::Debug for Ranking {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Ranking").field("records", &self.records).finish_non_exhaustive()
    }
}
