//! Decides whether keys that outgrow memory go to partitions, and to how many.
//!
//! The keys that have filled the memory are the sample, so a pipe is planned like a file. A poor choice costs time,
//! never exactness.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use super::ranged;
use crate::context::Context;
use crate::group::arena::Arena;
use crate::key::Hasher;
use crate::partition::{PartitionReader, ScatterShape, Splitters};
use crate::run::Value;
use crate::sys::MIB;

/// The bytes of table or of sort memory at which a partition is about as large as the cache serves well.
pub(super) const BEST_PARTITION: u64 = 2 * MIB as u64;
/// The number of partitions for a pipe, whose length is unknown.
const USUAL_COUNT: usize = 1024;
/// A pipe is assumed to need a disk of this many times the memory cap.
const DISK_CAPS_PER_PIPE: u64 = 8;
/// With memory for fewer partitions than this, runs need fewer levels.
const LEAST_COUNT: usize = 16;
/// Each splitter is picked from this many sampled keys, which keeps the largest partition under twice the mean.
pub(super) const SAMPLES_PER_PARTITION: usize = 32;
/// Keys with a higher mean length take no longer to sort than to copy, and runs are written in larger pieces.
const LONGEST_MEAN_KEY: usize = 512;
/// The sample is tested for drift in windows of this many neighbouring keys.
const DRIFT_WINDOW: usize = 16;

/// Where a job's keys go once they outgrow memory.
#[derive(Clone)]
pub enum Spilling {
    /// Keys go to sorted runs, which a checkpoint can save.
    Runs,
    /// Keys go to hash partitions, for a job that needs no order. Every key that the job adds has this hash.
    ByHash(Arc<Hasher>),
    /// Keys go to range partitions, unless they come nearly sorted.
    ByRange,
}

/// Which partition each key goes to.
pub struct Routing {
    pub(super) rule: RoutingRule,
    pub(super) shape: ScatterShape,
    /// The number of partitioners so far. Each writes to a file of its own, since writers of one file wait for each other.
    pub(super) writers: AtomicUsize,
}

pub(super) enum RoutingRule {
    Hash(Arc<Hasher>),
    Range(Splitters),
}

impl Routing {
    /// Returns `None` if runs are better. `full` is an arena that has overflowed, whose index this overwrites.
    /// `memory` is what each thread has for a [`Partitioner`], and `length` is the input's, if known.
    pub fn choose<V: Value>(
        context: &Context,
        spilling: &Spilling,
        full: &mut Arena<V>,
        memory: usize,
        length: Option<u64>,
    ) -> Option<Arc<Self>> {
        let mean_key = full.key_bytes() / full.count().max(1);
        // If each record is its own key, the input takes this much memory.
        let volume = length.map(|length| {
            (length as f64 * full.occupied() as f64 / full.key_bytes().max(1) as f64) as u64
        });
        let wanted = volume.map_or(USUAL_COUNT, |volume| (volume / BEST_PARTITION) as usize);
        let memory = memory.saturating_sub(PartitionReader::<V>::MEMORY);
        let shape =
            ScatterShape::within(context, memory, wanted.max(LEAST_COUNT).max(4 * context.threads));
        if shape.count < LEAST_COUNT.min(context.tuning.partition_limit).max(2)
            || mean_key > LONGEST_MEAN_KEY
        {
            return None;
        }
        // Runs take less disk, since their keys share prefixes.
        let expected = length.unwrap_or(context.usable_cap.saturating_mul(DISK_CAPS_PER_PIPE));
        if context.temp.free_space().is_some_and(|free| free / 2 < expected) {
            return None;
        }
        let rule = match spilling {
            Spilling::Runs => return None,
            Spilling::ByHash(hasher) => RoutingRule::Hash(hasher.clone()),
            Spilling::ByRange => {
                let late = (full.entries().len() / 4 * 3) as u64;
                let size = full.sort_sample(shape.count * SAMPLES_PER_PARTITION);
                let entry = |rank| full.sampled(size, rank);
                let is_late =
                    Vec::from_iter((0..size).map(|rank| entry(rank).key_offset() as u64 > late));
                // The merge also has the memory of the front tables and of the pass.
                let merge_memory = memory * context.threads / 3 * 4 + context.record_limit;
                if size == 0
                    || drifts(&is_late)
                    || !ranged::pay(
                        context,
                        merge_memory,
                        shape.count,
                        length.unwrap_or(0),
                        mean_key,
                    )
                {
                    return None;
                }
                RoutingRule::Range(Splitters::of_sample(&[], shape.count, size, |rank| {
                    entry(rank).key
                }))
            }
        };
        Some(Self::new(rule, shape))
    }

    pub(super) fn new(rule: RoutingRule, shape: ScatterShape) -> Arc<Self> {
        Arc::new(Self { rule, shape, writers: AtomicUsize::new(0) })
    }

    /// Returns the hash that the keys must have, if they are routed by one.
    pub(super) fn hasher(&self) -> Option<&Hasher> {
        if let RoutingRule::Hash(hasher) = &self.rule { Some(hasher) } else { None }
    }
}

/// Returns whether most of the latest keys of a sorted sample lie in ranges of their own, as in a log that starts with
/// its times. Splitters would then send all later keys to a few partitions, and runs of such keys are cheap to sort.
fn drifts(is_late: &[bool]) -> bool {
    let late = |window: &[bool]| window.iter().filter(|&&is_late| is_late).count();
    let apart: usize =
        is_late.chunks(DRIFT_WINDOW).map(late).filter(|&late| late > DRIFT_WINDOW / 4 * 3).sum();
    2 * apart > late(is_late)
}
