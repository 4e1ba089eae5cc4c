//! Blocks of a file or of a stream's copy, read at any offset by any thread.
//!
//! A record belongs to the block that it starts in, so threads need not agree on anything: each
//! skips the end of the record before and reads on to finish its own last one. In CSV a terminator
//! may be within quotes, so there a block only guesses its first record, until the block before
//! tells where its own last one ended.

use std::ops::Range;
use std::sync::Arc;

use super::buffer::Buffer;
use super::direct::LoadedPiece;
use super::{Source, SourceKind};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::format::Framing;
use crate::input::overlong::OverlongRecord;
use crate::input::read::{ReadAt, read_error};
use crate::sys::fs::READ_AHEAD_STEP;
use crate::sys::simd::cpu::CACHE_LINE;
use crate::sys::thread::turns::Turns;
use crate::sys::{KIB, MIB};

/// The number of extra bytes that are read with a block, which is nearly always enough to finish its last record.
const LOOKAHEAD: usize = KIB / 2;
const FURTHEST_READ_AHEAD: u64 = 1024 * MIB as u64;

/// Hands the offset of the next CSV record from each block of a source to the next.
pub struct RecordHandoff<'a> {
    turns: Turns<'a, u64>,
    first_block: u64,
}

impl<'a> RecordHandoff<'a> {
    /// Creates the handoff for the blocks from `start` on. A record must start at `start`.
    pub fn new(context: &'a Context, start: u64) -> Self {
        let first_block = start / context.tuning.block_size as u64;
        Self { turns: Turns::new(&context.monitor, start), first_block }
    }

    /// Returns the offset of the first record that was not read.
    pub fn into_offset(self) -> u64 {
        self.turns.into_inner()
    }
}

/// An open handle on the text of a source that can be read at any offset: a file, or the copy of a stream.
pub struct SeekableText<'a> {
    context: &'a Context,
    source: &'a Source,
    bytes: Arc<dyn ReadAt>,
    text: Range<u64>,
    framing: Framing,
}

impl<'a> SeekableText<'a> {
    /// Opens the stored text of `source` up to `end`. Nothing later is read, because a copy may still be growing there.
    pub fn open(
        context: &'a Context,
        source: &'a Source,
        framing: Framing,
        end: u64,
    ) -> Result<Self> {
        let bytes = source.open_stored()?;
        let framing = source.header().framing(framing);
        Ok(Self { context, source, bytes, text: source.stored().start..end, framing })
    }

    /// Fills `buffer` from `offset`, or as much of it as the text has left.
    pub fn read(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        self.read_through(None, buffer, offset)
    }

    /// Does the work of [`Self::read`], and copies the bytes from `piece` if it has them.
    fn read_through(
        &self,
        piece: Option<&LoadedPiece>,
        buffer: &mut [u8],
        offset: u64,
    ) -> Result<usize> {
        let length = (self.text.end - offset).min(buffer.len() as u64) as usize;
        let is_last = offset + length as u64 == self.text.end;
        let check = |()| if is_last { self.bytes.check_unchanged() } else { Ok(()) };
        let outcome = match piece.and_then(|piece| piece.get(offset, length)) {
            Some(bytes) => {
                buffer[..length].copy_from_slice(bytes);
                Ok(())
            }
            None => self.bytes.read_at(&mut buffer[..length], offset),
        };
        outcome.and_then(check).map_err(|cause| read_error(&self.source.info.name, cause))?;
        self.context.monitor.note_read(length);
        Ok(length)
    }

    /// Reads the records that start within `starts`.
    /// Returns their range in `buffer`, and the number of bytes of text before them.
    pub fn read_block(
        &self,
        starts: Range<u64>,
        handoff: Option<&RecordHandoff>,
        piece: Option<&LoadedPiece>,
        buffer: &mut Buffer,
    ) -> Result<(Range<usize>, u64)> {
        self.read_ahead(starts.start);
        let block_size = self.context.tuning.block_size;
        // The byte before the block tells whether a record starts on its first byte.
        let from = starts.start - u64::from(starts.start > self.text.start);
        let lead = (from % CACHE_LINE as u64) as usize;
        // `origin` is the offset in the text that corresponds to the start of the buffer.
        let origin = from - lead as u64;
        let last = (starts.end - 1 - origin) as usize;
        let mut step = LOOKAHEAD.min(block_size);
        let mut filled = lead + self.read_through(piece, &mut buffer[lead..=last + step], from)?;

        let scan = |first: usize| {
            let mut cutter = self.framing.cutter();
            (first, first + cutter.last_end(&buffer[first..last]).map_or(0, |at| at + 1), cutter)
        };
        let mut found = match self.framing.first_end(&buffer[lead..last]) {
            _ if from == starts.start => Some(scan(lead)),
            end => end.map(|end| scan(lead + end + 1)),
        };
        let number = starts.start / block_size as u64;
        let turn =
            handoff.map(|handoff| handoff.turns.take(number - handoff.first_block)).transpose()?;
        if let Some(&start) = turn.as_deref() {
            let first = (start < starts.end).then(|| (start - origin) as usize);
            if first != found.map(|(guess, ..)| guess) {
                found = first.map(scan);
            }
        }
        let pass_on = |next: Option<u64>| {
            if let Some(mut turn) = turn {
                *turn = next.unwrap_or(*turn).min(self.text.end);
                turn.pass();
            }
        };
        let Some((first, last_record, mut cutter)) = found else {
            pass_on(None);
            return Ok((0..0, 0));
        };
        let mut searched = last;
        let end = loop {
            let end = cutter.first_end(&buffer[searched..filled]).map(|at| searched + at);
            let is_last = end.is_none() && origin + filled as u64 == self.text.end;
            if is_last && self.last_record_is_cut()? {
                break last_record;
            }
            if end.unwrap_or(filled) - last_record > self.context.record_limit
                || (is_last && cutter.is_within_quotes())
            {
                return Err(self.refuse(origin + last_record as u64, &mut buffer[..block_size])?);
            }
            if let Some(end) = end {
                break end + 1;
            } else if is_last {
                buffer[filled] = self.framing.terminator;
                break filled + 1;
            }
            step = (4 * step).min(block_size);
            buffer.reserve(filled, step)?;
            searched = filled;
            filled +=
                self.read_through(piece, &mut buffer[filled..][..step], origin + filled as u64)?;
        };
        // Nothing follows a record that was cut.
        pass_on(Some(if end == last_record { self.text.end } else { origin + end as u64 }));
        Ok((first..end, self.source.dropped + origin + first as u64 - self.text.start))
    }

    /// Asks the kernel to read ahead once the job has spilled, because such a job stops reading while it sorts.
    fn read_ahead(&self, offset: u64) {
        if offset.is_multiple_of(READ_AHEAD_STEP) && self.context.monitor.bytes_spilled() > 0 {
            let distance = self.context.memory_cap.min(FURTHEST_READ_AHEAD);
            self.bytes
                .read_ahead(offset + distance.next_multiple_of(READ_AHEAD_STEP), READ_AHEAD_STEP);
        }
    }

    fn last_record_is_cut(&self) -> Result<bool> {
        let SourceKind::File(file) = &self.source.body else { return Ok(false) };
        file.last_record_is_cut(&*self.bytes)
            .map_err(|cause| self.source.info.name.unreadable(cause))
    }

    /// Returns the error for the record at `start`. Lines are counted only here, when a message needs the number.
    #[cold]
    fn refuse(&self, start: u64, scratch: &mut [u8]) -> Result<Error> {
        let (header, mut offset) = (self.source.header(), self.text.start);
        let mut line = header.lines + header.skipped_lines(&self.source.info.name)? + 1;
        while offset < start {
            let wanted = (start - offset).min(scratch.len() as u64) as usize;
            offset += self.read(&mut scratch[..wanted], offset)? as u64;
            line += self.framing.count_lines(&scratch[..wanted]);
        }
        let overlong = OverlongRecord { name: &self.source.info.name, line, framing: self.framing };
        Ok(overlong.measure(self.context, 0, self.framing.cutter(), scratch, |scratch| {
            self.read(scratch, offset).inspect(|filled| offset += *filled as u64)
        }))
    }
}
