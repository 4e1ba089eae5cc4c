//! Syslog, as RFC 3164 and RFC 5424 define it and as syslog daemons write it to files.
//!
//! ```text
//! <30>Mar  3 14:05:01 host program[pid]: message
//! 2026-03-03T14:05:01.5+01:00 host program[pid]: message
//! <30>1 2026-03-03T14:05:01.5+01:00 host program pid id [structured data] message
//! ```

use std::ops::Range;

use memchr::memchr;

use super::names::{self, NAMES, TIME};
use crate::format::BOM;
use crate::format::block::Record;
use crate::format::cell::{Cell, CellEncoding};
use crate::time::month_number;

/// The fields in the order of a line.
const FIELDS: [&str; 5] = ["time", "host", "program", "pid", "message"];

type SyslogPlaces = [Option<Range<usize>>; FIELDS.len()];

#[derive(Clone, Default)]
pub struct SyslogFields {
    /// The wanted fields, as indices into [`FIELDS`] with their slots.
    wanted: Vec<(usize, usize)>,
}

impl SyslogFields {
    pub fn names() -> String {
        format!("{} {}", NAMES[TIME..][..4].join(" "), FIELDS[1..].join(" "))
    }

    pub fn add(&mut self, field: &str, slot: usize) -> Result<(), String> {
        let name = names::index_of(field).map_or(field, |index| NAMES[index]);
        let index = FIELDS.iter().position(|known| *known == name);
        let index = index.ok_or_else(|| format!("syslog has the fields {}", Self::names()))?;
        self.wanted.push((index, slot));
        Ok(())
    }

    #[inline(never)]
    pub fn parse(&self, record: Record, cells: &mut [Cell]) -> Result<(), &'static str> {
        let places = SyslogLine { text: record.bytes(), at: 0 }
            .places()
            .ok_or("it is not a line of syslog")?;
        for &(index, slot) in &self.wanted {
            cells[slot] =
                places[index].clone().map_or(Cell::ABSENT, |it| Cell::new(it, CellEncoding::Plain));
        }
        Ok(())
    }
}

struct SyslogLine<'a> {
    text: &'a [u8],
    at: usize,
}

impl SyslogLine<'_> {
    fn places(mut self) -> Option<SyslogPlaces> {
        if let [b'<', rest @ ..] = self.text {
            self.at = 2 + rest.iter().take(4).position(|&byte| byte == b'>')?;
        }
        let start = self.at;
        let time = match self.text[start..] {
            [b'1', b' ', ..] => return self.places_of_5424(),
            [_, _, _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', ..] => self.word(),
            [_, _, _, b' ', day, ..] => {
                month_number(&self.text[start..])?;
                self.at += 4 + usize::from(day == b' ');
                let (_, clock) = (self.word(), self.word());
                matches!(self.text[clock.clone()], [_, _, b':', _, _, b':', _, _, ..])
                    .then_some(start..clock.end)?
            }
            _ => return None,
        };
        // A program that writes to the local socket names no host.
        let host = self.tag().is_none().then(|| self.word()).filter(|host| !host.is_empty());
        let tag = self.tag();
        tag.iter().for_each(|_| _ = self.word());
        let (program, pid) = tag.unzip();
        Some([Some(time), host, program, pid.flatten(), Some(self.at..self.text.len())])
    }

    /// Returns the program and its process, if the next word is `program:` or `program[pid]:`.
    fn tag(&self) -> Option<(Range<usize>, Option<Range<usize>>)> {
        let word = Self { ..*self }.word();
        let tag = self.text[word.clone()].strip_suffix(b":").filter(|tag| !tag.ends_with(b":"))?;
        let end = word.start + tag.len();
        Some(match memchr(b'[', tag).filter(|_| tag.ends_with(b"]")) {
            Some(open) => (word.start..word.start + open, Some(word.start + open + 1..end - 1)),
            None => (word.start..end, None),
        })
    }

    fn places_of_5424(mut self) -> Option<SyslogPlaces> {
        let [_, time, host, program, pid, _] =
            [(); 6].map(|()| Some(self.word()).filter(|word| self.text[word.clone()] != *b"-"));
        match self.text.get(self.at)? {
            b'-' => self.at += 1,
            b'[' => self.pass_structured_data()?,
            _ => return None,
        }
        let message = self.text[self.at..].strip_prefix(b" ").unwrap_or_default();
        let length = message.strip_prefix(BOM).unwrap_or(message).len();
        Some([time, host, program, pid, Some(self.text.len() - length..self.text.len())])
    }

    fn pass_structured_data(&mut self) -> Option<()> {
        let mut is_quoted = false;
        loop {
            let byte = *self.text.get(self.at)?;
            self.at += 1 + usize::from(byte == b'\\');
            is_quoted ^= byte == b'"';
            if byte == b']' && !is_quoted && self.text.get(self.at) != Some(&b'[') {
                return Some(());
            }
        }
    }

    /// Consumes a word and the space after it.
    fn word(&mut self) -> Range<usize> {
        let (start, length) = (self.at, self.text.len());
        let end = memchr(b' ', &self.text[start..]).map_or(length, |found| start + found);
        self.at = length.min(end + 1);
        start..end
    }
}
