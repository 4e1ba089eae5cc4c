//! Estimates of how much input there is, for plans to go by.

use std::ops::ControlFlow;

use super::KeyScan;
use crate::error::Result;
use crate::exec::forecast::warn_of_too_little_room;
use crate::key::{BATCH_SIZE, Batch, KeyBatcher, SharedScratch};
use crate::partition::Partition;
use crate::run::{RunSet, Sequence};
use crate::sys::{KIB, MIB};

/// A sample of this size is enough to tell how long records are.
const LENGTH_SAMPLE: u64 = 2 * MIB as u64;

/// Visits the keys of about `bytes` of stored input, each batch with the number of the sampled region that it came from.
/// Returns how many bytes of text were sampled.
pub fn sample(
    keys: &KeyScan,
    bytes: u64,
    visit: &mut dyn FnMut(u16, Batch) -> ControlFlow<()>,
) -> Result<u64> {
    let shared = SharedScratch::new(&keys.context, &keys.plan, None)?;
    let mut batcher = KeyBatcher::new(&shared, keys.hasher.clone(), BATCH_SIZE)?;
    let mut sampled_bytes = 0;
    keys.input.sample(bytes, &mut |spot, block, origin| {
        let mut flow = ControlFlow::Continue(());
        sampled_bytes += block.length as u64;
        batcher.split(block, origin, &mut |batch| {
            flow = visit(spot, batch);
            Ok(())
        })?;
        Ok(flow)
    })?;
    Ok(sampled_bytes)
}

/// Gives a notice if the runs of a pass that counts every key cannot fit on the disks.
pub fn check_disk_space(keys: &KeyScan) -> Result<()> {
    warn_of_too_little_room(&keys.context, &keys.input, keys.spare_memory(), &mut |bytes, arena| {
        sample(keys, bytes, &mut |_, Batch { text, keys, .. }| match keys
            .iter()
            .all(|key| arena.push_joined(&[key.bytes(text)], ()).is_some())
        {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        })
    })
}

/// Estimates the bytes of the keys that a pass gives out. Returns `None` while a stream has yet to end.
pub fn volume(keys: &KeyScan) -> Option<u64> {
    let tallies = keys.counted.tallies.iter().map(|tally| tally.file.summary().key_bytes);
    let ngram = keys.plan.tokens.map_or(1, |tokens| tokens.ngram as u64);
    let text = keys.input.length()?.saturating_mul(ngram);
    Some(tallies.chain([keys.counted.head_bytes()]).fold(text, u64::saturating_add))
}

/// Estimates how many keys a pass gives out. Returns `None` while a stream has yet to end.
pub fn key_count(keys: &KeyScan) -> Result<Option<u64>> {
    if keys.input.length().is_none() {
        return Ok(None);
    }
    let mut sampled_keys = 1;
    let sampled_bytes = sample(keys, LENGTH_SAMPLE, &mut |_, batch| {
        sampled_keys += batch.keys.len() as u64;
        ControlFlow::Continue(())
    })?;
    // The length is asked for only now, since the sample has shown how far compressed files expand.
    let length = keys.input.stored_bytes();
    // A sample misses records that are very long.
    let mut expected = length / (sampled_bytes.max(length.min(KIB as u64)) / sampled_keys).max(1);
    for run in keys.counted.head.iter().flat_map(RunSet::runs) {
        expected += Sequence::<u64>::shape(&run?).entries;
    }
    expected += keys.counted.dumped_head.iter().map(Partition::entries).sum::<u64>();
    let tallies = keys.counted.tallies.iter().map(|tally| tally.file.summary().distinct);
    Ok(Some(tallies.fold(expected, u64::saturating_add)))
}
