//! Turns terms into the whole numbers that a sieve adds up.
//!
//! A term is rounded up to whole units, so a counter stays an upper bound. A count is its own weight.

use std::ops::ControlFlow;

use fastrand::Rng;

use crate::agg::{Amount, Decimal};
use crate::error::Result;
use crate::exec::scan::{KeyScan, estimate};
use crate::sys::MIB;

/// The bytes of input from which the mean term is estimated.
const MEAN_SAMPLE: u64 = MIB as u64;
/// The mean term is between this many units and twice as many, so rounding up adds little to a sum.
const UNITS_PER_TERM: u128 = 8;
/// A record is put into a sample at most this often, however large its term.
const MOST_DRAWS: u64 = 64;

/// The scale on which a sieve measures the records of one job.
#[derive(Clone, Copy, Default)]
pub struct Weights {
    /// A unit of weight is two to this power in the last place of a [`Decimal`].
    shift: u32,
    /// The mean weight of a record, or 0 if records are counted.
    mean: u64,
}

impl Weights {
    pub fn of(keys: &KeyScan) -> Result<Self> {
        if !keys.plan.shape.aggregation.has_terms() {
            return Ok(Self::default());
        }
        let (mut total, mut count) = (0, 0);
        estimate::sample(keys, MEAN_SAMPLE, &mut |_, batch| {
            total = batch
                .records
                .terms
                .iter()
                .map(|&term| scaled(term))
                .fold(total, u128::saturating_add);
            count += batch.records.terms.len() as u128;
            ControlFlow::Continue(())
        })?;
        let mean = total / count.max(1);
        let shift = (mean / UNITS_PER_TERM).checked_ilog2().unwrap_or(0);
        Ok(Self { shift, mean: (mean >> shift) as u64 + 1 })
    }

    pub fn mean(self) -> u64 {
        self.mean.max(1)
    }

    /// Returns the weight of the record at `index` of a batch that has `terms`, or none if it is counted.
    #[inline(always)]
    pub fn of_record(self, terms: &[Decimal], index: usize) -> u64 {
        terms.get(index).map_or(1, |&term| self.least_bound(Amount::Sum(term)))
    }

    /// Returns the least bound that a sieve can have for a key of this amount. A greater amount never has a lower one.
    #[inline(always)]
    pub fn least_bound(self, amount: Amount) -> u64 {
        match amount {
            Amount::Count(count) => count,
            Amount::Sum(sum) => {
                u64::try_from(scaled(sum) >> self.shift).unwrap_or(u64::MAX).saturating_add(1)
            }
        }
    }

    /// Returns how often a sample takes a record, so that a key's share of the sample is its share of the total.
    #[inline(always)]
    pub fn draws(self, terms: &[Decimal], index: usize, random: &mut Rng) -> usize {
        match self.mean {
            0 => 1,
            mean => (self.of_record(terms, index).saturating_add(random.u64(..mean)) / mean)
                .min(MOST_DRAWS) as usize,
        }
    }
}

/// `top` refuses negative terms, so `number` is never negative.
#[inline(always)]
fn scaled(number: Decimal) -> u128 {
    let (floor, fraction) = number.parts();
    (floor as u128).saturating_mul(Decimal::ONE.into()).saturating_add(fraction.into())
}
