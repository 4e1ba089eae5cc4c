//! The memory that a plan must leave for decoders.

use super::codec::{self, Codec};
use crate::context::{Context, LEAST_MEMORY};
use crate::error::{Error, ErrorKind, Result};
use crate::input::source::{InputName, Source};
use crate::message::display::HumanBytes;
use crate::sys::{KIB, MIB};

/// Decoders work side by side as far as one part in this many of the cap holds them.
const PARTS_PER_DECODERS: u64 = 4;
/// A window that shows only in mid-pass has one part in this many of what is above the least cap.
const PARTS_PER_LATE_WINDOW: u64 = 8;
/// What a window must leave to the keys.
pub const LEAST_TABLES: usize = MIB;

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

    fn may_grow(self) -> bool {
        !matches!(self, Self::Plain | Self::Packed { codec: Codec::Gzip, .. })
    }
}

pub struct DecoderBudget {
    /// How many streams may be open at once.
    pub seats: usize,
    /// What the decoders have yet to lease.
    pub memory: usize,
}

impl DecoderBudget {
    pub fn of(context: &Context, sources: &[Source]) -> Self {
        let (mut streams, mut largest, mut may_grow, mut held) = (0, 0, false, 0);
        for stream in sources.iter().filter_map(Source::live_stream) {
            let stream = stream.lock();
            streams += usize::from(stream.compression.memory() > 0);
            largest = largest.max(stream.compression.memory());
            may_grow |= stream.compression.may_grow();
            held += stream.decoder_memory();
        }
        let affordable = (context.usable_cap / PARTS_PER_DECODERS) as usize / largest.max(1);
        let seats = affordable.clamp(1, context.threads);
        let late = context.usable_cap.saturating_sub(LEAST_MEMORY) / PARTS_PER_LATE_WINDOW;
        let known = largest.saturating_mul(seats.min(streams)).saturating_sub(held);
        Self { seats, memory: known.saturating_add(if may_grow { late as usize } else { 0 }) }
    }
}

/// Refuses the largest window, unless there is room for it beside `pass_memory`, which includes it.
pub fn check_room(context: &Context, sources: &[Source], pass_memory: usize) -> Result<()> {
    let window = |source: &Source| match source.live_stream()?.lock().compression {
        compression @ Compression::Packed { codec, .. } => {
            Some((compression.memory(), codec, source.name.clone()))
        }
        Compression::Unknown | Compression::Plain => None,
    };
    let Some((memory, codec, name)) = sources.iter().filter_map(window).max_by_key(|each| each.0)
    else {
        return Ok(());
    };
    let is_over_half = memory.saturating_sub(MIB) as u64 > context.usable_cap / 2;
    if is_over_half || pass_memory.saturating_add(LEAST_TABLES) > context.budget.available() {
        let cap = (memory as u64).saturating_mul(3).saturating_add(LEAST_MEMORY);
        return Err(refuse(context, &name, codec, memory, cap));
    }
    Ok(())
}

pub fn refuse_late_window(
    context: &Context,
    name: &InputName,
    codec: Codec,
    memory: usize,
) -> Error {
    let cap = (memory as u64).saturating_mul(PARTS_PER_LATE_WINDOW).saturating_add(LEAST_MEMORY);
    refuse(context, name, codec, memory, cap)
}

fn refuse(context: &Context, name: &InputName, codec: Codec, memory: usize, cap: u64) -> Error {
    let remedy = context.advise_cap(cap.max(context.usable_cap + LEAST_MEMORY));
    let (codec, size) = (codec.name(), HumanBytes(memory as u64));
    let fault =
        format!("its {codec} window takes {size}, more than the memory cap can spare; {remedy}");
    name.refuse(ErrorKind::Memory, fault)
}
