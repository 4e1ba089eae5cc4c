//! The AVX-512 kernel of the key hash. It takes eight keys at a time, which share the summing and scrambling.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{CHUNK, Hasher, SCRAMBLER};
use crate::key::HashedKey;

const GROUP: usize = 8;
/// Sums and hashes have a loop each, since one long chain of both would overlap less with the next.
const GROUPS_PER_STEP: usize = 16;
const VECTOR: usize = size_of::<__m512i>();

impl Hasher {
    /// Fills in the hashes of `keys` and returns their sum. It is fastest when few keys exceed `USUAL` vectors.
    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vbmi2,bmi1,bmi2,popcnt")]
    pub(super) fn hash_groups<const USUAL: usize>(
        &self,
        padded: &[u8],
        keys: &mut [HashedKey],
    ) -> u64 {
        // Offsets within a key are compared with its length in 8-bit lanes, so the length must fit in a byte.
        let longest = all((USUAL * VECTOR).min(u8::MAX.into()) as u64);
        let padding_sum = all(self.padding_sums[USUAL * VECTOR / CHUNK]);
        let (groups, rest) = keys.as_chunks_mut::<GROUP>();
        let (mut sums, mut digests) = ([all(0); GROUPS_PER_STEP], all(0));
        for groups in groups.chunks_mut(GROUPS_PER_STEP) {
            for (group, sums) in groups.iter().zip(&mut sums) {
                *sums = _mm512_add_epi64(self.group_sums::<USUAL>(padded, group), padding_sum);
            }
            for (group, &sums) in groups.iter_mut().zip(&sums) {
                let (lengths, hashes) = self.finish_group(group, sums);
                let mut long = _mm512_cmpgt_epu64_mask(lengths, longest);
                digests = _mm512_mask_add_epi64(digests, !long, digests, hashes);
                while long != 0 {
                    let key = &mut group[long.trailing_zeros() as usize..][..1];
                    let hash = all(self.hash_all_avx2(padded, key));
                    digests = _mm512_mask_add_epi64(digests, 1, digests, hash);
                    long &= long - 1;
                }
            }
        }
        (_mm512_reduce_add_epi64(digests) as u64).wrapping_add(self.hash_all_avx2(padded, rest))
    }

    /// Returns the NH sum over the first `READ` vectors of each key.
    #[inline]
    #[target_feature(enable = "avx512f,avx512bw")]
    fn group_sums<const READ: usize>(&self, padded: &[u8], group: &[HashedKey; GROUP]) -> __m512i {
        let places: [u8; 4 * VECTOR] = std::array::from_fn(|place| place as u8);
        let (secrets, places): ([__m512i; 4], [__m512i; 4]) = (cast(self.secrets), cast(places));
        let terms = |key: HashedKey| {
            let text = padded[key.start as usize..][..READ * VECTOR].as_chunks::<VECTOR>().0;
            let (length, mut terms) = (_mm512_set1_epi8(key.length as i8), all(0));
            for ((&bytes, places), secret) in text.iter().zip(places).zip(secrets) {
                let own =
                    _mm512_maskz_mov_epi8(_mm512_cmplt_epu8_mask(places, length), cast(bytes));
                let words = _mm512_add_epi32(own, secret);
                terms = _mm512_add_epi64(terms, _mm512_mul_epu32(words, high_halves(words)));
            }
            terms
        };
        let pair = |first: usize| add_pairs(terms(group[first]), terms(group[first + 1]));
        add_lanes(add_lanes(pair(0), pair(2)), add_lanes(pair(4), pair(6)))
    }

    /// Fills in the hashes as [`Self::finish`] makes them. Returns the lengths and the hashes.
    #[inline]
    #[target_feature(enable = "avx512f,avx512dq")]
    fn finish_group(&self, group: &mut [HashedKey; GROUP], sums: __m512i) -> (__m512i, __m512i) {
        let pick =
            |from, and, words: [u64; GROUP]| _mm512_permutex2var_epi64(from, cast(words), and);
        let [front, back] = cast::<_, [__m512i; 2]>(*group);
        let spans = pick(front, back, [0, 2, 4, 6, 8, 10, 12, 14]);
        let lengths = high_halves(spans);
        let mixed = _mm512_add_epi64(sums, _mm512_mullo_epi64(lengths, all(self.length_secret)));
        let hashes = _mm512_and_si512(scramble(mixed), all(self.kept_bits));
        *group = cast([
            pick(spans, hashes, [0, 8, 1, 9, 2, 10, 3, 11]),
            pick(spans, hashes, [4, 12, 5, 13, 6, 14, 7, 15]),
        ]);
        (lengths, hashes)
    }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn all(word: u64) -> __m512i {
    _mm512_set1_epi64(word as i64)
}

#[inline]
#[target_feature(enable = "avx512f")]
fn high_halves(words: __m512i) -> __m512i {
    _mm512_srli_epi64::<32>(words)
}

/// Returns, in each lane of two words, the sum of `a`'s two words and then the sum of `b`'s.
#[inline]
#[target_feature(enable = "avx512f")]
fn add_pairs(a: __m512i, b: __m512i) -> __m512i {
    _mm512_add_epi64(_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b))
}

/// Returns the sums of neighbouring lanes: two from `a`, and then two from `b`.
#[inline]
#[target_feature(enable = "avx512f")]
fn add_lanes(a: __m512i, b: __m512i) -> __m512i {
    let (even, odd) = (_mm512_shuffle_i64x2::<0x88>(a, b), _mm512_shuffle_i64x2::<0xdd>(a, b));
    _mm512_add_epi64(even, odd)
}

/// Scrambles as [`Hasher::finish`] does, building its 128-bit product from the 32-bit multiplies that vectors have.
#[inline]
#[target_feature(enable = "avx512f")]
fn scramble(mixed: __m512i) -> __m512i {
    const LOW_HALVES: u16 = 0x5555;
    let factor = _mm512_xor_si512(mixed, high_halves(mixed));
    let scrambler = all(SCRAMBLER);
    let (upper, upper_scrambler) = (high_halves(factor), high_halves(scrambler));
    let low_low = _mm512_mul_epu32(factor, scrambler);
    let low_high = _mm512_mul_epu32(factor, upper_scrambler);
    let high_low = _mm512_mul_epu32(upper, scrambler);
    let high_high = _mm512_mul_epu32(upper, upper_scrambler);
    let first = _mm512_add_epi64(high_low, high_halves(low_low));
    let middle = _mm512_add_epi64(low_high, _mm512_maskz_mov_epi32(LOW_HALVES, first));
    let low = _mm512_mask_mov_epi32(_mm512_slli_epi64::<32>(middle), LOW_HALVES, low_low);
    let high =
        _mm512_add_epi64(_mm512_add_epi64(high_high, high_halves(first)), high_halves(middle));
    _mm512_xor_si512(low, high)
}
