//! The passes that feed the grouper with counts.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::resumable::Work;
use super::{Extras, Keys};
use crate::error::Result;
use crate::group::{Feeder, Grouper, Groups};
use crate::input::Reading;
use crate::key::{Batch, HashedKey};
use crate::run::{Counted, Pile};
use crate::sieve::{WideSieve, WideSifter};

/// The label of the pass that counts every key.
const ALL_KEYS: &str = "keys";

impl Keys {
    /// Whether an earlier process has saved some of [`Self::count_all`].
    pub fn has_counted_some(&self) -> bool {
        self.context.checkpoint.as_ref().is_some_and(|saved| saved.pass(ALL_KEYS).is_some())
    }

    /// The last pass, which counts every key.
    pub fn count_all<V: Counted>(&mut self) -> Result<Groups<V>> {
        self.count_all_after(Vec::new())
    }

    /// The same, if `earlier` holds the keys of the text that is used up.
    pub fn count_all_after<V: Counted>(&mut self, earlier: Vec<Pile<V>>) -> Result<Groups<V>> {
        self.forecast()?;
        let grouper = Grouper::new(&self.context, self.spare_memory())?;
        let earlier = self.feed_all(&grouper, Reading::LAST, earlier)?;
        self.join_tallies(grouper.finish()?.preceded_by(&self.context, earlier)?)
    }

    /// One pass that counts the keys that `admit` lets through. Whatever else it is, `admit` must let
    /// through all of the keys that `label` describes.
    pub fn count_where(
        &mut self,
        (label, reading): (&str, Reading),
        admit: impl for<'k> Fn(Batch<'k>) -> &'k mut [HashedKey] + Sync,
    ) -> Result<Groups<u64>> {
        let gates = vec![(); self.context.threads];
        self.count_some((label, &[]), reading, gates, |(), batch| admit(batch), |()| ())
    }

    /// One pass that counts the candidates of `sieve`, and adds all other keys to it.
    pub fn count_candidates(&mut self, sieve: &WideSieve, reading: Reading) -> Result<Groups<u64>> {
        let label = format!("proof {} {:x}", sieve.totals().len(), sieve.candidates_digest());
        let sifters = (0..self.context.threads).map(|_| sieve.sifter(&self.context));
        self.count_some(
            (&label, sieve.totals()),
            reading,
            sifters.collect::<Result<_>>()?,
            |sifter, batch| WideSifter::sift(sifter, batch.keys, batch.weight),
            WideSifter::flush,
        )
    }

    /// In all the spare memory, with a gate for each thread.
    fn count_some<G: Send>(
        &mut self,
        (label, image): (&str, &[AtomicU64]),
        reading: Reading,
        gates: Vec<G>,
        admit: impl for<'k> Fn(&mut G, Batch<'k>) -> &'k mut [HashedKey] + Sync,
        flush: fn(&mut G),
    ) -> Result<Groups<u64>> {
        let grouper = Grouper::new(&self.context, self.spare_memory())?;
        let work = Work { label, image, grouper: Some(&grouper), earlier: Vec::new() };
        let earlier = self.feed(work, (reading, Extras::All), gates, admit, flush)?;
        grouper.finish()?.preceded_by(&self.context, earlier)
    }

    /// Counts every key, or stops once they no longer fit in memory and returns `None`. What was
    /// read by then becomes the head, so a pipe is copied aside only from there on.
    pub fn count_while_in_memory(&mut self) -> Result<Option<Groups<u64>>> {
        if self.context.checkpoint.is_some() {
            return self.count_all().map(Some);
        }
        let grouper = Grouper::new(&self.context, self.spare_memory())?;
        self.feed_all(&grouper, Reading::ConsumingUntil(&|| grouper.has_overflowed()), Vec::new())?;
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

    fn feed_all<V: Counted>(
        &mut self,
        grouper: &Grouper<V>,
        reading: Reading,
        earlier: Vec<Pile<V>>,
    ) -> Result<Vec<Pile<V>>> {
        let work = Work { label: ALL_KEYS, image: &[], grouper: Some(grouper), earlier };
        let gates = vec![(); self.context.threads];
        self.feed(work, (reading, Extras::Head), gates, |(), batch| batch.keys, |()| ())
    }

    /// Returns the runs that the grouper does not have.
    fn feed<V: Counted, G: Send>(
        &mut self,
        mut work: Work<V>,
        (reading, extras): (Reading, Extras),
        gates: Vec<G>,
        admit: impl for<'k> Fn(&mut G, Batch<'k>) -> &'k mut [HashedKey] + Sync,
        flush: fn(&mut G),
    ) -> Result<Vec<Pile<V>>> {
        let grouper = work.grouper.expect("this pass fills one");
        let with_feeder = |gate| Ok((gate, grouper.feeder()?));
        let mut workers: Vec<(G, Feeder<V>)> =
            gates.into_iter().map(with_feeder).collect::<Result<_>>()?;
        self.build(
            ("count", reading, extras),
            &mut work,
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
            |(gate, feeder)| {
                flush(gate);
                feeder.flush(grouper)
            },
        )?;
        Ok(work.earlier)
    }
}
