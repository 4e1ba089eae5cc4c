//! The last step: one more merge gives what the job would have given on one machine.

use std::collections::BTreeSet;

use super::part::open_splits;
use crate::agg::{Measure, with_state};
use crate::error::Result;
use crate::exec::scan::KeyScan;
use crate::exec::top_n::{RankedKeys, RankedRows};
use crate::group::Groups;
use crate::input::{FileSplit, InputNotices, Locator, PositionMap, tally_overflow};
use crate::job::cluster::wire::frame;
use crate::job::cluster::wire::shuffle_input::{ShuffleInput, SourceReport};
use crate::job::cluster::{AnswerKind, ClusterStep, JobSpec};
use crate::job::count::{
    Listing, Order, PositionedListing, Rows, Totals, rows_by_key, write_tally,
};
use crate::job::first::SingleRows;
use crate::key::SkipLog;
use crate::run::Value;
use crate::tally::COUNT_LIMIT;

pub enum ClusterAnswer {
    Ranking(RankedRows),
    Singles(Box<SingleRows>),
    Listing(Listing),
    Totals(Totals),
    /// The tally has been written, and there is nothing to print.
    Saved,
}

/// Which frames the last step is given.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// The frames are those of all merges.
    Whole,
    /// The frames are those that the scans sent to one shard, whose keys are to be listed.
    Shard,
}

/// Runs the last step. If the answer is a tally, its bytes go to `save`.
pub fn run_answer(
    mut step: ClusterStep,
    scope: Scope,
    save: &mut (dyn FnMut(&[u8]) -> Result<()> + Send),
) -> Result<ClusterAnswer> {
    let aggregation = step.spec.query.aggregation;
    match step.spec.kind {
        AnswerKind::ByKey => with_state!(aggregation, V => list::<V>(&mut step, scope)),
        AnswerKind::Positioned { order, is_shown } => {
            with_state!(positioned aggregation, V => list_positioned::<V>(&mut step, order, is_shown))
        }
        AnswerKind::Tally => {
            with_state!(positioned aggregation, V => save_tally::<V>(&mut step, save))
        }
        AnswerKind::Totals => {
            Ok(ClusterAnswer::Totals(gather::<()>(&mut step, scope)?.1.totals.totals()))
        }
        AnswerKind::Top | AnswerKind::ByCount | AnswerKind::First => rank(&mut step),
    }
}

fn gather<V: Value>(step: &mut ClusterStep, scope: Scope) -> Result<(Groups<V>, ShuffleInput)> {
    let (groups, received) = step.receive(None)?;
    if scope == Scope::Whole {
        step.check_whole(&received)?;
    }
    if received.records() >= COUNT_LIMIT {
        return Err(tally_overflow());
    }
    give_notices(step, &received).map(|()| (groups, received))
}

/// Gives each of the tasks' notices once, with lines numbered from the start of their files.
fn give_notices(step: &ClusterStep, received: &ShuffleInput) -> Result<()> {
    let notices = BTreeSet::from_iter(received.reports.iter().flat_map(|report| &report.notices));
    let mut notices = step.job.notices.iter().chain(notices);
    notices.try_for_each(|message| step.context.notifier.give(message.clone()))?;
    let file_of = |source: &SourceReport| source.split.as_ref().map_or(0, |split| split.file);
    let mut files = Vec::from_iter(sources(received));
    files.dedup_by_key(|source| file_of(source));
    let (mut skip_log, input_notices) =
        (SkipLog::new(&step.context, files.len(), false)?, InputNotices::default());
    for report in &received.reports {
        let files = Vec::from_iter(report.sources.iter().map(file_of));
        input_notices.append(&report.input_notices, &files).ok_or_else(frame::damaged)?;
        if let Some(skip_state) = &report.skip_state {
            skip_log.append(skip_state, &files).ok_or_else(frame::damaged)?;
        }
    }
    input_notices.report(&step.context)?;
    skip_log.close(&step.context, &step.key_plan, step.job.has_tallies, &|file| {
        files[file].label.clone()
    })
}

fn list<V: Measure>(step: &mut ClusterStep, scope: Scope) -> Result<ClusterAnswer> {
    let (groups, received) = gather::<V>(step, scope)?;
    let rows = rows_by_key(&step.context, groups, step.spec.query.bounds)?;
    Ok(listing(step, rows, &received))
}

fn list_positioned<V: Measure>(
    step: &mut ClusterStep,
    order: Order,
    is_shown: bool,
) -> Result<ClusterAnswer> {
    let (groups, received) = gather::<V>(step, Scope::Whole)?;
    let shown = is_shown.then(|| PositionMap::new(sources(&received).map(|source| source.extent)));
    let (query, shape, records) =
        (step.spec.query, step.key_plan.shape.clone(), received.records());
    let listing =
        PositionedListing { order, query, shown, shape, records }.of(&step.context, groups)?;
    // The merges have seen the keys outside the bounds too.
    Ok(ClusterAnswer::Listing(Listing { stats: Some(received.totals.stats), ..listing }))
}

fn listing(step: &ClusterStep, rows: Box<dyn Rows>, received: &ShuffleInput) -> ClusterAnswer {
    let (shape, stats) = (step.key_plan.shape.clone(), Some(received.totals.stats));
    let (records, threads) = (received.records(), step.context.threads);
    ClusterAnswer::Listing(Listing { rows, shape, records, stats, threads })
}

fn save_tally<V: Measure>(
    step: &mut ClusterStep,
    output: &mut (dyn FnMut(&[u8]) -> Result<()> + Send),
) -> Result<ClusterAnswer> {
    let (groups, received) = gather::<V>(step, Scope::Whole)?;
    let positions = PositionMap::new(sources(&received).map(|source| source.extent));
    let key = &step.spec.key;
    write_tally(&step.context, groups, key, &positions, true, output)?;
    Ok(ClusterAnswer::Saved)
}

fn rank(step: &mut ClusterStep) -> Result<ClusterAnswer> {
    let (groups, received) = gather::<()>(step, Scope::Whole)?;
    let (context, shape) = (&step.context, &step.key_plan.shape);
    let JobSpec { kind, needs, query, .. } = step.spec;
    let located = needs.locates.then(|| reopen(step, &received)).transpose()?;
    let decoder_memory = located.as_ref().map_or(0, |keys| keys.input.file_decoder_memory());
    let _decoder = context.budget.lease(decoder_memory)?;
    let ranked = RankedKeys {
        sorted: groups.into_output_merge(context)?,
        query,
        stats: received.totals.stats,
    };
    Ok(match kind {
        AnswerKind::Top => {
            ranked.stats.check_rankable()?;
            ClusterAnswer::Ranking(RankedRows::of(ranked, received.records(), shape)?)
        }
        AnswerKind::First => {
            let locator = located.map(|keys| Locator::new(keys.input));
            ClusterAnswer::Singles(Box::new(SingleRows::of(ranked, locator, shape)?))
        }
        _ => listing(step, Box::new(ranked), &received),
    })
}

/// Opens the whole input again, so that the lines before each key of the answer can be counted.
fn reopen(step: &ClusterStep, received: &ShuffleInput) -> Result<KeyScan> {
    let mut files = Vec::from_iter(sources(received).filter_map(|source| source.split.clone()));
    files.dedup_by_key(|split| split.file);
    let files = Vec::from_iter(files.into_iter().map(FileSplit::into_whole_file));
    open_splits(&step.context, &step.spec, &files)
}

/// Returns the sources of all tasks, in input order.
fn sources(received: &ShuffleInput) -> impl Iterator<Item = &SourceReport> {
    received.reports.iter().flat_map(|report| &report.sources)
}
