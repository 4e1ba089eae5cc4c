//! A row of an answer while it is borrowed, and what all rows come to.

use serde::{Deserialize, Serialize};

use super::amount::Amount;
use super::bounds::Bounds;
use super::decimal::Decimal;
use crate::error::{Error, ErrorKind, Result};
use crate::message::wording::either;

/// Its bytes are as the engine has them: [compound](crate::key::compound), if the job's keys are.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub amount: Amount,
    pub group: Option<&'a [u8]>,
    pub key: &'a [u8],
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub fn new(amount: Amount, key: &'a [u8]) -> Self {
        Self { amount, group: None, key }
    }
}

/// What a table must know of all keys to lay out any one.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ColumnStats {
    largest_count: u64,
    /// The greatest magnitude of a sum, and the total of those magnitudes.
    largest_sum: Decimal,
    total_sum: Decimal,
    /// The most digits that a sum has after the point.
    pub places: u32,
    pub has_negative: bool,
}

impl ColumnStats {
    #[inline(always)]
    pub fn add(&mut self, amount: Amount) {
        match amount {
            Amount::Count(count) => self.largest_count = self.largest_count.max(count),
            Amount::Sum(sum) => {
                let (size, places, has_negative) =
                    (sum.magnitude(), sum.places(), sum.is_negative());
                let one = Self {
                    largest_count: 0,
                    largest_sum: size,
                    total_sum: size,
                    places,
                    has_negative,
                };
                *self = self.join(one);
            }
        }
    }

    /// Returns whether a key with `amount` is shown. One that is not still has a share.
    #[inline(always)]
    pub fn admit(&mut self, amount: Amount, bounds: Bounds) -> bool {
        let is_shown = bounds.contains(amount);
        match amount {
            _ if is_shown => self.add(amount),
            Amount::Sum(sum) => self.total_sum = self.total_sum.plus(sum.magnitude()),
            Amount::Count(_) => {}
        }
        is_shown
    }

    pub fn check_rankable(&self) -> Result<()> {
        let message = format!(
            "cannot rank a negative sum from a tally; use {}",
            either("`count --by count`", "Count::by(Order::Count)")
        );
        if self.has_negative { Err(Error::new(ErrorKind::Invalid, message)) } else { Ok(()) }
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            largest_count: self.largest_count.max(other.largest_count),
            largest_sum: std::cmp::max_by_key(self.largest_sum, other.largest_sum, |sum| {
                sum.parts()
            }),
            total_sum: self.total_sum.plus(other.total_sum),
            places: self.places.max(other.places),
            has_negative: self.has_negative || other.has_negative,
        }
    }

    /// For some keys that were looked up, which tell no total.
    pub fn of_some(amounts: impl Iterator<Item = Amount>) -> Self {
        let mut stats = Self::default();
        amounts.for_each(|amount| stats.add(amount));
        Self { total_sum: Decimal::default(), ..stats }
    }

    pub fn largest(&self) -> Decimal {
        Amount::Count(self.largest_count).decimal().plus(self.largest_sum)
    }

    /// Of the sums.
    pub fn total(&self) -> Decimal {
        self.total_sum
    }
}
