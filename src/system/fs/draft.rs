//! A file that takes its place in a directory only once it is whole.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::{File, Operation};

const PREFIX: &str = ".linemill-";
/// As any new file: the umask narrows it.
const MODE: u32 = 0o666;
const OWN_DESCRIPTORS: &str = "/proc/self/fd";

pub struct Draft {
    pub file: File,
    directory: PathBuf,
    /// `None` where the system can name a file afterwards, so that a kill leaves nothing.
    name: Option<TempPath>,
}

impl Draft {
    pub fn create(directory: &Path) -> io::Result<Self> {
        let mut name = None;
        let create_named = || {
            let mut builder = tempfile::Builder::new();
            builder.prefix(PREFIX).permissions(Permissions::from_mode(MODE));
            let (file, path) = builder.tempfile_in(directory)?.into_parts();
            name = Some(path);
            Ok(file)
        };
        let file = File::at(directory, Operation::Create, || create_unnamed(directory))
            .or_else(|_| File::at(directory, Operation::Create, create_named))?;
        Ok(Self { file, directory: directory.to_owned(), name })
    }

    /// The file that a signal would leave behind.
    pub fn name(&self) -> Option<&Path> {
        self.name.as_deref()
    }

    /// Takes the mode of the file that it will replace, and its owner if this user may give it.
    pub fn resemble(&self, old: &Metadata) -> io::Result<()> {
        let _ = std::os::unix::fs::fchown(&self.file.inner, None, Some(old.gid()));
        let _ = std::os::unix::fs::fchown(&self.file.inner, Some(old.uid()), None);
        self.file.inner.set_permissions(old.permissions())
    }

    pub fn publish(self, path: &Path) -> io::Result<()> {
        self.file.sync()?;
        let name = match self.name {
            Some(name) => Some(name),
            None if link(&self.file, path).is_ok() => None,
            // A link cannot replace a file, so the draft gets a name of its own first.
            None => Some(
                tempfile::Builder::new()
                    .prefix(PREFIX)
                    .make_in(&self.directory, |name| link(&self.file, name))?
                    .into_temp_path(),
            ),
        };
        if let Some(mut name) = name {
            super::rename(&name, path)?;
            name.disable_cleanup(true);
        }
        super::try_to_sync_names(&self.directory);
        Ok(())
    }
}

fn create_unnamed(directory: &Path) -> io::Result<fs::File> {
    #[cfg(target_os = "linux")]
    if Path::new(OWN_DESCRIPTORS).is_dir() {
        use std::os::unix::fs::OpenOptionsExt;
        let mut options = fs::OpenOptions::new();
        return options.write(true).mode(MODE).custom_flags(libc::O_TMPFILE).open(directory);
    }
    let _ = directory;
    Err(io::ErrorKind::Unsupported.into())
}

fn link(unnamed: &File, name: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    unnamed.probe.allow(Operation::Rename)?;
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&unnamed.inner);
    let source = format!("{OWN_DESCRIPTORS}/{descriptor}");
    Ok(linkat(CWD, source, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}
