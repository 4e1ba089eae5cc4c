//! Picks the first N of a stream of counted keys, for any N.

mod least;
mod query;
mod rows;

pub use self::least::LeastKeys;
use self::query::Rank;
pub use self::query::RankQuery;
pub use self::rows::RankedRows;
use crate::agg::{Amount, ColumnStats, Measure};
use crate::context::Context;
use crate::error::Result;
use crate::group::Groups;
use crate::run::{MergeInputs, Value};

/// The bytes of a key that are compared with a cutoff, which holds its rank and at least this much.
const COMPARED_LENGTH: usize = least::CUTOFF_LENGTH / 2;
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
        let memory =
            ranking_memory(context, &groups, if query.is_grouped { u64::MAX } else { query.limit });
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

    pub fn into_sorted(self, context: &Context) -> Result<RankedKeys> {
        let stats = self.locals.iter().fold(ColumnStats::default(), |all, one| all.join(one.stats));
        let kept = self.locals.into_iter().map(|local| local.kept).collect();
        Ok(RankedKeys { sorted: LeastKeys::into_sorted(context, kept)?, query: self.query, stats })
    }
}

/// Returns the bytes that each thread may take for the first `limit` keys, while it visits `groups`.
pub fn ranking_memory<V: Value>(context: &Context, groups: &Groups<V>, limit: u64) -> usize {
    let reserved = groups.least_memory().max(MergeInputs::<()>::WRITER_MEMORY);
    let spare = context.budget.available().saturating_sub(reserved);
    let memory = match limit {
        _ if groups.is_in_memory() => spare,
        // A short answer needs little, and larger tables spare the partitions a second level.
        ..=SHORT_ANSWER if groups.is_partitioned() => spare / 8,
        _ => spare / 2,
    };
    memory / context.threads
}

/// One thread's best keys.
#[repr(align(128))]
struct LocalTopN {
    query: RankQuery,
    kept: LeastKeys,
    /// The cutoff of `kept` as a rank and the start of a key, which are faster to compare.
    cutoff: Option<(Rank, Vec<u8>)>,
    bar: u64,
    reached_bar: u64,
    stats: ColumnStats,
}

impl LocalTopN {
    fn new(context: &Context, query: RankQuery, bar: u64, memory: usize) -> Result<Self> {
        let kept = LeastKeys::new(context, query.limit, memory)?;
        Ok(Self { query, kept, cutoff: None, bar, reached_bar: 0, stats: ColumnStats::default() })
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
            _ => self.keep(context, rank, key),
        }
    }

    fn keep(&mut self, context: &Context, rank: Rank, key: &[u8]) -> Result<()> {
        if self.query.ranked(rank, key, |parts| self.kept.keep(context, parts))? {
            let last = self.kept.cutoff().map(|ranked| self.query.unrank(ranked));
            self.cutoff =
                last.map(|last| (self.query.rank(last.amount), start_of(last.key).to_vec()));
        }
        Ok(())
    }
}

/// Returns as much of `key` as a cutoff stores and compares.
pub fn start_of(key: &[u8]) -> &[u8] {
    &key[..key.len().min(COMPARED_LENGTH)]
}
