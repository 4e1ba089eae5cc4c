//! What a caller names as an input.

use std::fmt;
use std::io::Read;
use std::path::PathBuf;

use super::directory::FileChoice;
use crate::input::name::InputName;
use crate::input::read::ByteStream;
use crate::sys::fs::Identity;

/// A place to read records or a tally from.
///
/// Its format is recognised by its first bytes. gzip, zstd, xz, bzip2 and lz4 are decoded, and a tar or zip archive stands
/// for its members. The columns of Parquet are named as [the fields of JSON](crate::Key::json) are.
///
/// ```
/// use linemill::{Count, Input};
///
/// # let directory = tempfile::tempdir().unwrap();
/// # let file = directory.path().join("fruit.txt");
/// std::fs::write(&file, "fig\n").unwrap();
/// let inputs = [Input::path(&file), Input::reader(&b"fig\npear\n"[..])];
/// assert_eq!(Count::new().totals(inputs)?.records, 3);
/// # Ok::<(), linemill::Error>(())
/// ```
pub struct Input {
    pub(super) opening: InputKind,
    /// The job's output files, which are left out when a directory is listed.
    pub(super) outputs: OutputIdentities,
    pub(super) decompresses: bool,
    pub(super) choice: FileChoice,
}

/// The files that a job writes.
pub type OutputIdentities = [Option<Identity>; 2];

pub(super) enum InputKind {
    Path(PathBuf),
    Stdin,
    Reader(ByteStream),
}

impl Input {
    /// Names a file, a named pipe or a directory.
    /// A directory stands for the files under it, without dot files and symlinks.
    ///
    /// The path is opened only when a job starts.
    ///
    /// ```
    /// # use linemill::*;
    /// # let directory = tempfile::tempdir().unwrap();
    /// # let logs = directory.path();
    /// std::fs::write(logs.join("monday.log"), "fig\n").unwrap();
    /// std::fs::write(logs.join("tuesday.log"), "pear\n").unwrap();
    /// assert_eq!(Count::new().totals([Input::path(logs)])?.records, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self::of(InputKind::Path(path.into()))
    }

    /// Names the standard input of the process.
    ///
    /// ```
    /// # use linemill::*;
    /// # use std::{io::Write, os::fd::AsRawFd};
    /// # let (reader, mut writer) = std::io::pipe().unwrap();
    /// # writer.write_all(b"fig\npear\n").unwrap();
    /// # drop(writer);
    /// # assert_eq!(unsafe { libc::dup2(reader.as_raw_fd(), 0) }, 0);
    /// // printf 'fig\npear\n' | program
    /// assert_eq!(Count::new().totals([Input::stdin()])?.records, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn stdin() -> Self {
        Self::of(InputKind::Stdin)
    }

    /// Wraps any source of bytes. Like a pipe, the reader is copied to temporary space if the job needs it twice.
    ///
    /// ```
    /// # use linemill::*;
    /// let text = std::io::Cursor::new(format!("{}\n{}\n", "fig", "pear"));
    /// assert_eq!(Count::new().totals([Input::reader(text)])?.records, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reader(reader: impl Read + Send + 'static) -> Self {
        Self::of(InputKind::Reader(Box::new(reader)))
    }

    /// Sets whether the input's format is detected.
    /// With `false`, bytes that look like compressed data, a tally, an archive or Parquet are read as ordinary text.
    /// A zip archive and UTF-32 also need [`Key::raw`](crate::Key::raw).
    ///
    /// ```
    /// # use linemill::*;
    /// let like_gzip = Input::reader(&b"\x1f\x8b\x08\x00 is a line\n"[..]);
    /// assert_eq!(Count::new().totals([like_gzip.decompress(false)])?.records, 1);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn decompress(self, decompresses: bool) -> Self {
        Self { decompresses, ..self }
    }

    /// Takes only those files under a directory, and those members of an archive, whose names match `glob` or the glob of
    /// another call of this method.
    ///
    /// ```
    /// # use linemill::*;
    /// # let directory = tempfile::tempdir().unwrap();
    /// # let logs = directory.path();
    /// std::fs::write(logs.join("monday.log"), "fig\n").unwrap();
    /// std::fs::write(logs.join("README.md"), "These are\nthe logs.\n").unwrap();
    /// assert_eq!(Count::new().totals([Input::path(logs).include("*.log")])?.records, 1);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn include(mut self, glob: &str) -> Self {
        self.choice.globs.push(glob.into());
        self
    }

    /// Sets whether the symbolic links under a directory are followed.
    ///
    /// ```
    /// # use linemill::*;
    /// # let directories = [(); 2].map(|()| tempfile::tempdir().unwrap());
    /// # let [blobs, snapshot] = [directories[0].path(), directories[1].path()];
    /// std::fs::write(blobs.join("1f3a"), "fig\n").unwrap();
    /// std::os::unix::fs::symlink(blobs.join("1f3a"), snapshot.join("fruit.txt")).unwrap();
    /// assert_eq!(Count::new().totals([Input::path(snapshot)])?.records, 0);
    /// assert_eq!(Count::new().totals([Input::path(snapshot).follow_links(true)])?.records, 1);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn follow_links(mut self, follows: bool) -> Self {
        self.choice.follows_links = follows;
        self
    }

    pub(crate) fn choosing(self, choice: FileChoice) -> Self {
        Self { choice, ..self }
    }

    fn of(opening: InputKind) -> Self {
        Self { opening, outputs: [None; 2], decompresses: true, choice: FileChoice::default() }
    }

    pub(super) fn name(&self) -> InputName {
        match &self.opening {
            InputKind::Path(path) => InputName::Path(path.clone()),
            InputKind::Stdin => InputName::Stdin,
            InputKind::Reader(_) => InputName::Reader,
        }
    }

    /// Leaves the job's output files out of the listing of a directory.
    pub(crate) fn without(self, outputs: OutputIdentities) -> Self {
        Self { outputs, ..self }
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.opening {
            InputKind::Path(path) => write!(formatter, "Input::path({path:?})"),
            InputKind::Stdin => write!(formatter, "Input::stdin()"),
            InputKind::Reader(_) => write!(formatter, "Input::reader(..)"),
        }
    }
}
