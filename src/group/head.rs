//! Moves the keys of the input's start out of a full table, so that a grouper can have its memory.

use std::sync::Arc;

use super::arena::Arena;
use super::grouper::Grouper;
use super::partitioned::{Dump, Routing, Spilling};
use crate::context::Context;
use crate::error::Result;
use crate::run::{RunSet, Value};

/// The keys of a table that has overflowed, in the form that the rest of the input will be spilled in.
pub enum SpilledHead<V> {
    Run(RunSet<V>),
    Dumped(Dump<V>, Arc<Routing>),
}

impl<V: Value> SpilledHead<V> {
    /// Spills `head` for a grouper that will take all of the budget but `reserved` bytes. `length` is the input's, if
    /// it is known.
    pub fn new(
        context: &Context,
        mut head: Arena<V>,
        reserved: usize,
        spilling: &Spilling,
        length: Option<u64>,
    ) -> Result<Self> {
        context.monitor.begin("spill", None);
        let memory = (context.budget.available() + head.size()).saturating_sub(reserved);
        let memory = Grouper::<V>::partitioner_memory(context, memory, spilling, length);
        if let Some(routing) = Routing::choose(context, spilling, &mut head, memory, length) {
            return Ok(Self::Dumped(
                Dump::of(context, &head, context.threads, |value| value)?,
                routing,
            ));
        }
        let mut run_set = RunSet::lasting(context);
        head.spill(context, &mut run_set)?;
        Ok(Self::Run(run_set))
    }
}
