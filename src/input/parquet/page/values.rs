//! The values of a page in any encoding, given out as the plain encoding has them.

use parquet::basic::Type as PhysicalType;

use super::decompressed::PageBytes;
use super::delta::decode_deltas;
use super::header::{
    BYTE_STREAM_SPLIT, DELTA_BINARY_PACKED, DELTA_BYTE_ARRAY, DELTA_LENGTH_BYTE_ARRAY, PLAIN,
    PLAIN_DICTIONARY, PageHeader, PageKind, RLE, RLE_DICTIONARY,
};
use super::hybrid::HybridDecoder;
use crate::format::Record;
use crate::input::parquet::bytes::{ByteSource, GrowingBuffer, HeldBytes};
use crate::input::parquet::fault::{ParquetResult, damaged, unsupported};
use crate::input::parquet::leaf::Leaf;
use crate::sys::memory::budget::Budget;

const LENGTH: usize = size_of::<u32>();

enum ValueLayout {
    Plain,
    /// The values have been decoded all at once, and are held.
    Held,
    Codes(HybridDecoder),
    /// Each value is a Boolean in a hybrid of runs and bits.
    Flags(HybridDecoder),
    /// Each value is a bit. The field has those that are left of a byte, below a leading 1.
    Bits(u32),
    /// The lengths of the values are held, and their bytes follow each other in the page.
    Lengths,
    /// Each value starts with some bytes of the one before, which has this length.
    Prefixed(usize),
}

pub struct PageValues {
    pub page: PageBytes,
    layout: ValueLayout,
    /// The decoded values, or their lengths.
    held: HeldBytes,
    prefix_lengths: HeldBytes,
    /// The latest value, if that is not in the page as it is.
    value: GrowingBuffer,
}

impl PageValues {
    pub fn new(budget: &Budget, page: PageBytes) -> Self {
        let (held, prefix_lengths) = (HeldBytes::new(budget), HeldBytes::new(budget));
        let value = GrowingBuffer::new(budget, "value");
        Self { page, layout: ValueLayout::Plain, held, prefix_lengths, value }
    }

    /// Returns the memory that the encoding of a page needs.
    pub fn memory(header: &PageHeader, leaf: &Leaf) -> usize {
        match header.encoding {
            DELTA_BINARY_PACKED => header.entries * leaf.width.unwrap_or(0),
            DELTA_LENGTH_BYTE_ARRAY => header.entries * LENGTH,
            DELTA_BYTE_ARRAY => header.entries * 2 * LENGTH,
            BYTE_STREAM_SPLIT => header.size,
            _ => 0,
        }
    }

    /// Starts on the values, which are all that is left of the page.
    pub fn begin(&mut self, header: &PageHeader, leaf: &Leaf) -> ParquetResult<()> {
        let Self { page, held, .. } = self;
        self.layout = match (header.encoding, leaf.physical, leaf.width) {
            _ if page.remaining() == 0 => ValueLayout::Plain,
            (PLAIN_DICTIONARY | RLE_DICTIONARY, ..) if header.kind != PageKind::Dictionary => {
                ValueLayout::Codes(HybridDecoder::new(page.array::<1>()?[0])?)
            }
            (PLAIN | PLAIN_DICTIONARY, PhysicalType::BOOLEAN, _) => ValueLayout::Bits(1),
            (PLAIN | PLAIN_DICTIONARY, ..) => ValueLayout::Plain,
            (RLE, PhysicalType::BOOLEAN, _) => {
                page.take(LENGTH).and_then(|_| HybridDecoder::new(1)).map(ValueLayout::Flags)?
            }
            (DELTA_BINARY_PACKED, PhysicalType::INT32 | PhysicalType::INT64, Some(width)) => {
                decode_deltas(page, held, width, header.entries).map(|()| ValueLayout::Held)?
            }
            (DELTA_LENGTH_BYTE_ARRAY, _, None) => {
                decode_deltas(page, held, LENGTH, header.entries).map(|()| ValueLayout::Lengths)?
            }
            (
                DELTA_BYTE_ARRAY,
                PhysicalType::BYTE_ARRAY | PhysicalType::FIXED_LEN_BYTE_ARRAY,
                _,
            ) => {
                decode_deltas(page, &mut self.prefix_lengths, LENGTH, header.entries)?;
                decode_deltas(page, held, LENGTH, header.entries)
                    .map(|()| ValueLayout::Prefixed(0))?
            }
            (BYTE_STREAM_SPLIT, _, Some(width @ 1..)) => {
                join_streams(page, held, width).map(|()| ValueLayout::Held)?
            }
            (code, physical, _) => {
                return Err(unsupported(format_args!("encoding number {code} for {physical}")));
            }
        };
        Ok(())
    }

    /// Returns the page, if its values are in the plain encoding.
    pub fn plain_page(&mut self) -> Option<&mut PageBytes> {
        matches!(self.layout, ValueLayout::Plain).then_some(&mut self.page)
    }

    pub fn has_codes(&self) -> bool {
        matches!(self.layout, ValueLayout::Codes(_))
    }

    /// Fills `codes` with the next ones, in a page that [has codes](Self::has_codes).
    pub fn codes(&mut self, codes: &mut [u32]) -> ParquetResult<()> {
        let ValueLayout::Codes(decoder) = &mut self.layout else { unreachable!("it has codes") };
        decoder.read(&mut self.page, codes)
    }

    /// Returns how many values of `width` bytes lie end to end, which is at least one and at most `most`, and those.
    #[inline]
    pub fn several(&mut self, width: usize, most: usize) -> ParquetResult<(usize, Record<'_>)> {
        match self.layout {
            ValueLayout::Plain => Ok((most, self.page.take(most * width)?)),
            ValueLayout::Held => Ok((most, self.held.take(most * width)?)),
            _ => match self.next_rare()? {
                value if value.length == width => Ok((1, value)),
                _ => Err(damaged("a value is not of its column's length")),
            },
        }
    }

    /// Returns the next value of a column whose values differ in length.
    #[inline(always)]
    pub fn next(&mut self) -> ParquetResult<Record<'_>> {
        let length = match self.layout {
            ValueLayout::Plain => self.page.array()?,
            ValueLayout::Lengths => self.held.array()?,
            _ => return self.next_rare(),
        };
        take_value(&mut self.page, length)
    }

    #[inline(never)]
    fn next_rare(&mut self) -> ParquetResult<Record<'_>> {
        const BOOLEANS: [[u8; 16]; 2] = [[0; 16], [1; 16]];
        let boolean = |bit: u32| Ok(Record { padded: &BOOLEANS[bit as usize & 1], length: 1 });
        match &mut self.layout {
            ValueLayout::Bits(bits) => {
                if *bits == 1 {
                    *bits = 0x100 | u32::from(self.page.array::<1>()?[0]);
                }
                boolean(std::mem::replace(bits, *bits >> 1))
            }
            ValueLayout::Flags(decoder) => {
                let flag = &mut [0];
                decoder.read(&mut self.page, flag).and_then(|()| boolean(flag[0]))
            }
            ValueLayout::Prefixed(length) => {
                let kept = u32::from_le_bytes(self.prefix_lengths.array()?) as usize;
                let suffix = take_value(&mut self.page, self.held.array()?)?.bytes();
                if kept > *length {
                    return Err(damaged("a value repeats more than there was"));
                }
                *length = kept + suffix.len();
                self.value.reserve(*length, kept)?;
                self.value[kept..*length].copy_from_slice(suffix);
                Ok(Record { padded: &self.value, length: *length })
            }
            _ => Err(damaged("a page's encoding does not suit its column")),
        }
    }
}

#[inline(always)]
fn take_value(page: &mut PageBytes, length: [u8; LENGTH]) -> ParquetResult<Record<'_>> {
    match u32::from_le_bytes(length) as usize {
        length if length <= page.remaining() => page.take(length),
        _ => Err(damaged("a value is longer than its page")),
    }
}

/// Puts values together from a page that has all their first bytes, then all their second bytes, and so on.
fn join_streams(page: &mut PageBytes, plain: &mut HeldBytes, width: usize) -> ParquetResult<()> {
    let count = page.remaining() / width;
    let values = plain.reset(count * width)?;
    for offset in 0..width {
        let mut places = values.iter_mut().skip(offset).step_by(width);
        while places.len() > 0 {
            let length = page.ahead(1)?.length.clamp(1, places.len());
            page.take(length)?.bytes().iter().zip(&mut places).for_each(|(byte, to)| *to = *byte);
        }
    }
    Ok(())
}
