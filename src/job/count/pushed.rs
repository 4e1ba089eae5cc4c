//! Counts keys that a program pushes one at a time.

use super::listing::{Rows, rows_by_key};
use crate::agg::Bounds;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::format::PADDING;
use crate::group::{Grouper, LocalAggregator, Spilling};
use crate::input::refuse_pushed;
use crate::key::{HashedKey, Hasher};
use crate::sys::KIB;

const BATCH_KEYS: usize = 1024;
const BATCH_BYTES: usize = 64 * KIB;

/// Gathers pushed keys into batches, and counts them in a grouper.
pub struct PushedKeys {
    context: Context,
    hasher: Hasher,
    grouper: Grouper<u64>,
    /// The local aggregator. It is `None` after a failure that lost keys.
    local: Option<LocalAggregator<u64>>,
    /// The bytes of the keys that wait for a whole batch. The tables take a batch much faster than single keys.
    text: Vec<u8>,
    keys: Vec<HashedKey>,
    pub records: u64,
}

impl PushedKeys {
    pub fn new(context: Context) -> Result<Self> {
        // One record's worth of memory stays free for the copy of a key that the caller gets.
        let memory = context.budget.available() - context.record_limit;
        let grouper = Grouper::new(&context, memory, Spilling::ByRange, None)?;
        Ok(Self {
            hasher: Hasher::new(&context.tuning),
            local: Some(grouper.local()?),
            grouper,
            text: Vec::with_capacity(BATCH_BYTES + PADDING),
            keys: Vec::with_capacity(BATCH_KEYS),
            records: 0,
            context,
        })
    }

    pub fn push(&mut self, key: &[u8]) -> Result<()> {
        if key.len() > self.context.record_limit {
            return Err(refuse_pushed(&self.context, "count a key", key));
        }
        if self.keys.len() == BATCH_KEYS
            || self.text.len() + key.len() > BATCH_BYTES
            || self.local.is_none()
        {
            self.flush()?;
        }
        self.records += 1;
        let (start, length) = (self.text.len() as u32, key.len() as u32);
        if key.len() > BATCH_BYTES {
            let hashed = HashedKey { start, length, hash: self.hasher.hash(key) };
            return feed(&mut self.local, &self.grouper, key, &[hashed]);
        }
        self.text.extend_from_slice(key);
        self.keys.push(HashedKey { start, length, hash: 0 });
        Ok(())
    }

    pub fn finish(mut self) -> Result<Box<dyn Rows>> {
        self.flush()?;
        let Self { context, grouper, local, .. } = self;
        local.ok_or_else(earlier_failure)?.flush(&grouper)?;
        rows_by_key(&context, grouper.finish()?, Bounds::ALL)
    }

    fn flush(&mut self) -> Result<()> {
        self.text.resize(self.text.len() + PADDING, 0);
        self.hasher.hash_all(&self.text, &mut self.keys);
        let outcome = feed(&mut self.local, &self.grouper, &self.text, &self.keys);
        self.text.clear();
        self.keys.clear();
        outcome?;
        self.context.monitor.proceed().inspect_err(|_| self.local = None)
    }
}

fn feed(
    slot: &mut Option<LocalAggregator<u64>>,
    grouper: &Grouper<u64>,
    text: &[u8],
    keys: &[HashedKey],
) -> Result<()> {
    let local = slot.as_mut().ok_or_else(earlier_failure)?;
    local.add(grouper, text, keys, |_, _| 1).inspect_err(|_| *slot = None)
}

fn earlier_failure() -> Error {
    Error::new(
        ErrorKind::Invalid,
        "cannot count on: an earlier error lost keys; start a new counter",
    )
}
