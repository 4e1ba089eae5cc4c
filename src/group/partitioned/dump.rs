//! The keys of a full arena, written out as they lie so that its memory can serve something else.

use std::sync::Arc;

use crate::context::Context;
use crate::error::Result;
use crate::group::arena::{Arena, ArenaEntry};
use crate::partition::{Partition, RoutedEntry, Scatter, ScatterShape};
use crate::run::{RunSet, Value};
use crate::store::spill::Spill;

pub struct Dump<V> {
    /// The keys in partitions that mean nothing, and only let threads share the reading.
    pub parts: Vec<Partition>,
    /// The keys that are too long for a partition.
    pub long: RunSet<V>,
}

impl<V: Value> Dump<V> {
    /// Returns the memory that it takes to write a dump of this many parts.
    pub fn memory(context: &Context, parts: usize) -> usize {
        ScatterShape::small(context, parts).memory()
    }

    /// Writes the entries of `arena` in `parts` parts, passing each value through `convert`.
    pub fn of<A: Value>(
        context: &Context,
        arena: &Arena<A>,
        parts: usize,
        convert: impl Fn(A) -> V,
    ) -> Result<Self> {
        let spill = Arc::new(Spill::new(&context.temp));
        let mut scatter = Scatter::new(context, ScatterShape::small(context, parts), &spill)?;
        let (text, mut long) = (arena.entries(), RunSet::new(context));
        let entries =
            ArenaEntry::<A>::all(text).zip((0..parts).cycle()).map(|(entry, partition)| {
                RoutedEntry {
                    partition,
                    text: &text[entry.key_offset()..],
                    length: entry.key.len(),
                    value: convert(entry.value),
                }
            });
        scatter.extend(context, entries, &mut long)?;
        context.monitor.proceed()?;
        Ok(Self { parts: scatter.finish()?, long })
    }
}
