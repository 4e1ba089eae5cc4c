//! One file, stream or tally of a job's input.

pub mod buffer;
pub mod direct;
pub mod encoded;
pub mod file;
pub mod stored;
pub mod stream;

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use self::encoded::{EncodedContent, EncodedFile};
use self::file::SeekableFile;
use self::stream::{Stream, StreamSource};
use super::archive::member::MemberChoice;
use super::decode::budget::Compression;
use super::decode::codec::Codec;
use super::decode::decoder::DecoderOrigin;
use super::decode::encoding::Peeked;
use super::decode::parallel::packed::PackedFile;
use super::decode::parallel::reader::ParallelDecoder;
use super::header::Header;
use super::header::spec::Print;
use super::info::{Detection, SourceInfo};
use super::layout::InputLayout;
use super::name::InputName;
use super::parquet::part::{ParquetPart, PartBinder};
use super::read::{ByteStream, ReadAt};
use crate::error::Result;
use crate::store::checked_spill::CheckedSpill;
use crate::sys::fs::File;
use crate::tally::TallyFile;

/// One file, stream or tally, with the state that it keeps between passes.
pub struct Source {
    pub info: SourceInfo,
    pub body: SourceKind,
    /// Whether this is the first source of its `Input`, which may be a directory of many sources.
    pub starts_operand: bool,
    /// Whether the bytes are a copy in temporary space of what the name stands for.
    pub is_copied: bool,
    /// The bytes at the end of its path that name it within the directory that it was found under. It is 0 for any other.
    pub relative_length: u16,
    /// Stored records that start before this offset are used up, and no later pass sees them.
    pub consumed: u64,
    /// The number of bytes of a stream's text that were used up and are not in its copy.
    pub dropped: u64,
    /// The digest of the records that the first whole pass saw, which later passes must match.
    pub digest: Option<u64>,
    /// The range of provisional positions that is reserved for the source's records.
    pub positions: Range<u64>,
    /// The number of bytes of text that the last pass saw, including the final terminator.
    pub bytes_seen: u64,
}

pub enum SourceKind {
    File(SeekableFile),
    Encoded(SeekableFile, Box<EncodedFile>),
    Stream(Box<CopiedStream>),
    Tally(Arc<TallyFile>),
}

/// A stream in two parts: the text that has been copied to temporary space, and the rest that is still unread.
pub struct CopiedStream {
    pub copy: Arc<CheckedSpill>,
    pub rest: Mutex<Stream>,
}

impl Source {
    pub fn new(name: InputName, body: SourceKind, detects: Detection) -> Self {
        let (info, positions) =
            (SourceInfo { name, detects, index: 0, header: OnceLock::new() }, 0..0);
        Self {
            info,
            body,
            starts_operand: false,
            is_copied: false,
            relative_length: 0,
            consumed: 0,
            dropped: 0,
            digest: None,
            positions,
            bytes_seen: 0,
        }
    }

    /// Applies the compression and encoding that a file's first bytes show, and reads its header.
    /// A stream or a file that must be decoded gets its header only when it is first read.
    pub fn settle(
        mut self,
        layout: &InputLayout,
        parts: &mut PartBinder,
        print: Print,
    ) -> Result<Self> {
        if let SourceKind::Encoded(_, encoded) = &mut self.body {
            encoded.progress = layout.progress.clone();
            if let Some((part, projection)) = encoded.part_mut().zip(layout.projection.as_ref()) {
                let facts = parts.bind(&layout.context, projection, part)?;
                self.info.header = Header { lines: facts.rows_before, ..Header::default() }.into();
                encoded.describe(&facts);
            }
        }
        let SourceKind::File(file) = &self.body else { return Ok(self) };
        if !file.text.is_empty() {
            layout.admit_text(&self.info.name)?;
        }
        let compression =
            if self.info.detects.compression { file.compression } else { Compression::Plain };
        let lead = file
            .form
            .lead(&self.info, layout)?
            .filter(|_| matches!(compression, Compression::Plain));
        let SourceKind::File(mut file) = self.body else { unreachable!("it was a file just now") };
        let Some(lead) = lead else {
            let encoded = Box::new(EncodedFile::new(&file, compression, layout.progress.clone()));
            return Ok(Self { body: SourceKind::Encoded(file, encoded), ..self });
        };
        file.text.start += lead as u64;
        let has_header =
            !layout.header_spec.is_none() || (layout.framing.has_holes && file.may_have_a_hole);
        let text = has_header.then(|| file.open(&self.info.name)).transpose()?;
        let text = text.map(|handle| Box::new(file.reader_from(handle, file.text.start)));
        self.body = SourceKind::File(file);
        text.map(|text| layout.take_header(&self.info, text, print)).transpose()?;
        let header_bytes = self.header().bytes;
        if let SourceKind::File(file) = &mut self.body {
            file.text.start += header_bytes;
        }
        Ok(self)
    }

    pub fn header(&self) -> &Header {
        self.info.header()
    }

    /// Returns the path of a file within the directory that was named, or else its own name. An archive counts as a
    /// directory.
    pub fn relative_name(&self) -> Option<PathBuf> {
        let (name, path) =
            (&self.info.name, self.info.name.path().filter(|_| self.copy().is_none()));
        let bytes = path.map(|path| path.as_os_str().as_bytes()).unwrap_or_default();
        match usize::from(self.relative_length) {
            0 if name.nesting() == 0 => path?.file_name().map(PathBuf::from),
            length => {
                Some(name.below(Path::new(OsStr::from_bytes(&bytes[bytes.len() - length..]))))
            }
        }
    }

    pub fn part(&self) -> Option<&ParquetPart> {
        self.encoded()?.part()
    }

    /// Whether the source is known to have text of its own, or may yet turn out to.
    pub fn may_have_text(&self) -> bool {
        match &self.body {
            SourceKind::File(file) => !file.text.is_empty(),
            _ => self.tally().is_none() && self.part().is_none(),
        }
    }

    /// Returns the codec of a compressed file.
    pub fn codec(&self) -> Option<Codec> {
        match self.encoded()?.compression {
            _ if self.info.detects.is_wrapped => self.info.detects.inner_codec,
            Compression::Packed { codec, .. } => Some(codec),
            _ => None,
        }
    }

    /// Opens the bytes that [`Self::stored`] is a range of.
    pub fn open_stored(&self) -> Result<Arc<dyn ReadAt>> {
        match &self.body {
            SourceKind::File(file) => file.open(&self.info.name),
            SourceKind::Stream(stream) => Ok(stream.copy.clone()),
            SourceKind::Encoded(..) | SourceKind::Tally(_) => unreachable!("it has no stored text"),
        }
    }

    /// Opens the source as a compressed file, if it is one.
    pub fn open_packed(&self, layout: &InputLayout) -> Result<Option<Arc<PackedFile>>> {
        let SourceKind::Encoded(file, encoded) = &self.body else { return Ok(None) };
        let Compression::Packed { codec, .. } = encoded.compression else { return Ok(None) };
        Ok(Some(Arc::new(PackedFile {
            origin: DecoderOrigin::new(layout, &self.info),
            bytes: file.open(&self.info.name)?,
            range: file.text.clone(),
            codec,
            memory: encoded.compression.memory(),
        })))
    }

    /// Returns the source as a tally, if it is one. A stream is known to be a tally only once it has been read.
    pub fn tally(&self) -> Option<Arc<TallyFile>> {
        match &self.body {
            SourceKind::File(_) | SourceKind::Encoded(..) => None,
            SourceKind::Stream(stream) => stream.rest.lock().tally(),
            SourceKind::Tally(tally) => Some(tally.clone()),
        }
    }

    /// Returns the range of bytes that can be read at any offset. A record starts at the start of the range.
    pub fn stored(&self) -> Range<u64> {
        match &self.body {
            SourceKind::File(file) => file.text.clone(),
            SourceKind::Stream(stream) => 0..stream.copy.length(),
            SourceKind::Encoded(..) | SourceKind::Tally(_) => 0..0,
        }
    }

    /// Returns the range of offsets within which the stored records of the next pass start.
    pub fn unconsumed(&self) -> Range<u64> {
        let stored = self.stored();
        stored.start.max(self.consumed)..stored.end
    }

    pub fn encoded(&self) -> Option<&EncodedFile> {
        if let SourceKind::Encoded(_, encoded) = &self.body { Some(encoded) } else { None }
    }

    pub fn encoded_mut(&mut self) -> Option<&mut EncodedFile> {
        if let SourceKind::Encoded(_, encoded) = &mut self.body { Some(encoded) } else { None }
    }

    /// Returns the spill in which a pipe's text is kept for later passes.
    pub fn copy(&self) -> Option<&CheckedSpill> {
        if let SourceKind::Stream(stream) = &self.body { Some(&stream.copy) } else { None }
    }

    /// Returns the stream of a source that is read in order, unless the stream has ended.
    pub fn live_stream(&self) -> Option<&Mutex<Stream>> {
        let stream = match &self.body {
            SourceKind::Stream(stream) => &stream.rest,
            SourceKind::Encoded(_, encoded) => &encoded.stream,
            SourceKind::File(_) | SourceKind::Tally(_) => return None,
        };
        Some(stream).filter(|stream| !stream.lock().has_ended())
    }
}

impl StreamSource for Source {
    fn info(&self) -> &SourceInfo {
        &self.info
    }

    fn open(&self) -> Result<ByteStream> {
        match (&self.body, &self.info.name) {
            (SourceKind::Encoded(file, encoded), name) => encoded.open(file, name),
            (_, name @ InputName::Path(path)) => {
                let file = File::open(path).map_err(|cause| name.unreadable(cause))?;
                file.deepen_pipe();
                Ok(Box::new(file))
            }
            _ => unreachable!("a stream with no path comes with its reader"),
        }
    }

    fn open_with_helpers(&self, layout: &InputLayout) -> Result<Option<Peeked>> {
        let Some(EncodedFile { helpers: Some(helpers), index, compression, .. }) = self.encoded()
        else {
            return Ok(None);
        };
        let Some(file) = self.open_packed(layout)? else { return Ok(None) };
        let origin = file.origin.clone();
        let decoder = ParallelDecoder::new(file, helpers, index.clone(), layout.progress.clone());
        Peeked::of_decoder(Box::new(decoder), vec![*compression], &origin).map(Some)
    }

    fn open_rows(&self, layout: &InputLayout) -> Result<Option<ByteStream>> {
        self.part().map(|part| part.open(layout)).transpose()
    }

    fn members(&self) -> Option<&MemberChoice> {
        if let EncodedContent::Members(choice) = self.encoded()?.content.as_deref()? {
            Some(choice)
        } else {
            None
        }
    }
}
