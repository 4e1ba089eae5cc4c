//! A file that is compressed or in UTF-16, or a part of a Parquet file. It is read in order like a pipe, but each pass
//! decodes it anew, so it needs no copy.

use std::io::{self, Read};
use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::file::SeekableFile;
use super::stream::Stream;
use crate::error::Result;
use crate::input::archive::member::MemberChoice;
use crate::input::decode::budget::Compression;
use crate::input::decode::parallel::helpers::Helpers;
use crate::input::decode::parallel::index::GzipIndex;
use crate::input::name::InputName;
use crate::input::parquet::part::ParquetPart;
use crate::input::projection::PartFacts;
use crate::input::read::ByteStream;

/// The number of bytes of text that a compressed byte is assumed to hold, until a sample measures it.
const USUAL_EXPANSION: f32 = 5.0;

/// What an encoded file holds, unless that is one text.
pub enum EncodedContent {
    Rows(ParquetPart),
    /// The file is a tar archive, of which these members are read.
    Members(MemberChoice),
}

/// The decoding state of a compressed or UTF-16 file. The struct is small, since a job may list ten thousand files.
pub struct EncodedFile {
    size: u64,
    pub compression: Compression,
    pub content: Option<Box<EncodedContent>>,
    pub stream: Mutex<Stream>,
    /// Records that start before this offset are used up.
    pub consumed: u64,
    /// The threads that may help to decode the file, while a pass lasts.
    pub helpers: Option<Arc<Helpers>>,
    /// The file's index, if it is worth having one.
    pub index: Option<GzipIndex>,
    /// One more than the length of the decoded text in bytes, once a pass has seen all of it.
    past_length: Option<NonZeroU64>,
    expansion: Mutex<f32>,
    /// The number of bytes read from all encoded files of the list since the last call of [`Self::take_progress`].
    pub progress: Arc<AtomicU64>,
}

impl EncodedFile {
    pub fn new(file: &SeekableFile, compression: Compression, progress: Arc<AtomicU64>) -> Self {
        let expansion =
            if matches!(compression, Compression::Plain) { 0.5 } else { USUAL_EXPANSION };
        Self {
            size: file.text.end - file.text.start,
            compression,
            content: None,
            stream: Mutex::new(Stream::of_file(compression, 0)),
            consumed: 0,
            helpers: None,
            index: None,
            past_length: None,
            expansion: Mutex::new(expansion),
            progress,
        }
    }

    pub fn part(&self) -> Option<&ParquetPart> {
        if let Some(EncodedContent::Rows(part)) = self.content.as_deref() {
            Some(part)
        } else {
            None
        }
    }

    pub fn part_mut(&mut self) -> Option<&mut ParquetPart> {
        if let Some(EncodedContent::Rows(part)) = self.content.as_deref_mut() {
            Some(part)
        } else {
            None
        }
    }

    /// Takes the sizes of a part from the columns that the job reads.
    pub fn describe(&mut self, facts: &PartFacts) {
        (self.size, self.compression) = (facts.stored_size, Compression::of_parts(facts.memory));
        self.stream = Mutex::new(Stream::of_file(self.compression, 0));
        self.note_expansion(facts.text_size as f64 / facts.stored_size as f64);
        if facts.text_size == 0 {
            self.past_length = NonZeroU64::new(1);
            self.stream.get_mut().end_unread();
        }
    }

    /// Opens the undecoded bytes of `file`, and counts each read as progress.
    pub fn open(&self, file: &SeekableFile, name: &InputName) -> Result<ByteStream> {
        let reader = file.reader_from(file.open(name)?, file.text.start);
        Ok(Box::new(Metered(reader, self.progress.clone())))
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn take_progress(&self) -> u64 {
        self.progress.swap(0, Relaxed)
    }

    /// Sets how many bytes of text there seem to be for each byte of the file.
    pub fn note_expansion(&self, expansion: f64) {
        *self.expansion.lock() = expansion as f32;
    }

    /// Returns the number of bytes of text that the next pass reads, if that is known.
    pub fn exactly_left(&self) -> Option<u64> {
        self.past_length.map(|past| past.get() - 1 - self.consumed)
    }

    /// Estimates the number of bytes of text that the next pass reads.
    pub fn about_left(&self) -> u64 {
        let expected = (self.size() as f64 * f64::from(*self.expansion.lock())) as u64;
        self.exactly_left().unwrap_or(expected.saturating_sub(self.consumed).max(expected / 8 + 1))
    }

    /// Lets `helpers` decode the file until it is rewound. A stream that has read only its header starts again.
    pub fn admit(&mut self, helpers: Arc<Helpers>) {
        self.helpers = Some(helpers);
        self.stream.get_mut().close_if_unused();
    }

    /// Prepares the file for the next pass, and returns whether the last pass got to the end.
    /// The text before `used` counts as used up, as far as the last pass read it.
    pub fn rewind(&mut self, used: u64) -> bool {
        let stream = self.stream.get_mut();
        let has_ended = stream.has_ended();
        self.consumed = self.consumed.max(used.min(stream.bytes()));
        self.past_length =
            self.past_length.or(NonZeroU64::new(stream.bytes() + 1).filter(|_| has_ended));
        if !has_ended || self.consumed < stream.bytes() {
            *stream = Stream::of_file(self.compression, self.consumed);
        }
        self.helpers = None;
        if self.exactly_left() == Some(0) {
            self.index = None;
        }
        has_ended
    }
}

struct Metered<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&read| _ = self.1.fetch_add(read as u64, Relaxed))
    }
}
