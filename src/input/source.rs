//! One file or stream of a job's input.

use std::fmt::{self, Display};
use std::io::{self, Read};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Framing;
use super::encoding::{self, Form};
use super::file::RegularFile;
use super::stream::Stream;
use crate::error::{Error, ErrorKind, Result};
use crate::system::context::Context;
use crate::system::display::quoted;
use crate::system::spill::Spill;
use crate::tally::TallyFile;

#[derive(Clone)]
pub enum Name {
    Path(PathBuf),
    Stdin,
    Reader,
}

impl Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => out.write_str(&quoted(path)),
            Self::Stdin => out.write_str("standard input"),
            Self::Reader => out.write_str("the input"),
        }
    }
}

impl Name {
    pub fn unreadable(&self, cause: io::Error) -> Error {
        Error::io(format_args!("read {self}"), cause)
    }

    pub fn changed(&self) -> Error {
        let message = format!("cannot read {self}: it changed during the job; run again on a copy");
        Error::new(ErrorKind::Changed, message)
    }
}

pub struct Source {
    pub name: Name,
    pub body: Body,
    /// Records that start before this offset are used up, and no later pass sees them.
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

pub enum Body {
    File(RegularFile),
    Stream(Box<CopiedStream>),
    Tally(Arc<TallyFile>),
}

impl Body {
    /// With no `reader`, the stream is opened by the name of its source.
    pub fn stream(context: &Context, reader: Option<Box<dyn Read + Send>>) -> Self {
        let (copy, rest) = (Spill::new(&context.temp), Mutex::new(Stream::new(reader)));
        Self::Stream(Box::new(CopiedStream { copy, rest }))
    }
}

/// What has been copied aside, and then what is still to come.
pub struct CopiedStream {
    pub copy: Spill,
    pub rest: Mutex<Stream>,
}

impl Source {
    pub fn new(name: Name, body: Body) -> Self {
        Self { name, body, consumed: 0, dropped: 0, digest: None, room: 0..0, bytes_seen: 0 }
    }

    /// Acts on a file's byte order mark. A stream does so when it is first read.
    pub fn settle_encoding(&mut self, context: &Context, framing: Framing) -> Result<()> {
        let Body::File(file) = &mut self.body else { return Ok(()) };
        match encoding::recognise(file.head(), framing, &self.name)? {
            Form::Bytes { bom_length } => file.text.start += bom_length as u64,
            Form::Utf16 => self.body = Body::stream(context, file.reader()),
        }
        Ok(())
    }

    /// A stream shows to be a tally only once it has been read.
    pub fn tally(&self) -> Option<Arc<TallyFile>> {
        match &self.body {
            Body::File(_) => None,
            Body::Stream(stream) => stream.rest.lock().tally.clone(),
            Body::Tally(tally) => Some(tally.clone()),
        }
    }

    /// The bytes that can be read at any offset. A record starts at the first of them.
    pub fn stored(&self) -> Range<u64> {
        match &self.body {
            Body::File(file) => file.text.clone(),
            Body::Stream(stream) => 0..stream.copy.length(),
            Body::Tally(_) => 0..0,
        }
    }

    /// The offsets at which the stored records of the next pass start.
    pub fn unconsumed(&self) -> Range<u64> {
        let stored = self.stored();
        stored.start.max(self.consumed)..stored.end
    }

    pub fn live_stream(&self) -> Option<&CopiedStream> {
        match &self.body {
            Body::Stream(stream) if !stream.rest.lock().has_ended() => Some(stream),
            _ => None,
        }
    }
}
