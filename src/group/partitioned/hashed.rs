//! Combines the equal keys of hash partitions, each in a table that stays in the cache.
//!
//! A partition whose keys do not fit is scattered again by other bits of their hashes.

use std::sync::Arc;

use super::Partitions;
use super::partitioner::Partitioner;
use super::routing::{BEST_PARTITION, Routing, RoutingRule};
use crate::context::Context;
use crate::error::Result;
use crate::group::arena::Arena;
use crate::group::table::{HashTable, TableItem};
use crate::key::Hasher;
use crate::partition::{Partition, PartitionReader, ScatterShape};
use crate::run::Value;
use crate::sys::MIB;

/// A partition that is still too large at this level is left to runs.
const MOST_LEVELS: u32 = 5;
/// The size limit of a table. Scattering once more is faster than probing a larger one.
const LARGEST_TABLE: usize = 32 * MIB;

pub type ArenaVisit<'a, V> = &'a mut (dyn FnMut(&Arena<V>) -> Result<()> + Send);

/// Gives the combined keys of each of `partitions` to one of `visits`. Returns the partitions whose keys neither fit in
/// a table nor differ enough in their hashes.
pub fn combine<V: Value>(
    context: &Context,
    hasher: &Arc<Hasher>,
    partitions: Vec<Partition>,
    mut visits: Vec<ArenaVisit<V>>,
) -> Result<Vec<Partition>> {
    let memory = context.budget.available();
    visits.truncate((memory / Partitions::LEAST_MEMORY).max(1));
    let each = (memory / visits.len()).saturating_sub(PartitionReader::<V>::MEMORY);
    let combiner = |visit| {
        let table = HashTable::new(context, (each / 2).min(LARGEST_TABLE))?;
        let (reader, scatter_memory) = (PartitionReader::new(context)?, each / 2);
        Ok(Combiner {
            context,
            hasher,
            visit,
            reader,
            table,
            scatter_memory,
            overflows_at: u64::MAX,
            left: Vec::new(),
        })
    };
    let mut combiners: Vec<_> = visits.into_iter().map(combiner).collect::<Result<_>>()?;
    context.share_out(partitions, &mut combiners, |combiner, partition| {
        combiner.combine(partition, 1)
    })?;
    Ok(combiners.into_iter().flat_map(|combiner| combiner.left).collect())
}

struct Combiner<'a, 'v, V> {
    context: &'a Context,
    hasher: &'a Arc<Hasher>,
    visit: ArenaVisit<'v, V>,
    reader: PartitionReader<V>,
    table: HashTable<V>,
    scatter_memory: usize,
    /// The number of entries after which the table last overflowed. Partitions are alike, so a larger one is not tried.
    overflows_at: u64,
    left: Vec<Partition>,
}

impl<V: Value> Combiner<'_, '_, V> {
    fn combine(&mut self, partition: Partition, level: u32) -> Result<()> {
        let (context, entries) = (self.context, partition.entries());
        // The keys of a partition agree in the bits that sent them there, so each level mixes the hash anew.
        let mixer = 0x9e37_79b9_7f4a_7c15_u64.wrapping_pow(level);
        let rehash = |hash: u64| hash.wrapping_mul(mixer) >> u32::BITS;
        let is_last = level >= MOST_LEVELS;
        if (entries < self.overflows_at || is_last) && self.fill_table(&partition, rehash)? {
            partition.free();
            return (self.visit)(self.table.arena());
        } else if is_last {
            self.left.push(partition);
            return Ok(());
        }
        let best = (self.table.arena().size() as u64 / 2).min(BEST_PARTITION) as f64;
        let tables = entries as f64 / self.overflows_at as f64;
        let wanted = (tables * self.table.arena().size() as f64 / best).ceil() as usize;
        let shape = ScatterShape::within(context, self.scatter_memory, wanted.max(2));
        let routing = Routing { rule: RoutingRule::Hash(self.hasher.clone()), shape };
        let mut partitioner = Partitioner::new(context, Arc::new(routing))?;
        partitioner.add_from(context, &mut self.reader, &partition, rehash)?;
        partition.free();
        for part in partitioner.finish()?.0 {
            // A part that has kept nearly all entries has one frequent key, or keys that no hash tells apart.
            let next_level =
                if part.entries() > entries - entries / 8 { MOST_LEVELS } else { level + 1 };
            self.combine(part, next_level)?;
        }
        Ok(())
    }

    /// Puts the keys of `partition` in the table, and returns whether they all fit.
    fn fill_table(&mut self, partition: &Partition, rehash: impl Fn(u64) -> u64) -> Result<bool> {
        let Self { context, hasher, reader, table, .. } = self;
        table.clear_for(partition.entries(), partition.bytes());
        let (mut items, mut taken) = (Vec::new(), 0);
        let fits = reader.read(context, partition, &mut |batch| {
            let text = TableItem::list(batch, Some(hasher), &rehash, &mut items);
            let rest = table.probe(text, &items, |_| ());
            taken += (items.len() - rest.len()) as u64;
            Ok(rest.is_empty())
        })?;
        if !fits {
            self.overflows_at = taken.max(1);
        }
        Ok(fits)
    }
}
