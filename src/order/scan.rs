//! Searches that are mostly short, where a call to `memchr` would cost more than the search.

use crate::sys::simd::chunk::Chunk;

const STEP: usize = Chunk::<1>::WIDTH;
/// The number of bytes after which a search is long enough to hand to `memchr`.
const NEAR: usize = 6 * STEP;

/// Returns the offset of the first `byte` in `text`.
#[inline(always)]
pub fn find(byte: u8, text: &[u8]) -> Option<usize> {
    find_either([byte; 2], text)
}

/// Whether one of `bytes` is in `text[..length]`. If `text` extends far enough, a usual `length` takes no branch.
#[inline(always)]
pub fn is_either_within(bytes: [u8; 2], text: &[u8], length: usize) -> bool {
    let Some(window) = text.first_chunk::<{ 4 * STEP }>().filter(|window| length <= window.len())
    else {
        return find_either(bytes, &text[..length]).is_some();
    };
    let steps = window.as_chunks().0.iter().rev();
    let places = steps.fold(0, |all, step| all << STEP | u64::from(places(bytes, step)));
    (places.trailing_zeros() as usize) < length
}

#[inline(always)]
fn find_either(bytes: [u8; 2], text: &[u8]) -> Option<usize> {
    let Some(last) = text.len().checked_sub(STEP) else {
        return find_in_short(bytes, text);
    };
    for start in (0..NEAR).step_by(STEP) {
        // The last step overlaps the one before, so that no loop over single bytes is left.
        let start = start.min(last);
        match places(bytes, bytemuck::from_bytes(&text[start..start + STEP])) {
            0 if start == last => return None,
            0 => {}
            places => return Some(start + places.trailing_zeros() as usize),
        }
    }
    memchr::memchr2(bytes[0], bytes[1], &text[NEAR..]).map(|at| NEAR + at)
}

#[inline(always)]
fn find_in_short(bytes: [u8; 2], text: &[u8]) -> Option<usize> {
    let Some((first, last)) = text.first_chunk::<8>().zip(text.last_chunk::<8>()) else {
        return text.iter().position(|&byte| byte == bytes[0] || byte == bytes[1]);
    };
    let places = places(bytes, bytemuck::cast_ref(&[*first, *last].map(u64::from_ne_bytes)));
    let places = places & 0xff | places >> 8 << (text.len() - 8);
    (places != 0).then_some(places.trailing_zeros() as usize)
}

/// Returns a mask with a bit set for each byte of `step` that is one of `bytes`.
#[inline(always)]
fn places(bytes: [u8; 2], step: &[u8; STEP]) -> u32 {
    let step = Chunk::<1>::load(step);
    (step.equal_to(bytes[0]) | step.equal_to(bytes[1])) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_match_is_found_at_any_place_and_length() {
        for length in 0..NEAR + 2 * STEP {
            let mut text = vec![b'x'; length];
            assert_eq!(find_either([0, 0xff], &text), None);
            for place in (0..length).rev() {
                text[place] = [0, 0xff][place % 2];
                assert_eq!(find_either([0, 0xff], &text), Some(place), "of {length}");
                assert!(!is_either_within([0, 0xff], &text, place));
                assert!(is_either_within([0, 0xff], &text, place + 1));
            }
        }
    }
}
