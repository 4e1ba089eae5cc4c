//! Decimal numbers as they are written, of any length, for conditions, sums and aggregates.

use std::cmp::Ordering;

use crate::agg::{Decimal, PackedTerm};
use crate::sys::simd::word::{each_byte, non_digits};

/// The units of a [`Decimal`] that a 1 is worth at each place after the point.
const UNITS_OF_PLACE: [u64; 19] = {
    let (mut units, mut place) = ([Decimal::ONE; 19], 1);
    while place < units.len() {
        units[place] = units[place - 1] / 10;
        place += 1;
    }
    units
};

/// A number with no more places than a [`Decimal`] has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    pub value: Decimal,
    pub is_rounded: bool,
}

/// A number of the form `[+-]digits[.digits][e[+-]digits]`.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    is_negative: bool,
    /// The digits from the first that is not 0, in up to two pieces, since the point may lie among them.
    digits: [&'a [u8]; 2],
    /// The number of places by which the first nonzero digit stands before the point.
    scale: i64,
}

impl<'a> Number<'a> {
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let (is_negative, text) = take_sign(text.trim_ascii());
        let (whole, text) = take_digits(text);
        let (fraction, text) = text.strip_prefix(b".").map_or((&[][..], text), take_digits);
        let exponent = match text {
            _ if whole.is_empty() && fraction.is_empty() => return None,
            [] => 0,
            [b'e' | b'E', exponent @ ..] => str::from_utf8(exponent).ok()?.parse::<i32>().ok()?,
            _ => return None,
        };
        let (digits, scale) = match (without_zeros(whole), without_zeros(fraction)) {
            ([], rest) => ([rest, &[]], rest.len() as i64 - fraction.len() as i64),
            (whole, _) => ([whole, fraction], whole.len() as i64),
        };
        Some(Self { is_negative, digits, scale: scale + i64::from(exponent) })
    }

    /// Returns the term for the first `length` bytes of `padded`, if they are up to eight digits with perhaps a point
    /// among them. The digits are read as one word, so that no branch depends on their number.
    #[inline(always)]
    pub fn short_term(padded: &[u8], length: usize) -> Option<PackedTerm> {
        let word = u64::from_le_bytes(*padded.first_chunk().filter(|_| (1..=8).contains(&length))?);
        let digits = (word ^ each_byte(b'0')) << (64 - 8 * length);
        let others = non_digits(digits);
        if others == 0 {
            return Some(PackedTerm::new(eight_digits(digits).into(), 0));
        }
        let point = others.trailing_zeros() - 7;
        if !others.is_power_of_two() || (digits >> point) as u8 != b'.' ^ b'0' || length == 1 {
            return None;
        }
        let (whole, fraction) = (digits << (56 - point) << 8, digits >> point >> 8);
        let fraction = eight_digits(fraction) * UNITS_OF_PLACE[8];
        Some(PackedTerm::new(eight_digits(whole).into(), fraction))
    }

    /// Returns the term for a number of nothing but digits and perhaps a point, as most terms are.
    #[inline(always)]
    pub fn plain_term(text: &[u8]) -> Option<Decimal> {
        let leading = |text: &[u8]| {
            let digits =
                text.iter().map_while(|byte| byte.checked_sub(b'0').filter(|&digit| digit < 10));
            digits.fold((0u64, 0), |(number, count), digit| {
                (number.wrapping_mul(10).wrapping_add(digit.into()), count + 1)
            })
        };
        let (whole, length @ 1..=18) = leading(text) else { return None };
        let fraction = match &text[length..] {
            [] => 0,
            [b'.', rest @ ..] => match leading(rest) {
                (digits, places @ 1..=18) if places == rest.len() => {
                    digits * UNITS_OF_PLACE[places]
                }
                _ => return None,
            },
            _ => return None,
        };
        Some(Decimal::new(whole.into(), fraction))
    }

    /// Returns the values of the digits, followed by endless zeros.
    fn digits(self) -> impl Iterator<Item = u8> {
        let [first, rest] = self.digits;
        first.iter().chain(rest).map(|digit| digit - b'0').chain(std::iter::repeat(0))
    }

    fn length(self) -> usize {
        self.digits[0].len() + self.digits[1].len()
    }

    fn sign(self) -> i8 {
        i8::from(self.length() > 0) * if self.is_negative { -1 } else { 1 }
    }

    pub fn compare(self, other: Self) -> Ordering {
        let length = self.length().max(other.length());
        let magnitudes = (self.scale.cmp(&other.scale))
            .then_with(|| self.digits().take(length).cmp(other.digits().take(length)));
        match (self.sign(), other.sign()) {
            (1, 1) => magnitudes,
            (-1, -1) => magnitudes.reverse(),
            (ours, theirs) => ours.cmp(&theirs),
        }
    }

    /// Rounds the number half to even. Returns `None` unless its size is then below 2^64.
    pub fn to_term(self) -> Option<Term> {
        if self.sign() != 0 && self.scale > i64::from(u64::MAX.ilog10()) + 1 {
            return None;
        }
        // A number that starts further down than the place after the last one rounds to zero.
        let kept = usize::try_from(self.scale + i64::from(Decimal::PLACES)).ok();
        let Some(kept) = kept.filter(|_| self.sign() != 0) else {
            return Some(Term { value: Decimal::default(), is_rounded: self.sign() != 0 });
        };
        let mut digits = self.digits();
        let units = digits.by_ref().take(kept).fold(0, |high, digit| 10 * high + u128::from(digit));
        let next = digits.next()?;
        let has_more = digits.take(self.length().saturating_sub(kept + 1)).any(|digit| digit != 0);
        let units = units + u128::from(next > 5 || (next == 5 && (has_more || units % 2 == 1)));

        let one = u128::from(Decimal::ONE);
        let size = Decimal::new(u64::try_from(units / one).ok()?.into(), (units % one) as u64);
        let value = if self.is_negative { size.negated() } else { size };
        Some(Term { value, is_rounded: next != 0 || has_more })
    }
}

/// Whether `text` is one of the usual ways to write that a number is missing.
#[inline]
pub fn is_no_value(text: &[u8]) -> bool {
    matches!(text.trim_ascii(), b"" | b"-" | b"null")
}

/// Returns the number whose digits are the bytes of `word`, with the first in the lowest byte.
#[inline(always)]
fn eight_digits(word: u64) -> u64 {
    let pairs = word.wrapping_mul(1 + (10 << 8)) >> 8 & 0x00ff_00ff_00ff_00ff;
    let quartets = pairs.wrapping_mul(1 + (100 << 16)) >> 16 & 0x0000_ffff_0000_ffff;
    quartets.wrapping_mul(1 + (10_000 << 32)) >> 32
}

fn take_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'+' | b'-'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

fn take_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

fn without_zeros(digits: &[u8]) -> &[u8] {
    &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_term_is_the_term_of_the_whole_grammar() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut plain = 0;
        for _ in 0..20_000 {
            let text = Vec::from_iter(
                (0..random.usize(..32)).map(|_| b"0011234567899999.-e"[random.usize(..19)]),
            );
            if let Some(value) = Number::plain_term(&text) {
                let term = Number::parse(&text).and_then(Number::to_term);
                assert_eq!(term, Some(Term { value, is_rounded: false }));
                plain += 1;
            }
        }
        assert!(plain > 1000);
    }

    #[test]
    fn a_short_term_is_the_term_of_the_whole_grammar() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut short = 0;
        for _ in 0..100_000 {
            let bytes = b"000112345678999..--/:\xb9\xff";
            let padded = [(); 12].map(|()| bytes[random.usize(..bytes.len())]);
            let text = &padded[..random.usize(..=10)];
            let is_short = text.len() <= 8 && !text.starts_with(b"-");
            let term = Number::parse(text).and_then(Number::to_term).filter(|_| is_short);
            let found = Number::short_term(&padded, text.len()).map(PackedTerm::decimal);
            assert_eq!(found, term.map(|term| term.value), "{}", text.escape_ascii());
            short += usize::from(found.is_some());
        }
        assert!(short > 10_000);
    }

    #[test]
    fn a_term_is_rounded_half_to_even_and_never_overflows() {
        for (text, expected) in [
            ("2.2e-09", Some(("0.0000000022", false))),
            ("-1e-18", Some(("-0.000000000000000001", false))),
            ("0.1000000000000000000000", Some(("0.1", false))),
            ("0e999", Some(("0", false))),
            ("5e-19", Some(("0", true))),
            ("5.00001e-19", Some(("0.000000000000000001", true))),
            ("-15e-19", Some(("-0.000000000000000002", true))),
            ("25e-19", Some(("0.000000000000000002", true))),
            ("-9e-20", Some(("0", true))),
            ("4.9e-324", Some(("0", true))),
            ("0.9999999999999999999", Some(("1", true))),
            ("-18446744073709551615.5", Some(("-18446744073709551615.5", false))),
            ("18446744073709551615.9999999999999999999", None),
            ("18446744073709551616", None),
            ("1e308", None),
        ] {
            let term = Number::parse(text.as_bytes()).unwrap().to_term();
            let found = term.map(|term| (term.value.to_string(), term.is_rounded));
            assert_eq!(
                found,
                expected.map(|(digits, is_rounded)| (digits.into(), is_rounded)),
                "{text}"
            );
        }
    }
}
