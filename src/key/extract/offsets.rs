//! Watches the UTC offsets of the times that put records into buckets or ranges, in a job without a zone of its own.

use crate::time::written_offset;

/// The length of ` +0100` and of `+01:00`.
const ZONE_LENGTH: usize = 6;
const QUARTER_HOUR: i32 = 15 * 60;

#[derive(Clone, Copy)]
pub struct OffsetWatch {
    pub slot: usize,
    /// The test that reads the time, if the key does not. The records that it drops are watched too.
    pub test: Option<u32>,
    /// The [`ending`] of the latest time. Most records have the offset of the one before.
    latest: u64,
    latest_offset: Option<i8>,
}

impl OffsetWatch {
    pub fn new(slot: usize, test: Option<u32>) -> Self {
        Self { slot, test, latest: 0, latest_offset: None }
    }

    /// Whether `time` surely has the offset that [`Self::quarter_hours`] returned last.
    #[inline(always)]
    pub fn is_like_latest(&self, time: &[u8]) -> bool {
        ending(time) == self.latest
    }

    /// Returns how many quarters of an hour `time` is ahead of UTC, if it has an offset.
    #[inline(always)]
    pub fn quarter_hours(&mut self, time: &[u8]) -> Option<i8> {
        if !self.is_like_latest(time) {
            self.latest = ending(time);
            self.latest_offset = written_offset(time).map(|seconds| (seconds / QUARTER_HOUR) as i8);
        }
        self.latest_offset
    }
}

/// Returns the last bytes of `time` and its length in one word, or 0 if it is too short to be a time.
#[inline(always)]
fn ending(time: &[u8]) -> u64 {
    let with_length = |&last: &[u8; 8]| {
        u64::from_be_bytes(last) << (8 * (8 - ZONE_LENGTH)) | u64::from(time.len() as u16)
    };
    time.last_chunk().map_or(0, with_length)
}
