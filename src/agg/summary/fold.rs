//! The parts of a summary's state. Each combines exactly, so the order of adding never matters.

use bnum::cast::As;

use crate::agg::{Decimal, PackedTerm};
use crate::run::bytes::{put_varint, take_varint};
use crate::time::{Moment, PackedMoment};

/// A square of a term in units is below 2^248. So a job's sum of squares, times its count, is below 2^374.
pub type WideInteger = bnum::Int<48>;
type WideWords = [u64; size_of::<WideInteger>() / size_of::<u64>()];

/// No number is as large as this. In older checkpoints it marks an extreme that has met no value.
const BEYOND_NUMBERS: i128 = 1 << 64;
/// The terms from here on stand for times.
const FIRST_TIME: i128 = 1 << 65;
/// No term is as large as this, so it marks an extreme that has met no value.
const BEYOND: i128 = 1 << 66;
/// The number of low bits of a packed time that go into the fraction of a term.
const TIME_BITS_IN_FRACTION: u32 = Decimal::ONE.ilog2();

/// Returns a term that orders among those of other times as the instant of `time` does.
pub fn time_as_term(time: Moment) -> Decimal {
    let PackedMoment(bits) = PackedMoment::new(time);
    Decimal::new(
        FIRST_TIME + (bits >> TIME_BITS_IN_FRACTION) as i128,
        bits as u64 % (1 << TIME_BITS_IN_FRACTION),
    )
}

/// Returns `term`, or if that stands for a time, the term that all the spellings of its instant share.
#[inline(always)]
pub fn without_spelling(term: Decimal) -> Decimal {
    let (floor, fraction) = term.parts();
    let unused = if floor >= FIRST_TIME { PackedMoment::BITS_BELOW_INSTANT } else { 0 };
    Decimal::new(floor, fraction >> unused << unused)
}

/// Returns the time that `term` stands for, unless it is a number.
pub fn term_as_time(term: Decimal) -> Option<PackedMoment> {
    let (floor, fraction) = term.parts();
    (FIRST_TIME..BEYOND).contains(&floor).then(|| {
        PackedMoment(((floor - FIRST_TIME) as u128) << TIME_BITS_IN_FRACTION | u128::from(fraction))
    })
}

#[derive(Clone, Copy, PartialEq)]
pub enum FoldKind {
    Count,
    Sum,
    Min,
    Max,
    Squares,
}

/// One part of a state, which is a row of words.
#[derive(Clone, Copy)]
pub struct Fold {
    pub kind: FoldKind,
    /// The index of the part's first word.
    pub at: usize,
}

impl FoldKind {
    /// Returns the part before any record is added.
    pub fn initial(self) -> Vec<u64> {
        let extreme = |floor| bytemuck::cast::<_, [u64; 2]>(PackedTerm::new(floor, 0)).into();
        match self {
            Self::Count => vec![0],
            Self::Sum => bytemuck::cast::<_, [u64; 3]>(Decimal::default()).into(),
            Self::Min => extreme(BEYOND),
            Self::Max => extreme(-BEYOND),
            Self::Squares => WideWords::default().into(),
        }
    }
}

/// What some values of one number add up to.
#[derive(Clone, Copy)]
pub struct NumberTotals {
    pub count: u64,
    pub sum: Decimal,
    pub least: PackedTerm,
    pub greatest: PackedTerm,
}

/// The parts of a state that one of a record's numbers goes into, each by the index of its first word.
#[derive(Clone, Copy, Default)]
pub struct NumberFolds([Option<usize>; FoldKind::Squares as usize + 1]);

impl NumberFolds {
    pub fn part(&mut self, kind: FoldKind) -> &mut Option<usize> {
        &mut self.0[kind as usize]
    }

    /// Adds each of `values` to the state that starts at its index in `states`.
    #[inline(always)]
    pub fn add(self, states: &mut [u64], values: impl Iterator<Item = (usize, PackedTerm)>) {
        let [count, sum, min, max, squares] = self.0;
        for (start, value) in values.filter(|(_, value)| value.has_value()) {
            let state = &mut states[start..];
            if let Some(at) = count {
                state[at] += 1;
            }
            if let Some(at) = sum {
                add_term(part(state, at), value.decimal());
            }
            if let Some(at) = min {
                lower(part(state, at), value);
            }
            if let Some(at) = max {
                raise(part(state, at), value);
            }
            if let Some(at) = squares {
                add_square(part(state, at), value.decimal().units().unsigned_abs());
            }
        }
    }

    /// Adds values by their `totals` to a `state` that has no sum of squares.
    pub fn add_totals(self, state: &mut [u64], totals: NumberTotals) {
        let [count, sum, min, max, _] = self.0;
        count.into_iter().for_each(|at| state[at] += totals.count);
        sum.into_iter().for_each(|at| add_term(part(state, at), totals.sum));
        min.into_iter().for_each(|at| lower(part(state, at), totals.least));
        max.into_iter().for_each(|at| raise(part(state, at), totals.greatest));
    }
}

impl Fold {
    pub fn encode(self, state: &[u64], out: &mut [u8], at: &mut usize) {
        match self.kind {
            FoldKind::Count => put_varint(out, at, self.count(state)),
            FoldKind::Sum | FoldKind::Min | FoldKind::Max => self.decimal(state).encode(out, at),
            FoldKind::Squares => {
                self.read::<WideWords>(state)
                    .into_iter()
                    .for_each(|word| put_varint(out, at, word));
            }
        }
    }

    /// Adds the part that is encoded at `*at` to `state`, `times` times over.
    pub fn merge(self, state: &mut [u64], bytes: &[u8], at: &mut usize, times: u64) -> Option<()> {
        match self.kind {
            FoldKind::Count => {
                state[self.at] =
                    take_varint(bytes, at)?.checked_mul(times)?.checked_add(state[self.at])?;
            }
            FoldKind::Sum => {
                let sum: &mut Decimal = part(state, self.at);
                *sum = sum.plus(Decimal::decode(bytes, at)?.times(times));
            }
            FoldKind::Min => lower(part(state, self.at), Decimal::decode(bytes, at)?.into()),
            FoldKind::Max => raise(part(state, self.at), Decimal::decode(bytes, at)?.into()),
            FoldKind::Squares => {
                let mut words = WideWords::default();
                words
                    .iter_mut()
                    .try_for_each(|word| take_varint(bytes, at).map(|it| *word = it))?;
                add_to_wide(part(state, self.at), wide(words).checked_mul(times.as_())?);
            }
        }
        Some(())
    }

    pub fn count(self, state: &[u64]) -> u64 {
        state[self.at]
    }

    pub fn decimal(self, state: &[u64]) -> Decimal {
        if self.kind == FoldKind::Sum {
            self.read(state)
        } else {
            self.read::<PackedTerm>(state).decimal()
        }
    }

    /// Returns the least or the greatest value, if there was any.
    pub fn extreme(self, state: &[u64]) -> Option<Decimal> {
        Some(self.decimal(state))
            .filter(|it| it.magnitude().parts().0 < BEYOND_NUMBERS || term_as_time(*it).is_some())
    }

    pub fn squares(self, state: &[u64]) -> WideInteger {
        wide(self.read(state))
    }

    fn read<T: bytemuck::Pod>(self, state: &[u64]) -> T {
        bytemuck::cast_slice(&state[self.at..][..size_of::<T>() / size_of::<u64>()])[0]
    }
}

#[inline(always)]
fn part<T: bytemuck::Pod>(states: &mut [u64], at: usize) -> &mut T {
    &mut bytemuck::cast_slice_mut(&mut states[at..][..size_of::<T>() / size_of::<u64>()])[0]
}

/// Adds like [`Decimal::plus`], but faster, since a sum of nothing but terms needs no test for overflow.
#[inline(always)]
fn add_term(sum: &mut Decimal, term: Decimal) {
    let ((floor, fraction), (more, more_fraction)) = (sum.parts(), term.parts());
    let carries = fraction + more_fraction >= Decimal::ONE;
    let fraction = fraction + more_fraction - u64::from(carries) * Decimal::ONE;
    *sum = Decimal::new(floor + more + i128::from(carries), fraction);
}

#[inline(always)]
fn lower(least: &mut PackedTerm, value: PackedTerm) {
    if value < *least {
        *least = value;
    }
}

#[inline(always)]
fn raise(greatest: &mut PackedTerm, value: PackedTerm) {
    if value > *greatest {
        *greatest = value;
    }
}

#[inline(never)]
fn add_square(squares: &mut WideWords, size: u128) {
    let size: WideInteger = size.as_();
    add_to_wide(squares, size * size);
}

fn wide(words: WideWords) -> WideInteger {
    WideInteger::from_le_bytes(bytemuck::cast(words.map(u64::to_le)))
}

fn add_to_wide(sum: &mut WideWords, value: WideInteger) {
    *sum = bytemuck::cast::<_, WideWords>((wide(*sum) + value).to_le_bytes()).map(u64::from_le);
}
