//! Compresses text for the tests, with each codec.

use std::io::Read;

pub const CODECS: [&str; 4] = ["gzip", "zstd", "xz", "bzip2"];

/// Compresses `text` with one of [`CODECS`], using a small window and a checksum.
pub fn compress(codec: &str, text: &[u8]) -> Vec<u8> {
    let mut encoder: Box<dyn Read> = match codec {
        "gzip" => Box::new(flate2::read::GzEncoder::new(text, flate2::Compression::fast())),
        "xz" => Box::new(liblzma::read::XzEncoder::new(text, 0)),
        "bzip2" => Box::new(bzip2::read::BzEncoder::new(text, bzip2::Compression::fast())),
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
