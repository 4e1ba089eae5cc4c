//! Sizes and switches that tests change, to reach every path with a small input.
//!
//! The product sets three: a checkpoint limits `block_size`, a checkpoint or a cluster fixes
//! `hash_seed`, and `sort --batch-size` is `fan_in_limit`.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use super::{KIB, MIB};

#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// Bytes of input that a thread takes at a time; they and a sieve should fit in L2.
    pub block_size: usize,
    /// The most bytes for one table, selection or sieve.
    pub structure_limit: usize,
    /// The bytes of an arena that sorts fastest. A larger one misses the TLB on every key.
    pub best_arena: usize,
    /// Bytes of entries in a block of a tally. More compress better, but a reader holds them twice.
    pub tally_block_size: usize,
    /// The most runs merged at once.
    pub fan_in_limit: usize,
    /// Fixes the hash function, which is otherwise drawn anew for each job.
    pub hash_seed: Option<u64>,
    /// Clears these bits of every hash; all of them give a constant hash.
    pub ignored_hash_bits: u64,
    /// The name of the plan that `top` follows on any input.
    pub forced_plan: Option<&'static str>,
    /// The most bytes of input between two saves of a checkpoint.
    pub round_limit: u64,
    /// How long a checkpoint waits between two syncs.
    pub sync_pause: Duration,
    /// Whether a checkpoint knows an input file by more than its length.
    pub stamps_times: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            block_size: 128 * KIB,
            structure_limit: usize::MAX,
            best_arena: 96 * MIB,
            tally_block_size: 256 * KIB,
            fan_in_limit: usize::MAX,
            hash_seed: None,
            ignored_hash_bits: 0,
            forced_plan: None,
            round_limit: u64::MAX,
            sync_pause: Duration::from_secs(30),
            stamps_times: true,
        }
    }
}

/// One that the author of an input cannot know: the standard library asks the operating system.
pub fn random_seed() -> u64 {
    RandomState::new().hash_one(0)
}
