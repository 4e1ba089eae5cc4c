//! The answer of `top`.

use std::fmt;

use crate::agg::{ColumnStats, Row};
use crate::api::Entry;
use crate::error::Result;
use crate::exec::top_n::{RankQuery, RankedKeys};
use crate::key::KeyShape;
use crate::run::Merge;

/// The keys that [`Top`](crate::Top) found, in order.
///
/// A ranking too large for memory is read from temporary files, so each step can fail; it ends
/// after an error.
///
/// ```
/// use linemill::{Input, Top};
///
/// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
/// let mut ranking = Top::new(10).run([fruit])?;
/// assert_eq!(ranking.next().unwrap()?.key().as_bstr(), "pear");
/// assert_eq!(ranking.next().unwrap()?.key().as_bstr(), "fig");
/// assert!(ranking.next().is_none());
/// # Ok::<(), linemill::Error>(())
/// ```
#[must_use]
pub struct Ranking {
    /// `None` once it has ended.
    ranked: Option<Merge<()>>,
    query: RankQuery,
    /// The latest group, and how many more of its keys are due.
    group: Vec<u8>,
    left: u64,
    records: u64,
    /// Of all keys, ranked or not.
    pub(crate) stats: ColumnStats,
    pub(crate) shape: KeyShape,
}

impl Ranking {
    pub(crate) fn of(ranked: RankedKeys, records: u64, shape: &KeyShape) -> Result<Self> {
        let RankedKeys { sorted, query, stats } = ranked;
        Ok(Self { ranked: Some(sorted.into_merge()?), records, stats, ..Self::empty(query, shape) })
    }

    pub(super) fn empty(query: RankQuery, shape: &KeyShape) -> Self {
        let (group, stats, shape) = (Vec::new(), ColumnStats::default(), shape.clone());
        Self { ranked: None, query, group, left: query.limit, records: 0, stats, shape }
    }

    /// How many records were counted: the sum over all keys, ranked or not.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(Top::new(1).run([fruit])?.records(), 3);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn records(&self) -> u64 {
        self.records
    }

    pub(crate) fn next_borrowed(&mut self) -> Result<Option<Row<'_>>> {
        let query = self.query;
        Ok(self.next_ranked()?.map(|ranked| query.unrank(ranked)))
    }

    pub(crate) fn next_ranked(&mut self) -> Result<Option<&[u8]>> {
        // Gone until the step has succeeded, so that an error ends the ranking.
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

impl Iterator for Ranking {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        let is_compound = self.shape.is_compound;
        self.next_borrowed().map(|next| next.map(|row| Entry::new(row, is_compound))).transpose()
    }
}

impl fmt::Debug for Ranking {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Ranking").field("records", &self.records).finish_non_exhaustive()
    }
}
