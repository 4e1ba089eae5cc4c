//! Reads a sorted arena like a run: each key once, with the length that it shares with the previous key.

use std::sync::Arc;

use super::arena::{Arena, ArenaEntry};
use crate::context::Context;
use crate::error::Result;
use crate::run::bytes::common_prefix;
use crate::run::index::Fence;
use crate::run::{Cursor, CursorEntry, Sequence, SequenceStats, Value};

const ENTRIES_PER_FENCE: usize = 64;

/// The rank of the next entry, and the length that its key shares with the last key returned.
#[derive(Default)]
pub(super) struct ArenaCursor {
    rank: usize,
    shared: usize,
}

impl ArenaCursor {
    /// Returns the next entry, the length that it shares with the previous key, and the combined value of its equals.
    #[inline(always)]
    pub fn next<'a, V: Value, W: Value>(
        &mut self,
        arena: &'a Arena<V>,
        convert: impl Fn(V) -> W,
        group_length: impl Fn(&[u8]) -> Option<usize>,
    ) -> Option<(ArenaEntry<'a, V>, usize, W)> {
        let entry = (self.rank < arena.count()).then(|| arena.ranked(self.rank))?;
        let (shared, mut value, group) =
            (self.shared, convert(entry.value), group_length(entry.key));
        loop {
            self.rank += 1;
            if self.rank == arena.count() {
                break;
            }
            let next = arena.sorted(self.rank);
            self.shared = common_prefix(entry.key, next.key);
            if self.shared < group.unwrap_or(next.key.len()) {
                break;
            }
            value.combine(convert(next.value));
        }
        Some((entry, shared, value))
    }
}

impl<V: Value> Arena<V> {
    /// Turns the arena into a sequence that a merge can read. Valid only straight after [`Self::sort`].
    pub fn into_sequence<W: Value>(
        self,
        convert: impl Fn(V) -> W + Copy + Send + Sync + 'static,
    ) -> Arc<dyn Sequence<W>> {
        Arc::new(SortedArena {
            arena: Arc::new(self),
            convert,
            walk: ArenaCursor::default(),
            key: 0..0,
        })
    }
}

struct SortedArena<V, F> {
    arena: Arc<Arena<V>>,
    convert: F,
    walk: ArenaCursor,
    /// The range of the current key in the arena's entries.
    key: std::ops::Range<usize>,
}

impl<V: Value, W: Value, F: Fn(V) -> W + Copy + Send + Sync + 'static> Sequence<W>
    for SortedArena<V, F>
{
    fn shape(&self) -> SequenceStats {
        let (entries, key_bytes) = (self.arena.count() as u64, self.arena.key_bytes() as u64);
        let fences = entries.div_ceil(ENTRIES_PER_FENCE as u64);
        SequenceStats { entries, key_bytes, fences, ..SequenceStats::default() }
    }

    fn fence(&self, number: u64) -> Result<Fence> {
        Ok(Fence::new(0, &[self.arena.ranked(number as usize * ENTRIES_PER_FENCE).key]))
    }

    fn open(&self, _: &Context) -> Result<Box<dyn Cursor<W>>> {
        let (arena, convert) = (self.arena.clone(), self.convert);
        Ok(Box::new(Self { arena, convert, walk: ArenaCursor::default(), key: 0..0 }))
    }
}

impl<V: Value, W: Value, F: Fn(V) -> W + Copy + Send + Sync> Cursor<W> for SortedArena<V, F> {
    fn advance(&mut self) -> Result<Option<CursorEntry<'_, W>>> {
        Ok(self.walk.next(&self.arena, self.convert, |_| None).map(|(entry, shared, value)| {
            self.key = entry.key_offset()..entry.key_offset() + entry.key.len();
            CursorEntry::new(entry.key, shared, value)
        }))
    }

    fn seek(&mut self, target: &[u8]) -> Result<Option<W>> {
        self.walk = ArenaCursor { rank: self.arena.rank_of(target), shared: 0 };
        Ok(self.advance()?.map(|step| step.value))
    }

    fn key(&self) -> &[u8] {
        &self.arena.entries()[self.key.clone()]
    }
}
