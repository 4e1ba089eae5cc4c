//! Passes over the whole input. Files are read again and checked; streams are copied aside.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Framing;
use super::buffer::{Block, Buffer, LongBuffer};
use super::positions::{Positions, too_much};
use super::schedule::{Schedule, Task, Turn};
use super::source::{Body, Source};
use super::stored::Stored;
use crate::error::Result;
use crate::system::budget::Lease;
use crate::system::context::Context;
use crate::tally::Placed;

#[derive(Clone, Copy)]
pub enum Reading<'a> {
    /// Another pass may follow and will see the same records.
    Repeatable,
    /// Ends at the next block once the function says so. Later passes see only what it left.
    ConsumingUntil(&'a (dyn Fn() -> bool + Sync)),
}

impl Reading<'_> {
    pub const LAST: Reading<'static> = Reading::ConsumingUntil(&|| false);
}

pub struct Replay {
    pub(super) context: Context,
    pub(super) framing: Framing,
    pub(super) sources: Vec<Source>,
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
    fn carry_memory(&self) -> usize {
        self.live_streams().len().min(self.context.threads) * self.context.tuning.block_size
    }

    fn live_streams(&self) -> Vec<usize> {
        (0..self.sources.len())
            .filter(|&index| self.sources[index].live_stream().is_some())
            .collect()
    }

    /// The bytes of the next pass that are in files, or copied aside already.
    pub fn stored_bytes(&self) -> u64 {
        self.sources.iter().map(Source::unconsumed).map(|range| range.end - range.start).sum()
    }

    /// The bytes of the next pass, unless a stream has yet to end.
    pub fn length(&self) -> Option<u64> {
        self.live_streams().is_empty().then(|| self.stored_bytes())
    }

    /// Gives every block to one of `workers`, each on its own thread, with its provisional position.
    /// That of a stream's copy holds only if no pass has consumed any of the stream.
    ///
    /// `visit` returns a digest of the block's records. The sum of a source's digests must not
    /// depend on where its blocks are cut: that is how a change between passes shows.
    pub fn read<W: Send>(
        &mut self,
        reading: Reading,
        workers: &mut [W],
        visit: impl Fn(&mut W, Block, u64) -> Result<u64> + Sync,
    ) -> Result<()> {
        let stop = match reading {
            Reading::Repeatable => &|| false,
            Reading::ConsumingUntil(stop) => stop,
        };
        let repeatable = matches!(reading, Reading::Repeatable);
        let sums: Vec<[AtomicU64; 2]> = self.sources.iter().map(|_| Default::default()).collect();
        let stored = self.sources.iter().map(Source::unconsumed).collect();
        let remainder =
            self.pass(stored, repeatable, stop, workers, |worker, source, block, before| {
                let [digest, bytes] = &sums[source];
                digest.fetch_add(
                    visit(worker, block, self.sources[source].room.start + before)?,
                    Relaxed,
                );
                bytes.fetch_add(block.length as u64, Relaxed);
                Ok(())
            })?;

        for ((source, sums), left) in self.sources.iter_mut().zip(sums).zip(remainder) {
            let digest;
            [digest, source.bytes_seen] = sums.map(AtomicU64::into_inner);
            if left.is_empty() && source.digest.is_some_and(|earlier| earlier != digest) {
                return Err(source.name.changed());
            }
            source.digest = repeatable.then_some(digest);
            if !repeatable {
                source.consumed = left.start;
                if let (Body::Stream(stream), true) = (&source.body, left.is_empty()) {
                    stream.copy.truncate(0);
                    source.consumed = 0;
                }
            }
        }
        Ok(())
    }

    /// Copies about `bytes` more of the streams aside, where they can be sampled.
    pub fn copy_ahead(&mut self, bytes: u64) -> Result<()> {
        let copied = AtomicU64::new(0);
        let enough = || copied.load(Relaxed) >= bytes;
        let mut workers = vec![(); self.context.threads];
        self.pass(Vec::new(), true, &enough, &mut workers, |(), _, block, _| {
            copied.fetch_add(block.length as u64, Relaxed);
            Ok(())
        })?;
        Ok(())
    }

    /// Reads `stored` and the live streams, and returns what `stop` left of `stored`.
    fn pass<W: Send>(
        &self,
        stored: Vec<Range<u64>>,
        copy_streams: bool,
        stop: &(dyn Fn() -> bool + Sync),
        workers: &mut [W],
        visit: impl Fn(&mut W, usize, Block, u64) -> Result<()> + Sync,
    ) -> Result<Vec<Range<u64>>> {
        let context = &self.context;
        let _carried = context.budget.lease(self.carry_memory())?;
        let long = LongBuffer::new(context)?;
        let schedule = Schedule::new(stored, self.live_streams(), context.tuning.block_size);
        context.in_parallel(workers, |worker| {
            let mut buffer = Buffer::new(context, &long)?;
            let mut open: Option<(usize, Stored)> = None;
            while !stop()
                && let Some(task) = schedule.next()
            {
                let (source, (records, before)) = match task {
                    Task::Stream(turn) => {
                        (turn.source, self.read_stream(turn, copy_streams, &mut buffer)?)
                    }
                    Task::Stored(source, starts) => {
                        let stored = match open.take().filter(|(opened, _)| *opened == source) {
                            Some((_, stored)) => stored,
                            None => Stored::open(
                                context,
                                &self.sources[source],
                                self.framing.terminator,
                            )?,
                        };
                        (source, open.insert((source, stored)).1.read_block(starts, &mut buffer)?)
                    }
                };
                visit(worker, source, buffer.block(records.clone()), before)?;
                buffer.release();
                context.monitor.advance(records.len())?;
            }
            Ok(())
        })?;
        Ok(schedule.into_remainder())
    }

    fn read_stream(
        &self,
        mut turn: Turn,
        copy: bool,
        buffer: &mut Buffer,
    ) -> Result<(Range<usize>, u64)> {
        let source = &self.sources[turn.source];
        let stream = source.live_stream().expect("only live streams are scheduled");
        let (records, before) =
            stream.rest.lock().read_block(&self.context, &source.name, self.framing, buffer)?;
        // Claiming the place in turn keeps the order; the slow write then runs in parallel.
        let place = copy.then(|| stream.copy.reserve(records.len())).transpose()?;
        turn.has_more = source.live_stream().is_some();
        drop(turn);
        if let Some(offset) = place {
            stream.copy.write_at(&buffer[records.clone()], offset)?;
        }
        Ok((records, before))
    }
}
