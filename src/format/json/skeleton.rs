//! Reads a line of JSON by the skeleton of an earlier one: its names and punctuation, without the values.
//!
//! One program writes most lines of a file alike. If a line has the bytes of the skeleton with a sound value in each
//! gap, then it is sound too, and its wanted values lie in the same gaps. That takes one vector comparison for each
//! member, where the scanner branches on every token.

use super::scanner::{Paths, Scanner};
use crate::format::block::Record;
use crate::format::cell::{Cell, CellEncoding};
use crate::run::bytes::same_start;

/// The most bytes of a line that a skeleton is learnt from, which bounds its memory.
const LONGEST_LINE: usize = 4 << 10;
/// A longer array could be nested too deeply, which only the scanner can tell.
const LONGEST_ARRAY: usize = 1000;
/// After a skeleton has failed, up to this many lines go straight to the scanner.
const LONGEST_PAUSE: u32 = 256;
/// A skeleton that has read this many lines has paid for learning it.
const LINES_PER_LEARNING: u32 = 8;

#[derive(Clone, Default)]
pub struct Skeleton {
    /// The bytes between the values, end to end and with some padding.
    text: Vec<u8>,
    /// The pieces in order. The list is empty if there is no skeleton.
    pieces: Vec<SkeletonPiece>,
    /// The slots that the values fill, end to end.
    slots: Vec<usize>,
    /// Whether an array counts as one value, which it does unless a path could lead into one.
    allows_array: bool,
    /// The number of lines that the skeleton has read since it last failed.
    streak: u32,
    /// The number of lines that are still to go straight to the scanner, out of `pause`.
    waiting: u32,
    pause: u32,
}

/// The bytes before a value, or after the last one.
#[derive(Clone, Copy)]
struct SkeletonPiece {
    length: usize,
    /// The number of slots that the value after the piece fills.
    slots: usize,
}

impl Skeleton {
    /// Fills `cells` and returns true if `record` fits the skeleton. If not, the caller scans the record, and then
    /// calls [`Self::learn`] if it is sound.
    #[inline(always)]
    pub fn parse(&mut self, record: Record, cells: &mut [Cell]) -> bool {
        if self.waiting > 0 {
            self.waiting -= 1;
            return false;
        }
        let fits = self.fill(record, cells).is_some();
        self.streak = self.streak.saturating_add(fits.into());
        fits
    }

    #[inline(never)]
    fn fill(&self, record: Record, cells: &mut [Cell]) -> Option<()> {
        let (last, pieces) = self.pieces.split_last()?;
        let (mut scanner, mut text, mut slots) =
            (Scanner { record, at: 0 }, &self.text[..], self.slots.iter());
        let mut pass = |scanner: &mut Scanner, length: usize| {
            let is_there = scanner.at + length <= record.length
                && same_start(&record.padded[scanner.at..], text, length);
            (scanner.at, text) = (scanner.at + length, &text[length..]);
            is_there.then_some(())
        };
        cells.fill(Cell::ABSENT);
        for piece in pieces {
            pass(&mut scanner, piece.length)?;
            let cell = scanner.leaf(self.allows_array, LONGEST_ARRAY)?;
            slots.by_ref().take(piece.slots).for_each(|&slot| cells[slot] = cell);
        }
        pass(&mut scanner, last.length).filter(|()| scanner.at == record.length)
    }

    /// Takes the skeleton of a sound `record` in which `paths` have found `cells`, unless skeletons keep failing.
    #[inline(always)]
    pub fn learn(&mut self, record: Record, cells: &[Cell], paths: &Paths) {
        if self.waiting == 0 {
            self.relearn(record, cells, paths);
        }
    }

    #[cold]
    fn relearn(&mut self, record: Record, cells: &[Cell], paths: &Paths) {
        match std::mem::take(&mut self.streak) {
            // One odd line does not replace a skeleton that serves the others.
            LINES_PER_LEARNING.. => self.pause = 0,
            _ => {
                if self.trace(record, cells, !paths.has_index()).is_none() {
                    self.pieces.clear();
                }
                (self.waiting, self.pause) = (self.pause, (2 * self.pause + 1).min(LONGEST_PAUSE));
            }
        }
    }

    /// Returns `None` if the record is too long, or a wanted value is one with gaps of its own.
    fn trace(&mut self, record: Record, cells: &[Cell], allows_array: bool) -> Option<()> {
        let (line, mut scanner, mut start) = (record.bytes(), Scanner { record, at: 0 }, 0);
        (line.len() <= LONGEST_LINE).then_some(())?;
        self.allows_array = allows_array;
        self.text.clear();
        self.pieces.clear();
        self.slots.clear();
        while let Some(&byte) = line.get(scanner.at) {
            if b"{}],: \t\r\n".contains(&byte) || (byte == b'[' && !allows_array) {
                scanner.at += 1;
                continue;
            }
            let (end, value) = (scanner.at, scanner.leaf(allows_array, LONGEST_ARRAY)?);
            if !line[scanner.at..].trim_ascii_start().starts_with(b":") {
                let is_value = |cell: Cell| {
                    cell.encoding != CellEncoding::Absent
                        && (cell.start, cell.end) == (value.start, value.end)
                };
                let before = self.slots.len();
                self.slots.extend((0..cells.len()).filter(|&slot| is_value(cells[slot])));
                self.pieces
                    .push(SkeletonPiece { length: end - start, slots: self.slots.len() - before });
                self.text.extend(&line[start..end]);
                start = scanner.at;
            }
        }
        self.pieces.push(SkeletonPiece { length: line.len() - start, slots: 0 });
        self.text.extend(line[start..].iter().chain(&[0; 16]));
        let found = cells.iter().filter(|cell| cell.encoding != CellEncoding::Absent);
        (found.count() == self.slots.len()).then_some(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::names;
    use super::*;

    #[test]
    fn a_line_that_fits_a_skeleton_gives_the_cells_that_the_scanner_finds() {
        let sound = br#"{"a": {"b":-0.5e+1, "s":"x\u00e9\\"},"n":null,"c":[true,{"d":"e"}], "\u0061b" :"","n":7 }"#;
        let mut random = fastrand::Rng::with_seed(5);
        let mut fitting = 0;
        for wanted in [
            &["a.b", "a.s", "ab", "n", "n.x", "c", "ab"][..],
            &["c.0", "c.1.d", "n.0", "z"],
            &["a"],
        ] {
            let mut paths = Paths::default();
            wanted
                .iter()
                .enumerate()
                .for_each(|(slot, path)| paths.add(names(path).unwrap(), slot));
            let mut skeleton = Skeleton::default();
            for _ in 0..60_000 {
                let mut line = sound.to_vec();
                for _ in 0..random.u8(..3) {
                    let (at, pieces) = (
                        random.usize(..line.len()),
                        [
                            "",
                            "{",
                            "}",
                            "[",
                            "]",
                            "\"",
                            ",",
                            ":",
                            "\\",
                            " ",
                            "0",
                            "x",
                            "[1]",
                            r#"{"x":1}"#,
                        ],
                    );
                    line.splice(at..at + random.usize(..2), random.choice(pieces).unwrap().bytes());
                }
                let length = line.len();
                line.extend(b"1\"}");
                let record = Record { padded: &line, length };
                let [mut ours, mut theirs] = [(); 2].map(|()| vec![Cell::ABSENT; wanted.len()]);
                let scanned = paths.parse(record, &mut theirs);
                if skeleton.fill(record, &mut ours).is_some() {
                    let same = |(a, b): (&Cell, &Cell)| {
                        (a.start, a.end) == (b.start, b.end) && a.encoding == b.encoding
                    };
                    assert!(
                        scanned.is_ok() && ours.iter().zip(&theirs).all(same),
                        "{}",
                        line.escape_ascii()
                    );
                    fitting += 1;
                } else if scanned.is_ok()
                    && skeleton.trace(record, &theirs, !paths.has_index()).is_none()
                {
                    skeleton.pieces.clear();
                }
            }
        }
        assert!(fitting > 30_000, "{fitting}");
    }
}
