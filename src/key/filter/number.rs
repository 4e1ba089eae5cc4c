//! Decimal numbers as they are written, of any length, for `--where` and `--sum`.

use std::cmp::Ordering;

use crate::agg::Decimal;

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
        let billionths = match &text[length..] {
            [] => 0,
            [b'.', rest @ ..] => match leading(rest) {
                (fraction, places @ 1..=9) if places == rest.len() => {
                    fraction * 10u64.pow(Decimal::PLACES - places as u32)
                }
                _ => return None,
            },
            _ => return None,
        };
        Some(Decimal::new(whole.into(), billionths as u32))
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

    /// Converts the number to a term of a sum, or says why it cannot be one.
    pub fn to_term(self) -> Result<Decimal, &'static str> {
        const TOO_LARGE: &str = "overflows: a term must be below 2^64";
        let places = i64::from(Decimal::PLACES);
        if self.sign() == 0 {
            return Ok(Decimal::default());
        } else if self.scale > i64::from(u64::MAX.ilog10()) + 1 {
            return Err(TOO_LARGE);
        }
        let mut digits = self.digits();
        let mut take = |count: i64| {
            let taken = digits.by_ref().take(count.max(0) as usize);
            taken.fold(0, |number, digit| 10 * number + u128::from(digit))
        };
        let (whole, billionths) = (take(self.scale), take(places + self.scale.min(0)));
        let taken = (self.scale + places).max(0) as usize;
        if digits.take(self.length().saturating_sub(taken)).any(|digit| digit != 0) {
            return Err("has more than 9 decimal places");
        }
        let whole = u64::try_from(whole).map_err(|_| TOO_LARGE)?;
        let term = Decimal::new(whole.into(), billionths as u32);
        Ok(if self.is_negative { term.negated() } else { term })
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
            if let Some(term) = Number::plain_term(&text) {
                assert_eq!(Number::parse(&text).map(Number::to_term), Some(Ok(term)));
                plain += 1;
            }
        }
        assert!(plain > 1000);
    }
}
