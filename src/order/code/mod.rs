//! The bytes that stand for one key, and the code of plain text.
//!
//! A code holds no zero and ends with one, so codes can follow each other and still compare as
//! their keys do. The code of a reversed key has every bit inverted.

pub mod float;
pub mod number;
pub mod version;

use std::io::{self, Write};

use super::scan::{find, is_either_within};
use crate::run::bytes::copy_start;

pub const END: u8 = 0;
/// In the code of text, an [`END`] or `ESCAPE` byte is written as `ESCAPE` and then that byte plus one.
const ESCAPE: u8 = 1;

/// Writes codes into a buffer of fixed size. Bytes that do not fit are only counted, so that the caller learns how
/// large a buffer it needs.
pub struct Code<'a> {
    room: &'a mut [u8],
    pub length: usize,
    /// Whether a field may be absent, or of another type than it was read as.
    pub may_misread: bool,
}

impl<'a> Code<'a> {
    #[inline(always)]
    pub fn new(room: &'a mut [u8]) -> Self {
        Self { room, length: 0, may_misread: false }
    }

    #[inline(always)]
    pub fn push(&mut self, byte: u8) {
        if let Some(slot) = self.room.get_mut(self.length) {
            *slot = byte;
        }
        self.length += 1;
    }

    #[inline(always)]
    pub fn extend(&mut self, bytes: &[u8]) {
        if let Some(slots) = self.room.get_mut(self.length..self.length + bytes.len()) {
            slots.copy_from_slice(bytes);
        }
        self.length += bytes.len();
    }

    /// Adds `text[..length]`. The copy is faster if `text` extends past `length`.
    #[inline(always)]
    pub fn extend_start(&mut self, text: &[u8], length: usize) {
        if let Some(room) = self.room.get_mut(self.length..).filter(|room| room.len() >= length) {
            copy_start(room, text, length);
        }
        self.length += length;
    }

    /// Returns the bytes written from `start` on, or an empty slice if they did not fit.
    #[inline(always)]
    pub fn since(&mut self, start: usize) -> &mut [u8] {
        self.room.get_mut(start..self.length).unwrap_or_default()
    }

    /// Adds the lowest `count` groups of seven bits of `number`, highest first, as bytes that are neither 0 nor 255.
    pub fn push_septets(&mut self, number: u64, count: u32) {
        (0..count).rev().for_each(|place| self.push(((number >> (7 * place)) as u8 & 0x7f) + 1));
    }

    /// Lets `write` add the magnitude of a number, in bytes that are neither 0 nor 255, and reverses the order of those
    /// codes if the number is negative.
    #[inline(always)]
    pub fn magnitude(&mut self, is_negative: bool, write: impl FnOnce(&mut Self)) {
        let start = self.length;
        write(self);
        if is_negative {
            self.finish(start, true);
        }
    }

    /// Ends the code that began at `start`.
    #[inline(always)]
    pub fn finish(&mut self, start: usize, is_reversed: bool) {
        self.push(END);
        if is_reversed {
            self.since(start).iter_mut().for_each(|byte| *byte = !*byte);
        }
    }

    /// Adds the code of `text[..length]`. Encoding is faster if `text` extends past `length`.
    #[inline(always)]
    pub fn push_text(&mut self, text: &[u8], length: usize) {
        match is_either_within([END, ESCAPE], text, length) {
            false => self.extend_start(text, length),
            true => self.push_each(text[..length].iter().copied()),
        }
    }

    pub fn push_each(&mut self, text: impl Iterator<Item = u8>) {
        for byte in text {
            if byte <= ESCAPE {
                self.extend(&[ESCAPE, byte + 1]);
            } else {
                self.push(byte);
            }
        }
    }
}

/// Writes the first bytes of the reversed code of `text[..length]` if they need no escape, and returns how many they are.
#[inline(always)]
pub fn reversed_start(text: &[u8], length: usize, room: &mut [u8]) -> usize {
    const MOST: usize = 32;
    let Some((start, room)) = text.first_chunk::<MOST>().zip(room.first_chunk_mut()) else {
        return 0;
    };
    *room = start.map(|byte| !byte);
    if is_either_within([END, ESCAPE], text, length.min(MOST)) { 0 } else { length.min(MOST) }
}

/// Returns the byte that ends a code.
pub fn end(is_reversed: bool) -> u8 {
    if is_reversed { !END } else { END }
}

/// Writes the text that `code`, without its end, stands for.
#[inline(always)]
pub fn write_text(out: &mut impl Write, code: &[u8], is_reversed: bool) -> io::Result<()> {
    let flip = end(is_reversed);
    let has_escapes = find(ESCAPE ^ flip, code).is_some();
    if !is_reversed && !has_escapes {
        return out.write_all(code);
    }
    let (mut text, mut is_escaped) = ([0; 128], false);
    for piece in code.chunks(text.len()) {
        let mut length = piece.len();
        text.iter_mut().zip(piece).for_each(|(byte, coded)| *byte = coded ^ flip);
        if has_escapes {
            length = 0;
            for index in 0..piece.len() {
                let byte = text[index];
                text[length] = byte - u8::from(is_escaped);
                is_escaped = !is_escaped && byte == ESCAPE;
                length += usize::from(!is_escaped);
            }
        }
        out.write_all(&text[..length])?;
    }
    Ok(())
}
