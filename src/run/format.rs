//! The bytes of a run. Fixed-width numbers are little-endian; varints are LEB128.
//!
//! ```text
//! run    = block* fence* footer
//! block  = checksum:u32  end:u16  kind:u8  payload  padding      at most 16 KiB
//! entry  = head:u16  [shared:varint  rest:varint]  value  key[shared..]
//! head   = rest:8  shared:7  bit:1                               from the low end
//! footer = checksum:u32  padding  blocks_length  fences  entries  key_bytes  longest_key    all u64
//! ```
//!
//! Entries are in ascending order of key. If the head's `rest` is 255, the two varints follow, and
//! `shared` may be less than the key really shares with the one before. `bit` belongs to the value.
//!
//! A block of kind 0 holds entries and has a fence. Its first entry shares nothing, so reading can
//! start there. A key too long for a block starts a new one and goes on in blocks of kind 1, so
//! buffers stay small whatever the keys are. Every part is a multiple of a cache line.
//!
//! The footer gives the run's own length, so runs that lie end to end need no directory.

use super::bytes::{is_sealed, seal};
use super::index::{Fence, FenceStore};
use crate::error::{Error, Result};
use crate::store::spill::Spill;
use crate::sys::KIB;
use crate::sys::simd::cpu::CACHE_LINE;

pub const BLOCK_SIZE: usize = 16 * KIB;
pub const BLOCK_HEADER: usize = 7;

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum BlockKind {
    Entries = 0,
    RestOfKey = 1,
}

/// Finishes the block whose payload ends at `end`, and returns its whole length.
pub fn seal_block(block: &mut [u8], end: usize, kind: BlockKind, offset: u64) -> usize {
    let length = end.next_multiple_of(CACHE_LINE);
    block[end..length].fill(0);
    block[4..6].copy_from_slice(&(end as u16).to_le_bytes());
    block[6] = kind as u8;
    seal(&mut block[..length], offset);
    length
}

/// Returns the end of the payload of the block at the start of `bytes`, if the block is sound and of this `kind`.
pub fn check_block(bytes: &[u8], kind: BlockKind, offset: u64) -> Option<usize> {
    let [_, _, _, _, low, high, stored_kind] = *bytes.first_chunk()?;
    let end = usize::from(u16::from_le_bytes([low, high]));
    let is_sound = is_sealed(bytes.get(..end.next_multiple_of(CACHE_LINE))?, offset);
    (is_sound && stored_kind == kind as u8).then_some(end)
}

/// The two bytes that start an entry: `head` in the module's layout.
#[derive(Clone, Copy)]
pub struct EntryHead(pub u16);

impl EntryHead {
    pub const SIZE: usize = 2;
    pub const LONG: Self = Self(0xff);

    /// Packs both lengths into a head, or returns `None` if they need varints.
    #[inline(always)]
    pub fn short(shared: usize, rest: usize) -> Option<Self> {
        (shared < 0x80 && rest < 0xff).then_some(Self((shared << 8 | rest) as u16))
    }

    #[inline(always)]
    pub fn with_bit(self, bit: bool) -> Self {
        Self(self.0 | u16::from(bit) << 15)
    }

    #[inline(always)]
    pub fn bit(self) -> bool {
        self.0 >> 15 != 0
    }

    /// Returns `shared` and `rest`, or `None` if they follow as varints.
    #[inline(always)]
    pub fn lengths(self) -> Option<(usize, usize)> {
        let (shared, rest) = (usize::from(self.0 >> 8 & 0x7f), usize::from(self.0 & 0xff));
        (rest != 0xff).then_some((shared, rest))
    }
}

#[derive(Clone, Copy, Default)]
pub struct RunFooter {
    pub blocks_length: u64,
    pub fences: u64,
    pub entries: u64,
    pub key_bytes: u64,
    pub longest_key: u64,
}

impl RunFooter {
    pub const SIZE: usize = CACHE_LINE;

    pub fn encode(self) -> Vec<u8> {
        let Self { blocks_length, fences, entries, key_bytes, longest_key } = self;
        let fields = [0, 0, 0, blocks_length, fences, entries, key_bytes, longest_key];
        let mut bytes = fields.map(u64::to_le_bytes).concat();
        seal(&mut bytes, 0);
        bytes
    }

    pub fn decode(bytes: &[u8; Self::SIZE]) -> Option<Self> {
        let [.., blocks_length, fences, entries, key_bytes, longest_key] =
            bytemuck::cast::<_, [u64; 8]>(*bytes).map(u64::from_le);
        is_sealed(bytes, 0).then_some(Self {
            blocks_length,
            fences,
            entries,
            key_bytes,
            longest_key,
        })
    }

    /// Returns the length of the run without its footer.
    pub fn body_length(self) -> u64 {
        self.blocks_length + self.fences * Fence::SIZE as u64
    }
}

impl FenceStore for Spill {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        Spill::read_at(self, buffer, offset)
    }

    fn damaged(&self, _: u64) -> Error {
        Spill::damaged(self)
    }
}
