//! The library's only error type, and its kinds.

use std::fmt::{self, Display};
use std::io;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};

use crate::message::wording::{Audience, naming_flags};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job failed. The message names the action, the file, the cause and the remedy.
///
/// ```
/// use linemill::{Input, Top};
///
/// let error = Top::new(10).run([Input::path("missing.txt")]).unwrap_err();
/// let message = error.to_string();
/// assert!(message.contains("'missing.txt'") && message.ends_with("check the path"));
/// ```
pub struct Error(Box<ErrorDetails>);

struct ErrorDetails {
    kind: ErrorKind,
    /// The message, which holds a wording for each [`Audience`].
    message: String,
    /// The underlying I/O error. It is wrapped since it is not unwind safe, and programs may rely on [`Error`]
    /// being so.
    cause: Option<AssertUnwindSafe<io::Error>>,
    path: Option<PathBuf>,
    line: Option<u64>,
}

/// The class of an [`Error`], for programs that react to it.
///
/// ```
/// use linemill::{ErrorKind, Input, Top};
///
/// let error = Top::new(10).run([Input::path("missing.txt")]).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Io(std::io::ErrorKind::NotFound));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system refused a request.
    Io(io::ErrorKind),
    /// The job cannot use one of its options or inputs.
    Invalid,
    /// The job needs a higher memory cap, as it does for a very long record.
    Memory,
    /// An input changed while the job was reading it.
    Changed,
    /// A tally is damaged or cut short, or temporary data came back damaged.
    Corrupt,
    /// The job was stopped through [`Cancel`](crate::Cancel).
    Cancelled,
}

impl Error {
    /// Returns the class of this error.
    ///
    /// ```
    /// # use linemill::*;
    /// let error = Counter::new(Resources::new().memory(1024)).unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Invalid);
    /// ```
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Returns the file that could not be read or written, or whose content is at fault. Returns `None` for
    /// standard input, for a reader, for temporary files, and for an error in the options.
    ///
    /// ```
    /// # use linemill::*;
    /// let error = Top::new(10).run([Input::path("missing.txt")]).unwrap_err();
    /// assert_eq!(error.path(), Some("missing.txt".as_ref()));
    /// ```
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// Returns the line, counted from 1, in which the record at fault starts, if the message names one.
    ///
    /// ```
    /// # use linemill::*;
    /// let second_field = Key::record().fields("2").strict(true);
    /// let input = Input::reader(&b"a 1\nb\n"[..]);
    /// let error = Top::new(10).key(second_field).run([input]).unwrap_err();
    /// assert_eq!(error.line(), Some(2));
    /// ```
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    pub(crate) fn in_file(mut self, path: Option<&Path>) -> Self {
        self.0.path = path.map(Path::to_owned);
        self
    }

    pub(crate) fn in_line(mut self, line: u64) -> Self {
        self.0.line = Some(line);
        self
    }

    /// Makes the message name flags, where it would otherwise name methods of the library.
    pub(crate) fn for_the_command(mut self) -> Self {
        self.0.message = Audience::Command.word(&self.0.message);
        self
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(ErrorDetails {
            kind,
            message: message.into(),
            cause: None,
            path: None,
            line: None,
        }))
    }

    /// Makes an error that reads "cannot `action`: `cause`", followed by the remedy that the cause suggests.
    pub(crate) fn io(action: impl Display, cause: io::Error) -> Self {
        Self::io_in_file(&action, None, cause)
    }

    /// Does what [`Self::io`] does, for an action on the file at `path`.
    pub(crate) fn io_in_file(action: &dyn Display, path: Option<&Path>, cause: io::Error) -> Self {
        use io::ErrorKind::*;
        // An `Error` that was wrapped to pass through a reader or writer already has its whole message.
        let cause = match cause.downcast() {
            Ok(ours) => return ours,
            Err(cause) => cause,
        };
        let remedy = match cause.kind() {
            NotFound | NotADirectory | InvalidFilename => "check the path",
            PermissionDenied => "check its permissions",
            IsADirectory => "name a file",
            StorageFull | QuotaExceeded => "free some space or write elsewhere",
            ReadOnlyFilesystem => "write elsewhere",
            FileTooLarge => "raise the limit on file size (ulimit -f) or write elsewhere",
            OutOfMemory => "lower --memory",
            _ if cause.raw_os_error() == Some(libc::EMFILE) => {
                "raise the limit on open files (ulimit -n)"
            }
            _ => "check the file and its device, then try again",
        };
        Self::io_with_remedy(action, cause, remedy).in_file(path)
    }

    /// Makes an I/O error with the given `remedy`, a fixed text whose flags Rust callers see as methods.
    pub(crate) fn io_with_remedy(
        action: impl Display,
        cause: io::Error,
        remedy: &'static str,
    ) -> Self {
        Self::caused(format!("cannot {action}: {cause}; {}", naming_flags(remedy)), cause)
    }

    /// Makes an [`ErrorKind::Io`] error from `cause`, with a `message` that the caller has worded in full.
    pub(crate) fn caused(message: String, cause: io::Error) -> Self {
        let mut error = Self::new(ErrorKind::Io(cause.kind()), message);
        error.0.cause = Some(AssertUnwindSafe(cause));
        error
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&Audience::Library.word(&self.0.message))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Error")
            .field("kind", &self.kind())
            .field("message", &self.to_string())
            .finish_non_exhaustive()
    }
}

/// The source of an error of the kind [`ErrorKind::Io`] is the [`io::Error`] behind it.
///
/// ```
/// # use linemill::*;
/// use std::error::Error as _;
///
/// let error = Top::new(10).run([Input::path("missing.txt")]).unwrap_err();
/// let cause: &std::io::Error = error.source().unwrap().downcast_ref().unwrap();
/// assert_eq!(cause.raw_os_error(), Some(2));
/// ```
impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.as_ref().map(|cause| &cause.0 as _)
    }
}

/// Lets `?` pass an error on from a function that returns [`io::Result`]. The result has the nearest kind
/// and the same message, and [`io::Error::downcast`] gives the error back.
///
/// ```
/// # use linemill::*;
/// fn distinct_lines(path: &str) -> std::io::Result<u64> {
///     Ok(Count::new().totals([Input::path(path)])?.distinct)
/// }
///
/// let error = distinct_lines("missing.txt").unwrap_err();
/// assert_eq!(error.kind(), std::io::ErrorKind::NotFound);
/// assert_eq!(error.downcast::<Error>().unwrap().path(), Some("missing.txt".as_ref()));
/// ```
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::Io(kind) => kind,
            ErrorKind::Invalid => io::ErrorKind::InvalidInput,
            ErrorKind::Memory => io::ErrorKind::OutOfMemory,
            ErrorKind::Corrupt => io::ErrorKind::InvalidData,
            // Callers try again after `Interrupted`, which a cancelled job must not invite.
            ErrorKind::Changed | ErrorKind::Cancelled => io::ErrorKind::Other,
        };
        Self::new(kind, error)
    }
}
