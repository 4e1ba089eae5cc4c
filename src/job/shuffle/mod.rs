//! `shuffle`: all records, or a sample, in a random order. It is a sort by a rank that follows from each record's number.

mod groups;
mod rank;
#[cfg(test)]
mod tests;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use self::groups::{GroupHeads, RankBounds};
use self::rank::{RankedEncoder, Ranks};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::directory::RecordDealer;
use crate::exec::filter::FilterOutputs;
use crate::exec::scan::{KeyScan, TextSink};
use crate::exec::sorter::{Resort, RunBuilder};
use crate::format::Framing;
use crate::input::{BlockOrder, Input, ReadMode};
use crate::key::{AfterBatch, Batch, HashedKey, Key, Needs};
use crate::message::wording::{either, naming_flags};
use crate::run::MergeInputs;
use crate::sys::KIB;
use crate::sys::thread::turns::Turns;
use crate::sys::tuning::random_seed;

/// The bounds of the groups take one part in this many of the memory.
const PARTS_PER_BOUNDS: usize = 8;
/// A seed that is drawn has this many bits, so that a reader of JSON gets it back exactly.
const SEED_BITS: u32 = f64::MANTISSA_DIGITS;

/// All that the answer of `shuffle` depends on, apart from its input.
#[derive(Clone, Debug, Default)]
pub struct ShuffleSpec {
    pub key: Key,
    pub seed: Option<u64>,
    pub limit: Option<u64>,
    /// The fields whose every value has the limit to itself.
    pub per: Option<String>,
}

impl ShuffleSpec {
    pub fn open(
        &self,
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<KeyScan> {
        let (per, limit) = (either("--per", "Shuffle::per"), either("-n", "Shuffle::limit"));
        let fault = match (&self.per, self.limit) {
            _ if self.key.framing().has_directives => naming_flags(
                "the #Fields: lines of this log would lose their records; print its fields with `linemill select -f` first",
            ),
            _ if self.key.has_parts() => format!(
                "whole records are moved, so there is no key to name; {per} samples each value of a field"
            ),
            (Some(_), None) => {
                format!("{per} takes some records of each value; say how many with {limit}")
            }
            (_, Some(_)) if context.output_layout.is_per_input() => {
                format!(
                    "each file of a directory gets as many records as its input had; leave out {limit}"
                )
            }
            (per, _) => {
                let key = per.iter().fold(self.key.clone(), |key, list| key.fields(list));
                // A plain line is its own key at no cost, but any other record would be copied to make one.
                let selects = per.is_none() && key.syntax.rules().is_structured;
                return KeyScan::open(context, inputs, &key, Needs { selects, ..Needs::SHUFFLED });
            }
        };
        Err(Error::new(ErrorKind::Invalid, format!("cannot shuffle: {fault}")))
    }

    pub fn write(
        &self,
        context: &Context,
        mut keys: KeyScan,
        outputs: FilterOutputs,
    ) -> Result<()> {
        let seed = self.seed.unwrap_or_else(|| random_seed() >> (u64::BITS - SEED_BITS));
        context.monitor.update_stats(|stats| stats.seed = Some(seed));
        let mut encoder = RankedEncoder { limit: self.limit, is_tagged: self.per.is_some() };
        let lease = context.budget.lease(keys.input.count() as usize * size_of::<u64>())?;
        let counts = Vec::from_iter((0..keys.input.count()).map(|_| AtomicU64::new(0)));
        keys.prepare(keys.block_batches_memory())?;
        let (framing, memory) = (keys.input.framing, context.budget.available());
        let mut builders = read(context, &mut keys, encoder, Ranks::new(seed), &counts)?;
        drop(keys);
        if let Some(limit) = self.limit.filter(|_| encoder.is_tagged) {
            let heads = std::iter::repeat_with(|| GroupHeads { context, limit, taken: 0 });
            builders = Resort { memory, volume: None }.run(context, &encoder, builders, heads)?;
            encoder = RankedEncoder::default();
        }
        let sorted = RunBuilder::finish_leaving(
            context,
            &encoder,
            builders,
            MergeInputs::<u64>::WRITER_MEMORY,
        )?;
        let mut dealer = RecordDealer::new(
            outputs,
            framing,
            counts.into_iter().map(AtomicU64::into_inner).collect(),
            lease,
        );
        sorted.write(context, &encoder, framing.terminator, |text| dealer.write(text))
    }
}

/// Adds every record to the builders that it returns, and counts those of each source in `counts`.
fn read(
    context: &Context,
    keys: &mut KeyScan,
    encoder: RankedEncoder,
    ranks: Ranks,
    counts: &[AtomicU64],
) -> Result<Vec<RunBuilder>> {
    // The second sort of the groups needs half of the memory, even while the first stays in its arenas.
    let most = context.budget.available() / if encoder.is_tagged { 2 } else { 1 };
    let _batches = context.budget.lease(keys.block_batches_memory())?;
    let memory = keys.spare_memory().min(most).saturating_sub(context.threads * KIB);
    let bounds_memory = if encoder.is_tagged { memory / PARTS_PER_BOUNDS } else { 0 };
    let mut builders =
        RunBuilder::several(context, context.threads, memory - bounds_memory, keys.input.length())?;
    // The scan numbers lines. If some are no records, such as those that a filter drops, blocks count theirs in turn.
    let (framing, is_plain, numbering) =
        (keys.input.framing, keys.plan.is_plain, &Turns::new(&context.monitor, 1));
    let mut sinks = Vec::<TextSink>::new();
    for builder in &mut builders {
        let bounds =
            RankBounds::new(context, encoder.limit.unwrap_or(0), bounds_memory / context.threads)?;
        let mut ranker = Ranker { context, framing, encoder, ranks, bounds, builder };
        sinks.push(Box::new(move |batcher, block, place| {
            batcher.split(block, place.origin, &mut |batch| {
                let (count, mut first) = (
                    (batch.keys.len() + batch.records.keyless.len()) as u64,
                    batch.records.first_number,
                );
                counts[place.origin.index].fetch_add(count, Relaxed);
                if !is_plain {
                    let mut next = numbering.take(place.number)?;
                    (first, *next) = (*next, *next + count);
                    if batch.next == AfterBatch::Block {
                        next.pass();
                    }
                }
                ranker.add(batch, first)
            })
        }));
    }
    context.monitor.begin("read", keys.input.workload());
    let order = if is_plain { BlockOrder::Numbered } else { BlockOrder::Input };
    keys.read_text(ReadMode::LAST, order, keys.block_batch_size(), sinks)?;
    keys.note_used_up(counts.iter().map(|count| count.load(Relaxed)).sum(), true);
    Ok(builders)
}

/// Turns one thread's records into entries.
struct Ranker<'a> {
    context: &'a Context,
    framing: Framing,
    encoder: RankedEncoder,
    ranks: Ranks,
    bounds: RankBounds,
    builder: &'a mut RunBuilder,
}

impl Ranker<'_> {
    /// Adds the records of a batch, the first of which has the number `first`.
    fn add(&mut self, Batch { text, keys, records, .. }: Batch, first: u64) -> Result<()> {
        let Self { context, framing, encoder, .. } = *self;
        for ((index, span), number) in records.in_order(keys).zip(first..) {
            let rank = self.ranks.of(number);
            let line = || framing.with_return(records.record(span));
            if !encoder.is_tagged {
                if !self.builder.rejects(&rank.to_be_bytes()) {
                    self.builder.add_parts(context, &encoder, [&rank.to_be_bytes()], line())?;
                }
                continue;
            }
            // The records without a value form one more group.
            let key = index.map_or(HashedKey::default(), |index| keys[index]);
            if self.bounds.admits(key.bytes(text), key.hash, rank) {
                self.builder.add_tagged(context, &encoder, &key, text, rank, line())?;
            }
        }
        self.builder.note_growth();
        Ok(())
    }
}
