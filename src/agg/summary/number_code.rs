//! A term as a few bytes that compare as the terms do, where nothing follows them.
//!
//! ```text
//! code = sign and length  floor  first half of the fraction  second half
//! ```
//!
//! The floor has no leading bytes that only repeat its sign, and halves of zero at the end are left out.

use crate::agg::Decimal;

/// The bytes of the longest code. Some are also written after a shorter one.
pub const ROOM: usize = 17;

/// The first byte for a floor of 0. A floor with more bytes starts further above or below it.
const ZERO: u8 = 0x80;

/// Writes the code of `term` at the start of `code`, and returns its length.
#[inline(always)]
pub fn encode(term: Decimal, code: &mut [u8]) -> usize {
    let code = &mut code[..ROOM];
    let (floor, is_negative) = (term.parts().0 as u64, term.is_negative());
    let length = 8 - (if is_negative { !floor } else { floor }).leading_zeros() as usize / 8;
    code[0] = if is_negative { ZERO - 1 - length as u8 } else { ZERO + length as u8 };
    code[1..9].copy_from_slice(&floor.unbounded_shl(64 - 8 * length as u32).to_be_bytes());
    let [coarse, fine] = term.fraction_halves();
    code[1 + length..][..8]
        .copy_from_slice(&(u64::from(coarse) << 32 | u64::from(fine)).to_be_bytes());
    1 + length + 4 * (usize::from(coarse | fine != 0) + usize::from(fine != 0))
}

pub fn decode(code: &[u8]) -> Option<Decimal> {
    let (&head, rest) = code.split_first()?;
    let (sign, length) = if head < ZERO { (-1, ZERO - 1 - head) } else { (0, head - ZERO) };
    let (floor, halves) = rest.split_at_checked(length.into()).filter(|_| length <= 8)?;
    let floor = floor.iter().fold(sign, |high: i128, &byte| high << 8 | i128::from(byte));
    let half =
        |index: usize| halves.as_chunks().0.get(index).map_or(0, |&it| u32::from_be_bytes(it));
    let fraction = u64::from(half(0)) * 10u64.pow(Decimal::COARSE_PLACES) + u64::from(half(1));
    (fraction < Decimal::ONE).then(|| Decimal::new(floor, fraction))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_compare_as_their_terms_and_give_them_back() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut terms = Vec::from_iter((0..20_000).map(|_| {
            let size = i128::from(u64::MAX.unbounded_shr(random.u32(..=64)) ^ random.u64(..3));
            let fraction =
                [0, 1, 999_999_999, 1_000_000_000, random.u64(..Decimal::ONE)][random.usize(..5)];
            Decimal::new(if random.bool() { !size } else { size }, fraction)
        }));
        terms.sort_by_key(|term| term.parts());
        terms.dedup();
        let codes = Vec::from_iter(terms.iter().map(|&term| {
            let mut code = [0; ROOM];
            let length = encode(term, &mut code);
            assert_eq!(decode(&code[..length]), Some(term));
            code[..length].to_vec()
        }));
        assert!(codes.is_sorted_by(|one, next| one < next));
    }
}
