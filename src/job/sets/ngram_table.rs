//! A set of tokens or n-grams in memory.
//!
//! Neighbouring n-grams overlap here as they do in their batch, so each takes a slot and the bytes of about one token.
//! A sieve of single bits, which stays in the cache, spares most absent keys the slots.

use crate::context::Context;
use crate::error::Result;
use crate::group::{home, next};
use crate::key::{BATCH_SIZE, HashedKey};
use crate::sieve::NarrowSieve;
use crate::sys::memory::bitmap::Bitmap;
use crate::sys::memory::pages::Pages;
use crate::sys::simd::cpu::prefetch;

/// The sieve takes at most one part in this many of the memory.
const PARTS_PER_SIEVE: usize = 8;
/// One part in this many of the memory is left for two bitmaps from [`NgramTable::ticks`].
const PARTS_PER_TICKS: usize = 40;
/// A slot locates its key by a 32-bit offset.
const LONGEST_TEXT: usize = u32::MAX as usize;
/// A guess at the bytes that a key adds to the text.
const USUAL_TOKEN: usize = 8;
/// The bytes of slots for each key of a full table. A quarter of the slots stays empty, so that a search soon ends.
const SLOT_BYTES_PER_KEY: usize = size_of::<NgramSlot>() / 3 * 4;
/// The number of keys ahead that a slot is prefetched.
const LOOKAHEAD: usize = 16;

#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct NgramSlot {
    /// The high half of the key's hash, with the lowest bit set. It is 0 in an empty slot.
    hash: u32,
    start: u32,
    length: u32,
}

pub(super) struct NgramTable {
    sieve: NarrowSieve,
    text: Pages,
    filled: usize,
    slots: Pages,
    count: usize,
    /// The most bytes that the text and the slots may take together, also while one of them is copied to grow.
    memory: usize,
}

impl NgramTable {
    /// Makes an empty table for about `expected` keys, which never takes more than `memory`.
    pub fn new(context: &Context, memory: usize, expected: u64) -> Result<Self> {
        let (memory, expected) = (memory.min(context.tuning.structure_limit), expected as usize);
        let for_sieve =
            expected.saturating_mul(NarrowSieve::BYTES_PER_MEMBER).min(memory / PARTS_PER_SIEVE);
        let memory = memory - for_sieve - memory / PARTS_PER_TICKS;
        let keys = first_keys(expected, memory);
        Ok(Self {
            sieve: NarrowSieve::new(context, for_sieve, 1)?,
            text: Pages::new(&context.budget, keys * USUAL_TOKEN)?,
            filled: 0,
            slots: empty_slots(context, keys * SLOT_BYTES_PER_KEY / size_of::<NgramSlot>() + 1)?,
            count: 0,
            memory,
        })
    }

    /// Adds `keys`, whose starts and ends in `text` must ascend. Returns whether all of them fit.
    pub fn add(&mut self, context: &Context, text: &[u8], keys: &[HashedKey]) -> Result<bool> {
        self.sieve.add(keys, 1);
        // The stored text ends like `text[..copied]`, as far back as the last key that was stored.
        let mut copied = 0;
        for (index, &key) in keys.iter().enumerate() {
            if let Some(&later) = keys.get(index + LOOKAHEAD) {
                prefetch(self.slots(), home(slot_hash(later), self.slots()));
            }
            if (self.count + 1) * SLOT_BYTES_PER_KEY > self.slots.len()
                && !self.grow_slots(context)?
            {
                return Ok(false);
            }
            let Err(vacancy) = self.search(text, key) else { continue };
            let end = key.start as usize + key.length as usize;
            let more = &text[copied.max(key.start as usize)..end];
            if self.filled + more.len() > self.text.len() && !self.grow_text(context, more.len())? {
                return Ok(false);
            }
            self.text[self.filled..][..more.len()].copy_from_slice(more);
            (self.filled, self.count, copied) = (self.filled + more.len(), self.count + 1, end);
            let start = self.filled as u32 - key.length;
            bytemuck::cast_slice_mut(&mut self.slots)[vacancy] =
                NgramSlot { hash: slot_hash(key), start, length: key.length };
        }
        Ok(true)
    }

    /// Calls `found` with the index and the slot of each of `keys` that the table holds, in order.
    pub fn find(&self, text: &[u8], keys: &[HashedKey], mut found: impl FnMut(usize, u32)) {
        let (slots, mut suspects) = (self.slots(), [0u16; BATCH_SIZE]);
        for (first, keys) in (0..).step_by(BATCH_SIZE).zip(keys.chunks(BATCH_SIZE)) {
            let mut count = 0;
            self.sieve.test(keys, 1, |index, may_be_held| {
                if may_be_held {
                    prefetch(slots, home(slot_hash(keys[index]), slots));
                    suspects[count] = index as u16;
                    count += 1;
                }
            });
            for index in suspects[..count].iter().map(|&index| usize::from(index)) {
                if let Ok(slot) = self.search(text, keys[index]) {
                    found(first + index, slot as u32);
                }
            }
        }
    }

    /// Returns a bitmap with a clear bit for each slot. No key may be added afterwards.
    pub fn ticks(&self, context: &Context) -> Result<Bitmap> {
        Bitmap::new(&context.budget, self.slots().len() as u64)
    }

    fn slots(&self) -> &[NgramSlot] {
        bytemuck::cast_slice(&self.slots)
    }

    /// Returns the slot that holds `key`, or else the empty slot where it belongs.
    #[inline(always)]
    fn search(&self, text: &[u8], key: HashedKey) -> Result<usize, usize> {
        let (slots, hash) = (self.slots(), slot_hash(key));
        let place = probe(slots, hash, |slot| {
            slot.hash == hash
                && self.text[slot.start as usize..][..slot.length as usize] == *key.bytes(text)
        });
        if slots[place].hash == 0 { Err(place) } else { Ok(place) }
    }

    /// Returns the bytes that a new copy of the text or of the slots may take.
    fn room(&self) -> usize {
        self.memory.saturating_sub(self.text.len() + self.slots.len())
    }

    fn grow_text(&mut self, context: &Context, more: usize) -> Result<bool> {
        let size = (2 * self.filled + more).min(self.room()).min(LONGEST_TEXT);
        if size < self.filled + self.filled / 8 + more {
            return Ok(false);
        }
        let mut larger = Pages::new(&context.budget, size)?;
        larger[..self.filled].copy_from_slice(&self.text[..self.filled]);
        self.text = larger;
        Ok(true)
    }

    fn grow_slots(&mut self, context: &Context) -> Result<bool> {
        let old = self.slots().len();
        let count = (2 * old + 2).min(self.room() / size_of::<NgramSlot>()).min(u32::MAX as usize);
        if count < old + old / 8 + 2 {
            return Ok(false);
        }
        let mut larger = empty_slots(context, count)?;
        let slots: &mut [NgramSlot] = bytemuck::cast_slice_mut(&mut larger);
        for &slot in self.slots().iter().filter(|slot| slot.hash != 0) {
            slots[probe(slots, slot.hash, |_| false)] = slot;
        }
        self.slots = larger;
        Ok(true)
    }
}

/// Returns how many keys a table starts with room for. Growing needs room for two copies, so only a table that starts
/// large enough can use all of its memory.
fn first_keys(expected: usize, memory: usize) -> usize {
    let affordable = memory / (SLOT_BYTES_PER_KEY + USUAL_TOKEN);
    expected.saturating_add(expected / 4).min(affordable).min(LONGEST_TEXT / USUAL_TOKEN)
}

fn empty_slots(context: &Context, count: usize) -> Result<Pages> {
    Pages::new(&context.budget, count * size_of::<NgramSlot>()).inspect(Pages::prefer_huge_pages)
}

#[inline(always)]
fn slot_hash(key: HashedKey) -> u32 {
    (key.hash >> u32::BITS) as u32 | 1
}

/// Returns the first slot from the home of `hash` on that is empty or that `is_wanted`.
#[inline(always)]
fn probe(slots: &[NgramSlot], hash: u32, is_wanted: impl Fn(NgramSlot) -> bool) -> usize {
    let mut place = home(hash, slots);
    while slots[place].hash != 0 && !is_wanted(slots[place]) {
        place = next(place, slots);
    }
    place
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_starts_with_no_more_text_than_a_slot_can_locate() {
        assert_eq!(first_keys(1000, usize::MAX), 1250);
        assert!(u32::try_from(first_keys(usize::MAX, usize::MAX) * USUAL_TOKEN).is_ok());
    }
}
