//! Temporary space: a few unnamed files per directory, handed out in extents.
//!
//! An unnamed file cannot be reopened and descriptors are scarce, so everything that a job spills shares these
//! few files. They are created on first use. There is more than one because the kernel lets one thread at a
//! time write to a file. A job with memory to spare may lend it, and new extents then lie in memory until the
//! loan is used up. An extent whose directory fills moves to another.
//!
//! The space of a checkpoint works the same way, but is *kept*: its files have names, and outlive the process.

mod extent;
mod messages;
mod reaper;
#[cfg(test)]
mod tests;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use parking_lot::Mutex;

pub use self::extent::{Extent, FileSpan};
use self::extent::{ExtentPlace, Failure, FileSlot};
use self::reaper::Reaper;
use crate::error::Result;
use crate::sys::fs::{self, File};
use crate::sys::memory::budget::Budget;
use crate::sys::memory::pages::Pages;
use crate::sys::thread::monitor::Monitor;

/// The most files that a job opens in each temporary directory.
pub const MOST_TEMP_FILES: usize = 16;
/// The unit of [`MetadataExt::blocks`].
const SECTOR: u64 = 512;

pub struct TempSpace {
    directories: Mutex<Vec<TempDirectory>>,
    is_kept: bool,
    spills: AtomicUsize,
    /// The job's budget, and how much of it extents may still take.
    loan: Mutex<Option<(Budget, Budget)>>,
    /// The bytes that a sample predicts the job will write, or 0 if there is no forecast.
    forecast: AtomicU64,
    is_damaged: AtomicBool,
    monitor: Arc<Monitor>,
    reaper: Arc<Reaper>,
}

struct TempDirectory {
    path: PathBuf,
    /// The directory's files, each of which is `None` until its first use.
    files: Vec<Option<SpaceFile>>,
    allocated: u64,
    /// Whether the directory has ever run out of space. Such a directory is tried last.
    has_filled: bool,
}

/// An open file of the space. New extents lie from `end` on.
#[derive(Clone)]
pub struct SpaceFile {
    pub file: Arc<File>,
    pub end: u64,
}

impl TempDirectory {
    fn new(path: PathBuf, files: Vec<Option<SpaceFile>>) -> Self {
        Self { path, files, allocated: 0, has_filled: false }
    }

    fn bytes_on_disk(&self) -> u64 {
        let files = self.files.iter().flatten().filter_map(|open| open.file.metadata().ok());
        files.map(|metadata| metadata.blocks() * SECTOR).sum()
    }
}

impl TempSpace {
    pub fn new(mut paths: Vec<PathBuf>, files_each: usize, monitor: Arc<Monitor>) -> Self {
        if paths.is_empty() {
            paths.push(default_directory());
        }
        Self::of(
            paths.into_iter().map(|path| TempDirectory::new(path, vec![None; files_each])),
            false,
            monitor,
        )
    }

    /// Makes the space of a checkpoint, whose `files` have names.
    pub fn kept(path: &Path, files: Vec<SpaceFile>, monitor: Arc<Monitor>) -> Self {
        Self::of(
            [TempDirectory::new(path.to_owned(), files.into_iter().map(Some).collect())],
            true,
            monitor,
        )
    }

    fn of(
        directories: impl IntoIterator<Item = TempDirectory>,
        is_kept: bool,
        monitor: Arc<Monitor>,
    ) -> Self {
        Self {
            directories: Mutex::new(directories.into_iter().collect()),
            is_kept,
            spills: AtomicUsize::new(0),
            loan: Mutex::new(None),
            forecast: AtomicU64::new(0),
            is_damaged: AtomicBool::new(false),
            monitor,
            reaper: Arc::default(),
        }
    }

    pub fn is_kept(&self) -> bool {
        self.is_kept
    }

    /// Whether a job has been told that bytes came back changed.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged.load(Relaxed)
    }

    /// Stops freeing disk space, so that extents that are dropped from now on stay on disk.
    pub fn stop_freeing(&self) {
        self.reaper.retire();
    }

    /// Returns whether to leave space unfreed until its file is closed. That is so while freeing waits for the disk,
    /// and the disk has room for all that the job has spilled twice over.
    pub fn may_skip_freeing(&self) -> bool {
        self.reaper.is_behind()
            && self.free_space().is_some_and(|free| free / 2 > self.monitor.bytes_spilled())
    }

    /// Lets later extents take `bytes` of `budget`, in place of any earlier loan.
    pub fn lend(&self, budget: &Budget, bytes: usize) {
        *self.loan.lock() = Some((budget.clone(), Budget::new(bytes)));
    }

    fn borrow(&self, length: u64) -> Option<ExtentPlace> {
        let (budget, loan) = self.loan.lock().clone()?;
        let _share_of_loan = loan.lease(length as usize).ok()?;
        let pages = Pages::new(&budget, length as usize).ok()?;
        pages.prefer_huge_pages();
        Some(ExtentPlace::Memory { pages, _share_of_loan })
    }

    /// Returns the lane of a new spill. The lane picks the file, so spills made one after another get different files.
    pub fn next_lane(&self) -> usize {
        self.spills.fetch_add(1, Relaxed)
    }

    /// Takes an extent from the lent memory, or else from the directory that has allocated least so far.
    pub fn allocate(&self, lane: usize, length: u64) -> Result<Extent> {
        let in_file =
            || self.find_room(lane, length, &mut Vec::new(), |_| Ok(())).map(ExtentPlace::File);
        self.borrow(length).map_or_else(in_file, Ok).map(Extent::new)
    }

    /// Returns the extent that an earlier process wrote at `span` in a file of a kept space.
    pub fn adopt(&self, span: FileSpan) -> Extent {
        let file = self.directories.lock()[0].files[span.file].clone().expect("it is open").file;
        Extent::new(ExtentPlace::File(FileSlot {
            file,
            directory: 0,
            span,
            reaper: self.reaper.clone(),
        }))
    }

    pub fn read(&self, extent: &Extent, buffer: &mut [u8], offset: u64) -> Result<()> {
        extent.read_at(buffer, offset).map_err(|failure| self.explain("read from", failure))
    }

    pub fn write(&self, extent: &Extent, bytes: &[u8], offset: u64) -> Result<()> {
        let (mut refusals, mut has_waited) = (Vec::new(), false);
        loop {
            match extent.write_at(bytes, offset) {
                Ok(is_in_file) => {
                    self.monitor.note_spilled(if is_in_file { bytes.len() } else { 0 });
                    return Ok(());
                }
                Err(failure) if !failure.is_out_of_space() => {
                    return Err(self.explain("write to", failure));
                }
                // A merge may have discarded space that the reaper has not freed yet.
                Err(_) if !std::mem::replace(&mut has_waited, true) => self.reaper.catch_up(),
                Err(failure) => {
                    refusals.push(failure);
                    self.relocate(extent, &mut refusals)?;
                }
            }
        }
    }

    /// Moves `extent` to a directory that is not among `refusals`, unless another thread has.
    fn relocate(&self, extent: &Extent, refusals: &mut Vec<Failure>) -> Result<()> {
        if let ExtentPlace::File(slot) = &mut *extent.place.write()
            && refusals.iter().any(|refusal| refusal.directory == slot.directory)
        {
            let (FileSpan { file, length, .. }, written) =
                (slot.span, extent.written.load(Relaxed));
            *slot = self.find_room(file, length, refusals, |new| slot.copy_to(new, written))?;
            self.monitor.note_spilled(written as usize);
        }
        Ok(())
    }

    /// Returns a new slot for which `fill` has succeeded. Directories that are full are added to `refusals`.
    fn find_room(
        &self,
        lane: usize,
        length: u64,
        refusals: &mut Vec<Failure>,
        fill: impl Fn(&FileSlot) -> Result<(), Failure>,
    ) -> Result<FileSlot> {
        while let Some(slot) = self.next_slot(lane, length, refusals) {
            match slot.and_then(|slot| fill(&slot).map(|()| slot)) {
                Ok(slot) => return Ok(slot),
                Err(failure) if failure.is_out_of_space() => refusals.push(failure),
                Err(failure) => return Err(self.explain("use", failure)),
            }
        }
        Err(self.out_of_room(refusals.pop().expect("there is always a directory").cause))
    }

    fn next_slot(
        &self,
        lane: usize,
        length: u64,
        refusals: &[Failure],
    ) -> Option<Result<FileSlot, Failure>> {
        let mut directories = self.directories.lock();
        refusals.iter().for_each(|refusal| directories[refusal.directory].has_filled = true);
        let untried = (directories.iter_mut().enumerate())
            .filter(|(index, _)| refusals.iter().all(|refusal| refusal.directory != *index));
        let (index, directory) =
            untried.min_by_key(|(_, each)| (each.has_filled, each.allocated))?;
        let lane = lane % directory.files.len();
        let SpaceFile { file, end } = match &mut directory.files[lane] {
            Some(file) => file,
            none => match File::scratch(&directory.path) {
                Ok(file) => none.insert(SpaceFile { file: file.into(), end: 0 }),
                Err(cause) => return Some(Err(Failure { directory: index, cause })),
            },
        };
        let span = FileSpan { file: lane, start: *end, length };
        *end += length;
        directory.allocated += length;
        Some(Ok(FileSlot {
            file: file.clone(),
            directory: index,
            span,
            reaper: self.reaper.clone(),
        }))
    }
}

/// Returns `$TMPDIR`, or else `/tmp` or `/var/tmp`, whichever is on disk. Spilling to a tmpfs would use the
/// very memory that the cap protects.
fn default_directory() -> PathBuf {
    if let Some(chosen) = std::env::var_os("TMPDIR").filter(|chosen| !chosen.is_empty()) {
        return chosen.into();
    }
    let usual = ["/tmp", "/var/tmp"].map(Path::new);
    let writable = usual.into_iter().filter(|path| path.is_dir() && fs::is_writable(path));
    writable.min_by_key(|path| fs::is_memory_backed(path)).unwrap_or(usual[0]).to_owned()
}
