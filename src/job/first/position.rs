//! Where a record lies in its input.

use std::path::PathBuf;

/// Where a record starts.
///
/// ```
/// use linemill::{First, Input};
///
/// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
/// let fig = First::new(1).positions(true).run([fruit])?.next().unwrap()?;
/// let position = fig.position().unwrap();
/// assert_eq!((&position.path, position.line, position.offset), (&None, 2, 5));
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// The record's file, or `None` for standard input or a reader.
    pub path: Option<PathBuf>,
    /// The number of the record's line in its input, from 1.
    pub line: u64,
    /// How many bytes of decoded text come before the record in its input. A byte order mark is not counted.
    pub offset: u64,
}
