//! Temporary space: a few unnamed files per directory, handed out in extents.
//!
//! An unnamed file cannot be reopened and descriptors are scarce, so everything that a job spills
//! shares these few files. They are created on first use. There is more than one because the
//! kernel lets one thread at a time write to a file. A job with memory to spare may lend it, and
//! extents then lie there while it lasts.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use indicatif::HumanBytes;
use parking_lot::{Mutex, RwLock};

use super::budget::{Budget, Lease};
use super::display::quoted;
use super::fs::{self, File};
use super::monitor::Monitor;
use super::pages::Pages;
use super::reaper::Reaper;
use crate::error::{Error, Result};

pub struct TempSpace {
    directories: Mutex<Vec<Directory>>,
    spills: AtomicUsize,
    /// The job's budget, and how much of it extents may still take.
    loan: Mutex<Option<(Budget, Budget)>>,
    monitor: Arc<Monitor>,
    reaper: Arc<Reaper>,
}

struct Directory {
    path: PathBuf,
    /// Each with the offset up to which extents cover it.
    files: Vec<Option<(Arc<TempFile>, u64)>>,
    allocated: u64,
}

struct TempFile {
    file: Arc<File>,
    directory: PathBuf,
    monitor: Arc<Monitor>,
    reaper: Arc<Reaper>,
}

/// A range of temporary space. It takes room only where it is written, and frees it on drop.
pub struct Extent {
    place: Place,
    length: u64,
}

enum Place {
    File { temp: Arc<TempFile>, start: u64 },
    Memory { pages: RwLock<Pages>, _share_of_loan: Lease },
}

impl TempSpace {
    pub fn new(mut paths: Vec<PathBuf>, files_each: usize, monitor: Arc<Monitor>) -> Self {
        if paths.is_empty() {
            paths.push(default_directory());
        }
        let directory = |path| Directory { path, files: vec![None; files_each], allocated: 0 };
        let directories = Mutex::new(paths.into_iter().map(directory).collect());
        Self {
            directories,
            spills: AtomicUsize::new(0),
            loan: Mutex::new(None),
            monitor,
            reaper: Arc::default(),
        }
    }

    /// Lets later extents take `bytes` of `budget`, in place of any earlier loan.
    pub fn lend(&self, budget: &Budget, bytes: usize) {
        *self.loan.lock() = Some((budget.clone(), Budget::new(bytes)));
    }

    fn borrow(&self, length: u64) -> Option<Place> {
        let (budget, loan) = self.loan.lock().clone()?;
        let _share_of_loan = loan.lease(length as usize).ok()?;
        let pages = Pages::new(&budget, length as usize).ok()?;
        pages.prefer_huge_pages();
        Some(Place::Memory { pages: RwLock::new(pages), _share_of_loan })
    }

    /// Spills that are made one after another get different files.
    pub fn next_lane(&self) -> usize {
        self.spills.fetch_add(1, Relaxed)
    }

    /// Takes an extent from the loan, or else from the directory that has given least so far.
    pub fn allocate(&self, lane: usize, length: u64) -> Result<Extent> {
        if let Some(place) = self.borrow(length) {
            return Ok(Extent { place, length });
        }
        let mut directories = self.directories.lock();
        let emptiest = directories.iter_mut().min_by_key(|directory| directory.allocated);
        let directory = emptiest.expect("there is always a directory");
        let lanes = directory.files.len();
        let (temp, end) = match &mut directory.files[lane % lanes] {
            Some(file) => file,
            none => none.insert((TempFile::create(&directory.path, self)?, 0)),
        };
        let extent = Extent { place: Place::File { temp: temp.clone(), start: *end }, length };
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
    fn create(directory: &Path, space: &TempSpace) -> Result<Arc<Self>> {
        let file = File::scratch(directory).map_err(|cause| failure("use", directory, cause))?;
        let (monitor, reaper) = (space.monitor.clone(), space.reaper.clone());
        Ok(Arc::new(Self { file: file.into(), directory: directory.into(), monitor, reaper }))
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        let Self { file, directory, monitor, .. } = self;
        file.write_all_at(bytes, offset).map_err(|cause| {
            let (directory, written) = (quoted(directory), HumanBytes(monitor.bytes_spilled()));
            let action =
                format_args!("write to the temporary directory {directory} after {written}");
            Error::io_with_remedy(action, cause, "make room, or name a larger one with --temp-dir")
        })?;
        monitor.note_spilled(bytes.len());
        Ok(())
    }
}

fn failure(verb: &str, directory: &Path, cause: io::Error) -> Error {
    let action = format_args!("{verb} the temporary directory {}", quoted(directory));
    Error::io_with_remedy(action, cause, "choose another with --temp-dir")
}

impl Extent {
    pub fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        match &self.place {
            Place::File { temp, start } => temp.write_at(bytes, start + offset)?,
            Place::Memory { pages, .. } => {
                pages.write()[offset as usize..][..bytes.len()].copy_from_slice(bytes)
            }
        }
        Ok(())
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        match &self.place {
            Place::File { temp, start } => {
                let outcome = temp.file.read_exact_at(buffer, start + offset);
                outcome.map_err(|cause| failure("read from", &temp.directory, cause))?;
            }
            Place::Memory { pages, .. } => {
                buffer.copy_from_slice(&pages.read()[offset as usize..][..buffer.len()])
            }
        }
        Ok(())
    }

    pub fn discard(&self, offset: u64, length: u64) {
        if let Place::File { temp, start } = &self.place {
            temp.reaper.discard(&temp.file, start + offset, length);
        }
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
            let here = extents.iter().filter(|extent| matches!(&extent.place, Place::File { temp, .. } if temp.directory == directory.path()));
            assert_eq!(here.map(|extent| extent.length).sum::<u64>(), 300);
            assert_eq!(directory.path().read_dir().unwrap().count(), 0);
        }
    }
}
