//! The grouper: tables in front of partitions and sorted runs, with one rule that combines equal keys.
//!
//! It is every job's fallback, and only here are two keys declared equal, by their bytes.

mod arena;
mod front;
mod grouper;
mod groups;
mod head;
mod insertion_order;
mod local;
mod multimap;
mod partitioned;
mod sort;
mod sorted_arena;
mod table;

pub use self::arena::{Address, Arena, ArenaEntry};
pub use self::front::FrontTable;
pub use self::grouper::Grouper;
pub use self::groups::{Groups, ShardKeys};
pub use self::head::SpilledHead;
pub use self::insertion_order::InsertionOrderTable;
pub use self::local::LocalAggregator;
pub use self::multimap::Multimap;
pub use self::partitioned::{Dump, Partitioner, Partitions, Routing, Spilling};
pub use self::table::{TableItem, home, next};

/// Estimates the bytes that a table takes for one counted key of this length.
pub fn memory_per_key(key_length: f64) -> f64 {
    key_length
        + (arena::ArenaEntry::<u64>::HEADER + arena::ALIGNMENT / 2 + arena::INDEX_PER_ENTRY) as f64
}
