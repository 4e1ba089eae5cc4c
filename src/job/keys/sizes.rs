//! How much input there is, for plans to go by.

use std::ops::ControlFlow;

use super::Keys;
use crate::error::Result;
use crate::job::forecast::warn_of_too_little_room;
use crate::key::{BATCH_SIZE, Batch, Splitter, Workshop};
use crate::run::{Pile, Sequence, Shape};
use crate::system::{KIB, MIB};

/// Enough to tell how long records are.
const LENGTH_SAMPLE: u64 = 2 * MIB as u64;

impl Keys {
    pub fn records(&self) -> u64 {
        self.text_records.saturating_add(self.tally_records)
    }

    pub fn head_records(&self) -> u64 {
        self.head_records
    }

    /// The records of text after the head, with a key or not, once a pass has numbered them.
    pub fn records_left(&self) -> u64 {
        self.numbered
    }

    /// The records that a pass sees besides those of the text.
    pub fn counted_records(&self) -> u64 {
        self.head_records + self.tally_records
    }

    pub fn tally_bytes(&self) -> u64 {
        self.tallies.iter().map(|tally| tally.file.length()).sum()
    }

    /// What a pass over the text leases.
    pub fn pass_memory(&self) -> usize {
        self.input.pass_memory() + Workshop::memory(&self.context, &self.recipe)
    }

    /// The memory that a pass leaves for sieves and tables.
    pub fn spare_memory(&self) -> usize {
        let pass_memory = self.pass_memory().max(self.tally_reader_memory().unwrap_or(0));
        self.context.budget.available().saturating_sub(pass_memory)
    }

    /// Visits the keys of about `bytes` of stored input, with the number of their spot. Returns the
    /// bytes of text that they came from.
    pub fn sample(
        &self,
        bytes: u64,
        mut visit: impl FnMut(u16, Batch) -> ControlFlow<()>,
    ) -> Result<u64> {
        let workshop = Workshop::new(&self.context, &self.recipe, None)?;
        let mut splitter = Splitter::new(&workshop, self.hasher.clone(), BATCH_SIZE)?;
        let mut sampled_bytes = 0;
        self.input.sample(bytes, |spot, block, origin| {
            let mut flow = ControlFlow::Continue(());
            sampled_bytes += block.length as u64;
            splitter.split(block, (origin, 0, 0), |batch| {
                flow = visit(spot, batch);
                Ok(())
            })?;
            Ok(flow)
        })?;
        Ok(sampled_bytes)
    }

    /// Before a pass that counts every key.
    pub(super) fn forecast(&self) -> Result<()> {
        warn_of_too_little_room(&self.context, &self.input, self.spare_memory(), |bytes, arena| {
            self.sample(bytes, |_, Batch { text, keys, .. }| {
                match keys.iter().all(|key| arena.push_joined(&[key.bytes(text)], ()).is_some()) {
                    true => ControlFlow::Continue(()),
                    false => ControlFlow::Break(()),
                }
            })
        })
    }

    /// About the bytes of the keys that a pass gives out, unless a stream has yet to end.
    pub fn volume(&self) -> Option<u64> {
        let tallies = self.tallies.iter().map(|tally| tally.file.summary().key_bytes);
        let head = self.head.iter().map(Pile::bytes);
        Some(tallies.chain(head).fold(self.input.length()?, u64::saturating_add))
    }

    /// About how many keys a pass gives out, unless a stream has yet to end.
    pub fn expected_keys(&self) -> Result<Option<u64>> {
        if self.input.length().is_none() {
            return Ok(None);
        }
        let mut sampled_keys = 1;
        let sampled_bytes = self.sample(LENGTH_SAMPLE, |_, batch| {
            sampled_keys += batch.keys.len() as u64;
            ControlFlow::Continue(())
        })?;
        // The sample has shown how far compressed files expand.
        let length = self.input.stored_bytes();
        // A sample misses records that are very long.
        let mut expected =
            length / (sampled_bytes.max(length.min(KIB as u64)) / sampled_keys).max(1);
        for run in self.head.iter().flat_map(Pile::runs) {
            let Shape { entries, .. } = Sequence::<u64>::shape(&run?);
            expected += entries;
        }
        let tallies = self.tallies.iter().map(|tally| tally.file.summary().distinct);
        Ok(Some(tallies.fold(expected, u64::saturating_add)))
    }
}
