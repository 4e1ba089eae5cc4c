//! A key with a tag and a payload after it, as one string of bytes.
//!
//! ```text
//! entry = hash:u32  length:u32  key  tag:u64  payload
//! ```
//!
//! In byte order the entries of a key lie together, by ascending tag. The hash spreads any keys evenly over range
//! partitions, and decides nearly every comparison.

use super::HashedKey;
use crate::context::Context;
use crate::error::Result;
use crate::sys::memory::pages::Pages;

/// The bytes of the hash and the length. The entries that share them are read by one thread.
pub const PREFIX: usize = size_of::<u64>();
pub const TAG: usize = size_of::<u64>();

/// Returns the bytes that come before `key` in its entries.
#[inline(always)]
pub fn prefix(key: &HashedKey) -> [u8; PREFIX] {
    (key.hash >> u32::BITS << u32::BITS | u64::from(key.length)).to_be_bytes()
}

#[derive(Clone, Copy)]
pub struct TaggedEntry<'a> {
    /// The prefix and the key.
    pub keyed: &'a [u8],
    pub tag: u64,
    pub payload: &'a [u8],
}

impl<'a> TaggedEntry<'a> {
    #[inline(always)]
    pub fn parse(entry: &'a [u8]) -> Self {
        let prefix = u64::from_be_bytes(*entry.first_chunk().expect("an entry has its prefix"));
        let (keyed, rest) = entry.split_at(PREFIX + prefix as u32 as usize);
        let (tag, payload) = rest.split_first_chunk().expect("an entry has its tag");
        Self { keyed, tag: u64::from_be_bytes(*tag), payload }
    }

    /// Returns the high half of the key's hash.
    #[inline(always)]
    pub fn hash(self) -> u32 {
        u32::from_be_bytes(*self.keyed.first_chunk().expect("an entry has its prefix"))
    }

    #[inline(always)]
    pub fn key(self) -> &'a [u8] {
        &self.keyed[PREFIX..]
    }
}

/// Tells where the key changes among sorted entries.
pub struct KeyWatch(Pages);

impl KeyWatch {
    /// Makes a watch for entries of up to `longest` bytes.
    pub fn new(context: &Context, longest: usize) -> Result<Self> {
        let mut previous = Pages::new(&context.budget, longest.max(PREFIX))?;
        // No key has this length, so the first is new.
        previous[..PREFIX].fill(u8::MAX);
        Ok(Self(previous))
    }

    /// Whether `entry` has another key than the entry of the last call.
    #[inline(always)]
    pub fn is_new(&mut self, entry: TaggedEntry) -> bool {
        let previous = &mut self.0[..entry.keyed.len()];
        let is_new = previous[..PREFIX] != entry.keyed[..PREFIX] || previous != entry.keyed;
        if is_new {
            previous.copy_from_slice(entry.keyed);
        }
        is_new
    }
}
