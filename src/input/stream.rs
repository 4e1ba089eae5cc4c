//! Blocks of an input that can be read only once and in order: a pipe, a device, decoded UTF-16.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use super::Framing;
use super::buffer::Buffer;
use super::encoding::{self, Form, HEAD_LENGTH};
use super::heading::{Heading, Print};
use super::overlong::Overlong;
use super::source::Name;
use crate::error::Result;
use crate::system::KIB;
use crate::system::context::Context;
use crate::system::cpu::CACHE_LINE;
use crate::system::fs::File;
use crate::system::spill::Spill;
use crate::tally::{self, TallyFile};

pub struct Stream {
    /// `None` until the first read for a path, since opening a named pipe waits for its writer.
    reader: Option<Box<dyn Read + Send>>,
    state: State,
    /// The start of the record that the last block could not finish; shorter than a block. Before
    /// the first block, the bytes that were peeked at.
    carried: Vec<u8>,
    /// What the stream held in place of text, copied to temporary space.
    pub tally: Option<Arc<TallyFile>>,
    /// If the bytes are taken as they are, the header that comes before the records.
    pub heading: Option<Arc<Heading>>,
    /// What the blocks so far have held.
    lines: u64,
    bytes: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Fresh,
    Peeked,
    Reading,
    /// The reader is done with, but `carried` may still hold a last record.
    Drained,
}

/// When a block of a stream is given out.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    WhenFull,
    /// As soon as it has a whole record, since the next may be long in coming.
    Promptly,
}

impl Stream {
    /// With no `reader`, the stream is opened by its name.
    pub fn new(reader: Option<Box<dyn Read + Send>>) -> Self {
        let (state, carried) = (State::Fresh, Vec::new());
        Self { reader, state, carried, tally: None, heading: None, lines: 0, bytes: 0 }
    }

    pub fn has_ended(&self) -> bool {
        self.state == State::Drained && self.carried.is_empty()
    }

    /// The text that has been given out.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Reads whole records, and returns where in `buffer` they lie and how much text is before them.
    pub fn read_block(
        &mut self,
        context: &Context,
        name: &Name,
        framing: Framing,
        pace: Pace,
        buffer: &mut Buffer,
    ) -> Result<(Range<usize>, u64)> {
        self.peek(context, name)?;
        if self.state == State::Peeked {
            self.settle_encoding(name, framing)?;
        }
        let block_size = context.tuning.block_size;
        let overlong = Overlong { name, line: self.lines + 1, framing };
        let first = (self.bytes % CACHE_LINE as u64) as usize;
        let mut filled = first + self.carried.len();
        buffer[first..filled].copy_from_slice(&self.carried);
        self.carried.clear();
        let end = loop {
            buffer.reserve(filled, block_size)?;
            let searched = filled;
            filled += self.fill(context, name, pace, &mut buffer[filled..][..block_size])?;
            match framing.first_end(&buffer[searched..filled]).map(|at| searched + at) {
                Some(end) if end - first > context.record_limit => {
                    return Err(overlong.refuse(context, (end - first) as u64));
                }
                Some(end) => {
                    break end + 1 + framing.last_end(&buffer[end..filled]).unwrap_or(0);
                }
                None if filled - first > context.record_limit => {
                    let read = |scratch: &mut [u8]| self.fill(context, name, pace, scratch);
                    let known = (filled - first) as u64;
                    return Err(overlong.measure(context, known, &mut buffer[..block_size], read));
                }
                None if self.state == State::Reading => {}
                None if filled == first => break first,
                None => {
                    buffer[filled] = framing.terminator;
                    filled += 1;
                    break filled;
                }
            }
        };
        self.carried = buffer[end..filled].to_vec();
        self.lines += framing.count_lines(&buffer[first..end]);
        let before = self.bytes;
        self.bytes += (end - first) as u64;
        Ok((first..end, before))
    }

    /// Opens the stream if it is not yet, and gives its header to `print`. Returns whether that
    /// showed it to be empty.
    pub fn open(&mut self, name: &Name, print: Print) -> Result<bool> {
        if let (State::Fresh, None, Name::Path(path)) = (self.state, &self.reader, name) {
            let file = File::open(path).map_err(|cause| name.unreadable(cause))?;
            file.deepen_pipe();
            self.reader = Some(Box::new(file));
        }
        let Some(heading) = self.heading.take() else { return Ok(false) };
        let reader = self.reader.take().expect("the stream was just opened");
        let header = heading.take(name, reader, print)?;
        (self.reader, self.state, self.lines) = (Some(header.rest), State::Reading, header.lines);
        Ok(header.was_empty)
    }

    /// In place of its blocks: the bytes after the header, and how many lines that had.
    pub fn into_reader(mut self, name: &Name) -> Result<(Box<dyn Read + Send>, u64)> {
        self.open(name, &mut |_| Ok(()))?;
        Ok((self.reader.expect("no block has been read"), self.lines))
    }

    /// Reads the first bytes, and all the rest if they are a tally's.
    pub fn peek(&mut self, context: &Context, name: &Name) -> Result<()> {
        self.open(name, &mut |_| Ok(()))?;
        if self.state != State::Fresh {
            return Ok(());
        }
        let (mut head, mut filled) = (vec![0; HEAD_LENGTH], 0);
        while filled < HEAD_LENGTH
            && self.reader.is_some()
            && !encoding::is_plain_record(&head[..filled])
        {
            filled += self.fill(context, name, Pace::Promptly, &mut head[filled..])?;
        }
        head.truncate(filled);
        // A terminal would wait for its end of input a second time.
        self.reader.get_or_insert_with(|| Box::new(io::empty()));
        self.state = State::Peeked;
        if !tally::resembles_a_start(&head) {
            self.carried = head;
            return Ok(());
        }
        let (copy, mut buffer) = (Spill::new(&context.temp), vec![0; 64 * KIB]);
        copy.append(&head)?;
        while self.state != State::Drained {
            let filled = self.fill(context, name, Pace::WhenFull, &mut buffer)?;
            copy.append(&buffer[..filled])?;
        }
        let length = copy.length();
        self.tally = Some(TallyFile::open(name, length, move |buffer, offset| {
            copy.read_at(buffer, offset)
        })?);
        Ok(())
    }

    fn settle_encoding(&mut self, name: &Name, framing: Framing) -> Result<()> {
        let mut head = std::mem::take(&mut self.carried);
        let reader = self.reader.take().expect("a stream that was peeked at is open");
        self.reader = Some(match encoding::recognise(&head, framing, name)? {
            Form::Bytes { bom_length } => {
                Box::new(io::Cursor::new(head.split_off(bom_length)).chain(reader))
            }
            Form::Utf16 => encoding::decode_utf16(io::Cursor::new(head).chain(reader)),
        });
        self.state = State::Reading;
        Ok(())
    }

    /// Fills `buffer`, or promptly some of it, unless the stream ends first.
    fn fill(
        &mut self,
        context: &Context,
        name: &Name,
        pace: Pace,
        buffer: &mut [u8],
    ) -> Result<usize> {
        let (enough, mut filled) = (if pace == Pace::Promptly { 1 } else { buffer.len() }, 0);
        while filled < enough
            && let Some(reader) = &mut self.reader
        {
            context.monitor.proceed()?;
            match reader.read(&mut buffer[filled..]) {
                Ok(0) => (self.reader, self.state) = (None, State::Drained),
                Ok(read) => filled += read,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(name.unreadable(cause)),
            }
        }
        context.monitor.note_read(filled);
        Ok(filled)
    }
}
