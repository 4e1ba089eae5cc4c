//! `dedup`: one record for each key, in input order.

mod passes;
#[cfg(test)]
mod tests;

use crate::api::Records;
use crate::context::{Context, Resources};
use crate::error::Result;
use crate::exec::filter::{Filter, FilterOutputs, HashBuild};
use crate::exec::scan::KeyScan;
use crate::input::Input;
use crate::key::{Key, Role};
use crate::notice::Notice;

/// Drops repeated records and keeps the order, exactly, within a memory cap.
///
/// ```
/// use linemill::{Dedup, Input};
///
/// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
/// let kept: Vec<_> = Dedup::new().run([fruit])?.collect::<Result<_, _>>()?;
/// assert_eq!(kept, [&b"pear"[..], b"fig"]);
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Dedup {
    keep: Keep,
    key: Key,
    resources: Resources,
    /// Tests force the sieve on and off.
    pub(crate) forced_sieve: Option<bool>,
}

/// Which of the records with one key [`Dedup`] keeps.
///
/// ```
/// use linemill::{Dedup, Input, Keep};
///
/// for (keep, expected) in [(Keep::First, "a b"), (Keep::Last, "b a"), (Keep::None, "b")] {
///     let letters = Input::reader(&b"a\nb\na\n"[..]);
///     let kept: Vec<_> = Dedup::new().keep(keep).run([letters])?.collect::<Result<_, _>>()?;
///     assert_eq!(kept.join(&b' '), expected.as_bytes());
/// }
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keep {
    /// The first. While the keys fit in memory, it is given as soon as it is read.
    #[default]
    First,
    /// The last, in its own place.
    Last,
    /// None if there are several.
    None,
}

impl Dedup {
    /// A job for the first record of each key.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(Dedup::new().run([fruit])?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets which record of a key is kept.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// let kept: Vec<_> = Dedup::new().keep(Keep::Last).run([fruit])?.collect::<Result<_, _>>()?;
    /// assert_eq!(kept, [&b"fig"[..], b"pear"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn keep(mut self, keep: Keep) -> Self {
        self.keep = keep;
        self
    }

    /// Sets how keys are taken from the input. A record without a key is kept.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"Fig 2\nfig 5\n"[..]);
    /// let job = Dedup::new().key(Key::record().fields("1").ignore_case(true));
    /// let kept: Vec<_> = job.run([sales])?.collect::<Result<_, _>>()?;
    /// assert_eq!(kept, [b"Fig 2"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn key(mut self, key: Key) -> Self {
        self.key = key;
        self
    }

    /// Sets all resources, in place of any set before.
    ///
    /// ```
    /// # use linemill::*;
    /// let job = Dedup::new().resources(Resources::new().memory(64 << 20).threads(2));
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(job.run([fruit])?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn resources(mut self, resources: Resources) -> Self {
        self.resources = resources;
        self
    }

    /// Short for [`Resources::memory`].
    ///
    /// ```
    /// # use linemill::*;
    /// let job = Dedup::new().memory(64 << 20);
    /// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
    /// assert_eq!(job.run([fruit])?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn memory(mut self, bytes: u64) -> Self {
        self.resources = self.resources.memory(bytes);
        self
    }

    /// Reads `inputs` as one sequence of records.
    ///
    /// ```
    /// # use linemill::*;
    /// let days = [&b"pear\n"[..], b"plum\npear\n"].map(Input::reader);
    /// let kept: Vec<_> = Dedup::new().run(days)?.collect::<Result<_, _>>()?;
    /// assert_eq!(kept, [b"pear", b"plum"]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Invalid`](crate::ErrorKind::Invalid) if an input is a tally. The job goes on after this
    /// call, so most errors come from the iterator.
    pub fn run(&self, inputs: impl IntoIterator<Item = Input>) -> Result<Records> {
        let context = Context::new(&self.resources)?;
        let (job, mut keys) = (self.clone(), self.open(&context, inputs.into_iter().map(Ok))?);
        Records::of(context, Records::take_layout(&mut keys), move |context, outputs| {
            job.write(context, keys, outputs)
        })
    }

    pub(crate) fn open(
        &self,
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<KeyScan> {
        KeyScan::open(context, inputs, &self.key, Role::Printed)
    }

    pub(crate) fn write(
        &self,
        context: &Context,
        mut keys: KeyScan,
        outputs: FilterOutputs,
    ) -> Result<()> {
        keys.prepare(Filter::memory(context, &keys))?;
        if self.keep == Keep::First {
            return self.write_new(context, HashBuild::new(context, [&keys])?, keys, outputs);
        }
        context.monitor.note_plan("marks", "a line's fate is known only at the end");
        self.write_in_passes(context, keys, outputs)
    }

    /// Keeps the first record of each key that is not yet in `seen`.
    pub(super) fn write_new(
        &self,
        context: &Context,
        seen: HashBuild<()>,
        mut keys: KeyScan,
        mut outputs: FilterOutputs,
    ) -> Result<()> {
        let is_live = keys.input.length().is_none();
        let when_full = || {
            if is_live {
                context.notifier.inform(Notice::RestComesLater.about(""));
            }
        };
        let filter = Filter { context, phase: "filter", outputs: &mut outputs };
        if seen.take(filter, &mut keys, when_full)? {
            context.monitor.note_plan("table", "the keys fit in memory");
            return Ok(());
        }
        let reason = format!("the keys stopped fitting in memory after {} lines", keys.records());
        context.monitor.note_plan("marks", reason);
        keys.set_head(seen.into_table())?;
        self.write_in_passes(context, keys, outputs)
    }
}
