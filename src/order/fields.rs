//! Where in a line a key lies.

use std::ops::Range;

use super::scan::find;

/// One end of a key.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FieldMark {
    /// The number of fields before the mark.
    pub field: usize,
    /// The number of bytes of its field that are before the mark. At the end of a key, 0 stands for the whole field.
    pub offset: usize,
    /// Whether `offset` counts from after the field's leading blanks.
    pub skips_blanks: bool,
}

/// The start and the end of a key in a line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct KeyExtent {
    pub start: FieldMark,
    /// The end of the key, or `None` for the end of the line.
    pub end: Option<FieldMark>,
    /// The byte between fields. Without a separator, a field is any leading blanks and the non-blank bytes after them.
    pub separator: Option<u8>,
}

impl KeyExtent {
    /// Returns the offset at which the key starts. [`super::SortOrder`] relies on no later byte affecting the result.
    #[inline(always)]
    pub fn start(&self, line: &[u8]) -> usize {
        self.start.within(line, self.skip_fields(line, 0, self.start.field))
    }

    /// Returns the offsets of the key's start and end. The end may be before the start.
    #[inline(always)]
    pub fn ends(&self, line: &[u8]) -> (usize, usize) {
        let first_field = self.skip_fields(line, 0, self.start.field);
        let start = self.start.within(line, first_field);
        let Some(end) = self.end else { return (start, line.len()) };
        let last_field = match end.field.checked_sub(self.start.field) {
            Some(further) => self.skip_fields(line, first_field, further),
            None => self.skip_fields(line, 0, end.field),
        };
        match end.offset {
            0 => (start, self.end_of_field(line, last_field)),
            _ => (start, end.within(line, last_field)),
        }
    }

    #[inline(always)]
    pub fn locate(&self, line: &[u8]) -> Range<usize> {
        let (start, end) = self.ends(line);
        start..end.max(start)
    }

    #[inline(always)]
    fn skip_fields(&self, line: &[u8], mut at: usize, count: usize) -> usize {
        for _ in 0..count {
            at = self.end_of_field(line, at) + usize::from(self.separator.is_some());
            if at >= line.len() {
                return line.len();
            }
        }
        at
    }

    #[inline(always)]
    fn end_of_field(&self, line: &[u8], start: usize) -> usize {
        match self.separator {
            Some(separator) => find(separator, &line[start..]).map_or(line.len(), |at| start + at),
            None => {
                let word = skip_blanks(line, start);
                word + line[word..].iter().take_while(|&&byte| !is_blank(byte)).count()
            }
        }
    }
}

impl FieldMark {
    #[inline(always)]
    fn within(self, line: &[u8], field: usize) -> usize {
        let from = if self.skips_blanks { skip_blanks(line, field) } else { field };
        from.saturating_add(self.offset).min(line.len())
    }
}

#[inline(always)]
pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

#[inline(always)]
pub fn skip_blanks(line: &[u8], at: usize) -> usize {
    at + line[at..].iter().take_while(|&&byte| is_blank(byte)).count()
}
