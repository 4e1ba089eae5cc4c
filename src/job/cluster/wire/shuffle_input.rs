//! All that a step has been sent, and the check that no part of it is missing or there twice.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::entries::{FrameDecoder, FrameEncoder};
use super::frame::{FrameKind, FrameReader, FrameWriter, damaged, decode, encode};
use crate::agg::ColumnStats;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::group::Groups;
use crate::input::{FileSplit, InputNotice, SourceExtent};
use crate::job::cluster::ClusterStep;
use crate::job::cluster::step::proof::add_counters;
use crate::job::count::Totals;
use crate::key::SourceLabel;
use crate::notice::{Message, Notice};
use crate::run::{RunSet, Value};
use crate::sieve::WideSieve;
use crate::sys::memory::budget::Lease;

/// What one scan has read. The report reaches the last step unchanged.
#[derive(Serialize, Deserialize)]
pub struct ScanReport {
    pub task: u32,
    pub records: u64,
    pub digest: u64,
    pub sources: Vec<SourceReport>,
    pub skip_state: Option<Vec<u8>>,
    pub notices: Vec<Message>,
    pub input_notices: BTreeMap<Notice, InputNotice>,
}

#[derive(Serialize, Deserialize)]
pub struct SourceReport {
    /// The split that was read, or `None` for text that the task brought.
    pub split: Option<FileSplit>,
    pub label: SourceLabel,
    pub extent: SourceExtent,
}

/// Figures that add up from step to step.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct StepTotals {
    /// The entries and sieves that were sent, less those that have arrived.
    pub in_transit: i64,
    /// The statistics of the keys that merges have seen, whether they were sent on or not.
    pub stats: ColumnStats,
    pub totals: (u64, u64, u64),
}

impl StepTotals {
    fn add(&mut self, other: Self) {
        self.in_transit += other.in_transit;
        self.stats = self.stats.join(other.stats);
        self.add_totals(other.totals());
    }

    pub fn totals(&self) -> Totals {
        let (records, distinct, once) = self.totals;
        Totals { records, distinct, once }
    }

    pub fn add_totals(&mut self, more: Totals) {
        let Totals { records, distinct, once } = self.totals().plus(more);
        self.totals = (records, distinct, once);
    }
}

/// The reports and totals that a step has received. The entries go to runs instead.
#[derive(Default)]
pub struct ShuffleInput {
    pub reports: Vec<ScanReport>,
    pub totals: StepTotals,
    leases: Vec<Lease>,
    /// Memory that is set aside for sending keys on, since a top N takes all the memory that is free.
    pub encoder_room: Option<Lease>,
}

impl ShuffleInput {
    pub fn of(report: ScanReport) -> Self {
        Self { reports: vec![report], ..Self::default() }
    }

    /// Ends a step's output with the reports and totals. `sent` is the number of entries and sieves that the step sent.
    pub fn forward(mut self, mut out: FrameWriter, shard: u32, sent: u64) -> Result<()> {
        for report in &self.reports {
            out.send(shard, FrameKind::Report, &[&encode(report)])?;
        }
        self.totals.in_transit += sent as i64;
        out.send(shard, FrameKind::StepTotals, &[&encode(&self.totals)])?;
        out.finish()
    }

    pub fn records(&self) -> u64 {
        self.reports.iter().map(|report| report.records).fold(0, u64::saturating_add)
    }

    pub fn digest(&self) -> u64 {
        self.reports.iter().map(|report| report.digest).fold(0, u64::wrapping_add)
    }

    /// Reads on to the next frame of entries, and returns whether there is one.
    fn read_until_entries(
        &mut self,
        context: &Context,
        frames: &mut FrameReader,
        sieve: Option<&WideSieve>,
    ) -> Result<bool> {
        while let Some(kind) = frames.next(context)? {
            match (kind, sieve) {
                (FrameKind::Entries, _) => return Ok(true),
                (FrameKind::StepTotals, _) => self.totals.add(decode(context, frames.payload())?.0),
                (FrameKind::Report, _) => {
                    let (report, lease) = decode(context, frames.payload())?;
                    self.reports.push(report);
                    self.leases.push(lease);
                }
                (FrameKind::Counters, Some(sieve)) => {
                    add_counters(sieve, frames.payload())?;
                    self.totals.in_transit -= 1;
                }
                _ => return Err(damaged()),
            }
        }
        self.reports.sort_by_key(|report| report.task);
        Ok(false)
    }
}

impl ClusterStep {
    /// Reads all frames. Each ascending stretch of entries becomes a run, and counters are added to `sieve`.
    pub fn receive<V: Value>(
        &mut self,
        sieve: Option<&WideSieve>,
    ) -> Result<(Groups<V>, ShuffleInput)> {
        let (context, frames, mut received) =
            (&self.context, &mut self.frames, ShuffleInput::default());
        let (mut run_set, mut decoder) = (RunSet::new(context), FrameDecoder::new(context)?);
        let mut place = None;
        let mut advance = |decoder: &mut FrameDecoder| {
            let at = match &mut place {
                Some(at) if *at < frames.payload().len() => at,
                _ if received.read_until_entries(context, frames, sieve)? => {
                    decoder.prepare(context, frames.payload())?;
                    place.insert(0)
                }
                _ => return Ok(None),
            };
            received.totals.in_transit -= 1;
            decoder.take::<V>(frames.payload(), at).map(Some)
        };
        let mut next = advance(&mut decoder)?;
        while next.is_some() {
            decoder.ascends = true;
            run_set.write_run(context, |writer| {
                while let Some(value) = next.filter(|_| decoder.ascends) {
                    writer.push(decoder.key(), value)?;
                    next = advance(&mut decoder)?;
                }
                Ok(())
            })?;
        }
        drop(decoder);
        received.encoder_room = Some(context.budget.lease(FrameEncoder::memory(context, 1))?);
        Ok((Groups::new(context, Vec::new())?.preceded_by(context, vec![run_set])?, received))
    }

    /// Fails unless the work of every task has arrived exactly once, and the input is the same as in any earlier pass.
    pub fn check_whole(&self, received: &ShuffleInput) -> Result<()> {
        let is_whole = received.totals.in_transit == 0
            && received.reports.is_sorted_by(|one, next| one.task < next.task)
            && self.job.extent.is_none_or(|extent| extent.tasks as usize == received.reports.len());
        if !is_whole {
            let message = "cannot finish the job: the work of a task is missing or came twice; \
                see that the input stays the same while it runs, and run it again";
            return Err(Error::new(ErrorKind::Corrupt, message));
        }
        if self.job.digest.is_some_and(|earlier| earlier != received.digest()) {
            let message = "cannot read the input: it changed during the job; run again on a copy";
            return Err(Error::new(ErrorKind::Changed, message));
        }
        Ok(())
    }
}
