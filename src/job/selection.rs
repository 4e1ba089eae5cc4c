//! Picks the first N of a stream of counted keys, for any N.
//!
//! A key is stored behind eight bytes that order it by count, so that plain byte order is the order
//! of the answer and the usual sort, runs and merge apply.

use crate::error::Result;
use crate::group::{Arena, Groups};
use crate::run::{Pile, Sorted, Value};
use crate::system::context::Context;

/// Keys that share more than this with the cutoff are kept until the next pruning.
const CUTOFF_LENGTH: usize = 512;
/// With a small N, prune no more often than this.
const LEAST_SLACK: u64 = 1024;

#[derive(Clone, Copy, Debug)]
pub struct Query {
    pub limit: u64,
    pub least: bool,
    pub bounds: Bounds,
}

impl Query {
    pub const ALL: Self =
        Self { limit: u64::MAX, least: false, bounds: Bounds { min: 0, max: u64::MAX } };

    /// Turns a count into a number that is lower for a better place, and back.
    fn rank(self, count: u64) -> u64 {
        if self.least { count } else { !count }
    }

    /// The count and the key that a ranked key stands for.
    pub fn unrank(self, ranked: &[u8]) -> (u64, &[u8]) {
        let (rank, key) = split_rank(ranked);
        (self.rank(rank), key)
    }
}

/// The least and the most count of the keys that a job gives.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub min: u64,
    pub max: u64,
}

impl Bounds {
    #[inline(always)]
    pub fn contains(self, count: u64) -> bool {
        (self.min..=self.max).contains(&count)
    }
}

impl Default for Bounds {
    fn default() -> Self {
        Query::ALL.bounds
    }
}

/// Ranked keys, which may go on past the first N.
pub struct Ranked {
    pub sorted: Sorted<()>,
    pub largest_count: u64,
}

/// The first N of some groups, not yet merged.
pub struct Shortlist {
    query: Query,
    selections: Vec<Selection>,
}

impl Shortlist {
    /// `bar` is a count above that of every key that is not in `groups`.
    pub fn new(context: &Context, groups: Groups<u64>, query: Query, bar: u64) -> Result<Self> {
        Self::by(context, groups, query, bar, Some)
    }

    /// Ranks keys by what `measure` makes of their values, in place of counts.
    pub fn by<V: Value>(
        context: &Context,
        groups: Groups<V>,
        query: Query,
        bar: u64,
        measure: impl Fn(V) -> Option<u64> + Sync,
    ) -> Result<Self> {
        let reserved = groups.least_memory().max(Sorted::<()>::WRITER_MEMORY);
        let spare = context.budget.available().saturating_sub(reserved);
        let memory = if groups.is_in_memory() { spare } else { spare / 2 } / context.threads;
        let selection = |_| Selection::new(context, query, bar, memory);
        let mut selections: Vec<_> = (0..context.threads).map(selection).collect::<Result<_>>()?;
        groups.visit(context, &mut selections, |selection, key, value| {
            measure(value).map_or(Ok(()), |count| selection.offer(context, key, count))
        })?;
        Ok(Self { query, selections })
    }

    /// Whether N keys reach the bar, so that no key outside the groups can belong in the answer.
    pub fn is_proved(&self) -> bool {
        self.selections.iter().map(|selection| selection.reached_bar).sum::<u64>()
            >= self.query.limit
    }

    pub fn into_sorted(mut self, context: &Context) -> Result<Ranked> {
        let largest_count =
            self.selections.iter().map(|selection| selection.largest_count).max().unwrap_or(0);
        let has_spilled = self.selections.iter().any(|selection| !selection.pile.is_empty());
        if has_spilled {
            // The rest is about to be spilled too, and only its first N are worth that.
            context.in_parallel(&mut self.selections, |selection| {
                selection.prune();
                Ok(())
            })?;
        }
        let shards = self.selections.into_iter().map(|selection| (selection.arena, selection.pile));
        Ok(Ranked {
            sorted: Groups::new(context, shards.collect())?.into_listed(context)?,
            largest_count,
        })
    }
}

/// One thread's best keys.
#[repr(align(128))]
struct Selection {
    query: Query,
    arena: Arena<()>,
    pile: Pile<()>,
    /// The rank and the start of a key that N - 1 others are known to beat.
    cutoff: Option<(u64, Vec<u8>)>,
    bar: u64,
    reached_bar: u64,
    largest_count: u64,
}

impl Selection {
    fn new(context: &Context, query: Query, bar: u64, memory: usize) -> Result<Self> {
        let (arena, pile) = (Arena::new(context, memory)?, Pile::new(context));
        Ok(Self { query, arena, pile, cutoff: None, bar, reached_bar: 0, largest_count: 0 })
    }

    #[inline]
    fn offer(&mut self, context: &Context, key: &[u8], count: u64) -> Result<()> {
        if !self.query.bounds.contains(count) {
            return Ok(());
        }
        self.reached_bar += u64::from(count >= self.bar);
        self.largest_count = self.largest_count.max(count);
        let rank = self.query.rank(count);
        match &self.cutoff {
            Some((worst_rank, worst_key)) if (rank, start_of(key)) > (*worst_rank, worst_key) => {
                Ok(())
            }
            _ => self.keep(context, &[&rank.to_be_bytes(), key]),
        }
    }

    fn keep(&mut self, context: &Context, parts: &[&[u8]]) -> Result<()> {
        let limit = self.query.limit;
        if self.arena.count() as u64 >= limit.saturating_add(limit.max(LEAST_SLACK)) {
            self.prune();
        }
        if self.push(parts) {
            return Ok(());
        }
        self.prune();
        // Pruning again and again for a little room would take quadratic time.
        if self.arena.occupied() <= self.arena.size() / 4 * 3 && self.push(parts) {
            return Ok(());
        }
        self.arena.spill(context, &mut self.pile)?;
        if self.push(parts) {
            return Ok(());
        }
        self.pile.write_run(context, |writer| writer.push_joined(parts, ()))
    }

    fn push(&mut self, parts: &[&[u8]]) -> bool {
        self.arena.push_joined(parts, ()).is_some()
    }

    /// Drops all but the first N.
    fn prune(&mut self) {
        if self.arena.count() as u64 <= self.query.limit {
            return;
        }
        let limit = self.query.limit as usize;
        self.arena.sort();
        let (rank, key) = split_rank(self.arena.sorted(limit - 1).key);
        self.cutoff = Some((rank, start_of(key).to_vec()));
        self.arena.keep_least(limit);
    }
}

pub fn start_of(key: &[u8]) -> &[u8] {
    &key[..key.len().min(CUTOFF_LENGTH)]
}

fn split_rank(ranked: &[u8]) -> (u64, &[u8]) {
    let (rank, key) = ranked.split_first_chunk().expect("a ranked key starts with its rank");
    (u64::from_be_bytes(*rank), key)
}
