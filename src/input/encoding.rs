//! What the first bytes of an input say about the rest.

use std::io::{self, BufReader, Read};

use encoding_rs::{Encoding, UTF_8};

use super::codec::{Codec, MEMBER_HEAD};
use super::decoder::Decoder;
use super::file::read_error;
use super::source::{Name, Source};
use super::{Framing, Reader};
use crate::error::{Error, ErrorKind, Result};
use crate::system::context::Context;
use crate::tally;

/// Enough to tell every form.
const SHORT_HEAD: usize = 10;
pub const HEAD_LENGTH: usize = MEMBER_HEAD;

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
    let (form, remedy) = match head {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            ("UTF-32", "pipe it through `iconv -f UTF-32 -t UTF-8`")
        }
        [b'P', b'K', 3, 4, ..] => {
            ("a zip archive or a workbook", "pipe it through `unzip -p`, or save the sheet as CSV")
        }
        _ => {
            return Ok(match Encoding::for_bom(head) {
                Some((encoding, _)) if encoding != UTF_8 => Form::Utf16,
                bom => Form::Bytes { bom_length: bom.map_or(0, |(_, length)| length) },
            });
        }
    };
    Err(refuse(name, form, remedy))
}

fn refuse(name: &Name, form: &str, remedy: &str) -> Error {
    Error::new(ErrorKind::Invalid, format!("cannot read {name}: it is {form}; {remedy}"))
}

/// The first bytes of a stream, and the rest of it.
pub struct Peeked {
    pub head: Vec<u8>,
    pub rest: Reader,
}

impl Peeked {
    pub fn new(mut rest: Reader, name: &Name) -> Result<Self> {
        let (mut head, mut filled) = (vec![0; HEAD_LENGTH], 0);
        while !is_enough(&head[..filled]) {
            match read_some(&mut rest, &mut head[filled..], name)? {
                // A terminal would wait for its end of input a second time.
                0 => {
                    rest = Box::new(io::empty());
                    break;
                }
                read => filled += read,
            }
        }
        head.truncate(filled);
        Ok(Self { head, rest })
    }

    fn into_reader(self) -> Reader {
        Box::new(io::Cursor::new(self.head).chain(self.rest))
    }

    /// Decompressed, decoded, and without a byte order mark.
    pub fn into_text(
        mut self,
        context: &Context,
        source: &Source,
        framing: Framing,
    ) -> Result<Reader> {
        let name = &source.name;
        if let Some(codec) = Codec::of(&self.head).filter(|_| source.detects.compression) {
            self =
                Self::new(Box::new(Decoder::new(context, name, codec, self.into_reader())), name)?;
            let remedy = format!("pipe it through `{} -dc`", codec.name());
            if Codec::of(&self.head).is_some() {
                return Err(refuse(name, "compressed twice", &remedy));
            } else if source.detects.tallies && tally::resembles_a_start(&self.head) {
                return Err(refuse(name, "a compressed tally", &remedy));
            }
        }
        Ok(match recognise(&self.head, framing, name)? {
            Form::Bytes { bom_length } => {
                self.head.drain(..bom_length);
                self.into_reader()
            }
            // The buffer spares the decoder reads that are shorter than a character.
            Form::Utf16 => {
                Box::new(BufReader::new(encoding_rs_io::DecodeReaderBytes::new(self.into_reader())))
            }
        })
    }
}

fn is_enough(head: &[u8]) -> bool {
    if Codec::of(head).is_some() {
        return head.len() == HEAD_LENGTH;
    }
    // No other form starts with a record of plain text, so a slow writer's first need not wait.
    let ends_a_record = matches!(head, [1..=0xff, .., b'\0'] | [.., b' ' | b'\t'..=b'\r']);
    head.len() >= SHORT_HEAD || (ends_a_record && str::from_utf8(head).is_ok())
}

/// One read, again if a signal cuts it short.
pub fn read_some(reader: &mut impl Read, buffer: &mut [u8], name: &Name) -> Result<usize> {
    loop {
        match reader.read(buffer) {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome.map_err(|cause| read_error(name, cause)),
        }
    }
}
