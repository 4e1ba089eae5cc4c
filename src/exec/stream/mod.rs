//! The stream, which is the pass behind the jobs that print as they read and need no verdict on earlier records. Threads
//! write the text for their blocks in parallel, and hand it on in turn.

mod relay;

use self::relay::Relay;
use super::filter::FilterOutputs;
use super::scan::{KeyScan, TextSink};
use crate::context::Context;
use crate::error::Result;
use crate::format::Block;
use crate::input::{BlockOrder, BlockPlace, ReadMode};
use crate::key::{BATCH_SIZE, KeyBatcher};
use crate::run::{ROW_ROOM, SliceWriter};
use crate::sys::memory::pages::Pages;
use crate::sys::thread::turns::{Output, Turns};

/// Output waits for at most this many blocks of a large file, so that a rare record appears soon after it is read.
const BLOCKS_PER_FLUSH: u64 = 256;

/// A function that writes the text for each block that one thread reads, finishes the writer, and returns the block's
/// digest. Before a [long key](crate::key::AfterBatch::LongKey) it must wait for the writer's turn.
pub type BlockPrinter<'a> = Box<
    dyn FnMut(&mut SliceWriter, &mut KeyBatcher, Block, &BlockPlace) -> Result<u64> + Send + 'a,
>;

#[derive(Clone, Copy)]
pub struct StreamPass<'a> {
    pub context: &'a Context,
    pub phase: &'static str,
    /// How many times a block's length its text may be before its thread must wait for its turn.
    pub growth: usize,
}

impl StreamPass<'_> {
    /// Returns the bytes that the pass leases besides the memory of its input.
    pub fn memory(self) -> usize {
        self.context.threads * self.buffer_size() + Relay::memory(self.context)
    }

    fn buffer_size(self) -> usize {
        self.context.tuning.block_size / 8 * 9 * self.growth + ROW_ROOM
    }

    /// Consumes the text of `keys` with one thread for each of `printers`, and returns whether it got to the end.
    pub fn run(
        self,
        keys: &mut KeyScan,
        reading: ReadMode,
        outputs: &mut FilterOutputs,
        printers: Vec<BlockPrinter>,
    ) -> Result<bool> {
        let (context, on_source) = (self.context, outputs.on_source);
        let relay = &Relay::new(context, outputs.kept.as_mut().expect("a stream has an output"))?;
        let gather: Output = &mut |text| relay.push(text);
        let turns = &Turns::new(&context.monitor, gather);
        let is_large =
            keys.input.length() > Some(BLOCKS_PER_FLUSH * context.tuning.block_size as u64);
        let mut sinks = Vec::<TextSink>::new();
        for mut print in printers {
            let mut writer =
                SliceWriter::new(Pages::new(&context.budget, self.buffer_size())?, turns);
            let mut source = None;
            sinks.push(Box::new(move |batcher, block, place| {
                writer.begin(place.number);
                if let Some(on_source) = on_source
                    && source.replace(place.origin.index) != Some(place.origin.index)
                {
                    writer.wait_for_turn()?;
                    relay.flush()?;
                    on_source(place.origin.index)?;
                }
                let digest = print(&mut writer, batcher, block, place)?;
                let may_wait = is_large && !place.number.is_multiple_of(BLOCKS_PER_FLUSH);
                if may_wait { relay.offer() } else { relay.flush() }.map(|()| digest)
            }));
        }
        context.monitor.begin(self.phase, keys.input.workload());
        let has_ended = keys.read_text(reading, BlockOrder::Input, BATCH_SIZE, sinks);
        // The records before a fault are printed too.
        let flushed = relay.flush();
        has_ended.and_then(|has_ended| flushed.map(|()| has_ended))
    }
}
