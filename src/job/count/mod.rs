//! `count`: every key with its count. It is the grouper and a merge, with no sieve.

mod listing;
mod positioned;
mod pushed;
#[cfg(test)]
mod tests;
mod totals;

pub use self::listing::{Listing, RowCursor, Rows, rows_by_key};
pub use self::positioned::PositionedListing;
pub use self::pushed::PushedKeys;
pub use self::totals::Totals;
use super::identity::JobIdentity;
use crate::agg::{Bounds, Measure, with_state};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::aggregate::{KeyOrder, count_all, has_counted_some, note_plan};
use crate::exec::scan::KeyScan;
use crate::exec::top_n::{RankQuery, TopN};
use crate::group::Groups;
use crate::input::{Input, PositionMap};
use crate::key::{Key, Needs};
use crate::sys::simd::cpu::CachePadded;
use crate::tally::{self, TallyHead};

/// All that the answers of `count` depend on, apart from its input.
#[derive(Clone, Debug)]
pub struct CountSpec {
    pub order: Order,
    /// Whether each row shows the position of its key's first occurrence.
    pub positions: bool,
    pub bounds: Bounds,
    pub key: Key,
}

/// What `count` makes of the keys.
#[derive(Clone, Copy, PartialEq)]
pub enum CountAnswer {
    Listing,
    Totals,
    Tally,
}

/// The order in which [`Count`](crate::Count) gives its keys.
///
/// ```
/// use linemill::{Count, Input, Order};
///
/// for (order, first) in [(Order::Key, "fig"), (Order::Count, "pear"), (Order::First, "pear")] {
///     let mut counts = Count::new().by(order).run([Input::reader(&b"pear\nfig\npear\n"[..])])?;
///     assert_eq!(counts.next().unwrap()?.key().as_bstr(), first);
/// }
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// Keys ascend by their bytes.
    #[default]
    Key,
    /// Keys descend by count, and keys with equal counts ascend by their bytes.
    Count,
    /// Keys come in the order of their first occurrences.
    First,
}

impl CountSpec {
    pub fn list(
        &self,
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<Listing> {
        let keys = self.open(context, inputs, CountAnswer::Listing)?;
        let aggregation = keys.plan.shape.aggregation;
        if self.needs_positions() {
            return with_state!(positioned aggregation, V => self.list_positioned::<V>(context, keys));
        }
        with_state!(aggregation, V => self.list_as::<V>(context, keys))
    }

    /// Whether a listing must keep the position of each key, to show it or to order by it.
    pub fn needs_positions(&self) -> bool {
        self.positions || self.order == Order::First
    }

    pub fn needs(&self, answer: CountAnswer) -> Needs {
        let keeps_positions = answer == CountAnswer::Tally || self.needs_positions();
        if keeps_positions { Needs::COUNTED } else { Needs::UNPLACED }
    }

    fn key_order(&self) -> KeyOrder {
        if self.order == Order::Key { KeyOrder::Ascending } else { KeyOrder::Any }
    }

    fn list_positioned<V: Measure>(&self, context: &Context, mut keys: KeyScan) -> Result<Listing> {
        let groups = group::<V>(&mut keys, self.key_order())?;
        let (shape, records) = (keys.plan.shape.clone(), keys.records());
        let shown = self.positions.then(|| PositionMap::new(keys.input.extents()));
        drop(keys);
        let query = RankQuery { aggregation: shape.aggregation, ..self.query() };
        PositionedListing { order: self.order, query, shown, shape, records }.of(context, groups)
    }

    fn list_as<V: Measure>(&self, context: &Context, mut keys: KeyScan) -> Result<Listing> {
        let groups = group::<V>(&mut keys, self.key_order())?;
        let (shape, records) = (keys.plan.shape.clone(), keys.records());
        drop(keys);
        let rows = match self.order {
            Order::Key => rows_by_key(context, groups, self.bounds)?,
            _ => {
                let query = RankQuery { aggregation: shape.aggregation, ..self.query() };
                Box::new(TopN::new(context, groups, query, 0)?.into_sorted(context)?)
            }
        };
        Ok(Listing { rows, shape, records, stats: None, threads: context.threads })
    }

    pub fn totals(
        &self,
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<Totals> {
        let mut keys = self.open(context, inputs, CountAnswer::Totals)?;
        with_state!(keys.plan.shape.aggregation, V => Totals::of(context, group::<V>(&mut keys, KeyOrder::Any)?, self.bounds))
    }

    pub fn save(
        &self,
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
        output: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        if self.key.has_function() {
            let message = "cannot save the keys of a function: a tally must say how it was keyed; \
                use fields or a regex";
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let keys = self.open(context, inputs, CountAnswer::Tally)?;
        let aggregation = keys.plan.shape.aggregation;
        self.bounds.check_keeps_all(aggregation)?;
        with_state!(positioned aggregation, V => save::<V>(context, keys, output))
    }

    pub fn query(&self) -> RankQuery {
        RankQuery { bounds: self.bounds, ..RankQuery::ALL }
    }

    #[deny(unused_variables)]
    pub fn identity(&self, answer: CountAnswer) -> JobIdentity {
        let Self { order, positions, bounds: Bounds { min, max }, key } = self;
        JobIdentity::of("count")
            .switch("--by=count", *order == Order::Count)
            .switch("--by=first", *order == Order::First)
            .switch("--position", *positions)
            .values("--min-count", Some(min).filter(|&&min| min != Bounds::ALL.min))
            .values("--max-count", Some(max).filter(|&&max| max != Bounds::ALL.max))
            .switch("--totals", answer == CountAnswer::Totals)
            .switch("--save", answer == CountAnswer::Tally)
            .key(key)
    }

    fn open(
        &self,
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
        answer: CountAnswer,
    ) -> Result<KeyScan> {
        self.bounds.check()?;
        let mut keys = KeyScan::open(context, inputs, &self.key, self.needs(answer))?;
        keys.prepare(0)?;
        Ok(keys)
    }
}

fn group<V: Measure>(keys: &mut KeyScan, order: KeyOrder) -> Result<Groups<V>> {
    count_all(keys, order).inspect(|groups| note_plan(keys, groups))
}

fn save<V: Measure>(
    context: &Context,
    mut keys: KeyScan,
    mut output: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    let is_resumed = has_counted_some(context);
    let groups = group::<V>(&mut keys, KeyOrder::Ascending)?;
    let has_fine_tally = keys.counted.tallies.iter().any(|tally| tally.file.may_have_fine_sums());
    let may_be_fine = is_resumed || has_fine_tally || keys.has_fine_terms;
    let positions = PositionMap::new(keys.input.extents());
    write_tally(context, groups, keys.key(), &positions, may_be_fine, &mut output)
}

/// Writes `groups` as a tally. Its format stands at its start, so if a sum `may_be_fine`, a merge first looks for one.
pub(super) fn write_tally<V: Measure>(
    context: &Context,
    groups: Groups<V>,
    key: &Key,
    positions: &PositionMap,
    may_be_fine: bool,
    output: &mut (dyn FnMut(&[u8]) -> Result<()> + Send),
) -> Result<()> {
    let sorted = groups.into_sorted(context, tally::WRITER_MEMORY)?;
    let mut finds = vec![CachePadded(false); context.threads];
    if may_be_fine && key.sum.is_some() {
        sorted.begin("merge");
        sorted.visit(&mut finds, |CachePadded(has_found), _, value| {
            *has_found |= value.amount().decimal().is_fine();
            Ok(())
        })?;
    }
    let has_fine_sums = finds.iter().any(|has_found| has_found.0);
    let head = TallyHead { options: key.options(), span: positions.span, has_fine_sums };
    sorted.begin("save");
    let locate = |provisional| positions.locate(provisional);
    tally::write(context, sorted.into_merge()?, head, locate, output)
}
