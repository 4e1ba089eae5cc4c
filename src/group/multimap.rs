//! An index over an arena of [tagged](crate::key::tagged) entries, which gives all the entries of a key in the order of
//! their arrival.
//!
//! A key's slot points to its last entry, and its entries form a ring through the hash fields of their headers.

use super::arena::{ALIGNMENT, Address, Arena, ArenaEntry, prefetch_entry};
use super::table::{Slot, address_if_hash, home, likely_address, next, next_alike, slot};
use crate::context::Context;
use crate::error::Result;
use crate::format::Record;
use crate::key::HashedKey;
use crate::key::tagged::TaggedEntry;
use crate::sys::memory::bitmap::Bitmap;
use crate::sys::simd::cpu::prefetch;

/// The slots of this many keys are loaded before any is probed.
const STEP: usize = 64;

pub struct Multimap {
    arena: Arena<()>,
}

impl Multimap {
    /// One part in this many of an arena's size is enough for [`Self::ticks`].
    pub const PARTS_PER_TICKS: usize = 60;

    /// Indexes `arena`. An entry with an empty key is found by no search.
    pub fn new(context: &Context, mut arena: Arena<()>) -> Result<Self> {
        let capacity = arena.count().max(1);
        arena.note_touched(capacity);
        let (entries, index) = arena.split(capacity);
        let (slots, mut offset): (&mut [Slot], _) = (bytemuck::cast_slice_mut(index), 0);
        slots.fill(0);
        let mut step = Vec::with_capacity(STEP);
        while offset < entries.len() {
            while step.len() < STEP && offset < entries.len() {
                let entry = ArenaEntry::<()>::at(entries, (offset / ALIGNMENT) as Address);
                prefetch(slots, home(TaggedEntry::parse(entry.key).hash(), slots));
                step.push(entry.address);
                offset += ArenaEntry::<()>::size(entry.key.len());
            }
            step.drain(..).for_each(|address| link(entries, slots, address));
            context.monitor.proceed()?;
        }
        Ok(Self { arena })
    }

    /// Replaces `lasts` with the address of the last entry of each of `keys`, which lie in `text`.
    pub fn find(&self, text: &[u8], keys: &[HashedKey], lasts: &mut Vec<Option<Address>>) {
        let entries = self.arena.entries();
        let slots: &[Slot] = bytemuck::cast_slice(self.arena.index(self.arena.count().max(1)));
        let hash = |key: &HashedKey| (key.hash >> u32::BITS) as u32;
        lasts.clear();
        for keys in keys.chunks(STEP) {
            keys.iter().for_each(|key| prefetch(slots, home(hash(key), slots)));
            let likely = keys.iter().filter_map(|key| likely_address(hash(key), slots));
            likely.for_each(|address| prefetch_entry(entries, address));
            lasts
                .extend(keys.iter().map(|key| probe(entries, slots, key.bytes(text), hash(key)).1));
        }
    }

    /// Returns the address and the payload of each entry of the key whose last entry is at `last`.
    #[inline(always)]
    pub fn ring(&self, last: Address) -> impl Iterator<Item = (Address, Record<'_>)> {
        let after = |address| ArenaEntry::<()>::at(self.arena.entries(), address).hash;
        std::iter::successors(Some(after(last)), move |&at| (at != last).then(|| after(at)))
            .map(|address| (address, self.payload(ArenaEntry::at(self.arena.entries(), address))))
    }

    /// Returns the address and the payload of every entry, in the order of their arrival.
    pub fn all(&self) -> impl Iterator<Item = (Address, Record<'_>)> {
        ArenaEntry::all(self.arena.entries()).map(|entry| (entry.address, self.payload(entry)))
    }

    /// Returns a bitmap with a clear bit for each entry's address.
    pub fn ticks(&self, context: &Context) -> Result<Bitmap> {
        Bitmap::new(&context.budget, (self.arena.entries().len() / ALIGNMENT) as u64)
    }

    #[inline(always)]
    fn payload(&self, entry: ArenaEntry<()>) -> Record<'_> {
        let length = TaggedEntry::parse(entry.key).payload.len();
        Record {
            padded: &self.arena.entries()[entry.key_offset() + entry.key.len() - length..],
            length,
        }
    }
}

/// Returns the position of the slot of `key`, and the address in it unless it is empty.
#[inline(always)]
fn probe(entries: &[u8], slots: &[Slot], key: &[u8], hash: u32) -> (usize, Option<Address>) {
    let mut position = next_alike(home(hash, slots), hash, slots);
    loop {
        let address = address_if_hash(slots[position], hash);
        if address
            .is_none_or(|at| TaggedEntry::parse(ArenaEntry::<()>::at(entries, at).key).key() == key)
        {
            return (position, address);
        }
        position = next_alike(next(position, slots), hash, slots);
    }
}

/// Makes the entry at `address` the last of its key.
#[inline(always)]
fn link(entries: &mut [u8], slots: &mut [Slot], address: Address) {
    let entry = TaggedEntry::parse(ArenaEntry::<()>::at(entries, address).key);
    if entry.key().is_empty() {
        return;
    }
    let (position, last) = probe(entries, slots, entry.key(), entry.hash());
    slots[position] = slot(entry.hash(), address);
    let first = last.map_or(address, |last| ArenaEntry::<()>::at(entries, last).hash);
    ArenaEntry::<()>::set_hash(entries, last.unwrap_or(address), address);
    ArenaEntry::<()>::set_hash(entries, address, first);
}
