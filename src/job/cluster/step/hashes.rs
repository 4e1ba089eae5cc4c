//! A pass of `top` for an input in which no key stands out. It shards hashes in place of keys, which moves only a few
//! bytes for each key. The count of a hash bounds the count of every key with that hash. So the most frequent hashes are
//! the candidates of a proof, and the next hash bounds all other keys.

use super::proof::ProofPlan;
use crate::error::Result;
use crate::exec::aggregate::{GroupInput, group_sinks};
use crate::exec::scan::{KeyPass, KeyScan};
use crate::exec::top_n::{RankedKeys, RankedRows};
use crate::group::{Grouper, Groups, Spilling};
use crate::input::ReadMode;
use crate::job::cluster::{ClusterPlan, ClusterStep};
use crate::key::{Batch, HashedKey};
use crate::sieve::USED_BITS;

const UNUSED_BITS: u32 = USED_BITS.trailing_zeros();
const HASH_BYTES: usize = (USED_BITS.count_ones() / u8::BITS) as usize;

pub(super) fn count_hashes(step: &ClusterStep, keys: &mut KeyScan) -> Result<Groups<u64>> {
    let (context, grouper) =
        (&step.context, Grouper::new(&step.context, keys.spare_memory(), Spilling::Runs, None)?);
    let mut text = Vec::new();
    let mapper = move |batch: Batch, out: &mut GroupInput<u64>| {
        text.clear();
        for key in batch.keys.iter_mut() {
            let (start, used) = (text.len() as u32, key.hash & USED_BITS);
            text.extend(used.to_be_bytes());
            // Equal keys must have equal hashes, so the new hash is made of the used bits alone.
            *key = HashedKey { start, length: HASH_BYTES as u32, hash: used >> UNUSED_BITS };
        }
        out.add(&text, batch.keys, |_, _| batch.weight)
    };
    keys.scan(
        KeyPass::new("count", ReadMode::LAST),
        group_sinks(&grouper, vec![mapper; context.threads])?,
    )?;
    grouper.finish()
}

/// Returns the plan of the next pass, from the most frequent hashes of each shard.
pub(super) fn follow_hashes(step: &mut ClusterStep) -> Result<ClusterPlan> {
    let (groups, received) = step.receive::<()>(None)?;
    step.check_whole(&received)?;
    step.job.digest = Some(received.digest());
    let (context, query) = (&step.context, step.query());
    let _hashes = context.budget.lease_for_heap(query.limit as usize * 4 * size_of::<u64>())?;
    let ranked = RankedKeys {
        sorted: groups.into_output_merge(context)?,
        query,
        stats: received.totals.stats,
    };
    let (mut ranking, mut listed) = (RankedRows::of(ranked, 0, &step.key_plan.shape)?, Vec::new());
    while let Some(row) = ranking.next_borrowed()? {
        let used = row.key.iter().fold(0, |used, &byte| used << 8 | u64::from(byte));
        listed.push((row.amount.whole(), used << UNUSED_BITS));
    }
    drop(ranking);
    let last = listed.last().filter(|_| listed.len() as u64 == query.limit);
    let bound = last.map_or(0, |(count, _)| *count);
    let above = listed.into_iter().filter(|(count, _)| *count > bound);
    let hashes = Vec::from_iter(above.map(|(_, hash)| hash));
    // The answer ends among tied keys, which only their bytes can order.
    if bound > 0 && (hashes.len() as u64) < step.spec.query.limit {
        return Ok(ClusterPlan::AllKeys);
    }
    let memory = context.budget.available() / 2;
    Ok(ClusterPlan::Proof(ProofPlan::new(context, hashes, 0, memory, bound)))
}
