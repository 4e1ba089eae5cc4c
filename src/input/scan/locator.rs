//! Maps a position back to its file and line. Lines are counted on demand, and only as far as is needed.

use super::BlockScan;
use crate::error::Result;
use crate::input::name::InputName;
use crate::input::read::{ByteStream, read_some};
use crate::input::source::stored::SeekableText;
use crate::input::source::stream::Stream;
use crate::sys::KIB;

const READ_SIZE: usize = 64 * KIB;

pub struct Locator {
    scan: BlockScan,
    source: usize,
    /// The number of bytes of the current source's text that have been read.
    offset: u64,
    /// The number of the line that `offset` lies in, counted from 1 after the header.
    line: u64,
    buffer: Vec<u8>,
    /// The rest of a source that must be decoded.
    decoded: Option<ByteStream>,
}

impl Locator {
    /// Creates a locator over `scan`, which must have kept its streams.
    pub fn new(scan: BlockScan) -> Self {
        Self { scan, source: 0, offset: 0, line: 1, buffer: vec![0; READ_SIZE], decoded: None }
    }

    /// Returns the source's name, the line and the byte offset of a provisional position. Positions must ascend.
    pub fn locate(&mut self, position: u64) -> Result<(&InputName, u64, u64)> {
        let BlockScan { context, framing, layout, sources, .. } = &self.scan;
        while !sources[self.source].positions.contains(&position) {
            (self.source, self.offset, self.line, self.decoded) = (self.source + 1, 0, 1, None);
        }
        let source = &sources[self.source];
        let (text, offset) = (source.stored(), position - source.positions.start);
        let mut stored = None;
        match (source.encoded(), &self.decoded) {
            (Some(file), None) => {
                self.decoded =
                    Some(Stream::of_file(file.compression, 0).take_text(layout, source)?);
            }
            (Some(_), Some(_)) => {}
            (None, _) => stored = Some(SeekableText::open(context, source, *framing, text.end)?),
        }
        while self.offset < offset {
            let piece = &mut self.buffer[..(offset - self.offset).min(READ_SIZE as u64) as usize];
            let read = match (&stored, &mut self.decoded) {
                (Some(stored), _) => stored.read(piece, text.start + self.offset)?,
                (_, decoded) => {
                    read_some(decoded.as_mut().expect("it is open"), piece, &source.info.name)?
                }
            };
            if read == 0 {
                return Err(source.info.name.changed());
            }
            self.offset += read as u64;
            self.line += framing.count_lines(&piece[..read]);
            context.monitor.advance(read)?;
        }
        let header = source.header();
        Ok((&source.info.name, header.lines + self.line, header.bytes + offset))
    }
}
