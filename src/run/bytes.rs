//! Small operations on bytes that run once per key.

/// A merge compares keys in columns of this many bytes.
pub const COLUMN: usize = 8;
pub const MAX_VARINT: usize = 10;
const HIGH_BITS: u64 = u64::from_ne_bytes([0x80; 8]);
/// Each step leaves the bits of a mask where they are, and shifts the others. Together they put seven bits in each byte.
const VARINT_STEPS: [(u64, u32); 3] =
    [(0x0fff_ffff, 4), (0x0000_3fff_0000_3fff, 2), (0x007f_007f_007f_007f, 1)];
/// [`copy_start`] is fastest when both sides have this many bytes.
pub const COPY_SLACK: usize = 128;
/// [`copy_start`] writes only this many bytes for a length up to this.
pub const SHORT_COPY: usize = size_of::<u128>();

/// Returns `a == b`. Keys of a typical line's length are compared in four pieces that overlap as needed, where the C
/// library would branch on the length and often mispredict.
#[inline(always)]
fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    const PIECE: usize = 32;
    if a.len() != b.len() || !(PIECE..=4 * PIECE).contains(&a.len()) {
        return a.len() == b.len() && same_ends(a, b).unwrap_or_else(|| a == b);
    }
    // The pieces are compared as words, since only some builds would vectorise a loop over bytes.
    let words = |key: &[u8], start: usize| -> [u64; PIECE / 8] {
        bytemuck::pod_read_unaligned(&key[start..start + PIECE])
    };
    let mut differences = [0; PIECE / 8];
    for piece in 0..4 {
        let start = (piece * PIECE).min(a.len() - PIECE);
        let (a, b) = (words(a, start), words(b, start));
        differences = std::array::from_fn(|word| differences[word] | a[word] ^ b[word]);
    }
    differences.into_iter().fold(0, |all, one| all | one) == 0
}

/// Compares two texts of one length by their first and their last 16 bytes, if those cover them.
#[inline(always)]
pub fn same_ends(a: &[u8], b: &[u8]) -> Option<bool> {
    let ends =
        |text: &[u8]| Some([*text.first_chunk()?, *text.last_chunk()?].map(u128::from_ne_bytes));
    let ([a_first, a_last], [b_first, b_last]) = (ends(a)?, ends(b)?);
    (a.len() <= 2 * size_of::<u128>()).then_some((a_first ^ b_first) | (a_last ^ b_last) == 0)
}

/// Returns whether `a` and `b` start with the same `length` bytes. It is faster if both go on after those.
#[inline(always)]
pub fn same_start(a: &[u8], b: &[u8], length: usize) -> bool {
    match (a.first_chunk(), b.first_chunk()) {
        (Some(&a), Some(&b)) if length <= size_of::<u128>() => {
            (u128::from_le_bytes(a) ^ u128::from_le_bytes(b)).trailing_zeros() as usize
                >= 8 * length
        }
        _ => same_bytes(&a[..length], &b[..length]),
    }
}

/// Returns the number of leading bytes that `a` and `b` share.
#[inline(always)]
pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    common_prefix_from(a, b, 0)
}

/// Returns the number of leading bytes that `a` and `b` share, given that they share at least `shared`.
#[inline(always)]
pub fn common_prefix_from(a: &[u8], b: &[u8], mut shared: usize) -> usize {
    let length = a.len().min(b.len());
    let Some(last) = length.checked_sub(COLUMN) else {
        return a.iter().zip(b).take_while(|(a, b)| a == b).count();
    };
    loop {
        // The last load overlaps the one before, so that no loop over single bytes is left.
        let from = shared.min(last);
        let difference = load_column(a, from) ^ load_column(b, from);
        if difference != 0 || from == last {
            return from + difference.leading_zeros() as usize / 8;
        }
        shared += COLUMN;
    }
}

/// Returns the column of `key` that holds the byte at `offset`, as a big-endian number padded with zeros.
#[inline(always)]
pub fn column(key: &[u8], offset: usize) -> u64 {
    let start = offset / COLUMN * COLUMN;
    match key.len().checked_sub(COLUMN) {
        // The last column is loaded from the end of the key and shifted into place.
        Some(last) => {
            let from = start.min(last);
            let half_shift = 4 * (start - from);
            load_column(key, from) << half_shift << half_shift
        }
        None => (key.iter().zip((0..COLUMN).rev()))
            .fold(0, |column, (&byte, place)| column | u64::from(byte) << (8 * place)),
    }
}

#[inline(always)]
pub fn load_column(bytes: &[u8], start: usize) -> u64 {
    u64::from_be(bytemuck::pod_read_unaligned(&bytes[start..start + COLUMN]))
}

/// Copies the first `length` bytes, and maybe some after them: a copy of a fixed size needs no
/// call, and no branch that keys of mixed lengths would mispredict.
#[inline(always)]
pub fn copy_start(to: &mut [u8], from: &[u8], length: usize) {
    // The three ways differ in kind, or the compiler would join them into one call with a variable length.
    match (to.first_chunk_mut::<COPY_SLACK>(), from.first_chunk::<COPY_SLACK>()) {
        (Some(to), Some(from)) if length <= SHORT_COPY => {
            // SAFETY: both arrays are longer than the number.
            unsafe {
                to.as_mut_ptr()
                    .cast::<u128>()
                    .write_unaligned(from.as_ptr().cast::<u128>().read_unaligned())
            }
        }
        (Some(to), Some(from)) if length <= COPY_SLACK => *to = *from,
        _ => copy_exactly(to, from, length),
    }
}

#[inline(never)]
fn copy_exactly(to: &mut [u8], from: &[u8], length: usize) {
    to[..length].copy_from_slice(&from[..length]);
}

/// Writes `number` as LEB128 at `*at`, and steps past it. The next few bytes of `out` may be overwritten.
#[inline(always)]
pub fn put_varint(out: &mut [u8], at: &mut usize, mut number: u64) {
    // A long number, such as a position, is spread over a word with no loop.
    if (1 << 14..1 << 56).contains(&number)
        && let Some(word) = out.get_mut(*at..*at + size_of::<u64>())
    {
        let spread = |bits: u64, (low, shift): (u64, u32)| bits & low | (bits & !low) << shift;
        let digits = VARINT_STEPS.into_iter().fold(number, spread);
        let last = digits.ilog2() / 8;
        word.copy_from_slice(&(digits | HIGH_BITS & ((1 << (8 * last)) - 1)).to_le_bytes());
        *at += last as usize + 1;
        return;
    }
    while number >= 0x80 {
        out[*at] = number as u8 | 0x80;
        *at += 1;
        number >>= 7;
    }
    out[*at] = number as u8;
    *at += 1;
}

/// Reads LEB128 at `*at`, and steps past it.
#[inline(always)]
pub fn take_varint(bytes: &[u8], at: &mut usize) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.get(*at)?;
        *at += 1;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// Fills the first four bytes of `record` with the CRC-32C of `place` and then the rest, so that a
/// record that is sound but misplaced fails too.
pub fn seal(record: &mut [u8], place: u64) {
    let checksum = checksum(&record[4..], place);
    record[..4].copy_from_slice(&checksum);
}

/// Returns whether `record` starts with the checksum that [`seal`] gives it at `place`.
pub fn is_sealed(record: &[u8], place: u64) -> bool {
    let is_sound = |(stored, rest): (&[u8; 4], _)| *stored == checksum(rest, place);
    #[cfg(fuzzing)]
    let is_sound = |parts| is_sound(parts) || crate::testing::fuzz::ignores_checksums();
    record.split_first_chunk().is_some_and(is_sound)
}

fn checksum(bytes: &[u8], place: u64) -> [u8; 4] {
    crc32c::crc32c_append(crc32c::crc32c(&place.to_le_bytes()), bytes).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_one_byte_or_the_length_tells_keys_apart() {
        for length in 0..200 {
            let key = vec![b'x'; length];
            assert!(same_bytes(&key, &key.clone()));
            assert!(!same_bytes(&key, &vec![b'x'; length + 1]));
            for place in 0..length {
                let mut other = key.clone();
                other[place] = b'y';
                assert!(!same_bytes(&key, &other), "byte {place} of {length}");
                assert!(same_start(&key, &other, place) && !same_start(&key, &other, place + 1));
            }
        }
    }

    #[test]
    fn a_varint_has_the_same_bytes_whatever_room_follows_it() {
        for number in
            (0..u64::BITS).flat_map(|bit| [(1 << bit) - 1, 1 << bit, 0x5a5a_5a5a_5a5a_5a5a >> bit])
        {
            let (mut roomy, mut length, mut read) = ([0; 2 * MAX_VARINT], 0, 0);
            put_varint(&mut roomy, &mut length, number);
            let mut exact = vec![0; length];
            put_varint(&mut exact, &mut 0, number);
            assert_eq!(
                (take_varint(&roomy, &mut read), read, &roomy[..length]),
                (Some(number), length, &exact[..])
            );
        }
    }
}
