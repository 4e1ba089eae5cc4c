//! The plan for a right input that does not fit, which takes two sorts and reads the left input twice.
//!
//! The first sort puts the right records of each key just before the positions of its left ones. Each such position then
//! becomes a *pair* with the [list](super::lists) of its partners, and the second sort puts the pairs in the order of the
//! left input. The left records themselves are never sorted.

use super::PartnerLoader;
use super::lists::{LONGEST_LIST, ListBuilder, StoredLists};
use super::printer::{JoinPrinter, PartnerSource, RowWriter};
use crate::context::Context;
use crate::error::Result;
use crate::exec::filter::FilterOutputs;
use crate::exec::scan::{KeyPass, KeyScan, estimate};
use crate::exec::sorter::{Resort, RunBuilder, TaggedReader, Verbatim};
use crate::format::{Block, PADDING, Record};
use crate::input::{BlockPlace, ReadMode};
use crate::key::Batch;
use crate::key::tagged::{self, TaggedEntry};
use crate::run::Merge;
use crate::store::checked_spill::CheckedSpill;
use crate::sys::memory::pages::Pages;
use crate::sys::thread::turns::Turns;

/// The tag that says, before a key's right records, that it has left ones. It is there only if that matters.
const HAS_LEFT: u64 = 0;
/// The tag of a left record is this plus its position, and so is above that of any right one. Among the pairs, the right
/// records without a partner come last in the same way.
const LATER: u64 = 1 << 63;
/// The length of a tagged key, as a guess for the number of partitions.
const USUAL_TAGGED_KEY: u64 = 32;
/// A thread's copy of a pair starts with its position and the length of its list.
const PAIR_HEAD: usize = 2 * size_of::<u64>();

/// About how many bytes each of the two sorts gets, if that can be told.
pub struct SortVolumes {
    pub entries: Option<u64>,
    pub pairs: Option<u64>,
}

pub fn volume(left: &KeyScan, right: &KeyScan) -> Result<SortVolumes> {
    let (Some(lefts), Some(rights)) = (estimate::key_count(left)?, estimate::key_count(right)?)
    else {
        return Ok(SortVolumes { entries: None, pairs: None });
    };
    let bytes = right.input.stored_bytes();
    Ok(SortVolumes {
        entries: Some(bytes + (lefts + rights) * USUAL_TAGGED_KEY),
        pairs: Some(lefts.saturating_mul(bytes / rights.max(1) + tagged::TAG as u64)),
    })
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
            let tag = LATER + records.position + u64::from(records.start(index, key));
            for tag in [tag, HAS_LEFT].iter().take(1 + usize::from(loader.keeps_keyless)) {
                let parts = [&tagged::prefix(key), key.bytes(text), &tag.to_be_bytes()];
                builder.add_parts(loader.context, &Verbatim, parts)?;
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
    let longest = builders.iter().map(RunBuilder::longest).max().unwrap_or(0);
    let spills = context.per_thread(|| Ok(CheckedSpill::new(&context.temp)))?;
    let matchers = (0..spills.len()).map(|own| Matcher {
        context,
        keeps_all,
        has_left: false,
        list: ListBuilder::new(&spills, own),
    });
    let pairs = resort.run(context, &Verbatim, builders, matchers)?;

    let lists_memory = longest + context.threads * PairReader::memory(context);
    let reserved = left.pass_memory() + printer.stream.memory() + lists_memory;
    let merge =
        RunBuilder::finish_leaving(context, &Verbatim, pairs, reserved)?.sorted.into_merge()?;
    context.monitor.note_plan("pairs", "the partners did not fit in memory");
    let (lists, turns) = (
        StoredLists::new(context, spills, longest)?,
        Turns::new(&context.monitor, PairFeed::new(merge)?),
    );
    printer.print_left(
        &mut left,
        context.per_thread(|| PairReader::new(context, &turns, &lists))?,
        outputs,
    )?;
    let (mut feed, mut scratch) = (turns.into_inner(), Pages::new(&context.budget, LONGEST_LIST)?);
    printer.print_right(outputs, |row| {
        while let Some((_, list)) = feed.peek() {
            lists.give(Record { padded: list, length: list.len() }, &mut scratch, row)?;
            feed.advance()?;
        }
        Ok(())
    })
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
            list => {
                pairs.add_parts(self.context, &Verbatim, [&(entry.tag ^ LATER).to_be_bytes(), list])
            }
        }
    }
}

/// The sorted pairs, which threads take in turn.
struct PairFeed {
    merge: Merge<u64>,
    has_ended: bool,
}

impl PairFeed {
    fn new(mut merge: Merge<u64>) -> Result<Self> {
        Ok(Self { has_ended: merge.next()?.is_none(), merge })
    }

    /// Returns the position and the list of the next pair.
    #[inline(always)]
    fn peek(&self) -> Option<(u64, &[u8])> {
        let (position, list) = (!self.has_ended).then(|| self.merge.key())?.split_first_chunk()?;
        Some((u64::from_be_bytes(*position), list))
    }

    #[inline(always)]
    fn advance(&mut self) -> Result<()> {
        self.merge.next().map(|next| self.has_ended = next.is_none())
    }
}

/// Copies the pairs of one thread's block out of the feed, so that the next thread need not wait while they are printed.
struct PairReader<'a> {
    turns: &'a Turns<'a, PairFeed>,
    lists: &'a StoredLists,
    copies: Pages,
    /// The part of `copies` that is still to be printed.
    start: usize,
    end: usize,
    /// The number of the block and the position of its end, until all its pairs are copied.
    pending: Option<[u64; 2]>,
    scratch: Pages,
}

impl<'a> PairReader<'a> {
    fn memory(context: &Context) -> usize {
        Self::copies_size(context) + LONGEST_LIST
    }

    fn copies_size(context: &Context) -> usize {
        2 * context.tuning.block_size + PAIR_HEAD + LONGEST_LIST + PADDING
    }

    fn new(
        context: &Context,
        turns: &'a Turns<'a, PairFeed>,
        lists: &'a StoredLists,
    ) -> Result<Self> {
        let (copies, scratch) = (
            Pages::new(&context.budget, Self::copies_size(context))?,
            Pages::new(&context.budget, LONGEST_LIST)?,
        );
        Ok(Self { turns, lists, copies, start: 0, end: 0, pending: None, scratch })
    }

    /// Replaces the copies with as many of the block's next pairs as fit.
    #[inline(never)]
    fn refill(&mut self) -> Result<()> {
        let Some([block, block_end]) = self.pending else { return Ok(()) };
        let mut feed = self.turns.take(block)?;
        (self.start, self.end) = (0, 0);
        while let Some((position, list)) = feed.peek().filter(|&(position, _)| position < block_end)
        {
            let Some(room) = self.copies.get_mut(self.end..self.end + PAIR_HEAD + list.len())
            else {
                return Ok(());
            };
            room[..PAIR_HEAD].copy_from_slice(bytemuck::bytes_of(&[position, list.len() as u64]));
            room[PAIR_HEAD..].copy_from_slice(list);
            self.end += room.len();
            feed.advance()?;
        }
        self.pending = None;
        feed.pass();
        Ok(())
    }
}

impl PartnerSource for PairReader<'_> {
    fn begin_block(&mut self, block: Block, place: &BlockPlace) -> Result<()> {
        self.pending = Some([place.number, place.origin.position + block.length as u64]);
        self.refill()
    }

    #[inline(always)]
    fn give(&mut self, _: usize, position: u64, row: &mut RowWriter) -> Result<()> {
        let Some(head) = self.copies[self.start..self.end].first_chunk::<PAIR_HEAD>() else {
            return Ok(());
        };
        let [next, length]: [u64; 2] = bytemuck::pod_read_unaligned(head);
        if next != position {
            return Ok(());
        }
        let list =
            Record { padded: &self.copies[self.start + PAIR_HEAD..], length: length as usize };
        self.lists.give(list, &mut self.scratch, row)?;
        self.start += PAIR_HEAD + length as usize;
        if self.start == self.end { self.refill() } else { Ok(()) }
    }

    fn end_block(&mut self, place: &BlockPlace) -> Result<()> {
        // A pair is left over only if no record starts at its position any more.
        if self.start < self.end { Err(place.origin.name.changed()) } else { Ok(()) }
    }
}
