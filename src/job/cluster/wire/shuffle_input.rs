//! All that a step has been sent, and the check that no part of it is missing or there twice.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::entries::{Packer, Unpacker};
use super::frame::{FrameReader, FrameWriter, Kind, damaged, decode, encode};
use crate::agg::Scale;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::group::Groups;
use crate::input::{Oddity, Piece};
use crate::job::cluster::Step;
use crate::job::cluster::step::proof::add_counters;
use crate::job::count::Totals;
use crate::key::Label;
use crate::notice::{Message, Notice};
use crate::run::{Pile, Value};
use crate::sieve::WideSieve;
use crate::sys::memory::budget::Lease;

/// What a scan has read. It reaches the last step unchanged.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub task: u32,
    pub records: u64,
    pub digest: u64,
    pub sources: Vec<Source>,
    pub books: Option<Vec<u8>>,
    pub notices: Vec<Message>,
    pub oddities: BTreeMap<Notice, Oddity>,
}

#[derive(Serialize, Deserialize)]
pub struct Source {
    /// `None` for text that the task brought.
    pub piece: Option<Piece>,
    pub label: Label,
    /// Its first provisional position, and the length of its text.
    pub extent: (u64, u64),
}

/// Figures that add up from step to step.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Receipt {
    /// The entries and sieves that were sent, less those that have arrived.
    pub in_transit: i64,
    /// Of the keys that merges have seen, sent on or not.
    pub scale: Scale,
    pub totals: (u64, u64, u64),
}

impl Receipt {
    fn add(&mut self, other: Self) {
        self.in_transit += other.in_transit;
        self.scale = self.scale.join(other.scale);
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

/// All but the entries.
#[derive(Default)]
pub struct Inbox {
    pub reports: Vec<Report>,
    pub receipt: Receipt,
    leases: Vec<Lease>,
    /// Keeps room to send keys on, since a shortlist takes all that it finds.
    pub packer_room: Option<Lease>,
}

impl Inbox {
    pub fn of(report: Report) -> Self {
        Self { reports: vec![report], ..Self::default() }
    }

    /// Ends a step's output, after `sent` entries and sieves.
    pub fn forward(mut self, mut out: FrameWriter, shard: u32, sent: u64) -> Result<()> {
        for report in &self.reports {
            out.send(shard, Kind::Report, &[&encode(report)])?;
        }
        self.receipt.in_transit += sent as i64;
        out.send(shard, Kind::Receipt, &[&encode(&self.receipt)])?;
        out.finish()
    }

    pub fn records(&self) -> u64 {
        self.reports.iter().map(|report| report.records).fold(0, u64::saturating_add)
    }

    pub fn digest(&self) -> u64 {
        self.reports.iter().map(|report| report.digest).fold(0, u64::wrapping_add)
    }

    /// Reads on to the next frame of entries, and returns whether there is one.
    fn sort_mail(
        &mut self,
        context: &Context,
        frames: &mut FrameReader,
        sieve: Option<&WideSieve>,
    ) -> Result<bool> {
        while let Some(kind) = frames.next(context)? {
            match (kind, sieve) {
                (Kind::Entries, _) => return Ok(true),
                (Kind::Receipt, _) => self.receipt.add(decode(context, frames.payload())?.0),
                (Kind::Report, _) => {
                    let (report, lease) = decode(context, frames.payload())?;
                    self.reports.push(report);
                    self.leases.push(lease);
                }
                (Kind::Counters, Some(sieve)) => {
                    add_counters(sieve, frames.payload())?;
                    self.receipt.in_transit -= 1;
                }
                _ => return Err(damaged()),
            }
        }
        self.reports.sort_by_key(|report| report.task);
        Ok(false)
    }
}

impl Step {
    /// Reads all frames. Entries become runs, each as long as they ascend, and counters go to `sieve`.
    pub fn receive<V: Value>(&mut self, sieve: Option<&WideSieve>) -> Result<(Groups<V>, Inbox)> {
        let (context, frames, mut inbox) = (&self.context, &mut self.frames, Inbox::default());
        let (mut pile, mut unpacker) = (Pile::new(context), Unpacker::new(context)?);
        let mut place = None;
        let mut advance = |unpacker: &mut Unpacker| {
            let at = match &mut place {
                Some(at) if *at < frames.payload().len() => at,
                _ if inbox.sort_mail(context, frames, sieve)? => {
                    unpacker.prepare(context, frames.payload())?;
                    place.insert(0)
                }
                _ => return Ok(None),
            };
            inbox.receipt.in_transit -= 1;
            unpacker.take::<V>(frames.payload(), at).map(Some)
        };
        let mut next = advance(&mut unpacker)?;
        while next.is_some() {
            unpacker.ascends = true;
            pile.write_run(context, |writer| {
                while let Some(value) = next.filter(|_| unpacker.ascends) {
                    writer.push(unpacker.key(), value)?;
                    next = advance(&mut unpacker)?;
                }
                Ok(())
            })?;
        }
        drop(unpacker);
        inbox.packer_room = Some(context.budget.lease(Packer::memory(context, 1))?);
        Ok((Groups::new(context, Vec::new())?.preceded_by(context, vec![pile])?, inbox))
    }

    /// For a step that every task's work should have reached.
    pub fn check_whole(&self, inbox: &Inbox) -> Result<()> {
        let is_whole = inbox.receipt.in_transit == 0
            && inbox.reports.is_sorted_by(|one, next| one.task < next.task)
            && self.job.extent.is_none_or(|extent| extent.tasks as usize == inbox.reports.len());
        if !is_whole {
            let message = "cannot finish the job: the work of a task is missing or came twice; \
                see that the input stays the same while it runs, and run it again";
            return Err(Error::new(ErrorKind::Corrupt, message));
        }
        if self.job.digest.is_some_and(|earlier| earlier != inbox.digest()) {
            let message = "cannot read the input: it changed during the job; run again on a copy";
            return Err(Error::new(ErrorKind::Changed, message));
        }
        Ok(())
    }
}
