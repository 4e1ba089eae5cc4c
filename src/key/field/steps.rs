//! The steps that change one field: how they are written, and how they are applied in turn.

use super::network;
use super::normaliser::{KeyWriter, Normaliser};
use super::numbers::{self, Multiple};
use super::text::TextStep;
use crate::format::FieldType;
use crate::key::extract::rejection::Rejection;
use crate::key::filter::notation::Notation;
use crate::time::{Bucket, Clock, Label, Moment, is_logged_time, logged_as_iso};

/// The steps in the words of a message.
pub const STEP_NAMES: &str = "host path no-query trim fold nfc nfkc squeeze length, a number such as 100, \
    a duration such as 5m (s m h d), and a prefix such as /24";
/// Up to this many steps with short results fit in the least buffer for a field.
const MOST_SHORT_STEPS: usize = 4;

#[derive(Clone, Copy)]
pub enum Step {
    Normalise(Normaliser),
    Text(TextStep),
    Multiple(Multiple),
    Bucket(Bucket),
    /// The network with a prefix of this many bits.
    Network(u8),
    /// Shows the time of a log as the field's name asks. No user writes this step.
    LoggedTime(Bucket),
    /// Shows [timers](FieldType::Timers) in seconds. No user writes this step.
    Seconds(u8),
}

/// Why a step cannot take a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepFault {
    Unfit(Unfit),
    /// The steps need a buffer of at least this many bytes.
    NoRoom(usize),
}

/// Why a step or a condition cannot use a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unfit {
    NoHost,
    NoNumber,
    NoTime,
    NoAddress,
    ShortAddress,
    ManyMarks,
}

impl Unfit {
    /// Words the fault, to follow the value and the name of its field.
    pub fn explain(self) -> &'static str {
        match self {
            Self::NoHost => "which has no host",
            Self::NoNumber => "which is not a number below 2^64",
            Self::NoTime => "which is not a time",
            Self::NoAddress => "which is not an IP address",
            Self::ShortAddress => "which is an IPv4 address, with only 32 bits",
            Self::ManyMarks => "which has over 1,000 combining marks in a row",
        }
    }
}

impl StepFault {
    /// Returns the rejection of a record whose field in `slot` has this fault.
    pub fn at(self, slot: usize) -> Rejection {
        match self {
            Self::Unfit(unfit) => Rejection::Step(slot, unfit),
            Self::NoRoom(needed) => Rejection::NoRoom(needed),
        }
    }

    /// Adds the `used` bytes of the buffer to those that are needed.
    pub fn after(self, used: usize) -> Self {
        if let Self::NoRoom(needed) = self { Self::NoRoom(used + needed) } else { self }
    }
}

impl Step {
    pub fn parse(text: &str) -> Option<Self> {
        (Normaliser::of_step(text).map(Self::Normalise))
            .or_else(|| TextStep::parse(text).map(Self::Text))
            .or_else(|| Multiple::parse(text).map(Self::Multiple))
            .or_else(|| Bucket::parse(text).map(Self::Bucket))
            .or_else(|| network::parse_prefix(text).map(Self::Network))
    }

    /// Returns what the step gives.
    pub fn field_type(self) -> FieldType {
        match self {
            Self::Text(TextStep::Length) | Self::Multiple(_) | Self::Seconds(_) => {
                FieldType::Number
            }
            Self::Bucket(bucket) | Self::LoggedTime(bucket) => FieldType::Time(bucket.length),
            Self::Normalise(_) | Self::Text(_) | Self::Network(_) => FieldType::Text,
        }
    }
}

#[derive(Clone)]
pub struct Steps {
    pub(super) list: Vec<Step>,
    pub(super) clock: Clock,
    pub(super) notation: Notation,
}

impl Steps {
    /// Whether a result may take more than a few bytes of a buffer.
    pub fn need_room(&self) -> bool {
        let is_long = |step: &Step| match step {
            Step::Normalise(normaliser) => normaliser.rewrites(),
            Step::Text(step) => *step != TextStep::Length,
            _ => false,
        };
        self.list.len() > MOST_SHORT_STEPS || self.list.iter().any(is_long)
    }

    /// Returns the bucket, if the last step gives the label of one.
    pub fn bucket(&self) -> Option<Bucket> {
        match *self.list.last()? {
            Step::Bucket(bucket) | Step::LoggedTime(bucket) => Some(bucket),
            _ => None,
        }
    }

    /// Whether the last step is a duration that the user wrote, and not one that a log's field implies.
    pub fn ends_with_duration(&self) -> bool {
        matches!(self.list.last(), Some(Step::Bucket(_)))
    }

    /// Returns the time that the last step puts into its [bucket](Self::bucket). A label would not tell its offset.
    pub fn time_before_bucket(&self, value: &[u8], room: &mut [u8]) -> Option<Moment> {
        self.clock.read(self.apply_all(self.list.split_last()?.1, value, room).ok()??)
    }

    /// Returns `value` after the steps. That is `None` if it stands for no value, and a step cannot take it.
    #[inline(always)]
    pub fn apply<'a>(
        &self,
        value: &'a [u8],
        room: &'a mut [u8],
    ) -> Result<Option<&'a [u8]>, StepFault> {
        self.apply_all(&self.list, value, room)
    }

    /// Each step that rewrites the value puts it after the one before in `room`.
    fn apply_all<'a>(
        &self,
        steps: &[Step],
        mut value: &'a [u8],
        mut room: &'a mut [u8],
    ) -> Result<Option<&'a [u8]>, StepFault> {
        let mut used = 0;
        for step in steps {
            let mut writer = KeyWriter::new(room, false);
            match self.take(step, value, &mut writer) {
                Ok(Some(part)) => value = part,
                Ok(None) => {
                    let length = writer.length();
                    (value, room) = room
                        .split_at_mut_checked(length)
                        .map(|(written, rest)| (&*written, rest))
                        .ok_or(StepFault::NoRoom(used + length))?;
                    used += length;
                }
                Err(_) if self.notation.is_null(value) => return Ok(None),
                Err(unfit) => return Err(StepFault::Unfit(unfit)),
            }
        }
        Ok(Some(value))
    }

    /// Returns the part of `value` that `step` keeps, or `None` if it has written a new value.
    #[inline(always)]
    fn take<'a>(
        &self,
        step: &Step,
        value: &'a [u8],
        writer: &mut KeyWriter,
    ) -> Result<Option<&'a [u8]>, Unfit> {
        match *step {
            Step::Normalise(normaliser) => {
                let part = normaliser.narrow(value).ok_or(Unfit::NoHost)?;
                if !normaliser.rewrites() {
                    return Ok(Some(part));
                }
                normaliser.write(part, writer);
            }
            Step::Text(TextStep::Nfc | TextStep::Nfkc) if value.is_ascii() => {
                return Ok(Some(value));
            }
            Step::Text(step) => step.write(value, writer)?,
            Step::Multiple(multiple) => {
                multiple.write(value, &self.notation, writer).ok_or(Unfit::NoNumber)?
            }
            // With no zone to convert to, the digits that were logged only change places.
            Step::LoggedTime(bucket) if !self.clock.has_zone() && is_logged_time(value) => {
                writer.push(&logged_as_iso(value)[..bucket.length.into()]);
            }
            Step::Bucket(bucket) | Step::LoggedTime(bucket) => {
                let (time, label) =
                    (self.clock.read(value).ok_or(Unfit::NoTime)?, &mut Label::default());
                let length =
                    self.clock.label(self.clock.shown(time), bucket, label).ok_or(Unfit::NoTime)?;
                writer.push(&label[..length]);
            }
            Step::Network(prefix) => network::write(value, prefix, writer)?,
            Step::Seconds(places) => {
                numbers::write_seconds(value, places, writer).ok_or(Unfit::NoNumber)?
            }
        }
        Ok(None)
    }
}
