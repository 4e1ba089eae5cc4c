//! Keeps the N least of a stream of keys, for any N.
//!
//! Each thread keeps its keys in an arena. At about 2N keys it drops all but the first N, and the Nth becomes a
//! cutoff that rejects most later keys. If N keys do not fit, the arena becomes a run.

use crate::context::Context;
use crate::error::Result;
use crate::group::{Arena, Groups, ShardKeys};
use crate::run::{MergeInputs, RunSet, Value};

/// The bytes of a key that the cutoff holds. Keys that tie with it on all of them are kept until the next pruning.
pub const CUTOFF_LENGTH: usize = 1024;
/// An arena gains at least this many keys past N before it is pruned, so that a small N does not prune too often.
const LEAST_SLACK: u64 = 1024;

/// One thread's least keys, each with a value.
#[repr(align(128))]
pub struct LeastKeys<V = ()> {
    limit: u64,
    arena: Arena<V>,
    run_set: RunSet<V>,
    /// The start of a key that N - 1 others are known to beat.
    cutoff: Option<Vec<u8>>,
}

impl LeastKeys {
    /// Adds the concatenation of `parts` as a key. Returns whether the cutoff may have changed.
    pub fn keep(&mut self, context: &Context, parts: &[&[u8]]) -> Result<bool> {
        self.keep_with(context, parts, ())
    }
}

impl<V: Value> LeastKeys<V> {
    /// Makes a keeper of `limit` keys, which must be one or more.
    pub fn new(context: &Context, limit: u64, memory: usize) -> Result<Self> {
        let (arena, run_set) = (Arena::new(context, memory)?, RunSet::new(context));
        Ok(Self { limit, arena, run_set, cutoff: None })
    }

    pub fn cutoff(&self) -> Option<&[u8]> {
        self.cutoff.as_deref()
    }

    /// Whether no key that starts with the concatenation of `parts` can be among the N least.
    #[inline(always)]
    pub fn rejects(&self, parts: &[&[u8]]) -> bool {
        let Some(mut cutoff) = self.cutoff() else { return false };
        for part in parts {
            let (rival, rest) = cutoff.split_at(part.len().min(cutoff.len()));
            if part[..rival.len()] != *rival {
                return *part > rival;
            }
            cutoff = rest;
        }
        false
    }

    /// Does the work of [`LeastKeys::keep`] for a key with a value.
    pub fn keep_with(&mut self, context: &Context, parts: &[&[u8]], value: V) -> Result<bool> {
        let is_due =
            self.arena.count() as u64 >= self.limit.saturating_add(self.limit.max(LEAST_SLACK));
        if is_due {
            self.prune();
        }
        if self.push(parts, value) {
            return Ok(is_due);
        }
        self.prune();
        // Pruning again and again to free only a little space would take quadratic time.
        if self.arena.occupied() <= self.arena.size() / 4 * 3 && self.push(parts, value) {
            return Ok(true);
        }
        self.arena.spill(context, &mut self.run_set)?;
        if !self.push(parts, value) {
            self.run_set.write_run(context, |writer| writer.push_joined(parts, value))?;
        }
        Ok(true)
    }

    fn push(&mut self, parts: &[&[u8]], value: V) -> bool {
        self.arena.push_joined(parts, value).is_some()
    }

    /// Drops all but the first N keys, and makes the Nth the cutoff.
    fn prune(&mut self) {
        if self.arena.count() as u64 <= self.limit {
            return;
        }
        self.arena.sort();
        let last = self.arena.sorted(self.limit as usize - 1).key;
        self.cutoff = Some(last[..last.len().min(CUTOFF_LENGTH)].to_vec());
        self.arena.keep_least(self.limit as usize);
    }

    /// Prepares the merge of all threads' keys, which may go on past the first N.
    pub fn into_sorted(context: &Context, mut all: Vec<Self>) -> Result<MergeInputs<V>> {
        if all.iter().any(|one| !one.run_set.is_empty()) {
            // The arenas are about to be spilled too, and only their first N keys are worth writing.
            context.in_parallel(&mut all, |one| {
                one.prune();
                Ok(())
            })?;
        }
        let shards =
            all.into_iter().map(|Self { arena, run_set, .. }| ShardKeys { arena, run_set });
        Groups::new(context, shards.collect())?.into_output_merge(context)
    }
}
