//! `first`: the earliest keys that occur exactly once.

mod position;
mod rows;
mod strike;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

pub use self::position::Position;
pub use self::rows::SingleRows;
use self::rows::SingleSource;
use self::strike::strike;
use super::identity::JobIdentity;
use crate::agg::{Amount, Occurrence};
use crate::context::Context;
use crate::error::Result;
use crate::exec::aggregate::{KeyOrder, count_all_after, has_counted_some};
use crate::exec::filter::{Filter, FilterOutputs, HashBuild};
use crate::exec::scan::KeyScan;
use crate::exec::top_n::{RankQuery, TopN};
use crate::group::{Arena, Groups};
use crate::input::{Input, Locator};
use crate::key::{Key, Needs};

/// All that the answer of `first` depends on, apart from its input.
#[derive(Clone, Debug)]
pub struct FirstSpec {
    pub limit: u64,
    pub positions: bool,
    pub key: Key,
}

impl FirstSpec {
    pub fn run(
        &self,
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<SingleRows> {
        let mut keys = KeyScan::open(context, inputs, &self.key, self.needs())?;
        keys.prepare(Filter::memory(context, &keys))?;
        let found =
            if self.limit == 0 { SingleSource::Nothing } else { self.search(context, &mut keys)? };
        context.monitor.begin("print", None);
        let (shape, locator) = (keys.plan.shape, self.positions.then(|| Locator::new(keys.input)));
        Ok(SingleRows { found, left: self.limit, locator, shape })
    }

    pub fn needs(&self) -> Needs {
        if self.positions { Needs::LOCATED } else { Needs::ORDERED }
    }

    /// Returns the query that ranks keys by their positions.
    pub fn query(&self) -> RankQuery {
        RankQuery { limit: self.limit, least: true, ..RankQuery::ALL }
    }

    #[deny(unused_variables)]
    pub fn identity(&self) -> JobIdentity {
        let Self { limit, positions, key } = self;
        JobIdentity::of("first").values("-n", [limit]).switch("--position", *positions).key(key)
    }

    /// Holds the keys of the input's start, and strikes them out as they come again. The keys that survive are the
    /// earliest, so the rest of the input must be grouped only if too few survive.
    fn search(&self, context: &Context, keys: &mut KeyScan) -> Result<SingleSource> {
        const TALLIES: &str = "tallies are merged as they lie";
        const SAVED: &str = "a checkpoint saves the keys in runs";
        if keys.counted.tally_bytes() > 0 || has_counted_some(context) {
            context
                .monitor
                .note_plan("runs", if has_counted_some(context) { SAVED } else { TALLIES });
            return self.group(context, keys, None);
        }
        if keys.plan.may_share_positions() {
            context
                .monitor
                .note_plan("runs", "only a sort orders the tokens of a field with steps");
            return self.group(context, keys, None);
        }
        let build = HashBuild::<Occurrence>::new(context, [&*keys])?;
        let filter = Filter { context, phase: "load", outputs: &mut FilterOutputs::default() };
        let misfit = OnceLock::new();
        let fits = build.take(filter, keys, |position| _ = misfit.set(position))?;
        let (mut head, misfit) = (build.into_table(), misfit.into_inner());
        // The record that did not fit is read again, so its new keys must go. Its other keys repeat in any case.
        let dropped = misfit
            .filter(|_| keys.plan.tokens.is_some())
            .map_or(0, |position| head.truncate(|first| first.place() < position));
        if !fits && misfit.is_none() {
            context.monitor.note_plan("runs", SAVED);
            return self.group(context, keys, Some(head.into_arena()));
        }
        let struck = head.ticks(context)?;
        if !fits {
            strike(context, keys, &head, &struck, dropped)?;
        }
        let last_wanted = usize::try_from(self.limit - 1).unwrap_or(usize::MAX);
        let has_enough = || rows::survivors(&head, &struck, &mut 0).nth(last_wanted).is_some();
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
        self.group(context, keys, Some(head.into_arena()))
    }

    fn group(
        &self,
        context: &Context,
        keys: &mut KeyScan,
        head: Option<Arena<Occurrence>>,
    ) -> Result<SingleSource> {
        let groups = count_all_after(keys, KeyOrder::Any, head)?;
        if groups.is_partitioned() {
            context.monitor.update_stats(|stats| stats.plan = groups.plan_name());
        }
        // The merge keeps its memory while positions are looked up, and that lookup decodes the files again.
        let _decoder = context.budget.lease(if self.positions {
            keys.input.file_decoder_memory()
        } else {
            0
        })?;
        SingleSource::of(rank_singles(context, groups, self.query())?.into_sorted(context)?)
    }
}

/// Ranks the keys that never repeat by their positions.
pub(super) fn rank_singles(
    context: &Context,
    groups: Groups<Occurrence>,
    query: RankQuery,
) -> Result<TopN> {
    let position_if_single = |key: Occurrence| (!key.repeats()).then(|| Amount::Count(key.place()));
    TopN::by(context, groups, query, 0, position_if_single)
}
