//! What a stretch of a source held that is worth a notice or an error.

use serde::{Deserialize, Serialize};

use crate::error::ErrorKind;
use crate::notice::Notice;

/// Something that a record shows. A number is that of a test, in the order in which tests are applied.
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
    /// The record has the very value that a doubtful test names.
    Met(u32),
    /// The test has compared a number as text.
    Number(u32),
    /// The test has met text, so it is right to compare text.
    Text(u32),
    /// The time in the record's key is this many quarters of an hour ahead of UTC.
    Offset(i8),
}

impl Symptom {
    pub fn is_keyless(self) -> bool {
        matches!(self, Self::Unsound | Self::Lacking | Self::Empty)
    }
}

/// A record that something is to be said about.
#[derive(Clone, Serialize, Deserialize)]
pub struct BadRecord {
    /// In findings this counts the lines before the record. In the skip state it is the record's line number.
    pub line: u64,
    pub why: String,
    /// The start of the record, in quotes.
    pub record: String,
}

/// How many records show a sign, and the first of them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    pub count: u64,
    pub source: usize,
    pub first: BadRecord,
}

impl Finding {
    /// Sightings are told in this order.
    pub fn place(&self) -> (usize, u64) {
        (self.source, self.first.line)
    }
}

/// What a record would say of its source, if it were the first.
pub struct FirstRecord {
    /// Why the source would be misread.
    pub objection: Option<String>,
    pub has_tab: bool,
}

#[derive(Default)]
pub struct BlockReport {
    pub lines: u64,
    /// This is `None` if the stretch has no record.
    pub opening: Option<FirstRecord>,
    pub has_keys: bool,
    /// A stretch shows few signs, so a list is faster than a map.
    pub findings: Vec<(Symptom, Finding)>,
    pub fault: Option<(ErrorKind, BadRecord)>,
}

impl BlockReport {
    pub fn index_of(&self, symptom: Symptom) -> Option<usize> {
        self.findings.iter().position(|(known, _)| *known == symptom)
    }
}
