//! A source that can be read at any offset, held to the length that it had when the job began.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::error::Result;
use crate::format::BOM;
use crate::input::decode::budget::Compression;
use crate::input::decode::encoding::TextEncoding;
use crate::input::name::InputName;
use crate::input::read::{ReadAt, Section, read_error};
use crate::tally::{self, TallyFile};

#[derive(Clone)]
pub struct SeekableFile {
    /// The offsets of the text, from after the byte order mark and the header to the file's length at the job's start.
    pub text: Range<u64>,
    pub compression: Compression,
    pub form: TextEncoding,
    pub resembles_a_tally: bool,
    /// Whether the text starts with a NUL.
    pub may_have_a_hole: bool,
    /// The bytes, which must be [opened](Self::open) to be read.
    pub bytes: Arc<dyn ReadAt>,
    has_grown: OnceLock<bool>,
}

impl SeekableFile {
    /// Creates a file whose text is the range `text` of `bytes`. `head` holds the first bytes of that text.
    pub fn new(bytes: Arc<dyn ReadAt>, text: Range<u64>, head: &[u8]) -> Self {
        Self {
            text,
            compression: Compression::of(head),
            form: TextEncoding::of(head),
            resembles_a_tally: tally::resembles_a_start(head),
            may_have_a_hole: head.strip_prefix(BOM).unwrap_or(head).starts_with(&[0]),
            bytes,
            has_grown: OnceLock::new(),
        }
    }

    pub fn open(&self, name: &InputName) -> Result<Arc<dyn ReadAt>> {
        Ok(self.bytes.reopen(name)?.unwrap_or_else(|| self.bytes.clone()))
    }

    /// Reads the text from `start` on, through a handle from [`Self::open`].
    pub fn reader_from(&self, handle: Arc<dyn ReadAt>, start: u64) -> impl Read + Send + use<> {
        Section { handle, unread: start..self.text.end }
    }

    pub fn into_tally(self, name: &InputName) -> Result<Arc<TallyFile>> {
        let (length, owned) = (self.text.end - self.text.start, name.clone());
        TallyFile::open(name, name.path(), length, move |buffer, offset| {
            let outcome = self.open(&owned)?.read_at(buffer, self.text.start + offset);
            outcome.map_err(|cause| read_error(&owned, cause))
        })
    }

    /// Returns whether an unterminated last record is only the start of a record that was still being written.
    /// The first answer is kept, since every pass must see the same records.
    pub fn last_record_is_cut(&self, handle: &dyn ReadAt) -> io::Result<bool> {
        let has_grown = handle.has_grown_past(self.text.end)?;
        Ok(*self.has_grown.get_or_init(|| has_grown))
    }
}
