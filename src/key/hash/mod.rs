//! A hash with no branch on the length of a key.
//!
//! Lines vary in length, so a common hash mispredicts about once a line. This one pads a key with
//! zeros to 256 bytes and applies NH, the hash inside UMAC: add a secret to each 32-bit word,
//! multiply the words in pairs, and sum. Two keys of one length then collide for at most one secret
//! in 2^32, and the secret is drawn anew for each job. The sum over trailing padding is a constant,
//! so a kernel reads only what most keys of a batch need. Longer keys go to rapidhash.

#[cfg(vectors = "x86_64")]
mod avx512;
mod rolling;

use rapidhash::v3::{RapidSecrets, rapidhash_v3_seeded};

use self::rolling::RollingHasher;
use super::HashedKey;
use crate::sys::tuning::{Tuning, random_seed};

const CHUNK: usize = 32;
const CHUNKS: usize = 8;
const PADDED_LENGTH: usize = CHUNKS * CHUNK;
const _: () = assert!(PADDED_LENGTH <= crate::format::PADDING);
const SHORT_KEY: usize = 16;
const SCRAMBLER: u64 = 0x9e37_79b9_7f4a_7c15;

type HashChunk = [u8; CHUNK];
type Secret = [u32; CHUNK / 4];

/// The masks for keys: ones and then zeros, so that the slice from `PADDED_LENGTH - n` on keeps `n` bytes.
static MASKS: [[u8; PADDED_LENGTH]; 2] = [[0xff; PADDED_LENGTH], [0; PADDED_LENGTH]];

/// A function that returns the NH sum over its chunks, after the masks have cleared the bytes beyond the key.
trait Kernel: Fn(&[HashChunk], &[HashChunk]) -> u64 + Copy {}
impl<F: Fn(&[HashChunk], &[HashChunk]) -> u64 + Copy> Kernel for F {}

#[derive(Clone)]
/// The hash function of one job, with its secrets.
pub struct Hasher {
    secrets: [Secret; CHUNKS],
    /// `padding_sums[n]` is the sum over zeros in every chunk from `n` on.
    padding_sums: [u64; CHUNKS + 1],
    length_secret: u64,
    long_secrets: RapidSecrets,
    kept_bits: u64,
    /// Whether keys are n-grams, which get the [rolling] hash.
    rolls: bool,
    /// The base of that hash. Being 5 modulo 8, it has the most distinct powers that a 64-bit number can have.
    base: u64,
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
            rolls: false,
            base: random.u64(..) << 3 | 5,
        }
    }

    /// Makes this the hash of n-grams whose tokens have no spaces.
    pub fn for_ngrams(self) -> Self {
        Self { rolls: true, ..self }
    }

    /// Returns `None` unless this is the hash of such n-grams.
    #[inline(always)]
    pub fn rolling(&self) -> Option<RollingHasher<'_>> {
        self.rolls.then_some(RollingHasher(self))
    }

    pub fn hash(&self, key: &[u8]) -> u64 {
        if let Some(rolling) = self.rolling() {
            return rolling.hash(key, key.len());
        }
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
        if let Some(rolling) = self.rolling() {
            let hash = |key: &mut HashedKey| {
                key.hash = rolling.hash(&padded[key.start as usize..], key.length as usize);
                key.hash
            };
            return keys.iter_mut().map(hash).fold(0, u64::wrapping_add);
        }
        #[cfg(vectors = "x86_64")]
        if crate::sys::simd::cpu::has_avx512() {
            // SAFETY: the processor has the features.
            return unsafe {
                match usual_chunks(keys) {
                    ..=2 => self.hash_groups::<1>(padded, keys),
                    3 | 4 => self.hash_groups::<2>(padded, keys),
                    _ => self.hash_groups::<4>(padded, keys),
                }
            };
        }
        self.hash_one_by_one(padded, keys)
    }

    /// Fills in hashes that differ from those of [`Self::hash_all`], and take half the time for keys of up to 16 bytes.
    /// Longer keys take far more time than there.
    pub fn hash_short(&self, padded: &[u8], keys: &mut [HashedKey]) {
        for key in keys {
            let (text, length) = (&padded[key.start as usize..], key.length as usize);
            key.hash = match text.first_chunk() {
                Some(start) if length <= SHORT_KEY => {
                    self.short_hash(start, length) & self.kept_bits
                }
                _ => self.hash(&text[..length]),
            };
        }
    }

    /// Hashes the first `length` bytes of `text` with one multiplication.
    #[inline(always)]
    fn short_hash(&self, text: &[u8; SHORT_KEY], length: usize) -> u64 {
        let mask = &MASKS.as_flattened()[PADDED_LENGTH - length..][..SHORT_KEY];
        let factor = |half: usize| {
            let word = |bytes: &[u8]| u64::from_le_bytes(bytes.as_chunks().0[half]);
            let secret = &self.secrets[0][2 * half..];
            u128::from(
                word(text) & word(mask) ^ (u64::from(secret[0]) | u64::from(secret[1]) << 32),
            )
        };
        let product = factor(0) * factor(1);
        (product as u64 ^ (product >> 64) as u64).wrapping_add(length as u64)
    }

    fn hash_one_by_one(&self, padded: &[u8], keys: &mut [HashedKey]) -> u64 {
        #[cfg(vectors = "x86_64")]
        if crate::sys::simd::cpu::has_avx2() {
            // SAFETY: the processor has the features.
            return unsafe { self.hash_all_avx2(padded, keys) };
        }
        self.hash_all_portable(padded, keys)
    }

    fn hash_all_portable(&self, padded: &[u8], keys: &mut [HashedKey]) -> u64 {
        self.hash_all_by(padded, keys, |chunks, masks| {
            let sums =
                chunks.iter().zip(masks).zip(&self.secrets).map(|((chunk, mask), secret)| {
                    chunk_sum(&std::array::from_fn(|place| chunk[place] & mask[place]), secret)
                });
            sums.fold(0, u64::wrapping_add)
        })
    }

    #[cfg(vectors = "x86_64")]
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    fn hash_all_avx2(&self, padded: &[u8], keys: &mut [HashedKey]) -> u64 {
        use std::arch::x86_64::*;

        use bytemuck::cast;

        self.hash_all_by(padded, keys, |chunks, masks| {
            let mut sums = _mm256_setzero_si256();
            for ((&chunk, &mask), &secret) in chunks.iter().zip(masks).zip(&self.secrets) {
                let words =
                    _mm256_add_epi32(_mm256_and_si256(cast(chunk), cast(mask)), cast(secret));
                sums =
                    _mm256_add_epi64(sums, _mm256_mul_epu32(words, _mm256_srli_epi64::<32>(words)));
            }
            let halves =
                _mm_add_epi64(_mm256_castsi256_si128(sums), _mm256_extracti128_si256::<1>(sums));
            _mm_cvtsi128_si64(_mm_add_epi64(halves, _mm_unpackhi_epi64(halves, halves))) as u64
        })
    }

    #[inline(always)]
    fn hash_all_by(&self, padded: &[u8], keys: &mut [HashedKey], kernel: impl Kernel) -> u64 {
        match usual_chunks(keys) {
            ..=1 => self.hash_usual::<1>(padded, keys, kernel),
            2 => self.hash_usual::<2>(padded, keys, kernel),
            3 | 4 => self.hash_usual::<4>(padded, keys, kernel),
            _ => self.hash_usual::<CHUNKS>(padded, keys, kernel),
        }
    }

    /// Fills in the hashes of `keys` and returns their sum. It is fastest when few keys exceed `USUAL` chunks.
    #[inline(always)]
    fn hash_usual<const USUAL: usize>(
        &self,
        padded: &[u8],
        keys: &mut [HashedKey],
        kernel: impl Kernel,
    ) -> u64 {
        let mut digest = 0u64;
        for key in keys {
            let (start, length) = (key.start as usize, key.length as usize);
            key.hash = match padded.get(start..start + USUAL * CHUNK) {
                Some(text) if length <= USUAL * CHUNK => {
                    self.hash_start::<USUAL>(text, length, kernel)
                }
                _ if length <= PADDED_LENGTH => {
                    self.hash_start::<CHUNKS>(&padded[start..], length, kernel)
                }
                _ => self.hash(&padded[start..start + length]),
            };
            digest = digest.wrapping_add(key.hash);
        }
        digest
    }

    #[inline(always)]
    fn hash_start<const READ: usize>(
        &self,
        text: &[u8],
        length: usize,
        kernel: impl Kernel,
    ) -> u64 {
        let masks = &MASKS.as_flattened()[PADDED_LENGTH - length..][..READ * CHUNK];
        let sum = kernel(text[..READ * CHUNK].as_chunks().0, masks.as_chunks().0);
        self.finish(sum.wrapping_add(self.padding_sums[READ]), length)
    }

    /// NH is linear, so its sum is scrambled before any of its bits are used alone.
    #[inline(always)]
    fn finish(&self, sum: u64, length: usize) -> u64 {
        let mixed = sum.wrapping_add((length as u64).wrapping_mul(self.length_secret));
        let product = u128::from(mixed ^ mixed >> 32) * u128::from(SCRAMBLER);
        (product as u64 ^ (product >> 64) as u64) & self.kept_bits
    }
}

/// Returns the number of chunks in 1.5 times the mean length, which covers nearly all keys of most batches.
#[inline(always)]
fn usual_chunks(keys: &[HashedKey]) -> usize {
    let span = keys
        .first()
        .zip(keys.last())
        .map_or(0, |(first, last)| (last.start + last.length).saturating_sub(first.start) as usize);
    (span + span / 2).div_ceil(keys.len().max(1) * CHUNK)
}

fn chunk_sum(chunk: &HashChunk, secret: &Secret) -> u64 {
    let word = |index: usize| {
        u64::from(u32::from_le_bytes(chunk.as_chunks().0[index]).wrapping_add(secret[index]))
    };
    (0..CHUNK / 8).map(|pair| word(2 * pair) * word(2 * pair + 1)).fold(0, u64::wrapping_add)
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
                for kernel in [Hasher::hash_all, Hasher::hash_one_by_one, Hasher::hash_all_portable]
                {
                    keys.iter_mut().for_each(|key| key.hash = 0);
                    let digest = kernel(&hasher, &padded, &mut keys);
                    assert_eq!(digest, keys.iter().map(|key| key.hash).fold(0, u64::wrapping_add));
                    assert!(keys.iter().all(|key| key.hash == hasher.hash(key.bytes(&padded))));
                }
            }
        }
    }

    #[test]
    fn an_ngram_hashes_the_same_as_it_rolls_by_and_from_its_bytes() {
        let (hasher, mut padded, mut tokens) = (hasher(1).for_ngrams(), Vec::new(), Vec::new());
        for length in 1..60 {
            tokens.push(HashedKey { start: padded.len() as u32, length, hash: 0 });
            padded.extend(
                std::iter::repeat_n(b'a' + length as u8 % 3, length as usize).chain([b' ']),
            );
        }
        for length in [2, 3, 13, 59] {
            let ngram = |it: &[HashedKey]| HashedKey {
                length: it[length - 1].range().end as u32 - it[0].start,
                ..it[0]
            };
            let mut rolled = Vec::from_iter(tokens.windows(length).map(ngram));
            let mut listed = rolled.clone();
            hasher.rolling().unwrap().roll(&padded, &mut tokens.clone(), &mut rolled);
            hasher.hash_all(&padded, &mut listed);
            assert_eq!(rolled, listed);
            assert!(rolled.iter().all(|key| key.hash == hasher.hash(key.bytes(&padded))));
        }
        assert_ne!(hasher.hash(b"a b"), hasher.hash(b"b a"));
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
        // These shifts reach the bits that choose a shard, a slot and a word of a sieve.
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
