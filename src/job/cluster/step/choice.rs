//! Chooses the first plan from a sample. A poor choice costs time, never exactness.

use super::proof::ProofPlan;
use crate::agg::Aggregation;
use crate::context::Context;
use crate::error::Result;
use crate::exec::scan::KeyScan;
use crate::group::memory_per_key;
use crate::input::RereadCost;
use crate::job::cluster::{AnswerKind, ClusterPlan, JobSpec};
use crate::job::top::Sample;

/// Keys of fewer bytes than this move about as fast as their hashes.
const LEAST_KEY_FOR_HASHES: f64 = 24.0;
/// Keys that repeat more often than this are mostly combined before they move.
const HIGHEST_MEAN_COUNT: f64 = 16.0;
/// The bytes of memory to allow for each hash that is listed.
const MEMORY_PER_HASH: usize = 512;

impl ClusterPlan {
    /// Chooses the plan of the first pass. With `is_sample`, `keys` holds only a sample of the input,
    /// and all of it is used.
    pub(super) fn choose(
        context: &Context,
        JobSpec { kind, query, .. }: &JobSpec,
        keys: &KeyScan,
        is_sample: bool,
    ) -> Result<Self> {
        let needs_every_key =
            query.least || query.is_grouped || keys.plan.shape.aggregation != Aggregation::Count;
        if *kind != AnswerKind::Top || query.limit == 0 || needs_every_key {
            return Ok(Self::AllKeys);
        }
        let sample = match is_sample {
            true => Sample::of_bytes(context, keys, query.limit, keys.input.stored_bytes())?,
            false => Sample::take(context, keys, query.limit)?,
        };
        // Far more than N hashes are listed, to get past the ties at the Nth count.
        let memory = keys.spare_memory();
        let affordable =
            memory.min(context.tuning.structure_limit.saturating_mul(16)) / MEMORY_PER_HASH;
        let listed = query.limit.saturating_mul(64).saturating_add(4096).min(affordable as u64);
        let hashes_pay = listed / 8 > query.limit
            && sample.distinct > (64.0 * listed as f64).max(sample.records / HIGHEST_MEAN_COUNT)
            && sample.memory_per_key > memory_per_key(LEAST_KEY_FOR_HASHES)
            && !sample.is_nearly_unique
            && keys.input.reread_cost() != RereadCost::Slow;
        let is_chosen = |name, pays| context.tuning.forced_plan.map_or(pays, |plan| plan == name);
        Ok(if is_chosen("proof", sample.has_frequent_keys()) {
            let wanted = sample.wide_counters();
            Self::Proof(ProofPlan::new(context, sample.candidates.hashes, wanted, memory, u64::MAX))
        } else if is_chosen("two-pass", hashes_pay) {
            Self::Hashes { listed }
        } else {
            Self::AllKeys
        })
    }
}
