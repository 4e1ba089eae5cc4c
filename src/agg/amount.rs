//! A count or a sum, for the code that serves both.

use super::decimal::Decimal;
use super::sum::Sum;

/// The count or the sum of one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    Count(u64),
    Sum(Decimal),
}

impl Amount {
    #[inline(always)]
    pub fn decimal(self) -> Decimal {
        match self {
            Self::Count(count) => Decimal::new(count.into(), 0),
            Self::Sum(sum) => sum,
        }
    }

    pub fn sum(self) -> Option<Sum> {
        if let Self::Sum(sum) = self { Some(Sum(sum)) } else { None }
    }

    /// Returns the count, or the floor of the sum clamped to the range of a count.
    #[inline(always)]
    pub fn whole(self) -> u64 {
        self.decimal().parts().0.clamp(0, u64::MAX.into()) as u64
    }
}
