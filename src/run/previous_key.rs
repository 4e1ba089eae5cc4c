//! A writer's copy of the previous key, with which the next key can share a prefix.

use super::bytes::common_prefix;
use crate::sys::KIB;

/// The most bytes of a key that are remembered, so that a writer's memory does not depend on its keys.
const LONGEST_SHARED: usize = 4 * KIB;

#[derive(Default)]
pub struct PreviousKey(Vec<u8>);

impl PreviousKey {
    pub const MEMORY: usize = LONGEST_SHARED;

    /// Remembers `key`, and returns how many leading bytes it shares with the remembered part of the previous key.
    #[inline]
    pub fn replace(&mut self, key: &[u8]) -> usize {
        let shared = common_prefix(&self.0, key);
        self.0.truncate(shared);
        self.0.extend_from_slice(&key[shared..key.len().min(LONGEST_SHARED)]);
        shared
    }
}
