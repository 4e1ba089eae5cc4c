//! The W3C extended log format of IIS and CloudFront, in which a `#Fields:` line names the values of the lines after it.

use std::ops::Range;

use memchr::{memchr, memchr2, memrchr2};

use super::names::{
    self, AGENT, BYTES, DURATION, HOST, IP, METHOD, NAMES, PATH, REFERER, STATUS, TIME, USER,
};
use crate::format::block::Record;
use crate::format::cell::{Cell, CellEncoding, FieldType};
use crate::sys::simd::chunk::find;

/// How the directive starts that names the columns.
pub const FIELDS_DIRECTIVE: &[u8] = b"#Fields:";

/// The columns that CloudFront's standard logs have had since 2019, for lines without their directive.
const CLOUDFRONT_COLUMNS: &str = "date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status \
    cs(Referer) cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header cs-protocol \
    cs-bytes time-taken x-forwarded-for ssl-protocol ssl-cipher x-edge-response-result-type cs-protocol-version \
    fle-status fle-encrypted-fields c-port time-to-first-byte x-edge-detailed-result-type sc-content-type \
    sc-content-len sc-range-start sc-range-end";

/// The columns that each common name may stand for, the best first.
const ALIASES: [(usize, &[&str]); 10] = [
    (IP, &["c-ip"]),
    (USER, &["cs-username"]),
    (METHOD, &["cs-method"]),
    (PATH, &["cs-uri", "cs-uri-stem"]),
    (STATUS, &["sc-status"]),
    (BYTES, &["sc-bytes"]),
    (REFERER, &["cs(Referer)", "cs(Referrer)"]),
    (AGENT, &["cs(User-Agent)"]),
    (HOST, &["x-host-header", "cs-host", "cs(Host)"]),
    (DURATION, &["time-taken"]),
];

/// How two values make one field.
#[derive(Clone, Copy, PartialEq)]
pub struct Joint {
    /// Whether the values are a date and a time of day, which are in UTC. Otherwise they are a stem and a query.
    is_time: bool,
    /// Whether the line has the second value before the first.
    is_reversed: bool,
}

#[derive(Clone, Default)]
pub struct W3cFields {
    /// The columns of lines that no directive precedes.
    usual: &'static str,
    columns: Vec<u8>,
    wanted: Vec<W3cField>,
    /// Where each value of the current line lies.
    places: Vec<Range<usize>>,
}

#[derive(Clone)]
struct W3cField {
    name: String,
    slot: usize,
    column: Option<usize>,
    /// The column of the time of day or of the query, if that is joined to `column`.
    second: Option<usize>,
    is_time: bool,
}

impl W3cFields {
    pub fn of_cloudfront() -> Self {
        let mut fields = Self { usual: CLOUDFRONT_COLUMNS, ..Self::default() };
        fields.direct(b"");
        fields
    }

    pub fn field_type(name: &str) -> FieldType {
        // IIS counts milliseconds, and CloudFront writes seconds with a point.
        if name == NAMES[DURATION] { FieldType::Timers(3) } else { names::field_type(name) }
    }

    pub fn add(&mut self, name: &str, slot: usize) -> Result<(), String> {
        if name.contains([':', ' ']) {
            return Err(format!(
                "the fields are {}, and those of the #Fields: line",
                NAMES.join(" ")
            ));
        }
        let is_time = names::index_of(name) == Some(TIME);
        let (column, second) = columns_of(&self.columns, name);
        self.wanted.push(W3cField { name: name.into(), slot, column, second, is_time });
        Ok(())
    }

    /// Lists the fields of the current lines.
    pub fn names(&self) -> String {
        let common = NAMES.into_iter().filter(|name| columns_of(&self.columns, name).0.is_some());
        let own = words(&self.columns).map(String::from_utf8_lossy).filter(|name| name != "time");
        Vec::from_iter(common.map(Into::into).chain(own)).join(" ")
    }

    /// Takes in a directive. An empty one means that no directive is in force.
    pub fn direct(&mut self, line: &[u8]) {
        let columns = line
            .strip_prefix(FIELDS_DIRECTIVE)
            .or(line.is_empty().then_some(self.usual.as_bytes()));
        if let Some(columns) = columns.filter(|columns| *columns != self.columns) {
            self.set_columns(columns);
        }
    }

    fn set_columns(&mut self, columns: &[u8]) {
        self.columns = columns.into();
        self.places = vec![0..0; words(columns).count()];
        for field in &mut self.wanted {
            (field.column, field.second) = columns_of(columns, &field.name);
        }
    }

    #[inline(never)]
    pub fn parse(&mut self, record: Record, cells: &mut [Cell]) -> Result<(), &'static str> {
        if self.places.is_empty() {
            return Err("no #Fields: line comes before it");
        }
        split(record, &mut self.places)
            .ok_or("it has fewer values than its #Fields: line names")?;
        for field in &self.wanted {
            let place = |column: Option<usize>| column.map(|column| self.places[column].clone());
            let second = place(field.second).filter(|it| record.padded[it.clone()] != *b"-");
            cells[field.slot] = match (place(field.column), second) {
                (None, _) => Cell::ABSENT,
                (Some(only), None) => Cell::new(only, CellEncoding::Plain),
                (Some(first), Some(second)) => {
                    let joint =
                        Joint { is_time: field.is_time, is_reversed: second.start < first.start };
                    let both = first.start.min(second.start)..first.end.max(second.end);
                    Cell::new(both, CellEncoding::Joined(joint))
                }
            };
        }
        Ok(())
    }
}

fn words(columns: &[u8]) -> impl Iterator<Item = &[u8]> {
    columns.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// Returns the column of the field `name`, and the column that is joined to it.
fn columns_of(columns: &[u8], name: &str) -> (Option<usize>, Option<usize>) {
    let column =
        |name: &str| words(columns).position(|word| word.eq_ignore_ascii_case(name.as_bytes()));
    let index = names::index_of(name);
    if index == Some(TIME) {
        return column("date").zip(column("time")).unzip();
    }
    let aliases = ALIASES.iter().find(|(common, _)| Some(*common) == index);
    let first =
        aliases.map_or(column(name), |(_, aliases)| aliases.iter().copied().find_map(column));
    let has_query = index == Some(PATH) && first == column("cs-uri-stem");
    (first, column("cs-uri-query").filter(|_| has_query))
}

/// Finds the first values of `record`. Tabs part them if it has any, and otherwise spaces outside of quotes.
fn split(record: Record, places: &mut [Range<usize>]) -> Option<()> {
    let (text, mut at) = (record.bytes(), 0);
    let separator = if memchr(b'\t', text).is_some() { b'\t' } else { b' ' };
    for place in places {
        while separator == b' ' && *text.get(at)? == b' ' {
            at += 1;
        }
        let is_closing = |&end: &usize| text.get(end + 1).is_none_or(|&next| next == separator);
        let quoted = text.get(at..)?.strip_prefix(b"\"").and_then(|inside| {
            memchr::memchr_iter(b'"', inside).map(|length| at + 1 + length).find(is_closing)
        });
        let end = || find(record.padded, at..text.len(), |it| it.equal_to(separator));
        *place = quoted.map_or_else(|| at..end().unwrap_or(text.len()), |end| at + 1..end);
        at = place.end + 1 + usize::from(quoted.is_some());
    }
    Some(())
}

/// Gives `push` the field that the first and the last of `values` make.
pub fn join(values: &[u8], joint: Joint, mut push: impl FnMut(&[u8])) {
    let mut ends = [
        &values[..memchr2(b' ', b'\t', values).unwrap_or(0)],
        &values[memrchr2(b' ', b'\t', values).map_or(0, |at| at + 1)..],
    ];
    if joint.is_reversed {
        ends.reverse();
    }
    let [between, after]: [&[u8]; 2] = if joint.is_time { [b"T", b"Z"] } else { [b"?", b""] };
    [ends[0], between, ends[1], after].into_iter().for_each(&mut push);
}
