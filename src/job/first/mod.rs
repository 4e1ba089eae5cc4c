//! `first`: the earliest keys that occur exactly once.

mod singles;
mod strike;
#[cfg(test)]
mod tests;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use self::singles::SingleSource;
pub use self::singles::Singles;
use self::strike::strike;
use super::cluster::{AnswerKind, JobSpec};
use crate::agg::Amount;
use crate::context::{Context, Resources};
use crate::error::Result;
use crate::exec::aggregate::{count_all_after, has_counted_some};
use crate::exec::filter::{Filter, FilterOutputs, HashBuild};
use crate::exec::scan::KeyScan;
use crate::exec::top_n::{RankQuery, TopN};
use crate::group::{Groups, InsertionOrderTable};
use crate::input::{Input, Locator};
use crate::key::{Key, Role};
use crate::run::{Occurrence, RunSet};

/// Finds the earliest keys that occur exactly once, within a memory cap.
///
/// ```
/// use linemill::{First, Input, Key};
///
/// let line = Input::reader(&b"to be or not to be or"[..]);
/// let mut singles = First::new(1).key(Key::words()).run([line])?;
/// assert_eq!(singles.next().unwrap()?.key().as_bstr(), "not");
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct First {
    limit: u64,
    positions: bool,
    key: Key,
    resources: Resources,
}

impl First {
    /// A job for the first `limit` such keys. They need not fit in memory.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\nplum\nlime\n"[..]);
    /// assert_eq!(First::new(2).run([fruit])?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(limit: u64) -> Self {
        Self { limit, positions: false, key: Key::unspecified(), resources: Resources::default() }
    }

    /// Also finds the [`Position`] of each key. No input may then be a tally.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let fig = First::new(1).positions(true).run([fruit])?.next().unwrap()?;
    /// assert_eq!(fig.position().unwrap().line, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn positions(mut self, positions: bool) -> Self {
        self.positions = positions;
        self
    }

    /// Sets how keys are taken from the input. By default, as the tallies among it were keyed.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"Pear\nfig\npear\n"[..]);
    /// let job = First::new(1).key(Key::record().ignore_case(true));
    /// assert_eq!(job.run([fruit])?.next().unwrap()?.key().as_bstr(), "fig");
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
    /// let job = First::new(10).resources(Resources::new().memory(64 << 20).threads(2));
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(job.run([fruit])?.count(), 1);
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
    /// let job = First::new(10).memory(64 << 20);
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(job.run([fruit])?.count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn memory(mut self, bytes: u64) -> Self {
        self.resources = self.resources.memory(bytes);
        self
    }

    /// Reads `inputs`, text and tallies, as one sequence of records.
    ///
    /// ```
    /// # use linemill::*;
    /// let days = [&b"pear\nfig\n"[..], b"pear\n"].map(Input::reader);
    /// assert_eq!(First::new(1).run(days)?.next().unwrap()?.key().as_bstr(), "fig");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn run(&self, inputs: impl IntoIterator<Item = Input>) -> Result<Singles> {
        self.run_in(&Context::new(&self.resources)?, inputs.into_iter().map(Ok))
    }

    pub(crate) fn run_in(
        &self,
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<Singles> {
        let mut keys = KeyScan::open(context, inputs, &self.key, self.spec().role)?;
        keys.prepare(Filter::memory(context, &keys))?;
        let found =
            if self.limit == 0 { SingleSource::Nothing } else { self.search(context, &mut keys)? };
        context.monitor.begin("print", None);
        let (shape, locator) = (keys.plan.shape, self.positions.then(|| Locator::new(keys.input)));
        Ok(Singles { found, left: self.limit, locator, shape })
    }

    pub(crate) fn spec(&self) -> JobSpec {
        let role = if self.positions { Role::Located } else { Role::Ordered };
        let query = RankQuery { limit: self.limit, least: true, ..RankQuery::ALL };
        JobSpec::new(AnswerKind::First, self.key.clone(), role, query)
    }

    /// Holds a head of the input, and strikes out its keys as they come again. Those that survive
    /// are the earliest, so only if they are too few must the rest be grouped.
    fn search(&self, context: &Context, keys: &mut KeyScan) -> Result<SingleSource> {
        const TALLIES: &str = "tallies are merged as they lie";
        const SAVED: &str = "a checkpoint saves the keys in runs";
        if keys.counted.tally_bytes() > 0 || has_counted_some(context) {
            context
                .monitor
                .note_plan("runs", if has_counted_some(context) { SAVED } else { TALLIES });
            return self.group(context, keys, Vec::new());
        }
        let build = HashBuild::<Occurrence>::new(context, [&*keys])?;
        let filter = Filter { context, phase: "load", outputs: &mut FilterOutputs::default() };
        let is_full = AtomicBool::new(false);
        let fits = build.take(filter, keys, || is_full.store(true, Relaxed))?;
        let head = build.into_table();
        let into_runs = |head: InsertionOrderTable<_>| {
            head.into_run_set(context, |it| it).map(|run_set| vec![run_set])
        };
        if !fits && !is_full.into_inner() {
            context.monitor.note_plan("runs", SAVED);
            return self.group(context, keys, into_runs(head)?);
        }
        let struck = head.ticks(context)?;
        if !fits {
            strike(context, keys, &head, &struck)?;
        }
        let last_wanted = usize::try_from(self.limit - 1).unwrap_or(usize::MAX);
        let has_enough = || singles::survivors(&head, &struck, &mut 0).nth(last_wanted).is_some();
        // A tally from a pipe shows only once the text before it is read.
        let has_tallies = keys.counted.tally_bytes() > 0;
        if !has_tallies && (fits || has_enough()) {
            let (plan, reason) = if fits {
                ("table", "the keys fit in memory")
            } else {
                ("head", "enough of the keys that fit in memory never repeat")
            };
            context.monitor.note_plan(plan, reason);
            return Ok(SingleSource::InHead { head, struck, cursor: 0 });
        }
        let too_few = "too few of the keys that fit in memory never repeat";
        context.monitor.note_plan("runs", if has_tallies { TALLIES } else { too_few });
        drop(struck);
        self.group(context, keys, into_runs(head)?)
    }

    fn group(
        &self,
        context: &Context,
        keys: &mut KeyScan,
        head: Vec<RunSet<Occurrence>>,
    ) -> Result<SingleSource> {
        let groups = count_all_after(keys, head)?;
        // The merge keeps its memory while positions are looked for, and that decodes again.
        let _decoder = context.budget.lease(if self.positions {
            keys.input.file_decoder_memory()
        } else {
            0
        })?;
        SingleSource::of(rank_singles(context, groups, self.spec().query)?.into_sorted(context)?)
    }
}

/// The keys that never repeat, by their positions.
pub(super) fn rank_singles(
    context: &Context,
    groups: Groups<Occurrence>,
    query: RankQuery,
) -> Result<TopN> {
    let position_if_single = |key: Occurrence| (!key.repeats()).then(|| Amount::Count(key.place()));
    TopN::by(context, groups, query, 0, position_if_single)
}
