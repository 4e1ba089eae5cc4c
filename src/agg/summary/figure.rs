//! Works out the digits of means, deviations and quantiles with whole numbers alone, so that nothing is rounded twice.

use std::fmt::Write;

use bnum::cast::As;

use super::aggregate::{LEVEL_PLACES, WHOLE_LEVEL};
use super::fold::{WideInteger, term_as_time};
use crate::agg::Decimal;
use crate::agg::decimal::write_fraction;

/// A mean or a deviation has this many significant digits, which a double can hold.
const SIGNIFICANT_DIGITS: u32 = 15;
/// A variance is scaled to about this many digits. It then fits in 128 bits, and its root has digits to round off.
const VARIANCE_DIGITS: i32 = 35;
const PLACES: i32 = Decimal::PLACES as i32;
const NEVER_FAILS: &str = "a string takes any text";

/// The size of a figure, rounded down to `digits` with `places` of them after the point.
struct Truncated {
    digits: u128,
    places: i32,
    is_exact: bool,
}

pub fn write_exact(out: &mut String, number: Decimal) {
    write!(out, "{number}").expect(NEVER_FAILS);
}

/// Writes a least or greatest value. A time is written as its record had it.
pub fn write_extreme(out: &mut String, term: Decimal) {
    match term_as_time(term) {
        Some(time) => write!(out, "{time}").expect(NEVER_FAILS),
        None => write_exact(out, term),
    }
}

/// Whether a figure is a time rather than a number.
pub fn is_a_time(figure: &str) -> bool {
    figure.bytes().skip(1).any(|byte| !byte.is_ascii_digit() && byte != b'.')
}

/// Writes the mean of `count` values, of which there must be one.
pub fn write_mean(out: &mut String, sum: Decimal, count: u64) {
    let ((whole, fraction), count) = (sum.magnitude().parts(), u128::from(count));
    let (whole, one) = (whole as u128, u128::from(Decimal::ONE));
    // This is long division, with 18 digits in each step.
    let (mut digits, mut rest, mut places) =
        (whole / count, whole % count * one + u128::from(fraction), 0);
    loop {
        (digits, rest, places) = (digits * one + rest / count, rest % count * one, places + PLACES);
        if rest == 0 || digits >= 10u128.pow(SIGNIFICANT_DIGITS) {
            write_sign(out, sum.is_negative());
            return Truncated { digits, places, is_exact: rest == 0 }.write_rounded(out);
        }
    }
}

/// Writes the standard deviation of a sample of `count` values, of which there must be two.
pub fn write_stdev(out: &mut String, sum: Decimal, squares: WideInteger, count: u64) {
    let (floor, fraction) = sum.parts();
    let [one, fraction, count, fewer] =
        [Decimal::ONE, fraction, count, count - 1].map(As::as_::<WideInteger>);
    let sum = floor.as_::<WideInteger>() * one + fraction;
    let (mut dividend, mut divisor) = (count * squares - sum * sum, count * fewer);
    let Some(length) = dividend.checked_ilog10() else { return out.push('0') };
    // Each further place of the root takes two of the variance.
    let more_places = (VARIANCE_DIGITS - (length as i32 - divisor.ilog10() as i32)).div_euclid(2);
    let scaled = if more_places >= 0 { &mut dividend } else { &mut divisor };
    *scaled *= 100u8.as_::<WideInteger>().pow(more_places.unsigned_abs());
    let variance = dividend / divisor;
    let digits = variance.as_::<u128>().isqrt();
    let is_exact = (digits * digits).as_::<WideInteger>() * divisor == dividend;
    Truncated { digits, places: PLACES + more_places, is_exact }.write_rounded(out);
}

/// Writes the number that lies `level` of the way from the term `low` up to the term `high`.
pub fn write_between(out: &mut String, low: Decimal, high: Decimal, level: u64) {
    if level == 0 || low == high {
        return write_exact(out, low);
    }
    let (gap, level, whole) =
        (high.units() - low.units(), i128::from(level), i128::from(WHOLE_LEVEL));
    // The gap is multiplied in two parts, since the whole product could exceed 128 bits.
    let small = gap % whole * level;
    let (units, rest) = (low.units() + gap / whole * level + small / whole, small % whole);
    let (size, rest) =
        if units < 0 && rest > 0 { (!units, whole - rest) } else { (units.abs(), rest) };
    write_sign(out, units < 0);
    let digits = format!("{size}{rest:00$}", LEVEL_PLACES as usize);
    write_scaled(out, &digits, PLACES + LEVEL_PLACES as i32);
}

impl Truncated {
    /// Rounds half to even. A figure that is not exact must have a digit to round off.
    fn write_rounded(self, out: &mut String) {
        let length = self.digits.checked_ilog10().map_or(0, |highest| highest + 1);
        let dropped = length.saturating_sub(SIGNIFICANT_DIGITS);
        let step = 10u128.pow(dropped);
        let (kept, twice_the_rest) = ((self.digits / step) as u64, self.digits % step * 2);
        let goes_up =
            twice_the_rest > step || (twice_the_rest == step && (!self.is_exact || kept % 2 == 1));
        write_scaled(
            out,
            itoa::Buffer::new().format(kept + u64::from(goes_up)),
            self.places - dropped as i32,
        );
    }
}

fn write_sign(out: &mut String, is_negative: bool) {
    out.extend(is_negative.then_some('-'));
}

/// Writes `digits` with the point `places` before their end. With negative `places`, zeros follow the digits.
fn write_scaled(out: &mut String, digits: &str, places: i32) {
    let (zeros, places) = ((-places).max(0) as usize, places.max(0) as usize);
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
    out.push_str(if whole.is_empty() { "0" } else { whole });
    out.extend(std::iter::repeat_n('0', zeros));
    write_fraction(out, fraction, places).expect(NEVER_FAILS);
}
