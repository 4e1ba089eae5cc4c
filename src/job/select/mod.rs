//! `select`: the records that pass the filters, or some of their fields, in input order.

mod relay;
#[cfg(test)]
mod tests;

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use self::relay::Relay;
use crate::context::Context;
use crate::error::Result;
use crate::exec::scan::{KeyScan, TextSink};
use crate::format::{Block, Framing};
use crate::input::{BlockOrder, BlockPlace, Input, ReadMode};
use crate::key::{AfterBatch, BATCH_SIZE, Batch, Key, KeyBatcher, Needs, RecordSpan};
use crate::run::{ROW_ROOM, SliceWriter};
use crate::sys::memory::pages::Pages;
use crate::sys::thread::turns::{Output, Turns};

/// Output waits for at most this many blocks of a large file, so that a rare record appears soon after it is read.
const BLOCKS_PER_FLUSH: u64 = 256;

/// All that the answer of `select` depends on, apart from its input.
#[derive(Clone, Debug, Default)]
pub struct SelectSpec {
    pub key: Key,
    pub limit: Option<u64>,
}

/// A function that appends the text for one selected record. It gets the record with its carriage return, or if the job
/// has fields those as a [compound](crate::key::compound) key. It may be called on any thread.
pub type SelectionEncoder<'a> = &'a (dyn Fn(&mut SliceWriter, &[u8]) -> io::Result<()> + Sync);

impl SelectSpec {
    pub fn open(
        &self,
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<KeyScan> {
        KeyScan::open(
            context,
            inputs,
            &self.key,
            if self.key.has_parts() { Needs::PROJECTED } else { Needs::SELECTED },
        )
    }

    pub fn write(
        &self,
        context: &Context,
        mut keys: KeyScan,
        output: Output,
        encode: SelectionEncoder,
    ) -> Result<()> {
        let buffer_size = context.tuning.block_size / 8 * 9 + ROW_ROOM;
        keys.prepare(context.threads * buffer_size + Relay::memory(context))?;
        context.monitor.note_plan("stream", "each record is judged by itself");
        let limit = self.limit.unwrap_or(u64::MAX);
        let (relay, left) = (&Relay::new(context, output)?, &AtomicU64::new(limit));
        let gather: Output = &mut |text| relay.push(text);
        let turns = &Turns::new(&context.monitor, gather);
        let is_large =
            keys.input.length() > Some(BLOCKS_PER_FLUSH * context.tuning.block_size as u64);
        let (framing, prints_records) = (keys.plan.framing, keys.plan.needs.prints);
        let mut sinks = context.per_thread(|| -> Result<TextSink> {
            let writer = SliceWriter::new(Pages::new(&context.budget, buffer_size)?, turns);
            let is_limited = self.limit.is_some();
            let mut selector =
                Selector { writer, encode, framing, prints_records, is_limited, left, end: None };
            Ok(Box::new(move |batcher, block, place| {
                let digest = selector.select(batcher, block, place)?;
                let may_wait = is_large && !place.number.is_multiple_of(BLOCKS_PER_FLUSH);
                if may_wait { relay.offer() } else { relay.flush() }.map(|()| digest)
            }))
        })?;
        // A second thread would go on waiting for a pipe after the last record.
        if self.limit.is_some() && keys.input.length().is_none() {
            sinks.truncate(1);
        }
        context.monitor.begin("filter", keys.input.workload());
        let is_done = &|| left.load(Relaxed) == 0;
        let has_ended =
            keys.read_text(ReadMode::ConsumingUntil(is_done), BlockOrder::Input, BATCH_SIZE, sinks);
        // The records before a fault are printed too.
        let flushed = relay.flush();
        let has_ended = has_ended.and_then(|has_ended| flushed.map(|()| has_ended))?;
        keys.note_used_up(limit - left.load(Relaxed), has_ended);
        keys.give_notices()
    }
}

/// Prints the selected records of one thread's blocks.
struct Selector<'a, 'o> {
    writer: SliceWriter<'a, 'o>,
    encode: SelectionEncoder<'a>,
    framing: Framing,
    prints_records: bool,
    is_limited: bool,
    /// How many more records may be printed. Under a limit it changes only in a block's turn.
    left: &'a AtomicU64,
    /// The length of the part of the block that comes before the limit, if the block reaches that.
    end: Option<usize>,
}

impl Selector<'_, '_> {
    fn select(
        &mut self,
        batcher: &mut KeyBatcher,
        block: Block,
        place: &BlockPlace,
    ) -> Result<u64> {
        self.writer.begin(place.number);
        let digest =
            batcher.split_unreported(block, place.origin, &mut |batch| self.print(batch))?;
        // Notices must not depend on how far threads have read beyond the limit.
        let used = Block { length: self.end.unwrap_or(block.length), ..block };
        if self.end.take().is_some() {
            batcher.split_unreported(used, place.origin, &mut |_| Ok(()))?;
        }
        batcher.report(used, place.origin)?;
        self.writer.finish().map(|()| digest)
    }

    fn print(&mut self, Batch { text, keys, records, next, .. }: Batch) -> Result<()> {
        if self.is_limited || next == AfterBatch::LongKey {
            self.writer.wait_for_turn()?;
        }
        let (block, left) = (records.block, self.left.load(Relaxed));
        let spans = &records.spans.unwrap_or_default()[..left.min(keys.len() as u64) as usize];
        let line_end = |span: &RecordSpan| {
            span.range().end
                + usize::from(self.framing.strips_return() && block[span.range().end] == b'\r')
        };
        let mut print = |bytes| self.writer.write_row(|writer| (self.encode)(writer, bytes));
        let mut directives = records
            .keyless
            .iter()
            .filter(|it| self.framing.is_directive(&block[it.range()]))
            .peekable();
        for (span, key) in spans.iter().zip(keys.iter()) {
            while let Some(directive) = directives.next_if(|it| it.start() < span.start()) {
                print(&block[directive.range().start..line_end(directive)])?;
            }
            print(if self.prints_records {
                &block[span.range().start..line_end(span)]
            } else {
                key.bytes(text)
            })?;
        }
        if self.left.fetch_sub(spans.len() as u64, Relaxed) == spans.len() as u64 {
            self.end = self.end.or(Some(spans.last().map_or(0, |last| line_end(last) + 1)));
            return Ok(());
        }
        directives
            .try_for_each(|directive| print(&block[directive.range().start..line_end(directive)]))
    }
}
