//! Tells a file that has been rewritten from one that has only grown, been renamed or got a link.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;

use crate::sys::KIB;
use crate::sys::fs::File;

/// The number of bytes at each end of a file that are used to tell it from another file.
const MARGIN: u64 = 4 * KIB as u64;

/// Reads both ends of the first `length` bytes of `file`, or all of those bytes if the ends meet.
pub fn margins(file: &File, length: u64) -> io::Result<Vec<u8>> {
    let mut margins = vec![0; length.min(2 * MARGIN) as usize];
    let (start, end) =
        margins.split_at_mut(if length > 2 * MARGIN { MARGIN } else { length } as usize);
    file.read_exact_at(start, 0)?;
    if !end.is_empty() {
        file.read_exact_at(end, length - MARGIN)?;
    }
    Ok(margins)
}

/// The state of a file when the job first saw it. All fields but the length are checksums, to keep long lists small.
#[derive(Clone, Copy)]
pub struct Stamp {
    length: u64,
    modified: u32,
    changed: u32,
    margins: u32,
}

impl Stamp {
    pub fn new(file: &Metadata, margins: &[u8]) -> Self {
        let checksum = |time: [i64; 2]| crc32c::crc32c(bytemuck::cast_slice(&time));
        Self {
            length: file.len(),
            modified: checksum([file.mtime(), file.mtime_nsec()]),
            changed: checksum([file.ctime(), file.ctime_nsec()]),
            margins: crc32c::crc32c(margins),
        }
    }

    /// Returns whether `file` still starts with the bytes that it had, as far as can be told without a pass.
    pub fn holds_for(self, file: &File) -> io::Result<bool> {
        let now = Self::new(&file.metadata()?, &[]);
        if (now.length, now.modified, now.changed) == (self.length, self.modified, self.changed) {
            return Ok(true);
        }
        // A write that has added nothing has replaced something, which may lie between the margins.
        let is_overwritten =
            now.length == self.length && now.modified != self.modified && self.length > 2 * MARGIN;
        Ok(!is_overwritten && crc32c::crc32c(&margins(file, self.length)?) == self.margins)
    }
}
