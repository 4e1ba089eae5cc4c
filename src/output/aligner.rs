//! Lines up the cells of a table, and cuts those that would make it too wide.
//!
//! An answer may be far larger than memory, so the widths come from one page of rows at a time. They only grow, and the
//! header is repeated when they do.

use std::io::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::sys::KIB;

const PAGE_ROWS: usize = 1000;
const PAGE_BYTES: usize = 128 * KIB;
/// A cell is cut after this many bytes however wide the table may be, and a row after this many.
const LONGEST_CELL: usize = 4 * KIB;
const LONGEST_ROW: usize = 64 * KIB;
/// Decimals are cut no further than to this many columns, with their point and the mark of the cut.
const LEAST_DECIMALS: usize = 5;
const LEAST_TEXT: usize = 6;
const GAP: usize = 2;
const CUT: char = '…';

/// What the cells before the key hold.
#[derive(Clone, Copy)]
pub enum LeadingCells {
    /// One cell that is laid out already.
    Fixed,
    /// This many numbers, whose points are lined up.
    Numbers(usize),
}

/// The widths that a column needs.
#[derive(Clone, Copy, Default, PartialEq)]
struct ColumnWidths {
    title: usize,
    /// The width of the part that is never cut.
    whole: usize,
    /// The width of the part that may be cut: a number's point and decimals, or all of a key's field.
    rest: usize,
}

/// Takes lines of cells with tabs between them, the first of which is the header.
pub struct Aligner {
    width: usize,
    leading: LeadingCells,
    header: Option<String>,
    page: Vec<String>,
    page_bytes: usize,
    /// The line so far, and the bytes that its last cell would have if it were not cut.
    line: Vec<u8>,
    cell_bytes: usize,
    columns: Vec<ColumnWidths>,
    /// The widths with which the header was last printed.
    shown: Vec<ColumnWidths>,
}

impl Aligner {
    pub fn new(width: usize, leading: LeadingCells) -> Self {
        let (header, page, line, columns, shown) = Default::default();
        Self { width, leading, header, page, page_bytes: 0, line, cell_bytes: 0, columns, shown }
    }

    pub fn push(&mut self, text: &[u8], out: &mut dyn Write) -> io::Result<()> {
        for &byte in text {
            self.cell_bytes = if matches!(byte, b'\t' | b'\n') { 0 } else { self.cell_bytes + 1 };
            if byte == b'\n' {
                self.end_line(out)?;
            } else if self.cell_bytes <= LONGEST_CELL && self.line.len() < LONGEST_ROW {
                self.line.push(byte);
                if self.cell_bytes == LONGEST_CELL || self.line.len() == LONGEST_ROW {
                    self.line.extend(CUT.encode_utf8(&mut [0; 4]).bytes());
                }
            }
        }
        Ok(())
    }

    fn end_line(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let line = String::from_utf8_lossy(&std::mem::take(&mut self.line)).into_owned();
        let is_header = self.header.is_none();
        for (index, cell) in line.split('\t').enumerate() {
            let (whole, rest) = self.split(index, cell);
            let is_title = is_header && index < self.leading_count();
            self.columns.resize(self.columns.len().max(index + 1), ColumnWidths::default());
            match &mut self.columns[index] {
                column if is_title => column.title = cell.width(),
                column => {
                    (column.whole, column.rest) =
                        (column.whole.max(whole.width()), column.rest.max(rest.width()))
                }
            }
        }
        if is_header {
            self.header = Some(line);
            return Ok(());
        }
        self.page_bytes += line.len();
        self.page.push(line);
        if self.page.len() >= PAGE_ROWS || self.page_bytes >= PAGE_BYTES {
            self.write_page(out)
        } else {
            Ok(())
        }
    }

    fn leading_count(&self) -> usize {
        if let LeadingCells::Numbers(count) = self.leading { count } else { 1 }
    }

    /// Splits the cell at `index` into the part that is never cut and the rest.
    fn split<'c>(&self, index: usize, cell: &'c str) -> (&'c str, &'c str) {
        cell.split_at(match self.leading {
            _ if index >= self.leading_count() => 0,
            LeadingCells::Fixed => cell.len(),
            // The fraction of a time is never cut, since its zone follows.
            LeadingCells::Numbers(_) if cell.contains(':') => cell.len(),
            LeadingCells::Numbers(_) => cell.find('.').unwrap_or(cell.len()),
        })
    }

    /// Returns the widths that fit. Long decimals give way first, and then the widest fields of the key.
    fn fit(&self) -> Vec<ColumnWidths> {
        let (mut columns, leading) = (self.columns.clone(), self.leading_count());
        for (range, least) in [(0..leading, LEAST_DECIMALS), (leading..columns.len(), LEAST_TEXT)] {
            let widest = columns[range.clone()].iter().map(|column| column.rest).max().unwrap_or(0);
            for limit in (least..widest).rev() {
                if columns.iter().map(|column| column.total() + GAP).sum::<usize>() - GAP
                    <= self.width
                {
                    break;
                }
                columns[range.clone()]
                    .iter_mut()
                    .for_each(|column| column.rest = column.rest.min(limit));
            }
        }
        columns
    }

    pub fn write_page(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let columns = self.fit();
        // The last field of the key has nothing to its right, so it can grow without a new header.
        let aligned = &columns[..(columns.len() - 1).max(self.leading_count())];
        if let Some(header) = self.header.as_ref().filter(|_| self.shown != aligned) {
            writeln!(out, "{}", self.lay_out(header, &columns, true))?;
        }
        let mut text = String::new();
        for line in std::mem::take(&mut self.page) {
            text += &(self.lay_out(&line, &columns, false) + "\n");
            if text.len() >= PAGE_BYTES {
                out.write_all(std::mem::take(&mut text).as_bytes())?;
            }
        }
        (self.shown, self.page_bytes) = (aligned.to_vec(), 0);
        out.write_all(text.as_bytes())
    }

    fn lay_out(&self, line: &str, columns: &[ColumnWidths], is_header: bool) -> String {
        let (mut text, mut owed, mut key_start) = (String::new(), 0, 0);
        for (index, (cell, column)) in line.split('\t').zip(columns).enumerate() {
            let is_title = is_header && index < self.leading_count();
            let (whole, rest) = if is_title { (cell, "") } else { self.split(index, cell) };
            let room = if is_title { 0 } else { column.rest };
            let rest = cut(rest, room);
            // Spaces are written only once something follows them.
            owed += column.total() - room - whole.width();
            if !cell.is_empty() {
                text.extend(std::iter::repeat_n(' ', std::mem::take(&mut owed)));
                text.extend([whole, &rest]);
            }
            owed += room.saturating_sub(rest.width()) + GAP;
            if index < self.leading_count() {
                key_start = text.width() + owed;
            }
        }
        // A key of very many fields may still be too wide. Figures are rather wrapped than cut.
        if key_start < self.width { cut(&text, self.width) } else { text }
    }
}

impl ColumnWidths {
    fn total(&self) -> usize {
        self.title.max(self.whole + self.rest)
    }
}

/// Returns as much of `text` as fits in `width` columns, with a mark if that is not all.
fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 1;
    let fitting = text.chars().take_while(|character| {
        used += character.width().unwrap_or(0);
        used <= width
    });
    fitting.chain([CUT]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn aligned(width: usize, text: &str) -> String {
        let (mut aligner, mut out) = (Aligner::new(width, LeadingCells::Numbers(2)), Vec::new());
        text.as_bytes().chunks(7).for_each(|piece| aligner.push(piece, &mut out).unwrap());
        aligner.write_page(&mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    const TABLE: &str = "count\tmean:ms\tday\tpath\n1,200\t2.33333333\t月曜\t/a/long/path\n7\t\tTue\t/\n10\t-15\t\t/b\n";

    #[test]
    fn points_and_wide_characters_line_up() {
        let expected = [
            "count       mean:ms  day   path",
            "1,200    2.33333333  月曜  /a/long/path",
            "    7                Tue   /",
            "   10  -15                 /b\n",
        ];
        assert_eq!(aligned(usize::MAX, TABLE), expected.join("\n"));
    }

    #[test]
    fn decimals_give_way_before_keys_and_whole_parts_never() {
        assert_eq!(
            aligned(37, TABLE).lines().nth(1),
            Some("1,200    2.33333…  月曜  /a/long/path")
        );
        assert_eq!(aligned(31, TABLE).lines().nth(1), Some("1,200    2.333…  月曜  /a/long…"));
        assert_eq!(aligned(20, TABLE).lines().nth(1), Some("1,200    2.333…  月…"));
        assert!(aligned(3, TABLE).contains("1,200    2.333…"));
    }

    #[test]
    fn the_header_returns_only_when_a_later_page_moves_a_column() {
        let page = "1\t2\tkey\n".repeat(PAGE_ROWS);
        let headers = |last| aligned(80, &format!("a\tb\tk\n{page}{last}")).matches('a').count();
        assert_eq!([headers("1\t2\tlonger key\n"), headers("10\t2\tkey\n")], [1, 2]);
    }

    #[test]
    fn a_huge_key_takes_little_memory() {
        let huge = aligned(usize::MAX, &format!("a\tb\tk\n1\t2\t{}\n", "x".repeat(1 << 20)));
        assert!(huge.len() < 2 * LONGEST_CELL && huge.ends_with("x…\n"));
    }
}
