//! The bound that a key needs in a sieve to be counted, for each group of `--per`. Without groups there is one.

use std::cmp::Reverse;
use std::ops::ControlFlow;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rapidhash::v3::rapidhash_v3;

use super::weights::Weights;
use crate::agg::Row;
use crate::error::Result;
use crate::exec::scan::{KeyScan, estimate};
use crate::exec::top_n::RankedKeys;
use crate::key::compound;
use crate::sieve::{NarrowSieve, USED_BITS};
use crate::sys::memory::budget::Lease;
use crate::sys::memory::pages::Pages;

const MOST_GROUPS: usize = 4096;
const LONGEST_GROUP: usize = 200;
/// The heap bytes for a group, beside its name.
const GROUP_OVERHEAD: usize = 96;
const MOST_SAMPLED: usize = 256 << 10;
/// A group's threshold is the bound of the sampled key at this multiple of N. Bounds are too high by a little, so a
/// margin makes it likely that N keys really reach the threshold.
const MARGIN: u64 = 4;
/// The bits of a sampled hash that hold the number of its group.
const GROUP_BITS: u64 = !USED_BITS;

/// A threshold for each group that a sample has seen. Every key of any other group is counted.
pub struct Thresholds {
    is_grouped: bool,
    numbers: HashTable<(Box<[u8]>, usize)>,
    /// The threshold of each group, by its number. A threshold of 1 lets every key through.
    values: Vec<u64>,
    /// The hashes of the sampled keys, each with the number of its group.
    sample: Pages,
    sampled: usize,
    /// The number of sampled keys whose group is not listed.
    unlisted: usize,
    _groups: Lease,
}

impl Thresholds {
    /// Lists the groups in a sample of `bytes`, each with the threshold 1.
    pub fn sample(keys: &KeyScan, is_grouped: bool, bytes: u64) -> Result<Self> {
        let (budget, memory) = (&keys.context.budget, keys.spare_memory() / 8);
        let most_groups = (memory / (LONGEST_GROUP + GROUP_OVERHEAD)).min(MOST_GROUPS);
        let mut sample =
            Pages::new(budget, (memory / size_of::<u64>()).min(MOST_SAMPLED) * size_of::<u64>())?;
        let slots: &mut [u64] = bytemuck::cast_slice_mut(&mut sample);
        let (mut numbers, mut sampled, mut unlisted) =
            (HashTable::<(Box<[u8]>, usize)>::new(), 0, 0);
        let mut lease = budget.lease_for_heap(most_groups * (LONGEST_GROUP + GROUP_OVERHEAD))?;
        keys.context.monitor.begin("sample", Some(bytes));
        estimate::sample(keys, bytes, &mut |_, batch| {
            for key in batch.keys.iter().take(slots.len() - sampled) {
                let (group, count) = (group_of(key.bytes(batch.text), is_grouped), numbers.len());
                let number = match numbers.entry(
                    rapidhash_v3(group),
                    |(name, _)| **name == *group,
                    |(name, _)| rapidhash_v3(name),
                ) {
                    Entry::Occupied(listed) => listed.get().1,
                    Entry::Vacant(room) if count < most_groups && group.len() <= LONGEST_GROUP => {
                        room.insert((group.into(), count)).get().1
                    }
                    Entry::Vacant(_) => {
                        unlisted += 1;
                        continue;
                    }
                };
                (slots[sampled], sampled) = (key.hash & USED_BITS | number as u64, sampled + 1);
            }
            if sampled + unlisted < slots.len() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        slots[..sampled].sort_unstable_by_key(|hash| hash.rotate_right(GROUP_BITS.count_ones()));
        lease.shrink_to(numbers.len() * (LONGEST_GROUP + GROUP_OVERHEAD));
        Ok(Self {
            is_grouped,
            values: vec![1; numbers.len()],
            numbers,
            sample,
            sampled,
            unlisted,
            _groups: lease,
        })
    }

    /// Returns each group's number with the hashes of its sampled records, in which equal keys are neighbours.
    fn sampled_groups(&self) -> impl Iterator<Item = (usize, &[u64])> {
        let hashes = &bytemuck::cast_slice::<_, u64>(&self.sample)[..self.sampled];
        hashes
            .chunk_by(|a, b| (a ^ b) & GROUP_BITS == 0)
            .map(|hashes| ((hashes[0] & GROUP_BITS) as usize, hashes))
    }

    /// Returns whether most sampled records are of groups that have enough keys for a threshold.
    pub fn may_pay(&self, limit: u64) -> bool {
        let has_enough =
            |hashes: &&[u64]| hashes.chunk_by(u64::eq).count() as u64 / MARGIN >= 2 * limit;
        let records: usize = self
            .sampled_groups()
            .map(|(_, hashes)| hashes)
            .filter(has_enough)
            .map(<[u64]>::len)
            .sum();
        4 * records > 3 * (self.sampled + self.unlisted)
    }

    /// Sets each group's threshold to a bound in `sieve` that `limit` of its keys are likely to really reach. The
    /// margin is wider if it lets through no more than `cheap_share` of the keys.
    pub fn choose(&mut self, sieve: &NarrowSieve, limit: u64, cheap_share: f64) {
        let least_rank = usize::try_from(limit.saturating_mul(MARGIN) - 1).unwrap_or(usize::MAX);
        let threshold = |(_, hashes): (usize, &[u64])| {
            let bounds =
                hashes.chunk_by(u64::eq).map(|equal| Reverse(sieve.bound(equal[0]) as u16));
            let mut bounds = Vec::from_iter(bounds);
            let rank = least_rank.max((bounds.len() as f64 * cheap_share) as usize);
            if rank < bounds.len() {
                u64::from(bounds.select_nth_unstable(rank).1.0).max(1)
            } else {
                1
            }
        };
        self.values = self.sampled_groups().map(threshold).collect();
    }

    /// Returns whether the thresholds rule out at least half of the sampled keys.
    pub fn are_selective(&self, sieve: &NarrowSieve) -> bool {
        let (mut keys, mut passing) = (self.unlisted, self.unlisted);
        for (number, hashes) in self.sampled_groups() {
            for equal in hashes.chunk_by(u64::eq) {
                (keys, passing) = (
                    keys + 1,
                    passing + usize::from(sieve.may_reach(equal[0], self.values[number])),
                );
            }
        }
        2 * passing <= keys
    }

    /// Returns the threshold for `key`.
    #[inline(always)]
    pub fn of_key(&self, key: &[u8]) -> u64 {
        self.number(group_of(key, self.is_grouped)).map_or(1, |number| self.values[number])
    }

    #[inline(always)]
    fn number(&self, group: &[u8]) -> Option<usize> {
        self.numbers
            .find(rapidhash_v3(group), |(name, _)| **name == *group)
            .map(|(_, number)| *number)
    }

    /// Lowers each threshold that fewer than N of the `ranked` keys reach to one that N do reach, or else to 1.
    /// Returns whether none had to be lowered, so that `ranked` holds the answer.
    pub fn settle(&mut self, ranked: &RankedKeys, weights: Weights) -> Result<bool> {
        let mut floors = vec![1; self.values.len()];
        for_each_nth(ranked, |row| {
            if let Some(number) = self.number(row.group.unwrap_or_default()) {
                floors[number] = weights.least_bound(row.amount);
            }
        })?;
        let is_proved =
            floors.iter().zip(&self.values).all(|(floor, threshold)| floor >= threshold);
        self.values
            .iter_mut()
            .zip(floors)
            .for_each(|(threshold, floor)| *threshold = floor.min(*threshold));
        Ok(is_proved)
    }
}

#[inline(always)]
fn group_of(key: &[u8], is_grouped: bool) -> &[u8] {
    if is_grouped { compound::split_first(key).0 } else { &[] }
}

/// Calls `visit` with the Nth row of each group that has N keys.
pub fn for_each_nth(ranked: &RankedKeys, mut visit: impl FnMut(Row)) -> Result<()> {
    let (mut merge, query) = (ranked.sorted.merge()?, ranked.query);
    let (mut group, mut rank) = (Vec::new(), 0);
    while let Some((key, ())) = merge.next()? {
        let row = query.unrank(key);
        // A longer group has no threshold, so it need not be told from its neighbours.
        let name = row.group.map_or(&[][..], |name| &name[..name.len().min(LONGEST_GROUP + 1)]);
        if name != group {
            (group, rank) = (name.to_vec(), 0);
        }
        rank += 1;
        if rank == query.limit {
            visit(row);
        }
    }
    Ok(())
}
