//! The two ways to get the bytes of a source: in order, and at any offset.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use super::name::InputName;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::store::checked_spill::CheckedSpill;
use crate::sys::KIB;
use crate::sys::fs::DirectFile;

pub type ByteStream = Box<dyn Read + Send>;

/// Bytes that any thread can read at any offset, such as those of a file or of the copy of a pipe.
///
/// A new kind of source need only implement this trait.
/// Its text is then decoded, cut into blocks, sampled and read again just like the text of a file.
pub trait ReadAt: Send + Sync {
    /// Fills `into`. An error of the kind `UnexpectedEof` means that the source has changed.
    fn read_at(&self, into: &mut [u8], offset: u64) -> io::Result<()>;

    /// Returns a handle to read from in place of `self`, if `self` holds no descriptor between passes.
    fn reopen(&self, _name: &InputName) -> Result<Option<Arc<dyn ReadAt>>> {
        Ok(None)
    }

    /// Fails with `UnexpectedEof` if the bytes have been rewritten. A pass calls this after reading the last byte.
    fn check_unchanged(&self) -> io::Result<()> {
        Ok(())
    }

    /// Returns whether bytes have been added after the first `length` since the job began.
    fn has_grown_past(&self, _length: u64) -> io::Result<bool> {
        Ok(false)
    }

    /// Hints that these bytes will be read soon.
    fn read_ahead(&self, _offset: u64, _length: u64) {}

    /// Returns false if reading the byte at `offset` would fill the page cache from the disk.
    fn is_cached(&self, _offset: u64) -> bool {
        true
    }

    /// Opens a handle on the same bytes that reads past the page cache, if there can be one.
    fn open_direct(&self) -> Option<DirectFile> {
        None
    }
}

impl ReadAt for CheckedSpill {
    fn read_at(&self, into: &mut [u8], offset: u64) -> io::Result<()> {
        // The error names the temporary directory, and `read_error` passes it on as it is.
        CheckedSpill::read_at(self, into, offset).map_err(io::Error::other)
    }
}

/// A range of bytes that is read in order.
pub struct Section {
    pub handle: Arc<dyn ReadAt>,
    pub unread: Range<u64>,
}

impl Read for Section {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = (self.unread.end - self.unread.start).min(buffer.len() as u64);
        self.handle.read_at(&mut buffer[..length as usize], self.unread.start)?;
        self.unread.start += length;
        if length > 0 && self.unread.is_empty() {
            self.handle.check_unchanged()?;
        }
        Ok(length as usize)
    }
}

/// Makes one read, and retries it if a signal interrupts it.
pub fn read_some(reader: &mut impl Read, buffer: &mut [u8], name: &InputName) -> Result<usize> {
    loop {
        match reader.read(buffer) {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome.map_err(|cause| read_error(name, cause)),
        }
    }
}

/// Copies all of `bytes` to temporary space, where they can be read at any offset.
pub fn copy_to_spill(
    context: &Context,
    name: &InputName,
    mut bytes: ByteStream,
) -> Result<CheckedSpill> {
    let (copy, mut buffer) = (CheckedSpill::new(&context.temp), vec![0; 64 * KIB]);
    while let read @ 1.. = read_some(&mut bytes, &mut buffer, name)? {
        context.monitor.proceed()?;
        context.monitor.note_read(read);
        copy.append(&buffer[..read])?;
    }
    Ok(copy)
}

/// Converts the error of a read within a file's known length, where an early end means that the file has changed.
pub fn read_error(name: &InputName, cause: io::Error) -> Error {
    let has_shrunk = cause.kind() == io::ErrorKind::UnexpectedEof;
    if has_shrunk { name.changed() } else { name.unreadable(cause) }
}
