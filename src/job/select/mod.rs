//! `select`: the records that pass the filters, or some of their fields, in input order.

#[cfg(test)]
mod tests;

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::filter::FilterOutputs;
use crate::exec::scan::KeyScan;
use crate::exec::stream::{BlockPrinter, StreamPass};
use crate::format::{Block, Framing};
use crate::input::{BlockPlace, Input, ReadMode};
use crate::key::{AfterBatch, Batch, Key, KeyBatcher, Needs, RecordSpan};
use crate::message::wording::either;
use crate::run::SliceWriter;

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
        if self.limit.is_some() && context.output_layout.is_per_input() {
            let limit = either("-n", "Select::limit");
            let message = format!(
                "cannot stop early: each input gets an output in the directory; leave out {limit}"
            );
            return Err(Error::new(ErrorKind::Invalid, message));
        }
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
        mut outputs: FilterOutputs,
        encode: SelectionEncoder,
    ) -> Result<()> {
        let stream = StreamPass { context, phase: "filter", growth: 1 };
        keys.prepare(stream.memory())?;
        context.monitor.note_plan("stream", "each record is judged by itself");
        let limit = self.limit.unwrap_or(u64::MAX);
        let (left, is_limited) = (&AtomicU64::new(limit), self.limit.is_some());
        let (framing, prints_records) = (keys.plan.framing, keys.plan.needs.prints);
        let mut printers = context.per_thread(|| -> Result<BlockPrinter> {
            let mut selector =
                Selector { encode, framing, prints_records, is_limited, left, end: None };
            Ok(Box::new(move |writer, batcher, block, place| {
                selector.select(writer, batcher, block, place)
            }))
        })?;
        // A second thread would go on waiting for a pipe after the last record.
        if is_limited && keys.input.length().is_none() {
            printers.truncate(1);
        }
        let reading = ReadMode::ConsumingUntil(&|| left.load(Relaxed) == 0);
        let has_ended = stream.run(&mut keys, reading, &mut outputs, printers)?;
        keys.note_used_up(limit - left.load(Relaxed), has_ended);
        keys.give_notices()
    }
}

/// Prints the selected records of one thread's blocks.
struct Selector<'a> {
    encode: SelectionEncoder<'a>,
    framing: Framing,
    prints_records: bool,
    is_limited: bool,
    /// How many more records may be printed. Under a limit it changes only in a block's turn.
    left: &'a AtomicU64,
    /// The length of the part of the block that comes before the limit, if the block reaches that.
    end: Option<usize>,
}

impl Selector<'_> {
    fn select(
        &mut self,
        writer: &mut SliceWriter,
        batcher: &mut KeyBatcher,
        block: Block,
        place: &BlockPlace,
    ) -> Result<u64> {
        let digest = batcher
            .split_unreported(block, place.origin, &mut |batch| self.print(writer, batch))?;
        // Notices must not depend on how far threads have read beyond the limit.
        let used = Block { length: self.end.unwrap_or(block.length), ..block };
        if self.end.take().is_some() {
            batcher.split_unreported(used, place.origin, &mut |_| Ok(()))?;
        }
        batcher.report(used, place.origin)?;
        writer.finish().map(|()| digest)
    }

    fn print(
        &mut self,
        writer: &mut SliceWriter,
        Batch { text, keys, records, next, .. }: Batch,
    ) -> Result<()> {
        if self.is_limited || next == AfterBatch::LongKey {
            writer.wait_for_turn()?;
        }
        let (block, left) = (records.block, self.left.load(Relaxed));
        let spans = &records.spans.unwrap_or_default()[..left.min(keys.len() as u64) as usize];
        let line_end = |&span: &RecordSpan| {
            span.range().end + usize::from(self.framing.has_return(records.record(span)))
        };
        let mut print = |bytes| writer.write_row(|writer| (self.encode)(writer, bytes));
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
