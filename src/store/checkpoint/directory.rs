//! The files of a checkpoint, and the lock on them.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::error::{Error, ErrorKind, Result};
use crate::message::display::quoted;
use crate::store::temp::MOST_TEMP_FILES;
use crate::sys::fs::{self, File, Identity};

/// The start of the name of every file that a checkpoint makes.
pub const PREFIX: &str = "linemill-checkpoint.";
/// The name of the newest manifest. Neither that manifest nor its runs need be on the disk yet.
pub const LATEST: &str = "latest";
/// The name of an earlier manifest, which survives a power cut.
pub const SYNCED: &str = "synced";
const LOCK: &str = "lock";
/// How long to wait for the lock. A process that was just killed holds it until the kernel has taken back its memory.
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct CheckpointDirectory(pub PathBuf);

/// While this lives, no other process uses the directory.
pub struct Lock {
    path: PathBuf,
    _file: File,
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove(&self.path);
    }
}

impl CheckpointDirectory {
    pub fn lock(&self) -> Result<Lock> {
        let (path, start) = (self.path_of(LOCK), Instant::now());
        fs::create_directories(&self.0).map_err(|cause| self.explain(cause))?;
        while start.elapsed() < LOCK_TIMEOUT {
            if let Some(file) = try_lock(&path).map_err(|cause| self.explain(cause))? {
                return Ok(Lock { path, _file: file });
            }
            std::thread::sleep(LOCK_TIMEOUT / 50);
        }
        let why = "another process is using it; wait for that one, or name another directory";
        Err(self.refuse(ErrorKind::Invalid, why))
    }

    fn path_of(&self, name: &str) -> PathBuf {
        self.0.join(format!("{PREFIX}{name}"))
    }

    pub fn read(&self, manifest: &str) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        let file = fs::if_found(File::open(&self.path_of(manifest)))?;
        file.map(|mut file| file.read_to_end(&mut bytes).map(|_| bytes)).transpose()
    }

    /// Replaces a manifest atomically, so that a kill leaves the old bytes or the new.
    pub fn replace(&self, manifest: &str, bytes: &[u8]) -> io::Result<()> {
        let draft = self.path_of(&draft_of(manifest));
        fs::remove(&draft)?;
        let mut file = File::private(&draft)?;
        file.write_all(bytes)?;
        if manifest == LATEST {
            return fs::rename_unsynced(&draft, &self.path_of(manifest));
        }
        file.sync()?;
        drop(file);
        fs::rename(&draft, &self.path_of(manifest))?;
        fs::try_to_sync_names(&self.0);
        Ok(())
    }

    /// Returns the length of a run file, or 0 if the file is missing.
    pub fn run_file_length(&self, number: usize) -> io::Result<u64> {
        let metadata = fs::if_found(fs::metadata(&self.path_of(&run_file(number))))?;
        Ok(metadata.map_or(0, |metadata| metadata.len()))
    }

    pub fn open_run_file(&self, number: usize) -> io::Result<File> {
        File::private(&self.path_of(&run_file(number)))
    }

    /// Removes all the checkpoint's files but the lock, the manifests first.
    pub fn clear(&self) -> io::Result<()> {
        let manifests = [SYNCED, LATEST].into_iter().flat_map(|name| [name.into(), draft_of(name)]);
        let mut names = manifests.chain((0..MOST_TEMP_FILES).map(run_file));
        names.try_for_each(|name| fs::remove(&self.path_of(&name)))
    }

    pub fn explain(&self, cause: io::Error) -> Error {
        let action = format!("use the checkpoint {}", quoted(&self.0));
        match cause.kind() {
            io::ErrorKind::AlreadyExists => {
                Error::io_with_remedy(action, cause, "name a directory")
            }
            _ => Error::io(action, cause),
        }
    }

    pub fn refuse(&self, kind: ErrorKind, why: impl std::fmt::Display) -> Error {
        Error::new(kind, format!("cannot use the checkpoint {}: {why}", quoted(&self.0)))
    }
}

fn draft_of(manifest: &str) -> String {
    format!("{manifest}-new")
}

fn run_file(number: usize) -> String {
    format!("runs-{number}")
}

fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = File::private(path)?;
    // The last holder of the lock may have removed the file since it was opened here.
    let is_ours = file.try_lock()?
        && fs::if_found(fs::metadata(path))?.as_ref().map(Identity::of)
            == Some(Identity::of(&file.metadata()?));
    Ok(is_ours.then_some(file))
}
