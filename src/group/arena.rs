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
use crate::error::Result;
use crate::run::{Cursor, Pile, Value, common_prefix};
use crate::system::context::Context;
use crate::system::cpu::prefetch;
use crate::system::pages::{HUGE_PAGE, Pages};

pub const ALIGNMENT: usize = 8;
/// One sort item, or two slots.
pub const INDEX_PER_ENTRY: usize = size_of::<sort::Item>();
const SMALLEST: usize = 128;
const LARGEST: u64 = (u32::MAX as u64 - 1) * ALIGNMENT as u64;

/// An entry's offset, in units of [`ALIGNMENT`].
pub type Address = u32;

pub struct Entry<'a, V> {
    pub address: Address,
    pub value: V,
    pub hash: u32,
    pub key: &'a [u8],
}

impl<'a, V: Value> Entry<'a, V> {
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

    #[inline(always)]
    pub fn size(key_length: usize) -> usize {
        (Self::HEADER + key_length).next_multiple_of(ALIGNMENT)
    }

    /// All of `entries`, in the order in which they were added.
    pub fn all(entries: &'a [u8]) -> impl Iterator<Item = Self> {
        let mut offset = 0;
        std::iter::from_fn(move || {
            let entry = (offset < entries.len())
                .then(|| Self::at(entries, (offset / ALIGNMENT) as Address))?;
            offset += Self::size(entry.key.len());
            Some(entry)
        })
    }
}

/// Starts loading an entry's header and a key of a usual length.
#[inline(always)]
pub fn prefetch_entry(entries: &[u8], address: Address) {
    prefetch(entries, address as usize * ALIGNMENT);
    prefetch(entries, address as usize * ALIGNMENT + 64);
}

pub struct Arena<V> {
    pages: Pages,
    /// `pages[..used]` holds `count` whole entries.
    used: usize,
    count: usize,
    /// The most that has been touched at the front and at the back.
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

    /// The bytes that the entries take, with the least index that serves them.
    pub fn occupied(&self) -> usize {
        self.used + self.count * INDEX_PER_ENTRY
    }

    pub fn entries(&self) -> &[u8] {
        &self.pages[..self.used]
    }

    /// The entries, and the index sized for `capacity` of them.
    #[inline(always)]
    pub(super) fn split(&mut self, capacity: usize) -> (&mut [u8], &mut [u8]) {
        let index_start = self.size() - capacity * INDEX_PER_ENTRY;
        let (front, index) = self.pages.split_at_mut(index_start);
        (&mut front[..self.used], index)
    }

    /// Adds the key that `parts` make, if that leaves room to index `capacity` entries.
    #[inline(always)]
    pub fn push(
        &mut self,
        capacity: usize,
        parts: &[&[u8]],
        hash: u32,
        value: V,
    ) -> Option<Address> {
        let length: usize = parts.iter().map(|part| part.len()).sum();
        let (start, size) = (self.used, Entry::<V>::size(length));
        if self.count >= capacity || start + size + capacity * INDEX_PER_ENTRY > self.size() {
            return None;
        }
        let mut rest = &mut self.pages[start..start + size];
        let fields = [hash, length as u32];
        for bytes in [bytemuck::bytes_of(&value), bytemuck::bytes_of(&fields)].iter().chain(parts) {
            let written;
            (written, rest) = rest.split_at_mut(bytes.len());
            written.copy_from_slice(bytes);
        }
        self.used += size;
        self.count += 1;
        Some((start / ALIGNMENT) as Address)
    }

    /// Records that the entries, and an index for `capacity` of them, are or will be resident.
    pub(super) fn note_touched(&mut self, capacity: usize) {
        self.touched =
            [self.touched[0].max(self.used), self.touched[1].max(capacity * INDEX_PER_ENTRY)];
        // Any sooner, and a small input would pay for zeroing huge pages.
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

    /// Overwrites the index with the order of the keys.
    pub fn sort(&mut self) {
        self.note_touched(self.count);
        let (entries, index) = self.split(self.count);
        sort::sort::<V>(entries, bytemuck::cast_slice_mut(index));
    }

    /// The entry with `rank` lesser keys before it, straight after [`Self::sort`].
    #[inline]
    pub fn sorted(&self, rank: usize) -> Entry<'_, V> {
        let order: &[sort::Item] =
            bytemuck::cast_slice(&self.pages[self.size() - self.count * INDEX_PER_ENTRY..]);
        if let Some(&later) = order.get(rank + sort::LOOKAHEAD) {
            prefetch_entry(self.entries(), sort::address(later));
        }
        Entry::at(self.entries(), sort::address(order[rank]))
    }

    /// Drops all but the `count` least keys, straight after [`Self::sort`].
    pub fn keep_least(&mut self, count: usize) {
        let (entries, index) = self.split(self.count);
        let kept: &mut [sort::Item] = &mut bytemuck::cast_slice_mut(index)[..count];
        kept.sort_unstable_by_key(|&item| sort::address(item));
        let mut used = 0;
        for address in kept.iter().map(|&item| sort::address(item)) {
            let (start, size) = (
                address as usize * ALIGNMENT,
                Entry::<V>::size(Entry::<V>::at(entries, address).key.len()),
            );
            entries.copy_within(start..start + size, used);
            used += size;
        }
        (self.used, self.count) = (used, count);
    }

    /// Moves the entries to a new run of `pile`.
    pub fn spill(&mut self, context: &Context, pile: &mut Pile<V>) -> Result<()> {
        if self.count > 0 {
            self.sort();
            pile.write_run(context, |writer| {
                (0..self.count)
                    .map(|rank| self.sorted(rank))
                    .try_for_each(|entry| writer.push(entry.key, entry.value))
            })?;
            self.clear();
        }
        Ok(())
    }

    pub fn into_sorted(mut self) -> SortedArena<V> {
        self.sort();
        SortedArena { arena: self, taken: 0 }
    }
}

/// Reads an arena as a run is read.
pub struct SortedArena<V> {
    arena: Arena<V>,
    taken: usize,
}

impl<V: Value> Cursor for SortedArena<V> {
    type Value = V;

    fn advance(&mut self) -> Result<Option<usize>> {
        if self.taken == self.arena.count {
            return Ok(None);
        }
        let next = self.arena.sorted(self.taken).key;
        let shared = if self.taken == 0 { 0 } else { common_prefix(self.key(), next) };
        self.taken += 1;
        Ok(Some(shared))
    }

    fn key(&self) -> &[u8] {
        self.arena.sorted(self.taken - 1).key
    }

    fn value(&self) -> V {
        self.arena.sorted(self.taken - 1).value
    }
}
