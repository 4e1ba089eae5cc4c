//! Opens the part of the input that one task reads.

use std::io::Read;

use super::plan::MOST_TASKS;
use crate::context::Context;
use crate::error::Result;
use crate::exec::scan::Keys;
use crate::input::{Input, Piece, Sources};
use crate::job::cluster::Question;
use crate::tally::COUNT_LIMIT;

/// Opens `pieces` of files, which have the provisional positions that they have on one machine.
pub fn open_pieces(context: &Context, question: &Question, pieces: &[Piece]) -> Result<Keys> {
    let sources = Sources::of_pieces(context, pieces, question.decompresses)?;
    let mut keys = Keys::of_part(context, sources, &question.key, question.role)?;
    keys.input.narrow(pieces)?;
    keys.admit_tallies()?;
    keys.make_room(0).map(|()| keys)
}

/// Opens the `text` that `task` brings. Each task gets a range of provisional positions of its own.
pub fn open_piped(
    context: &Context,
    question: &Question,
    text: Box<dyn Read + Send>,
    task: u32,
) -> Result<Keys> {
    // After a byte order mark, nothing is made of the bytes that a task happens to start with.
    let mark = if question.key.framing().raw { "" } else { "\u{feff}" };
    let input = Input::reader(mark.as_bytes().chain(text)).decompress(false);
    let mut keys =
        Keys::of_part(context, Sources::open(context, [Ok(input)])?, &question.key, question.role)?;
    let room = COUNT_LIMIT / 2 / u64::from(MOST_TASKS);
    keys.input.place(u64::from(task) * room..u64::from(task + 1) * room);
    keys.prepare(0).map(|()| keys)
}
