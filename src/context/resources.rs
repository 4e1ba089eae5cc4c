//! What the caller allows a job to use.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::LEAST_MEMORY;
use super::OutputLayout;
use crate::message::wording::Audience;
use crate::notice::{Message, Notifier};
use crate::store::checkpoint::CheckpointRequest;
use crate::sys::thread::cancel::Cancel;
use crate::sys::thread::progress::{Progress, ProgressCallback};
use crate::sys::tuning::Tuning;

type NoticeCallback = Arc<dyn Fn(&str) + Send + Sync>;

/// The memory, threads and temporary space that a job may use. None of these changes the job's answer.
///
/// ```
/// use linemill::{Count, ErrorKind, Input, Resources};
///
/// let job = |cap| Count::new().resources(Resources::new().memory(cap).threads(2));
/// let long_line = || Input::reader(std::io::Cursor::new(vec![b'x'; 3 << 20]));
/// assert_eq!(job(16 << 20).totals([long_line()]).unwrap_err().kind(), ErrorKind::Memory);
/// assert_eq!(job(64 << 20).totals([long_line()])?.records, 1);
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Resources {
    pub(crate) memory: Option<u64>,
    pub(crate) threads: usize,
    pub(crate) temp_dirs: Vec<PathBuf>,
    pub(crate) progress: Option<ProgressCallback>,
    pub(crate) cancel: Option<Cancel>,
    /// The bytes that the command itself uses outside the job, which also count against the cap.
    pub(crate) overhead: usize,
    pub(crate) notify: Option<NoticeCallback>,
    pub(crate) denies_notices: bool,
    /// Whether notices name flags or methods.
    pub(crate) audience: Audience,
    pub(crate) checkpoint: Option<CheckpointRequest>,
    pub(crate) output_layout: OutputLayout,
    pub(crate) writes_parquet: bool,
    pub(crate) tuning: Tuning,
}

impl Resources {
    /// Creates the default resources: a quarter of the memory that the machine or container allows, and every core.
    pub fn new() -> Self {
        Self::default()
    }

    /// Caps the memory of the job at `bytes`, which must be 16 MiB or more. A record may take an eighth of the cap.
    ///
    /// ```
    /// # use linemill::*;
    /// assert!(Counter::new(Resources::new().memory(16 << 20)).is_ok());
    /// assert!(Counter::new(Resources::new().memory(15 << 20)).is_err());
    /// ```
    pub fn memory(mut self, bytes: u64) -> Self {
        self.memory = Some(bytes);
        self
    }

    /// Uses at most `threads` threads, and fewer if the cap is too low for them. 0 means one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// Adds a directory for temporary files; several are used evenly.
    ///
    /// The default is `$TMPDIR`, or else whichever of `/tmp` and `/var/tmp` is on a disk. A directory is first
    /// used when data has to go to disk.
    ///
    /// ```
    /// # use linemill::*;
    /// let mut sorter = Sorter::new(Resources::new().memory(16 << 20).temp_dir("/no/such/directory"))?;
    /// let twice_the_cap = (0..32).try_for_each(|byte| sorter.push(vec![byte; 1 << 20]));
    /// assert!(twice_the_cap.unwrap_err().to_string().contains("/no/such/directory"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn temp_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.temp_dirs.push(directory.into());
        self
    }

    /// Calls `callback` after each block, from the job's threads, one call at a time.
    ///
    /// ```
    /// # use linemill::*;
    /// let (sender, reports) = std::sync::mpsc::channel();
    /// let resources = Resources::new().progress(move |progress| _ = sender.send(progress));
    /// Count::new().resources(resources).totals([Input::reader(&b"fig\npear\n"[..])])?;
    /// assert!(reports.try_iter().any(|progress| progress.done == 9));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn progress(mut self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.progress = Some(Arc::new(callback));
        self
    }

    /// Calls `callback` with each notice: a sentence for people about something that is worth knowing but is not
    /// an error, such as how many records had no key.
    ///
    /// ```
    /// # use linemill::*;
    /// let (sender, notices) = std::sync::mpsc::channel();
    /// let resources = Resources::new().notice(move |notice| _ = sender.send(notice.to_owned()));
    /// let job = Count::new().key(Key::record().fields("2")).resources(resources);
    /// job.totals([Input::reader(&b"fig 2\npear\n"[..])])?;
    /// assert!(notices.try_recv().unwrap().contains("1 record without a key"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn notice(mut self, callback: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.notify = Some(Arc::new(callback));
        self
    }

    /// Makes every [notice](Self::notice) about the options or the input an error.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = || [Input::reader(&b"fruit,kilos\nfig,2,5\n"[..])];
    /// let job = Count::new().key(Key::csv().fields("kilos"));
    /// assert!(job.totals(sales()).is_ok());
    /// let error = job.resources(Resources::new().deny_notices(true)).totals(sales()).unwrap_err();
    /// assert!(error.to_string().contains("more cells than the header"));
    /// ```
    pub fn deny_notices(mut self, deny: bool) -> Self {
        self.denies_notices = deny;
        self
    }

    /// Lets `cancel` stop the job.
    ///
    /// ```
    /// # use linemill::*;
    /// let cancel = Cancel::new();
    /// let resources = Resources::new().cancel(cancel.clone()).progress(move |_| cancel.cancel());
    /// let outcome = Count::new().resources(resources).totals([Input::reader(&b"fig\n"[..])]);
    /// assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
    /// ```
    pub fn cancel(mut self, cancel: Cancel) -> Self {
        self.cancel = Some(cancel);
        self
    }

    pub(super) fn notifier(&self) -> Notifier {
        let (callback, audience) = (self.notify.clone(), self.audience);
        let listener = move |message: Message| {
            callback.iter().for_each(|callback| callback(&audience.word(&message.to_string())));
        };
        Notifier::new(listener, self.denies_notices)
    }

    pub(crate) fn with_layout(&self, output_layout: OutputLayout) -> Self {
        Self {
            output_layout,
            writes_parquet: output_layout == OutputLayout::PerInput,
            ..self.clone()
        }
    }

    pub(crate) fn least_memory(&self) -> u64 {
        LEAST_MEMORY.max(2 * self.overhead as u64)
    }
}

impl fmt::Debug for Resources {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Resources")
            .field("memory", &self.memory)
            .field("threads", &self.threads)
            .field("temp_dirs", &self.temp_dirs)
            .finish_non_exhaustive()
    }
}
