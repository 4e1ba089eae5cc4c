//! One row of an answer.

use super::key_bytes::KeyBytes;
use crate::agg::{Amount, Row, Sum};

/// A key and how often it occurred, or what its records add up to.
///
/// ```
/// use linemill::{Input, Top};
///
/// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
/// let best = Top::new(1).run([fruit])?.next().unwrap()?;
/// assert_eq!(format!("{} {}", best.count(), best.key().as_bstr()), "2 pear");
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    amount: Amount,
    first: Option<u64>,
    group: Option<KeyBytes>,
    key: KeyBytes,
}

impl Entry {
    pub(crate) fn new(Row { amount, first, group, key }: Row, is_compound: bool) -> Self {
        let group = group.map(|group| KeyBytes::new(group, true));
        Self { amount, first, group, key: KeyBytes::new(key, is_compound) }
    }

    /// Returns the number of records that had this key. In a job with a [sum](Self::sum), returns the whole part
    /// of the sum instead, clamped to the range of `u64`.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let best = Top::new(1).run([fruit])?.next().unwrap()?;
    /// assert_eq!(best.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn count(&self) -> u64 {
        self.amount.whole()
    }

    /// Returns the exact sum, if [`Key::sum`](crate::Key::sum) asked for one.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"fig 2\nfig 0.5\n"[..]);
    /// let key = Key::record().fields("1").sum("2");
    /// let figs = Top::new(1).key(key).run([sales])?.next().unwrap()?;
    /// assert_eq!((figs.sum().unwrap().to_string(), figs.count()), ("2.5".into(), 2));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn sum(&self) -> Option<Sum> {
        self.amount.sum()
    }

    /// Returns the offset of the key's first occurrence in the text of all inputs, laid end to end, if
    /// [`Count::positions`](crate::Count::positions) asked for it. That text has no byte order marks or headers.
    ///
    /// ```
    /// # use linemill::*;
    /// let days = [Input::reader(&b"pear\n"[..]), Input::reader(&b"fig\n"[..])];
    /// let fig = Count::new().positions(true).run(days)?.next().unwrap()?;
    /// assert_eq!(fig.position(), Some(5));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn position(&self) -> Option<u64> {
        self.first
    }

    /// Returns the group that the key was ranked in, if [`Top::per`](crate::Top::per) asked for groups.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"day,fruit\nMonday,fig\n"[..]);
    /// let job = Top::new(1).key(Key::csv().fields("fruit")).per("day");
    /// let best = job.run([sales])?.next().unwrap()?;
    /// assert_eq!(best.group().unwrap().as_bstr(), "Monday");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn group(&self) -> Option<&KeyBytes> {
        self.group.as_ref()
    }

    /// Returns the key in its normalised form, such as after [`Key::ignore_case`](crate::Key::ignore_case).
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"Pear\nfig\nPEAR\n"[..]);
    /// let best = Top::new(1).key(Key::record().ignore_case(true)).run([fruit])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr(), "pear");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn key(&self) -> &KeyBytes {
        &self.key
    }
}
