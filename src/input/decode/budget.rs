//! What is known of an input's compression before it is read, and the refusal of a window that is too large.

use super::codec::{self, Codec};
use crate::context::{Context, LEAST_MEMORY};
use crate::error::{Error, ErrorKind};
use crate::input::name::InputName;
use crate::message::display::HumanBytes;
use crate::sys::KIB;

/// A window that shows only in mid-pass has one part in this many of what is above the least cap.
pub const PARTS_PER_LATE_WINDOW: u64 = 8;

/// What is known of a stream's compression before it is read.
#[derive(Clone, Copy)]
pub enum Compression {
    Unknown,
    Plain,
    /// The memory is in KiB, since thousands of files each keep one of these.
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

    pub fn memory(self) -> usize {
        match self {
            Self::Unknown => codec::LEAST_MEMORY,
            Self::Plain => 0,
            Self::Packed { kibibytes, .. } => (kibibytes as usize).saturating_mul(KIB),
        }
    }

    pub fn may_grow(self) -> bool {
        !matches!(self, Self::Plain | Self::Packed { codec: Codec::Gzip, .. })
    }
}

pub fn refuse_late_window(
    context: &Context,
    name: &InputName,
    codec: Codec,
    memory: usize,
) -> Error {
    let cap = (memory as u64).saturating_mul(PARTS_PER_LATE_WINDOW).saturating_add(LEAST_MEMORY);
    refuse_window(context, name, codec, memory, cap)
}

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
