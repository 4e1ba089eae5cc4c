//! All the keys of a job's input, as often as a plan wants to go through them.

use std::ops::ControlFlow;

use crate::error::Result;
use crate::group::{Feeder, Grouper, Groups};
use crate::input::{Framing, Input, Reading, Replay};
use crate::key::{Batch, HashedKey, Hasher, Key, Splitter};
use crate::run::{Cursor, Pile, RunReader};
use crate::system::context::Context;

pub struct Keys {
    context: Context,
    pub input: Replay,
    framing: Framing,
    hasher: Hasher,
    /// The counts of the input's start, once they have outgrown memory; `input` is then the rest.
    head: Vec<Pile<u64>>,
    head_records: u64,
    /// The records that the last pass saw, with those of the head.
    records: u64,
}

impl Keys {
    pub fn open(
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
        key: &Key,
    ) -> Result<Self> {
        Ok(Self {
            context: context.clone(),
            input: Replay::open(context, inputs, key.framing)?,
            framing: key.framing,
            hasher: Hasher::new(&context.tuning),
            head: Vec::new(),
            head_records: 0,
            records: 0,
        })
    }

    pub fn records(&self) -> u64 {
        self.records
    }

    pub fn head_records(&self) -> u64 {
        self.head_records
    }

    /// The memory that a pass leaves for sieves and tables.
    pub fn spare_memory(&self) -> usize {
        self.context.budget.available().saturating_sub(self.input.pass_memory())
    }

    /// Visits the keys of about `bytes` of stored input, with the number of their spot. Returns the
    /// bytes of text that they came from.
    pub fn sample(
        &self,
        bytes: u64,
        mut visit: impl FnMut(u16, &[HashedKey]) -> ControlFlow<()>,
    ) -> Result<u64> {
        let (mut splitter, mut sampled_bytes) = (Splitter::new(self.framing, &self.hasher), 0);
        self.input.sample(bytes, |spot, block| {
            let mut flow = ControlFlow::Continue(());
            sampled_bytes += block.length as u64;
            splitter.split(block, |batch| {
                flow = visit(spot, batch.keys);
                Ok(())
            })?;
            Ok(flow)
        })?;
        Ok(sampled_bytes)
    }

    /// One pass: gives every key to one of `workers`, each on its own thread.
    pub fn scan<W: Send>(
        &mut self,
        phase: &'static str,
        reading: Reading,
        workers: &mut [W],
        receive: impl Fn(&mut W, Batch) -> Result<()> + Sync,
    ) -> Result<()> {
        let head_bytes: u64 = self.head.iter().map(Pile::bytes).sum();
        self.context.monitor.begin(phase, self.input.length().map(|length| length + head_bytes));
        self.scan_head(workers, &receive)?;

        let with_splitter = |worker| (worker, Splitter::new(self.framing, &self.hasher));
        let mut workers: Vec<_> = workers.iter_mut().map(with_splitter).collect();
        self.input.read(reading, &mut workers, |(worker, splitter), block| {
            splitter.split(block, |batch| receive(worker, batch))
        })?;
        self.records =
            self.head_records + workers.iter().map(|(_, splitter)| splitter.total).sum::<u64>();
        self.context.monitor.update_stats(|stats| {
            stats.records = self.records;
            stats.passes += 1;
        });
        Ok(())
    }

    fn scan_head<W: Send>(
        &self,
        workers: &mut [W],
        receive: &(impl Fn(&mut W, Batch) -> Result<()> + Sync),
    ) -> Result<()> {
        let Some(reader_memory) = self.head.iter().map(Pile::reader_memory).max() else {
            return Ok(());
        };
        let readers = (self.context.budget.available() / reader_memory).clamp(1, workers.len());
        let runs = self.head.iter().flat_map(Pile::runs);
        self.context.share_out(runs, &mut workers[..readers], |worker, run| {
            let mut reader = RunReader::<u64>::open(&self.context, run?)?;
            while reader.advance()?.is_some() {
                let text = reader.key();
                let key =
                    HashedKey { start: 0, length: text.len() as u32, hash: self.hasher.hash(text) };
                receive(worker, Batch { text, keys: &mut [key], weight: reader.value() })?;
            }
            Ok(())
        })
    }

    /// One pass that counts the keys that a thread's gate lets through, in all the spare memory.
    pub fn count_where<G: Send>(
        &mut self,
        reading: Reading,
        gates: Vec<G>,
        admit: impl for<'k> Fn(&mut G, Batch<'k>) -> &'k mut [HashedKey] + Sync,
    ) -> Result<Groups<u64>> {
        let grouper = Grouper::new(&self.context, self.spare_memory())?;
        self.feed(&grouper, reading, gates, admit)?;
        grouper.finish()
    }

    /// Counts every key, or stops once they no longer fit in memory and returns `None`. What was
    /// read by then becomes the head, so a pipe is copied aside only from there on.
    pub fn count_while_in_memory(&mut self) -> Result<Option<Groups<u64>>> {
        let grouper = Grouper::new(&self.context, self.spare_memory())?;
        let reading = Reading::ConsumingUntil(&|| grouper.has_overflowed());
        self.feed(&grouper, reading, vec![(); self.context.threads], |(), batch| batch.keys)?;
        match grouper.finish()? {
            Groups::OnDisk(head) if self.input.length() != Some(0) => {
                (self.head, self.head_records) = (head, self.records);
                // The next pass only finishes this one.
                self.context.monitor.update_stats(|stats| stats.passes -= 1);
                Ok(None)
            }
            groups => Ok(Some(groups)),
        }
    }

    fn feed<G: Send>(
        &mut self,
        grouper: &Grouper<u64>,
        reading: Reading,
        gates: Vec<G>,
        admit: impl for<'k> Fn(&mut G, Batch<'k>) -> &'k mut [HashedKey] + Sync,
    ) -> Result<()> {
        let with_feeder = |gate| Ok((gate, grouper.feeder()?));
        let mut workers: Vec<(G, Feeder<u64>)> =
            gates.into_iter().map(with_feeder).collect::<Result<_>>()?;
        self.scan("count", reading, &mut workers, |(gate, feeder), batch| {
            let Batch { text, weight, .. } = batch;
            match admit(gate, batch) {
                [] => Ok(()),
                admitted => feeder.add(text, admitted, weight),
            }
        })?;
        self.context.in_parallel(workers, |(_, mut feeder)| feeder.flush())
    }
}
