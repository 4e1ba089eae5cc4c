//! A place in the ranking that N keys are known to reach, so that any key below it can be dropped.

use crate::error::Result;
use crate::exec::top_n::{RankedKeys, start_of};
use crate::key::{Batch, HashedKey, retain};
use crate::sieve::NarrowSieve;

/// The count and the key of a place in the ranking that N keys reach.
pub struct Floor {
    pub count: u64,
    /// The start of the Nth key. Keys after it lose a tie.
    last_key: Option<Vec<u8>>,
}

impl Floor {
    /// The floor that every key reaches.
    pub const LOWEST: Self = Self { count: 1, last_key: None };

    /// Returns the Nth place among some ranked keys. No key of the answer ranks below that place.
    pub fn of(RankedKeys { sorted, query, .. }: RankedKeys) -> Result<Self> {
        let (mut merge, mut left) = (sorted.into_merge()?, query.limit);
        while let Some((ranked, ())) = merge.next()? {
            left -= 1;
            if left == 0 {
                let row = query.unrank(ranked);
                return Ok(Self {
                    count: row.amount.whole(),
                    last_key: Some(start_of(row.key).to_vec()),
                });
            }
        }
        Ok(Self::LOWEST)
    }

    /// Returns the checkpoint label of a pass that counts every key that reaches this floor.
    pub fn label(&self) -> String {
        let last_key = self.last_key.as_ref().map(|key| format!(" up to {}", key.escape_ascii()));
        format!("from {}{}", self.count, last_key.unwrap_or_default())
    }

    /// Returns the count that most keys need to reach this floor, since few sort early enough to win a tie.
    pub fn usual_threshold(&self) -> u64 {
        self.count + u64::from(self.last_key.is_some())
    }

    /// Returns the keys of `batch` that may reach this floor.
    pub fn contenders<'k>(&self, sieve: &NarrowSieve, batch: Batch<'k>) -> &'k mut [HashedKey] {
        let keys = sieve.suspects(batch.keys, self.count);
        let Some(last_key) = &self.last_key else { return keys };
        retain(keys, |key, _| {
            let wins_tie = start_of(key.bytes(batch.text)) <= &last_key[..];
            wins_tie | sieve.may_reach(key.hash, self.usual_threshold())
        })
    }
}
