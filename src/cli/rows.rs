//! How commands print counts and records.

use std::borrow::Cow;
use std::io::Write;

use serde_json::json;

use super::session::Session;
use crate::Totals;
use crate::agg::ColumnStats;
use crate::context::Context;
use crate::error::Result;
use crate::exec::parquet::{AnswerColumn, PickedRows, RowCopier, TableSpool};
use crate::format::Framing;
use crate::format::csv::CellStyle;
use crate::input::BlockScan;
use crate::key::KeyShape;
use crate::output::{CountPrinter, Destination, OutputFormat, PrintOptions, show_records};
use crate::store::output_file::OutputFile;
use crate::sys::KIB;

/// The size of the buffer for an answer that one thread prints row by row.
pub const ROW_BUFFER: usize = 64 * KIB;

impl Session {
    /// Makes the printer of counts for this session's output. Only a table needs `records` and `stats`.
    pub fn printer(
        &self,
        format: OutputFormat,
        shape: &KeyShape,
        records: u64,
        stats: ColumnStats,
    ) -> CountPrinter {
        let (format, destination) = (self.format(Some(format)), self.destination());
        CountPrinter::new(PrintOptions {
            format,
            shape: shape.clone(),
            destination,
            records,
            stats,
        })
    }

    /// Returns the format to print in. If none is `chosen`, that is a table on a terminal, and otherwise plain.
    pub fn format(&self, chosen: Option<OutputFormat>) -> OutputFormat {
        match chosen {
            _ if self.is_for_python => OutputFormat::Python,
            // A table is made from rows in which every field is escaped.
            Some(OutputFormat::Parquet) => OutputFormat::Python,
            Some(format) => format,
            None if self.output.is_terminal() => OutputFormat::Table,
            None => OutputFormat::Plain,
        }
    }

    /// Lets `print` write an answer, which under `--format parquet` then becomes a table of `columns`.
    pub fn write_answer(
        &mut self,
        columns: Vec<AnswerColumn>,
        print: impl FnOnce(&Context, &mut (dyn Write + Send)) -> Result<()>,
    ) -> Result<()> {
        if !self.prints_table {
            return print(&self.context, &mut self.output);
        }
        let mut spool = TableSpool::new(&self.context, columns)?;
        print(&self.context, &mut spool)?;
        spool.finish(&mut |bytes| self.output.put(bytes))
    }

    pub fn destination(&self) -> Destination {
        match self.output.is_terminal() {
            true => Destination::Terminal(self.output.terminal_width().unwrap_or(usize::MAX)),
            false => Destination::File,
        }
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

/// Writes the `picked` rows of all the Parquet files to `output`.
pub fn copy_rows(copier: &RowCopier, picked: &PickedRows, output: &mut OutputFile) -> Result<()> {
    copier.announce();
    copier.write(None, picked, &mut |bytes| output.put(bytes))
}

/// Returns what is printed above the records of `input`, which is usually their header. For CSV or TSV, the
/// Python package instead gets a line of JSON that describes the dialect, and then the row of column names.
pub fn top_of_records<'a>(
    input: &BlockScan,
    header: &'a [u8],
    is_for_python: bool,
) -> Cow<'a, [u8]> {
    let columns = input.layout.printed_columns();
    top_of_table(input.framing, columns.as_ref().map(|(_, it)| it.record()), header, is_for_python)
}

/// Does the work of [`top_of_records`] for a `header` with this row of `names`, if it has one.
pub fn top_of_table<'a>(
    framing: Framing,
    names: Option<&[u8]>,
    header: &'a [u8],
    is_for_python: bool,
) -> Cow<'a, [u8]> {
    let Some(dialect) = framing.csv.filter(|_| is_for_python && framing.terminator == b'\n') else {
        return header.into();
    };
    let names = names.map(|names| [names, b"\n"].concat());
    let table = json!({
        "delimiter": dialect.delimiter,
        "has_quotes": dialect.has_quotes(),
        "is_padded": dialect.style == CellStyle::Padded,
        "has_names": names.is_some(),
    });
    [format!("{table}\n").into_bytes(), names.unwrap_or_default()].concat().into()
}

pub fn describe_totals(Totals { records, distinct, once }: Totals) -> String {
    format!("records\t{records}\ndistinct\t{distinct}\nonce\t{once}\n")
}
