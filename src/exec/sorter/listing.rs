//! The second half of a sort, which merges entries and turns them back into lines. The lines are written as text on all
//! threads, or read one by one.

use std::io::Write;

use super::SortedEntries;
use crate::context::Context;
use crate::error::Result;
use crate::order::EntryEncoder;
use crate::run::{GroupLength, Merge, MergeInputs, SliceWriter};
use crate::sys::memory::budget::Lease;
use crate::sys::memory::pages::Pages;
use crate::sys::thread::turns::{Output, Turns};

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
        if let Some(limit) = encoder.limit() {
            let (entries, turns) = (
                LineEntries::new(self.sorted, limit)?,
                Turns::new(&context.monitor, &mut output as Output),
            );
            let buffer = Pages::new(&context.budget, MergeInputs::<u64>::WRITER_MEMORY)?;
            return entries.write(encoder, terminator, SliceWriter::new(buffer, &turns));
        }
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

    pub fn into_records<E: EntryEncoder>(
        self,
        context: &Context,
        encoder: E,
    ) -> Result<SortedLines<E>> {
        self.sorted.begin("merge");
        let _lease = context.budget.lease(self.longest_line)?;
        let entries = LineEntries::new(self.sorted, encoder.limit().unwrap_or(u64::MAX))?;
        Ok(SortedLines { entries: Some(entries), encoder, _lease })
    }
}

/// Reads the entry of each line that is wanted, on one thread.
struct LineEntries {
    merge: Merge<u64>,
    /// How many more times the merge's current entry is to be returned.
    repeats: u64,
    /// How many more lines are within the limit.
    left: u64,
}

impl LineEntries {
    fn new(sorted: MergeInputs<u64>, limit: u64) -> Result<Self> {
        Ok(Self { merge: sorted.into_merge()?, repeats: 0, left: limit })
    }

    fn next(&mut self, encoder: &impl EntryEncoder) -> Result<Option<&[u8]>> {
        if self.left == 0 {
            return Ok(None);
        }
        if self.repeats == 0 {
            let next = self.merge.next_group(Some(&|entry| encoder.group_length(entry)))?;
            let Some((_, count)) = next else { return Ok(None) };
            self.repeats = if encoder.is_unique() { 1 } else { count };
        }
        (self.repeats, self.left) = (self.repeats - 1, self.left - 1);
        Ok(Some(self.merge.key()))
    }

    fn write(
        mut self,
        encoder: &impl EntryEncoder,
        terminator: u8,
        mut writer: SliceWriter,
    ) -> Result<()> {
        while let Some(entry) = self.next(encoder)? {
            writer.write_row(|out| {
                encoder.write_line(out, entry)?;
                out.write_all(&[terminator])
            })?;
        }
        writer.finish()
    }
}

/// Reads the sorted lines one by one. The iterator ends after an error.
pub struct SortedLines<E> {
    /// The remaining entries, or `None` after the last line or an error.
    entries: Option<LineEntries>,
    encoder: E,
    /// The memory for the record that the caller holds.
    _lease: Lease,
}

impl<E: EntryEncoder> Iterator for SortedLines<E> {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        let line = |entry: &[u8]| {
            let mut record = Vec::with_capacity(entry.len());
            self.encoder.write_line(&mut record, entry).expect("a vector takes every write");
            record
        };
        let next = self.entries.as_mut()?.next(&self.encoder).map(|it| it.map(line)).transpose();
        if !matches!(next, Some(Ok(_))) {
            self.entries = None;
        }
        next
    }
}
