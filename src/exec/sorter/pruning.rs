//! Keeps an arena small when only the first entries of the order are wanted.
//!
//! At about twice the [limit](EntryEncoder::limit) the arena drops all later entries, and the last that stays becomes a
//! cutoff, which rejects most of those that are still to come.

use crate::group::Arena;
use crate::order::EntryEncoder;

/// The most bytes of an entry that the cutoff holds.
const LONGEST_CUTOFF: usize = 1024;
/// An arena gains at least this many entries between two prunings, so that a small limit does not prune too often.
const LEAST_SLACK: usize = 1024;

#[derive(Default)]
pub struct Pruner {
    /// No entry from this one on is within the limit.
    cutoff: Option<Vec<u8>>,
    /// The number of entries that the last pruning has left.
    kept: usize,
    /// Scratch for the start of an entry, once there is a cutoff.
    start: Vec<u8>,
}

impl Pruner {
    /// Whether no entry that starts with `start` can be within the limit.
    #[inline(always)]
    pub fn rejects(&self, start: &[u8]) -> bool {
        let Some(cutoff) = &self.cutoff else { return false };
        match start.first_chunk().zip(cutoff.first_chunk()) {
            Some((&ours, &its)) if ours != its => {
                u64::from_be_bytes(ours) > u64::from_be_bytes(its)
            }
            _ => *start >= **cutoff,
        }
    }

    /// Returns whether the line `text[..length]` is known to be beyond the limit, and if so whether it may be misread.
    #[inline(always)]
    pub fn rejects_line(
        &mut self,
        encoder: &impl EntryEncoder,
        text: &[u8],
        length: usize,
    ) -> (bool, bool) {
        if encoder.is_plain() || self.cutoff.is_none() {
            return (self.rejects(&text[..length]), false);
        }
        let (length, may_misread) = encoder.encode_start(text, length, &mut self.start);
        (self.rejects(&self.start[..length]), may_misread)
    }

    #[inline(always)]
    pub fn is_due(&self, arena: &Arena<()>, limit: u64) -> bool {
        arena.count().saturating_sub(LEAST_SLACK) as u64 / 2 >= limit.max(self.kept as u64).max(1)
    }

    /// Drops the entries of `arena` that are beyond the limit of `encoder`, or that it would not print.
    pub fn prune(&mut self, arena: &mut Arena<()>, encoder: &impl EntryEncoder) {
        let (limit, mut place) = (encoder.limit().unwrap_or(u64::MAX).max(1), 0);
        let mut last = None;
        self.start.resize(LONGEST_CUTOFF, 0);
        arena.sort();
        arena.retain_sorted(|entry, previous| {
            let scope = encoder.scope(entry);
            if previous.is_some_and(|previous| encoder.scope(previous) != scope) {
                place = 0;
            }
            let is_repeat = |previous: &[u8]| {
                encoder.is_unique() && group_of(encoder, previous) == group_of(encoder, entry)
            };
            if previous.is_some_and(is_repeat) {
                return false;
            }
            place += 1;
            if place == limit && scope.is_empty() {
                last = cutoff_after(entry);
            }
            place <= limit
        });
        (self.cutoff, self.kept) = (last.or(self.cutoff.take()), arena.count());
    }
}

fn group_of<'e>(encoder: &impl EntryEncoder, entry: &'e [u8]) -> &'e [u8] {
    encoder.group_length(entry).map_or(entry, |length| &entry[..length])
}

/// Returns `entry`, or if that is long a short string above it, unless there is none.
fn cutoff_after(entry: &[u8]) -> Option<Vec<u8>> {
    if entry.len() <= LONGEST_CUTOFF {
        return Some(entry.to_vec());
    }
    let last = entry[..LONGEST_CUTOFF].iter().rposition(|&byte| byte < u8::MAX)?;
    Some([&entry[..last], &[entry[last] + 1]].concat())
}
