//! The header of an input: its leading comments, and then a number of lines.

use std::io::{self, BufRead, BufReader, Read};

use super::file::read_error;
use super::source::Name;
use crate::error::Result;
use crate::system::KIB;

const BOM: &[u8] = b"\xef\xbb\xbf";
/// A line is read in pieces of this size, so that a header of any length takes no memory.
const PIECE: usize = 4 * KIB;

/// Gets the bytes of a header as they are read, with a terminator after the last line too.
pub type Print<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

#[derive(Clone, Debug)]
pub struct Heading {
    /// What a comment starts with.
    pub comment: Option<Vec<u8>>,
    pub lines: u64,
    pub terminator: u8,
}

pub struct Header {
    pub lines: u64,
    pub bytes: u64,
    /// Whether the input was found to have no byte at all.
    pub was_empty: bool,
    pub rest: Box<dyn Read + Send>,
}

impl Heading {
    pub fn is_none(&self) -> bool {
        self.comment.is_none() && self.lines == 0
    }

    pub(super) fn take(
        &self,
        name: &Name,
        reader: Box<dyn Read + Send>,
        print: Print,
    ) -> Result<Header> {
        if self.is_none() {
            return Ok(Header { lines: 0, bytes: 0, was_empty: false, rest: reader });
        }
        let mut reader = BufReader::with_capacity(PIECE, reader);
        let longest = (PIECE + self.comment.as_ref().map_or(0, Vec::len)) as u64;
        // Whether the input has ended.
        let mut read = |piece: &mut Vec<u8>| {
            piece.clear();
            let outcome = reader.by_ref().take(longest).read_until(self.terminator, piece);
            let length = outcome.map_err(|cause| read_error(name, cause))? as u64;
            Ok(length < longest && piece.last() != Some(&self.terminator))
        };
        let (mut lines, mut bytes, mut wanted, mut piece) = (0, 0, self.lines, Vec::new());
        let (mut comment, mut has_ended) = (self.comment.as_deref(), false);
        while !has_ended && (comment.is_some() || wanted > 0) {
            has_ended = read(&mut piece)?;
            let text = piece.strip_prefix(BOM).filter(|_| lines == 0).unwrap_or(&piece);
            comment =
                comment.filter(|prefix| text.starts_with(prefix) || piece.starts_with(prefix));
            if piece.is_empty() || (comment.is_none() && wanted == 0) {
                break;
            }
            (lines, wanted) = (lines + 1, wanted - u64::from(comment.is_none()));
            loop {
                print(&piece)?;
                bytes += piece.len() as u64;
                if has_ended {
                    print(&[self.terminator])?;
                }
                if has_ended || piece.last() == Some(&self.terminator) {
                    break;
                }
                has_ended = read(&mut piece)?;
            }
            piece.clear();
        }
        let (was_empty, first_record) = (lines == 0 && piece.is_empty(), io::Cursor::new(piece));
        // A terminal would wait for its end of input a second time.
        let rest: Box<dyn Read + Send> =
            if has_ended { Box::new(first_record) } else { Box::new(first_record.chain(reader)) };
        Ok(Header { lines, bytes, was_empty, rest })
    }
}
