//! The filter, which is the pass behind every job that keeps the input's order. Threads judge the records of their
//! blocks in parallel, and print them in turn.

mod hash_build;
mod marks;
mod printer;
mod tokens;

pub use self::hash_build::HashBuild;
pub use self::marks::{Marker, Marks};
pub use self::printer::FilterOutputs;
use self::printer::{PrintState, RecordPrinter};
use super::scan::{KeyScan, TextSink};
use crate::context::Context;
use crate::error::Result;
use crate::input::{BlockOrder, ReadMode};
use crate::key::{AfterBatch, Batch};
use crate::sys::thread::turns::{Turn, Turns};

/// Some records of a block, which a judge is to keep or remove.
pub struct FilterBatch<'a, S> {
    pub batch: Batch<'a>,
    /// For each key, whether its record is kept. The judge sets every one that it decides.
    pub verdicts: &'a mut [bool],
    /// Scratch space for the judge, with capacity for one number per key.
    pub indices: &'a mut Vec<u32>,
    pub turn: TurnToken<'a, S>,
}

/// The right to take one block's turn at the state that the judges share.
pub struct TurnToken<'a, S> {
    turns: &'a Turns<'a, S>,
    block: u64,
}

impl<S> TurnToken<'_, S> {
    /// Waits until all earlier records are judged, and returns the state that the judges share.
    pub fn take(&self) -> Result<Turn<'_, S>> {
        self.turns.take(self.block)
    }
}

/// A pass in input order that sends each record to the kept or the removed output, as a judge decides.
pub struct Filter<'a, 'o> {
    pub context: &'a Context,
    pub phase: &'static str,
    pub outputs: &'a mut FilterOutputs<'o>,
}

impl Filter<'_, '_> {
    /// Returns the bytes that a filter pass leases besides the memory of its input.
    pub fn memory(context: &Context, keys: &KeyScan) -> usize {
        Self::batch_memory(context, keys) + context.threads * RecordPrinter::memory(context)
    }

    /// Returns the bytes that are left beside a filter pass over any one of `readers`.
    pub fn spare_memory<'k>(
        context: &Context,
        readers: impl IntoIterator<Item = &'k KeyScan>,
    ) -> usize {
        let spare =
            |keys: &KeyScan| keys.spare_memory().saturating_sub(Self::memory(context, keys));
        readers.into_iter().map(spare).min().unwrap_or(0)
    }

    fn batch_memory(context: &Context, keys: &KeyScan) -> usize {
        keys.block_batches_memory()
            + context.threads * keys.block_batch_size() * size_of::<(bool, u32)>()
    }

    /// Consumes the text of `keys`, and returns whether the pass got to the end.
    ///
    /// Each thread has a `J` of its own. If `judge` cannot decide a record, it returns the record's index, and that
    /// record and all later ones are left to the next pass.
    pub fn run<S: Send, J: Default + Send>(
        self,
        keys: &mut KeyScan,
        shared: S,
        judge: impl Fn(&mut J, FilterBatch<S>) -> Result<Option<usize>> + Sync,
    ) -> Result<bool> {
        self.run_with(ReadMode::LAST, BlockOrder::Input, keys, shared, judge)
    }

    /// Does the work of [`Self::run`] in any read mode and block order. A judge that uses the numbers of records needs
    /// [`BlockOrder::Numbered`].
    fn run_with<S: Send, J: Default + Send>(
        self,
        reading: ReadMode,
        order: BlockOrder,
        keys: &mut KeyScan,
        shared: S,
        judge: impl Fn(&mut J, FilterBatch<S>) -> Result<Option<usize>> + Sync,
    ) -> Result<bool> {
        let Self { context, phase, outputs } = self;
        let _batches = context.budget.lease(Self::batch_memory(context, keys))?;
        let (batch_size, framing) = (keys.block_batch_size(), keys.plan.framing);
        let needs = keys.plan.needs;
        let judging = Turns::new(&context.monitor, shared);
        let printing = Turns::new(&context.monitor, PrintState::new(outputs));
        let (judging, judge) = (&judging, &judge);
        let sinks = context.per_thread(|| -> Result<TextSink> {
            let mut printer = RecordPrinter::new(context, &keys.plan, &printing)?;
            let (mut own, mut verdicts, mut indices) =
                (J::default(), vec![false; batch_size], Vec::with_capacity(batch_size));
            Ok(Box::new(move |batcher, block, place| {
                let mut undecided = None;
                printer.begin(place.number, place.origin.index);
                let digest = batcher.split(block, place.origin, &mut |batch| {
                    let Batch { keys, records, next, .. } = batch;
                    let mut decided = 0;
                    if undecided.is_none() {
                        let verdicts = &mut verdicts[..keys.len()];
                        let turn = TurnToken { turns: judging, block: place.number };
                        let batch = Batch { keys: &mut *keys, ..batch };
                        let stop = judge(
                            &mut own,
                            FilterBatch { batch, verdicts, indices: &mut indices, turn },
                        )?;
                        undecided = stop.map(|index| records.start(index, &keys[index]) as usize);
                        decided = stop.unwrap_or(keys.len());
                    }
                    match next {
                        AfterBatch::Batch => {}
                        AfterBatch::LongKey => drop(judging.take(place.number)?),
                        AfterBatch::Block => judging.take(place.number)?.pass(),
                    }
                    printer.add(records, &keys[..decided], &verdicts, undecided)
                })?;
                let undecided = undecided.map(|start| framing.before_lead(&block.text()[..start]));
                printer.finish(undecided, |start| place.give_back(block, start))?;
                Ok(digest)
            }))
        })?;
        context.monitor.begin(phase, keys.input.workload());
        let has_ended = keys.read_text(reading, order, batch_size, sinks)?;
        let PrintState { records, picked, has_stopped, .. } = printing.into_inner();
        if needs.prints {
            context.monitor.update_stats(|stats| *stats.picked.get_or_insert_default() += picked);
        }
        keys.note_used_up(records, has_ended && !has_stopped);
        Ok(has_ended && !has_stopped)
    }
}
