//! The order of a shuffle, which is part of the interface: records go by ascending *rank*.
//!
//! The rank of the record with the number `n` is the `n`th output of SplitMix64 (Steele, Lea and Flood, OOPSLA 2014).
//! Its mixing is a bijection, so no two records tie.

use std::io::{self, Write};

use crate::exec::sorter::Verbatim;
use crate::key::tagged::TaggedEntry;
use crate::order::EntryEncoder;

const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy)]
pub struct Ranks {
    start: u64,
}

impl Ranks {
    /// The seed is mixed, since two states that differ by a few steps would give nearly the same order.
    pub fn new(seed: u64) -> Self {
        Self { start: mix(seed) }
    }

    /// Returns the rank of a record. Their numbers count from 1.
    #[inline(always)]
    pub fn of(self, number: u64) -> u64 {
        mix(self.start.wrapping_add(number.wrapping_mul(GOLDEN_GAMMA)))
    }
}

#[inline(always)]
fn mix(state: u64) -> u64 {
    let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ state >> 31
}

/// The encoder of entries that are a rank and then a record. With `is_tagged` they are tagged entries, whose key is
/// the record's group and whose tag is its rank.
#[derive(Clone, Copy, Default)]
pub struct RankedEncoder {
    pub limit: Option<u64>,
    pub is_tagged: bool,
}

impl EntryEncoder for RankedEncoder {
    fn encode(&self, text: &[u8], length: usize, position: u64, room: &mut [u8]) -> usize {
        Verbatim.encode(text, length, position, room)
    }

    #[inline(always)]
    fn write_line(&self, out: &mut impl Write, entry: &[u8]) -> io::Result<()> {
        out.write_all(&entry[size_of::<u64>()..])
    }

    #[inline(always)]
    fn limit(&self) -> Option<u64> {
        self.limit
    }

    fn scope<'e>(&self, entry: &'e [u8]) -> &'e [u8] {
        if self.is_tagged { TaggedEntry::parse(entry).keyed } else { &[] }
    }
}
