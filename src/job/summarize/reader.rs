//! Reads merged entries group by group.

use std::sync::Arc;

use super::entry::{EntryKeys, FIRST_STREAM};
use crate::agg::summary::{GroupSummary, SummaryLayout};
use crate::error::{Error, ErrorKind, Result};
use crate::key::compound::SEPARATOR;
use crate::run::Merge;

/// What is read from the entries.
#[derive(Clone)]
pub struct GroupQuery {
    pub layout: Arc<SummaryLayout>,
    pub keys: EntryKeys,
    pub min_count: u64,
    /// An upper bound on the length of a key.
    pub longest: usize,
    /// The most records of one key that have no state.
    pub most_uncounted: u64,
}

/// Reads the groups of one merge, or of one slice.
pub struct GroupReader {
    pub keys: EntryKeys,
    min_count: u64,
    /// The key of the last group, as its entries have it.
    pub key: Vec<u8>,
    pub summary: GroupSummary,
    /// How many groups have been read, including those with too few records.
    pub groups: u64,
    next: NextEntry,
}

#[derive(Clone, Copy)]
enum NextEntry {
    Unread,
    /// The merge stands at the first entry of the next group, which occurs this often.
    Held(u64),
    Ended,
}

impl GroupReader {
    pub fn new(query: &GroupQuery) -> Self {
        let (summary, min_count) =
            (GroupSummary::new(&query.layout, query.most_uncounted), query.min_count);
        Self {
            keys: query.keys,
            min_count,
            key: Vec::new(),
            summary,
            groups: 0,
            next: NextEntry::Unread,
        }
    }

    /// Reads the next group that has enough records, and returns whether there is one.
    pub fn advance(&mut self, merge: &mut Merge<u64>) -> Result<bool> {
        if let NextEntry::Unread = self.next {
            self.next = merge.next()?.map_or(NextEntry::Ended, |(_, times)| NextEntry::Held(times));
        }
        while let NextEntry::Held(times) = self.next {
            self.read_group(merge, times)?;
            self.summary.finish().ok_or_else(damaged)?;
            self.groups += 1;
            if self.summary.records().is_none_or(|records| records >= self.min_count) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn read_group(&mut self, merge: &mut Merge<u64>, mut times: u64) -> Result<()> {
        let mut entry = merge.key();
        let length = self.keys.group_length(entry).ok_or_else(damaged)? - 1;
        entry[..length].clone_into(&mut self.key);
        self.summary.clear();
        loop {
            let added = match entry[length..] {
                [_, tag @ FIRST_STREAM..=u8::MAX, ref value @ ..] => {
                    self.summary.add_value((tag - FIRST_STREAM).into(), value, times)
                }
                [_, _, ref state @ ..] => self.summary.add_state(state, times),
                _ => None,
            };
            added.ok_or_else(damaged)?;
            let Some(next) = merge.next()? else {
                self.next = NextEntry::Ended;
                return Ok(());
            };
            (entry, times) = next;
            if entry.get(length) != Some(&SEPARATOR) || entry[..length] != self.key {
                self.next = NextEntry::Held(times);
                return Ok(());
            }
        }
    }
}

#[cold]
fn damaged() -> Error {
    let message =
        "cannot finish the summary: its saved work is damaged; empty the checkpoint, and run again";
    Error::new(ErrorKind::Corrupt, message)
}
