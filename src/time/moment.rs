//! Reads a time in any of the spellings that records use.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};

use super::spelling::{JOINTS, MONTHS, POINTS, Spelling, UTC_NAMES};

pub const DAY: i64 = 86_400;
pub const EPOCH: Date = Date::constant(1970, 1, 1);
const FRACTION_DIGITS: usize = 9;
/// A count of seconds since 1970 has 9 to 11 digits. Milliseconds, microseconds and nanoseconds each add three more.
const FEWEST_SECONDS_DIGITS: usize = 9;
/// A leap day comes again within this many years.
const LEAP_YEAR_GAP: i16 = 8;

/// A time on some clock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    /// The seconds since that clock showed the start of 1970, with every day counted as 24 hours.
    pub civil: i64,
    pub nanos: u32,
    /// How many seconds the clock is ahead of UTC, if that is known.
    pub offset: Option<i32>,
    pub spelling: Spelling,
}

impl Moment {
    /// Reads `text`. A time without a year gets the latest one that does not put it after `last_day`.
    #[inline]
    pub fn parse(text: &[u8], last_day: Date) -> Option<Self> {
        let (mut rest, mut spelling) = (TimeText(text.trim_ascii()), Spelling::default());
        let date = match rest.0 {
            [_, _, _, _, b'-', ..] => rest.iso_date()?,
            [_, _, b'/', ..] => rest.web_date(&mut spelling)?,
            [b'A'..=b'Z', ..] => rest.syslog_date(last_day, &mut spelling)?,
            count => return Self::of_count(count),
        };
        let seconds = rest.time_of_day(&mut spelling)?;
        let nanos = if spelling.parts == 3 { rest.fraction(&mut spelling)? } else { 0 };
        let offset = if rest.0.is_empty() { None } else { Some(rest.zone(&mut spelling)?) };
        // `Mar 3` alone is more often a name or a label than a time.
        let is_whole =
            matches!(spelling.date, Spelling::ISO_DATE | Spelling::WEB_DATE) || spelling.parts >= 2;
        let civil = date.duration_since(EPOCH).as_secs() + seconds;
        is_whole.then_some(Self { civil, nanos, offset, spelling })
    }

    fn of_count(text: &[u8]) -> Option<Self> {
        let (whole, rest) = text.split_at(leading_digits(text));
        let fraction = if rest.is_empty() { rest } else { rest.strip_prefix(b".")? };
        let finer = whole.len().checked_sub(FEWEST_SECONDS_DIGITS)? / 3 * 3;
        if finer > FRACTION_DIGITS || whole[0] == b'0' || leading_digits(fraction) < fraction.len()
        {
            return None;
        }
        let (seconds, finer) = whole.split_at(whole.len() - finer);
        let digits = finer.iter().chain(fraction).chain(std::iter::repeat(&b'0'));
        Some(Self {
            civil: number(seconds.iter()),
            nanos: number(digits.take(FRACTION_DIGITS)) as u32,
            offset: Some(0),
            spelling: Spelling { date: Spelling::COUNT, ..Spelling::default() },
        })
    }

    pub fn is_a_count(self) -> bool {
        self.spelling.date == Spelling::COUNT
    }

    /// Returns the same instant on a clock that is `offset` seconds ahead of UTC. A time without an offset is not shifted.
    #[inline]
    pub fn at_offset(self, offset: i32) -> Self {
        let civil = self.civil + i64::from(offset - self.offset.unwrap_or(offset));
        Self { civil, offset: Some(offset), ..self }
    }

    /// Returns the date and the time of day, unless the year does not have four digits.
    #[inline]
    pub fn to_civil(self) -> Option<DateTime> {
        let since = SignedDuration::new(self.civil, self.nanos as i32);
        DateTime::from(EPOCH).checked_add(since).ok().filter(|time| time.year() >= 0)
    }
}

/// Returns how many seconds the time in `text` is ahead of UTC, if its end says so. The rest is not checked.
pub fn written_offset(text: &[u8]) -> Option<i32> {
    const LONGEST_DATE: usize = 11;
    let text = text.trim_ascii();
    if leading_digits(text) >= FEWEST_SECONDS_DIGITS {
        return Some(0);
    }
    let tail = text.get(LONGEST_DATE..)?;
    parse_offset(&tail[tail.iter().rposition(|byte| b"+-ZzU".contains(byte))?..])
}

/// Reads `Z`, `UTC` or an offset such as `+01:00`, and returns its seconds.
pub fn parse_offset(text: &[u8]) -> Option<i32> {
    TimeText(text).zone(&mut Spelling { parts: 1, ..Spelling::default() })
}

#[inline]
pub fn month_number(name: &[u8]) -> Option<i8> {
    let name = name.first_chunk::<3>()?;
    Some(MONTHS.iter().position(|it| it.as_bytes().first_chunk() == Some(name))? as i8 + 1)
}

fn leading_digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

fn number<'a>(digits: impl Iterator<Item = &'a u8>) -> i64 {
    digits.fold(0, |high, digit| 10 * high + i64::from(digit - b'0'))
}

/// What is left of a time that is being read.
struct TimeText<'a>(&'a [u8]);

impl TimeText<'_> {
    #[inline(always)]
    fn digits<const COUNT: usize>(&mut self) -> Option<i64> {
        let (digits, rest) = self.0.split_first_chunk::<COUNT>()?;
        digits.iter().all(u8::is_ascii_digit).then_some(())?;
        self.0 = rest;
        Some(number(digits.iter()))
    }

    /// Consumes one of `bytes`, and returns its index.
    #[inline(always)]
    fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        let (first, rest) = self.0.split_first()?;
        let index = bytes.iter().position(|byte| byte == first)?;
        self.0 = rest;
        Some(index as u8)
    }

    #[inline(always)]
    fn month(&mut self) -> Option<i8> {
        let month = month_number(self.0)?;
        self.0 = &self.0[3..];
        Some(month)
    }

    #[inline(always)]
    fn iso_date(&mut self) -> Option<Date> {
        let (year, _, month) = (self.digits::<4>()?, self.one_of(b"-")?, self.digits::<2>()?);
        self.one_of(b"-")?;
        Date::new(year as i16, month as i8, self.digits::<2>()? as i8).ok()
    }

    #[inline(always)]
    fn web_date(&mut self, spelling: &mut Spelling) -> Option<Date> {
        let (day, _, month) = (self.digits::<2>()?, self.one_of(b"/")?, self.month()?);
        self.one_of(b"/")?;
        spelling.date = Spelling::WEB_DATE;
        Date::new(self.digits::<4>()? as i16, month, day as i8).ok()
    }

    fn syslog_date(&mut self, last_day: Date, spelling: &mut Spelling) -> Option<Date> {
        let (month, _, lead) = (self.month()?, self.one_of(b" ")?, self.one_of(b" 0"));
        let day = match lead {
            None => self.digits::<2>().or_else(|| self.digits::<1>())?,
            Some(_) => self.digits::<1>()?,
        };
        spelling.date = match lead {
            None => Spelling::BARE_DAY,
            Some(0) => Spelling::PADDED_DAY,
            Some(_) => Spelling::DAY_WITH_ZERO,
        };
        let years = (last_day.year() - LEAP_YEAR_GAP..=last_day.year()).rev();
        years.filter_map(|year| Date::new(year, month, day as i8).ok()).find(|it| *it <= last_day)
    }

    /// Consumes as many of the hour, the minute and the second as there are, and returns their seconds.
    #[inline(always)]
    fn time_of_day(&mut self, spelling: &mut Spelling) -> Option<i64> {
        if !self.0.get(1).is_some_and(u8::is_ascii_digit) {
            return Some(0);
        }
        (spelling.joint, spelling.parts) = (self.one_of(JOINTS)?, 1);
        let mut parts = [self.digits::<2>()?, 0, 0];
        for part in &mut parts[1..] {
            if self.one_of(b":").is_none() {
                break;
            }
            (*part, spelling.parts) = (self.digits::<2>()?, spelling.parts + 1);
        }
        let [hour @ ..24, minute @ ..60, second @ ..=60] = parts else { return None };
        spelling.oddities |= if second == 60 { Spelling::LEAP_SECOND } else { 0 };
        Some(3600 * hour + 60 * minute + second.min(59))
    }

    #[inline(always)]
    fn fraction(&mut self, spelling: &mut Spelling) -> Option<u32> {
        let Some(point) = self.one_of(POINTS) else { return Some(0) };
        let count @ 1..=FRACTION_DIGITS = leading_digits(self.0) else { return None };
        let digits;
        (digits, self.0) = self.0.split_at(count);
        (spelling.point, spelling.fraction_digits) = (point, count as u8);
        Some(number(digits.iter()) as u32 * 10u32.pow((FRACTION_DIGITS - count) as u32))
    }

    /// Consumes all that is left as a zone, and returns its offset in seconds.
    #[inline(always)]
    fn zone(&mut self, spelling: &mut Spelling) -> Option<i32> {
        spelling.gap = self.one_of(b" ").is_some().into();
        // After a date alone, a dash and digits are more often a serial number than an offset.
        let Some(sign) = self.one_of(b"+-").filter(|_| spelling.parts > 0) else {
            let name = UTC_NAMES.iter().position(|name| name.as_bytes() == self.0)?;
            spelling.zone = Spelling::NAMED + name as u8;
            return Some(0);
        };
        let hours @ ..24 = self.digits::<2>()? else { return None };
        spelling.zone = match (self.one_of(b":"), self.0) {
            (Some(_), _) => Spelling::WITH_COLON,
            (None, []) => Spelling::HOURS,
            _ => Spelling::HOURS_AND_MINUTES,
        };
        let minutes = if spelling.zone == Spelling::HOURS { 0 } else { self.digits::<2>()? };
        spelling.oddities |= sign * Spelling::MINUS;
        let seconds = (3600 * hours + 60 * minutes) as i32;
        (self.0.is_empty() && minutes < 60).then_some(if sign == 0 { seconds } else { -seconds })
    }
}
