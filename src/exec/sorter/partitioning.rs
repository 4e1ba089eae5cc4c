//! Sends one thread's entries to range partitions, once its arena has been full.

use std::sync::Arc;

use crate::context::Context;
use crate::error::Result;
use crate::format::PADDING;
use crate::group::{FrontTable, Partitioner, Routing, TableItem};
use crate::key::{BATCH_SIZE, HashedKey, Hasher};
use crate::partition::{LONGEST_PARTITIONED_KEY, Partition};
use crate::sys::KIB;
use crate::sys::memory::pages::Pages;

/// The entries of one batch, which go through the front table and the splitters together.
pub struct EntryPartitioner {
    text: Pages,
    filled: usize,
    keys: Vec<HashedKey>,
    items: Vec<TableItem<u64>>,
    hasher: Hasher,
    front: FrontTable<u64>,
    partitioner: Partitioner<u64>,
}

const TEXT_SIZE: usize = LONGEST_PARTITIONED_KEY;

impl EntryPartitioner {
    /// Returns the bytes that are left for the partitioner when this takes the place of an arena of `memory` bytes.
    pub fn partitioner_memory(memory: usize) -> usize {
        memory.saturating_sub(FrontTable::<u64>::memory(memory) + TEXT_SIZE + PADDING + KIB)
    }

    /// Starts with the entries of `dumped`, in the `memory` of the arena that held them.
    pub fn new(
        context: &Context,
        routing: Arc<Routing>,
        memory: usize,
        dumped: Vec<Partition>,
    ) -> Result<Self> {
        let mut partitioner = Partitioner::new(context, routing)?;
        dumped.into_iter().try_for_each(|part| partitioner.absorb(context, part))?;
        Ok(Self {
            text: Pages::new(&context.budget, TEXT_SIZE + PADDING)?,
            filled: 0,
            keys: Vec::with_capacity(BATCH_SIZE),
            items: Vec::new(),
            hasher: Hasher::new(&context.tuning),
            front: FrontTable::new(context, FrontTable::<u64>::memory(memory))?,
            partitioner,
        })
    }

    /// Adds the entry that `write` puts at the start of a buffer. `write` returns the entry's length, which becomes the
    /// error if the entry does not fit before a [flush](Self::flush).
    #[inline(always)]
    pub fn push_written(&mut self, write: impl FnOnce(&mut [u8]) -> usize) -> Result<(), usize> {
        let room = &mut self.text[self.filled..TEXT_SIZE];
        match write(room) {
            length if length > room.len() || self.keys.len() == BATCH_SIZE => Err(length),
            length => {
                self.keys.push(HashedKey {
                    start: self.filled as u32,
                    length: length as u32,
                    hash: 0,
                });
                self.filled += length;
                Ok(())
            }
        }
    }

    pub fn flush(&mut self, context: &Context) -> Result<()> {
        self.filled = 0;
        self.route(context, None)
    }

    /// Adds the lines of the padded block `text` from `start` to each of `ends`, which are their own entries. Returns
    /// the length of the longest.
    pub fn add_lines(
        &mut self,
        context: &Context,
        text: &[u8],
        mut start: u32,
        ends: &[u32],
    ) -> Result<usize> {
        if !self.keys.is_empty() {
            self.flush(context)?;
        }
        let mut longest = 0;
        self.keys.extend(ends.iter().map(|&end| {
            let key = HashedKey { start, length: end - start, hash: 0 };
            (start, longest) = (end + 1, longest.max(key.length));
            key
        }));
        self.route(context, Some(text)).map(|()| longest as usize)
    }

    /// Passes on the batch's keys, which lie in `block` or else in the batch's own text.
    fn route(&mut self, context: &Context, block: Option<&[u8]>) -> Result<()> {
        let Self { text, keys, items, front, partitioner, .. } = self;
        let text = block.unwrap_or(text);
        if !front.is_bypassed() {
            self.hasher.hash_all(text, keys);
        }
        items.clear();
        items.extend(keys.iter().map(|key| TableItem::new(key, 1)));
        keys.clear();
        front.add(text, items, &mut |text, items| partitioner.add(context, text, items))
    }

    pub fn finish(mut self, context: &Context) -> Result<Partitioner<u64>> {
        self.flush(context)?;
        self.front.flush(&mut |text, items| self.partitioner.add(context, text, items))?;
        Ok(self.partitioner)
    }
}
