//! Searches a chunk of text at a time with vector instructions. A search gives one bit for each byte.

use std::ops::Range;

const LANE: usize = 16;
pub const WIDTH: usize = 64;

/// A piece of text that is `LANES` times 16 bytes long.
#[derive(Clone, Copy)]
pub struct Chunk<const LANES: usize = 4>([[u8; LANE]; LANES]);

impl<const LANES: usize> Chunk<LANES> {
    pub const WIDTH: usize = LANES * LANE;

    /// Loads the start of `text`. A text that is too short is padded with zeros.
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
        let bits = |lane: usize| u64::from(kernel::equal_to(self.0[lane], byte)) << (lane * LANE);
        (0..LANES).map(bits).fold(0, |all, some| all | some)
    }

    /// Marks the bytes that pass `test`. The compiler tests a whole lane at once if `test` has no branch.
    #[inline(always)]
    pub fn matching(self, test: impl Fn(u8) -> bool) -> u64 {
        let mut verdicts = self.0;
        for byte in verdicts.as_flattened_mut() {
            *byte = if test(*byte) { u8::MAX } else { 0 };
        }
        Self(verdicts).equal_to(u8::MAX)
    }
}

#[cold]
#[inline(never)]
fn with_zeros(text: &[u8]) -> [u8; WIDTH] {
    let mut padded = [0; WIDTH];
    padded[..text.len()].copy_from_slice(text);
    padded
}

/// Returns the first offset within `range` whose bit `test` sets. The search is faster if `text` goes on past `range`.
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

/// Returns a mask of the first `length` bytes of a chunk, or of the whole chunk if `length` is larger.
#[inline(always)]
pub fn first_bits(length: usize) -> u64 {
    if length < WIDTH { (1 << length) - 1 } else { u64::MAX }
}

#[cfg(vectors = "x86_64")]
mod kernel {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    #[inline(always)]
    pub fn equal_to(lane: [u8; 16], byte: u8) -> u16 {
        // SAFETY: every x86-64 processor has SSE2.
        unsafe { _mm_movemask_epi8(_mm_cmpeq_epi8(cast(lane), _mm_set1_epi8(byte as i8))) as u16 }
    }
}

#[cfg(vectors = "aarch64")]
mod kernel {
    use std::arch::aarch64::*;

    use bytemuck::cast;

    const PLACES: [[u8; 8]; 2] = [[1, 2, 4, 8, 16, 32, 64, 128]; 2];

    #[inline(always)]
    pub fn equal_to(lane: [u8; 16], byte: u8) -> u16 {
        // SAFETY: every AArch64 processor that runs a Unix has NEON.
        unsafe {
            let bits = vandq_u8(vceqq_u8(cast(lane), vdupq_n_u8(byte)), cast(PLACES));
            u16::from_le_bytes([vaddv_u8(vget_low_u8(bits)), vaddv_u8(vget_high_u8(bits))])
        }
    }
}

#[cfg(vectors = "none")]
mod kernel {
    const LOW_BITS: u64 = u64::from_ne_bytes([0x7f; 8]);
    /// Multiplying by this gathers the lowest bit of each byte in the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;

    #[inline(always)]
    pub fn equal_to(lane: [u8; 16], byte: u8) -> u16 {
        u16::from_le_bytes(bytemuck::cast::<_, [[u8; 8]; 2]>(lane).map(|half| {
            let differences = u64::from_le_bytes(half) ^ u64::from_ne_bytes([byte; 8]);
            let is_zero = !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
            ((is_zero >> 7).wrapping_mul(GATHER) >> 56) as u8
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bit_tells_of_its_byte() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..20_000 {
            // Bytes that differ in few bits are those that a carry would confuse.
            let (byte, changed) = (random.u8(..), random.u8(..) & random.u8(..));
            let lane = random.u128(..).to_le_bytes().map(|bits| byte ^ bits & changed);
            let model: u16 = (0..LANE).map(|place| u16::from(lane[place] == byte) << place).sum();
            assert_eq!(kernel::equal_to(lane, byte), model);
        }
        assert_eq!(Chunk::<4>::load(b"a,b,").equal_to(b','), 0b1010);
    }
}
