//! The first N keys, merged and read in order.

use super::RankedKeys;
use super::query::RankQuery;
use crate::agg::{ColumnStats, Row};
use crate::error::Result;
use crate::key::KeyShape;
use crate::run::Merge;

/// Reads ranked keys as rows, up to the first N of each group.
pub struct RankedRows {
    /// The merge of the ranked keys. It is `None` once the rows have ended.
    ranked: Option<Merge<()>>,
    query: RankQuery,
    /// The group of the last row. `left` counts how many more of its keys may be returned.
    group: Vec<u8>,
    left: u64,
    /// How many records were counted, over all keys.
    pub records: u64,
    /// The statistics of all keys, ranked or not.
    pub stats: ColumnStats,
    pub shape: KeyShape,
}

impl RankedRows {
    pub fn of(ranked: RankedKeys, records: u64, shape: &KeyShape) -> Result<Self> {
        let RankedKeys { sorted, query, stats } = ranked;
        Ok(Self { ranked: Some(sorted.into_merge()?), records, stats, ..Self::empty(query, shape) })
    }

    pub fn empty(query: RankQuery, shape: &KeyShape) -> Self {
        let (group, stats, shape) = (Vec::new(), ColumnStats::default(), shape.clone());
        Self { ranked: None, query, group, left: query.limit, records: 0, stats, shape }
    }

    pub fn next_borrowed(&mut self) -> Result<Option<Row<'_>>> {
        let query = self.query;
        Ok(self.next_ranked()?.map(|ranked| query.unrank(ranked)))
    }

    pub fn next_ranked(&mut self) -> Result<Option<&[u8]>> {
        // The merge is put back only once the step has succeeded, so that an error ends the ranking.
        let Some(mut ranked) = self.ranked.take() else { return Ok(None) };
        while self.left > 0 || self.query.is_grouped {
            let Some((next, ())) = ranked.next()? else { break };
            if let Some(group) = self.query.unrank(next).group.filter(|group| *group != self.group)
            {
                group.clone_into(&mut self.group);
                self.left = self.query.limit;
            }
            if let Some(left) = self.left.checked_sub(1) {
                self.left = left;
                return Ok(Some(self.ranked.insert(ranked).key()));
            }
        }
        Ok(None)
    }
}
