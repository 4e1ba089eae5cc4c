//! Tests Snappy's elements of every kind, of which real writers use only some.

use std::sync::Arc;

use fastrand::Rng;
use parquet::basic::CompressionCodec;

use super::decompressed::{PageBytes, READ_SIZE};
use crate::context::Context;
use crate::input::parquet::bytes::{ByteSource, FileCursor};
use crate::input::parquet::fault::ParquetResult;
use crate::store::checked_spill::CheckedSpill;

/// Returns random elements whose copies go at most `reach` bytes back, and the text that they stand for.
fn elements(random: &mut Rng, size: usize, reach: usize) -> (Vec<u8>, Vec<u8>) {
    let (mut stored, mut text) = (Vec::new(), Vec::<u8>::new());
    while text.len() < size {
        if text.is_empty() || random.u8(..3) == 0 {
            let length = 1
                + (random.usize(..1 << 17)
                    >> random.u8(..17).max(if random.u8(..) > 0 { 10 } else { 0 }));
            let bytes = if length <= 60 && random.bool() { 0 } else { random.usize(3..=4) };
            stored.push(if bytes == 0 { length as u8 - 1 } else { 59 + bytes as u8 } << 2);
            stored.extend(&(length as u32 - 1).to_le_bytes()[..bytes]);
            text.extend((0..length).map(|_| random.u8(..)));
            stored.extend(&text[text.len() - length..]);
            continue;
        }
        let (offset, length) =
            (1 + (random.usize(..reach.min(text.len())) >> random.u8(..16)), random.u8(1..=64));
        let (tag, bytes) = match (length, offset) {
            (4..=11, ..2048) => ((offset >> 8 << 5) as u8 | (length - 4) << 2 | 1, 1),
            (_, ..65_536) if random.u8(..9) > 0 => ((length - 1) << 2 | 2, 2),
            _ => ((length - 1) << 2 | 3, 4),
        };
        stored.push(tag);
        stored.extend(&(offset as u32).to_le_bytes()[..bytes]);
        (0..length).for_each(|_| text.push(text[text.len() - offset]));
    }
    let preamble =
        (0..5).map(|index| (text.len() >> (7 * index)) as u8 & 0x7f | u8::from(index < 4) << 7);
    (preamble.chain(stored).collect(), text)
}

fn decompress(
    context: &Context,
    stored: &[u8],
    size: usize,
    random: &mut Rng,
) -> ParquetResult<Vec<u8>> {
    let file = CheckedSpill::new(&context.temp);
    file.append(stored).unwrap();
    let input = FileCursor::new(Arc::new(file), 0..stored.len() as u64, READ_SIZE);
    let (mut page, mut text) = (PageBytes::new(&context.budget, input), Vec::new());
    page.begin(CompressionCodec::SNAPPY, size)?;
    while page.remaining() > 0 {
        let count = (random.usize(..300_000) >> random.u8(..18)).min(page.remaining());
        text.extend(page.take(count)?.bytes());
    }
    Ok(text)
}

#[test]
fn snappy_is_decoded_in_pieces_however_far_back_it_refers() {
    let (context, random) = (Context::for_tests(), &mut Rng::with_seed(1));
    for (size, reach) in [(1, 1), (300, 300), (900_000, 65_536), (900_000, 900_000)].repeat(5) {
        let (stored, text) = elements(random, size, reach);
        assert!(
            decompress(&context, &stored, text.len(), random).ok() == Some(text),
            "{size} {reach}"
        );
    }
}

#[test]
fn snappy_that_is_cut_is_refused_and_a_changed_byte_never_changes_the_size() {
    let (context, random) = (Context::for_tests(), &mut Rng::with_seed(1));
    let (stored, text) = elements(random, 3000, 3000);
    for at in 0..stored.len() {
        assert!(decompress(&context, &stored[..at], text.len(), random).is_err());
        let mut changed = stored.clone();
        changed[at] = random.u8(..);
        assert!(
            decompress(&context, &changed, text.len(), random)
                .ok()
                .is_none_or(|it| it.len() == text.len())
        );
    }
}
