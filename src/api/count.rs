//! The builder of `count`.

use std::path::Path;

use super::answer::counts::Counts;
use crate::agg::Bounds;
use crate::context::{Context, Resources};
use crate::error::Result;
use crate::input::Input;
use crate::job::count::{CountSpec, Order, Totals};
use crate::key::Key;
use crate::store::output_file::OutputFile;

/// Counts every key, exactly, within a memory cap.
///
/// ```
/// use linemill::{Count, Input};
///
/// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
/// let mut lines = Vec::new();
/// for entry in Count::new().memory(64 << 20).run([fruit])? {
///     let entry = entry?;
///     lines.push(format!("{} {}", entry.count(), entry.key().as_bstr()));
/// }
/// assert_eq!(lines, ["1 fig", "2 pear"]);
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Count {
    pub(crate) spec: CountSpec,
    resources: Resources,
}

impl Default for Count {
    fn default() -> Self {
        let spec = CountSpec {
            order: Order::Key,
            positions: false,
            bounds: Bounds::ALL,
            key: Key::unspecified(),
        };
        Self { spec, resources: Resources::default() }
    }
}

impl Count {
    /// Creates a job that lists every key with its count, in ascending order of the keys.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(Count::new().run([fruit])?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the order in which [`Self::run`] returns the keys.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let mut counts = Count::new().by(Order::Count).run([fruit])?;
    /// assert_eq!(counts.next().unwrap()?.key().as_bstr(), "pear");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn by(mut self, order: Order) -> Self {
        self.spec.order = order;
        self
    }

    /// Makes [`Self::run`] give each entry the [position](crate::Entry::position) of its key's first occurrence.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\nfig\n"[..]);
    /// let fig = Count::new().positions(true).run([fruit])?.next().unwrap()?;
    /// assert_eq!((fig.count(), fig.position()), (2, Some(5)));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn positions(mut self, positions: bool) -> Self {
        self.spec.positions = positions;
        self
    }

    /// Leaves out the keys that occur fewer than `count` times or, with [`Key::sum`], whose sum is below `count`.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let repeated: Vec<_> = Count::new().min_count(2).run([fruit])?.collect::<Result<_, _>>()?;
    /// assert!(matches!(&repeated[..], [only] if only.key().as_bstr() == "pear"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn min_count(mut self, count: u64) -> Self {
        self.spec.bounds.min = count.into();
        self
    }

    /// Leaves out the keys that occur more than `count` times or, with [`Key::sum`], whose sum is above `count`.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let rare: Vec<_> = Count::new().max_count(1).run([fruit])?.collect::<Result<_, _>>()?;
    /// assert!(matches!(&rare[..], [only] if only.key().as_bstr() == "fig"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn max_count(mut self, count: u64) -> Self {
        self.spec.bounds.max = count.into();
        self
    }

    /// Sets how keys are taken from the inputs. By default, a job uses the [`Key`] that the tallies among its
    /// inputs were saved with, or [`Key::record`] if there are none.
    ///
    /// ```
    /// # use linemill::*;
    /// let line = Input::reader(&b"to be or not to be"[..]);
    /// assert_eq!(Count::new().key(Key::words()).totals([line])?.distinct, 4);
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
    /// let starved = Count::new().resources(Resources::new().memory(1 << 20));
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
    /// let too_low = Count::new().memory(1 << 20).run([fruit]).unwrap_err();
    /// assert!(too_low.to_string().ends_with("use Resources::memory(16 << 20) or more"));
    /// ```
    pub fn memory(mut self, bytes: u64) -> Self {
        self.resources = self.resources.memory(bytes);
        self
    }

    /// Reads `inputs`, which may be text or tallies, as one sequence of records and counts their keys.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let entries: Vec<_> = Count::new().run([fruit])?.collect::<Result<_, _>>()?;
    /// assert!(entries.iter().map(Entry::count).eq([1, 2]));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with [`Invalid`](crate::ErrorKind::Invalid) if [`Self::min_count`] is above [`Self::max_count`], or
    /// if a tally was saved with a different [`Key`] than this job or another tally has.
    pub fn run(&self, inputs: impl IntoIterator<Item = Input>) -> Result<Counts> {
        Counts::of(self.spec.list(&Context::new(&self.resources)?, inputs.into_iter().map(Ok))?)
    }

    /// Returns the totals over the keys that [`Self::run`] would list.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let repeated = Count::new().min_count(2).totals([fruit])?;
    /// assert_eq!((repeated.distinct, repeated.records), (1, 2));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn totals(&self, inputs: impl IntoIterator<Item = Input>) -> Result<Totals> {
        self.spec.totals(&Context::new(&self.resources)?, inputs.into_iter().map(Ok))
    }

    /// Writes a [`Tally`](crate::Tally) of `inputs` to `path`. The file appears whole or not at all, and `path`
    /// may also be one of the inputs.
    ///
    /// ```
    /// # use linemill::*;
    /// # let directory = tempfile::tempdir().unwrap();
    /// # let path = directory.path().join("fruit.tally");
    /// Count::new().save([Input::reader(&b"fig\n"[..])], &path)?;
    /// Count::new().save([Input::path(&path), Input::reader(&b"fig\n"[..])], &path)?;
    /// assert_eq!(Tally::open(Input::path(&path), Resources::new())?.lookup("fig")?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with [`Invalid`](crate::ErrorKind::Invalid) if [`Self::min_count`] or [`Self::max_count`] limits
    /// the keys, since a tally holds every key, or if the keys come from [`Key::function`].
    pub fn save(
        &self,
        inputs: impl IntoIterator<Item = Input>,
        path: impl AsRef<Path>,
    ) -> Result<()> {
        let (context, mut output) =
            (Context::new(&self.resources)?, OutputFile::create(path.as_ref())?);
        let identity = output.identity();
        let inputs = inputs.into_iter().map(|input| Ok(input.without([identity, None])));
        self.spec.save(&context, inputs, |bytes| output.put(bytes))?;
        output.commit()
    }
}
