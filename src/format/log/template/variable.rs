//! One variable of a compiled format, and how its value is found in a line.

use memchr::memmem;

use super::variables::VariableKind;
use crate::format::block::Record;
use crate::format::columns::LineColumns;
use crate::format::log::quoted::closing_quote;
use crate::sys::simd::chunk::find;
use crate::time::is_logged_time;

/// Fixed text of a format.
#[derive(Clone)]
pub struct FixedText {
    bytes: Box<[u8]>,
    /// The first eight bytes, and a mask of those that there are, so that one comparison tests most texts.
    word: u64,
    mask: u64,
}

impl FixedText {
    pub fn new(text: &str) -> Self {
        let pack = |byte: fn(u8) -> u8| {
            text.bytes().take(8).rev().fold(0, |later, it| later << 8 | u64::from(byte(it)))
        };
        Self { bytes: text.as_bytes().into(), word: pack(|byte| byte), mask: pack(|_| 0xff) }
    }

    #[inline(always)]
    pub fn length(&self) -> usize {
        self.bytes.len()
    }

    #[inline(always)]
    pub fn is_at(&self, record: Record, at: usize) -> bool {
        at + self.length() <= record.length
            && match record.padded[at..].first_chunk().filter(|_| self.length() <= 8) {
                Some(&word) => u64::from_le_bytes(word) & self.mask == self.word,
                None => record.padded[at..].starts_with(&self.bytes),
            }
    }
}

#[derive(Clone)]
pub struct Variable {
    pub kind: VariableKind,
    /// Whether the value is within quotes. Those are then no part of the fixed texts.
    pub is_quoted: bool,
    pub after: FixedText,
    /// Whether a time in a usual spelling comes next. A user may put ` [` into a name, but hardly a whole time.
    pub precedes_time: bool,
}

/// Where a value lies, and where the text after it starts. That is further on if a quote closes the value.
#[derive(Clone, Copy)]
pub struct ValuePlace {
    pub start: usize,
    pub end: usize,
    pub next: usize,
}

impl Variable {
    /// Whether the end of the value cannot be told.
    pub fn is_ambiguous(&self) -> bool {
        self.kind == VariableKind::Prose && !self.is_quoted && *self.after.bytes == *b" "
    }

    /// Finds the value in each line. The common kinds have loops of their own, with no test of the kind in them.
    #[inline(never)]
    pub fn advance(&self, columns: &mut LineColumns) {
        #[inline(always)]
        fn with(
            columns: &mut LineColumns,
            after: usize,
            place: impl Fn(Record, usize) -> Option<ValuePlace>,
        ) {
            columns.advance(
                #[inline(always)]
                |record, at| {
                    let value = place(record, Some(at).filter(|&at| at <= record.length)?)?;
                    Some((value.start..value.end, value.next + after))
                },
            );
        }
        let (after, bare) =
            (self.after.length(), |start, end| ValuePlace { start, end, next: end });
        match self.kind {
            _ if self.is_quoted => with(columns, after, |record, at| self.quoted(record, at)),
            VariableKind::Number | VariableKind::Size | VariableKind::Timer => {
                with(columns, after, |record, at| Some(bare(at, self.number_end(record, at)?)));
            }
            VariableKind::Time(least) => {
                with(columns, after, |record, at| Some(bare(at, self.time_end(record, at, least)?)))
            }
            VariableKind::Address => {
                with(columns, after, |record, at| Some(bare(at, self.list_end(record, at)?)))
            }
            VariableKind::Text => {
                with(columns, after, |record, at| Some(bare(at, self.text_end(record, at)?)))
            }
            _ => with(columns, after, |record, at| self.place(record, at)),
        }
    }

    /// Passes the unwanted variables `before` this time, and finds the time in the same loop. They are nearly always
    /// `dashes`, as the ident and the user are.
    #[inline(never)]
    pub fn advance_after_dashes(
        &self,
        columns: &mut LineColumns,
        before: &[Self],
        dashes: &FixedText,
        least: usize,
    ) {
        #[inline(never)]
        fn pass(variables: &[Variable], record: Record, at: usize) -> Option<usize> {
            variables.iter().try_fold(at, |at, it| {
                Some(
                    it.place(record, Some(at).filter(|&at| at <= record.length)?)?.next
                        + it.after.length(),
                )
            })
        }
        columns.advance(
            #[inline(always)]
            |record, at| {
                let start = if dashes.is_at(record, at) {
                    at + dashes.length()
                } else {
                    pass(before, record, at)?
                };
                let end = self.time_end(record, start, least)?;
                Some((start..end, end + self.after.length()))
            },
        );
    }

    /// Returns what the variable and the text after it are when it has no value, if they are then always alike.
    pub fn as_dash(&self) -> Option<String> {
        let is_text =
            matches!(self.kind, VariableKind::Text | VariableKind::Word) && !self.is_quoted;
        (is_text && self.after.length() > 0 && self.stop() != b'-')
            .then(|| format!("-{}", String::from_utf8_lossy(&self.after.bytes)))
    }

    /// Finds the value that starts at `start`. The text that follows the variable, or the end of the line, comes next.
    #[inline(always)]
    pub fn place(&self, record: Record, start: usize) -> Option<ValuePlace> {
        if self.is_quoted {
            return self.quoted(record, start);
        }
        let end = match self.kind {
            VariableKind::Number | VariableKind::Size | VariableKind::Timer => {
                self.number_end(record, start)
            }
            VariableKind::Time(least) => self.time_end(record, start, least),
            VariableKind::Word => self.word_end(record, start),
            VariableKind::List | VariableKind::Address => self.list_end(record, start),
            VariableKind::Text | VariableKind::Prose => self.text_end(record, start),
            VariableKind::Request | VariableKind::Prefix | VariableKind::Captures => {
                return self.rare_place(record, start);
            }
        }?;
        Some(ValuePlace { start, end, next: end })
    }

    /// Whether the value may end at `end`. Further fields may follow the last variable, after a blank.
    #[inline(always)]
    fn ends_at(&self, record: Record, end: usize) -> bool {
        match self.after.length() {
            0 => end == record.length || matches!(record.padded[end], b' ' | b'\t'),
            _ => self.after.is_at(record, end) || end == record.length,
        }
    }

    /// Returns the first byte of the text that follows the variable.
    #[inline(always)]
    fn stop(&self) -> u8 {
        if self.after.length() == 0 { b'\t' } else { self.after.word as u8 }
    }

    #[inline(always)]
    fn quoted(&self, record: Record, open: usize) -> Option<ValuePlace> {
        if *record.bytes().get(open)? != b'"' {
            // Amazon leaves out the quotes around the dash for no value.
            let (start, end) = (open, open + 1);
            return (record.padded[open] == b'-' && self.ends_at(record, end))
                .then_some(ValuePlace { start, end, next: end });
        }
        let (mut from, mut is_within_inner_quotes) = (open + 1, false);
        loop {
            let (end, _) = closing_quote(record, from)?;
            if self.ends_at(record, end + 1) {
                // Amazon does not escape quotes, so this one may close those within the value as well as the value.
                return (!is_within_inner_quotes).then_some(ValuePlace {
                    start: open + 1,
                    end,
                    next: end + 1,
                });
            }
            (from, is_within_inner_quotes) = (end + 1, !is_within_inner_quotes);
        }
    }

    #[inline(always)]
    fn number_end(&self, record: Record, start: usize) -> Option<usize> {
        let end = start + record.digits(start);
        if end > start && self.after.length() > 0 && self.after.is_at(record, end) {
            Some(end)
        } else {
            self.any_number_end(record, start)
        }
    }

    #[inline(always)]
    fn any_number_end(&self, record: Record, start: usize) -> Option<usize> {
        let text = record.bytes();
        let mut end = start + usize::from(matches!(text.get(start)?, b'-' | b'+'));
        end += record.digits(end);
        if text.get(end) == Some(&b'.') && self.stop() != b'.' {
            end += 1 + record.digits(end + 1);
        }
        (end > start && self.ends_at(record, end)).then_some(end)
    }

    #[inline(always)]
    fn time_end(&self, record: Record, start: usize, least: usize) -> Option<usize> {
        let end = Some(start + least)
            .filter(|&end| end <= record.length && record.padded[start] > b'/')?;
        if self.ends_at(record, end) { Some(end) } else { self.word_end(record, end) }
    }

    /// Returns the offset of the next blank or [`Self::stop`], or else of the line's end.
    #[inline(always)]
    fn next_stop(&self, record: Record, from: usize) -> usize {
        let stop = self.stop();
        find(record.padded, from..record.length, |it| it.equal_to(b' ') | it.equal_to(stop))
            .unwrap_or(record.length)
    }

    #[inline(always)]
    fn word_end(&self, record: Record, mut from: usize) -> Option<usize> {
        loop {
            let end = self.next_stop(record, from);
            if self.ends_at(record, end) {
                return Some(end);
            }
            from = (record.padded[end] != b' ').then_some(end + 1)?;
        }
    }

    #[inline(always)]
    fn list_end(&self, record: Record, start: usize) -> Option<usize> {
        let (text, end) = (record.bytes(), self.next_stop(record, start));
        let is_single = text.get(end) == Some(&b' ')
            && text.get(end + 1) != Some(&b':')
            && text[..end].last() != Some(&b',');
        if is_single && self.ends_at(record, end) {
            Some(end)
        } else {
            self.any_list_end(record, start)
        }
    }

    #[inline(never)]
    fn any_list_end(&self, record: Record, start: usize) -> Option<usize> {
        let (text, mut from) = (record.bytes(), start);
        if self.kind == VariableKind::Address && self.stop() == b':' {
            // An IPv6 address ends at the last of its colons, which is the one before the port.
            let length = text[start..]
                .iter()
                .take_while(|it| it.is_ascii_hexdigit() || b":.[]".contains(it))
                .count();
            let run = &text[start..start + length];
            let is_ipv4 = run.iter().find(|byte| b":.".contains(byte)) == Some(&b'.');
            from += memchr::memrchr(b':', run).filter(|_| !is_ipv4).unwrap_or(0);
        }
        loop {
            let end = self.next_stop(record, from);
            let mark = [&b" : "[..], b", "]
                .into_iter()
                .find(|it| text[end..].starts_with(it) && !self.after.bytes.starts_with(it));
            from = match mark {
                Some(mark) => end + mark.len(),
                None if end < text.len() && text[start..=end].ends_with(b", ") => end + 1,
                None if self.ends_at(record, end) => return Some(end),
                None => (text[end] != b' ').then_some(end + 1)?,
            };
        }
    }

    #[inline(always)]
    fn text_end(&self, record: Record, mut from: usize) -> Option<usize> {
        if self.after.length() == 0 {
            return Some(record.length);
        }
        // Most users and idents are a dash, which needs no search.
        if record.bytes().get(from) == Some(&b'-')
            && self.stop() != b'-'
            && self.after.is_at(record, from + 1)
        {
            return Some(from + 1);
        }
        let stop = self.stop();
        loop {
            let Some(end) = find(record.padded, from..record.length, |it| it.equal_to(stop)) else {
                return (self.after.length() == 1 && stop == b' ').then_some(record.length);
            };
            let time_follows = || is_logged_time(&record.bytes()[end + self.after.length()..]);
            if self.after.is_at(record, end) && (!self.precedes_time || time_follows()) {
                return Some(end);
            }
            from = end + 1;
        }
    }

    #[inline(never)]
    fn rare_place(&self, record: Record, start: usize) -> Option<ValuePlace> {
        let rest = &record.bytes()[start..];
        let next = match self.kind {
            VariableKind::Prefix => {
                let is_time = |&open: &usize| {
                    matches!(rest[open..], [b'[', _, _, b'/', ..]) && rest[..open].ends_with(b" ")
                };
                let open = memchr::memchr_iter(b'[', rest).find(is_time)?;
                start + memchr::memrchr(b' ', &rest[..open - 1]).map_or(0, |space| space + 1)
            }
            // HAProxy escapes the quotes in captured headers.
            VariableKind::Captures => start + memchr::memchr(b'"', rest)?,
            _ => {
                let protocol = memmem::find(rest, b" HTTP/")
                    .filter(|_| self.after.length() == 0 || self.stop() == b' ');
                let end = match protocol {
                    Some(space) => self.word_end(record, start + space + 1),
                    None => self.text_end(record, start),
                }?;
                return Some(ValuePlace { start, end, next: end });
            }
        };
        Some(ValuePlace { start, end: start + rest[..next - start].trim_ascii_end().len(), next })
    }
}
