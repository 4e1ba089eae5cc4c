//! Frees parts of temporary files on a thread of its own. That can wait for the disk for seconds,
//! which would hold up a merge and every thread whose turn is later.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, OnceLock, Weak};
use std::thread;

use super::fs::File;

/// The runs of a merge all free a part at about the same time. Beyond this many, they wait.
const MOST_PENDING: usize = 1024;

type Part = (Weak<File>, u64, u64);

/// Its thread starts on first use and ends when this is dropped.
#[derive(Default)]
pub struct Reaper(OnceLock<SyncSender<Part>>);

impl Reaper {
    /// These bytes must never be written again.
    pub fn discard(&self, file: &Arc<File>, offset: u64, length: u64) {
        // If no thread could be started, the part is freed when its file is closed.
        let _ = self.0.get_or_init(start).send((Arc::downgrade(file), offset, length));
    }
}

fn start() -> SyncSender<Part> {
    let (sender, parts) = sync_channel::<Part>(MOST_PENDING);
    let _ = thread::Builder::new().spawn(|| {
        for (file, offset, length) in parts {
            file.upgrade().inspect(|file| file.discard(offset, length));
        }
    });
    sender
}
