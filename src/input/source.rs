//! One file or stream of a job's input.

use std::fmt::{self, Display};
use std::io;
use std::ops::Range;
use std::path::PathBuf;

use parking_lot::Mutex;

use super::file::RegularFile;
use super::stream::Stream;
use crate::error::{Error, ErrorKind};
use crate::system::display::quoted;
use crate::system::spill::Spill;

pub enum Name {
    Path(PathBuf),
    Stdin,
    Reader,
}

impl Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => out.write_str(&quoted(path)),
            Self::Stdin => out.write_str("standard input"),
            Self::Reader => out.write_str("the input"),
        }
    }
}

impl Name {
    pub fn unreadable(&self, cause: io::Error) -> Error {
        Error::io(format_args!("read {self}"), cause)
    }

    pub fn changed(&self) -> Error {
        let message = format!("cannot read {self}: it changed during the job; run again on a copy");
        Error::new(ErrorKind::Changed, message)
    }
}

pub struct Source {
    pub name: Name,
    pub body: Body,
    /// Records that start before this offset are used up, and no later pass sees them.
    pub consumed: u64,
    /// What the first whole pass saw, for later passes to match.
    pub digest: Option<u64>,
}

pub enum Body {
    File(RegularFile),
    Stream(Box<CopiedStream>),
}

/// What has been copied aside, and then what is still to come.
pub struct CopiedStream {
    pub copy: Spill,
    pub rest: Mutex<Stream>,
}

impl Source {
    /// The bytes that can be read at any offset. A record starts at the first of them.
    pub fn stored(&self) -> Range<u64> {
        match &self.body {
            Body::File(file) => file.text.clone(),
            Body::Stream(stream) => 0..stream.copy.length(),
        }
    }

    /// The offsets at which the stored records of the next pass start.
    pub fn unconsumed(&self) -> Range<u64> {
        let stored = self.stored();
        stored.start.max(self.consumed)..stored.end
    }

    pub fn live_stream(&self) -> Option<&CopiedStream> {
        match &self.body {
            Body::Stream(stream) if !stream.rest.lock().has_ended() => Some(stream),
            _ => None,
        }
    }
}
