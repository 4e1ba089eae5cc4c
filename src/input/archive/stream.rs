//! The members of a compressed tar archive, read one after another from one decoder.
//!
//! Such an archive is a single source, since only a pass through all of it can tell its members. No block has records of
//! two members, and each block names its own.

use std::io::{self, Read};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::member::MemberChoice;
use super::tar::TarReader;
use crate::error::{ErrorKind, Result};
use crate::format::Framing;
use crate::input::decode::encoding::Peeked;
use crate::input::header::Header;
use crate::input::header::spec::Print;
use crate::input::info::{SourceInfo, StreamedMember};
use crate::input::layout::InputLayout;
use crate::input::read::ByteStream;
use crate::notice::Notice;
use crate::tally;

pub struct MemberStream {
    tar: Arc<Mutex<TarReader<ByteStream>>>,
    /// The member that was opened last.
    pub member: Option<Arc<StreamedMember>>,
}

impl MemberStream {
    pub fn new(bytes: ByteStream, archive: &SourceInfo, choice: MemberChoice) -> Self {
        Self {
            tar: Arc::new(Mutex::new(TarReader::new(bytes, &archive.name, choice))),
            member: None,
        }
    }

    /// Opens the next member that is not empty, whose text starts at the offset `start` in that of the archive. Returns
    /// that text after its header, which `print` gets. The first member's header also becomes the archive's.
    pub fn open_next(
        &mut self,
        layout: &InputLayout,
        archive: &SourceInfo,
        start: u64,
        print: Print,
    ) -> Result<Option<ByteStream>> {
        while let Some(path) = { self.tar.lock().next_member()? } {
            let (name, detects) = (archive.name.member(&path), archive.detects.of_member());
            let info = SourceInfo { name, detects, index: archive.index, header: OnceLock::new() };
            let peeked = Peeked::new(Box::new(SharedReader(self.tar.clone())), &info.name)?;
            if detects.tallies && tally::resembles_a_start(&peeked.head) {
                return Err(info
                    .name
                    .refuse(ErrorKind::Invalid, "it is a tally among text; unpack the archive"));
            }
            let reader = layout.take_header(&info, peeked.into_text(layout, &info)?, print)?;
            let header = info.header();
            if !header.was_empty {
                archive.header.get_or_init(|| Header {
                    columns: header.columns.clone(),
                    skipped: None,
                    ..*header
                });
                self.member = Some(Arc::new(StreamedMember { info, start }));
                return Ok(Some(Box::new(Terminated {
                    reader,
                    framing: layout.framing,
                    is_open: false,
                })));
            }
        }
        if self.tar.lock().has_links {
            let place = || archive.name.to_string();
            layout.input_notices.note_input(Notice::LinkedMembers, archive.index as usize, place);
        }
        archive.header.get_or_init(|| Header { was_empty: true, ..Header::default() });
        Ok(None)
    }
}

/// A reader that its owner can take back once another is done with it.
pub struct SharedReader<R>(pub Arc<Mutex<R>>);

impl<R: Read> Read for SharedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.lock().read(buffer)
    }
}

/// Adds a terminator to a text that ends without one, so that offsets are the same in a pass that skips the text.
struct Terminated {
    reader: ByteStream,
    framing: Framing,
    /// Whether the text so far ends within a record.
    is_open: bool,
}

impl Read for Terminated {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut read = self.reader.read(buffer)?;
        if read == 0 && self.is_open && !buffer.is_empty() {
            (buffer[0], read) = (self.framing.terminator, 1);
        }
        if read > 0 {
            self.is_open = self.framing.first_end(&buffer[read - 1..read]).is_none();
        }
        Ok(read)
    }
}
