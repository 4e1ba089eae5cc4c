//! Writes a key's field as CSV, in a form that a spreadsheet shows as text.

use std::io::{self, Write};

pub fn write_field(out: &mut impl Write, field: &[u8]) -> io::Result<()> {
    // Some spreadsheets also split at semicolons and tabs, and could find a formula behind one.
    let needs_quotes = field.iter().any(|byte| b",\"\r\n;\t".contains(byte));
    let quote: &[u8] = if needs_quotes { b"\"" } else { b"" };
    out.write_all(quote)?;
    if would_run(field) {
        out.write_all(b"'")?;
    }
    for piece in field.split_inclusive(|&byte| byte == b'"') {
        out.write_all(piece)?;
        if piece.ends_with(b"\"") {
            out.write_all(b"\"")?;
        }
    }
    out.write_all(quote)
}

/// Whether a spreadsheet might evaluate `field` as a formula.
fn would_run(field: &[u8]) -> bool {
    let starts_a_formula = matches!(field.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', ..]);
    matches!(field, [b'\t' | b'\r', ..]) || starts_a_formula && !is_plain_number(field)
}

fn is_plain_number(field: &[u8]) -> bool {
    // The first test keeps out "inf" and "nan".
    field.iter().all(|byte| b"0123456789+-.eE".contains(byte))
        && str::from_utf8(field).is_ok_and(|text| text.parse::<f64>().is_ok())
}
