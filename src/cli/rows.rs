//! How commands print counts and records.

use super::session::Session;
use crate::error::Result;
use crate::output::{CountPrinter, Format, Layout, show_records};
use crate::system::output_file::OutputFile;
use crate::{Key, Totals};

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

pub fn record_writer(
    output: &mut OutputFile,
    terminator: u8,
) -> impl FnMut(&[u8]) -> Result<()> + Send {
    let is_terminal = output.is_terminal();
    move |records| match is_terminal {
        true => show_records(&mut *output, records, terminator).map_err(output.explainer()),
        false => output.put(records),
    }
}

pub fn describe_totals(Totals { records, distinct, once }: Totals) -> String {
    format!("records\t{records}\ndistinct\t{distinct}\nonce\t{once}\n")
}
