//! The builder of `dedup`.

use crate::api::answer::records::Records;
use crate::context::{Context, Resources};
use crate::error::Result;
use crate::input::Input;
use crate::job::dedup::{DedupSpec, Keep};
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
        self.spec.keep = keep;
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
}
