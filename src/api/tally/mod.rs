//! The public reader of one saved tally: its key, its totals and lookups.

#[cfg(test)]
mod tests;

use std::fmt;

use crate::agg::{Amount, Sum};
use crate::context::{Context, Resources};
use crate::error::Result;
use crate::input::Input;
use crate::job::count::Totals;
use crate::job::lookup::OpenTally;
use crate::key::Key;

/// Counted keys in a file, as [`Count::save`](crate::Count::save) writes them.
///
/// To list, rank or merge tallies, give them to [`Count`](crate::Count) or [`Top`](crate::Top) as
/// inputs.
///
/// ```
/// use linemill::{Count, Input, Resources, Tally};
///
/// # let directory = tempfile::tempdir().unwrap();
/// # let path = directory.path().join("fruit.tally");
/// Count::new().save([Input::reader(&b"fig\npear\nfig\n"[..])], &path)?;
/// let mut tally = Tally::open(Input::path(&path), Resources::new())?;
/// assert_eq!(tally.totals().distinct, 2);
/// assert_eq!((tally.lookup("fig")?, tally.lookup("plum")?), (2, 0));
/// # Ok::<(), linemill::Error>(())
/// ```
pub struct Tally(pub(crate) OpenTally);

impl Tally {
    /// Opens a tally, reading only the start and the end of its file. A pipe is first copied to temporary space.
    ///
    /// ```
    /// # use linemill::*;
    /// # let file = tempfile::NamedTempFile::new().unwrap();
    /// # let path = file.path();
    /// let fruit = Input::reader(&b"fig\n"[..]);
    /// Count::new().save([fruit], path)?;
    /// let tally = Tally::open(Input::path(path), Resources::new())?;
    /// assert_eq!(tally.totals().records, 1);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with [`Invalid`](crate::ErrorKind::Invalid) if the input is not a tally, and with
    /// [`Corrupt`](crate::ErrorKind::Corrupt) if the tally is cut short or the parts that are read are damaged.
    pub fn open(input: Input, resources: Resources) -> Result<Self> {
        OpenTally::open(&Context::new(&resources)?, input).map(Self)
    }

    /// Returns the [`Key`] that the tally was saved with. Give a clone to another job to key text in the same way.
    ///
    /// ```
    /// # use linemill::*;
    /// # let file = tempfile::NamedTempFile::new().unwrap();
    /// # let path = file.path();
    /// let fruit = Input::reader(&b"fig pear"[..]);
    /// Count::new().key(Key::words()).save([fruit], path)?;
    /// let tally = Tally::open(Input::path(path), Resources::new())?;
    /// assert_eq!(tally.key(), &Key::words());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn key(&self) -> &Key {
        &self.0.key
    }

    /// Returns the totals over all keys of the tally, without reading from the file.
    ///
    /// ```
    /// # use linemill::*;
    /// # let file = tempfile::NamedTempFile::new().unwrap();
    /// # let path = file.path();
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// Count::new().save([fruit], path)?;
    /// let totals = Tally::open(Input::path(path), Resources::new())?.totals();
    /// assert_eq!((totals.records, totals.distinct, totals.once), (3, 2, 1));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn totals(&self) -> Totals {
        self.0.totals()
    }

    /// Returns the count of `key`, or 0 if the tally lacks it. `key` is first normalised as the tally's keys
    /// were, and several fields are given with a tab between them. A lookup reads only the blocks that it needs.
    ///
    /// In a tally of sums, the result is the whole part of the sum, as for [`Entry::count`](crate::Entry::count).
    ///
    /// ```
    /// # use linemill::*;
    /// # let file = tempfile::NamedTempFile::new().unwrap();
    /// # let path = file.path();
    /// let fruit = Input::reader(&b"Fig\nfig\n"[..]);
    /// Count::new().key(Key::record().ignore_case(true)).save([fruit], path)?;
    /// let mut tally = Tally::open(Input::path(path), Resources::new())?;
    /// assert_eq!(tally.lookup("FIG")?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn lookup(&mut self, key: impl AsRef<[u8]>) -> Result<u64> {
        Ok(self.0.find_all([key.as_ref()])?[0].1.map_or(0, Amount::whole))
    }

    /// Returns the exact sum of `key`, or `None` if the tally has no sums or lacks that key.
    ///
    /// ```
    /// # use linemill::*;
    /// # let file = tempfile::NamedTempFile::new().unwrap();
    /// # let path = file.path();
    /// let fruit = Input::reader(&b"fig 2\nfig 0.5\n"[..]);
    /// Count::new().key(Key::record().fields("1").sum("2")).save([fruit], path)?;
    /// let mut tally = Tally::open(Input::path(path), Resources::new())?;
    /// assert_eq!(tally.lookup_sum("fig")?.map(Sum::to_f64), Some(2.5));
    /// assert_eq!(tally.lookup_sum("pear")?, None);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn lookup_sum(&mut self, key: impl AsRef<[u8]>) -> Result<Option<Sum>> {
        Ok(self.0.find_all([key.as_ref()])?[0].1.and_then(Amount::sum))
    }

    /// Reads the whole tally, and fails if any byte of it is not as it was written.
    ///
    /// ```
    /// # use linemill::*;
    /// # let file = tempfile::NamedTempFile::new().unwrap();
    /// # let path = file.path();
    /// Count::new().save([Input::reader(&b"fig\n"[..])], path)?;
    /// Tally::open(Input::path(path), Resources::new())?.verify()?;
    ///
    /// let mut bytes = std::fs::read(path)?;
    /// bytes[60] ^= 1;
    /// std::fs::write(path, bytes)?;
    /// let damaged = Tally::open(Input::path(path), Resources::new())?;
    /// assert_eq!(damaged.verify().unwrap_err().kind(), ErrorKind::Corrupt);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn verify(&self) -> Result<()> {
        self.0.verify()
    }
}

impl fmt::Debug for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (key, totals) = (&self.0.key, self.totals());
        formatter
            .debug_struct("Tally")
            .field("key", key)
            .field("totals", &totals)
            .finish_non_exhaustive()
    }
}
