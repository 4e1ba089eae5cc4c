//! What the first bytes of an input say about the rest.

use std::io::{self, BufReader, Read};

use encoding_rs::{Encoding, UTF_8};

use super::budget::Compression;
use super::codec::{Codec, MEMBER_HEAD};
use super::decoder::{Decoder, DecoderOrigin};
use super::foreign::{ForeignFormat, TAR_HEADER};
use crate::error::{Error, ErrorKind, Result};
use crate::input::info::SourceInfo;
use crate::input::layout::InputLayout;
use crate::input::name::InputName;
use crate::input::read::{ByteStream, read_some};
use crate::message::wording::naming_flags;
use crate::notice::Notice;
use crate::tally;

/// The number of leading bytes that are enough to recognise every format but tar.
const SHORT_HEAD: usize = 16;
pub const HEAD_LENGTH: usize = TAR_HEADER;

/// What the first bytes of an input that is not compressed show it to be.
#[derive(Clone, Copy)]
pub enum TextEncoding {
    /// The text needs no decoding, and its records start after `bom_length` bytes.
    Bytes {
        bom_length: u8,
    },
    Utf16,
    Foreign(ForeignFormat),
}

impl TextEncoding {
    pub fn of(head: &[u8]) -> Self {
        match (ForeignFormat::of(head), Encoding::for_bom(head)) {
            (Some(foreign), _) => Self::Foreign(foreign),
            (_, Some((encoding, _))) if encoding != UTF_8 => Self::Utf16,
            (_, bom) => Self::Bytes { bom_length: bom.map_or(0, |(_, length)| length as u8) },
        }
    }

    /// Returns the number of bytes of `source` before its records, or `None` if the source must be decoded.
    pub fn lead(self, source: &SourceInfo, layout: &InputLayout) -> Result<Option<usize>> {
        let (name, is_raw) = (&source.name, layout.framing.raw);
        match self {
            Self::Foreign(foreign) => {
                let [form, remedy] = foreign.describe();
                let remedy = &naming_flags(remedy);
                let is_checked = source.detects.compression;
                if !is_raw
                    && (is_checked || matches!(foreign, ForeignFormat::Utf32 | ForeignFormat::Zip))
                {
                    return Err(refuse(name, form, remedy));
                } else if is_checked {
                    let place = || format!("{name}, which is {form}; {remedy}");
                    layout.input_notices.note_input(Notice::NotText, source.index as usize, place);
                }
                Ok(Some(0))
            }
            _ if is_raw => Ok(Some(0)),
            Self::Bytes { bom_length } => Ok(Some(bom_length.into())),
            Self::Utf16 => Ok(None),
        }
    }
}

fn refuse(name: &InputName, form: &str, remedy: &str) -> Error {
    name.refuse(ErrorKind::Invalid, format_args!("it is {form}; {remedy}"))
}

/// The first bytes of a stream, and the rest of it.
pub struct Peeked {
    pub head: Vec<u8>,
    pub rest: ByteStream,
    /// The compressions that have been undone, the outermost first.
    pub layers: Vec<Compression>,
}

impl Peeked {
    pub fn new(mut rest: ByteStream, name: &InputName) -> Result<Self> {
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
        Ok(Self { head, rest, layers: Vec::new() })
    }

    /// Peeks at what `decoder` gives, and fails if that needs more unpacking than `origin` allows. `layers` are the
    /// compressions that are then undone.
    pub fn of_decoder(
        decoder: ByteStream,
        layers: Vec<Compression>,
        origin: &DecoderOrigin,
    ) -> Result<Self> {
        let (DecoderOrigin { name, detects, .. }, is_in_zip) =
            (origin, origin.detects.is_wrapped && layers.len() == 1);
        let remedy = match layers.last() {
            Some(Compression::Packed { codec, .. }) if name.nesting() == 0 => {
                format!("pipe it through `{} -dc`", codec.name())
            }
            _ => "unpack the archive".into(),
        };
        let peeked = Self::new(decoder, name)?;
        if Codec::of(&peeked.head).is_some() && !is_in_zip {
            Err(refuse(name, "compressed twice", &remedy))
        } else if detects.tallies && tally::resembles_a_start(&peeked.head) {
            Err(refuse(name, "a compressed tally", &remedy))
        } else {
            Ok(Self { layers, ..peeked })
        }
    }

    pub fn into_reader(self) -> ByteStream {
        Box::new(io::Cursor::new(self.head).chain(self.rest))
    }

    /// Undoes the compression that the first bytes show.
    pub fn decompress(mut self, origin: &DecoderOrigin) -> Result<Self> {
        while let Some(codec) = Codec::of(&self.head).filter(|_| origin.detects.compression) {
            let layers = [&self.layers[..], &[Compression::of(&self.head)]].concat();
            let decoder = Decoder::new(origin.clone(), codec, self.into_reader());
            self = Self::of_decoder(Box::new(decoder), layers, origin)?;
        }
        Ok(self)
    }

    /// Returns the stream's text: decompressed, decoded, and without a byte order mark.
    pub fn into_text(mut self, layout: &InputLayout, source: &SourceInfo) -> Result<ByteStream> {
        self = self.decompress(&DecoderOrigin::new(layout, source))?;
        if !self.head.is_empty() {
            layout.admit_text(&source.name)?;
        }
        Ok(match TextEncoding::of(&self.head).lead(source, layout)? {
            Some(lead) => {
                self.head.drain(..lead);
                self.into_reader()
            }
            // The buffer spares the decoder reads that are shorter than a character.
            None => {
                Box::new(BufReader::new(encoding_rs_io::DecodeReaderBytes::new(self.into_reader())))
            }
        })
    }
}

/// Returns whether `head` is enough to tell its input's format. A slow writer's first record must not wait for more.
fn is_enough(head: &[u8]) -> bool {
    if Codec::of(head).is_some() {
        return head.len() >= MEMBER_HEAD;
    }
    let is_end = |byte: &u8| matches!(byte, b'\0' | b' ' | b'\t'..=b'\r');
    // A tar starts with a name and then NULs. Text with no terminator has no record yet, so it can wait too.
    let may_be_tar = !head.contains(&b'\n')
        && (head.windows(2).any(|pair| pair == [0, 0]) || !head.iter().any(is_end));
    // No other format starts with a record of plain text.
    let ends_a_record =
        head.last().is_some_and(is_end) && head != [0] && str::from_utf8(head).is_ok();
    head.len() == HEAD_LENGTH || (!may_be_tar && (head.len() >= SHORT_HEAD || ends_a_record))
}
