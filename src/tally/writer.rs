//! Writes a tally. Threads take turns to fill a block from the one merge and compress side by side,
//! so the blocks are cut alike at any thread count.

use parking_lot::Mutex;

use super::block::{BlockBuilder, BlockCompressor};
use super::frame::{FINE_VERSION, TallyFooter, TallyStats, encode_header};
use crate::agg::{Measure, PositionedCount};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::run::bytes::seal;
use crate::run::index::{Fence, IndexWriter};
use crate::run::{Merge, PreviousKey};
use crate::sys::MIB;
use crate::sys::thread::turns::Turns;

/// The memory that one writing thread takes: a block's columns, the packed block, and the compressor's tables.
pub const WRITER_MEMORY: usize = 2 * MIB;

/// What a tally says of itself besides its keys.
pub struct TallyHead {
    pub options: Vec<String>,
    pub span: u64,
    pub has_fine_sums: bool,
}

/// Writes the keys of `merge` to `output` as a tally. `locate` maps each first position to a position below the span.
pub fn write<V: Measure>(
    context: &Context,
    merge: Merge<V>,
    TallyHead { options, span, has_fine_sums }: TallyHead,
    locate: impl Fn(u64) -> u64 + Sync,
    mut output: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    let header = encode_header(if has_fine_sums { FINE_VERSION } else { 1 }, &options);
    output(&header)?;
    let (offset, index) = (header.len() as u64, IndexWriter::new(context));
    let turns = Turns::new(&context.monitor, TallySink { output, offset, index, largest_block: 0 });
    let source = Mutex::new(BlockSource::new(merge));

    let threads = (context.budget.available() / WRITER_MEMORY).clamp(1, context.threads);
    let _packers = context.budget.lease(threads * WRITER_MEMORY)?;
    let failed = |cause| Error::io("compress a tally", cause);
    context.in_parallel(0..threads, |_| {
        let (mut builder, mut block) =
            (BlockBuilder::new(context.tuning.tally_block_size), Vec::new());
        let mut compressor = BlockCompressor::new().map_err(failed)?;
        loop {
            let Some((number, fence)) = source.lock().fill(&mut builder, &locate)? else {
                return Ok(());
            };
            let unpacked = builder.pack(&mut compressor, &mut block).map_err(failed)?;
            let mut sink = turns.take(number)?;
            sink.append(&mut block, unpacked, fence)?;
            sink.pass();
        }
    })?;

    let TallySink { mut output, offset, index, largest_block } = turns.into_inner();
    let fences = index.finish(&mut output)?;
    let footer = TallyFooter { largest_block, fences, span, summary: source.into_inner().summary };
    output(&footer.encode(offset + fences * Fence::SIZE as u64))
}

struct BlockSource<V> {
    /// The merge, or `None` once it has ended or failed.
    merge: Option<Merge<V>>,
    blocks: u64,
    /// The number of bytes of the last key that are already in blocks, if more of that key remains.
    unfinished: Option<usize>,
    summary: TallyStats,
}

impl<V: Measure> BlockSource<V> {
    fn new(merge: Merge<V>) -> Self {
        Self { merge: Some(merge), blocks: 0, unfinished: None, summary: TallyStats::default() }
    }

    /// Fills `builder` with the next block, and returns the block's number, with its fence if it has entries.
    fn fill(
        &mut self,
        builder: &mut BlockBuilder,
        locate: impl Fn(u64) -> u64,
    ) -> Result<Option<(u64, Option<Fence>)>> {
        let Some(mut merge) = self.merge.take() else { return Ok(None) };
        let mut fence = None;
        if let Some(written) = self.unfinished {
            let key = merge.key();
            self.unfinished =
                Some(written + builder.go_on(&key[written..])).filter(|&end| end < key.len());
        } else {
            let mut previous = PreviousKey::default();
            while !builder.is_full()
                && let Some((key, value)) = merge.next()?
            {
                let PositionedCount { count, first } = value.seen();
                fence.get_or_insert_with(|| Fence::new(0, &[key]));
                self.summary.add(key, count);
                let shared = previous.replace(key);
                let fitting = builder.push(shared, &key[shared..], value, locate(first));
                self.unfinished = Some(shared + fitting).filter(|&end| end < key.len());
            }
        }
        if builder.is_empty() {
            return Ok(None);
        }
        self.merge = Some(merge);
        self.blocks += 1;
        Ok(Some((self.blocks - 1, fence)))
    }
}

struct TallySink<W> {
    output: W,
    offset: u64,
    index: IndexWriter,
    largest_block: u32,
}

impl<W: FnMut(&[u8]) -> Result<()>> TallySink<W> {
    fn append(&mut self, block: &mut [u8], unpacked: usize, fence: Option<Fence>) -> Result<()> {
        if let Some(fence) = fence {
            self.index.push(fence.at(self.offset))?;
        }
        seal(block, self.offset);
        self.offset += block.len() as u64;
        self.largest_block = self.largest_block.max(block.len().max(unpacked) as u32);
        (self.output)(block)
    }
}
