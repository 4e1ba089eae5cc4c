//! What a run stores beside each key.

use super::bytes::{MAX_VARINT, put_varint, take_varint};

pub trait Value: bytemuck::Pod + Send + Sync {
    /// The most bytes that [`Self::encode`] writes.
    const MAX_ENCODED: usize;

    /// The one rule for equal keys. It must give the same result in any order, since the order
    /// depends on threads and memory.
    fn combine(&mut self, other: Self);
    /// Writes at `*at`, and returns one more bit, which the entry keeps at no cost.
    fn encode(self, out: &mut [u8], at: &mut usize) -> bool;
    fn decode(bit: bool, bytes: &[u8], at: &mut usize) -> Option<Self>;
}

/// Keys alone.
impl Value for () {
    const MAX_ENCODED: usize = 0;

    fn combine(&mut self, (): Self) {}

    fn encode(self, _: &mut [u8], _: &mut usize) -> bool {
        false
    }

    fn decode(_: bool, _: &[u8], _: &mut usize) -> Option<Self> {
        Some(())
    }
}

/// A count. A count of one takes no byte, so that a run is no larger than its lines.
impl Value for u64 {
    const MAX_ENCODED: usize = MAX_VARINT;

    #[inline(always)]
    fn combine(&mut self, other: Self) {
        // Only a forged tally gets that far: a job refuses inputs whose records add up to more.
        *self = self.saturating_add(other);
    }

    #[inline(always)]
    fn encode(self, out: &mut [u8], at: &mut usize) -> bool {
        if self != 1 {
            put_varint(out, at, self);
        }
        self != 1
    }

    #[inline(always)]
    fn decode(is_written: bool, bytes: &[u8], at: &mut usize) -> Option<Self> {
        if is_written { take_varint(bytes, at) } else { Some(1) }
    }
}
