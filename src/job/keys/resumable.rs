//! The passes that a checkpoint saves, if there is one.

use std::sync::atomic::AtomicU64;

use super::{Extras, Keys};
use crate::error::Result;
use crate::group::Grouper;
use crate::input::{BlockOrder, Reading};
use crate::job::rounds::{Pace, Rounds, Totals};
use crate::key::Batch;
use crate::run::{Pile, Value};
use crate::sieve::NarrowSieve;

/// What a pass builds.
pub(super) struct Work<'a, V> {
    /// Names all that this depends on, but for the input, the options and the seed.
    pub label: &'a str,
    pub image: &'a [AtomicU64],
    pub grouper: Option<&'a Grouper<V>>,
    /// The runs of the input before where the pass starts.
    pub earlier: Vec<Pile<V>>,
}

impl Keys {
    /// A pass that adds every key to `sieve`.
    pub fn sift(&mut self, sieve: &NarrowSieve) -> Result<()> {
        let label = format!("sieve {} {}", sieve.words().len(), sieve.full());
        self.fill("sieve", Extras::All, (&label, sieve.words()), |batch| {
            sieve.add(batch.keys, batch.weight);
        })
    }

    /// A pass over the text after the head, in which `receive` changes nothing but `image`.
    pub fn scan_text(
        &mut self,
        phase: &'static str,
        image: &[AtomicU64],
        receive: impl Fn(Batch) + Sync,
    ) -> Result<()> {
        let label = format!("{phase} {}", self.head_records);
        self.fill(phase, Extras::Head, (&label, image), receive)
    }

    fn fill(
        &mut self,
        phase: &'static str,
        extras: Extras,
        (label, image): (&str, &[AtomicU64]),
        receive: impl Fn(Batch) + Sync,
    ) -> Result<()> {
        let work = &mut Work::<()> { label, image, grouper: None, earlier: Vec::new() };
        let receive = |_: &mut (), batch: Batch| {
            receive(batch);
            Ok(())
        };
        let workers = &mut vec![(); self.context.threads];
        self.build((phase, Reading::Repeatable, extras), work, workers, receive, |()| Ok(()))
    }

    /// A pass, and then `flush` for each worker. With a checkpoint, it always reads to the end.
    pub(super) fn build<V: Value, W: Send>(
        &mut self,
        (phase, reading, extras): (&'static str, Reading, Extras),
        work: &mut Work<V>,
        workers: &mut [W],
        receive: impl Fn(&mut W, Batch) -> Result<()> + Sync,
        flush: impl Fn(&mut W) -> Result<()> + Sync,
    ) -> Result<()> {
        let (context, Work { label, image, grouper, earlier }) = (&self.context.clone(), work);
        let Some(checkpoint) = &context.checkpoint else {
            self.pass(phase, (reading, BlockOrder::Any, extras), workers, &receive)?;
            return context.in_parallel(workers, flush);
        };
        self.begin(phase, extras);
        let (mut rounds, saved) =
            Rounds::begin((context, checkpoint), (label, image), &mut self.input, earlier)?;
        // Tallies have no bookmark, so they belong to the first round.
        if saved.is_none() && extras == Extras::All {
            self.scan_tallies(workers, &receive)?;
        }
        let head_records = self.head_records;
        self.text_records = saved.map_or(head_records, |totals| totals.records);
        let mut has_ended = false;
        while !has_ended {
            // To each round, the earlier ones are a head.
            self.head_records = self.text_records;
            let pace = Pace::new(context, image);
            let is_due = || {
                grouper.is_some_and(Grouper::is_due)
                    || pace.is_due(|| grouper.map_or(0, Grouper::occupied))
            };
            has_ended =
                self.read_keys((Reading::Round(&is_due), BlockOrder::Any), workers, &receive)?;
            context.in_parallel(&mut *workers, &flush)?;
            if !has_ended || rounds.has_stake() || grouper.is_some_and(Grouper::has_runs) {
                let piles = grouper.map_or(Ok(Vec::new()), Grouper::spill_all)?;
                let totals = Totals { records: self.text_records, ..Totals::default() };
                rounds.save(&self.input, totals, piles)?;
            }
        }
        self.head_records = head_records;
        self.report(true);
        Ok(())
    }
}
