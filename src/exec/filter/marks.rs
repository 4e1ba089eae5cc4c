//! Marks: the numbers of records, which are set in any order and read back in input order.
//!
//! Marks are bits if those fit in memory, and otherwise keys that are sorted through runs.

use super::{Filter, FilterBatch};
use crate::context::Context;
use crate::error::Result;
use crate::exec::scan::KeyScan;
use crate::group::{Arena, Groups, ShardKeys};
use crate::input::{BlockOrder, ReadMode};
use crate::key::HashedKey;
use crate::run::{Merge, RunSet};
use crate::sys::memory::bitmap::{BitSetter, Bitmap};

/// Marks take at most one part in this many of the free memory. More would crowd out the merge that makes the marks, or
/// the pass that reads them.
const PARTS_PER_MARKS: usize = 4;

/// The set of the record numbers that are marked.
pub enum Marks {
    Bits(Bitmap),
    /// The marked numbers as keys, in one list for each thread.
    Lists(Vec<ShardKeys<()>>),
}

/// One thread's handle for setting marks. Its marks are complete once it is dropped.
#[repr(align(128))]
pub enum Marker<'a> {
    Bits(BitSetter<'a>),
    List(&'a Context, &'a mut ShardKeys<()>),
}

/// Marks in ascending order, which threads read in turn.
struct SortedMarks {
    merge: Merge<()>,
    /// The next marked number, or `u64::MAX` once no mark is left.
    next: u64,
}

impl Marks {
    /// Makes empty marks for the records that follow the head of `keys`. The marks leave `reserved` bytes free, and most
    /// of the remaining memory too.
    pub fn new(context: &Context, keys: &KeyScan, reserved: usize) -> Result<Self> {
        let free = context.budget.available().saturating_sub(reserved);
        let memory = free.min(context.tuning.structure_limit) / PARTS_PER_MARKS;
        let bits = keys.records_left() + 1;
        if Bitmap::memory(bits) <= memory as u64 {
            return Bitmap::new(&context.budget, bits).map(Self::Bits);
        }
        let list = |_| {
            Ok(ShardKeys {
                arena: Arena::new(context, memory / context.threads)?,
                run_set: RunSet::new(context),
            })
        };
        (0..context.threads).map(list).collect::<Result<_>>().map(Self::Lists)
    }

    pub fn markers<'a>(&'a mut self, context: &'a Context) -> Vec<Marker<'a>> {
        match self {
            Self::Bits(bits) => (0..context.threads).map(|_| Marker::Bits(bits.setter())).collect(),
            Self::Lists(lists) => {
                lists.iter_mut().map(|list| Marker::List(context, list)).collect()
            }
        }
    }

    /// Makes the last pass, which prints. `presume` gives each key a verdict, and a record's mark inverts that verdict.
    pub fn apply(
        self,
        filter: Filter,
        keys: &mut KeyScan,
        presume: impl Fn(&[HashedKey], &mut [bool]) + Sync,
    ) -> Result<()> {
        let context = filter.context;
        let (bits, list) = match self {
            Self::Bits(bits) => (Some(bits), None),
            Self::Lists(lists) => {
                let reserved = keys.pass_memory() + Filter::memory(context, keys);
                let sorted = Groups::new(context, lists)?.into_sorted(context, reserved)?;
                let mut merge = sorted.into_merge()?;
                (None, Some(SortedMarks { next: next_number(&mut merge)?, merge }))
            }
        };
        filter.run_with(ReadMode::LAST, BlockOrder::Numbered, keys, list, |(), judged| {
            let FilterBatch { batch, verdicts, turn, .. } = judged;
            presume(batch.keys, verdicts);
            let numbers = (0..).map(|index| batch.records.number(index));

            if let Some(bits) = &bits {
                verdicts
                    .iter_mut()
                    .zip(numbers)
                    .for_each(|(verdict, number)| *verdict ^= bits.get(number));
            } else if let Some(list) = &mut *turn.take()? {
                list.invert(verdicts, numbers)?;
            }
            Ok(None)
        })?;
        Ok(())
    }
}

impl Marker<'_> {
    #[inline]
    pub fn mark(&mut self, number: u64) -> Result<()> {
        match self {
            Self::Bits(setter) => setter.set(number),
            Self::List(context, ShardKeys { arena, run_set }) => {
                while arena.push_joined(&[&number.to_be_bytes()], ()).is_none() {
                    arena.spill(context, run_set)?;
                }
            }
        }
        Ok(())
    }
}

impl SortedMarks {
    /// Inverts the verdict on each record whose number is marked.
    fn invert(&mut self, verdicts: &mut [bool], numbers: impl Iterator<Item = u64>) -> Result<()> {
        for (verdict, number) in verdicts.iter_mut().zip(numbers) {
            if number == self.next {
                *verdict ^= true;
                self.next = next_number(&mut self.merge)?;
            }
        }
        Ok(())
    }
}

fn next_number(merge: &mut Merge<()>) -> Result<u64> {
    let number = merge.next()?.and_then(|(key, ())| key.first_chunk().copied());
    Ok(number.map_or(u64::MAX, u64::from_be_bytes))
}
