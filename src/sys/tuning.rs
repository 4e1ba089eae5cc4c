//! Sizes and switches that tests change, to reach every path with a small input.
//!
//! Outside the tests only three are changed: a checkpoint or an output directory limits `block_size`, a checkpoint or a
//! cluster fixes `hash_seed`, and `sort --batch-size` sets `fan_in_limit`.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use super::{KIB, MIB};

#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The bytes of input that a thread takes at a time. A block and a sieve should fit in the L2 cache together.
    pub block_size: usize,
    /// The bytes of text that one thread decodes ahead at a time, and that lie between two access points of a gzip file.
    pub segment_size: usize,
    /// The most bytes of a read that goes past the page cache.
    pub direct_read_size: usize,
    /// Whether a file that is small or cached is read through the page cache.
    pub trusts_cache: bool,
    /// The most bytes for one table, selection or sieve.
    pub structure_limit: usize,
    /// The size in bytes at which an arena sorts fastest. A larger arena misses the TLB on every key.
    pub best_arena: usize,
    /// The bytes of entries in a block of a tally. Larger blocks compress better, but a reader holds a block twice.
    pub tally_block_size: usize,
    /// The most runs merged at once.
    pub fan_in_limit: usize,
    /// The most partitions that keys are scattered to at once. With fewer than two, keys go to sorted runs.
    pub partition_limit: usize,
    /// A fixed seed for the hash function. Without one, each job draws a random seed.
    pub hash_seed: Option<u64>,
    /// The bits that are cleared in every hash. Clearing all of them gives a constant hash.
    pub ignored_hash_bits: u64,
    /// The name of the plan that `top` follows on any input.
    pub forced_plan: Option<&'static str>,
    /// The most bytes of input between two saves of a checkpoint.
    pub round_limit: u64,
    /// How long a checkpoint waits between two syncs.
    pub sync_pause: Duration,
    /// Whether a checkpoint identifies an input file by its times and inode, and not only by its length.
    pub stamps_times: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            block_size: 128 * KIB,
            segment_size: 2 * MIB,
            direct_read_size: 2 * MIB,
            trusts_cache: true,
            structure_limit: usize::MAX,
            best_arena: 96 * MIB,
            tally_block_size: 256 * KIB,
            fan_in_limit: usize::MAX,
            partition_limit: 4096,
            hash_seed: None,
            ignored_hash_bits: 0,
            forced_plan: None,
            round_limit: u64::MAX,
            sync_pause: Duration::from_secs(30),
            stamps_times: true,
        }
    }
}

/// Returns a seed that the author of an input cannot know. The standard library gets it from the operating system.
pub fn random_seed() -> u64 {
    RandomState::new().hash_one(0)
}
