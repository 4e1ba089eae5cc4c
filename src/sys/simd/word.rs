//! Tests on the eight bytes of a word at once.

pub const fn each_byte(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// Sets the top bit of each byte of `values` that is above 9, where `values` is text that was XORed with `'0'`. A carry
/// may also mark the byte after a marked one, so only the lowest mark is certain.
#[inline(always)]
pub fn non_digits(values: u64) -> u64 {
    (values.wrapping_add(each_byte(0x80 - 10)) | values) & each_byte(0x80)
}
