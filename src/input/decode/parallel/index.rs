//! The index of a gzip file: places at which one pass has found that later passes can start to decode.
//!
//! It lies in temporary space as a sequence of entries, each followed by its window.

use std::io;
use std::sync::{Arc, OnceLock};

use bytemuck::{Pod, Zeroable};

use super::packed::PackedFile;
use super::segment::{Segment, Segmenter};
use crate::context::Context;
use crate::input::decode::inflate::{AccessPoint, Inflater};
use crate::store::checked_spill::CheckedSpill;

/// The place of a file's index, which is empty until a pass has read the whole file.
pub type GzipIndex = Arc<OnceLock<CheckedSpill>>;

/// The length and the checksum of a file's text up to some place.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct TextSoFar {
    pub length: u64,
    pub checksum: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct IndexEntry {
    /// The number of the bit in the file.
    bit: u64,
    text_length: u64,
    text_checksum: u32,
    /// The length of the window, which is 0 at the start of a member.
    window: u32,
}

pub struct GzipIndexWriter {
    index: GzipIndex,
    entries: CheckedSpill,
    spacing: u64,
    /// The length of the text before the last entry.
    latest: u64,
    has_windows: bool,
}

impl GzipIndexWriter {
    pub fn new(context: &Context, index: GzipIndex) -> Self {
        let (entries, spacing) =
            (CheckedSpill::new(&context.temp), context.tuning.segment_size as u64);
        Self { index, entries, spacing, latest: 0, has_windows: false }
    }

    pub fn is_due(&self, text: TextSoFar) -> bool {
        text.length - self.latest >= self.spacing
    }

    /// Adds a point within a member, or else the start of a member or the end of the file. The decoder has read up to
    /// `offset`. Returns `None` if the write fails, since a job can do without an index.
    pub fn add(mut self, text: TextSoFar, offset: u64, point: Option<AccessPoint>) -> Option<Self> {
        let (unused_bits, window) = point.map_or((0, Vec::new()), |it| (it.unused_bits, it.window));
        let entry = IndexEntry {
            bit: 8 * offset - unused_bits,
            text_length: text.length,
            text_checksum: text.checksum,
            window: window.len() as u32,
        };
        self.entries.append(&[bytemuck::bytes_of(&entry), &window].concat()).ok()?;
        self.has_windows |= !window.is_empty();
        Some(Self { latest: text.length, ..self })
    }

    /// Keeps the index, unless the file's members are short enough to be found without one.
    pub fn finish(self) {
        if self.has_windows {
            self.index.get_or_init(|| self.entries);
        }
    }
}

/// Cuts a file at the entries of its index.
pub struct IndexSegmenter {
    file: Arc<PackedFile>,
    index: GzipIndex,
    /// The entry at which the next segment starts.
    start: IndexEntry,
    /// The offset in the index of that entry's window.
    offset: u64,
}

impl IndexSegmenter {
    pub fn new(file: Arc<PackedFile>, index: GzipIndex) -> Self {
        let start = IndexEntry { bit: 8 * file.range.start, ..IndexEntry::zeroed() };
        Self { file, index, start, offset: 0 }
    }
}

impl Segmenter for IndexSegmenter {
    fn next(&mut self) -> io::Result<Option<Segment>> {
        let (file, entries) = (&self.file, self.index.get().expect("the index is complete"));
        if self.offset == entries.length() {
            return Ok(None);
        }
        let mut bytes = vec![0; self.start.window as usize + size_of::<IndexEntry>()];
        entries.read_at(&mut bytes, self.offset).map_err(io::Error::other)?;
        self.offset += bytes.len() as u64;
        let (window, end) = bytes.split_at(self.start.window as usize);
        let end: IndexEntry = bytemuck::pod_read_unaligned(end);
        let IndexEntry { bit, text_length, .. } = std::mem::replace(&mut self.start, end);
        let mut text = file.text_from(bit / 8 + u64::from(!window.is_empty()));
        if !window.is_empty() {
            let mut first_byte = [0];
            file.bytes.read_at(&mut first_byte, bit / 8)?;
            text.decoder.resume(Inflater::resume(window, first_byte[0], (bit % 8) as u8)?);
        }
        text.left = end.text_length - text_length;
        Ok(Some(Segment { checksum: Some(end.text_checksum), ..Segment::new(text, file.memory) }))
    }
}
