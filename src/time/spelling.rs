//! How a time is written, in enough detail to write it again with the same bytes.

use std::fmt::{self, Write};

use jiff::civil::DateTime;

pub const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// What may stand between a date and its time of day.
pub const JOINTS: &[u8] = b"T t:";
/// What may stand before a fraction of a second.
pub const POINTS: &[u8] = b".,";
/// The names of UTC.
pub const UTC_NAMES: [&str; 3] = ["Z", "z", "UTC"];

/// The details of a written time. Each is below 16, so that all fit in 32 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Spelling {
    /// One of the constants for a kind of date.
    pub date: u8,
    /// An index into [`JOINTS`].
    pub joint: u8,
    /// How many of the hour, the minute and the second are written.
    pub parts: u8,
    /// An index into [`POINTS`].
    pub point: u8,
    pub fraction_digits: u8,
    /// The number of spaces before the zone.
    pub gap: u8,
    /// One of the constants for a kind of zone.
    pub zone: u8,
    /// The sum of the constants for the oddities that the time has.
    pub oddities: u8,
}

impl Spelling {
    pub const ISO_DATE: u8 = 0;
    pub const WEB_DATE: u8 = 1;
    /// Syslog's `Mar  3`.
    pub const PADDED_DAY: u8 = 2;
    pub const BARE_DAY: u8 = 3;
    pub const DAY_WITH_ZERO: u8 = 4;
    pub const COUNT: u8 = 5;

    pub const NO_ZONE: u8 = 0;
    /// An offset such as `+01`.
    pub const HOURS: u8 = 1;
    pub const HOURS_AND_MINUTES: u8 = 2;
    pub const WITH_COLON: u8 = 3;
    /// The first of [`UTC_NAMES`], which the others follow.
    pub const NAMED: u8 = 4;

    pub const LEAP_SECOND: u8 = 1;
    /// The offset has a minus sign, even if it is zero.
    pub const MINUS: u8 = 2;

    pub fn to_bits(self) -> u32 {
        bytemuck::bytes_of(&self).iter().rev().fold(0, |later, &it| later << 4 | u32::from(it))
    }

    pub fn from_bits(bits: u32) -> Self {
        bytemuck::cast::<[u8; 8], _>(std::array::from_fn(|index| (bits >> (4 * index)) as u8 & 15))
    }

    /// Writes `time`, which is `offset` seconds ahead of UTC. A count is written as ISO 8601.
    pub fn write(self, out: &mut impl Write, time: DateTime, offset: i32) -> fmt::Result {
        let (year, month, day) = (time.year(), time.month(), time.day());
        let name = MONTHS[month as usize - 1];
        match self.date {
            Self::WEB_DATE => write!(out, "{day:02}/{name}/{year:04}"),
            Self::PADDED_DAY => write!(out, "{name} {day:2}"),
            Self::BARE_DAY => write!(out, "{name} {day}"),
            Self::DAY_WITH_ZERO => write!(out, "{name} {day:02}"),
            _ => write!(out, "{year:04}-{month:02}-{day:02}"),
        }?;
        let second = time.second() + i8::from(self.oddities & Self::LEAP_SECOND != 0);
        let pick = |bytes: &[u8], index: u8| char::from(bytes[usize::from(index) % bytes.len()]);
        let parts = [(pick(JOINTS, self.joint), time.hour()), (':', time.minute()), (':', second)];
        for (mark, number) in parts.into_iter().take(self.parts.into()) {
            write!(out, "{mark}{number:02}")?;
        }
        if let digits @ 1.. = usize::from(self.fraction_digits) {
            let fraction = format!("{:09}", time.subsec_nanosecond());
            write!(out, "{}{fraction:.digits$}", pick(POINTS, self.point))?;
        }
        self.write_zone(out, offset)
    }

    pub fn write_zone(self, out: &mut impl Write, offset: i32) -> fmt::Result {
        let sign = if offset < 0 || self.oddities & Self::MINUS != 0 { '-' } else { '+' };
        let (hours, minutes) = (offset.abs() / 3600, offset.abs() / 60 % 60);
        out.write_str(if self.gap > 0 { " " } else { "" })?;
        match self.zone {
            Self::NO_ZONE => Ok(()),
            Self::HOURS => write!(out, "{sign}{hours:02}"),
            Self::HOURS_AND_MINUTES => write!(out, "{sign}{hours:02}{minutes:02}"),
            Self::WITH_COLON => write!(out, "{sign}{hours:02}:{minutes:02}"),
            named => out.write_str(UTC_NAMES[usize::from(named - Self::NAMED) % UTC_NAMES.len()]),
        }
    }
}
