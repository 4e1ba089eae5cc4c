//! Counts keys that a program pushes.

use std::fmt;

use super::answer::counts::Counts;
use crate::context::{Context, Resources};
use crate::error::Result;
use crate::job::count::PushedKeys;

/// Counts any number of keys that are pushed one at a time, and returns them in ascending order.
///
/// A key is any bytes, taken as they are. Keys that do not fit under the memory cap go to temporary space.
///
/// ```
/// use linemill::{Counter, Resources};
///
/// let mut counter = Counter::new(Resources::new().memory(64 << 20))?;
/// for word in "to be or not to be".split(' ') {
///     counter.push(word)?;
/// }
/// let first = counter.finish()?.next().unwrap()?;
/// assert_eq!((first.count(), &first.key()[..]), (2, &b"be"[..]));
/// # Ok::<(), linemill::Error>(())
/// ```
pub struct Counter(PushedKeys);

impl Counter {
    /// Creates an empty counter, which touches memory only as its keys need it.
    ///
    /// ```
    /// # use linemill::*;
    /// let mut counter = Counter::new(Resources::new().memory(16 << 20))?;
    /// counter.push("fig")?;
    /// let over_an_eighth_of_the_cap = vec![b'x'; 3 << 20];
    /// assert_eq!(counter.push(over_an_eighth_of_the_cap).unwrap_err().kind(), ErrorKind::Memory);
    /// assert_eq!(counter.finish()?.count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(resources: Resources) -> Result<Self> {
        PushedKeys::new(Context::new(&resources.threads(1))?).map(Self)
    }

    /// Counts one occurrence of `key`.
    ///
    /// ```
    /// # use linemill::*;
    /// let mut counter = Counter::new(Resources::new())?;
    /// counter.push("fig")?;
    /// counter.push(7u32.to_be_bytes())?;
    /// assert_eq!(counter.finish()?.records(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with [`Memory`](crate::ErrorKind::Memory) for a key longer than an eighth of the cap; the counter
    /// stays usable and leaves that key out. After any other error, every later call fails.
    pub fn push(&mut self, key: impl AsRef<[u8]>) -> Result<()> {
        self.0.push(key.as_ref())
    }

    /// Returns every distinct key with its count.
    ///
    /// ```
    /// # use linemill::*;
    /// let mut counter = Counter::new(Resources::new())?;
    /// ["pear", "fig", "pear"].iter().try_for_each(|key| counter.push(key))?;
    /// let entries: Vec<_> = counter.finish()?.collect::<Result<_, _>>()?;
    /// assert!(entries.iter().map(Entry::count).eq([1, 2]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn finish(self) -> Result<Counts> {
        let records = self.0.records;
        Counts::new(self.0.finish()?, records, false)
    }
}

impl fmt::Debug for Counter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Counter").field("records", &self.0.records).finish_non_exhaustive()
    }
}
