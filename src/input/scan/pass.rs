//! One pass: threads take blocks from the schedule, read them and visit them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::decoder_budget::DecoderBudget;
use super::directives::{Directives, SourceText};
use super::schedule::{BlockOrder, Fetched, ReadTask, Schedule, StreamTurn};
use crate::context::Context;
use crate::error::Result;
use crate::format::{Block, Framing};
use crate::input::decode::budget::Compression;
use crate::input::decode::parallel::helpers::Helpers;
use crate::input::header::Header;
use crate::input::info::{SourceInfo, StreamedMember};
use crate::input::layout::InputLayout;
use crate::input::name::InputName;
use crate::input::source::Source;
use crate::input::source::buffer::{Buffer, LongBuffer};
use crate::input::source::direct::{DirectReads, SlotSize};
use crate::input::source::stored::{RecordHandoff, SeekableText};
use crate::input::source::stream::Latency;
use crate::store::checked_spill::CheckedSpill;
use crate::sys::memory::pages::Pages;
use crate::sys::thread::turns::Turns;

/// Takes the blocks that one thread reads, and returns a digest of each block's records.
///
/// The sum of a source's digests must not depend on where its blocks are cut, because a different
/// sum in a later pass is taken to mean that the source has changed.
pub type BlockSink<'a> = Box<dyn FnMut(Block, &BlockPlace) -> Result<u64> + Send + 'a>;

/// The settings of one pass over the sources, or of one round.
pub struct BlockPass<'a> {
    pub context: &'a Context,
    pub framing: Framing,
    pub layout: &'a InputLayout,
    pub sources: &'a [Source],
    /// The memory for the starts of records that streams keep between blocks.
    pub carry_memory: usize,
    pub order: BlockOrder,
    pub pace: Latency,
    pub copies_streams: bool,
    /// The indices of the sources whose streams are read.
    pub streams: Vec<usize>,
    /// The directives, if the pass follows them. It must then be in input order.
    pub directives: Option<&'a Directives>,
    pub helpers: Option<&'a Helpers>,
    /// The size of the slots for direct reads, if the pass may make any.
    pub slot_size: Option<SlotSize>,
    /// The number of buffers for decoded blocks, besides those of the threads.
    pub spare_buffers: usize,
    pub stop: &'a (dyn Fn() -> bool + Sync),
}

/// What a pass has learnt of one source.
pub struct PassOutcome {
    /// The stored offsets that the pass did not get to.
    pub left: Range<u64>,
    pub digest: AtomicU64,
    pub bytes: AtomicU64,
    /// The number of bytes of text before the first record that was given back.
    pub given_back: AtomicU64,
}

impl PassOutcome {
    pub const NONE_GIVEN_BACK: u64 = u64::MAX;
}

/// Where a block lies in its source.
#[derive(Clone, Copy)]
pub struct BlockOrigin<'a> {
    /// The index of the block's source.
    pub index: usize,
    pub name: &'a InputName,
    pub header: &'a Header,
    /// Whether the source is the first of its `Input`, which may be a directory of many sources.
    pub starts_operand: bool,
    /// The number of bytes of text between the header and the block.
    pub before: u64,
    /// The provisional position of the block's first record. It is 0 in a sample.
    pub position: u64,
    /// The number of records in the earlier blocks of a numbered pass. It is 0 in any other pass.
    pub records_before: u64,
    /// The line that names the fields at the start of the block. It is empty if there is none.
    pub directive: &'a [u8],
    /// The member that the block is from, if its source is an archive. The name and the header are then the member's.
    pub member: Option<&'a Arc<StreamedMember>>,
}

impl<'a> BlockOrigin<'a> {
    pub fn new(sources: &'a [Source], index: usize, before: u64) -> Self {
        let source @ Source { info: SourceInfo { name, .. }, starts_operand, .. } = &sources[index];
        let (header, starts_operand) = (source.header(), *starts_operand);
        Self {
            index,
            name,
            header,
            starts_operand,
            before,
            position: 0,
            records_before: 0,
            directive: &[],
            member: None,
        }
    }

    pub fn within(self, member: Option<&'a Arc<StreamedMember>>) -> Self {
        member.map_or(self, |it| Self {
            name: &it.info.name,
            header: it.info.header(),
            member,
            ..self
        })
    }

    /// Returns the offset in the source's text at which the block's file or member starts.
    pub fn start(&self) -> u64 {
        self.member.map_or(0, |member| member.start)
    }

    /// Whether the block begins with the first record of its file or member.
    pub fn starts_source(&self) -> bool {
        self.before == self.start() && self.header.skipped.is_none()
    }
}

/// Where a block lies in its pass.
pub struct BlockPlace<'a> {
    /// The number of earlier blocks in this pass. It is meaningful only if the pass is in input order.
    pub number: u64,
    pub origin: BlockOrigin<'a>,
    outcome: &'a PassOutcome,
    /// The spill that takes the records that are given back, unless they can be read again where they are.
    copy: Option<&'a CheckedSpill>,
    has_stopped: &'a AtomicBool,
}

impl BlockPlace<'_> {
    /// Ends a consuming pass, and leaves the records of `block` from `start` on to the next one.
    /// Every later block of the pass must then be given back whole, in order.
    pub fn give_back(&self, block: Block, start: usize) -> Result<()> {
        self.has_stopped.store(true, Relaxed);
        if start == block.length {
            return Ok(());
        }
        self.outcome.given_back.fetch_min(self.origin.before + start as u64, Relaxed);
        self.copy.map_or(Ok(()), |copy| copy.append(&block.text()[start..]))
    }
}

impl BlockPass<'_> {
    /// Reads the range in `stored` of each source, and the live streams. Returns the outcome for each source.
    pub fn run(&self, stored: Vec<Range<u64>>, sinks: Vec<BlockSink>) -> Result<Vec<PassOutcome>> {
        let Self { context, framing, sources, .. } = *self;
        let _carried = context.budget.lease(self.carry_memory)?;
        let long = LongBuffer::new(context)?;
        let handoff = |left: &Range<u64>| RecordHandoff::new(context, left.start);
        let handoffs: Vec<_> =
            stored.iter().filter(|_| framing.quoting().is_some()).map(handoff).collect();
        let direct = self.slot_size.map(|size| DirectReads::new(context, sources, &stored, size));
        let direct = direct.transpose()?.flatten();
        let most_open_streams = DecoderBudget::of(context, sources).most_open_streams;
        let (streams, block_size) = (self.streams.clone(), context.tuning.block_size);
        let spare = |_| Pages::new(&context.budget, Buffer::memory(context)).ok();
        let spare_buffers = (0..self.spare_buffers).map_while(spare).collect();
        let schedule = Schedule::new(
            stored,
            streams,
            self.order,
            block_size,
            most_open_streams,
            spare_buffers,
        );
        let outcome = |_| PassOutcome {
            left: 0..0,
            digest: 0.into(),
            bytes: 0.into(),
            given_back: PassOutcome::NONE_GIVEN_BACK.into(),
        };
        let mut outcomes: Vec<_> = sources.iter().map(outcome).collect();
        let has_stopped = AtomicBool::new(false);
        let goes_on = || !(self.stop)() && !has_stopped.load(Relaxed);
        let help = || self.helpers.is_some_and(Helpers::help);
        // A block takes its turn once it is read, and in a numbered pass adds its records to the running total.
        // In a pass that is only ordered, the turns still keep the long buffer for the earliest block.
        let numbering = (self.order != BlockOrder::Any).then(|| Turns::new(&context.monitor, 0));

        let wait_for_earlier = |number| {
            let Some(numbering) = &numbering else { return Ok(()) };
            // The earlier blocks may have been handed over to a thread that still sleeps.
            schedule.wake();
            numbering.take(number).map(drop)
        };

        let work = |mut sink: BlockSink| {
            let mut buffer = Buffer::new(context, &long, &wait_for_earlier)?;
            let mut open: Option<(usize, SeekableText)> = None;
            let (mut was_handed, mut directive) = (false, Vec::new());
            while let Some((number, task)) =
                schedule.next(&mut buffer.own, was_handed, goes_on(), help)
            {
                was_handed = matches!(task, ReadTask::Read(_));
                buffer.number = number;
                let Fetched { source: index, records, before, copy_offset, member } = match task {
                    ReadTask::Stream(turn) => self.read_stream(turn, &mut buffer, goes_on)?,
                    ReadTask::Read(block) => block,
                    ReadTask::Stored { source, starts, end } => {
                        let stored = match open.take().filter(|(opened, _)| *opened == source) {
                            Some((_, stored)) => stored,
                            None => SeekableText::open(context, &sources[source], framing, end)?,
                        };
                        let stored = &open.insert((source, stored)).1;
                        let piece = direct.as_ref().map(|it| it.piece(source, &starts));
                        let (piece, handoff) = (piece.transpose()?.flatten(), handoffs.get(source));
                        let (records, before) =
                            stored.read_block(starts, handoff, piece.as_ref(), &mut buffer)?;
                        Fetched { source, records, before, copy_offset: None, member: None }
                    }
                };
                let (source, outcome, block) =
                    (&sources[index], &outcomes[index], buffer.block(records));
                if let Some((copy, offset)) = source.copy().zip(copy_offset) {
                    copy.fulfil(block.text(), offset)?;
                }
                let origin = BlockOrigin::new(sources, index, before).within(member.as_ref());
                let (number, mut records_before) = (buffer.number, 0);
                if let Some(numbering) = &numbering {
                    let is_numbered = self.order == BlockOrder::Numbered;
                    let framing = origin.header.framing(framing);
                    let records = if is_numbered { framing.count_records(block.text()) } else { 0 };
                    let first_directive =
                        self.directives.and_then(|it| it.find(block.text()).next());
                    let mut turn = numbering.take(number)?;
                    if let Some(directives) = self.directives {
                        let text = SourceText {
                            source: index,
                            name: origin.name,
                            before,
                            text: block.text(),
                        };
                        directives.enter(
                            text,
                            first_directive.map(|it| it.start),
                            &mut directive,
                        )?;
                    }
                    (records_before, *turn) = (*turn, *turn + records);
                    turn.pass();
                }
                let place = BlockPlace {
                    number,
                    origin: BlockOrigin {
                        position: source.positions.start + before,
                        records_before,
                        directive: &directive,
                        ..origin
                    },
                    outcome,
                    copy: source.copy().filter(|_| !self.copies_streams),
                    has_stopped: &has_stopped,
                };
                outcome.digest.fetch_add(sink(block, &place)?, Relaxed);
                let length = block.length;
                outcome.bytes.fetch_add(length as u64, Relaxed);
                buffer.release();
                let progress = source.encoded().map(|file| file.take_progress() as usize);
                context.monitor.advance(progress.unwrap_or(length))?;
            }
            Ok(())
        };
        let pass = || context.in_parallel(sinks, work);
        match &direct {
            Some(direct) => direct.during(pass)?,
            None => pass()?,
        }
        let mut remainder = schedule.into_remainder();
        for (left, handoff) in remainder.iter_mut().zip(handoffs) {
            left.start = left.start.max(handoff.into_offset());
        }
        for (outcome, left) in outcomes.iter_mut().zip(remainder) {
            outcome.left = left;
        }
        Ok(outcomes)
    }

    /// Reads blocks of a stream for as long as other threads take them over, and returns the last block.
    fn read_stream(
        &self,
        mut turn: StreamTurn,
        buffer: &mut Buffer,
        goes_on: impl Fn() -> bool,
    ) -> Result<Fetched> {
        let source = &self.sources[turn.source];
        let stream = source.live_stream().expect("only live streams are scheduled");
        // A file never keeps its reader waiting, so its blocks are always filled.
        let pace = if source.encoded().is_some() { Latency::WhenFull } else { self.pace };
        turn.is_urgent = source.encoded().is_none();
        let is_packed = || {
            matches!(
                stream.lock().compression,
                Compression::Packed { .. } | Compression::Parts { .. }
            )
        };
        loop {
            let (records, before) = stream.lock().read_block(
                self.context,
                self.layout,
                self.framing,
                source,
                pace,
                buffer,
            )?;
            // Claiming space in the copy during the turn keeps the order; the slow write then runs in parallel.
            let copy = source.copy().filter(|_| self.copies_streams);
            let copy_offset = copy.map(|copy| copy.claim(&buffer[records.clone()])).transpose()?;
            let (number, member) = (buffer.number, stream.lock().member());
            let block = Fetched { source: turn.source, records, before, copy_offset, member };
            turn.has_more = source.live_stream().is_some();
            match buffer
                .own()
                .filter(|_| is_packed() && goes_on())
                .and_then(|own| turn.hand_over(number, &block, own))
            {
                Some(next) => buffer.number = next,
                None => return Ok(block),
            }
        }
    }
}
