//! Where the threads of a job report their work, and learn whether to stop.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::cancel::Cancel;
use super::progress::{Progress, ProgressCallback};
use super::stats::Stats;
use crate::error::{Error, ErrorKind, Result};

/// How often a sleeping thread checks whether the job has stopped. The fault tests stop thousands of jobs, and would
/// spend much of their time in this wait.
pub const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(if cfg!(test) { 1 } else { 20 });

/// Tracks a job's progress and statistics, and tells its threads when to stop.
pub struct Monitor {
    callback: Option<ProgressCallback>,
    /// What to do between two phases. It is given the bytes of work of the one that has ended.
    pub between_phases: OnceLock<Box<dyn Fn(u64) + Send + Sync>>,
    cancel: Cancel,
    /// Whether a worker has failed, in which case the others must stop.
    abandoned: AtomicBool,
    bytes_read: AtomicU64,
    bytes_spilled: AtomicU64,
    /// The bytes of work that the current phase has done.
    done: AtomicU64,
    phase: Mutex<Option<Phase>>,
    stats: Mutex<Stats>,
}

#[derive(Clone, Copy)]
struct Phase {
    name: &'static str,
    total: Option<u64>,
    start: Instant,
    spilled_before: u64,
}

impl Monitor {
    pub fn new(callback: Option<ProgressCallback>, cancel: Option<Cancel>) -> Self {
        Self {
            callback,
            between_phases: OnceLock::new(),
            cancel: cancel.unwrap_or_default(),
            abandoned: AtomicBool::new(false),
            bytes_read: AtomicU64::new(0),
            bytes_spilled: AtomicU64::new(0),
            done: AtomicU64::new(0),
            phase: Mutex::new(None),
            stats: Mutex::default(),
        }
    }

    /// Ends the current phase and starts the next.
    pub fn begin(&self, name: &'static str, total: Option<u64>) {
        let next =
            Phase { name, total, start: Instant::now(), spilled_before: self.bytes_spilled() };
        let work = self.done.swap(0, Relaxed);
        self.between_phases.get().inspect(|act| act(work));
        if let Some(ended) = self.phase.lock().replace(next) {
            self.stats.lock().add_time(ended.name, ended.start.elapsed());
        }
    }

    /// Reports a block of work, and fails if the job should stop.
    pub fn advance(&self, bytes: usize) -> Result<()> {
        self.done.fetch_add(bytes as u64, Relaxed);
        if let Some(callback) = &self.callback
            && let Some(Phase { name: phase, total, .. }) = &*self.phase.lock()
        {
            let done = self.done.load(Relaxed);
            callback(Progress { phase, done, total: total.map(|total| total.max(done)) });
        }
        self.proceed()
    }

    /// Estimates how many more bytes this phase will add to temporary space, if it goes on as it began. A merge
    /// adds none, since it frees as much as it writes.
    pub fn spills_to_come(&self) -> u64 {
        let phase = self.phase.lock().filter(|phase| phase.name != "merge");
        let Some(Phase { total: Some(total), spilled_before, .. }) = phase else { return 0 };
        let (done, spilled) = (self.done.load(Relaxed), self.bytes_spilled() - spilled_before);
        (spilled as f64 / done.max(1) as f64 * total.saturating_sub(done) as f64) as u64
    }

    /// Fails if the job should stop.
    pub fn proceed(&self) -> Result<()> {
        if self.cancel.is_cancelled() || self.abandoned.load(Relaxed) {
            return Err(Error::new(ErrorKind::Cancelled, "the job was cancelled"));
        }
        Ok(())
    }

    /// Makes every thread of the job stop, after one of them has failed.
    pub fn abandon(&self) {
        self.abandoned.store(true, Relaxed);
    }

    pub fn note_read(&self, bytes: usize) {
        self.bytes_read.fetch_add(bytes as u64, Relaxed);
    }

    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Relaxed)
    }

    pub fn note_spilled(&self, bytes: usize) {
        self.bytes_spilled.fetch_add(bytes as u64, Relaxed);
    }

    pub fn bytes_spilled(&self) -> u64 {
        self.bytes_spilled.load(Relaxed)
    }

    pub fn note_plan(&self, plan: &'static str, reason: impl Into<String>) {
        self.update_stats(|stats| (stats.plan, stats.reason) = (plan, reason.into()));
    }

    pub fn update_stats(&self, update: impl FnOnce(&mut Stats)) {
        update(&mut self.stats.lock());
    }

    pub fn stats(&self) -> Stats {
        let mut stats = self.stats.lock().clone();
        stats.bytes_read = self.bytes_read();
        stats.bytes_spilled = self.bytes_spilled();
        if let Some(current) = *self.phase.lock() {
            stats.add_time(current.name, current.start.elapsed());
        }
        stats
    }
}
