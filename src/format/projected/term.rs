//! The cell of a number that is only added up or ranked. It holds the number's bits, so that nothing is spelt and parsed.

use crate::agg::{Decimal, PackedTerm};
use crate::format::FieldPlace;
use crate::sys::simd::word::each_byte;

const MILLIONTHS_BITS: u32 = 21;

/// A number with up to six decimal places. After its tag come 8 bytes, each with 7 of its bits and the high bit set.
#[derive(Clone, Copy)]
pub struct TermCell {
    pub floor: i64,
    pub millionths: i64,
}

impl TermCell {
    pub(super) const TAG: u8 = 0x1f;
    pub const SIZE: usize = 1 + size_of::<u64>();
    /// A floor is less than this far from zero.
    pub const LIMIT: u64 = 1 << (55 - MILLIONTHS_BITS);
    pub const MILLION: i64 = 1_000_000;
    /// The units of a decimal in a millionth.
    pub(super) const UNITS: u64 = Decimal::ONE / Self::MILLION as u64;

    /// Returns an integer that compares as the number does.
    #[inline(always)]
    fn bits(self) -> i64 {
        self.floor << MILLIONTHS_BITS | self.millionths
    }

    #[inline(always)]
    pub(super) fn of_bits(bits: i64) -> Self {
        Self { floor: bits >> MILLIONTHS_BITS, millionths: bits & ((1 << MILLIONTHS_BITS) - 1) }
    }

    /// Returns the bytes of the cell in two words, with the first lowest. Each step moves apart the halves of all the
    /// groups of bits.
    #[inline(always)]
    pub fn to_words(self) -> [u64; 2] {
        let bits = self.bits() as u64;
        let bits = (bits & 0xfff_ffff) | (bits << 4 & 0xfff_ffff << 32);
        let bits = (bits & 0x3fff_0000_3fff) | (bits << 2 & 0x3fff_0000_3fff_0000);
        let bits = (bits & 0x7f_007f_007f_007f) | (bits << 1 & 0x7f00_7f00_7f00_7f00);
        let value = bits | each_byte(0x80);
        [value << 8 | u64::from(Self::TAG), value >> 56]
    }

    #[inline(always)]
    fn of_value(value: [u8; 8]) -> Self {
        Self::of_bits(Self::bits_of(value))
    }

    /// Returns the bits of the cell with this `value`.
    #[inline(always)]
    pub(super) fn bits_of(value: [u8; 8]) -> i64 {
        let bits = u64::from_le_bytes(value);
        let bits = (bits & 0x7f_007f_007f_007f) | (bits & 0x7f00_7f00_7f00_7f00) >> 1;
        let bits = (bits & 0x3fff_0000_3fff) | (bits & 0x3fff_0000_3fff_0000) >> 2;
        ((bits & 0xfff_ffff) << 8 | bits >> 32 << 36) as i64 >> 8
    }

    /// Returns the cell whose value lies at `place` in the text of a part, if it is of this kind.
    #[inline(always)]
    pub fn at(text: &[u8], place: FieldPlace) -> Option<Self> {
        let cell = text.get((place.start as usize).wrapping_sub(1)..)?;
        let [tag, value @ ..] = *cell.first_chunk::<{ Self::SIZE }>()?;
        (tag == Self::TAG).then(|| Self::of_value(value))
    }

    #[inline(always)]
    pub fn term(self) -> PackedTerm {
        PackedTerm::new(self.floor.into(), self.millionths as u64 * Self::UNITS)
    }

    /// Gives `push` the text of the number in a cell's `value`.
    pub fn spell(value: &[u8], mut push: impl FnMut(&[u8])) {
        let Self { floor, millionths } = Self::of_value(value.try_into().expect("it has one size"));
        let (sign, size) =
            (if floor < 0 { "-" } else { "" }, (floor * Self::MILLION + millionths).abs());
        let text = format!("{sign}{}.{:06}", size / Self::MILLION, size % Self::MILLION);
        push(text.trim_end_matches('0').trim_end_matches('.').as_bytes());
    }
}
