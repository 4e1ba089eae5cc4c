//! logfmt: `name=value` and `name="a b"`, with blanks between the pairs.
//!
//! Other words are passed over. If a name comes twice, its last value counts, as in JSON.

use super::quoted::closing_quote;
use crate::format::FieldParser;
use crate::format::block::Record;
use crate::format::cell::{Cell, CellEncoding};
use crate::format::rules::{Boundary, RecordFileType, SyntaxRules, refuse_any_delimiter};
use crate::sys::simd::chunk::find;

pub const LOGFMT_RULES: SyntaxRules = SyntaxRules {
    name: "logfmt",
    argument: None,
    help: "Read lines of pairs such as level=warn msg=\"disk full\"; a field is a name",
    boundary: Boundary::Line,
    refuse_delimiter: refuse_any_delimiter,
    is_structured: true,
    has_holes: true,
    has_positions: false,
    is_self_describing: true,
    decodes_fields: true,
    has_unicode_escapes: true,
    can_be_joined: false,
    request_path: None,
    file_type: RecordFileType::Other,
    parser: |_| Ok(FieldParser::Logfmt(LogfmtFields::default())),
};

#[derive(Clone, Default)]
pub struct LogfmtFields {
    /// The wanted names with their slots.
    wanted: Vec<(Box<[u8]>, usize)>,
    /// A bit for the [`ending`] of each wanted name, which rules out most other names with no comparison.
    endings: u64,
}

impl LogfmtFields {
    pub fn add(&mut self, name: &str, slot: usize) -> Result<(), String> {
        if name.is_empty() || name.contains([' ', '\t', '=', '"']) {
            return Err("a name in logfmt has at least one byte, and no blank, quote or =".into());
        }
        // A name of one byte may follow any other.
        self.endings |= if name.len() == 1 { u64::MAX } else { ending(name.as_bytes()) };
        self.wanted.push((name.as_bytes().into(), slot));
        Ok(())
    }

    #[inline(never)]
    pub fn parse(&self, record: Record, cells: &mut [Cell]) -> Result<(), &'static str> {
        let (Record { padded, length }, text) = (record, record.bytes());
        let starts_a_word = |at: usize| at == 0 || matches!(text[at - 1], b' ' | b'\t');
        cells.fill(Cell::ABSENT);
        let (mut from, mut has_pair) = (0, false);
        while let Some(at) = find(padded, from..length, |it| it.equal_to(b'=') | it.equal_to(b'"'))
        {
            from = at + 1;
            if text[at] == b'"' {
                // A message in quotes that has no name may hold what looks like a pair.
                let string = starts_a_word(at).then(|| string(record, from)).flatten();
                from = string.map_or(from, |string| string.end as usize + 1);
                continue;
            }
            has_pair = true;
            let mut quoted = None;
            if text.get(from) == Some(&b'"') {
                let value = string(record, from + 1).ok_or("a quote in it is not closed")?;
                (quoted, from) = (Some(value), value.end as usize + 1);
            }
            if self.endings & ending(&text[..at]) == 0 {
                continue;
            }
            for (name, slot) in &self.wanted {
                let start = at.wrapping_sub(name.len());
                if start < at && starts_a_word(start) && text[start..at].iter().eq(name) {
                    cells[*slot] = quoted.unwrap_or_else(|| {
                        let end =
                            find(padded, from..length, |it| it.equal_to(b' ') | it.equal_to(b'\t'));
                        Cell::new(from..end.unwrap_or(length), CellEncoding::Plain)
                    });
                }
            }
        }
        if has_pair { Ok(()) } else { Err("it has no pair such as name=value") }
    }
}

/// Returns one of 64 bits, which depends on the last two bytes of `text`.
#[inline(always)]
fn ending(text: &[u8]) -> u64 {
    text.last_chunk().map_or(u64::MAX, |&[before, last]| 1 << ((before << 2 ^ last) % 64))
}

/// Returns the text from `start` up to the next quote that is not escaped.
#[inline(always)]
fn string(record: Record, start: usize) -> Option<Cell> {
    closing_quote(record, start).map(|(end, encoding)| Cell::new(start..end, encoding))
}
