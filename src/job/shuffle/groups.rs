//! `shuffle --per`: the first N records of each group.

use hashbrown::HashTable;

use super::rank::RankedEncoder;
use crate::context::Context;
use crate::error::Result;
use crate::exec::sorter::{RunBuilder, TaggedReader};
use crate::format::Record;
use crate::key::tagged::TaggedEntry;
use crate::sys::memory::budget::Lease;

/// The heap bytes that a group takes besides its key, while the table doubles.
const MEMORY_PER_GROUP: usize = 192;

/// One thread's bounds on the ranks that may still be among the first N of their group, for as many groups as fit.
///
/// Ranks are spread evenly. So a bound halves whenever N more ranks have come below half of it, and only about 2N
/// records pass each time that a group's records double.
pub struct RankBounds {
    limit: u64,
    groups: HashTable<GroupBound>,
    free: usize,
    _lease: Lease,
}

struct GroupBound {
    hash: u64,
    key: Box<[u8]>,
    highest: u64,
    /// How many ranks have come below half of `highest`, since that was set.
    low_ranks: u64,
}

impl RankBounds {
    pub fn new(context: &Context, limit: u64, memory: usize) -> Result<Self> {
        Ok(Self {
            limit,
            groups: HashTable::new(),
            free: memory,
            _lease: context.budget.lease_for_heap(memory)?,
        })
    }

    /// Notes a record of the group `key`, and returns false if N others are known to come before it.
    #[inline]
    pub fn admits(&mut self, key: &[u8], hash: u64, rank: u64) -> bool {
        let Some(group) =
            self.groups.find_mut(hash, |group| group.hash == hash && *group.key == *key)
        else {
            if let Some(free) = self.free.checked_sub(key.len() + MEMORY_PER_GROUP) {
                let group = GroupBound { hash, key: key.into(), highest: u64::MAX, low_ranks: 0 };
                self.groups.insert_unique(hash, group, |group| group.hash);
                self.free = free;
            }
            return true;
        };
        group.low_ranks += u64::from(rank <= group.highest / 2);
        if group.low_ranks >= self.limit {
            (group.highest, group.low_ranks) = (group.highest / 2, 0);
        }
        rank <= group.highest
    }
}

/// Passes the first N entries of each group on to the sort by rank.
pub struct GroupHeads<'a> {
    pub context: &'a Context,
    pub limit: u64,
    pub taken: u64,
}

impl TaggedReader for GroupHeads<'_> {
    fn read(&mut self, entry: TaggedEntry, starts_key: bool, next: &mut RunBuilder) -> Result<()> {
        self.taken = if starts_key { 1 } else { self.taken + 1 };
        if self.taken > self.limit {
            return Ok(());
        }
        next.add_parts(
            self.context,
            &RankedEncoder::default(),
            [&entry.tag.to_be_bytes()],
            Record::of(entry.payload),
        )
    }
}
