//! Counts keys that a program pushes.

use std::fmt;

use super::answer::counts::Counts;
use crate::agg::Bounds;
use crate::context::{Context, Resources};
use crate::error::{Error, ErrorKind, Result};
use crate::format::PADDING;
use crate::group::{Grouper, LocalAggregator};
use crate::input::refuse_pushed;
use crate::job::count::Rows;
use crate::key::{HashedKey, Hasher};
use crate::sys::KIB;

const BATCH_KEYS: usize = 1024;
const BATCH_BYTES: usize = 64 * KIB;

/// Takes keys one at a time, any number of them, and gives them back counted, in ascending order.
///
/// A key is any bytes, taken as they are. Those that outgrow the memory cap go to temporary space.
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
pub struct Counter {
    context: Context,
    hasher: Hasher,
    grouper: Grouper<u64>,
    /// `None` after a failure that lost keys.
    local: Option<LocalAggregator<u64>>,
    /// The keys that wait for a whole batch, which the tables take much faster than single ones.
    text: Vec<u8>,
    keys: Vec<HashedKey>,
    records: u64,
}

impl Counter {
    /// An empty counter. Memory is touched only as keys need it.
    ///
    /// ```
    /// # use linemill::*;
    /// let counter = Counter::new(Resources::new().memory(64 << 20))?;
    /// assert_eq!(counter.finish()?.count(), 0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(resources: Resources) -> Result<Self> {
        let context = Context::new(&resources.threads(1))?;
        // The rest is for the copy of a key that the caller gets.
        let memory = context.budget.available() - context.record_limit;
        let grouper = Grouper::new(&context, memory)?;
        Ok(Self {
            hasher: Hasher::new(&context.tuning),
            local: Some(grouper.local()?),
            grouper,
            text: Vec::with_capacity(BATCH_BYTES + PADDING),
            keys: Vec::with_capacity(BATCH_KEYS),
            records: 0,
            context,
        })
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
    /// [`Memory`](ErrorKind::Memory) for a key longer than an eighth of the cap; the counter goes
    /// on without it. After any other error, every call fails.
    pub fn push(&mut self, key: impl AsRef<[u8]>) -> Result<()> {
        let key = key.as_ref();
        if key.len() > self.context.record_limit {
            return Err(refuse_pushed(&self.context, "count a key", key));
        }
        if self.keys.len() == BATCH_KEYS
            || self.text.len() + key.len() > BATCH_BYTES
            || self.local.is_none()
        {
            self.flush()?;
        }
        self.records += 1;
        let (start, length) = (self.text.len() as u32, key.len() as u32);
        if key.len() > BATCH_BYTES {
            let hashed = HashedKey { start, length, hash: self.hasher.hash(key) };
            return feed(&mut self.local, &self.grouper, key, &[hashed]);
        }
        self.text.extend_from_slice(key);
        self.keys.push(HashedKey { start, length, hash: 0 });
        Ok(())
    }

    /// Every distinct key with its count.
    ///
    /// ```
    /// # use linemill::*;
    /// let mut counter = Counter::new(Resources::new())?;
    /// ["pear", "fig", "pear"].iter().try_for_each(|key| counter.push(key))?;
    /// let entries: Vec<_> = counter.finish()?.collect::<Result<_, _>>()?;
    /// assert!(entries.iter().map(Entry::count).eq([1, 2]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn finish(mut self) -> Result<Counts> {
        self.flush()?;
        let Self { context, grouper, local, records, .. } = self;
        local.ok_or_else(has_failed)?.flush(&grouper)?;
        let sorted = grouper.finish()?.into_listed(&context)?;
        Counts::new(Rows::ByKey(sorted, Bounds::ALL), records, false)
    }

    fn flush(&mut self) -> Result<()> {
        self.text.resize(self.text.len() + PADDING, 0);
        self.hasher.hash_all(&self.text, &mut self.keys);
        let outcome = feed(&mut self.local, &self.grouper, &self.text, &self.keys);
        self.text.clear();
        self.keys.clear();
        outcome?;
        self.context.monitor.proceed().inspect_err(|_| self.local = None)
    }
}

fn feed(
    slot: &mut Option<LocalAggregator<u64>>,
    grouper: &Grouper<u64>,
    text: &[u8],
    keys: &[HashedKey],
) -> Result<()> {
    let local = slot.as_mut().ok_or_else(has_failed)?;
    local.add(grouper, text, keys, |_, _| 1).inspect_err(|_| *slot = None)
}

fn has_failed() -> Error {
    Error::new(
        ErrorKind::Invalid,
        "cannot count on: an earlier error lost keys; start a new counter",
    )
}

impl fmt::Debug for Counter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Counter").field("records", &self.records).finish_non_exhaustive()
    }
}
