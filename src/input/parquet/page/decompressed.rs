//! The bytes of a page, decompressed only as far as they are needed. So a page need not fit in memory, and what is
//! decompressed is still in the cache when it is used.

use std::io::Read;
use std::ops::Range;

use parquet::basic::CompressionCodec;

use super::snappy::{LONGEST_ELEMENT, SnappyDecoder, SnappyFault};
use crate::format::Record;
use crate::input::decode::codec::{Codec, DecodeStatus, Decompressor, MEMBER_HEAD};
use crate::input::parquet::bytes::{
    ByteSource, FileCursor, GrowingBuffer, HeldBytes, SLACK, lease,
};
use crate::input::parquet::fault::{ParquetFault, ParquetResult, damaged, unsupported};
use crate::input::read::Section;
use crate::sys::memory::budget::{Budget, Lease};
use crate::sys::{KIB, MIB};

pub const READ_SIZE: usize = 32 * KIB;
/// How far back the usual writers of Snappy refer.
const SNAPPY_WINDOW: usize = 64 * KIB;
const BUFFER_SIZE: usize = SNAPPY_WINDOW + 96 * KIB;
/// The memory of a Brotli decoder besides its window.
const BROTLI_TABLES: usize = MIB;
/// No byte of lz4 stands for more bytes than this.
const MOST_LZ4_EXPANSION: u64 = 255;

enum PageDecoder {
    Stored,
    Snappy(SnappyDecoder),
    /// A decoder of gzip or zstd, and whether it is within a member.
    Members(Codec, Option<Decompressor>, bool),
    Brotli(Box<brotli_decompressor::Decompressor<Section>>),
}

pub struct PageBytes {
    pub input: FileCursor,
    budget: Budget,
    decoder: PageDecoder,
    /// The lease on the memory of the decoder, and its size.
    leased: Option<(Lease, usize)>,
    buffer: GrowingBuffer,
    unread: Range<usize>,
    /// How many decompressed bytes stay in the buffer, since later ones may refer to them.
    window: usize,
    /// The offset in the file at which the compressed bytes start.
    start: u64,
    size: usize,
    /// How many of the page's bytes are not decompressed yet.
    left: usize,
}

impl PageBytes {
    pub fn new(budget: &Budget, input: FileCursor) -> Self {
        Self {
            input,
            budget: budget.clone(),
            decoder: PageDecoder::Stored,
            leased: None,
            buffer: GrowingBuffer::new(budget, "page"),
            unread: 0..0,
            window: 0,
            start: 0,
            size: 0,
            left: 0,
        }
    }

    /// Returns the memory that is needed for a page of `size` bytes, which are all that is left of `input`.
    pub fn memory(
        codec: CompressionCodec,
        input: &mut FileCursor,
        size: usize,
    ) -> ParquetResult<usize> {
        let (stored, head) = (input.left() as usize, input.ahead(MEMBER_HEAD)?.bytes());
        Ok(size.min(BUFFER_SIZE)
            + SLACK
            + match codec {
                CompressionCodec::UNCOMPRESSED | CompressionCodec::SNAPPY => 0,
                CompressionCodec::GZIP => Codec::Gzip.memory(head),
                CompressionCodec::ZSTD => zstd_memory(head, size),
                CompressionCodec::BROTLI => BROTLI_TABLES + brotli_window(head)?.min(size),
                CompressionCodec::LZ4 | CompressionCodec::LZ4_RAW => stored + size,
                other => return Err(unsupported(format_args!("the codec {other}"))),
            })
    }

    /// Starts on the page of `size` bytes that is all that is left of the input.
    pub fn begin(&mut self, codec: CompressionCodec, size: usize) -> ParquetResult<()> {
        self.buffer.reserve(size.min(BUFFER_SIZE), 0)?;
        (self.unread, self.window, self.size, self.left) = (0..0, 0, size, size);
        let earlier = std::mem::replace(&mut self.decoder, PageDecoder::Stored);
        match codec {
            // Some writers store nothing at all for a page without values.
            _ if size == 0 => self.input.unread.start = self.input.unread.end,
            CompressionCodec::UNCOMPRESSED if self.input.left() == size as u64 => {}
            CompressionCodec::SNAPPY if self.input.varint()? == size as u64 => {
                (self.decoder, self.window) =
                    (PageDecoder::Snappy(Default::default()), SNAPPY_WINDOW)
            }
            CompressionCodec::UNCOMPRESSED | CompressionCodec::SNAPPY => return Err(wrong_size()),
            CompressionCodec::GZIP => self.decoder = PageDecoder::Members(Codec::Gzip, None, false),
            CompressionCodec::ZSTD => {
                let reused =
                    if let PageDecoder::Members(_, it, false) = earlier { it } else { None };
                self.decoder = PageDecoder::Members(Codec::Zstd, reused, false);
            }
            CompressionCodec::BROTLI => {
                drop(earlier);
                let window = brotli_window(self.input.ahead(1)?.bytes())?;
                reserve(&self.budget, &mut self.leased, BROTLI_TABLES + window.min(size))?;
                let unread = self.input.skip(self.input.left())?;
                let input = Section { handle: self.input.file.clone(), unread };
                let decoder = brotli_decompressor::Decompressor::new(input, READ_SIZE);
                self.decoder = PageDecoder::Brotli(Box::new(decoder));
            }
            CompressionCodec::LZ4 | CompressionCodec::LZ4_RAW => self.decode_lz4(codec)?,
            other => return Err(unsupported(format_args!("the codec {other}"))),
        }
        self.start = self.input.unread.start;
        Ok(())
    }

    /// Returns how many of the page's bytes are not consumed.
    pub fn remaining(&self) -> usize {
        self.unread.len() + self.left
    }

    /// Decompresses what is left of the page, since a codec's own checks come at its end.
    pub fn finish(&mut self) -> ParquetResult<()> {
        while self.left > 0 {
            self.unread.start = self.unread.end;
            self.decode(1)?;
        }
        Ok(())
    }

    /// Decompresses until `wanted` bytes are unread or the page ends, and then as many more as the buffer holds.
    #[inline(never)]
    fn decode(&mut self, wanted: usize) -> ParquetResult<()> {
        let dropped = self.unread.start.min(self.unread.end.saturating_sub(self.window));
        self.buffer.copy_within(dropped..self.unread.end, 0);
        self.unread = self.unread.start - dropped..self.unread.end - dropped;
        let end = self.unread.end + self.left;
        let target =
            self.unread.start.saturating_add(wanted).max(self.size.min(BUFFER_SIZE)).min(end);
        self.buffer.reserve(target, self.unread.end)?;
        while self.unread.end < target {
            let before = (self.unread.end, self.input.unread.start);
            match self.step(target)? {
                Ok(()) if before != (self.unread.end, self.input.unread.start) => {}
                Err(SnappyFault::TooFarBack) if end < self.size => return self.start_over(end),
                _ => return Err(damaged("a page cannot be decompressed")),
            }
        }
        self.left = end.checked_sub(self.unread.end).ok_or_else(wrong_size)?;
        if self.left == 0 { self.check_end() } else { Ok(()) }
    }

    /// Makes one step towards `target` bytes in the buffer.
    fn step(&mut self, target: usize) -> ParquetResult<Result<(), SnappyFault>> {
        let Self { input, buffer, unread, .. } = self;
        match &mut self.decoder {
            PageDecoder::Stored => {
                input.read(&mut buffer[unread.end..target])?;
                unread.end = target;
            }
            PageDecoder::Snappy(decoder) => {
                let (left, bytes) = (input.left(), input.ahead(2 * LONGEST_ELEMENT)?);
                let is_last = bytes.length as u64 == left;
                match decoder.decode(bytes, is_last, buffer, &mut unread.end, target) {
                    Ok(read) => _ = input.consume(read),
                    Err(fault) => return Ok(Err(fault)),
                }
            }
            PageDecoder::Members(codec, engine, is_within_member) => {
                let bytes = input.ahead(MEMBER_HEAD)?.bytes();
                if !*is_within_member {
                    let memory = match codec {
                        Codec::Zstd => zstd_memory(bytes, self.size),
                        _ => codec.memory(bytes),
                    };
                    // A zstd decoder is kept, since a new one would have to touch its window anew.
                    engine.take_if(|_| *codec != Codec::Zstd);
                    reserve(&self.budget, &mut self.leased, memory)?;
                }
                let engine = match engine {
                    Some(engine) => engine,
                    None => engine.insert(Decompressor::new(*codec)?),
                };
                let step = engine.step(bytes, &mut buffer[unread.end..target]).map_err(damaged)?;
                input.consume(step.read);
                unread.end += step.written;
                *is_within_member = step.next != DecodeStatus::MemberEnd;
            }
            PageDecoder::Brotli(decoder) => {
                unread.end += decoder.read(&mut buffer[unread.end..target]).map_err(|cause| {
                    let is_of_the_data = cause.kind() == std::io::ErrorKind::InvalidData;
                    if is_of_the_data {
                        damaged("a page cannot be decompressed")
                    } else {
                        cause.into()
                    }
                })?
            }
        }
        Ok(Ok(()))
    }

    /// Fails unless the compressed bytes end where the page does.
    fn check_end(&mut self) -> ParquetResult<()> {
        let end = self.unread.end;
        while let PageDecoder::Members(.., true) = self.decoder {
            let before = self.input.unread.start;
            _ = self.step(end + 1)?;
            let has_ended = matches!(self.decoder, PageDecoder::Members(.., false));
            if self.unread.end > end || (self.input.unread.start == before && !has_ended) {
                return Err(wrong_size());
            }
        }
        match &self.decoder {
            PageDecoder::Snappy(it) if !it.is_between_elements() || self.input.left() > 0 => {
                Err(wrong_size())
            }
            _ => Ok(()),
        }
    }

    /// Decompresses the whole page into the buffer, for a writer of Snappy that refers further back than is usual. `end`
    /// is where the page ends in the buffer now.
    #[cold]
    fn start_over(&mut self, end: usize) -> ParquetResult<()> {
        let consumed = self.size - end + self.unread.start;
        (self.decoder, self.input.unread.start) =
            (PageDecoder::Snappy(Default::default()), self.start);
        (self.unread, self.left) = (0..0, self.size);
        self.decode(self.size).map(|()| self.unread.start = consumed)
    }

    /// Decompresses a page of lz4 as a whole. Under the older of its two codes, Hadoop puts sizes before each block.
    fn decode_lz4(&mut self, codec: CompressionCodec) -> ParquetResult<()> {
        let (stored, mut held) = (self.input.left(), HeldBytes::new(&self.budget));
        if self.size as u64 > stored * MOST_LZ4_EXPANSION {
            return Err(wrong_size());
        }
        let compressed = held.reset(stored as usize)?;
        self.input.read(compressed)?;
        self.buffer.reserve(self.size, 0)?;
        let page = &mut self.buffer[..self.size];
        let is_whole = (codec == CompressionCodec::LZ4
            && decode_hadoop(compressed, page).is_some())
            || lz4_flex::block::decompress_into(compressed, page)
                .is_ok_and(|length| length == page.len());
        (self.unread, self.left) = (0..self.size, 0);
        if is_whole { Ok(()) } else { Err(damaged("a page cannot be decompressed")) }
    }
}

impl ByteSource for PageBytes {
    #[inline(always)]
    fn ahead(&mut self, wanted: usize) -> ParquetResult<Record<'_>> {
        if self.unread.end - self.unread.start < wanted && self.left > 0 {
            self.decode(wanted)?;
        }
        let Range { start, end } = self.unread;
        Ok(Record { padded: &self.buffer[start..], length: end - start })
    }

    #[inline(always)]
    fn consume(&mut self, length: usize) -> Record<'_> {
        self.unread.start += length;
        Record { padded: &self.buffer[self.unread.start - length..], length }
    }
}

fn wrong_size() -> Box<ParquetFault> {
    damaged("a page is not of the size that it claims")
}

/// Raises the lease on a decoder's memory to `bytes`.
fn reserve(
    budget: &Budget,
    leased: &mut Option<(Lease, usize)>,
    bytes: usize,
) -> ParquetResult<()> {
    if leased.as_ref().is_none_or(|(_, held)| *held < bytes) {
        *leased = None;
        *leased = Some((lease(budget, "page", bytes)?, bytes));
    }
    Ok(())
}

/// A decoder touches no more of its window than the page of `size` bytes fills.
fn zstd_memory(head: &[u8], size: usize) -> usize {
    let head = &head[..head.len().min(MEMBER_HEAD)];
    Codec::Zstd.memory(head).min(Codec::Zstd.memory(&[]) + size)
}

/// Reads the size of the window from the first bits of a Brotli stream (RFC 7932, 9.1).
fn brotli_window(head: &[u8]) -> ParquetResult<usize> {
    let byte = head.first().copied().unwrap_or(0);
    let bits = match (byte & 1, byte >> 1 & 7, byte >> 4 & 7) {
        (0, ..) => 16,
        (_, 0, 0) => 17,
        (_, 0, 1) => return Err(unsupported("a Brotli window of over 16 MiB")),
        (_, 0, more) => 8 + more,
        (_, more, _) => 17 + more,
    };
    Ok(1 << bits)
}

fn decode_hadoop(mut compressed: &[u8], mut page: &mut [u8]) -> Option<()> {
    while !compressed.is_empty() {
        let mut size =
            || Some(u32::from_be_bytes(compressed.split_off(..4)?.try_into().ok()?) as usize);
        let (size, stored) = (size()?, size()?);
        let (block, text) = (compressed.split_off(..stored)?, page.split_off_mut(..size)?);
        lz4_flex::block::decompress_into(block, text).ok().filter(|&length| length == size)?;
    }
    page.is_empty().then_some(())
}
