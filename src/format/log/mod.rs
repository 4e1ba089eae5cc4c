//! The common and the combined format of web logs.
//!
//! ```text
//! ip ident user [25/Dec/2026:14:05:01 +0100] "method path protocol" status bytes "referer" "agent"
//! ```

mod head;
pub mod time;

use std::ops::Range;

use self::head::{LinePrefix, client};
use self::time::is_a_time;
use super::FieldParser;
use super::block::Record;
use super::cell::{Cell, CellEncoding, FieldType};
use super::rules::{Boundary, RecordFileType, SyntaxRules, refuse_any_delimiter};
use crate::sys::simd::chunk::find;

pub const LOG_RULES: SyntaxRules = SyntaxRules {
    name: "log",
    help: "Read a web log, with the fields ip user time day hour minute method path status bytes referer agent",
    boundary: Boundary::Line,
    refuse_delimiter: refuse_any_delimiter,
    is_structured: true,
    has_holes: true,
    has_positions: false,
    is_self_describing: false,
    decodes_fields: false,
    has_unicode_escapes: false,
    request_path: Some(NAMES[PATH]),
    file_type: RecordFileType::Other,
    parser: |_| FieldParser::Log(LogFields::default()),
};

/// The names of the fields, in the order in which a line has them.
const NAMES: [&str; 12] = [
    "ip", "user", "time", "day", "hour", "minute", "method", "path", "status", "bytes", "referer",
    "agent",
];
const IP: usize = 0;
const USER: usize = 1;
const TIME: usize = 2;
const METHOD: usize = 6;
const PATH: usize = 7;
const STATUS: usize = 8;
const BYTES: usize = 9;
const REFERER: usize = 10;
const AGENT: usize = 11;

/// The length of `25/Dec/2026:14:05:01 +0100`.
const USUAL_TIME: usize = 26;
/// The number of bytes of `2026-12-25T14:05:01` that make the time, the day, the hour and the minute.
const TIME_LENGTHS: [u8; 4] = [19, 10, 13, 16];

#[derive(Clone, Default)]
pub struct LogFields {
    /// The wanted fields, as indices into [`NAMES`] with their slots.
    wanted: Vec<(usize, usize)>,
    /// A bit for the index of each wanted field.
    mask: u32,
}

impl LogFields {
    pub fn add(&mut self, field: &str, slot: usize) -> Result<(), String> {
        let index = NAMES.iter().position(|name| *name == field);
        let index = index.ok_or_else(|| format!("a log has the fields {}", NAMES.join(" ")))?;
        self.wanted.push((index, slot));
        self.mask |= 1 << index;
        Ok(())
    }

    pub fn field_type(field: &str) -> FieldType {
        match NAMES.iter().position(|name| *name == field) {
            Some(index @ TIME..METHOD) => FieldType::Time(TIME_LENGTHS[index - TIME]),
            Some(STATUS) => FieldType::Number,
            Some(BYTES) => FieldType::Size,
            _ => FieldType::Text,
        }
    }

    #[inline(always)]
    pub fn parse(&self, record: Record, cells: &mut [Cell]) -> Result<(), &'static str> {
        // A job that wants only the client can skip the array of all fields that `parse_any` fills.
        if let [(IP, slot)] = self.wanted[..]
            && let Some((ip, ..)) = usual_head(record, true)
        {
            cells[slot] = Cell::new(ip, CellEncoding::Plain);
            return Ok(());
        }
        self.parse_any(record, cells)
    }

    #[inline(never)]
    fn parse_any(&self, record: Record, cells: &mut [Cell]) -> Result<(), &'static str> {
        let mut found = [Cell::ABSENT; NAMES.len()];
        self.scan(record, &mut found).ok_or("it is not a line of a common or combined log")?;
        self.wanted.iter().for_each(|&(index, slot)| cells[slot] = found[index]);
        Ok(())
    }

    /// Finds the fields of `record`, going no further than the last field that is wanted.
    #[inline(always)]
    fn scan(&self, record: Record, found: &mut [Cell; NAMES.len()]) -> Option<()> {
        let (text, mut line) = (record.bytes(), Line { record, at: 0 });
        let (is_done, plain) =
            (|next| self.mask >> next == 0, |place| Cell::new(place, CellEncoding::Plain));
        if is_done(IP) {
            return Some(());
        }
        let time = match usual_head(record, self.mask & 1 << IP != 0) {
            Some((ip, user, time)) => {
                (found[IP], found[USER], line.at) = (plain(ip), plain(user), time.end + 1);
                time
            }
            None => {
                let LinePrefix { ip, user, time } = LinePrefix::of(text)?;
                [found[IP], found[USER]] =
                    [ip, user].map(|place| place.map_or(Cell::ABSENT, plain));
                let Some(time) = time else { return is_done(USER).then_some(()) };
                line.at = time.end + 1;
                line.pass_extra_spaces();
                time
            }
        };
        if self.mask >> TIME & 0b1111 != 0 {
            is_a_time(&text[time.clone()]).then_some(())?;
            let cells =
                TIME_LENGTHS.map(|length| Cell::new(time.clone(), CellEncoding::Time(length)));
            found[TIME..METHOD].copy_from_slice(&cells);
        }
        if is_done(METHOD) {
            return Some(());
        }
        let (method, path) = split_request(record, line.quoted()?).unwrap_or((0..0, 0..0));
        (found[METHOD], found[PATH]) = (plain(method), plain(path));
        for index in [STATUS, BYTES] {
            if is_done(index) {
                return Some(());
            }
            found[index] = plain(line.number()?);
        }
        for index in [REFERER, AGENT] {
            // The common format ends here.
            if is_done(index) || !text[line.at..].starts_with(b" \"") {
                return Some(());
            }
            found[index] = plain(line.quoted()?);
        }
        Some(())
    }
}

/// Finds the client, the user and the time of a line that starts as nearly all do.
#[inline(always)]
fn usual_head(
    record: Record,
    wants_ip: bool,
) -> Option<(Range<usize>, Range<usize>, Range<usize>)> {
    let (text, mut line) = (record.bytes(), Line { record, at: 0 });
    let stop = find(record.padded, 0..record.length, |chunk| {
        chunk.equal_to(b' ') | chunk.equal_to(b':') | chunk.equal_to(b',')
    });
    line.at = stop.filter(|&stop| stop > 0 || text[0] != b' ')?;
    let is_plain = text[line.at] == b' ';
    let end = if is_plain { line.at } else { line.up_to(b' ')?.end };
    let open = if text[end..].starts_with(b" - - [") {
        end + 5
    } else {
        line.at = text[end..].starts_with(b" - ").then_some(end + 3)?;
        line.up_to(b'[').filter(|user| text[user.clone()].ends_with(b" "))?.end
    };
    let time = open + 1..open + 1 + USUAL_TIME;
    text.get(time.end..)?.starts_with(b"] \"").then_some(())?;
    Some((
        if is_plain || !wants_ip { 0..end } else { client(text, 0..end) },
        end + 3..open - 1,
        time,
    ))
}

struct Line<'a> {
    record: Record<'a>,
    at: usize,
}

impl Line<'_> {
    /// Returns the range up to the next byte `end`, and moves past that byte.
    #[inline(always)]
    fn up_to(&mut self, end: u8) -> Option<Range<usize>> {
        let end =
            find(self.record.padded, self.at..self.record.length, |chunk| chunk.equal_to(end))?;
        Some(std::mem::replace(&mut self.at, end + 1)..end)
    }

    /// Skips all but the last of the spaces that come next.
    fn pass_extra_spaces(&mut self) {
        let spaces = self.record.bytes()[self.at..].iter().take_while(|&&byte| byte == b' ');
        self.at += spaces.count().saturating_sub(1);
    }

    #[inline(always)]
    fn quoted(&mut self) -> Option<Range<usize>> {
        let Record { padded, length } = self.record;
        padded[self.at..length].starts_with(b" \"").then_some(())?;
        let (start, mut from) = (self.at + 2, self.at + 2);
        loop {
            let end =
                find(padded, from..length, |chunk| chunk.equal_to(b'"') | chunk.equal_to(b'\\'))?;
            if padded[end] == b'"' {
                self.at = end + 1;
                return Some(start..end);
            }
            from = end + 2;
        }
    }

    /// Consumes a space and then digits or a dash, and returns the range after the space.
    #[inline(always)]
    fn number(&mut self) -> Option<Range<usize>> {
        let rest = self.record.bytes()[self.at..].strip_prefix(b" ")?;
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let length = digits.max(rest.starts_with(b"-").into());
        self.at += 1 + length;
        (length > 0 && rest.get(length).is_none_or(|&next| next == b' '))
            .then_some(self.at - length..self.at)
    }
}

/// Finds the method and the path in `request`.
#[inline(always)]
fn split_request(record: Record, request: Range<usize>) -> Option<(Range<usize>, Range<usize>)> {
    let text = &record.padded[request.clone()];
    let method = text.iter().position(|&byte| !matches!(byte, b'A'..=b'Z' | b'-' | b'_'))?;
    let target = text[method..].strip_prefix(b" ").filter(|_| method > 0)?;
    let last_space = match target.last_chunk() {
        Some([b' ', b'H', b'T', b'T', b'P', b'/', b'0'..=b'9', b'.', b'0'..=b'9']) => {
            Some(target.len() - 9)
        }
        _ => memchr::memrchr(b' ', target),
    };
    let length = match last_space {
        Some(space) if target[space..].starts_with(b" HTTP/") => space,
        // The oldest clients name no protocol.
        None if target.starts_with(b"/") => target.len(),
        _ => return None,
    };
    let path = request.start + method + 1;
    Some((request.start..path - 1, path..path + length))
}
