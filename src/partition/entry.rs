//! The bytes of one key and its value in a partition.
//!
//! ```text
//! entry = head [length: u16] key value
//! ```
//!
//! The low seven bits of `head` are the key's length, or 127 if the length follows. The high bit belongs to the value.

use std::ops::Range;

use crate::run::Value;

/// The longest key that a partition takes, which bounds the buffer of its reader. Longer keys go to runs.
pub const LONGEST_PARTITIONED_KEY: usize = u16::MAX as usize;
/// The least length that does not fit in the head.
pub const LONG: usize = 0x7f;
pub const LONG_HEAD: usize = 1 + size_of::<u16>();
/// The most bytes of any encoded value.
pub const LONGEST_VALUE: usize = 63;

#[inline(always)]
pub fn head(length: usize, bit: bool) -> u8 {
    length.min(LONG) as u8 | u8::from(bit) << 7
}

/// Returns where the key of the entry at `at` lies. The entry's head must be in `bytes`.
#[inline(always)]
pub fn key_at(bytes: &[u8], at: usize) -> Range<usize> {
    match usize::from(bytes[at]) & LONG {
        LONG => {
            let length = u16::from_le_bytes([bytes[at + 1], bytes[at + 2]]);
            at + LONG_HEAD..at + LONG_HEAD + usize::from(length)
        }
        length => at + 1..at + 1 + length,
    }
}

/// Returns the key and the value of the entry at `at`, and the offset after it. Returns `None` unless the whole entry
/// lies before `end`. `padded` must go on for [`LONG_HEAD`] bytes after `end`.
#[inline(always)]
pub fn decode<V: Value>(padded: &[u8], at: usize, end: usize) -> Option<(Range<usize>, V, usize)> {
    let key = key_at(padded, at);
    let mut next = key.end;
    let value = V::decode(padded[at] >> 7 != 0, padded, &mut next)?;
    (next <= end).then_some((key, value, next))
}

/// Returns the key and the value of an entry that [`decode`] has accepted.
#[inline(always)]
pub fn decode_checked<V: Value>(padded: &[u8], at: usize) -> (Range<usize>, V) {
    let (key, value, _) = decode(padded, at, usize::MAX).expect("the entry is sound");
    (key, value)
}

/// Returns the eight bytes from `depth` on of the key at `key`, as a big-endian number padded with zeros.
#[inline(always)]
pub fn word(text: &[u8], key: Range<usize>, depth: usize) -> u64 {
    let start = key.start + depth;
    let half_shift = 4 * key.end.saturating_sub(start).min(size_of::<u64>());
    let bytes = match text.get(start..start + size_of::<u64>()) {
        Some(bytes) => u64::from_be(bytemuck::pod_read_unaligned(bytes)),
        None => last_word(text, start),
    };
    bytes & !(u64::MAX >> half_shift >> half_shift)
}

#[cold]
fn last_word(text: &[u8], start: usize) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|place| text.get(start + place).copied().unwrap_or(0)))
}
