//! The refusal of a record that is too long for the memory cap, or that never ends.

use super::name::InputName;
use crate::context::{Context, LONGEST_RECORD, RECORDS_PER_CAP};
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Framing, RecordCutter, csv};
use crate::message::display::{HumanBytes, size_and_limit};
use crate::message::wording::naming_flags;
use crate::sys::MIB;

/// An overlong record is measured no further than this many bytes past the limit, because it may never end.
const MEASURED_EXCESS: u64 = 256 * MIB as u64;

/// The place of a record that may be too long or have an unclosed quote, from which its error is made.
pub struct OverlongRecord<'a> {
    pub name: &'a InputName,
    /// The number of the line in which the record starts, counted from 1.
    pub line: u64,
    pub framing: Framing,
}

impl OverlongRecord<'_> {
    /// Returns the error for a record of exactly `length` bytes.
    pub fn refuse(&self, context: &Context, length: u64) -> Error {
        self.describe(context, length, "")
    }

    pub fn refuse_at_least(&self, context: &Context, length: u64) -> Error {
        self.describe(context, length, "at least ")
    }

    pub fn refuse_open_quote(&self) -> Error {
        let (Self { name, line, .. }, remedy) =
            (self, naming_flags(csv::quote_remedy(self.framing)));
        let fault =
            format!("a quote in the record that starts in line {line} is never closed; {remedy}");
        name.refuse(ErrorKind::Invalid, fault).in_line(*line)
    }

    /// Measures the rest of an overlong record through `read`, and returns its error.
    /// `cutter` has already scanned the first `length` bytes.
    pub fn measure(
        &self,
        context: &Context,
        mut length: u64,
        mut cutter: RecordCutter,
        scratch: &mut [u8],
        mut read: impl FnMut(&mut [u8]) -> Result<usize>,
    ) -> Error {
        while length < context.record_limit as u64 + MEASURED_EXCESS {
            let Ok(filled) = read(scratch) else { break };
            match cutter.first_end(&scratch[..filled]) {
                None if filled > 0 => length += filled as u64,
                None if cutter.is_within_quotes() => return self.refuse_open_quote(),
                end => return self.refuse(context, length + end.unwrap_or(0) as u64),
            }
        }
        self.refuse_at_least(context, length)
    }

    fn describe(&self, context: &Context, length: u64, qualifier: &str) -> Error {
        let Self { name, line, framing } = self;
        let record = if framing.words { "a word in line" } else { "line" };
        let [size, limit] = size_and_limit(length, context.record_limit);
        let remedy = if length > LONGEST_RECORD as u64 {
            naming_flags("no --memory raises that limit, so split it")
        } else {
            context.advise_qualified_cap(qualifier, context.cap_for_record(length))
        };
        let doubt =
            if framing.quoting().is_some() { "if no quote is left open there, " } else { "" };
        let fault = format!(
            "{record} {line} is {qualifier}{size} long, over the limit of {limit}; {doubt}{remedy}"
        );
        name.refuse(ErrorKind::Memory, fault).in_line(*line)
    }
}

/// Returns the error for an overlong record that a Rust caller pushes into a job.
#[cold]
pub fn refuse_pushed(context: &Context, action: &str, record: &[u8]) -> Error {
    let length = record.len() as u64;
    let [size, limit] = size_and_limit(length, context.record_limit);
    let needed = HumanBytes((length * RECORDS_PER_CAP).next_multiple_of(MIB as u64));
    let message = format!(
        "cannot {action} that is {size} long, over the limit of {limit}; it needs a memory cap of {needed}"
    );
    Error::new(ErrorKind::Memory, message)
}
