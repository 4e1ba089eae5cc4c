//! Warns at the start of a job whose runs cannot fit on its disks.
//!
//! Each distinct key is written at least once, so a low estimate of the distinct keys is a lower bound
//! on the size of the runs.

use super::chao::unseen_keys;
use crate::context::Context;
use crate::error::Result;
use crate::group::Arena;
use crate::input::BlockScan;
use crate::sys::MIB;

const SAMPLE_BYTES: usize = 8 * MIB;
/// The bytes that a run stores for a key, besides the part of the key that it does not share with the previous one.
const ENTRY_HEAD: usize = 2;

/// Gives a notice if the runs of `input` cannot fit on disk. `memory` is the bytes that the job has for keys.
///
/// `sample` adds the keys of about the given number of input bytes to the arena, and returns how many bytes it read.
pub fn warn_of_too_little_room(
    context: &Context,
    input: &BlockScan,
    memory: usize,
    sample: &mut dyn FnMut(u64, &mut Arena<()>) -> Result<u64>,
) -> Result<()> {
    let (space, length) = (context.run_space(), input.stored_bytes());
    let is_resumed = context.checkpoint.as_ref().is_some_and(|saved| saved.has_progress());
    // Compressed text may be longer than it seems, and keys longer than their lines.
    let is_doubtful = |free| free / 4 < length;
    if is_resumed || length < memory as u64 / 8 || !space.free_space().is_some_and(is_doubtful) {
        return Ok(());
    }
    let mut keys = Arena::new(context, (memory / 2).min(2 * SAMPLE_BYTES))?;
    let sampled_bytes = sample(SAMPLE_BYTES as u64, &mut keys)?;
    let scale = input.stored_bytes() as f64 / sampled_bytes.max(1) as f64;
    let bytes = least_run_bytes(keys, scale.max(1.0));
    if let Some(warning) = space.expect(bytes).filter(|_| bytes > memory as u64) {
        context.notifier.inform(warning);
    }
    Ok(())
}

/// Returns a low estimate of the bytes of runs for an input that is `scale` times the sample in `keys`.
fn least_run_bytes(mut keys: Arena<()>, scale: f64) -> u64 {
    keys.sort();
    let (mut keys_by_count, mut bytes, mut previous, mut rank) = ([0.0; 3], 0, &[][..], 0);
    while rank < keys.count() {
        let key = keys.sorted(rank).key;
        let count = (rank..keys.count()).take_while(|&later| keys.sorted(later).key == key).count();
        let shared = key.iter().zip(previous).take_while(|(ours, theirs)| ours == theirs).count();
        keys_by_count[count.min(3) - 1] += 1.0;
        (bytes, previous, rank) = (bytes + ENTRY_HEAD + key.len() - shared, key, rank + count);
    }
    let [once, twice, more] = keys_by_count;
    let seen: f64 = once + twice + more;
    let unseen = unseen_keys(once, twice, scale);
    (bytes as f64 * (seen + unseen) / seen.max(1.0)) as u64
}
