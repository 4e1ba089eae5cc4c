//! `intersect` and `subtract`: the records of one input, by whether other inputs have their key.

mod join;
mod lookup;
mod ngram_table;
#[cfg(test)]
mod tests;

use self::join::join_operands;
use self::lookup::{look_up, look_up_tokens};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::filter::{Filter, FilterOutputs};
use crate::exec::scan::{KeyScan, estimate};
use crate::input::Input;
use crate::key::{Key, Needs, SetKeys};
use crate::message::wording::either;

/// A first operand this many times smaller than every set fills a sieve for the sets, and no set is held in memory.
const SMALL_OPERAND: u64 = 16;

/// All that the answers of `intersect` and `subtract` depend on, apart from their inputs.
#[derive(Clone, Debug)]
pub struct SetsSpec {
    pub intersects: bool,
    pub unique: bool,
    pub key: Key,
    pub others: SetKeys,
    /// Whether to use the join, if a test forces the choice of plan.
    pub forced_join: Option<bool>,
}

/// The input whose records are printed, and the sets that its keys are looked up in.
pub struct Operands {
    pub printed: KeyScan,
    /// The sets, smallest first. To subtract, all the other inputs are one set.
    pub sets: Vec<KeyScan>,
}

impl SetsSpec {
    /// Opens the inputs whose records are `printed` as one operand. To intersect, each of `others` is a set.
    pub fn open(
        &self,
        context: &Context,
        printed: impl IntoIterator<Item = Result<Input>>,
        others: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<Operands> {
        let others = std::cell::RefCell::new(others.into_iter().peekable());
        let sets = std::iter::from_fn(|| {
            others.borrow_mut().peek()?;
            let inputs = std::iter::from_fn(|| others.borrow_mut().next());
            Some(Box::new(inputs.take(if self.intersects { 1 } else { usize::MAX }))
                as Box<dyn Iterator<Item = _>>)
        });
        let operands = std::iter::once(Box::new(printed.into_iter()) as _).chain(sets);
        let needs = [if self.intersects { Needs::MATCHED } else { Needs::PRINTED }, Needs::SET];
        let mut sets = KeyScan::open_operands(context, operands, &self.key, &self.others, needs)?;
        if sets.len() < 2 {
            let verb = if self.intersects { "intersect" } else { "subtract" };
            let message = format!(
                "cannot {verb} with fewer than two inputs; name the one to print and then the others"
            );
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let printed = sets.remove(0);
        if self.unique && printed.plan.tokens.is_some() {
            let [unique, tokens] =
                [either("--unique", "Sets::unique"), either("--tokens", "Key::tokens")];
            let message = format!(
                "cannot drop repeats: {unique} keeps a line by its one key, and {tokens} gives it many; drop them in a job of their own"
            );
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        sets.sort_by_cached_key(|set| estimate::volume(set).unwrap_or(u64::MAX));
        Ok(Operands { printed, sets })
    }

    pub fn write(
        &self,
        context: &Context,
        mut operands: Operands,
        outputs: FilterOutputs,
    ) -> Result<()> {
        let Operands { printed, sets } = &mut operands;
        // The writer of the first input's pipe may wait until a set's pipe has been read, so a peek could block.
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
            join_operands(self, context, operands, outputs)
        } else if operands.printed.plan.tokens.is_some() {
            look_up_tokens(self, context, operands, outputs)
        } else {
            look_up(self, context, operands, outputs)
        }
    }
}
