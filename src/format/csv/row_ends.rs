//! Finds the ends of the rows of a table in one pass, and in the same pass their cells and the rows that may be misread.

use super::{CsvDialect, Quoting};
use crate::format::block::Block;
use crate::format::terminators::{STEP, note_bits};
use crate::sys::simd::chunk::Chunk;

/// The most cells that one search indexes.
const MOST_CELLS: usize = 4096;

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

/// Finds rows for one thread, and remembers the cells of the rows that it found last.
#[derive(Default)]
pub struct RowFinder {
    /// For each row, the number of cells before it. One more number follows the last row.
    cells_before: Vec<u32>,
    /// The offset at which each cell ends, if `is_indexed`.
    cell_ends: Vec<u32>,
    is_indexed: bool,
    /// The mean number of cells in the rows that were found last.
    mean_cells: usize,
    /// Cells are indexed while rows have fewer than this many. Indexing pays only if few of them are never read.
    pub widest_to_index: usize,
}

/// What a search looks for.
#[derive(Clone, Copy)]
pub struct RowSyntax {
    pub dialect: CsvDialect,
    pub terminator: u8,
    pub most_delimiters: usize,
}

impl RowFinder {
    /// Writes the ends of the rows from `from` on to `ends`, until the block ends or `ends` is nearly full. It stops
    /// only where a row starts, so that the caller need not remember whether a quote is open.
    pub fn find(
        &mut self,
        block: Block,
        from: usize,
        syntax: RowSyntax,
        ends: &mut [u32],
    ) -> RowEnds {
        self.is_indexed = self.mean_cells < self.widest_to_index;
        self.cells_before.resize(ends.len() + 1, 0);
        self.cell_ends.resize(if self.widest_to_index > 0 { MOST_CELLS } else { 0 }, 0);
        loop {
            match self.search(block, from, syntax, ends) {
                Some(rows) => return rows,
                None => self.is_indexed = false,
            }
        }
    }

    /// Returns the offset in the block at which each cell of a row ends, or nothing if the cells were not indexed.
    #[inline(always)]
    pub fn cell_ends(&self, row: usize) -> &[u32] {
        match self.cells_before.get(row..row + 2) {
            Some(&[start, end]) if self.is_indexed => &self.cell_ends[start as usize..end as usize],
            _ => &[],
        }
    }

    pub fn is_indexed(&self) -> bool {
        self.is_indexed
    }

    /// Returns the start and the end of the cell at `index`, in each indexed row from `first` on that has one. The start
    /// of a row's first cell is given as 0. Items past the last row mean nothing.
    #[inline(always)]
    pub fn column(&self, first: usize, index: usize) -> impl Iterator<Item = Option<[u32; 2]>> {
        let ends = &self.cell_ends[..];
        self.cells_before[first..].windows(2).map(move |before| {
            let at = before[0] as usize + index;
            (at < before[1] as usize)
                .then(|| [if index == 0 { 0 } else { ends[at - 1] + 1 }, ends[at]])
        })
    }

    /// Returns `None` if the first row has too many cells to be indexed.
    fn search(
        &mut self,
        block: Block,
        from: usize,
        syntax: RowSyntax,
        ends: &mut [u32],
    ) -> Option<RowEnds> {
        #[cfg(vectors = "x86_64")]
        if crate::sys::simd::cpu::has_avx2() {
            // SAFETY: the processor has the features.
            return unsafe { self.search_avx2(block, from, syntax, ends) };
        }
        self.search_portable(block, from, syntax, ends)
    }

    fn search_portable(
        &mut self,
        block: Block,
        from: usize,
        syntax: RowSyntax,
        ends: &mut [u32],
    ) -> Option<RowEnds> {
        self.search_by(
            block,
            from,
            syntax,
            ends,
            #[inline(always)]
            |step, byte| Chunk::<4>::load(step).equal_to(byte),
        )
    }

    #[cfg(vectors = "x86_64")]
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    fn search_avx2(
        &mut self,
        block: Block,
        from: usize,
        syntax: RowSyntax,
        ends: &mut [u32],
    ) -> Option<RowEnds> {
        use std::arch::x86_64::*;

        self.search_by(block, from, syntax, ends, |step, byte| {
            let [low, high] = bytemuck::cast::<_, [__m256i; 2]>(*step);
            let byte = _mm256_set1_epi8(byte as i8);
            let (low, high) = (_mm256_cmpeq_epi8(low, byte), _mm256_cmpeq_epi8(high, byte));
            u64::from(_mm256_movemask_epi8(low) as u32)
                | u64::from(_mm256_movemask_epi8(high) as u32) << 32
        })
    }

    #[inline(always)]
    fn search_by(
        &mut self,
        block: Block,
        from: usize,
        RowSyntax { dialect, terminator, most_delimiters }: RowSyntax,
        ends: &mut [u32],
        equal_to: impl Fn(&[u8; STEP], u8) -> u64,
    ) -> Option<RowEnds> {
        let mut quoting = Quoting::new(dialect, terminator);
        let (cells_after, cell_ends) = (&mut self.cells_before[1..], &mut self.cell_ends[..]);
        let (mut count, mut cells, mut at, mut quoted_ends, mut has_loose_quote) =
            (0, 0, from, 0, false);
        let most_cells = if self.is_indexed { MOST_CELLS - STEP } else { usize::MAX };
        for step in block.padded[from..block.length + STEP - 1].as_chunks::<STEP>().0 {
            if count + STEP > ends.len() || cells > most_cells {
                break;
            }
            let mut found = quoting.step_by(
                #[inline(always)]
                |byte| equal_to(step, byte),
                block.length - at,
            );
            let separators = found.delimiters | found.ends;
            if most_cells != usize::MAX {
                note_bits::<6>(&mut cell_ends[cells..cells + STEP], separators, at as u32);
            }
            // The first end is noted even if there is none, which is cheaper than a branch.
            let (mut row, rows) = (count, found.ends.count_ones() as usize);
            loop {
                ends[row] = at as u32 + found.ends.trailing_zeros();
                cells_after[row] = cells as u32
                    + (separators & (found.ends ^ found.ends.wrapping_sub(1))).count_ones();
                (found.ends, row) = (found.ends & found.ends.wrapping_sub(1), row + 1);
                if found.ends == 0 {
                    break;
                }
            }
            quoted_ends |= found.quoted_ends;
            while found.loose_quotes != 0 {
                let after = &block.padded[at + found.loose_quotes.trailing_zeros() as usize + 1..];
                let is_separator = [dialect.delimiter, terminator, b'"'].contains(&after[0]);
                has_loose_quote |= !is_separator && !after.starts_with(b"\r\n");
                found.loose_quotes &= found.loose_quotes - 1;
            }
            (count, cells, at) =
                (count + rows, cells + separators.count_ones() as usize, at + STEP);
        }
        let next = if at >= block.length {
            block.length
        } else {
            ends[count.checked_sub(1)?] as usize + 1
        };
        let cells_before = &self.cells_before[..=count];
        let widest =
            cells_before.iter().zip(&cells_before[1..]).map(|(start, end)| end - start).max();
        self.mean_cells = cells_before[count] as usize / count.max(1);
        let may_span_lines = quoted_ends != 0;
        let has_odd_quotes = has_loose_quote || (may_span_lines && dialect.delimiter == b'\t');
        let has_extra_cells = widest.is_some_and(|widest| widest as usize - 1 > most_delimiters);
        Some(RowEnds {
            count,
            next,
            may_span_lines,
            is_irregular: has_odd_quotes || has_extra_cells,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::super::Cells;
    use super::*;
    use crate::format::block::PADDING;
    use crate::format::framing::Framing;
    use crate::testing::setup::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_kernel_finds_the_rows_and_cells_that_a_plain_search_does(
            pieces in vec(select(vec![&b","[..], b",", b"\n", b"\"", b"a", &[b'b'; 70], &[b','; 40], &[b','; 3000]]), 0..120),
            dialect in select(vec![CsvDialect::quoted(b','), CsvDialect { delimiter: b',', ..CsvDialect::TSV }]),
            room in select(&[STEP + 1, 1024]),
        ) {
            let (mut text, framing) = (pieces.concat(), Framing { csv: Some(dialect), ..Framing::LINES });
            let length = framing.cutter().last_end(&text).map_or(0, |end| end + 1);
            text.extend([b','; PADDING]);
            let (block, syntax) = (Block { padded: &text, length }, RowSyntax { dialect, terminator: b'\n', most_delimiters: 2 });
            let (mut finder, mut start) = (RowFinder { widest_to_index: usize::MAX, ..RowFinder::default() }, 0);
            while start < length {
                let (mut ends, mut portable_ends, mut widest) = (vec![0; room], vec![0; room], 0);
                let rows = finder.find(block, start, syntax, &mut ends);
                let indexed = (finder.cells_before.clone(), finder.cell_ends.clone());
                let portable = finder.search_portable(block, start, syntax, &mut portable_ends).unwrap();
                prop_assert!((&finder.cells_before, &finder.cell_ends) == (&indexed.0, &indexed.1));
                prop_assert_eq!(&ends[..rows.count], &portable_ends[..portable.count]);
                for (row, &end) in ends[..rows.count].iter().enumerate() {
                    prop_assert_eq!(framing.cutter().first_end(&text[start..]), Some(end as usize - start));
                    let cells = Cells::new(&text[start..], end as usize - start, dialect);
                    let expected = Vec::from_iter(cells.map(|cell| (start + cell.end) as u32));
                    prop_assert!(finder.cell_ends(row) == expected || !finder.is_indexed);
                    (start, widest) = (end as usize + 1, widest.max(expected.len()));
                }
                prop_assert!(rows.next == start && (rows.is_irregular || widest <= 3));
            }
        }
    }
}
