//! What the page cache holds of a file, and reads that go past it. Only Linux offers these.

use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::{File, Operation};

/// The offset, length and address of a direct read must be multiples of this.
pub const DIRECT_ALIGNMENT: usize = 4096;

/// A handle whose reads neither use the page cache nor fill it.
pub struct DirectFile(File);

#[cfg(target_os = "linux")]
impl File {
    /// Returns false if a read of the byte at `offset` would have to wait for the disk.
    ///
    /// `cachestat` and `mincore` would not tell this of a file that the user may only read.
    pub fn is_cached(&self, offset: u64) -> bool {
        use rustix::io::{Errno, ReadWriteFlags, preadv2};
        let mut byte = [0];
        let read = preadv2(
            &self.inner,
            &mut [io::IoSliceMut::new(&mut byte)],
            offset,
            ReadWriteFlags::NOWAIT,
        );
        read != Err(Errno::AGAIN)
    }

    /// Opens the same file again, whatever its name is now. Returns `None` if it cannot be read directly.
    pub fn open_direct(&self) -> Option<DirectFile> {
        use std::os::fd::AsRawFd;
        use std::os::unix::fs::OpenOptionsExt;
        self.probe.allow(Operation::Open).ok()?;
        let path = format!("/proc/self/fd/{}", self.inner.as_raw_fd());
        let inner =
            std::fs::OpenOptions::new().read(true).custom_flags(libc::O_DIRECT).open(path).ok()?;
        Some(DirectFile(Self { inner, probe: self.probe.clone() }))
    }
}

#[cfg(not(target_os = "linux"))]
impl File {
    pub fn is_cached(&self, _offset: u64) -> bool {
        true
    }

    pub fn open_direct(&self) -> Option<DirectFile> {
        None
    }
}

impl DirectFile {
    /// Makes one read, which may be short.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.probe.allow(Operation::Read)?;
        self.0.inner.read_at(buffer, offset)
    }

    /// Asks the kernel to drop what other handles have read of `range` from the page cache.
    pub fn evict(&self, range: Range<u64>) {
        #[cfg(target_os = "linux")]
        if let Ok(length) = (range.end - range.start).try_into() {
            let _ = rustix::fs::fadvise(
                &self.0.inner,
                range.start,
                Some(length),
                rustix::fs::Advice::DontNeed,
            );
        }
        let _ = range;
    }
}
