//! How a sort divides its memory, and the longest entry that it can then merge.

use std::ops::ControlFlow;

use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::forecast::warn_of_too_little_room;
use crate::input::BlockScan;
use crate::message::display::{Visible, size_and_limit};
use crate::order::EntryEncoder;
use crate::sys::{KIB, MIB};

/// An entry may be this many times as long as a line, and a little more for the ends of its codes.
const LINES_PER_ENTRY: usize = 2;
/// The bytes that the job keeps for its reserves and buffers while it merges the two longest entries.
const MERGE_RESERVE: usize = 4 * MIB;
/// An arena grows past its best size if the input would otherwise give many more runs than this.
const USUAL_RUNS: u64 = 128;
/// A pipe is assumed to hold this many times the memory cap.
const CAPS_PER_PIPE: u64 = 4;

/// The bytes that a sort gives to its arenas and to runs in memory.
///
/// A huge arena is slow to read in sorted order, and its entries take more space than in a run. So under a high cap the
/// arenas stay small, and the first runs lie in memory.
pub struct MemorySplit {
    /// The size of each thread's arena.
    pub arena: usize,
    pub runs: usize,
}

impl MemorySplit {
    pub fn new(context: &Context, threads: usize, memory: usize, length: Option<u64>) -> Self {
        let expected = length.unwrap_or(context.memory_cap.saturating_mul(CAPS_PER_PIPE));
        let whole = memory / threads;
        let arena = (expected / USUAL_RUNS).max(context.tuning.best_arena as u64).min(whole as u64)
            as usize;
        // Runs in memory cannot be freed to make space for a merge, which may need two of the longest entries.
        let spare = context.budget.available().saturating_sub(2 * entry_limit(context) + MIB);
        let runs = spare.min((whole - arena) * threads);
        // An input that may fit in arenas of full size, but not in the runs in memory, gets those arenas
        // to stay off the disk.
        match length {
            // Under a checkpoint, every run must go to the checkpoint's directory.
            _ if context.checkpoint.is_some() => Self { arena, runs: 0 },
            Some(length) if (runs as u64 / 3 * 2..memory as u64).contains(&length) => {
                Self { arena: whole, runs: 0 }
            }
            _ => Self { arena, runs },
        }
    }
}

/// Warns if what does not fit in `memory` cannot fit on disk.
pub fn forecast(
    context: &Context,
    encoder: &impl EntryEncoder,
    input: &BlockScan,
    memory: usize,
) -> Result<()> {
    warn_of_too_little_room(context, input, memory, &mut |bytes, arena| {
        let mut sampled_bytes = 0;
        input.sample(bytes, &mut |_, block, _| {
            let mut text = block.text();
            while let Some(length) = input.framing.cutter().first_end(text) {
                let write = |room: &mut [u8]| match encoder.has_groups() {
                    true => encoder.encode_keys(&text[..length], room),
                    false => encoder.encode(text, length, 0, room),
                };
                if arena.push_written(entry_limit(context), (), write).is_err() {
                    return Ok(ControlFlow::Break(()));
                }
                (text, sampled_bytes) = (&text[length + 1..], sampled_bytes + length as u64 + 1);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(sampled_bytes)
    })
}

/// Returns the bytes of the cap that a merge of the two longest entries must leave for everything else.
fn beside_entries(context: &Context) -> usize {
    context.overhead + MERGE_RESERVE
}

/// Returns the length of the longest entry that a sort accepts, in bytes.
pub fn entry_limit(context: &Context) -> usize {
    let mergeable = (context.usable_cap as usize - beside_entries(context)) / 2;
    (LINES_PER_ENTRY * context.record_limit + KIB).min(mergeable).min(u32::MAX as usize)
}

/// Returns the error for a line whose entry of `length` bytes is over the limit.
#[cold]
pub fn refuse_entry(context: &Context, line: &[u8], length: usize) -> Error {
    let start = Visible(&line[..line.len().min(40)]);
    let [size, limit] = size_and_limit(length as u64, entry_limit(context));
    let remedy = match length > u32::MAX as usize {
        true => "use fewer keys".into(),
        false => {
            let to_read = context.cap_for_record(length.div_ceil(LINES_PER_ENTRY) as u64);
            // The advised cap has a little to spare, since the command's own memory varies.
            let to_merge = beside_entries(context) + 2 * length + MIB;
            context.advise_cap(to_read.max(to_merge as u64))
        }
    };
    let message = format!(
        "cannot sort the line that starts with '{start}': with its keys it takes {size}, over the limit of {limit}; {remedy}"
    );
    Error::new(ErrorKind::Memory, message)
}
