//! The names of aggregates, such as `p95:ms`.

use crate::error::{Error, ErrorKind, Result};
use crate::message::display::Excerpt;

/// The most aggregates in one job. A stream's tag must fit in a byte.
const MOST_AGGREGATES: usize = 250;
/// The most digits after the point of a percentile.
const PERCENT_PLACES: usize = 9;
/// A quantile's level is in this many decimal places of 1.
pub const LEVEL_PLACES: u32 = PERCENT_PLACES as u32 + 2;
pub const WHOLE_LEVEL: u64 = 10u64.pow(LEVEL_PLACES);

const NAMES: [(&str, Statistic); 8] = [
    ("count", Statistic::Count),
    ("distinct", Statistic::Distinct),
    ("sum", Statistic::Sum),
    ("min", Statistic::Min),
    ("max", Statistic::Max),
    ("mean", Statistic::Mean),
    ("stdev", Statistic::Stdev),
    ("median", Statistic::Quantile(WHOLE_LEVEL / 2)),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statistic {
    Count,
    Distinct,
    Sum,
    Min,
    Max,
    Mean,
    Stdev,
    /// The quantile at this level.
    Quantile(u64),
}

/// One column of a summary.
#[derive(Clone, Debug)]
pub struct Aggregate {
    /// The aggregate as it was written, which names its column.
    pub title: String,
    pub statistic: Statistic,
    /// `None` for the count of records.
    pub field: Option<String>,
}

/// A field that aggregates read from each record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueField {
    pub name: String,
    pub reading: Reading,
}

/// What is taken from a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Number,
    /// A number or a time, of which only the least and the greatest are wanted.
    Extreme,
    /// The aggregate asks only whether the field has a value. Any value is read as the number 0.
    Presence,
    Text,
}

impl Reading {
    pub fn takes_numbers(self) -> bool {
        matches!(self, Self::Number | Self::Extreme)
    }
}

impl Aggregate {
    pub fn parse_all(titles: &[String]) -> Result<Vec<Self>> {
        if titles.len() > MOST_AGGREGATES {
            let message = format!(
                "cannot take {} aggregates: the limit is {MOST_AGGREGATES}; share them out over several runs",
                titles.len()
            );
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let parse = |title: &String| {
            Self::parse(title.trim_ascii_start()).map_err(|why| {
                let title = Excerpt(title.as_bytes());
                Error::new(ErrorKind::Invalid, format!("cannot use the aggregate {title}: {why}"))
            })
        };
        titles.iter().map(parse).collect()
    }

    fn parse(title: &str) -> Result<Self, String> {
        let (name, field) =
            title.split_once(':').map_or((title, None), |(name, it)| (name, Some(it)));
        let named = NAMES.iter().find(|(known, _)| *known == name).map(|(_, statistic)| *statistic);
        let percent =
            name.strip_prefix('p').filter(|rest| rest.starts_with(|it: char| it.is_ascii_digit()));
        let statistic = match (named, percent) {
            (Some(statistic), _) => statistic,
            (None, Some(percent)) => Statistic::Quantile(level(percent).ok_or_else(|| {
                format!("a percentile is from p0 to p100 with up to {PERCENT_PLACES} decimal places, as in p99.9")
            })?),
            (None, None) => {
                let known = String::from_iter(NAMES.map(|(name, _)| format!("{name}:FIELD, ")));
                return Err(format!("the aggregates are count, {known}and percentiles such as p95:FIELD"));
            }
        };
        if field.map_or(statistic != Statistic::Count, str::is_empty) {
            return Err(format!("it names no field; write {name}:FIELD"));
        }
        Ok(Self { title: title.into(), statistic, field: field.map(String::from) })
    }

    /// Whether the aggregate is a percentile such as `p0.95`, which was likely meant as a fraction of 1.
    pub fn resembles_a_fraction(&self) -> bool {
        let doubtful = WHOLE_LEVEL / 200 + 1..WHOLE_LEVEL / 100;
        matches!(self.statistic, Statistic::Quantile(level) if doubtful.contains(&level))
    }

    /// Whether the aggregate is a whole number that is never missing.
    pub fn is_count(&self) -> bool {
        matches!(self.statistic, Statistic::Count | Statistic::Distinct)
    }
}

fn level(percent: &str) -> Option<u64> {
    let (whole, fraction) = percent.split_once('.').unwrap_or((percent, ""));
    let level = format!("{whole}{fraction:0<PERCENT_PLACES$}").parse().ok()?;
    (fraction.len() <= PERCENT_PLACES && level <= WHOLE_LEVEL).then_some(level)
}
