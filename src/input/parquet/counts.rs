//! Counts the codes of a dictionary, for a job that only counts the values of one column.
//!
//! The text of a part then starts with *counted rows*: one for each value of a row group, which ends with how often that
//! occurred. They stop for good at the first entries that are not all such codes. Empty lines then make up for the rows that
//! were left out, so that a message about a later row still has its number.

use std::collections::VecDeque;
use std::io::Read;

use super::column::ColumnReader;
use super::column::dictionary::MOST_COUNTED;
use super::fault::ParquetResult;
use crate::format::projected::{self, LONGEST_SHORT, ROW_NUMBER_SIZE};

/// A counted row costs as much as about this many others, so a value must be expected to occur more often.
const LEAST_MEAN_COUNT: u64 = 12;
const LONGEST_LINE: usize = 1 + LONGEST_SHORT + ROW_NUMBER_SIZE + 1;

pub struct CodeCounter {
    counts: Vec<u32>,
    /// The first code whose count is yet to be written.
    next_code: usize,
    /// What is left to write of a counted row.
    line: VecDeque<u8>,
    /// How many more rows have been counted than lines written.
    owed_lines: u64,
    pub has_stopped: bool,
}

impl CodeCounter {
    pub const MEMORY: usize = MOST_COUNTED * size_of::<u32>() + LONGEST_LINE;

    pub fn new() -> Self {
        Self {
            counts: Vec::with_capacity(MOST_COUNTED),
            next_code: 0,
            line: VecDeque::with_capacity(LONGEST_LINE),
            owed_lines: 0,
            has_stopped: false,
        }
    }

    /// Counts some of the next entries of `column`, whose row group has so many `rows` left, and returns how many.
    pub fn count(&mut self, column: &mut ColumnReader, rows: u64) -> ParquetResult<u64> {
        self.counts.clear();
        let counted = column.count_codes(&mut self.counts, rows / LEAST_MEAN_COUNT)?;
        (self.next_code, self.has_stopped) = (0, counted == 0);
        self.owed_lines += counted;
        Ok(counted)
    }

    /// Writes what comes before the next entries of `column`. Returns the length, which is 0 once all is written.
    pub fn write(&mut self, column: &ColumnReader, terminator: u8, out: &mut [u8]) -> usize {
        let mut filled = 0;
        loop {
            filled += self.line.read(&mut out[filled..]).expect("it is in memory");
            if filled == out.len() {
                return filled;
            }
            let Some(&count) = self.counts.get(self.next_code) else { break };
            if count > 0 {
                self.line.clear();
                self.line.extend(column.cell_of(self.next_code));
                self.line.extend(projected::spell_number::<ROW_NUMBER_SIZE>(count.into()));
                self.line.push_back(terminator);
                self.owed_lines -= 1;
            }
            self.next_code += 1;
        }
        let empty = if self.has_stopped { self.owed_lines } else { 0 };
        let empty = empty.min((out.len() - filled) as u64);
        out[filled..][..empty as usize].fill(terminator);
        self.owed_lines -= empty;
        filled + empty as usize
    }
}
