//! Writes one run, in constant memory.

use std::marker::PhantomData;

use super::format::{
    BLOCK_HEADER, BLOCK_SIZE, BlockKind, Footer, MAX_VARINT, put_varint, seal_block,
};
use super::{Value, common_prefix};
use crate::error::Result;
use crate::system::KIB;
use crate::system::monitor::Monitor;
use crate::system::spill::Spill;

/// Only this much of a key is remembered for the next one to share.
const LONGEST_SHARED: usize = 4 * KIB;

pub struct RunWriter<'a, V> {
    spill: &'a Spill,
    monitor: &'a Monitor,
    block: Vec<u8>,
    kind: BlockKind,
    /// The start of the last key in `block`.
    previous: Vec<u8>,
    footer: Footer,
    values: PhantomData<V>,
}

impl<'a, V: Value> RunWriter<'a, V> {
    pub(super) fn new(spill: &'a Spill, monitor: &'a Monitor) -> Self {
        let mut block = Vec::with_capacity(BLOCK_SIZE);
        block.resize(BLOCK_HEADER, 0);
        Self {
            spill,
            monitor,
            block,
            kind: BlockKind::Entries,
            previous: Vec::new(),
            footer: Footer::default(),
            values: PhantomData,
        }
    }

    /// Keys must come in strictly ascending order.
    pub fn push(&mut self, key: &[u8], value: V) -> Result<()> {
        self.make_room(key.len())?;
        let shared = common_prefix(&self.previous, key);
        self.previous.truncate(shared);
        self.previous.extend_from_slice(&key[shared..key.len().min(LONGEST_SHARED)]);
        self.put_entry(shared, &[&key[shared..]], value)
    }

    /// Pushes the key that `parts` make together, without copying it into one piece.
    pub fn push_joined(&mut self, parts: &[&[u8]], value: V) -> Result<()> {
        self.make_room(parts.iter().map(|part| part.len()).sum())?;
        self.previous.clear();
        self.put_entry(0, parts, value)
    }

    fn make_room(&mut self, key_length: usize) -> Result<()> {
        if self.block.len() + 2 * MAX_VARINT + V::MAX_ENCODED + key_length > BLOCK_SIZE {
            self.flush()?;
        }
        Ok(())
    }

    #[inline]
    fn put_entry(&mut self, shared: usize, rest: &[&[u8]], value: V) -> Result<()> {
        let rest_length: usize = rest.iter().map(|part| part.len()).sum();
        self.footer.entries += 1;
        self.footer.longest_key = self.footer.longest_key.max((shared + rest_length) as u64);
        put_varint(&mut self.block, shared as u64);
        put_varint(&mut self.block, rest_length as u64);
        value.encode(&mut self.block);
        for mut part in rest.iter().copied() {
            while self.block.len() + part.len() > BLOCK_SIZE {
                let fitting;
                (fitting, part) = part.split_at(BLOCK_SIZE - self.block.len());
                self.block.extend_from_slice(fitting);
                self.flush()?;
                self.kind = BlockKind::RestOfKey;
            }
            self.block.extend_from_slice(part);
        }
        match self.kind {
            BlockKind::Entries => Ok(()),
            BlockKind::RestOfKey => self.flush(),
        }
    }

    fn flush(&mut self) -> Result<()> {
        if self.block.len() > BLOCK_HEADER {
            seal_block(&mut self.block, self.kind);
            self.spill.append(&self.block)?;
            self.footer.blocks_length += self.block.len() as u64;
        }
        self.block.truncate(BLOCK_HEADER);
        self.kind = BlockKind::Entries;
        self.previous.clear();
        self.monitor.proceed()
    }

    pub(super) fn finish(mut self) -> Result<Footer> {
        self.flush()?;
        self.spill.append(&self.footer.encode())?;
        Ok(self.footer)
    }
}
