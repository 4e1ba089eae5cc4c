//! Exact decimals: their arithmetic, their bytes and their digits.

use std::fmt::{self, Display};

use crate::run::bytes::{MAX_VARINT, put_varint, take_varint};

/// A number as its floor and the billionths above that. A term is below 2^64 and a job has fewer
/// than 2^63 of them, so no order of adding overflows.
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
    billionths: u64,
}

impl Decimal {
    pub const PLACES: u32 = 9;
    pub const BILLION: u32 = 10u32.pow(Self::PLACES);
    pub const MAX_ENCODED: usize = 3 * MAX_VARINT;

    #[inline(always)]
    pub fn new(floor: i128, billionths: u32) -> Self {
        Self { floor: bytemuck::cast(floor), billionths: billionths.into() }
    }

    /// Returns the floor and the billionths. These pairs compare as the numbers do.
    #[inline(always)]
    pub fn parts(self) -> (i128, u32) {
        (bytemuck::cast(self.floor), self.billionths as u32)
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        let ((floor, billionths), (more, more_billionths)) = (self.parts(), other.parts());
        let billionths = billionths + more_billionths;
        let carry = i128::from(billionths >= Self::BILLION);
        Self::new(floor.saturating_add(more).saturating_add(carry), billionths % Self::BILLION)
    }

    pub fn negated(self) -> Self {
        match self.parts() {
            (floor, 0) => Self::new(floor.saturating_neg(), 0),
            (floor, billionths) => Self::new(!floor, Self::BILLION - billionths),
        }
    }

    pub fn is_negative(self) -> bool {
        self.parts().0 < 0
    }

    pub fn magnitude(self) -> Self {
        if self.is_negative() { self.negated() } else { self }
    }

    /// Returns the number of digits that are printed after the point.
    #[inline]
    pub fn places(self) -> u32 {
        (0..Self::PLACES).find(|&places| self.has_at_most(places)).unwrap_or(Self::PLACES)
    }

    /// Returns whether the number needs no more than `places` digits after the point.
    #[inline(always)]
    pub fn has_at_most(self, places: u32) -> bool {
        self.billionths == 0
            || (self.billionths as u32).is_multiple_of(10u32.pow(Self::PLACES - places))
    }

    pub fn to_f64(self) -> f64 {
        let (whole, billionths) = self.magnitude().parts();
        let magnitude = whole as f64 + f64::from(billionths) / f64::from(Self::BILLION);
        if self.is_negative() { -magnitude } else { magnitude }
    }

    /// Returns the numbers to store: the low and high halves of the floor in zigzag form, and then the billionths.
    #[inline]
    pub fn varints(self) -> [u64; 3] {
        let floor = self.parts().0;
        let zigzag = (floor << 1 ^ floor >> 127) as u128;
        [zigzag as u64, (zigzag >> 64) as u64, self.billionths]
    }

    #[inline]
    pub fn encode(self, out: &mut [u8], at: &mut usize) {
        self.varints().into_iter().for_each(|number| put_varint(out, at, number));
    }

    #[inline]
    pub fn decode(bytes: &[u8], at: &mut usize) -> Option<Self> {
        let mut take = || take_varint(bytes, at);
        let (zigzag, billionths) = (u128::from(take()?) | u128::from(take()?) << 64, take()?);
        let floor = (zigzag >> 1) as i128 ^ -((zigzag & 1) as i128);
        (billionths < Self::BILLION.into()).then(|| Self::new(floor, billionths as u32))
    }
}

impl Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ((whole, billionths), places) = (self.magnitude().parts(), self.places());
        write!(out, "{}{whole}", if self.is_negative() { "-" } else { "" })?;
        if places == 0 {
            return Ok(());
        }
        write!(out, ".{:01$}", billionths / 10u32.pow(Self::PLACES - places), places as usize)
    }
}
