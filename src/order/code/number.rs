//! The codes of `-n` and `-h`: decimals of any length, which are never rounded.
//!
//! ```text
//! code = count of whole digits  whole digits  fraction       two digits to a byte
//! ```
//!
//! The count makes a longer number the greater, and the code of a negative number is inverted.

use super::Code;
use crate::order::fields::skip_blanks;
use crate::sys::simd::word::{each_byte, non_digits};

/// The first byte of the code of zero. Other numbers start further above or below it, the more whole digits they have.
const ZERO: u8 = 0x80;
/// A count of this many digits or more is written in full after the first byte.
const MANY_DIGITS: usize = 100;
const UNITS: &[u8] = b"KMGTPEZYRQ";

/// The sign and the digits of the decimal at the start of a key.
pub struct DecimalText<'a> {
    is_negative: bool,
    /// The digits before the point, without leading zeros.
    whole: &'a [u8],
    /// The digits after the point, without trailing zeros.
    fraction: &'a [u8],
    /// The number of bytes of the key up to the end of the number, or 0 if the number has no digit.
    pub length: usize,
}

impl<'a> DecimalText<'a> {
    #[inline(always)]
    pub fn parse(key: &'a [u8]) -> Self {
        let sign = skip_blanks(key, 0);
        let is_negative = key.get(sign) == Some(&b'-');
        let mut whole = leading_digits(&key[sign + usize::from(is_negative)..]);
        let (mut length, mut fraction) = (sign + usize::from(is_negative) + whole.len(), &[][..]);
        if key.get(length) == Some(&b'.') {
            fraction = leading_digits(&key[length + 1..]);
            length += 1 + fraction.len();
        }
        if whole.is_empty() && fraction.is_empty() {
            length = 0;
        }
        while let [b'0', rest @ ..] = whole {
            whole = rest;
        }
        while let [rest @ .., b'0'] = fraction {
            fraction = rest;
        }
        Self { is_negative, whole, fraction, length }
    }

    fn is_zero(&self) -> bool {
        self.whole.is_empty() && self.fraction.is_empty()
    }

    #[inline(always)]
    pub fn encode(&self, code: &mut Code) {
        if self.is_zero() {
            return code.push(ZERO);
        }
        code.magnitude(self.is_negative, |code| {
            push_digit_count(code, self.whole.len());
            push_digits(code, self.whole);
            push_digits(code, self.fraction);
        });
    }

    /// Returns the rank among the units, counted from 1, of the letter that follows the number in `key`.
    pub fn unit(&self, key: &[u8], folds_case: bool) -> Option<u8> {
        let letter = *key.get(self.length).filter(|_| self.length > 0)?;
        let letter =
            if folds_case || letter == b'k' { letter.to_ascii_uppercase() } else { letter };
        Some(UNITS.iter().position(|&unit| unit == letter)? as u8 + 1)
    }

    /// Adds the code of `-h`, which orders by the unit's rank first and does not multiply the unit out.
    pub fn encode_with_unit(&self, unit: Option<u8>, code: &mut Code) {
        let rank = unit.filter(|_| !self.is_zero()).unwrap_or(0);
        code.push(if self.is_negative { ZERO - rank } else { ZERO + rank });
        self.encode(code);
    }
}

/// Writes the code of the decimal `text` into `room`, which must have two bytes more than `text`. No such code starts
/// with another.
#[inline]
pub fn decimal_code<'r>(text: &[u8], is_reversed: bool, room: &'r mut [u8]) -> &'r [u8] {
    let mut code = Code::new(room);
    DecimalText::parse(text).encode(&mut code);
    code.finish(0, is_reversed);
    let length = code.length;
    &room[..length]
}

#[inline(always)]
pub fn push_digit_count(code: &mut Code, count: usize) {
    code.push(ZERO + 1 + count.min(MANY_DIGITS) as u8);
    if count >= MANY_DIGITS {
        code.push_septets(count as u64, 5);
    }
}

#[inline(always)]
fn leading_digits(text: &[u8]) -> &[u8] {
    let mut length = 0;
    while let Some(&word) = text[length..].first_chunk() {
        let others = non_digits(u64::from_le_bytes(word) ^ each_byte(b'0'));
        if others != 0 {
            return &text[..length + others.trailing_zeros() as usize / 8];
        }
        length += word.len();
    }
    &text[..length + text[length..].iter().take_while(|byte| byte.is_ascii_digit()).count()]
}

/// Adds `digits`, two to a byte.
#[inline(always)]
fn push_digits(code: &mut Code, mut digits: &[u8]) {
    while let Some((&word, rest)) = digits.split_first_chunk() {
        let values = u64::from_le_bytes(word) & each_byte(0x0f);
        let [a, _, b, _, c, _, d, _] = (10 * values + (values >> 8) + each_byte(1)).to_le_bytes();
        code.extend(&[a, b, c, d]);
        digits = rest;
    }
    for pair in digits.chunks(2) {
        code.push(1 + 10 * (pair[0] & 0x0f) + pair.get(1).map_or(0, |ones| ones & 0x0f));
    }
}
