//! Sieves: counters indexed by hash, each an upper bound on the count of every key that maps to it.
//!
//! A sieve can rule a key out but never gives a wrong answer. The idea is that of iceberg queries
//! (Fang, Shivakumar, Garcia-Molina, Motwani and Ullman, VLDB 1998).

mod narrow;
mod wide;

pub use self::narrow::NarrowSieve;
pub use self::wide::{WideSieve, WideSifter};
#[cfg(test)]
use crate::key::HashedKey;

/// Sieves look only at these bits of a hash, so a sample can keep other things in the rest.
pub const USED_BITS: u64 = !0xffff;

/// Maps `hash` evenly to `0..places`, by its high bits.
#[inline(always)]
fn place(hash: u64, places: usize) -> usize {
    (((hash >> 32) * places as u64) >> 32) as usize
}

#[cfg(test)]
fn with_hashes(hashes: &[u64]) -> Vec<HashedKey> {
    hashes.iter().map(|&hash| HashedKey { hash, ..HashedKey::default() }).collect()
}
