//! Reads sorted [tagged](crate::key::tagged) entries key by key, while their reader fills a second sort.

use super::RunBuilder;
use crate::context::Context;
use crate::error::Result;
use crate::key::tagged::{self, KeyWatch, TaggedEntry};
use crate::order::EntryEncoder;
use crate::sys::{KIB, MIB};

/// The memory that a reader may take for itself.
const READER_MEMORY: usize = 64 * KIB;

/// One thread's share of the keys, which it turns into the entries of the second sort.
pub trait TaggedReader: Send {
    /// Takes the next entry, which `starts_key` unless the entry before has the same key.
    fn read(&mut self, entry: TaggedEntry, starts_key: bool, next: &mut RunBuilder) -> Result<()>;
}

/// The sizes that two sorts in a row are planned by.
pub struct Resort {
    /// The memory that the first sort and the second share.
    pub memory: usize,
    /// About how many bytes the entries of the second sort take, if that can be told.
    pub volume: Option<u64>,
}

impl Resort {
    /// Gives the entries of `builders` to as many of `readers` as there is memory for, and returns the builders that
    /// those have filled.
    pub fn run(
        self,
        context: &Context,
        encoder: &impl EntryEncoder,
        builders: Vec<RunBuilder>,
        readers: impl Iterator<Item = impl TaggedReader>,
    ) -> Result<Vec<RunBuilder>> {
        let longest = RunBuilder::totals(&builders).longest_record;
        // The merge must be able to read the two longest entries at once.
        let reserved = (self.memory / 2).min(self.memory.saturating_sub(2 * longest + MIB));
        let sorted = RunBuilder::finish_leaving(context, encoder, builders, reserved)?.sorted;
        let (available, merge_memory) = (context.budget.available(), sorted.shape().reader_memory);
        let memory = reserved.min(available.saturating_sub(merge_memory));
        // The builders lease part of their memory only when they spill, so the merge must not count on it.
        let merges = (available - memory).checked_div(merge_memory).unwrap_or(usize::MAX);
        let threads =
            (memory / 4 / (longest + READER_MEMORY)).min(merges).clamp(1, context.threads);
        let _readers = context.budget.lease(threads * READER_MEMORY)?;
        let memory = memory.saturating_sub(threads * (longest + READER_MEMORY + KIB));
        let mut workers = Vec::new();
        for (next, reader) in
            RunBuilder::several(context, threads, memory, self.volume)?.into_iter().zip(readers)
        {
            workers.push(ResortWorker { watch: KeyWatch::new(context, longest)?, reader, next });
        }
        sorted.begin("merge");
        sorted.visit_slices(Some(&|_| Some(tagged::PREFIX)), &mut workers, |worker, merge| {
            let ResortWorker { watch, reader, next } = worker;
            while let Some((entry, _)) = merge.next()? {
                let entry = TaggedEntry::parse(entry);
                reader.read(entry, watch.is_new(entry), next)?;
            }
            next.note_growth();
            Ok(())
        })?;
        Ok(workers.into_iter().map(|worker| worker.next).collect())
    }
}

#[repr(align(128))]
struct ResortWorker<R> {
    watch: KeyWatch,
    reader: R,
    next: RunBuilder,
}
