//! The limits that `--min-count` and `--max-count` put on the keys of an answer.

use super::Aggregation;
use super::amount::Amount;
use crate::error::{Error, ErrorKind, Result};

/// The inclusive bounds on the count or sum of the keys that a job returns.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub min: i128,
    pub max: i128,
}

impl Bounds {
    pub const ALL: Self = Self { min: i128::MIN, max: i128::MAX };

    pub fn check(self) -> Result<()> {
        let Self { min, max } = self;
        if min > max {
            let message =
                format!("cannot count: no count is at least {min} and at most {max}; swap the two");
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        Ok(())
    }

    /// Fails if the bounds could leave out a key, since a tally must hold every key.
    pub fn check_keeps_all(self, aggregation: Aggregation) -> Result<()> {
        if self.min > aggregation.least() || self.max < u64::MAX.into() {
            let message = "cannot save only some keys: merging such tallies would give wrong counts; \
                save them all, and filter when you read the tally";
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        Ok(())
    }

    #[inline(always)]
    pub fn contains(self, amount: Amount) -> bool {
        let (floor, fraction) = amount.decimal().parts();
        self.min <= floor && (floor, fraction) <= (self.max, 0)
    }
}
