//! A directory for tests, in which the file operations of `sys::fs` fail on demand.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tempfile::TempDir;

use super::{Identity, Operation};

/// A fault to inject. Operations are numbered from 0, from when the fault is set.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fault {
    #[default]
    None,
    /// The operation with this number fails with this `errno`.
    Fail(u64, i32),
    /// No operation from this number on has an effect, as after `kill -9`.
    Kill(u64),
    /// The write with this number has one byte changed. Only writes at an offset are counted.
    Damage(u64),
}

pub struct Disk {
    root: TempDir,
    state: Mutex<DiskState>,
}

#[derive(Default)]
struct DiskState {
    fault: Fault,
    operations: u64,
    placed_writes: u64,
    /// The kind of operation that the fault has hit.
    hit: Option<Operation>,
    /// The bytes that may still be written to each directory that has a limit.
    room: BTreeMap<PathBuf, u64>,
    unsynced: Vec<Unsynced>,
    boots: u64,
}

struct Unsynced {
    file: fs::File,
    identity: Identity,
    writes: Vec<Range<u64>>,
}

static DISKS: Mutex<Vec<Weak<Disk>>> = Mutex::new(Vec::new());

impl Disk {
    pub fn new() -> Arc<Self> {
        // Thousands of real syncs would take minutes.
        let has_room = |it: &&Path| super::free_space(it).is_some_and(|(_, free)| free > 1 << 30);
        let in_memory = Some(Path::new("/dev/shm")).filter(has_room).map(tempfile::tempdir_in);
        let root = in_memory.and_then(Result::ok).unwrap_or_else(|| tempfile::tempdir().unwrap());
        let disk = Arc::new(Self { root, state: Mutex::default() });
        DISKS.lock().retain(|disk| disk.strong_count() > 0);
        DISKS.lock().push(Arc::downgrade(&disk));
        disk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// Sets the fault, and forgets which bytes are not synced, as if time had passed.
    pub fn set(&self, fault: Fault) {
        let state = &mut *self.state.lock();
        let (room, boots) = (std::mem::take(&mut state.room), state.boots);
        *state = DiskState { fault, room, boots, ..DiskState::default() };
    }

    pub fn hit(&self) -> Option<Operation> {
        self.state.lock().hit
    }

    pub fn limit(&self, directory: &str, bytes: u64) {
        self.state.lock().room.insert(self.path(directory), bytes);
    }

    /// Simulates a power cut. File names survive, and each write that was not synced is lost if `is_lost` says so.
    pub fn cut_power(&self, mut is_lost: impl FnMut() -> bool) {
        let state = &mut *self.state.lock();
        state.boots += 1;
        for Unsynced { file, writes, .. } in state.unsynced.drain(..) {
            for Range { start, end } in writes.into_iter().filter(|_| is_lost()) {
                file.write_all_at(&vec![0; (end - start) as usize], start).unwrap();
            }
        }
    }
}

#[derive(Clone)]
pub struct FaultProbe(Option<(Arc<Disk>, PathBuf)>);

impl FaultProbe {
    pub fn at(path: &Path) -> Self {
        let mut disks = Vec::from_iter(DISKS.lock().iter().filter_map(Weak::upgrade));
        disks.retain(|disk| path.starts_with(disk.root.path()));
        Self(disks.pop().map(|disk| (disk, path.to_owned())))
    }

    pub fn allow(&self, operation: Operation) -> io::Result<()> {
        let Some((disk, _)) = &self.0 else { return Ok(()) };
        let state = &mut *disk.state.lock();
        state.operations += 1;
        let code = match state.fault {
            Fault::Fail(number, code) if number + 1 == state.operations => code,
            Fault::Kill(number) if number < state.operations => libc::EIO,
            _ => return Ok(()),
        };
        state.hit.get_or_insert(operation);
        Err(io::Error::from_raw_os_error(code))
    }

    /// Records a write at `offset`, or else at the file's cursor, and returns the bytes that should reach `file`.
    pub fn written<'a>(
        &self,
        mut file: &fs::File,
        bytes: &'a [u8],
        offset: Option<u64>,
    ) -> io::Result<Cow<'a, [u8]>> {
        let (Some((disk, path)), mut bytes) = (&self.0, Cow::from(bytes)) else {
            return Ok(bytes.into());
        };
        self.allow(Operation::Write)?;
        let (state, length) = (&mut *disk.state.lock(), bytes.len() as u64);
        if let Some((_, room)) = state.room.iter_mut().find(|(place, _)| path.starts_with(place)) {
            *room = room.checked_sub(length).ok_or(io::Error::from_raw_os_error(libc::ENOSPC))?;
        }
        if offset.is_some() && length > 0 {
            if state.fault == Fault::Damage(state.placed_writes) {
                let place = fastrand::Rng::with_seed(state.placed_writes).usize(..bytes.len());
                bytes.to_mut()[place] ^= 0x10;
                state.hit = Some(Operation::Write);
            }
            state.placed_writes += 1;
        }
        let identity = Identity::of(&file.metadata()?);
        if !state.unsynced.iter().any(|known| known.identity == identity) {
            state.unsynced.push(Unsynced { file: file.try_clone()?, identity, writes: Vec::new() });
        }
        let start = offset.map_or_else(|| file.stream_position(), Ok)?;
        let known = state.unsynced.iter_mut().filter(|known| known.identity == identity);
        known.for_each(|known| known.writes.push(start..start + length));
        Ok(bytes)
    }

    pub fn synced(&self, file: &fs::File) {
        if let Some((disk, _)) = &self.0 {
            let identity = Identity::of(&file.metadata().unwrap());
            disk.state.lock().unsynced.retain(|known| known.identity != identity);
        }
    }

    #[cfg(target_os = "linux")]
    pub fn is_alive(&self) -> bool {
        let is_killed =
            |state: &DiskState| matches!(state.fault, Fault::Kill(_)) && state.hit.is_some();
        self.0.as_ref().is_none_or(|(disk, _)| !is_killed(&disk.state.lock()))
    }

    pub fn free_space(&self) -> Option<(u64, u64)> {
        let (disk, path) = self.0.as_ref()?;
        let state = disk.state.lock();
        let (number, (_, &room)) = (0..).zip(&state.room).find(|(_, (place, _))| *place == path)?;
        Some((number, room))
    }

    pub fn boot(&self) -> Option<String> {
        self.0.as_ref().map(|(disk, _)| disk.state.lock().boots.to_string())
    }
}
