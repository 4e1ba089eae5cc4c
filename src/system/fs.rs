//! The seam to the file system: every open, read, write, sync and rename of a job's data.

use std::fs::{self, Metadata, OpenOptions, Permissions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

pub use std::fs::{metadata, read_link};

/// Tells a file from all others, whatever its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

pub struct File(fs::File);

impl File {
    pub fn open(path: &Path) -> io::Result<Self> {
        fs::File::open(path).map(Self)
    }

    /// Opens what exists for writing, and leaves its content alone.
    pub fn open_to_write(path: &Path) -> io::Result<Self> {
        OpenOptions::new().append(true).open(path).map(Self)
    }

    /// An unbuffered handle on standard input or output.
    pub fn duplicate(stream: impl AsFd) -> io::Result<Self> {
        Ok(Self(stream.as_fd().try_clone_to_owned()?.into()))
    }

    /// A file with no name, which the kernel frees however the process ends.
    pub fn scratch(directory: &Path) -> io::Result<Self> {
        tempfile::tempfile_in(directory).map(Self)
    }

    pub fn metadata(&self) -> io::Result<Metadata> {
        self.0.metadata()
    }

    pub fn is_terminal(&self) -> bool {
        io::IsTerminal::is_terminal(&self.0)
    }

    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.0.read_exact_at(buffer, offset)
    }

    pub fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.0.write_all_at(bytes, offset)
    }

    pub fn seek(&self, position: SeekFrom) -> io::Result<u64> {
        (&self.0).seek(position)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.0.sync_all()
    }

    /// Frees disk space early where the file system can; closing the file frees it anyway.
    pub fn discard(&self, offset: u64, length: u64) {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::FallocateFlags as Flags;
            let hole = Flags::PUNCH_HOLE | Flags::KEEP_SIZE;
            let _ = rustix::fs::fallocate(&self.0, hole, offset, length);
        }
        let _ = (offset, length);
    }

    /// Starts reading these bytes into the page cache. Only a hint.
    pub fn read_ahead(&self, offset: u64, length: u64) {
        #[cfg(target_os = "linux")]
        let _ = rustix::fs::fadvise(
            &self.0,
            offset,
            length.try_into().ok(),
            rustix::fs::Advice::WillNeed,
        );
        let _ = (offset, length);
    }

    /// Lets the writer of a pipe run further ahead. Any other file ignores it.
    pub fn deepen_pipe(&self) {
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&self.0, super::MIB);
    }
}

impl Read for File {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A file that takes its place in a directory only once it is whole.
pub struct Draft {
    pub file: File,
    directory: PathBuf,
    /// `None` where the system can name a file afterwards, so that a kill leaves nothing.
    name: Option<TempPath>,
}

const DRAFT_PREFIX: &str = ".linemill-";
/// As any new file: the umask narrows it.
const DRAFT_MODE: u32 = 0o666;

impl Draft {
    pub fn create(directory: &Path) -> io::Result<Self> {
        let (file, name) = match create_unnamed(directory) {
            Some(file) => (file, None),
            None => {
                let (file, name) = tempfile::Builder::new()
                    .prefix(DRAFT_PREFIX)
                    .permissions(Permissions::from_mode(DRAFT_MODE))
                    .tempfile_in(directory)?
                    .into_parts();
                (file, Some(name))
            }
        };
        let (file, directory) = (File(file), directory.to_owned());
        Ok(Self { file, directory, name })
    }

    /// Takes the mode of the file that it will replace, and its owner if this user may give it.
    pub fn resemble(&self, old: &Metadata) -> io::Result<()> {
        let _ = std::os::unix::fs::fchown(&self.file.0, None, Some(old.gid()));
        let _ = std::os::unix::fs::fchown(&self.file.0, Some(old.uid()), None);
        self.file.0.set_permissions(old.permissions())
    }

    pub fn publish(self, path: &Path) -> io::Result<()> {
        self.file.sync()?;
        let name = match self.name {
            Some(name) => name,
            // A link cannot replace a file, so the draft gets a name of its own first.
            None => tempfile::Builder::new()
                .prefix(DRAFT_PREFIX)
                .make_in(&self.directory, |name| link(&self.file.0, name))?
                .into_temp_path(),
        };
        name.persist(path)?;
        // The file is in place, and some directories can be neither read nor synced.
        let _ = File::open(&self.directory).and_then(|directory| directory.sync());
        Ok(())
    }
}

const OWN_DESCRIPTORS: &str = "/proc/self/fd";

fn create_unnamed(directory: &Path) -> Option<fs::File> {
    #[cfg(target_os = "linux")]
    if Path::new(OWN_DESCRIPTORS).is_dir() {
        use std::os::unix::fs::OpenOptionsExt;
        let mut options = OpenOptions::new();
        options.write(true).mode(DRAFT_MODE).custom_flags(libc::O_TMPFILE);
        return options.open(directory).ok();
    }
    let _ = directory;
    None
}

fn link(unnamed: &fs::File, name: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    let source = format!("{OWN_DESCRIPTORS}/{}", std::os::fd::AsRawFd::as_raw_fd(unnamed));
    Ok(linkat(CWD, source, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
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
