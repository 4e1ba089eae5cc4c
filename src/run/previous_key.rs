//! What a writer remembers of a key, so that the next one can share its start.

use super::bytes::common_prefix;
use crate::sys::KIB;

/// No more is remembered, so that a writer's memory does not depend on its keys.
const LONGEST_SHARED: usize = 4 * KIB;

#[derive(Default)]
pub struct PreviousKey(Vec<u8>);

impl PreviousKey {
    pub const MEMORY: usize = LONGEST_SHARED;

    /// Remembers `key`, and returns how much of the last one it shares.
    #[inline]
    pub fn replace(&mut self, key: &[u8]) -> usize {
        let shared = common_prefix(&self.0, key);
        self.0.truncate(shared);
        self.0.extend_from_slice(&key[shared..key.len().min(LONGEST_SHARED)]);
        shared
    }
}
