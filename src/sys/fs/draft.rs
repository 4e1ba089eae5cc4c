//! A file that takes its place in a directory only once it is whole.

use std::fs::{self, Metadata, OpenOptions, Permissions};
use std::io::{self, SeekFrom};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::{File, Operation, access};

const PREFIX: &str = ".linemill-";
/// The usual mode of a new file, which the umask narrows.
const NEW_MODE: u32 = 0o666;
/// A draft is private until it has the permissions of the file that it replaces.
const PRIVATE_MODE: u32 = 0o600;
const OWN_DESCRIPTORS: &str = "/proc/self/fd";

pub struct DraftFile {
    pub file: File,
    directory: PathBuf,
    /// The draft's temporary name. If the system can name a file later, the draft has none, so a kill leaves nothing.
    name: Option<TempPath>,
    /// Why the draft will be copied into the old file, and not renamed over it.
    pub rename_obstacle: Option<&'static str>,
}

/// The failure to put a complete draft in its place.
pub struct PublishFailure {
    pub cause: io::Error,
    /// The path at which the draft is kept, or `None` if the draft could not be given a name.
    pub kept: Option<PathBuf>,
}

/// The file that a draft will replace.
pub struct ReplacedFile {
    pub file: File,
    pub metadata: Metadata,
}

impl DraftFile {
    /// Creates an empty draft in `directory`. `old` is the file that the draft will replace.
    pub fn create(directory: &Path, old: Option<&ReplacedFile>) -> io::Result<Self> {
        let (mut name, mode) = (None, if old.is_some() { PRIVATE_MODE } else { NEW_MODE });
        let create_named = || {
            let mut builder = tempfile::Builder::new();
            builder.prefix(PREFIX).permissions(Permissions::from_mode(mode));
            let (file, path) = builder.tempfile_in(directory)?.into_parts();
            name = Some(path);
            Ok(file)
        };
        let file = File::at(directory, Operation::Create, || create_unnamed(directory, mode))
            .or_else(|_| File::at(directory, Operation::Create, create_named))?;
        let rename_obstacle = match old {
            None => None,
            Some(ReplacedFile { file: old, metadata }) => {
                match access::rename_obstacle(&old.inner, metadata, directory) {
                    None => access::copy(&old.inner, metadata, &file.inner)?,
                    bar => bar,
                }
            }
        };
        Ok(Self { file, directory: directory.to_owned(), name, rename_obstacle })
    }

    /// Returns the draft's temporary name, if it has one. A signal would leave that file behind.
    pub fn name(&self) -> Option<&Path> {
        self.name.as_deref()
    }

    /// Puts a draft that has been synced at `path`. The name lasts through a power cut once its directory is synced.
    pub fn publish(mut self, path: &Path) -> Result<(), PublishFailure> {
        let may_rename = self.rename_obstacle.is_none();
        let outcome = if self.name.is_none() && may_rename && link(&self.file, path).is_ok() {
            Ok(())
        } else {
            // A link cannot replace a file, and a copy can be cut short, so both need a name first.
            match self.take_a_name().and_then(|()| self.rename_if(may_rename, path)) {
                Err(cause) if is_a_refusal(&cause) => self.copy_into(path),
                outcome => outcome,
            }
        };
        let kept = || self.name?.keep().ok();
        outcome.map_err(|cause| PublishFailure { cause, kept: kept() })
    }

    fn take_a_name(&mut self) -> io::Result<()> {
        if self.name.is_none() {
            let mut builder = tempfile::Builder::new();
            let named =
                builder.prefix(PREFIX).make_in(&self.directory, |it| link(&self.file, it))?;
            self.name = Some(named.into_temp_path());
        }
        Ok(())
    }

    fn rename_if(&mut self, may_rename: bool, path: &Path) -> io::Result<()> {
        let name = self.name.as_mut().filter(|_| may_rename);
        let name = name.ok_or(io::Error::from_raw_os_error(libc::ENOTSUP))?;
        super::rename(name, path)?;
        name.disable_cleanup(true);
        Ok(())
    }

    fn copy_into(&mut self, path: &Path) -> io::Result<()> {
        // A sticky directory may refuse to open another's file with the flag that creates one.
        let mut options = OpenOptions::new();
        options.write(true).truncate(true).create(!path.exists());
        let mut target = File::at(path, Operation::Open, || options.open(path))?;
        self.file.seek(SeekFrom::Start(0))?;
        io::copy(&mut self.file, &mut target)?;
        target.sync().and_then(|()| target.confirm_writes())
    }
}

/// Whether the file system will not link or rename there, though it may well let a file be written.
fn is_a_refusal(cause: &io::Error) -> bool {
    use io::ErrorKind::{CrossesDevices, ResourceBusy};
    super::is_unsupported(cause) || matches!(cause.kind(), CrossesDevices | ResourceBusy)
}

fn create_unnamed(directory: &Path, mode: u32) -> io::Result<fs::File> {
    #[cfg(target_os = "linux")]
    if Path::new(OWN_DESCRIPTORS).is_dir() {
        use std::os::unix::fs::OpenOptionsExt;
        let mut options = OpenOptions::new();
        options.read(true).write(true).mode(mode);
        return options.custom_flags(libc::O_TMPFILE).open(directory);
    }
    let _ = (directory, mode);
    Err(io::ErrorKind::Unsupported.into())
}

fn link(unnamed: &File, name: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    unnamed.probe.allow(Operation::Rename)?;
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&unnamed.inner);
    let source = format!("{OWN_DESCRIPTORS}/{descriptor}");
    Ok(linkat(CWD, source, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}
