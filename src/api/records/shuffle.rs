//! The builder of `shuffle`.

use std::path::Path;

use crate::api::answer::records::Records;
use crate::context::{Context, OutputLayout, Resources};
use crate::error::Result;
use crate::exec::directory::OutputDirectory;
use crate::input::Input;
use crate::job::shuffle::ShuffleSpec;
use crate::key::Key;

/// Puts records in a uniformly random order, or draws a sample of them, within a memory cap.
///
/// The order depends only on the seed and on the number of records, and is the same in every version.
///
/// ```
/// use linemill::{Input, Shuffle};
///
/// let shuffled = |text: &'static [u8]| -> Result<Vec<_>, _> {
///     Shuffle::new().seed(7).run([Input::reader(text)])?.collect()
/// };
/// let (small, large) = (shuffled(b"a\nb\nc\nd\n")?, shuffled(b"A\nB\nC\nD\n")?);
/// assert_eq!(small.concat().to_ascii_uppercase(), large.concat());
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Shuffle {
    spec: ShuffleSpec,
    resources: Resources,
}

impl Shuffle {
    /// Creates a job that shuffles all lines, with a new seed for each run.
    ///
    /// ```
    /// # use linemill::*;
    /// assert_eq!(Shuffle::new().run([Input::reader(&b"fig\nfig\n"[..])])?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Fixes the order.
    ///
    /// ```
    /// # use linemill::*;
    /// let letters = Input::reader(&b"a\nb\nc\nd\n"[..]);
    /// let shuffled: Vec<_> = Shuffle::new().seed(0).run([letters])?.collect::<Result<_, _>>()?;
    /// assert_eq!(shuffled.concat(), b"cbad");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn seed(mut self, seed: u64) -> Self {
        self.spec.seed = Some(seed);
        self
    }

    /// Returns only the first `records` of the order. No temporary space is used if those fit in memory.
    ///
    /// ```
    /// # use linemill::*;
    /// assert_eq!(Shuffle::new().limit(2).run([Input::reader(&b"a\nb\nc\n"[..])])?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn limit(mut self, records: u64) -> Self {
        self.spec.limit = Some(records);
        self
    }

    /// Applies the [limit](Self::limit) to each value of `field`. The records without a value form one more group.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"fig 1\nfig 2\npear 3\n"[..]);
    /// assert_eq!(Shuffle::new().limit(1).per("1").run([sales])?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn per(mut self, field: &str) -> Self {
        self.spec.per = Some(field.into());
        self
    }

    /// Sets the syntax and the filters. The key must have no fields, regex or function.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"fruit\nfig\n"[..]);
    /// assert_eq!(Shuffle::new().key(Key::csv()).run([sales])?.header(), b"fruit\n");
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
    /// let job = Shuffle::new().memory(1 << 20).resources(Resources::new().threads(1));
    /// assert_eq!(job.run([Input::reader(&b"fig\n"[..])])?.count(), 1);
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
    /// assert!(Shuffle::new().memory(1 << 20).run([Input::reader(&b"fig\n"[..])]).is_err());
    /// ```
    pub fn memory(mut self, bytes: u64) -> Self {
        self.resources = self.resources.memory(bytes);
        self
    }

    /// Reads `inputs` as one sequence of records, and returns them in the new order.
    ///
    /// ```
    /// # use linemill::*;
    /// let days = [&b"a\nb\n"[..], b"c\nd\n"].map(Input::reader);
    /// let shuffled: Vec<_> = Shuffle::new().seed(0).run(days)?.collect::<Result<_, _>>()?;
    /// assert_eq!(shuffled.concat(), b"cbad");
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with [`Invalid`](crate::ErrorKind::Invalid) if the key has fields, if [`Self::per`] comes without a limit,
    /// or if an input is a tally. The job keeps running after this call returns, so most errors come from the iterator.
    pub fn run(&self, inputs: impl IntoIterator<Item = Input>) -> Result<Records> {
        let (context, job) = (Context::new(&self.resources)?, self.spec.clone());
        let mut keys = job.open(&context, inputs.into_iter().map(Ok))?;
        Records::of(context, Records::take_layout(&mut keys), move |context, outputs| {
            job.write(context, keys, outputs)
        })
    }

    /// Writes the records into `directory` as [`Dedup::run_into`](crate::Dedup::run_into) does. Each file gets as many
    /// as its input had.
    ///
    /// ```
    /// # use linemill::*;
    /// # let directory = tempfile::tempdir().unwrap();
    /// # let [first, second, out] = ["1", "2", "out"].map(|name| directory.path().join(name));
    /// std::fs::write(&first, "a\n").unwrap();
    /// std::fs::write(&second, "b\nc\nd\n").unwrap();
    /// Shuffle::new().seed(0).run_into([first, second].map(Input::path), &out)?;
    /// assert_eq!(std::fs::read(out.join("1")).unwrap(), b"c\n");
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Also fails with [`Invalid`](crate::ErrorKind::Invalid) if there is a limit, or if an output would replace an input.
    pub fn run_into(
        &self,
        inputs: impl IntoIterator<Item = Input>,
        directory: impl AsRef<Path>,
    ) -> Result<()> {
        let context = Context::new(&self.resources.with_layout(OutputLayout::Mixed))?;
        let keys = self.spec.open(&context, inputs.into_iter().map(Ok))?;
        let directory = OutputDirectory::new(&context, directory.as_ref(), &keys, &[])?;
        directory.plan.check_inputs_stay()?;
        directory.write(|outputs| self.spec.write(&context, keys, outputs))?.replace_inputs()
    }
}
