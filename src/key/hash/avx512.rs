//! The same hash for eight keys at a time, which share the work of summing and scrambling.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{CHUNK, Hasher, SCRAMBLER};
use crate::key::HashedKey;

const GROUP: usize = 8;
const VECTOR: usize = size_of::<__m512i>();

impl Hasher {
    /// Fastest when few keys are longer than `USUAL` vectors.
    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vbmi2,bmi1,bmi2,popcnt")]
    pub(super) fn hash_groups<const USUAL: usize>(
        &self,
        padded: &[u8],
        keys: &mut [HashedKey],
    ) -> u64 {
        let secrets: [__m512i; 4] = cast(self.secrets);
        let all = |word: u64| _mm512_set1_epi64(word as i64);
        let padding_sum = all(self.padding_sums[USUAL * VECTOR / CHUNK]);
        // The instruction that makes a mask looks at only one byte of a length.
        let longest = all((USUAL * VECTOR).min(u8::MAX.into()) as u64);
        // Eight numbers that add up to the sum over the start of a key.
        let partial_sums = |key: &HashedKey| {
            let text = padded[key.start as usize..][..USUAL * VECTOR].as_chunks::<VECTOR>().0;
            let mut sums = _mm512_setzero_si512();
            for (index, (&bytes, secret)) in text.iter().zip(secrets).enumerate() {
                let left = key.length.saturating_sub((index * VECTOR) as u32);
                let own = _mm512_maskz_mov_epi8(_bzhi_u64(u64::MAX, left), cast(bytes));
                let words = _mm512_add_epi32(own, secret);
                let products = _mm512_mul_epu32(words, _mm512_srli_epi64::<32>(words));
                sums = _mm512_add_epi64(sums, products);
            }
            sums
        };

        let (groups, rest) = keys.as_chunks_mut::<GROUP>();
        let mut digests = _mm512_setzero_si512();
        for group in groups {
            let pair = |at: usize| add_pairs(partial_sums(&group[at]), partial_sums(&group[at + 1]));
            let sums = add_lanes(add_lanes(pair(0), pair(2)), add_lanes(pair(4), pair(6)));
            let [front, back]: [__m512i; 2] = cast(*group);
            let spans = _mm512_permutex2var_epi64(front, words([0, 2, 4, 6, 8, 10, 12, 14]), back);
            let lengths = _mm512_srli_epi64::<32>(spans);

            let of_lengths = _mm512_mullo_epi64(lengths, all(self.length_secret));
            let mixed = _mm512_add_epi64(_mm512_add_epi64(sums, padding_sum), of_lengths);
            let hashes = _mm512_and_si512(scramble(mixed), all(self.kept_bits));
            *group = cast([
                _mm512_permutex2var_epi64(spans, words([0, 8, 1, 9, 2, 10, 3, 11]), hashes),
                _mm512_permutex2var_epi64(spans, words([4, 12, 5, 13, 6, 14, 7, 15]), hashes),
            ]);

            let mut long = _mm512_cmpgt_epu64_mask(lengths, longest);
            digests = _mm512_mask_add_epi64(digests, !long, digests, hashes);
            while long != 0 {
                let key = &mut group[long.trailing_zeros() as usize..][..1];
                let hash = all(self.hash_all_avx2(padded, key));
                digests = _mm512_mask_add_epi64(digests, 1, digests, hash);
                long &= long - 1;
            }
        }
        (_mm512_reduce_add_epi64(digests) as u64).wrapping_add(self.hash_all_avx2(padded, rest))
    }
}

fn words(words: [u64; GROUP]) -> __m512i {
    cast(words)
}

/// In each lane of two words, the sum of those of `a` and then of those of `b`.
#[inline]
#[target_feature(enable = "avx512f")]
fn add_pairs(a: __m512i, b: __m512i) -> __m512i {
    _mm512_add_epi64(_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b))
}

/// The sums of neighbouring lanes: two from `a`, and then two from `b`.
#[inline]
#[target_feature(enable = "avx512f")]
fn add_lanes(a: __m512i, b: __m512i) -> __m512i {
    let (even, odd) = (_mm512_shuffle_i64x2::<0x88>(a, b), _mm512_shuffle_i64x2::<0xdd>(a, b));
    _mm512_add_epi64(even, odd)
}

/// As in [`Hasher::finish`]. Vectors multiply only halves of words into whole ones.
#[inline]
#[target_feature(enable = "avx512f")]
fn scramble(mixed: __m512i) -> __m512i {
    const LOW_HALVES: u16 = 0x5555;
    let high_half = |word| _mm512_srli_epi64::<32>(word);
    let factor = _mm512_xor_si512(mixed, high_half(mixed));
    let scrambler = _mm512_set1_epi64(SCRAMBLER as i64);
    let (upper, upper_scrambler) = (high_half(factor), high_half(scrambler));
    let low_low = _mm512_mul_epu32(factor, scrambler);
    let low_high = _mm512_mul_epu32(factor, upper_scrambler);
    let high_low = _mm512_mul_epu32(upper, scrambler);
    let high_high = _mm512_mul_epu32(upper, upper_scrambler);
    let first = _mm512_add_epi64(high_low, high_half(low_low));
    let middle = _mm512_add_epi64(low_high, _mm512_maskz_mov_epi32(LOW_HALVES, first));
    let low = _mm512_mask_mov_epi32(_mm512_slli_epi64::<32>(middle), LOW_HALVES, low_low);
    let high = _mm512_add_epi64(_mm512_add_epi64(high_high, high_half(first)), high_half(middle));
    _mm512_xor_si512(low, high)
}
