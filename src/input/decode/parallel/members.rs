//! Cuts a file into runs of whole members, such as gzip members or zstd frames.
//!
//! A segment ends at the first member that starts at least a stride after the segment does. The segmenter guesses that
//! place by a magic number, which compressed data may also hold by chance.

use std::io;
use std::sync::Arc;

use memchr::memmem;

use super::packed::PackedFile;
use super::segment::{Segment, Segmenter};
use crate::input::decode::codec::MEMBER_HEAD;

/// The bytes of text for each compressed byte that are assumed at first. A high guess makes short segments.
const FIRST_EXPANSION: f64 = 8.0;

pub struct MemberSegmenter {
    file: Arc<PackedFile>,
    next: NextMember,
    /// The bytes of text that a segment of small members should hold.
    wanted_text: usize,
    expansion: f64,
    /// How far a search goes. Helpers could decode too little of a longer member to matter.
    reach: u64,
}

#[derive(Clone, Copy)]
enum NextMember {
    At(u64),
    NotBefore(u64),
    Unknown,
}

impl MemberSegmenter {
    pub fn new(file: Arc<PackedFile>, wanted_text: usize, reach: usize) -> Self {
        let next = NextMember::At(file.range.start);
        Self { file, next, wanted_text, expansion: FIRST_EXPANSION, reach: reach as u64 }
    }

    /// Returns the offset of what looks like a member, and the memory that it needs.
    fn guess(&self, from: u64) -> Option<(u64, usize)> {
        let codec = self.file.codec;
        let finder = memmem::Finder::new(codec.magic());
        let find = |bytes: &[u8], offset| {
            finder.find_iter(bytes).find_map(|at| {
                let head =
                    bytes.get(at..at + MEMBER_HEAD).filter(|head| codec.starts_member(head))?;
                Some((offset + at as u64, codec.memory(head)))
            })
        };
        // The decoder reads the same bytes, so it is left to report an error.
        self.file.search(from..from + self.reach, MEMBER_HEAD, find).ok().flatten()
    }
}

impl Segmenter for MemberSegmenter {
    fn next(&mut self) -> io::Result<Option<Segment>> {
        let found = match std::mem::replace(&mut self.next, NextMember::Unknown) {
            NextMember::At(start) if start < self.file.range.end => Some((start, 0)),
            NextMember::NotBefore(from) => self.guess(from),
            _ => None,
        };
        let Some((start, memory)) = found else { return Ok(None) };
        let stride = ((self.wanted_text as f64 / self.expansion) as u64).max(1);
        self.next = NextMember::NotBefore(start + stride);
        let mut text = self.file.text_from(start);
        text.decoder.stride = stride;
        Ok(Some(Segment { guess: Some(start), ..Segment::new(text, memory.max(self.file.memory)) }))
    }

    fn correct(&mut self, offset: u64) {
        self.next = NextMember::At(offset);
    }

    fn note_expansion(&mut self, expansion: f64) {
        self.expansion = expansion.max(1.0);
    }

    fn keeps_members_whole(&self) -> bool {
        true
    }
}
