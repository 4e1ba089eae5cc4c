//! Compresses a piece of a file as a member of its own, so that threads can work on the pieces side by side.
//!
//! The sizes and levels are fixed and fit the least cap, so a file has the same bytes at any cap and thread count.

use std::io::{self, Write};

use liblzma::stream::{Check, Filters, LzmaOptions, Stream};
use lz4_flex::frame::{BlockSize, FrameEncoder, FrameInfo};
use zstd::zstd_safe::CParameter;

use crate::input::Codec;
use crate::sys::KIB;

const MEMBER_TEXT: usize = 256 * KIB;
/// The level of bzip2 whose block holds a piece, and the highest preset of xz that has the fast match finder.
const BZIP2_LEVEL: u32 = 3;
const XZ_PRESET: u32 = 3;
/// This table is half the usual size, which lets the least cap hold a decoder too.
const ZSTD_HASH_LOG: u32 = 16;

/// Returns the bytes of text in each piece of a file. A plain file has the same bytes however it is cut, and zstd
/// has the memory to look further back.
pub fn piece_size(codec: Option<Codec>) -> usize {
    match codec {
        None => MEMBER_TEXT / 2,
        Some(Codec::Zstd) => 2 * MEMBER_TEXT,
        Some(_) => MEMBER_TEXT,
    }
}

#[derive(Default)]
pub struct MemberEncoder {
    member: Vec<u8>,
    /// The context of the last piece, if that was zstd's.
    zstd: Option<zstd::bulk::Compressor<'static>>,
}

impl MemberEncoder {
    /// Returns the heap bytes that an encoder takes for pieces of this codec.
    pub fn memory(codec: Option<Codec>) -> usize {
        Self::member_size(codec)
            + match codec {
                None => 0,
                Some(Codec::Gzip | Codec::Lz4) => 448 * KIB,
                Some(Codec::Zstd) => 1152 * KIB,
                Some(Codec::Bzip2) => 2816 * KIB,
                Some(Codec::Xz) => 3072 * KIB,
            }
    }

    /// Returns a size that holds a member even if its text cannot be compressed.
    fn member_size(codec: Option<Codec>) -> usize {
        codec.map_or(0, |_| piece_size(codec) / 16 * 17)
    }

    pub fn encode<'a>(&'a mut self, codec: Option<Codec>, text: &'a [u8]) -> io::Result<&'a [u8]> {
        let out = &mut self.member;
        out.clear();
        out.reserve_exact(Self::member_size(codec));
        let zstd = self.zstd.take().filter(|_| codec == Some(Codec::Zstd));
        match codec {
            None => return Ok(text),
            Some(Codec::Gzip) => {
                let mut encoder = flate2::write::GzEncoder::new(out, Default::default());
                encoder.write_all(text).and_then(|()| encoder.try_finish())?
            }
            Some(Codec::Zstd) => {
                let new = || zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL);
                let encoder = self.zstd.insert(zstd.map_or_else(new, Ok)?);
                encoder.set_parameter(CParameter::HashLog(ZSTD_HASH_LOG))?;
                encoder.include_checksum(true)?;
                encoder.compress_to_buffer(text, out)?;
            }
            Some(Codec::Bzip2) => {
                let mut encoder =
                    bzip2::write::BzEncoder::new(out, bzip2::Compression::new(BZIP2_LEVEL));
                encoder.write_all(text).and_then(|()| encoder.try_finish())?
            }
            Some(Codec::Lz4) => {
                let info = FrameInfo::new().block_size(BlockSize::Max64KB).content_checksum(true);
                let mut encoder = FrameEncoder::with_frame_info(info, out);
                encoder.write_all(text)?;
                encoder.finish()?;
            }
            Some(Codec::Xz) => {
                let mut options = LzmaOptions::new_preset(XZ_PRESET)?;
                let stream = Stream::new_stream_encoder(
                    Filters::new().lzma2(options.dict_size(MEMBER_TEXT as u32)),
                    Check::Crc64,
                )?;
                let mut encoder = liblzma::write::XzEncoder::new_stream(out, stream);
                encoder.write_all(text)?;
                encoder.finish()?;
            }
        }
        Ok(&self.member)
    }
}
