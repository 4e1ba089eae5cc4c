//! The keys of JSON records: the value at a path.

use std::borrow::Cow;

use super::code::number::DecimalText;
use super::spec::{Letters, SortKeySpec};
use crate::format::{CellEncoding, JsonPath, Record};

/// A double has no exponent beyond this, and a larger one would make a long text of a short number.
const LARGEST_EXPONENT: usize = 400;

/// Parses `PATH[:LETTERS]`. A path that ends like letters is written with one more colon after it.
pub fn parse_path_key(text: &str) -> Result<(SortKeySpec, JsonPath), String> {
    let with_letters =
        text.rsplit_once(':').and_then(|(path, letters)| Some((path, Letters::parse(letters)?)));
    let (path, letters) = with_letters.unwrap_or((text, Letters::default()));
    let mut key = SortKeySpec { letters, ..SortKeySpec::default() };
    key.extent.start.skips_blanks = letters.has('b');
    Ok((key, JsonPath::new(path)?))
}

/// What a record has at a path.
pub struct PathValue<'a> {
    /// The decoded value, which is empty for `null`.
    pub text: Cow<'a, [u8]>,
    pub is_a_number: bool,
}

impl<'a> PathValue<'a> {
    /// Finds the value in `record`, or returns why there is none: `None` if the record is sound.
    pub fn of(record: Record<'a>, path: &JsonPath) -> Result<Self, Option<&'static str>> {
        let cell = path.find(record).map_err(Some)?;
        let text = match cell.encoding {
            CellEncoding::Absent => return Err(None),
            CellEncoding::Null => Cow::default(),
            _ => cell.decoded(record),
        };
        let is_a_number = matches!(JsonPath::source(cell, record), [b'-' | b'0'..=b'9', ..]);
        Ok(Self { text, is_a_number })
    }

    /// Returns the value with any exponent written out, since programs print small numbers that way.
    pub fn into_decimal(self) -> Cow<'a, [u8]> {
        without_exponent(&self.text).map_or(self.text, Cow::Owned)
    }
}

fn without_exponent(number: &[u8]) -> Option<Vec<u8>> {
    let (mantissa, [b'e' | b'E', exponent @ ..]) =
        number.split_at(DecimalText::parse(number).length)
    else {
        return None;
    };
    let exponent: isize = str::from_utf8(exponent).ok()?.parse().ok()?;
    let padding = Some(exponent.unsigned_abs()).filter(|&zeros| zeros <= LARGEST_EXPONENT)?;
    let (sign, digits) = mantissa.split_at(mantissa.iter().position(u8::is_ascii_digit)?);
    let mut halves = digits.splitn(2, |&byte| byte == b'.');
    let (whole, zeros) = (halves.next().filter(|_| !sign.contains(&b'.'))?, vec![b'0'; padding]);
    let mut text = [sign, &zeros, whole, halves.next().unwrap_or_default(), &zeros].concat();
    text.insert((sign.len() + padding + whole.len()).checked_add_signed(exponent)?, b'.');
    Some(text)
}
