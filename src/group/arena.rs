//! Entries and their index in one buffer of fixed size.
//!
//! ```text
//! | entry entry entry … →              ← index |
//! entry = value  hash:u32  length:u32  key  padding to 8 bytes
//! ```
//!
//! The index is a table's slots while it fills, and the sorted order afterwards. So nothing is
//! allocated per key, nothing doubles near the cap, and a full arena can always be sorted.

use std::marker::PhantomData;

use super::sort;
use super::sorted_arena::ArenaCursor;
use crate::context::Context;
use crate::error::Result;
use crate::run::bytes::{copy_start, same_start};
use crate::run::{RunSet, Value};
use crate::sys::memory::pages::{HUGE_PAGE, Pages};
use crate::sys::simd::cpu::{CACHE_LINE, prefetch};

pub const ALIGNMENT: usize = 8;
/// The bytes of index for each entry: one sort item, or two hash table slots.
pub const INDEX_PER_ENTRY: usize = size_of::<sort::SortItem>();
/// The size of an entry whose key is about as short as a word or a number.
const SHORT_ENTRY: usize = 48;
const SMALLEST: usize = 128;
const LARGEST: u64 = (u32::MAX as u64 - 1) * ALIGNMENT as u64;

/// An entry's offset, in units of [`ALIGNMENT`].
pub type Address = u32;

pub struct ArenaEntry<'a, V> {
    pub address: Address,
    pub value: V,
    pub hash: u32,
    pub key: &'a [u8],
}

impl<'a, V: Value> ArenaEntry<'a, V> {
    pub const HEADER: usize = size_of::<V>() + 2 * size_of::<u32>();

    #[inline(always)]
    pub fn at(entries: &'a [u8], address: Address) -> Self {
        let (header, rest) = entries[address as usize * ALIGNMENT..].split_at(Self::HEADER);
        let (value, fields) = header.split_at(size_of::<V>());
        let [hash, length]: [u32; 2] = bytemuck::pod_read_unaligned(fields);
        Self {
            address,
            value: bytemuck::pod_read_unaligned(value),
            hash,
            key: &rest[..length as usize],
        }
    }

    /// Writes a header at the start of `room`, and returns the bytes after it, where the key belongs.
    #[inline(always)]
    fn start(room: &mut [u8], length: usize, hash: u32, value: V) -> &mut [u8] {
        let (header, rest) = room.split_at_mut(Self::HEADER);
        header[..size_of::<V>()].copy_from_slice(bytemuck::bytes_of(&value));
        header[size_of::<V>()..].copy_from_slice(bytemuck::bytes_of(&[hash, length as u32]));
        rest
    }

    /// Combines `value` into the entry at `address` if its key is `text[..length]`, and returns whether it is.
    #[inline(always)]
    pub(super) fn combine(
        entries: &mut [u8],
        address: Address,
        text: &[u8],
        length: usize,
        value: V,
    ) -> bool {
        let (header, key) = entries[address as usize * ALIGNMENT..].split_at_mut(Self::HEADER);
        let (stored, fields) = header.split_at_mut(size_of::<V>());
        let [_, stored_length]: [u32; 2] = bytemuck::pod_read_unaligned(fields);
        let is_equal = stored_length as usize == length && same_start(key, text, length);
        if is_equal {
            let mut combined: V = bytemuck::pod_read_unaligned(stored);
            combined.combine(value);
            stored.copy_from_slice(bytemuck::bytes_of(&combined));
        }
        is_equal
    }

    #[inline(always)]
    pub(super) fn set_hash(entries: &mut [u8], address: Address, hash: u32) {
        let start = address as usize * ALIGNMENT + size_of::<V>();
        entries[start..start + size_of::<u32>()].copy_from_slice(&hash.to_ne_bytes());
    }

    /// Returns the offset of the key in the arena's entries.
    #[inline(always)]
    pub fn key_offset(&self) -> usize {
        self.address as usize * ALIGNMENT + Self::HEADER
    }

    #[inline(always)]
    pub fn size(key_length: usize) -> usize {
        (Self::HEADER + key_length).next_multiple_of(ALIGNMENT)
    }

    /// Iterates over `entries` in the order in which they were added.
    pub fn all(entries: &'a [u8]) -> impl Iterator<Item = Self> {
        let mut offset = 0;
        std::iter::from_fn(move || {
            let entry = (offset < entries.len())
                .then(|| Self::at(entries, (offset / ALIGNMENT) as Address))?;
            offset += Self::size(entry.key.len());
            // Each step waits for a length, so the processor does not read ahead by itself.
            prefetch(entries, offset + 16 * CACHE_LINE);
            prefetch(entries, offset + 17 * CACHE_LINE);
            Some(entry)
        })
    }
}

/// Starts loading an entry's header and a key of a usual length.
#[inline(always)]
pub fn prefetch_entry(entries: &[u8], address: Address) {
    prefetch(entries, address as usize * ALIGNMENT);
    prefetch(entries, address as usize * ALIGNMENT + CACHE_LINE);
}

/// The entries of an arena and the space after them. Its few fields can stay in registers.
pub(super) struct ArenaFiller<'a, V> {
    pub bytes: &'a mut [u8],
    used: usize,
    /// How many more entries the index can hold.
    free: usize,
    values: PhantomData<V>,
}

impl<V: Value> ArenaFiller<'_, V> {
    /// Adds an entry like [`Arena::push`].
    #[inline(always)]
    pub fn push(&mut self, text: &[u8], length: usize, hash: u32, value: V) -> Option<Address> {
        let (start, size) = (self.used, ArenaEntry::<V>::size(length));
        let room =
            self.bytes.get_mut(start..).filter(|room| size <= room.len() && self.free > 0)?;
        copy_start(ArenaEntry::start(room, length, hash, value), text, length);
        (self.used, self.free) = (start + size, self.free - 1);
        Some((start / ALIGNMENT) as Address)
    }
}

pub struct Arena<V> {
    pages: Pages,
    /// `pages[..used]` holds `count` whole entries.
    used: usize,
    count: usize,
    /// The most bytes that have been touched at the front and at the back of `pages`.
    touched: [usize; 2],
    values: PhantomData<V>,
}

impl<V: Value> Arena<V> {
    pub fn new(context: &Context, memory: usize) -> Result<Self> {
        let size = memory.min(context.tuning.structure_limit).max(SMALLEST);
        let size = (size as u64).min(LARGEST) as usize / INDEX_PER_ENTRY * INDEX_PER_ENTRY;
        let pages = Pages::new(&context.budget, size)?;
        Ok(Self { pages, used: 0, count: 0, touched: [0; 2], values: PhantomData })
    }

    pub fn size(&self) -> usize {
        self.pages.len()
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Returns the bytes that the entries take, together with the smallest index that serves them.
    pub fn occupied(&self) -> usize {
        self.used + self.count * INDEX_PER_ENTRY
    }

    pub fn is_nearly_full(&self) -> bool {
        self.occupied() > self.size() / 8 * 7
    }

    /// Returns the total length of all keys, including their padding.
    pub(super) fn key_bytes(&self) -> usize {
        self.used - self.count * ArenaEntry::<V>::HEADER
    }

    pub fn entries(&self) -> &[u8] {
        &self.pages[..self.used]
    }

    /// Returns the entries, and the index sized for `capacity` entries.
    #[inline(always)]
    pub(super) fn split(&mut self, capacity: usize) -> (&mut [u8], &mut [u8]) {
        let index_start = self.size() - capacity * INDEX_PER_ENTRY;
        let (front, index) = self.pages.split_at_mut(index_start);
        (&mut front[..self.used], index)
    }

    #[inline(always)]
    pub(super) fn index(&self, capacity: usize) -> &[u8] {
        &self.pages[self.size() - capacity * INDEX_PER_ENTRY..]
    }

    /// Adds the key `text[..length]`, if that leaves space to index `capacity` entries. The copy is faster if `text`
    /// extends past the key.
    #[inline(always)]
    pub fn push(
        &mut self,
        capacity: usize,
        text: &[u8],
        length: usize,
        hash: u32,
        value: V,
    ) -> Option<Address> {
        let (address, room) = self.push_header(capacity, length, hash, value)?;
        copy_start(room, text, length);
        Some(address)
    }

    /// Lends the arena to a loop that adds many entries, together with an index sized for `capacity` of them.
    #[inline(always)]
    pub(super) fn fill<T>(
        &mut self,
        capacity: usize,
        work: impl FnOnce(&mut ArenaFiller<V>, &mut [u8]) -> T,
    ) -> T {
        let index_start = self.size() - capacity * INDEX_PER_ENTRY;
        let (bytes, index) = self.pages.split_at_mut(index_start);
        let mut filler = ArenaFiller {
            bytes,
            used: self.used,
            free: capacity - self.count,
            values: PhantomData,
        };
        let outcome = work(&mut filler, index);
        (self.used, self.count) = (filler.used, capacity - filler.free);
        outcome
    }

    /// Adds the concatenation of `parts` as one key, if it fits.
    pub fn push_joined(&mut self, parts: &[&[u8]], value: V) -> Option<Address> {
        let length = parts.iter().map(|part| part.len()).sum();
        let (address, mut room) = self.push_header(self.count + 1, length, 0, value)?;
        for part in parts {
            room.split_off_mut(..part.len())?.copy_from_slice(part);
        }
        Some(address)
    }

    /// Adds the key that `write` puts at the start of a buffer of at most `limit` bytes. `write` returns the key's
    /// length, which becomes the error if the key does not fit.
    #[inline(always)]
    pub fn push_written(
        &mut self,
        limit: usize,
        value: V,
        write: impl FnOnce(&mut [u8]) -> usize,
    ) -> Result<(), usize> {
        let (start, capacity) = (self.used + ArenaEntry::<V>::HEADER, self.count + 1);
        let end = self.size().saturating_sub(capacity * INDEX_PER_ENTRY).min(start + limit);
        let room = self.pages.get_mut(start..end).unwrap_or_default();
        match write(room) {
            length if length > room.len() => Err(length),
            length => self.push_header(capacity, length, 0, value).map(drop).ok_or(length),
        }
    }

    /// Starts an entry if it fits, and returns its address and the free bytes after its header, where the key belongs.
    #[inline(always)]
    fn push_header(
        &mut self,
        capacity: usize,
        length: usize,
        hash: u32,
        value: V,
    ) -> Option<(Address, &mut [u8])> {
        let (start, size) = (self.used, ArenaEntry::<V>::size(length));
        let index_start = self.size().checked_sub(capacity * INDEX_PER_ENTRY)?;
        if self.count >= capacity || start + size > index_start {
            return None;
        }
        self.used += size;
        self.count += 1;
        let room = ArenaEntry::start(&mut self.pages[start..index_start], length, hash, value);
        Some(((start / ALIGNMENT) as Address, room))
    }

    /// Records that the entries, and an index for `capacity` of them, are or will be resident.
    pub fn note_touched(&mut self, capacity: usize) {
        self.touched =
            [self.touched[0].max(self.used), self.touched[1].max(capacity * INDEX_PER_ENTRY)];
        // Huge pages are requested only now, so that a small input does not pay for zeroing them.
        if self.touched[0] + self.touched[1] > HUGE_PAGE {
            self.pages.prefer_huge_pages();
        }
    }

    /// Gives the memory that was never touched back to the budget. No entry may be added after.
    pub fn settle(&mut self) {
        self.note_touched(self.count);
        self.pages.settle(self.touched[0] + self.touched[1] + 2 * HUGE_PAGE);
    }

    pub fn clear(&mut self) {
        self.note_touched(0);
        (self.used, self.count) = (0, 0);
    }

    /// Keeps only the entries before the first one whose value `is_kept` rejects. The index is then out of date.
    pub(super) fn truncate(&mut self, is_kept: impl Fn(V) -> bool) {
        self.note_touched(0);
        let kept = ArenaEntry::<V>::all(self.entries()).take_while(|entry| is_kept(entry.value));
        (self.used, self.count) = kept.fold((0, 0), |(used, count), entry| {
            (used + ArenaEntry::<V>::size(entry.key.len()), count + 1)
        });
    }

    /// Overwrites the index with the order of the keys.
    pub fn sort(&mut self) {
        self.note_touched(self.count);
        self.sort_sample(usize::MAX);
    }

    /// Overwrites the index with the order of about `wanted` evenly spaced keys, and returns their number.
    pub(super) fn sort_sample(&mut self, wanted: usize) -> usize {
        let stride = (self.count / wanted).max(1);
        let size = self.count.div_ceil(stride);
        let (entries, index) = self.split(size);
        sort::sort::<V>(entries, stride, bytemuck::cast_slice_mut(index));
        size
    }

    /// Returns the entry at `rank` in a sample of `size` keys. Valid only straight after [`Self::sort_sample`].
    pub(super) fn sampled(&self, size: usize, rank: usize) -> ArenaEntry<'_, V> {
        ArenaEntry::at(self.entries(), sort::address(bytemuck::cast_slice(self.index(size))[rank]))
    }

    #[inline(always)]
    fn order(&self) -> &[sort::SortItem] {
        bytemuck::cast_slice(self.index(self.count))
    }

    /// Returns the entry at `rank` in key order, and prefetches a later entry. Valid only straight after [`Self::sort`].
    #[inline(always)]
    pub fn sorted(&self, rank: usize) -> ArenaEntry<'_, V> {
        let order = self.order();
        if let Some(&later) = order.get(rank + sort::LOOKAHEAD) {
            let (entries, start) = (self.entries(), sort::address(later) as usize * ALIGNMENT);
            prefetch(entries, start);
            prefetch(entries, start + SHORT_ENTRY - 1);
            if self.used > self.count * SHORT_ENTRY {
                (1..4).for_each(|line| prefetch(entries, start + line * CACHE_LINE));
            }
        }
        self.ranked(rank)
    }

    /// Returns the entry at `rank` like [`Self::sorted`], but prefetches nothing.
    #[inline(always)]
    pub(super) fn ranked(&self, rank: usize) -> ArenaEntry<'_, V> {
        ArenaEntry::at(self.entries(), sort::address(self.order()[rank]))
    }

    /// Returns the number of keys that are less than `key`. Valid only straight after [`Self::sort`].
    pub(super) fn rank_of(&self, key: &[u8]) -> usize {
        let key_of = |item| ArenaEntry::<V>::at(self.entries(), sort::address(item)).key;
        self.order().partition_point(|&item| key_of(item) < key)
    }

    /// Keeps the keys that `keeps` accepts. It gets each in order, with the one before. Valid only straight after
    /// [`Self::sort`].
    pub fn retain_sorted(&mut self, mut keeps: impl FnMut(&[u8], Option<&[u8]>) -> bool) {
        let (entries, index) = self.split(self.count);
        let (items, mut kept, mut previous): (&mut [sort::SortItem], _, _) =
            (bytemuck::cast_slice_mut(index), 0, None);
        for rank in 0..items.len() {
            let key = ArenaEntry::<V>::at(entries, sort::address(items[rank])).key;
            items[kept] = items[rank];
            kept += usize::from(keeps(key, previous.replace(key)));
        }
        self.keep_least(kept);
    }

    /// Drops all but the `count` least keys. Valid only straight after [`Self::sort`].
    pub fn keep_least(&mut self, count: usize) {
        let (entries, index) = self.split(self.count);
        let kept: &mut [sort::SortItem] = &mut bytemuck::cast_slice_mut(index)[..count];
        kept.sort_unstable_by_key(|&item| sort::address(item));
        let mut used = 0;
        for address in kept.iter().map(|&item| sort::address(item)) {
            let (start, size) = (
                address as usize * ALIGNMENT,
                ArenaEntry::<V>::size(ArenaEntry::<V>::at(entries, address).key.len()),
            );
            entries.copy_within(start..start + size, used);
            used += size;
        }
        (self.used, self.count) = (used, count);
    }

    /// Moves the entries to a new run of `run_set`, combining equal keys. Returns how many are distinct.
    pub fn spill(&mut self, context: &Context, run_set: &mut RunSet<V>) -> Result<usize> {
        self.spill_as(context, run_set, |value| value, |_| None)
    }

    /// Spills like [`Self::spill`], passing each value through `convert`. If `group_length` returns a length for a key,
    /// the later keys that share that many bytes with it count as equal to it.
    pub fn spill_as<W: Value>(
        &mut self,
        context: &Context,
        run_set: &mut RunSet<W>,
        convert: impl Fn(V) -> W,
        group_length: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<usize> {
        if self.count == 0 {
            return Ok(0);
        }
        self.sort();
        let mut distinct = 0;
        run_set.write_run(context, |writer| {
            let mut walk = ArenaCursor::default();
            while let Some((entry, shared, value)) = walk.next(self, &convert, &group_length) {
                let text = &self.pages[entry.key_offset()..];
                writer.push_sharing(text, entry.key.len(), shared, value)?;
                distinct += 1;
            }
            Ok(())
        })?;
        self.clear();
        Ok(distinct)
    }
}
