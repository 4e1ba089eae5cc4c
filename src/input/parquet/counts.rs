//! Counts rows by the codes of their key's dictionary, for a job that only counts them and adds up their numbers.
//!
//! The text of a part then starts with [counted rows](CountedRow): one for each key of a row group. They stop for good at
//! the first row with no such code, or with a number that is not held as a term. Empty lines then make up for the rows that
//! were left out, so that a message about a later row still has its number.

use std::collections::VecDeque;
use std::io::Read;

use super::column::BATCH_ENTRIES;
use super::column::dictionary::MOST_COUNTED;
use super::fault::ParquetResult;
use super::row_cells::RowCells;
use crate::format::projected::{CountedRow, LONGEST_SHORT, TermTotals};
use crate::input::projection::CountedColumns;

/// A counted row costs as much as about this many others, so a key must be expected to occur more often.
const LEAST_MEAN_COUNT: u64 = 12;
/// The codes of a job with no key, whose rows are all one group.
const ONE_GROUP: [u32; BATCH_ENTRIES] = [0; _];

pub struct CodeCounter {
    wanted: CountedColumns,
    counts: Vec<u32>,
    /// The totals of each number for each code in turn. There are no more than [`MOST_COUNTED`] in all.
    totals: Vec<TermTotals>,
    /// The values of each number in the rows that are being counted.
    bits: Vec<[i64; BATCH_ENTRIES]>,
    /// The first code whose count is yet to be written.
    next_code: usize,
    /// What is left to write of a counted row.
    line: VecDeque<u8>,
    /// How many more rows have been counted than lines written.
    owed_lines: u64,
    pub has_stopped: bool,
}

impl CodeCounter {
    pub fn memory(wanted: &CountedColumns) -> usize {
        let totals = Self::most_totals(wanted) * size_of::<TermTotals>();
        let bits = wanted.numbers.len() * BATCH_ENTRIES * size_of::<i64>();
        MOST_COUNTED * size_of::<u32>() + totals + bits + Self::longest_line(wanted)
    }

    fn most_totals(wanted: &CountedColumns) -> usize {
        if wanted.numbers.is_empty() { 0 } else { MOST_COUNTED }
    }

    fn longest_line(wanted: &CountedColumns) -> usize {
        CountedRow::head_size(wanted.numbers.len()) + LONGEST_SHORT + 1
    }

    pub fn new(wanted: &CountedColumns) -> Self {
        Self {
            wanted: wanted.clone(),
            counts: Vec::with_capacity(MOST_COUNTED),
            totals: Vec::with_capacity(Self::most_totals(wanted)),
            bits: vec![[0; _]; wanted.numbers.len()],
            next_code: 0,
            line: VecDeque::with_capacity(Self::longest_line(wanted)),
            owed_lines: 0,
            has_stopped: false,
        }
    }

    /// Counts some of the next rows of `columns`, whose row group has so many `rows` left, and returns how many.
    pub fn count(&mut self, columns: &mut [RowCells], rows: u64) -> ParquetResult<u64> {
        let Self { wanted: CountedColumns { key, numbers }, counts, totals, bits, .. } = self;
        let most_keys = (rows / LEAST_MEAN_COUNT).min((MOST_COUNTED / numbers.len().max(1)) as u64);
        let (most, mut counted) = (rows.min(CountedRow::MOST_ROWS), 0);
        counts.clear();
        totals.clear();
        while counted < most {
            let mut ready = RowCells::fill_all(columns, most - counted)?;
            let coded = key.map_or(Some((&ONE_GROUP[..], 1)), |key| columns[key].codes());
            let Some((codes, keys)) = coded.filter(|&(_, keys)| keys as u64 <= most_keys) else {
                break;
            };
            for (&column, bits) in numbers.iter().zip(&mut *bits) {
                let (places, text) = columns[column].ready();
                ready = TermTotals::read(&places[..ready], text, bits);
            }
            if ready == 0 {
                break;
            }
            counts.resize(keys, 0);
            totals.resize(keys * numbers.len(), TermTotals::EMPTY);
            codes[..ready].iter().for_each(|&code| counts[code as usize] += 1);
            for (index, bits) in bits.iter().enumerate() {
                let (totals, width) = (&mut totals[index..], numbers.len());
                let rows = codes[..ready].iter().zip(bits);
                rows.for_each(|(&code, &bits)| totals[code as usize * width].add(bits));
            }
            RowCells::consume_all(columns, ready);
            counted += ready as u64;
        }
        (self.next_code, self.has_stopped) = (0, counted == 0);
        self.owed_lines += counted;
        Ok(counted)
    }

    /// Writes what comes before the next rows of `columns`. Returns the length, which is 0 once all is written.
    pub fn write(&mut self, columns: &[RowCells], terminator: u8, out: &mut [u8]) -> usize {
        let (width, mut filled) = (self.wanted.numbers.len(), 0);
        loop {
            filled += self.line.read(&mut out[filled..]).expect("it is in memory");
            if filled == out.len() {
                return filled;
            }
            let code = self.next_code;
            let Some(&count) = self.counts.get(code) else { break };
            if count > 0 {
                let key = self.wanted.key.map_or(&[][..], |key| columns[key].value_of(code));
                let totals = &self.totals[code * width..][..width];
                self.line.clear();
                self.line.extend(CountedRow::spell(count.into(), totals, key));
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
