//! Cuts a text at blanks, or into the words of Unicode's rules (UAX #29).
//!
//! No word has a blank in it, so each run between blanks is cut by itself. The `unicode-segmentation` crate cuts the runs
//! that are not ASCII. For ASCII the rules come down to a few masks, which a test holds to the crate.

use std::ops::Range;

use bstr::ByteSlice;
use unicode_segmentation::UnicodeSegmentation;

use super::TokenQueue;
use crate::format::{Record, is_whitespace};
use crate::sys::simd::chunk::{Chunk, first_bits};
use crate::sys::simd::cpu::with_avx2;

const WIDTH: usize = Chunk::<4>::WIDTH;

#[inline(always)]
fn is_letter(byte: u8) -> bool {
    (byte | 0x20).wrapping_sub(b'a') <= b'z' - b'a'
}

#[inline(always)]
fn is_digit(byte: u8) -> bool {
    byte.wrapping_sub(b'0') <= 9
}

pub fn cut_blanks<E>(text: Record, queue: &mut TokenQueue<E>) -> Result<(), E> {
    cut_by_masks(
        text,
        0..text.length,
        queue,
        #[inline(always)]
        |chunk, _, _| !chunk.matching(is_whitespace),
    )
}

/// Cuts `text` into words, and returns whether all of it is UTF-8.
pub fn cut_words<'a, E>(text: Record<'a>, queue: &mut TokenQueue<'a, E>) -> Result<bool, E> {
    let (bytes, mut done, mut is_valid) = (text.bytes(), 0, true);
    while let Some(found) = bytes[done..].find_non_ascii_byte() {
        let (before, after) = bytes[done..].split_at(found);
        let start =
            done + before.iter().rposition(|&byte| is_whitespace(byte)).map_or(0, |it| it + 1);
        let end = done
            + found
            + after.iter().position(|&byte| is_whitespace(byte)).unwrap_or(after.len());
        cut_ascii(text, done..start, queue)?;
        done = start;
        for chunk in bytes[start..end].utf8_chunks() {
            for (offset, word) in chunk.valid().unicode_word_indices() {
                queue.push(done + offset..done + offset + word.len())?;
            }
            is_valid &= chunk.invalid().is_empty();
            done += chunk.valid().len() + chunk.invalid().len();
        }
    }
    cut_ascii(text, done..bytes.len(), queue).map(|()| is_valid)
}

/// Cuts `range` of `text`, which must be ASCII, into words.
fn cut_ascii<'a, E>(
    text: Record<'a>,
    range: Range<usize>,
    queue: &mut TokenQueue<'a, E>,
) -> Result<(), E> {
    let bytes = &text.bytes()[..range.end];
    let (mut after_letter, mut after_digit) = (0, 0);
    cut_by_masks(
        text,
        range,
        queue,
        #[inline(always)]
        |chunk, start, queue| {
            let own = first_bits(bytes.len() - start);
            let (letters, digits) =
                (chunk.matching(is_letter) & own, chunk.matching(is_digit) & own);
            let underscores = chunk.equal_to(b'_') & own;
            if underscores != 0 {
                queue.expect_underscores(text.bytes());
            }
            let next = bytes.get(start + WIDTH).copied().unwrap_or(0);
            let between = |bits: u64, earlier: u64, is_next: bool| {
                (bits << 1 | earlier) & (bits >> 1 | u64::from(is_next) << (WIDTH - 1))
            };
            // These marks join two letters, as in "don't", or two digits, as in "1,000.5".
            let in_letters = chunk
                .matching(|byte| (byte == b'.') | (byte == b'\'') | (byte == b':'))
                & between(letters, after_letter, is_letter(next));
            let in_digits = chunk.matching(|byte| {
                (byte == b'.') | (byte == b'\'') | (byte == b',') | (byte == b';')
            }) & between(digits, after_digit, is_digit(next));
            (after_letter, after_digit) = (letters >> (WIDTH - 1), digits >> (WIDTH - 1));
            letters | digits | underscores | in_letters | in_digits
        },
    )
}

/// Adds each run of the bytes in `range` that `inside` marks as a token. `inside` gets a chunk and its offset.
#[inline(always)]
fn cut_by_masks<'a, E>(
    text: Record,
    range: Range<usize>,
    queue: &mut TokenQueue<'a, E>,
    mut inside: impl FnMut(Chunk, usize, &mut TokenQueue<'a, E>) -> u64,
) -> Result<(), E> {
    with_avx2(
        #[inline(always)]
        || {
            let (mut start, mut is_open) = (range.start, 0);
            while start < range.end {
                let chunk = Chunk::load(&text.padded[start..]);
                let marked = inside(chunk, start, queue) & first_bits(range.end - start);
                queue.push_edges(marked ^ (marked << 1 | is_open), start)?;
                (start, is_open) = (start + WIDTH, marked >> (WIDTH - 1));
            }
            if is_open == 0 { Ok(()) } else { queue.push_edges(1, range.end) }
        },
    )
}

#[cfg(test)]
mod tests {
    use super::super::{MOST_QUEUED, Token};
    use super::*;

    fn words(text: &[u8], after: &[u8]) -> Vec<Range<usize>> {
        let (mut found, room) = (Vec::new(), &mut [Token::default(); MOST_QUEUED]);
        let sink = &mut |tokens: &mut [Token]| {
            found.extend(tokens.iter().map(|token| token.range()));
            Ok::<_, ()>(tokens.len())
        };
        let padded = &[text, after].concat();
        let mut queue = TokenQueue::new(room, 0, sink);
        let is_valid = cut_words(Record { padded, length: text.len() }, &mut queue).unwrap();
        queue.drain().unwrap();
        assert_eq!(is_valid, str::from_utf8(text).is_ok());
        found
    }

    /// Gives the crate each valid stretch whole, and takes its general way, which has no shortcut for ASCII.
    fn words_of_the_crate(text: &[u8]) -> Vec<Range<usize>> {
        let (mut found, mut start) = (Vec::new(), 0);
        for chunk in text.utf8_chunks() {
            for (offset, segment) in chunk.valid().split_word_bound_indices() {
                // A combining mark clings to the blank before it, which is no part of a word.
                let word = segment.trim_start_matches([' ', '\t']);
                let end = start + offset + segment.len();
                found.extend(word.contains(char::is_alphanumeric).then_some(end - word.len()..end));
            }
            start += chunk.valid().len() + chunk.invalid().len();
        }
        found
    }

    #[test]
    fn the_masks_find_the_words_that_the_crate_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        let usual = b"aZz@`[{09/_.':,; \t\n\r\"-";
        let foreign =
            ["é", "’", "\u{301}", "\u{93e}", "\u{200d}", "月", "カ", "א", "🇮", "ℹ", "\u{a0}", "٣"];
        for case in 0..6000 {
            let (length, kinds) = (
                if case % 100 == 0 { 9000 } else { random.usize(..200) },
                random.usize(2..=usual.len()),
            );
            let alphabet = random.choose_multiple(usual.iter().copied(), kinds);
            let mut text = Vec::new();
            while text.len() < length {
                match random.u8(..60) {
                    0 => text.push(random.u8(..128)),
                    1 if case % 4 == 1 => text.push(random.u8(128..)),
                    2..12 if case % 2 == 1 => text.extend(random.choice(foreign).unwrap().bytes()),
                    _ => text.push(alphabet[random.usize(..kinds)]),
                }
            }
            let after = [&b""[..], &[b'a'; 80], &[b'1'; 80]][case % 3];
            assert_eq!(words(&text, after), words_of_the_crate(&text), "{:?}", text.as_bstr());
        }
    }
}
