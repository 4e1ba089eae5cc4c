//! The builder of `dedup`.

use std::path::Path;

use crate::api::answer::records::Records;
use crate::context::{Context, OutputLayout, Resources};
use crate::error::Result;
use crate::exec::directory::OutputDirectory;
use crate::input::Input;
use crate::job::dedup::{DedupSpec, Extreme, Keep};
use crate::key::Key;

/// Drops repeated records and keeps the order, exactly, within a memory cap.
///
/// ```
/// use linemill::{Dedup, Input};
///
/// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
/// let kept: Vec<_> = Dedup::new().run([fruit])?.collect::<Result<_, _>>()?;
/// assert_eq!(kept, [&b"pear"[..], b"fig"]);
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Dedup {
    pub(crate) spec: DedupSpec,
    resources: Resources,
}

impl Dedup {
    /// Creates a job that keeps the first record of each key.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(Dedup::new().run([fruit])?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets which record of a key is kept.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let kept: Vec<_> = Dedup::new().keep(Keep::Last).run([fruit])?.collect::<Result<_, _>>()?;
    /// assert_eq!(kept, [&b"fig"[..], b"pear"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn keep(mut self, keep: Keep) -> Self {
        (self.spec.keep, self.spec.extreme) = (keep, None);
        self
    }

    /// Keeps the record of each key with the greatest number or the latest time in `field`, at its own place in the input.
    /// On a tie the first is kept, and a record with no value loses to any other. This replaces [`Self::keep`].
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"fig 9\nfig 10\nfig 2\n"[..]);
    /// let job = Dedup::new().key(Key::record().fields("1")).keep_max("2");
    /// assert_eq!(job.run([sales])?.next().unwrap()?, b"fig 10");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn keep_max(mut self, field: &str) -> Self {
        self.spec.extreme = Some(Extreme { field: field.into(), is_max: true });
        self
    }

    /// Does what [`Self::keep_max`] does, for the least number or the earliest time.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"fig 2026-03-02\nfig 2026-03-01\n"[..]);
    /// let job = Dedup::new().key(Key::record().fields("1")).keep_min("2");
    /// assert_eq!(job.run([sales])?.next().unwrap()?, b"fig 2026-03-01");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn keep_min(mut self, field: &str) -> Self {
        self.spec.extreme = Some(Extreme { field: field.into(), is_max: false });
        self
    }

    /// Sets how keys are taken from the inputs. A record without a key is kept.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"Fig 2\nfig 5\n"[..]);
    /// let job = Dedup::new().key(Key::record().fields("1").ignore_case(true));
    /// let kept: Vec<_> = job.run([sales])?.collect::<Result<_, _>>()?;
    /// assert_eq!(kept, [b"Fig 2"]);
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
    /// let starved = Dedup::new().resources(Resources::new().memory(1 << 20));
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
    /// let too_low = Dedup::new().memory(1 << 20).run([fruit]).unwrap_err();
    /// assert!(too_low.to_string().ends_with("use Resources::memory(16 << 20) or more"));
    /// ```
    pub fn memory(mut self, bytes: u64) -> Self {
        self.resources = self.resources.memory(bytes);
        self
    }

    /// Reads `inputs` as one sequence of records, and returns the records that are kept.
    ///
    /// ```
    /// # use linemill::*;
    /// let days = [&b"pear\n"[..], b"plum\npear\n"].map(Input::reader);
    /// let kept: Vec<_> = Dedup::new().run(days)?.collect::<Result<_, _>>()?;
    /// assert_eq!(kept, [b"pear", b"plum"]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with [`Invalid`](crate::ErrorKind::Invalid) if an input is a tally. The job keeps running after
    /// this call returns, so most errors come from the iterator.
    pub fn run(&self, inputs: impl IntoIterator<Item = Input>) -> Result<Records> {
        let context = Context::new(&self.resources)?;
        let (job, mut keys) =
            (self.spec.clone(), self.spec.open(&context, inputs.into_iter().map(Ok))?);
        Records::of(context, Records::take_layout(&mut keys), move |context, outputs| {
            job.write(context, keys, outputs)
        })
    }

    /// Writes the kept records of each input file to a file of its own in `directory`, with the input's name, header and
    /// compression. A file under a directory keeps its path within that, and Parquet its schema.
    ///
    /// Each file appears whole or not at all. One that replaces its own input does so only once the job has succeeded.
    ///
    /// ```
    /// # use linemill::*;
    /// # let directories = [(); 2].map(|()| tempfile::tempdir().unwrap());
    /// # let [days, unique] = [directories[0].path(), directories[1].path()];
    /// std::fs::write(days.join("1.txt"), "pear\n").unwrap();
    /// std::fs::write(days.join("2.txt"), "plum\npear\n").unwrap();
    /// Dedup::new().run_into([Input::path(days)], unique)?;
    /// assert_eq!(std::fs::read(unique.join("2.txt")).unwrap(), b"plum\n");
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with [`Invalid`](crate::ErrorKind::Invalid), before any work, if an input is no regular file, if two have
    /// one name, or if an output would replace an input other than its own.
    pub fn run_into(
        &self,
        inputs: impl IntoIterator<Item = Input>,
        directory: impl AsRef<Path>,
    ) -> Result<()> {
        let context = Context::new(&self.resources.with_layout(OutputLayout::PerInput))?;
        let keys = self.spec.open(&context, inputs.into_iter().map(Ok))?;
        let directory = OutputDirectory::new(&context, directory.as_ref(), &keys, &[])?;
        directory.write(|outputs| self.spec.write(&context, keys, outputs))?.replace_inputs()
    }
}
