//! The memory that a thread reads into.

use std::ops::{Deref, DerefMut, Range};

use parking_lot::{Mutex, MutexGuard};

use crate::context::Context;
use crate::error::Result;
use crate::format::{Block, PADDING};
use crate::sys::memory::pages::Pages;
use crate::sys::simd::cpu::CACHE_LINE;

/// One buffer for the longest record allowed.
/// Threads take turns with it, because the cap could not afford such a buffer for each thread.
pub struct LongBuffer(Mutex<Pages>);

impl LongBuffer {
    pub fn memory(context: &Context) -> usize {
        context.record_limit + Buffer::memory(context)
    }

    pub fn new(context: &Context) -> Result<Self> {
        Ok(Self(Mutex::new(Pages::new(&context.budget, Self::memory(context))?)))
    }
}

/// A thread's read buffer: its own pages, or the shared [`LongBuffer`] while a record needs that much space.
pub struct Buffer<'a> {
    /// The thread's own pages. They are absent only while the thread sleeps and has lent them.
    pub own: Option<Pages>,
    long: &'a LongBuffer,
    borrowed: Option<MutexGuard<'a, Pages>>,
    /// Waits until the blocks before the one with this number are read, if the pass is in input order.
    wait_for_earlier: &'a dyn Fn(u64) -> Result<()>,
    /// The number of the block that is being read.
    pub number: u64,
}

impl<'a> Buffer<'a> {
    /// Returns the size of a thread's own buffer, which holds an alignment gap, a block, as much again to
    /// finish the block's last record, a terminator and padding.
    pub fn memory(context: &Context) -> usize {
        CACHE_LINE + 2 * context.tuning.block_size + 1 + PADDING
    }

    pub fn new(
        context: &Context,
        long: &'a LongBuffer,
        wait_for_earlier: &'a dyn Fn(u64) -> Result<()>,
    ) -> Result<Self> {
        let own = Some(Pages::new(&context.budget, Self::memory(context))?);
        Ok(Self { own, long, borrowed: None, wait_for_earlier, number: 0 })
    }

    /// Makes room for `more` bytes and a terminator after the first `filled`, which are kept.
    pub fn reserve(&mut self, filled: usize, more: usize) -> Result<()> {
        if self.borrowed.is_none() && filled + more + 1 + PADDING > self.len() {
            // This block will wait for the earlier blocks, so it takes the long buffer only after they are read.
            (self.wait_for_earlier)(self.number)?;
            let mut long = self.long.0.lock();
            long[..filled].copy_from_slice(&self[..filled]);
            self.borrowed = Some(long);
        }
        Ok(())
    }

    /// Returns the thread's own pages, unless the content is in the long buffer.
    pub fn own(&mut self) -> Option<&mut Pages> {
        self.own.as_mut().filter(|_| self.borrowed.is_none())
    }

    /// Forgets the content, and lets another thread have the long buffer.
    pub fn release(&mut self) {
        self.borrowed = None;
    }

    pub fn block(&self, records: Range<usize>) -> Block<'_> {
        Block { padded: &self[records.start..records.end + PADDING], length: records.len() }
    }
}

impl Deref for Buffer<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.borrowed.as_deref().or(self.own.as_ref()).expect("the pages are not lent")
    }
}

impl DerefMut for Buffer<'_> {
    fn deref_mut(&mut self) -> &mut [u8] {
        self.borrowed.as_deref_mut().or(self.own.as_mut()).expect("the pages are not lent")
    }
}
