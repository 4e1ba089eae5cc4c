//! Files, directories and pipes, as blocks of whole records that many threads take at once.

mod buffer;
mod discover;
mod encoding;
mod file;
mod overlong;
mod positions;
mod replay;
mod sample;
mod schedule;
mod source;
mod sources;
mod stored;
mod stream;
#[cfg(test)]
mod tests;

use std::fmt;
use std::io::Read;
use std::path::PathBuf;

pub use buffer::{Block, PADDING};
pub use positions::too_much;
pub use replay::{Reading, Replay};
pub use sources::Sources;

use crate::system::fs::Identity;

/// Somewhere to read records or a tally from. A tally is known by its first bytes.
///
/// ```
/// use linemill::Input;
///
/// let inputs = [Input::path("logs"), Input::stdin(), Input::reader(&b"a\nb\n"[..])];
/// ```
pub struct Input {
    origin: Origin,
    /// A directory does not stand for this file.
    output: Option<Identity>,
}

enum Origin {
    Path(PathBuf),
    Stdin,
    Reader(Box<dyn Read + Send>),
}

impl Input {
    /// A file, a named pipe, or a directory: the files under it, without dot files and symlinks.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self { origin: Origin::Path(path.into()), output: None }
    }

    /// The standard input of the process.
    pub fn stdin() -> Self {
        Self { origin: Origin::Stdin, output: None }
    }

    /// Any source of bytes. Like a pipe, it is copied to temporary space if the job needs it twice.
    pub fn reader(reader: impl Read + Send + 'static) -> Self {
        Self { origin: Origin::Reader(Box::new(reader)), output: None }
    }

    fn name(&self) -> source::Name {
        match &self.origin {
            Origin::Path(path) => source::Name::Path(path.clone()),
            Origin::Stdin => source::Name::Stdin,
            Origin::Reader(_) => source::Name::Reader,
        }
    }

    pub(crate) fn without(self, output: Option<Identity>) -> Self {
        Self { output, ..self }
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            Origin::Path(path) => write!(formatter, "Input::path({path:?})"),
            Origin::Stdin => write!(formatter, "Input::stdin()"),
            Origin::Reader(_) => write!(formatter, "Input::reader(..)"),
        }
    }
}

/// How bytes are cut into records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Framing {
    pub terminator: u8,
    /// Takes every byte as it is, a BOM included.
    pub raw: bool,
}

impl Framing {
    /// Whether a carriage return before the terminator is no part of the key.
    pub fn strips_return(self) -> bool {
        !self.raw && self.terminator == b'\n'
    }
}
