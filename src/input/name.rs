//! The name of an input in messages, and the errors that carry it.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind};
use crate::message::display::quoted;

#[derive(Clone)]
pub enum InputName {
    Path(PathBuf),
    Stdin,
    Reader,
}

impl Display for InputName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => out.write_str(&quoted(path)),
            Self::Stdin => out.write_str("standard input"),
            Self::Reader => out.write_str("the input"),
        }
    }
}

impl InputName {
    pub fn path(&self) -> Option<&Path> {
        if let Self::Path(path) = self { Some(path) } else { None }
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
