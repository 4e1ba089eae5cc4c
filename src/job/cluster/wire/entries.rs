//! Encodes and decodes frames of entries: keys with their values, in ascending order within each frame.
//!
//! ```text
//! entry = (2 × shared + bit):varint  rest:varint  value  key[shared..]
//! ```
//!
//! The first entry of a frame shares no prefix. The value and its bit are encoded as in a run.

use std::ops::Range;

use super::frame::{FrameKind, FrameWriter, damaged};
use crate::agg::WidestState;
use crate::context::Context;
use crate::error::Result;
use crate::run::bytes::{MAX_VARINT, put_varint, take_varint};
use crate::run::{PrefixDecoder, PreviousKey, Value};
use crate::sys::KIB;
use crate::sys::memory::budget::{Lease, exhausted};
use crate::sys::memory::pages::Pages;

/// The most bytes of entries in a frame. A key that is too long for a frame is sent in a longer frame of its own.
const FRAME_SIZE: usize = 256 * KIB;
const LEAST_FRAME: usize = 4 * KIB;
const LONGEST_VALUE: usize = WidestState::MAX_ENCODED;
const LONGEST_HEAD: usize = 2 * MAX_VARINT + LONGEST_VALUE;
/// The frames that are being filled get one part in this many of the cap.
const PARTS_PER_ENCODER: u64 = 8;

/// Fills a frame of entries for each shard in a range, and sends each frame when it is full.
pub struct FrameEncoder<'a, 'o> {
    out: &'a mut FrameWriter<'o>,
    first_shard: u32,
    frames: Pages,
    frame_size: usize,
    /// For each shard, how many bytes of its frame are filled, and the last key in that frame.
    open: Vec<(usize, PreviousKey)>,
    _keys: Lease,
    entries: u64,
}

impl<'a, 'o> FrameEncoder<'a, 'o> {
    pub fn most_shards(context: &Context) -> u32 {
        let each = (LEAST_FRAME + PreviousKey::MEMORY) as u64;
        (context.usable_cap / PARTS_PER_ENCODER / each).try_into().unwrap_or(u32::MAX)
    }

    pub fn memory(context: &Context, shards: usize) -> usize {
        shards * (Self::frame_size(context, shards) + PreviousKey::MEMORY)
    }

    fn frame_size(context: &Context, shards: usize) -> usize {
        let share = (context.usable_cap / PARTS_PER_ENCODER) as usize / shards;
        let size = share.saturating_sub(PreviousKey::MEMORY).clamp(LEAST_FRAME, FRAME_SIZE);
        size.min(context.tuning.structure_limit)
    }

    pub fn new(
        context: &Context,
        out: &'a mut FrameWriter<'o>,
        shards: Range<u32>,
    ) -> Result<Self> {
        let frame_size = Self::frame_size(context, shards.len());
        Ok(Self {
            out,
            first_shard: shards.start,
            frames: Pages::new(&context.budget, shards.len() * frame_size)?,
            frame_size,
            _keys: context.budget.lease_for_heap(shards.len() * PreviousKey::MEMORY)?,
            open: shards.map(|_| Default::default()).collect(),
            entries: 0,
        })
    }

    /// Adds `key` to the shard that `hash` chooses. Keys must ascend.
    #[inline]
    pub fn push<V: Value>(&mut self, hash: u64, key: &[u8], value: V) -> Result<()> {
        let (mut bytes, mut length) = ([0; LONGEST_VALUE], 0);
        let bit = value.encode(&mut bytes, &mut length);
        let shard = ((hash >> 32) * self.open.len() as u64) >> 32;
        self.push_encoded(shard as usize, key, &bytes[..length], bit)
    }

    fn push_encoded(&mut self, shard: usize, key: &[u8], value: &[u8], bit: bool) -> Result<()> {
        self.entries += 1;
        if self.open[shard].0 + LONGEST_HEAD + key.len() > self.frame_size {
            self.send(shard)?;
        }
        let (filled, previous) = &mut self.open[shard];
        let shared = previous.replace(key) * usize::from(*filled > 0);
        let put_lengths = |out: &mut [u8], at: &mut usize| {
            put_varint(out, at, 2 * shared as u64 + u64::from(bit));
            put_varint(out, at, (key.len() - shared) as u64);
        };
        if LONGEST_HEAD + key.len() > self.frame_size {
            let (mut head, mut length) = ([0; LONGEST_HEAD], 0);
            put_lengths(&mut head, &mut length);
            let shard = self.first_shard + shard as u32;
            return self.out.send(shard, FrameKind::Entries, &[&head[..length], value, key]);
        }
        let frame = &mut self.frames[shard * self.frame_size..];
        put_lengths(frame, filled);
        for part in [value, &key[shared..]] {
            frame[*filled..][..part.len()].copy_from_slice(part);
            *filled += part.len();
        }
        Ok(())
    }

    fn send(&mut self, shard: usize) -> Result<()> {
        let filled = std::mem::take(&mut self.open[shard].0);
        match &self.frames[shard * self.frame_size..][..filled] {
            [] => Ok(()),
            entries => {
                self.out.send(self.first_shard + shard as u32, FrameKind::Entries, &[entries])
            }
        }
    }

    /// Sends the frames that are partly filled, and returns how many entries were sent in all.
    pub fn finish(mut self) -> Result<u64> {
        (0..self.open.len()).try_for_each(|shard| self.send(shard))?;
        Ok(self.entries)
    }
}

/// Rebuilds the keys of one frame after another.
pub struct FrameDecoder {
    buffer: Pages,
    length: usize,
    /// Whether the current key is greater than the previous key, which may be in the previous frame.
    pub ascends: bool,
}

impl FrameDecoder {
    pub fn new(context: &Context) -> Result<Self> {
        Ok(Self { buffer: Pages::new(&context.budget, 0)?, length: 0, ascends: false })
    }

    #[inline]
    pub fn key(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    /// Grows the buffer so that it can hold any key of `payload`.
    pub fn prepare(&mut self, context: &Context, payload: &[u8]) -> Result<()> {
        let fits = payload.len() <= self.buffer.len()
            || self.buffer.grow(&context.budget, payload.len(), self.length)?;
        fits.then_some(()).ok_or_else(exhausted)
    }

    /// Decodes the entry at `*at`, steps past it, and returns its value.
    #[inline]
    pub fn take<V: Value>(&mut self, payload: &[u8], at: &mut usize) -> Result<V> {
        let mut take = || {
            let (head, rest) = (take_varint(payload, at)?, take_varint(payload, at)?);
            let value = V::decode(head & 1 == 1, payload, at)?;
            let mut prefix = PrefixDecoder::new(self.length, head / 2, rest, self.buffer.len())?;
            *at += prefix.take(&mut self.buffer, payload.get(*at..*at + prefix.missing())?);
            (self.length, self.ascends) = (prefix.length(), prefix.ascends());
            Some(value)
        };
        take().ok_or_else(damaged)
    }
}
