//! The builder of `summarize`.

use super::answer::summaries::Summaries;
use crate::context::{Context, Resources};
use crate::error::Result;
use crate::input::Input;
use crate::job::summarize::SummarizeSpec;
use crate::key::Key;

/// Works out aggregates for each key, exactly, in one read of the input. No group has to fit in memory.
///
/// ```
/// use linemill::{Input, Key, Summarize};
///
/// let requests = Input::reader(&b"path,ms\n/,5\n/figs,40\n/,10\n"[..]);
/// let job = Summarize::new("count,median:ms").key(Key::csv().fields("path"));
/// let mut lines = Vec::new();
/// for summary in job.run([requests])? {
///     let summary = summary?;
///     lines.push(format!("{} {}", summary.key().as_bstr(), summary.figure(1).unwrap()));
/// }
/// assert_eq!(lines, ["/ 7.5", "/figs 40"]);
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Summarize {
    pub(crate) spec: SummarizeSpec,
    resources: Resources,
}

impl Summarize {
    /// Creates a job for a list of `aggregates` with commas between them. They are `count`, and with `:FIELD` after
    /// them `count`, `distinct`, `sum`, `min`, `max`, `mean`, `stdev`, `median` and percentiles such as `p99.9`.
    ///
    /// Unless [`Self::key`] selects a part of each record, one summary covers the whole input.
    ///
    /// ```
    /// # use linemill::*;
    /// let numbers = Input::reader(&b"1\n2\n4\n"[..]);
    /// let all = Summarize::new("mean:1").run([numbers])?.next().unwrap()?;
    /// assert_eq!(all.figure(0).unwrap().to_string(), "2.33333333333333");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(aggregates: &str) -> Self {
        let (aggregates, key) = (aggregates.into(), Key::record());
        let spec = SummarizeSpec { aggregates, limit: None, least: false, min_count: 0, key };
        Self { spec, resources: Resources::default() }
    }

    /// Sets the syntax of the input, its filters, and the key that records are grouped by.
    ///
    /// ```
    /// # use linemill::*;
    /// let visits = Input::reader(&b"Mon ada\nMon ada\nTue bo\n"[..]);
    /// let job = Summarize::new("distinct:2").key(Key::record().fields("1"));
    /// assert_eq!(job.run([visits])?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn key(mut self, key: Key) -> Self {
        self.spec.key = key;
        self
    }

    /// Gives only the `limit` summaries with the largest first aggregate, in that order. Ties are ordered by key, and
    /// those without a figure come last.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"fig 2\npear 7\n"[..]);
    /// let job = Summarize::new("max:2").key(Key::record().fields("1")).top(1);
    /// assert_eq!(job.run([sales])?.next().unwrap()?.key().as_bstr(), "pear");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn top(mut self, limit: u64) -> Self {
        self.spec.limit = Some(limit);
        self
    }

    /// Makes [`Self::top`] give the summaries with the smallest first aggregate.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"fig 7\npear 2\n"[..]);
    /// let job = Summarize::new("max:2").key(Key::record().fields("1")).top(1).least(true);
    /// assert_eq!(job.run([sales])?.next().unwrap()?.key().as_bstr(), "pear");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn least(mut self, least: bool) -> Self {
        self.spec.least = least;
        self
    }

    /// Leaves out the keys with fewer than `count` records.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"fig 2\npear 7\nfig 3\n"[..]);
    /// let job = Summarize::new("sum:2").key(Key::record().fields("1")).min_count(2);
    /// assert_eq!(job.run([sales])?.count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn min_count(mut self, count: u64) -> Self {
        self.spec.min_count = count;
        self
    }

    /// Sets all resources, replacing any that were set before.
    ///
    /// ```
    /// # use linemill::*;
    /// let job = Summarize::new("count").resources(Resources::new().threads(1));
    /// assert_eq!(job.run([Input::reader(&b"fig\n"[..])])?.records(), 1);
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
    /// assert!(Summarize::new("count").memory(1 << 20).run([Input::reader(&b""[..])]).is_err());
    /// ```
    pub fn memory(mut self, bytes: u64) -> Self {
        self.resources = self.resources.memory(bytes);
        self
    }

    /// Reads `inputs` as one sequence of records, and gives their summaries by key ascending.
    ///
    /// ```
    /// # use linemill::*;
    /// let days = [&b"2\n"[..], b"0.5\n"].map(Input::reader);
    /// let all = Summarize::new("sum:1").run(days)?.next().unwrap()?;
    /// assert_eq!(all.figure(0).map(Figure::to_f64), Some(2.5));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with [`Invalid`](crate::ErrorKind::Invalid) if an aggregate is unknown, if a field that must be a number is
    /// none, or if an input is a tally.
    pub fn run(&self, inputs: impl IntoIterator<Item = Input>) -> Result<Summaries> {
        Summaries::of(self.spec.run(&Context::new(&self.resources)?, inputs.into_iter().map(Ok))?)
    }
}
