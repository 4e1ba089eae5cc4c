//! What the first bytes of an input say about the rest.

use std::io::{BufReader, Read};

use encoding_rs::{Encoding, UTF_8};

use super::Framing;
use super::source::Name;
use crate::error::{Error, ErrorKind, Result};

/// Enough to tell every form below.
pub const HEAD_LENGTH: usize = 10;

pub enum Form {
    /// Records start after this many bytes.
    Bytes {
        bom_length: usize,
    },
    Utf16,
}

pub fn recognise(head: &[u8], framing: Framing, name: &Name) -> Result<Form> {
    if framing.raw {
        return Ok(Form::Bytes { bom_length: 0 });
    }
    // Counting these as lines would give an answer that looks right and means nothing.
    let (form, converter) = match head {
        [0x1f, 0x8b, 8, ..] => ("compressed", "gzip -dc"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => ("compressed", "zstd -dc"),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => ("compressed", "xz -dc"),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', ..] => {
            ("compressed", "bzip2 -dc")
        }
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => ("UTF-32", "iconv -f UTF-32 -t UTF-8"),
        _ => {
            return Ok(match Encoding::for_bom(head) {
                Some((encoding, _)) if encoding != UTF_8 => Form::Utf16,
                bom => Form::Bytes { bom_length: bom.map_or(0, |(_, length)| length) },
            });
        }
    };
    let message = format!("cannot read {name}: it is {form}; pipe it through `{converter}`");
    Err(Error::new(ErrorKind::Invalid, message))
}

/// Whether `head` ends a record of plain text. No other form starts so, and a slow writer's first
/// record need not wait for more bytes.
pub fn is_plain_record(head: &[u8]) -> bool {
    matches!(head, [1..=0xff, .., b'\0'] | [.., b' ' | b'\t'..=b'\r'])
        && str::from_utf8(head).is_ok()
}

/// UTF-16 that starts with its BOM, as UTF-8 without one.
pub fn decode_utf16(reader: impl Read + Send + 'static) -> Box<dyn Read + Send> {
    // The buffer spares the decoder reads that are shorter than a character.
    Box::new(BufReader::new(encoding_rs_io::DecodeReaderBytes::new(reader)))
}
