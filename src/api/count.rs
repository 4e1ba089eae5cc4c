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
        let spec = CountSpec { order: Order::Key, bounds: Bounds::ALL, key: Key::unspecified() };
        Self { spec, resources: Resources::default() }
    }
}

impl Count {
    /// A job for every key, in ascending order.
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

    /// Sets the order of [`Self::run`].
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

    /// Leaves out the keys that occur less often than this, or whose sum is less.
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

    /// Leaves out the keys that occur more often than this, or whose sum is more.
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

    /// Sets how keys are taken from the input. By default, as the tallies among it were keyed.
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

    /// Sets all resources, in place of any set before.
    ///
    /// ```
    /// # use linemill::*;
    /// let job = Count::new().resources(Resources::new().memory(64 << 20).threads(2));
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(job.run([fruit])?.count(), 2);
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
    /// let job = Count::new().memory(64 << 20);
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(job.run([fruit])?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn memory(mut self, bytes: u64) -> Self {
        self.resources = self.resources.memory(bytes);
        self
    }

    /// Reads `inputs`, text and tallies, as one sequence of records and counts their keys.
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
    /// [`Invalid`](ErrorKind::Invalid) if the least count is above the most, or if a tally was
    /// keyed in another way than this job or another tally.
    pub fn run(&self, inputs: impl IntoIterator<Item = Input>) -> Result<Counts> {
        Counts::of(self.spec.list(&Context::new(&self.resources)?, inputs.into_iter().map(Ok))?)
    }

    /// Sums up the keys that [`Self::run`] would give.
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

    /// Writes a [`Tally`](crate::Tally) of `inputs` to `path`, which appears whole or not at all and
    /// may be one of them.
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
    /// [`Invalid`](ErrorKind::Invalid) if the job has a least or most count, since a tally has
    /// every key, or if its keys come from [`Key::function`].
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
