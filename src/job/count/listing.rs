//! The answer of `count`, ready to be merged: on all threads into text, or key by key.

use std::{fmt, io};

use crate::error::Result;
use crate::job::entry::Entry;
use crate::job::selection::{Bounds, Query, Ranked};
use crate::key::Key;
use crate::run::{Merge, SliceWriter, Sorted};
use crate::system::cpu::OwnLine;

pub struct Listing {
    pub(super) rows: Rows,
    pub key: Key,
    /// The sum over all keys, listed or not.
    pub records: u64,
    pub(super) threads: usize,
}

pub(super) enum Rows {
    ByKey(Sorted<u64>, Bounds),
    ByCount(Ranked),
}

impl Listing {
    /// In key order, this takes a merge of its own.
    pub fn largest_count(&self) -> Result<u64> {
        let (sorted, bounds) = match &self.rows {
            Rows::ByKey(sorted, bounds) => (sorted, bounds),
            Rows::ByCount(ranked) => return Ok(ranked.largest_count),
        };
        sorted.begin("merge");
        let mut parts = vec![OwnLine(0); self.threads];
        sorted.visit(&mut parts, |OwnLine(largest), _, count| {
            *largest = if bounds.contains(count) { count.max(*largest) } else { *largest };
            Ok(())
        })?;
        Ok(parts.iter().map(|part| part.0).max().unwrap_or(0))
    }

    /// Gives `output` what `write_row` makes of each count and key, in order.
    pub fn write(
        self,
        output: impl FnMut(&[u8]) -> Result<()> + Send,
        write_row: impl Fn(&mut SliceWriter, u64, &[u8]) -> io::Result<()> + Sync,
    ) -> Result<()> {
        match self.rows {
            Rows::ByKey(sorted, bounds) => {
                sorted.begin("print");
                sorted.write(output, |out, key, count| {
                    if bounds.contains(count) { write_row(out, count, key) } else { Ok(()) }
                })
            }
            Rows::ByCount(Ranked { sorted, .. }) => {
                sorted.begin("print");
                sorted.write(output, |out, ranked, ()| {
                    let (count, key) = Query::ALL.unrank(ranked);
                    write_row(out, count, key)
                })
            }
        }
    }

    pub(super) fn into_counts(self) -> Result<Counts> {
        Counts::new(self.rows, self.records)
    }
}

/// The keys that [`Count`](super::Count) or a [`Counter`](super::Counter) counted, in order.
///
/// They may be read from temporary files or tallies, so each step can fail; it ends after an error.
#[must_use]
pub struct Counts {
    merging: Merging,
    records: u64,
}

enum Merging {
    ByKey(Merge<u64>, Bounds),
    ByCount(Merge<()>),
    Ended,
}

impl Counts {
    pub(super) fn new(rows: Rows, records: u64) -> Result<Self> {
        let merging = match rows {
            Rows::ByKey(sorted, bounds) => {
                sorted.begin("merge");
                Merging::ByKey(sorted.into_merge()?, bounds)
            }
            Rows::ByCount(Ranked { sorted, .. }) => {
                sorted.begin("merge");
                Merging::ByCount(sorted.into_merge()?)
            }
        };
        Ok(Self { merging, records })
    }

    /// How many records were counted: the sum over all keys, given or left out.
    pub fn records(&self) -> u64 {
        self.records
    }

    fn next_entry(&mut self) -> Result<Option<Entry>> {
        match &mut self.merging {
            Merging::ByKey(merge, bounds) => {
                while let Some((key, count)) = merge.next()? {
                    if bounds.contains(count) {
                        return Ok(Some(Entry::new((count, key))));
                    }
                }
                Ok(None)
            }
            Merging::ByCount(merge) => {
                Ok(merge.next()?.map(|(ranked, ())| Entry::new(Query::ALL.unrank(ranked))))
            }
            Merging::Ended => Ok(None),
        }
    }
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
