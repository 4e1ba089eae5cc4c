//! A few wide counters, for an input whose top keys are frequent.
//!
//! Candidates pass through to be counted exactly; every other key only adds to a counter. Each
//! thread adds to a copy that stays in its cache, and the copies are summed before any test.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashTable;

use super::{USED_BITS, place};
use crate::context::Context;
use crate::error::Result;
use crate::key::{HashedKey, retain};
use crate::sys::memory::budget::Lease;
use crate::sys::memory::pages::{AtomicWords, Pages};
use crate::sys::simd::cpu::in_groups;

/// The limit on the number of counters, which is low enough that a thread's counter cannot overflow between flushes.
const MOST_COUNTERS: usize = 1 << 22;
/// A thread adds its counters to the totals after this many keys per counter.
const KEYS_PER_FLUSH: usize = 256;

/// The low bit of a thread's counter says that a candidate maps to it; the rest counts.
const HAS_CANDIDATE: u32 = 1;
const ONE: u32 = 2;
/// A heavier key goes straight to the totals, so that one batch adds little to a thread's counter.
const HEAVIEST: u64 = 1 << 16;
/// A thread also flushes its counters once they have taken this much weight.
const WEIGHT_PER_FLUSH: usize = 1 << 30;

pub struct WideSieve {
    totals: AtomicWords,
    /// The used bits of the candidates' hashes. A key that shares them is a candidate too.
    candidates: HashTable<u64>,
    _candidates: Lease,
}

/// Returns the hash for the table of candidates, which needs entropy in both the high and the low bits.
fn table_hash(candidate: u64) -> u64 {
    candidate | candidate >> 48
}

impl WideSieve {
    /// Creates a sieve of `counters` counters, or of as many as fit in `memory` along with each thread's copy.
    pub fn new(
        context: &Context,
        candidates: &[u64],
        counters: usize,
        memory: usize,
    ) -> Result<Self> {
        let per_counter = size_of::<u64>() + context.threads * size_of::<u32>();
        let affordable = memory.min(context.tuning.structure_limit) / per_counter;
        let totals =
            AtomicWords::new(&context.budget, counters.min(affordable).clamp(1, MOST_COUNTERS))?;
        let _candidates = context.budget.lease(3 * size_of_val(candidates))?;
        let mut table = HashTable::with_capacity(candidates.len());
        for candidate in candidates.iter().map(|hash| hash & USED_BITS) {
            table.insert_unique(table_hash(candidate), candidate, |&other| table_hash(other));
        }
        Ok(Self { totals, candidates: table, _candidates })
    }

    pub fn sifter(&self, context: &Context) -> Result<WideSifter<'_>> {
        let mut counters = Pages::new(&context.budget, self.totals.len() * size_of::<u32>())?;
        let cells: &mut [u32] = bytemuck::cast_slice_mut(&mut counters);
        for &candidate in &self.candidates {
            cells[place(candidate, cells.len())] = HAS_CANDIDATE;
        }
        Ok(WideSifter { sieve: self, counters, unflushed: 0 })
    }

    pub fn totals(&self) -> &[AtomicU64] {
        &self.totals
    }

    /// Returns a digest that tells one list of candidates from another.
    pub fn candidates_digest(&self) -> u64 {
        let scrambled = |hash: &u64| rapidhash::v3::rapidhash_v3(&hash.to_le_bytes());
        self.candidates.iter().map(scrambled).fold(0, u64::wrapping_add)
    }

    fn is_candidate(&self, hash: u64) -> bool {
        let used = hash & USED_BITS;
        self.candidates.find(table_hash(used), |&candidate| candidate == used).is_some()
    }

    /// Returns the counters. No key but a candidate occurred more often than its counter says.
    pub fn bounds(&self) -> impl Iterator<Item = u64> {
        self.totals.iter().map(|total| total.load(Relaxed))
    }

    /// Returns those of `keys` that are candidates or may have occurred `threshold` times.
    pub fn suspects<'k>(&self, keys: &'k mut [HashedKey], threshold: u64) -> &'k mut [HashedKey] {
        retain(keys, |HashedKey { hash, .. }, _| self.may_reach(hash, threshold))
    }

    #[inline(always)]
    pub fn may_reach(&self, hash: u64, threshold: u64) -> bool {
        self.totals[place(hash, self.totals.len())].load(Relaxed) >= threshold
            || self.is_candidate(hash)
    }
}

/// One thread's copy of the counters of a [`WideSieve`]. The totals are complete once every sifter is flushed.
pub struct WideSifter<'a> {
    sieve: &'a WideSieve,
    counters: Pages,
    unflushed: usize,
}

impl WideSifter<'_> {
    /// Returns the candidates among `keys`, and adds `weight` for each of the others.
    pub fn sift<'k>(&mut self, keys: &'k mut [HashedKey], weight: u64) -> &'k mut [HashedKey] {
        let sieve = self.sieve;
        if weight != 1 {
            return retain(keys, |HashedKey { hash, .. }, _| {
                let is_candidate = sieve.is_candidate(hash);
                let total = &sieve.totals[place(hash, sieve.totals.len())];
                total.fetch_add(if is_candidate { 0 } else { weight }, Relaxed);
                is_candidate
            });
        }
        if self.unflushed > KEYS_PER_FLUSH * sieve.totals.len() {
            self.flush();
        }
        self.unflushed += keys.len();
        let counters: &mut [u32] = bytemuck::cast_slice_mut(&mut self.counters);
        // Count every key first and take the few candidates back, so the main loop has no branch.
        // The loop is that of `retain`, but it loads a group of keys before it stores to their counters.
        let mut flagged = 0;
        for start in (0..keys.len()).step_by(u64::BITS as usize) {
            let (some, mut flags) =
                (&keys[start..keys.len().min(start + u64::BITS as usize)], 0u64);
            in_groups(
                some,
                #[inline(always)]
                |group| {
                    for key in group {
                        let counter = &mut counters[place(key.hash, counters.len())];
                        *counter += ONE;
                        flags = (flags | u64::from(*counter & HAS_CANDIDATE)).rotate_right(1);
                    }
                },
            );
            flags = flags.rotate_left(some.len() as u32);
            while flags != 0 {
                keys[flagged] = keys[start + flags.trailing_zeros() as usize];
                (flagged, flags) = (flagged + 1, flags & (flags - 1));
            }
        }
        retain(&mut keys[..flagged], |HashedKey { hash, .. }, _| {
            let is_candidate = sieve.is_candidate(hash);
            counters[place(hash, counters.len())] -= ONE * u32::from(is_candidate);
            is_candidate
        })
    }

    /// Calls `admit` with the index of each candidate among `keys`, and adds the weight for its index for each of the
    /// others. A total that would overflow stays at the highest value, which stands for any weight.
    #[inline(always)]
    pub fn sift_each(
        &mut self,
        keys: &[HashedKey],
        weight: impl Fn(usize) -> u64,
        mut admit: impl FnMut(usize),
    ) {
        if self.unflushed > WEIGHT_PER_FLUSH {
            self.flush();
        }
        let counters: &mut [u32] = bytemuck::cast_slice_mut(&mut self.counters);
        for (index, key) in keys.iter().enumerate() {
            let (place, weight) = (place(key.hash, counters.len()), weight(index));
            if counters[place] & HAS_CANDIDATE != 0 && self.sieve.is_candidate(key.hash) {
                admit(index);
            } else if weight > HEAVIEST {
                raise(&self.sieve.totals[place], weight);
            } else {
                counters[place] += ONE * weight as u32;
                self.unflushed += weight as usize;
            }
        }
    }

    pub fn flush(&mut self) {
        let counters: &mut [u32] = bytemuck::cast_slice_mut(&mut self.counters);
        for (counter, total) in counters.iter_mut().zip(self.sieve.totals.iter()) {
            raise(total, u64::from(*counter / ONE));
            *counter &= HAS_CANDIDATE;
        }
        self.unflushed = 0;
    }
}

fn raise(total: &AtomicU64, weight: u64) {
    let _ = total
        .fetch_update(Relaxed, Relaxed, |total| (weight > 0).then(|| total.saturating_add(weight)));
}

#[cfg(test)]
mod tests {
    use super::super::with_hashes;
    use super::*;

    #[test]
    fn every_key_is_passed_on_or_counted_and_never_both() {
        let context = Context::for_tests();
        let mut random = fastrand::Rng::with_seed(3);
        let population: Vec<u64> = (0..50).map(|_| random.u64(..)).collect();
        let sieve = WideSieve::new(&context, &population[..5], 8, 1 << 20).unwrap();
        let mut sifters = [(); 2].map(|()| sieve.sifter(&context).unwrap());
        let mut model = [0; 8];
        for turn in 0..400 {
            let hashes: Vec<u64> = (0..100).map(|_| population[random.usize(..50)]).collect();
            let weight = if turn % 5 == 0 { 1 << 40 } else { 1 };
            let (candidates, others): (Vec<u64>, _) =
                hashes.iter().partition(|hash| population[..5].contains(hash));
            assert_eq!(
                sifters[turn % 2].sift(&mut with_hashes(&hashes), weight),
                with_hashes(&candidates)
            );
            others.into_iter().for_each(|hash| model[place(hash, 8)] += weight);
        }
        sifters.iter_mut().for_each(WideSifter::flush);
        assert_eq!(sieve.bounds().collect::<Vec<_>>(), model);
    }
}
