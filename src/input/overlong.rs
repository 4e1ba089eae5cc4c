//! The refusal of a record that is too long for the memory cap.

use indicatif::HumanBytes;

use super::Framing;
use super::source::Name;
use crate::error::{Error, ErrorKind, Result};
use crate::system::MIB;
use crate::system::context::{Context, LONGEST_RECORD, RECORDS_PER_CAP};
use crate::system::display::memory_flag;

/// The record is measured no further than this past the limit, for it may never end.
const MEASURED_EXCESS: u64 = 256 * MIB as u64;

pub struct Overlong<'a> {
    pub name: &'a Name,
    /// From 1.
    pub line: u64,
    pub framing: Framing,
}

impl Overlong<'_> {
    /// The error for a record of exactly `length` bytes.
    pub fn refuse(&self, context: &Context, length: u64) -> Error {
        self.describe(context, length, "")
    }

    /// The error for a record of which `length` bytes are known; `read` gives what follows them.
    pub fn measure(
        &self,
        context: &Context,
        mut length: u64,
        scratch: &mut [u8],
        mut read: impl FnMut(&mut [u8]) -> Result<usize>,
    ) -> Error {
        while length < context.record_limit as u64 + MEASURED_EXCESS {
            let Ok(filled) = read(scratch) else { break };
            match self.framing.first_end(&scratch[..filled]) {
                None if filled > 0 => length += filled as u64,
                end => return self.refuse(context, length + end.unwrap_or(0) as u64),
            }
        }
        self.describe(context, length, "at least ")
    }

    fn describe(&self, context: &Context, length: u64, qualifier: &str) -> Error {
        let Self { name, line, framing } = self;
        let record = if framing.words { "a word in line" } else { "line" };
        let (size, limit) = (HumanBytes(length), HumanBytes(context.record_limit as u64));
        let needed = length * RECORDS_PER_CAP;
        let remedy = if length > LONGEST_RECORD as u64 {
            "no --memory raises that limit, so split it".into()
        } else if needed <= context.memory_cap {
            format!("{} would hold it, on a machine that has as much", memory_flag(needed))
        } else {
            format!("use {qualifier}{}", memory_flag(needed))
        };
        let message = format!(
            "cannot read {name}: {record} {line} is {qualifier}{size} long, over the limit of {limit}; {remedy}"
        );
        Error::new(ErrorKind::Memory, message)
    }
}

/// The error for a record that a program pushes.
#[cold]
pub fn refuse_pushed(context: &Context, action: &str, record: &[u8]) -> Error {
    let length = record.len() as u64;
    let [size, limit, needed] =
        [length, context.record_limit as u64, length * RECORDS_PER_CAP].map(HumanBytes);
    let message = format!(
        "cannot {action} that is {size} long, over the limit of {limit}; it needs a memory cap of {needed}"
    );
    Error::new(ErrorKind::Memory, message)
}
