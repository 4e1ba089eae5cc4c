//! One key of an order: where it lies, and by which rule it becomes a code.

use std::ops::Range;

use rapidhash::v3::{RapidSecrets, rapidhash_v3_seeded};

use super::code::number::DecimalText;
use super::code::{Code, float, version};
use super::columns;
use super::fields::{KeyExtent, is_blank, skip_blanks};
use super::json::PathValue;
use super::spec::SortKeySpec;
use crate::format::{Framing, JsonPath, Record};
use crate::input::Note;
use crate::key::{compound, is_no_value};
use crate::message::display::Excerpt;
use crate::notice::Notice;

const MONTHS: &[u8; 36] = b"JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC";

#[derive(Clone, Copy, PartialEq)]
pub enum KeyRule {
    /// The key's bytes are compared as they are, so the key can be restored from its code.
    Bytes,
    /// The key is compared by the bytes that `-d`, `-f` and `-i` leave.
    Text,
    Decimal,
    Human,
    Float,
    Month,
    Version,
    Random,
}

/// The bytes of a key that `-d` or `-i` leaves for the comparison.
#[derive(Clone, Copy)]
enum KeptBytes {
    All,
    Dictionary,
    Printable,
}

/// How a key is found in its record.
#[derive(Clone)]
pub enum KeySource {
    /// The key's extent counts fields and bytes of the line.
    Line,
    /// The key's extent counts the columns of a table.
    Columns(Framing),
    Path(Box<JsonPath>),
}

#[derive(Clone)]
pub struct SortKey {
    pub extent: KeyExtent,
    pub rule: KeyRule,
    pub is_reversed: bool,
    pub source: KeySource,
    kept: KeptBytes,
    folds_case: bool,
    salt: RapidSecrets,
}

impl SortKey {
    pub fn new(SortKeySpec { extent, letters }: SortKeySpec, source: KeySource, salt: u64) -> Self {
        let rules = [
            ('n', KeyRule::Decimal),
            ('h', KeyRule::Human),
            ('g', KeyRule::Float),
            ('M', KeyRule::Month),
            ('R', KeyRule::Random),
            ('V', KeyRule::Version),
            ('d', KeyRule::Text),
            ('f', KeyRule::Text),
            ('i', KeyRule::Text),
        ];
        let rule = rules.into_iter().find(|&(letter, _)| letters.has(letter));
        Self {
            extent,
            source,
            rule: rule.map_or(KeyRule::Bytes, |(_, rule)| rule),
            is_reversed: letters.has('r'),
            kept: match (letters.has('d'), letters.has('i')) {
                (true, _) => KeptBytes::Dictionary,
                (_, true) => KeptBytes::Printable,
                _ => KeptBytes::All,
            },
            folds_case: letters.has('f'),
            salt: RapidSecrets::seed(salt),
        }
    }

    /// Adds the code of this key of the line `text[..length]`, and returns where the key lies.
    #[inline(always)]
    pub fn encode(&self, text: &[u8], length: usize, code: &mut Code) -> Range<usize> {
        match &self.source {
            KeySource::Line => {
                let place = self.extent.locate(&text[..length]);
                self.encode_start(&text[place.start..], place.len(), code);
                return place;
            }
            KeySource::Columns(framing) => self.encode_columns(&text[..length], *framing, code),
            KeySource::Path(path) => self.encode_path(Record { padded: text, length }, path, code),
        }
        0..0
    }

    #[inline(never)]
    fn encode_path<'r>(&self, record: Record<'r>, path: &JsonPath, code: &mut Code) {
        let value = PathValue::of(record, path).ok();
        code.may_misread |=
            value.as_ref().is_none_or(|it| it.is_a_number && self.rule == KeyRule::Bytes);
        let decimal_or_text = |it: PathValue<'r>| {
            if self.rule == KeyRule::Decimal { it.into_decimal() } else { it.text }
        };
        self.encode_field(&value.map(decimal_or_text).unwrap_or_default(), code);
    }

    #[inline(never)]
    fn encode_columns(&self, record: &[u8], framing: Framing, code: &mut Code) {
        self.encode_field(&columns::key_of(record, self.extent, framing), code);
    }

    #[inline(always)]
    fn encode_field(&self, key: &[u8], code: &mut Code) {
        let key = &key[if self.extent.start.skips_blanks { skip_blanks(key, 0) } else { 0 }..];
        if self.rule != KeyRule::Decimal {
            return self.encode_start(key, key.len(), code);
        }
        let (number, start) = (DecimalText::parse(key), code.length);
        code.may_misread |= key
            .get(number.length)
            .is_some_and(|&next| next != compound::SEPARATOR || number.length == 0);
        number.encode(code);
        code.finish(start, self.is_reversed);
    }

    /// Notes a field of `record` that is absent, or of another type than this key reads it as. Returns whether there is one.
    pub fn note_misreading(&self, record: &[u8], note: Note) -> bool {
        let decimal = match &self.source {
            KeySource::Columns(framing @ Framing { csv: Some(dialect), .. })
                if self.rule == KeyRule::Decimal =>
            {
                let cell = dialect.cells(framing.content(record)).nth(self.extent.start.field);
                cell.map(|cell| dialect.value(cell))
            }
            KeySource::Path(path) => {
                let name = Excerpt(path.text.as_bytes());
                match PathValue::of(Record::of(record), path) {
                    Ok(value) if value.is_a_number && self.rule == KeyRule::Bytes => {
                        note(Notice::NumbersAsBytes, &|| {
                            format!("its {name} is {}", Excerpt(&value.text))
                        });
                        return true;
                    }
                    Ok(value) => (self.rule == KeyRule::Decimal).then(|| value.into_decimal()),
                    Err(why) => {
                        note(Notice::Keyless, &|| {
                            why.map_or(format!("it has no field {name}"), String::from)
                        });
                        return true;
                    }
                }
            }
            _ => None,
        };
        let Some(field) = decimal.filter(|field| !is_decimal(field)) else { return false };
        note(Notice::NotANumber, &|| {
            format!("it has {}, and n reads only digits, a minus and a point", Excerpt(&field))
        });
        true
    }

    /// Adds the code of the key `text[..length]`.
    #[inline(always)]
    fn encode_start(&self, text: &[u8], length: usize, code: &mut Code) {
        let (key, start) = (&text[..length], code.length);
        match self.rule {
            KeyRule::Bytes => code.push_text(text, length),
            KeyRule::Decimal => DecimalText::parse(key).encode(code),
            _ => self.encode_by_a_rarer_rule(key, code),
        }
        code.finish(start, self.is_reversed);
    }

    #[inline(never)]
    fn encode_by_a_rarer_rule(&self, key: &[u8], code: &mut Code) {
        match self.rule {
            KeyRule::Bytes | KeyRule::Decimal => unreachable!("the caller has these rules"),
            KeyRule::Text => self.push_text(key, code),
            KeyRule::Human => {
                let number = DecimalText::parse(key);
                number.encode_with_unit(number.unit(key, self.folds_case), code);
            }
            KeyRule::Float => float::encode(key, code),
            KeyRule::Month => {
                code.push(month(&key[skip_blanks(key, 0)..]).map_or(1, |month| month + 2))
            }
            KeyRule::Version => version::encode(self.text(key), code),
            KeyRule::Random => {
                // The text follows its hash, so that keys are equal only if their bytes are.
                let start = code.length;
                code.extend(&[0; 8]);
                self.push_text(key, code);
                if let Some((hash, text)) = code.since(start).split_first_chunk_mut() {
                    *hash =
                        rapidhash_v3_seeded(text, &self.salt).to_le_bytes().map(|byte| byte | 1);
                }
            }
        }
    }

    fn push_text(&self, key: &[u8], code: &mut Code) {
        let start = code.length;
        match self.kept {
            KeptBytes::All => code.push_text(key, key.len()),
            _ => code.push_each(key.iter().copied().filter(|&byte| self.keeps(byte))),
        }
        if self.folds_case {
            code.since(start).make_ascii_uppercase();
        }
    }

    fn text(&self, key: &[u8]) -> impl DoubleEndedIterator<Item = u8> + Clone {
        let fold = |byte: u8| if self.folds_case { byte.to_ascii_uppercase() } else { byte };
        key.iter().copied().filter(|&byte| self.keeps(byte)).map(fold)
    }

    #[inline(always)]
    fn keeps(&self, byte: u8) -> bool {
        match self.kept {
            KeptBytes::All => true,
            KeptBytes::Dictionary => byte.is_ascii_alphanumeric() || is_blank(byte),
            KeptBytes::Printable => matches!(byte, b' '..=b'~'),
        }
    }

    /// Returns the range of `line` that decides its order by this key. For a number or month, that
    /// is the part recognised.
    pub fn compared_range(&self, line: &[u8]) -> Range<usize> {
        let (mut start, end) = self.extent.ends(line);
        // GNU sort marks an empty key at its start, unless only the line's leading blanks lie before that start.
        if (self.extent.start.field, self.extent.start.offset) == (0, 0) {
            start = start.min(end);
        }
        let end = end.max(start);
        let length: fn(&[u8]) -> usize = match self.rule {
            KeyRule::Bytes | KeyRule::Text | KeyRule::Version | KeyRule::Random => {
                return start..end;
            }
            KeyRule::Decimal => |key| DecimalText::parse(key).length,
            KeyRule::Human => |key| {
                let number = DecimalText::parse(key);
                number.length + usize::from(number.unit(key, false).is_some())
            },
            KeyRule::Float => float::length,
            KeyRule::Month => |key| month(key).map_or(0, |_| 3),
        };
        let start = skip_blanks(&line[..end], start);
        start..start + length(&line[start..end])
    }
}

fn is_decimal(cell: &[u8]) -> bool {
    DecimalText::parse(cell).length == cell.trim_ascii_end().len() || is_no_value(cell)
}

/// Returns the month that `key` starts with, counting January as 0.
fn month(key: &[u8]) -> Option<u8> {
    let name = key.first_chunk::<3>()?.map(|letter| letter.to_ascii_uppercase());
    Some(MONTHS.as_chunks().0.iter().position(|month| *month == name)? as u8)
}
