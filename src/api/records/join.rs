//! The builder of `join`.

use crate::api::answer::records::{RecordLayout, Records};
use crate::context::{Context, Resources};
use crate::error::Result;
use crate::input::Input;
use crate::job::join::JoinSpec;
use crate::key::Key;

/// Joins each record of one input with each record of another that has its key, exactly, within a memory cap.
///
/// No input need be sorted or fit in memory. A joined record is the left one, and then the fields of the right one but
/// for its key. The records come in the order of the left input, and for one left record in that of the right.
///
/// ```
/// use linemill::{Input, Join, Key};
///
/// let [sales, prices] = [&b"fruit,kilos\nfig,2\n"[..], b"fruit,price\nfig,9\n"].map(Input::reader);
/// let mut joined = Join::new().key(Key::csv().fields("fruit")).run(sales, prices)?;
/// assert_eq!(joined.header(), b"fruit,kilos,price\n");
/// assert_eq!(joined.next().unwrap()?, b"fig,2,9");
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Join {
    spec: JoinSpec,
    resources: Resources,
}

impl Join {
    /// Creates a job that joins lines on their first field, and leaves out those without a partner.
    ///
    /// ```
    /// # use linemill::*;
    /// let [sales, prices] = [&b"pear 5\nfig 2\n"[..], b"fig 9\n"].map(Input::reader);
    /// let joined: Vec<_> = Join::new().run(sales, prices)?.collect::<Result<_, _>>()?;
    /// assert_eq!(joined, [b"fig 2 9"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the syntax, which is lines, CSV, TSV or JSON, and the fields of the key. An empty key matches nothing. The
    /// key's filters apply only to the left input.
    ///
    /// ```
    /// # use linemill::*;
    /// let [sales, prices] = [&br#"{"id":1,"kilos":2}"#[..], br#"{"id":1,"price":9}"#].map(Input::reader);
    /// let mut joined = Join::new().key(Key::json().fields("id")).run(sales, prices)?;
    /// assert_eq!(joined.next().unwrap()?, br#"{"id":1,"kilos":2,"price":9}"#);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn key(mut self, key: Key) -> Self {
        self.spec.key = key;
        self
    }

    /// Takes the keys of the right input from the fields in `list`, instead of those given to [`Key::fields`].
    ///
    /// ```
    /// # use linemill::*;
    /// let [sales, prices] = [&b"fig 2\n"[..], b"9 fig\n"].map(Input::reader);
    /// assert_eq!(Join::new().other_fields("2").run(sales, prices)?.next().unwrap()?, b"fig 2 9");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn other_fields(mut self, list: &str) -> Self {
        self.spec.other_fields = Some(list.into());
        self
    }

    /// Keeps the left records that have no partner.
    ///
    /// ```
    /// # use linemill::*;
    /// let [sales, prices] = [&b"pear 5\n"[..], b"fig 9\n"].map(Input::reader);
    /// let joined: Vec<_> = Join::new().left(true).run(sales, prices)?.collect::<Result<_, _>>()?;
    /// assert_eq!(joined, [b"pear 5"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn left(mut self, left: bool) -> Self {
        self.spec.keeps_left = left;
        self
    }

    /// Keeps the records of both inputs that have no partner. The right ones come last, with their key in its place in a
    /// left record.
    ///
    /// ```
    /// # use linemill::*;
    /// let [sales, prices] = [&b"pear 5\n"[..], b"fig 9\n"].map(Input::reader);
    /// let joined: Vec<_> = Join::new().full(true).run(sales, prices)?.collect::<Result<_, _>>()?;
    /// assert_eq!(joined, [&b"pear 5"[..], b"fig 9"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn full(mut self, full: bool) -> Self {
        self.spec.keeps_all = full;
        self
    }

    /// Sets all resources, replacing any that were set before.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = || Input::reader(&b"fig\n"[..]);
    /// let job = Join::new().memory(1 << 20).resources(Resources::new().threads(1));
    /// assert_eq!(job.run(fruit(), fruit())?.count(), 1);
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
    /// let fruit = || Input::reader(&b"fig\n"[..]);
    /// assert!(Join::new().memory(1 << 20).run(fruit(), fruit()).is_err());
    /// ```
    pub fn memory(mut self, bytes: u64) -> Self {
        self.resources = self.resources.memory(bytes);
        self
    }

    /// Returns the joined records. If `right` fits in memory, `left` is read once, as the records are taken.
    ///
    /// ```
    /// # use linemill::*;
    /// let [sales, prices] = [&b"fig 2\nfig 3\n"[..], b"fig 8\nfig 9\n"].map(Input::reader);
    /// let joined: Vec<_> = Join::new().run(sales, prices)?.collect::<Result<_, _>>()?;
    /// assert_eq!(joined, [b"fig 2 8", b"fig 2 9", b"fig 3 8", b"fig 3 9"]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with [`Invalid`](crate::ErrorKind::Invalid) if the syntax cannot be joined, if two tables have different
    /// delimiters, or if an input is a tally. The job keeps running after this call returns, so most errors come from
    /// the iterator.
    pub fn run(&self, left: Input, right: Input) -> Result<Records> {
        let (context, job) = (Context::new(&self.resources)?, self.spec.clone());
        let mut inputs = job.open(&context, [left, right])?;
        let layout = RecordLayout {
            framing: inputs.left.input.framing,
            header: std::mem::take(&mut inputs.header),
        };
        Records::of(context, layout, move |context, outputs| job.write(context, inputs, outputs))
    }
}
