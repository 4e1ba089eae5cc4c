//! Which rows a job has picked, as one bit for each in temporary space.

use std::ops::Range;

use crate::context::Context;
use crate::error::Result;
use crate::format::projected::{ROW_NUMBER_SIZE, read_number};
use crate::store::checked_spill::CheckedSpill;
use crate::sys::KIB;

const PAGE: usize = 4 * KIB;
const ROWS_PER_PAGE: u64 = 8 * PAGE as u64;

pub struct PickedRows {
    pages: CheckedSpill,
    /// The bits that follow those in `pages`.
    last_page: Box<[u8; PAGE]>,
    terminator: u8,
    /// The last bytes of the text so far, in which the number of the next row may have begun.
    tail: [u8; ROW_NUMBER_SIZE],
}

impl PickedRows {
    pub fn new(context: &Context, terminator: u8) -> Self {
        Self {
            pages: CheckedSpill::new(&context.temp),
            last_page: Box::new([0; _]),
            terminator,
            tail: [0; _],
        }
    }

    /// Takes the next piece of what the job prints: rows in input order, each of which ends with its number.
    pub fn push(&mut self, text: &[u8]) -> Result<()> {
        let before = |tail: [u8; ROW_NUMBER_SIZE], end: usize| match text[..end].last_chunk() {
            Some(&bytes) => bytes,
            None => std::array::from_fn(|index| {
                *tail.get(end + index).unwrap_or_else(|| &text[end + index - tail.len()])
            }),
        };
        for end in memchr::memchr_iter(self.terminator, text) {
            let row = read_number(&before(self.tail, end));
            while row / ROWS_PER_PAGE > self.pages.length() / PAGE as u64 {
                self.pages.append(&*self.last_page)?;
                self.last_page.fill(0);
            }
            self.last_page[(row % ROWS_PER_PAGE / 8) as usize] |= 1 << (row % 8);
        }
        self.tail = before(self.tail, text.len());
        Ok(())
    }

    pub fn cursor(&self) -> PickCursor<'_> {
        PickCursor { rows: self, number: None, page: [0; _] }
    }
}

/// Looks up rows, fastest in ascending order.
pub struct PickCursor<'a> {
    rows: &'a PickedRows,
    /// The number of the page that is held.
    number: Option<u64>,
    page: [u8; PAGE],
}

impl PickCursor<'_> {
    #[inline]
    pub fn has(&mut self, row: u64) -> Result<bool> {
        if self.number != Some(row / ROWS_PER_PAGE) {
            self.load(row / ROWS_PER_PAGE)?;
        }
        Ok(self.page[(row % ROWS_PER_PAGE / 8) as usize] >> (row % 8) & 1 == 1)
    }

    pub fn count(&mut self, mut rows: Range<u64>) -> Result<u64> {
        rows.try_fold(0, |count, row| Ok(count + u64::from(self.has(row)?)))
    }

    #[cold]
    fn load(&mut self, number: u64) -> Result<()> {
        let (PickedRows { pages, last_page, .. }, offset) = (self.rows, number * PAGE as u64);
        match offset.cmp(&pages.length()) {
            std::cmp::Ordering::Less => pages.read_at(&mut self.page, offset)?,
            std::cmp::Ordering::Equal => self.page = **last_page,
            std::cmp::Ordering::Greater => self.page.fill(0),
        }
        self.number = Some(number);
        Ok(())
    }
}
