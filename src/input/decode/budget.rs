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
        /// Whether there may be more to decode within it, which is known only once that is reached.
        has_layers: bool,
    },
    /// The stream is put together from parts that are each compressed, as the columns of Parquet are.
    Parts {
        kibibytes: u32,
    },
}

impl Compression {
    pub fn of(head: &[u8]) -> Self {
        let packed = |codec: Codec| Self::Packed {
            codec,
            kibibytes: kibibytes(codec.usual_memory(head)),
            has_layers: false,
        };
        Codec::of(head).map_or(Self::Plain, packed)
    }

    pub fn of_parts(memory: usize) -> Self {
        Self::Parts { kibibytes: kibibytes(memory) }
    }

    /// Returns this compression with the memory for `inner`, which lies within it.
    pub fn around(self, inner: Self) -> Self {
        let Self::Packed { codec, .. } = self else { return self };
        let kibibytes = kibibytes(self.memory().saturating_add(inner.memory()));
        Self::Packed { codec, kibibytes, has_layers: inner.may_grow() }
    }

    /// Returns the number of bytes that the stream's decoder is expected to need.
    pub fn memory(self) -> usize {
        match self {
            Self::Unknown => codec::LEAST_MEMORY,
            Self::Plain => 0,
            Self::Packed { kibibytes, .. } | Self::Parts { kibibytes } => {
                (kibibytes as usize).saturating_mul(KIB)
            }
        }
    }

    /// Whether a decoder holds all of [`Self::memory`] from its first read on.
    pub fn is_leased_at_once(self) -> bool {
        !matches!(self, Self::Parts { .. } | Self::Packed { has_layers: true, .. })
    }

    /// Returns whether the decoder may turn out to need more than [`Self::memory`].
    pub fn may_grow(self) -> bool {
        !matches!(self, Self::Plain | Self::Packed { codec: Codec::Gzip, has_layers: false, .. })
    }
}

fn kibibytes(bytes: usize) -> u32 {
    bytes.div_ceil(KIB).try_into().unwrap_or(u32::MAX)
}

/// Returns the error for a window that is discovered in mid-pass and does not fit.
pub fn refuse_late_window(
    context: &Context,
    name: &InputName,
    codec: Codec,
    memory: usize,
) -> Error {
    let cap = (memory as u64).saturating_mul(PARTS_PER_LATE_WINDOW).saturating_add(LEAST_MEMORY);
    refuse_window(context, name, Some(codec), memory, cap)
}

/// Returns the error for a window that does not fit, with advice to raise the memory cap to at least `cap`.
/// With no `codec`, the memory is that for the columns of Parquet.
pub fn refuse_window(
    context: &Context,
    name: &InputName,
    codec: Option<Codec>,
    memory: usize,
    cap: u64,
) -> Error {
    let remedy = context.advise_cap(cap.max(context.usable_cap + LEAST_MEMORY));
    let size = HumanBytes(memory as u64);
    let subject = codec.map_or("its Parquet pages and dictionaries take".into(), |it| {
        format!("its {} window takes", it.name())
    });
    let fault = format!("{subject} {size}, more than the memory cap can spare; {remedy}");
    name.refuse(ErrorKind::Memory, fault)
}
