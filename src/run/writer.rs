//! Writes one run, in constant memory.

use std::marker::PhantomData;

use super::bytes::{COPY_SLACK, MAX_VARINT, copy_start, put_varint};
use super::format::{BLOCK_HEADER, BLOCK_SIZE, BlockKind, EntryHead, RunFooter, seal_block};
use super::index::{Fence, IndexWriter};
use super::previous_key::PreviousKey;
use super::value::Value;
use crate::context::Context;
use crate::error::Result;
use crate::store::spill::Spill;
use crate::sys::KIB;
use crate::sys::thread::monitor::Monitor;

/// Runs and the output of their merge are written in pieces of one size, so that the kernel can reuse the pages of
/// freed runs for the output.
pub(super) const WRITE_SIZE: usize = 128 * KIB;

pub struct RunWriter<'a, V> {
    spill: &'a Spill,
    monitor: &'a Monitor,
    /// The sealed blocks not yet written, followed by the open block at `buffer[block_start..filled]`.
    buffer: Vec<u8>,
    block_start: usize,
    filled: usize,
    /// The offset in the spill at which the open block will be written.
    block_offset: u64,
    /// The last key that [`Self::push`] took.
    previous: PreviousKey,
    index: IndexWriter,
    footer: RunFooter,
    values: PhantomData<V>,
}

impl<'a, V: Value> RunWriter<'a, V> {
    const LONGEST_HEAD: usize = EntryHead::SIZE + 2 * MAX_VARINT + V::MAX_ENCODED;

    pub fn new(context: &'a Context, spill: &'a Spill) -> Self {
        Self {
            spill,
            monitor: &context.monitor,
            buffer: vec![0; WRITE_SIZE + BLOCK_SIZE + COPY_SLACK],
            block_start: 0,
            filled: BLOCK_HEADER,
            block_offset: spill.length(),
            previous: PreviousKey::default(),
            index: IndexWriter::new(context),
            footer: RunFooter::default(),
            values: PhantomData,
        }
    }

    /// Adds an entry. Keys must ascend strictly, and a run that uses this method must use it for every key.
    pub fn push(&mut self, key: &[u8], value: V) -> Result<()> {
        let shared = self.previous.replace(key);
        self.push_sharing(key, key.len(), shared, value)
    }

    /// Adds the key `text[..length]`. `shared` is the exact length that it shares with the previous key, but may be
    /// less if it is still too long for a short head. The copy is faster if `text` extends past the key.
    #[inline(always)]
    pub fn push_sharing(
        &mut self,
        text: &[u8],
        length: usize,
        shared: usize,
        value: V,
    ) -> Result<()> {
        let rest = length - shared;
        match EntryHead::short(shared, rest) {
            Some(head) if self.can_go_on_with(rest) => {
                self.put_head(head, None, value);
                copy_start(&mut self.buffer[self.filled..], &text[shared..], rest);
                self.filled += rest;
                self.note_key(length);
                Ok(())
            }
            _ if self.can_go_on_with(rest) => {
                self.put_long(shared, &[&text[shared..length]], value)
            }
            _ => self.push_joined(&[&text[..length]], value),
        }
    }

    /// Starts a block whose first key is the concatenation of `parts`, without first copying them into one piece.
    #[cold]
    pub fn push_joined(&mut self, parts: &[&[u8]], value: V) -> Result<()> {
        self.seal(BlockKind::Entries)?;
        self.index.push(Fence::new(self.block_offset, parts))?;
        self.put_long(0, parts, value)
    }

    #[inline(always)]
    fn can_go_on_with(&self, rest: usize) -> bool {
        let used = self.filled - self.block_start;
        used > BLOCK_HEADER && used + Self::LONGEST_HEAD + rest <= BLOCK_SIZE
    }

    #[inline(always)]
    fn put_head(&mut self, head: EntryHead, lengths: Option<[usize; 2]>, value: V) {
        let out = &mut self.buffer[self.filled..][..Self::LONGEST_HEAD];
        let mut at = EntryHead::SIZE;
        for length in lengths.into_iter().flatten() {
            put_varint(out, &mut at, length as u64);
        }
        let bit = value.encode(out, &mut at);
        out[..EntryHead::SIZE].copy_from_slice(&head.with_bit(bit).0.to_le_bytes());
        self.filled += at;
    }

    #[inline(always)]
    fn note_key(&mut self, length: usize) {
        self.footer.entries += 1;
        self.footer.key_bytes += length as u64;
        self.footer.longest_key = self.footer.longest_key.max(length as u64);
    }

    fn put_long(&mut self, shared: usize, rest: &[&[u8]], value: V) -> Result<()> {
        let rest_length: usize = rest.iter().map(|part| part.len()).sum();
        self.note_key(shared + rest_length);
        self.put_head(EntryHead::LONG, Some([shared, rest_length]), value);
        let mut kind = BlockKind::Entries;
        for mut part in rest.iter().copied() {
            while !part.is_empty() {
                if self.filled - self.block_start == BLOCK_SIZE {
                    self.seal(std::mem::replace(&mut kind, BlockKind::RestOfKey))?;
                }
                let fitting;
                (fitting, part) =
                    part.split_at(part.len().min(self.block_start + BLOCK_SIZE - self.filled));
                self.buffer[self.filled..][..fitting.len()].copy_from_slice(fitting);
                self.filled += fitting.len();
            }
        }
        if kind == BlockKind::RestOfKey { self.seal(kind) } else { Ok(()) }
    }

    /// Closes the open block, unless it is empty.
    fn seal(&mut self, kind: BlockKind) -> Result<()> {
        let end = self.filled - self.block_start;
        if end > BLOCK_HEADER {
            let length =
                seal_block(&mut self.buffer[self.block_start..], end, kind, self.block_offset);
            self.block_start += length;
            self.block_offset += length as u64;
            self.footer.blocks_length += length as u64;
        }
        if self.block_start >= WRITE_SIZE {
            self.write()?;
        }
        self.filled = self.block_start + BLOCK_HEADER;
        Ok(())
    }

    fn write(&mut self) -> Result<()> {
        self.spill.append(&self.buffer[..std::mem::take(&mut self.block_start)])?;
        self.monitor.proceed()
    }

    pub fn finish(mut self) -> Result<RunFooter> {
        self.seal(BlockKind::Entries)?;
        self.write()?;
        self.footer.fences = self.index.finish(|fences| self.spill.append(fences))?;
        self.spill.append(&self.footer.encode())?;
        Ok(self.footer)
    }
}
