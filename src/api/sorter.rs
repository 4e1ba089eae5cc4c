//! Sorts records that a program pushes.

use std::fmt;

use super::answer::sorted_records::SortedRecords;
use super::sort::Sort;
use crate::context::{Context, Resources};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::sorter::RunBuilder;
use crate::input::refuse_pushed;
use crate::order::SortOrder;

/// The number of pushes between two checks of whether the job was cancelled.
const BATCH_RECORDS: u64 = 1024;

/// Sorts any number of records that are pushed one at a time.
///
/// A record is any bytes, including newlines. Records that do not fit under the memory cap go to temporary
/// space. For an order other than ascending bytes, create the sorter with [`Sort::sorter`].
///
/// ```
/// use linemill::{Resources, Sorter};
///
/// let mut sorter = Sorter::new(Resources::new().memory(64 << 20))?;
/// for word in ["pear", "fig", "pear"] {
///     sorter.push(word)?;
/// }
/// let sorted: Vec<_> = sorter.finish()?.collect::<Result<_, _>>()?;
/// assert_eq!(sorted, [&b"fig"[..], b"pear", b"pear"]);
/// # Ok::<(), linemill::Error>(())
/// ```
pub struct Sorter {
    context: Context,
    order: SortOrder,
    /// The builder that holds the pushed records, or `None` after a failure that may have lost some.
    builder: Option<RunBuilder>,
}

impl Sorter {
    /// Creates an empty sorter for ascending byte order, which touches memory only as its records need it.
    ///
    /// ```
    /// # use linemill::*;
    /// let mut sorter = Sorter::new(Resources::new().memory(16 << 20))?;
    /// sorter.push("fig")?;
    /// let over_an_eighth_of_the_cap = vec![b'x'; 3 << 20];
    /// assert_eq!(sorter.push(over_an_eighth_of_the_cap).unwrap_err().kind(), ErrorKind::Memory);
    /// assert_eq!(sorter.finish()?.count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(resources: Resources) -> Result<Self> {
        Sort::new().resources(resources).sorter()
    }

    pub(crate) fn with_order(order: SortOrder, resources: Resources) -> Result<Self> {
        let context = Context::new(&resources.threads(1))?;
        // One record's worth of the budget is held back for the copy of a record that the caller gets.
        let memory = context.budget.available() - context.record_limit;
        let builder = RunBuilder::several(&context, 1, memory, None)?.pop();
        Ok(Self { context, order, builder })
    }

    /// Adds `record`.
    ///
    /// ```
    /// # use linemill::*;
    /// let mut sorter = Sorter::new(Resources::new())?;
    /// sorter.push(256u16.to_be_bytes())?;
    /// sorter.push(10u16.to_be_bytes())?;
    /// assert_eq!(sorter.finish()?.next().unwrap()?, [0, 10]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with [`Memory`](ErrorKind::Memory) for a record longer than an eighth of the cap; the sorter stays
    /// usable and leaves that record out. After any other error, every later call fails.
    pub fn push(&mut self, record: impl AsRef<[u8]>) -> Result<()> {
        let (Self { context, order, builder: slot }, record) = (self, record.as_ref());
        let builder = slot.as_mut().ok_or_else(earlier_failure)?;
        if record.len() > context.record_limit {
            return Err(refuse_pushed(context, "sort a record", record));
        }
        let position = builder.records;
        let mut outcome = builder.add(context, order, record, record.len(), position);
        if position.is_multiple_of(BATCH_RECORDS) {
            builder.note_growth();
            outcome = outcome.and(context.monitor.proceed());
        }
        outcome.inspect_err(|_| *slot = None)
    }

    /// Returns all the pushed records, in order.
    ///
    /// ```
    /// # use linemill::*;
    /// let mut sorter = Sorter::new(Resources::new())?;
    /// ["yam", "fig"].iter().try_for_each(|record| sorter.push(record))?;
    /// let sorted: Vec<_> = sorter.finish()?.collect::<Result<_, _>>()?;
    /// assert_eq!(sorted, [b"fig", b"yam"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn finish(self) -> Result<SortedRecords> {
        let Self { context, order, builder } = self;
        context.monitor.proceed()?;
        let builders = vec![builder.ok_or_else(earlier_failure)?];
        RunBuilder::finish(&context, &order, builders, true)?
            .into_records(&context, order)
            .map(SortedRecords)
    }
}

fn earlier_failure() -> Error {
    let message = "cannot sort on: an earlier error lost records; start a new sorter";
    Error::new(ErrorKind::Invalid, message)
}

impl fmt::Debug for Sorter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Sorter").finish_non_exhaustive()
    }
}
