//! All the keys of a job's input, as often as a plan wants to go through them.

mod counted;
mod grouping;
mod open;
mod part;
mod resumable;
mod sizes;

use std::sync::Arc;

use crate::error::Result;
use crate::group::Roster;
use crate::input::{Block, BlockOrder, HeldHeader, Place, Reading, Replay};
use crate::key::{
    Agreement, BATCH_SIZE, Batch, Hasher, Key, Label, Ledger, Recipe, Role, Splitter, Workshop,
};
use crate::run::{Pile, Sequence};
use crate::system::budget::Lease;
use crate::system::context::Context;
use crate::system::notice::Notice;
use crate::tally::Placed;

pub struct Keys {
    context: Context,
    pub input: Replay,
    pub recipe: Recipe,
    /// Of the first input, if its records are printed.
    pub header: HeldHeader,
    agreement: Agreement,
    /// `None` once it has had all the text, or if the recipe needs none.
    ledger: Option<Ledger>,
    /// Whether other tasks read the rest of the input, so that the ledger is not for it to close.
    is_part: bool,
    _patterns: Arc<Lease>,
    hasher: Hasher,
    /// The keys of the input's start, once they have outgrown memory; `input` is then the rest.
    head: Vec<Pile<u64>>,
    head_records: u64,
    tallies: Vec<Placed>,
    tally_records: u64,
    /// The records of text that the last pass saw, with those of the head.
    text_records: u64,
    /// The records that the last pass gave a number.
    numbered: u64,
    has_warned: bool,
}

/// The counted keys that a pass gives out besides its text, each with its count as its weight.
#[derive(Clone, Copy, PartialEq)]
enum Extras {
    /// Tallies are sorted already, so they can join the text's groups in the merge.
    Head,
    All,
}

impl Keys {
    pub fn key(&self) -> &Key {
        &self.agreement.key
    }

    /// As passes hash it.
    pub fn hash(&self, key: &[u8]) -> u64 {
        self.hasher.hash(key)
    }

    /// One pass: gives every key to one of `workers`, each on its own thread.
    pub fn scan<W: Send>(
        &mut self,
        phase: &'static str,
        reading: Reading,
        workers: &mut [W],
        receive: impl Fn(&mut W, Batch) -> Result<()> + Sync,
    ) -> Result<()> {
        self.pass(phase, (reading, BlockOrder::Any, Extras::All), workers, &receive)
    }

    /// The same, and batches have their numbers.
    pub fn scan_in_order<W: Send>(
        &mut self,
        phase: &'static str,
        reading: Reading,
        workers: &mut [W],
        receive: impl Fn(&mut W, Batch) -> Result<()> + Sync,
    ) -> Result<()> {
        self.pass(phase, (reading, BlockOrder::Numbered, Extras::All), workers, &receive)
    }

    pub fn scan_tallies<W: Send>(
        &self,
        workers: &mut [W],
        receive: impl Fn(&mut W, Batch) -> Result<()> + Sync,
    ) -> Result<()> {
        self.replay(
            self.tallies.iter().cloned().map(Ok),
            self.tally_reader_memory(),
            workers,
            &receive,
        )
    }

    fn tally_reader_memory(&self) -> Option<usize> {
        self.tallies.iter().map(|tally| Sequence::<u64>::shape(tally).reader_memory).max()
    }

    /// Copies `bytes` more of the streams aside, or all of them.
    pub fn copy_streams(&mut self, bytes: Option<u64>) -> Result<()> {
        if self.input.length().is_none() {
            self.context.monitor.begin("copy", bytes);
            self.input.copy_ahead(bytes.unwrap_or(u64::MAX))?;
        }
        Ok(())
    }

    fn pass<W: Send>(
        &mut self,
        phase: &'static str,
        (reading, order, extras): (Reading, BlockOrder, Extras),
        workers: &mut [W],
        receive: &(impl Fn(&mut W, Batch) -> Result<()> + Sync),
    ) -> Result<()> {
        self.begin(phase, extras);
        let reader_memory = self.head.iter().map(Pile::reader_memory).max();
        self.replay(self.head.iter().flat_map(Pile::runs), reader_memory, workers, receive)?;
        self.read_keys((reading, order), workers, receive)?;
        if extras == Extras::All {
            self.scan_tallies(workers, receive)?;
        }
        self.report(true);
        Ok(())
    }

    fn begin(&self, phase: &'static str, extras: Extras) {
        let tally_bytes = if extras == Extras::All { self.tally_bytes() } else { 0 };
        let other_bytes = tally_bytes + self.head.iter().map(Pile::bytes).sum::<u64>();
        self.context.monitor.begin(phase, self.input.workload().map(|length| length + other_bytes));
    }

    fn read_keys<W: Send>(
        &mut self,
        (reading, order): (Reading, BlockOrder),
        workers: &mut [W],
        receive: &(impl Fn(&mut W, Batch) -> Result<()> + Sync),
    ) -> Result<bool> {
        self.read_text((reading, order, BATCH_SIZE), workers, |worker, splitter, block, place| {
            let start = (place.origin, place.position, place.records_before);
            splitter.split(block, start, |batch| receive(worker, batch))
        })
    }

    /// Gives each block of text to one of `workers`, with a splitter for batches of the given size.
    /// Returns whether it got to the end.
    pub fn read_text<W: Send>(
        &mut self,
        (reading, order, batch_size): (Reading, BlockOrder, usize),
        workers: &mut [W],
        visit: impl Fn(&mut W, &mut Splitter, Block, &Place) -> Result<u64> + Sync,
    ) -> Result<bool> {
        let workshop = Workshop::new(&self.context, &self.recipe, self.ledger.as_ref())?;
        let with_splitter =
            |worker| Ok((worker, Splitter::new(&workshop, self.hasher.clone(), batch_size)?));
        let mut splitting: Vec<_> = workers.iter_mut().map(with_splitter).collect::<Result<_>>()?;
        let has_ended = self.input.read(
            reading,
            order,
            &mut splitting,
            |(worker, splitter), block, place| visit(worker, splitter, block, place),
        )?;
        let splitters = splitting.iter().map(|(_, splitter)| splitter);
        self.text_records =
            self.head_records + splitters.clone().map(|splitter| splitter.total).sum::<u64>();
        self.numbered = splitters.clone().map(|splitter| splitter.numbered).sum();
        if self.numbered == 1
            && self.head_records == 0
            && (has_ended || !matches!(reading, Reading::Round(_)))
            && self.recipe.framing.strips_return()
            && self.recipe.framing.csv.is_none()
            && splitters.clone().any(|splitter| splitter.first_has_return)
            && !std::mem::replace(&mut self.has_warned, true)
        {
            self.context.notifier.give(Notice::OnlyReturns.about(""))?;
        }
        drop(splitting);
        drop(workshop);
        self.ledger.iter().for_each(|ledger| ledger.save(&self.context));
        if has_ended && self.ledger.is_some() {
            self.check_columns()?;
        }
        self.admit_tallies()?;
        if has_ended && !self.is_part {
            self.input.layout.oddities.report(&self.context)?;
            if let Some(ledger) = self.ledger.take() {
                let label = |index| Label::of(self.input.origin(index));
                ledger.close(&self.context, &self.recipe, !self.tallies.is_empty(), &label)?;
            }
        }
        Ok(has_ended)
    }

    /// After [`Self::read_text`] has used up `records` and given the rest back.
    pub fn note_used_up(&mut self, records: u64, is_whole_pass: bool) {
        self.head_records += records;
        self.text_records = self.head_records;
        self.report(is_whole_pass);
    }

    /// Later passes give out these keys once each, in place of the text that is used up.
    pub fn set_head(&mut self, keys: Roster<()>) -> Result<()> {
        self.head = vec![keys.into_pile(&self.context, |()| 1)?];
        Ok(())
    }

    fn report(&self, is_whole_pass: bool) {
        if self.recipe.role != Role::Set {
            self.context.monitor.update_stats(|stats| {
                stats.records = self.records();
                stats.passes += u32::from(is_whole_pass);
            });
        }
    }
}
