//! The states that are kept for each key, and how each is combined and encoded.

use super::amount::Amount;
use super::decimal::Decimal;
use crate::run::Value;
use crate::run::bytes::{MAX_VARINT, put_varint, take_varint};

/// A value that tells how often a key occurred.
pub trait Accumulator: Value {
    fn new(count: u64, first: u64) -> Self;

    /// Sets the state's sum. Only [`SumState`] keeps a sum, so the other states never call `sum`.
    #[inline(always)]
    fn with_sum(self, _sum: impl FnOnce() -> Decimal) -> Self {
        self
    }
}

/// A value that an answer shows.
pub trait Measure: Accumulator {
    /// Returns the count and the first position, which is 0 if the state keeps none.
    fn seen(self) -> PositionedCount;

    #[inline(always)]
    fn amount(self) -> Amount {
        Amount::Count(self.seen().count)
    }
}

impl Accumulator for () {
    fn new(_: u64, _: u64) -> Self {}
}

impl Accumulator for u64 {
    #[inline(always)]
    fn new(count: u64, _: u64) -> Self {
        count
    }
}

impl Measure for u64 {
    #[inline(always)]
    fn seen(self) -> PositionedCount {
        PositionedCount { count: self, first: 0 }
    }
}

/// A count, and the position of the first occurrence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PositionedCount {
    pub count: u64,
    pub first: u64,
}

impl Value for PositionedCount {
    const MAX_ENCODED: usize = 2 * MAX_VARINT;

    #[inline(always)]
    fn combine(&mut self, other: Self) {
        self.count.combine(other.count);
        self.first = self.first.min(other.first);
    }

    #[inline(always)]
    fn encode(self, out: &mut [u8], at: &mut usize) -> bool {
        put_varint(out, at, self.first);
        self.count.encode(out, at)
    }

    #[inline(always)]
    fn decode(bit: bool, bytes: &[u8], at: &mut usize) -> Option<Self> {
        let first = take_varint(bytes, at)?;
        Some(Self { first, count: u64::decode(bit, bytes, at)? })
    }
}

impl Accumulator for PositionedCount {
    #[inline(always)]
    fn new(count: u64, first: u64) -> Self {
        Self { count, first }
    }
}

impl Measure for PositionedCount {
    #[inline(always)]
    fn seen(self) -> PositionedCount {
        self
    }
}

/// A count and a first position, with the sum of a field over the key's records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct SumState {
    pub seen: PositionedCount,
    pub sum: Decimal,
}

impl Value for SumState {
    const MAX_ENCODED: usize = PositionedCount::MAX_ENCODED + Decimal::MAX_ENCODED;

    #[inline(always)]
    fn combine(&mut self, other: Self) {
        self.seen.combine(other.seen);
        self.sum = self.sum.plus(other.sum);
    }

    fn encode(self, out: &mut [u8], at: &mut usize) -> bool {
        self.sum.encode(out, at);
        self.seen.encode(out, at)
    }

    fn decode(bit: bool, bytes: &[u8], at: &mut usize) -> Option<Self> {
        let sum = Decimal::decode(bytes, at)?;
        Some(Self { sum, seen: PositionedCount::decode(bit, bytes, at)? })
    }
}

impl Accumulator for SumState {
    #[inline(always)]
    fn new(count: u64, first: u64) -> Self {
        Self { seen: PositionedCount { count, first }, sum: Decimal::default() }
    }

    #[inline(always)]
    fn with_sum(self, sum: impl FnOnce() -> Decimal) -> Self {
        Self { sum: sum(), ..self }
    }
}

impl Measure for SumState {
    fn seen(self) -> PositionedCount {
        self.seen
    }

    fn amount(self) -> Amount {
        Amount::Sum(self.sum)
    }
}

/// A key's earliest place in the input, which is below 2^63, and in the lowest bit whether the key occurs again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Occurrence(u64);

impl Occurrence {
    #[inline(always)]
    pub fn place(self) -> u64 {
        self.0 >> 1
    }

    #[inline(always)]
    pub fn repeats(self) -> bool {
        self.0 & 1 == 1
    }
}

impl Value for Occurrence {
    const MAX_ENCODED: usize = MAX_VARINT;

    #[inline(always)]
    fn combine(&mut self, other: Self) {
        self.0 = self.0.min(other.0) | 1;
    }

    #[inline(always)]
    fn encode(self, out: &mut [u8], at: &mut usize) -> bool {
        put_varint(out, at, self.place());
        self.repeats()
    }

    #[inline(always)]
    fn decode(repeats: bool, bytes: &[u8], at: &mut usize) -> Option<Self> {
        Some(Self(take_varint(bytes, at)? << 1 | u64::from(repeats)))
    }
}

impl Accumulator for Occurrence {
    #[inline(always)]
    fn new(count: u64, place: u64) -> Self {
        Self(place << 1 | u64::from(count > 1))
    }
}
