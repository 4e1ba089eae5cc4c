//! The text of a file that lies before the part that one task of a cluster reads.

use std::ops::Range;
use std::sync::Arc;

use crate::error::Result;
use crate::format::Framing;
use crate::input::name::InputName;
use crate::input::read::{ReadAt, read_error};
use crate::sys::KIB;

const READ_SIZE: u64 = 64 * KIB as u64;

/// A range of a file's text that is read outside any pass, to count its lines or to find the end of a record.
pub struct SkippedText {
    pub file: Arc<dyn ReadAt>,
    pub text: Range<u64>,
    pub framing: Framing,
}

impl SkippedText {
    pub fn lines(&self, name: &InputName) -> Result<u64> {
        let mut lines = 0;
        self.read(name, |_, bytes| {
            lines += self.framing.count_lines(bytes);
            None
        })?;
        Ok(lines)
    }

    /// Returns whether the first non-empty line has a tab, or `None` if there is no such line.
    pub fn starts_with_tab(&self, name: &InputName) -> Result<Option<bool>> {
        let (mut has_text, mut has_tab) = (false, false);
        self.read(name, |offset, bytes| {
            let end = bytes.iter().position(|&byte| {
                let is_end = byte == self.framing.terminator;
                (has_text, has_tab) =
                    (has_text | (!is_end && byte != b'\r'), has_tab | (byte == b'\t'));
                is_end && has_text
            });
            end.map(|_| offset)
        })?;
        Ok(has_text.then_some(has_tab))
    }

    /// Returns the offset of the first terminator in the text.
    pub fn first_end(&self, name: &InputName) -> Result<Option<u64>> {
        self.read(name, |offset, bytes| Some(offset + self.framing.first_end(bytes)? as u64))
    }

    /// Gives the text to `visit` piece by piece until `visit` returns an offset, and returns that offset.
    fn read(
        &self,
        name: &InputName,
        mut visit: impl FnMut(u64, &[u8]) -> Option<u64>,
    ) -> Result<Option<u64>> {
        let mut buffer = Vec::new();
        for offset in self.text.clone().step_by(READ_SIZE as usize) {
            buffer.resize((self.text.end - offset).min(READ_SIZE) as usize, 0);
            self.file.read_at(&mut buffer, offset).map_err(|it| read_error(name, it))?;
            if let found @ Some(_) = visit(offset, &buffer) {
                return Ok(found);
            }
        }
        Ok(None)
    }
}
