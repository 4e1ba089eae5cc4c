//! The header and the footer of a tally.

use crate::run::bytes::{is_sealed, seal};
use crate::sys::MIB;

/// The first bytes of a tally. Neither this mark nor [`END_MARK`] is valid UTF-8 or has a line ending, so no text holds
/// them and no conversion hides them.
pub const START_MARK: [u8; 8] = *b"\xf7LMT\0\xfa\x1a\x91";
pub const END_MARK: [u8; 8] = *b"\x91\x1a\xfa\0TML\xf7";
/// The format that adds fine sums. A tally without any is written in format 1, which every release reads.
pub const FINE_VERSION: u32 = 2;
pub const LATEST_VERSION: u32 = FINE_VERSION;

pub const VERSION_OFFSET: u64 = 8;
pub const OPTIONS_OFFSET: u64 = 16;
/// The length of the header up to the first option.
pub const FIXED_HEADER: usize = 24;
pub const LONGEST_OPTIONS: usize = MIB / 4;

/// Whether an input that starts with `head`, or consists only of `head`, is a tally. The match is loose, because a
/// tally whose start mark is cut short or damaged must not be counted as text.
pub fn resembles_a_start(head: &[u8]) -> bool {
    match head.first_chunk::<8>() {
        Some(mark) => mark.iter().zip(START_MARK).filter(|(a, b)| *a != b).count() <= 2,
        None => !head.is_empty() && START_MARK.starts_with(head),
    }
}

pub fn encode_header(version: u32, options: &[String]) -> Vec<u8> {
    let mut header = [START_MARK.as_slice(), &[0; 4], &version.to_le_bytes(), &[0; 8]].concat();
    for option in options {
        header.extend((option.len() as u32).to_le_bytes());
        header.extend(option.as_bytes());
    }
    let length = (header.len() - FIXED_HEADER) as u32;
    header[FIXED_HEADER - 4..FIXED_HEADER].copy_from_slice(&length.to_le_bytes());
    seal(&mut header[VERSION_OFFSET as usize..OPTIONS_OFFSET as usize], VERSION_OFFSET);
    seal(&mut header[OPTIONS_OFFSET as usize..], OPTIONS_OFFSET);
    header
}

/// Decodes the options from `record`, which is the header from [`OPTIONS_OFFSET`] to its end.
pub fn decode_options(record: &[u8]) -> Option<Vec<String>> {
    let mut rest = record.get(8..).filter(|_| is_sealed(record, OPTIONS_OFFSET))?;
    let mut options = Vec::new();
    while !rest.is_empty() {
        let length = u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?);
        options.push(str::from_utf8(rest.split_off(..length as usize)?).ok()?.into());
    }
    Some(options)
}

/// Statistics over all the entries of a tally.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TallyStats {
    pub records: u64,
    pub distinct: u64,
    /// The number of keys that occur exactly once.
    pub once: u64,
    pub key_bytes: u64,
    pub longest_key: u64,
}

impl TallyStats {
    #[inline]
    pub fn add(&mut self, key: &[u8], count: u64) {
        self.records = self.records.saturating_add(count);
        self.distinct += 1;
        self.once += u64::from(count == 1);
        self.key_bytes += key.len() as u64;
        self.longest_key = self.longest_key.max(key.len() as u64);
    }
}

#[derive(Clone, Copy)]
pub struct TallyFooter {
    /// An upper bound on the size of every block, stored or unpacked.
    pub largest_block: u32,
    pub fences: u64,
    /// The exclusive upper bound on the positions.
    pub span: u64,
    pub summary: TallyStats,
}

impl TallyFooter {
    pub const SIZE: usize = 72;

    pub fn encode(self, offset: u64) -> Vec<u8> {
        let TallyStats { records, distinct, once, key_bytes, longest_key } = self.summary;
        let first = u64::from(self.largest_block) << 32;
        let fields =
            [first, self.fences, self.span, records, distinct, once, key_bytes, longest_key];
        let mut bytes = fields.map(u64::to_le_bytes).concat();
        seal(&mut bytes, offset);
        bytes.extend(END_MARK);
        bytes
    }

    /// Decodes the footer that lies at `offset`, if its checksum holds. The caller checks the end mark.
    pub fn decode(bytes: &[u8], offset: u64) -> Option<Self> {
        let sealed = bytes.first_chunk::<64>().filter(|sealed| is_sealed(*sealed, offset))?;
        let [first, fences, span, records, distinct, once, key_bytes, longest_key] =
            bytemuck::cast::<_, [u64; 8]>(*sealed).map(u64::from_le);
        let summary = TallyStats { records, distinct, once, key_bytes, longest_key };
        Some(Self { largest_block: (first >> 32) as u32, fences, span, summary })
    }
}
