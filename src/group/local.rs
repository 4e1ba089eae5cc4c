//! The local aggregator, through which one thread adds keys to the grouper.
//!
//! Keys first go to the thread's front table. From there they go to the shards, or once those have overflowed to the
//! thread's partitioner.

use super::front::FrontTable;
use super::grouper::Grouper;
use super::partitioned::Partitioner;
use super::table::TableItem;
use crate::error::Result;
use crate::key::HashedKey;
use crate::run::Value;

#[repr(align(128))]
pub struct LocalAggregator<V> {
    front: FrontTable<V>,
    items: Vec<TableItem<V>>,
    router: Router<V>,
}

impl<V: Value> LocalAggregator<V> {
    pub fn new(front: FrontTable<V>) -> Self {
        let router = Router {
            by_shard: Vec::new(),
            starts: Vec::new(),
            pending: Vec::new(),
            partitioner: None,
        };
        Self { front, items: Vec::new(), router }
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
        self.front
            .add(text, &self.items, &mut |text, items| self.router.route(grouper, text, items))
    }

    /// Whether the next keys go to a table or to hash partitions, and not straight to range partitions.
    pub fn needs_hashes(&self) -> bool {
        !self.front.is_bypassed()
            || self.router.partitioner.as_ref().is_none_or(Partitioner::routes_by_hash)
    }

    /// Hands all the keys that this thread still holds to the grouper.
    pub fn flush(&mut self, grouper: &Grouper<V>) -> Result<()> {
        self.front.flush(&mut |text, items| self.router.route(grouper, text, items))?;
        self.router
            .partitioner
            .take()
            .into_iter()
            .for_each(|partitioner| grouper.put_back(partitioner));
        Ok(())
    }
}

struct Router<V> {
    /// A batch in the order of its shards, so that each shard is locked once.
    by_shard: Vec<TableItem<V>>,
    /// The start of each shard's items in `by_shard`, followed by the end of the last shard's.
    starts: Vec<usize>,
    pending: Vec<usize>,
    partitioner: Option<Partitioner<V>>,
}

impl<V: Value> Router<V> {
    fn route(&mut self, grouper: &Grouper<V>, text: &[u8], items: &[TableItem<V>]) -> Result<()> {
        if let Some(partitioner) = &mut self.partitioner {
            return partitioner.add(grouper.context(), text, items);
        }
        self.sort_by_shard(grouper.shard_count(), items);
        let refused = grouper.add(text, &self.by_shard, &self.starts, &mut self.pending)?;
        if refused.is_empty() {
            return Ok(());
        }
        self.partitioner.insert(grouper.partitioner()?).add(grouper.context(), text, &refused)
    }

    fn sort_by_shard(&mut self, shard_count: usize, items: &[TableItem<V>]) {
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
    }
}
