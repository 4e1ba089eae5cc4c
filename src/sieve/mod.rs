//! Sieves: counters indexed by hash, each an upper bound on the count of every key that maps to it.
//!
//! A sieve can rule a key out but never gives a wrong answer. The idea is that of iceberg queries
//! (Fang, Shivakumar, Garcia-Molina, Motwani and Ullman, VLDB 1998).

mod narrow;
mod wide;

pub use narrow::NarrowSieve;
pub use wide::{WideSieve, WideSifter};

use crate::key::HashedKey;

/// Sieves look only at these bits of a hash, so a sample can keep other things in the rest.
pub const USED_BITS: u64 = !0xffff;

/// How many keys ahead a counter is prefetched.
const LOOKAHEAD: usize = 24;

/// Maps `hash` evenly to `0..places`, by its high bits.
#[inline(always)]
fn place(hash: u64, places: usize) -> usize {
    (((hash >> 32) * places as u64) >> 32) as usize
}

/// Moves the keys that `keep` accepts to the front, and returns them. `keep` also sees a later key.
#[inline(always)]
fn retain(keys: &mut [HashedKey], mut keep: impl FnMut(u64, u64) -> bool) -> &mut [HashedKey] {
    let mut kept = 0;
    for index in 0..keys.len() {
        let (key, later) = (keys[index], keys[(index + LOOKAHEAD).min(keys.len() - 1)]);
        keys[kept] = key;
        kept += usize::from(keep(key.hash, later.hash));
    }
    &mut keys[..kept]
}

#[cfg(test)]
fn with_hashes(hashes: &[u64]) -> Vec<HashedKey> {
    hashes.iter().map(|&hash| HashedKey { hash, ..HashedKey::default() }).collect()
}
