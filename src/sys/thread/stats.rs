//! What a job has done, for `--stats`.

use std::ops::AddAssign;
use std::time::Duration;

#[derive(Clone, Debug, Default)]
pub struct Stats {
    pub plan: &'static str,
    pub reason: String,
    pub records: u64,
    /// The number of records without a key.
    pub skipped: u64,
    /// The number of records that `--match`, `--exclude` and `--where` have dropped.
    pub filtered: u64,
    /// The numbers of printed and removed records, for a job that chooses which records to print, such as `dedup`.
    pub picked: Option<FilterCounts>,
    /// The seed of a shuffle.
    pub seed: Option<u64>,
    pub passes: u32,
    pub bytes_read: u64,
    pub bytes_spilled: u64,
    pub phases: Vec<(&'static str, Duration)>,
}

/// What became of the records that passed the filters.
#[derive(Clone, Copy, Debug, Default)]
pub struct FilterCounts {
    pub printed: u64,
    pub removed: u64,
}

impl AddAssign for FilterCounts {
    fn add_assign(&mut self, more: Self) {
        self.printed += more.printed;
        self.removed += more.removed;
    }
}

impl Stats {
    pub(super) fn add_time(&mut self, phase: &'static str, time: Duration) {
        match self.phases.last_mut() {
            Some((last, sum)) if *last == phase => *sum += time,
            _ => self.phases.push((phase, time)),
        }
    }
}
