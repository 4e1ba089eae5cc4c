//! The text of a value that is stored as a number. It depends on the value alone, and not on a file's unit or width, so
//! that equal values of different files are equal keys.

use std::io::Write;

use bnum::cast::As;
use jiff::civil::{Date, date};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as PhysicalType};
use parquet::schema::types::ColumnDescriptor;

use crate::input::projection::ValueOrder;
use crate::sys::simd::word::each_byte;

/// No text is longer, and no function here writes further.
pub const LONGEST_TEXT: usize = 96;
const WIDEST_DECIMAL: usize = 32;
const MOST_PLACES: i32 = 76;
const NANOS_PER_SECOND: i64 = 1_000_000_000;
const SECONDS_PER_DAY: i64 = 86_400;
/// The calendar repeats itself after so many days, which are 400 years.
const DAYS_PER_CYCLE: i64 = 146_097;
const JULIAN_DAY_OF_1970: i64 = 2_440_588;
const EPOCH: Date = date(1970, 1, 1);

#[derive(Clone, Copy, PartialEq)]
pub enum ValueType {
    /// The value is its own text.
    Bytes,
    /// The value is not made into a cell at all, since it is only copied.
    Stored,
    Boolean,
    Integer,
    Unsigned,
    /// An integer with this many decimal places, whose lowest byte comes first.
    Decimal(u8),
    /// An integer of any width with this many decimal places, whose highest byte comes first.
    WideDecimal(u8),
    Float,
    Date,
    /// A time of day, in units of which a second has this many.
    Time(i64),
    Timestamp {
        per_second: i64,
        is_utc: bool,
    },
    /// The timestamp of Impala and Spark: nanoseconds, and then a Julian day.
    Int96,
    Uuid,
    Interval,
}

impl ValueType {
    pub fn of(column: &ColumnDescriptor, width: Option<usize>) -> Self {
        use {ConvertedType as Old, LogicalType as New, PhysicalType as Stored};
        let per_second = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1000,
            TimeUnit::MICROS => 1_000_000,
            TimeUnit::NANOS => NANOS_PER_SECOND,
        };
        let places = column.type_scale().clamp(0, MOST_PLACES) as u8;
        let is_decimal = column.converted_type() == Old::DECIMAL
            || matches!(column.logical_type_ref(), Some(New::Decimal(_)));
        match (column.physical_type(), column.logical_type_ref(), column.converted_type()) {
            (Stored::BOOLEAN, ..) => Self::Boolean,
            (Stored::FLOAT | Stored::DOUBLE, ..) => Self::Float,
            (Stored::INT96, ..) => Self::Int96,
            (Stored::INT32 | Stored::INT64, new, old) => match (new, old) {
                _ if is_decimal => Self::Decimal(places),
                (Some(New::Date), _) | (_, Old::DATE) => Self::Date,
                (Some(New::Time(it)), _) => Self::Time(per_second(&it.unit)),
                (Some(New::Timestamp(it)), _) => Self::Timestamp {
                    per_second: per_second(&it.unit),
                    is_utc: it.is_adjusted_to_u_t_c,
                },
                (Some(New::Integer(it)), _) if !it.is_signed => Self::Unsigned,
                (_, Old::UINT_8 | Old::UINT_16 | Old::UINT_32 | Old::UINT_64) => Self::Unsigned,
                (_, Old::TIME_MILLIS) => Self::Time(1000),
                (_, Old::TIME_MICROS) => Self::Time(1_000_000),
                (_, Old::TIMESTAMP_MILLIS) => Self::Timestamp { per_second: 1000, is_utc: true },
                (_, Old::TIMESTAMP_MICROS) => {
                    Self::Timestamp { per_second: 1_000_000, is_utc: true }
                }
                _ => Self::Integer,
            },
            _ if is_decimal => Self::WideDecimal(places),
            (_, Some(New::Float16), _) if width == Some(2) => Self::Float,
            (_, Some(New::Uuid), _) if width == Some(16) => Self::Uuid,
            (_, _, Old::INTERVAL) if width == Some(12) => Self::Interval,
            _ => Self::Bytes,
        }
    }

    /// Returns how statistics order the values, if a condition can go by that.
    pub fn order(self) -> Option<ValueOrder> {
        match self {
            Self::Bytes => Some(ValueOrder::Bytes),
            Self::Integer
            | Self::Unsigned
            | Self::Decimal(_)
            | Self::WideDecimal(_)
            | Self::Float => Some(ValueOrder::Numbers),
            Self::Date | Self::Timestamp { .. } => Some(ValueOrder::Times),
            _ => None,
        }
    }

    /// Writes the text of `value`, which has the width of its column, and returns its length. Returns `None` for a
    /// decimal of over 256 bits.
    #[inline(never)]
    pub fn spell(self, value: &[u8], room: &mut [u8; LONGEST_TEXT]) -> Option<usize> {
        let mut out = &mut room[..];
        let written = match self {
            Self::Bytes | Self::Stored => unreachable!("it is its own text"),
            Self::Integer => out.write_all(itoa::Buffer::new().format(integer(value)).as_bytes()),
            Self::Float if value.len() == size_of::<f64>() => {
                write_shortest(&mut out, f64::from_bits(integer(value) as u64))
            }
            Self::Boolean => out.write_all(if value == [0] { b"false" } else { b"true" }),
            Self::Unsigned => {
                let number = integer(value) as u64 & u64::MAX >> (64 - 8 * value.len());
                out.write_all(itoa::Buffer::new().format(number).as_bytes())
            }
            Self::Decimal(places) => {
                write_decimal(&mut out, itoa::Buffer::new().format(integer(value)), places)
            }
            Self::WideDecimal(places) => write_wide_decimal(&mut out, value, places)?,
            Self::Float => write_shortest(
                &mut out,
                match *value {
                    [low, high] => half::f16::from_le_bytes([low, high]).to_f32(),
                    _ => f32::from_bits(integer(value) as u32),
                },
            ),
            Self::Date => write_date(&mut out, integer(value)),
            Self::Time(per_second) => {
                let (seconds, nanos) = split_seconds(integer(value), per_second);
                write_time(&mut out, seconds, nanos)
            }
            Self::Timestamp { per_second, is_utc } => {
                let (seconds, nanos) = split_seconds(integer(value), per_second);
                write_timestamp(&mut out, seconds, nanos)
                    .and_then(|()| out.write_all(if is_utc { b"Z" } else { b"" }))
            }
            Self::Int96 => {
                let (seconds, nanos) = split_seconds(integer(&value[..8]), NANOS_PER_SECOND);
                let days = integer(&value[8..]) - JULIAN_DAY_OF_1970;
                let micros = i128::from(days * SECONDS_PER_DAY + seconds) * 1_000_000;
                // Spark counts microseconds in 64 bits, which wrap when it writes one of its last 6,000 years.
                let wrap = if micros < i64::MIN.into() { 1 << 64 } else { 0 };
                let all = (micros + wrap) * 1000 + i128::from(nanos);
                let per_second = i128::from(NANOS_PER_SECOND);
                write_timestamp(
                    &mut out,
                    all.div_euclid(per_second) as i64,
                    all.rem_euclid(per_second) as i64,
                )
            }
            Self::Uuid => value.iter().enumerate().try_for_each(|(index, byte)| {
                write!(out, "{}{byte:02x}", if matches!(index, 4 | 6 | 8 | 10) { "-" } else { "" })
            }),
            Self::Interval => {
                let [months, days, millis] = [0, 4, 8].map(|at| integer(&value[at..at + 4]) as u32);
                write!(out, "P{months}M{days}DT{}.{:03}S", millis / 1000, millis % 1000)
            }
        };
        written.ok().map(|()| LONGEST_TEXT - out.len())
    }
}

/// Reads a signed integer of 4 or 8 bytes.
#[inline(always)]
pub fn integer(value: &[u8]) -> i64 {
    match value.first_chunk() {
        Some(&wide) => i64::from_le_bytes(wide),
        None => value.first_chunk().map_or(0, |&narrow| i32::from_le_bytes(narrow).into()),
    }
}

/// Returns the eight decimal digits of `number`, the first in the lowest byte. Each step splits all the parts in two.
#[inline(always)]
pub fn eight_digits(number: u64) -> u64 {
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    let high = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = high | (fours - 100 * high) << 16;
    let high = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    high | (twos - 10 * high) << 8
}

#[inline(never)]
fn write_shortest(out: &mut &mut [u8], number: impl zmij::Float) -> std::io::Result<()> {
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format(number);
    out.write_all(text.strip_suffix(".0").unwrap_or(text).as_bytes())
}

/// Writes the integer `digits` with a point before its last `places`.
fn write_decimal(out: &mut &mut [u8], digits: &str, places: u8) -> std::io::Result<()> {
    let (sign, digits) = digits.split_at(usize::from(digits.starts_with('-')));
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places.into()));
    let zeros = &[b'0'; MOST_PLACES as usize][..usize::from(places) - fraction.len()];
    let (whole, point) =
        (if whole.is_empty() { "0" } else { whole }, &b"."[..places.min(1).into()]);
    let parts = [sign.as_bytes(), whole.as_bytes(), point, zeros, fraction.as_bytes()];
    parts.iter().try_for_each(|part| out.write_all(part))
}

fn write_wide_decimal(
    out: &mut &mut [u8],
    value: &[u8],
    places: u8,
) -> Option<std::io::Result<()>> {
    let sign = -i128::from(value.first().is_some_and(|&byte| byte >= 0x80));
    Some(match value.len() {
        ..=16 => {
            let number = value.iter().fold(sign, |high, &byte| high << 8 | i128::from(byte));
            write_decimal(out, itoa::Buffer::new().format(number), places)
        }
        17..=WIDEST_DECIMAL => {
            type Wide = bnum::Int<WIDEST_DECIMAL>;
            let number = value
                .iter()
                .fold(sign.as_::<Wide>(), |high, &byte| high << 8u32 | byte.as_::<Wide>());
            // Each part has 30 digits, so that it fits the widest integer that can be printed.
            let part = 10i128.pow(30).as_::<Wide>();
            let [high, middle, low] = [number / part / part, number / part % part, number % part]
                .map(|it| it.as_::<i128>().abs());
            let digits = format!("{high}{middle:030}{low:030}");
            let sign = if sign < 0 { "-" } else { "" };
            write_decimal(out, &format!("{sign}{}", digits.trim_start_matches('0')), places)
        }
        _ => return None,
    })
}

fn split_seconds(count: i64, per_second: i64) -> (i64, i64) {
    (count.div_euclid(per_second), count.rem_euclid(per_second) * (NANOS_PER_SECOND / per_second))
}

/// Returns the eight digits of `number` as text.
fn digits_of(number: i64) -> [u8; 8] {
    (eight_digits(number as u64) | each_byte(b'0')).to_le_bytes()
}

fn write_date(out: &mut &mut [u8], days: i64) -> std::io::Result<()> {
    let within_cycle =
        jiff::SignedDuration::from_secs(days.rem_euclid(DAYS_PER_CYCLE) * SECONDS_PER_DAY);
    let date = EPOCH.saturating_add(within_cycle);
    let year = i64::from(date.year()) + 400 * days.div_euclid(DAYS_PER_CYCLE);
    let in_year = i64::from(date.month()) * 100 + i64::from(date.day());
    let text = digits_of(year.rem_euclid(10_000) * 10_000 + in_year);
    match year {
        0..=9999 => out.write_all(&text[..4]),
        _ => write!(out, "{year:+07}"),
    }?;
    out.write_all(&[b'-', text[4], text[5], b'-', text[6], text[7]])
}

/// Writes a time of day, with as much of its fraction as is not zeros.
fn write_time(out: &mut &mut [u8], seconds: i64, nanos: i64) -> std::io::Result<()> {
    let (hours, rest) = (seconds.div_euclid(3600), seconds.rem_euclid(3600));
    let text = digits_of(hours.rem_euclid(100) * 10_000 + rest / 60 * 100 + rest % 60);
    if (0..100).contains(&hours) { out.write_all(&text[2..4]) } else { write!(out, "{hours}") }?;
    out.write_all(&[b':', text[4], text[5], b':', text[6], text[7]])?;
    let mut fraction = [b'.'; 10];
    fraction[1..9].copy_from_slice(&digits_of(nanos / 10));
    fraction[9] = b'0' + (nanos % 10) as u8;
    out.write_all(
        &fraction[..fraction.iter().rposition(|&byte| byte > b'0').map_or(0, |last| last + 1)],
    )
}

fn write_timestamp(out: &mut &mut [u8], seconds: i64, nanos: i64) -> std::io::Result<()> {
    write_date(out, seconds.div_euclid(SECONDS_PER_DAY))?;
    out.write_all(b"T")?;
    write_time(out, seconds.rem_euclid(SECONDS_PER_DAY), nanos)
}

#[test]
fn a_late_time_of_spark_is_read_as_spark_wrote_it() {
    const MICROS_PER_DAY: i64 = SECONDS_PER_DAY * 1_000_000;
    let julian = 9_089_380_393_200_000_000i64.wrapping_add(JULIAN_DAY_OF_1970 * MICROS_PER_DAY);
    let (nanos, day) = (julian % MICROS_PER_DAY * 1000, (julian / MICROS_PER_DAY) as i32);
    let room = &mut [0; _];
    let length =
        ValueType::Int96.spell(&[&nanos.to_le_bytes()[..], &day.to_le_bytes()].concat(), room);
    assert_eq!(&room[..length.unwrap()], b"+290000-12-30T23:00:00");
}
