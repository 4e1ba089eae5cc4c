//! How commands print counts and records.

use super::session::Session;
use crate::Totals;
use crate::error::Result;
use crate::job::row::Scale;
use crate::key::KeyShape;
use crate::output::{CountPrinter, Format, Layout, show_records};
use crate::system::KIB;
use crate::system::output_file::OutputFile;

/// For an answer that one thread prints row by row.
pub const ROW_BUFFER: usize = 64 * KIB;

impl Session {
    /// Only a table needs `records` and `scale`.
    pub fn printer(
        &self,
        format: Format,
        shape: &KeyShape,
        records: u64,
        scale: Scale,
    ) -> CountPrinter {
        let (shape, is_terminal) = (shape.clone(), self.output.is_terminal());
        let format = if self.is_for_python { Format::Python } else { format };
        CountPrinter::new(Layout { format, shape, is_terminal, records, scale })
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
