//! A range of temporary space, in a file or in memory.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use super::reaper::Reaper;
use crate::sys::KIB;
use crate::sys::fs::File;
use crate::sys::memory::budget::Lease;
use crate::sys::memory::pages::Pages;

const MOVING_BUFFER: usize = 64 * KIB;

/// A range of temporary space. It takes space only where it is written, and frees that space on drop.
pub struct Extent {
    /// Where the bytes lie. The place changes if its directory fills.
    pub(super) place: RwLock<ExtentPlace>,
    /// The offset from which on no byte has been written.
    pub(super) written: AtomicU64,
}

pub enum ExtentPlace {
    File(FileSlot),
    Memory { pages: Pages, _share_of_loan: Lease },
}

/// Where an extent lies within its directory.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct FileSpan {
    pub file: usize,
    pub start: u64,
    pub length: u64,
}

pub struct FileSlot {
    pub file: Arc<File>,
    pub directory: usize,
    pub span: FileSpan,
    pub reaper: Arc<Reaper>,
}

/// What went wrong, and in which directory.
pub struct Failure {
    pub directory: usize,
    pub cause: io::Error,
}

impl Failure {
    pub fn is_out_of_space(&self) -> bool {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        matches!(self.cause.kind(), StorageFull | QuotaExceeded | FileTooLarge)
    }
}

impl Extent {
    pub fn new(place: ExtentPlace) -> Self {
        Self { place: RwLock::new(place), written: AtomicU64::new(0) }
    }

    /// Returns where the extent lies on disk, or `None` if it is in memory.
    pub fn span(&self) -> Option<FileSpan> {
        if let ExtentPlace::File(slot) = &*self.place.read() { Some(slot.span) } else { None }
    }

    /// Writes `bytes` at `offset`, and returns whether they went to a file rather than to memory.
    pub(super) fn write_at(&self, bytes: &[u8], offset: u64) -> Result<bool, Failure> {
        if let ExtentPlace::File(slot) = &*self.place.read() {
            slot.write_at(bytes, offset)?;
            self.written.fetch_max(offset + bytes.len() as u64, Relaxed);
            return Ok(true);
        }
        if let ExtentPlace::Memory { pages, .. } = &mut *self.place.write() {
            pages[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        Ok(false)
    }

    pub(super) fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<(), Failure> {
        match &*self.place.read() {
            ExtentPlace::File(slot) => slot.read_at(buffer, offset)?,
            ExtentPlace::Memory { pages, .. } => {
                buffer.copy_from_slice(&pages[offset as usize..][..buffer.len()])
            }
        }
        Ok(())
    }

    pub fn read_ahead(&self, offset: u64, length: u64) {
        if let ExtentPlace::File(slot) = &*self.place.read() {
            slot.file.read_ahead(slot.span.start + offset, length);
        }
    }

    pub fn discard(&self, offset: u64, length: u64) {
        if let ExtentPlace::File(slot) = &*self.place.read() {
            slot.reaper.discard(&slot.file, slot.span.start + offset, length);
        }
    }
}

impl FileSlot {
    fn write_at(&self, bytes: &[u8], offset: u64) -> Result<(), Failure> {
        self.blame(self.file.write_all_at(bytes, self.span.start + offset))
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<(), Failure> {
        self.blame(self.file.read_exact_at(buffer, self.span.start + offset))
    }

    fn blame(&self, outcome: io::Result<()>) -> Result<(), Failure> {
        outcome.map_err(|cause| Failure { directory: self.directory, cause })
    }

    pub fn copy_to(&self, other: &Self, length: u64) -> Result<(), Failure> {
        let mut buffer = vec![0; MOVING_BUFFER];
        (0..length).step_by(MOVING_BUFFER).try_for_each(|offset| {
            let piece = &mut buffer[..(length - offset).min(MOVING_BUFFER as u64) as usize];
            self.read_at(piece, offset)?;
            other.write_at(piece, offset)
        })
    }
}

impl Drop for FileSlot {
    fn drop(&mut self) {
        self.reaper.discard(&self.file, self.span.start, self.span.length);
    }
}
