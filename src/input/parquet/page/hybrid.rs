//! The hybrid of runs and packed bits, in which levels and a dictionary's codes are written.

use crate::input::parquet::bytes::ByteSource;
use crate::input::parquet::fault::{ParquetResult, damaged};

/// Numbers are packed in groups of this many, so a group takes as many bytes as a number takes bits.
const GROUP: usize = 8;

#[derive(Default)]
pub struct HybridDecoder {
    bits: usize,
    /// How many more times `repeated` comes.
    repeats: usize,
    repeated: u32,
    /// How many groups are left of the packed ones.
    groups: usize,
    /// A group of which only some numbers were wanted, and the indices of the others.
    group: [u32; GROUP],
    unread: std::ops::Range<usize>,
}

impl HybridDecoder {
    pub fn new(bits: u8) -> ParquetResult<Self> {
        let decoder = Self { bits: bits.into(), ..Self::default() };
        if u32::from(bits) <= u32::BITS {
            Ok(decoder)
        } else {
            Err(damaged("its codes are too wide"))
        }
    }

    /// Passes over the next `count` numbers if they are known to be `number`, and returns whether it has.
    pub fn skip_run(&mut self, number: u32, count: usize) -> bool {
        let is_a_run = self.repeated == number && self.repeats >= count;
        self.repeats -= if is_a_run { count } else { 0 };
        is_a_run
    }

    /// Fills `numbers` with the next ones.
    pub fn read(
        &mut self,
        input: &mut impl ByteSource,
        mut numbers: &mut [u32],
    ) -> ParquetResult<()> {
        while !numbers.is_empty() {
            let count = if self.repeats > 0 {
                let count = self.repeats.min(numbers.len());
                numbers[..count].fill(self.repeated);
                self.repeats -= count;
                count
            } else if let Some(index) = self.unread.next() {
                numbers[0] = self.group[index];
                1
            } else if self.groups > 0 {
                self.unpack(input, numbers)?
            } else {
                self.begin_run(input).map(|()| 0)?
            };
            numbers = &mut numbers[count..];
        }
        Ok(())
    }

    fn begin_run(&mut self, input: &mut impl ByteSource) -> ParquetResult<()> {
        let header = input.varint()?;
        let count = u32::try_from(header >> 1).map_err(|_| damaged("a run is too long"))? as usize;
        if header & 1 == 1 {
            self.groups = count;
        } else {
            let bytes = input.take(self.bits.div_ceil(8))?.bytes().iter().rev();
            self.repeated = bytes.fold(0, |high, &byte| high << 8 | u32::from(byte));
            self.repeats = count;
        }
        Ok(())
    }

    /// Unpacks whole groups into `numbers` and returns how many numbers that gave, or else unpacks one group to keep.
    fn unpack(&mut self, input: &mut impl ByteSource, numbers: &mut [u32]) -> ParquetResult<usize> {
        let (bits, wanted) = (self.bits, self.groups.min(numbers.len() / GROUP));
        let there = input.ahead(wanted.max(1) * bits)?.length;
        let whole = there.checked_div(bits).unwrap_or(wanted).min(wanted);
        // Some writers leave out the unused end of the last group.
        let length = (whole.max(1) * bits).min(there);
        let target = match whole {
            0 => {
                self.unread = 0..(8 * length).checked_div(bits).unwrap_or(GROUP);
                &mut self.group[self.unread.clone()]
            }
            _ => &mut numbers[..whole * GROUP],
        };
        if target.is_empty() {
            return Err(damaged("a page has too few values"));
        }
        let (packed, mask) = (input.consume(length).padded, (1u64 << bits) - 1);
        for (index, number) in target.iter_mut().enumerate() {
            let word = packed[index * bits / 8..].first_chunk().expect("the input is padded");
            *number = (u64::from_le_bytes(*word) >> (index * bits % 8) & mask) as u32;
        }
        self.groups -= whole.max(1);
        Ok(whole * GROUP)
    }
}
