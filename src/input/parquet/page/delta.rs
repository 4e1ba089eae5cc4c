//! Integers that are written as packed differences.

use crate::input::parquet::bytes::{ByteSource, HeldBytes};
use crate::input::parquet::fault::{ParquetResult, damaged};

/// Writers use blocks of 128 to 2,048 numbers.
const LONGEST_BLOCK: u64 = 1 << 16;

/// Decodes the next sequence of `input` into `plain`, with the low `width` bytes of each number. It has at most `most`.
pub fn decode_deltas(
    input: &mut impl ByteSource,
    plain: &mut HeldBytes,
    width: usize,
    most: usize,
) -> ParquetResult<()> {
    let (block, miniblocks, count) = (input.varint()?, input.varint()?, input.varint()?);
    let mut number = input.zigzag()?;
    let each = block.checked_div(miniblocks).filter(|each| *each > 0 && each.is_multiple_of(8));
    let each = (each.filter(|_| block <= LONGEST_BLOCK && count <= most as u64))
        .ok_or_else(|| damaged("its differences have impossible sizes"))? as usize;
    let mut places = plain.reset(count as usize * width)?.chunks_exact_mut(width);
    let put = |place: &mut [u8], number: i64| match place.first_chunk_mut() {
        Some(wide) => *wide = number.to_le_bytes(),
        None => place.copy_from_slice(&(number as i32).to_le_bytes()),
    };
    places.next().into_iter().for_each(|place| put(place, number));
    let mut widths = Vec::new();
    while places.len() > 0 {
        let least = input.zigzag()?;
        input.take(miniblocks as usize)?.bytes().clone_into(&mut widths);
        for bits in widths.iter().map(|&bits| usize::from(bits)) {
            let wanted = each.min(places.len());
            if wanted == 0 {
                break;
            } else if bits > 64 {
                return Err(damaged("its differences are too wide"));
            }
            // Some writers leave out the unused end of the last miniblock.
            let length = input.ahead(each * bits / 8)?.length.min(each * bits / 8);
            let packed = input.take(length.max((wanted * bits).div_ceil(8)))?.padded;
            for (index, place) in places.by_ref().take(wanted).enumerate() {
                let word = packed[index * bits / 8..].first_chunk().expect("the input is padded");
                let excess = u128::from_le_bytes(*word) >> (index * bits % 8) & ((1 << bits) - 1);
                number = number.wrapping_add(least).wrapping_add(excess as i64);
                put(place, number);
            }
        }
    }
    Ok(())
}
