//! The skip log, which counts the records that gave no key or call for a notice.
//!
//! Blocks come in any order, and again in each pass. The skip log takes each byte of a source once and
//! in order, so its counts and line numbers depend on neither the plan nor the threads.

pub mod findings;
mod members;
pub mod report;
mod state;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use self::findings::{BadRecord, BlockReport, FirstRecord, SourceFit, Symptom};
use self::members::MemberLog;
use self::state::{SkipState, SourceSummary};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::input::{BlockOrigin, StreamedMember};
use crate::message::wording::{Audience, naming_flags};
use crate::notice::{Notice, Notifier};
use crate::sys::memory::budget::Lease;

pub struct SkipLog {
    state: Mutex<SkipQueue>,
    /// Whether a record without a key is an error.
    is_strict: bool,
    /// The number of records that the conditions have dropped unread.
    pub ruled_out: u64,
    notifier: Notifier,
    _lease: Lease,
}

struct SkipQueue {
    skip_state: SkipState,
    /// The block reports that wait for earlier blocks, by source and start offset.
    waiting: BTreeMap<(usize, u64), WaitingReport>,
}

struct WaitingReport {
    /// The offset at which the block ends.
    end: u64,
    report: BlockReport,
    member: Option<Arc<StreamedMember>>,
}

impl SkipLog {
    pub fn new(context: &Context, sources: usize, is_strict: bool) -> Result<Self> {
        let _lease = context.budget.lease(sources * size_of::<SourceSummary>())?;
        let state =
            Mutex::new(SkipQueue { skip_state: SkipState::new(sources), waiting: BTreeMap::new() });
        Ok(Self { state, is_strict, ruled_out: 0, notifier: context.notifier.clone(), _lease })
    }

    /// Continues from the skip state of the checkpoint, if there is one. Returns `None` if the checkpoint has progress
    /// but no skip state, since the log could then never be complete.
    pub fn resume(context: &Context, sources: usize, is_strict: bool) -> Result<Option<Self>> {
        let mut skip_log = Self::new(context, sources, is_strict)?;
        let Some(checkpoint) = &context.checkpoint else { return Ok(Some(skip_log)) };
        let saved = checkpoint.skip_log();
        if saved.is_empty() {
            return Ok((!checkpoint.has_progress()).then_some(skip_log));
        }
        skip_log.state.get_mut().skip_state =
            SkipState::decode(&saved, sources).ok_or_else(|| context.run_space().damaged())?;
        Ok(Some(skip_log))
    }

    /// Hands the state to the checkpoint, if there is one. No block may be being read.
    pub fn save(&self, context: &Context) {
        if let Some(checkpoint) = &context.checkpoint {
            // Only the command keeps checkpoints, and they store its wording as plain text.
            self.state.lock().skip_state.word_for(Audience::Command);
            checkpoint.set_skip_log(self.encode());
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        self.state.lock().skip_state.encode()
    }

    /// Adds the encoded skip state of the text that comes next. `sources` maps its source numbers to this log's.
    pub fn append(&mut self, encoded: &[u8], sources: &[usize]) -> Option<()> {
        self.state.get_mut().skip_state.append(SkipState::decode(encoded, sources.len())?, sources)
    }

    pub(super) fn into_skip_state(self) -> SkipState {
        self.state.into_inner().skip_state
    }

    /// Returns how many of a block's `length` bytes have been entered before.
    pub(super) fn known(&self, origin: BlockOrigin, length: usize) -> usize {
        let known = self.state.lock().skip_state.summaries[origin.index].bytes;
        known.saturating_sub(origin.before).min(length as u64) as usize
    }

    /// Returns whether the first record of a source has a tab, or `None` if that record has not been entered.
    pub(super) fn starts_with_tab(&self, origin: BlockOrigin) -> Option<bool> {
        let summary = &self.state.lock().skip_state.summaries[origin.index];
        summary.starts_with_tab.filter(|_| summary.bytes > origin.start())
    }

    /// Enters the report for the range `within` of a block. Fails at the source's first fault, once all the text before
    /// that fault is entered.
    pub(super) fn enter(
        &self,
        origin: BlockOrigin,
        within: Range<usize>,
        report: BlockReport,
    ) -> Result<()> {
        let (SkipQueue { skip_state, waiting }, index) = (&mut *self.state.lock(), origin.index);
        let [start, end] = [within.start, within.end].map(|offset| origin.before + offset as u64);
        waiting
            .insert((index, start), WaitingReport { end, report, member: origin.member.cloned() });
        while let Some(WaitingReport { end, mut report, member }) =
            waiting.remove(&(index, skip_state.summaries[index].bytes))
        {
            let (summary, origin) =
                (&mut skip_state.summaries[index], origin.within(member.as_ref()));
            if let Some(member) = member.as_ref().filter(|it| it.start == summary.bytes) {
                skip_state.members.begin(index, member, summary.lines + 1);
                summary.starts_with_tab = None;
            }
            if let Some(first_record) =
                report.first_record.take().filter(|_| summary.starts_with_tab.is_none())
            {
                summary.starts_with_tab = Some(accept(origin, first_record)?);
            }
            if summary.starts_with_tab != Some(true) {
                report
                    .findings
                    .retain(|(symptom, _)| *symptom != Symptom::Notice(Notice::TabsDiffer));
            }
            let firsts = report.findings.iter_mut().map(|(_, finding)| &mut finding.first);
            for bad_record in
                firsts.chain(report.fault.iter_mut().map(|(_, bad_record)| bad_record))
            {
                bad_record.line +=
                    summary.lines + 1 + if member.is_none() { origin.header.lines } else { 0 };
            }
            self.check(origin, &report, &skip_state.members)?;
            (summary.bytes, summary.lines) = (end, summary.lines + report.lines);
            let fit = fit(&report);
            skip_state.members.improve(index, &fit);
            if fit.rank() > summary.fit.rank() {
                skip_state.members.keep_label(index);
            }
            summary.fit.improve(fit);
            skip_state.has_keys |= report.has_keys;
            report
                .findings
                .into_iter()
                .for_each(|(symptom, finding)| skip_state.add(symptom, finding));
        }
        Ok(())
    }

    /// Fails at the earliest record that is a fault, or that strictness makes one.
    fn check(
        &self,
        BlockOrigin { index, name, header, .. }: BlockOrigin,
        report: &BlockReport,
        members: &MemberLog,
    ) -> Result<()> {
        let is_denied = |symptom: Symptom| match symptom {
            Symptom::Notice(_) => self.notifier.is_strict,
            symptom => self.is_strict && symptom.is_keyless(),
        };
        let denied = report.findings.iter().filter(|(symptom, _)| is_denied(*symptom));
        let denied = denied.map(|(symptom, finding)| (Ok(*symptom), &finding.first));
        let fault = report.fault.iter().map(|(kind, bad_record)| (Err(*kind), bad_record));
        let earliest =
            fault.chain(denied).min_by_key(|(cause, bad_record)| (bad_record.line, cause.ok()));
        let Some((cause, BadRecord { line, why, .. })) = earliest else { return Ok(()) };
        let line = members.cite(index, *line).map_or(*line, |(_, own)| own)
            + header.skipped_lines(name)?;
        let place = format!("line {line} of {name}: {why}");
        let outcome = match cause {
            Ok(Symptom::Notice(notice)) => self.notifier.give(notice.about(place)),
            Ok(_) => {
                let remedy = naming_flags("correct it, or leave out --strict to go on without it");
                Err(Error::new(ErrorKind::Invalid, format!("cannot use {place}; {remedy}")))
            }
            Err(kind) => Err(Error::new(kind, format!("cannot use {place}"))),
        };
        outcome.map_err(|error| error.in_file(name.path()).in_line(line))
    }
}

/// Checks a source by the first record that this task has of it. Returns whether the source's first record has a tab.
fn accept(
    BlockOrigin { name, header, .. }: BlockOrigin,
    first_record: FirstRecord,
) -> Result<bool> {
    match (&header.skipped, first_record.objection) {
        (Some(skipped), _) => Ok(skipped.starts_with_tab(name)?.unwrap_or(first_record.has_tab)),
        (None, Some(objection)) => Err(name.refuse(ErrorKind::Invalid, objection)),
        (None, None) => Ok(first_record.has_tab),
    }
}

fn fit(report: &BlockReport) -> SourceFit {
    let mut best = if report.has_keys { SourceFit::Sound } else { SourceFit::NoRecords };
    for (symptom, finding) in &report.findings {
        best.improve(match symptom {
            Symptom::Unsound => SourceFit::Unsound(finding.first.clone().into()),
            Symptom::Lacking => SourceFit::Lacking(finding.first.clone().into()),
            Symptom::Empty | Symptom::Dropped(_) => SourceFit::Sound,
            _ => SourceFit::NoRecords,
        });
    }
    best
}
