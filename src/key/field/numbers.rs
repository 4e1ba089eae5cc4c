//! The steps on numbers: rounding down to a multiple, and a log's timers in seconds.

use std::fmt::Write;

use super::normaliser::KeyWriter;
use crate::agg::Decimal;
use crate::key::filter::notation::Notation;
use crate::key::filter::number::Number;

/// The step that rounds a number down to a multiple, as in `status:100`.
#[derive(Clone, Copy)]
pub struct Multiple {
    of: Decimal,
    pub dash_is_zero: bool,
    /// Whether the result is read as a number again, so that it needs the decimal mark of the input.
    pub is_read_again: bool,
}

impl Multiple {
    pub fn parse(text: &str) -> Option<Self> {
        let of = Number::plain_term(text.as_bytes()).filter(|it| it.units() > 0)?;
        Some(Self { of, dash_is_zero: false, is_read_again: false })
    }

    pub fn write(self, value: &[u8], notation: &Notation, writer: &mut KeyWriter) -> Option<()> {
        let number = notation.term(value, self.dash_is_zero).ok()??.value;
        // A division of 128 bits is slow, and most multiples are of small whole numbers.
        if let ((floor, _), (of, 0)) = (number.parts(), self.of.parts())
            && let (Ok(floor), Ok(of)) = (u64::try_from(floor), u64::try_from(of))
        {
            writer.push(itoa::Buffer::new().format(floor - floor % of).as_bytes());
            return Some(());
        }
        let result = Decimal::of_units(number.units() - number.units().rem_euclid(self.of.units()));
        match notation.point() {
            ',' if self.is_read_again => writer.write_str(&result.to_string().replace('.', ",")),
            _ => write!(writer, "{result}"),
        }
        .ok()
    }
}

/// Writes the sum of `timers` in seconds. A timer without a point counts units with so many decimal `places`.
pub fn write_seconds(timers: &[u8], places: u8, writer: &mut KeyWriter) -> Option<()> {
    let mut sum = Decimal::default();
    for timer in timers.split(|&byte| byte == b' ') {
        // HAProxy marks a timer that was logged before its end.
        let number = Number::plain_term(timer.strip_prefix(b"+").unwrap_or(timer))?;
        let (count, per_second) = (number.parts().0 as u64, 10u64.pow(places.into()));
        sum = sum.plus(match timer.contains(&b'.') {
            true => number,
            false => Decimal::new(
                (count / per_second).into(),
                count % per_second * (Decimal::ONE / per_second),
            ),
        });
    }
    write!(writer, "{sum}").ok()
}
