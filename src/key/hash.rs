//! A hash with no branch on the length of a key.
//!
//! Lines vary in length, so a common hash mispredicts about once a line. This one pads a key with
//! zeros to 256 bytes and applies NH, the hash inside UMAC: add a secret to each 32-bit word,
//! multiply the words in pairs, and sum. Two keys of one length then collide for at most one secret
//! in 2^32, and the secret is drawn anew for each job. The sum over trailing padding is a constant,
//! so the vector kernel reads only what most keys of a batch need. Longer keys go to rapidhash.

use rapidhash::v3::{RapidSecrets, rapidhash_v3_seeded};

use super::HashedKey;
use crate::system::tuning::{Tuning, random_seed};

const CHUNK: usize = 32;
const CHUNKS: usize = 8;
const PADDED_LENGTH: usize = CHUNKS * CHUNK;
const _: () = assert!(PADDED_LENGTH <= crate::input::PADDING);

type Chunk = [u8; CHUNK];
type Secret = [u32; CHUNK / 4];

#[derive(Clone)]
pub struct Hasher {
    secrets: [Secret; CHUNKS],
    /// `padding_sums[n]` is the sum over zeros in every chunk from `n` on.
    padding_sums: [u64; CHUNKS + 1],
    length_secret: u64,
    long_secrets: RapidSecrets,
    kept_bits: u64,
}

impl Hasher {
    pub fn new(tuning: &Tuning) -> Self {
        let seed = tuning.hash_seed.unwrap_or_else(random_seed);
        let mut random = fastrand::Rng::with_seed(seed);
        let secrets = [(); CHUNKS].map(|()| std::array::from_fn(|_| random.u32(..)));
        let padding_sum = |from: usize| {
            let sums = secrets[from..].iter().map(|secret| chunk_sum(&[0; CHUNK], secret));
            sums.fold(0, u64::wrapping_add)
        };
        Self {
            secrets,
            padding_sums: std::array::from_fn(padding_sum),
            length_secret: random.u64(..) | 1,
            long_secrets: RapidSecrets::seed(random.u64(..)),
            kept_bits: !tuning.ignored_hash_bits,
        }
    }

    pub fn hash(&self, key: &[u8]) -> u64 {
        if key.len() > PADDED_LENGTH {
            return rapidhash_v3_seeded(key, &self.long_secrets) & self.kept_bits;
        }
        let mut sum = self.padding_sums[key.len().div_ceil(CHUNK)];
        for (bytes, secret) in key.chunks(CHUNK).zip(&self.secrets) {
            let mut chunk = [0; CHUNK];
            chunk[..bytes.len()].copy_from_slice(bytes);
            sum = sum.wrapping_add(chunk_sum(&chunk, secret));
        }
        self.finish(sum, key.len())
    }

    /// Fills in the hashes of `keys`, which lie in a padded block, and returns their sum.
    pub fn hash_all(&self, padded: &[u8], keys: &mut [HashedKey]) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if crate::system::cpu::has_avx2() {
            // Half as much again as the mean length covers nearly all of most batches.
            let span = keys.first().zip(keys.last()).map_or(0, |(first, last)| {
                (last.start + last.length).saturating_sub(first.start) as usize
            });
            // SAFETY: the processor has the features.
            return unsafe {
                match (span + span / 2).div_ceil(keys.len().max(1) * CHUNK) {
                    ..=1 => self.hash_all_avx2::<1>(padded, keys),
                    2 => self.hash_all_avx2::<2>(padded, keys),
                    3 | 4 => self.hash_all_avx2::<4>(padded, keys),
                    _ => self.hash_all_avx2::<CHUNKS>(padded, keys),
                }
            };
        }
        keys.iter_mut().fold(0, |digest, key| {
            key.hash = self.hash(key.bytes(padded));
            digest.wrapping_add(key.hash)
        })
    }

    /// NH is linear, so its sum is scrambled before any of its bits are used alone.
    #[inline(always)]
    fn finish(&self, sum: u64, length: usize) -> u64 {
        let mixed = sum.wrapping_add((length as u64).wrapping_mul(self.length_secret));
        let product = u128::from(mixed ^ mixed >> 32) * 0x9e37_79b9_7f4a_7c15;
        (product as u64 ^ (product >> 64) as u64) & self.kept_bits
    }
}

fn chunk_sum(chunk: &Chunk, secret: &Secret) -> u64 {
    let word = |index: usize| {
        u64::from(u32::from_le_bytes(chunk.as_chunks().0[index]).wrapping_add(secret[index]))
    };
    (0..CHUNK / 8).map(|pair| word(2 * pair) * word(2 * pair + 1)).fold(0, u64::wrapping_add)
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::*;

    /// Ones and then zeros: the slice from `PADDED_LENGTH - n` on keeps `n` bytes.
    static MASKS: [[u8; PADDED_LENGTH]; 2] = [[0xff; PADDED_LENGTH], [0; PADDED_LENGTH]];

    impl Hasher {
        /// Fastest when few keys are longer than `USUAL` chunks.
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        pub(super) fn hash_all_avx2<const USUAL: usize>(
            &self,
            padded: &[u8],
            keys: &mut [HashedKey],
        ) -> u64 {
            let mut digest = 0u64;
            for key in keys {
                let (text, length) = (&padded[key.start as usize..], key.length as usize);
                key.hash = if length <= USUAL * CHUNK {
                    self.hash_avx2::<USUAL>(text, length)
                } else if length <= PADDED_LENGTH {
                    self.hash_avx2::<CHUNKS>(text, length)
                } else {
                    self.hash(&text[..length])
                };
                digest = digest.wrapping_add(key.hash);
            }
            digest
        }

        #[inline]
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn hash_avx2<const READ: usize>(&self, text: &[u8], length: usize) -> u64 {
            let chunks = text[..READ * CHUNK].as_chunks::<CHUNK>().0;
            let masks = MASKS.as_flattened()[PADDED_LENGTH - length..][..READ * CHUNK]
                .as_chunks::<CHUNK>()
                .0;
            let mut sums = _mm256_setzero_si256();
            for index in 0..READ {
                let bytes = _mm256_and_si256(cast(chunks[index]), cast(masks[index]));
                let words = _mm256_add_epi32(bytes, cast(self.secrets[index]));
                sums =
                    _mm256_add_epi64(sums, _mm256_mul_epu32(words, _mm256_srli_epi64::<32>(words)));
            }
            let halves =
                _mm_add_epi64(_mm256_castsi256_si128(sums), _mm256_extracti128_si256::<1>(sums));
            let sum =
                _mm_cvtsi128_si64(_mm_add_epi64(halves, _mm_unpackhi_epi64(halves, halves))) as u64;
            self.finish(sum.wrapping_add(self.padding_sums[READ]), length)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn hasher(seed: u64) -> Hasher {
        Hasher::new(&Tuning { hash_seed: Some(seed), ..Tuning::default() })
    }

    #[test]
    fn a_key_hashes_the_same_in_any_batch_and_alone() {
        let (hasher, mut random) = (hasher(1), fastrand::Rng::with_seed(2));
        let mut padded = vec![0; 40_000];
        random.fill(&mut padded);
        for usual_length in [4, 30, 70, 150] {
            for odd_length in 0..300 {
                let mut start = 0;
                let key = |index| {
                    let length = if index == 9 { odd_length } else { usual_length };
                    start += length;
                    HashedKey { start: start - length, length, hash: 0 }
                };
                let mut keys: Vec<_> = (0..100).map(key).collect();
                hasher.hash_all(&padded, &mut keys);
                for key in keys {
                    assert_eq!(key.hash, hasher.hash(key.bytes(&padded)));
                }
            }
        }
    }

    #[test]
    fn trailing_zeros_and_the_seed_matter() {
        let hashes =
            [1, 2].map(hasher).map(|hasher| (0..300).map(move |n| hasher.hash(&vec![0; n])));
        assert_eq!(hashes.into_iter().flatten().collect::<HashSet<_>>().len(), 600);
    }

    /// Whoever knows the secret can make one factor of a product zero, and vary the other.
    #[test]
    fn keys_that_collide_under_a_known_seed_spread_under_the_seed_of_any_job() {
        let known = hasher(1);
        let key =
            |free: u32| [known.secrets[0][0].wrapping_neg(), free].map(u32::to_le_bytes).concat();
        let hashes =
            |hasher: &Hasher| Vec::from_iter((0..64_000).map(|free| hasher.hash(&key(free))));
        assert_eq!(HashSet::<u64>::from_iter(hashes(&known)).len(), 1);

        let [one, another] = [(); 2].map(|()| hashes(&Hasher::new(&Tuning::default())));
        assert_ne!(one, another);
        // The bits that choose a shard, a slot and a word of a sieve.
        for shift in [0, 26, 58] {
            let mut buckets = [0; 64];
            one.iter().for_each(|hash| buckets[(hash >> shift) as usize % 64] += 1);
            assert!(buckets.iter().all(|&count| count < 2000), "{buckets:?}");
        }
    }

    #[test]
    fn consecutive_numbers_spread_over_every_byte_of_the_hash() {
        for seed in 0..8 {
            let (hasher, mut buckets) = (hasher(seed), [[0u32; 256]; 8]);
            for number in 0..256_000 {
                let hash = hasher.hash(number.to_string().as_bytes());
                for (bucket, byte) in buckets.iter_mut().zip(hash.to_le_bytes()) {
                    bucket[usize::from(byte)] += 1;
                }
            }
            assert!(
                buckets.as_flattened().iter().all(|count| (820..1180).contains(count)),
                "seed {seed}"
            );
        }
    }
}
