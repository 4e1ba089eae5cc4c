//! Times as text that sorts: the start of `2026-12-25T14:05:01`, from a web log or from a condition.

use super::moment::{month_number, parse_offset};

/// The model of a logged time. In a model, a 0 stands for any digit, and a letter for any byte.
const LOGGED: &[u8; 20] = b"00/Mmm/0000:00:00:00";
const ISO: &[u8; 19] = b"0000-00-00T00:00:00";
const EARLIEST_YEAR: u16 = 1970;

#[inline]
fn fits(text: &[u8], model: &[u8]) -> bool {
    let fits = |all, (&byte, &model): (&u8, &u8)| {
        all & ((model >= b'A') | (byte == model) | (model == b'0') & byte.is_ascii_digit())
    };
    text.iter().zip(model).fold(true, fits)
}

#[inline]
fn month(time: &[u8]) -> Option<u8> {
    month_number(&time[3..]).map(|month| month as u8)
}

/// Whether `text` starts as the time between the brackets of a web log does.
#[inline(always)]
pub fn is_logged_time(text: &[u8]) -> bool {
    text.first_chunk::<{ LOGGED.len() }>()
        .is_some_and(|time| fits(time, LOGGED) && month(time).is_some())
        || (text.len() >= ISO.len() && fits(text, ISO) && matches!(text[10], b'T' | b' '))
}

/// Spells a text that [`is_logged_time`] as ISO 8601 does, in the zone that it was logged in.
pub fn logged_as_iso(logged: &[u8]) -> [u8; 19] {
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

/// The value of a condition on a time, which may stop at any byte.
pub struct TimePrefix {
    /// The start of a time as ISO 8601 spells it.
    pub iso: String,
    /// The value's offset in seconds ahead of UTC, if it has one.
    pub offset: Option<i32>,
}

impl TimePrefix {
    /// Whether `text` is the start of a time in ISO 8601, so that it sorts among such times as bytes.
    pub fn is_iso(text: &str) -> bool {
        text.len() <= ISO.len()
            && fits(text.as_bytes(), ISO)
            && text.as_bytes().get(10).is_none_or(|&it| it == b'T')
    }

    /// Reads the value for a field that is the first `length` bytes of a time.
    pub fn parse(text: &str, length: u8) -> Option<Self> {
        if Self::is_iso(text) {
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
        if !Self::is_iso(&iso) || !has_sound_fraction {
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
