//! Sieves: counters indexed by hash, each an upper bound on the count of every key that maps to it.
//!
//! A sieve can rule a key out but never gives a wrong answer. The idea is that of iceberg queries
//! (Fang, Shivakumar, Garcia-Molina, Motwani and Ullman, VLDB 1998).

mod narrow;
mod wide;

pub use narrow::NarrowSieve;
pub use wide::{WideSieve, WideSifter};

use crate::key::HashedKey;
use crate::system::cpu::prefetch;

/// How many keys ahead a counter is prefetched.
const LOOKAHEAD: usize = 24;

/// Sieves look only at these bits of a hash, so a sample can keep other things in the rest.
pub const USED_BITS: u64 = !0xffff;

/// Maps `hash` evenly to `0..places`, by its high bits.
#[inline(always)]
fn place(hash: u64, places: usize) -> usize {
    (((hash >> 32) * places as u64) >> 32) as usize
}

#[inline(always)]
fn prefetch_later<T>(counters: &[T], following: &[HashedKey]) {
    if let Some(later) = following.get(LOOKAHEAD - 1) {
        prefetch(counters, place(later.hash, counters.len()));
    }
}

/// Prefetches for the keys that have none before them to do it.
fn warm_up<T>(counters: &[T], keys: &[HashedKey]) {
    for key in keys.iter().take(LOOKAHEAD) {
        prefetch(counters, place(key.hash, counters.len()));
    }
}

#[cfg(test)]
fn with_hashes(hashes: &[u64]) -> Vec<HashedKey> {
    hashes.iter().map(|&hash| HashedKey { hash, ..HashedKey::default() }).collect()
}
