//! Finds the ends of the rows of a table, and in the same scan the rows that may be misread.

use super::{CsvDialect, Quoting};
use crate::format::block::Block;
use crate::format::terminators::STEP;

pub struct RowEnds {
    /// The number of row ends that were found.
    pub count: usize,
    /// The offset at which the next row starts.
    pub next: usize,
    /// Whether a quoted cell may hold a terminator.
    pub may_span_lines: bool,
    /// Whether a row may have too many cells, or quotes that are data.
    pub is_irregular: bool,
}

/// Writes the ends of the rows from `from` on to `ends`, until the block ends or `ends` is nearly full. It stops only
/// where a row starts, so that the caller need not remember whether a quote is open.
#[inline(always)]
pub fn find(
    block: Block,
    from: usize,
    dialect: CsvDialect,
    terminator: u8,
    most_delimiters: usize,
    ends: &mut [u32],
) -> RowEnds {
    let mut quoting = Quoting::new(dialect, terminator);
    let (mut count, mut next, mut quoted_ends, mut has_loose_quote) = (0, block.length, 0, false);
    // Delimiters are counted in the row so far, and in the widest row.
    let (mut delimiters, mut widest) = (0, 0);
    for at in (from..block.length).step_by(STEP) {
        if count + STEP > ends.len() {
            next = ends[count - 1] as usize + 1;
            break;
        }
        let mut found = quoting.step(&block.padded[at..], block.length - at);
        quoted_ends |= found.quoted_ends;
        while found.ends != 0 {
            ends[count] = at as u32 + found.ends.trailing_zeros();
            let row = found.ends ^ (found.ends - 1);
            widest = widest.max(delimiters + (found.delimiters & row).count_ones() as usize);
            (found.ends, found.delimiters) = (found.ends & !row, found.delimiters & !row);
            (count, delimiters) = (count + 1, 0);
        }
        delimiters += found.delimiters.count_ones() as usize;
        while found.loose_quotes != 0 {
            let after = &block.padded[at + found.loose_quotes.trailing_zeros() as usize + 1..];
            let is_separator = [dialect.delimiter, terminator, b'"'].contains(&after[0]);
            has_loose_quote |= !is_separator && !after.starts_with(b"\r\n");
            found.loose_quotes &= found.loose_quotes - 1;
        }
    }
    let may_span_lines = quoted_ends != 0;
    let has_odd_quotes = has_loose_quote || (may_span_lines && dialect.delimiter == b'\t');
    RowEnds {
        count,
        next,
        may_span_lines,
        is_irregular: has_odd_quotes || widest > most_delimiters,
    }
}
