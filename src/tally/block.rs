//! A block of a tally: columns that are compressed one by one, since each has bytes of its own kind.

use std::io;
use std::ops::Range;

use zstd::bulk::Compressor;

use crate::agg::{Amount, Decimal, Measure, PositionedCount, SumState};
use crate::run::bytes::{MAX_VARINT, put_varint, take_varint};
use crate::sys::KIB;

/// The format's limit on the size of a block, stored or unpacked.
pub const LARGEST_BLOCK: usize = 1024 * KIB;
const LEVEL: i32 = 3;

/// The header of a block, which says how the unpacked bytes divide into columns.
#[derive(Clone, Copy, Default)]
pub struct TallyBlockHeader {
    /// The number of compressed bytes after the header.
    pub packed: usize,
    /// The number of entries, which is 0 in a block that only continues the previous key.
    pub entries: usize,
    /// The sizes in bytes of the three columns of varints: shared lengths, rest lengths and counts.
    varints: [usize; 3],
    /// The number of bytes in each position.
    width: usize,
}

impl TallyBlockHeader {
    pub const SIZE: usize = 28;

    fn encode(self) -> Vec<u8> {
        let [shared, rest, counts] = self.varints;
        let fields = [0, self.packed, self.entries, shared, rest, counts, self.width];
        fields.map(|field| (field as u32).to_le_bytes()).concat()
    }

    pub fn decode(bytes: [u8; Self::SIZE]) -> Self {
        let [_, packed, entries, shared, rest, counts, width] =
            bytemuck::cast::<_, [u32; 7]>(bytes).map(|field| u32::from_le(field) as usize);
        Self { packed, entries, varints: [shared, rest, counts], width }
    }
}

/// The unread part of each column of an unpacked block.
#[derive(Default)]
pub struct BlockColumns {
    varints: [Range<usize>; 3],
    /// The range of the positions' lowest bytes. Each higher byte of a position lies `entries` further on.
    positions: Range<usize>,
    entries: usize,
    width: usize,
    pub suffixes: Range<usize>,
}

impl BlockColumns {
    pub fn new(header: TallyBlockHeader, length: usize) -> Option<Self> {
        let TallyBlockHeader { entries, varints, width, .. } = header;
        if width > 8 || varints.iter().chain([&entries]).any(|&size| size > length) {
            return None;
        }
        let mut end = 0;
        let varints = varints.map(|size| {
            end += size;
            end - size..end
        });
        let suffixes = end + width * entries..length;
        let columns = Self { varints, positions: end..end + entries, entries, width, suffixes };
        (columns.suffixes.start <= length).then_some(columns)
    }

    pub fn has_entry(&self) -> bool {
        !self.positions.is_empty()
    }

    pub fn is_used_up(&self) -> bool {
        self.varints.iter().chain([&self.positions, &self.suffixes]).all(Range::is_empty)
    }

    /// Decodes the next entry's shared length, rest length and value.
    #[inline(always)]
    pub fn take(&mut self, content: &[u8], has_sums: bool) -> Option<(u64, u64, SumState)> {
        let mut take = |index: usize| {
            let column = &mut self.varints[index];
            take_varint(&content[..column.end], &mut column.start)
        };
        let (shared, rest, count) = (take(0)?, take(1)?, take(2)?);
        let counts = &mut self.varints[2];
        let sum = match has_sums {
            true => Decimal::decode(&content[..counts.end], &mut counts.start)?,
            false => Decimal::default(),
        };
        let lowest = self.positions.next()?;
        let byte = |plane| u64::from(content[lowest + plane * self.entries]) << (8 * plane);
        let seen = PositionedCount { count, first: (0..self.width).map(byte).sum() };
        Some((shared, rest, SumState { seen, sum }))
    }
}

pub struct BlockBuilder {
    capacity: usize,
    varints: [Vec<u8>; 3],
    positions: Vec<u64>,
    suffixes: Vec<u8>,
}

impl BlockBuilder {
    pub fn new(capacity: usize) -> Self {
        let (varints, positions, suffixes) = Default::default();
        Self { capacity, varints, positions, suffixes }
    }

    fn size(&self) -> usize {
        let varints: usize = self.varints.iter().map(Vec::len).sum();
        varints + size_of_val(&self.positions[..]) + self.suffixes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.size() == 0
    }

    /// Whether the block should take no more entries. Some space is still free, so only a long key needs a second block.
    pub fn is_full(&self) -> bool {
        self.size() + 4 * MAX_VARINT + self.capacity / 32 > self.capacity
    }

    /// Adds an entry, and returns how many bytes of `rest` fitted.
    #[inline]
    pub fn push(&mut self, shared: usize, rest: &[u8], value: impl Measure, first: u64) -> usize {
        let mut put = |column: usize, number| {
            let (column, mut bytes, mut length) = (&mut self.varints[column], [0; MAX_VARINT], 0);
            put_varint(&mut bytes, &mut length, number);
            let end = column.len() + length;
            column.extend_from_slice(&bytes);
            column.truncate(end);
        };
        put(0, shared as u64);
        put(1, rest.len() as u64);
        put(2, value.seen().count);
        if let Amount::Sum(sum) = value.amount() {
            sum.varints().into_iter().for_each(|number| put(2, number));
        }
        self.positions.push(first);
        self.go_on(rest)
    }

    /// Adds more of the last key, and returns how many bytes of `rest` fitted.
    #[inline]
    pub fn go_on(&mut self, rest: &[u8]) -> usize {
        let fitting = rest.len().min(self.capacity.saturating_sub(self.size()));
        self.suffixes.extend_from_slice(&rest[..fitting]);
        fitting
    }

    /// Compresses the content into `block`, empties the builder and returns the unpacked size. The caller seals `block`.
    pub fn pack(
        &mut self,
        compressor: &mut BlockCompressor,
        block: &mut Vec<u8>,
    ) -> io::Result<usize> {
        let highest = self.positions.iter().max().map_or(0, |&highest| highest);
        let width = (u64::BITS - highest.leading_zeros()).div_ceil(8) as usize;
        let (entries, varints) = (self.positions.len(), self.varints.each_ref().map(Vec::len));
        let unpacked = self.size() - (8 - width) * entries;

        block.clear();
        block.resize(TallyBlockHeader::SIZE, 0);
        self.varints.iter().try_for_each(|column| compressor.append(column, block))?;
        for plane in 0..width {
            let byte = |position: &u64| (position >> (8 * plane)) as u8;
            compressor.append(&self.positions.iter().map(byte).collect::<Vec<_>>(), block)?;
        }
        compressor.append(&self.suffixes, block)?;
        let header = TallyBlockHeader {
            packed: block.len() - TallyBlockHeader::SIZE,
            entries,
            varints,
            width,
        };
        block[..TallyBlockHeader::SIZE].copy_from_slice(&header.encode());

        self.varints.iter_mut().for_each(Vec::clear);
        self.positions.clear();
        self.suffixes.clear();
        Ok(unpacked)
    }
}

pub struct BlockCompressor(Compressor<'static>);

impl BlockCompressor {
    pub fn new() -> io::Result<Self> {
        Compressor::new(LEVEL).map(Self)
    }

    fn append(&mut self, column: &[u8], block: &mut Vec<u8>) -> io::Result<()> {
        if !column.is_empty() {
            let start = block.len();
            block.reserve_exact(zstd::compress_bound(column.len()));
            let mut end = io::Cursor::new(block);
            end.set_position(start as u64);
            self.0.compress_to_buffer(column, &mut end)?;
        }
        Ok(())
    }
}
