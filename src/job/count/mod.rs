//! `count`: every key with its count. It is the grouper and a merge, with no sieve.

mod listing;
#[cfg(test)]
mod tests;
mod totals;

use std::path::Path;

pub use self::listing::{Listing, Rows};
pub use self::totals::Totals;
use super::cluster::{AnswerKind, JobSpec};
use crate::agg::Bounds;
use crate::api::Counts;
use crate::context::{Context, Resources};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::aggregate::count_all;
use crate::exec::scan::KeyScan;
use crate::exec::top_n::{RankQuery, TopN};
use crate::group::Groups;
use crate::input::{Input, PositionMap};
use crate::key::{Key, Role};
use crate::run::{Measure, MergeInputs, PositionedCount, SumState};
use crate::store::output_file::OutputFile;
use crate::tally;

/// Counts every key, exactly, within a memory cap.
///
/// ```
/// use linemill::{Count, Input};
///
/// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
/// let mut lines = Vec::new();
/// for entry in Count::new().memory(64 << 20).run([fruit])? {
///     let entry = entry?;
///     lines.push(format!("{} {}", entry.count(), entry.key().as_bstr()));
/// }
/// assert_eq!(lines, ["1 fig", "2 pear"]);
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Count {
    order: Order,
    bounds: Bounds,
    key: Key,
    resources: Resources,
}

/// The order in which [`Count`] gives its keys.
///
/// ```
/// use linemill::{Count, Input, Order};
///
/// for (order, first) in [(Order::Key, "fig"), (Order::Count, "pear")] {
///     let mut counts = Count::new().by(order).run([Input::reader(&b"pear\nfig\npear\n"[..])])?;
///     assert_eq!(counts.next().unwrap()?.key().as_bstr(), first);
/// }
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// By their bytes ascending.
    #[default]
    Key,
    /// By count descending, then by their bytes ascending.
    Count,
}

impl Default for Count {
    fn default() -> Self {
        let (key, resources) = (Key::unspecified(), Resources::default());
        Self { order: Order::Key, bounds: Bounds::ALL, key, resources }
    }
}

impl Count {
    /// A job for every key, in ascending order.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(Count::new().run([fruit])?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the order of [`Self::run`].
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let mut counts = Count::new().by(Order::Count).run([fruit])?;
    /// assert_eq!(counts.next().unwrap()?.key().as_bstr(), "pear");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn by(mut self, order: Order) -> Self {
        self.order = order;
        self
    }

    /// Leaves out the keys that occur less often than this, or whose sum is less.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let repeated: Vec<_> = Count::new().min_count(2).run([fruit])?.collect::<Result<_, _>>()?;
    /// assert!(matches!(&repeated[..], [only] if only.key().as_bstr() == "pear"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn min_count(mut self, count: u64) -> Self {
        self.bounds.min = count.into();
        self
    }

    /// Leaves out the keys that occur more often than this, or whose sum is more.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let rare: Vec<_> = Count::new().max_count(1).run([fruit])?.collect::<Result<_, _>>()?;
    /// assert!(matches!(&rare[..], [only] if only.key().as_bstr() == "fig"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn max_count(mut self, count: u64) -> Self {
        self.bounds.max = count.into();
        self
    }

    /// Sets how keys are taken from the input. By default, as the tallies among it were keyed.
    ///
    /// ```
    /// # use linemill::*;
    /// let line = Input::reader(&b"to be or not to be"[..]);
    /// assert_eq!(Count::new().key(Key::words()).totals([line])?.distinct, 4);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn key(mut self, key: Key) -> Self {
        self.key = key;
        self
    }

    /// Sets all resources, in place of any set before.
    ///
    /// ```
    /// # use linemill::*;
    /// let job = Count::new().resources(Resources::new().memory(64 << 20).threads(2));
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(job.run([fruit])?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn resources(mut self, resources: Resources) -> Self {
        self.resources = resources;
        self
    }

    /// Short for [`Resources::memory`].
    ///
    /// ```
    /// # use linemill::*;
    /// let job = Count::new().memory(64 << 20);
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(job.run([fruit])?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn memory(mut self, bytes: u64) -> Self {
        self.resources = self.resources.memory(bytes);
        self
    }

    /// Reads `inputs`, text and tallies, as one sequence of records and counts their keys.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let entries: Vec<_> = Count::new().run([fruit])?.collect::<Result<_, _>>()?;
    /// assert!(entries.iter().map(Entry::count).eq([1, 2]));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Invalid`](ErrorKind::Invalid) if the least count is above the most, or if a tally was
    /// keyed in another way than this job or another tally.
    pub fn run(&self, inputs: impl IntoIterator<Item = Input>) -> Result<Counts> {
        self.list(&Context::new(&self.resources)?, inputs.into_iter().map(Ok))?.into_counts()
    }

    /// Sums up the keys that [`Self::run`] would give.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let repeated = Count::new().min_count(2).totals([fruit])?;
    /// assert_eq!((repeated.distinct, repeated.records), (1, 2));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn totals(&self, inputs: impl IntoIterator<Item = Input>) -> Result<Totals> {
        self.totals_in(&Context::new(&self.resources)?, inputs.into_iter().map(Ok))
    }

    /// Writes a [`Tally`](crate::Tally) of `inputs` to `path`, which appears whole or not at all and
    /// may be one of them.
    ///
    /// ```
    /// # use linemill::*;
    /// # let directory = tempfile::tempdir().unwrap();
    /// # let path = directory.path().join("fruit.tally");
    /// Count::new().save([Input::reader(&b"fig\n"[..])], &path)?;
    /// Count::new().save([Input::path(&path), Input::reader(&b"fig\n"[..])], &path)?;
    /// assert_eq!(Tally::open(Input::path(&path), Resources::new())?.lookup("fig")?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Invalid`](ErrorKind::Invalid) if the job has a least or most count, since a tally has
    /// every key, or if its keys come from [`Key::function`].
    pub fn save(
        &self,
        inputs: impl IntoIterator<Item = Input>,
        path: impl AsRef<Path>,
    ) -> Result<()> {
        let (context, mut output) =
            (Context::new(&self.resources)?, OutputFile::create(path.as_ref())?);
        let identity = output.identity();
        let inputs = inputs.into_iter().map(|input| Ok(input.without([identity, None])));
        self.save_in(&context, inputs, |bytes| output.put(bytes))?;
        output.commit()
    }

    pub(crate) fn list(
        &self,
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<Listing> {
        let keys = self.open(context, inputs)?;
        match keys.plan.shape.has_sums {
            true => self.list_as(context, keys, Rows::SumsByKey),
            false => self.list_as(context, keys, Rows::ByKey),
        }
    }

    fn list_as<V: Measure>(
        &self,
        context: &Context,
        mut keys: KeyScan,
        by_key: fn(MergeInputs<V>, Bounds) -> Rows,
    ) -> Result<Listing> {
        let groups = group(context, &mut keys)?;
        let (shape, records) = (keys.plan.shape.clone(), keys.records());
        drop(keys);
        let rows = match self.order {
            Order::Key => by_key(groups.into_listed(context)?, self.bounds),
            Order::Count => {
                let query =
                    RankQuery { bounds: self.bounds, has_sums: shape.has_sums, ..RankQuery::ALL };
                Rows::ByCount(TopN::new(context, groups, query, 0)?.into_sorted(context)?)
            }
        };
        Ok(Listing { rows, shape, records, stats: None, threads: context.threads })
    }

    pub(crate) fn totals_in(
        &self,
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<Totals> {
        let mut keys = self.open(context, inputs)?;
        match keys.plan.shape.has_sums {
            true => Totals::of(context, group::<SumState>(context, &mut keys)?, self.bounds),
            false => Totals::of(context, group::<u64>(context, &mut keys)?, self.bounds),
        }
    }

    pub(crate) fn save_in(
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
        let keys = self.open(context, inputs)?;
        let has_sums = keys.plan.shape.has_sums;
        self.bounds.check_keeps_all(has_sums)?;
        if has_sums {
            save::<SumState>(context, keys, output)
        } else {
            save::<PositionedCount>(context, keys, output)
        }
    }

    pub(crate) fn spec(&self) -> JobSpec {
        let goal = if self.order == Order::Key { AnswerKind::ByKey } else { AnswerKind::ByCount };
        let query = RankQuery { bounds: self.bounds, ..RankQuery::ALL };
        JobSpec::new(goal, self.key.clone(), Role::Counted, query)
    }

    fn open(
        &self,
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<KeyScan> {
        self.bounds.check()?;
        let mut keys = KeyScan::open(context, inputs, &self.key, Role::Counted)?;
        keys.prepare(0)?;
        Ok(keys)
    }
}

fn group<V: Measure>(context: &Context, keys: &mut KeyScan) -> Result<Groups<V>> {
    let groups = count_all(keys)?;
    let (plan, reason) = match (groups.is_in_memory(), keys.counted.tally_bytes()) {
        (true, _) => ("table", "the keys fit in memory"),
        (false, 0) if context.checkpoint.is_some() => {
            ("runs", "a checkpoint saves the keys in runs")
        }
        (false, 0) => ("runs", "the keys did not fit in memory"),
        (false, _) => ("runs", "tallies are merged as they lie"),
    };
    context.monitor.note_plan(plan, reason);
    Ok(groups)
}

fn save<V: Measure>(
    context: &Context,
    mut keys: KeyScan,
    mut output: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    let groups = group::<V>(context, &mut keys)?;
    write_tally(context, groups, keys.key(), &PositionMap::new(keys.input.extents()), &mut output)
}

pub(super) fn write_tally<V: Measure>(
    context: &Context,
    groups: Groups<V>,
    key: &Key,
    positions: &PositionMap,
    output: &mut (dyn FnMut(&[u8]) -> Result<()> + Send),
) -> Result<()> {
    let sorted = groups.into_sorted(context, tally::WRITER_MEMORY)?;
    sorted.begin("save");
    let locate = |provisional| positions.locate(provisional);
    tally::write(context, sorted.into_merge()?, &key.options(), positions.span, locate, output)
}
