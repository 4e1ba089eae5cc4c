//! The memory that a pass must leave for decoders.

use crate::context::{Context, LEAST_MEMORY};
use crate::error::Result;
use crate::input::decode::budget::{Compression, PARTS_PER_LATE_WINDOW, refuse_window};
use crate::input::source::Source;
use crate::sys::MIB;

/// Decoders run in parallel only as far as they fit in one part in this many of the cap.
const PARTS_PER_DECODERS: u64 = 4;

/// The least memory that a decoder's window must leave for the tables of keys.
pub const LEAST_TABLES: usize = MIB;

/// The limit on a pass's open streams, and the memory that their decoders need.
pub struct DecoderBudget {
    /// The number of streams that may be open at once.
    pub most_open_streams: usize,
    /// The memory that the decoders have yet to lease.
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
        let most_open_streams = affordable.clamp(1, context.threads);
        let late = context.usable_cap.saturating_sub(LEAST_MEMORY) / PARTS_PER_LATE_WINDOW;
        let known = largest.saturating_mul(most_open_streams.min(streams)).saturating_sub(held);
        Self {
            most_open_streams,
            memory: known.saturating_add(if may_grow { late as usize } else { 0 }),
        }
    }
}

/// Refuses the largest window if it takes over about half the cap, or if `pass_memory`, which includes that
/// window, does not fit in the budget.
pub fn check_room(context: &Context, sources: &[Source], pass_memory: usize) -> Result<()> {
    let window = |source: &Source| match source.live_stream()?.lock().compression {
        compression @ Compression::Packed { codec, .. } => {
            Some((compression.memory(), Some(codec), source.info.name.clone()))
        }
        compression @ Compression::Parts { .. } => {
            Some((compression.memory(), None, source.info.name.clone()))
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
        return Err(refuse_window(context, &name, codec, memory, cap));
    }
    Ok(())
}
