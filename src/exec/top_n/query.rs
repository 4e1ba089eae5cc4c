//! Which keys an answer has, and in which order.
//!
//! A *ranked* key has bytes in it that order it by its amount, so that plain byte order is the order
//! of the answer and the usual sort, runs and merge apply:
//!
//! ```text
//! rank key                  or in groups                  group 0 rank rest-of-the-key
//! ```

use crate::agg::{Aggregation, Amount, Bounds, Decimal, Row};
use crate::key::compound;

/// Which keys a ranking selects, and from which end.
#[derive(Clone, Copy, Debug)]
pub struct RankQuery {
    /// The most keys in the answer, or in each group if there are groups.
    pub limit: u64,
    pub least: bool,
    pub bounds: Bounds,
    pub aggregation: Aggregation,
    /// Whether the first field of a key is its group.
    pub is_grouped: bool,
}

/// An amount in a form that is lower for a better place. A count takes only the low half of the first number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u128, u64);

const RANK_BYTES: usize = 24;
const SIGN: u128 = 1 << 127;

impl RankQuery {
    pub const ALL: Self = Self {
        limit: u64::MAX,
        least: false,
        bounds: Bounds::ALL,
        aggregation: Aggregation::Count,
        is_grouped: false,
    };

    #[inline(always)]
    pub fn rank(self, amount: Amount) -> Rank {
        let flip = if self.least { 0 } else { u128::MAX };
        match amount {
            Amount::Count(count) => Rank((count ^ flip as u64).into(), 0),
            Amount::Sum(sum) => {
                Rank(sum.parts().0 as u128 ^ SIGN ^ flip, sum.parts().1 ^ flip as u64)
            }
        }
    }

    /// Returns how many bytes the rank takes in a ranked key.
    pub fn rank_length(self) -> usize {
        self.ranked(Rank(0, 0), &[], |parts| parts.iter().map(|part| part.len()).sum())
    }

    /// Gives `take` the ranked form of `key`, in parts.
    #[inline(always)]
    pub fn ranked<T>(self, rank: Rank, key: &[u8], take: impl FnOnce(&[&[u8]]) -> T) -> T {
        let mut bytes = [0; RANK_BYTES];
        bytes[..16].copy_from_slice(&rank.0.to_be_bytes());
        bytes[16..].copy_from_slice(&rank.1.to_be_bytes());
        let rank = match self.aggregation {
            Aggregation::Count => &bytes[8..16],
            Aggregation::Sum => &bytes,
        };
        if !self.is_grouped {
            return take(&[rank, key]);
        }
        let (group, rest) = compound::split_first(key);
        take(&[group, &[compound::SEPARATOR], rank, rest])
    }

    /// Returns the row that a ranked key stands for.
    #[inline(always)]
    pub fn unrank(self, ranked: &[u8]) -> Row<'_> {
        const SHORT: &str = "a ranked key has its rank";
        let split = self.is_grouped.then(|| compound::split_first(ranked));
        let (group, ranked) = split.map_or((None, ranked), |(group, rest)| (Some(group), rest));
        let flip = if self.least { 0 } else { u128::MAX };
        if self.aggregation == Aggregation::Count {
            let (rank, key) = ranked.split_first_chunk().expect(SHORT);
            return Row {
                amount: Amount::Count(u64::from_be_bytes(*rank) ^ flip as u64),
                first: None,
                group,
                key,
            };
        }
        let (floor, rest) = ranked.split_first_chunk().expect(SHORT);
        let (fraction, key) = rest.split_first_chunk().expect(SHORT);
        let floor = (u128::from_be_bytes(*floor) ^ SIGN ^ flip) as i128;
        let sum = Decimal::new(floor, u64::from_be_bytes(*fraction) ^ flip as u64);
        Row { amount: Amount::Sum(sum), first: None, group, key }
    }
}
