//! Decimal numbers as they are written, of any length, for conditions, sums and aggregates.

use std::cmp::Ordering;

use crate::agg::Decimal;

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

    /// Returns the term for a short number of nothing but digits and perhaps a point, as most terms are.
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
