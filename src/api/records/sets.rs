//! The builder of `intersect` and `subtract`.

use std::path::Path;

use crate::api::answer::records::Records;
use crate::context::{Context, OutputLayout, Resources};
use crate::error::Result;
use crate::exec::directory::OutputDirectory;
use crate::input::Input;
use crate::job::sets::SetsSpec;
use crate::key::{Key, SetKeys};

/// Selects the records of one input by whether other inputs have their key, exactly, within a memory cap.
///
/// No input need be sorted. The records keep their order and their repeats.
///
/// ```
/// use linemill::{Input, Sets};
///
/// let [fruit, sold] = [&b"pear\nfig\npear\n"[..], b"fig\n"].map(Input::reader);
/// let left: Vec<_> = Sets::subtract().run(fruit, [sold])?.collect::<Result<_, _>>()?;
/// assert_eq!(left, [b"pear", b"pear"]);
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Sets {
    pub(crate) spec: SetsSpec,
    resources: Resources,
}

impl Sets {
    /// Creates a job that keeps the records whose key is in every other input.
    ///
    /// ```
    /// # use linemill::*;
    /// let [fruit, sold] = [&b"pear\nfig\npear\n"[..], b"fig\n"].map(Input::reader);
    /// let both: Vec<_> = Sets::intersect().run(fruit, [sold])?.collect::<Result<_, _>>()?;
    /// assert_eq!(both, [b"fig"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn intersect() -> Self {
        let mut job = Self::subtract();
        job.spec.intersects = true;
        job
    }

    /// Creates a job that keeps the records whose key is in no other input.
    ///
    /// ```
    /// # use linemill::*;
    /// let [fruit, sold] = [&b"pear\nfig\n"[..], b"fig\n"].map(Input::reader);
    /// let left: Vec<_> = Sets::subtract().run(fruit, [sold])?.collect::<Result<_, _>>()?;
    /// assert_eq!(left, [b"pear"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn subtract() -> Self {
        let (key, others) = (Key::unspecified(), SetKeys::Alike);
        let spec = SetsSpec { intersects: false, unique: false, key, others, forced_join: None };
        Self { spec, resources: Resources::default() }
    }

    /// Keeps only the first record of each key.
    ///
    /// ```
    /// # use linemill::*;
    /// let [fruit, sold] = [&b"pear\nfig\npear\n"[..], b"fig\n"].map(Input::reader);
    /// let job = Sets::subtract().unique(true);
    /// let left: Vec<_> = job.run(fruit, [sold])?.collect::<Result<_, _>>()?;
    /// assert_eq!(left, [b"pear"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unique(mut self, unique: bool) -> Self {
        self.spec.unique = unique;
        self
    }

    /// Sets how keys are taken from the inputs. By default, a job uses the [`Key`] that the tallies among its
    /// inputs were saved with, or [`Key::record`] if there are none. The key's filters apply only to the
    /// `records` argument of [`Self::run`].
    ///
    /// ```
    /// # use linemill::*;
    /// let [fruit, sold] = [&b"Pear\nFig\n"[..], b"fig\n"].map(Input::reader);
    /// let job = Sets::intersect().key(Key::record().ignore_case(true));
    /// assert_eq!(job.run(fruit, [sold])?.next().unwrap()?, b"Fig");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn key(mut self, key: Key) -> Self {
        self.spec.key = key;
        self
    }

    /// Takes the keys of the other inputs from the fields in `list`, instead of those given to [`Key::fields`].
    ///
    /// ```
    /// # use linemill::*;
    /// let [stock, sold] = [&b"pear 1\nfig 2\n"[..], b"Monday fig\n"].map(Input::reader);
    /// let job = Sets::intersect().key(Key::record().fields("1")).other_fields("2");
    /// assert_eq!(job.run(stock, [sold])?.next().unwrap()?, b"fig 2");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn other_fields(mut self, list: &str) -> Self {
        self.spec.others = SetKeys::Fields(list.into());
        self
    }

    /// Reads the other inputs as one key on each line, with tabs between its fields.
    ///
    /// ```
    /// # use linemill::*;
    /// let [stock, ids] = [&b"id,fruit\n1,pear\n2,fig\n"[..], b"1\n"].map(Input::reader);
    /// let job = Sets::subtract().key(Key::csv().fields("id")).other_lines();
    /// assert_eq!(job.run(stock, [ids])?.next().unwrap()?, b"2,fig");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn other_lines(mut self) -> Self {
        self.spec.others = SetKeys::Lines;
        self
    }

    /// Sets all resources, replacing any that were set before.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = || Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let starved = Sets::intersect().resources(Resources::new().memory(1 << 20));
    /// assert!(starved.run(fruit(), [fruit()]).is_err());
    /// let job = starved.resources(Resources::new().threads(2));
    /// assert_eq!(job.run(fruit(), [fruit()])?.count(), 3);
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
    /// let [fruit, sold] = [&b"pear\nfig\n"[..], b"fig\n"].map(Input::reader);
    /// let too_low = Sets::intersect().memory(1 << 20).run(fruit, [sold]).unwrap_err();
    /// assert!(too_low.to_string().ends_with("use Resources::memory(16 << 20) or more"));
    /// ```
    pub fn memory(mut self, bytes: u64) -> Self {
        self.resources = self.resources.memory(bytes);
        self
    }

    /// Returns the selected records of `records`. Each of `others` is one set of keys, and may be a tally.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\nplum\n"[..]);
    /// let days = [&b"fig\nplum\n"[..], b"pear\nfig\n"].map(Input::reader);
    /// let always: Vec<_> = Sets::intersect().run(fruit, days)?.collect::<Result<_, _>>()?;
    /// assert_eq!(always, [b"fig"]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with [`Invalid`](crate::ErrorKind::Invalid) if `others` is empty or `records` is a tally. The job
    /// keeps running after this call returns, so most errors come from the iterator.
    pub fn run(&self, records: Input, others: impl IntoIterator<Item = Input>) -> Result<Records> {
        self.run_all([records], others)
    }

    /// Does what [`Self::run`] does, with several inputs as one sequence of `records`.
    ///
    /// ```
    /// # use linemill::*;
    /// let days = [&b"pear\nfig\n"[..], b"fig\nplum\n"].map(Input::reader);
    /// let left = Sets::subtract().run_all(days, [Input::reader(&b"fig\n"[..])])?;
    /// assert_eq!(left.collect::<Result<Vec<_>, _>>()?, [b"pear", b"plum"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn run_all(
        &self,
        records: impl IntoIterator<Item = Input>,
        others: impl IntoIterator<Item = Input>,
    ) -> Result<Records> {
        let context = Context::new(&self.resources)?;
        let mut operands =
            self.spec.open(&context, records.into_iter().map(Ok), others.into_iter().map(Ok))?;
        let job = self.spec.clone();
        Records::of(
            context,
            Records::take_layout(&mut operands.printed),
            move |context, outputs| job.write(context, operands, outputs),
        )
    }

    /// Writes the selected records of `records` into `directory`, as [`Dedup::run_into`](crate::Dedup::run_into) does.
    ///
    /// ```
    /// # use linemill::*;
    /// # let directory = tempfile::tempdir().unwrap();
    /// # let days = directory.path();
    /// std::fs::write(days.join("1.txt"), "pear\nfig\n").unwrap();
    /// Sets::subtract().run_into([Input::path(days)], [Input::reader(&b"fig\n"[..])], days)?;
    /// assert_eq!(std::fs::read(days.join("1.txt")).unwrap(), b"pear\n");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn run_into(
        &self,
        records: impl IntoIterator<Item = Input>,
        others: impl IntoIterator<Item = Input>,
        directory: impl AsRef<Path>,
    ) -> Result<()> {
        let context = Context::new(&self.resources.with_layout(OutputLayout::PerInput))?;
        let operands =
            self.spec.open(&context, records.into_iter().map(Ok), others.into_iter().map(Ok))?;
        let directory =
            OutputDirectory::new(&context, directory.as_ref(), &operands.printed, &operands.sets)?;
        directory.write(|outputs| self.spec.write(&context, operands, outputs))?.replace_inputs()
    }
}
