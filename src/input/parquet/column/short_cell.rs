//! The cells of the usual numbers, which are made in registers and with few branches.

use super::spelling::eight_digits;
use crate::format::projected::{self, TermCell};
use crate::sys::simd::word::each_byte;

/// A cell of up to 16 bytes, with its first byte lowest.
#[derive(Clone, Copy)]
pub struct ShortCell {
    pub bytes: u128,
    pub length: u32,
}

impl ShortCell {
    /// Returns the cell with the text of an integer of up to eight digits.
    #[inline(always)]
    pub fn of_integer(number: i64) -> Option<Self> {
        let digits = eight_digits(Some(number.unsigned_abs()).filter(|&size| size < 100_000_000)?);
        let zeros = (digits | 1 << 56).trailing_zeros() / 8;
        let text = u128::from((digits | each_byte(b'0')) >> (8 * zeros));
        let (text, length) =
            if number < 0 { (text << 8 | u128::from(b'-'), 9 - zeros) } else { (text, 8 - zeros) };
        let tag = projected::short_tag(length as usize);
        Some(Self { bytes: text << 8 | u128::from(tag), length: 1 + length })
    }

    #[inline(always)]
    pub fn of_whole_term(floor: i64) -> Option<Self> {
        Self::of_term(TermCell { floor, millionths: 0 })
    }

    /// Returns the term of a decimal with so many `places`, which are at most six.
    #[inline(always)]
    pub fn of_decimal(units: i64, places: u8) -> Option<Self> {
        const POWERS: [i64; 7] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000];
        let millionths = units.checked_mul(POWERS[6 - usize::from(places)])?;
        Self::of_term(TermCell {
            floor: millionths.div_euclid(TermCell::MILLION),
            millionths: millionths.rem_euclid(TermCell::MILLION),
        })
    }

    /// Returns the term of the double with these `bits`, if that is a number of millionths with up to 15 digits. Those are
    /// then its shortest text, since no two decimals of 15 digits are the same double.
    #[inline(always)]
    pub fn of_double(bits: i64) -> Option<Self> {
        // Adding this much rounds away the fraction, and leaves the integer in the low bits.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let integer = |it: f64| (it + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i64;
        let number = f64::from_bits(bits as u64);
        let (floor, millionths) = (number.floor(), number * 1e6 + ROUNDER - ROUNDER);
        let cell =
            TermCell { floor: integer(floor), millionths: integer(millionths - floor * 1e6) };
        Self::of_term(cell).filter(|_| (number.abs() < 1e9) & (millionths / 1e6 == number))
    }

    #[inline(always)]
    fn of_term(cell: TermCell) -> Option<Self> {
        (cell.floor.unsigned_abs() < TermCell::LIMIT)
            .then_some(Self { bytes: cell.to_bytes(), length: TermCell::SIZE as u32 })
    }
}

#[test]
fn a_short_cell_has_the_number_that_the_general_way_spells() {
    use super::spelling::ValueType;
    use crate::format::Record;

    let (mut random, mut short) = (fastrand::Rng::with_seed(1), [0; 5]);
    for _ in 0..50_000 {
        let whole = random.i64(..) >> random.u32(..64);
        let rounded = (whole as f64 / 10f64.powi(random.i32(0..9))).to_bits() as i64;
        let (any, places) = (random.i64(..), random.u8(..=6));
        let trials = [
            (ValueType::Integer, whole, ShortCell::of_integer(whole)),
            (ValueType::Integer, whole, ShortCell::of_whole_term(whole)),
            (ValueType::Decimal(places), whole, ShortCell::of_decimal(whole, places)),
            (ValueType::Float, rounded, ShortCell::of_double(rounded)),
            (ValueType::Float, any, ShortCell::of_double(any)),
        ];
        for ((value_type, bits, cell), short) in trials.into_iter().zip(&mut short) {
            let Some(ShortCell { bytes, length }) = cell else { continue };
            let (bytes, room) = (bytes.to_le_bytes(), &mut [0; _]);
            let record = Record::of(&bytes[..length as usize]);
            let expected = value_type.spell(&bits.to_le_bytes(), room).unwrap();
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
    assert!(short[..4].iter().all(|&count| count > 10_000), "{short:?}");
}
