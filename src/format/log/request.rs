//! The parts of a logged request line, such as `GET /figs HTTP/1.1`.

use std::ops::Range;

use crate::format::block::Record;

/// Finds the method and the path in `request`. Both are empty if it is malformed.
#[inline(always)]
pub fn split_request(record: Record, request: Range<usize>) -> (Range<usize>, Range<usize>) {
    split_sound(record, request).unwrap_or((0..0, 0..0))
}

#[inline(always)]
fn split_sound(record: Record, request: Range<usize>) -> Option<(Range<usize>, Range<usize>)> {
    let text = &record.padded[request.clone()];
    let method = text.iter().position(|&byte| !matches!(byte, b'A'..=b'Z' | b'-' | b'_'))?;
    let target = text[method..].strip_prefix(b" ").filter(|_| method > 0)?;
    let last_space = match target.last_chunk() {
        Some([b' ', b'H', b'T', b'T', b'P', b'/', b'0'..=b'9', b'.', b'0'..=b'9']) => {
            Some(target.len() - 9)
        }
        _ => memchr::memrchr(b' ', target),
    };
    let length = match last_space {
        Some(space) if target[space..].starts_with(b" HTTP/") => space,
        // The oldest clients name no protocol.
        None if target.starts_with(b"/") => target.len(),
        _ => return None,
    };
    let path = request.start + method + 1;
    Some((request.start..path - 1, path..path + length))
}
