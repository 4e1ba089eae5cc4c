//! Picks the first N of a stream of counted keys, for any N.
//!
//! Each thread keeps ranked keys in an arena. At about 2N keys it drops all but the first N, and the Nth becomes a
//! cutoff that rejects most later keys. If N keys do not fit, the arena becomes a run.

mod query;
mod rows;

use self::query::Rank;
pub use self::query::RankQuery;
pub use self::rows::RankedRows;
use crate::agg::{Amount, ColumnStats, Measure};
use crate::context::Context;
use crate::error::Result;
use crate::group::{Arena, Groups, ShardKeys};
use crate::run::{MergeInputs, RunSet, Value};

/// The bytes of a key that the cutoff holds. Keys that tie with it on all of them are kept until the next pruning.
const CUTOFF_LENGTH: usize = 512;
/// An arena gains at least this many keys past N before it is pruned, so that a small N does not prune too often.
const LEAST_SLACK: u64 = 1024;
const SHORT_ANSWER: u64 = 1000;

/// Ranked keys, which may go on past the first N.
pub struct RankedKeys {
    pub sorted: MergeInputs<()>,
    pub query: RankQuery,
    pub stats: ColumnStats,
}

/// The first N keys that each thread has found, not yet merged.
pub struct TopN {
    query: RankQuery,
    locals: Vec<LocalTopN>,
}

impl TopN {
    /// Ranks the keys of `groups` by their amounts. `bar` is a count above that of every key that is not in `groups`.
    pub fn new<V: Measure>(
        context: &Context,
        groups: Groups<V>,
        query: RankQuery,
        bar: u64,
    ) -> Result<Self> {
        Self::by(context, groups, query, bar, |value| Some(value.amount()))
    }

    /// Ranks keys by what `measure` makes of their values, in place of counts.
    pub fn by<V: Value>(
        context: &Context,
        groups: Groups<V>,
        query: RankQuery,
        bar: u64,
        measure: impl Fn(V) -> Option<Amount> + Sync,
    ) -> Result<Self> {
        let reserved = groups.least_memory().max(MergeInputs::<()>::WRITER_MEMORY);
        let spare = context.budget.available().saturating_sub(reserved);
        let memory = match query.limit {
            _ if groups.is_in_memory() => spare,
            // A short answer needs little, and larger tables spare the partitions a second level.
            ..=SHORT_ANSWER if groups.is_partitioned() && !query.is_grouped => spare / 8,
            _ => spare / 2,
        } / context.threads;
        // A grouped query has a limit for each group, so no key can be dropped for ranking behind those of other groups.
        let each =
            RankQuery { limit: if query.is_grouped { u64::MAX } else { query.limit }, ..query };
        let local = |_| LocalTopN::new(context, each, bar, memory);
        let mut locals: Vec<_> = (0..context.threads).map(local).collect::<Result<_>>()?;
        groups.visit(context, &mut locals, |local, key, value| {
            measure(value).map_or(Ok(()), |amount| local.offer(context, key, amount))
        })?;
        Ok(Self { query, locals })
    }

    /// Returns whether N keys reach the bar, so that no key outside `groups` can belong in the answer.
    pub fn is_proved(&self) -> bool {
        self.locals.iter().map(|local| local.reached_bar).sum::<u64>() >= self.query.limit
    }

    pub fn into_sorted(mut self, context: &Context) -> Result<RankedKeys> {
        let stats = self.locals.iter().fold(ColumnStats::default(), |all, one| all.join(one.stats));
        let has_spilled = self.locals.iter().any(|local| !local.run_set.is_empty());
        if has_spilled {
            // The arenas are about to be spilled too, and only their first N keys are worth writing.
            context.in_parallel(&mut self.locals, |local| {
                local.prune();
                Ok(())
            })?;
        }
        let shards = self
            .locals
            .into_iter()
            .map(|local| ShardKeys { arena: local.arena, run_set: local.run_set });
        Ok(RankedKeys {
            sorted: Groups::new(context, shards.collect())?.into_output_merge(context)?,
            query: self.query,
            stats,
        })
    }
}

/// One thread's best keys.
#[repr(align(128))]
struct LocalTopN {
    query: RankQuery,
    arena: Arena<()>,
    run_set: RunSet<()>,
    /// The rank and the start of a key that N - 1 others are known to beat.
    cutoff: Option<(Rank, Vec<u8>)>,
    bar: u64,
    reached_bar: u64,
    stats: ColumnStats,
}

impl LocalTopN {
    fn new(context: &Context, query: RankQuery, bar: u64, memory: usize) -> Result<Self> {
        let (arena, run_set) = (Arena::new(context, memory)?, RunSet::new(context));
        Ok(Self {
            query,
            arena,
            run_set,
            cutoff: None,
            bar,
            reached_bar: 0,
            stats: ColumnStats::default(),
        })
    }

    #[inline(always)]
    fn offer(&mut self, context: &Context, key: &[u8], amount: Amount) -> Result<()> {
        if !self.stats.admit(amount, self.query.bounds) {
            return Ok(());
        }
        self.reached_bar += u64::from(amount.whole() >= self.bar);
        let rank = self.query.rank(amount);
        match &self.cutoff {
            Some((worst_rank, worst_key)) if (rank, start_of(key)) > (*worst_rank, worst_key) => {
                Ok(())
            }
            _ => self.query.ranked(rank, key, |parts| self.keep(context, parts)),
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
        // Pruning again and again to free only a little space would take quadratic time.
        if self.arena.occupied() <= self.arena.size() / 4 * 3 && self.push(parts) {
            return Ok(());
        }
        self.arena.spill(context, &mut self.run_set)?;
        if self.push(parts) {
            return Ok(());
        }
        self.run_set.write_run(context, |writer| writer.push_joined(parts, ()))
    }

    fn push(&mut self, parts: &[&[u8]]) -> bool {
        self.arena.push_joined(parts, ()).is_some()
    }

    /// Drops all but the first N keys, and makes the Nth the cutoff.
    fn prune(&mut self) {
        if self.arena.count() as u64 <= self.query.limit {
            return;
        }
        let limit = self.query.limit as usize;
        self.arena.sort();
        let last = self.query.unrank(self.arena.sorted(limit - 1).key);
        self.cutoff = Some((self.query.rank(last.amount), start_of(last.key).to_vec()));
        self.arena.keep_least(limit);
    }
}

/// Returns as much of `key` as a cutoff stores and compares.
pub fn start_of(key: &[u8]) -> &[u8] {
    &key[..key.len().min(CUTOFF_LENGTH)]
}
