//! One file or stream of a job's input.

pub mod directory;
pub mod discover;
pub mod encoded;
pub mod file;
pub mod list;
pub mod stamp;
pub mod stored;
pub mod stream;

use std::fmt::{self, Display};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use self::encoded::EncodedFile;
use self::file::RegularFile;
use self::stream::Stream;
use super::ByteStream;
use super::decode::budget::Compression;
use super::header::Print;
use super::header::layout::{Header, InputLayout};
use crate::error::{Error, ErrorKind, Result};
use crate::message::display::quoted;
use crate::store::checked_spill::CheckedSpill;
use crate::sys::fs::File;
use crate::tally::TallyFile;

#[derive(Clone)]
pub enum InputName {
    Path(PathBuf),
    Stdin,
    Reader,
}

impl Display for InputName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => out.write_str(&quoted(path)),
            Self::Stdin => out.write_str("standard input"),
            Self::Reader => out.write_str("the input"),
        }
    }
}

impl InputName {
    pub fn path(&self) -> Option<&Path> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }

    /// Makes the error "cannot read NAME: `fault`".
    pub fn refuse(&self, kind: ErrorKind, fault: impl Display) -> Error {
        Error::new(kind, format!("cannot read {self}: {fault}")).in_file(self.path())
    }

    pub fn unreadable(&self, cause: io::Error) -> Error {
        Error::io_in_file(&format_args!("read {self}"), self.path(), cause)
    }

    pub fn changed(&self) -> Error {
        self.refuse(ErrorKind::Changed, "it changed during the job; run again on a copy")
    }
}

/// What the first bytes of a source may show it to be.
#[derive(Clone, Copy)]
pub struct Detection {
    pub compression: bool,
    pub tallies: bool,
}

pub struct Source {
    pub name: InputName,
    pub body: SourceKind,
    pub detects: Detection,
    /// Its place in its list.
    pub index: u32,
    /// Whether it is the first source of an input, which may be a directory of many.
    pub starts_operand: bool,
    /// Of a stream, once it is opened.
    pub header: OnceLock<Header>,
    /// Stored records that start before this offset are used up, and no later pass sees them.
    pub consumed: u64,
    /// The text of a stream that was used up and is not in its copy.
    pub dropped: u64,
    /// What the first whole pass saw, for later passes to match.
    pub digest: Option<u64>,
    /// The provisional positions of its records.
    pub room: Range<u64>,
    /// The text of the last pass, with its last terminator.
    pub bytes_seen: u64,
}

pub enum SourceKind {
    File(RegularFile),
    Encoded(RegularFile, Box<EncodedFile>),
    Stream(Box<CopiedStream>),
    Tally(Arc<TallyFile>),
}

/// What has been copied aside, and then what is still to come.
pub struct CopiedStream {
    pub copy: CheckedSpill,
    pub rest: Mutex<Stream>,
}

impl Source {
    pub fn new(name: InputName, body: SourceKind, detects: Detection) -> Self {
        let (header, room) = (OnceLock::new(), 0..0);
        Self {
            name,
            body,
            detects,
            index: 0,
            starts_operand: false,
            header,
            consumed: 0,
            dropped: 0,
            digest: None,
            room,
            bytes_seen: 0,
        }
    }

    /// Acts on a file's first bytes and takes its header. A stream does so when it is first read.
    pub fn settle(mut self, layout: &InputLayout, print: Print) -> Result<Self> {
        let SourceKind::File(file) = &self.body else { return Ok(self) };
        let compression =
            if self.detects.compression { file.compression } else { Compression::Plain };
        let lead =
            file.form.lead(&self, layout)?.filter(|_| matches!(compression, Compression::Plain));
        let SourceKind::File(mut file) = self.body else { unreachable!("it was a file just now") };
        let Some(lead) = lead else {
            let encoded = Box::new(EncodedFile::new(&file, compression, layout.progress.clone()));
            return Ok(Self { body: SourceKind::Encoded(file, encoded), ..self });
        };
        file.text.start += lead as u64;
        let has_header =
            !layout.header_spec.is_none() || (layout.framing.has_holes && file.may_have_a_hole);
        let text = has_header.then(|| file.open(&self.name)).transpose()?;
        let text = text.map(|handle| Box::new(file.reader_from(handle, file.text.start)));
        self.body = SourceKind::File(file);
        text.map(|text| layout.take_header(&self, text, print)).transpose()?;
        let header_bytes = self.header().bytes;
        if let SourceKind::File(file) = &mut self.body {
            file.text.start += header_bytes;
        }
        Ok(self)
    }

    /// Empty until a stream is opened.
    pub fn header(&self) -> &Header {
        static NONE: Header = Header {
            lines: 0,
            bytes: 0,
            columns: None,
            last_line: None,
            was_empty: false,
            skipped: None,
        };
        self.header.get().unwrap_or(&NONE)
    }

    /// The bytes of a stream that has no reader yet.
    pub fn open(&self) -> Result<ByteStream> {
        match (&self.body, &self.name) {
            (SourceKind::Encoded(file, encoded), name) => encoded.open(file, name),
            (_, name @ InputName::Path(path)) => {
                let file = File::open(path).map_err(|cause| name.unreadable(cause))?;
                file.deepen_pipe();
                Ok(Box::new(file))
            }
            _ => unreachable!("a stream with no path comes with its reader"),
        }
    }

    /// A stream shows to be a tally only once it has been read.
    pub fn tally(&self) -> Option<Arc<TallyFile>> {
        match &self.body {
            SourceKind::File(_) | SourceKind::Encoded(..) => None,
            SourceKind::Stream(stream) => stream.rest.lock().tally(),
            SourceKind::Tally(tally) => Some(tally.clone()),
        }
    }

    /// The bytes that can be read at any offset. A record starts at the first of them.
    pub fn stored(&self) -> Range<u64> {
        match &self.body {
            SourceKind::File(file) => file.text.clone(),
            SourceKind::Stream(stream) => 0..stream.copy.length(),
            SourceKind::Encoded(..) | SourceKind::Tally(_) => 0..0,
        }
    }

    /// The offsets at which the stored records of the next pass start.
    pub fn unconsumed(&self) -> Range<u64> {
        let stored = self.stored();
        stored.start.max(self.consumed)..stored.end
    }

    pub fn encoded(&self) -> Option<&EncodedFile> {
        if let SourceKind::Encoded(_, encoded) = &self.body { Some(encoded) } else { None }
    }

    /// Where a pipe's text is kept for later passes.
    pub fn copy(&self) -> Option<&CheckedSpill> {
        if let SourceKind::Stream(stream) = &self.body { Some(&stream.copy) } else { None }
    }

    /// What is read in order, if any of it is left.
    pub fn live_stream(&self) -> Option<&Mutex<Stream>> {
        let stream = match &self.body {
            SourceKind::Stream(stream) => &stream.rest,
            SourceKind::Encoded(_, encoded) => &encoded.stream,
            SourceKind::File(_) | SourceKind::Tally(_) => return None,
        };
        Some(stream).filter(|stream| !stream.lock().has_ended())
    }
}
