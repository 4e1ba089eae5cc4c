//! Compresses text for the tests, with each codec.

use std::io::{Read, Write};

use lz4_flex::frame::{BlockSize, FrameEncoder, FrameInfo};

pub const CODECS: [&str; 5] = ["gzip", "zstd", "xz", "bzip2", "lz4"];

/// Compresses `text` with one of [`CODECS`], using a small window and a checksum.
pub fn compress(codec: &str, text: &[u8]) -> Vec<u8> {
    let mut encoder: Box<dyn Read> = match codec {
        "gzip" => Box::new(flate2::read::GzEncoder::new(text, flate2::Compression::fast())),
        "xz" => Box::new(liblzma::read::XzEncoder::new(text, 0)),
        "bzip2" => Box::new(bzip2::read::BzEncoder::new(text, bzip2::Compression::fast())),
        "lz4" => {
            let info = FrameInfo::new().block_size(BlockSize::Max64KB).content_checksum(true);
            let mut encoder = FrameEncoder::with_frame_info(info, Vec::new());
            encoder.write_all(text).unwrap();
            return encoder.finish().unwrap();
        }
        _ => {
            let mut encoder = zstd::stream::read::Encoder::new(text, 1).unwrap();
            encoder.include_checksum(true).unwrap();
            Box::new(encoder)
        }
    };
    let mut packed = Vec::new();
    encoder.read_to_end(&mut packed).unwrap();
    packed
}

/// Compresses each `piece` bytes of `text` as a member of their own.
pub fn compress_in_members(codec: &str, text: &[u8], piece: usize) -> Vec<u8> {
    text.chunks(piece).flat_map(|piece| compress(codec, piece)).collect()
}

/// Compresses `text` as one gzip, xz or bzip2 member, in which a block ends after each `piece` bytes.
pub fn compress_in_blocks(codec: &str, text: &[u8], piece: usize) -> Vec<u8> {
    let mut packed = Vec::new();
    let mut encoder: Box<dyn Write> = match codec {
        "gzip" => Box::new(flate2::write::GzEncoder::new(&mut packed, Default::default())),
        "xz" => Box::new(liblzma::write::XzEncoder::new(&mut packed, 0).auto_finish()),
        _ => Box::new(bzip2::write::BzEncoder::new(&mut packed, bzip2::Compression::fast())),
    };
    for piece in text.chunks(piece) {
        encoder.write_all(piece).and_then(|()| encoder.flush()).unwrap();
    }
    drop(encoder);
    packed
}
