//! Routes one thread's keys to their partitions.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::routing::{Routing, RoutingRule};
use crate::context::Context;
use crate::error::Result;
use crate::group::table::TableItem;
use crate::partition::{Partition, PartitionReader, RoutedEntry, Scatter, Splitters};
use crate::run::{RunSet, Value};
use crate::store::spill::Spill;
use crate::sys::simd::cpu::with_avx2;

pub struct Partitioner<V> {
    routing: Arc<Routing>,
    scatter: Scatter<V>,
    /// The keys that are too long for a partition, each in a run of its own.
    long: RunSet<V>,
    numbers: Vec<u16>,
}

impl<V: Value> Partitioner<V> {
    pub fn new(context: &Context, routing: Arc<Routing>) -> Result<Self> {
        let spill = Spill::in_lane(&context.temp, routing.writers.fetch_add(1, Relaxed));
        Self::on(context, routing, &Arc::new(spill))
    }

    pub(super) fn on(context: &Context, routing: Arc<Routing>, spill: &Arc<Spill>) -> Result<Self> {
        let scatter = Scatter::new(context, routing.shape, spill)?;
        Ok(Self { routing, scatter, long: RunSet::new(context), numbers: Vec::new() })
    }

    pub fn routes_by_hash(&self) -> bool {
        self.routing.hasher().is_some()
    }

    pub fn add(&mut self, context: &Context, text: &[u8], items: &[TableItem<V>]) -> Result<()> {
        self.numbers.resize(items.len(), 0);
        match &self.routing.rule {
            RoutingRule::Hash(_) => {
                let count = self.routing.shape.count as u64;
                for (number, item) in self.numbers.iter_mut().zip(items) {
                    *number = ((u64::from(item.hash) * count) >> u32::BITS) as u16;
                }
            }
            RoutingRule::Range(splitters) => route(splitters, text, items, &mut self.numbers),
        }
        let entries = items.iter().zip(&self.numbers).map(|(item, &number)| RoutedEntry {
            partition: number.into(),
            text: &text[item.start as usize..],
            length: item.length as usize,
            value: item.value,
        });
        with_avx2(
            #[inline(always)]
            || self.scatter.extend(context, entries, &mut self.long),
        )
    }

    /// Adds the entries of `partition`, and frees it.
    pub fn absorb(&mut self, context: &Context, partition: Partition) -> Result<()> {
        self.add_from(context, &mut PartitionReader::new(context)?, &partition, |hash| hash)?;
        partition.free();
        Ok(())
    }

    /// Adds the entries of `partition`. Where keys are routed by hash, `rehash` is applied to each hash first.
    pub(super) fn add_from(
        &mut self,
        context: &Context,
        reader: &mut PartitionReader<V>,
        partition: &Partition,
        rehash: impl Fn(u64) -> u64,
    ) -> Result<()> {
        let (routing, mut items) = (self.routing.clone(), Vec::new());
        reader.read(context, partition, &mut |batch| {
            routing.hasher().map(|hasher| hasher.hash_all(batch.text, batch.keys));
            let text = TableItem::list(batch, &rehash, &mut items);
            self.add(context, text, &items).map(|()| true)
        })?;
        Ok(())
    }

    pub(super) fn finish(self) -> Result<(Vec<Partition>, RunSet<V>)> {
        Ok((self.scatter.finish()?, self.long))
    }
}

#[inline(never)]
fn route<V>(splitters: &Splitters, text: &[u8], items: &[TableItem<V>], numbers: &mut [u16]) {
    with_avx2(
        #[inline(always)]
        || splitters.route(text, items.iter().map(TableItem::range), numbers),
    );
}
