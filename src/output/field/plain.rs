//! Writes a key in the formats that are plain lines of text.

use std::io::{self, Write};

use super::write_fields;
use crate::key::KeyShape;

/// Writes `key` with tabs between its fields.
#[inline]
pub fn write_plain_key(out: &mut impl Write, shape: &KeyShape, key: &[u8]) -> io::Result<()> {
    match shape.is_escaped {
        true => write_fields(out, shape, key, b"\t", write_plain_field),
        false => out.write_all(key),
    }
}

/// Escapes what would end the field or the row.
pub fn write_plain_field<W: Write>(out: &mut W, mut field: &[u8]) -> io::Result<()> {
    let is_special = |byte: &u8| matches!(byte, b'\t' | b'\r' | b'\n' | b'\\');
    // The test has no early exit, so that the common case is one vector loop.
    if field.iter().fold(false, |found, byte| found | is_special(byte)) {
        while let Some(at) = field.iter().position(is_special) {
            out.write_all(&field[..at])?;
            write!(out, "{}", field[at].escape_ascii())?;
            field = &field[at + 1..];
        }
    }
    out.write_all(field)
}
