//! Sorts records that a program pushes.

use std::fmt;

use super::answer::sorted_records::SortedRecords;
use super::sort::Sort;
use crate::context::{Context, Resources};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::sorter::RunBuilder;
use crate::input::refuse_pushed;
use crate::order::SortOrder;

/// How often a push looks whether the job was cancelled.
const BATCH_RECORDS: u64 = 1024;

/// Takes records one at a time, any number of them, and gives them back in order.
///
/// A record is any bytes, newlines too. Those that outgrow the memory cap go to temporary space.
/// [`Sort::sorter`] makes one for another order than that of the bytes.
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
    /// `None` after a failure that may have lost records.
    builder: Option<RunBuilder>,
}

impl Sorter {
    /// An empty sorter for ascending byte order. Memory is touched only as records need it.
    ///
    /// ```
    /// # use linemill::*;
    /// let sorter = Sorter::new(Resources::new().memory(64 << 20))?;
    /// assert_eq!(sorter.finish()?.count(), 0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(resources: Resources) -> Result<Self> {
        Sort::new().resources(resources).sorter()
    }

    pub(crate) fn with_order(order: SortOrder, resources: Resources) -> Result<Self> {
        let context = Context::new(&resources.threads(1))?;
        // The rest is for the copy of a record that the caller gets.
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
    /// [`Memory`](ErrorKind::Memory) for a record longer than an eighth of the cap; the sorter goes
    /// on without it. After any other error, every call fails.
    pub fn push(&mut self, record: impl AsRef<[u8]>) -> Result<()> {
        let (Self { context, order, builder: slot }, record) = (self, record.as_ref());
        let builder = slot.as_mut().ok_or_else(has_failed)?;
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

    /// Every record, in order.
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
        let builders = vec![builder.ok_or_else(has_failed)?];
        RunBuilder::finish(&context, &order, builders, true)?
            .into_records(&context, order)
            .map(SortedRecords)
    }
}

fn has_failed() -> Error {
    let message = "cannot sort on: an earlier error lost records; start a new sorter";
    Error::new(ErrorKind::Invalid, message)
}

impl fmt::Debug for Sorter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Sorter").finish_non_exhaustive()
    }
}
