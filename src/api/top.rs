//! The builder of `top`.

use super::answer::ranking::Ranking;
use crate::context::{Context, Resources};
use crate::error::Result;
use crate::input::Input;
use crate::job::top::TopSpec;
use crate::key::Key;

/// Finds the most frequent keys, exactly, within a memory cap.
///
/// Keys are ordered by count descending, then by their bytes ascending.
///
/// ```
/// use linemill::{Input, Top};
///
/// let fruit = Input::reader(&b"fig\npear\nfig\napple\n"[..]);
/// let mut lines = Vec::new();
/// for entry in Top::new(2).memory(64 << 20).run([fruit])? {
///     let entry = entry?;
///     lines.push(format!("{} {}", entry.count(), entry.key().as_bstr()));
/// }
/// assert_eq!(lines, ["2 fig", "1 apple"]);
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Top {
    pub(crate) spec: TopSpec,
    resources: Resources,
}

impl Top {
    /// Creates a job that finds the `limit` most frequent keys. The answer need not fit in memory.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(Top::new(1).run([fruit])?.count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(limit: u64) -> Self {
        let spec = TopSpec { limit, least: false, group: None, key: Key::unspecified() };
        Self { spec, resources: Resources::default() }
    }

    /// Finds the least frequent keys instead of the most frequent. Ties are still ordered by bytes ascending.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let rarest = Top::new(1).least(true).run([fruit])?.next().unwrap()?;
    /// assert_eq!(rarest.key().as_bstr(), "fig");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn least(mut self, least: bool) -> Self {
        self.spec.least = least;
        self
    }

    /// Ranks the keys separately for each value of `field`, and returns these groups in ascending order.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"day,fruit\nTue,fig\nMon,pear\nMon,plum\nMon,plum\n"[..]);
    /// let mut lines = Vec::new();
    /// for entry in Top::new(1).key(Key::csv().fields("fruit")).per("day").run([sales])? {
    ///     let entry = entry?;
    ///     lines.push(format!("{} {}", entry.group().unwrap().as_bstr(), entry.key().as_bstr()));
    /// }
    /// assert_eq!(lines, ["Mon plum", "Tue fig"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn per(mut self, field: &str) -> Self {
        self.spec.group = Some(field.into());
        self
    }

    /// Sets how keys are taken from the inputs. By default, a job uses the [`Key`] that the tallies among its
    /// inputs were saved with, or [`Key::record`] if there are none.
    ///
    /// ```
    /// # use linemill::*;
    /// let line = Input::reader(&b"to be or not to be"[..]);
    /// let best = Top::new(1).key(Key::words()).run([line])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr(), "be");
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
    /// let starved = Top::new(10).resources(Resources::new().memory(1 << 20));
    /// assert!(starved.run([fruit()]).is_err());
    /// let job = starved.resources(Resources::new().threads(2));
    /// assert_eq!(job.run([fruit()])?.count(), 2);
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
    /// let too_low = Top::new(10).memory(1 << 20).run([fruit]).unwrap_err();
    /// assert!(too_low.to_string().ends_with("use Resources::memory(16 << 20) or more"));
    /// ```
    pub fn memory(mut self, bytes: u64) -> Self {
        self.resources = self.resources.memory(bytes);
        self
    }

    /// Reads `inputs`, which may be text or tallies, as one sequence of records and ranks their keys.
    ///
    /// ```
    /// # use linemill::*;
    /// let days = [&b"fig\npear\n"[..], b"pear\n"].map(Input::reader);
    /// assert_eq!(Top::new(1).run(days)?.next().unwrap()?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with [`Changed`](crate::ErrorKind::Changed) if a file differs from one pass over it to the next.
    /// Fails with [`Invalid`](crate::ErrorKind::Invalid) if the field of [`Key::sum`] has a negative value, or
    /// if a tally was saved with a different [`Key`] than this job or another tally has.
    pub fn run(&self, inputs: impl IntoIterator<Item = Input>) -> Result<Ranking> {
        self.spec.run(&Context::new(&self.resources)?, inputs.into_iter().map(Ok)).map(Ranking)
    }
}
