//! The line that stands for many rows with one key. It has a tag, the number of those rows, the totals of each of the job's
//! numbers, and then the key.

use std::ops::Range;

use super::{NULL, TermCell, read_number, spell_number};
use crate::agg::Decimal;
use crate::agg::summary::NumberTotals;
use crate::format::FieldPlace;
use crate::sys::simd::cpu;

const TAG: u8 = 0x1e;
/// The bytes of a word, each of which has 7 of its bits.
const WORD_SIZE: usize = 10;
const TOTALS_WORDS: usize = size_of::<TermTotals>() / size_of::<u64>();

/// What some [`TermCell`]s add up to. No part overflows with up to [`CountedRow::MOST_ROWS`] of them.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct TermTotals {
    count: u64,
    floors: i64,
    millionths: i64,
    /// The bits of the least and of the greatest.
    extremes: [i64; 2],
}

impl TermTotals {
    pub const EMPTY: Self =
        Self { count: 0, floors: 0, millionths: 0, extremes: [i64::MAX, i64::MIN] };

    /// Stands for a null among the bits of terms.
    const NO_BITS: i64 = i64::MIN;

    /// Sets the `bits` of the cells at `places` in `text` until one is neither a term nor null. Returns how many it set.
    pub fn read(places: &[FieldPlace], text: &[u8], bits: &mut [i64]) -> usize {
        let value =
            |place: &FieldPlace| match place.padded(text).first_chunk::<{ TermCell::SIZE }>() {
                Some([TermCell::TAG, value @ ..]) => Some(i64::from_le_bytes(*value)),
                _ => (text[place.start as usize] == NULL).then_some(0),
            };
        let values = places.iter().map_while(value);
        let count = bits.iter_mut().zip(values).map(|(to, value)| *to = value).count();
        // A loop of its own can use vectors.
        cpu::with_avx2(
            #[inline(always)]
            || {
                for it in &mut bits[..count] {
                    *it =
                        if *it == 0 { Self::NO_BITS } else { TermCell::bits_of(it.to_le_bytes()) };
                }
            },
        );
        count
    }

    /// Adds a value that [`Self::read`] has given.
    #[inline(always)]
    pub fn add(&mut self, bits: i64) {
        if bits != Self::NO_BITS {
            let TermCell { floor, millionths } = TermCell::of_bits(bits);
            self.count += 1;
            self.floors += floor;
            self.millionths += millionths;
            self.extremes = [self.extremes[0].min(bits), self.extremes[1].max(bits)];
        }
    }

    fn totals(self) -> Option<NumberTotals> {
        let Self { count, floors, millionths, extremes } = self;
        let fractions = Decimal::of_units(i128::from(millionths) * i128::from(TermCell::UNITS));
        let [least, greatest] = extremes.map(|bits| TermCell::of_bits(bits).term());
        let sum = Decimal::new(floors.into(), 0).plus(fractions);
        (count > 0).then_some(NumberTotals { count, sum, least, greatest })
    }
}

pub struct CountedRow<'a> {
    pub count: u64,
    totals: &'a [u8],
    /// Where the key lies in the text.
    pub key: Range<usize>,
}

impl<'a> CountedRow<'a> {
    pub const MOST_ROWS: u64 = 1 << 24;

    /// Returns the bytes of a line before its key, in a job with so many `numbers`.
    pub const fn head_size(numbers: usize) -> usize {
        1 + WORD_SIZE * (1 + TOTALS_WORDS * numbers)
    }

    /// Returns the bytes of a line, without its terminator.
    pub fn spell(count: u64, totals: &'a [TermTotals], key: &'a [u8]) -> impl Iterator<Item = u8> {
        let words = [count].into_iter().chain(bytemuck::cast_slice(totals).iter().copied());
        [TAG]
            .into_iter()
            .chain(words.flat_map(spell_number::<WORD_SIZE>))
            .chain(key.iter().copied())
    }

    /// Returns the row that lies at `line` in `text`, if it is of this kind.
    pub fn at(text: &'a [u8], line: Range<usize>, numbers: usize) -> Option<Self> {
        let size = Self::head_size(numbers);
        let [TAG, words @ ..] = text[line.clone()].get(..size)? else { return None };
        let (count, totals) = words.split_at(WORD_SIZE);
        Some(Self { count: read_number(count), totals, key: line.start + size..line.end })
    }

    /// Returns the totals of each number, or `None` for one that has only nulls.
    pub fn totals(&self) -> impl Iterator<Item = Option<NumberTotals>> {
        self.totals.as_chunks::<WORD_SIZE>().0.as_chunks::<TOTALS_WORDS>().0.iter().map(|words| {
            bytemuck::cast::<_, TermTotals>(words.map(|word| read_number(&word))).totals()
        })
    }
}
