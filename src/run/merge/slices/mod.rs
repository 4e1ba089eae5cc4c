//! The last merge, on many threads: the fences cut the keys into slices, and each thread merges one
//! slice of every sequence at a time.
//!
//! Where order matters, a thread keeps a slice's output in memory until the slices before are
//! written. Slices need only be about even: a thread whose buffer fills waits for its turn early.

mod cutter;
mod writer;

use std::io;

use parking_lot::Mutex;

use self::cutter::{Slice, SliceCutter};
pub use self::writer::{ROW_ROOM, SliceWriter};
use super::inputs::MergeInputs;
use super::{GroupLength, Merge};
use crate::error::Result;
use crate::run::Freeing;
use crate::run::run_set::MOST_READERS;
use crate::run::value::Value;
use crate::sys::MIB;
use crate::sys::memory::pages::Pages;
use crate::sys::thread::turns::{Output, Turns};

/// Finding a slice's start costs about a block of each sequence, so a slice should span several blocks of each.
const BLOCKS_PER_SLICE: u64 = 8;
const LEAST_SLICE: u64 = MIB as u64;

impl<V: Value> MergeInputs<V> {
    /// The memory that [`Self::write`] needs besides its readers.
    pub const WRITER_MEMORY: usize = 3 * ROW_ROOM;

    /// Gives each key to one of `workers`, once, in no particular order.
    pub fn visit<W: Send>(
        &self,
        workers: &mut [W],
        visit: impl Fn(&mut W, &[u8], V) -> Result<()> + Sync,
    ) -> Result<()> {
        self.visit_groups(None, workers, visit)
    }

    /// Visits like [`Self::visit`], but one worker gets all the keys of a group, in ascending order.
    pub fn visit_groups<W: Send>(
        &self,
        group_length: Option<GroupLength>,
        workers: &mut [W],
        visit: impl Fn(&mut W, &[u8], V) -> Result<()> + Sync,
    ) -> Result<()> {
        self.visit_slices(group_length, workers, |worker, merge| {
            while let Some((key, value)) = merge.next()? {
                visit(worker, key, value)?;
            }
            Ok(())
        })
    }

    /// Gives the merge of each slice to one of `workers`. No group is in two slices.
    pub fn visit_slices<W: Send>(
        &self,
        group_length: Option<GroupLength>,
        workers: &mut [W],
        visit: impl Fn(&mut W, &mut Merge<V>) -> Result<()> + Sync,
    ) -> Result<()> {
        let volume = self.best_slice();
        let lanes = self.lanes(0, volume).min(workers.len());
        self.in_slices(&mut workers[..lanes], volume, group_length, |worker, _, merge| {
            visit(worker, merge)
        })
    }

    /// Gives `output` what `write_row` makes of each key, in ascending order of key.
    pub fn write(
        self,
        output: impl FnMut(&[u8]) -> Result<()> + Send,
        write_row: impl Fn(&mut SliceWriter, &[u8], V) -> io::Result<()> + Sync,
    ) -> Result<()> {
        self.write_groups(None, output, write_row)
    }

    /// Writes rows like [`Self::write`], but only for the keys that [`Merge::next_group`] returns.
    pub fn write_groups(
        self,
        group_length: Option<GroupLength>,
        output: impl FnMut(&[u8]) -> Result<()> + Send,
        write_row: impl Fn(&mut SliceWriter, &[u8], V) -> io::Result<()> + Sync,
    ) -> Result<()> {
        self.write_slices(group_length, output, |writer, merge| {
            while let Some((key, value)) = merge.next_group(group_length)? {
                writer.write_row(|writer| write_row(writer, key, value))?;
            }
            Ok(())
        })
    }

    /// Gives `output` the rows that `write` makes of the merge of each slice, in order. No group is in two slices.
    pub fn write_slices(
        self,
        group_length: Option<GroupLength>,
        mut output: impl FnMut(&[u8]) -> Result<()> + Send,
        write: impl Fn(&mut SliceWriter, &mut Merge<V>) -> Result<()> + Sync,
    ) -> Result<()> {
        let buffer_for =
            |volume: u64| ((volume + volume / 2) as usize + ROW_ROOM).max(Self::WRITER_MEMORY);
        let best = self.best_slice();
        // Another thread still pays even if it shrinks the slices to a third of a block of each sequence.
        let lanes = self.lanes(buffer_for(best / (3 * BLOCKS_PER_SLICE)), best);
        let spare =
            (self.context.budget.available() / lanes).saturating_sub(self.shape().reader_memory);
        let size = if lanes == 1 { Self::WRITER_MEMORY } else { buffer_for(best).min(spare) };
        let volume = best.min((size - ROW_ROOM) as u64 * 2 / 3);

        let turns = Turns::new(&self.context.monitor, &mut output as Output);
        let writer = |_| Ok(SliceWriter::new(Pages::new(&self.context.budget, size)?, &turns));
        let mut writers: Vec<_> = (0..lanes).map(writer).collect::<Result<_>>()?;
        self.in_slices(&mut writers, volume, group_length, |writer, slice, merge| {
            writer.begin(slice);
            if lanes == 1 {
                merge.free_behind(Freeing::FromNowOn);
            }
            write(writer, merge)?;
            writer.finish()?;
            // Only now are all slices before this one done with the runs.
            merge.free_behind(Freeing::Once);
            Ok(())
        })
    }

    fn best_slice(&self) -> u64 {
        let blocks = self.sequences.iter().map(|sequence| sequence.shape()).map(|shape| {
            shape.block_volume().saturating_mul(if shape.has_exact_fences {
                1
            } else {
                BLOCKS_PER_SLICE
            })
        });
        let limit = self.context.memory_cap.min(self.context.tuning.structure_limit as u64);
        blocks.fold(0, u64::saturating_add).max(LEAST_SLICE).min(limit)
    }

    /// Returns the number of threads to merge on, if each needs `memory` besides its readers.
    fn lanes(&self, memory: usize, slice: u64) -> usize {
        let shape = self.shape();
        let slices = usize::try_from(shape.volume().div_ceil(slice)).unwrap_or(usize::MAX);
        let affordable = self.context.budget.available() / (shape.reader_memory + memory).max(1);
        let mappable = MOST_READERS / self.sequences.len().max(1);
        self.context.threads.min(slices).min(affordable).min(mappable).max(1)
    }

    /// Gives each slice, with its number, to whichever of `workers` is free.
    fn in_slices<W: Send>(
        &self,
        workers: &mut [W],
        volume: u64,
        group_length: Option<GroupLength>,
        work: impl Fn(&mut W, u64, &mut Merge<V>) -> Result<()> + Sync,
    ) -> Result<()> {
        if let [worker] = workers {
            return work(worker, 0, &mut self.merge()?);
        }
        let cutter = Mutex::new(SliceCutter::new(self, volume)?);
        let cut = || cutter.lock().cut(group_length);
        self.context.in_parallel(workers, |worker| {
            let mut merge = self.merge()?;
            while let Some(Slice { number, start, end }) = cut()? {
                self.context.monitor.proceed()?;
                merge.narrow(&start, end.as_deref())?;
                work(worker, number, &mut merge)?;
            }
            Ok(())
        })
    }
}
