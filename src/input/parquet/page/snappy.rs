//! Decodes Snappy a piece at a time. The `snap` crate needs a whole page in memory, and a page may be larger than the cap.

use std::hint::select_unpredictable;

use crate::format::Record;

/// The most bytes that an element takes in the input, unless it is a long literal. It also gives no more than that.
pub const LONGEST_ELEMENT: usize = 64;
/// Elements are copied in moves of this many bytes, whatever their length.
const MOVE: usize = 32;

#[derive(Debug, PartialEq)]
pub enum SnappyFault {
    Damaged,
    /// A copy starts before the output that was kept.
    TooFarBack,
}

/// What a tag tells of its element.
#[derive(Clone, Copy)]
struct Element {
    /// The length of the output. For the rare elements it is more than any offset, which sends them the slow way.
    length: u32,
    /// The offset is this number and the masked bytes after the tag. For a literal it only passes the test for overlaps.
    offset: u16,
    mask: u16,
}

const ELEMENTS: [Element; 256] = {
    let (mut elements, mut tag) = ([Element { length: u32::MAX, offset: 0, mask: 0 }; 256], 0);
    while tag < 256 {
        let upper = tag as u32 >> 2;
        elements[tag] = match tag & 3 {
            0 if upper < 60 => Element { length: upper + 1, offset: 64, mask: 0 },
            1 => Element { length: (upper & 7) + 4, offset: (upper as u16 >> 3) << 8, mask: 0xff },
            2 => Element { length: upper + 1, offset: 0, mask: 0xffff },
            _ => elements[tag],
        };
        tag += 1;
    }
    elements
};

#[derive(Default)]
pub struct SnappyDecoder {
    /// The bytes that are left of a literal.
    literal: usize,
}

impl SnappyDecoder {
    pub fn is_between_elements(&self) -> bool {
        self.literal == 0
    }

    /// Appends to `output[..*filled]` until that reaches `target`, or a little more, or more input is needed. Returns how
    /// much of `input` it has used. Both must go on for two elements more.
    pub fn decode(
        &mut self,
        input: Record,
        is_last: bool,
        output: &mut [u8],
        filled: &mut usize,
        target: usize,
    ) -> Result<usize, SnappyFault> {
        let limit =
            if is_last { input.length } else { input.length.saturating_sub(LONGEST_ELEMENT) };
        let mut read = 0;
        loop {
            let count = self.literal.min(input.length - read).min(target.saturating_sub(*filled));
            output[*filled..][..count].copy_from_slice(&input.padded[read..][..count]);
            (read, *filled, self.literal) = (read + count, *filled + count, self.literal - count);
            if self.literal > 0 {
                return Ok(read);
            }
            [read, *filled] = decode_usual(input.padded, output, [read, *filled], [limit, target]);
            if read < limit && *filled < target {
                read += self.decode_rare(&input.padded[read..], output, filled)?;
            } else if read <= input.length {
                return Ok(read);
            }
            if read > input.length {
                return Err(SnappyFault::Damaged);
            }
        }
    }

    /// Decodes the copy or the head of the literal that `input` starts with, and returns its length there.
    fn decode_rare(
        &mut self,
        input: &[u8],
        output: &mut [u8],
        filled: &mut usize,
    ) -> Result<usize, SnappyFault> {
        let (tag, upper) = (input[0], usize::from(input[0] >> 2));
        let next = u32::from_le_bytes(*input[1..].first_chunk().expect("the input is padded"));
        let (element, bytes) = (ELEMENTS[usize::from(tag)], upper.saturating_sub(59));
        let (length, offset, taken) = match tag & 3 {
            0 => {
                let length = (u64::from(next) & ((1 << (8 * bytes)) - 1)) as usize;
                self.literal = if bytes == 0 { upper } else { length }.saturating_add(1);
                return Ok(1 + bytes);
            }
            3 => (upper + 1, next as usize, 5),
            kind => (
                element.length as usize,
                usize::from(element.offset + (next as u16 & element.mask)),
                1 + usize::from(kind),
            ),
        };
        let start = filled.checked_sub(offset).ok_or(SnappyFault::TooFarBack)?;
        if offset == 0 {
            return Err(SnappyFault::Damaged);
        }
        // A copy that overlaps its output repeats itself, so each move can be twice as long as the last.
        let end = *filled + length;
        while *filled < end {
            let count = (*filled - start).min(end - *filled);
            output.copy_within(start..start + count, *filled);
            *filled += count;
        }
        Ok(taken)
    }
}

/// Decodes short literals and copies that do not overlap, with no branch on which comes next. It goes from the offsets
/// `from` in the input and the output until one reaches its `limits`, and returns how far it has come.
#[inline(never)]
fn decode_usual(
    input: &[u8],
    output: &mut [u8],
    from: [usize; 2],
    limits: [usize; 2],
) -> [usize; 2] {
    let ([mut read, mut filled], [limit, target]) = (from, limits);
    assert!(limit + 2 * LONGEST_ELEMENT <= input.len() && target + LONGEST_ELEMENT <= output.len());
    let (mut tag, input, output) = (usize::from(input[read]), input.as_ptr(), output.as_mut_ptr());
    while read < limit && filled < target {
        // SAFETY: both offsets are below their limits, and the assertion leaves room after those for the two moves
        // and the next tag. A copy starts within the output, since its offset is at most `filled`.
        unsafe {
            let (element, kind, after) = (ELEMENTS[tag], tag & 3, input.add(read + 1));
            let next = u16::from_le(after.cast::<u16>().read_unaligned());
            let (length, offset) =
                (element.length as usize, usize::from(element.offset + (next & element.mask)));
            if offset < length || offset > filled {
                break;
            }
            let source = select_unpredictable(kind == 0, after, output.add(filled - offset));
            source.copy_to(output.add(filled), MOVE);
            if length > MOVE {
                source.add(MOVE).copy_to(output.add(filled + MOVE), MOVE);
            }
            // Each tag waits for the one before, so both places where the next can be are loaded before the choice.
            // Plain loads would be merged into one that comes after it.
            let sizes = [(tag >> 2) + 1, kind];
            let tags = sizes.map(|size| usize::from(after.add(size).read_volatile()));
            tag = select_unpredictable(kind == 0, tags[0], tags[1]);
            read += 1 + select_unpredictable(kind == 0, sizes[0], sizes[1]);
            filled += length;
        }
    }
    [read, filled]
}
