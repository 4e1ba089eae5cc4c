//! Cuts an xz file into its blocks, which the index at the end of each stream lists.
//!
//! Each block is wrapped as a stream of its own, so that the library checks it against its record in the index.
//! The layout is that of "The .xz File Format", sections 2.1 and 4.

use std::io::{self, BufReader, Cursor, Read};
use std::ops::Range;
use std::sync::Arc;

use flate2::CrcReader;

use super::packed::PackedFile;
use super::segment::{Segment, Segmenter};
use crate::input::decode::codec::Codec;
use crate::input::decode::inflate::crc32;
use crate::input::read::Section;
use crate::run::bytes::{MAX_VARINT, put_varint};

/// The length of a stream's header, and of its footer.
const FRAME: u64 = 12;
/// A file of more streams is cut between its streams instead, so that their list stays small.
const MOST_STREAMS: usize = 256;

pub struct XzSegmenter {
    file: Arc<PackedFile>,
    /// The streams that have blocks left, last first.
    streams: Vec<XzStream>,
    /// The unread records of the current stream.
    records: Option<BufReader<Section>>,
}

struct XzStream {
    flags: [u8; 2],
    /// The offsets of the blocks that are left.
    blocks: Range<u64>,
    records: Range<u64>,
}

/// The sizes of a block.
#[derive(Clone, Copy)]
struct XzRecord {
    unpadded: u64,
    text: u64,
}

impl XzSegmenter {
    /// Returns `None` unless the file is nothing but xz streams with sound indexes.
    pub fn new(file: Arc<PackedFile>) -> Option<Self> {
        let (mut streams, mut end) = (Vec::new(), file.range.end);
        while end != file.range.start {
            let stream =
                XzStream::ending_at(&file, end).filter(|_| streams.len() < MOST_STREAMS)?;
            end = stream.blocks.start - FRAME;
            streams.push(stream);
        }
        Some(Self { file, streams, records: None })
    }
}

impl XzStream {
    fn ending_at(file: &PackedFile, end: u64) -> Option<Self> {
        let before =
            |offset: u64, length| offset.checked_sub(length).filter(|&at| at >= file.range.start);
        let frame_at = |offset| {
            let mut frame = [0; FRAME as usize];
            file.bytes.read_at(&mut frame, offset).ok().map(|()| frame)
        };
        let index_end = before(end, FRAME)?;
        let stored @ [_, _, _, _, a, b, c, d, first_flag, second_flag, _, _] = frame_at(index_end)?;
        let (flags, length) =
            ([first_flag, second_flag], 4 * (u64::from(u32::from_le_bytes([a, b, c, d])) + 1));
        let start = before(index_end, length).filter(|_| stored[..] == footer(flags, length))?;

        let mut index = CrcReader::new(BufReader::new(file.section(start..index_end)));
        let [0, count @ 1..=u64::MAX] = [read_number(&mut index)?, read_number(&mut index)?] else {
            return None;
        };
        let records = start + u64::from(index.crc().amount())..index_end;
        let mut first = start;
        for _ in 0..count {
            first = before(first, XzRecord::read(&mut index)?.unpadded.next_multiple_of(4))?;
        }
        while !index.crc().amount().is_multiple_of(4) {
            read_byte(&mut index).filter(|&padding| padding == 0)?;
        }
        let (expected, mut rest) = (index.crc().sum().to_le_bytes(), Vec::new());
        index.take(FRAME).read_to_end(&mut rest).ok()?;
        let is_sound = rest == expected && frame_at(before(first, FRAME)?)?[..] == header(flags);
        is_sound.then_some(Self { flags, blocks: first..start, records })
    }
}

impl XzRecord {
    fn read(index: &mut impl Read) -> Option<Self> {
        Some(Self { unpadded: read_number(index).filter(|&it| it > 0)?, text: read_number(index)? })
    }

    /// Returns the index and the footer of a stream that has only this block.
    fn end_of_stream(self, flags: [u8; 2]) -> Vec<u8> {
        let (mut bytes, mut length) = (vec![0; 4 * MAX_VARINT], 0);
        // An index starts with a 0 and the number of its records.
        for number in [0, 1, self.unpadded, self.text] {
            put_varint(&mut bytes, &mut length, number);
        }
        bytes.truncate(length);
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        bytes.extend(checksum(&bytes));
        bytes.extend(footer(flags, bytes.len() as u64));
        bytes
    }
}

impl Segmenter for XzSegmenter {
    fn next(&mut self) -> io::Result<Option<Segment>> {
        let Self { file, streams, records } = self;
        if streams.pop_if(|stream| stream.blocks.is_empty()).is_some() {
            *records = None;
        }
        let Some(stream) = streams.last_mut() else { return Ok(None) };
        let records =
            records.get_or_insert_with(|| BufReader::new(file.section(stream.records.clone())));
        let record = XzRecord::read(records).ok_or(io::ErrorKind::InvalidData)?;
        let start = stream.blocks.start;
        stream.blocks.start += record.unpadded.next_multiple_of(4);
        let bytes = Cursor::new(header(stream.flags))
            .chain(file.section(start..stream.blocks.start))
            .chain(Cursor::new(record.end_of_stream(stream.flags)));
        Ok(Some(Segment::new(file.text_of(Box::new(bytes), start - FRAME), file.memory)))
    }
}

fn header(flags: [u8; 2]) -> Vec<u8> {
    [Codec::Xz.magic(), &flags, &checksum(&flags)].concat()
}

fn footer(flags: [u8; 2], index_length: u64) -> Vec<u8> {
    let fields = [&((index_length / 4 - 1) as u32).to_le_bytes()[..], &flags].concat();
    [&checksum(&fields)[..], &fields, b"YZ"].concat()
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32(0, bytes).to_le_bytes()
}

fn read_byte(reader: &mut impl Read) -> Option<u8> {
    let mut byte = [0];
    reader.read_exact(&mut byte).ok().map(|()| byte[0])
}

/// Reads a number of up to nine bytes with seven bits each. The format allows only the shortest spelling.
fn read_number(reader: &mut impl Read) -> Option<u64> {
    let mut number = 0;
    for place in 0..9 {
        let byte = read_byte(reader).filter(|&byte| byte != 0 || place == 0)?;
        number |= u64::from(byte & 0x7f) << (7 * place);
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}
