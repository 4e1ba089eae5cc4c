//! The last step: one more merge gives what the job would have given on one machine.

use std::collections::BTreeSet;

use super::part::open_splits;
use crate::agg::Bounds;
use crate::error::Result;
use crate::exec::scan::KeyScan;
use crate::exec::top_n::RankedKeys;
use crate::group::Groups;
use crate::input::{FileSplit, InputNotices, Locator, PositionMap, too_much};
use crate::job::cluster::wire::frame;
use crate::job::cluster::wire::shuffle_input::{ShuffleInput, SourceReport};
use crate::job::cluster::{AnswerKind, ClusterStep, JobSpec};
use crate::job::count::{Listing, Rows, Totals, write_tally};
use crate::job::first::Singles;
use crate::job::top::Ranking;
use crate::key::{Role, SkipLog};
use crate::run::{Measure, MergeInputs, PositionedCount, SumState, Value};
use crate::tally::COUNT_LIMIT;

pub enum ClusterAnswer {
    Ranking(Ranking),
    Singles(Box<Singles>),
    Listing(Listing),
    Totals(Totals),
    /// The tally is written.
    Saved,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// The frames are those of all merges.
    Whole,
    /// They are those that the scans sent to one shard, whose keys are to be listed.
    Shard,
}

impl ClusterStep {
    pub fn answer(
        mut self,
        scope: Scope,
        save: &mut (dyn FnMut(&[u8]) -> Result<()> + Send),
    ) -> Result<ClusterAnswer> {
        match (self.spec.kind, self.spec.query.has_sums) {
            (AnswerKind::ByKey, true) => self.list(scope, Rows::SumsByKey),
            (AnswerKind::ByKey, false) => self.list(scope, Rows::ByKey),
            (AnswerKind::Tally, true) => self.save::<SumState>(save),
            (AnswerKind::Tally, false) => self.save::<PositionedCount>(save),
            (AnswerKind::Totals, _) => {
                Ok(ClusterAnswer::Totals(self.gather::<()>(scope)?.1.totals.totals()))
            }
            (AnswerKind::Top | AnswerKind::ByCount | AnswerKind::First, _) => self.rank(),
        }
    }

    fn gather<V: Value>(&mut self, scope: Scope) -> Result<(Groups<V>, ShuffleInput)> {
        let (groups, received) = self.receive(None)?;
        if scope == Scope::Whole {
            self.check_whole(&received)?;
        }
        if received.records() >= COUNT_LIMIT {
            return Err(too_much());
        }
        self.close_skip_state(&received).map(|()| (groups, received))
    }

    /// Says once what the tasks have to say, with lines numbered from the start of their files.
    fn close_skip_state(&self, received: &ShuffleInput) -> Result<()> {
        let notices =
            BTreeSet::from_iter(received.reports.iter().flat_map(|report| &report.notices));
        let mut notices = self.job.notices.iter().chain(notices);
        notices.try_for_each(|message| self.context.notifier.give(message.clone()))?;
        let file_of = |source: &SourceReport| source.split.as_ref().map_or(0, |split| split.file);
        let mut files = Vec::from_iter(sources(received));
        files.dedup_by_key(|source| file_of(source));
        let (mut skip_log, input_notices) =
            (SkipLog::new(&self.context, files.len(), false)?, InputNotices::default());
        for report in &received.reports {
            let files = Vec::from_iter(report.sources.iter().map(file_of));
            input_notices.append(&report.input_notices, &files).ok_or_else(frame::damaged)?;
            if let Some(skip_state) = &report.skip_state {
                skip_log.append(skip_state, &files).ok_or_else(frame::damaged)?;
            }
        }
        input_notices.report(&self.context)?;
        skip_log.close(&self.context, &self.key_plan, self.job.has_tallies, &|file| {
            files[file].label.clone()
        })
    }

    fn list<V: Measure>(
        &mut self,
        scope: Scope,
        by_key: fn(MergeInputs<V>, Bounds) -> Rows,
    ) -> Result<ClusterAnswer> {
        let (groups, received) = self.gather(scope)?;
        let rows = by_key(groups.into_listed(&self.context)?, self.spec.query.bounds);
        Ok(self.listing(rows, &received))
    }

    fn listing(&self, rows: Rows, received: &ShuffleInput) -> ClusterAnswer {
        let (shape, stats) = (self.key_plan.shape.clone(), Some(received.totals.stats));
        let (records, threads) = (received.records(), self.context.threads);
        ClusterAnswer::Listing(Listing { rows, shape, records, stats, threads })
    }

    fn save<V: Measure>(
        &mut self,
        output: &mut (dyn FnMut(&[u8]) -> Result<()> + Send),
    ) -> Result<ClusterAnswer> {
        let (groups, received) = self.gather::<V>(Scope::Whole)?;
        let positions = PositionMap::new(sources(&received).map(|source| source.extent));
        let key = &self.spec.key;
        write_tally(&self.context, groups, key, &positions, output)?;
        Ok(ClusterAnswer::Saved)
    }

    fn rank(&mut self) -> Result<ClusterAnswer> {
        let (groups, received) = self.gather::<()>(Scope::Whole)?;
        let (context, shape) = (&self.context, &self.key_plan.shape);
        let JobSpec { kind, role, query, .. } = self.spec;
        let located = (role == Role::Located).then(|| self.reopen(&received)).transpose()?;
        let decoder_memory = located.as_ref().map_or(0, |keys| keys.input.file_decoder_memory());
        let _decoder = context.budget.lease(decoder_memory)?;
        let ranked = RankedKeys {
            sorted: groups.into_listed(context)?,
            query,
            stats: received.totals.stats,
        };
        Ok(match kind {
            AnswerKind::Top => {
                ranked.stats.check_rankable()?;
                ClusterAnswer::Ranking(Ranking::of(ranked, received.records(), shape)?)
            }
            AnswerKind::First => {
                let locator = located.map(|keys| Locator::new(keys.input));
                ClusterAnswer::Singles(Box::new(Singles::of(ranked, locator, shape)?))
            }
            _ => self.listing(Rows::ByCount(ranked), &received),
        })
    }

    /// The whole input, to count its lines up to the answer.
    fn reopen(&self, received: &ShuffleInput) -> Result<KeyScan> {
        let mut files = Vec::from_iter(sources(received).filter_map(|source| source.split.clone()));
        files.dedup_by_key(|split| split.file);
        let files = Vec::from_iter(files.into_iter().map(FileSplit::into_whole_file));
        open_splits(&self.context, &self.spec, &files)
    }
}

/// In input order.
fn sources(received: &ShuffleInput) -> impl Iterator<Item = &SourceReport> {
    received.reports.iter().flat_map(|report| &report.sources)
}
