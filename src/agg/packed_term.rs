//! A term or no value in two words, for the loops that handle one for each record.

use super::Decimal;

/// A fraction is below 2^60.
const FRACTION_BITS: u32 = 60;

/// The floor of a term above its fraction, in one integer that compares as the term does. It stays in registers, where an
/// `Option<Decimal>` is written to the stack in parts and read back whole, which stalls the processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, packed(8))]
pub struct PackedTerm(i128);

impl PackedTerm {
    /// No value is below every term.
    pub const NO_VALUE: Self = Self(i128::MIN);

    #[inline(always)]
    pub fn new(floor: i128, fraction: u64) -> Self {
        Self(floor << FRACTION_BITS | i128::from(fraction))
    }

    /// Returns an integer that compares as the term does.
    #[inline(always)]
    pub fn to_bits(self) -> i128 {
        self.0
    }

    #[inline(always)]
    pub fn has_value(self) -> bool {
        (self.0 >> u64::BITS) as i64 != i64::MIN
    }

    /// Returns the term, which must have a value.
    #[inline(always)]
    pub fn decimal(self) -> Decimal {
        Decimal::new(self.0 >> FRACTION_BITS, self.0 as u64 % (1 << FRACTION_BITS))
    }
}

impl From<Decimal> for PackedTerm {
    #[inline(always)]
    fn from(term: Decimal) -> Self {
        Self::new(term.parts().0, term.parts().1)
    }
}

impl From<Option<Decimal>> for PackedTerm {
    #[inline(always)]
    fn from(term: Option<Decimal>) -> Self {
        term.map_or(Self::NO_VALUE, Self::from)
    }
}
