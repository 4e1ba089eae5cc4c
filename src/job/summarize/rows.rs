//! The rows of a summary before their last merge, in the order of their keys or of their first aggregate.
//!
//! A *ranked* row has bytes at its start that give the order of the answer:
//!
//! ```text
//! ranked = whether the first figure is missing  its code  key  0  all figures  the length of the code
//! ```

use std::borrow::Cow;
use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::entry::EntryKeys;
use super::reader::{GroupQuery, GroupReader};
use crate::agg::summary::{Aggregate, GroupSummary};
use crate::context::{Context, RECORDS_PER_CAP};
use crate::error::Result;
use crate::exec::top_n::{LeastKeys, ranking_memory};
use crate::group::Groups;
use crate::key::KeyShape;
use crate::key::compound::SEPARATOR;
use crate::order::decimal_code;
use crate::run::{Merge, MergeInputs, SliceWriter};
use crate::sys::memory::budget::Lease;
use crate::sys::thread::turns::Output;

/// The room for the code of any figure.
const LONGEST_CODE: usize = 80;

/// One row of a summary.
pub struct SummaryRow<'a> {
    /// The digits of each aggregate, with tabs between them. An aggregate of too few values has none.
    pub figures: &'a str,
    /// The key in the engine's form.
    pub key: Cow<'a, [u8]>,
}

/// A function that appends the text of a row. It may be called on any thread.
pub type SummaryEncoder<'a> = &'a (dyn Fn(&mut SliceWriter, SummaryRow) -> io::Result<()> + Sync);

pub struct SummaryRows {
    pub shape: KeyShape,
    /// How many records were summarized, over all keys, listed or not.
    pub records: u64,
    query: GroupQuery,
    order: SummaryOrder,
    /// The lease on the readers' copies of their keys.
    lease: Lease,
}

enum SummaryOrder {
    ByKey(MergeInputs<u64>),
    /// The ranked rows may go on past the first `limit`, which were chosen from so many `groups`.
    Ranked {
        rows: MergeInputs<()>,
        limit: u64,
        groups: u64,
    },
}

impl SummaryRows {
    pub(super) fn by_key(
        context: &Context,
        groups: Groups<u64>,
        query: GroupQuery,
        shape: KeyShape,
        records: u64,
    ) -> Result<Self> {
        let (context, lease) = lease_readers(context, &query, &shape)?;
        let order = SummaryOrder::ByKey(groups.into_output_merge(&context)?);
        Ok(Self { shape, records, query, order, lease })
    }

    pub(super) fn ranked(
        context: &Context,
        groups: Groups<u64>,
        query: GroupQuery,
        shape: KeyShape,
        records: u64,
        limit: u64,
        least: bool,
    ) -> Result<Self> {
        let (context, lease) = lease_readers(context, &query, &shape)?;
        let context = &context;
        let memory = ranking_memory(context, &groups, limit);
        let mut kept = context.per_thread(|| LeastKeys::new(context, limit.max(1), memory))?;
        let (sorted, count) = (groups.into_sorted(context, 0)?, AtomicU64::new(0));
        sorted.begin("merge");
        sorted.visit_slices(
            Some(&|entry| query.keys.group_length(entry)),
            &mut kept,
            |kept, merge| {
                rank(context, GroupReader::new(&query), merge, least, kept)
                    .map(|read| _ = count.fetch_add(read, Relaxed))
            },
        )?;
        drop(sorted);
        let order = SummaryOrder::Ranked {
            rows: LeastKeys::into_sorted(context, kept)?,
            limit,
            groups: count.into_inner(),
        };
        Ok(Self { shape, records, query, order, lease })
    }

    pub fn aggregates(&self) -> &[Aggregate] {
        &self.query.layout.aggregates
    }

    /// Gives `output` the text of the rows in order, and returns how many keys there are, listed or not.
    pub fn write(self, output: Output, encode: SummaryEncoder) -> Result<u64> {
        let keys = self.query.keys;
        match self.order {
            SummaryOrder::ByKey(entries) => {
                let count = AtomicU64::new(0);
                entries.begin("print");
                entries.write_slices(
                    Some(&|entry| keys.group_length(entry)),
                    output,
                    |writer, merge| {
                        let (mut reader, mut figures) =
                            (GroupReader::new(&self.query), String::new());
                        while reader.advance(merge)? {
                            writer.write_row(|writer| {
                                encode(writer, row_of(&reader, &mut figures))
                            })?;
                        }
                        count.fetch_add(reader.groups, Relaxed);
                        Ok(())
                    },
                )?;
                Ok(count.into_inner())
            }
            SummaryOrder::Ranked { mut rows, limit, groups } => {
                rows.begin("print");
                // Only one thread can tell where the limit falls.
                rows.context.threads = 1;
                rows.write_slices(None, output, |writer, merge| {
                    for _ in 0..limit {
                        let Some((ranked, ())) = merge.next()? else { break };
                        writer.write_row(|writer| encode(writer, unrank(keys, ranked)))?;
                    }
                    Ok(())
                })?;
                Ok(groups)
            }
        }
    }

    pub fn into_cursor(self) -> Result<SummaryCursor> {
        let merge = match self.order {
            SummaryOrder::ByKey(entries) => {
                entries.begin("merge");
                SummaryMerge::ByKey(entries.into_merge()?, GroupReader::new(&self.query))
            }
            SummaryOrder::Ranked { rows, limit, .. } => {
                SummaryMerge::Ranked(rows.into_merge()?, limit)
            }
        };
        Ok(SummaryCursor {
            merge,
            keys: self.query.keys,
            figures: String::new(),
            _lease: self.lease,
        })
    }
}

/// Reads the rows of a summary one by one.
pub struct SummaryCursor {
    merge: SummaryMerge,
    keys: EntryKeys,
    figures: String,
    _lease: Lease,
}

enum SummaryMerge {
    ByKey(Merge<u64>, GroupReader),
    /// The ranked rows, and how many more of them belong to the answer.
    Ranked(Merge<()>, u64),
}

impl SummaryCursor {
    pub fn next_row(&mut self) -> Result<Option<SummaryRow<'_>>> {
        match &mut self.merge {
            SummaryMerge::ByKey(merge, reader) => {
                Ok(reader.advance(merge)?.then(|| row_of(reader, &mut self.figures)))
            }
            SummaryMerge::Ranked(_, 0) => Ok(None),
            SummaryMerge::Ranked(merge, left) => {
                *left -= 1;
                Ok(merge.next()?.map(|(ranked, ())| unrank(self.keys, ranked)))
            }
        }
    }
}

/// Leases the copies of keys and values that readers make. Returns a context with no more threads than those copies allow.
fn lease_readers(
    context: &Context,
    query: &GroupQuery,
    shape: &KeyShape,
) -> Result<(Context, Lease)> {
    // A key may be copied once more, to take out its escapes.
    let each = query.longest * (1 + usize::from(shape.has_open_range));
    let threads =
        ((context.usable_cap / RECORDS_PER_CAP) as usize / each).clamp(1, context.threads);
    let each =
        each + query.most_uncounted as usize * GroupSummary::memory_per_uncounted(&query.layout);
    Ok((Context { threads, ..context.clone() }, context.budget.lease_for_heap(threads * each)?))
}

fn row_of<'a>(reader: &'a GroupReader, figures: &'a mut String) -> SummaryRow<'a> {
    figures.clear();
    reader.summary.write_figures(figures);
    SummaryRow { figures, key: reader.keys.unpack(&reader.key) }
}

/// Offers the row of each group of `merge` to `kept`, and returns the number of groups.
fn rank(
    context: &Context,
    mut reader: GroupReader,
    merge: &mut Merge<u64>,
    least: bool,
    kept: &mut LeastKeys,
) -> Result<u64> {
    let (mut figures, room) = (String::new(), &mut [0; LONGEST_CODE]);
    let mut beaten: Option<String> = None;
    while reader.advance(merge)? {
        figures.clear();
        reader.summary.write_rank(&mut figures);
        // Most rows of a long tail have the same figure.
        if beaten.as_ref().is_some_and(|beaten| beaten.bytes().eq(figures.bytes())) {
            continue;
        }
        let (is_missing, code) =
            (&[figures.is_empty().into()], decimal_code(figures.as_bytes(), !least, room));
        if kept.rejects(&[is_missing, code]) {
            figures.clone_into(beaten.get_or_insert_default());
        } else if !kept.rejects(&[is_missing, code, &reader.key]) {
            figures.clear();
            reader.summary.write_figures(&mut figures);
            let ranked = [
                is_missing,
                code,
                &reader.key,
                &[SEPARATOR],
                figures.as_bytes(),
                &[code.len() as u8],
            ];
            kept.keep(context, &ranked)?;
        }
    }
    Ok(reader.groups)
}

fn unrank(keys: EntryKeys, ranked: &[u8]) -> SummaryRow<'_> {
    const MADE_HERE: &str = "a ranked row is as `rank` has made it";
    let (&code_length, row) = ranked.split_last().expect(MADE_HERE);
    let row = &row[1 + usize::from(code_length)..];
    let (key, figures) = row.split_at(keys.group_length(row).expect(MADE_HERE));
    let key = &key[..key.len() - 1];
    SummaryRow { figures: str::from_utf8(figures).expect(MADE_HERE), key: keys.unpack(key) }
}
