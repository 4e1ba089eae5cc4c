//! The one error type.

use std::fmt::{self, Display};
use std::io;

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
#[derive(Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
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
    /// An option or an input that the job cannot use.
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
    /// The class of this error.
    ///
    /// ```
    /// # use linemill::*;
    /// let error = Counter::new(Resources::new().memory(1024)).unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Invalid);
    /// ```
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message }
    }

    /// "cannot `action`: `cause`", with the remedy that the cause suggests.
    pub(crate) fn io(action: impl Display, cause: io::Error) -> Self {
        use io::ErrorKind::*;
        // One of ours that had to pass through a reader or writer is complete as it is.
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
        Self::io_with_remedy(action, cause, remedy)
    }

    pub(crate) fn io_with_remedy(action: impl Display, cause: io::Error, remedy: &str) -> Self {
        let message = format!("cannot {action}: {cause}; {remedy}");
        Self::new(ErrorKind::Io(cause.kind()), message)
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
