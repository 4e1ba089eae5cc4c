//! The rows of `count` before their last merge. They are written as text on all threads, or read key by key.

use std::io;

use crate::agg::{Bounds, ColumnStats, Measure, Row};
use crate::context::Context;
use crate::error::Result;
use crate::exec::top_n::{RankQuery, RankedKeys};
use crate::group::Groups;
use crate::input::PositionMap;
use crate::key::KeyShape;
use crate::run::{Merge, MergeInputs, SliceWriter};
use crate::sys::simd::cpu::CachePadded;
use crate::sys::thread::turns::Output;

/// A function that appends the text of a row. It may be called on any thread.
pub type RowEncoder<'a> = &'a (dyn Fn(&mut SliceWriter, Row) -> io::Result<()> + Sync);

/// The rows that `count` lists, with what it takes to print them.
pub struct Listing {
    pub rows: Box<dyn Rows>,
    pub shape: KeyShape,
    /// How many records were counted, over all keys, listed or not.
    pub records: u64,
    /// The statistics of the rows, if they are known without a merge.
    pub stats: Option<ColumnStats>,
    pub threads: usize,
}

impl Listing {
    /// Returns the statistics of the rows. In key order, that takes a merge of its own.
    pub fn stats(&self) -> Result<ColumnStats> {
        self.stats.map_or_else(|| self.rows.stats(self.threads), Ok)
    }
}

/// Rows in their order, whatever the type of the state behind them.
pub trait Rows {
    fn stats(&self, threads: usize) -> Result<ColumnStats>;

    /// Encodes the rows on all threads, and gives `output` their text in order.
    fn write(self: Box<Self>, output: Output, encode: RowEncoder) -> Result<()>;

    fn into_cursor(self: Box<Self>) -> Result<Box<dyn RowCursor>>;
}

/// Reads rows one by one.
pub trait RowCursor: Send + Sync {
    fn next_row(&mut self) -> Result<Option<Row<'_>>>;
}

/// Makes the rows of the keys whose amount is within `bounds`, in ascending order of key.
pub fn rows_by_key<V: Measure>(
    context: &Context,
    groups: Groups<V>,
    bounds: Bounds,
) -> Result<Box<dyn Rows>> {
    let layout = RowLayout { bounds, prefix: 0, positions: None };
    Ok(Box::new(ByKey { keys: groups.into_output_merge(context)?, layout }))
}

/// Rows in ascending order of key. `K` holds the keys: first as the inputs of a merge, and then as the merge.
pub(super) struct ByKey<K> {
    pub keys: K,
    pub layout: RowLayout,
}

/// Which keys are listed, and how one becomes a row.
pub(super) struct RowLayout {
    pub bounds: Bounds,
    /// How many bytes before each key are there only to order it.
    pub prefix: usize,
    /// The map to the final positions, if the rows show them.
    pub positions: Option<PositionMap>,
}

impl RowLayout {
    #[inline(always)]
    fn row<'k>(&self, key: &'k [u8], value: impl Measure) -> Row<'k> {
        let first = self.positions.as_ref().map(|positions| positions.locate(value.seen().first));
        Row { first, ..Row::new(value.amount(), &key[self.prefix..]) }
    }
}

impl<V: Measure> Rows for ByKey<MergeInputs<V>> {
    fn stats(&self, threads: usize) -> Result<ColumnStats> {
        self.keys.begin("merge");
        let mut parts = vec![CachePadded(ColumnStats::default()); threads];
        self.keys.visit(&mut parts, |CachePadded(stats), _, value| {
            stats.admit(value.amount(), self.layout.bounds);
            Ok(())
        })?;
        Ok(parts.iter().fold(ColumnStats::default(), |all, part| all.join(part.0)))
    }

    fn write(self: Box<Self>, output: Output, encode: RowEncoder) -> Result<()> {
        let Self { keys, layout } = *self;
        keys.begin("print");
        keys.write(output, |out, key, value| {
            if layout.bounds.contains(value.amount()) {
                encode(out, layout.row(key, value))
            } else {
                Ok(())
            }
        })
    }

    fn into_cursor(self: Box<Self>) -> Result<Box<dyn RowCursor>> {
        self.keys.begin("merge");
        Ok(Box::new(ByKey { keys: self.keys.into_merge()?, layout: self.layout }))
    }
}

impl<V: Measure> RowCursor for ByKey<Merge<V>> {
    fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        while let Some((_, value)) = self.keys.next()? {
            if self.layout.bounds.contains(value.amount()) {
                return Ok(Some(self.layout.row(self.keys.key(), value)));
            }
        }
        Ok(None)
    }
}

impl Rows for RankedKeys {
    fn stats(&self, _: usize) -> Result<ColumnStats> {
        Ok(self.stats)
    }

    fn write(self: Box<Self>, output: Output, encode: RowEncoder) -> Result<()> {
        let Self { sorted, query, .. } = *self;
        sorted.begin("print");
        sorted.write(output, |out, ranked, ()| encode(out, query.unrank(ranked)))
    }

    fn into_cursor(self: Box<Self>) -> Result<Box<dyn RowCursor>> {
        self.sorted.begin("merge");
        Ok(Box::new(ByCount { keys: self.sorted.into_merge()?, query: self.query }))
    }
}

struct ByCount {
    keys: Merge<()>,
    query: RankQuery,
}

impl RowCursor for ByCount {
    fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        Ok(self.keys.next()?.map(|(ranked, ())| self.query.unrank(ranked)))
    }
}
