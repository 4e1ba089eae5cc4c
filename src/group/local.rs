//! The local aggregator, through which one thread adds keys to the grouper.
//!
//! Keys first go to the thread's own *front* table, which combines the frequent keys with no lock. When
//! that table fills without having combined much, keys go straight to the shards for a while.

use super::arena::ArenaEntry;
use super::grouper::Grouper;
use super::table::{HashTable, TableItem};
use crate::error::Result;
use crate::key::HashedKey;
use crate::run::Value;

/// When a full front table has combined too few keys, this many times as many keys as it took then bypass it.
const BYPASS_FACTOR: usize = 32;
/// The number of the front table's entries that move to the shards at a time.
const FLUSH_BATCH: usize = 1024;

#[repr(align(128))]
pub struct LocalAggregator<V> {
    front: HashTable<V>,
    /// The number of keys that are still to bypass the front table.
    bypass: usize,
    items: Vec<TableItem<V>>,
    router: Router<V>,
}

impl<V: Value> LocalAggregator<V> {
    pub fn new(front: HashTable<V>) -> Self {
        let router = Router { by_shard: Vec::new(), starts: Vec::new(), pending: Vec::new() };
        Self { front, bypass: 0, items: Vec::new(), router }
    }

    /// Adds each of `keys` with the value for its index.
    pub fn add(
        &mut self,
        grouper: &Grouper<V>,
        text: &[u8],
        keys: &[HashedKey],
        value: impl Fn(usize, &HashedKey) -> V,
    ) -> Result<()> {
        self.items.clear();
        self.items.extend(
            keys.iter().enumerate().map(|(index, key)| TableItem::new(key, value(index, key))),
        );
        if self.bypass > 0 {
            self.bypass = self.bypass.saturating_sub(keys.len());
            return self.router.route(grouper, text, &self.items);
        }
        let rest = self.front.add(text, &self.items);
        if !rest.is_empty() {
            self.router.route(grouper, text, rest)?;
            if self.front.taken() < 2 * self.front.arena().count() {
                self.bypass = BYPASS_FACTOR * self.front.taken();
            }
            self.flush(grouper)?;
        }
        Ok(())
    }

    /// Moves the front table's entries to the shards.
    pub fn flush(&mut self, grouper: &Grouper<V>) -> Result<()> {
        let text = self.front.arena().entries();
        let mut items = ArenaEntry::<V>::all(text).map(|entry| TableItem {
            start: entry.key_offset() as u32,
            length: entry.key.len() as u32,
            hash: entry.hash,
            value: entry.value,
        });
        loop {
            self.items.clear();
            self.items.extend(items.by_ref().take(FLUSH_BATCH));
            if self.items.is_empty() {
                break;
            }
            self.router.route(grouper, text, &self.items)?;
        }
        drop(items);
        self.front.clear();
        Ok(())
    }
}

/// Sorts a batch by shard, so that each shard is locked once.
struct Router<V> {
    by_shard: Vec<TableItem<V>>,
    /// The start of each shard's items in `by_shard`, followed by the end of the last shard's.
    starts: Vec<usize>,
    pending: Vec<usize>,
}

impl<V: Value> Router<V> {
    fn route(&mut self, grouper: &Grouper<V>, text: &[u8], items: &[TableItem<V>]) -> Result<()> {
        let shard_count = grouper.shard_count();
        // The low bits pick the shard, since a table picks a key's slot by the high bits.
        let shard_of = |item: &TableItem<V>| item.hash as usize & (shard_count - 1);
        self.starts.clear();
        self.starts.resize(shard_count + 1, 0);
        for item in items {
            self.starts[shard_of(item)] += 1;
        }
        self.pending.clear();
        self.pending.extend((0..shard_count).filter(|&shard| self.starts[shard] > 0));
        for shard in 0..shard_count {
            self.starts[shard + 1] += self.starts[shard];
        }
        // Each element of `starts` is now its shard's end, and counts down to the start as the shard fills.
        self.by_shard.clear();
        self.by_shard.extend_from_slice(items);
        for item in items.iter().rev() {
            let position = &mut self.starts[shard_of(item)];
            *position -= 1;
            self.by_shard[*position] = *item;
        }
        grouper.add(text, &self.by_shard, &self.starts, &mut self.pending)
    }
}
