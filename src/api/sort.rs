//! The builder of `sort`.

use super::answer::sorted_records::SortedRecords;
use super::sorter::Sorter;
use crate::context::{Context, Resources};
use crate::error::Result;
use crate::exec::sorter::RunBuilder;
use crate::input::{HeaderSpec, Input, open_plain};
use crate::key::Key;
use crate::order::{OrderSpec, SortKeySpec, SortOrder};

/// Sorts records as GNU `sort` does in the C locale, within a memory cap.
///
/// Compressed input is decoded. Every decoded byte is data: no byte order mark or carriage return is dropped.
///
/// ```
/// use linemill::{Input, Sort};
///
/// let rows = Input::reader(&b"415. Apple\n2. Banana\n1. Apple\n"[..]);
/// let by_text_then_number = Sort::new().separator(b'.').key("2").key("1,1n");
/// let sorted: Vec<_> = by_text_then_number.run([rows])?.collect::<Result<_, _>>()?;
/// assert_eq!(sorted, [&b"1. Apple"[..], b"415. Apple", b"2. Banana"]);
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Sort {
    keys: Vec<String>,
    spec: OrderSpec,
    is_json: bool,
    is_zero_terminated: bool,
    resources: Resources,
}

impl Sort {
    /// Creates a job that sorts whole records in ascending byte order.
    ///
    /// ```
    /// # use linemill::*;
    /// let rows = Input::reader(&b"fig\nYam\n"[..]);
    /// let job = Sort::new();
    /// let sorted: Vec<_> = job.run([rows])?.collect::<Result<_, _>>()?;
    /// assert_eq!(sorted, [b"Yam", b"fig"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a sort key in the syntax of `sort -k`: `"2,2nr"` is the second field as a number, descending, and
    /// `"1n"` is the number that a record starts with. An invalid key is an error when the job starts.
    ///
    /// ```
    /// # use linemill::*;
    /// let rows = Input::reader(&b"fig 10\nplum 9\n"[..]);
    /// let job = Sort::new().key("2,2n");
    /// let sorted: Vec<_> = job.run([rows])?.collect::<Result<_, _>>()?;
    /// assert_eq!(sorted, [b"plum 9", b"fig 10"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn key(mut self, key: &str) -> Self {
        self.keys.push(key.into());
        self
    }

    /// Ends fields at the byte `separator`, rather than where a run of blanks begins.
    ///
    /// ```
    /// # use linemill::*;
    /// let rows = Input::reader(&b"1,yam\n2,fig\n"[..]);
    /// let job = Sort::new().separator(b',').key("2");
    /// let sorted: Vec<_> = job.run([rows])?.collect::<Result<_, _>>()?;
    /// assert_eq!(sorted, [b"2,fig", b"1,yam"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn separator(mut self, separator: u8) -> Self {
        self.spec.separator = Some(separator);
        self
    }

    /// Reverses the order of whole records, and of each sort key that has no ordering letter (such as `n`) of
    /// its own.
    ///
    /// ```
    /// # use linemill::*;
    /// let rows = Input::reader(&b"fig\nyam\n"[..]);
    /// let job = Sort::new().reverse(true);
    /// let sorted: Vec<_> = job.run([rows])?.collect::<Result<_, _>>()?;
    /// assert_eq!(sorted, [b"yam", b"fig"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reverse(mut self, reverse: bool) -> Self {
        self.spec.letters = self.spec.letters.with('r', reverse);
        self
    }

    /// Keeps records with equal keys in input order, rather than ordering them by all their bytes.
    ///
    /// ```
    /// # use linemill::*;
    /// let rows = Input::reader(&b"1 yam\n1 fig\n"[..]);
    /// let job = Sort::new().key("1,1").stable(true);
    /// let sorted: Vec<_> = job.run([rows])?.collect::<Result<_, _>>()?;
    /// assert_eq!(sorted, [b"1 yam", b"1 fig"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn stable(mut self, stable: bool) -> Self {
        self.spec.is_stable = stable;
        self
    }

    /// Keeps only the earliest of the records with equal keys.
    ///
    /// ```
    /// # use linemill::*;
    /// let rows = Input::reader(&b"1 yam\n1 fig\n"[..]);
    /// let job = Sort::new().key("1,1").unique(true);
    /// let sorted: Vec<_> = job.run([rows])?.collect::<Result<_, _>>()?;
    /// assert_eq!(sorted, [b"1 yam"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unique(mut self, unique: bool) -> Self {
        self.spec.is_unique = unique;
        self
    }

    /// Returns only the first `records` of the order. No temporary space is used if those fit in memory.
    ///
    /// ```
    /// # use linemill::*;
    /// let rows = Input::reader(&b"yam\nfig\npear\n"[..]);
    /// let sorted: Vec<_> = Sort::new().limit(1).run([rows])?.collect::<Result<_, _>>()?;
    /// assert_eq!(sorted, [b"fig"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn limit(mut self, records: u64) -> Self {
        self.spec.limit = Some(records);
        self
    }

    /// Reads JSON Lines. A sort key is then `PATH[:LETTERS]`, and an input may be a directory. Empty lines and byte
    /// order marks are dropped.
    ///
    /// ```
    /// # use linemill::*;
    /// let rows = Input::reader(&b"{\"kilos\":10}\n{\"kilos\":9}\n"[..]);
    /// let mut sorted = Sort::new().json(true).key("kilos:n").run([rows])?;
    /// assert_eq!(sorted.next().unwrap()?, br#"{"kilos":9}"#);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn json(mut self, json: bool) -> Self {
        self.is_json = json;
        self
    }

    /// Ends the records of inputs at NUL rather than at a newline.
    ///
    /// ```
    /// # use linemill::*;
    /// let rows = Input::reader(&b"yam\0a\nb\0"[..]);
    /// let job = Sort::new().zero_terminated(true);
    /// let sorted: Vec<_> = job.run([rows])?.collect::<Result<_, _>>()?;
    /// assert_eq!(sorted, [b"a\nb", b"yam"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn zero_terminated(mut self, zero_terminated: bool) -> Self {
        self.is_zero_terminated = zero_terminated;
        self
    }

    /// Sets all resources, replacing any that were set before.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = || Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let starved = Sort::new().resources(Resources::new().memory(1 << 20));
    /// assert!(starved.run([fruit()]).is_err());
    /// let job = starved.resources(Resources::new().threads(2));
    /// assert_eq!(job.run([fruit()])?.count(), 3);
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
    /// let too_low = Sort::new().memory(1 << 20).run([fruit]).unwrap_err();
    /// assert!(too_low.to_string().ends_with("use Resources::memory(16 << 20) or more"));
    /// ```
    pub fn memory(mut self, bytes: u64) -> Self {
        self.resources = self.resources.memory(bytes);
        self
    }

    /// Sorts the records of all `inputs` together.
    ///
    /// ```
    /// # use linemill::*;
    /// let days = [&b"plum\n"[..], b"pear\n"].map(Input::reader);
    /// let sorted: Vec<_> = Sort::new().run(days)?.collect::<Result<_, _>>()?;
    /// assert_eq!(sorted, [b"pear", b"plum"]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if a sort key cannot be parsed, or if an input is a directory and the records are not JSON.
    pub fn run(&self, inputs: impl IntoIterator<Item = Input>) -> Result<SortedRecords> {
        let (order, context) = (self.order()?, Context::new(&self.resources)?);
        let key = if self.is_json { Key::json() } else { Key::record().raw(true) };
        let framing = key.zero_terminated(self.is_zero_terminated).framing();
        let sources = open_plain(
            &context,
            inputs.into_iter().map(Ok),
            framing,
            HeaderSpec::default(),
            true,
            &mut |_| Ok(()),
        )?;
        let builders = RunBuilder::read(&context, &order, sources)?;
        let entries = RunBuilder::finish(&context, &order, builders, true)?;
        entries.into_records(&context, order).map(SortedRecords)
    }

    /// Creates a [`Sorter`] with this job's order and resources, for records that the program pushes.
    ///
    /// ```
    /// # use linemill::*;
    /// let mut sorter = Sort::new().key("1n").sorter()?;
    /// sorter.push("10")?;
    /// sorter.push("9")?;
    /// assert_eq!(sorter.finish()?.next().unwrap()?, b"9");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn sorter(&self) -> Result<Sorter> {
        Sorter::with_order(self.order()?, self.resources.clone())
    }

    pub(crate) fn order(&self) -> Result<SortOrder> {
        let mut spec = self.spec.clone();
        spec.parse_keys(&self.keys, self.is_json, SortKeySpec::parse)?;
        spec.settle(|| Ok(fastrand::u64(..)))
    }
}
