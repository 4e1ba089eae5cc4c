//! Groups the keys of all operands, each with its tag.
//!
//! The smallest operand fills a sieve, which keeps from the grouper the keys that cannot matter. All
//! the tags of a key go to one shard, so that one thread meets them in order.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::TAG;
use crate::error::Result;
use crate::group::{Feeder, Grouper, Groups};
use crate::input::Reading;
use crate::job::keys::Keys;
use crate::job::sets::Sets;
use crate::key::{BATCH_SIZE, Batch, HashedKey};
use crate::run::bytes::COPY_SLACK;
use crate::sieve::NarrowSieve;
use crate::system::context::Context;
use crate::system::pages::Pages;
use crate::system::{KIB, MIB};

/// The sieve takes at most one part in this many of the memory.
const PARTS_PER_SIEVE: u64 = 3;
/// About one absent key in 500 then gets through.
const SIEVE_BYTES_PER_KEY: u64 = 32;
const LEAST_SIEVE: u64 = MIB as u64;
/// Tagged keys are gathered in this much text. A longer one goes to disk by itself.
const BATCH_BYTES: usize = 64 * KIB;

/// What a pass over an operand does with the sieve.
#[derive(Clone, Copy, PartialEq)]
enum Sieving {
    Fill,
    Test,
    Ignore,
}

impl Sets {
    /// Also returns the length of the longest tagged key.
    pub(super) fn group(
        &self,
        context: &Context,
        printed: &mut Keys,
        mut sets: Vec<Keys>,
    ) -> Result<(Groups<()>, usize)> {
        let size = |keys: &Keys| keys.volume().unwrap_or(u64::MAX);
        let printed_is_smallest = size(printed) < size(&sets[0]);
        let expected = if printed_is_smallest { &*printed } else { &sets[0] }.expected_keys()?;
        let spare = sets.iter().chain([&*printed]).map(Keys::spare_memory).min().unwrap_or(0);
        let spare = spare.saturating_sub(context.threads * Tagger::MEMORY);
        let wanted = expected.map_or(u64::MAX, |keys| keys.saturating_mul(SIEVE_BYTES_PER_KEY));
        let sieve_memory = wanted.max(LEAST_SIEVE).min(spare as u64 / PARTS_PER_SIEVE) as usize;
        let join = Join {
            sieve: NarrowSieve::new(context, sieve_memory, 4)?,
            grouper: Grouper::new(context, spare - sieve_memory)?,
            longest: AtomicUsize::new(TAG),
        };
        let tagger = |_| Tagger::new(context, &join.grouper);
        let mut taggers: Vec<_> = (0..context.threads).map(tagger).collect::<Result<_>>()?;

        let first_record = sets.len() as u64;
        let mut add_records = |taggers: &mut [Tagger], sieving| {
            printed.scan_in_order("group", Reading::Repeatable, taggers, |tagger, batch| {
                let records = batch.records;
                join.add(tagger, batch, sieving, |index| first_record + records.number(index))
            })
        };
        if printed_is_smallest {
            add_records(&mut taggers, Sieving::Fill)?;
        }
        for (number, mut set) in sets.drain(..).enumerate() {
            let sieving =
                if number == 0 && !printed_is_smallest { Sieving::Fill } else { Sieving::Test };
            set.scan("group", Reading::LAST, &mut taggers, |tagger, batch| {
                join.add(tagger, batch, sieving, |_| number as u64)
            })?;
        }
        if !printed_is_smallest {
            // The repeats of a key that is in no set must be found too.
            let wants_all = self.unique && !self.intersects;
            add_records(&mut taggers, if wants_all { Sieving::Ignore } else { Sieving::Test })?;
        }
        context.in_parallel(taggers, |mut tagger| tagger.feeder.flush(&join.grouper))?;
        drop(join.sieve);
        Ok((join.grouper.finish()?, join.longest.into_inner()))
    }
}

struct Join {
    sieve: NarrowSieve,
    grouper: Grouper<()>,
    longest: AtomicUsize,
}

/// One thread's way into the grouper.
struct Tagger {
    feeder: Feeder<()>,
    text: Pages,
    keys: Vec<HashedKey>,
    admitted: Vec<usize>,
}

impl Tagger {
    const MEMORY: usize = BATCH_BYTES + COPY_SLACK;

    fn new(context: &Context, grouper: &Grouper<()>) -> Result<Self> {
        let (feeder, text) = (grouper.feeder()?, Pages::new(&context.budget, Self::MEMORY)?);
        Ok(Self { feeder, text, keys: Vec::new(), admitted: vec![0; BATCH_SIZE] })
    }
}

impl Join {
    fn add(
        &self,
        tagger: &mut Tagger,
        batch: Batch,
        sieving: Sieving,
        tag: impl Fn(usize) -> u64,
    ) -> Result<()> {
        let Tagger { feeder, text, keys, admitted } = tagger;
        let mut count = 0;
        let mut admit = |index, may_matter| {
            admitted[count] = index;
            count += usize::from(may_matter);
        };
        if sieving == Sieving::Test {
            self.sieve.test(batch.keys, 1, admit);
        } else {
            (0..batch.keys.len()).for_each(|index| admit(index, true));
        }
        if sieving == Sieving::Fill {
            self.sieve.add(batch.keys, 1);
        }

        let (mut filled, mut longest) = (0, 0);
        keys.clear();
        for &index in &admitted[..count] {
            let (key, tag) = (batch.keys[index], tag(index));
            let parts: [&[u8]; 3] =
                [&key.length.to_be_bytes(), key.bytes(batch.text), &tag.to_be_bytes()];
            let length = parts.iter().map(|part| part.len()).sum();
            longest = longest.max(length);
            if length > BATCH_BYTES {
                self.grouper.add_long(&parts, key.hash, ())?;
                continue;
            }
            if filled + length > BATCH_BYTES {
                feeder.add(&self.grouper, text, keys, |_, _| ())?;
                keys.clear();
                filled = 0;
            }
            let hash = self.grouper.in_same_shard(key.hash, tag);
            keys.push(HashedKey { start: filled as u32, length: length as u32, hash });
            for part in parts {
                text[filled..][..part.len()].copy_from_slice(part);
                filled += part.len();
            }
        }
        if longest > self.longest.load(Relaxed) {
            self.longest.fetch_max(longest, Relaxed);
        }
        feeder.add(&self.grouper, text, keys, |_, _| ())
    }
}
