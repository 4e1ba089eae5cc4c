//! From a position back to its file and line. Lines are counted only here, as far as is needed.

use super::replay::Replay;
use super::source::Name;
use super::stored::Stored;
use crate::error::Result;
use crate::system::KIB;

const READ_SIZE: usize = 64 * KIB;

pub struct Locator {
    replay: Replay,
    source: usize,
    /// How much text of the source has been read, and the line, from 1, that this ends in.
    offset: u64,
    line: u64,
    buffer: Vec<u8>,
}

impl Locator {
    /// `replay` must have kept its streams.
    pub fn new(replay: Replay) -> Self {
        Self { replay, source: 0, offset: 0, line: 1, buffer: vec![0; READ_SIZE] }
    }

    /// The source, line and offset of a provisional position. Positions must ascend.
    pub fn locate(&mut self, position: u64) -> Result<(&Name, u64, u64)> {
        let Replay { context, framing, sources, .. } = &self.replay;
        while !sources[self.source].room.contains(&position) {
            (self.source, self.offset, self.line) = (self.source + 1, 0, 1);
        }
        let source = &sources[self.source];
        let (text, offset) = (source.stored(), position - source.room.start);
        let stored = Stored::open(context, source, *framing, text.end)?;
        while self.offset < offset {
            let piece = &mut self.buffer[..(offset - self.offset).min(READ_SIZE as u64) as usize];
            self.offset += stored.read(piece, text.start + self.offset)? as u64;
            self.line += framing.count_lines(piece);
            context.monitor.advance(piece.len())?;
        }
        Ok((&source.name, self.line, offset))
    }
}
