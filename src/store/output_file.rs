//! Where results go: standard output, a device or pipe, or a file that appears whole or not at all.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::compressor::Compressor;
use crate::error::{Error, Result};
use crate::message::display::quoted;
use crate::notice::{Message, Notice};
use crate::sys::fs::{self, DraftFile, File, Identity, PublishFailure, ReplacedFile};

pub struct OutputFile {
    name: OutputName,
    target: OutputTarget,
    pub compressor: Option<Compressor>,
    is_synced: bool,
}

enum OutputTarget {
    Direct(File),
    Replace { draft: DraftFile, path: PathBuf },
}

impl OutputFile {
    /// Opens `path` at once, so that a bad destination fails before the work.
    pub fn create(path: &Path) -> Result<Self> {
        Self::new(OutputName(Some(path.to_owned())), OutputTarget::open(path))
    }

    pub fn stdout() -> Result<Self> {
        Self::new(OutputName(None), File::duplicate(io::stdout()).map(OutputTarget::Direct))
    }

    fn new(name: OutputName, target: io::Result<OutputTarget>) -> Result<Self> {
        let target = target.map_err(|cause| write_error(&name, cause))?;
        Ok(Self { name, target, compressor: None, is_synced: false })
    }

    pub fn is_terminal(&self) -> bool {
        matches!(&self.target, OutputTarget::Direct(file) if file.is_terminal())
    }

    #[cfg(feature = "cli")]
    pub fn terminal_width(&self) -> Option<usize> {
        if let OutputTarget::Direct(file) = &self.target { file.terminal_width() } else { None }
    }

    pub fn deepen_pipe(&mut self) {
        self.target.file().deepen_pipe();
    }

    /// Returns the identity of the file that this output writes to or will replace.
    pub fn identity(&self) -> Option<Identity> {
        let metadata = match &self.target {
            OutputTarget::Direct(file) => file.metadata(),
            OutputTarget::Replace { path, .. } => fs::metadata(path),
        };
        metadata.ok().as_ref().map(Identity::of)
    }

    /// Returns the temporary name of the draft, if it has one. A signal would leave that file behind.
    pub fn draft_name(&self) -> Option<&Path> {
        if let OutputTarget::Replace { draft, .. } = &self.target { draft.name() } else { None }
    }

    /// Returns a warning if the file cannot be replaced in one step.
    pub fn warning(&self) -> Option<Message> {
        let OutputTarget::Replace { draft, .. } = &self.target else { return None };
        Some(Notice::InPlace.about(format!("{} {}", self.name, draft.rename_obstacle?)))
    }

    /// Writes all of `bytes`.
    pub fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).map_err(|cause| write_error(&self.name, cause))
    }

    /// Returns a function that turns a failed write into an error that names this output.
    pub fn explainer(&self) -> impl Fn(io::Error) -> Error + use<> {
        let name = self.name.clone();
        move |cause| write_error(&name, cause)
    }

    /// Ends the writing. This is the part of [`Self::commit`] that takes long and may well fail.
    pub fn sync(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.is_synced, true) {
            return Ok(());
        }
        let (failed, is_draft) =
            (self.explainer(), matches!(self.target, OutputTarget::Replace { .. }));
        let file = self.target.file();
        self.compressor.take().map_or(Ok(()), |it| it.finish(file)).map_err(&failed)?;
        if is_draft {
            file.sync().map_err(&failed)?;
        }
        file.confirm_writes().map_err(failed)
    }

    /// Whether one of the two outputs would replace what the other has written.
    pub fn clashes_with(&self, other: &Self) -> bool {
        let place = |path: &Path| {
            let directory = fs::metadata(directory_of(path)).ok()?;
            Some((Identity::of(&directory), path.file_name()?.to_owned()))
        };
        match (&self.target, &other.target) {
            (OutputTarget::Direct(_), OutputTarget::Direct(_)) => false,
            (
                OutputTarget::Replace { path: ours, .. },
                OutputTarget::Replace { path: theirs, .. },
            ) => place(ours) == place(theirs),
            _ => self.identity() == other.identity(),
        }
    }

    /// Syncs the output and puts its draft in place. Without this call, a file keeps its old content.
    pub fn commit(self) -> Result<()> {
        self.put_in_place()
            .map(|directory| directory.iter().for_each(|it| fs::try_to_sync_names(it)))
    }

    /// Does all that [`Self::commit`] does but sync the file's directory, which it returns if that is needed.
    pub fn put_in_place(mut self) -> Result<Option<PathBuf>> {
        self.sync()?;
        let OutputTarget::Replace { draft, path } = self.target else { return Ok(None) };
        draft.publish(&path).map(|()| Some(directory_of(&path).into())).map_err(
            |PublishFailure { cause, kept }| match kept {
                None => write_error(&self.name, cause),
                Some(kept) => {
                    let remedy = format!("the whole answer is in {}, so move that", quoted(&kept));
                    Error::caused(format!("cannot replace {}: {cause}; {remedy}", self.name), cause)
                        .in_file(self.name.0.as_deref())
                }
            },
        )
    }
}

fn write_error(name: &OutputName, cause: io::Error) -> Error {
    Error::io_in_file(&format_args!("write to {name}"), name.0.as_deref(), cause)
}

/// The path of an output, or `None` for standard output.
#[derive(Clone)]
struct OutputName(Option<PathBuf>);

impl Display for OutputName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.as_deref().map_or("standard output".into(), quoted))
    }
}

impl OutputTarget {
    fn file(&mut self) -> &mut File {
        match self {
            Self::Direct(file) => file,
            Self::Replace { draft, .. } => &mut draft.file,
        }
    }

    fn open(path: &Path) -> io::Result<Self> {
        let old = fs::if_found(fs::metadata(path))?;
        // The chain of links ends, or `metadata` would have reported a loop.
        let mut path = path.to_owned();
        while !is_descriptor(&path)
            && let Ok(target) = fs::read_link(&path)
        {
            path = directory_of(&path).join(target);
        }
        // A rename would bypass the old file's permissions, so the file is opened for writing to check them.
        let open =
            |metadata| File::open_to_write(&path).map(|file| ReplacedFile { file, metadata });
        let old = old.map(open).transpose()?;
        match old {
            Some(old) if !old.metadata.is_file() || is_descriptor(&path) => {
                Ok(Self::Direct(old.file))
            }
            Some(old) if old.metadata.permissions().readonly() => {
                Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"))
            }
            _ => Ok(Self::Replace {
                draft: DraftFile::create(directory_of(&path), old.as_ref())?,
                path,
            }),
        }
    }
}

/// `/dev/stdout` and its like stand for a file that the caller holds open: it must not be replaced.
/// A path such as `/proc/self/cwd/x` only leads through `/proc`, so the real directory decides.
fn is_descriptor(path: &Path) -> bool {
    fs::canonicalize(directory_of(path))
        .is_ok_and(|directory| directory.starts_with("/dev/fd") || directory.starts_with("/proc"))
}

fn directory_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.compressor {
            Some(compressor) => compressor.write(bytes, self.target.file()),
            None => self.target.file().write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
