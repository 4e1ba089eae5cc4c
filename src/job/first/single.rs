//! One key of the answer of `first`, and where it is.

use std::path::PathBuf;

use crate::job::key_bytes::KeyBytes;

/// A key that occurs exactly once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Single {
    pub(super) key: KeyBytes,
    pub(super) position: Option<Position>,
}

/// Where a record starts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// `None` for standard input or a reader.
    pub path: Option<PathBuf>,
    /// From 1.
    pub line: u64,
    /// In bytes of decoded text, from 0. A byte order mark is not counted.
    pub offset: u64,
}

impl Single {
    /// The key.
    pub fn key(&self) -> &KeyBytes {
        &self.key
    }

    /// Where it is, if [`First::positions`](super::First::positions) asked for that.
    pub fn position(&self) -> Option<&Position> {
        self.position.as_ref()
    }
}
