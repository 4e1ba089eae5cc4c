//! A hash table in an arena: linear probing, at most half full, fed in batches so it can prefetch.
//!
//! When keys hardly repeat, the table stops probing and only gathers them. The sort before each spill
//! finds the equal keys, and so tells whether to probe again.

use super::arena::{ALIGNMENT, Address, Arena, ArenaEntry, INDEX_PER_ENTRY, prefetch_entry};
use crate::context::Context;
use crate::error::Result;
use crate::key::HashedKey;
use crate::run::bytes::same_bytes;
use crate::run::{RunSet, Value};
use crate::sys::simd::cpu::prefetch;

/// The number of items ahead that an entry is prefetched. Its slot is prefetched twice as far ahead.
const LOOKAHEAD: usize = 12;
/// A search finds the slots of this many keys before it compares any, so that their entries have reached the cache.
const FIND_STEP: usize = 64;
/// The first index is large enough that a few hundred frequent keys seldom collide, since collisions are mispredicted.
const FIRST_CAPACITY: usize = 4096;
/// Up to this many entries stay in the cache without prefetching.
const CACHED_ENTRIES: usize = 1024;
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
        &text[self.start as usize..][..self.length as usize]
    }
}

/// A key's hash in the high half and its entry's address plus one in the low half, so that zero is an empty slot.
type Slot = u64;

#[inline(always)]
fn slot(hash: u32, address: Address) -> Slot {
    u64::from(hash) << 32 | u64::from(address + 1)
}

#[inline(always)]
fn address_if_hash(slot: Slot, hash: u32) -> Option<Address> {
    (slot as Address).checked_sub(1).filter(|_| (slot >> 32) as u32 == hash)
}

#[inline(always)]
fn home(hash: u32, slots: &[Slot]) -> usize {
    ((u64::from(hash) * slots.len() as u64) >> 32) as usize
}

#[inline(always)]
fn next(position: usize, slots: &[Slot]) -> usize {
    if position + 1 == slots.len() { 0 } else { position + 1 }
}

/// Returns the address of the first entry with this hash, without comparing keys.
#[inline(always)]
fn likely_address(hash: u32, slots: &[Slot]) -> Option<Address> {
    let mut position = home(hash, slots);
    while slots[position] != 0 && (slots[position] >> 32) as u32 != hash {
        position = next(position, slots);
    }
    address_if_hash(slots[position], hash)
}

/// Starts loading an entry whose key is likely to have this `length`.
#[inline(always)]
fn prefetch_match<V: Value>(entries: &[u8], address: Address, length: u32) {
    prefetch_entry(entries, address);
    prefetch(entries, address as usize * ALIGNMENT + ArenaEntry::<V>::HEADER + length as usize - 1);
}

/// Finds `key` by comparing it with every entry that has this hash.
#[cold]
fn search<'a, V: Value>(
    entries: &'a [u8],
    slots: &[Slot],
    key: &[u8],
    hash: u32,
) -> Option<ArenaEntry<'a, V>> {
    let positions = std::iter::successors(Some(home(hash, slots)), |&at| Some(next(at, slots)));
    let taken = positions.map(|position| slots[position]).take_while(|&slot| slot != 0);
    let alike = taken.filter_map(|slot| address_if_hash(slot, hash));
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

    pub fn into_arena(self) -> Arena<V> {
        self.arena
    }

    pub fn taken(&self) -> usize {
        self.taken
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
        for item in items.iter().take(2 * LOOKAHEAD) {
            let (_, slots) = self.parts();
            prefetch(slots, home(item.hash, slots));
        }
        let upcoming = if self.arena.count() > CACHED_ENTRIES { items } else { &[] };
        for (index, item) in items.iter().enumerate() {
            let (entries, slots) = self.parts();
            if let Some(later) = upcoming.get(index + 2 * LOOKAHEAD) {
                prefetch(slots, home(later.hash, slots));
            }
            if let Some(later) = upcoming.get(index + LOOKAHEAD)
                && let Some(address) = likely_address(later.hash, slots)
            {
                prefetch_match::<V>(entries, address, later.length);
            }
            while !self.try_add(text, item, || is_new(index)) {
                if !self.resize_index(item.length as usize) {
                    return &items[index..];
                }
            }
        }
        &[]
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
        keys.iter().take(2 * LOOKAHEAD).for_each(prefetch_slot);
        let mut candidates = [(0, 0); FIND_STEP];
        for start in (0..keys.len()).step_by(FIND_STEP) {
            let mut count = 0;
            for index in start..keys.len().min(start + FIND_STEP) {
                keys.get(index + 2 * LOOKAHEAD).map(prefetch_slot);
                if let Some(address) = likely_address(keys[index].hash as u32, slots) {
                    prefetch_match::<V>(entries, address, keys[index].length);
                    candidates[count] = (index, address);
                    count += 1;
                }
            }
            for &(index, address) in &candidates[..count] {
                let (key, likely) =
                    (keys[index].bytes(text), ArenaEntry::<V>::at(entries, address));
                if same_bytes(likely.key, key) {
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

    #[inline(always)]
    fn try_add(&mut self, text: &[u8], item: &TableItem<V>, is_new: impl FnOnce()) -> bool {
        let (key, TableItem { hash, value, .. }) = (item.key(text), *item);
        let (entries, slots) = self.parts();
        let mut position = home(hash, slots);
        while slots[position] != 0 {
            if let Some(address) = address_if_hash(slots[position], hash)
                && let mut entry = ArenaEntry::<V>::at(entries, address)
                && same_bytes(entry.key, key)
            {
                entry.value.combine(value);
                let combined = entry.value;
                entries[address as usize * ALIGNMENT..][..size_of::<V>()]
                    .copy_from_slice(bytemuck::bytes_of(&combined));
                return true;
            }
            position = next(position, slots);
        }
        let Some(address) =
            self.arena.push(self.capacity, &text[item.start as usize..], key.len(), hash, value)
        else {
            return false;
        };
        self.parts().1[position] = slot(hash, address);
        is_new();
        true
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
        let (entries, slots) = self.parts();
        slots.fill(0);
        let mut ahead = ArenaEntry::<V>::all(entries).skip(2 * LOOKAHEAD);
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
        true
    }

    pub fn clear(&mut self) {
        self.arena.clear();
        self.taken = 0;
        if !self.skips_probing {
            self.parts().1.fill(0);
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
