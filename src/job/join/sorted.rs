//! The plan for a right input that does not fit, which takes two sorts and reads the left input twice.
//!
//! The first sort puts the right records of each key just before the positions of its left ones. Each such position then
//! becomes a *pair* with the [list](super::lists) of its partners, and the second sort puts the pairs in the order of the
//! left input. The left records themselves are never sorted.

use std::ops::ControlFlow;

use super::PartnerLoader;
use super::lists::{LONGEST_LIST, ListBuilder, ListSpills, StoredLists};
use super::pairs::{PairQueue, PairReader};
use super::printer::JoinPrinter;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::filter::FilterOutputs;
use crate::exec::scan::{KeyPass, KeyScan, estimate};
use crate::exec::sorter::{Resort, RunBuilder, TaggedReader, Verbatim};
use crate::format::Record;
use crate::input::ReadMode;
use crate::key::Batch;
use crate::key::tagged::{self, TaggedEntry};
use crate::sys::MIB;
use crate::sys::memory::pages::Pages;
use crate::sys::thread::turns::Turns;

/// The tag of an entry that sorts before a key's right records and says that the key has left ones. Only a full join
/// adds it.
const HAS_LEFT: u64 = 0;
/// The tag of a left record is this plus its position, and so is above that of any right one. Among the pairs, the right
/// records without a partner come last in the same way.
const LATER: u64 = 1 << 63;
/// A sample of this size is enough to tell how long records and keys are.
const SAMPLE: u64 = 2 * MIB as u64;
/// The memory that the merge of the pairs gets whatever else is needed.
const LEAST_MERGE: usize = MIB;
/// An input of at most one part in this many of the memory fits there, unless its records are very short.
const PARTS_PER_SMALL_INPUT: u64 = 8;

/// About how many bytes each of the two sorts gets, if that can be told.
#[derive(Default)]
pub struct SortVolumes {
    pub entries: Option<u64>,
    pub pairs: Option<u64>,
}

/// Samples both inputs, unless `right` will most likely fit in `memory`.
pub fn volume(left: &KeyScan, right: &KeyScan, memory: usize) -> Result<SortVolumes> {
    let is_small = |bytes| bytes < memory as u64 / PARTS_PER_SMALL_INPUT;
    if left.input.length().is_none() || right.input.length().is_none_or(is_small) {
        return Ok(SortVolumes::default());
    }
    let ([lefts, left_bytes], [rights, right_bytes]) = (tagged_keys(left)?, tagged_keys(right)?);
    let records = right.input.stored_bytes() as f64;
    Ok(SortVolumes {
        entries: Some((left_bytes + right_bytes + records) as u64),
        pairs: Some((lefts * (records / rights.max(1.0) + tagged::TAG as f64)) as u64),
    })
}

/// Estimates how many keys an input has, and how many bytes they take with their tags.
fn tagged_keys(keys: &KeyScan) -> Result<[f64; 2]> {
    let (mut count, mut bytes) = (0, 0);
    let sampled = estimate::sample(keys, SAMPLE, &mut |_, batch| {
        count += batch.keys.len();
        bytes += batch
            .keys
            .iter()
            .map(|key| tagged::PREFIX + key.length as usize + tagged::TAG)
            .sum::<usize>();
        ControlFlow::Continue(())
    })?;
    let scale = keys.input.stored_bytes() as f64 / sampled.max(1) as f64;
    Ok([count, bytes].map(|in_sample| in_sample as f64 * scale))
}

/// Adds the rest of the right records to the first sort, and then the keys of the left ones.
pub fn add_entries(
    loader: &PartnerLoader,
    mut builders: Vec<RunBuilder>,
    left: &mut KeyScan,
    mut right: KeyScan,
) -> Result<Vec<RunBuilder>> {
    let sinks = builders.iter_mut().map(|it| Box::new(|batch: Batch| loader.add(it, batch)) as _);
    right.scan(KeyPass::new("group", ReadMode::LAST), sinks.collect())?;
    drop(right);
    let add = |builder: &mut RunBuilder, Batch { text, keys, records, .. }: Batch| {
        for (index, key) in keys.iter().enumerate() {
            let tag = LATER + records.position_of(index, key);
            for &tag in [tag, HAS_LEFT].iter().take(1 + usize::from(loader.keeps_keyless)) {
                builder.add_tagged(loader.context, &Verbatim, key, text, tag, Record::of(&[]))?;
            }
        }
        builder.note_growth();
        Ok(())
    };
    let sinks = builders.iter_mut().map(|it| Box::new(|batch: Batch| add(it, batch)) as _);
    left.input.expect_another_pass();
    left.scan(KeyPass::new("group", ReadMode::Repeatable), sinks.collect())?;
    Ok(builders)
}

/// Finishes the first sort, makes the second, and prints.
pub fn match_and_print(
    printer: JoinPrinter,
    builders: Vec<RunBuilder>,
    resort: Resort,
    mut left: KeyScan,
    outputs: &mut FilterOutputs,
) -> Result<()> {
    let (context, keeps_all) = (printer.stream.context, printer.keeps_all);
    let (spills, most_reserved) =
        (ListSpills::new(context)?, resort.memory.saturating_sub(LEAST_MERGE));
    let matchers = (0..context.threads).map(|own| Matcher {
        context,
        keeps_all,
        has_left: false,
        list: ListBuilder::new(&spills, own),
    });
    let pairs = resort.run(context, &Verbatim, builders, matchers)?;

    let beside_pass = printer.stream.memory() + spills.reader_memory() + PairQueue::memory(context);
    let reserved = (left.pass_memory() + beside_pass).min(most_reserved);
    let merge =
        RunBuilder::finish_leaving(context, &Verbatim, pairs, reserved)?.sorted.into_merge()?;
    context.monitor.note_plan("pairs", "the partners did not fit in memory");
    // Under a low cap, a very long partner leaves less memory for the longest left record.
    let former_limit = left.context.record_limit;
    if left.spare_memory() < beside_pass {
        left.make_room(beside_pass)?;
    }
    let (queue, first) =
        PairQueue::new(context, merge, left.spare_memory().saturating_sub(beside_pass))?;
    let (lists, turns) = (StoredLists::new(context, spills)?, Turns::new(&context.monitor, first));
    let readers = context.per_thread(|| PairReader::new(context, &queue, &turns, &lists))?;
    printer.print_left(&mut left, readers, outputs).map_err(|error| match error.kind() {
        // A key that fitted only in the first pass is missing from this one, which looks like a change.
        ErrorKind::Changed if left.context.record_limit < former_limit => key_too_long(context),
        _ => error,
    })?;
    let mut scratch = Pages::new(&context.budget, LONGEST_LIST)?;
    printer.print_right(outputs, |row| {
        queue.drain(turns.into_inner(), |list| lists.give(list, &mut scratch, row))
    })
}

fn key_too_long(context: &Context) -> Error {
    let message = format!(
        "cannot join: a key is over the limit that remains beside the longest partner; {}",
        context.advise_cap(2 * context.usable_cap)
    );
    Error::new(ErrorKind::Memory, message)
}

/// Turns the entries of the first sort into pairs, on one thread.
struct Matcher<'a> {
    context: &'a Context,
    keeps_all: bool,
    has_left: bool,
    list: ListBuilder<'a>,
}

impl TaggedReader for Matcher<'_> {
    #[inline(always)]
    fn read(&mut self, entry: TaggedEntry, starts_key: bool, pairs: &mut RunBuilder) -> Result<()> {
        if starts_key {
            self.list.clear();
            self.has_left = entry.tag == HAS_LEFT;
        }
        match entry.tag {
            HAS_LEFT => return Ok(()),
            LATER.. => {}
            _ if self.has_left || !self.keeps_all => return self.list.push(entry.payload),
            _ => {
                self.list.clear();
                self.list.push(entry.payload)?;
            }
        }
        match self.list.copy()? {
            [] => Ok(()),
            list => pairs.add_parts(
                self.context,
                &Verbatim,
                [&(entry.tag ^ LATER).to_be_bytes()],
                Record::of(list),
            ),
        }
    }
}
