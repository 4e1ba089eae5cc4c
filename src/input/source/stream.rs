//! Blocks of an input that can be read only in order: a pipe, a device, a file that is decoded.
//!
//! A block ends with its last whole record, and the rest is carried to the next. A stream that turns
//! out to be a tally is copied to temporary space, since a tally is read at any offset.

use std::ops::Range;
use std::sync::Arc;

use super::buffer::Buffer;
use crate::context::Context;
use crate::error::Result;
use crate::format::Framing;
use crate::input::archive::member::MemberChoice;
use crate::input::archive::stream::MemberStream;
use crate::input::decode::budget::Compression;
use crate::input::decode::decoder::DecoderOrigin;
use crate::input::decode::encoding::Peeked;
use crate::input::header::spec::Print;
use crate::input::info::{SourceInfo, StreamedMember};
use crate::input::layout::InputLayout;
use crate::input::name::InputName;
use crate::input::overlong::OverlongRecord;
use crate::input::read::{ByteStream, copy_to_spill, read_some};
use crate::sys::simd::cpu::CACHE_LINE;
use crate::tally::{self, TallyFile};

/// The source that a stream belongs to. Each call passes the source in, so that the stream need not hold a copy.
pub trait StreamSource {
    fn info(&self) -> &SourceInfo;

    /// Opens the bytes of a stream that has no reader yet.
    fn open(&self) -> Result<ByteStream>;

    /// Opens the decompressed bytes in place of [`Self::open`], if other threads may help to decode them.
    fn open_with_helpers(&self, layout: &InputLayout) -> Result<Option<Peeked>>;

    /// Opens the text in place of either, if the source is a part of a Parquet file.
    fn open_rows(&self, layout: &InputLayout) -> Result<Option<ByteStream>>;

    /// Returns the members to read, if the source is an archive.
    fn members(&self) -> Option<&MemberChoice>;
}

/// The state of reading one input in order. It is small until it is opened, since a job may list ten thousand inputs.
pub struct Stream {
    state: StreamState,
    pub compression: Compression,
    /// The number of bytes of text that an earlier pass has used up, which this stream skips.
    used: u64,
    /// The number of bytes of text that have been skipped or given out in blocks.
    bytes: u64,
}

enum StreamState {
    /// A path is not opened until the first read, since opening a named pipe waits for its writer.
    Fresh(Option<Box<ByteStream>>),
    Peeked(Box<Peeked>),
    Reading(Box<OpenText>),
    /// The stream is an archive, whose next member is not open yet.
    BetweenMembers(Box<MemberStream>),
    /// The stream held a tally instead of text, and the tally is now in temporary space.
    Tally(Arc<TallyFile>),
    Ended,
}

struct OpenText {
    /// The reader of the text. It is `None` after the end of the input, when `carried` may still hold a last record.
    reader: Option<ByteStream>,
    /// The start of the record that the last block could not finish. It is shorter than a block.
    carried: Vec<u8>,
    /// The number of lines in the header and in the blocks so far.
    lines: u64,
    /// The archive, if the text is that of a member.
    members: Option<Box<MemberStream>>,
}

/// How soon a block of a stream is given out.
#[derive(Clone, Copy, PartialEq)]
pub enum Latency {
    WhenFull,
    /// A block is given out as soon as it has a whole record, since the next record may be long in coming.
    Promptly,
}

impl Stream {
    /// Creates an unread stream. If `reader` is `None`, the stream's source opens a reader at the first read.
    pub fn new(reader: Option<ByteStream>, compression: Compression) -> Self {
        Self { state: StreamState::Fresh(reader.map(Box::new)), compression, used: 0, bytes: 0 }
    }

    /// Creates the stream of an encoded file, which skips the first `used` bytes of text.
    pub fn of_file(compression: Compression, used: u64) -> Self {
        Self { used, ..Self::new(None, compression) }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state, StreamState::Tally(_) | StreamState::Ended)
    }

    pub fn tally(&self) -> Option<Arc<TallyFile>> {
        if let StreamState::Tally(tally) = &self.state { Some(tally.clone()) } else { None }
    }

    /// Ends the stream without reading it. All of its text must be known to be used up.
    pub fn end_unread(&mut self) {
        (self.state, self.bytes) = (StreamState::Ended, self.used);
    }

    /// Closes the stream of an encoded file if no block has been read, so that the next read opens it anew.
    pub fn close_if_unused(&mut self) {
        if self.bytes == 0 && !self.has_ended() {
            self.state = StreamState::Fresh(None);
        }
    }

    /// Returns the number of bytes of text that have been skipped or given out.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Returns the member of an archive that the last block came from.
    pub fn member(&self) -> Option<Arc<StreamedMember>> {
        match &self.state {
            StreamState::Reading(text) => text.members.as_ref()?.member.clone(),
            StreamState::BetweenMembers(members) => members.member.clone(),
            _ => None,
        }
    }

    pub fn is_between_members(&self) -> bool {
        matches!(self.state, StreamState::BetweenMembers(_))
    }

    /// Returns the first bytes and the rest of a stream of which no more has been read.
    pub fn peeked(&mut self) -> Option<&mut Peeked> {
        if let StreamState::Peeked(peeked) = &mut self.state { Some(peeked) } else { None }
    }

    /// Estimates the memory that the stream's decoder holds now.
    pub fn decoder_memory(&self) -> usize {
        match &self.state {
            StreamState::Reading(text)
                if text.reader.is_some() && self.compression.is_leased_at_once() =>
            {
                self.compression.memory()
            }
            _ => 0,
        }
    }

    /// Reads whole records. Returns their range in `buffer`, and the number of bytes of text before them.
    pub fn read_block(
        &mut self,
        context: &Context,
        layout: &InputLayout,
        framing: Framing,
        source: &dyn StreamSource,
        pace: Latency,
        buffer: &mut Buffer,
    ) -> Result<(Range<usize>, u64)> {
        let block_size = context.tuning.block_size;
        self.open(layout, source, &mut |_| Ok(()))?;
        while self.bytes < self.used {
            let StreamState::Reading(text) = &mut self.state else {
                return Err(source.info().name.changed());
            };
            let scratch = &mut buffer[..(self.used - self.bytes).min(block_size as u64) as usize];
            let filled = text.fill(context, &source.info().name, Latency::WhenFull, scratch)?;
            text.lines += framing.count_lines(&scratch[..filled]);
            self.bytes += filled as u64;
            if filled < scratch.len() {
                self.state =
                    text.members.take().map_or(StreamState::Ended, StreamState::BetweenMembers);
                self.open(layout, source, &mut |_| Ok(()))?;
            }
        }
        let member = self.member();
        let info = member.as_ref().map_or(source.info(), |member| &member.info);
        let StreamState::Reading(text) = &mut self.state else { return Ok((0..0, self.bytes)) };
        let (name, framing) = (&info.name, info.header().framing(framing));
        let overlong = OverlongRecord { name, line: text.lines + 1, framing };
        let first = (self.bytes % CACHE_LINE as u64) as usize;
        let (mut filled, mut cutter) = (first + text.carried.len(), framing.cutter());
        buffer[first..filled].copy_from_slice(&text.carried);
        cutter.last_end(&std::mem::take(&mut text.carried));
        let end = loop {
            buffer.reserve(filled, block_size)?;
            let searched = filled;
            filled += text.fill(context, name, pace, &mut buffer[filled..][..block_size])?;
            match cutter.first_end(&buffer[searched..filled]).map(|at| searched + at + 1) {
                Some(end) if end - 1 - first > context.record_limit => {
                    return Err(overlong.refuse(context, (end - 1 - first) as u64));
                }
                Some(end) => {
                    break end + cutter.last_end(&buffer[end..filled]).map_or(0, |at| at + 1);
                }
                None if filled - first > context.record_limit => {
                    let read = |scratch: &mut [u8]| text.fill(context, name, pace, scratch);
                    let length = (filled - first) as u64;
                    return Err(overlong.measure(
                        context,
                        length,
                        cutter,
                        &mut buffer[..block_size],
                        read,
                    ));
                }
                None if text.reader.is_some() => {}
                None if filled == first => break first,
                None if cutter.is_within_quotes() => return Err(overlong.refuse_open_quote()),
                None => {
                    buffer[filled] = framing.terminator;
                    filled += 1;
                    break filled;
                }
            }
        };
        text.carried = buffer[end..filled].to_vec();
        text.lines += framing.count_lines(&buffer[first..end]);
        if text.reader.is_none() && text.carried.is_empty() {
            self.state =
                text.members.take().map_or(StreamState::Ended, StreamState::BetweenMembers);
        }
        let before = self.bytes;
        self.bytes += (end - first) as u64;
        Ok((first..end, before))
    }

    /// Advances to the first record and gives the header to `print`, unless the stream is already open.
    pub fn open(
        &mut self,
        layout: &InputLayout,
        source: &dyn StreamSource,
        print: Print,
    ) -> Result<()> {
        if let StreamState::Fresh(None) = self.state {
            if let Some(rows) = source.open_rows(layout)? {
                self.state =
                    StreamState::Reading(OpenText::new(rows, source.info().header().lines));
            } else if let Some(peeked) = source.open_with_helpers(layout)? {
                self.state = StreamState::Peeked(Box::new(peeked));
            }
        }
        self.peek(&layout.context, source)?;
        let info = source.info();
        self.state =
            match (std::mem::replace(&mut self.state, StreamState::Ended), source.members()) {
                (StreamState::Peeked(peeked), None) => {
                    let records =
                        layout.take_header(info, peeked.into_text(layout, info)?, print)?;
                    StreamState::Reading(OpenText::new(records, info.header().lines))
                }
                (StreamState::Peeked(peeked), Some(choice)) => {
                    let bytes = peeked.decompress(&DecoderOrigin::new(layout, info))?.into_reader();
                    self.open_member(
                        Box::new(MemberStream::new(bytes, info, choice.clone())),
                        layout,
                        info,
                        print,
                    )?
                }
                (StreamState::BetweenMembers(members), _) => {
                    self.open_member(members, layout, info, print)?
                }
                (other, _) => other,
            };
        Ok(())
    }

    fn open_member(
        &self,
        mut members: Box<MemberStream>,
        layout: &InputLayout,
        archive: &SourceInfo,
        print: Print,
    ) -> Result<StreamState> {
        let Some(records) = members.open_next(layout, archive, self.bytes, print)? else {
            return Ok(StreamState::Ended);
        };
        let mut text =
            OpenText::new(records, members.member.as_ref().map_or(0, |it| it.info.header().lines));
        text.members = Some(members);
        Ok(StreamState::Reading(text))
    }

    /// Returns a reader of the text after the header, for a caller that reads no blocks from this stream. Of an
    /// archive, each call returns the next member.
    pub fn take_text(
        &mut self,
        layout: &InputLayout,
        source: &dyn StreamSource,
    ) -> Result<ByteStream> {
        self.open(layout, source, &mut |_| Ok(()))?;
        let StreamState::Reading(text) = std::mem::replace(&mut self.state, StreamState::Ended)
        else {
            return Ok(Box::new(std::io::empty()));
        };
        self.state = text.members.map_or(StreamState::Ended, StreamState::BetweenMembers);
        Ok(text.reader.expect("no block has been read"))
    }

    /// Reads the first bytes of the stream. If they start a tally, copies the whole stream to temporary space.
    pub fn peek(&mut self, context: &Context, source: &dyn StreamSource) -> Result<()> {
        let StreamState::Fresh(reader) = &mut self.state else { return Ok(()) };
        let reader = reader.take().map_or_else(|| source.open(), |reader| Ok(*reader))?;
        let (name, peeked) = (&source.info().name, Peeked::new(reader, &source.info().name)?);
        if let Compression::Unknown = self.compression {
            self.compression = Compression::of(&peeked.head);
        }
        if !source.info().detects.tallies || !tally::resembles_a_start(&peeked.head) {
            self.state = StreamState::Peeked(Box::new(peeked));
            return Ok(());
        }
        let copy = copy_to_spill(context, name, peeked.into_reader())?;
        let length = copy.length();
        let read = move |buffer: &mut [u8], offset| copy.read_at(buffer, offset);
        self.state = StreamState::Tally(TallyFile::open(name, name.path(), length, read)?);
        Ok(())
    }
}

impl OpenText {
    fn new(reader: ByteStream, lines: u64) -> Box<Self> {
        Box::new(Self { reader: Some(reader), carried: Vec::new(), lines, members: None })
    }

    /// Reads until `buffer` is full or the stream ends. With [`Latency::Promptly`], returns as soon as it has a byte.
    fn fill(
        &mut self,
        context: &Context,
        name: &InputName,
        pace: Latency,
        buffer: &mut [u8],
    ) -> Result<usize> {
        let (enough, mut filled) = (if pace == Latency::Promptly { 1 } else { buffer.len() }, 0);
        while filled < enough
            && let Some(reader) = &mut self.reader
        {
            context.monitor.proceed()?;
            match read_some(reader, &mut buffer[filled..], name)? {
                0 => self.reader = None,
                read => filled += read,
            }
        }
        context.monitor.note_read(filled);
        Ok(filled)
    }
}
