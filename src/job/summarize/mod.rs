//! `summarize`: aggregates for each key. It is one pass into the grouper, and a merge that takes each group in turn.
//!
//! All that a group's aggregates need goes into the grouper as [entries](entry), whose order brings each group's states
//! and sorted values together. So no group has to fit in memory.

mod entry;
mod mapper;
mod partials;
mod reader;
mod rows;
#[cfg(test)]
mod tests;
mod uncounted;

use std::ops::ControlFlow;
use std::sync::Arc;

use self::entry::{EntryKeys, LongEntries};
use self::mapper::SummaryMapper;
use self::reader::GroupQuery;
pub use self::rows::{SummaryCursor, SummaryRow, SummaryRows};
use self::uncounted::UncountedRecords;
use super::identity::JobIdentity;
use crate::agg::summary::{Aggregate, SummaryLayout};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::aggregate::group_in_order;
use crate::exec::scan::{KeyScan, estimate};
use crate::format::list;
use crate::group::Groups;
use crate::input::Input;
use crate::key::{Key, Needs};
use crate::message::display::Excerpt;
use crate::message::wording::either;
use crate::notice::Notice;
use crate::sys::KIB;

/// The bytes of input from which the volume of the entries is estimated.
const VOLUME_SAMPLE: u64 = 256 * KIB as u64;
/// A guess at the bytes that an entry has beside its key.
const USUAL_PAYLOAD: u64 = 8;

/// All that the answer of `summarize` depends on, apart from its input.
#[derive(Clone, Debug)]
pub struct SummarizeSpec {
    /// The list of aggregates, as `-a` takes it.
    pub aggregates: String,
    /// How many rows to give in the order of their first aggregate, or `None` for all in the order of their keys.
    pub limit: Option<u64>,
    pub least: bool,
    pub min_count: u64,
    pub key: Key,
}

impl SummarizeSpec {
    pub fn run(
        &self,
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<SummaryRows> {
        if self.least && self.limit.is_none() {
            let remedy = either("-n N", "Summarize::top");
            let message = format!("cannot tell how many of the least rows to give; add {remedy}");
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let aggregates = Aggregate::parse_all(&list::items(&self.aggregates))?;
        if let Some(doubtful) = aggregates.iter().find(|it| it.resembles_a_fraction()) {
            let title = Excerpt(doubtful.title.as_bytes());
            context.notifier.give(Notice::FractionAsPercent.about(title))?;
        }
        let layout = Arc::new(SummaryLayout::new(aggregates, self.min_count > 0));
        let mut key = self.key.clone();
        (key.values, key.sum, key.defers_to_tally) = (Some(layout.fields.clone()), None, false);
        let needs = if layout.takes_totals() { Needs::UNPLACED } else { Needs::COUNTED };
        let mut keys = KeyScan::open(context, inputs, &key, needs)?;
        keys.prepare(
            LongEntries::memory(&keys) + context.threads * SummaryMapper::least_memory(&layout),
        )?;

        let limit = UncountedRecords::limit(&keys.context, &layout);
        let most_uncounted = u64::from(limit) * keys.context.threads as u64;
        let (groups, longest) = group(&mut keys, &layout, limit)?;
        let (shape, records) = (keys.plan.shape.clone(), keys.records());
        drop(keys);
        let query = GroupQuery {
            layout,
            keys: EntryKeys::of(&shape),
            min_count: self.min_count,
            longest,
            most_uncounted,
        };
        match self.limit {
            None => SummaryRows::by_key(context, groups, query, shape, records),
            Some(limit) => {
                SummaryRows::ranked(context, groups, query, shape, records, limit, self.least)
            }
        }
    }

    #[deny(unused_variables)]
    pub fn identity(&self) -> JobIdentity {
        let Self { aggregates, limit, least, min_count, key } = self;
        JobIdentity::of("summarize")
            .values("--aggregates", [aggregates])
            .values("-n", limit)
            .switch("--least", *least)
            .values("--min-count", Some(min_count).filter(|&&count| count > 0))
            .key(key)
    }
}

/// Makes the one pass. Returns the grouped entries, and an upper bound on the length of their keys.
fn group(
    keys: &mut KeyScan,
    layout: &SummaryLayout,
    uncounted_limit: u16,
) -> Result<(Groups<u64>, usize)> {
    let (volume, long) = (volume(keys, layout)?, LongEntries::new(keys)?);
    let mappers = SummaryMapper::for_each_thread(keys, layout, &long, uncounted_limit)?;
    let groups = group_in_order(keys, volume, mappers)?;
    // The runs of a checkpoint may come from an earlier process, and only their readers tell how long their keys are.
    let longest = long.longest().max(groups.least_memory() / 2);
    Ok((groups, longest))
}

/// Estimates the bytes of all entries, if none were combined. Returns `None` while a stream has yet to end.
fn volume(keys: &KeyScan, layout: &SummaryLayout) -> Result<Option<u64>> {
    if keys.input.length().is_none() {
        return Ok(None);
    }
    // A few counted rows can take much of the input to make, and say nothing of the rows after them.
    if keys.plan.takes_counted_rows() {
        return Ok(Some(keys.input.stored_bytes()));
    }
    let mut bytes = 0;
    let sampled = estimate::sample(keys, VOLUME_SAMPLE, &mut |_, batch| {
        bytes += batch.keys.iter().map(|key| u64::from(key.length) + USUAL_PAYLOAD).sum::<u64>();
        ControlFlow::Continue(())
    })?;
    let share = (bytes * layout.streams().max(1) as u64) as f64 / sampled as f64;
    // A sample with no key says nothing of the rest.
    Ok(Some((keys.input.stored_bytes() as f64 * if bytes > 0 { share } else { 1.0 }) as u64))
}
