//! Many narrow counters that all threads share, for an input where no key is frequent.
//!
//! A key has three counters within one 64-bit word, and its bound is the least of them. Adding a
//! key raises only the counters that are below its new bound (conservative update), so two keys
//! rarely inflate each other. One word means one cache miss and one compare-and-swap; a lost update
//! would break the bound. A full counter means "any count".

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::place;
use crate::context::Context;
use crate::error::Result;
use crate::key::{HashedKey, retain};
use crate::sys::memory::pages::AtomicWords;
use crate::sys::simd::cpu::prefetch;

/// The number of keys ahead that a word is prefetched. A key takes a few nanoseconds, and a miss of both the cache and
/// the TLB takes some hundreds.
const LOOKAHEAD: usize = 96;

pub struct NarrowSieve {
    words: AtomicWords,
    layout: CounterLayout,
}

#[derive(Clone, Copy)]
struct CounterLayout {
    /// The value of a full counter, which is also the bit mask of a counter.
    full: u64,
    /// The mask that turns bits of a hash into a shift to the start of a counter.
    shift_mask: u32,
}

impl CounterLayout {
    #[inline(always)]
    fn shifts(self, hash: u64) -> [u32; 3] {
        [14, 18, 22].map(|from| (hash >> from) as u32 & self.shift_mask)
    }

    #[inline(always)]
    fn bound(self, word: u64, hash: u64) -> u64 {
        let [a, b, c] = self.shifts(hash).map(|shift| word >> shift & self.full);
        a.min(b).min(c)
    }

    /// Returns `word` as it is after the key has occurred `weight` more times.
    #[inline(always)]
    fn raised(self, word: u64, hash: u64, weight: u64) -> u64 {
        let target = self.bound(word, hash).saturating_add(weight).min(self.full);
        // The increments are joined with "or", not added, because two of the three may be for the same counter.
        let shortfall = |shift: u32| target.saturating_sub(word >> shift & self.full) << shift;
        let [a, b, c] = self.shifts(hash).map(shortfall);
        word + (a | b | c)
    }
}

impl NarrowSieve {
    /// With counters of one bit and this many bytes for each key that is added, about one other key in 100 gets through.
    pub const BYTES_PER_MEMBER: usize = 2;

    /// Creates an empty sieve. `counter_bits` is 4, 8 or 16, or 1 to tell only whether a key may have occurred.
    pub fn new(context: &Context, bytes: usize, counter_bits: u32) -> Result<Self> {
        let words = (bytes.min(context.tuning.structure_limit) / size_of::<u64>())
            .clamp(1, u32::MAX as usize);
        let layout =
            CounterLayout { full: (1 << counter_bits) - 1, shift_mask: u64::BITS - counter_bits };
        Ok(Self { words: AtomicWords::new(&context.budget, words)?, layout })
    }

    pub fn words(&self) -> &[AtomicU64] {
        &self.words
    }

    /// Returns the highest bound, which stands for any count from there up.
    pub fn full(&self) -> u64 {
        self.layout.full
    }

    pub fn add(&self, keys: &[HashedKey], weight: u64) {
        self.add_each(keys, |_| weight);
    }

    /// Adds each of `keys` with the weight for its index.
    #[inline(always)]
    pub fn add_each(&self, keys: &[HashedKey], weight: impl Fn(usize) -> u64) {
        let (words, layout) = (&*self.words, self.layout);
        warm_up(words, keys);
        for (index, key) in keys.iter().enumerate() {
            prefetch_later(words, &keys[index + 1..]);
            let weight = weight(index);
            // A full counter is not written, so threads do not fight over a frequent key.
            let raise =
                |word| Some(layout.raised(word, key.hash, weight)).filter(|&raised| raised != word);
            let _ = words[place(key.hash, words.len())].fetch_update(Relaxed, Relaxed, raise);
        }
    }

    pub fn bound(&self, hash: u64) -> u64 {
        self.layout.bound(self.words[place(hash, self.words.len())].load(Relaxed), hash)
    }

    /// Whether the key may have occurred `threshold` times.
    #[inline]
    pub fn may_reach(&self, hash: u64, threshold: u64) -> bool {
        self.bound(hash) >= threshold.min(self.full())
    }

    /// Calls `verdict` with the index of each key and whether that key may have occurred `threshold` times.
    #[inline]
    pub fn test(&self, keys: &[HashedKey], threshold: u64, verdict: impl FnMut(usize, bool)) {
        self.test_each(keys, |_| threshold, verdict);
    }

    /// Tests like [`Self::test`], but each key against a threshold of its own.
    #[inline(always)]
    pub fn test_each(
        &self,
        keys: &[HashedKey],
        threshold: impl Fn(&HashedKey) -> u64,
        mut verdict: impl FnMut(usize, bool),
    ) {
        warm_up(&self.words, keys);
        for (index, key) in keys.iter().enumerate() {
            prefetch_later(&self.words, &keys[index + 1..]);
            verdict(index, self.may_reach(key.hash, threshold(key)));
        }
    }

    /// Returns those of `keys` that may have occurred `threshold` times.
    pub fn suspects<'k>(&self, keys: &'k mut [HashedKey], threshold: u64) -> &'k mut [HashedKey] {
        let (words, layout, threshold) = (&*self.words, self.layout, threshold.min(self.full()));
        warm_up(words, keys);
        retain(keys, |HashedKey { hash, .. }, following| {
            prefetch_later(words, following);
            layout.bound(words[place(hash, words.len())].load(Relaxed), hash) >= threshold
        })
    }
}

#[inline(always)]
fn prefetch_later(words: &[AtomicU64], following: &[HashedKey]) {
    if let Some(later) = following.get(LOOKAHEAD - 1) {
        prefetch(words, place(later.hash, words.len()));
    }
}

/// Prefetches the words of the first keys, which the lookahead from earlier keys does not cover.
fn warm_up(words: &[AtomicU64], keys: &[HashedKey]) {
    for key in keys.iter().take(LOOKAHEAD) {
        prefetch(words, place(key.hash, words.len()));
    }
}

#[cfg(test)]
mod tests {
    use super::super::{USED_BITS, with_hashes};
    use super::*;

    #[test]
    fn no_count_exceeds_its_bound_when_threads_share_the_words() {
        let context = Context::for_tests();
        for (bits, rounds) in [(4, 1), (8, 16), (16, 2000)] {
            let mut random = fastrand::Rng::with_seed(bits.into());
            let hashes: Vec<u64> = (0..100).map(|_| random.u64(..)).collect();
            let sieve = NarrowSieve::new(&context, 2048, bits).unwrap();
            let work = |weight| {
                (0..rounds).for_each(|_| sieve.add(&with_hashes(&hashes), weight));
                Ok(())
            };
            context.in_parallel([1, 1, 3], work).unwrap();
            assert!(hashes.iter().all(|&hash| sieve.bound(hash & USED_BITS) >= 5 * rounds));
            assert!(hashes.iter().filter(|&&hash| sieve.bound(hash) == 5 * rounds).count() > 70);
        }
    }

    #[test]
    fn a_full_counter_stands_for_any_count_and_spares_its_neighbours() {
        let sieve = NarrowSieve::new(&Context::for_tests(), 8, 4).unwrap();
        let (frequent, absent) = (0x0012_0000, 0x0333_0000);
        sieve.add(&with_hashes(&[frequent; 20]), 1);
        sieve.add(&with_hashes(&[frequent]), u64::MAX);
        assert_eq!(
            sieve.suspects(&mut with_hashes(&[absent, frequent]), 1000),
            with_hashes(&[frequent])
        );
        assert_eq!(sieve.bound(absent), 0);
    }
}
