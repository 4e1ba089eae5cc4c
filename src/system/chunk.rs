//! Some bytes of text, in which a search gives one bit for each byte.

use std::ops::Range;

const LANE: usize = 16;
pub const WIDTH: usize = 64;

/// `LANES` times 16 bytes.
#[derive(Clone, Copy)]
pub struct Chunk<const LANES: usize = 4>([[u8; LANE]; LANES]);

impl<const LANES: usize> Chunk<LANES> {
    pub const WIDTH: usize = LANES * LANE;

    /// The start of `text`, with zeros after a short one.
    #[inline(always)]
    pub fn load(text: &[u8]) -> Self {
        // Both ways end in the same loads, which keeps the lanes in registers.
        let padded;
        let start = match text.get(..Self::WIDTH) {
            Some(start) => start,
            None => {
                padded = with_zeros(text);
                &padded[..Self::WIDTH]
            }
        };
        Self(std::array::from_fn(|lane| start.as_chunks().0[lane]))
    }

    #[inline(always)]
    pub fn equal_to(self, byte: u8) -> u64 {
        self.gather(|lane| kernel::equal_to(lane, byte))
    }

    #[inline(always)]
    fn gather(self, test: impl Fn([u8; LANE]) -> u16) -> u64 {
        (0..LANES).fold(0, |bits, lane| bits | u64::from(test(self.0[lane])) << (lane * LANE))
    }
}

#[cold]
#[inline(never)]
fn with_zeros(text: &[u8]) -> [u8; WIDTH] {
    let mut padded = [0; WIDTH];
    padded[..text.len()].copy_from_slice(text);
    padded
}

/// The first offset within `range` whose bit `test` sets. It is faster if `text` goes on.
#[inline(always)]
pub fn find(text: &[u8], range: Range<usize>, test: impl Fn(Chunk<2>) -> u64) -> Option<usize> {
    let mut at = range.start;
    while at < range.end {
        let bits = test(Chunk::load(&text[at..]));
        if bits != 0 {
            return Some(at + bits.trailing_zeros() as usize).filter(|&found| found < range.end);
        }
        at += Chunk::<2>::WIDTH;
    }
    None
}

/// The bits of the first `length` bytes of a chunk, or of all.
#[inline(always)]
pub fn first_bits(length: usize) -> u64 {
    if length < WIDTH { (1 << length) - 1 } else { u64::MAX }
}

#[cfg(target_arch = "x86_64")]
mod kernel {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    #[inline(always)]
    pub fn equal_to(lane: [u8; 16], byte: u8) -> u16 {
        // SAFETY: every x86-64 processor has SSE2.
        unsafe { _mm_movemask_epi8(_mm_cmpeq_epi8(cast(lane), _mm_set1_epi8(byte as i8))) as u16 }
    }
}

#[cfg(not(target_arch = "x86_64"))]
use portable as kernel;

#[cfg(any(test, not(target_arch = "x86_64")))]
mod portable {
    #[inline(always)]
    pub fn equal_to(lane: [u8; 16], byte: u8) -> u16 {
        bits(lane.map(|other| other == byte))
    }

    #[inline(always)]
    fn bits(answers: [bool; 16]) -> u16 {
        answers.iter().rev().fold(0, |later, &answer| later << 1 | u16::from(answer))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_kernels_give_the_same_bits() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..20_000 {
            let (lane, byte) = (random.u128(..).to_le_bytes(), random.u8(..));
            assert_eq!(kernel::equal_to(lane, byte), portable::equal_to(lane, byte));
        }
        assert_eq!(Chunk::<4>::load(b"a,b,").equal_to(b','), 0b1010);
    }
}
