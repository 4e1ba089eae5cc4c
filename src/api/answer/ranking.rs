//! The answer of [`Top`](crate::Top).

use std::fmt;

use super::entry::Entry;
use crate::error::Result;
use crate::exec::top_n::RankedRows;

/// The keys that [`Top`](crate::Top) found, in order.
///
/// A ranking too large for memory is read from temporary files, so each step can fail. The iterator ends after
/// an error.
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
pub struct Ranking(pub(crate) RankedRows);

impl Ranking {
    /// Returns the number of records that were counted, including those whose keys are not in the ranking.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(Top::new(1).run([fruit])?.records(), 3);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn records(&self) -> u64 {
        self.0.records
    }
}

impl Iterator for Ranking {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        let is_compound = self.0.shape.is_compound;
        self.0.next_borrowed().map(|next| next.map(|row| Entry::new(row, is_compound))).transpose()
    }
}

impl fmt::Debug for Ranking {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Ranking").field("records", &self.0.records).finish_non_exhaustive()
    }
}
