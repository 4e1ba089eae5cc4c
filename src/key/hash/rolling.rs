//! The hash of n-grams, which costs the same for any number of tokens.
//!
//! It is a polynomial in a secret base, with the hash of each token as a coefficient. So one running value over a record's
//! tokens gives the hash of any n-gram by a subtraction. A key that comes as bytes is split at its spaces.

use memchr::memchr_iter;
use rapidhash::v3::rapidhash_v3_seeded;

use super::{Hasher, SHORT_KEY};
use crate::key::HashedKey;

#[derive(Clone, Copy)]
pub struct RollingHasher<'a>(pub(super) &'a Hasher);

impl RollingHasher<'_> {
    /// Fills in the hashes of `ngrams`, of which the first starts with the first of `tokens` and the last ends with the
    /// last. The hashes of `tokens` are overwritten.
    #[inline(always)]
    pub fn roll(&self, padded: &[u8], tokens: &mut [HashedKey], ngrams: &mut [HashedKey]) {
        let (length, mut running) = (tokens.len() + 1 - ngrams.len(), 0);
        for token in tokens.iter_mut() {
            running = self.step(running, &padded[token.start as usize..], token.length as usize);
            token.hash = running;
        }
        let (weight, mut before) = (self.0.base.wrapping_pow(length as u32), 0u64);
        for ((ngram, first), last) in ngrams.iter_mut().zip(&*tokens).zip(&tokens[length - 1..]) {
            ngram.hash = self.0.finish(last.hash.wrapping_sub(before.wrapping_mul(weight)), 0);
            before = first.hash;
        }
    }

    /// Returns the hash that [`Self::roll`] gives the n-gram `text[..length]`.
    pub(super) fn hash(&self, text: &[u8], length: usize) -> u64 {
        let (mut running, mut start) = (0, 0);
        for end in memchr_iter(b' ', &text[..length]).chain([length]) {
            running = self.step(running, &text[start..], end - start);
            start = end + 1;
        }
        self.0.finish(running, 0)
    }

    /// Returns the running value after the token `text[..length]`.
    #[inline(always)]
    fn step(&self, running: u64, text: &[u8], length: usize) -> u64 {
        let hash = match text.first_chunk() {
            Some(start) if length <= SHORT_KEY => self.0.short_hash(start, length),
            _ => self.hash_unusual_token(&text[..length]),
        };
        running.wrapping_mul(self.0.base).wrapping_add(hash)
    }

    #[inline(never)]
    fn hash_unusual_token(&self, token: &[u8]) -> u64 {
        let mut padded = [0; SHORT_KEY];
        let Some(room) = padded.get_mut(..token.len()) else {
            return rapidhash_v3_seeded(token, &self.0.long_secrets);
        };
        room.copy_from_slice(token);
        self.0.short_hash(&padded, token.len())
    }
}
