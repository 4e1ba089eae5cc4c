//! A small table in which one thread combines its frequent keys, with no lock, before they go anywhere else.
//!
//! Frequent keys tend to come early, so a full table keeps its keys and passes the others on. Once it combines too few,
//! it is emptied, and keys bypass it for a while.

use super::arena::ArenaEntry;
use super::table::{HashTable, TableItem};
use crate::context::Context;
use crate::error::Result;
use crate::run::Value;
use crate::sys::MIB;

/// When a full table has combined too few keys, this many times as many keys as it held then bypass it.
const BYPASS_FACTOR: usize = 64;
/// A look-up pays if it combines one key in this many.
const KEYS_PER_HIT: usize = 3;
/// The number of entries that a flush passes on at a time.
const FLUSH_BATCH: usize = 1024;

/// A function that takes the keys that leave a front table, or that bypass it.
pub type PassOn<'a, V> = &'a mut dyn FnMut(&[u8], &[TableItem<V>]) -> Result<()>;

pub struct FrontTable<V> {
    table: HashTable<V>,
    /// The number of keys that are still to bypass the table.
    bypass: usize,
    /// What the table has done since it was last judged, or `None` while it has room.
    trial: Option<FrontTrial>,
    others: Vec<TableItem<V>>,
}

#[derive(Default)]
struct FrontTrial {
    keys: usize,
    misses: usize,
    /// Whether the table has passed a trial, so that a failure means that the input has changed.
    has_paid: bool,
}

impl<V: Value> FrontTable<V> {
    /// Returns the bytes for the front table of a thread that has `memory` for its keys. A larger table would leave the
    /// cache, and be no faster than what lies behind it.
    pub fn memory(memory: usize) -> usize {
        (memory / 8).min(16 * MIB)
    }

    pub fn new(context: &Context, memory: usize) -> Result<Self> {
        Ok(Self {
            table: HashTable::new(context, memory)?,
            bypass: 0,
            trial: None,
            others: Vec::new(),
        })
    }

    /// Whether the next items are passed on as they are, so that this table needs no hashes of them.
    pub fn is_bypassed(&self) -> bool {
        self.bypass > 0
    }

    pub fn add(&mut self, text: &[u8], items: &[TableItem<V>], pass_on: PassOn<V>) -> Result<()> {
        if self.is_bypassed() {
            self.bypass = self.bypass.saturating_sub(items.len());
            return pass_on(text, items);
        }
        let Some(trial) = &mut self.trial else {
            let rest = self.table.probe(text, items, |_| ());
            self.trial = (!rest.is_empty()).then(FrontTrial::default);
            return if rest.is_empty() { Ok(()) } else { pass_on(text, rest) };
        };
        self.table.combine_known(text, items, &mut self.others);
        if !self.others.is_empty() {
            pass_on(text, &self.others)?;
        }
        (trial.keys, trial.misses) = (trial.keys + items.len(), trial.misses + self.others.len());
        let size = self.table.arena().count();
        if trial.keys < size {
            Ok(())
        } else if KEYS_PER_HIT * (trial.keys - trial.misses) >= trial.keys {
            *trial = FrontTrial { has_paid: true, ..FrontTrial::default() };
            Ok(())
        } else {
            self.bypass = if trial.has_paid { 0 } else { BYPASS_FACTOR * size };
            self.flush(pass_on)
        }
    }

    pub fn flush(&mut self, pass_on: PassOn<V>) -> Result<()> {
        let (text, mut items) = (self.table.arena().entries(), Vec::new());
        let mut entries = ArenaEntry::<V>::all(text).map(|entry| TableItem {
            start: entry.key_offset() as u32,
            length: entry.key.len() as u32,
            hash: entry.hash,
            value: entry.value,
        });
        loop {
            items.clear();
            items.extend(entries.by_ref().take(FLUSH_BATCH));
            if items.is_empty() {
                break;
            }
            pass_on(text, &items)?;
        }
        drop(entries);
        self.table.clear();
        self.trial = None;
        Ok(())
    }
}
