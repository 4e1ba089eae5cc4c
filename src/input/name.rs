//! The name of an input in messages, and the errors that carry it.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Error, ErrorKind};
use crate::message::display::quoted;

#[derive(Clone)]
pub enum InputName {
    Path(PathBuf),
    Stdin,
    Reader,
    /// An archive, and the path of a member within it.
    Member(Arc<(InputName, PathBuf)>),
}

impl Display for InputName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => out.write_str(&quoted(path)),
            Self::Stdin => out.write_str("standard input"),
            Self::Reader => out.write_str("the input"),
            Self::Member(names) => write!(out, "{} in {}", quoted(&names.1), names.0),
        }
    }
}

impl InputName {
    /// Returns the path of the file on disk, which for a member is its archive.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) => Some(path),
            Self::Member(names) => names.0.path(),
            Self::Stdin | Self::Reader => None,
        }
    }

    /// Returns the path of a file, or that of a member within its archive.
    pub fn own_path(&self) -> Option<&Path> {
        if let Self::Member(names) = self { Some(&names.1) } else { self.path() }
    }

    pub fn member(&self, path: &Path) -> Self {
        Self::Member(Arc::new((self.clone(), path.into())))
    }

    /// Returns how many archives the input lies within.
    pub fn nesting(&self) -> usize {
        if let Self::Member(names) = self { 1 + names.0.nesting() } else { 0 }
    }

    /// Returns `start` followed by the path within each archive in turn.
    pub fn below(&self, start: &Path) -> PathBuf {
        let Self::Member(names) = self else { return start.into() };
        // A member with an absolute path would otherwise replace what comes before it.
        names.0.below(start).join(names.1.strip_prefix("/").unwrap_or(&names.1))
    }

    /// Makes the error "cannot read NAME: `fault`".
    pub fn refuse(&self, kind: ErrorKind, fault: impl Display) -> Error {
        Error::new(kind, format!("cannot read {self}: {fault}")).in_file(self.path())
    }

    pub fn unreadable(&self, cause: io::Error) -> Error {
        Error::io_in_file(&format_args!("read {self}"), self.path(), cause)
    }

    /// Returns the error for an input that has changed during the job.
    pub fn changed(&self) -> Error {
        self.refuse(ErrorKind::Changed, "it changed during the job; run again on a copy")
    }
}
