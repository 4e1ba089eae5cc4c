//! Bits that many threads set at once.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::budget::Budget;
use super::pages::AtomicWords;
use crate::error::Result;
use crate::sys::simd::cpu::prefetch;

const WORD: u64 = u64::BITS as u64;
const PENDING_BITS: usize = 64;

pub struct Bitmap(AtomicWords);

impl Bitmap {
    pub fn memory(bits: u64) -> u64 {
        (bits / WORD + 1) * size_of::<u64>() as u64
    }

    /// Makes a bitmap whose bits are all clear.
    pub fn new(budget: &Budget, bits: u64) -> Result<Self> {
        AtomicWords::new(budget, Self::memory(bits) as usize / size_of::<u64>()).map(Self)
    }

    pub fn words(&self) -> &[AtomicU64] {
        &self.0
    }

    pub fn setter(&self) -> BitSetter<'_> {
        BitSetter { bitmap: self, pending: Vec::with_capacity(PENDING_BITS) }
    }

    /// Returns whether `bit` is set. A bit past the end counts as clear.
    #[inline(always)]
    pub fn get(&self, bit: u64) -> bool {
        self.0
            .get((bit / WORD) as usize)
            .is_some_and(|word| word.load(Relaxed) >> (bit % WORD) & 1 == 1)
    }

    /// Sets `bit`, and returns whether it was clear. A set bit is not written again, so threads can share its cache line.
    #[inline(always)]
    pub fn set(&self, bit: u64) -> bool {
        let mask = 1 << (bit % WORD);
        !self.get(bit) && self.0[(bit / WORD) as usize].fetch_or(mask, Relaxed) & mask == 0
    }
}

/// Sets scattered bits a few at a time, so that their cache misses overlap. It sets the last ones
/// when it is dropped.
pub struct BitSetter<'a> {
    bitmap: &'a Bitmap,
    pending: Vec<u64>,
}

impl BitSetter<'_> {
    #[inline]
    pub fn set(&mut self, bit: u64) {
        self.pending.push(bit);
        if self.pending.len() == PENDING_BITS {
            self.flush();
        }
    }

    fn flush(&mut self) {
        self.pending.iter().for_each(|bit| prefetch(self.bitmap.words(), (bit / WORD) as usize));
        self.pending.drain(..).for_each(|bit| _ = self.bitmap.set(bit));
    }
}

impl Drop for BitSetter<'_> {
    fn drop(&mut self) {
        self.flush();
    }
}
