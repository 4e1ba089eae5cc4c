//! Quoted text in a log, in which a backslash escapes the next byte.

use crate::format::block::Record;
use crate::format::cell::CellEncoding;
use crate::sys::simd::chunk::find;

/// Returns the offset of the first quote from `from` on that is not escaped, and the encoding of the text up to there.
#[inline(always)]
pub fn closing_quote(record: Record, mut from: usize) -> Option<(usize, CellEncoding)> {
    let Record { padded, length } = record;
    let mut encoding = CellEncoding::Plain;
    loop {
        let end = find(padded, from..length, |it| it.equal_to(b'"') | it.equal_to(b'\\'))?;
        if padded[end] == b'"' {
            return Some((end, encoding));
        }
        (from, encoding) = (end + 2, CellEncoding::Escaped);
    }
}
