//! One table that keeps keys in the order of their arrival, and tells whether it holds a key.
//!
//! It never spills by itself: a job that finds it full turns to the grouper.

use super::arena::{ALIGNMENT, Address, Arena, ArenaEntry};
use super::table::{HashTable, TableItem};
use crate::context::Context;
use crate::error::Result;
use crate::key::HashedKey;
use crate::run::Value;
use crate::sys::memory::bitmap::Bitmap;

/// Keys are added this many at a time.
const ITEMS: usize = 1024;
/// One part in this many of the memory is left for two bitmaps from [`InsertionOrderTable::ticks`],
/// or for one bitmap and a sieve.
const PARTS_PER_TICKS: usize = 30;

pub struct InsertionOrderTable<V> {
    table: HashTable<V>,
    items: Vec<TableItem<V>>,
}

impl<V: Value> InsertionOrderTable<V> {
    pub fn new(context: &Context, memory: usize) -> Result<Self> {
        let table = HashTable::new(context, memory - memory / PARTS_PER_TICKS)?;
        Ok(Self { table, items: Vec::new() })
    }

    /// Adds the keys at the indices `chosen` in order, and calls `is_new` with the index of each key that the table did
    /// not hold. Returns the index of the first key that does not fit.
    pub fn add(
        &mut self,
        text: &[u8],
        keys: &[HashedKey],
        chosen: &[u32],
        value: impl Fn(usize, &HashedKey) -> V,
        mut is_new: impl FnMut(usize),
    ) -> Option<usize> {
        for chosen in chosen.chunks(ITEMS) {
            let keys = chosen.iter().map(|&index| (index as usize, &keys[index as usize]));
            self.items.clear();
            self.items.extend(keys.map(|(index, key)| TableItem::new(key, value(index, key))));
            let rest = self.table.probe(text, &self.items, |item| is_new(chosen[item] as usize));
            if !rest.is_empty() {
                return Some(chosen[chosen.len() - rest.len()] as usize);
            }
        }
        None
    }

    /// Calls `found` with the index and the entry of each of `keys` that the table holds, in order.
    #[inline]
    pub fn find(&self, text: &[u8], keys: &[HashedKey], found: impl FnMut(usize, ArenaEntry<V>)) {
        self.table.find(text, keys, found);
    }

    /// Drops the entries from the first one whose value `is_kept` rejects, and returns how many those are.
    pub fn truncate(&mut self, is_kept: impl Fn(V) -> bool) -> usize {
        let before = self.table.arena().count();
        self.table.lend_arena(|arena| {
            arena.truncate(is_kept);
            None::<()>
        });
        before - self.table.arena().count()
    }

    pub fn clear(&mut self) {
        self.table.clear();
    }

    pub fn occupied(&self) -> usize {
        self.table.arena().occupied()
    }

    /// Returns a bitmap with a clear bit for each entry's address. No key may be added afterwards.
    pub fn ticks(&self, context: &Context) -> Result<Bitmap> {
        Bitmap::new(&context.budget, (self.table.arena().entries().len() / ALIGNMENT) as u64)
    }

    /// Iterates over the entries in insertion order from `cursor` on, and advances `cursor`. The first entry is at 0.
    pub fn entries<'a>(&'a self, cursor: &mut Address) -> impl Iterator<Item = ArenaEntry<'a, V>> {
        let entries = self.table.arena().entries();
        std::iter::from_fn(move || {
            let entry = (*cursor as usize * ALIGNMENT < entries.len())
                .then(|| ArenaEntry::<V>::at(entries, *cursor))?;
            *cursor += (ArenaEntry::<V>::size(entry.key.len()) / ALIGNMENT) as Address;
            Some(entry)
        })
    }

    pub fn into_arena(self) -> Arena<V> {
        self.table.into_arena()
    }
}
