//! The part of a condition that concerns times.

use std::cmp::Ordering;

use super::clause::Clause;
use crate::format::FieldType;
use crate::key::field::Field;
use crate::key::field::steps::Steps;
use crate::time::{Bucket, Clock, Label, Moment, TimePrefix};

#[derive(Clone)]
pub struct TimeTest {
    clock: Clock,
    bound: TimeBound,
    /// Whether only a bucket is compared as a time, as it is for `=` and `!=`.
    needs_bucket: bool,
}

#[derive(Clone)]
enum TimeBound {
    Whole(Moment),
    /// The start of a label, as it is in the zone that is so many seconds ahead of UTC.
    Prefix(String, i32),
    /// The bound is no time, so the field should be none either.
    Other,
}

/// What a [`TimeTest`] makes of a field.
pub enum TimeVerdict {
    Ordered(Ordering),
    /// The field is left to the comparison of bytes or numbers.
    Passed,
    /// Only one of the field and the bound is a time, so to compare their bytes means little.
    Mismatched,
}

/// Reads the value of a condition as a time. It may be pasted from a web log, with its brackets.
pub fn whole_time(value: &str, clock: &Clock) -> Option<Moment> {
    clock.read(value.trim_start_matches('[').trim_end_matches(']').as_bytes())
}

impl TimeTest {
    /// Returns `None` if times do not matter to `clause`, which tests `field`.
    pub fn new(clause: Clause, field: &Field, clock: &Clock) -> Result<Option<Self>, String> {
        let (kind, needs_bucket) = (field.kind, !clause.is_ordering());
        let takes_times = !needs_bucket || field.steps().is_some_and(Steps::ends_with_duration);
        let is_a_number = matches!(kind, FieldType::Number | FieldType::Size);
        let whole = whole_time(clause.value, clock).filter(|_| takes_times && !is_a_number);
        let bound = match (whole, kind) {
            (Some(time), _) if time.offset.is_none() && clock.shows_twice(time) => {
                return Err("the zone has that time twice, as its clocks go back; add an offset such as +01:00".into());
            }
            (Some(time), _) => Some(TimeBound::Whole(time)),
            (None, FieldType::Time(length)) => TimePrefix::parse(clause.value, length)
                .and_then(|prefix| Some(TimeBound::Prefix(prefix.iso, prefix.offset?))),
            (None, FieldType::Text)
                if clause.is_ordering() && !starts_as_iso(clause.value.as_bytes()) =>
            {
                Some(TimeBound::Other)
            }
            _ => None,
        };
        Ok(bound.map(|bound| Self { clock: clock.clone(), bound, needs_bucket }))
    }

    pub fn has_a_time(&self) -> bool {
        !matches!(self.bound, TimeBound::Other)
    }

    /// Whether the outcome depends on the offset that a record wrote.
    pub fn follows_the_record(&self) -> bool {
        matches!(self.bound, TimeBound::Whole(Moment { offset: None, .. }))
            && !self.clock.has_zone()
    }

    /// Compares the bucket that `steps` put `cell` into with the bound. Returns `None` if the steps make no bucket or
    /// the bound is not a time.
    pub fn order_bucket(&self, steps: &Steps, cell: &[u8], room: &mut [u8]) -> Option<Ordering> {
        let (bucket, time) = (steps.bucket()?, steps.time_before_bucket(cell, room)?);
        match &self.bound {
            TimeBound::Whole(bound) => Some(self.order(time, Some(bucket), *bound)),
            TimeBound::Prefix(prefix, offset) => {
                let label = &mut Label::default();
                self.clock.label(self.clock.placed(time).at_offset(*offset), bucket, label)?;
                Some(label[..bucket.length.into()].cmp(prefix.as_bytes()))
            }
            TimeBound::Other => None,
        }
    }

    pub fn judge(&self, field: &[u8]) -> TimeVerdict {
        if self.needs_bucket {
            return TimeVerdict::Passed;
        }
        match (&self.bound, self.clock.read(field)) {
            // Two numbers compare as such, or sizes in different ranges would be taken for counts of different units.
            (TimeBound::Whole(bound), time)
                if bound.is_a_count() && time.is_none_or(Moment::is_a_count) =>
            {
                TimeVerdict::Passed
            }
            (TimeBound::Whole(bound), Some(time)) => {
                TimeVerdict::Ordered(self.order(time, None, *bound))
            }
            (TimeBound::Whole(_), None) if !starts_as_iso(field) => TimeVerdict::Mismatched,
            (TimeBound::Other, Some(time)) if !time.is_a_count() => TimeVerdict::Mismatched,
            _ => TimeVerdict::Passed,
        }
    }

    /// Compares on the clock of the bound if that has an offset, and otherwise on the job's.
    fn order(&self, time: Moment, bucket: Option<Bucket>, bound: Moment) -> Ordering {
        let shown = match bound.offset {
            Some(offset) => self.clock.placed(time).at_offset(offset),
            None => self.clock.shown(time),
        };
        let shown = bucket.map_or(shown, |bucket| bucket.floor(shown));
        (shown.civil, shown.nanos).cmp(&(bound.civil, bound.nanos))
    }
}

/// Whether `text` starts with at least the year and the dash of an ISO date, so that it sorts among such dates as bytes.
fn starts_as_iso(text: &[u8]) -> bool {
    const YEAR: usize = "2026-".len();
    const DATE: usize = "2026-03-03".len();
    text.len() >= YEAR
        && str::from_utf8(&text[..text.len().min(DATE)]).is_ok_and(TimePrefix::is_iso)
}
