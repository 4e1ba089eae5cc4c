//! Makes a pass in rounds, so that a checkpoint can resume it.
//!
//! A round ends when a run is due. Every thread then finishes its block, all tables become runs, and the checkpoint
//! lists the runs beside a bookmark. So what is saved stands for exactly the input before the bookmark.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crc32c::crc32c_append;

use crate::context::Context;
use crate::error::Result;
use crate::input::BlockScan;
use crate::run::{RunSet, Value};
use crate::store::checkpoint::{Checkpoint, SavedImage, SavedPass};
use crate::store::spill::{Snapshot, Spill};
use crate::sys::{KIB, MIB};
use crate::tally::COUNT_LIMIT;

/// If no table fills, a round reads at least this many bytes, so that a save is cheap beside the reading.
const SHORTEST_ROUND: u64 = 128 * MIB as u64;
const INPUT_PER_TABLE_BYTE: u64 = 256;
const INPUT_PER_IMAGE_BYTE: u64 = 64;
const WORD: usize = size_of::<u64>();
const WORDS_PER_WRITE: usize = 128 * KIB / WORD;

/// Tells when a round has read enough.
pub struct RoundTimer<'a> {
    context: &'a Context,
    start: u64,
    image_bytes: u64,
    /// The bytes that the round must have read before it is worth asking again how much the tables hold.
    next_look: AtomicU64,
}

impl<'a> RoundTimer<'a> {
    /// Makes a timer for a round that starts now.
    pub fn new(context: &'a Context, image: &[AtomicU64]) -> Self {
        let (start, image_bytes) = (context.monitor.bytes_read(), size_of_val(image) as u64);
        Self { context, start, image_bytes, next_look: AtomicU64::new(0) }
    }

    pub fn is_due(&self, table_bytes: impl FnOnce() -> usize) -> bool {
        let read = self.context.monitor.bytes_read() - self.start;
        if read >= self.next_look.load(Relaxed) {
            let worthwhile = INPUT_PER_TABLE_BYTE * table_bytes() as u64
                + INPUT_PER_IMAGE_BYTE * self.image_bytes;
            let length = worthwhile.max(SHORTEST_ROUND).min(self.context.tuning.round_limit);
            self.next_look.store(length, Relaxed);
        }
        read >= self.next_look.load(Relaxed)
    }
}

/// The name of a pass in a checkpoint, and what the pass fills besides its runs.
#[derive(Clone, Copy)]
pub struct PassState<'a> {
    /// The label must name all that the pass depends on, apart from the input, the options and the seed.
    pub label: &'a str,
    /// The words of the sieve or bitmap that the pass fills. It is empty if there is none.
    pub image: &'a [AtomicU64],
}

/// What a pass does in each of its rounds.
pub trait RoundWork {
    /// Reads until a run is due. Returns whether the input has ended.
    fn read_round(&mut self) -> Result<bool>;

    /// Returns whether the pass has outgrown memory, so that even its last round goes to disk.
    fn has_runs(&self) -> bool;

    /// Moves all that is in memory to runs, and returns every run that this process has written for the pass.
    fn spill(&mut self) -> Result<Vec<Snapshot>>;

    fn totals(&self) -> PassTotals;

    fn bookmark(&self) -> Vec<u8>;
}

/// Drives one pass round by round, and saves the checkpoint between rounds.
pub struct Rounds<'a> {
    checkpoint: &'a Checkpoint,
    label: &'a str,
    image: &'a [AtomicU64],
    /// The run sets that the pass did not write in this process.
    earlier: Vec<Snapshot>,
    /// The bookmark of the pass's last save, by this process or an earlier one.
    bookmark: Option<Vec<u8>>,
}

/// What a pass has counted.
#[derive(Clone, Copy, Default)]
pub struct PassTotals {
    pub records: u64,
    pub longest_record: usize,
}

impl<'a> Rounds<'a> {
    /// Begins a pass. If the checkpoint has a pass with this `label`, moves `input` to its bookmark, restores `image`,
    /// replaces `earlier` with its run sets, and returns its totals.
    pub fn begin<V: Value>(
        context: &Context,
        checkpoint: &'a Checkpoint,
        PassState { label, image }: PassState<'a>,
        input: &mut BlockScan,
        earlier: &mut Vec<RunSet<V>>,
    ) -> Result<(Self, Option<PassTotals>)> {
        let (mut bookmark, mut totals) = (None, None);
        input.begin_rounds();
        if let Some(pass) = checkpoint.pass(label) {
            let SavedPass { records, longest_record, .. } = pass;
            if records >= COUNT_LIMIT || longest_record > u32::MAX as usize {
                return Err(checkpoint.space.damaged());
            }
            restore_image(checkpoint, pass.image, image)?;
            let restore = |snapshot| RunSet::restore(context, snapshot);
            *earlier = pass.run_sets.into_iter().map(restore).collect::<Result<_>>()?;
            input.resume_rounds(&pass.bookmark)?;
            (bookmark, totals) =
                (Some(pass.bookmark), Some(PassTotals { records, longest_record }));
        }
        let mut earlier = Vec::from_iter(earlier.iter().map(RunSet::snapshot));
        earlier.retain(|run_set| !run_set.is_empty());
        Ok((Self { checkpoint, label, image, earlier, bookmark }, totals))
    }

    /// Reads the rest of the input, and saves the checkpoint after each round.
    pub fn run(mut self, work: &mut dyn RoundWork) -> Result<()> {
        loop {
            let has_ended = work.read_round()?;
            if !has_ended || self.has_state_to_save() || work.has_runs() {
                let run_sets = work.spill()?;
                self.save(work.bookmark(), work.totals(), run_sets)?;
            }
            if has_ended {
                return Ok(());
            }
        }
    }

    /// Returns whether there is more to save than the tables of the last round. If not, the tables may stay in memory.
    fn has_state_to_save(&self) -> bool {
        self.bookmark.is_some() || !self.earlier.is_empty() || !self.image.is_empty()
    }

    /// Saves the pass, unless its bookmark has not moved. `run_sets` must hold all that this process's rounds have read.
    fn save(
        &mut self,
        bookmark: Vec<u8>,
        totals: PassTotals,
        mut run_sets: Vec<Snapshot>,
    ) -> Result<()> {
        if self.bookmark.replace(bookmark.clone()).as_ref() == Some(&bookmark) {
            return Ok(());
        }
        run_sets.retain(|run_set| !run_set.is_empty());
        run_sets.extend_from_slice(&self.earlier);
        let image = (!self.image.is_empty()).then(|| self.write_image()).transpose()?;
        let (label, PassTotals { records, longest_record }) = (self.label.into(), totals);
        self.checkpoint.save(SavedPass {
            label,
            bookmark,
            records,
            longest_record,
            run_sets,
            image,
        })
    }

    fn write_image(&self) -> Result<SavedImage> {
        let (spill, mut sum, mut buffer) = (Spill::new(&self.checkpoint.space), 0, Vec::new());
        for words in self.image.chunks(WORDS_PER_WRITE) {
            buffer.clear();
            buffer.extend(words.iter().map(|word| word.load(Relaxed).to_le_bytes()));
            sum = crc32c_append(sum, buffer.as_flattened());
            spill.append(buffer.as_flattened())?;
        }
        Ok(SavedImage { words: spill.snapshot(), checksum: sum })
    }
}

fn restore_image(
    checkpoint: &Checkpoint,
    saved: Option<SavedImage>,
    image: &[AtomicU64],
) -> Result<()> {
    let (space, mut sum, mut buffer) = (&checkpoint.space, 0, Vec::new());
    let (spill, expected) = match saved {
        Some(SavedImage { words, checksum }) => (Spill::restore(space, words), checksum),
        None => (Spill::new(space), 0),
    };
    if spill.length() != size_of_val(image) as u64 {
        return Err(space.damaged());
    }
    for (words, offset) in image.chunks(WORDS_PER_WRITE).zip((0..).step_by(WORDS_PER_WRITE * WORD))
    {
        buffer.resize(words.len(), [0; WORD]);
        spill.read_at(buffer.as_flattened_mut(), offset)?;
        sum = crc32c_append(sum, buffer.as_flattened());
        for (word, bytes) in words.iter().zip(&buffer) {
            word.store(u64::from_le_bytes(*bytes), Relaxed);
        }
    }
    if sum == expected { Ok(()) } else { Err(space.damaged()) }
}
