//! The second half of a sort, which merges entries and turns them back into lines. The lines are written as text on all
//! threads, or read one by one.

use std::io::Write;

use super::SortedEntries;
use crate::context::Context;
use crate::error::Result;
use crate::order::EntryEncoder;
use crate::run::{GroupLength, Merge};
use crate::sys::memory::budget::Lease;

impl SortedEntries {
    /// Gives `output` all lines in pieces, each line with `terminator` after it.
    pub fn write(
        self,
        context: &Context,
        encoder: &impl EntryEncoder,
        terminator: u8,
        mut output: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        self.sorted.begin("merge");
        // Runs on disk report progress as they are read. Without any, the output has to report it.
        let is_in_memory = self.sorted.shape().stored_bytes == 0;
        let output = |text: &[u8]| {
            output(text)?;
            if is_in_memory { context.monitor.advance(text.len()) } else { Ok(()) }
        };
        let group_length = |entry: &[u8]| encoder.group_length(entry);
        let groups = encoder.has_groups().then_some(&group_length as GroupLength);
        self.sorted.write_groups(groups, output, |out, entry, count| {
            for _ in 0..if encoder.is_unique() { 1 } else { count } {
                if encoder.is_plain() {
                    out.write_all(entry)
                } else {
                    encoder.write_line(out, entry)
                }?;
                out.write_all(&[terminator])?;
            }
            Ok(())
        })
    }

    pub fn into_records<E>(self, context: &Context, encoder: E) -> Result<SortedLines<E>> {
        self.sorted.begin("merge");
        let _lease = context.budget.lease(self.longest_line)?;
        Ok(SortedLines { merge: Some(self.sorted.into_merge()?), encoder, repeats: 0, _lease })
    }
}

/// Reads the sorted lines one by one. The iterator ends after an error.
pub struct SortedLines<E> {
    /// The merge of the entries. It is `None` after the last line or an error.
    merge: Option<Merge<u64>>,
    encoder: E,
    /// How many more times the merge's current entry is to be returned.
    repeats: u64,
    /// The memory for the record that the caller holds.
    _lease: Lease,
}

impl<E: EntryEncoder> SortedLines<E> {
    fn next_record(&mut self) -> Result<Option<Vec<u8>>> {
        let Some(merge) = &mut self.merge else { return Ok(None) };
        if self.repeats == 0 {
            let next = merge.next_group(Some(&|entry| self.encoder.group_length(entry)))?;
            let Some((_, count)) = next else { return Ok(None) };
            self.repeats = if self.encoder.is_unique() { 1 } else { count };
        }
        self.repeats -= 1;
        let mut record = Vec::with_capacity(merge.key().len());
        self.encoder.write_line(&mut record, merge.key()).expect("a vector takes every write");
        Ok(Some(record))
    }
}

impl<E: EntryEncoder> Iterator for SortedLines<E> {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.next_record().transpose();
        if !matches!(next, Some(Ok(_))) {
            self.merge = None;
        }
        next
    }
}
