//! Lines with the codes of their keys, as `-m` and `-c` compare them.

use crate::context::Context;
use crate::error::Result;
use crate::exec::sorter::{entry_limit, refuse_entry};
use crate::input::{LineStatus, Lines, UnopenedLines};
use crate::order::{EntryEncoder, SortOrder};
use crate::sys::KIB;
use crate::sys::memory::pages::Pages;

/// The initial size of a buffer for a line's codes or for a copy of a line.
pub const SMALL_BUFFER: usize = 4 * KIB;

/// An input at its next line, with the codes of that line's keys.
pub struct LineCursor {
    pub lines: Lines,
    codes: Pages,
    codes_length: usize,
}

impl LineCursor {
    pub fn open(context: &Context, input: UnopenedLines, buffer_size: usize) -> Result<Self> {
        let codes = Pages::new(&context.budget, SMALL_BUFFER)?;
        Ok(Self { lines: input.open(context, buffer_size)?, codes, codes_length: 0 })
    }

    /// Returns the codes and the line, as [`SortOrder::compare`] takes them.
    #[inline(always)]
    pub fn keyed(&self) -> [&[u8]; 2] {
        [&self.codes[..self.codes_length], self.lines.line()]
    }

    #[inline(always)]
    pub fn load(&mut self, context: &Context, order: &SortOrder) -> Result<LineStatus> {
        let loaded = self.lines.load(context)?;
        while loaded == LineStatus::Line && order.has_keys() {
            let line = self.lines.line();
            self.codes_length = order.encode_keys(line, &mut self.codes);
            let length = self.codes_length + if order.compares_lines() { line.len() } else { 0 };
            if length > entry_limit(context) {
                return Err(refuse_entry(context, line, length));
            }
            if self.codes_length <= self.codes.len() {
                break;
            }
            if !self.codes.grow(&context.budget, self.codes_length, 0)? {
                return Ok(LineStatus::Starved);
            }
        }
        Ok(loaded)
    }

    /// Steps past the loaded line. A line may be loaded twice, so its row is checked only now.
    #[inline(always)]
    pub fn pass(&mut self, order: &SortOrder) {
        self.lines.check_row(|row, note| order.check_row(row, note));
        self.lines.pass();
    }
}

/// A copy of the parts of a line that the next line is compared with.
pub struct LastLine {
    bytes: Pages,
    /// The offsets in `bytes` at which the codes and the line end, or `None` before the first line.
    ends: Option<[usize; 2]>,
}

impl LastLine {
    pub fn new(context: &Context) -> Result<Self> {
        Ok(Self { bytes: Pages::new(&context.budget, SMALL_BUFFER)?, ends: None })
    }

    #[inline(always)]
    pub fn keyed(&self) -> Option<[&[u8]; 2]> {
        self.ends.map(|[codes, line]| [&self.bytes[..codes], &self.bytes[codes..line]])
    }

    /// Replaces the copy with `keyed`. Returns false, and changes nothing, if too little memory is free.
    #[inline(always)]
    pub fn replace(
        &mut self,
        context: &Context,
        order: &SortOrder,
        keyed: [&[u8]; 2],
    ) -> Result<bool> {
        let [codes, line] = [keyed[0], if order.compares_lines() { keyed[1] } else { &[] }];
        let length = codes.len() + line.len();
        if length > self.bytes.len() && !self.bytes.grow(&context.budget, length, 0)? {
            return Ok(false);
        }
        self.bytes[..codes.len()].copy_from_slice(codes);
        self.bytes[codes.len()..length].copy_from_slice(line);
        self.ends = Some([codes.len(), length]);
        Ok(true)
    }
}
