//! Range partitions as one ascending sequence. A cursor sorts each partition in memory when it gets there.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::radix::{self, MOST_REFILLS, OFFSET_BITS, RadixItem};
use super::splitters::LONGEST_SPLITTER;
use super::{Partition, entry, reaches_the_disk};
use crate::context::Context;
use crate::error::Result;
use crate::run::bytes::common_prefix;
use crate::run::index::Fence;
use crate::run::{Cursor, CursorEntry, Freeing, Sequence, SequenceStats, Value};
use crate::sys::memory::budget::Lease;
use crate::sys::memory::pages::Pages;
use crate::sys::simd::cpu::{CACHE_LINE, prefetch};
use crate::sys::thread::monitor::Monitor;

/// The number of entries ahead that a cursor prefetches.
const LOOKAHEAD: usize = 12;

/// A partition of the keys from `least` up to the `least` of the next.
pub struct RangePartition {
    pub least: Box<[u8]>,
    pub partition: Partition,
}

impl RangePartition {
    /// The limit on the bytes of a partition that is sorted, since its offsets must fit in the items.
    pub const MOST_BYTES: u64 = 1 << OFFSET_BITS;

    /// Estimates the memory to sort `length` bytes of keys whose mean length is `mean_key`.
    pub fn expected_memory(length: u64, mean_key: usize) -> f64 {
        length as f64 * (1.0 + (2 * size_of::<RadixItem>()) as f64 / mean_key.max(1) as f64)
    }

    /// Whether a cursor can sort the partition within `memory`.
    pub fn fits(&self, memory: u64) -> bool {
        self.sort_memory() <= memory && self.partition.bytes() < Self::MOST_BYTES
    }

    /// Returns the memory that a cursor needs to sort this partition.
    pub fn sort_memory(&self) -> u64 {
        padded(self.partition.bytes())
            + 2 * self.partition.entries() * size_of::<RadixItem>() as u64
    }
}

fn padded(bytes: u64) -> u64 {
    (bytes + CACHE_LINE as u64).next_multiple_of(CACHE_LINE as u64)
}

#[derive(Clone)]
pub struct SortedPartitions(Arc<PartitionList>);

struct PartitionList {
    /// The partitions in ascending order. None is empty.
    ranges: Vec<RangePartition>,
    shape: SequenceStats,
    /// How many partitions ahead of the one that is loaded the kernel is asked to read, if they may not be cached.
    read_ahead: Option<usize>,
    /// How many of the partitions have been freed.
    freed: AtomicUsize,
    _ranges: Lease,
}

impl SortedPartitions {
    pub fn new(context: &Context, ranges: Vec<RangePartition>) -> Result<Self> {
        let partitions = || ranges.iter().map(|range| &range.partition);
        let (bytes, entries) =
            (partitions().map(Partition::bytes).sum(), partitions().map(Partition::entries).sum());
        let shape = SequenceStats {
            entries,
            key_bytes: bytes - entries,
            fences: ranges.len() as u64,
            stored_bytes: bytes,
            reader_memory: ranges.iter().map(RangePartition::sort_memory).max().unwrap_or(1)
                as usize,
            has_exact_fences: true,
        };
        let _ranges = context.budget.lease_for_heap(partitions().map(Partition::memory).sum())?;
        Ok(Self(Arc::new(PartitionList {
            ranges,
            shape,
            read_ahead: reaches_the_disk(bytes).then_some(context.threads),
            freed: 0.into(),
            _ranges,
        })))
    }
}

impl<V: Value> Sequence<V> for SortedPartitions {
    fn shape(&self) -> SequenceStats {
        self.0.shape
    }

    fn fence(&self, number: u64) -> Result<Fence> {
        Ok(Fence::new(0, &[&self.0.ranges[number as usize].least]))
    }

    fn open(&self, context: &Context) -> Result<Box<dyn Cursor<V>>> {
        let buffer = Pages::new(&context.budget, self.0.shape.reader_memory)?;
        buffer.prefer_huge_pages();
        Ok(Box::new(PartitionCursor {
            list: self.0.clone(),
            monitor: context.monitor.clone(),
            buffer,
            loaded: None,
            text_length: 0,
            ranks: 0..0,
            wanted: 0..self.0.ranges.len(),
            key: 0..0,
            frees_always: false,
        }))
    }
}

struct PartitionCursor {
    list: Arc<PartitionList>,
    monitor: Arc<Monitor>,
    /// The entries of the loaded partition, then from `text_length` on their items in order, and then scratch.
    buffer: Pages,
    loaded: Option<usize>,
    text_length: usize,
    /// The ranks of the entries that have not been returned yet.
    ranks: Range<usize>,
    /// The partitions that are still to be loaded.
    wanted: Range<usize>,
    key: Range<usize>,
    frees_always: bool,
}

impl PartitionCursor {
    #[inline(never)]
    fn load<V: Value>(&mut self, number: usize) -> Result<()> {
        let RangePartition { least, partition } = &self.list.ranges[number];
        let (length, count) = (partition.bytes() as usize, partition.entries() as usize);
        (self.ranks, self.wanted.start) = (0..count, number + 1);
        if self.loaded == Some(number) {
            return Ok(());
        }
        if let Some(later) =
            self.list.read_ahead.and_then(|ahead| self.list.ranges.get(number + ahead))
        {
            later.partition.read_ahead();
        }
        self.text_length = padded(length as u64) as usize;
        let (text, items) = self.buffer.split_at_mut(self.text_length);
        let items = &mut items[..2 * count * size_of::<RadixItem>()];
        let (items, scratch) = bytemuck::cast_slice_mut::<_, RadixItem>(items).split_at_mut(count);
        let (mut at, mut unfilled) = (0, items.iter_mut());
        for stripe in &partition.stripes {
            let end = at + stripe.reader()(&mut text[at..][..stripe.bytes as usize])?;
            for item in unfilled.by_ref().take(stripe.entries as usize) {
                *item = at as RadixItem;
                (_, _, at) = entry::decode::<V>(text, at, end).ok_or_else(|| stripe.damaged())?;
            }
        }
        let shared =
            self.list.ranges.get(number + 1).map_or(0, |next| common_prefix(least, &next.least));
        radix::sort(text, items, scratch, shared, MOST_REFILLS);
        self.loaded = Some(number);
        if self.frees_always {
            self.free_before(number + 1);
        }
        self.monitor.advance(length)
    }

    /// Moves to the next key, and returns the combined value of its entries.
    #[inline(always)]
    fn step<V: Value>(&mut self) -> Result<Option<V>> {
        if self.ranks.is_empty() {
            if self.wanted.is_empty() {
                return Ok(None);
            }
            self.load::<V>(self.wanted.start)?;
        }
        let ((text, items), mut rank) = (self.parts(), self.ranks.start);
        let (key, mut value) = entry::decode_checked::<V>(text, radix::offset(items[rank]));
        loop {
            if let Some(&later) = items.get(rank + LOOKAHEAD) {
                prefetch(text, radix::offset(later));
                prefetch(text, radix::offset(later) + key.len());
            }
            rank += 1;
            let Some(&repeat) = items.get(rank).filter(|&&item| radix::is_repeat(item)) else {
                break;
            };
            value.combine(entry::decode_checked(text, radix::offset(repeat)).1);
        }
        (self.ranks.start, self.key) = (rank, key);
        Ok(Some(value))
    }

    #[inline(always)]
    fn parts(&self) -> (&[u8], &[RadixItem]) {
        let (text, items) = self.buffer.split_at(self.text_length);
        (text, bytemuck::cast_slice(&items[..self.ranks.end * size_of::<RadixItem>()]))
    }

    fn free_before(&self, end: usize) {
        let start = self.list.freed.fetch_max(end, Relaxed).min(end);
        self.list.ranges[start..end].iter().for_each(|range| range.partition.free());
    }
}

impl<V: Value> Cursor<V> for PartitionCursor {
    fn advance(&mut self) -> Result<Option<CursorEntry<'_, V>>> {
        let previous = self.key.clone();
        // A splitter lies between the keys of two partitions, so they share less than its length.
        let copy: Option<Vec<u8>> = self.ranks.is_empty().then(|| {
            self.buffer[previous.clone()].iter().take(LONGEST_SPLITTER).copied().collect()
        });
        let Some(value) = self.step()? else { return Ok(None) };
        let key = &self.buffer[self.key.clone()];
        let shared = common_prefix(copy.as_deref().unwrap_or_else(|| &self.buffer[previous]), key);
        Ok(Some(CursorEntry::new(key, shared, value)))
    }

    fn advance_alone(&mut self) -> Result<Option<(&[u8], V)>> {
        Ok(self.step()?.map(|value| (&self.buffer[self.key.clone()], value)))
    }

    fn stop_before(&mut self, end: Option<&[u8]>) -> bool {
        let ranges = &self.list.ranges;
        self.wanted.end = ranges.partition_point(|range| end.is_none_or(|end| *range.least < *end));
        ranges.get(self.wanted.end).map(|next| &*next.least) == end
    }

    fn seek(&mut self, target: &[u8]) -> Result<Option<V>> {
        let number =
            self.list.ranges.partition_point(|range| *range.least <= *target).saturating_sub(1);
        (self.ranks, self.wanted.start, self.key) = (0..0, number, 0..0);
        if !self.wanted.is_empty() {
            self.load::<V>(number)?;
            let (text, items) = self.parts();
            self.ranks.start = items
                .partition_point(|&item| text[entry::key_at(text, radix::offset(item))] < *target);
        }
        self.step()
    }

    #[inline]
    fn key(&self) -> &[u8] {
        &self.buffer[self.key.clone()]
    }

    fn free_behind(&mut self, freeing: Freeing) {
        self.frees_always = freeing == Freeing::FromNowOn;
        self.free_before(self.loaded.unwrap_or(0));
    }
}
