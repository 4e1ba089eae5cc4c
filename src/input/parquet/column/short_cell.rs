//! The cells of the usual numbers, which are made in registers and with few branches.

use super::spelling::{ValueType, eight_digits, integer};
use crate::format::projected::{self, TermCell};
use crate::sys::simd::word::each_byte;

/// A cell of up to 16 bytes, with its first byte lowest. Its length is 0 if the number has no such cell.
#[derive(Clone, Copy)]
pub struct ShortCell {
    pub words: [u64; 2],
    pub length: u32,
}

impl ShortCell {
    pub const NONE: Self = Self { words: [0; 2], length: 0 };

    /// Returns the cell with the text of a `stored` integer of up to eight digits.
    #[inline(always)]
    pub fn of_integer(stored: &[u8]) -> Self {
        let number = integer(stored);
        if number.unsigned_abs() >= 100_000_000 {
            return Self::NONE;
        }
        let digits = eight_digits(number.unsigned_abs());
        let zeros = (digits | 1 << 56).trailing_zeros() / 8;
        let text = u128::from((digits | each_byte(b'0')) >> (8 * zeros));
        let (text, length) =
            if number < 0 { (text << 8 | u128::from(b'-'), 9 - zeros) } else { (text, 8 - zeros) };
        let bytes = text << 8 | u128::from(projected::short_tag(length as usize));
        Self { words: [bytes as u64, (bytes >> u64::BITS) as u64], length: 1 + length }
    }

    /// Returns the [`TermCell`] of a `stored` number. For integers and doubles it has no branch, so that loops use vectors.
    #[inline(always)]
    pub fn of_term(value_type: ValueType, stored: &[u8]) -> Self {
        let (cell, is_exact) = match (value_type, stored) {
            (ValueType::Integer, _) => (TermCell { floor: integer(stored), millionths: 0 }, true),
            (ValueType::Decimal(places @ ..=6), _) => decimal_term(integer(stored), places),
            (ValueType::WideDecimal(places @ ..=6), [first, rest @ ..]) if rest.len() < 8 => {
                let append = |high: i64, &byte| high << 8 | i64::from(byte);
                decimal_term(rest.iter().fold(first.cast_signed().into(), append), places)
            }
            (ValueType::Float, _) if stored.len() == 8 => double_term(integer(stored)),
            _ => return Self::NONE,
        };
        let fits = is_exact & (cell.floor.unsigned_abs() < TermCell::LIMIT);
        Self { words: cell.to_words(), length: if fits { TermCell::SIZE as u32 } else { 0 } }
    }

    #[inline(always)]
    pub fn bytes(self) -> [u8; 16] {
        bytemuck::cast(self.words.map(u64::to_le))
    }
}

/// Returns the term of a decimal with so many `places`, which are at most six, and whether it is exact.
#[inline(always)]
fn decimal_term(units: i64, places: u8) -> (TermCell, bool) {
    const POWERS: [i64; 7] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000];
    let (all, overflows) = units.overflowing_mul(POWERS[6 - usize::from(places)]);
    let (floor, millionths) =
        (all.div_euclid(TermCell::MILLION), all.rem_euclid(TermCell::MILLION));
    (TermCell { floor, millionths }, !overflows)
}

/// Returns the term of the double with these `bits`, and whether that is a number of millionths with up to 15 digits. Those
/// are then its shortest text, since no two decimals of 15 digits are the same double.
#[inline(always)]
fn double_term(bits: i64) -> (TermCell, bool) {
    // Adding this much rounds away the fraction, and leaves the integer in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let integer = |it: f64| (it + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i64;
    let number = f64::from_bits(bits as u64);
    let (floor, millionths) = (number.floor(), number * 1e6 + ROUNDER - ROUNDER);
    let cell = TermCell { floor: integer(floor), millionths: integer(millionths - floor * 1e6) };
    (cell, (number.abs() < 1e9) & (millionths / 1e6 == number))
}

#[test]
fn a_short_cell_has_the_number_that_the_general_way_spells() {
    use crate::format::Record;

    let (mut random, mut short) = (fastrand::Rng::with_seed(1), [0; 6]);
    for _ in 0..50_000 {
        let whole = random.i64(..) >> random.u32(..64);
        let rounded = (whole as f64 / 10f64.powi(random.i32(0..9))).to_le_bytes();
        let (any, places) = (random.i64(..).to_le_bytes(), random.u8(..=6));
        let (whole, wide) = (whole.to_le_bytes(), &whole.to_be_bytes()[random.usize(..8)..]);
        let term =
            |value_type, stored| (value_type, stored, ShortCell::of_term(value_type, stored));
        let trials = [
            (ValueType::Integer, &whole[..], ShortCell::of_integer(&whole)),
            term(ValueType::Integer, &whole),
            term(ValueType::Decimal(places), &whole),
            term(ValueType::WideDecimal(places), wide),
            term(ValueType::Float, &rounded),
            term(ValueType::Float, &any),
        ];
        for ((value_type, stored, cell), short) in trials.into_iter().zip(&mut short) {
            if cell.length == 0 {
                continue;
            }
            let (bytes, room) = (cell.bytes(), &mut [0; _]);
            let record = Record::of(&bytes[..cell.length as usize]);
            let expected = value_type.spell(stored, room).unwrap();
            let texts = [&*projected::cell_at(record, 0).decoded(record), &room[..expected]];
            let [ours, expected] = texts.map(|text| str::from_utf8(text).unwrap());
            if value_type == ValueType::Float {
                assert_eq!(ours.parse::<f64>(), expected.parse());
            } else if expected.contains('.') {
                assert_eq!(ours, expected.trim_end_matches('0').trim_end_matches('.'));
            } else {
                assert_eq!(ours, expected);
            }
            *short += 1;
        }
    }
    assert!(short[..5].iter().all(|&count| count > 10_000), "{short:?}");
}
