//! The passes that feed the grouper with counts.

use std::sync::Arc;

use super::{Extras, Keys};
use crate::error::Result;
use crate::group::{Feeder, Grouper, Groups};
use crate::input::{BlockOrder, Reading};
use crate::key::{Batch, HashedKey};
use crate::run::Counted;

impl Keys {
    /// The last pass, which counts every key.
    pub fn count_all<V: Counted>(&mut self) -> Result<Groups<V>> {
        let grouper = Grouper::new(&self.context, self.spare_memory())?;
        self.feed_all(&grouper, Reading::LAST)?;
        self.join_tallies(grouper.finish()?)
    }

    /// One pass that counts the keys that a thread's gate lets through, in all the spare memory.
    pub fn count_where<G: Send>(
        &mut self,
        reading: Reading,
        gates: Vec<G>,
        admit: impl for<'k> Fn(&mut G, Batch<'k>) -> &'k mut [HashedKey] + Sync,
    ) -> Result<Groups<u64>> {
        let grouper = Grouper::new(&self.context, self.spare_memory())?;
        self.feed(&grouper, reading, Extras::All, gates, admit)?;
        grouper.finish()
    }

    /// Counts every key, or stops once they no longer fit in memory and returns `None`. What was
    /// read by then becomes the head, so a pipe is copied aside only from there on.
    pub fn count_while_in_memory(&mut self) -> Result<Option<Groups<u64>>> {
        let grouper = Grouper::new(&self.context, self.spare_memory())?;
        self.feed_all(&grouper, Reading::ConsumingUntil(&|| grouper.has_overflowed()))?;
        let groups = grouper.finish()?;
        if groups.is_in_memory() || self.input.length() == Some(0) {
            return self.join_tallies(groups).map(Some);
        }
        (self.head, self.head_records) = (groups.into_piles(), self.text_records);
        // The next pass only finishes this one.
        self.context.monitor.update_stats(|stats| stats.passes -= 1);
        Ok(None)
    }

    fn join_tallies<V: Counted>(&self, groups: Groups<V>) -> Result<Groups<V>> {
        let sequences = self.tallies.iter().map(|tally| Arc::new(tally.clone()) as _);
        groups.joined_by(&self.context, sequences.collect())
    }

    fn feed_all<V: Counted>(&mut self, grouper: &Grouper<V>, reading: Reading) -> Result<()> {
        let gates = vec![(); self.context.threads];
        self.feed(grouper, reading, Extras::Head, gates, |(), batch| batch.keys)
    }

    fn feed<V: Counted, G: Send>(
        &mut self,
        grouper: &Grouper<V>,
        reading: Reading,
        extras: Extras,
        gates: Vec<G>,
        admit: impl for<'k> Fn(&mut G, Batch<'k>) -> &'k mut [HashedKey] + Sync,
    ) -> Result<()> {
        let with_feeder = |gate| Ok((gate, grouper.feeder()?));
        let mut workers: Vec<(G, Feeder<V>)> =
            gates.into_iter().map(with_feeder).collect::<Result<_>>()?;
        self.pass(
            "count",
            (reading, BlockOrder::Any, extras),
            &mut workers,
            |(gate, feeder), batch| {
                let Batch { text, weight, records, .. } = batch;
                // Only a job that counts has a gate, which moves keys away from their records.
                let value = |index, key: &HashedKey| records.value(weight, index, key);
                match admit(gate, batch) {
                    [] => Ok(()),
                    admitted => feeder.add(grouper, text, admitted, value),
                }
            },
        )?;
        self.context.in_parallel(workers, |(_, mut feeder)| feeder.flush(grouper))
    }
}
