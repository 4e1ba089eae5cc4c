//! What a run stores beside each key.

use super::bytes::{MAX_VARINT, put_varint, take_varint};

/// The state that tables and runs keep for each key.
pub trait Value: bytemuck::Pod + Send + Sync {
    /// The most bytes that [`Self::encode`] writes.
    const MAX_ENCODED: usize;

    /// Combines the values of two equal keys. The result must be the same in any order of combining, since that order
    /// depends on threads and memory.
    fn combine(&mut self, other: Self);
    /// Writes the value at `*at`, and returns one extra bit, which the entry's head stores at no cost.
    fn encode(self, out: &mut [u8], at: &mut usize) -> bool;
    fn decode(bit: bool, bytes: &[u8], at: &mut usize) -> Option<Self>;
}

/// The empty value, for runs of keys alone.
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
        // Only a forged tally can saturate a count, since a job refuses inputs with more records than a count holds.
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
