//! The seam to the file system: every open, read, write, sync and rename of a job's data.
//!
//! Each operation first asks its [`Probe`], through which tests inject faults. Outside the tests a probe does nothing.

mod access;
mod cache;
mod draft;
#[cfg(test)]
pub mod faults;
#[cfg(not(test))]
mod probe;
mod stream;

use std::fs::{self, Metadata, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, IntoRawFd};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

pub use self::cache::{DIRECT_ALIGNMENT, DirectFile};
pub use self::draft::{DraftFile, PublishFailure, ReplacedFile};
pub use self::stream::Blocking;

pub use std::fs::{canonicalize, read_link};

#[cfg(test)]
use self::faults::FaultProbe as Probe;
#[cfg(not(test))]
use self::probe::Probe;

/// The size of one read-ahead hint. The kernel heeds a hint only up to the device's limit, which is seldom lower.
pub const READ_AHEAD_STEP: u64 = 512 * super::KIB as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    Open,
    Create,
    Inspect,
    Read,
    Write,
    Sync,
    Close,
    Rename,
    Remove,
}

/// A file's device and inode, which tell it from all other files whatever its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    device: u64,
    inode: u64,
}

impl Identity {
    pub fn of(metadata: &Metadata) -> Self {
        let (device, inode) = (metadata.dev(), metadata.ino());
        Self { device, inode }
    }
}

pub struct File {
    inner: fs::File,
    probe: Probe,
}

impl File {
    fn at(
        path: &Path,
        operation: Operation,
        open: impl FnOnce() -> io::Result<fs::File>,
    ) -> io::Result<Self> {
        let probe = Probe::at(path);
        probe.allow(operation)?;
        Ok(Self { inner: open()?, probe })
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        Self::at(path, Operation::Open, || fs::File::open(path))
    }

    /// Opens an existing file for writing, and leaves its content alone.
    pub fn open_to_write(path: &Path) -> io::Result<Self> {
        Self::at(path, Operation::Open, || OpenOptions::new().append(true).open(path))
    }

    /// Opens or creates a file for this user alone. A symbolic link at `path` is an error, since another user
    /// may have put it there.
    pub fn private(path: &Path) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
        Self::at(path, Operation::Create, || options.open(path))
    }

    /// Creates a file with no name, which the kernel frees however the process ends.
    pub fn scratch(directory: &Path) -> io::Result<Self> {
        Self::at(directory, Operation::Create, || tempfile::tempfile_in(directory))
    }

    /// Opens an unbuffered handle on standard input or output.
    pub fn duplicate(stream: impl AsFd) -> io::Result<Self> {
        let duplicate = || Ok(stream.as_fd().try_clone_to_owned()?.into());
        Self::at(Path::new("-"), Operation::Open, duplicate)
    }

    pub fn metadata(&self) -> io::Result<Metadata> {
        self.probe.allow(Operation::Inspect)?;
        self.inner.metadata()
    }

    pub fn is_terminal(&self) -> bool {
        io::IsTerminal::is_terminal(&self.inner)
    }

    /// Returns the number of columns of a terminal that tells it.
    #[cfg(feature = "cli")]
    pub fn terminal_width(&self) -> Option<usize> {
        rustix::termios::tcgetwinsize(&self.inner)
            .ok()
            .map(|size| size.ws_col.into())
            .filter(|&width| width > 0)
    }

    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.probe.allow(Operation::Read)?;
        self.inner.read_exact_at(buffer, offset)
    }

    pub fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.inner.write_all_at(&self.probe.written(&self.inner, bytes, Some(offset))?, offset)
    }

    pub fn seek(&self, position: SeekFrom) -> io::Result<u64> {
        (&self.inner).seek(position)
    }

    /// Locks the file, or returns false if the lock is already held. The kernel releases the lock however the
    /// process ends. Where the file system has no locks, every caller succeeds.
    pub fn try_lock(&self) -> io::Result<bool> {
        match self.inner.try_lock() {
            Ok(()) => Ok(true),
            Err(fs::TryLockError::WouldBlock) => Ok(false),
            Err(fs::TryLockError::Error(cause)) if cause.raw_os_error() == Some(libc::ENOLCK) => {
                Ok(true)
            }
            Err(fs::TryLockError::Error(cause)) => if_supported(Err(cause)).map(|()| true),
        }
    }

    pub fn sync(&self) -> io::Result<()> {
        if_supported(self.probe.allow(Operation::Sync))?;

        if_supported(self.inner.sync_all()).inspect(|()| self.probe.synced(&self.inner))
    }

    /// Fails if a write was lost. NFS and mounted buckets tell that only when a descriptor is closed,
    /// so this closes a duplicate.
    pub fn confirm_writes(&self) -> io::Result<()> {
        self.probe.allow(Operation::Close)?;
        close(self.inner.try_clone()?.into_raw_fd())
    }

    /// Frees disk space early where the file system can; closing the file frees it anyway.
    pub fn discard(&self, offset: u64, length: u64) {
        #[cfg(target_os = "linux")]
        if self.probe.is_alive() {
            use rustix::fs::FallocateFlags as Flags;
            let hole = Flags::PUNCH_HOLE | Flags::KEEP_SIZE;
            let _ = rustix::fs::fallocate(&self.inner, hole, offset, length);
        }
        let _ = (offset, length);
    }

    /// Asks the kernel to start reading these bytes into the page cache. The kernel may ignore the hint.
    pub fn read_ahead(&self, offset: u64, length: u64) {
        #[cfg(target_os = "linux")]
        for at in (offset..offset + length).step_by(READ_AHEAD_STEP as usize) {
            let step = READ_AHEAD_STEP.min(offset + length - at).try_into().ok();
            let _ = rustix::fs::fadvise(&self.inner, at, step, rustix::fs::Advice::WillNeed);
        }
        let _ = (offset, length);
    }

    /// Enlarges a pipe's buffer, so that its writer can run further ahead. This has no effect on other files.
    pub fn deepen_pipe(&self) {
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&self.inner, super::MIB);
    }
}

impl Read for File {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.probe.allow(Operation::Read)?;
        Blocking(&self.inner).read(buffer)
    }
}

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Blocking(&self.inner).write(&self.probe.written(&self.inner, bytes, None)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn metadata(path: &Path) -> io::Result<Metadata> {
    Probe::at(path).allow(Operation::Inspect)?;
    fs::metadata(path)
}

pub fn create_directories(path: &Path) -> io::Result<()> {
    Probe::at(path).allow(Operation::Create)?;
    fs::create_dir_all(path)
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    Probe::at(to).allow(Operation::Rename)?;
    fs::rename(from, to)
}

/// Renames like [`rename`], but may leave the old file at `from`. A plain rename over another file makes ext4
/// start to write the new file to disk, which takes most of a millisecond.
pub fn rename_unsynced(from: &Path, to: &Path) -> io::Result<()> {
    Probe::at(to).allow(Operation::Rename)?;
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, from, CWD, to, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    fs::rename(from, to)
}

/// Removes the file at `path`. A missing file is no error.
pub fn remove(path: &Path) -> io::Result<()> {
    Probe::at(path).allow(Operation::Remove)?;
    if_found(fs::remove_file(path)).map(drop)
}

pub fn if_found<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Whether the file system, or a sandbox, does not offer the operation at all.
fn is_unsupported(cause: &io::Error) -> bool {
    let codes =
        [libc::EINVAL, libc::ENOSYS, libc::ENOTSUP, libc::EOPNOTSUPP, libc::EPERM, libc::ESPIPE];
    cause.raw_os_error().is_some_and(|code| codes.contains(&code))
}

/// Ignores the failure of an operation that the system does not support, for a job that can do without it.
fn if_supported(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|cause| if is_unsupported(&cause) { Ok(()) } else { Err(cause) })
}

/// Closes standard output, which nothing may use afterwards.
pub fn close_stdout() -> io::Result<()> {
    close(libc::STDOUT_FILENO)
}

fn close(descriptor: libc::c_int) -> io::Result<()> {
    // SAFETY: the callers give up the descriptor.
    match unsafe { libc::close(descriptor) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

pub fn is_writable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

/// Syncs the entries of `directory` to disk. Errors are ignored, since some directories can be neither read nor synced.
pub fn try_to_sync_names(directory: &Path) {
    let _ = File::open(directory).and_then(|directory| directory.sync());
}

/// Returns the device number of the file system of `directory`, and the bytes that any user may still write there.
pub fn free_space(directory: &Path) -> Option<(u64, u64)> {
    let system = rustix::fs::statvfs(directory).ok().filter(|system| system.f_blocks > 0)?;
    let real = (fs::metadata(directory).ok()?.dev(), system.f_bavail * system.f_frsize);
    Some(Probe::at(directory).free_space().unwrap_or(real))
}

/// Returns the boot id. While it stays the same, files in `directory` hold all that was written, synced or not.
pub fn boot(directory: &Path) -> Option<String> {
    let real = || fs::read_to_string("/proc/sys/kernel/random/boot_id").ok();
    Probe::at(directory).boot().or_else(real)
}

/// Whether files in `directory` would take memory rather than disk.
pub fn is_memory_backed(directory: &Path) -> bool {
    #[cfg(target_os = "linux")]
    if let Ok(system) = rustix::fs::statfs(directory) {
        return system.f_type == libc::TMPFS_MAGIC as rustix::fs::FsWord;
    }
    let _ = directory;
    false
}
