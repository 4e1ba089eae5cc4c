//! Chooses a plan and its sizes from a sample. A poor choice costs time, never exactness.

use super::sample::Sample;
use crate::context::Context;
use crate::exec::scan::KeyScan;
use crate::input::RereadCost;
use crate::sieve::NarrowSieve;
use crate::sys::MIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TopPlan {
    /// Count every key in memory.
    Table,
    /// Count the candidates, and prove with a sieve in the same pass that no other key comes close.
    Proof,
    /// Sieve every key, then count the few that could be frequent.
    TwoPass,
    /// Count every key through sorted runs on disk.
    Runs,
}

impl TopPlan {
    pub fn named(name: &str) -> Self {
        let mut all = [Self::Table, Self::Proof, Self::TwoPass, Self::Runs].into_iter();
        all.find(|plan| plan.name() == name).expect("only tests name a plan")
    }

    /// Makes this the job's plan, and adds `reason` to those of the plans before it.
    pub fn announce(self, context: &Context, reason: impl AsRef<str>) {
        context.monitor.update_stats(|stats| stats.plan = self.name());
        note(context, reason);
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::Proof => "proof",
            Self::TwoPass => "two-pass",
            Self::Runs => "runs",
        }
    }
}

/// Adds `reason` to the reasons for the job's plan.
pub fn note(context: &Context, reason: impl AsRef<str>) {
    context.monitor.update_stats(|stats| {
        stats.reason += if stats.reason.is_empty() { "" } else { "; " };
        stats.reason += reason.as_ref();
    });
}

/// Below this, a count in the sample says too little about the count in the input.
const RELIABLE_COUNT: u64 = 8;
/// A larger table misses the cache so often that reading twice is faster.
const LARGEST_FAST_TABLE: f64 = (8 * MIB) as f64;
/// Keys with a higher mean count would fill a narrow sieve's widest counters.
const HIGHEST_MEAN_COUNT: f64 = 10_000.0;

impl Sample {
    pub fn has_frequent_keys(&self) -> bool {
        self.nth_count >= RELIABLE_COUNT && self.candidates.is_complete
    }

    /// Returns the plan and the reason for it. `table_memory` is 0 if a table has already overflowed.
    pub fn plan(
        &self,
        limit: u64,
        table_memory: usize,
        reread_cost: RereadCost,
    ) -> (TopPlan, String) {
        let Self { nth_count, size, .. } = self;
        let distinct = self.distinct.round();
        let table = distinct * self.memory_per_key;
        let fits = 1.5 * table < table_memory as f64;
        let sieve_is_faster = reread_cost == RereadCost::Cheap
            && table > LARGEST_FAST_TABLE
            && distinct > 128.0 * limit as f64
            && self.records < HIGHEST_MEAN_COUNT * distinct;
        if self.has_frequent_keys() && !(fits && self.candidates.share > 0.9) {
            let seen = format!("{nth_count} times in a sample of {size} records");
            (TopPlan::Proof, format!("key number {limit} occurs {seen}"))
        } else if !fits && reread_cost == RereadCost::Slow {
            (TopPlan::Runs, "decoding twice takes longer than runs on disk".into())
        } else if distinct > 8.0 * limit as f64 && (!fits || sieve_is_faster) {
            (
                TopPlan::TwoPass,
                format!("too few keys are frequent, and about {distinct} are distinct"),
            )
        } else if fits {
            (TopPlan::Table, format!("about {distinct} distinct keys should fit in memory"))
        } else {
            (TopPlan::Runs, format!("-n asks for a large share of about {distinct} distinct keys"))
        }
    }

    /// Returns the plan and the reason for it where keys are ranked by sums, or within groups.
    pub fn weighted_plan(
        &self,
        is_grouped: bool,
        table_memory: usize,
        reread_cost: RereadCost,
    ) -> (TopPlan, String) {
        let distinct = self.distinct.round();
        let table = distinct * self.memory_per_key;
        let fits = 1.5 * table < table_memory as f64;
        if !is_grouped && self.has_frequent_keys() && !(fits && self.candidates.share > 0.9) {
            (
                TopPlan::Proof,
                format!("the heaviest keys stand out in a sample of {} records", self.size),
            )
        } else if (!fits || table > 4.0 * LARGEST_FAST_TABLE) && reread_cost == RereadCost::Cheap {
            (TopPlan::TwoPass, format!("about {distinct} keys are distinct"))
        } else {
            (TopPlan::Table, String::new())
        }
    }

    /// Returns the shape of a narrow sieve like [`Self::narrow_shape`], for records of this mean weight.
    pub fn weighted_shape(&self, memory: usize, mean_weight: u64) -> (usize, u32) {
        let (bytes, bits) = self.narrow_shape(0, memory, u64::MAX);
        if mean_weight == 1 {
            (bytes, bits)
        } else {
            ((bytes / bits as usize * 16).min(memory), 16)
        }
    }

    /// Returns how many counters a wide sieve needs so that the mean counter is an eighth of the Nth count, and few
    /// other keys share a counter with a candidate.
    pub fn wide_counters(&self) -> usize {
        let by_count = 8 * self.size / self.nth_count.max(1);
        (by_count as usize).max(32 * self.candidates.hashes.len())
    }

    /// Returns the size in bytes and the counter width in bits of a narrow sieve. `floor` is a count that the sieve
    /// should be able to tell from lower counts.
    pub fn narrow_shape(&self, counted_records: u64, memory: usize, floor: u64) -> (usize, u32) {
        let records = self.records + counted_records as f64;
        let mean_count = self.records / self.distinct.max(1.0);
        // A small sieve misses the cache less, but a large one tells close counts apart.
        let counters_per_key = if self.is_nearly_unique { 8.0 } else { mean_count.clamp(1.0, 8.0) };
        let counters = counters_per_key * records / mean_count.max(1.0);
        let shape = |bits: u32| {
            let wanted = (counters * f64::from(bits) / 8.0) as usize;
            (wanted.max(MIB).min(memory), bits)
        };
        let has_headroom = |&(bytes, bits): &(usize, u32)| {
            let load = records * f64::from(bits) / (8.0 * bytes as f64);
            let typical = load.max(mean_count);
            let full = f64::from((1 << bits) - 1);
            typical + 5.0 * typical.sqrt() < full && floor.min(255) as f64 <= full
        };
        [4, 8].map(shape).into_iter().find(has_headroom).unwrap_or_else(|| shape(16))
    }

    /// Returns a count that N keys are likely to really reach, and that few other keys reach in `sieve`. Returns `None`
    /// if that count would rule out too few keys.
    pub fn threshold(&self, sieve: &NarrowSieve, limit: u64, table_memory: usize) -> Option<u64> {
        let suspects = self.suspects_by_bound(sieve);
        let highest_with = |keys: f64| {
            suspects.iter().find(|(_, found)| *found >= keys).map_or(1, |(bound, _)| *bound)
        };
        // A wide margin is nearly free while the suspects are a small share of the keys.
        let generous = highest_with((32.0 * limit as f64).max(self.distinct / 1000.0));
        let too_many = highest_with(table_memory as f64 / self.memory_per_key);
        // Spilling some suspects is better than a pass that is sure to prove nothing.
        let hopeful = highest_with(8.0 * limit as f64);
        let threshold = generous.max(too_many + 1).min(hopeful).min(sieve.full());
        self.is_selective(sieve, threshold).then_some(threshold)
    }

    /// Returns whether `sieve` would let through at most half of the keys at `threshold`.
    pub fn is_selective(&self, sieve: &NarrowSieve, threshold: u64) -> bool {
        let passing = self.probes.iter().filter(|probe| sieve.may_reach(probe.hash, threshold));
        threshold > 1 && 2 * passing.count() <= self.probes.len()
    }

    /// Returns the probes' bounds in descending order, each with an estimate of how many keys reach it.
    fn suspects_by_bound(&self, sieve: &NarrowSieve) -> Vec<(u64, f64)> {
        let mut suspects: Vec<_> =
            self.probes.iter().map(|probe| (sieve.bound(probe.hash), probe.count as f64)).collect();
        suspects.sort_unstable_by_key(|(bound, _)| std::cmp::Reverse(*bound));
        let mut keys = 0.0;
        for (bound, count) in &mut suspects {
            // A key with more records was more likely to be drawn; take it to have half its bound.
            keys += self.keys_per_probe * (2.0 * *count / (*bound + 1) as f64).min(1.0);
            *count = keys;
        }
        suspects
    }
}

/// Returns the memory that a sieve may take. The rest serves a table during a pass, and after the pass a merge of runs
/// that hold the longest records.
pub fn sieve_memory(keys: &KeyScan) -> usize {
    keys.spare_memory().saturating_sub(keys.context.record_limit + MIB / 2)
}

/// Returns the memory that a wide sieve may take, with the threads' copies of it.
pub fn wide_sieve_memory(keys: &KeyScan) -> usize {
    let (context, usual) = (&keys.context, sieve_memory(keys) / 2);
    // A checkpoint finds a saved pass by the size of its sieve.
    if context.checkpoint.is_some() {
        return usual;
    }
    // Fields and decoders leave little of a low cap during the pass, but their memory is free again for the merge.
    let beside_merge =
        context.budget.available().saturating_sub(2 * context.record_limit + 3 * MIB / 2);
    usual.max(beside_merge.min(keys.spare_memory() / 2))
}
