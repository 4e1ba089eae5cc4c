//! Writes the manifest: at once to survive a kill, and now and then in the background to survive a power cut.
//!
//! A manifest on disk must not list bytes that are freed. So the writer of a manifest holds its snapshots until
//! the next manifest has replaced it.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::directory::{CheckpointDirectory, LATEST, SYNCED};
use super::manifest::Manifest;
use crate::error::Result;
use crate::store::spill::Snapshot;
use crate::sys::KIB;
use crate::sys::fs::File;

const STACK_SIZE: usize = 128 * KIB;

pub struct Journal {
    pub directory: CheckpointDirectory,
    files: Vec<Arc<File>>,
    state: Mutex<JournalState>,
    changed: Condvar,
    /// The lock that is held while the synced manifest is replaced.
    writing: Mutex<()>,
}

struct JournalState {
    manifest: Manifest<Snapshot>,
    in_latest: Vec<Snapshot>,
    is_synced: bool,
    is_closed: bool,
    /// The error of a failed sync, kept until the next change reports it.
    failure: Option<io::Error>,
}

impl Journal {
    pub fn new(
        directory: CheckpointDirectory,
        files: Vec<Arc<File>>,
        manifest: Manifest<Snapshot>,
    ) -> Self {
        let in_latest = manifest.stored().cloned().collect();
        let state =
            JournalState { manifest, in_latest, is_synced: true, is_closed: false, failure: None };
        let (state, changed, writing) = (Mutex::new(state), Condvar::new(), Mutex::new(()));
        Self { directory, files, state, changed, writing }
    }

    /// Runs `act` on the manifest in memory. A change that `act` makes is written with the next [`Self::record`].
    pub fn with<T>(&self, act: impl FnOnce(&mut Manifest<Snapshot>) -> T) -> T {
        act(&mut self.state.lock().manifest)
    }

    /// Applies `change` to the manifest, and writes the result as the latest manifest.
    pub fn record(&self, change: impl FnOnce(&mut Manifest<Snapshot>)) -> Result<()> {
        let state = &mut *self.state.lock();
        change(&mut state.manifest);
        let write = || self.directory.replace(LATEST, &state.manifest.encode());
        state.failure.take().map_or_else(write, Err).map_err(|it| self.directory.explain(it))?;
        state.in_latest = state.manifest.stored().cloned().collect();
        state.is_synced = false;
        self.changed.notify_one();
        Ok(())
    }

    /// Starts the thread that syncs what has changed after each `pause`.
    pub fn start_syncing(self: Arc<Self>, pause: Duration) {
        // The synced manifest of an earlier process may list these snapshots.
        let mut in_synced = self.state.lock().in_latest.clone();
        let work = move || {
            while let Some((bytes, listed)) = self.next_change(pause) {
                match self.sync(&bytes) {
                    Ok(()) => in_synced = listed,
                    Err(cause) => {
                        in_synced.extend(listed);
                        self.state.lock().failure = Some(cause);
                    }
                }
            }
        };
        // Without this thread the checkpoint still outlasts a kill, though not a power cut.
        let _ = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(work);
    }

    fn next_change(&self, pause: Duration) -> Option<(Vec<u8>, Vec<Snapshot>)> {
        let mut state = self.state.lock();
        self.changed.wait_while_for(&mut state, |state| !state.is_closed, pause);
        self.changed.wait_while(&mut state, |state| !state.is_closed && state.is_synced);
        state.is_synced = true;
        let manifest = &state.manifest;
        (!state.is_closed).then(|| (manifest.encode(), manifest.stored().cloned().collect()))
    }

    fn sync(&self, manifest: &[u8]) -> io::Result<()> {
        self.files.iter().try_for_each(|file| file.sync())?;
        let _writing = self.writing.lock();
        if self.state.lock().is_closed { Ok(()) } else { self.directory.replace(SYNCED, manifest) }
    }

    /// Stops the syncing, so that no manifest is written afterwards. It does not wait for runs that are being synced.
    pub fn close(&self) {
        let _writing = self.writing.lock();
        self.state.lock().is_closed = true;
        self.changed.notify_one();
    }
}
