//! A key of several fields as one string of bytes, which compares as its fields do in turn.
//!
//! A 0 separates the fields. Within a field, a 0 is written as 1 1, and a 1 as 1 2. In the rows of
//! `select`, a field that is absent is written as 1 3.

use std::borrow::Cow;
use std::ops::Range;

use crate::sys::simd::chunk::find;

pub const SEPARATOR: u8 = 0;
const ESCAPE: u8 = 1;
pub const ABSENT: &[u8] = &[ESCAPE, 3];

/// Gives `push` the escaped form of `bytes`, piece by piece.
#[inline]
pub fn escape(mut bytes: &[u8], mut push: impl FnMut(&[u8])) {
    while let Some(at) = memchr::memchr2(SEPARATOR, ESCAPE, bytes) {
        push(&bytes[..at]);
        push(&[ESCAPE, bytes[at] + 1]);
        bytes = &bytes[at + 1..];
    }
    push(bytes);
}

#[inline]
pub fn needs_escapes(bytes: &[u8]) -> bool {
    memchr::memchr2(SEPARATOR, ESCAPE, bytes).is_some()
}

pub fn fields(key: &[u8]) -> impl Iterator<Item = Cow<'_, [u8]>> {
    key.split(|&byte| byte == SEPARATOR).map(unescape)
}

/// Returns the fields of a row of `select`, with `None` for each that is absent.
pub fn optional_fields(row: &[u8]) -> impl Iterator<Item = Option<Cow<'_, [u8]>>> {
    row.split(|&byte| byte == SEPARATOR).map(|field| (field != ABSENT).then(|| unescape(field)))
}

pub fn unescape(field: &[u8]) -> Cow<'_, [u8]> {
    if !field.contains(&ESCAPE) {
        return field.into();
    }
    let mut bytes = field.iter();
    let next = || match *bytes.next()? {
        ESCAPE => Some(bytes.next()?.wrapping_sub(1)),
        byte => Some(byte),
    };
    std::iter::from_fn(next).collect::<Vec<_>>().into()
}

/// Returns where the first field in `range` of `padded` ends. The search is faster if `padded` goes on.
#[inline(always)]
pub fn field_end(padded: &[u8], range: Range<usize>) -> usize {
    find(padded, range.clone(), |chunk| chunk.equal_to(SEPARATOR)).unwrap_or(range.end)
}

/// Splits `key` into its first field, still escaped, and the fields after that.
pub fn split_first(key: &[u8]) -> (&[u8], &[u8]) {
    memchr::memchr(SEPARATOR, key).map_or((key, &[]), |at| (&key[..at], &key[at + 1..]))
}
