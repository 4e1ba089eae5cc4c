//! Locks a checkpoint directory, finds what an earlier process left there, and checks that it belongs to this job.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::Checkpoint;
use super::directory::{CheckpointDirectory, LATEST, Lock, SYNCED};
use super::journal::Journal;
use super::manifest::{Flaw, Manifest};
use crate::error::{ErrorKind, Result};
use crate::message::display::{Visible, quoted};
use crate::notice::{Notice, Notifier};
use crate::store::temp::{FileSpan, MOST_TEMP_FILES, SpaceFile, TempSpace};
use crate::sys::thread::monitor::Monitor;
use crate::sys::tuning::{Tuning, random_seed};
use crate::sys::{KIB, MIB, fs};

/// The bytes that a checkpoint adds to the command's overhead. They cover the thread that syncs, and let the
/// next attempt, which may measure a little more overhead, give its sieves the same size.
pub const SPARE_OVERHEAD: usize = 256 * KIB;
pub(super) const START_ANEW: &str = "to start anew, empty it or name another directory";

#[derive(Clone)]
pub struct CheckpointRequest {
    pub directory: PathBuf,
    /// The command, and every option that the answer depends on.
    pub options: Vec<String>,
}

/// A checkpoint that is locked and read, but whose job has not yet resolved its resources.
pub struct OpenedCheckpoint {
    directory: CheckpointDirectory,
    lock: Lock,
    manifest: Manifest<Vec<FileSpan>>,
    is_new: bool,
}

impl OpenedCheckpoint {
    /// Locks the directory and reads or creates the manifest. `overhead` is what the command itself takes of the cap.
    pub fn new(
        request: &CheckpointRequest,
        overhead: usize,
        tuning: &Tuning,
        notifier: &Notifier,
    ) -> Result<Self> {
        let directory = CheckpointDirectory(request.directory.clone());
        let lock = directory.lock()?;
        let boot = fs::boot(&directory.0);
        let found = find_manifest(&directory, boot.as_deref(), notifier)?;
        let is_new = found.is_none();
        if is_new {
            directory.clear().map_err(|cause| directory.explain(cause))?;
        }
        let mut manifest = found.unwrap_or_else(|| Manifest {
            seed: tuning.hash_seed.unwrap_or_else(random_seed),
            options: request.options.clone(),
            ..Manifest::default()
        });
        if manifest.options != request.options {
            let [theirs, ours] = [&manifest.options, &request.options].map(|all| all.join(" "));
            let (theirs, ours) = (Visible(theirs.as_bytes()), Visible(ours.as_bytes()));
            let why = format!("its options are `{theirs}`, and these are `{ours}`; {START_ANEW}");
            return Err(directory.refuse(ErrorKind::Changed, why));
        }
        if !(overhead..overhead + MIB).contains(&manifest.overhead) {
            manifest.overhead = overhead + SPARE_OVERHEAD;
        }
        manifest.boot = boot;
        Ok(Self { directory, lock, manifest, is_new })
    }

    pub fn overhead(&self) -> usize {
        self.manifest.overhead
    }

    /// Opens the run files and starts the thread that syncs. A new checkpoint gets `files` run files.
    pub fn start(
        self,
        files: usize,
        tuning: &Tuning,
        monitor: Arc<Monitor>,
        notifier: Notifier,
    ) -> Result<Checkpoint> {
        let Self { directory, lock, mut manifest, is_new } = self;
        if is_new {
            manifest.files = files;
        }
        let open = |number| {
            let file = directory.open_run_file(number)?;
            let end = file.metadata()?.len().next_multiple_of(MIB as u64);
            Ok(SpaceFile { file: Arc::new(file), end })
        };
        let files = (0..manifest.files).map(open).collect::<io::Result<Vec<_>>>();
        let files = files.map_err(|cause| directory.explain(cause))?;
        let space = Arc::new(TempSpace::kept(&directory.0, files.clone(), monitor));
        // Without a boot id, the next process can trust only what is synced.
        let pause = if manifest.boot.is_some() { tuning.sync_pause } else { Duration::ZERO };
        let (seed, files) = (manifest.seed, files.into_iter().map(|open| open.file).collect());
        let journal = Arc::new(Journal::new(directory, files, manifest.adopt(&space)));
        let checkpoint = Checkpoint { space, seed, journal, is_new, notifier, _lock: lock };
        checkpoint.journal.clone().start_syncing(pause);
        Ok(checkpoint)
    }
}

/// Returns the newest manifest that can be trusted. If there are manifests but none can, it gives a notice.
fn find_manifest(
    directory: &CheckpointDirectory,
    boot: Option<&str>,
    notifier: &Notifier,
) -> Result<Option<Manifest<Vec<FileSpan>>>> {
    let (explain, mut loss) = (|cause| directory.explain(cause), None);
    for name in [LATEST, SYNCED] {
        let Some(bytes) = directory.read(name).map_err(explain)? else { continue };
        loss = Some("is damaged");
        match Manifest::decode(&bytes) {
            Err(Flaw::TooNew(version)) => {
                let why = format!("a later linemill wrote it, in format {version}; use that one");
                return Err(directory.refuse(ErrorKind::Invalid, why));
            }
            Ok(manifest)
                if name == LATEST && (boot.is_none() || manifest.boot.as_deref() != boot) =>
            {
                loss = Some("had not reached the disk when its machine stopped");
            }
            Ok(manifest) if (1..=MOST_TEMP_FILES).contains(&manifest.files) => {
                let lengths = (0..manifest.files).map(|number| directory.run_file_length(number));
                if manifest.fits(&lengths.collect::<io::Result<Vec<_>>>().map_err(explain)?) {
                    return Ok(Some(manifest));
                }
            }
            _ => {}
        }
    }
    if let Some(loss) = loss {
        notifier.inform(Notice::CheckpointLost.about(format!("{} {loss}", quoted(&directory.0))));
    }
    Ok(None)
}
