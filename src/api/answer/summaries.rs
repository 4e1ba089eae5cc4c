//! The answer of [`Summarize`](crate::Summarize).

use std::fmt;

use super::summary::Summary;
use crate::error::Result;
use crate::job::summarize::{SummaryCursor, SummaryRows};

/// The summaries that [`Summarize`](crate::Summarize) has made, in order.
///
/// They may be read from temporary files, so each step can fail. The iterator ends after an error.
///
/// ```
/// use linemill::{Input, Key, Summarize};
///
/// let sales = Input::reader(&b"pear 1\nfig 2\n"[..]);
/// let mut summaries = Summarize::new("sum:2").key(Key::record().fields("1")).run([sales])?;
/// assert_eq!(summaries.next().unwrap()?.key().as_bstr(), "fig");
/// # Ok::<(), linemill::Error>(())
/// ```
#[must_use]
pub struct Summaries {
    /// The cursor over the remaining rows, or `None` once the answer has ended or failed.
    rows: Option<SummaryCursor>,
    records: u64,
    is_compound: bool,
}

impl Summaries {
    pub(crate) fn of(rows: SummaryRows) -> Result<Self> {
        let (records, is_compound) = (rows.records, rows.shape.is_compound);
        Ok(Self { rows: Some(rows.into_cursor()?), records, is_compound })
    }

    /// Returns the number of records that were summarized, including those whose keys the answer leaves out.
    ///
    /// ```
    /// # use linemill::*;
    /// let numbers = Input::reader(&b"1\n2\n"[..]);
    /// assert_eq!(Summarize::new("max:1").run([numbers])?.records(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn records(&self) -> u64 {
        self.records
    }
}

impl Iterator for Summaries {
    type Item = Result<Summary>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.rows.as_mut()?.next_row().transpose();
        let next = next.map(|row| Ok(Summary::new(row?, self.is_compound)));
        if !matches!(next, Some(Ok(_))) {
            self.rows = None;
        }
        next
    }
}

impl fmt::Debug for Summaries {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Summaries").field("records", &self.records).finish_non_exhaustive()
    }
}
