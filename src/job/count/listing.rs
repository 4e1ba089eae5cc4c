//! The answer of `count`, ready to be merged: on all threads into text, or key by key.

use std::{fmt, io};

use crate::error::Result;
use crate::job::bounds::Bounds;
use crate::job::entry::Entry;
use crate::job::query::Query;
use crate::job::row::{Row, Scale};
use crate::job::selection::Ranked;
use crate::key::KeyShape;
use crate::run::{Measured, Merge, SliceWriter, Sorted, Summed, Value};
use crate::system::cpu::OwnLine;

pub struct Listing {
    pub(in crate::job) rows: Rows,
    pub shape: KeyShape,
    /// The sum over all keys, listed or not.
    pub records: u64,
    /// If it is known without a merge.
    pub(in crate::job) scale: Option<Scale>,
    pub(in crate::job) threads: usize,
}

pub(in crate::job) enum Rows {
    ByKey(Sorted<u64>, Bounds),
    SumsByKey(Sorted<Summed>, Bounds),
    ByCount(Ranked),
}

impl Listing {
    /// In key order, this takes a merge of its own.
    pub fn scale(&self) -> Result<Scale> {
        if let Some(scale) = self.scale {
            return Ok(scale);
        }
        match &self.rows {
            Rows::ByKey(sorted, bounds) => measure(sorted, *bounds, self.threads),
            Rows::SumsByKey(sorted, bounds) => measure(sorted, *bounds, self.threads),
            Rows::ByCount(ranked) => Ok(ranked.scale),
        }
    }

    /// Gives `output` what `write_row` makes of each row, in order.
    pub fn write(
        self,
        output: impl FnMut(&[u8]) -> Result<()> + Send,
        write_row: impl Fn(&mut SliceWriter, Row) -> io::Result<()> + Sync,
    ) -> Result<()> {
        match self.rows {
            Rows::ByKey(sorted, bounds) => write_by_key(sorted, bounds, output, write_row),
            Rows::SumsByKey(sorted, bounds) => write_by_key(sorted, bounds, output, write_row),
            Rows::ByCount(Ranked { sorted, query, .. }) => {
                sorted.begin("print");
                sorted.write(output, |out, ranked, ()| write_row(out, query.unrank(ranked)))
            }
        }
    }

    pub(crate) fn into_counts(self) -> Result<Counts> {
        Counts::new(self.rows, self.records, self.shape.is_compound)
    }
}

fn measure<V: Measured>(sorted: &Sorted<V>, bounds: Bounds, threads: usize) -> Result<Scale> {
    sorted.begin("merge");
    let mut parts = vec![OwnLine(Scale::default()); threads];
    sorted.visit(&mut parts, |OwnLine(scale), _, value| {
        scale.admit(value.amount(), bounds);
        Ok(())
    })?;
    Ok(parts.iter().fold(Scale::default(), |all, part| all.join(part.0)))
}

fn write_by_key<V: Measured>(
    sorted: Sorted<V>,
    bounds: Bounds,
    output: impl FnMut(&[u8]) -> Result<()> + Send,
    write_row: impl Fn(&mut SliceWriter, Row) -> io::Result<()> + Sync,
) -> Result<()> {
    sorted.begin("print");
    sorted.write(output, |out, key, value| {
        let amount = value.amount();
        if bounds.contains(amount) { write_row(out, Row::new(amount, key)) } else { Ok(()) }
    })
}

/// The keys that [`Count`](super::Count) or a [`Counter`](super::Counter) counted, in order.
///
/// They may be read from temporary files or tallies, so each step can fail; it ends after an error.
#[must_use]
pub struct Counts {
    merging: Merging,
    records: u64,
    is_compound: bool,
}

enum Merging {
    ByKey(Merge<u64>, Bounds),
    SumsByKey(Merge<Summed>, Bounds),
    ByCount(Merge<()>, Query),
    Ended,
}

impl Counts {
    pub(super) fn new(rows: Rows, records: u64, is_compound: bool) -> Result<Self> {
        let merging = match rows {
            Rows::ByKey(sorted, bounds) => Merging::ByKey(begin(sorted)?, bounds),
            Rows::SumsByKey(sorted, bounds) => Merging::SumsByKey(begin(sorted)?, bounds),
            Rows::ByCount(Ranked { sorted, query, .. }) => Merging::ByCount(begin(sorted)?, query),
        };
        Ok(Self { merging, records, is_compound })
    }

    /// How many records were counted: the sum over all keys, given or left out.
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

fn begin<V: Value>(sorted: Sorted<V>) -> Result<Merge<V>> {
    sorted.begin("merge");
    sorted.into_merge()
}

fn next_within<V: Measured>(merge: &mut Merge<V>, bounds: Bounds) -> Result<Option<Row<'_>>> {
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
