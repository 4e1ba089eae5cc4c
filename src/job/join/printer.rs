//! The last pass of either plan, which reads the left input and prints each record with its partners.

use std::io::{self, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::JoinSpec;
use crate::context::Context;
use crate::error::Result;
use crate::exec::filter::FilterOutputs;
use crate::exec::scan::KeyScan;
use crate::exec::stream::{BlockPrinter, StreamPass};
use crate::format::joined::{NameSet, RecordJoiner, Side};
use crate::format::{Block, Framing, Record};
use crate::input::{BlockPlace, ReadMode};
use crate::key::{AfterBatch, Batch};
use crate::notice::Notice;
use crate::run::{MergeInputs, SliceWriter};
use crate::sys::memory::budget::Lease;
use crate::sys::memory::pages::Pages;
use crate::sys::thread::turns::{Output, Turns};

/// A block's joined records are expected to be up to this many times as long as the block.
const GROWTH: usize = 3;
/// The buffers are that large only if they take at most one part in this many of the free memory.
const PARTS_PER_BUFFERS: usize = 5;
/// The names of all threads take one part in this many of the free memory.
const PARTS_PER_NAMES: usize = 16;

/// Returns the bytes that each thread has for the names in a joined record.
pub fn names_memory(context: &Context) -> usize {
    context.budget.available() / PARTS_PER_NAMES / context.threads
}

/// How one thread finds the partners of its left records.
pub trait PartnerSource: Send {
    fn begin_block(&mut self, _block: Block, _place: &BlockPlace) -> Result<()> {
        Ok(())
    }

    fn begin_batch(&mut self, _batch: &Batch) {}

    /// Gives `row` each partner of the record at `position`, whose key is at `index` in the batch.
    fn give(&mut self, index: usize, position: u64, row: &mut RowWriter) -> Result<()>;

    fn end_block(&mut self, _place: &BlockPlace) -> Result<()> {
        Ok(())
    }

    /// Does work that would keep other threads waiting if this one still held a block.
    fn between_blocks(&mut self) -> Result<()> {
        Ok(())
    }
}

pub struct JoinPrinter<'a> {
    pub stream: StreamPass<'a>,
    pub keeps_all: bool,
    keeps_left: bool,
    joiner: &'a RecordJoiner,
    framing: Framing,
    /// Whether any line of the left input ends with a carriage return. Right records without a partner then do too.
    has_returns: AtomicBool,
    /// The bytes for the names of one thread.
    names_memory: usize,
    _names: Lease,
}

/// Writes one left record with each partner that it is given, or else each partner by itself.
pub struct RowWriter<'r, 'w, 'o> {
    pub out: &'r mut SliceWriter<'w, 'o>,
    printer: &'r JoinPrinter<'r>,
    names: &'r mut NameSet,
    left: Option<Record<'r>>,
    has_return: bool,
    has_partner: bool,
}

impl RowWriter<'_, '_, '_> {
    #[inline(always)]
    pub fn write(&mut self, right: Record) -> Result<()> {
        let Self { printer, left, has_return, .. } = *self;
        self.has_partner = true;
        self.out.write_row(|out| {
            match left {
                Some(left) => printer.joiner.write_pair(out, left, right, self.names)?,
                None => printer.joiner.write_right(out, right, self.names)?,
            }
            printer.write_ending(out, has_return)
        })
    }
}

impl<'a> JoinPrinter<'a> {
    pub fn new(
        spec: &JoinSpec,
        context: &'a Context,
        left: &KeyScan,
        joiner: &'a RecordJoiner,
    ) -> Result<Self> {
        let (framing, has_names) = (left.input.framing, matches!(joiner, RecordJoiner::Json(_)));
        let stream = StreamPass { context, phase: "join", growth: GROWTH };
        let is_affordable = stream.memory() <= context.budget.available() / PARTS_PER_BUFFERS;
        let names_memory = if has_names { names_memory(context) } else { 0 };
        Ok(Self {
            stream: if is_affordable { stream } else { StreamPass { growth: 1, ..stream } },
            keeps_all: spec.keeps_all,
            keeps_left: spec.keeps_left || spec.keeps_all,
            joiner,
            framing,
            has_returns: (framing.strips_return() && left.header.bytes.ends_with(b"\r\n")).into(),
            names_memory,
            _names: context.budget.lease(context.threads * names_memory)?,
        })
    }

    /// Consumes `left`, with one of `sources` for each thread.
    pub fn print_left(
        &self,
        left: &mut KeyScan,
        sources: Vec<impl PartnerSource>,
        outputs: &mut FilterOutputs,
    ) -> Result<()> {
        let (records, has_pairs) = (&AtomicU64::new(0), &AtomicBool::new(false));
        let printers = sources.into_iter().map(|mut source| -> BlockPrinter {
            let mut names = NameSet::new(self.names_memory);
            Box::new(move |out, batcher, block, place| {
                source.begin_block(block, place)?;
                let digest = batcher.split(block, place.origin, &mut |batch| {
                    records.fetch_add(batch.keys.len() as u64, Relaxed);
                    let has_pair = self.print_batch(out, batch, &mut source, &mut names)?;
                    has_pairs.fetch_or(has_pair, Relaxed);
                    Ok(())
                })?;
                source.end_block(place)?;
                out.finish()?;
                source.between_blocks().map(|()| digest)
            })
        });
        self.stream.run(left, ReadMode::LAST, outputs, printers.collect())?;
        let records = records.load(Relaxed);
        left.note_used_up(records, true);
        if records == 0 || has_pairs.load(Relaxed) {
            return Ok(());
        }
        let name = left.input.origin(0).name;
        let detail = if left.input.count() == 1 {
            name.to_string()
        } else {
            format!("{name} and the files after it")
        };
        self.stream.context.notifier.give(Notice::NoPartners.times(records, detail))
    }

    /// Prints the records of `batch`, and returns whether any has a partner.
    fn print_batch(
        &self,
        out: &mut SliceWriter,
        batch: Batch,
        source: &mut impl PartnerSource,
        names: &mut NameSet,
    ) -> Result<bool> {
        if batch.next == AfterBatch::LongKey {
            out.wait_for_turn()?;
        }
        source.begin_batch(&batch);
        let (Batch { keys, records, .. }, mut has_returns, mut has_pair) = (batch, false, false);
        for (index, span) in records.in_order(keys) {
            let left = records.record(span);
            let has_return = self.framing.has_return(left);
            has_returns |= has_return;
            self.joiner.note_width(Side::Left, left);
            let mut row = RowWriter {
                out,
                printer: self,
                names,
                left: Some(left),
                has_return,
                has_partner: false,
            };
            if let Some(index) = index {
                source.give(index, records.position + u64::from(span.start()), &mut row)?;
            }
            has_pair |= row.has_partner;
            if self.keeps_left && !row.has_partner {
                out.write_row(|out| {
                    self.joiner.write_left(out, left)?;
                    self.write_ending(out, has_return)
                })?;
            }
        }
        if has_returns {
            self.has_returns.store(true, Relaxed);
        }
        Ok(has_pair)
    }

    /// Prints the right records without a partner, which `give` writes, once all left ones are printed.
    pub fn print_right(
        &self,
        outputs: &mut FilterOutputs,
        give: impl FnOnce(&mut RowWriter) -> Result<()>,
    ) -> Result<()> {
        let context = self.stream.context;
        let turns = Turns::new(
            &context.monitor,
            outputs.kept.as_mut().expect("a join has an output") as Output,
        );
        let buffer = Pages::new(&context.budget, MergeInputs::<u64>::WRITER_MEMORY)?;
        let (out, names) =
            (&mut SliceWriter::new(buffer, &turns), &mut NameSet::new(self.names_memory));
        let has_return = self.has_returns.load(Relaxed);
        give(&mut RowWriter {
            out,
            printer: self,
            names,
            left: None,
            has_return,
            has_partner: false,
        })?;
        out.finish()
    }

    #[inline(always)]
    fn write_ending(&self, out: &mut SliceWriter, has_return: bool) -> io::Result<()> {
        if has_return { out.write_all(b"\r\n") } else { out.write_all(&[self.framing.terminator]) }
    }
}
