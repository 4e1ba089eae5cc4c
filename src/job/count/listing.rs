//! The answer of `count`, ready to be merged: on all threads into text, or key by key.

use std::io;

use crate::agg::{Bounds, ColumnStats, Row};
use crate::api::Counts;
use crate::error::Result;
use crate::exec::top_n::RankedKeys;
use crate::key::KeyShape;
use crate::run::{Measure, MergeInputs, SliceWriter, SumState};
use crate::sys::simd::cpu::CachePadded;

pub struct Listing {
    pub(in crate::job) rows: Rows,
    pub shape: KeyShape,
    /// The sum over all keys, listed or not.
    pub records: u64,
    /// If it is known without a merge.
    pub(in crate::job) stats: Option<ColumnStats>,
    pub(in crate::job) threads: usize,
}

pub enum Rows {
    ByKey(MergeInputs<u64>, Bounds),
    SumsByKey(MergeInputs<SumState>, Bounds),
    ByCount(RankedKeys),
}

impl Listing {
    /// In key order, this takes a merge of its own.
    pub fn stats(&self) -> Result<ColumnStats> {
        if let Some(stats) = self.stats {
            return Ok(stats);
        }
        match &self.rows {
            Rows::ByKey(sorted, bounds) => measure(sorted, *bounds, self.threads),
            Rows::SumsByKey(sorted, bounds) => measure(sorted, *bounds, self.threads),
            Rows::ByCount(ranked) => Ok(ranked.stats),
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
            Rows::ByCount(RankedKeys { sorted, query, .. }) => {
                sorted.begin("print");
                sorted.write(output, |out, ranked, ()| write_row(out, query.unrank(ranked)))
            }
        }
    }

    pub(crate) fn into_counts(self) -> Result<Counts> {
        Counts::new(self.rows, self.records, self.shape.is_compound)
    }
}

fn measure<V: Measure>(
    sorted: &MergeInputs<V>,
    bounds: Bounds,
    threads: usize,
) -> Result<ColumnStats> {
    sorted.begin("merge");
    let mut parts = vec![CachePadded(ColumnStats::default()); threads];
    sorted.visit(&mut parts, |CachePadded(stats), _, value| {
        stats.admit(value.amount(), bounds);
        Ok(())
    })?;
    Ok(parts.iter().fold(ColumnStats::default(), |all, part| all.join(part.0)))
}

fn write_by_key<V: Measure>(
    sorted: MergeInputs<V>,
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
