//! What the commands that print counts have in common.

use std::io::{self, Write};

use super::session::Session;
use crate::output::{CountPrinter, Format, Layout};
use crate::{Key, Totals};

const ONLY_RETURNS: &str = "the input is one line with carriage returns in it; \
if they end its lines, pipe it through `tr '\\r' '\\n'`";

impl Session {
    /// Only a table needs `records` and `largest_count`.
    pub fn printer(
        &self,
        format: Format,
        key: &Key,
        records: u64,
        largest_count: u64,
    ) -> CountPrinter {
        let (terminator, is_terminal) = (key.framing.terminator, self.output.is_terminal());
        CountPrinter::new(Layout { format, terminator, is_terminal, records, largest_count })
    }
}

#[inline]
pub fn warn_of_lone_returns(records: u64, key: &Key, line: &[u8]) {
    if records == 1 && key.framing.strips_return() && line.contains(&b'\r') {
        let _ = writeln!(io::stderr(), "linemill: {ONLY_RETURNS}");
    }
}

pub fn describe_totals(Totals { records, distinct, once }: Totals) -> String {
    format!("records\t{records}\ndistinct\t{distinct}\nonce\t{once}\n")
}
