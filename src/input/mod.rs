//! Files, directories and pipes, as blocks of whole records that many threads take at once.

mod buffer;
mod discover;
mod encoding;
mod file;
mod framing;
mod heading;
mod lines;
mod locator;
mod overlong;
mod pass;
mod plain;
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
pub use framing::Framing;
pub use heading::Heading;
pub use lines::{Lines, Loaded, Unread};
pub use locator::Locator;
pub use overlong::refuse_pushed;
pub use pass::Place;
pub use plain::PlainSources;
pub use positions::too_much;
pub use replay::{Reading, Replay};
pub use schedule::BlockOrder;
pub use source::Name;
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
    /// A directory does not stand for these files.
    outputs: OutputIdentities,
}

/// The files that a job writes.
pub type OutputIdentities = [Option<Identity>; 2];

enum Origin {
    Path(PathBuf),
    Stdin,
    Reader(Box<dyn Read + Send>),
}

impl Input {
    /// A file, a named pipe, or a directory: the files under it, without dot files and symlinks.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self { origin: Origin::Path(path.into()), outputs: [None; 2] }
    }

    /// The standard input of the process.
    pub fn stdin() -> Self {
        Self { origin: Origin::Stdin, outputs: [None; 2] }
    }

    /// Any source of bytes. Like a pipe, it is copied to temporary space if the job needs it twice.
    pub fn reader(reader: impl Read + Send + 'static) -> Self {
        Self { origin: Origin::Reader(Box::new(reader)), outputs: [None; 2] }
    }

    fn name(&self) -> Name {
        match &self.origin {
            Origin::Path(path) => Name::Path(path.clone()),
            Origin::Stdin => Name::Stdin,
            Origin::Reader(_) => Name::Reader,
        }
    }

    pub(crate) fn without(self, outputs: OutputIdentities) -> Self {
        Self { outputs, ..self }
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
