//! The answer of `count`, key by key.

use std::fmt;

use super::entry::Entry;
use crate::agg::{Bounds, Row};
use crate::error::Result;
use crate::exec::top_n::{RankQuery, RankedKeys};
use crate::job::count::Rows;
use crate::run::{Measure, Merge, MergeInputs, SumState, Value};

/// The keys that [`Count`](crate::Count) or a [`Counter`](crate::Counter) counted, in order.
///
/// They may be read from temporary files or tallies, so each step can fail; it ends after an error.
///
/// ```
/// use linemill::{Count, Input};
///
/// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
/// let mut counts = Count::new().run([fruit])?;
/// assert_eq!(counts.next().unwrap()?.key().as_bstr(), "fig");
/// assert_eq!(counts.next().unwrap()?.key().as_bstr(), "pear");
/// assert!(counts.next().is_none());
/// # Ok::<(), linemill::Error>(())
/// ```
#[must_use]
pub struct Counts {
    merging: Merging,
    records: u64,
    is_compound: bool,
}

enum Merging {
    ByKey(Merge<u64>, Bounds),
    SumsByKey(Merge<SumState>, Bounds),
    ByCount(Merge<()>, RankQuery),
    Ended,
}

impl Counts {
    pub(crate) fn new(rows: Rows, records: u64, is_compound: bool) -> Result<Self> {
        let merging = match rows {
            Rows::ByKey(sorted, bounds) => Merging::ByKey(begin(sorted)?, bounds),
            Rows::SumsByKey(sorted, bounds) => Merging::SumsByKey(begin(sorted)?, bounds),
            Rows::ByCount(RankedKeys { sorted, query, .. }) => {
                Merging::ByCount(begin(sorted)?, query)
            }
        };
        Ok(Self { merging, records, is_compound })
    }

    /// How many records were counted: the sum over all keys, given or left out.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(Count::new().min_count(2).run([fruit])?.records(), 3);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn records(&self) -> u64 {
        self.records
    }

    fn next_entry(&mut self) -> Result<Option<Entry>> {
        let row = match &mut self.merging {
            Merging::ByKey(merge, bounds) => next_within(merge, *bounds)?,
            Merging::SumsByKey(merge, bounds) => next_within(merge, *bounds)?,
            Merging::ByCount(merge, query) => {
                merge.next()?.map(|(ranked, ())| query.unrank(ranked))
            }
            Merging::Ended => None,
        };
        Ok(row.map(|row| Entry::new(row, self.is_compound)))
    }
}

fn begin<V: Value>(sorted: MergeInputs<V>) -> Result<Merge<V>> {
    sorted.begin("merge");
    sorted.into_merge()
}

fn next_within<V: Measure>(merge: &mut Merge<V>, bounds: Bounds) -> Result<Option<Row<'_>>> {
    while let Some((_, value)) = merge.next()? {
        if bounds.contains(value.amount()) {
            return Ok(Some(Row::new(value.amount(), merge.key())));
        }
    }
    Ok(None)
}

impl Iterator for Counts {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.next_entry().transpose();
        if !matches!(next, Some(Ok(_))) {
            self.merging = Merging::Ended;
        }
        next
    }
}

impl fmt::Debug for Counts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Counts").field("records", &self.records).finish_non_exhaustive()
    }
}
