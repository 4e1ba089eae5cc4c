//! Generates requests, writes them in every syntax of logs, and models the steps and conditions on their fields.

use std::net::Ipv4Addr;

use fastrand::Rng;
use jiff::Timestamp;
use jiff::civil::date;
use jiff::tz::{Offset, TimeZone};
use serde_json::json;

use super::table::save;
use crate::key::Key;

const NGINX: &str = r#"$status|$remote_addr:$remote_port "$request" $time_iso8601"#;
const APACHE: &str = r#"%h %l %u %t \"%r\" %>s %b"#;
const PATTERN: &str = r"(?<time>\S+) (?<ip>\S+) asked for (?<path>\S+)(?: and got (?<status>\d+))?";
/// The orders in which a W3C log may have its columns.
const W3C_ORDERS: [[usize; 6]; 3] = [[0, 1, 2, 3, 4, 5], [5, 1, 4, 2, 0, 3], [2, 0, 1, 3, 5, 4]];
const W3C_COLUMNS: [&str; 6] = ["date", "time", "c-ip", "cs-uri-stem", "cs-uri-query", "sc-status"];
/// Berlin's clocks go back an hour after this instant.
const BEFORE_AUTUMN: i64 = 1_792_886_400;

pub const FIELDS: [&str; 7] =
    ["time:10m", "ip:/24", "ip", "status:100", "path:no-query:fold", "path:length", "path"];
pub const CONDITIONS: [&str; 7] = [
    "status=200",
    "status>=404",
    "status !in 200,404",
    "ip in 10.0.1.0/24,10.0.3.3",
    "time>=2026-10-25T00:50:00Z",
    "time<2026-10-25 03:10",
    "path:fold~^/a",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LogSyntax {
    Combined,
    Nginx,
    Apache,
    W3c,
    Logfmt,
    Json,
    Prefixed,
    Csv,
    Pattern,
}

impl LogSyntax {
    pub const ALL: [Self; 9] = [
        Self::Combined,
        Self::Nginx,
        Self::Apache,
        Self::W3c,
        Self::Logfmt,
        Self::Json,
        Self::Prefixed,
        Self::Csv,
        Self::Pattern,
    ];
}

pub struct Request {
    instant: Timestamp,
    /// The offset that the record has.
    pub offset: Offset,
    ip: Ipv4Addr,
    path: &'static str,
    status: Option<u16>,
    /// The record without its newline.
    pub line: String,
}

/// The options of one test case.
#[derive(Clone, Debug)]
pub struct Query {
    pub syntax: LogSyntax,
    pub fields: Vec<&'static str>,
    pub conditions: Vec<&'static str>,
    pub is_in_berlin: bool,
}

impl Query {
    pub fn key(&self) -> Key {
        let key = match self.syntax {
            LogSyntax::Combined => Key::log(),
            LogSyntax::Nginx => Key::log_format(NGINX),
            LogSyntax::Apache => Key::log_format(APACHE),
            LogSyntax::W3c => Key::log_format("w3c"),
            LogSyntax::Logfmt => Key::logfmt(),
            LogSyntax::Json => Key::json(),
            LogSyntax::Prefixed => Key::json().strip(r"web-\d+ +\| "),
            LogSyntax::Csv => Key::csv(),
            LogSyntax::Pattern => Key::pattern(PATTERN),
        };
        let key = if self.fields.is_empty() { key } else { key.fields(&self.fields.join(",")) };
        let key = if self.is_in_berlin { key.time_zone("Europe/Berlin") } else { key };
        self.conditions.iter().copied().fold(key, Key::condition)
    }

    fn zone(&self, request: &Request) -> TimeZone {
        if self.is_in_berlin {
            TimeZone::get("Europe/Berlin").unwrap()
        } else {
            TimeZone::fixed(request.offset)
        }
    }

    pub fn admits(&self, request: &Request) -> bool {
        let Request { instant, ip, path, status, .. } = *request;
        let holds =
            |condition: &&str| match CONDITIONS.iter().position(|it| it == condition).unwrap() {
                0 => status == Some(200),
                1 => status >= Some(404),
                2 => status.is_some_and(|status| status != 200 && status != 404),
                3 => ip.octets()[2] == 1 || ip.octets()[2..] == [3, 3],
                4 => instant.as_second() >= BEFORE_AUTUMN + 3000,
                5 => self.zone(request).to_datetime(instant) < date(2026, 10, 25).at(3, 10, 0, 0),
                _ => path.to_lowercase().starts_with("/a"),
            };
        self.conditions.iter().all(holds)
    }

    pub fn values(&self, request: &Request) -> Vec<Option<String>> {
        let Request { instant, ip, path, status, .. } = *request;
        let value = |field: &&str| {
            Some(match *field {
                "time:10m" => {
                    let time = instant.to_zoned_datetime(self.zone(request));
                    let label = format!("{}0:00", &time.strftime("%FT%R").to_string()[..15]);
                    let is_repeated = self.is_in_berlin && time.hour() == 2;
                    if is_repeated { format!("{label}{}", time.strftime("%:z")) } else { label }
                }
                "ip:/24" => format!("10.0.{}.0/24", ip.octets()[2]),
                "ip" => ip.to_string(),
                "status:100" => (status? / 100 * 100).to_string(),
                "path:no-query:fold" => path.split('?').next()?.to_lowercase(),
                "path:length" => path.chars().count().to_string(),
                _ => path.into(),
            })
        };
        self.fields.iter().map(value).collect()
    }
}

/// Returns some requests, and the files that hold them.
pub fn generate(syntax: LogSyntax, seed: u64) -> (Vec<Request>, Vec<Vec<u8>>) {
    let (random, mut requests, mut files) = (&mut Rng::with_seed(seed), Vec::new(), Vec::new());
    let may_lack_status =
        matches!(syntax, LogSyntax::Logfmt | LogSyntax::Json | LogSyntax::Pattern);
    for _ in 0..random.usize(1..4) {
        let mut text =
            String::from(if syntax == LogSyntax::Csv { "time,ip,path,status\n" } else { "" });
        let (mut second, mut hours, mut order) = (BEFORE_AUTUMN - 600, 0, W3C_ORDERS[0]);
        for index in 0..random.usize(1..400) {
            second += if random.u8(..4) == 0 { random.i64(0..200) } else { 0 };
            hours = if syntax != LogSyntax::W3c && random.u8(..60) == 0 {
                random.i8(0..3)
            } else {
                hours
            };
            if syntax == LogSyntax::W3c && (index == 0 || random.u8(..40) == 0) {
                order = random.choice(W3C_ORDERS).unwrap();
                text += &format!(
                    "#Version: 1.0\n#Fields: {}\n",
                    order.map(|it| W3C_COLUMNS[it]).join(" ")
                );
            }
            let mut request = Request {
                instant: Timestamp::from_second(second).unwrap(),
                offset: Offset::constant(hours),
                ip: Ipv4Addr::new(10, 0, random.u8(..4), random.u8(..30)),
                path: random.choice(["/a", "/A?x=1", "/b/é", "/B/É?y", "/"]).unwrap(),
                status: random
                    .choice([200, 200, 201, 404, 503])
                    .filter(|_| !may_lack_status || random.u8(..30) > 0),
                line: String::new(),
            };
            request.line = write(syntax, &request, order);
            text += &format!("{}\n", request.line);
            requests.push(request);
        }
        files.push(save(random, text.into()));
    }
    (requests, files)
}

fn write(syntax: LogSyntax, request: &Request, order: [usize; 6]) -> String {
    let Request { instant, offset, ip, path, status, .. } = *request;
    let time = |layout: &str| {
        instant.to_zoned_datetime(TimeZone::fixed(offset)).strftime(layout).to_string()
    };
    let (iso, code) = (time("%FT%T%:z"), status.unwrap_or(0));
    let object = || json!({"time": iso, "ip": ip.to_string(), "path": path, "status": status});
    match syntax {
        LogSyntax::Combined | LogSyntax::Apache => {
            format!(r#"{ip} - - [{}] "GET {path} HTTP/1.1" {code} 5"#, time("%d/%b/%Y:%T %z"))
        }
        LogSyntax::Nginx => format!(r#"{code}|{ip}:4000 "GET {path} HTTP/2.0" {iso} further"#),
        LogSyntax::W3c => {
            let (stem, query) = path.split_once('?').unwrap_or((path, "-"));
            let values = [
                time("%F"),
                time("%T"),
                ip.to_string(),
                stem.into(),
                query.into(),
                code.to_string(),
            ];
            order.map(|column| &*values[column]).join(" ")
        }
        LogSyntax::Logfmt => {
            let status = status.map_or(String::new(), |status| format!(" status={status}"));
            format!(r#"time={iso} msg="a \"status=1\" b" ip="{ip}" path={path}{status}"#)
        }
        LogSyntax::Json => object().to_string(),
        LogSyntax::Prefixed => format!("web-{code}  | {}", object()),
        LogSyntax::Csv => format!(r#"{},{ip},"{path}",{code}"#, time("%F %T %z")),
        LogSyntax::Pattern => format!(
            "{iso} {ip} asked for {path}{}",
            status.map_or(String::new(), |it| format!(" and got {it}"))
        ),
    }
}
