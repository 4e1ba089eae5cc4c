//! A time as one integer, which orders times by their instants and keeps their spelling. Checkpoints store it.
//!
//! ```text
//! from the highest bit: 40 of seconds in UTC, 30 of nanoseconds, 18 of the offset, 32 of the spelling
//! ```

use std::fmt::{self, Display};

use super::moment::Moment;
use super::spelling::Spelling;

const SECONDS_BITS: u32 = 40;
const NANOS_BITS: u32 = 30;
const OFFSET_BITS: u32 = 18;

/// A time and its spelling in one integer. It is displayed as the time was written.
#[derive(Clone, Copy)]
pub struct PackedMoment(pub u128);

impl PackedMoment {
    /// The number of low bits that only say how the instant was written.
    pub const BITS_BELOW_INSTANT: u32 = OFFSET_BITS + u32::BITS;

    /// Packs `time`. If it has no offset, it is ordered as if it were in UTC.
    pub fn new(time: Moment) -> Self {
        let offset = i64::from(time.offset.unwrap_or(0));
        let unsigned = |number: i64, bits: u32| (number + (1 << (bits - 1))) as u128;
        let instant =
            unsigned(time.civil - offset, SECONDS_BITS) << NANOS_BITS | u128::from(time.nanos);
        let zoned = instant << OFFSET_BITS | unsigned(offset, OFFSET_BITS);
        Self(zoned << u32::BITS | u128::from(time.spelling.to_bits()))
    }

    fn unpack(self) -> Moment {
        let mut rest = self.0;
        let [spelling, offset, nanos, seconds] = [u32::BITS, OFFSET_BITS, NANOS_BITS, SECONDS_BITS]
            .map(|bits| {
                let lowest = rest % (1 << bits);
                rest >>= bits;
                lowest as i64
            });
        let offset = offset - (1 << (OFFSET_BITS - 1));
        Moment {
            civil: seconds - (1 << (SECONDS_BITS - 1)) + offset,
            nanos: nanos as u32,
            offset: Some(offset as i32),
            spelling: Spelling::from_bits(spelling as u32),
        }
    }
}

impl Display for PackedMoment {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = self.unpack();
        time.spelling.write(out, time.to_civil().unwrap_or_default(), time.offset.unwrap_or(0))
    }
}
