//! Makes range partitions small enough to be sorted in memory, by scattering the larger ones again.

use std::sync::Arc;

use super::Partitions;
use super::partitioner::Partitioner;
use super::routing::{BEST_PARTITION, Routing, RoutingRule, SAMPLES_PER_PARTITION};
use crate::context::Context;
use crate::error::Result;
use crate::group::arena::Arena;
use crate::partition::{
    LONGEST_SPLITTER, Partition, PartitionReader, RangePartition, ScatterShape, Splitters,
    reaches_the_disk,
};
use crate::run::Value;
use crate::store::spill::Spill;
use crate::sys::MIB;

/// The list of partitions may take one part in this many of the memory.
const PARTS_PER_LIST: usize = 4;
/// A thread needs this many times a partition's sort memory, since it also holds the partition's output.
const MEMORY_PER_SORT: f64 = 2.5;
/// A merge keeps at least one part in this many of its memory for its output and its list of partitions.
const PARTS_PER_OUTPUT: usize = 16;
/// Nine partitions in ten are at most this many times the mean.
const UNEVENNESS: f64 = 1.25;
/// The most sort memory of a partition. Scattering once more in the page cache is faster than sorting a larger one.
const LARGEST_SORT: u64 = 16 * MIB as u64;
/// A partition that is split is cut into parts of this share of the limit, so that the uneven ones still fit.
const FILL: f64 = 0.55;
/// A partition that is still too large after this many more levels is left to runs.
const MOST_LEVELS: usize = 3;
/// One thread splits a partition of up to this many threads' shares of all bytes. All threads turn a larger one into runs.
const MOST_SHARES: u64 = 4;

/// Returns the most memory that a partition may need to be sorted, if the merge has `memory` and all partitions take
/// `bytes`. Where splitting them would write to the disk again, threads rather do without buffers for their output.
fn limit(context: &Context, memory: usize, bytes: u64) -> u64 {
    let limit = match reaches_the_disk(bytes) {
        true => ((memory - memory / PARTS_PER_OUTPUT) / context.threads) as u64,
        false => ((((memory - memory / PARTS_PER_LIST) / context.threads) as f64 / MEMORY_PER_SORT)
            as u64)
            .min(LARGEST_SORT),
    };
    limit.min((context.tuning.structure_limit as u64).saturating_mul(4))
}

/// Estimates the total sort memory of the partitions that a merge within `memory` can list.
fn capacity(memory: usize, limit: u64) -> f64 {
    (memory / PARTS_PER_LIST / Partition::MEMORY) as f64 * FILL * limit as f64
}

/// Returns whether `count` range partitions are better than runs for `length` bytes of keys of `mean_key` bytes. They
/// are unless the merge's `memory` cannot list them, or most would go through the disk twice.
pub fn pay(context: &Context, memory: usize, count: usize, length: u64, mean_key: usize) -> bool {
    let (limit, sort_memory) =
        (limit(context, memory, length), RangePartition::expected_memory(length, mean_key));
    match reaches_the_disk(length) {
        true => {
            sort_memory * UNEVENNESS < count as f64 * limit as f64
                && length as f64 * UNEVENNESS < count as f64 * RangePartition::MOST_BYTES as f64
        }
        false => sort_memory < capacity(memory, limit),
    }
}

/// Gives each of `partitions` the least key of its range, and drops the empty ones.
pub fn bound(
    least: &[u8],
    splitters: &Splitters,
    partitions: Vec<Partition>,
) -> Vec<RangePartition> {
    let bounds = std::iter::once(least.into()).chain(splitters.keys().iter().cloned());
    let ranges =
        bounds.zip(partitions).map(|(least, partition)| RangePartition { least, partition });
    ranges.filter(|range| range.partition.bytes() > 0).collect()
}

/// Splits the `ranges` that a merge within `memory` could not sort. Returns the ranges that it can sort, in order, and
/// the partitions that could not be split enough.
pub fn refine<V: Value>(
    context: &Context,
    ranges: Vec<RangePartition>,
    memory: usize,
) -> Result<(Vec<RangePartition>, Vec<Partition>)> {
    let bytes =
        |ranges: &[RangePartition]| ranges.iter().map(|range| range.partition.bytes()).sum::<u64>();
    let (limit, share) =
        (limit(context, memory, bytes(&ranges)), bytes(&ranges) / context.threads as u64);
    let (mut fitting, large): (Vec<_>, Vec<_>) =
        ranges.into_iter().partition(|range| range.fits(limit));

    let (large, mut oversized): (Vec<_>, Vec<_>) =
        large.into_iter().partition(|range| range.partition.bytes() / MOST_SHARES <= share);
    let volume = large.iter().map(RangePartition::sort_memory).sum::<u64>() as f64;
    let threads = (memory / 2 / Partitions::LEAST_MEMORY).min(context.threads).min(large.len());
    if threads == 0 || volume > capacity(memory, limit) {
        oversized.extend(large);
    } else {
        context.monitor.begin("partition", Some(2 * bytes(&large)));
        let _list = context.budget.lease(memory / PARTS_PER_LIST)?;
        let most_parts = memory / PARTS_PER_LIST / Partition::MEMORY;
        let best = (volume / most_parts as f64).max(BEST_PARTITION as f64).min(FILL * limit as f64);
        let memory = (memory - memory / PARTS_PER_LIST) / threads - PartitionReader::<V>::MEMORY;
        let refiner = |_| {
            let (reader, spill) =
                (PartitionReader::<V>::new(context)?, Arc::new(Spill::new(&context.temp)));
            Ok(Refiner {
                context,
                reader,
                spill,
                memory,
                best,
                limit,
                fitting: Vec::new(),
                oversized: Vec::new(),
            })
        };
        let mut refiners: Vec<_> = (0..threads).map(refiner).collect::<Result<_>>()?;
        context
            .share_out(large, &mut refiners, |refiner, range| refiner.split(range, MOST_LEVELS))?;
        for refiner in refiners {
            fitting.extend(refiner.fitting);
            oversized.extend(refiner.oversized);
        }
        fitting.sort_unstable_by(|a, b| a.least.cmp(&b.least));
    }
    Ok((fitting, oversized.into_iter().map(|range| range.partition).collect()))
}

/// Splits the range partitions that are too large to sort, on one thread.
struct Refiner<'a, V> {
    context: &'a Context,
    reader: PartitionReader<V>,
    spill: Arc<Spill>,
    /// The bytes for a sample, and then for a scatter.
    memory: usize,
    /// The sort memory that a split aims at for each part. `limit` is the most that a part may need.
    best: f64,
    limit: u64,
    fitting: Vec<RangePartition>,
    oversized: Vec<RangePartition>,
}

impl<V: Value> Refiner<'_, V> {
    fn split(&mut self, range: RangePartition, levels: usize) -> Result<()> {
        let (context, whole) = (self.context, range.sort_memory());
        let shape =
            ScatterShape::within(context, self.memory, (whole as f64 / self.best).ceil() as usize);
        let splitters = self.sample(&range, shape.count)?;
        if splitters.partitions() == 1 {
            self.oversized.push(range);
            return Ok(());
        }
        let routing = Routing::new(RoutingRule::Range(splitters), shape);
        let mut partitioner = Partitioner::on(context, routing.clone(), &self.spill)?;
        partitioner.add_from(context, &mut self.reader, &range.partition, |hash| hash)?;
        range.partition.free();
        let RoutingRule::Range(splitters) = &routing.rule else {
            unreachable!("it was made so above")
        };
        for part in bound(&range.least, splitters, partitioner.finish()?.0) {
            match part.sort_memory() {
                _ if part.fits(self.limit) => self.fitting.push(part),
                // A part that has kept most of the whole has a frequent key, which runs store only once.
                memory if memory > whole / 4 * 3 || levels == 1 => self.oversized.push(part),
                _ => self.split(part, levels - 1)?,
            }
        }
        Ok(())
    }

    /// Picks splitters from all over the partition, since its keys may have come in order.
    fn sample(&mut self, range: &RangePartition, count: usize) -> Result<Splitters> {
        let mut sample = Arena::<()>::new(self.context, self.memory)?;
        let stride = (range.partition.entries() as usize / (count * SAMPLES_PER_PARTITION)).max(1);
        let mut next = 0;
        self.reader.read(self.context, &range.partition, &mut |batch| {
            while let Some(key) = batch.keys.get(next).map(|key| key.bytes(batch.text)) {
                if sample.push_joined(&[&key[..key.len().min(LONGEST_SPLITTER)]], ()).is_none() {
                    return Ok(false);
                }
                next += stride;
            }
            next -= batch.keys.len();
            Ok(true)
        })?;
        sample.sort();
        Ok(Splitters::of_sample(&range.least, count, sample.count(), |rank| {
            sample.ranked(rank).key
        }))
    }
}
