//! The answer of `count`, ready to be merged: on all threads into text, or key by key.

use std::io;

use crate::agg::{Bounds, Row, Scale};
use crate::api::Counts;
use crate::error::Result;
use crate::exec::top_n::Ranked;
use crate::key::KeyShape;
use crate::run::{Measured, SliceWriter, Sorted, Summed};
use crate::sys::simd::cpu::OwnLine;

pub struct Listing {
    pub(in crate::job) rows: Rows,
    pub shape: KeyShape,
    /// The sum over all keys, listed or not.
    pub records: u64,
    /// If it is known without a merge.
    pub(in crate::job) scale: Option<Scale>,
    pub(in crate::job) threads: usize,
}

pub enum Rows {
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
