//! A directory in which a job keeps its finished runs, so that another process can go on from them.
//!
//! Runs lie in a few named files, as they would in temporary space. A manifest says which bytes of those files
//! belong to which pass, and how much of the input they stand for.

mod directory;
mod journal;
mod manifest;
mod open;

use std::fmt::Display;
use std::sync::Arc;

use self::directory::Lock;
pub use self::directory::PREFIX;
use self::journal::Journal;
pub use self::manifest::{SavedImage, SavedPass};
use self::open::START_ANEW;
pub use self::open::{CheckpointRequest, OpenedCheckpoint, SPARE_OVERHEAD};
use super::spill::Snapshot;
use super::temp::TempSpace;
use crate::error::{ErrorKind, Result};
use crate::message::display::quoted;
use crate::notice::{Notice, Notifier};

/// The bytes of memory that a checkpoint takes for each input file.
pub const MEMORY_PER_INPUT: usize = 128;

#[cfg(any(test, fuzzing))]
pub fn is_a_manifest(bytes: &[u8]) -> bool {
    manifest::Manifest::decode(bytes).is_ok()
}

pub struct Checkpoint {
    pub space: Arc<TempSpace>,
    /// The seed of all the job's random choices, which must be the same in every attempt.
    pub seed: u64,
    journal: Arc<Journal>,
    is_new: bool,
    notifier: Notifier,
    _lock: Lock,
}

impl Checkpoint {
    /// Ties a new checkpoint to the input files that have these `stamps`, or checks that an old one has the same files.
    pub fn bind<N: Display>(&self, stamps: Vec<u64>, name: impl Fn(usize) -> N) -> Result<()> {
        let difference =
            self.journal.with(|manifest| match (manifest.stamps.len(), stamps.len()) {
                (then, now) if then != now => {
                    Some(format!("the number of its input files is {then}, not {now}"))
                }
                _ => (manifest.stamps.iter().zip(&stamps).position(|(then, now)| then != now))
                    .map(|index| format!("{} has changed, or is another file", name(index))),
            });
        let directory = &self.journal.directory;
        if let Some(why) = difference.filter(|_| !self.is_new) {
            return Err(directory.refuse(ErrorKind::Changed, format!("{why}; {START_ANEW}")));
        }
        if self.has_progress() {
            self.notifier.inform(Notice::Resumed.about(quoted(&directory.0)));
        }
        self.journal.record(|manifest| manifest.stamps = stamps)
    }

    pub fn has_progress(&self) -> bool {
        self.journal.with(|manifest| !manifest.passes.is_empty())
    }

    pub fn pass(&self, label: &str) -> Option<SavedPass> {
        self.journal.with(|manifest| manifest.passes.iter().find(|it| it.label == label).cloned())
    }

    /// Saves `pass`, in place of any earlier pass with the same label.
    pub fn save(&self, pass: SavedPass) -> Result<()> {
        self.journal.record(|manifest| {
            manifest.passes.retain(|other| other.label != pass.label);
            manifest.passes.push(pass);
        })
    }

    /// Records a merge of a finished pass's runs. The last of `run_sets` has gained the runs that the others lost.
    pub fn rearrange(&self, run_sets: &[Snapshot]) -> Result<()> {
        let is_changed = |old: &Snapshot| run_sets.iter().any(|new| new.is_of_the_same_spill(old));
        self.journal.record(|manifest| {
            for pass in manifest.passes.iter_mut().filter(|it| it.run_sets.iter().any(is_changed)) {
                pass.run_sets.retain(|old| !is_changed(old));
                pass.run_sets.extend(run_sets.iter().filter(|new| !new.is_empty()).cloned());
            }
        })
    }

    /// Returns the encoded skip log, which starts empty unless an earlier process has saved one.
    pub fn skip_log(&self) -> Vec<u8> {
        self.journal.with(|manifest| manifest.skip_log.clone())
    }

    /// Sets the encoded skip log, which is saved with the next pass.
    pub fn set_skip_log(&self, skip_log: Vec<u8>) {
        self.journal.with(|manifest| manifest.skip_log = skip_log);
    }

    /// Removes the checkpoint's files. Call it once the job's answer is written.
    pub fn clear(&self) {
        self.space.stop_freeing();
        self.journal.close();
        let directory = &self.journal.directory;
        if let Err(cause) = directory.clear() {
            let detail = format!("{}: {cause}", quoted(&directory.0));
            self.notifier.inform(Notice::CheckpointLeft.about(detail));
        }
    }
}

impl Drop for Checkpoint {
    fn drop(&mut self) {
        self.space.stop_freeing();
        self.journal.close();
        if self.space.is_damaged() || (self.is_new && !self.has_progress()) {
            let _ = self.journal.directory.clear();
        }
    }
}
