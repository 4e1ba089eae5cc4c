//! Blocks of an input that can be read only in order: a pipe, a device, a file that is decoded.
//!
//! A block ends with its last whole record, and the rest is carried to the next. A stream that turns
//! out to be a tally is copied to temporary space, since a tally is read at any offset.

use std::ops::Range;
use std::sync::Arc;

use super::Reader;
use super::buffer::Buffer;
use super::encoding::{Peeked, read_some};
use super::heading::Print;
use super::layout::Layout;
use super::overlong::Overlong;
use super::replay::Replay;
use super::source::{Name, Source};
use super::windows::Packing;
use crate::error::Result;
use crate::system::KIB;
use crate::system::checked_spill::CheckedSpill;
use crate::system::context::Context;
use crate::system::cpu::CACHE_LINE;
use crate::tally::{self, TallyFile};

pub struct Stream {
    state: State,
    pub packing: Packing,
    /// The start of the record that the last block could not finish; shorter than a block.
    carried: Vec<u8>,
    /// What the stream held in place of text, copied to temporary space.
    pub tally: Option<Arc<TallyFile>>,
    /// How much text an earlier pass has used up.
    used: u64,
    /// What the header and the blocks so far have held.
    lines: u64,
    /// What the blocks so far have held.
    bytes: u64,
}

enum State {
    /// With no reader until the first read for a path, since opening a named pipe waits for its writer.
    Fresh(Option<Reader>),
    Peeked(Peeked),
    Reading(Reader),
    /// The reader is done with, but `carried` may still hold a last record.
    Drained,
}

/// When a block of a stream is given out.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    WhenFull,
    /// As soon as it has a whole record, since the next may be long in coming.
    Promptly,
}

impl Stream {
    /// With no `reader`, its source opens it.
    pub fn new(reader: Option<Reader>, packing: Packing) -> Self {
        let (state, carried) = (State::Fresh(reader), Vec::new());
        Self { state, packing, carried, tally: None, used: 0, lines: 0, bytes: 0 }
    }

    /// It starts after `used` bytes of text.
    pub fn of_file(packing: Packing, used: u64) -> Self {
        Self { used, ..Self::new(None, packing) }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state, State::Drained) && self.carried.is_empty()
    }

    /// For a stream whose text is known to be all used up.
    pub fn end_unread(&mut self) {
        (self.state, self.bytes) = (State::Drained, self.used);
    }

    /// The text that has been given out.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// About what its decoder holds now.
    pub fn decoder_memory(&self) -> usize {
        if matches!(self.state, State::Reading(_)) { self.packing.memory() } else { 0 }
    }

    /// Reads whole records, and returns where in `buffer` they lie and how much text is before them.
    pub fn read_block(
        &mut self,
        replay: &Replay,
        source: &Source,
        pace: Pace,
        buffer: &mut Buffer,
    ) -> Result<(Range<usize>, u64)> {
        let (Replay { context, framing, layout, .. }, name) = (replay, &source.name);
        let block_size = context.tuning.block_size;
        self.open(layout, source, &mut |_| Ok(()))?;
        self.skip_used(layout, name, &mut buffer[..block_size])?;
        let overlong = Overlong { name, line: self.lines + 1, framing: *framing };
        let first = (self.bytes % CACHE_LINE as u64) as usize;
        let (mut filled, mut cutter) = (first + self.carried.len(), framing.cutter());
        buffer[first..filled].copy_from_slice(&self.carried);
        cutter.last_end(&std::mem::take(&mut self.carried));
        let end = loop {
            buffer.reserve(filled, block_size)?;
            let searched = filled;
            filled += self.fill(context, name, pace, &mut buffer[filled..][..block_size])?;
            match cutter.first_end(&buffer[searched..filled]).map(|at| searched + at + 1) {
                Some(end) if end - 1 - first > context.record_limit => {
                    return Err(overlong.refuse(context, (end - 1 - first) as u64));
                }
                Some(end) => {
                    break end + cutter.last_end(&buffer[end..filled]).map_or(0, |at| at + 1);
                }
                None if filled - first > context.record_limit => {
                    let read = |scratch: &mut [u8]| self.fill(context, name, pace, scratch);
                    let known = ((filled - first) as u64, cutter);
                    return Err(overlong.measure(context, known, &mut buffer[..block_size], read));
                }
                None if matches!(self.state, State::Reading(_)) => {}
                None if filled == first => break first,
                None if cutter.is_within_quotes() => return Err(overlong.refuse_open_quote()),
                None => {
                    buffer[filled] = framing.terminator;
                    filled += 1;
                    break filled;
                }
            }
        };
        self.carried = buffer[end..filled].to_vec();
        self.lines += framing.count_lines(&buffer[first..end]);
        let before = self.bytes;
        self.bytes += (end - first) as u64;
        Ok((first..end, before))
    }

    /// Goes to the first record, unless it is past that, and gives the header to `print`.
    pub fn open(&mut self, layout: &Layout, source: &Source, print: Print) -> Result<()> {
        self.peek(&layout.context, source)?;
        self.state = match std::mem::replace(&mut self.state, State::Drained) {
            State::Peeked(peeked) => {
                let text = peeked.into_text(&layout.context, source, layout.framing)?;
                let records = layout.take_header(source, text, print)?;
                self.lines = source.header().lines;
                State::Reading(records)
            }
            other => other,
        };
        Ok(())
    }

    /// In place of its blocks: the text after the header.
    pub fn take_text(&mut self, layout: &Layout, source: &Source) -> Result<Reader> {
        self.open(layout, source, &mut |_| Ok(()))?;
        match std::mem::replace(&mut self.state, State::Drained) {
            State::Reading(reader) => Ok(reader),
            _ => unreachable!("it is text, and no block has been read"),
        }
    }

    /// Reads the first bytes, and all the rest if they are a tally's.
    pub fn peek(&mut self, context: &Context, source: &Source) -> Result<()> {
        let State::Fresh(reader) = &mut self.state else { return Ok(()) };
        let (name, reader) = (&source.name, reader.take().map_or_else(|| source.open(), Ok)?);
        let peeked = Peeked::new(reader, name)?;
        if source.detects.compression {
            self.packing = Packing::of(&peeked.head);
        }
        if !source.detects.tallies || !tally::resembles_a_start(&peeked.head) {
            self.state = State::Peeked(peeked);
            return Ok(());
        }
        let (copy, mut buffer) = (CheckedSpill::new(&context.temp), vec![0; 64 * KIB]);
        copy.append(&peeked.head)?;
        self.state = State::Reading(peeked.rest);
        while !self.has_ended() {
            let filled = self.fill(context, name, Pace::WhenFull, &mut buffer)?;
            copy.append(&buffer[..filled])?;
        }
        let length = copy.length();
        self.tally = Some(TallyFile::open(name, length, move |buffer, offset| {
            copy.read_at(buffer, offset)
        })?);
        Ok(())
    }

    fn skip_used(&mut self, layout: &Layout, name: &Name, scratch: &mut [u8]) -> Result<()> {
        while self.bytes < self.used {
            let length = (self.used - self.bytes).min(scratch.len() as u64) as usize;
            if self.fill(&layout.context, name, Pace::WhenFull, &mut scratch[..length])? < length {
                return Err(name.changed());
            }
            self.lines += layout.framing.count_lines(&scratch[..length]);
            self.bytes += length as u64;
        }
        Ok(())
    }

    /// Fills `buffer`, or promptly some of it, unless the stream ends first.
    fn fill(
        &mut self,
        context: &Context,
        name: &Name,
        pace: Pace,
        buffer: &mut [u8],
    ) -> Result<usize> {
        let (enough, mut filled) = (if pace == Pace::Promptly { 1 } else { buffer.len() }, 0);
        while filled < enough
            && let State::Reading(reader) = &mut self.state
        {
            context.monitor.proceed()?;
            match read_some(reader, &mut buffer[filled..], name)? {
                0 => self.state = State::Drained,
                read => filled += read,
            }
        }
        context.monitor.note_read(filled);
        Ok(filled)
    }
}
