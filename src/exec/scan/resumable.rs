//! The passes over keys that a checkpoint saves, if the job has one.

use std::sync::atomic::AtomicU64;

use super::{KeyPass, KeyScan};
use crate::error::Result;
use crate::exec::rounds::{PassState, PassTotals, RoundTimer, RoundWork, Rounds};
use crate::group::Grouper;
use crate::input::ReadMode;
use crate::key::{Batch, BatchSinks};
use crate::run::{RunSet, Value};
use crate::sieve::NarrowSieve;
use crate::store::spill::Snapshot;

/// Makes a pass that adds every key to `sieve`.
pub fn fill_sieve(keys: &mut KeyScan, sieve: &NarrowSieve) -> Result<()> {
    let label = &format!("sieve {} {}", sieve.words().len(), sieve.full());
    let state = PassState { label, image: sieve.words() };
    keys.input.expect_another_pass();
    fill_image(keys, KeyPass::new("sieve", ReadMode::Repeatable), state, &|batch| {
        sieve.add(batch.keys, batch.weight)
    })
}

/// Makes a pass in which `receive` changes nothing but the image of `state`.
pub fn fill_image(
    keys: &mut KeyScan,
    pass: KeyPass,
    state: PassState,
    receive: &(dyn Fn(Batch) + Sync),
) -> Result<()> {
    let sink = |batch: Batch| {
        receive(batch);
        Ok(())
    };
    let sinks = keys.context.per_thread(|| Ok(Box::new(sink) as _))?;
    scan_resumably::<()>(keys, pass, state, sinks, None, &mut Vec::new())
}

/// Makes a pass whose `sinks` fill the image of `state` and the tables of `grouper`. With a checkpoint, the
/// pass always reads to the end.
///
/// `earlier` holds the runs of the input before where the pass starts. A resumed pass puts the saved runs there.
pub fn scan_resumably<V: Value>(
    keys: &mut KeyScan,
    pass: KeyPass,
    state: PassState,
    mut sinks: BatchSinks,
    grouper: Option<&Grouper<V>>,
    earlier: &mut Vec<RunSet<V>>,
) -> Result<()> {
    let context = &keys.context.clone();
    let Some(checkpoint) = &context.checkpoint else { return keys.scan(pass, sinks) };
    keys.begin(pass);
    let (rounds, saved) = Rounds::begin(context, checkpoint, state, &mut keys.input, earlier)?;
    // Tallies have no bookmark, so they belong to the first round.
    if saved.is_none() && pass.replays_tallies {
        keys.scan_tallies(&mut sinks)?;
    }
    let head_records = keys.counted.head_records;
    keys.text_records = saved.map_or(head_records, |totals| totals.records);
    rounds.run(&mut KeyRounds { keys, pass, image: state.image, sinks, grouper })?;
    keys.counted.head_records = head_records;
    keys.update_stats(true);
    Ok(())
}

struct KeyRounds<'a, 's, V> {
    keys: &'a mut KeyScan,
    pass: KeyPass<'a>,
    image: &'a [AtomicU64],
    sinks: BatchSinks<'s>,
    grouper: Option<&'a Grouper<V>>,
}

impl<V: Value> RoundWork for KeyRounds<'_, '_, V> {
    fn read_round(&mut self) -> Result<bool> {
        let Self { keys, pass, image, sinks, grouper } = self;
        // Each round counts the records of the earlier ones as a head.
        keys.counted.head_records = keys.text_records;
        let context = keys.context.clone();
        let pace = RoundTimer::new(&context, image);
        let is_due = || {
            grouper.is_some_and(Grouper::is_due)
                || pace.is_due(|| grouper.map_or(0, Grouper::occupied))
        };
        let has_ended =
            keys.read_keys(KeyPass { reading: ReadMode::Round(&is_due), ..*pass }, sinks)?;
        keys.flush(sinks).map(|()| has_ended)
    }

    fn has_runs(&self) -> bool {
        self.grouper.is_some_and(Grouper::has_runs)
    }

    fn spill(&mut self) -> Result<Vec<Snapshot>> {
        self.grouper.map_or(Ok(Vec::new()), Grouper::spill_all)
    }

    fn totals(&self) -> PassTotals {
        PassTotals { records: self.keys.text_records, ..PassTotals::default() }
    }

    fn bookmark(&self) -> Vec<u8> {
        self.keys.input.encode_rounds()
    }
}
