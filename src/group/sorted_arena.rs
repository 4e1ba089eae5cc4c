//! Reads a sorted arena as a run is read.

use std::sync::Arc;

use super::Arena;
use crate::error::Result;
use crate::run::bytes::common_prefix;
use crate::run::index::Fence;
use crate::run::{Cursor, Sequence, Shape, Step, Value};
use crate::system::context::Context;

const ENTRIES_PER_FENCE: usize = 64;

impl<V: Value> Arena<V> {
    /// Straight after [`Self::sort`], and only if no two keys are equal.
    pub fn into_sequence(self) -> Arc<dyn Sequence<V>> {
        Arc::new(SortedArena { arena: Arc::new(self), taken: 0 })
    }
}

struct SortedArena<V> {
    arena: Arc<Arena<V>>,
    taken: usize,
}

impl<V: Value> Sequence<V> for SortedArena<V> {
    fn shape(&self) -> Shape {
        let (entries, key_bytes) = (self.arena.count() as u64, self.arena.key_bytes() as u64);
        let fences = entries.div_ceil(ENTRIES_PER_FENCE as u64);
        Shape { entries, key_bytes, fences, ..Shape::default() }
    }

    fn fence(&self, number: u64) -> Result<Fence> {
        Ok(Fence::new(0, &[self.arena.sorted(number as usize * ENTRIES_PER_FENCE).key]))
    }

    fn open(&self, _: &Context) -> Result<Box<dyn Cursor<V>>> {
        Ok(Box::new(Self { arena: self.arena.clone(), taken: 0 }))
    }
}

impl<V: Value> Cursor<V> for SortedArena<V> {
    fn advance(&mut self) -> Result<Option<Step<'_, V>>> {
        if self.taken == self.arena.count() {
            return Ok(None);
        }
        let next = self.arena.sorted(self.taken);
        let shared = if self.taken == 0 { 0 } else { common_prefix(self.key(), next.key) };
        self.taken += 1;
        Ok(Some(Step::new(next.key, shared, next.value)))
    }

    fn seek(&mut self, target: &[u8]) -> Result<Option<V>> {
        self.taken = self.arena.rank_of(target);
        Ok(self.advance()?.map(|step| step.value))
    }

    fn key(&self) -> &[u8] {
        self.arena.sorted(self.taken - 1).key
    }
}
