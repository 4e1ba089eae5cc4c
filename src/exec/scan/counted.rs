//! Keys that were counted before a pass began. The pass replays them in batches, like the keys of text.

use crate::context::Context;
use crate::error::Result;
use crate::format::PADDING;
use crate::key::{BATCH_SIZE, Batch, BatchSink, BatchSinks, HashedKey, Hasher};
use crate::partition::{EntryBatch, Partition, PartitionReader};
use crate::run::{Cursor, CursorEntry, RunSet, Sequence};
use crate::sys::KIB;
use crate::tally::PlacedTally;

/// The bytes of key text at which a batch is full.
const BATCH_BYTES: usize = 32 * KIB;

/// The keys of the head and of the tallies, which are counted already.
#[derive(Default)]
pub struct CountedKeys {
    /// The keys of the start of the input, once they have outgrown memory. Passes read only the rest of the text.
    pub(super) head: Vec<RunSet<u64>>,
    /// The keys of the head that are not in its runs. Each stands for one record.
    pub(super) dumped_head: Vec<Partition>,
    pub head_records: u64,
    pub tallies: Vec<PlacedTally>,
    pub(super) tally_records: u64,
}

impl CountedKeys {
    /// Returns how many records the head and the tallies stand for.
    pub fn records(&self) -> u64 {
        self.head_records + self.tally_records
    }

    pub fn tally_bytes(&self) -> u64 {
        self.tallies.iter().map(|tally| tally.file.length()).sum()
    }

    pub(super) fn head_bytes(&self) -> u64 {
        self.head
            .iter()
            .map(RunSet::bytes)
            .chain(self.dumped_head.iter().map(Partition::bytes))
            .sum()
    }

    /// Returns the most memory that it takes to read one of the tallies.
    pub(super) fn tally_reader_memory(&self) -> usize {
        self.tallies
            .iter()
            .map(|tally| Sequence::<u64>::shape(tally).reader_memory)
            .max()
            .unwrap_or(0)
    }

    pub(super) fn replay_head(
        &self,
        context: &Context,
        hasher: &Hasher,
        sinks: &mut BatchSinks,
    ) -> Result<()> {
        let reader_memory =
            if self.dumped_head.is_empty() { 0 } else { PartitionReader::<u64>::MEMORY };
        context.share_out(
            &self.dumped_head,
            affordable(context, sinks, reader_memory),
            |sink, part| {
                let take = &mut |EntryBatch { text, keys, .. }: EntryBatch<u64>| {
                    hasher.hash_all(text, keys);
                    sink.push(Batch::counted(text, keys, 1)).map(|()| true)
                };
                PartitionReader::new(context)?.read(context, part, take).map(drop)
            },
        )?;
        let reader_memory = self.head.iter().map(RunSet::reader_memory).max().unwrap_or(0);
        context.share_out(
            self.head.iter().flat_map(RunSet::runs),
            affordable(context, sinks, reader_memory),
            |sink, run| replay(run?.open(context)?, hasher, &mut ***sink),
        )
    }

    pub(super) fn replay_tallies(
        &self,
        context: &Context,
        hasher: &Hasher,
        sinks: &mut BatchSinks,
    ) -> Result<()> {
        context.share_out(
            &self.tallies,
            affordable(context, sinks, self.tally_reader_memory()),
            |sink, tally| replay(tally.open(context)?, hasher, &mut ***sink),
        )
    }
}

/// Returns as many of `sinks` as can each have a reader, and none if there is nothing to read.
fn affordable<'a, S>(context: &Context, sinks: &'a mut [S], reader_memory: usize) -> &'a mut [S] {
    let readers = context
        .budget
        .available()
        .checked_div(reader_memory)
        .map_or(0, |readers| readers.clamp(1, sinks.len()));
    &mut sinks[..readers]
}

/// Gives `sink` each key of `cursor`, with its count as its weight.
fn replay(
    mut cursor: Box<dyn Cursor<u64>>,
    hasher: &Hasher,
    sink: &mut dyn BatchSink,
) -> Result<()> {
    let mut give =
        |text: &[u8], keys: &mut [HashedKey], weight| sink.push(Batch::counted(text, keys, weight));
    // A batch has one weight, so only the keys that occurred once are gathered.
    let (mut text, mut singles) = (Vec::with_capacity(2 * BATCH_BYTES + PADDING), Vec::new());
    loop {
        let step = cursor.advance()?;
        if step.is_none() || text.len() > BATCH_BYTES || singles.len() == BATCH_SIZE {
            text.resize(text.len() + PADDING, 0);
            hasher.hash_all(&text, &mut singles);
            give(&text, &mut singles, 1)?;
            text.clear();
            singles.clear();
        }
        let Some(CursorEntry { key, value: weight, .. }) = step else { return Ok(()) };
        let length = key.len() as u32;
        if weight == 1 && key.len() <= BATCH_BYTES {
            singles.push(HashedKey { start: text.len() as u32, length, hash: 0 });
            text.extend_from_slice(key);
        } else {
            let hash = hasher.hash(key);
            give(key, &mut [HashedKey { start: 0, length, hash }], weight)?;
        }
    }
}
