//! Runs: sorted keys with a value each, on disk. Everything that a job groups or sorts goes
//! through them.

mod format;
mod merge;
mod pile;
mod reader;
#[cfg(test)]
mod tests;
mod writer;

pub use merge::{Cursor, Merge};
pub use pile::Pile;
pub use reader::RunReader;

/// What a run stores beside each key, with the one rule that combines equal keys.
pub trait Value: bytemuck::Pod + Send {
    /// The most bytes that [`Self::encode`] appends.
    const MAX_ENCODED: usize;

    /// Must give the same result in any order, since the order depends on threads and memory.
    fn combine(&mut self, other: Self);
    fn encode(self, out: &mut Vec<u8>);
    fn decode(bytes: &mut &[u8]) -> Option<Self>;
}

/// A count.
impl Value for u64 {
    const MAX_ENCODED: usize = format::MAX_VARINT;

    fn combine(&mut self, other: Self) {
        *self += other;
    }

    fn encode(self, out: &mut Vec<u8>) {
        format::put_varint(out, self);
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        format::take_varint(bytes)
    }
}

/// Keys alone.
impl Value for () {
    const MAX_ENCODED: usize = 0;

    fn combine(&mut self, (): Self) {}

    fn encode(self, _: &mut Vec<u8>) {}

    fn decode(_: &mut &[u8]) -> Option<Self> {
        Some(())
    }
}

/// The number of leading bytes that `a` and `b` share.
#[inline]
pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let mut shared = 0;
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        let difference = u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b);
        if difference != 0 {
            return shared + difference.trailing_zeros() as usize / 8;
        }
        shared += 8;
    }
    shared + a[shared..].iter().zip(&b[shared..]).take_while(|(a, b)| a == b).count()
}
