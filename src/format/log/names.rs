//! The names that the fields of a request have in every format of web log.

use crate::format::cell::FieldType;

/// The fields of `--log` in the order of a line, and then those that only other formats have.
pub const NAMES: [&str; 14] = [
    "ip", "user", "time", "day", "hour", "minute", "method", "path", "status", "bytes", "referer",
    "agent", "host", "duration",
];
pub const IP: usize = 0;
pub const USER: usize = 1;
pub const TIME: usize = 2;
pub const METHOD: usize = 6;
pub const PATH: usize = 7;
pub const STATUS: usize = 8;
pub const BYTES: usize = 9;
pub const REFERER: usize = 10;
pub const AGENT: usize = 11;
pub const HOST: usize = 12;
pub const DURATION: usize = 13;

/// The number of bytes of `2026-12-25T14:05:01` that make the time, the day, the hour and the minute.
const TIME_LENGTHS: [u8; 4] = [19, 10, 13, 16];

/// Returns the index of the field that `name` is taken from. That is [`TIME`] for the day, the hour and the minute too.
pub fn index_of(name: &str) -> Option<usize> {
    let index = NAMES.iter().position(|known| *known == name)?;
    Some(if (TIME..METHOD).contains(&index) { TIME } else { index })
}

pub fn field_type(name: &str) -> FieldType {
    match NAMES.iter().position(|known| *known == name) {
        Some(index @ TIME..METHOD) => FieldType::Time(TIME_LENGTHS[index - TIME]),
        Some(STATUS) => FieldType::Number,
        Some(BYTES) => FieldType::Size,
        _ => FieldType::Text,
    }
}

/// Whether the field of a log with this name never holds a URL or a part of one.
pub fn is_no_url(name: &str) -> bool {
    index_of(name).is_some_and(|index| ![PATH, REFERER, HOST].contains(&index))
}
