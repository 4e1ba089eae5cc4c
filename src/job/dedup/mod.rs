//! `dedup`: one record for each key, in input order.

mod best;
mod passes;
#[cfg(test)]
mod tests;

pub use self::best::Extreme;
use crate::agg::summary::{Reading, ValueField};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::filter::{Filter, FilterOutputs, HashBuild};
use crate::exec::scan::KeyScan;
use crate::input::Input;
use crate::key::{Key, Needs};
use crate::message::wording::naming_flags;
use crate::notice::Notice;

/// All that the answer of `dedup` depends on, apart from its input.
#[derive(Clone, Debug, Default)]
pub struct DedupSpec {
    pub keep: Keep,
    /// The field that picks the record to keep, in place of `keep`.
    pub extreme: Option<Extreme>,
    pub key: Key,
    /// Whether to use the sieve, if a test forces the choice.
    pub forced_sieve: Option<bool>,
}

/// Which of the records with one key [`Dedup`](crate::Dedup) keeps.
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
    /// Keeps the first record. While the keys fit in memory, the record is given as soon as it is read.
    #[default]
    First,
    /// Keeps the last record, at its own place in the input.
    Last,
    /// Keeps no record of a key that occurs more than once.
    None,
}

impl DedupSpec {
    pub fn open(
        &self,
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<KeyScan> {
        if self.key.tokens.is_some() {
            let fault = naming_flags(
                "a line is kept by its one key, and --tokens gives it many; `linemill count` lists the distinct tokens",
            );
            return Err(Error::new(ErrorKind::Invalid, format!("cannot drop repeats: {fault}")));
        }
        let value =
            |it: &Extreme| vec![ValueField { name: it.field.clone(), reading: Reading::Extreme }];
        let mut key = self.key.clone();
        key.values = self.extreme.as_ref().map(value);
        KeyScan::open(context, inputs, &key, Needs::PRINTED)
    }

    pub fn write(
        &self,
        context: &Context,
        mut keys: KeyScan,
        outputs: FilterOutputs,
    ) -> Result<()> {
        keys.prepare(Filter::memory(context, &keys))?;
        if self.keep == Keep::First && self.extreme.is_none() {
            return self.write_new(context, HashBuild::new(context, [&keys])?, keys, outputs);
        }
        context.monitor.note_plan("marks", "a line's fate is known only at the end");
        self.write_in_passes(context, keys, outputs)
    }

    /// Keeps the first record of each key that is not yet in `seen`.
    pub fn write_new(
        &self,
        context: &Context,
        seen: HashBuild<()>,
        mut keys: KeyScan,
        mut outputs: FilterOutputs,
    ) -> Result<()> {
        let is_live = keys.input.length().is_none();
        let when_full = |_| {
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
