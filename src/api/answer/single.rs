//! One key of the answer of [`First`](crate::First).

use super::key_bytes::KeyBytes;
use crate::job::first::Position;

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

impl Single {
    /// Returns the key in its normalised form, such as after [`Key::ignore_case`](crate::Key::ignore_case).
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

    /// Returns where the key's record starts, if [`First::positions`](crate::First::positions) asked for positions.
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
