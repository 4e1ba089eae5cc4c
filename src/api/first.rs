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
    /// Creates a job that finds the first `limit` keys that occur exactly once. The answer need not fit in memory.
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

    /// Sets whether the job also finds the [`Position`](crate::Position) of each key. If so, no input may be a tally.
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

    /// Sets how keys are taken from the inputs. By default, a job uses the [`Key`] that the tallies among its
    /// inputs were saved with, or [`Key::record`] if there are none.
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

    /// Sets all resources, replacing any that were set before.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = || Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let starved = First::new(10).resources(Resources::new().memory(1 << 20));
    /// assert!(starved.run([fruit()]).is_err());
    /// let job = starved.resources(Resources::new().threads(2));
    /// assert_eq!(job.run([fruit()])?.count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn resources(mut self, resources: Resources) -> Self {
        self.resources = resources;
        self
    }

    /// Caps the memory of the job, as [`Resources::memory`] does.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\n"[..]);
    /// let too_low = First::new(10).memory(1 << 20).run([fruit]).unwrap_err();
    /// assert!(too_low.to_string().ends_with("use Resources::memory(16 << 20) or more"));
    /// ```
    pub fn memory(mut self, bytes: u64) -> Self {
        self.resources = self.resources.memory(bytes);
        self
    }

    /// Reads `inputs`, which may be text or tallies, as one sequence of records and returns the earliest keys
    /// that occur exactly once.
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
