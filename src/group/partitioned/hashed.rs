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
use crate::partition::{Partition, PartitionReader, ScatterShape, reaches_the_disk};
use crate::run::Value;
use crate::store::spill::Spill;
use crate::sys::{KIB, MIB};

/// A partition that is still too large at this level is left to runs.
const MOST_LEVELS: usize = 4;
/// With entries of at most this mean size, most keys suit [`Hasher::hash_short`].
const SHORT_ENTRY: u64 = 16;
/// The size limit of a table. Scattering once more is faster than probing a larger one.
const LARGEST_TABLE: usize = 32 * MIB;

pub type ArenaVisit<'a, V> = &'a mut (dyn FnMut(&Arena<V>) -> Result<()> + Send);

/// Gives the combined keys of each of `partitions` to one of `visits`. Returns the partitions whose keys neither fit in
/// a table nor differ enough in their hashes.
pub fn combine<V: Value>(
    context: &Context,
    partitions: Vec<Partition>,
    mut visits: Vec<ArenaVisit<V>>,
) -> Result<Vec<Partition>> {
    // Any hash serves within a partition, and this one is the fastest for keys that come as bytes.
    let hasher = &Arc::new(Hasher::new(&context.tuning));
    let memory = context.budget.available();
    visits.truncate((memory / Partitions::LEAST_MEMORY).max(1));
    let (threads, memory) =
        (visits.len(), (memory / visits.len()).saturating_sub(PartitionReader::<V>::MEMORY + KIB));
    let combiner = |visit| {
        let (reader, table) = (PartitionReader::new(context)?, None);
        Ok(Combiner {
            context,
            hasher,
            visit,
            reader,
            table,
            memory,
            spills: Vec::new(),
            overflows_at: u64::MAX,
            left: Vec::new(),
        })
    };
    let mut combiners: Vec<_> = visits.into_iter().map(combiner).collect::<Result<_>>()?;
    let reads_ahead = reaches_the_disk(partitions.iter().map(Partition::bytes).sum());
    context.share_out(0..partitions.len(), &mut combiners, |combiner, number| {
        partitions
            .get(number + threads)
            .filter(|_| reads_ahead)
            .into_iter()
            .for_each(Partition::read_ahead);
        combiner.combine(&partitions[number], 0)?;
        partitions[number].free();
        Ok(())
    })?;
    Ok(combiners.into_iter().flat_map(|combiner| combiner.left).collect())
}

struct Combiner<'a, 'v, V> {
    context: &'a Context,
    hasher: &'a Arc<Hasher>,
    visit: ArenaVisit<'v, V>,
    reader: PartitionReader<V>,
    /// The bytes for the table, and for a scatter too once one is needed.
    memory: usize,
    table: Option<HashTable<V>>,
    /// A spill for each level that has been needed. Each is written over and over, so that little of it reaches the disk.
    spills: Vec<Arc<Spill>>,
    /// The number of entries after which the table last overflowed. Partitions are alike, so a larger one is not tried.
    overflows_at: u64,
    left: Vec<Partition>,
}

impl<V: Value> Combiner<'_, '_, V> {
    fn combine(&mut self, partition: &Partition, level: usize) -> Result<()> {
        if partition.entries() < self.overflows_at && self.visit_whole(partition, level)? {
            return Ok(());
        }
        let entries = partition.entries();
        for part in self.split(partition, level)? {
            // A part that has kept nearly all entries has one frequent key, or keys that no hash tells apart.
            if level + 1 < MOST_LEVELS && part.entries() <= entries - entries / 8 {
                self.combine(&part, level + 1)?;
            } else if !self.visit_whole(&part, level + 1)? {
                // The part's bytes must stay until they become runs.
                self.spills[level] = Arc::new(Spill::new(&self.context.temp));
                self.left.push(part);
            }
        }
        Ok(())
    }

    fn split(&mut self, partition: &Partition, level: usize) -> Result<Vec<Partition>> {
        let context = self.context;
        if self.spills.is_empty() {
            // From now on the table shares its memory, and so overflows sooner.
            (self.table, self.memory, self.overflows_at) =
                (None, self.memory / 2, self.overflows_at.div_ceil(2));
        }
        self.spills
            .resize_with(self.spills.len().max(level + 1), || Arc::new(Spill::new(&context.temp)));
        self.spills[level].rewind();
        let table_size = self.memory.min(LARGEST_TABLE).min(context.tuning.structure_limit) as f64;
        let parts_per_table = (table_size / BEST_PARTITION as f64).max(2.0);
        let wanted = partition.entries() as f64 / self.overflows_at as f64 * parts_per_table;
        let shape = ScatterShape::within(context, self.memory, (wanted.ceil() as usize).max(2));
        let routing = Routing::new(RoutingRule::Hash(self.hasher.clone()), shape);
        let mut partitioner = Partitioner::on(context, routing, &self.spills[level])?;
        partitioner.add_from(context, &mut self.reader, partition, rehash_for(level))?;
        Ok(partitioner.finish()?.0)
    }

    /// Visits the keys of `partition` if they all fit in the table, and returns whether they do.
    fn visit_whole(&mut self, partition: &Partition, level: usize) -> Result<bool> {
        let Self { context, hasher, reader, table, .. } = self;
        let table = match table {
            Some(table) => table,
            none => none.insert(HashTable::new(context, self.memory.min(LARGEST_TABLE))?),
        };
        table.clear_for(partition.entries(), partition.bytes());
        let (mut items, mut taken, is_short) =
            (Vec::new(), 0, partition.bytes() <= SHORT_ENTRY * partition.entries());
        let fits = reader.read(context, partition, &mut |batch| {
            match is_short {
                true => hasher.hash_short(batch.text, batch.keys),
                false => _ = hasher.hash_all(batch.text, batch.keys),
            }
            let text = TableItem::list(batch, rehash_for(level), &mut items);
            let rest = table.probe(text, &items, |_| ());
            taken += (items.len() - rest.len()) as u64;
            Ok(rest.is_empty())
        })?;
        if !fits {
            self.overflows_at = taken.max(1);
            return Ok(false);
        }
        (self.visit)(table.arena()).map(|()| true)
    }
}

/// Returns the function that mixes hashes anew at `level`, since a partition's keys agree in the bits that sent them there.
fn rehash_for(level: usize) -> impl Fn(u64) -> u64 {
    let mixer = 0x9e37_79b9_7f4a_7c15_u64.wrapping_pow(level as u32 + 1);
    move |hash| hash.wrapping_mul(mixer) >> u32::BITS
}
