//! A hash table in an arena: linear probing, at most half full, fed in batches so it can prefetch.
//!
//! When keys hardly repeat, the table stops probing and only gathers them. The sort before each spill
//! finds the equal keys, and so tells whether to probe again.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::arena::{ALIGNMENT, Address, Arena, ArenaEntry, ArenaFiller, INDEX_PER_ENTRY};
use crate::context::Context;
use crate::error::Result;
use crate::key::HashedKey;
use crate::partition::EntryBatch;
use crate::run::bytes::same_start;
use crate::run::{RunSet, Value};
use crate::sys::simd::cpu::{CACHE_LINE, prefetch, with_avx2};

/// The number of keys ahead that a slot is prefetched.
const LOOKAHEAD: usize = 24;
/// A search finds the slots of this many keys before it compares any, so that their entries have reached the cache.
const FIND_STEP: usize = 64;
/// The first index is large enough that a few hundred frequent keys seldom collide, since collisions are mispredicted.
const FIRST_CAPACITY: usize = 4096;
/// An index is not sized for more keys than this in advance, since they may be a few keys that repeat.
const LARGEST_FIRST_CAPACITY: u64 = 1 << 20;

const GROWTH: usize = 4;
/// Probing pays if it combines one key in this many.
const KEYS_PER_HIT: usize = 8;

/// A key in some text, and the value to add to it.
#[derive(Clone, Copy)]
pub struct TableItem<V> {
    pub start: u32,
    pub length: u32,
    pub hash: u32,
    pub value: V,
}

impl<V> TableItem<V> {
    #[inline(always)]
    pub fn new(key: &HashedKey, value: V) -> Self {
        Self { start: key.start, length: key.length, hash: key.hash as u32, value }
    }

    #[inline(always)]
    pub fn key<'t>(&self, text: &'t [u8]) -> &'t [u8] {
        &text[self.range()]
    }

    #[inline(always)]
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }

    /// Replaces `items` with the entries of `batch`, and returns their text. Each hash is passed through `rehash`.
    #[inline(always)]
    pub fn list<'t>(
        EntryBatch { text, keys, values }: EntryBatch<'t, V>,

        rehash: impl Fn(u64) -> u64,
        items: &mut Vec<Self>,
    ) -> &'t [u8]
    where
        V: Copy,
    {
        items.clear();
        items.extend(
            keys.iter().zip(values).map(|(&key, &value)| {
                Self::new(&HashedKey { hash: rehash(key.hash), ..key }, value)
            }),
        );
        text
    }
}

/// A key's hash in the high half and its entry's address plus one in the low half, so that zero is an empty slot.
pub(super) type Slot = u64;

#[inline(always)]
pub(super) fn slot(hash: u32, address: Address) -> Slot {
    u64::from(hash) << 32 | u64::from(address + 1)
}

#[inline(always)]
pub(super) fn address_if_hash(slot: Slot, hash: u32) -> Option<Address> {
    (slot as Address).checked_sub(1).filter(|_| (slot >> 32) as u32 == hash)
}

#[inline(always)]
pub fn home<S>(hash: u32, slots: &[S]) -> usize {
    ((u64::from(hash) * slots.len() as u64) >> 32) as usize
}

#[inline(always)]
pub fn next<S>(position: usize, slots: &[S]) -> usize {
    if position + 1 == slots.len() { 0 } else { position + 1 }
}

/// Returns the first position from `position` on whose slot is empty or has this hash.
#[inline(always)]
pub(super) fn next_alike(mut position: usize, hash: u32, slots: &[Slot]) -> usize {
    while slots[position] != 0 && (slots[position] >> 32) as u32 != hash {
        position = next(position, slots);
    }
    position
}

/// Returns the address of the first entry with this hash, without comparing keys.
#[inline(always)]
pub(super) fn likely_address(hash: u32, slots: &[Slot]) -> Option<Address> {
    address_if_hash(slots[next_alike(home(hash, slots), hash, slots)], hash)
}

/// Goes on past another key with the same hash at `position`. Combines `item` into the entry of its `key`, or returns
/// the position of the empty slot where it belongs.
#[cold]
fn combine_further<V: Value>(
    entries: &mut [u8],
    slots: &[Slot],
    mut position: usize,
    key: &[u8],
    item: &TableItem<V>,
) -> Option<usize> {
    loop {
        position = next_alike(next(position, slots), item.hash, slots);
        let Some(address) = (slots[position] as Address).checked_sub(1) else {
            return Some(position);
        };
        if ArenaEntry::combine(entries, address, key, key.len(), item.value) {
            return None;
        }
    }
}

/// Starts loading an entry whose key is likely to have this `length`.
#[inline(always)]
fn prefetch_match<V: Value>(entries: &[u8], address: Address, length: u32) {
    let start = address as usize * ALIGNMENT;
    prefetch(entries, start);
    prefetch(entries, start + ArenaEntry::<V>::HEADER + length as usize - 1);
    if length as usize > CACHE_LINE / 2 {
        prefetch(entries, start + CACHE_LINE);
    }
}

/// Finds `key` by comparing it with every entry that has this hash.
#[cold]
fn search<'a, V: Value>(
    entries: &'a [u8],
    slots: &[Slot],
    key: &[u8],
    hash: u32,
) -> Option<ArenaEntry<'a, V>> {
    let first = next_alike(home(hash, slots), hash, slots);
    let positions =
        std::iter::successors(Some(first), |&at| Some(next_alike(next(at, slots), hash, slots)));
    let alike = positions.map_while(|position| address_if_hash(slots[position], hash));
    alike.map(|address| ArenaEntry::at(entries, address)).find(|entry| entry.key == key)
}

pub struct HashTable<V> {
    arena: Arena<V>,
    /// The most entries that the index can hold, which is at least one.
    capacity: usize,
    /// The number of keys, including repeats, that were added since the table was last empty.
    taken: usize,
    /// Whether keys are gathered without probing, until the next spill.
    skips_probing: bool,
}

impl<V: Value> HashTable<V> {
    pub fn new(context: &Context, memory: usize) -> Result<Self> {
        Ok(Self {
            arena: Arena::new(context, memory)?,
            capacity: 1,
            taken: 0,
            skips_probing: false,
        })
    }

    pub fn arena(&self) -> &Arena<V> {
        &self.arena
    }

    /// Gives the arena to `choose`, which may overwrite the index. The table works on only if `choose` returns `None`.
    pub fn lend_arena<T>(&mut self, choose: impl FnOnce(&mut Arena<V>) -> Option<T>) -> Option<T> {
        choose(&mut self.arena).or_else(|| {
            self.rebuild_index();
            None
        })
    }

    pub fn into_arena(self) -> Arena<V> {
        self.arena
    }

    /// Returns how many keys the table has taken for each that it holds.
    pub fn keys_per_entry(&self) -> f64 {
        self.taken as f64 / self.arena.count().max(1) as f64
    }

    /// Adds `items` in order until one does not fit, and returns the rest.
    pub fn add<'i>(&mut self, text: &[u8], items: &'i [TableItem<V>]) -> &'i [TableItem<V>] {
        let rest = if self.skips_probing {
            self.gather(text, items)
        } else {
            self.probe(text, items, |_| ())
        };
        self.taken += items.len() - rest.len();
        rest
    }

    fn gather<'i>(&mut self, text: &[u8], items: &'i [TableItem<V>]) -> &'i [TableItem<V>] {
        let mut push = |TableItem { start, length, hash, value }: TableItem<V>| {
            let capacity = self.arena.count() + 1;
            self.arena
                .push(capacity, &text[start as usize..], length as usize, hash, value)
                .is_some()
        };
        &items[items.iter().take_while(|&&item| push(item)).count()..]
    }

    /// Adds `items` like [`Self::add`], but always probes, and calls `is_new` with the index of each new key.
    pub fn probe<'i>(
        &mut self,
        text: &[u8],
        items: &'i [TableItem<V>],
        mut is_new: impl FnMut(usize),
    ) -> &'i [TableItem<V>] {
        let mut done = 0;
        loop {
            let first = done;
            done += self.walk(
                text,
                &items[first..],
                #[inline(always)]
                |filler, empty, index, item| {
                    let address = filler.push(
                        &text[item.start as usize..],
                        item.length as usize,
                        item.hash,
                        item.value,
                    );
                    address
                        .map(|address| {
                            *empty = slot(item.hash, address);
                            is_new(first + index)
                        })
                        .is_some()
                },
            );
            if items.get(done).is_none_or(|misfit| !self.resize_index(misfit.length as usize)) {
                return &items[done..];
            }
        }
    }

    /// Combines the `items` whose keys the table holds, and replaces `others` with the rest.
    pub fn combine_known(
        &mut self,
        text: &[u8],
        items: &[TableItem<V>],
        others: &mut Vec<TableItem<V>>,
    ) {
        others.clear();
        self.walk(
            text,
            items,
            #[inline(always)]
            |_, _, _, item| {
                others.push(*item);
                true
            },
        );
    }

    /// Combines each of `items` into the entry of its key. For a new key it calls `add` with the empty slot and the
    /// item's index, and stops if that returns false. Returns the number of items that are done.
    #[inline(always)]
    fn walk(
        &mut self,
        text: &[u8],
        items: &[TableItem<V>],
        mut add: impl FnMut(&mut ArenaFiller<V>, &mut Slot, usize, &TableItem<V>) -> bool,
    ) -> usize {
        with_avx2(
            #[inline(always)]
            || {
                self.arena.fill(
                    self.capacity,
                    #[inline(always)]
                    |filler, index| {
                        let slots: &mut [Slot] = bytemuck::cast_slice_mut(index);
                        items
                            .iter()
                            .take(LOOKAHEAD)
                            .for_each(|item| prefetch(slots, home(item.hash, slots)));
                        for (index, item) in items.iter().enumerate() {
                            if let Some([next, .., last]) =
                                items.get(index + LOOKAHEAD / 2..=index + LOOKAHEAD)
                            {
                                prefetch(slots, home(last.hash, slots));
                                // Only the home slot is asked, since a loop here would be mispredicted a second time.
                                let slot = slots[home(next.hash, slots)];
                                let address = select_unpredictable(
                                    (slot >> 32) as u32 == next.hash,
                                    (slot as Address).wrapping_sub(1),
                                    0,
                                );
                                prefetch_match::<V>(filler.bytes, address, next.length);
                            }
                            let mut position = next_alike(home(item.hash, slots), item.hash, slots);
                            if slots[position] != 0 {
                                let (key, length) =
                                    (&text[item.start as usize..], item.length as usize);
                                if ArenaEntry::combine(
                                    filler.bytes,
                                    slots[position] as Address - 1,
                                    key,
                                    length,
                                    item.value,
                                ) {
                                    continue;
                                }
                                match combine_further(
                                    filler.bytes,
                                    slots,
                                    position,
                                    &key[..length],
                                    item,
                                ) {
                                    Some(empty) => position = empty,
                                    None => continue,
                                }
                            }
                            if !add(filler, &mut slots[position], index, item) {
                                return index;
                            }
                        }
                        items.len()
                    },
                )
            },
        )
    }

    /// Calls `found` with the index and the entry of each of `keys` that the table holds. The table must not have
    /// stopped probing (`skips_probing`).
    #[inline(always)]
    pub fn find(
        &self,
        text: &[u8],
        keys: &[HashedKey],
        mut found: impl FnMut(usize, ArenaEntry<V>),
    ) {
        let entries = self.arena.entries();
        let slots: &[Slot] = bytemuck::cast_slice(self.arena.index(self.capacity));
        let prefetch_slot = |key: &HashedKey| prefetch(slots, home(key.hash as u32, slots));
        keys.iter().take(LOOKAHEAD).for_each(prefetch_slot);
        let mut candidates = [(0, 0); FIND_STEP];
        for start in (0..keys.len()).step_by(FIND_STEP) {
            let mut count = 0;
            for index in start..keys.len().min(start + FIND_STEP) {
                keys.get(index + LOOKAHEAD).map(prefetch_slot);
                if let Some(address) = likely_address(keys[index].hash as u32, slots) {
                    prefetch_match::<V>(entries, address, keys[index].length);
                    candidates[count] = (index, address);
                    count += 1;
                }
            }
            for &(index, address) in &candidates[..count] {
                let (key, likely) =
                    (keys[index].bytes(text), ArenaEntry::<V>::at(entries, address));
                if likely.key.len() == key.len()
                    && same_start(
                        &entries[likely.key_offset()..],
                        &text[keys[index].start as usize..],
                        key.len(),
                    )
                {
                    found(index, likely);
                } else if let Some(entry) = search(entries, slots, key, likely.hash) {
                    found(index, entry);
                }
            }
        }
    }

    #[inline(always)]
    fn parts(&mut self) -> (&mut [u8], &mut [Slot]) {
        let (entries, index) = self.arena.split(self.capacity);
        (entries, bytemuck::cast_slice_mut(index))
    }

    /// Divides the arena anew between entries and index, by the mean entry so far, so that a key of
    /// `key_length` fits. Returns false if the table is too full for that to pay.
    #[cold]
    fn resize_index(&mut self, key_length: usize) -> bool {
        let count = self.arena.count() + 1;
        let mean_size =
            (self.arena.entries().len() + ArenaEntry::<V>::size(key_length)).div_ceil(count);
        let most = self.arena.size() / (mean_size + INDEX_PER_ENTRY);
        if most < count + count / 8 {
            return false;
        }
        self.capacity = most.min((GROWTH * count).max(FIRST_CAPACITY));
        self.arena.note_touched(self.capacity);
        self.rebuild_index();
        true
    }

    fn rebuild_index(&mut self) {
        let (entries, slots) = self.parts();
        slots.fill(0);
        let mut ahead = ArenaEntry::<V>::all(entries).skip(LOOKAHEAD);
        for entry in ArenaEntry::<V>::all(entries) {
            if let Some(later) = ahead.next() {
                prefetch(slots, home(later.hash, slots));
            }
            let mut position = home(entry.hash, slots);
            while slots[position] != 0 {
                position = next(position, slots);
            }
            slots[position] = slot(entry.hash, entry.address);
        }
    }

    pub fn clear(&mut self) {
        self.arena.clear();
        self.taken = 0;
        if !self.skips_probing {
            self.parts().1.fill(0);
        }
    }

    /// Empties the table, and sizes its index for up to `entries` keys that take about `bytes` together.
    pub fn clear_for(&mut self, entries: u64, bytes: u64) {
        let mean_size = ArenaEntry::<V>::size(bytes.div_ceil(entries.max(1)) as usize);
        let most = self.arena.size() / (mean_size + INDEX_PER_ENTRY);
        self.capacity = most.min(entries.min(LARGEST_FIRST_CAPACITY) as usize).max(1);
        self.clear();
        self.arena.note_touched(self.capacity);
    }

    /// Whether [`Self::make_room`] would spill the table for `misfit`.
    pub fn spills_for(&self, misfit: &TableItem<V>) -> bool {
        self.arena.count() > 0 && (misfit.length as usize) < self.arena.size()
    }

    /// Spills the table after `misfit` did not fit. If that would not help, writes `misfit` as a run by itself. Returns
    /// the number of items that this has taken.
    pub fn make_room(
        &mut self,
        context: &Context,
        run_set: &mut RunSet<V>,
        text: &[u8],
        misfit: &TableItem<V>,
    ) -> Result<usize> {
        match self.spills_for(misfit) {
            true => self.spill(context, run_set).map(|()| 0),
            false => run_set
                .write_run(context, |writer| writer.push(misfit.key(text), misfit.value))
                .map(|()| 1),
        }
    }

    /// Moves the entries to a new run of `run_set`.
    pub fn spill(&mut self, context: &Context, run_set: &mut RunSet<V>) -> Result<()> {
        let outcome = self.arena.spill(context, run_set);
        let distinct = *outcome.as_ref().unwrap_or(&0);
        self.skips_probing = KEYS_PER_HIT * (self.taken - distinct) < self.taken;
        // The table is cleared even after a failure: the sort overwrote the slots, and other threads may still add keys.
        self.clear();
        outcome.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_spill_leaves_an_empty_table() {
        let context = Context::for_tests();
        let mut table = HashTable::new(&context, 128).unwrap();
        let item = |start| TableItem { start, length: 1, hash: 7, value: 1u64 };
        assert!(table.add(b"ab", &[item(0), item(1)]).is_empty());
        context.monitor.abandon();
        assert!(table.spill(&context, &mut RunSet::new(&context)).is_err());
        assert_eq!(table.arena().count(), 0);
        assert!(table.parts().1.iter().all(|&slot| slot == 0));
    }
}
