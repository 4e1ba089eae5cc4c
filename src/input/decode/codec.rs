//! The kinds of compression: how each is recognised, how much memory its window takes, and one step of decoding.

use std::io;

use liblzma::stream as xz;
use zstd::stream::raw as zstd_raw;
use zstd::stream::raw::Operation;

use super::inflate::Inflater;
use crate::sys::{KIB, MIB};

/// The number of bytes at the start of a member that are enough to tell the size of its window.
pub const MEMBER_HEAD: usize = 32;
/// The memory that any decoder takes besides its window, for its input and its tables.
pub const LEAST_MEMORY: usize = 160 * KIB;
/// zstd keeps three blocks beside its window.
const ZSTD_BUFFERS: usize = 480 * KIB;
/// The windows of zstd and xz at their default levels.
const USUAL_ZSTD_WINDOW: usize = 2 * MIB;
const USUAL_XZ_WINDOW: usize = 8 * MIB;

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
    Lz4,
}

impl Codec {
    pub fn of(head: &[u8]) -> Option<Self> {
        Some(match head {
            [0x1f, 0x8b] | [0x1f, 0x8b, 8, ..] => Self::Gzip,
            // The second pattern is a skippable frame, which pzstd writes first.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Self::Xz,
            // Text may start with `BZh9`, so the magic number of a block or of the stream's end must follow.
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
                if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P\x90") =>
            {
                Self::Bzip2
            }
            // The second pattern is the legacy frame, which Linux kernels are packed in.
            [4, 0x22, 0x4d, 0x18, ..] | [2, 0x21, 0x4c, 0x18, ..] => Self::Lz4,
            _ => return None,
        })
    }

    /// Returns the bytes that each member with text starts with.
    pub fn magic(self) -> &'static [u8] {
        match self {
            Self::Gzip => b"\x1f\x8b\x08",
            Self::Zstd => b"\x28\xb5\x2f\xfd",
            Self::Xz => b"\xfd7zXZ\0",
            Self::Bzip2 => b"BZh",
            Self::Lz4 => b"\x04\x22\x4d\x18",
        }
    }

    /// Returns whether `head` looks like the start of a member of this codec, other than a skippable frame.
    pub fn starts_member(self, head: &[u8]) -> bool {
        // gzip's magic number is so short that its reserved flags must help to rule out chance.
        let has_reserved_flags = matches!(head, [0x1f, _, _, 0x20..=0xff, ..]);
        head.starts_with(self.magic()) && Self::of(head) == Some(self) && !has_reserved_flags
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Xz => "xz",
            Self::Bzip2 => "bzip2",
            Self::Lz4 => "lz4",
        }
    }

    /// Returns whether decoding an input once more takes longer than writing its text to disk.
    pub fn is_slow(self) -> bool {
        matches!(self, Self::Xz | Self::Bzip2)
    }

    /// Returns the memory that is needed to decode the member that starts with `head`.
    pub fn memory(self, head: &[u8]) -> usize {
        LEAST_MEMORY.saturating_add(match self {
            Self::Gzip => 0,
            Self::Zstd => zstd_window(head).unwrap_or(0).saturating_add(ZSTD_BUFFERS),
            Self::Xz => xz_window(head).unwrap_or(0),
            Self::Bzip2 => usize::from(head[3] - b'0') * 400_000,
            Self::Lz4 => lz4_buffers(head),
        })
    }

    /// Returns [`Self::memory`], raised to allow for the later members of an input whose first member is small.
    pub fn usual_memory(self, head: &[u8]) -> usize {
        let later = match self {
            Self::Zstd => USUAL_ZSTD_WINDOW + ZSTD_BUFFERS,
            Self::Xz if xz_window(head).is_none() => USUAL_XZ_WINDOW,
            _ => 0,
        };
        self.memory(head).max(LEAST_MEMORY + later)
    }
}

/// Reads the window size from a frame's header (RFC 8878, 3.1.1.1). The result is at most the size of the content.
fn zstd_window(head: &[u8]) -> Option<usize> {
    const SINGLE_SEGMENT: u8 = 0x20;
    let [0x28, _, _, _, flags, descriptor, ..] = *head else { return None };
    let base = 1u64 << (10 + (descriptor >> 3));
    let window = (flags & SINGLE_SEGMENT == 0).then(|| base + base / 8 * u64::from(descriptor & 7));
    let content = zstd::zstd_safe::get_frame_content_size(head).ok()?;
    window.into_iter().chain(content).min().map(|bytes| bytes.try_into().unwrap_or(usize::MAX))
}

/// Returns the size of the buffers for a frame's blocks: one that is compressed and one that is not, or two if they are
/// linked.
fn lz4_buffers(head: &[u8]) -> usize {
    const IS_INDEPENDENT: u8 = 0x20;
    let [4, _, _, _, flags, descriptor, ..] = *head else { return 16 * MIB };
    let block = 1usize << (8 + 2 * (descriptor >> 4 & 7));
    if flags & IS_INDEPENDENT != 0 { 2 * block } else { 3 * block + 64 * KIB }
}

/// Returns whether the zstd frame that starts with `head` names a dictionary that it was compressed with.
pub fn needs_dictionary(head: &[u8]) -> bool {
    zstd::zstd_safe::get_dict_id_from_frame(head).is_some()
}

/// Returns whether the gzip member that starts with `head` is a BGZF block, which gives its size in an extra field.
/// A complete BGZF file ends with an empty block.
pub fn is_bgzf_block(head: &[u8]) -> bool {
    matches!(head, [0x1f, 0x8b, 8, 4, _, _, _, _, _, _, _, _, b'B', b'C', 2, 0, ..])
}

fn xz_window(head: &[u8]) -> Option<usize> {
    let mut stream = xz::Stream::new_stream_decoder(1, 0).ok()?;
    let outcome = stream.process(head, &mut [], xz::Action::Run);
    (outcome == Err(xz::Error::MemLimit)).then(|| raise_limit(&mut stream))
}

/// Raises the memory limit of an xz decoder that has reached it, and returns the new limit.
/// The library reveals how much it needs only by refusing a lower limit.
fn raise_limit(stream: &mut xz::Stream) -> usize {
    let (mut refused, mut enough) = (0, 1 << 33);
    while enough - refused > 4 * KIB as u64 {
        let limit = u64::midpoint(refused, enough);
        *if stream.set_memlimit(limit).is_ok() { &mut enough } else { &mut refused } = limit;
    }
    stream.memlimit().try_into().unwrap_or(usize::MAX)
}

pub enum Decompressor {
    Gzip(Inflater),
    /// A zstd decoder, and the number of input bytes that its next block takes. Given more input, the decoder
    /// decodes two blocks in one step and none in the next, and the thread that takes them cannot keep pace.
    Zstd(zstd_raw::Decoder<'static>, usize),
    Xz(xz::Stream),
    Bzip2(bzip2::Decompress),
}

pub struct DecodeStep {
    pub read: usize,
    pub written: usize,
    pub next: DecodeStatus,
}

#[derive(PartialEq)]
pub enum DecodeStatus {
    More,
    MemberEnd,
    /// The next step needs this many bytes of memory in all.
    Memory(usize),
}

impl Decompressor {
    /// Creates a decompressor for one member. A zstd decompressor can be reused for any number of members.
    pub fn new(codec: Codec) -> io::Result<Self> {
        Ok(match codec {
            Codec::Gzip => Self::Gzip(Inflater::new()?),
            Codec::Zstd => {
                let mut decoder = zstd_raw::Decoder::new()?;
                let largest = usize::BITS.min(32) - 1 - u32::from(usize::BITS == 32);
                decoder.set_parameter(zstd_raw::DParameter::WindowLogMax(largest))?;
                Self::Zstd(decoder, MEMBER_HEAD)
            }
            Codec::Xz => Self::Xz(xz::Stream::new_stream_decoder(1, 0)?),
            Codec::Bzip2 => Self::Bzip2(bzip2::Decompress::new(false)),
            Codec::Lz4 => unreachable!("its decoder pulls its input, and so takes no steps"),
        })
    }

    pub fn step(&mut self, input: &[u8], output: &mut [u8]) -> io::Result<DecodeStep> {
        let before = self.totals();
        let ends = |has_ended| if has_ended { DecodeStatus::MemberEnd } else { DecodeStatus::More };
        let next = match self {
            Self::Gzip(engine) => ends(engine.inflate(input, output)?),
            Self::Zstd(engine, wanted) => {
                let status = engine.run_on_buffers(&input[..input.len().min(*wanted)], output)?;
                *wanted = status.remaining.max(MEMBER_HEAD);
                let (read, written) = (status.bytes_read, status.bytes_written);
                return Ok(DecodeStep { read, written, next: ends(status.remaining == 0) });
            }
            Self::Xz(engine) => match engine.process(input, output, xz::Action::Run) {
                Err(xz::Error::MemLimit) => {
                    DecodeStatus::Memory(LEAST_MEMORY + raise_limit(engine))
                }
                status => ends(status? == xz::Status::StreamEnd),
            },
            Self::Bzip2(engine) => {
                let status = engine.decompress(input, output).map_err(io::Error::other)?;
                ends(status == bzip2::Status::StreamEnd)
            }
        };
        let after = self.totals();
        let [read, written] = [after.0 - before.0, after.1 - before.1].map(|bytes| bytes as usize);
        Ok(DecodeStep { read, written, next })
    }

    fn totals(&self) -> (u64, u64) {
        match self {
            Self::Gzip(engine) => (engine.total_in, engine.total_out),
            Self::Zstd(..) => (0, 0),
            Self::Xz(engine) => (engine.total_in(), engine.total_out()),
            Self::Bzip2(engine) => (engine.total_in(), engine.total_out()),
        }
    }
}

/// Returns whether an input that starts with `head` would be decompressed.
pub fn is_compressed(head: &[u8]) -> bool {
    Codec::of(head).is_some()
}
