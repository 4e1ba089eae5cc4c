//! The common and the combined format of web logs.
//!
//! ```text
//! ip ident user [25/Dec/2026:14:05:01 +0100] "method path protocol" status bytes "referer" "agent"
//! ```

use std::ops::Range;

use super::head::{LinePrefix, client};
use super::names::{
    self, AGENT, BYTES, HOST, IP, METHOD, NAMES, PATH, REFERER, STATUS, TIME, USER,
};
use super::quoted::closing_quote;
use super::request::split_request;
use crate::format::FieldParser;
use crate::format::block::Record;
use crate::format::cell::{Cell, CellEncoding};
use crate::format::columns::{FieldPlace, LineColumns};
use crate::format::rules::{Boundary, RecordFileType, SyntaxRules, refuse_any_delimiter};
use crate::message::wording::naming_flags;
use crate::sys::simd::chunk::find;
use crate::time::is_logged_time;

pub const LOG_RULES: SyntaxRules = SyntaxRules {
    name: "log",
    argument: None,
    help: "Read a web log, with the fields ip user time day hour minute method path status bytes referer agent",
    boundary: Boundary::Line,
    refuse_delimiter: refuse_any_delimiter,
    is_structured: true,
    has_holes: true,
    has_positions: false,
    is_self_describing: false,
    decodes_fields: false,
    has_unicode_escapes: false,
    can_be_joined: false,
    request_path: Some(NAMES[PATH]),
    file_type: RecordFileType::Other,
    parser: |_| Ok(FieldParser::Log(LogFields::default())),
};

/// The length of `25/Dec/2026:14:05:01 +0100`.
const USUAL_TIME: usize = 26;

#[derive(Clone, Default)]
pub struct LogFields {
    /// The wanted fields, as indices into [`NAMES`] with their slots.
    wanted: Vec<(usize, usize)>,
    /// A bit for the index of each wanted field.
    mask: u32,
}

impl LogFields {
    pub fn add(&mut self, field: &str, slot: usize) -> Result<(), String> {
        let index = names::index_of(field).filter(|&index| index < HOST).ok_or_else(|| {
            let more = naming_flags("--log-format reads logs that have more");
            format!("a log has the fields {}; {more}", NAMES[..HOST].join(" "))
        })?;
        self.wanted.push((index, slot));
        self.mask |= 1 << index;
        Ok(())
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

    pub fn has_columns(&self) -> bool {
        self.mask != 0 && self.mask & 1 << USER == 0
    }

    /// Does the work of [`Self::parse`] for lines with the usual head.
    #[inline(never)]
    pub fn parse_columns(&self, columns: &mut LineColumns) {
        let slots = |index| {
            self.wanted.iter().filter(move |wanted| wanted.0 == index).map(|&(_, slot)| slot)
        };
        let fill = |columns: &mut LineColumns, index| {
            slots(index).for_each(|slot| columns.fill(slot, |_, all| Some(all)))
        };
        let wants_ip = self.mask & 1 << IP != 0;
        columns.advance(|record, _| {
            usual_head(record, wants_ip).map(|(ip, _, time)| (ip, time.end + 1))
        });
        fill(columns, IP);
        if self.mask & 1 << TIME != 0 {
            columns.advance(|_, at| Some((at - 1 - USUAL_TIME..at - 1, at)));
            let mut checked = FieldPlace::default();
            slots(TIME).for_each(|slot| {
                columns.fill(slot, |block, time| {
                    if !FieldPlace::of(time.clone()).repeats(checked, block.padded) {
                        checked = is_logged_time(&block.padded[time.clone()])
                            .then(|| FieldPlace::of(time.clone()))?;
                    }
                    Some(time)
                })
            });
        }
        for index in [METHOD, STATUS, BYTES, REFERER, AGENT]
            .into_iter()
            .take_while(|index| self.mask >> index != 0)
        {
            if matches!(index, STATUS | BYTES) {
                columns.advance(|record, at| Line { record, at }.then(Line::number));
            } else {
                columns.advance(|record, at| Line { record, at }.then(Line::quoted));
            }
            if index != METHOD {
                fill(columns, index);
                continue;
            }
            slots(METHOD).for_each(|slot| {
                columns.fill(slot, |block, all| Some(split_request(block, all).0))
            });
            slots(PATH).for_each(|slot| {
                columns.fill(slot, |block, all| Some(split_request(block, all).1))
            });
        }
    }

    #[inline(never)]
    fn parse_any(&self, record: Record, cells: &mut [Cell]) -> Result<(), &'static str> {
        let mut found = [Cell::ABSENT; HOST];
        self.scan(record, &mut found).ok_or("it is not a line of a common or combined log")?;
        self.wanted.iter().for_each(|&(index, slot)| cells[slot] = found[index]);
        Ok(())
    }

    /// Finds the fields of `record`, going no further than the last field that is wanted.
    #[inline(always)]
    fn scan(&self, record: Record, found: &mut [Cell; HOST]) -> Option<()> {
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
        if self.mask & 1 << TIME != 0 {
            is_logged_time(&text[time.clone()]).then_some(())?;
            found[TIME] = plain(time);
        }
        if is_done(METHOD) {
            return Some(());
        }
        let request = line.quoted()?;
        if self.mask & (1 << METHOD | 1 << PATH) != 0 {
            let (method, path) = split_request(record, request);
            (found[METHOD], found[PATH]) = (plain(method), plain(path));
        }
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
    /// Returns the value that `take` consumes, and where the rest starts.
    #[inline(always)]
    fn then(
        mut self,
        take: impl FnOnce(&mut Self) -> Option<Range<usize>>,
    ) -> Option<(Range<usize>, usize)> {
        take(&mut self).map(|value| (value, self.at))
    }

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
        let start = self.at + 2;
        let (end, _) = closing_quote(self.record, start)?;
        self.at = end + 1;
        Some(start..end)
    }

    /// Consumes a space and then digits or a dash, and returns the range after the space.
    #[inline(always)]
    fn number(&mut self) -> Option<Range<usize>> {
        let rest = self.record.bytes()[self.at..].strip_prefix(b" ")?;
        let digits = self.record.digits(self.at + 1);
        let length = digits.max(rest.starts_with(b"-").into());
        self.at += 1 + length;
        (length > 0 && rest.get(length).is_none_or(|&next| next == b' '))
            .then_some(self.at - length..self.at)
    }
}
