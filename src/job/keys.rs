//! All the keys of a job's input, as often as a plan wants to go through them.

use std::ops::ControlFlow;
use std::sync::Arc;

use crate::error::Result;
use crate::group::{Feeder, Grouper, Groups};
use crate::input::{Input, Reading, Replay, Sources, too_much};
use crate::key::{Agreement, Batch, HashedKey, Hasher, Key, Splitter};
use crate::run::{Counted, Pile, Sequence, Step};
use crate::system::context::Context;
use crate::tally::{COUNT_LIMIT, Placed};

pub struct Keys {
    context: Context,
    pub input: Replay,
    agreement: Agreement,
    hasher: Hasher,
    /// The counts of the input's start, once they have outgrown memory; `input` is then the rest.
    head: Vec<Pile<u64>>,
    head_records: u64,
    tallies: Vec<Placed>,
    tally_records: u64,
    /// The records of text that the last pass saw, with those of the head.
    text_records: u64,
}

/// What a pass does about tallies.
#[derive(Clone, Copy, PartialEq)]
enum Tallies {
    /// Their keys come after the text, each with its count as its weight.
    Replayed,
    /// They are sorted already, so they join the text's groups in the merge.
    Merged,
}

impl Keys {
    /// With no `key`, text is keyed as the tallies among the inputs were.
    pub fn open(
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
        key: Option<&Key>,
    ) -> Result<Self> {
        let sources = Sources::open(context, inputs)?;
        let agreement = Agreement::new(key, sources.first_tally()?.as_deref())?;
        let mut keys = Self {
            context: context.clone(),
            input: sources.into_replay(agreement.key.framing)?,
            agreement,
            hasher: Hasher::new(&context.tuning),
            head: Vec::new(),
            head_records: 0,
            tallies: Vec::new(),
            tally_records: 0,
            text_records: 0,
        };
        keys.admit_tallies()?;
        Ok(keys)
    }

    /// Checks the tallies that are known so far.
    fn admit_tallies(&mut self) -> Result<()> {
        (self.tallies, self.tally_records) = (self.input.tallies()?, 0);
        for Placed { file, .. } in &self.tallies {
            self.agreement.check(file)?;
            file.check_fits(&self.context)?;
            self.tally_records += file.summary().records;
            if self.records() >= COUNT_LIMIT {
                return Err(too_much());
            }
        }
        Ok(())
    }

    pub fn key(&self) -> &Key {
        &self.agreement.key
    }

    pub fn records(&self) -> u64 {
        self.text_records.saturating_add(self.tally_records)
    }

    pub fn head_records(&self) -> u64 {
        self.head_records
    }

    /// The records that a pass sees besides those of the text.
    pub fn counted_records(&self) -> u64 {
        self.head_records + self.tally_records
    }

    pub fn tally_bytes(&self) -> u64 {
        self.tallies.iter().map(|tally| tally.file.length()).sum()
    }

    /// The memory that a pass leaves for sieves and tables.
    pub fn spare_memory(&self) -> usize {
        let tally_reader =
            self.tallies.iter().map(|tally| Sequence::<u64>::shape(tally).reader_memory);
        let pass_memory = tally_reader.fold(self.input.pass_memory(), usize::max);
        self.context.budget.available().saturating_sub(pass_memory)
    }

    /// Visits the keys of about `bytes` of stored input, with the number of their spot. Returns the
    /// bytes of text that they came from.
    pub fn sample(
        &self,
        bytes: u64,
        mut visit: impl FnMut(u16, &[HashedKey]) -> ControlFlow<()>,
    ) -> Result<u64> {
        let (mut splitter, mut sampled_bytes) = (self.splitter(), 0);
        self.input.sample(bytes, |spot, block| {
            let mut flow = ControlFlow::Continue(());
            sampled_bytes += block.length as u64;
            splitter.split(block, 0, |batch| {
                flow = visit(spot, batch.keys);
                Ok(())
            })?;
            Ok(flow)
        })?;
        Ok(sampled_bytes)
    }

    fn splitter(&self) -> Splitter {
        Splitter::new(self.key().framing, self.hasher.clone())
    }

    /// One pass: gives every key to one of `workers`, each on its own thread.
    pub fn scan<W: Send>(
        &mut self,
        phase: &'static str,
        reading: Reading,
        workers: &mut [W],
        receive: impl Fn(&mut W, Batch) -> Result<()> + Sync,
    ) -> Result<()> {
        self.pass(phase, reading, Tallies::Replayed, workers, receive)
    }

    fn pass<W: Send>(
        &mut self,
        phase: &'static str,
        reading: Reading,
        tallies: Tallies,
        workers: &mut [W],
        receive: impl Fn(&mut W, Batch) -> Result<()> + Sync,
    ) -> Result<()> {
        let tally_bytes = if tallies == Tallies::Replayed { self.tally_bytes() } else { 0 };
        let other_bytes = tally_bytes + self.head.iter().map(Pile::bytes).sum::<u64>();
        self.context.monitor.begin(phase, self.input.length().map(|length| length + other_bytes));
        let reader_memory = self.head.iter().map(Pile::reader_memory).max();
        self.replay(self.head.iter().flat_map(Pile::runs), reader_memory, workers, &receive)?;

        let with_splitter = |worker| (worker, self.splitter());
        let mut splitting: Vec<_> = workers.iter_mut().map(with_splitter).collect();
        self.input.read(reading, &mut splitting, |(worker, splitter), block, position| {
            splitter.split(block, position, |batch| receive(worker, batch))
        })?;
        self.text_records =
            self.head_records + splitting.iter().map(|(_, splitter)| splitter.total).sum::<u64>();

        self.admit_tallies()?;
        if tallies == Tallies::Replayed {
            let shapes = self.tallies.iter().map(Sequence::<u64>::shape);
            let reader_memory = shapes.map(|shape| shape.reader_memory).max();
            self.replay(self.tallies.iter().cloned().map(Ok), reader_memory, workers, &receive)?;
        }
        self.context.monitor.update_stats(|stats| {
            stats.records = self.records();
            stats.passes += 1;
        });
        Ok(())
    }

    /// Gives out keys that are counted already. Each of `sequences` takes `reader_memory` at most.
    fn replay<W: Send>(
        &self,
        sequences: impl Iterator<Item = Result<impl Sequence<u64>>> + Send,
        reader_memory: Option<usize>,
        workers: &mut [W],
        receive: &(impl Fn(&mut W, Batch) -> Result<()> + Sync),
    ) -> Result<()> {
        let Some(reader_memory) = reader_memory else { return Ok(()) };
        let readers = (self.context.budget.available() / reader_memory).clamp(1, workers.len());
        self.context.share_out(sequences, &mut workers[..readers], |worker, sequence| {
            let mut cursor = sequence?.open(&self.context)?;
            while let Some(Step { key: text, value: weight, .. }) = cursor.advance()? {
                let key =
                    HashedKey { start: 0, length: text.len() as u32, hash: self.hasher.hash(text) };
                receive(worker, Batch { text, keys: &mut [key], weight, position: 0 })?;
            }
            Ok(())
        })
    }

    /// The last pass, which counts every key. Positions are right only if it is also the first.
    pub fn count_all<V: Counted>(&mut self) -> Result<Groups<V>> {
        let grouper = Grouper::new(&self.context, self.spare_memory())?;
        self.feed_all(&grouper, Reading::LAST)?;
        self.join_tallies(grouper.finish()?)
    }

    /// One pass that counts the keys that a thread's gate lets through, in all the spare memory.
    pub fn count_where<G: Send>(
        &mut self,
        reading: Reading,
        gates: Vec<G>,
        admit: impl for<'k> Fn(&mut G, Batch<'k>) -> &'k mut [HashedKey] + Sync,
    ) -> Result<Groups<u64>> {
        let grouper = Grouper::new(&self.context, self.spare_memory())?;
        self.feed(&grouper, reading, Tallies::Replayed, gates, admit)?;
        grouper.finish()
    }

    /// Counts every key, or stops once they no longer fit in memory and returns `None`. What was
    /// read by then becomes the head, so a pipe is copied aside only from there on.
    pub fn count_while_in_memory(&mut self) -> Result<Option<Groups<u64>>> {
        let grouper = Grouper::new(&self.context, self.spare_memory())?;
        self.feed_all(&grouper, Reading::ConsumingUntil(&|| grouper.has_overflowed()))?;
        let groups = grouper.finish()?;
        if groups.is_in_memory() || self.input.length() == Some(0) {
            return self.join_tallies(groups).map(Some);
        }
        (self.head, self.head_records) = (groups.into_piles(), self.text_records);
        // The next pass only finishes this one.
        self.context.monitor.update_stats(|stats| stats.passes -= 1);
        Ok(None)
    }

    fn join_tallies<V: Counted>(&self, groups: Groups<V>) -> Result<Groups<V>> {
        let sequences = self.tallies.iter().map(|tally| Arc::new(tally.clone()) as _);
        groups.joined_by(&self.context, sequences.collect())
    }

    fn feed_all<V: Counted>(&mut self, grouper: &Grouper<V>, reading: Reading) -> Result<()> {
        let gates = vec![(); self.context.threads];
        self.feed(grouper, reading, Tallies::Merged, gates, |(), batch| batch.keys)
    }

    fn feed<V: Counted, G: Send>(
        &mut self,
        grouper: &Grouper<V>,
        reading: Reading,
        tallies: Tallies,
        gates: Vec<G>,
        admit: impl for<'k> Fn(&mut G, Batch<'k>) -> &'k mut [HashedKey] + Sync,
    ) -> Result<()> {
        let with_feeder = |gate| Ok((gate, grouper.feeder()?));
        let mut workers: Vec<(G, Feeder<V>)> =
            gates.into_iter().map(with_feeder).collect::<Result<_>>()?;
        self.pass("count", reading, tallies, &mut workers, |(gate, feeder), batch| {
            let Batch { text, weight, position, .. } = batch;
            let value = |key: &HashedKey| V::new(weight, position + u64::from(key.start));
            match admit(gate, batch) {
                [] => Ok(()),
                admitted => feeder.add(grouper, text, admitted, value),
            }
        })?;
        self.context.in_parallel(workers, |(_, mut feeder)| feeder.flush(grouper))
    }
}
