//! A borrowed row of an answer, and the statistics over all rows.

use serde::{Deserialize, Serialize};

use super::amount::Amount;
use super::bounds::Bounds;
use super::decimal::Decimal;
use crate::error::{Error, ErrorKind, Result};
use crate::message::wording::either;

/// One row of an answer. Its bytes are in the engine's form: [compound](crate::key::compound), if the job's keys are.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub amount: Amount,
    /// The position of the key's first occurrence, if the answer shows it.
    pub first: Option<u64>,
    pub group: Option<&'a [u8]>,
    pub key: &'a [u8],
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub fn new(amount: Amount, key: &'a [u8]) -> Self {
        Self { amount, first: None, group: None, key }
    }
}

/// The statistics over all keys that a printed table needs to lay out any one row.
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

    /// Records `amount`, and returns whether it is within `bounds`. A sum outside them still counts towards the total.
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

    /// Returns the statistics of a few keys that were looked up. The total stays zero, since those keys cannot tell it.
    pub fn of_some(amounts: impl Iterator<Item = Amount>) -> Self {
        let mut stats = Self::default();
        amounts.for_each(|amount| stats.add(amount));
        Self { total_sum: Decimal::default(), ..stats }
    }

    /// Replaces the total of the sums, for a job that has not seen every key.
    pub fn with_total(self, total_sum: Decimal) -> Self {
        Self { total_sum, ..self }
    }

    pub fn largest(&self) -> Decimal {
        Amount::Count(self.largest_count).decimal().plus(self.largest_sum)
    }

    /// Returns the total of the magnitudes of the sums.
    pub fn total(&self) -> Decimal {
        self.total_sum
    }
}
