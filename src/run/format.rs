//! The bytes of a run. Fixed-width numbers are little-endian; varints are LEB128.
//!
//! ```text
//! run    = block* footer
//! block  = checksum:u32  length:u32  kind:u8  payload[length]     at most 64 KiB in all
//! entry  = shared:varint  rest:varint  value  key[shared..]       in ascending order of key
//! footer = blocks_length:u64  entries:u64  longest_key:u64  version:u32  "LMRN"  checksum:u32
//! ```
//!
//! A block's checksum is the CRC-32C of the rest of the block; the footer's, of the rest of the
//! footer. A block of kind 0 holds entries. Its first entry shares nothing with the key before, so
//! reading can start at any such block. A key too long for a block starts a new one and goes on in
//! blocks of kind 1, so buffers stay small whatever the keys are.
//!
//! The footer gives the run's own length, so runs that lie end to end need no directory.

use crate::error::{Error, ErrorKind};
use crate::system::KIB;

pub const BLOCK_SIZE: usize = 64 * KIB;
pub const BLOCK_HEADER: usize = 9;
pub const MAX_VARINT: usize = 10;

const VERSION: u32 = 1;
const MAGIC: [u8; 4] = *b"LMRN";

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum BlockKind {
    Entries = 0,
    RestOfKey = 1,
}

/// Fills in the header, for which `block` has left room.
pub fn seal_block(block: &mut [u8], kind: BlockKind) {
    let length = (block.len() - BLOCK_HEADER) as u32;
    block[4..8].copy_from_slice(&length.to_le_bytes());
    block[8] = kind as u8;
    let checksum = crc32c::crc32c(&block[4..]);
    block[..4].copy_from_slice(&checksum.to_le_bytes());
}

/// The whole length of the block that `bytes` starts with, if it is sound and of this `kind`.
pub fn check_block(bytes: &[u8], kind: BlockKind) -> Option<usize> {
    let (checksum, checked) = bytes.split_first_chunk()?;
    let end = BLOCK_HEADER + u32::from_le_bytes(*checked.first_chunk()?) as usize;
    let sound = crc32c::crc32c(bytes.get(4..end)?) == u32::from_le_bytes(*checksum);
    (sound && bytes[8] == kind as u8).then_some(end)
}

#[derive(Clone, Copy, Default)]
pub struct Footer {
    pub blocks_length: u64,
    pub entries: u64,
    pub longest_key: u64,
}

impl Footer {
    pub const SIZE: usize = 36;

    pub fn encode(self) -> Vec<u8> {
        let mut bytes =
            [self.blocks_length, self.entries, self.longest_key].map(u64::to_le_bytes).concat();
        bytes.extend(VERSION.to_le_bytes());
        bytes.extend(MAGIC);
        bytes.extend(crc32c::crc32c(&bytes).to_le_bytes());
        bytes
    }

    pub fn decode(bytes: &[u8; Self::SIZE]) -> Option<Self> {
        let field = |index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
        let footer = Self { blocks_length: field(0), entries: field(1), longest_key: field(2) };
        (footer.encode() == bytes).then_some(footer)
    }
}

#[inline]
pub fn put_varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
pub fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

pub fn damaged() -> Error {
    let message =
        "a temporary file came back damaged; check the disk, or choose another with --temp-dir";
    Error::new(ErrorKind::Corrupt, message)
}
