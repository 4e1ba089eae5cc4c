//! Frames, which are the messages that steps send each other. Fixed-width numbers are little-endian.
//!
//! ```text
//! frame = shard:u32  length:u32  checksum:u32  kind:u8  payload
//! ```
//!
//! `length` counts the bytes after it, and `checksum` is the CRC-32C of the kind and the payload. Each frame stands by
//! itself, so frames may arrive in any order. No frame outlives its job.

use std::io::{self, BufWriter, Read, Write};

use crc32c::{crc32c, crc32c_append};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::sys::memory::budget::{Lease, exhausted};
use crate::sys::memory::pages::Pages;

/// The bytes that the checksum and the kind take.
const CHECKSUM_AND_KIND_BYTES: usize = 5;
/// The most bytes of memory that a decoded payload takes for each encoded byte.
const EXPANSION: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum FrameKind {
    /// The stage plan, as JSON for the scheduler.
    StagePlan,
    Job,
    Task,
    Report,
    StepTotals,
    Counters,
    Entries,
}

const KINDS: [FrameKind; 7] = {
    use FrameKind::*;
    [StagePlan, Job, Task, Report, StepTotals, Counters, Entries]
};

/// Returns the error for a frame that is damaged or out of place.
pub fn damaged() -> Error {
    let message =
        "cannot read what an earlier step of the job sent: it is damaged; run the job again";
    Error::new(ErrorKind::Corrupt, message)
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("a vector takes every write")
}

pub fn decode<T: DeserializeOwned>(context: &Context, payload: &[u8]) -> Result<(T, Lease)> {
    let lease = context.budget.lease_for_heap(EXPANSION * payload.len())?;
    Ok((postcard::from_bytes(payload).map_err(|_| damaged())?, lease))
}

pub struct FrameWriter<'a>(BufWriter<&'a mut dyn Write>);

impl<'a> FrameWriter<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self(BufWriter::new(out))
    }

    /// Writes one frame, whose payload is `parts` laid end to end.
    pub fn send(&mut self, shard: u32, kind: FrameKind, parts: &[&[u8]]) -> Result<()> {
        let kind = [kind as u8];
        let length = CHECKSUM_AND_KIND_BYTES + parts.iter().map(|part| part.len()).sum::<usize>();
        let checksum = parts.iter().fold(crc32c(&kind), |sum, part| crc32c_append(sum, part));
        let head = [shard, length as u32, checksum].map(u32::to_le_bytes);
        let mut all = [head.as_flattened(), &kind].into_iter().chain(parts.iter().copied());
        all.try_for_each(|part| self.0.write_all(part)).map_err(unsent)
    }

    pub fn finish(mut self) -> Result<()> {
        self.0.flush().map_err(unsent)
    }
}

fn unsent(cause: io::Error) -> Error {
    Error::io("write to the next step of the job", cause)
}

/// Reads frames one by one. It never reads past the end of a frame, so text can follow the frames.
pub struct FrameReader {
    input: Box<dyn Read + Send>,
    buffer: Pages,
    length: usize,
}

impl FrameReader {
    pub fn new(context: &Context, input: impl Read + Send + 'static) -> Result<Self> {
        Ok(Self { input: Box::new(input), buffer: Pages::new(&context.budget, 0)?, length: 0 })
    }

    pub fn next(&mut self, context: &Context) -> Result<Option<FrameKind>> {
        let failed = |cause: io::Error| match cause.kind() {
            io::ErrorKind::UnexpectedEof => damaged(),
            _ => Error::io("read from an earlier step of the job", cause),
        };
        let mut head = Vec::new();
        self.input.by_ref().take(8).read_to_end(&mut head).map_err(failed)?;
        let length = match head[..] {
            [] => return self.release(context).map(|()| None),
            [_, _, _, _, a, b, c, d] => u32::from_le_bytes([a, b, c, d]) as usize,
            _ => return Err(damaged()),
        };
        if length > self.buffer.len() {
            self.release(context)?;
            self.buffer.grow(&context.budget, length, 0)?.then_some(()).ok_or_else(exhausted)?;
        }
        self.input.read_exact(&mut self.buffer[..length]).map_err(failed)?;
        self.length = length;
        match self.buffer[..length].split_first_chunk() {
            Some((checksum, rest @ [kind, ..])) if crc32c(rest).to_le_bytes() == *checksum => {
                KINDS.get(usize::from(*kind)).map(|&kind| Some(kind)).ok_or_else(damaged)
            }
            _ => Err(damaged()),
        }
    }

    /// Returns the payload of the frame that [`Self::next`] has just read.
    #[inline]
    pub(super) fn payload(&self) -> &[u8] {
        &self.buffer[CHECKSUM_AND_KIND_BYTES..self.length]
    }

    pub fn expect<T: DeserializeOwned>(
        &mut self,
        context: &Context,
        kind: FrameKind,
    ) -> Result<(T, Lease)> {
        if self.next(context)? != Some(kind) {
            return Err(damaged());
        }
        let decoded = decode(context, self.payload())?;
        self.release(context).map(|()| decoded)
    }

    /// Takes the input that follows the frames that have been read.
    pub fn take_rest(&mut self) -> Box<dyn Read + Send> {
        std::mem::replace(&mut self.input, Box::new(io::empty()))
    }

    fn release(&mut self, context: &Context) -> Result<()> {
        self.buffer = Pages::new(&context.budget, 0)?;
        Ok(())
    }
}
