//! The answer of [`First`](crate::First).

use std::fmt;

use super::key_bytes::KeyBytes;
use super::single::Single;
use crate::error::Result;
use crate::job::first::SingleRows;

/// The keys that [`First`](crate::First) found, in input order.
///
/// The keys may be read from temporary files, so each step can fail. The iterator ends after an error.
///
/// ```
/// use linemill::{First, Input};
///
/// let fruit = Input::reader(&b"plum\npear\nfig\npear\n"[..]);
/// let mut singles = First::new(10).run([fruit])?;
/// assert_eq!(singles.next().unwrap()?.key().as_bstr(), "plum");
/// assert_eq!(singles.next().unwrap()?.key().as_bstr(), "fig");
/// assert!(singles.next().is_none());
/// # Ok::<(), linemill::Error>(())
/// ```
#[must_use]
pub struct Singles(pub(crate) SingleRows);

impl Iterator for Singles {
    type Item = Result<Single>;

    fn next(&mut self) -> Option<Self::Item> {
        let is_compound = self.0.shape.is_compound;
        let single = |(key, position)| Single { key: KeyBytes::new(key, is_compound), position };
        self.0.next_borrowed().map(|next| next.map(single)).transpose()
    }
}

impl fmt::Debug for Singles {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Singles").finish_non_exhaustive()
    }
}
