//! Writes a key's field as JSON: a string, or an object with base64 if the field is not UTF-8.

use std::io::{self, Write};

use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;

pub fn write_field(out: &mut impl Write, field: &[u8]) -> io::Result<()> {
    match str::from_utf8(field) {
        Ok(text) => Ok(serde_json::to_writer(out, text)?),
        Err(_) => write!(out, "{{\"base64\":\"{}\"}}", Base64Display::new(field, &STANDARD)),
    }
}
