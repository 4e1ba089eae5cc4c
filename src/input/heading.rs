//! The header of an input: its leading comments, and then a number of records.

use std::io::{self, BufRead, BufReader, Read};

use super::file::read_error;
use super::overlong::Overlong;
use super::source::Name;
use super::{Framing, Reader};
use crate::error::{Error, ErrorKind, Result};
use crate::system::KIB;
use crate::system::budget::Lease;
use crate::system::context::Context;

const BOM: &[u8] = b"\xef\xbb\xbf";
/// A line is read in pieces of this size, so that a header of any length takes no memory.
const PIECE: usize = 4 * KIB;

/// Gets the bytes of a header as they are read, with a terminator after the last line too.
pub type Print<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Heading {
    /// What a comment starts with.
    pub comment: Option<Vec<u8>>,
    pub records: u64,
    /// Whether empty lines are no records, so that a header never ends with one.
    pub skips_empty: bool,
}

impl Heading {
    /// As flags.
    pub fn options(&self) -> impl Iterator<Item = String> + use<> {
        let comment =
            self.comment.as_ref().map(|start| format!("--comment={}", start.escape_ascii()));
        (self.records > 0).then(|| format!("--header={}", self.records)).into_iter().chain(comment)
    }
}

/// A header that is printed only once the job is known to make sense.
pub struct HeldHeader {
    pub bytes: Vec<u8>,
    _lease: Lease,
}

impl HeldHeader {
    /// Holds what `open` prints.
    pub fn of<T>(context: &Context, open: impl FnOnce(Print) -> Result<T>) -> Result<(Self, T)> {
        let mut bytes = Vec::new();
        let opened = open(&mut |piece| {
            bytes.extend_from_slice(piece);
            if bytes.len() <= context.record_limit + 1 {
                return Ok(());
            }
            let message =
                "cannot hold the header: it takes over an eighth of the memory cap; raise --memory";
            Err(Error::new(ErrorKind::Memory, message))
        })?;
        Ok((Self { _lease: context.budget.lease(bytes.len())?, bytes }, opened))
    }
}

pub struct Taken {
    pub lines: u64,
    pub bytes: u64,
    /// Of CSV, the last record, if the header has all its records.
    pub names: Option<Vec<u8>>,
    /// Whether the input was found to have no byte at all.
    pub was_empty: bool,
    pub rest: Reader,
}

impl Heading {
    pub fn is_none(&self) -> bool {
        self.comment.is_none() && self.records == 0
    }

    pub(super) fn take(
        &self,
        context: &Context,
        (name, framing): (&Name, Framing),
        reader: Reader,
        print: Print,
    ) -> Result<Taken> {
        if self.is_none() {
            return Ok(Taken { lines: 0, bytes: 0, names: None, was_empty: false, rest: reader });
        }
        let terminator = framing.terminator;
        let mut reader = BufReader::with_capacity(PIECE, reader);
        let longest = (PIECE + self.comment.as_ref().map_or(0, Vec::len)) as u64;
        // Whether the input has ended.
        let mut read = |piece: &mut Vec<u8>| {
            piece.clear();
            context.monitor.proceed()?;
            let outcome = reader.by_ref().take(longest).read_until(terminator, piece);
            let length = outcome.map_err(|cause| read_error(name, cause))? as u64;
            Ok(length < longest && piece.last() != Some(&terminator))
        };
        let (mut lines, mut bytes, mut wanted, mut piece) = (0, 0, self.records, Vec::new());
        let (mut comment, mut has_ended, mut names) = (self.comment.as_deref(), false, None);
        while !has_ended && (comment.is_some() || wanted > 0) {
            has_ended = read(&mut piece)?;
            let text = piece.strip_prefix(BOM).filter(|_| lines == 0).unwrap_or(&piece);
            let is_empty = self.skips_empty
                && text
                    .strip_suffix(&[terminator])
                    .is_some_and(|line| framing.content(line).is_empty());
            comment = comment
                .filter(|prefix| is_empty || text.starts_with(prefix) || piece.starts_with(prefix));
            if piece.is_empty() || (comment.is_none() && wanted == 0) {
                break;
            }
            let is_record = comment.is_none();
            wanted -= u64::from(is_record && !(is_empty && wanted == 1));
            names = (framing.csv.is_some() && is_record && wanted == 0).then(Vec::new);
            let csv = framing.csv.filter(|_| is_record);
            let mut cutter = Framing { words: false, csv, ..framing }.cutter();
            let overlong = Overlong { name, line: lines + 1, framing };
            loop {
                print(&piece)?;
                bytes += piece.len() as u64;
                lines += u64::from(has_ended || piece.last() == Some(&terminator));
                let end = cutter.first_end(&piece);
                if let Some(names) = &mut names {
                    names.extend(&piece[..end.unwrap_or(piece.len())]);
                    if names.len() > context.record_limit {
                        return Err(overlong.refuse_at_least(context, names.len() as u64));
                    }
                }
                if has_ended && cutter.is_within_quotes() {
                    return Err(overlong.refuse_open_quote());
                } else if has_ended {
                    print(&[terminator])?;
                }
                if has_ended || end.is_some() {
                    break;
                }
                has_ended = read(&mut piece)?;
            }
            piece.clear();
        }
        let (was_empty, first_record) = (lines == 0 && piece.is_empty(), io::Cursor::new(piece));
        // A terminal would wait for its end of input a second time.
        let rest: Reader =
            if has_ended { Box::new(first_record) } else { Box::new(first_record.chain(reader)) };
        Ok(Taken { lines, bytes, names, was_empty, rest })
    }
}
