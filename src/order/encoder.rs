//! What the sorter must know of an order.

use std::io::{self, Write};

use crate::format::Record;
use crate::input::Note;

/// Turns each line into an *entry*, whose plain byte order is the order that is wanted, and back again.
///
/// The methods after the first two have defaults that suit an order which keeps every line.
pub trait EntryEncoder: Sync {
    /// Writes the entry of the line `text[..length]` into `room`, and returns its length. A length beyond the size of
    /// `room` is an estimate of what the entry needs. `position` orders the lines as the input has them.
    fn encode(&self, text: &[u8], length: usize, position: u64, room: &mut [u8]) -> usize;

    fn write_line(&self, out: &mut impl Write, entry: &[u8]) -> io::Result<()>;

    /// Whether each line is its own entry, so that it need not be encoded at all.
    fn is_plain(&self) -> bool {
        false
    }

    /// Whether equal entries stand for one line, and not for as many as were read.
    fn is_unique(&self) -> bool {
        false
    }

    /// Whether only the first entry is kept of those that share their first [`Self::group_length`] bytes.
    fn has_groups(&self) -> bool {
        false
    }

    fn group_length(&self, _entry: &[u8]) -> Option<usize> {
        None
    }

    /// Returns how many lines are wanted, unless all are.
    fn limit(&self) -> Option<u64> {
        None
    }

    /// Writes as much of the start of a line's entry as comes cheaply, so that a line beyond the limit may need no more.
    /// Returns what [`Self::encode_checked`] does, with a length that is within `room`.
    fn encode_start(&self, _text: &[u8], _length: usize, _room: &mut [u8]) -> (usize, bool) {
        (0, false)
    }

    /// Returns the start of `entry` that it shares with the others of its *scope*. Each scope has the limit to itself.
    fn scope<'e>(&self, _entry: &'e [u8]) -> &'e [u8] {
        &[]
    }

    /// Encodes only as much of `line` as tells its group from the others.
    fn encode_keys(&self, line: &[u8], room: &mut [u8]) -> usize {
        self.encode(line, line.len(), 0, room)
    }

    /// Does what [`Self::encode`] does, and also returns whether [`Self::check_row`] may find something in the line.
    fn encode_checked(
        &self,
        text: &[u8],
        length: usize,
        position: u64,
        room: &mut [u8],
    ) -> (usize, bool) {
        (self.encode(text, length, position, room), false)
    }

    /// Reports a CSV row or a JSON record that this order may have misread.
    fn check_row(&self, _row: &[u8], _note: Note) {}

    /// Says why an input that starts with `record` cannot be sorted in this order, if that shows.
    fn objection(&self, _record: Record) -> Option<&'static str> {
        None
    }
}
