//! Writes one thread's entries to many partitions, through a small buffer for each.

use std::marker::PhantomData;
use std::sync::Arc;

use super::Partition;
use super::entry::{self, LONG, LONG_HEAD, LONGEST_PARTITIONED_KEY, LONGEST_VALUE};
use super::stripe::Stripe;
use crate::context::Context;
use crate::error::Result;
use crate::run::bytes::{COPY_SLACK, SHORT_COPY, copy_start};
use crate::run::{RunSet, Value};
use crate::store::spill::Spill;
use crate::sys::memory::budget::Lease;
use crate::sys::memory::pages::{HUGE_PAGE, Pages};
use crate::sys::simd::cpu::{CACHE_LINE, prefetch};
use crate::sys::{KIB, MIB};

/// Writes of less than this take the kernel up to 2.5 times as long for each byte.
const LEAST_CHUNK: usize = 16 * KIB;
const LARGEST_CHUNK: usize = 64 * KIB;
/// Chunks grow only while all buffers take less than this, since more pages would miss the TLB more often.
const BEST_MEMORY: usize = 32 * MIB;
/// The bytes after each buffer, into which a short entry may run. They are an odd number of cache lines, so that
/// buffers that fill at one pace do not share a cache set.
const SLACK: usize = 1 + COPY_SLACK + LONGEST_VALUE;
/// The heap bytes for each partition while it is written: its stripe, and its share of the splitters.
const BOOKKEEPING: usize = 3 * Partition::MEMORY;

/// How many partitions a scatter writes, and in chunks of which size.
#[derive(Clone, Copy)]
pub struct ScatterShape {
    pub count: usize,
    chunk: usize,
}

impl ScatterShape {
    /// A shape for a few partitions that take little memory.
    pub fn small(context: &Context, count: usize) -> Self {
        Self { count, chunk: Self::limited(context, LEAST_CHUNK) }
    }

    /// Returns the shape with `wanted` partitions, or with as many as fit in `memory`.
    pub fn within(context: &Context, memory: usize, wanted: usize) -> Self {
        let least = Self::small(context, 1);
        let count = wanted.min(memory / least.memory()).min(context.tuning.partition_limit).max(1);
        let chunk = (memory.min(BEST_MEMORY) / count)
            .saturating_sub(SLACK + BOOKKEEPING)
            .min(LARGEST_CHUNK);
        Self { count, chunk: Self::limited(context, chunk.max(least.chunk)) }
    }

    fn limited(context: &Context, chunk: usize) -> usize {
        1 << chunk.min(context.tuning.structure_limit).max(SLACK).ilog2().max(SLACK.ilog2() + 1)
    }

    pub fn memory(self) -> usize {
        self.count * (self.chunk + SLACK + BOOKKEEPING)
    }
}

pub struct Scatter<V> {
    buffers: Pages,
    chunk: usize,
    fills: Vec<BufferFill>,
    stripes: Vec<Stripe>,
    values: PhantomData<V>,
    _bookkeeping: Lease,
}

/// How far one partition's buffer is filled. Offsets are those in all the buffers.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct BufferFill {
    next: u32,
    /// The end of the buffer's chunk.
    end: u32,
    /// The number of entries that have begun since the last chunk was written.
    entries: u32,
}

/// A key with its value, and the partition that it goes to.
#[derive(Clone, Copy)]
pub struct RoutedEntry<'a, V> {
    pub partition: usize,
    /// The key is `text[..length]`. The copy is faster if `text` extends past it.
    pub text: &'a [u8],
    pub length: usize,
    pub value: V,
}

impl<V: Value> Scatter<V> {
    pub fn new(context: &Context, shape: ScatterShape, spill: &Arc<Spill>) -> Result<Self> {
        const { assert!(V::MAX_ENCODED <= LONGEST_VALUE) };
        let ScatterShape { count, chunk } = shape;
        let buffers = Pages::new(&context.budget, count * (chunk + SLACK))?;
        if buffers.len() > HUGE_PAGE {
            buffers.prefer_huge_pages();
        }
        Ok(Self {
            buffers,
            chunk,
            fills: (0..count)
                .map(|number| (number * (chunk + SLACK)) as u32)
                .map(|next| BufferFill { next, end: next + chunk as u32, entries: 0 })
                .collect(),
            stripes: (0..count).map(|_| Stripe::new(spill.clone(), chunk)).collect(),
            values: PhantomData,
            _bookkeeping: context.budget.lease(count * BOOKKEEPING)?,
        })
    }

    /// Adds `entries`. A key that is longer than [`LONGEST_PARTITIONED_KEY`] becomes a run of `long`.
    #[inline(always)]
    pub fn extend<'t>(
        &mut self,
        context: &Context,
        mut entries: impl Iterator<Item = RoutedEntry<'t, V>>,
        long: &mut RunSet<V>,
    ) -> Result<()> {
        loop {
            // The inner loop calls nothing, so that what it needs can stay in registers.
            let (buffers, fills) = (&mut *self.buffers, &mut self.fills[..]);
            let full = loop {
                let Some(entry) = entries.next() else { return Ok(()) };
                let RoutedEntry { partition, text, length, value } = entry;
                if length >= LONG {
                    break Err(entry);
                }
                let fill = &mut fills[partition];
                let BufferFill { next, end: chunk_end, entries } = *fill;
                let (out, mut end) =
                    (&mut buffers[next as usize..next as usize + SLACK], 1 + length);
                copy_start(&mut out[1..], text, length);
                out[0] = entry::head(length, value.encode(out, &mut end));
                // The hardware does not prefetch for so many buffers at once.
                prefetch(out, end + CACHE_LINE);
                if length > SHORT_COPY {
                    prefetch(out, end + COPY_SLACK);
                }
                (fill.next, fill.entries) = (next + end as u32, entries + 1);
                if next + end as u32 >= chunk_end {
                    break Ok(partition);
                }
            };
            match full {
                Ok(partition) => self.write_chunk(partition)?,
                Err(RoutedEntry { text, length, value, .. })
                    if length > LONGEST_PARTITIONED_KEY =>
                {
                    long.write_run(context, |writer| writer.push(&text[..length], value))?;
                }
                Err(entry) => {
                    self.push_long(entry.partition, &entry.text[..entry.length], entry.value)?
                }
            }
        }
    }

    #[inline(never)]
    fn push_long(&mut self, partition: usize, key: &[u8], value: V) -> Result<()> {
        let (mut encoded, mut end) = ([0; LONGEST_VALUE], 0);
        let [low, high] = (key.len() as u16).to_le_bytes();
        let head: [u8; LONG_HEAD] =
            [entry::head(LONG, value.encode(&mut encoded, &mut end)), low, high];
        self.fills[partition].entries += 1;
        for mut part in [&head, key, &encoded[..end]] {
            while !part.is_empty() {
                let fill = &mut self.fills[partition];
                let piece = &part[..part.len().min((fill.end - fill.next) as usize)];
                self.buffers[fill.next as usize..][..piece.len()].copy_from_slice(piece);
                (fill.next, part) = (fill.next + piece.len() as u32, &part[piece.len()..]);
                if fill.next == fill.end {
                    self.write_chunk(partition)?;
                }
            }
        }
        Ok(())
    }

    /// Writes up to one chunk of a buffer, and moves what has run past the chunk to the buffer's start.
    #[inline(never)]
    fn write_chunk(&mut self, partition: usize) -> Result<()> {
        let fill = &mut self.fills[partition];
        let buffer = &mut self.buffers[fill.end as usize - self.chunk..fill.next as usize];
        let (stripe, length) = (&mut self.stripes[partition], buffer.len().min(self.chunk));
        stripe.entries += u64::from(std::mem::take(&mut fill.entries));
        if length > 0 {
            stripe.append(&buffer[..length])?;
        }
        buffer.copy_within(length.., 0);
        fill.next -= length as u32;
        Ok(())
    }

    /// Writes what is left in the buffers, and returns the partitions.
    pub fn finish(mut self) -> Result<Vec<Partition>> {
        (0..self.fills.len()).try_for_each(|partition| self.write_chunk(partition))?;
        let partition = |stripe: Stripe| Partition {
            stripes: if stripe.bytes > 0 { vec![stripe] } else { Vec::new() },
        };
        Ok(self.stripes.into_iter().map(partition).collect())
    }
}
