//! Blocks of a file or of a stream's copy, read at any offset by any thread.
//!
//! A record belongs to the block that it starts in, so threads need not agree on anything: each
//! skips the end of the record before and reads on to finish its own last one.

use std::ops::Range;
use std::sync::Arc;

use super::Framing;
use super::buffer::Buffer;
use super::file::{RegularFile, read_error};
use super::overlong::Overlong;
use super::source::{Body, Source};
use crate::error::{Error, Result};
use crate::system::context::Context;
use crate::system::cpu::CACHE_LINE;
use crate::system::fs::File;
use crate::system::spill::Spill;
use crate::system::{KIB, MIB};

/// Read along with a block, which nearly always finishes its last record.
const LOOKAHEAD: usize = KIB / 2;
/// The kernel heeds a hint only up to a limit of the device, which is seldom lower than this.
const READ_AHEAD_STEP: u64 = 512 * KIB as u64;
const FURTHEST_READ_AHEAD: u64 = 1024 * MIB as u64;

pub struct Stored<'a> {
    context: &'a Context,
    source: &'a Source,
    store: Store<'a>,
    text: Range<u64>,
    framing: Framing,
}

enum Store<'a> {
    File(&'a RegularFile, Arc<File>),
    Copy(&'a Spill),
}

impl<'a> Stored<'a> {
    /// Reads nothing from `end` on, where a copy may be growing.
    pub fn open(
        context: &'a Context,
        source: &'a Source,
        framing: Framing,
        end: u64,
    ) -> Result<Self> {
        let store = match &source.body {
            Body::File(file) => Store::File(file, file.open(&source.name)?),
            Body::Stream(stream) => Store::Copy(&stream.copy),
            Body::Tally(_) => unreachable!("a tally has no stored text"),
        };
        Ok(Self { context, source, store, text: source.stored().start..end, framing })
    }

    /// Fills `buffer` from `offset`, or as much of it as the text has left.
    pub fn read(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        let length = (self.text.end - offset).min(buffer.len() as u64) as usize;
        let (buffer, name) = (&mut buffer[..length], &self.source.name);
        match &self.store {
            Store::Copy(copy) => copy.read_at(buffer, offset)?,
            Store::File(_, file) => {
                file.read_exact_at(buffer, offset).map_err(|cause| read_error(name, cause))?
            }
        }
        self.context.monitor.note_read(length);
        Ok(length)
    }

    /// Reads the records that start within `starts`, and returns where in `buffer` they lie
    /// and how much text is before them.
    pub fn read_block(
        &self,
        starts: Range<u64>,
        buffer: &mut Buffer,
    ) -> Result<(Range<usize>, u64)> {
        self.read_ahead(starts.start);
        let block_size = self.context.tuning.block_size;
        // The byte before the block tells whether a record starts on its first byte.
        let from = starts.start - u64::from(starts.start > self.text.start);
        let lead = (from % CACHE_LINE as u64) as usize;
        // The offset in the text that the start of the buffer stands for.
        let origin = from - lead as u64;
        let last = (starts.end - 1 - origin) as usize;
        let mut step = LOOKAHEAD.min(block_size);
        let mut filled = lead + self.read(&mut buffer[lead..=last + step], from)?;

        let first = match self.framing.first_end(&buffer[lead..last]) {
            _ if from == starts.start => lead,
            Some(terminator) => lead + terminator + 1,
            None => return Ok((0..0, 0)),
        };
        let before = self.source.dropped + origin + first as u64 - self.text.start;
        let last_record =
            first + self.framing.last_end(&buffer[first..last]).map_or(0, |before| before + 1);
        let mut searched = last;
        loop {
            let end = self.framing.first_end(&buffer[searched..filled]).map(|at| searched + at);
            if end.unwrap_or(filled) - last_record > self.context.record_limit {
                return Err(self.refuse(origin + last_record as u64, &mut buffer[..block_size])?);
            }
            if let Some(end) = end {
                return Ok((first..end + 1, before));
            }
            if origin + filled as u64 == self.text.end {
                buffer[filled] = self.framing.terminator;
                let end = if self.last_record_is_cut()? { last_record } else { filled + 1 };
                return Ok((first..end, before));
            }
            step = (4 * step).min(block_size);
            buffer.reserve(filled, step)?;
            searched = filled;
            filled += self.read(&mut buffer[filled..][..step], origin + filled as u64)?;
        }
    }

    /// A job that spills stops reading while it sorts, so the disk is told what comes after that.
    fn read_ahead(&self, offset: u64) {
        if let Store::File(_, file) = &self.store
            && offset.is_multiple_of(READ_AHEAD_STEP)
            && self.context.monitor.bytes_spilled() > 0
        {
            let distance = self.context.memory_cap.min(FURTHEST_READ_AHEAD);
            file.read_ahead(offset + distance.next_multiple_of(READ_AHEAD_STEP), READ_AHEAD_STEP);
        }
    }

    fn last_record_is_cut(&self) -> Result<bool> {
        match &self.store {
            Store::Copy(_) => Ok(false),
            Store::File(file, handle) => {
                file.last_record_is_cut(handle).map_err(|cause| self.source.name.unreadable(cause))
            }
        }
    }

    /// The error for the record at `start`. Lines are numbered only now, when it matters.
    #[cold]
    fn refuse(&self, start: u64, scratch: &mut [u8]) -> Result<Error> {
        let (mut offset, mut line) = (self.text.start, 1);
        while offset < start {
            let wanted = (start - offset).min(scratch.len() as u64) as usize;
            offset += self.read(&mut scratch[..wanted], offset)? as u64;
            line += self.framing.count_lines(&scratch[..wanted]);
        }
        let overlong = Overlong { name: &self.source.name, line, framing: self.framing };
        Ok(overlong.measure(self.context, 0, scratch, |scratch| {
            self.read(scratch, offset).inspect(|filled| offset += *filled as u64)
        }))
    }
}
