//! Frees parts of temporary files on a thread of its own. Freeing can wait for the disk for seconds, which
//! would hold up a merge and every thread whose turn is later.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, OnceLock, Weak};
use std::thread;

use crate::sys::KIB;
use crate::sys::fs::File;

/// The most requests that may be queued before callers wait. The runs of a merge all free a part at about the same time.
const MOST_PENDING: usize = 1024;
const STACK_SIZE: usize = 128 * KIB;

enum FreeRequest {
    Free(Weak<File>, u64, u64),
    Answer(SyncSender<()>),
}

/// A handle on the thread that frees disk space. The thread starts on first use and ends when the handle is dropped.
#[derive(Default)]
pub struct Reaper {
    tasks: OnceLock<SyncSender<FreeRequest>>,
    has_retired: Arc<AtomicBool>,
    /// The number of requests to free a range that are still queued.
    pending: Arc<AtomicUsize>,
}

impl Reaper {
    /// Queues a range of `file` to be freed. Those bytes must never be written again.
    pub fn discard(&self, file: &Arc<File>, offset: u64, length: u64) {
        if !self.has_retired.load(Relaxed) {
            // If no thread could be started, the part is freed when its file is closed.
            let task = FreeRequest::Free(Arc::downgrade(file), offset, length);
            self.pending.fetch_add(1, Relaxed);
            let _ = self
                .tasks
                .get_or_init(|| start(self.has_retired.clone(), self.pending.clone()))
                .send(task);
        }
    }

    /// Returns whether the queue is so long that a caller may soon have to wait.
    pub fn is_behind(&self) -> bool {
        self.pending.load(Relaxed) > MOST_PENDING / 2
    }

    /// Waits until all that was discarded is free.
    pub fn catch_up(&self) {
        let (reply, answer) = sync_channel(1);
        if self.tasks.get().is_some_and(|tasks| tasks.send(FreeRequest::Answer(reply)).is_ok()) {
            let _ = answer.recv();
        }
    }

    /// Stops the reaper. Nothing is freed once this has returned, so another job may write to the files.
    pub fn retire(&self) {
        self.has_retired.store(true, Relaxed);
        self.catch_up();
    }
}

fn start(has_retired: Arc<AtomicBool>, pending: Arc<AtomicUsize>) -> SyncSender<FreeRequest> {
    let (sender, tasks) = sync_channel(MOST_PENDING);
    let _ = thread::Builder::new().stack_size(STACK_SIZE).spawn(move || {
        for task in tasks {
            pending.fetch_sub(usize::from(matches!(task, FreeRequest::Free(..))), Relaxed);
            match task {
                FreeRequest::Free(..) if has_retired.load(Relaxed) => {}
                FreeRequest::Free(file, offset, length) => {
                    file.upgrade().inspect(|file| file.discard(offset, length));
                }
                FreeRequest::Answer(asker) => _ = asker.send(()),
            }
        }
    });
    sender
}
