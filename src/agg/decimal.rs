//! Exact decimals: their arithmetic, their bytes and their digits.

use std::fmt::{self, Display};

use crate::run::bytes::{MAX_VARINT, put_varint, take_varint};

const BILLION: u64 = 10u64.pow(Decimal::COARSE_PLACES);

/// A number as its floor and the fraction above that, in *units* of the last place. A term is below 2^64 and a job has
/// fewer than 2^63 of them, so no order of adding overflows.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    bytemuck::Pod,
    bytemuck::Zeroable,
    serde::Serialize,
    serde::Deserialize,
)]
#[repr(C)]
pub struct Decimal {
    floor: [u64; 2],
    fraction: u64,
}

impl Decimal {
    pub const PLACES: u32 = 18;
    /// A number with more places than this is *fine*. The first format of tallies cannot hold it.
    pub const COARSE_PLACES: u32 = 9;
    /// The number of units in 1.
    pub const ONE: u64 = 10u64.pow(Self::PLACES);
    pub const MAX_ENCODED: usize = 3 * MAX_VARINT;

    #[inline(always)]
    pub fn new(floor: i128, fraction: u64) -> Self {
        Self { floor: bytemuck::cast(floor), fraction }
    }

    pub fn of_units(units: i128) -> Self {
        Self::new(units.div_euclid(Self::ONE.into()), units.rem_euclid(Self::ONE.into()) as u64)
    }

    /// Returns the floor and the fraction. These pairs compare as the numbers do.
    #[inline(always)]
    pub fn parts(self) -> (i128, u64) {
        (bytemuck::cast(self.floor), self.fraction)
    }

    /// Returns the number in units. That is exact for any term, and saturates for a sum of over 2^67.
    #[inline(always)]
    pub fn units(self) -> i128 {
        let (floor, fraction) = self.parts();
        floor.saturating_mul(Self::ONE.into()).saturating_add(fraction.into())
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        let fraction = self.fraction + other.fraction;
        let carries = fraction >= Self::ONE;
        let floor = self.parts().0.saturating_add(other.parts().0).saturating_add(carries.into());
        Self::new(floor, fraction - u64::from(carries) * Self::ONE)
    }

    /// Returns the sum of `count` such numbers.
    #[inline]
    pub fn times(self, count: u64) -> Self {
        if count == 1 {
            return self;
        }
        let (units, one) = (u128::from(self.fraction) * u128::from(count), u128::from(Self::ONE));
        let floor =
            self.parts().0.saturating_mul(count.into()).saturating_add((units / one) as i128);
        Self::new(floor, (units % one) as u64)
    }

    pub fn negated(self) -> Self {
        match self.parts() {
            (floor, 0) => Self::new(floor.saturating_neg(), 0),
            (floor, fraction) => Self::new(!floor, Self::ONE - fraction),
        }
    }

    pub fn is_negative(self) -> bool {
        self.parts().0 < 0
    }

    pub fn magnitude(self) -> Self {
        if self.is_negative() { self.negated() } else { self }
    }

    #[inline(always)]
    pub fn is_fine(self) -> bool {
        !self.fraction.is_multiple_of(BILLION)
    }

    /// Returns the first nine digits of the fraction, and the last nine.
    #[inline(always)]
    pub fn fraction_halves(self) -> [u32; 2] {
        [self.fraction / BILLION, self.fraction % BILLION].map(|half| half as u32)
    }

    /// Returns the number of digits that are printed after the point.
    #[inline]
    pub fn places(self) -> u32 {
        (0..Self::PLACES).find(|&places| self.has_at_most(places)).unwrap_or(Self::PLACES)
    }

    /// Returns whether the number needs no more than `places` digits after the point.
    #[inline(always)]
    pub fn has_at_most(self, places: u32) -> bool {
        // The halves are tested apart, since a division of 64 bits is slow on many processors.
        match (self.fraction_halves(), Self::COARSE_PLACES.checked_sub(places)) {
            ([0, 0], _) => true,
            ([coarse, fine], Some(zeros)) => fine == 0 && coarse.is_multiple_of(10u32.pow(zeros)),
            ([_, fine], None) => fine.is_multiple_of(10u32.pow(Self::PLACES - places)),
        }
    }

    pub fn to_f64(self) -> f64 {
        let (whole, fraction) = self.magnitude().parts();
        let magnitude = whole as f64 + fraction as f64 / Self::ONE as f64;
        if self.is_negative() { -magnitude } else { magnitude }
    }

    /// Returns the numbers to store: the low and high halves of the floor in zigzag form, and then the fraction.
    /// That is in billionths, or if it is fine in units after a billion.
    #[inline]
    pub fn varints(self) -> [u64; 3] {
        let (floor, fraction) = self.parts();
        let zigzag = (floor << 1 ^ floor >> 127) as u128;
        let fraction = if self.is_fine() { BILLION + fraction } else { fraction / BILLION };
        [zigzag as u64, (zigzag >> 64) as u64, fraction]
    }

    #[inline]
    pub fn encode(self, out: &mut [u8], at: &mut usize) {
        self.varints().into_iter().for_each(|number| put_varint(out, at, number));
    }

    #[inline]
    pub fn decode(bytes: &[u8], at: &mut usize) -> Option<Self> {
        let mut take = || take_varint(bytes, at);
        let (zigzag, stored) = (u128::from(take()?) | u128::from(take()?) << 64, take()?);
        let floor = (zigzag >> 1) as i128 ^ -((zigzag & 1) as i128);
        match stored.checked_sub(BILLION) {
            None => Some(Self::new(floor, stored * BILLION)),
            Some(fraction) => {
                Some(Self::new(floor, fraction)).filter(|it| fraction < Self::ONE && it.is_fine())
            }
        }
    }
}

impl Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (whole, fraction) = self.magnitude().parts();
        if self.is_negative() {
            out.write_str("-")?;
        }
        out.write_str(itoa::Buffer::new().format(whole))?;
        write_fraction(out, itoa::Buffer::new().format(fraction), Self::PLACES as usize)
    }
}

/// Writes the point and a fraction whose `digits` end at the last of its `places`, without trailing zeros.
pub(super) fn write_fraction(
    out: &mut impl fmt::Write,
    digits: &str,
    places: usize,
) -> fmt::Result {
    let kept = digits.trim_end_matches('0');
    if kept.is_empty() {
        return Ok(());
    }
    out.write_char('.')?;
    (digits.len()..places).try_for_each(|_| out.write_char('0'))?;
    out.write_str(kept)
}
