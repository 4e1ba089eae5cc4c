//! The symptoms that a block's records show, which may lead to a notice or an error.

use serde::{Deserialize, Serialize};

use crate::error::ErrorKind;
use crate::notice::Notice;

/// Something that a record shows. A `u32` is the number of a test, in the order in which tests are applied.
///
/// A checkpoint stores these variants in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Symptom {
    /// The record calls for this notice, whatever the others show.
    Notice(Notice),
    /// The record has no key, because it cannot be parsed.
    Unsound,
    /// The record has no key, because it lacks a field.
    Lacking,
    /// The record has its fields, but they give no key.
    Empty,
    /// The test has dropped the record.
    Dropped(u32),
    /// The test is misspelt, unless some record shows [`Self::Met`].
    Misspelt(u32),
    /// The test is worth a notice, unless some record shows [`Self::Met`].
    Unmet(u32),
    /// The record has the exact value that a possibly misspelt test names.
    Met(u32),
    /// The test has compared a number as text.
    Number(u32),
    /// The test has met text, so it is right to compare text.
    Text(u32),
    /// The time that puts the record into a bucket or a range is this many quarters of an hour ahead of UTC.
    Offset(i8),
    /// The record lacks the optional field with this index, such as that of an aggregate.
    LacksField(u32),
    HasField(u32),
    /// The field of the `min` or `max` with this index has a number.
    HasNumber(u32),
    HasTime(u32),
}

impl Symptom {
    pub fn is_keyless(self) -> bool {
        matches!(self, Self::Unsound | Self::Lacking | Self::Empty)
    }
}

/// A record that a notice or an error may cite.
#[derive(Clone, Serialize, Deserialize)]
pub struct BadRecord {
    /// In a block report, the number of lines before the record. In the skip state, the record's line number.
    pub line: u64,
    pub why: String,
    /// The start of the record, in quotes.
    pub record: String,
}

/// How well the best record of a source fits the options. A later variant is better.
#[derive(Clone, Default, Serialize, Deserialize)]
pub enum SourceFit {
    #[default]
    NoRecords,
    /// No record can be parsed. This is the first of them.
    Unsound(Box<BadRecord>),
    /// The records that can be parsed all lack a field. This is the first of them.
    Lacking(Box<BadRecord>),
    Sound,
}

impl SourceFit {
    pub fn rank(&self) -> u8 {
        match self {
            Self::NoRecords => 0,
            Self::Unsound(_) => 1,
            Self::Lacking(_) => 2,
            Self::Sound => 3,
        }
    }

    pub fn unsound(&self) -> Option<&BadRecord> {
        if let Self::Unsound(record) = self { Some(record) } else { None }
    }

    pub fn record_mut(&mut self) -> Option<&mut BadRecord> {
        if let Self::Unsound(record) | Self::Lacking(record) = self { Some(record) } else { None }
    }

    /// Takes in the fit of records that come later.
    pub fn improve(&mut self, later: Self) {
        if later.rank() > self.rank() {
            *self = later;
        }
    }
}

/// The number of records that show a symptom, and the first of them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    pub count: u64,
    pub source: usize,
    pub first: BadRecord,
}

impl Finding {
    /// Returns the source and line of the first record, by which findings are ordered in messages.
    pub fn place(&self) -> (usize, u64) {
        (self.source, self.first.line)
    }
}

/// What a block's first record implies about its source, if it is also the source's first record.
pub struct FirstRecord {
    /// The reason why the source would be misread, if there is one.
    pub objection: Option<String>,
    pub has_tab: bool,
}

/// What a scanner found in the part of one block that is new to the skip log.
#[derive(Default)]
pub struct BlockReport {
    pub lines: u64,
    /// The block's first record, or `None` if it has no record.
    pub first_record: Option<FirstRecord>,
    pub has_keys: bool,
    /// The finding for each symptom. A block shows few symptoms, so a list is faster than a map.
    pub findings: Vec<(Symptom, Finding)>,
    /// The first record that ends the job, with the kind of its error.
    pub fault: Option<(ErrorKind, BadRecord)>,
}

impl BlockReport {
    pub fn index_of(&self, symptom: Symptom) -> Option<usize> {
        self.findings.iter().position(|(known, _)| *known == symptom)
    }
}
