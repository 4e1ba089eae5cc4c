//! `intersect` and `subtract`: the records of one input, by whether other inputs have their key.

mod join;
mod lookup;
#[cfg(test)]
mod tests;

use crate::api::Records;
use crate::context::{Context, Resources};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::filter::{Filter, FilterOutputs};
use crate::exec::scan::{KeyScan, estimate};
use crate::input::Input;
use crate::key::{Key, Role, SetKeys};

/// A first operand this many times smaller than every set sieves the sets, which are then not held.
const SMALL_OPERAND: u64 = 16;

/// Picks the records of one input by whether others have their key, exactly, within a memory cap.
///
/// No input need be sorted. The records keep their order and their repeats.
///
/// ```
/// use linemill::{Input, Sets};
///
/// let [fruit, sold] = [&b"pear\nfig\npear\n"[..], b"fig\n"].map(Input::reader);
/// let left: Vec<_> = Sets::subtract().run(fruit, [sold])?.collect::<Result<_, _>>()?;
/// assert_eq!(left, [b"pear", b"pear"]);
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Sets {
    intersects: bool,
    unique: bool,
    key: Key,
    others: SetKeys,
    resources: Resources,
    /// Tests force each plan on every input.
    pub(crate) forced_join: Option<bool>,
}

/// What a job reads.
pub(crate) struct Operands {
    pub printed: KeyScan,
    /// The smallest first. To subtract, all the other inputs are one set.
    sets: Vec<KeyScan>,
}

impl Sets {
    /// A job for the records whose key is in every other input.
    ///
    /// ```
    /// # use linemill::*;
    /// let [fruit, sold] = [&b"pear\nfig\npear\n"[..], b"fig\n"].map(Input::reader);
    /// let both: Vec<_> = Sets::intersect().run(fruit, [sold])?.collect::<Result<_, _>>()?;
    /// assert_eq!(both, [b"fig"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn intersect() -> Self {
        Self { intersects: true, ..Self::subtract() }
    }

    /// A job for the records whose key is in no other input.
    ///
    /// ```
    /// # use linemill::*;
    /// let [fruit, sold] = [&b"pear\nfig\n"[..], b"fig\n"].map(Input::reader);
    /// let left: Vec<_> = Sets::subtract().run(fruit, [sold])?.collect::<Result<_, _>>()?;
    /// assert_eq!(left, [b"pear"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn subtract() -> Self {
        let (key, others, resources) = (Key::unspecified(), SetKeys::Alike, Resources::default());
        Self { intersects: false, unique: false, key, others, resources, forced_join: None }
    }

    /// Keeps only the first record of each key.
    ///
    /// ```
    /// # use linemill::*;
    /// let [fruit, sold] = [&b"pear\nfig\npear\n"[..], b"fig\n"].map(Input::reader);
    /// let job = Sets::subtract().unique(true);
    /// let left: Vec<_> = job.run(fruit, [sold])?.collect::<Result<_, _>>()?;
    /// assert_eq!(left, [b"pear"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unique(mut self, unique: bool) -> Self {
        self.unique = unique;
        self
    }

    /// Sets how keys are taken from all inputs. By default, as the tallies among them were keyed.
    /// Filters apply only to the input that is printed.
    ///
    /// ```
    /// # use linemill::*;
    /// let [fruit, sold] = [&b"Pear\nFig\n"[..], b"fig\n"].map(Input::reader);
    /// let job = Sets::intersect().key(Key::record().ignore_case(true));
    /// assert_eq!(job.run(fruit, [sold])?.next().unwrap()?, b"Fig");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn key(mut self, key: Key) -> Self {
        self.key = key;
        self
    }

    /// Takes the fields of `list` from the other inputs, in place of those of the key.
    ///
    /// ```
    /// # use linemill::*;
    /// let [stock, sold] = [&b"pear 1\nfig 2\n"[..], b"Monday fig\n"].map(Input::reader);
    /// let job = Sets::intersect().key(Key::record().fields("1")).other_fields("2");
    /// assert_eq!(job.run(stock, [sold])?.next().unwrap()?, b"fig 2");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn other_fields(mut self, list: &str) -> Self {
        self.others = SetKeys::Fields(list.into());
        self
    }

    /// Reads the other inputs as one key on each line, with tabs between its fields.
    ///
    /// ```
    /// # use linemill::*;
    /// let [stock, ids] = [&b"id,fruit\n1,pear\n2,fig\n"[..], b"1\n"].map(Input::reader);
    /// let job = Sets::subtract().key(Key::csv().fields("id")).other_lines();
    /// assert_eq!(job.run(stock, [ids])?.next().unwrap()?, b"2,fig");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn other_lines(mut self) -> Self {
        self.others = SetKeys::Lines;
        self
    }

    /// Sets all resources, in place of any set before.
    ///
    /// ```
    /// # use linemill::*;
    /// let job = Sets::intersect().resources(Resources::new().memory(64 << 20).threads(2));
    /// let [fruit, sold] = [&b"pear\nfig\npear\n"[..], b"fig\n"].map(Input::reader);
    /// assert_eq!(job.run(fruit, [sold])?.count(), 1);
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
    /// let job = Sets::intersect().memory(64 << 20);
    /// let [fruit, sold] = [&b"pear\nfig\npear\n"[..], b"fig\n"].map(Input::reader);
    /// assert_eq!(job.run(fruit, [sold])?.count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn memory(mut self, bytes: u64) -> Self {
        self.resources = self.resources.memory(bytes);
        self
    }

    /// Picks from `records`. Each of `others` is one set, and may be a tally.
    ///
    /// ```
    /// # use linemill::*;
    /// let fruit = Input::reader(&b"pear\nfig\nplum\n"[..]);
    /// let days = [&b"fig\nplum\n"[..], b"pear\nfig\n"].map(Input::reader);
    /// let always: Vec<_> = Sets::intersect().run(fruit, days)?.collect::<Result<_, _>>()?;
    /// assert_eq!(always, [b"fig"]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Invalid`](ErrorKind::Invalid) if there are no `others`, or if `records` is a tally. The
    /// job goes on after this call, so most errors come from the iterator.
    pub fn run(&self, records: Input, others: impl IntoIterator<Item = Input>) -> Result<Records> {
        let context = Context::new(&self.resources)?;
        let mut operands = self.open(&context, std::iter::once(records).chain(others).map(Ok))?;
        let job = self.clone();
        Records::of(
            context,
            Records::take_layout(&mut operands.printed),
            move |context, outputs| job.write(context, operands, outputs),
        )
    }

    pub(crate) fn open(
        &self,
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<Operands> {
        let inputs = std::cell::RefCell::new(inputs.into_iter().peekable());
        let lengths = [1, if self.intersects { 1 } else { usize::MAX }];
        let operands = (0..).map_while(|operand: usize| {
            inputs.borrow_mut().peek()?;
            Some(std::iter::from_fn(|| inputs.borrow_mut().next()).take(lengths[operand.min(1)]))
        });
        let role = if self.intersects { Role::Matched } else { Role::Printed };
        let mut sets = KeyScan::open_operands(context, operands, &self.key, &self.others, role)?;
        if sets.len() < 2 {
            let verb = if self.intersects { "intersect" } else { "subtract" };
            let message = format!(
                "cannot {verb} with fewer than two inputs; name the one to print and then the others"
            );
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let printed = sets.remove(0);
        sets.sort_by_cached_key(|set| estimate::volume(set).unwrap_or(u64::MAX));
        Ok(Operands { printed, sets })
    }

    pub(crate) fn write(
        &self,
        context: &Context,
        mut operands: Operands,
        outputs: FilterOutputs,
    ) -> Result<()> {
        let Operands { printed, sets } = &mut operands;
        // The writer of the printed pipe may be waiting until that of a set has been read.
        if sets.iter().all(|set| estimate::volume(set).is_some()) {
            printed.peek()?;
        }
        for keys in sets.iter_mut().chain([&mut *printed]) {
            keys.make_room(Filter::memory(context, keys))?;
        }
        let is_small = estimate::volume(printed)
            .zip(estimate::volume(&sets[0]))
            .is_some_and(|(printed, set)| printed < set / SMALL_OPERAND);
        if self.forced_join.unwrap_or(is_small) {
            context.monitor.note_plan("marks", "the first input is much the smallest");
            self.join(context, operands, outputs)
        } else {
            self.look_up(context, operands, outputs)
        }
    }
}
