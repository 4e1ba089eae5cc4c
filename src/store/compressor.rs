//! Compresses an output whose name asks for it.

use std::io::{self, Write};
use std::path::Path;

use flate2::write::GzEncoder;

use crate::error::{Error, Result};
use crate::sys::memory::budget::{Budget, Lease};
use crate::sys::{KIB, MIB};

/// An encoder gets its input in pieces of this size, so that its output does not depend on how
/// threads happen to cut the text.
const PIECE: usize = 64 * KIB;
/// The base-2 logarithm of the zstd window. The window is small enough to write and to read again under any cap.
const ZSTD_WINDOW_LOG: u32 = 19;
const ZSTD_MEMORY: usize = 2 * MIB;
const GZIP_MEMORY: usize = 640 * KIB;

pub struct Compressor {
    encoder: Encoder,
    piece: Vec<u8>,
    _lease: Lease,
}

enum Encoder {
    Gzip(GzEncoder<Vec<u8>>),
    Zstd(zstd::Encoder<'static, Vec<u8>>),
}

pub fn looks_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "gz" || ending == "zst")
}

impl Compressor {
    /// Makes the compressor for a path that [looks compressed](looks_compressed).
    pub fn new(budget: &Budget, path: &Path) -> Result<Self> {
        let zstd = || {
            let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
            encoder.window_log(ZSTD_WINDOW_LOG)?;
            encoder.include_checksum(true)?;
            Ok(Encoder::Zstd(encoder))
        };
        let (encoder, memory) = match path.extension().is_some_and(|ending| ending == "gz") {
            true => (Encoder::Gzip(GzEncoder::new(Vec::new(), Default::default())), GZIP_MEMORY),
            false => (zstd().map_err(|cause| Error::io("start to compress", cause))?, ZSTD_MEMORY),
        };
        Ok(Self { encoder, piece: Vec::with_capacity(PIECE), _lease: budget.lease(memory)? })
    }

    /// Takes some of `bytes` to compress into `out`, and returns how many it took.
    pub fn write(&mut self, bytes: &[u8], out: &mut impl Write) -> io::Result<usize> {
        let taken = bytes.len().min(PIECE - self.piece.len());
        self.piece.extend_from_slice(&bytes[..taken]);
        if self.piece.len() == PIECE {
            self.encode(out)?;
        }
        Ok(taken)
    }

    pub fn finish(mut self, out: &mut impl Write) -> io::Result<()> {
        self.encode(out)?;
        out.write_all(&match self.encoder {
            Encoder::Gzip(encoder) => encoder.finish()?,
            Encoder::Zstd(encoder) => encoder.finish()?,
        })
    }

    fn encode(&mut self, out: &mut impl Write) -> io::Result<()> {
        let encoded = match &mut self.encoder {
            Encoder::Gzip(encoder) => encoder.write_all(&self.piece).map(|()| encoder.get_mut())?,
            Encoder::Zstd(encoder) => encoder.write_all(&self.piece).map(|()| encoder.get_mut())?,
        };
        self.piece.clear();
        out.write_all(encoded.drain(..).as_slice())
    }
}
