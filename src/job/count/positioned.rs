//! The listing of `count` where keys keep the position of their first occurrence.
//!
//! A position must ride along with its key and take no part in the order. So for any order but that of the keys, each
//! key is sorted again behind a prefix, with its whole state as its value.

use super::Order;
use super::listing::{ByKey, Listing, RowLayout};
use crate::agg::{ColumnStats, Measure};
use crate::context::Context;
use crate::error::Result;
use crate::exec::top_n::{LeastKeys, RankQuery, ranking_memory};
use crate::group::Groups;
use crate::input::PositionMap;
use crate::key::KeyShape;
use crate::run::MergeInputs;
use crate::sys::simd::cpu::CachePadded;

/// What a listing with positions is made from, besides its keys.
pub struct PositionedListing {
    pub order: Order,
    pub query: RankQuery,
    /// The map to the final positions, if the rows show them.
    pub shown: Option<PositionMap>,
    pub shape: KeyShape,
    pub records: u64,
}

impl PositionedListing {
    pub fn of<V: Measure>(self, context: &Context, groups: Groups<V>) -> Result<Listing> {
        let (keys, prefix, stats) = match self.order {
            Order::Key => (groups.into_output_merge(context)?, 0, None),
            Order::Count | Order::First => {
                let (keys, stats) = self.reorder(context, groups)?;
                let prefix = if self.order == Order::First {
                    size_of::<u64>()
                } else {
                    self.query.rank_length()
                };
                (keys, prefix, Some(stats))
            }
        };
        let Self { query, shown, shape, records, .. } = self;
        let shape = KeyShape { span: shown.as_ref().map(|positions| positions.span), ..shape };
        let layout = RowLayout { bounds: query.bounds, prefix, positions: shown };
        Ok(Listing {
            rows: Box::new(ByKey { keys, layout }),
            shape,
            records,
            stats,
            threads: context.threads,
        })
    }

    /// Sorts the keys that are listed by their ranks or by their positions. Returns them with the statistics of all keys.
    fn reorder<V: Measure>(
        &self,
        context: &Context,
        groups: Groups<V>,
    ) -> Result<(MergeInputs<V>, ColumnStats)> {
        let (memory, query, is_by_first) =
            (ranking_memory(context, &groups, u64::MAX), self.query, self.order == Order::First);
        let mut locals = context.per_thread(|| {
            Ok(CachePadded((
                LeastKeys::<V>::new(context, u64::MAX, memory)?,
                ColumnStats::default(),
            )))
        })?;
        groups.visit(context, &mut locals, |CachePadded((kept, stats)), key, value| {
            let mut keep = |parts: &[&[u8]]| kept.keep_with(context, parts, value).map(drop);
            match stats.admit(value.amount(), query.bounds) {
                false => Ok(()),
                true if is_by_first => keep(&[&value.seen().first.to_be_bytes(), key]),
                true => query.ranked(query.rank(value.amount()), key, keep),
            }
        })?;
        let stats = locals.iter().fold(ColumnStats::default(), |all, local| all.join(local.0.1));
        let kept = locals.into_iter().map(|local| local.0.0).collect();
        Ok((LeastKeys::into_sorted(context, kept)?, stats))
    }
}
