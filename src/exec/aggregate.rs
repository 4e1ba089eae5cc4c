//! The passes that feed keys to the grouper.
//!
//! A job says only how a batch becomes keys and values, in a [`Mapper`]. The threads, their tables and the
//! checkpoint are the same for every job.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::rounds::PassState;
use super::scan::{KeyPass, KeyScan, estimate, scan_resumably};
use crate::agg::Accumulator;
use crate::context::Context;
use crate::error::Result;
use crate::group::{Arena, Grouper, Groups, LocalAggregator, SpilledHead, Spilling};
use crate::input::ReadMode;
use crate::key::{Batch, BatchSink, BatchSinks, HashedKey};
use crate::run::{RunSet, Value};
use crate::sieve::{WideSieve, WideSifter};

/// The label under which a checkpoint saves the pass that counts every key.
const ALL_KEYS: &str = "keys";

/// If a head has more records than this for each key, tables will combine most keys, and their runs write the least.
const RECORDS_PER_HEAD_KEY: u64 = 6;

/// Turns one thread's batches into the keys and values that are grouped.
pub trait Mapper<V>: Send {
    fn map(&mut self, batch: Batch, out: &mut GroupInput<V>) -> Result<()>;

    /// Passes on whatever the mapper has held back, such as the counts for a sieve.
    fn flush(&mut self, _out: &mut GroupInput<V>) -> Result<()> {
        Ok(())
    }
}

impl<V, F: FnMut(Batch, &mut GroupInput<V>) -> Result<()> + Send> Mapper<V> for F {
    fn map(&mut self, batch: Batch, out: &mut GroupInput<V>) -> Result<()> {
        self(batch, out)
    }
}

/// A function that picks the keys of a batch that a pass counts.
pub type Admit<'a> = &'a (dyn for<'k> Fn(Batch<'k>) -> &'k mut [HashedKey] + Sync);

/// One thread's handle for adding keys to the grouper.
pub struct GroupInput<'a, V> {
    pub grouper: &'a Grouper<V>,
    local: LocalAggregator<V>,
}

impl<V: Value> GroupInput<'_, V> {
    /// Adds each of `keys`, which lie in `text`, with the value for its index.
    pub fn add(
        &mut self,
        text: &[u8],
        keys: &[HashedKey],
        value: impl Fn(usize, &HashedKey) -> V,
    ) -> Result<()> {
        if keys.is_empty() { Ok(()) } else { self.local.add(self.grouper, text, keys, value) }
    }

    /// Whether the next keys that are added must have their hashes.
    pub fn needs_hashes(&self) -> bool {
        self.local.needs_hashes()
    }

    /// Adds the keys at the ascending indices `chosen`, each with the value for that index. `keys` is overwritten.
    pub fn add_chosen(
        &mut self,
        text: &[u8],
        keys: &mut [HashedKey],
        chosen: &[usize],
        value: impl Fn(usize, &HashedKey) -> V,
    ) -> Result<()> {
        chosen.iter().enumerate().for_each(|(place, &index)| keys[place] = keys[index]);
        self.add(text, &keys[..chosen.len()], |place, key| value(chosen[place], key))
    }
}

struct GroupSink<'a, V, M> {
    mapper: M,
    input: GroupInput<'a, V>,
}

impl<V: Value, M: Mapper<V>> BatchSink for GroupSink<'_, V, M> {
    fn push(&mut self, batch: Batch) -> Result<()> {
        self.mapper.map(batch, &mut self.input)
    }

    fn flush(&mut self) -> Result<()> {
        self.mapper.flush(&mut self.input)?;
        self.input.local.flush(self.input.grouper)
    }
}

/// Makes the sinks through which a pass fills `grouper`. There must be one mapper for each thread.
pub fn group_sinks<'a, V: Value>(
    grouper: &'a Grouper<V>,
    mappers: Vec<impl Mapper<V> + 'a>,
) -> Result<BatchSinks<'a>> {
    let sink = |mapper| {
        Ok(Box::new(GroupSink { mapper, input: GroupInput { grouper, local: grouper.local()? } })
            as _)
    };
    mappers.into_iter().map(sink).collect()
}

/// Returns whether the checkpoint holds a saved part of the pass that [`count_all`] makes.
pub fn has_counted_some(context: &Context) -> bool {
    context.checkpoint.as_ref().is_some_and(|saved| saved.pass(ALL_KEYS).is_some())
}

/// The order in which a job reads its keys once they are grouped.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyOrder {
    Any,
    Ascending,
}

/// Makes a grouper for the keys of `keys`, which takes all the memory that a pass leaves.
pub fn grouper_for<V: Value>(keys: &KeyScan, order: KeyOrder) -> Result<Grouper<V>> {
    Grouper::new(&keys.context, keys.spare_memory(), spilling(keys, order), estimate::volume(keys))
}

fn spilling(keys: &KeyScan, order: KeyOrder) -> Spilling {
    // A checkpoint saves runs, and the tasks of a cluster send them.
    if keys.context.checkpoint.is_some() || keys.is_part {
        Spilling::Runs
    } else if order == KeyOrder::Ascending {
        Spilling::ByRange
    } else {
        Spilling::ByHash(Arc::new(keys.hasher.clone()))
    }
}

/// Makes the last pass, which counts every key.
pub fn count_all<V: Accumulator>(keys: &mut KeyScan, order: KeyOrder) -> Result<Groups<V>> {
    count_all_after(keys, order, None)
}

/// Makes the last pass, which counts every key, for a scan whose start may be consumed already. `head` holds the keys
/// of that start.
pub fn count_all_after<V: Accumulator>(
    keys: &mut KeyScan,
    order: KeyOrder,
    head: Option<Arena<V>>,
) -> Result<Groups<V>> {
    // Tallies are sorted, so only a merge can join them with the text's keys.
    let order = if keys.counted.tallies.is_empty() { order } else { KeyOrder::Ascending };
    let combines_well = head
        .as_ref()
        .is_some_and(|head| keys.counted.head_records / RECORDS_PER_HEAD_KEY > head.count() as u64);
    let spilling = if combines_well { Spilling::Runs } else { spilling(keys, order) };
    let length = estimate::volume(keys);
    let head = head
        .map(|head| SpilledHead::new(&keys.context, head, keys.scan_memory(), &spilling, length))
        .transpose()?;
    estimate::check_disk_space(keys)?;
    let mut grouper = Grouper::new(&keys.context, keys.spare_memory(), spilling, length)?;
    let mut earlier = Vec::from_iter(head.and_then(|head| grouper.start_with(head)));
    add_all(keys, &grouper, ReadMode::LAST, &mut earlier)?;
    join_tallies(keys, grouper.finish()?.preceded_by(&keys.context, earlier)?)
}

/// Counts every key, or stops once the keys no longer fit in memory and returns `None`. What was read by
/// then becomes the head of the scan, so a pipe is copied to temporary space only from there on.
pub fn count_while_in_memory(keys: &mut KeyScan) -> Result<Option<Groups<u64>>> {
    if keys.context.checkpoint.is_some() {
        return count_all(keys, KeyOrder::Any).map(Some);
    }
    let grouper = Grouper::new(&keys.context, keys.spare_memory(), Spilling::Runs, None)?;
    add_all(
        keys,
        &grouper,
        ReadMode::ConsumingUntil(&|| grouper.has_overflowed()),
        &mut Vec::new(),
    )?;
    let groups = grouper.finish()?;
    if groups.is_in_memory() || keys.input.length() == Some(0) {
        return join_tallies(keys, groups).map(Some);
    }
    keys.set_counted_head(groups.into_run_sets());
    // The next pass only finishes this one, so the two count as one.
    keys.context.monitor.update_stats(|stats| stats.passes -= 1);
    Ok(None)
}

/// Makes a pass that counts the keys that `admit` lets through. `label` names a set of keys for the checkpoint, and
/// `admit` must let through at least that set.
pub fn count_where(
    keys: &mut KeyScan,
    label: &str,
    reading: ReadMode,
    admit: Admit,
) -> Result<Groups<u64>> {
    let mapper = |batch: Batch, out: &mut GroupInput<u64>| {
        let Batch { text, weight, .. } = batch;
        out.add(text, admit(batch), |_, _| weight)
    };
    let mappers = vec![mapper; keys.context.threads];
    count_some(keys, PassState { label, image: &[] }, reading, mappers)
}

/// Makes a pass that counts the candidates of `sieve`, and adds all other keys to the sieve.
pub fn count_candidates(
    keys: &mut KeyScan,
    sieve: &WideSieve,
    reading: ReadMode,
) -> Result<Groups<u64>> {
    let label = &format!("proof {} {:x}", sieve.totals().len(), sieve.candidates_digest());
    let mappers = keys.context.per_thread(|| sieve.sifter(&keys.context).map(CandidateMapper))?;
    count_some(keys, PassState { label, image: sieve.totals() }, reading, mappers)
}

struct CandidateMapper<'a>(WideSifter<'a>);

impl Mapper<u64> for CandidateMapper<'_> {
    fn map(&mut self, batch: Batch, out: &mut GroupInput<u64>) -> Result<()> {
        out.add(batch.text, self.0.sift(batch.keys, batch.weight), |_, _| batch.weight)
    }

    fn flush(&mut self, _: &mut GroupInput<u64>) -> Result<()> {
        self.0.flush();
        Ok(())
    }
}

/// Makes a pass that groups what `mappers` give, one for each thread.
pub fn count_some<V: Value>(
    keys: &mut KeyScan,
    state: PassState,
    reading: ReadMode,
    mappers: Vec<impl Mapper<V>>,
) -> Result<Groups<V>> {
    fill(keys, grouper_for(keys, KeyOrder::Any)?, state, reading, mappers)
}

/// Makes the only pass of a job that reads in ascending order what `mappers` give. `volume` estimates the bytes of
/// those keys.
pub fn group_in_order<V: Value>(
    keys: &mut KeyScan,
    volume: Option<u64>,
    mappers: Vec<impl Mapper<V>>,
) -> Result<Groups<V>> {
    let grouper = Grouper::new(
        &keys.context,
        keys.spare_memory(),
        spilling(keys, KeyOrder::Ascending),
        volume,
    )?;
    let groups =
        fill(keys, grouper, PassState { label: ALL_KEYS, image: &[] }, ReadMode::LAST, mappers)?;
    note_plan(keys, &groups);
    Ok(groups)
}

/// Notes for the statistics how every key of `keys` came to be in `groups`.
pub fn note_plan<V: Value>(keys: &KeyScan, groups: &Groups<V>) {
    let has_tallies = keys.counted.tally_bytes() > 0;
    let reason = match groups.is_partitioned() {
        false if groups.is_in_memory() => "the keys fit in memory",
        false if has_tallies => "tallies are merged as they lie",
        false if keys.context.checkpoint.is_some() => "a checkpoint saves the keys in runs",
        _ => "the keys did not fit in memory",
    };
    keys.context.monitor.note_plan(groups.plan_name(), reason);
}

fn fill<V: Value>(
    keys: &mut KeyScan,
    grouper: Grouper<V>,
    state: PassState,
    reading: ReadMode,
    mappers: Vec<impl Mapper<V>>,
) -> Result<Groups<V>> {
    let (sinks, mut earlier) = (group_sinks(&grouper, mappers)?, Vec::new());
    scan_resumably(
        keys,
        KeyPass::new("count", reading),
        state,
        sinks,
        Some(&grouper),
        &mut earlier,
    )?;
    grouper.finish()?.preceded_by(&keys.context, earlier)
}

fn add_all<V: Accumulator>(
    keys: &mut KeyScan,
    grouper: &Grouper<V>,
    reading: ReadMode,
    earlier: &mut Vec<RunSet<V>>,
) -> Result<()> {
    let has_fine_terms = AtomicBool::new(false);
    let mapper = |Batch { text, keys, weight, records, .. }: Batch, out: &mut GroupInput<V>| {
        if records.terms.iter().any(|term| term.is_fine()) {
            has_fine_terms.store(true, Relaxed);
        }
        out.add(text, keys, |index, key| records.value(weight, index, key))
    };
    let sinks = group_sinks(grouper, vec![mapper; keys.context.threads])?;
    let (pass, state) = (
        KeyPass::new("count", reading).without_tallies(),
        PassState { label: ALL_KEYS, image: &[] },
    );
    scan_resumably(keys, pass, state, sinks, Some(grouper), earlier)?;
    keys.has_fine_terms |= has_fine_terms.into_inner();
    Ok(())
}

fn join_tallies<V: Accumulator>(keys: &KeyScan, groups: Groups<V>) -> Result<Groups<V>> {
    let sequences = keys.counted.tallies.iter().map(|tally| Arc::new(tally.clone()) as _);
    groups.joined_by(&keys.context, sequences.collect())
}
