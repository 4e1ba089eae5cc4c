//! What a job has done, for `--stats`.

use std::time::Duration;

#[derive(Clone, Debug, Default)]
pub struct Stats {
    pub plan: &'static str,
    pub reason: String,
    pub records: u64,
    /// The records without a key.
    pub skipped: u64,
    pub passes: u32,
    pub bytes_read: u64,
    pub bytes_spilled: u64,
    pub phases: Vec<(&'static str, Duration)>,
}

impl Stats {
    pub(super) fn add_time(&mut self, phase: &'static str, time: Duration) {
        match self.phases.last_mut() {
            Some((last, sum)) if *last == phase => *sum += time,
            _ => self.phases.push((phase, time)),
        }
    }
}
