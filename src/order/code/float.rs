//! The code of `-g`: whatever C's `strtold` reads, at its precision.

use std::ffi::{CStr, CString, c_char, c_int};

use super::Code;

/// A number as `float.c` parses it. The value is `fraction` times two to the power of `exponent`.
#[repr(C)]
struct Float {
    /// The number of bytes that were read, or 0 if there is no number.
    length: usize,
    /// The fraction, 63 bits to a word. Its highest bit is set unless the value is zero.
    fraction: [u64; 2],
    exponent: c_int,
    is_negative: bool,
    is_nan: bool,
    is_infinite: bool,
}

unsafe extern "C" {
    fn linemill_parse_float(text: *const c_char) -> Float;
}

fn parse(text: &CStr) -> Float {
    // SAFETY: the function only reads `text`, up to its NUL.
    unsafe { linemill_parse_float(text.as_ptr()) }
}

/// The kinds of value, in ascending sort order.
enum FloatClass {
    NoNumber = 1,
    NegativeNan,
    Nan,
    NegativeInfinity,
    Negative,
    Zero,
    Positive,
    Infinity,
}

/// Returns the prefix of `key` that a number could cover, which holds no NUL.
fn candidate(key: &[u8]) -> &[u8] {
    let spaces = key.iter().take_while(|byte| matches!(byte, b' ' | b'\t'..=b'\r')).count();
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-._()".contains(byte);
    &key[..spaces + key[spaces..].iter().take_while(is_part).count()]
}

/// Returns the number of bytes of `key` that its number takes.
pub fn length(key: &[u8]) -> usize {
    CString::new(candidate(key)).map_or(0, |text| parse(&text).length)
}

pub fn encode(key: &[u8], code: &mut Code) {
    // C needs a copy that ends in NUL. The copy goes in the code's own buffer, which the budget already covers.
    let start = code.length;
    code.extend(candidate(key));
    code.push(0);
    let Ok(text) = CStr::from_bytes_until_nul(code.since(start)) else { return };
    let float = parse(text);
    code.length = start;

    let signed = |negative, positive| if float.is_negative { negative } else { positive };
    let class = match float {
        Float { length: 0, .. } => FloatClass::NoNumber,
        Float { is_nan: true, .. } => signed(FloatClass::NegativeNan, FloatClass::Nan),
        Float { is_infinite: true, .. } => {
            signed(FloatClass::NegativeInfinity, FloatClass::Infinity)
        }
        Float { fraction: [0, _], .. } => FloatClass::Zero,
        _ => {
            code.push(signed(FloatClass::Negative, FloatClass::Positive) as u8);
            return code.magnitude(float.is_negative, |code| {
                code.push_septets((float.exponent + (1 << 20)) as u64, 3);
                code.push_septets(float.fraction[0], 9);
                if float.fraction[1] != 0 {
                    code.push_septets(float.fraction[1], 9);
                }
            });
        }
    };
    code.push(class as u8);
}
