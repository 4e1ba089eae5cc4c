//! The plan for keys that do not fit: sieve them, group those that may repeat with the numbers of
//! their records, mark the number to keep for each, and read once more.

use super::{DedupSpec, Keep};
use crate::agg::{Accumulator, Occurrence};
use crate::context::Context;
use crate::error::Result;
use crate::exec::aggregate::{GroupInput, KeyOrder, group_sinks, grouper_for};
use crate::exec::filter::{Filter, FilterOutputs, Marks};
use crate::exec::scan::{KeyPass, KeyScan, estimate, fill_sieve};
use crate::input::{ReadMode, RereadCost};
use crate::key::{BATCH_SIZE, Batch, BatchRecords};
use crate::run::Value;
use crate::sieve::NarrowSieve;
use crate::tally::COUNT_LIMIT;

/// The sieve takes at most one part in this many of the memory.
const PARTS_PER_SIEVE: usize = 3;
/// The sieve takes at most this many bytes for each record. A larger one would rule out hardly any more keys.
const SIEVE_BYTES_PER_RECORD: u64 = 4;
/// With more records than this for each of its bytes, a sieve would rule out too few keys to pay for its pass.
const MOST_RECORDS_PER_BYTE: u64 = 2;
/// An input of at most one part in this many of the memory is grouped in memory, with no sieve.
const PARTS_PER_SMALL_INPUT: u64 = 8;
/// The place that stands for a key in the head, whose record is already printed.
const PRINTED: u64 = 0;

impl DedupSpec {
    /// Prints the records to keep among those after the head of `keys`. The head's records are already printed.
    pub(super) fn write_in_passes(
        &self,
        context: &Context,
        mut keys: KeyScan,
        mut outputs: FilterOutputs,
    ) -> Result<()> {
        let sieve = self.sift(context, &mut keys)?;
        // Equal keys keep their least place, so a key's last record is found by numbering from the end.
        let end = keys
            .input
            .exact_length()
            .map_or(COUNT_LIMIT - 1, |bytes| bytes + keys.input.count() + 1);
        let place = |number| if self.keep == Keep::Last { end - number } else { number };
        let marks = match &self.extreme {
            Some(extreme) => {
                let state = |records: &BatchRecords, index: usize| {
                    extreme.state(records.numbers[index], records.number(index))
                };
                mark(context, &mut keys, sieve.as_ref(), state, |best| Some(best.number))?
            }
            None => {
                let state = |records: &BatchRecords, index| match records.first_number {
                    0 => Occurrence::new(1, PRINTED),
                    _ => Occurrence::new(1, place(records.number(index))),
                };
                let kept = |occurrence: Occurrence| {
                    let is_dropped = self.keep == Keep::None && occurrence.repeats();
                    (!is_dropped && occurrence.place() != PRINTED)
                        .then(|| place(occurrence.place()))
                };
                mark(context, &mut keys, sieve.as_ref(), state, kept)?
            }
        };
        let filter = Filter { context, phase: "filter", outputs: &mut outputs };
        marks.apply(filter, &mut keys, |keys, is_kept| match &sieve {
            Some(sieve) => sieve.test(keys, 2, |index, may_repeat| is_kept[index] = !may_repeat),
            None => is_kept.fill(false),
        })
    }

    /// Makes a pass that fills a sieve, which tells the keys that surely occur once. Returns `None` if the pass is not
    /// worth its time.
    fn sift(&self, context: &Context, keys: &mut KeyScan) -> Result<Option<NarrowSieve>> {
        let spare = keys.spare_memory() as u64;
        let (most, small) = (spare / PARTS_PER_SIEVE as u64, spare / PARTS_PER_SMALL_INPUT);
        keys.copy_streams(Some(small))?;
        let records = estimate::key_count(keys)?;
        let is_small = keys.input.length().is_some_and(|length| length <= small);
        let is_crowded = |records| records > most * MOST_RECORDS_PER_BYTE;
        let pays = (!is_small || keys.counted.head_records > 0)
            && !records.is_some_and(is_crowded)
            && keys.input.reread_cost() != RereadCost::Slow;
        if !self.forced_sieve.unwrap_or(pays) {
            return Ok(None);
        }
        let bytes = records.map_or(most, |records| most.min(records * SIEVE_BYTES_PER_RECORD));
        let sieve = NarrowSieve::new(context, bytes as usize, 4)?;
        fill_sieve(keys, &sieve)?;
        Ok(Some(sieve))
    }
}

/// Groups the keys that may repeat, each with the `state` of its record, and marks the number that `kept` finds in their
/// combined state.
fn mark<V: Value>(
    context: &Context,
    keys: &mut KeyScan,
    sieve: Option<&NarrowSieve>,
    state: impl Fn(&BatchRecords, usize) -> V + Sync,
    kept: impl Fn(V) -> Option<u64> + Sync,
) -> Result<Marks> {
    let grouper = grouper_for(keys, KeyOrder::Any)?;
    let (mut indices, state) = (vec![0; BATCH_SIZE], &state);
    let mapper = move |batch: Batch, out: &mut GroupInput<V>| {
        let mut suspects = 0;
        let mut note = |index, may_repeat| {
            indices[suspects] = index;
            suspects += usize::from(may_repeat);
        };
        match sieve {
            Some(sieve) => sieve.test(batch.keys, 2, note),
            None => (0..batch.keys.len()).for_each(|index| note(index, true)),
        }
        out.add_chosen(batch.text, batch.keys, &indices[..suspects], |index, _| {
            state(&batch.records, index)
        })
    };
    let sinks = group_sinks(&grouper, vec![mapper; context.threads])?;
    keys.input.expect_another_pass();
    keys.scan(KeyPass::new("group", ReadMode::Repeatable).numbered(), sinks)?;
    let groups = grouper.finish()?;
    let mut marks = Marks::new(context, keys, groups.least_memory())?;
    groups.visit(context, &mut marks.markers(context), |marker, _, state| {
        kept(state).map_or(Ok(()), |number| marker.mark(number))
    })?;
    Ok(marks)
}
