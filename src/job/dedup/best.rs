//! `dedup --keep max:FIELD`: the state that remembers the best record of a key.

use crate::agg::PackedTerm;
use crate::agg::summary::without_spelling;
use crate::run::Value;
use crate::run::bytes::{MAX_VARINT, put_varint, take_varint};

/// Which record of a key is the best.
#[derive(Clone, Debug)]
pub struct Extreme {
    pub field: String,
    pub is_max: bool,
}

/// The score and the number of a record. The lowest score wins, and on a tie the lowest number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct BestRecord {
    /// The halves of the score, from the high one.
    score: [u64; 2],
    pub number: u64,
}

impl Extreme {
    /// Returns the state of the record with this `number`, whose field has `term`.
    #[inline(always)]
    pub fn state(&self, term: PackedTerm, number: u64) -> BestRecord {
        let score = match term
            .has_value()
            .then(|| PackedTerm::from(without_spelling(term.decimal())).to_bits())
        {
            None => i128::MAX,
            Some(value) if self.is_max => -value,
            Some(value) => value,
        };
        // With its sign inverted, a score compares as an unsigned number.
        let score = (score ^ i128::MIN).cast_unsigned();
        BestRecord { score: [(score >> u64::BITS) as u64, score as u64], number }
    }
}

impl Value for BestRecord {
    const MAX_ENCODED: usize = size_of::<u128>() + MAX_VARINT;

    #[inline(always)]
    fn combine(&mut self, other: Self) {
        *self = other.min(*self);
    }

    #[inline(always)]
    fn encode(self, out: &mut [u8], at: &mut usize) -> bool {
        out[*at..][..size_of::<u128>()].copy_from_slice(bytemuck::bytes_of(&self.score));
        *at += size_of::<u128>();
        put_varint(out, at, self.number);
        false
    }

    #[inline(always)]
    fn decode(_: bool, bytes: &[u8], at: &mut usize) -> Option<Self> {
        let score = bytemuck::pod_read_unaligned(bytes.get(*at..*at + size_of::<u128>())?);
        *at += size_of::<u128>();
        Some(Self { score, number: take_varint(bytes, at)? })
    }
}
