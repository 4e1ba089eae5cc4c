//! The times of a web log, and the times that a condition compares them with.

use std::io::Write;

use jiff::SignedDuration;
use jiff::civil::DateTime;

const MONTHS: &[u8; 36] = b"JanFebMarAprMayJunJulAugSepOctNovDec";
/// The model of a logged time. In a model, a 0 stands for any digit, and a letter for any byte.
const LOGGED: &[u8; 20] = b"00/Mmm/0000:00:00:00";
const ISO: &[u8; 19] = b"0000-00-00T00:00:00";
const EARLIEST_YEAR: u16 = 1970;
/// The number of bytes at the end of a time within which its UTC offset lies.
pub const ZONE: usize = 6;

#[inline]
fn fits(text: &[u8], model: &[u8]) -> bool {
    let fits = |all, (&byte, &model): (&u8, &u8)| {
        all & ((model >= b'A') | (byte == model) | (model == b'0') & byte.is_ascii_digit())
    };
    text.iter().zip(model).fold(true, fits)
}

#[inline]
fn month(time: &[u8]) -> Option<u8> {
    Some(MONTHS.as_chunks::<3>().0.iter().position(|name| *name == time[3..6])? as u8 + 1)
}

#[inline(always)]
pub fn is_a_time(text: &[u8]) -> bool {
    text.first_chunk::<{ LOGGED.len() }>()
        .is_some_and(|time| fits(time, LOGGED) && month(time).is_some())
        || (text.len() >= ISO.len() && fits(text, ISO) && matches!(text[10], b'T' | b' '))
}

/// Spells a text that [`is_a_time`] as ISO 8601 does, in the zone that it was logged in.
pub fn iso_time(logged: &[u8]) -> [u8; 19] {
    let mut time = *ISO;
    if logged[2] != b'/' {
        time.copy_from_slice(&logged[..ISO.len()]);
        time[10] = b'T';
        return time;
    }
    let month = month(logged).unwrap_or(0);
    time[..4].copy_from_slice(&logged[7..11]);
    time[5..7].copy_from_slice(&[b'0' + month / 10, b'0' + month % 10]);
    time[8..10].copy_from_slice(&logged[..2]);
    time[11..].copy_from_slice(&logged[12..20]);
    time
}

/// Returns how many minutes a text that [`is_a_time`] is ahead of UTC, if it has an offset.
pub fn offset(logged: &[u8]) -> Option<i16> {
    let tail = &logged[ISO.len()..];
    parse_offset(&tail[tail.iter().rposition(|byte| b"+-Z".contains(byte))?..])
}

fn parse_offset(zone: &[u8]) -> Option<i16> {
    let (sign, digits) = match *zone {
        [b'Z' | b'z'] | [b'U', b'T', b'C'] => return Some(0),
        [sign, a, b] => (sign, [a, b, b'0', b'0']),
        [sign, a, b, c, d] | [sign, a, b, b':', c, d] => (sign, [a, b, c, d]),
        _ => return None,
    };
    let [a, b, c, d] = digits.map(|digit| i16::from(digit) - i16::from(b'0'));
    if !fits(&digits, b"0000") {
        return None;
    }
    let minutes = 60 * (10 * a + b) + 10 * c + d;
    match sign {
        b'+' if minutes < 24 * 60 => Some(minutes),
        b'-' if minutes < 24 * 60 => Some(-minutes),
        _ => None,
    }
}

/// Spells a time as [`iso_time`] does, but in the zone that is `wanted` minutes ahead of UTC. A time with no offset is
/// not shifted.
pub fn at_offset(logged: &[u8], wanted: i16) -> [u8; 19] {
    let mut time = iso_time(logged);
    let shifted = offset(logged).filter(|&its| its != wanted).and_then(|its| {
        let local: DateTime = str::from_utf8(&time).ok()?.parse().ok()?;
        local.checked_add(SignedDuration::from_mins((wanted - its).into())).ok()
    });
    if let Some(shifted) = shifted {
        // Only a year before 0 is too long for the buffer, and it still sorts first.
        let _ = write!(&mut time[..], "{shifted}");
    }
    time
}

/// The value of a condition on a time.
pub struct TimeValue {
    /// The start of a time as ISO 8601 spells it.
    pub iso: String,
    /// The value's offset in minutes ahead of UTC, if it has one.
    pub offset: Option<i16>,
}

impl TimeValue {
    /// Reads the value for a field that is the first `length` bytes of a time.
    pub fn parse(text: &str, length: u8) -> Option<Self> {
        let is_iso = |it: &str| {
            it.len() <= ISO.len()
                && fits(it.as_bytes(), ISO)
                && it.as_bytes().get(10).is_none_or(|&it| it == b'T')
        };
        if is_iso(text) {
            // A bare number such as 14 or 1430 is meant as an hour, and would be below every year.
            let is_a_date = text.parse::<u16>().is_err()
                || text.parse().is_ok_and(|year: u16| year >= EARLIEST_YEAR);
            return is_a_date.then(|| Self { iso: text.into(), offset: None });
        }
        let text = text.trim_start_matches('[').trim_end_matches(']');
        let (day, rest) = match (text.split_at_checked(11), text.split_at_checked(10)?) {
            (Some((day, rest)), _) if fits(day.as_bytes(), LOGGED) => {
                (format!("{}-{:02}-{}", &day[7..], month(day.as_bytes())?, &day[..2]), rest)
            }
            (_, (day, rest)) => (day.into(), rest),
        };
        let (clock, zone) =
            rest.split_at(rest.find(['+', '-', 'Z', 'z', 'U']).unwrap_or(rest.len()));
        let offset = if zone.is_empty() { None } else { Some(parse_offset(zone.as_bytes())?) };
        let (clock, fraction) = clock.trim_end().split_once('.').unwrap_or((clock.trim_end(), ""));
        let mut iso = match clock {
            "" => day,
            clock => format!("{day}T{}", clock.strip_prefix(['T', 't', ' ', ':'])?),
        };
        let has_sound_fraction = fraction.is_empty()
            || (iso.len() == ISO.len() && fraction.bytes().all(|it| it.is_ascii_digit()));
        if !is_iso(&iso) || !has_sound_fraction {
            return None;
        }
        if !fraction.is_empty() {
            iso = format!("{iso}.{fraction}");
        }
        // Midnight is the start of its day, though as text it would come after that.
        if iso.get(length.into()..).is_some_and(|tail| !tail.contains(|it| matches!(it, '1'..='9')))
        {
            iso.truncate(length.into());
        }
        Some(Self { iso, offset })
    }
}
