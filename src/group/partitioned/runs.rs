//! The fallback for partitions that cannot be finished in memory.

use super::Partitions;
use crate::context::Context;
use crate::error::Result;
use crate::group::table::{HashTable, TableItem};
use crate::key::Hasher;
use crate::partition::{Partition, PartitionReader};
use crate::run::{RunSet, Value};

/// Turns `partitions` into sorted runs on all threads. That works for any keys, however skewed.
pub fn into_runs<V: Value>(
    context: &Context,
    partitions: Vec<Partition>,
) -> Result<Vec<RunSet<V>>> {
    if partitions.is_empty() {
        return Ok(Vec::new());
    }
    context.monitor.begin("spill", Some(partitions.iter().map(Partition::bytes).sum()));
    let stripes = Vec::from_iter(partitions.into_iter().flat_map(Partition::into_stripes));
    let (hasher, memory) = (Hasher::new(&context.tuning), context.budget.available());
    let threads =
        (memory / Partitions::LEAST_MEMORY).clamp(1, context.threads).min(stripes.len().max(1));
    let table_memory = (memory / threads)
        .saturating_sub(PartitionReader::<V>::MEMORY)
        .min(context.tuning.best_arena);
    let worker = |_| {
        Ok((
            PartitionReader::new(context)?,
            HashTable::new(context, table_memory)?,
            RunSet::new(context),
        ))
    };
    let mut workers: Vec<_> = (0..threads).map(worker).collect::<Result<_>>()?;
    context.share_out(stripes, &mut workers, |(reader, table, run_set), stripe| {
        let mut items = Vec::new();
        reader.read(context, &stripe, &mut |batch| {
            hasher.hash_all(batch.text, batch.keys);
            let text = TableItem::list(batch, |hash| hash, &mut items);
            let mut rest = &items[..];
            while let [misfit, ..] = {
                rest = table.add(text, rest);
                rest
            } {
                rest = &rest[table.make_room(context, run_set, text, misfit)?..];
            }
            Ok(true)
        })?;
        stripe.free();
        Ok(())
    })?;
    context.in_parallel(&mut workers, |(_, table, run_set)| table.spill(context, run_set))?;
    Ok(workers
        .into_iter()
        .map(|(.., run_set)| run_set)
        .filter(|run_set| !run_set.is_empty())
        .collect())
}
