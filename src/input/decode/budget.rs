//! What is known of an input's compression before it is read, and the refusal of a window that is too large.

use super::codec::{self, Codec};
use crate::context::{Context, LEAST_MEMORY};
use crate::error::{Error, ErrorKind};
use crate::input::name::InputName;
use crate::message::display::HumanBytes;
use crate::sys::KIB;

/// A window that is discovered only in mid-pass gets one part in this many of the memory above the least cap.
pub const PARTS_PER_LATE_WINDOW: u64 = 8;

/// What is known of a stream's compression before it is read.
#[derive(Clone, Copy)]
pub enum Compression {
    Unknown,
    Plain,
    /// The stream is compressed. Its decoder's memory is in KiB, to keep this value small for thousands of files.
    Packed {
        codec: Codec,
        kibibytes: u32,
    },
}

impl Compression {
    pub fn of(head: &[u8]) -> Self {
        let kibibytes = |codec: Codec| codec.usual_memory(head).div_ceil(KIB).try_into();
        let packed =
            |codec| Self::Packed { codec, kibibytes: kibibytes(codec).unwrap_or(u32::MAX) };
        Codec::of(head).map_or(Self::Plain, packed)
    }

    /// Returns the number of bytes that the stream's decoder is expected to need.
    pub fn memory(self) -> usize {
        match self {
            Self::Unknown => codec::LEAST_MEMORY,
            Self::Plain => 0,
            Self::Packed { kibibytes, .. } => (kibibytes as usize).saturating_mul(KIB),
        }
    }

    /// Returns whether the decoder may turn out to need more than [`Self::memory`].
    pub fn may_grow(self) -> bool {
        !matches!(self, Self::Plain | Self::Packed { codec: Codec::Gzip, .. })
    }
}

/// Returns the error for a window that is discovered in mid-pass and does not fit.
pub fn refuse_late_window(
    context: &Context,
    name: &InputName,
    codec: Codec,
    memory: usize,
) -> Error {
    let cap = (memory as u64).saturating_mul(PARTS_PER_LATE_WINDOW).saturating_add(LEAST_MEMORY);
    refuse_window(context, name, codec, memory, cap)
}

/// Returns the error for a window that does not fit, with advice to raise the memory cap to at least `cap`.
pub fn refuse_window(
    context: &Context,
    name: &InputName,
    codec: Codec,
    memory: usize,
    cap: u64,
) -> Error {
    let remedy = context.advise_cap(cap.max(context.usable_cap + LEAST_MEMORY));
    let (codec, size) = (codec.name(), HumanBytes(memory as u64));
    let fault =
        format!("its {codec} window takes {size}, more than the memory cap can spare; {remedy}");
    name.refuse(ErrorKind::Memory, fault)
}
