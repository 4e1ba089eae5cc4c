//! What the threads of a grouper share once its keys go to partitions.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Partitions;
use super::dump::Dump;
use super::partitioner::Partitioner;
use super::routing::Routing;
use crate::context::Context;
use crate::error::Result;
use crate::partition::Partition;
use crate::run::{RunSet, Value};

pub struct Overflow<V> {
    /// The dumped keys that are not in a partitioner yet.
    dumped: Mutex<Vec<Partition>>,
    /// The runs of the dumped keys that are too long for a partition.
    long: Mutex<Vec<RunSet<V>>>,
    /// The partitioners that no thread holds. A later pass goes on with them, so that it adds no stripes.
    idle: Mutex<Vec<Partitioner<V>>>,
}

impl<V: Value> Overflow<V> {
    pub fn new() -> Self {
        Self { dumped: Mutex::default(), long: Mutex::default(), idle: Mutex::default() }
    }

    pub fn add(&self, dump: Dump<V>) {
        self.dumped.lock().extend(dump.parts);
        self.long.lock().push(dump.long);
    }

    /// Returns a partitioner for one thread, once that has taken in every dump that no other thread has.
    pub fn partitioner(&self, context: &Context, routing: &Arc<Routing>) -> Result<Partitioner<V>> {
        let idle = self.idle.lock().pop();
        let mut partitioner =
            idle.map_or_else(|| Partitioner::new(context, routing.clone()), Ok)?;
        let next_dump = || self.dumped.lock().pop();
        while let Some(dumped) = next_dump() {
            partitioner.absorb(context, dumped)?;
        }
        Ok(partitioner)
    }

    pub fn put_back(&self, partitioner: Partitioner<V>) {
        self.idle.lock().push(partitioner);
    }

    /// Returns the partitions, and the runs of the keys that were too long. Every partitioner must have been put back.
    pub fn finish(
        self,
        context: &Context,
        routing: Arc<Routing>,
    ) -> Result<(Partitions, Vec<RunSet<V>>)> {
        let (partitions, mut long) = Partitions::finish(context, routing, self.idle.into_inner())?;
        long.extend(self.long.into_inner());
        Ok((partitions, long))
    }
}
