//! Lets the first records of each key go without a state, where a state would only count them.
//!
//! A quantile needs its group's count before the values pass, and with many keys those counts cost as much as the
//! values. But a count that is too low by a known bound serves too, since the reader can keep all the values at which
//! the quantile may then lie. So only the keys of large groups need a place in a table.

use crate::agg::PackedTerm;
use crate::agg::summary::{GroupSummary, SummaryLayout};
use crate::context::Context;
use crate::error::Result;
use crate::key::HashedKey;
use crate::sys::memory::pages::Pages;

/// The readers may keep values in one part in this many of the cap.
const PARTS_PER_READERS: u64 = 16;
/// The counters are few enough to stay in the cache.
const COUNTERS: usize = 1 << 15;

/// Picks the records of one thread that must be counted.
pub struct UncountedRecords {
    /// How many records have gone uncounted, of the keys with each hash. None of those keys has had more.
    counters: Pages,
    limit: u16,
    keys: Vec<HashedKey>,
    numbers: Vec<PackedTerm>,
}

impl UncountedRecords {
    pub const MEMORY: usize = COUNTERS * size_of::<u16>();

    /// Returns how many records of a key each thread may leave uncounted.
    pub fn limit(context: &Context, layout: &SummaryLayout) -> u16 {
        // A job that goes on from a checkpoint would not know the bound of the earlier process.
        if !layout.only_counts_streams() || context.checkpoint.is_some() {
            return 0;
        }
        let each = context.threads * context.threads * GroupSummary::memory_per_uncounted(layout);
        let limit = context.usable_cap / PARTS_PER_READERS / each as u64;
        limit.min(context.tuning.structure_limit as u64 / 32).try_into().unwrap_or(u16::MAX)
    }

    pub fn new(context: &Context, limit: u16) -> Result<Self> {
        let counters = Pages::new(&context.budget, Self::MEMORY)?;
        Ok(Self { counters, limit, keys: Vec::new(), numbers: Vec::new() })
    }

    /// Returns the keys and the numbers of those records of a batch that need a state. A record that lacks a value always
    /// does, since the streams do not show it.
    pub fn sift(
        &mut self,
        keys: &[HashedKey],
        numbers: &[PackedTerm],
    ) -> (&[HashedKey], &[PackedTerm]) {
        let counters: &mut [u16] = bytemuck::cast_slice_mut(&mut self.counters);
        self.keys.clear();
        self.numbers.clear();
        let stride = (numbers.len() / keys.len().max(1)).max(1);
        for (key, own) in keys.iter().zip(numbers.chunks_exact(stride)) {
            let counter = &mut counters[(key.hash >> u32::BITS) as usize % COUNTERS];
            if *counter < self.limit && own.iter().all(|number| number.has_value()) {
                *counter += 1;
            } else {
                self.keys.push(*key);
                own.iter().for_each(|&number| self.numbers.push(number));
            }
        }
        (&self.keys, &self.numbers)
    }
}
