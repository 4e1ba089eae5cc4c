//! Cuts a bzip2 file into its blocks, each of which starts with a mark of 48 bits at any bit of a byte.
//!
//! A block's data may hold a mark by chance. The block then fails before it has given any text.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use super::packed::PackedFile;
use super::segment::{Segment, SegmentText, Segmenter};
use crate::input::decode::codec::{Codec, MEMBER_HEAD};
use crate::input::decode::decoder::DecoderPriority;
use crate::sys::memory::budget::Lease;
use crate::sys::{KIB, MIB};

const BLOCK_MARK: u64 = 0x3141_5926_5359;
const END_MARK: u64 = 0x1772_4538_5090;
const MARK_BITS: u64 = 48;
const CHECKSUM_BITS: u64 = 32;
/// A block has at most 900,000 symbols of 20 bits, and some tables.
const LONGEST_BLOCK: u64 = 3 * MIB as u64;
const INPUT_SIZE: usize = 64 * KIB;

/// For the third and the fourth byte that a mark touches, and for each value: the shifts at which a mark has it.
const SHIFTS: [[u8; 256]; 2] = {
    let (mut shifts, mut case) = ([[0; 256]; 2], 0);
    while case < 16 {
        let bytes = ([BLOCK_MARK, END_MARK][case / 8] << 16 >> (case % 8)).to_be_bytes();
        shifts[0][bytes[2] as usize] |= 1 << (case % 8);
        shifts[1][bytes[3] as usize] |= 1 << (case % 8);
        case += 1;
    }
    shifts
};

pub struct Bzip2Segmenter {
    file: Arc<PackedFile>,
    /// The number of the bit at which the next mark or stream starts.
    next: u64,
    stream: Option<Bzip2Stream>,
}

struct Bzip2Stream {
    header: [u8; 4],
    /// The combined checksum of the blocks so far.
    checksum: u32,
}

impl Bzip2Segmenter {
    pub fn new(file: Arc<PackedFile>) -> Self {
        Self { next: 8 * file.range.start, file, stream: None }
    }
}

impl Segmenter for Bzip2Segmenter {
    fn next(&mut self) -> io::Result<Option<Segment>> {
        let Self { file, next, stream } = self;
        let mut buffer = [0; MEMBER_HEAD];
        loop {
            let bytes = file.read_up_to(&mut buffer, *next / 8)?;
            let Some(Bzip2Stream { header, checksum }) = stream else {
                if bytes.is_empty() {
                    return Ok(None);
                } else if Codec::of(bytes) != Some(Codec::Bzip2) {
                    // Padding, another codec and stray bytes are all for the usual decoder to judge.
                    let rest = file.text_from(std::mem::replace(next, 8 * file.range.end) / 8);
                    return Ok(Some(Segment::new(rest, file.memory)));
                }
                *stream = bytes.first_chunk().map(|&header| Bzip2Stream { header, checksum: 0 });
                *next += 8 * 4;
                continue;
            };
            let data = *next + MARK_BITS + CHECKSUM_BITS;
            let fields = u128::from_be_bytes(*buffer.first_chunk().expect("it is long enough"))
                << (*next % 8);
            let (mark, stated) = ((fields >> 80) as u64, (fields >> 48) as u32);
            if data > 8 * file.range.end || (mark != BLOCK_MARK && stated != *checksum) {
                return Err(io::ErrorKind::InvalidData.into());
            } else if mark == END_MARK {
                (*next, *stream) = (data.next_multiple_of(8), None);
                continue;
            }
            *checksum = checksum.rotate_left(1) ^ stated;
            let end = find_mark(file, data)?.ok_or(io::ErrorKind::InvalidData)?;
            let block = Bzip2Block::new(file.clone(), *header, std::mem::replace(next, end)..end);
            return Ok(Some(Segment::new(block, Codec::Bzip2.memory(header))));
        }
    }
}

/// Returns the number of the first bit from `from` on at which a mark starts.
fn find_mark(file: &PackedFile, from: u64) -> io::Result<Option<u64>> {
    file.search(from / 8..from / 8 + LONGEST_BLOCK, size_of::<u64>(), |bytes, offset| {
        let may_match =
            |bytes: &[u8]| SHIFTS[0][bytes[2] as usize] & SHIFTS[1][bytes[3] as usize] != 0;
        let mut places = bytes.windows(8).zip(offset..).filter(|(bytes, _)| may_match(bytes));
        places.find_map(|(bytes, offset)| {
            let word = u64::from_be_bytes(bytes.try_into().expect("a window has eight bytes"));
            let is_mark = |bit: &u64| matches!(word << (bit % 8) >> 16, BLOCK_MARK | END_MARK);
            (from.max(8 * offset)..8 * offset + 8).find(is_mark)
        })
    })
}

/// The decoder of one block. The library sees a stream's header, and then the block's bits from a byte's start.
///
/// The library gives no text until it has read the whole block. So text shows that the block ends no later than the
/// byte of the next mark. The library then gets that mark too, and accepts it only where the block really ends.
struct Bzip2Block {
    file: Arc<PackedFile>,
    header: [u8; 4],
    bits: Range<u64>,
    /// The number of bytes of the block, and then of the mark, that the library has been offered.
    offered: u64,
    input: Vec<u8>,
    unread: Range<usize>,
    has_written: bool,
    engine: Option<(::bzip2::Decompress, Lease)>,
}

impl Bzip2Block {
    fn new(file: Arc<PackedFile>, header: [u8; 4], bits: Range<u64>) -> Self {
        let (input, unread) = (header.to_vec(), 0..header.len());
        Self { file, header, bits, offered: 0, input, unread, has_written: false, engine: None }
    }

    /// Returns false if the library has had all that it may see so far.
    fn refill(&mut self) -> io::Result<bool> {
        let Range { start, end } = self.bits;
        let visible = (end - start + if self.has_written { MARK_BITS + 7 } else { 0 }).div_ceil(8);
        let length = (visible - self.offered).min(INPUT_SIZE as u64) as usize;
        if length > 0 {
            let from = start / 8 + self.offered;
            let mut bytes = self.file.section(from..u64::MAX);
            self.input.resize(length + 1, 0);
            bytes.read_exact(&mut self.input)?;
            for at in 0..length {
                let pair = u16::from_be_bytes([self.input[at], self.input[at + 1]]);
                self.input[at] = (pair << (start % 8) >> 8) as u8;
            }
            (self.offered, self.unread) = (self.offered + length as u64, 0..length);
        }
        Ok(length > 0)
    }
}

impl SegmentText for Bzip2Block {
    fn read(&mut self, text: &mut [u8], _: DecoderPriority) -> io::Result<usize> {
        let context = &self.file.origin.context;
        context.monitor.proceed().map_err(io::Error::other)?;
        if self.engine.is_none() {
            let lease = context.budget.lease(Codec::Bzip2.memory(&self.header));
            let lease = lease.map_err(|_| io::ErrorKind::WouldBlock)?;
            self.engine = Some((::bzip2::Decompress::new(false), lease));
        }
        loop {
            let (engine, _) = self.engine.as_mut().expect("it was just made");
            let before = [engine.total_in(), engine.total_out()];
            if engine.decompress(&self.input[self.unread.clone()], text) != Ok(::bzip2::Status::Ok)
            {
                return Err(io::ErrorKind::InvalidData.into());
            }
            self.unread.start += (engine.total_in() - before[0]) as usize;
            let written = (engine.total_out() - before[1]) as usize;
            self.has_written |= written > 0;
            if written > 0 || (self.unread.is_empty() && !self.refill()?) {
                return if self.has_written {
                    Ok(written)
                } else {
                    Err(io::ErrorKind::InvalidData.into())
                };
            }
        }
    }

    fn offset(&self) -> u64 {
        self.bits.start / 8 + self.offered
    }
}
