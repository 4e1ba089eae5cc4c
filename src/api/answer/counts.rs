//! The answer of [`Count`](crate::Count) and [`Counter`](crate::Counter).

use std::fmt;

use super::entry::Entry;
use crate::error::Result;
use crate::job::count::{Listing, RowCursor, Rows};

/// The keys that [`Count`](crate::Count) or a [`Counter`](crate::Counter) counted, in order.
///
/// The keys may be read from temporary files or tallies, so each step can fail. The iterator ends after an error.
///
/// ```
/// use linemill::{Count, Input};
///
/// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
/// let mut counts = Count::new().run([fruit])?;
/// assert_eq!(counts.next().unwrap()?.key().as_bstr(), "fig");
/// assert_eq!(counts.next().unwrap()?.key().as_bstr(), "pear");
/// assert!(counts.next().is_none());
/// # Ok::<(), linemill::Error>(())
/// ```
#[must_use]
pub struct Counts {
    /// The cursor over the remaining rows, or `None` once the answer has ended or failed.
    rows: Option<Box<dyn RowCursor>>,
    records: u64,
    is_compound: bool,
}

impl Counts {
    pub(crate) fn of(listing: Listing) -> Result<Self> {
        Self::new(listing.rows, listing.records, listing.shape.is_compound)
    }

    pub(crate) fn new(rows: Box<dyn Rows>, records: u64, is_compound: bool) -> Result<Self> {
        Ok(Self { rows: Some(rows.into_cursor()?), records, is_compound })
    }

    /// Returns the number of records that were counted, including those whose keys the answer leaves out.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(Count::new().min_count(2).run([fruit])?.records(), 3);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn records(&self) -> u64 {
        self.records
    }
}

impl Iterator for Counts {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.rows.as_mut()?.next_row().transpose();
        let next = next.map(|row| Ok(Entry::new(row?, self.is_compound)));
        if !matches!(next, Some(Ok(_))) {
            self.rows = None;
        }
        next
    }
}

impl fmt::Debug for Counts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Counts").field("records", &self.records).finish_non_exhaustive()
    }
}
