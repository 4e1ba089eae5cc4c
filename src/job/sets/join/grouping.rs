//! Groups the keys of all operands, each with its tag.
//!
//! The smallest operand fills a sieve, which keeps the keys that cannot matter out of the grouper.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::context::Context;
use crate::error::Result;
use crate::exec::aggregate::{GroupInput, Mapper, group_sinks};
use crate::exec::scan::{KeyPass, KeyScan, estimate};
use crate::group::{Grouper, Groups, Spilling};
use crate::input::ReadMode;
use crate::job::sets::SetsSpec;
use crate::key::tagged::{self, PREFIX, TAG};
use crate::key::{BATCH_SIZE, Batch, HashedKey};
use crate::run::bytes::{COPY_SLACK, copy_start};
use crate::sieve::NarrowSieve;
use crate::sys::memory::pages::Pages;
use crate::sys::{KIB, MIB};

/// The sieve takes at most one part in this many of the memory.
const PARTS_PER_SIEVE: u64 = 3;
/// With this many bytes for each key, about one absent key in 500 gets through the sieve.
const SIEVE_BYTES_PER_KEY: u64 = 32;
const LEAST_SIEVE: u64 = MIB as u64;
/// The length of a tagged key, as a guess for the number of partitions.
const USUAL_TAGGED_KEY: f64 = 32.0;
/// Tagged keys are gathered in a buffer of this many bytes. A longer tagged key goes to disk by itself.
const BATCH_BYTES: usize = 64 * KIB;

/// What a pass over an operand does with the sieve.
#[derive(Clone, Copy, PartialEq)]
enum Sieving {
    Fill,
    Test,
    Ignore,
}

/// Groups the tagged keys of all operands, and returns them with the length of the longest.
pub(super) fn group_operands(
    spec: &SetsSpec,
    context: &Context,
    printed: &mut KeyScan,
    mut sets: Vec<KeyScan>,
) -> Result<(Groups<()>, usize)> {
    let size = |keys: &KeyScan| estimate::volume(keys).unwrap_or(u64::MAX);
    let printed_is_smallest = size(printed) < size(&sets[0]);
    let expected = estimate::key_count(if printed_is_smallest { printed } else { &sets[0] })?;
    let spare = sets.iter().chain([&*printed]).map(KeyScan::spare_memory).min().unwrap_or(0);
    let spare = spare.saturating_sub(context.threads * Tagger::MEMORY);
    let wanted = expected.map_or(u64::MAX, |keys| keys.saturating_mul(SIEVE_BYTES_PER_KEY));
    let sieve_memory = wanted.max(LEAST_SIEVE).min(spare as u64 / PARTS_PER_SIEVE) as usize;
    let sieve = NarrowSieve::new(context, sieve_memory, 4)?;
    // The other operands are taken to have as many keys for each byte as the one that was sampled.
    let sizes = sets.iter().chain([&*printed]).map(estimate::volume);
    let bytes = sizes.map(|size| Some(size? as f64)).sum::<Option<f64>>();
    let sampled_bytes = size(printed).min(size(&sets[0])).max(1) as f64;
    let volume = expected
        .zip(bytes)
        .map(|(keys, bytes)| (keys as f64 * USUAL_TAGGED_KEY * bytes / sampled_bytes) as u64);
    let (grouper, longest) = (
        Grouper::new(context, spare - sieve_memory, Spilling::ByRange, volume)?,
        AtomicUsize::new(TAG),
    );

    let add = |keys: &mut KeyScan, sieving, tag| {
        let tagger = || {
            let text = Pages::new(&context.budget, Tagger::MEMORY)?;
            Ok(Tagger {
                sieve: &sieve,
                sieving,
                tag,
                longest: &longest,
                text,
                keys: Vec::new(),
                admitted: vec![0; BATCH_SIZE],
            })
        };
        let pass = match tag {
            Tag::Set(_) => KeyPass::new("group", ReadMode::LAST),
            Tag::RecordFrom(_) => {
                keys.input.expect_another_pass();
                KeyPass::new("group", ReadMode::Repeatable).numbered()
            }
        };
        keys.scan(pass, group_sinks(&grouper, context.per_thread(tagger)?)?)
    };
    let records = Tag::RecordFrom(sets.len() as u64);
    if printed_is_smallest {
        add(printed, Sieving::Fill, records)?;
    }
    for (number, mut set) in sets.drain(..).enumerate() {
        let sieving =
            if number == 0 && !printed_is_smallest { Sieving::Fill } else { Sieving::Test };
        add(&mut set, sieving, Tag::Set(number as u64))?;
    }
    if !printed_is_smallest {
        // The repeats of a key that is in no set must be found too.
        let wants_all = spec.unique && !spec.intersects;
        add(printed, if wants_all { Sieving::Ignore } else { Sieving::Test }, records)?;
    }
    drop(sieve);
    Ok((grouper.finish()?, longest.into_inner()))
}

/// What follows each key of an operand.
#[derive(Clone, Copy)]
enum Tag {
    /// The tag is this number of the key's set.
    Set(u64),
    /// The tag is this base plus the number of the key's record.
    RecordFrom(u64),
}

/// One thread's mapper, which puts a tag after each key that may matter.
struct Tagger<'a> {
    sieve: &'a NarrowSieve,
    sieving: Sieving,
    tag: Tag,
    /// The length of the longest tagged key of any thread.
    longest: &'a AtomicUsize,
    text: Pages,
    keys: Vec<HashedKey>,
    admitted: Vec<usize>,
}

impl Tagger<'_> {
    const MEMORY: usize = BATCH_BYTES + COPY_SLACK;
}

impl Mapper<()> for Tagger<'_> {
    fn map(&mut self, batch: Batch, out: &mut GroupInput<()>) -> Result<()> {
        let Self { sieve, text, keys, admitted, .. } = self;
        let mut count = 0;
        let mut admit = |index, may_matter| {
            admitted[count] = index;
            count += usize::from(may_matter);
        };
        if self.sieving == Sieving::Test {
            sieve.test(batch.keys, 1, admit);
        } else {
            (0..batch.keys.len()).for_each(|index| admit(index, true));
        }
        if self.sieving == Sieving::Fill {
            sieve.add(batch.keys, 1);
        }
        let tag = |index| match self.tag {
            Tag::Set(number) => number,
            Tag::RecordFrom(first) => first + batch.records.number(index),
        };

        let (mut filled, mut longest) = (0, 0);
        keys.clear();
        for &index in &admitted[..count] {
            let (key, tag) = (batch.keys[index], tag(index));
            let prefix = tagged::prefix(&key);
            let parts: [&[u8]; 3] = [&prefix, key.bytes(batch.text), &tag.to_be_bytes()];
            let length = parts.iter().map(|part| part.len()).sum();
            longest = longest.max(length);
            if length > BATCH_BYTES {
                out.grouper.add_long(&parts, key.hash, ())?;
                continue;
            }
            if filled + length > BATCH_BYTES {
                out.add(text, keys, |_, _| ())?;
                keys.clear();
                filled = 0;
            }
            let hash = key.hash ^ tag.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> u32::BITS;
            keys.push(HashedKey { start: filled as u32, length: length as u32, hash });
            let room = &mut text[filled..];
            room[..PREFIX].copy_from_slice(&prefix);
            copy_start(&mut room[PREFIX..], &batch.text[key.start as usize..], key.length as usize);
            room[length - TAG..length].copy_from_slice(&tag.to_be_bytes());
            filled += length;
        }
        if longest > self.longest.load(Relaxed) {
            self.longest.fetch_max(longest, Relaxed);
        }
        out.add(text, keys, |_, _| ())
    }
}
