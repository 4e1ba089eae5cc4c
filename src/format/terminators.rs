//! Finds the ends of many records at a time; a search per record would cost more than a short line.

use super::block::Block;
use super::framing::{BOM, Framing};
use crate::sys::simd::chunk::Chunk;

/// The number of bytes searched in one step, and so the most ends that a step can find.
pub const STEP: usize = 64;

pub struct LineEnds {
    /// The number of line ends that were found.
    pub count: usize,
    /// The offset at which the next search starts.
    pub next: usize,
    /// Whether the searched text may have a byte order mark. If this is false, it has none.
    pub may_have_bom: bool,
    /// Whether the searched text is known to be ASCII.
    pub is_ascii: bool,
}

/// Writes the offsets of the terminators from `from` on to `ends`, until the block ends or `ends` is nearly full.
/// Quotes are ignored. `ends` must be longer than [`STEP`].
pub fn find(block: Block, from: usize, framing: Framing, ends: &mut [u32]) -> LineEnds {
    #[cfg(vectors = "x86_64")]
    if crate::sys::simd::cpu::has_avx512() {
        // SAFETY: the processor has the features.
        return unsafe {
            match framing.words {
                true => find_avx512::<true>(block, from, framing, ends),
                false => find_avx512::<false>(block, from, framing, ends),
            }
        };
    }
    find_by_bits(block, from, framing, ends)
}

fn find_by_bits(block: Block, from: usize, framing: Framing, ends: &mut [u32]) -> LineEnds {
    #[cfg(vectors = "x86_64")]
    if crate::sys::simd::cpu::has_avx2() {
        // SAFETY: the processor has the features.
        return unsafe {
            match framing.words {
                true => find_avx2::<true>(block, from, framing, ends),
                false => find_avx2::<false>(block, from, framing, ends),
            }
        };
    }
    find_portable(block, from, framing, ends)
}

#[expect(clippy::redundant_closure, reason = "a function that is passed by name is not inlined")]
fn find_portable(block: Block, from: usize, framing: Framing, ends: &mut [u32]) -> LineEnds {
    let mut may_have_bom = false;
    let (count, next) = note_ends(
        block,
        from,
        ends,
        #[inline(always)]
        |room, mask, position| note_bits::<2>(room, mask, position),
        |step| {
            let step = Chunk::<4>::load(step);
            may_have_bom |= !framing.raw && step.equal_to(BOM[0]) != 0;
            let spaces = if framing.words { &b" \t\n\x0b\x0c\r"[..] } else { &[] };
            spaces
                .iter()
                .fold(step.equal_to(framing.terminator), |ends, &it| ends | step.equal_to(it))
        },
    );
    LineEnds { count, next, may_have_bom, is_ascii: false }
}

#[cfg(vectors = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
#[expect(clippy::redundant_closure, reason = "a function that is passed by name is not inlined")]
fn find_avx2<const WORDS: bool>(
    block: Block,
    from: usize,
    framing: Framing,
    ends: &mut [u32],
) -> LineEnds {
    use std::arch::x86_64::*;

    let all = |byte: u8| _mm256_set1_epi8(byte as i8);
    let ends_in = |bytes| {
        let mut ends = _mm256_cmpeq_epi8(bytes, all(framing.terminator));
        if WORDS {
            let clamped = _mm256_min_epu8(_mm256_max_epu8(bytes, all(b'\t')), all(b'\r'));
            ends = _mm256_or_si256(ends, _mm256_cmpeq_epi8(bytes, clamped));
            ends = _mm256_or_si256(ends, _mm256_cmpeq_epi8(bytes, all(b' ')));
        }
        u64::from(_mm256_movemask_epi8(ends) as u32)
    };
    let mut highest = all(0);
    let (count, next) = note_ends(
        block,
        from,
        ends,
        #[inline(always)]
        |room, mask, position| note_bits::<2>(room, mask, position),
        |step| {
            let [low, high] = bytemuck::cast::<_, [__m256i; 2]>(*step);
            highest = _mm256_max_epu8(highest, _mm256_max_epu8(low, high));
            ends_in(low) | ends_in(high) << 32
        },
    );
    let is_high = _mm256_cmpeq_epi8(highest, _mm256_max_epu8(highest, all(BOM[0])));
    LineEnds {
        count,
        next,
        may_have_bom: _mm256_movemask_epi8(is_high) != 0,
        is_ascii: _mm256_movemask_epi8(highest) == 0,
    }
}

#[cfg(vectors = "x86_64")]
#[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,bmi1,bmi2,popcnt")]
fn find_avx512<const WORDS: bool>(
    block: Block,
    from: usize,
    framing: Framing,
    ends: &mut [u32],
) -> LineEnds {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    let all = |byte: u8| _mm512_set1_epi8(byte as i8);
    let places = cast::<[u8; STEP], _>(std::array::from_fn(|place| place as u8));
    let note = |room: &mut [u32], mask: u64, position: u32| {
        // On AMD, the zero-masking form of this instruction waits for the previous step.
        let quarters: [__m128i; 4] = cast(_mm512_mask_compress_epi8(places, mask, places));
        let offsets = |quarter: usize| -> [u32; STEP / 4] {
            let places = _mm512_cvtepu8_epi32(quarters[quarter]);
            cast(_mm512_add_epi32(places, _mm512_set1_epi32(position as i32)))
        };
        let room = room.as_chunks_mut().0;
        room[0] = offsets(0);
        if mask.count_ones() as usize > STEP / 4 {
            (1..4).for_each(|quarter| room[quarter] = offsets(quarter));
        }
    };
    let mut highest = all(0);
    let (count, next) = note_ends(block, from, ends, note, |step| {
        let bytes = cast(*step);
        highest = _mm512_max_epu8(highest, bytes);
        let mut ends = _mm512_cmpeq_epi8_mask(bytes, all(framing.terminator));
        if WORDS {
            ends |= _mm512_cmple_epu8_mask(_mm512_sub_epi8(bytes, all(b'\t')), all(b'\r' - b'\t'));
            ends |= _mm512_cmpeq_epi8_mask(bytes, all(b' '));
        }
        ends
    });
    LineEnds {
        count,
        next,
        may_have_bom: _mm512_cmpge_epu8_mask(highest, all(BOM[0])) != 0,
        is_ascii: _mm512_movepi8_mask(highest) == 0,
    }
}

/// Writes the offset of each bit of `mask` to `room`. Writing a few too many is cheaper than a branch on their number,
/// so `USUAL` offsets, at most 8, are always written.
#[inline(always)]
pub fn note_bits<const USUAL: usize>(room: &mut [u32], mut mask: u64, position: u32) {
    let count = mask.count_ones();
    let mut note = |slots: &mut [u32]| {
        for slot in slots {
            *slot = position + mask.trailing_zeros();
            mask &= mask.wrapping_sub(1);
        }
    };
    note(&mut room[..USUAL]);
    if count as usize > USUAL {
        note(&mut room[USUAL..8]);
        if count > 8 {
            note(&mut room[8..16]);
            if count > 16 {
                note(&mut room[16..32]);
                if count > 32 {
                    note(&mut room[32..]);
                }
            }
        }
    }
}

/// Searches the block step by step, and returns the number of ends and the offset of the next search. `ends_in` gives a
/// bit for each byte of a step that ends a record, and `note` writes the offsets of those bits to the start of its
/// slice.
#[inline(always)]
fn note_ends(
    block: Block,
    from: usize,
    ends: &mut [u32],
    note: impl Fn(&mut [u32], u64, u32),
    mut ends_in: impl FnMut(&[u8; STEP]) -> u64,
) -> (usize, usize) {
    let (mut found, mut position) = (0, from);
    let steps = block.padded[from..block.length + STEP - 1].as_chunks::<STEP>().0;
    for step in steps {
        let Some(room) = ends.get_mut(found..found + STEP) else { break };
        let mask = ends_in(step);
        note(room, mask, position as u32);
        found += mask.count_ones() as usize;
        position += STEP;
    }
    // The last step may have looked into the padding.
    while found > 0 && ends[found - 1] as usize >= block.length {
        found -= 1;
    }
    (found, position.min(block.length))
}

#[cfg(test)]
mod tests {
    use super::super::block::PADDING;
    use super::*;

    #[test]
    fn all_kernels_find_exactly_the_terminators_before_the_padding() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..3000 {
            let (length, spacing) = (random.usize(..700), 1 << random.u8(..8));
            let framing = Framing { words: random.bool(), ..Framing::LINES };
            let ends: &[u8] = if framing.words { b" \t\n\x0b\x0c\r" } else { b"\n" };
            let byte = |_| if random.u8(..spacing) == 0 { b'\n' } else { random.u8(..) };
            let padded: Vec<u8> = (0..length + PADDING).map(byte).collect();
            let model: Vec<u32> =
                (0..length as u32).filter(|&at| ends.contains(&padded[at as usize])).collect();
            for kernel in [find, find_by_bits, find_portable] {
                let (mut all, mut from, mut ends) = (Vec::new(), 0, [0; STEP + 9]);
                while from < length {
                    let found = kernel(Block { padded: &padded, length }, from, framing, &mut ends);
                    assert!(found.may_have_bom || !padded[from..found.next].contains(&BOM[0]));
                    assert!(!found.is_ascii || padded[from..found.next].is_ascii());
                    all.extend_from_slice(&ends[..found.count]);
                    from = found.next;
                }
                assert_eq!(all, model);
            }
        }
    }
}
