//! Partitions: keys with their values in temporary space, unsorted, in groups that each fit in the cache.
//!
//! A key's hash or its range picks its partition, so equal keys meet there and nothing is merged afterwards.
//! Partitions never outlive their process, so their bytes may change in any version.

mod entry;
mod radix;
mod reader;
mod scatter;
mod sorted;
mod splitters;
mod stripe;

pub use self::entry::LONGEST_PARTITIONED_KEY;
pub use self::reader::{EntryBatch, PartitionReader};
pub use self::scatter::{RoutedEntry, Scatter, ScatterShape};
pub use self::sorted::{RangePartition, SortedPartitions};
pub use self::splitters::{LONGEST_SPLITTER, Splitters};
use self::stripe::Stripe;
use crate::sys::limits;

/// The kernel starts to write its cache to the disk once about one part in this many of the memory is unwritten.
const PARTS_PER_CACHED_SPILL: u64 = 8;

/// Returns whether partitions of this many bytes in all are likely to go to the disk, and not only to the page cache.
pub fn reaches_the_disk(bytes: u64) -> bool {
    bytes > limits::memory() / PARTS_PER_CACHED_SPILL
}

/// The entries of one partition, in one stripe for each thread that wrote to it.
#[derive(Default)]
pub struct Partition {
    stripes: Vec<Stripe>,
}

impl Partition {
    /// The heap bytes that a partition of one stripe takes, with the least key of its range.
    pub const MEMORY: usize = 256;

    pub fn bytes(&self) -> u64 {
        self.stripes.iter().map(|stripe| stripe.bytes).sum()
    }

    pub fn entries(&self) -> u64 {
        self.stripes.iter().map(|stripe| stripe.entries).sum()
    }

    /// Returns the heap bytes that describe the partition.
    pub fn memory(&self) -> usize {
        Self::MEMORY * self.stripes.len()
    }

    pub fn append(&mut self, other: Self) {
        self.stripes.reserve_exact(other.stripes.len());
        self.stripes.extend(other.stripes);
    }

    /// Returns the stripes as partitions of their own, which threads can read side by side.
    pub fn into_stripes(self) -> impl Iterator<Item = Self> {
        self.stripes.into_iter().map(|stripe| Self { stripes: vec![stripe] })
    }

    /// Asks the kernel to fetch the partition from the disk while a thread works on another.
    pub fn read_ahead(&self) {
        self.stripes.iter().for_each(Stripe::read_ahead);
    }

    /// Frees the partition's disk space. It must not be read again.
    pub fn free(&self) {
        self.stripes.iter().for_each(Stripe::free);
    }
}
