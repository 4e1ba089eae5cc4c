//! Temporary space: a few unnamed files per directory, handed out in extents.
//!
//! An unnamed file cannot be reopened and descriptors are scarce, so everything that a job spills
//! shares these few files. They are created on first use. There is more than one because the
//! kernel lets one thread at a time write to a file.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use indicatif::HumanBytes;
use parking_lot::Mutex;

use super::display::quoted;
use super::fs::{self, File};
use super::monitor::Monitor;
use crate::error::{Error, Result};

pub struct TempSpace {
    directories: Mutex<Vec<Directory>>,
    spills: AtomicUsize,
    monitor: Arc<Monitor>,
}

struct Directory {
    path: PathBuf,
    /// Each with the offset up to which extents cover it.
    files: Vec<Option<(Arc<TempFile>, u64)>>,
    allocated: u64,
}

struct TempFile {
    file: File,
    directory: PathBuf,
    monitor: Arc<Monitor>,
}

/// A range of a temporary file. It takes disk only where it is written, and frees it on drop.
pub struct Extent {
    temp: Arc<TempFile>,
    offset: u64,
    length: u64,
}

impl TempSpace {
    pub fn new(mut paths: Vec<PathBuf>, files_each: usize, monitor: Arc<Monitor>) -> Self {
        if paths.is_empty() {
            paths.push(default_directory());
        }
        let directory = |path| Directory { path, files: vec![None; files_each], allocated: 0 };
        let directories = Mutex::new(paths.into_iter().map(directory).collect());
        Self { directories, spills: AtomicUsize::new(0), monitor }
    }

    /// Spills that are made one after another get different files.
    pub fn next_lane(&self) -> usize {
        self.spills.fetch_add(1, Relaxed)
    }

    /// Takes an extent from the directory that has given least so far.
    pub fn allocate(&self, lane: usize, length: u64) -> Result<Extent> {
        let mut directories = self.directories.lock();
        let emptiest = directories.iter_mut().min_by_key(|directory| directory.allocated);
        let directory = emptiest.expect("there is always a directory");
        let lanes = directory.files.len();
        let (temp, end) = match &mut directory.files[lane % lanes] {
            Some(file) => file,
            none => none.insert((TempFile::create(&directory.path, &self.monitor)?, 0)),
        };
        let extent = Extent { temp: temp.clone(), offset: *end, length };
        *end += length;
        directory.allocated += length;
        Ok(extent)
    }
}

/// Spilling to a tmpfs would use the very memory that the cap protects.
fn default_directory() -> PathBuf {
    if let Some(chosen) = std::env::var_os("TMPDIR").filter(|chosen| !chosen.is_empty()) {
        return chosen.into();
    }
    let on_disk = |path: &&Path| path.is_dir() && !fs::is_memory_backed(path);
    let usual = ["/tmp", "/var/tmp"].map(Path::new);
    usual.into_iter().find(on_disk).unwrap_or(usual[0]).to_owned()
}

impl TempFile {
    fn create(directory: &Path, monitor: &Arc<Monitor>) -> Result<Arc<Self>> {
        let file = File::scratch(directory).map_err(|cause| failure("use", directory, cause))?;
        let (directory, monitor) = (directory.to_owned(), monitor.clone());
        Ok(Arc::new(Self { file, directory, monitor }))
    }
}

fn failure(verb: &str, directory: &Path, cause: io::Error) -> Error {
    let action = format_args!("{verb} the temporary directory {}", quoted(directory));
    Error::io_with_remedy(action, cause, "choose another with --temp-dir")
}

impl Extent {
    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        let TempFile { file, directory, monitor } = &*self.temp;
        file.write_all_at(bytes, self.offset + offset).map_err(|cause| {
            let (directory, written) = (quoted(directory), HumanBytes(monitor.bytes_spilled()));
            let action =
                format_args!("write to the temporary directory {directory} after {written}");
            Error::io_with_remedy(action, cause, "make room, or name a larger one with --temp-dir")
        })?;
        monitor.note_spilled(bytes.len());
        Ok(())
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        let outcome = self.temp.file.read_exact_at(buffer, self.offset + offset);
        outcome.map_err(|cause| failure("read from", &self.temp.directory, cause))
    }

    pub fn discard(&self, offset: u64, length: u64) {
        self.temp.file.discard(self.offset + offset, length);
    }
}

impl Drop for Extent {
    fn drop(&mut self) {
        self.discard(0, self.length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directories_are_used_evenly_and_hold_no_named_file() {
        let directories = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let paths = directories.iter().map(|each| each.path().to_owned()).collect();
        let space = TempSpace::new(paths, 2, Arc::new(Monitor::new(None, None)));
        let extents =
            [300, 100, 100, 100].map(|length| space.allocate(space.next_lane(), length).unwrap());
        for directory in &directories {
            let here = extents.iter().filter(|extent| extent.temp.directory == directory.path());
            assert_eq!(here.map(Extent::length).sum::<u64>(), 300);
            assert_eq!(directory.path().read_dir().unwrap().count(), 0);
        }
    }
}
