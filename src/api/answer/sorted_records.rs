//! The answer of [`Sort`](crate::Sort) and [`Sorter`](crate::Sorter).

use std::fmt;

use crate::error::Result;
use crate::exec::sorter::SortedLines;
use crate::order::SortOrder;

/// The records of a [`Sort`](crate::Sort) or a [`Sorter`](crate::Sorter), in order and without
/// terminators.
///
/// The records may be read from temporary files, so each step can fail. The iterator ends after an error.
///
/// ```
/// use linemill::{Input, Sort};
///
/// let mut sorted = Sort::new().run([Input::reader(&b"pear\nfig\n"[..])])?;
/// assert_eq!(sorted.next().unwrap()?, b"fig");
/// assert_eq!(sorted.next().unwrap()?, b"pear");
/// assert!(sorted.next().is_none());
/// # Ok::<(), linemill::Error>(())
/// ```
#[must_use]
pub struct SortedRecords(pub(crate) SortedLines<SortOrder>);

impl Iterator for SortedRecords {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next()
    }
}

impl fmt::Debug for SortedRecords {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("SortedRecords").finish_non_exhaustive()
    }
}
