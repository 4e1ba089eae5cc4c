//! Adds keys to an insertion-order table in input order until it is full, and keeps the record of each new key.

use parking_lot::RwLock;

use super::{Filter, FilterBatch};
use crate::agg::Accumulator;
use crate::context::Context;
use crate::error::Result;
use crate::exec::rounds::RoundTimer;
use crate::exec::scan::KeyScan;
use crate::group::InsertionOrderTable;
use crate::input::{BlockOrder, ReadMode};
use crate::key::HashedKey;

/// A thread looks up this many keys under one read lock, so that the thread whose turn it is never waits long.
const KEYS_PER_LOCK: usize = 512;

/// An insertion-order table that the threads of a filter pass fill in input order.
pub struct HashBuild<V> {
    table: RwLock<InsertionOrderTable<V>>,
}

impl<V: Accumulator> HashBuild<V> {
    /// Makes a table that takes all the memory that is left beside a filter pass over any one of `readers`.
    pub fn new<'k>(
        context: &Context,
        readers: impl IntoIterator<Item = &'k KeyScan>,
    ) -> Result<Self> {
        let table = InsertionOrderTable::new(context, Filter::spare_memory(context, readers))?;
        Ok(Self { table: RwLock::new(table) })
    }

    pub fn table(&self) -> &RwLock<InsertionOrderTable<V>> {
        &self.table
    }

    pub fn into_table(self) -> InsertionOrderTable<V> {
        self.table.into_inner()
    }

    /// Adds the keys in the text of `keys` to the table, and returns whether all were added. If not, either a
    /// checkpoint is due, or the table is full and `when_full` was called with the position of the record that did not fit.
    pub fn take(
        &self,
        filter: Filter,
        keys: &mut KeyScan,
        when_full: impl Fn(u64) + Sync,
    ) -> Result<bool> {
        let context = filter.context;
        let (is_shared, pace) = (context.threads > 1, RoundTimer::new(context, &[]));
        let is_due =
            || context.checkpoint.is_some() && pace.is_due(|| self.table.read().occupied());
        let reading = ReadMode::ConsumingUntil(&is_due);
        // While most keys are already in the table, threads look them up in parallel before they take their turn.
        filter.run_with(reading, BlockOrder::Input, keys, false, |mostly_old: &mut bool, judged| {
            let FilterBatch { batch, verdicts, indices: chosen, turn } = judged;
            let value = |index, key: &HashedKey| batch.records.value(1, index, key);
            chosen.clear();
            if *mostly_old && is_shared {
                self.choose(batch.text, batch.keys, value, verdicts, chosen);
            } else {
                chosen.extend(0..batch.keys.len() as u32);
            }
            verdicts.fill(false);
            if chosen.is_empty() {
                return Ok(None);
            }
            let mut is_full = turn.take()?;
            if *is_full {
                return Ok(Some(0));
            }
            let mut new_keys = 0;
            let misfit = self.table.write().add(batch.text, batch.keys, chosen, value, |index| {
                verdicts[index] = true;
                new_keys += 1;
            });
            *mostly_old = 2 * new_keys < batch.keys.len();
            if let Some(index) = misfit {
                *is_full = true;
                when_full(batch.records.position_of(index, &batch.keys[index]));
            }
            Ok(misfit)
        })
    }

    /// Lists in `chosen` the indices of the keys that may change the table.
    fn choose(
        &self,
        text: &[u8],
        keys: &[HashedKey],
        value: impl Fn(usize, &HashedKey) -> V,
        may_change: &mut [bool],
        chosen: &mut Vec<u32>,
    ) {
        may_change.fill(true);
        for start in (0..keys.len()).step_by(KEYS_PER_LOCK) {
            let some = &keys[start..keys.len().min(start + KEYS_PER_LOCK)];
            self.table.read().find(text, some, |index, entry| {
                let (index, mut combined) = (start + index, entry.value);
                combined.combine(value(index, &keys[index]));
                may_change[index] =
                    bytemuck::bytes_of(&combined) != bytemuck::bytes_of(&entry.value);
            });
        }
        chosen.extend((0..keys.len() as u32).filter(|&index| may_change[index as usize]));
    }
}
