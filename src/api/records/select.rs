//! The builder of `select`.

use std::io::{self, Write};
use std::path::Path;

use crate::api::answer::field_rows::FieldRows;
use crate::api::answer::records::{RecordLayout, Records};
use crate::context::{Context, OutputLayout, Resources};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::directory::OutputDirectory;
use crate::format::Framing;
use crate::input::Input;
use crate::job::select::SelectSpec;
use crate::key::{Key, compound};

/// Returns the records that pass the filters of a [`Key`], or some of their fields, in input order.
///
/// ```
/// use linemill::{Input, Key, Select};
///
/// let sales = Input::reader(&b"fig 2\npear 5\nplum 7\n"[..]);
/// let job = Select::new().key(Key::record().condition("2>3"));
/// let kept: Vec<_> = job.run([sales])?.collect::<Result<_, _>>()?;
/// assert_eq!(kept, [b"pear 5", b"plum 7"]);
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Select {
    spec: SelectSpec,
    resources: Resources,
}

impl Select {
    /// Creates a job that selects every line.
    ///
    /// ```
    /// # use linemill::*;
    /// assert_eq!(Select::new().run([Input::reader(&b"fig\nfig\n"[..])])?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the syntax and the filters, and for [`Self::rows`] the fields.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"fruit,kilos\nfig,2\npear,5\n"[..]);
    /// let job = Select::new().key(Key::csv().condition("fruit in fig,plum"));
    /// assert_eq!(job.run([sales])?.next().unwrap()?, b"fig,2");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn key(mut self, key: Key) -> Self {
        self.spec.key = key;
        self
    }

    /// Stops after this many records, and leaves the rest of the input unread.
    ///
    /// ```
    /// # use linemill::*;
    /// let endless = Input::reader(std::io::repeat(b'\n'));
    /// assert_eq!(Select::new().limit(3).run([endless])?.count(), 3);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn limit(mut self, records: u64) -> Self {
        self.spec.limit = Some(records);
        self
    }

    /// Sets all resources, replacing any that were set before.
    ///
    /// ```
    /// # use linemill::*;
    /// let job = Select::new().resources(Resources::new().threads(1));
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
    /// assert!(Select::new().memory(1 << 20).run([Input::reader(&b"fig\n"[..])]).is_err());
    /// ```
    pub fn memory(mut self, bytes: u64) -> Self {
        self.resources = self.resources.memory(bytes);
        self
    }

    /// Reads `inputs` as one sequence of records, and returns those that pass the filters.
    ///
    /// ```
    /// # use linemill::*;
    /// let days = [&b"pear\n"[..], b"fig\nplum\n"].map(Input::reader);
    /// let kept: Vec<_> = Select::new().key(Key::record().matching("^p")).run(days)?.collect::<Result<_, _>>()?;
    /// assert_eq!(kept, [b"pear", b"plum"]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with [`Invalid`](crate::ErrorKind::Invalid) if the key has fields, a regex or a function, or if an input
    /// is a tally. The job keeps running after this call returns, so most errors come from the iterator.
    pub fn run(&self, inputs: impl IntoIterator<Item = Input>) -> Result<Records> {
        self.start(inputs, false)
    }

    /// Returns the key's fields of each record that passes the filters. A field that a record lacks is `None`.
    ///
    /// ```
    /// # use linemill::*;
    /// let events = Input::reader(&br#"{"fruit": "fig"}"#[..]);
    /// let mut rows = Select::new().key(Key::json().fields("fruit,kilos")).rows([events])?;
    /// assert_eq!(rows.next().unwrap()?, [Some(b"fig".to_vec()), None]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails like [`Self::run`], but if the key has no fields, regex or function.
    pub fn rows(&self, inputs: impl IntoIterator<Item = Input>) -> Result<FieldRows> {
        self.start(inputs, true).map(FieldRows)
    }

    /// Writes the records that pass the filters into `directory`, as [`Dedup::run_into`](crate::Dedup::run_into) does.
    ///
    /// ```
    /// # use linemill::*;
    /// # let directories = [(); 2].map(|()| tempfile::tempdir().unwrap());
    /// # let [days, picked] = [directories[0].path(), directories[1].path()];
    /// std::fs::write(days.join("1.txt"), "pear\nfig\n").unwrap();
    /// Select::new().key(Key::record().matching("^p")).run_into([Input::path(days)], picked)?;
    /// assert_eq!(std::fs::read(picked.join("1.txt")).unwrap(), b"pear\n");
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Also fails like [`Self::run`], and if there is a limit.
    pub fn run_into(
        &self,
        inputs: impl IntoIterator<Item = Input>,
        directory: impl AsRef<Path>,
    ) -> Result<()> {
        self.check_fields(false)?;
        let context = Context::new(&self.resources.with_layout(OutputLayout::PerInput))?;
        let keys = self.spec.open(&context, inputs.into_iter().map(Ok))?;
        let (directory, terminator) = (
            OutputDirectory::new(&context, directory.as_ref(), &keys, &[])?,
            keys.input.framing.terminator,
        );
        directory
            .write(|outputs| {
                self.spec.write(&context, keys, outputs, &|out, record| {
                    out.write_all(record).and_then(|()| out.write_all(&[terminator]))
                })
            })?
            .replace_inputs()
    }

    fn check_fields(&self, wants_fields: bool) -> Result<()> {
        let message = "cannot select: use Select::rows for a key with fields, and Select::run for one without";
        (self.spec.key.has_parts() == wants_fields)
            .then_some(())
            .ok_or_else(|| Error::new(ErrorKind::Invalid, message))
    }

    fn start(
        &self,
        inputs: impl IntoIterator<Item = Input>,
        wants_fields: bool,
    ) -> Result<Records> {
        self.check_fields(wants_fields)?;
        let (context, job) = (Context::new(&self.resources)?, self.spec.clone());
        let mut keys = job.open(&context, inputs.into_iter().map(Ok))?;
        let layout = match wants_fields {
            true => RecordLayout {
                framing: Framing::RAW_LINES.zero_terminated(true),
                header: Vec::new(),
            },
            false => Records::take_layout(&mut keys),
        };
        let terminator = layout.framing.terminator;
        Records::of(context, layout, move |context, outputs| {
            job.write(context, keys, outputs, &|out, bytes| {
                if wants_fields { write_escaped(out, bytes) } else { out.write_all(bytes) }?;
                out.write_all(&[terminator])
            })
        })
    }
}

/// Escapes a row once more, so that it has no NUL but the one that ends it.
fn write_escaped(out: &mut impl Write, row: &[u8]) -> io::Result<()> {
    let mut outcome = Ok(());
    compound::escape(row, |piece| {
        if outcome.is_ok() {
            outcome = out.write_all(piece);
        }
    });
    outcome
}
