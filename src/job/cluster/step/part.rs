//! Opens the part of the input that one task reads.

use std::io::Read;

use super::plan::MOST_TASKS;
use crate::context::Context;
use crate::error::Result;
use crate::exec::scan::KeyScan;
use crate::input::{FileSplit, Input, Sources, narrow_to_splits};
use crate::job::cluster::JobSpec;
use crate::tally::COUNT_LIMIT;

/// Opens `splits` of files, which have the provisional positions that they have on one machine.
pub fn open_splits(context: &Context, spec: &JobSpec, splits: &[FileSplit]) -> Result<KeyScan> {
    let sources = Sources::of_splits(context, splits, spec.decompresses)?;
    let mut keys = KeyScan::of_part(context, sources, &spec.key, spec.needs)?;
    narrow_to_splits(&mut keys.input, splits)?;
    keys.admit_tallies()?;
    keys.make_room(0).map(|()| keys)
}

/// Opens the `text` that `task` brings. Each task gets a range of provisional positions of its own.
pub fn open_piped(
    context: &Context,
    spec: &JobSpec,
    text: Box<dyn Read + Send>,
    task: u32,
) -> Result<KeyScan> {
    // After a byte order mark, nothing is made of the bytes that a task happens to start with.
    let mark = if spec.key.framing().raw { "" } else { "\u{feff}" };
    let input = Input::reader(mark.as_bytes().chain(text)).decompress(false);
    let mut keys =
        KeyScan::of_part(context, Sources::open(context, [Ok(input)])?, &spec.key, spec.needs)?;
    let room = COUNT_LIMIT / 2 / u64::from(MOST_TASKS);
    keys.input.place(u64::from(task) * room..u64::from(task + 1) * room);
    keys.prepare(0).map(|()| keys)
}
