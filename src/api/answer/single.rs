//! One key of the answer of `first`, and where it is.

use std::path::PathBuf;

use super::key_bytes::KeyBytes;

/// A key that occurs exactly once.
///
/// ```
/// use linemill::{First, Input};
///
/// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
/// let single = First::new(1).run([fruit])?.next().unwrap()?;
/// assert_eq!((&single.key()[..], single.position()), (&b"fig"[..], None));
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Single {
    pub(crate) key: KeyBytes,
    pub(crate) position: Option<Position>,
}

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
    /// Its file, or `None` for standard input or a reader.
    pub path: Option<PathBuf>,
    /// Its line in that input, from 1.
    pub line: u64,
    /// How many bytes of decoded text come before it in that input. A byte order mark is not counted.
    pub offset: u64,
}

impl Single {
    /// The key, after it was normalised.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(First::new(1).run([fruit])?.next().unwrap()?.key().as_bstr(), "fig");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn key(&self) -> &KeyBytes {
        &self.key
    }

    /// Where it is, if [`First::positions`](crate::First::positions) asked for that.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let fig = First::new(1).positions(true).run([fruit])?.next().unwrap()?;
    /// assert_eq!(fig.position().map(|position| position.offset), Some(5));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn position(&self) -> Option<&Position> {
        self.position.as_ref()
    }
}
