//! The one clock of a job: that of `--tz`, or else the one that each record wrote.

use std::io::Write;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::moment::{DAY, EPOCH, Moment, parse_offset};
use super::spelling::Spelling;

/// The length of `2026-03-03T14:05:00`.
pub const LABEL_LENGTH: u8 = 19;

/// Room for the label of a bucket and its offset.
pub type Label = [u8; 32];

#[derive(Clone)]
pub struct Clock {
    zone: Option<TimeZone>,
    /// The last day that a time without a year can be on. It is tomorrow, since some zones are a day ahead of UTC.
    last_day: Date,
}

/// A span of a clock, to whose start times are rounded down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bucket {
    pub seconds: i64,
    /// How many bytes of `2026-03-03T14:05:00` the label has.
    pub length: u8,
}

impl Bucket {
    /// Reads a duration such as `5m`.
    pub fn parse(text: &str) -> Option<Self> {
        let (count, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
        let units = [("s", 1), ("m", 60), ("h", 3600), ("d", DAY)];
        let (_, unit) = units.into_iter().find(|(name, _)| *name == unit)?;
        let count = count.parse::<u32>().ok().filter(|&it| it > 0 && !count.starts_with('+'))?;
        Some(Self { seconds: i64::from(count) * unit, length: LABEL_LENGTH })
    }

    /// Returns the day, hour, minute or second that the first `length` bytes of a label name.
    pub fn of_prefix(length: u8) -> Self {
        let seconds = match length {
            ..=10 => DAY,
            11..=13 => 3600,
            14..=16 => 60,
            _ => 1,
        };
        Self { seconds, length }
    }

    #[inline]
    pub fn floor(self, time: Moment) -> Moment {
        Moment { civil: time.civil - time.civil.rem_euclid(self.seconds), nanos: 0, ..time }
    }
}

impl Clock {
    /// Returns `None` unless `zone` is the name of a zone or an offset such as `+01:00`.
    pub fn new(zone: Option<&str>) -> Option<Self> {
        let find = |name: &str| match parse_offset(name.as_bytes()) {
            Some(offset) => Offset::from_seconds(offset).ok().map(TimeZone::fixed),
            None => TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()),
        };
        let zone = match zone {
            Some(name) => Some(find(name)?),
            None => None,
        };
        let today = Offset::UTC.to_datetime(Timestamp::now()).date();
        Some(Self { zone, last_day: today.tomorrow().unwrap_or(EPOCH) })
    }

    pub fn has_zone(&self) -> bool {
        self.zone.is_some()
    }

    #[inline]
    pub fn read(&self, text: &[u8]) -> Option<Moment> {
        Moment::parse(text, self.last_day)
    }

    /// Returns `time` as this clock shows it. A time without an offset is taken to be on this clock already.
    #[inline]
    pub fn shown(&self, time: Moment) -> Moment {
        let (Some(zone), Some(offset)) = (&self.zone, time.offset) else { return time };
        let instant = Timestamp::from_second(time.civil - i64::from(offset));
        time.at_offset(zone.to_offset(instant.unwrap_or(Timestamp::MAX)).seconds())
    }

    /// Gives the zone's offset to a time that has none, if the clock has a zone. Where the zone changes its offset, the
    /// time gets the one from before the change.
    pub fn placed(&self, time: Moment) -> Moment {
        let offset = || match self.offsets(time)? {
            AmbiguousOffset::Unambiguous { offset: before }
            | AmbiguousOffset::Gap { before, .. }
            | AmbiguousOffset::Fold { before, .. } => Some(before.seconds()),
        };
        Moment { offset: time.offset.or_else(offset), ..time }
    }

    /// Whether the clock shows `time` twice, as it does when it is set back in autumn.
    pub fn shows_twice(&self, time: Moment) -> bool {
        matches!(self.offsets(time), Some(AmbiguousOffset::Fold { .. }))
    }

    fn offsets(&self, time: Moment) -> Option<AmbiguousOffset> {
        Some(self.zone.as_ref()?.to_ambiguous_timestamp(time.to_civil()?).offset())
    }

    /// Writes the start of the bucket of `shown`, which must be on this clock. Returns the length of that label.
    #[inline]
    pub fn label(&self, shown: Moment, bucket: Bucket, label: &mut Label) -> Option<usize> {
        let start = bucket.floor(shown);
        let (time, length) = (start.to_civil()?, usize::from(bucket.length));
        let [century, year] = [time.year() / 100, time.year() % 100].map(|pair| pair as i8);
        let pairs =
            [century, year, time.month(), time.day(), time.hour(), time.minute(), time.second()];
        label[..LABEL_LENGTH.into()].copy_from_slice(b"0000-00-00T00:00:00");
        for (at, pair) in [0, 2, 5, 8, 11, 14, 17].into_iter().zip(pairs) {
            label[at..at + 2].copy_from_slice(&[pair / 10, pair % 10].map(|it| b'0' + it as u8));
        }
        let Some(offset) = start.offset.filter(|_| bucket.seconds < DAY && self.shows_twice(start))
        else {
            return Some(length);
        };
        let mut zone = String::new();
        Spelling { zone: Spelling::WITH_COLON, ..Spelling::default() }
            .write_zone(&mut zone, offset)
            .ok()?;
        (&mut label[length..]).write(zone.as_bytes()).ok().map(|written| length + written)
    }
}
