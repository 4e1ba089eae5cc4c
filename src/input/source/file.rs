//! A regular file, held to the length that it had when the job began.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::InputName;
use super::stamp::Stamp;
use crate::error::{Error, Result};
use crate::format::BOM;
use crate::input::decode::budget::Compression;
use crate::input::decode::encoding::TextEncoding;
use crate::sys::fs::{File, Identity};
use crate::tally::TallyFile;

pub struct RegularFile {
    /// From after the BOM and the header to the length at the start.
    pub text: Range<u64>,
    pub compression: Compression,
    pub form: TextEncoding,
    /// Whether it starts with a NUL.
    pub may_have_a_hole: bool,
    stamp: Stamp,
    identity: Identity,
    /// Kept open, so that a rename is harmless, unless descriptors are short.
    handle: Option<Arc<File>>,
    has_grown: OnceLock<bool>,
}

impl RegularFile {
    /// `head` is the start of `text`.
    pub fn new(
        text: Range<u64>,
        head: &[u8],
        stamp: Stamp,
        identity: Identity,
        handle: Option<File>,
    ) -> Self {
        Self {
            text,
            compression: Compression::of(head),
            form: TextEncoding::of(head),
            may_have_a_hole: head.strip_prefix(BOM).unwrap_or(head).starts_with(&[0]),
            stamp,
            identity,
            handle: handle.map(Arc::new),
            has_grown: OnceLock::new(),
        }
    }

    /// The text from `start` on, through a handle from [`Self::open`].
    pub fn reader_from(&self, file: Arc<File>, start: u64) -> impl Read + Send + use<> {
        Section { file, unread: start..self.text.end, stamp: self.stamp }
    }

    /// Fails if the file has been rewritten. A pass calls this once it has read the last bytes.
    pub fn check(&self, handle: &File) -> io::Result<()> {
        check(self.stamp, handle)
    }

    pub fn into_tally(self, name: InputName) -> Result<Arc<TallyFile>> {
        TallyFile::open(
            name.clone(),
            name.clone().path(),
            self.text.end - self.text.start,
            move |buffer, offset| {
                let outcome = self.open(&name)?.read_exact_at(buffer, self.text.start + offset);
                outcome.map_err(|cause| read_error(&name, cause))
            },
        )
    }

    pub fn open(&self, name: &InputName) -> Result<Arc<File>> {
        match (&self.handle, name) {
            (Some(handle), _) => Ok(handle.clone()),
            (None, InputName::Path(path)) => {
                let reopen = || {
                    let file = File::open(path)?;
                    Ok((Identity::of(&file.metadata()?), file))
                };
                match reopen().map_err(|cause: io::Error| name.unreadable(cause))? {
                    (identity, file) if identity == self.identity => Ok(Arc::new(file)),
                    _ => Err(name.changed()),
                }
            }
            (None, _) => unreachable!("a file with no path stays open"),
        }
    }

    /// Whether an unterminated last record is only the start of one that was still being written.
    /// The first answer stands, since every pass must see the same records.
    pub fn last_record_is_cut(&self, handle: &File) -> io::Result<bool> {
        let length = handle.metadata()?.len();
        Ok(*self.has_grown.get_or_init(|| length > self.text.end))
    }
}

/// Gives a file that was rewritten the error of one that has shrunk, so [`read_error`] words both.
fn check(stamp: Stamp, file: &File) -> io::Result<()> {
    if stamp.holds_for(file)? { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

/// For a read within the length that the file had.
pub fn read_error(name: &InputName, cause: io::Error) -> Error {
    let has_shrunk = cause.kind() == io::ErrorKind::UnexpectedEof;
    if has_shrunk { name.changed() } else { name.unreadable(cause) }
}

struct Section {
    file: Arc<File>,
    unread: Range<u64>,
    stamp: Stamp,
}

impl Read for Section {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = (self.unread.end - self.unread.start).min(buffer.len() as u64);
        self.file.read_exact_at(&mut buffer[..length as usize], self.unread.start)?;
        self.unread.start += length;
        if length > 0 && self.unread.is_empty() {
            check(self.stamp, &self.file)?;
        }
        Ok(length as usize)
    }
}
