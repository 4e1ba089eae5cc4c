//! Generates the lines of a web server's log, apart from their URLs.

use std::io::Write;

use fastrand::Rng;

use crate::time::MONTHS;

const LINES_PER_SECOND: u64 = 50;
/// Every month has at least this many days, and the log skips any later days.
const DAYS_PER_MONTH: u64 = 28;
const METHODS: [&str; 4] = ["GET", "POST", "HEAD", "PUT"];
const STATUSES: [u16; 6] = [200, 304, 404, 301, 403, 500];
const AGENTS: [&str; 4] = [
    "Mozilla/5.0 (X11; Linux x86_64) Browser/140.0",
    "Mozilla/5.0 (Phone; Mobile) Browser/139.2",
    "crawler/2.1 (+https://crawler.example/about)",
    "fetcher/8.5",
];

/// Appends a log line to `text`. `number` counts the lines before it, which determines its time.
pub fn push_line(
    number: u64,
    random: &mut Rng,
    push_path: impl FnOnce(&mut Vec<u8>),
    push_referer: impl FnOnce(&mut Vec<u8>),
    text: &mut Vec<u8>,
) {
    let [second, minute, hour, day, month, year] = {
        let mut left = number / LINES_PER_SECOND;
        [60, 60, 24, DAYS_PER_MONTH, 12, 7000].map(|base| {
            let part = left % base;
            left /= base;
            part
        })
    };
    let (day, month, year) = (day + 1, MONTHS[month as usize], 2026 + year);
    // The random shift makes small addresses likelier, so that a few clients have many of the lines.
    let client = random.u32(..1 << 24) >> random.u8(..24);
    let ([_, a, b, c], method) = (client.to_be_bytes(), pick(random, &METHODS));
    // Writing to a vector cannot fail.
    let _ = write!(
        text,
        "10.{a}.{b}.{c} - - [{day:02}/{month}/{year}:{hour:02}:{minute:02}:{second:02} +0000] \"{method} "
    );
    push_path(text);
    let (status, bytes) = (pick(random, &STATUSES), random.u32(..1 << 20) >> random.u8(..12));
    let _ = write!(text, " HTTP/1.1\" {status} {bytes} \"");
    if random.bool() {
        push_referer(text)
    } else {
        text.push(b'-')
    }
    let _ = writeln!(text, "\" \"{}\"", pick(random, &AGENTS));
}

/// Picks one of `choices`, each of which is about a quarter as likely as the one before.
fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[(random.u32(..).leading_zeros() as usize / 2).min(choices.len() - 1)]
}
