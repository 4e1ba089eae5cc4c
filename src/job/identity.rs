//! The words by which a checkpoint knows its job.
//!
//! Each spec destructures itself without `..` to make its identity, under `deny(unused_variables)`. So a new field does
//! not compile until it is among the words, or is named and ignored with a reason.

use std::fmt::Display;

use crate::key::Key;

/// All the options that an answer depends on. Checkpoints store these words, so their spelling and order are fixed.
pub struct JobIdentity(Vec<String>);

impl JobIdentity {
    pub fn of(command: &str) -> Self {
        Self(vec![command.into()])
    }

    pub fn switch(self, flag: &str, is_set: bool) -> Self {
        self.and(is_set.then(|| flag.into()))
    }

    pub fn values(self, flag: &str, values: impl IntoIterator<Item: Display>) -> Self {
        self.and(values.into_iter().map(|value| format!("{flag}={value}")))
    }

    pub fn and(mut self, more: impl IntoIterator<Item = String>) -> Self {
        self.0.extend(more);
        self
    }

    /// Adds the options of `key`. `--sum` comes before the others, because stored checkpoints have it there.
    pub fn key(self, key: &Key) -> Self {
        let mut key = key.clone();
        self.values("--sum", key.sum.take()).and(key.all_options())
    }

    pub fn into_words(self) -> Vec<String> {
        self.0
    }
}
