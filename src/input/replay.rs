//! Passes over the whole input. Files are read again and checked; streams are copied aside.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Framing;
use super::buffer::{Block, Buffer, LongBuffer};
use super::pass::{Outcome, Pass, Place};
use super::positions::{Positions, too_much};
use super::schedule::BlockOrder;
use super::source::{Body, Source};
use super::stream::Pace;
use crate::error::Result;
use crate::system::budget::Lease;
use crate::system::context::Context;
use crate::tally::Placed;

#[derive(Clone, Copy)]
pub enum Reading<'a> {
    /// Another pass may follow and will see the same records.
    Repeatable,
    /// Ends at the next block once the function says so, or once records are given back. Later
    /// passes see only what it left.
    ConsumingUntil(&'a (dyn Fn() -> bool + Sync)),
}

impl Reading<'_> {
    pub const LAST: Reading<'static> = Reading::ConsumingUntil(&|| false);
}

pub struct Replay {
    pub(super) context: Context,
    pub(super) framing: Framing,
    pub(super) sources: Vec<Source>,
    /// Whether even a consuming pass copies streams aside.
    pub keeps_streams: bool,
    pub(super) _list: Lease,
}

impl Replay {
    /// The tallies among the inputs, which are no part of a pass. A pass may find more in streams.
    pub fn tallies(&self) -> Result<Vec<Placed>> {
        let place = |source: &Source| {
            let (file, Range { start: base, end }) = (source.tally()?, source.room.clone());
            Some(if file.span() <= end - base {
                Ok(Placed { file, base })
            } else {
                Err(too_much())
            })
        };
        self.sources.iter().filter_map(place).collect()
    }

    /// For the positions that one whole pass gave out.
    pub fn positions(&self) -> Positions {
        Positions::new(&self.sources)
    }

    /// What a pass leases. Whoever takes the rest of the budget must leave this much.
    pub fn pass_memory(&self) -> usize {
        LongBuffer::memory(&self.context)
            + self.context.threads * Buffer::memory(&self.context)
            + self.carry_memory()
    }

    /// Each open stream keeps the start of a record between blocks.
    pub(super) fn carry_memory(&self) -> usize {
        self.live_streams().len().min(self.context.threads) * self.context.tuning.block_size
    }

    pub(super) fn live_streams(&self) -> Vec<usize> {
        (0..self.sources.len())
            .filter(|&index| self.sources[index].live_stream().is_some())
            .collect()
    }

    /// The bytes of the next pass that are in files, or copied aside already.
    pub fn stored_bytes(&self) -> u64 {
        self.sources.iter().map(Source::unconsumed).map(|range| range.end - range.start).sum()
    }

    /// How many files, streams and tallies there are.
    pub fn count(&self) -> u64 {
        self.sources.len() as u64
    }

    /// The bytes of the next pass, unless a stream has yet to end.
    pub fn length(&self) -> Option<u64> {
        self.live_streams().is_empty().then(|| self.stored_bytes())
    }

    /// Gives every block to one of `workers`, each on its own thread.
    ///
    /// `visit` returns a digest of the block's records. The sum of a source's digests must not
    /// depend on where its blocks are cut: that is how a change between passes shows.
    pub fn read<W: Send>(
        &mut self,
        reading: Reading,
        order: BlockOrder,
        workers: &mut [W],
        visit: impl Fn(&mut W, Block, &Place) -> Result<u64> + Sync,
    ) -> Result<()> {
        let (repeatable, stop): (_, &(dyn Fn() -> bool + Sync)) = match reading {
            Reading::Repeatable => (true, &|| false),
            Reading::ConsumingUntil(stop) => (false, stop),
        };
        // Only such a pass prints as it reads.
        let is_prompt = order != BlockOrder::Any && !repeatable;
        let pace = if is_prompt { Pace::Promptly } else { Pace::WhenFull };
        let copies_streams = repeatable || self.keeps_streams;
        let stored = self.sources.iter().map(Source::unconsumed).collect();
        let pass = Pass { replay: self, order, pace, copies_streams, stop };
        let outcomes = pass.run(stored, workers, visit)?;

        for (source, (left, outcome)) in self.sources.iter_mut().zip(outcomes) {
            let Outcome { digest, bytes, given_back } = outcome;
            let [digest, bytes, given_back] =
                [digest, bytes, given_back].map(AtomicU64::into_inner);
            if left.is_empty() && source.digest.is_some_and(|earlier| earlier != digest) {
                return Err(source.name.changed());
            }
            (source.digest, source.bytes_seen) = (repeatable.then_some(digest), bytes);
            let stored = source.stored();
            match &source.body {
                _ if repeatable => {}
                Body::Stream(stream) if left.is_empty() && !copies_streams => {
                    if given_back == Outcome::NONE_GIVEN_BACK {
                        stream.copy.truncate(0);
                    }
                    source.dropped = stream.rest.lock().bytes() - stream.copy.length();
                    source.consumed = 0;
                }
                _ => {
                    let unread = if left.is_empty() { stored.end } else { left.start };
                    source.consumed = unread.min(stored.start.saturating_add(given_back));
                }
            }
        }
        Ok(())
    }

    /// Copies about `bytes` more of the streams aside, where they can be sampled.
    pub fn copy_ahead(&mut self, bytes: u64) -> Result<()> {
        let copied = AtomicU64::new(0);
        let stop = &|| copied.load(Relaxed) >= bytes;
        let (order, pace) = (BlockOrder::Any, Pace::WhenFull);
        let pass = Pass { replay: self, order, pace, copies_streams: true, stop };
        pass.run(Vec::new(), &mut vec![(); self.context.threads], |(), block, _| {
            copied.fetch_add(block.length as u64, Relaxed);
            Ok(0)
        })?;
        Ok(())
    }
}
