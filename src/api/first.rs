//! The builder of `first`.

use super::answer::singles::Singles;
use crate::context::{Context, Resources};
use crate::error::Result;
use crate::input::Input;
use crate::job::first::FirstSpec;
use crate::key::Key;

/// Finds the earliest keys that occur exactly once, within a memory cap.
///
/// ```
/// use linemill::{First, Input, Key};
///
/// let line = Input::reader(&b"to be or not to be or"[..]);
/// let mut singles = First::new(1).key(Key::words()).run([line])?;
/// assert_eq!(singles.next().unwrap()?.key().as_bstr(), "not");
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct First {
    pub(crate) spec: FirstSpec,
    resources: Resources,
}

impl First {
    /// A job for the first `limit` such keys. They need not fit in memory.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\nplum\nlime\n"[..]);
    /// assert_eq!(First::new(2).run([fruit])?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(limit: u64) -> Self {
        let spec = FirstSpec { limit, positions: false, key: Key::unspecified() };
        Self { spec, resources: Resources::default() }
    }

    /// Also finds the [`Position`] of each key. No input may then be a tally.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let fig = First::new(1).positions(true).run([fruit])?.next().unwrap()?;
    /// assert_eq!(fig.position().unwrap().line, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn positions(mut self, positions: bool) -> Self {
        self.spec.positions = positions;
        self
    }

    /// Sets how keys are taken from the input. By default, as the tallies among it were keyed.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"Pear\nfig\npear\n"[..]);
    /// let job = First::new(1).key(Key::record().ignore_case(true));
    /// assert_eq!(job.run([fruit])?.next().unwrap()?.key().as_bstr(), "fig");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn key(mut self, key: Key) -> Self {
        self.spec.key = key;
        self
    }

    /// Sets all resources, in place of any set before.
    ///
    /// ```
    /// # use linemill::*;
    /// let job = First::new(10).resources(Resources::new().memory(64 << 20).threads(2));
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(job.run([fruit])?.count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn resources(mut self, resources: Resources) -> Self {
        self.resources = resources;
        self
    }

    /// Short for [`Resources::memory`].
    ///
    /// ```
    /// # use linemill::*;
    /// let job = First::new(10).memory(64 << 20);
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(job.run([fruit])?.count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn memory(mut self, bytes: u64) -> Self {
        self.resources = self.resources.memory(bytes);
        self
    }

    /// Reads `inputs`, text and tallies, as one sequence of records.
    ///
    /// ```
    /// # use linemill::*;
    /// let days = [&b"pear\nfig\n"[..], b"pear\n"].map(Input::reader);
    /// assert_eq!(First::new(1).run(days)?.next().unwrap()?.key().as_bstr(), "fig");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn run(&self, inputs: impl IntoIterator<Item = Input>) -> Result<Singles> {
        self.spec.run(&Context::new(&self.resources)?, inputs.into_iter().map(Ok)).map(Singles)
    }
}
