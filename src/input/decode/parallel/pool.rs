//! The memory that helpers share: chunks for the text that they decode ahead, and a quota for their windows.

use std::io;
use std::ops::Range;

use parking_lot::Mutex;

use super::segment::SegmentText;
use crate::context::Context;
use crate::input::decode::decoder::DecoderPriority;
use crate::sys::memory::budget::{Budget, Lease};
use crate::sys::memory::pages::Pages;

pub struct HelperPool {
    pub context: Context,
    /// The part of the job's budget that the helpers' decoders may still lease.
    pub windows: Budget,
    /// The part of the job's budget that new chunks may still take.
    text: Budget,
    free: Mutex<Vec<TextChunk>>,
}

pub struct TextChunk {
    pages: Pages,
    unread: Range<usize>,
    _quota: Lease,
}

impl HelperPool {
    pub fn new(context: &Context, windows: usize, text: usize) -> Self {
        let [windows, text] = [windows, text].map(Budget::new);
        Self { context: context.clone(), windows, text, free: Mutex::default() }
    }

    /// Returns an empty chunk, unless all are in use.
    pub fn take(&self) -> Option<TextChunk> {
        let (free, size) = (self.free.lock().pop(), self.context.tuning.block_size);
        free.or_else(|| {
            let _quota = self.text.lease(size).ok()?;
            Some(TextChunk {
                pages: Pages::new(&self.context.budget, size).ok()?,
                unread: 0..0,
                _quota,
            })
        })
    }

    pub fn put_back(&self, chunk: TextChunk) {
        self.free.lock().push(TextChunk { unread: 0..0, ..chunk });
    }

    /// Returns the memory of the empty chunks to the job's budget.
    pub fn shrink(&self) {
        self.free.lock().clear();
    }
}

impl TextChunk {
    /// Decodes until the chunk is full, and returns whether the segment ended first.
    pub fn fill(
        &mut self,
        segment: &mut dyn SegmentText,
        priority: DecoderPriority,
    ) -> io::Result<bool> {
        while self.unread.end < self.pages.len() {
            match segment.read(&mut self.pages[self.unread.end..], priority)? {
                0 => return Ok(true),
                read => self.unread.end += read,
            }
        }
        Ok(false)
    }

    pub fn read(&mut self, text: &mut [u8]) -> usize {
        let length = text.len().min(self.unread.len());
        text[..length].copy_from_slice(&self.pages[self.unread.start..][..length]);
        self.unread.start += length;
        length
    }
}
