//! `info` and `lookup`: questions to one tally.

#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use crate::agg::{Amount, Sum};
use crate::context::{Context, Resources};
use crate::error::Result;
use crate::input::{Input, Sources};
use crate::job::count::Totals;
use crate::key::{Key, KeyPlan, KeyShape, Role, listed_key};
use crate::run::{Cursor, Measure, Sequence, SumState};
use crate::tally::{PlacedTally, TallyFile};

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
pub struct Tally {
    context: Context,
    file: Arc<TallyFile>,
    key: Key,
    pub(crate) shape: KeyShape,
    /// For the keys that are asked for.
    plan: KeyPlan,
    /// The first lookup opens it.
    search: Option<LookupCursor>,
}

/// Where the last lookup has left off.
struct LookupCursor {
    /// It is at the first key that is not below `target`.
    cursor: Box<dyn Cursor<SumState>>,
    target: Vec<u8>,
    /// This is `None` if the tally has no such key.
    value: Option<SumState>,
}

impl Tally {
    /// Reads only the start and the end of a file. A pipe is copied to temporary space.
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
    /// [`Invalid`](crate::ErrorKind::Invalid) if the input is no tally, and
    /// [`Corrupt`](crate::ErrorKind::Corrupt) if it is cut short or what is read of it is damaged.
    pub fn open(input: Input, resources: Resources) -> Result<Self> {
        Self::open_in(&Context::new(&resources)?, input)
    }

    pub(crate) fn open_in(context: &Context, input: Input) -> Result<Self> {
        let file = Sources::only_tally(context, input)?;
        let key = Key::of(&file)?;
        let shape = KeyPlan::new(context, &key, Role::Counted)?.shape;
        let plan = KeyPlan::new(context, &listed_key(&key, shape.is_compound), Role::Counted)?;
        Ok(Self { context: context.clone(), file, key, shape, plan, search: None })
    }

    /// How its keys were made. Another job can take a copy, to key text in the same way.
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
        &self.key
    }

    /// What it holds. This reads nothing.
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
        let summary = self.file.summary();
        Totals { records: summary.records, distinct: summary.distinct, once: summary.once }
    }

    /// The count of `key`, after it is normalised as the tally's keys were; 0 if it is absent. It
    /// reads only the blocks that it needs. Several fields have a tab between them.
    ///
    /// In a tally of sums it is the whole part of the sum, as [`Entry::count`](crate::Entry::count) is.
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
        Ok(self.find_all([key.as_ref()])?[0].1.map_or(0, Amount::whole))
    }

    /// The exact sum of `key`, if the tally has sums and that key.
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
        Ok(self.find_all([key.as_ref()])?[0].1.and_then(Amount::sum))
    }

    /// The key that each of `texts` stands for, and its amount if the tally has it.
    pub(crate) fn find_all<'a>(
        &mut self,
        texts: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<Vec<(Vec<u8>, Option<Amount>)>> {
        let (mut found, mut wanted) = (Vec::new(), Vec::new());
        for (index, text) in texts.into_iter().enumerate() {
            let key = self.plan.key_of(text);
            wanted.extend(key.is_some().then_some(index));
            found.push((key.unwrap_or_else(|| text.into()), None));
        }
        // In ascending order, each block is decoded once.
        wanted.sort_by_key(|&index| &found[index].0);
        for index in wanted {
            found[index].1 = self.find(&found[index].0)?;
        }
        Ok(found)
    }

    fn find(&mut self, key: &[u8]) -> Result<Option<Amount>> {
        // After a failure the cursor is not where it seems, so it is put back only on success.
        let search = match self.search.take() {
            Some(last)
                if *last.target <= *key && (last.value.is_none() || key <= last.cursor.key()) =>
            {
                last
            }
            last => {
                let open = || PlacedTally { file: self.file.clone(), base: 0 }.open(&self.context);
                let mut cursor = last.map_or_else(open, |last| Ok(last.cursor))?;
                LookupCursor { value: cursor.seek(key)?, cursor, target: key.into() }
            }
        };
        let LookupCursor { cursor, value, .. } = self.search.insert(search);
        let amount = |value: SumState| {
            if self.shape.has_sums { value.amount() } else { value.seen.amount() }
        };
        Ok(value.filter(|_| cursor.key() == key).map(amount))
    }

    /// Reads the whole tally, and fails if any byte of it is not as it was written.
    ///
    /// ```
    /// # use linemill::*;
    /// # let file = tempfile::NamedTempFile::new().unwrap();
    /// # let path = file.path();
    /// let fruit = Input::reader(&b"fig\n"[..]);
    /// Count::new().save([fruit], path)?;
    /// let tally = Tally::open(Input::path(path), Resources::new())?;
    /// assert!(tally.verify().is_ok());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn verify(&self) -> Result<()> {
        self.context.monitor.begin("verify", Some(self.file.length()));
        self.file.verify(&self.context)
    }

    pub(crate) fn file(&self) -> &TallyFile {
        &self.file
    }
}

impl fmt::Debug for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (key, totals) = (&self.key, self.totals());
        formatter
            .debug_struct("Tally")
            .field("key", key)
            .field("totals", &totals)
            .finish_non_exhaustive()
    }
}
