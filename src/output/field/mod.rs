//! Writes the fields of a key in each format, with a separator between them.

pub mod csv;
pub mod json;
pub mod plain;

use std::io::{self, Write};

use crate::key::{KeyShape, compound};

#[inline(always)]
pub fn write_fields<W: Write>(
    out: &mut W,
    shape: &KeyShape,
    key: &[u8],
    separator: &[u8],
    write_field: impl Fn(&mut W, &[u8]) -> io::Result<()>,
) -> io::Result<()> {
    match shape.is_compound {
        true => write_joined(out, compound::fields(key), separator, write_field),
        false => write_field(out, key),
    }
}

pub fn write_joined<W: Write>(
    out: &mut W,
    fields: impl Iterator<Item = impl AsRef<[u8]>>,
    separator: &[u8],
    write_field: impl Fn(&mut W, &[u8]) -> io::Result<()>,
) -> io::Result<()> {
    for (index, field) in fields.enumerate() {
        out.write_all(if index == 0 { b"" } else { separator })?;
        write_field(out, field.as_ref())?;
    }
    Ok(())
}
