//! Why a record gives no key.

use crate::format::Malformed;
use crate::key::field::steps::Unfit;
use crate::key::filter::notation::TermFault;

/// Tests are numbered in the order in which they are applied: `--match`, `--exclude`, and the conditions.
pub const MATCH: u32 = 0;
pub const EXCLUDE: u32 = 1;
pub const FIRST_CONDITION: u32 = 2;
pub const TOO_FEW_FIELDS: &str = "it has too few fields";

#[derive(Clone, Copy)]
pub enum Rejection {
    /// The test with this number has dropped the record.
    Filtered(u32),
    /// The condition with this index cannot be meant as it is written.
    Misspelt(usize),
    /// The record has no value in this slot.
    Absent(usize),
    /// A step cannot take the value in this slot.
    Step(usize, Unfit),
    /// A step cannot take the value in this slot, which a condition is to test.
    Untested(usize, Unfit),
    /// The line has nothing but the prefix that `--strip` drops, so it is an empty line.
    Blank,
    Keyless(&'static str),
    /// The record has fewer tokens than make a key.
    TooShort,
    Unsound(&'static str),
    /// The record is really several records, so the input is not of the syntax that was asked for.
    Joined(&'static str),
    RunawayQuote,
    /// The field in this slot cannot be added up.
    Term(usize, TermFault),
    /// A field or the key needs a buffer of this many bytes.
    NoRoom(usize),
}

impl Rejection {
    /// Whether the record was dropped before anything depended on its fields.
    pub fn is_before_fields(self) -> bool {
        matches!(self, Self::Filtered(MATCH | EXCLUDE))
    }
}

impl From<Malformed> for Rejection {
    #[inline(always)]
    fn from(malformed: Malformed) -> Self {
        match malformed {
            Malformed::Unsound(why) => Self::Unsound(why),
            Malformed::Joined(why) => Self::Joined(why),
            Malformed::NoRoom(needed) => Self::NoRoom(needed),
        }
    }
}

impl From<usize> for Rejection {
    fn from(needed: usize) -> Self {
        Self::NoRoom(needed)
    }
}
