//! Prints the rows of a summary: the figures, and then the key.

use std::io::{self, Write};

use serde_json::json;

use super::OutputFormat;
use super::aligner::{Aligner, LeadingCells};
use super::answer::{AnswerWriter, Destination};
use super::field::csv;
use super::key::{text_columns, title_line, write_key};
use super::table::{counted, with_commas};
use super::terminal::TerminalSafe;
use crate::agg::summary::{Aggregate, Statistic, is_a_time};
use crate::exec::parquet::{AnswerColumn, ColumnKind};
use crate::job::summarize::{SummaryRow, SummaryRows};
use crate::key::KeyShape;

/// Prints rows in one format. Printing does not change the printer, so threads can share it.
pub struct SummaryPrinter {
    format: OutputFormat,
    destination: Destination,
    shape: KeyShape,
    aggregates: Vec<Aggregate>,
    /// What comes before each figure.
    leads: Vec<String>,
    records: u64,
}

impl SummaryPrinter {
    pub fn new(format: OutputFormat, destination: Destination, rows: &SummaryRows) -> Self {
        let lead = |(index, aggregate): (usize, &Aggregate)| match (format, index) {
            (OutputFormat::Json, 0) => format!("{{{}:", json!(aggregate.title)),
            (OutputFormat::Json, _) => format!(",{}:", json!(aggregate.title)),
            (_, 0) => String::new(),
            _ => separator(format).into(),
        };
        let shape = rows.shape.clone();
        Self {
            format,
            destination,
            shape: if format == OutputFormat::Python { shape.escaped() } else { shape },
            aggregates: rows.aggregates().to_vec(),
            leads: rows.aggregates().iter().enumerate().map(lead).collect(),
            records: rows.records,
        }
    }

    /// Wraps `out` in the writer that the rows must go through.
    pub fn begin<W: Write>(&self, out: W) -> AnswerWriter<W> {
        let Self { format, destination, shape, aggregates, .. } = self;
        let header = if *format == OutputFormat::Python {
            let describe = |it: &Aggregate| json!({"title": it.title, "is_count": it.is_count()});
            let mut columns = shape.columns();
            columns["aggregates"] = aggregates.iter().map(describe).collect();
            format!("{columns}\n").into()
        } else {
            title_line(
                *format,
                aggregates.iter().map(|it| &it.title).chain(&shape.names).map(String::as_str),
            )
        };
        let width =
            if let Destination::Terminal(width) = *destination { width } else { usize::MAX };
        let aligner = (*format == OutputFormat::Table)
            .then(|| Aligner::new(width, LeadingCells::Numbers(aggregates.len())));
        AnswerWriter::new(out, *format, *destination, header, aligner)
    }

    pub fn columns(&self) -> Vec<AnswerColumn> {
        let figures = self.aggregates.iter().map(|it| {
            let is_rounded = matches!(it.statistic, Statistic::Mean | Statistic::Stdev);
            let kind = if is_rounded { ColumnKind::Rounded } else { ColumnKind::Exact };
            AnswerColumn { name: it.title.clone(), kind }
        });
        figures.chain(text_columns(&self.shape.names)).collect()
    }

    /// Returns the last line of a table on a terminal. `keys` counts all keys, listed or not.
    pub fn totals(&self, keys: u64) -> String {
        let keys =
            if self.shape.names.is_empty() { String::new() } else { counted(keys, "key") + " in " };
        format!("total: {keys}{}", counted(self.records, "record"))
    }

    pub fn write_row(&self, out: &mut impl Write, row: SummaryRow) -> io::Result<()> {
        match self.destination {
            Destination::File => self.write_cells(out, row),
            Destination::Terminal(_) => self.write_cells(&mut TerminalSafe(&mut *out), row),
        }?;
        out.write_all(&[if self.format == OutputFormat::Plain {
            self.shape.terminator
        } else {
            b'\n'
        }])
    }

    fn write_cells(
        &self,
        out: &mut impl Write,
        SummaryRow { figures, key }: SummaryRow,
    ) -> io::Result<()> {
        for (lead, figure) in self.leads.iter().zip(figures.split('\t')) {
            out.write_all(lead.as_bytes())?;
            match (self.format, figure) {
                (OutputFormat::Json, "") => out.write_all(b"null")?,
                (OutputFormat::Json, time) if is_a_time(time) => write!(out, "{}", json!(time))?,
                (OutputFormat::Csv, time) if is_a_time(time) => {
                    csv::write_field(out, time.as_bytes())?
                }
                (OutputFormat::Table, number) if !is_a_time(number) => {
                    let (whole, fraction) = with_commas(figure);
                    write!(out, "{whole}{fraction}")?;
                }
                _ => out.write_all(figure.as_bytes())?,
            }
        }
        match (self.shape.names.is_empty(), self.format) {
            // Readers of CSV skip an empty line.
            (true, OutputFormat::Csv) if figures.is_empty() => out.write_all(b"\"\"")?,
            (true, _) => {}
            (false, format) => {
                out.write_all(separator(format).as_bytes())?;
                write_key(out, format, &self.shape, &key)?;
            }
        }
        if self.format == OutputFormat::Json { out.write_all(b"}") } else { Ok(()) }
    }
}

fn separator(format: OutputFormat) -> &'static str {
    if matches!(format, OutputFormat::Csv | OutputFormat::Json) { "," } else { "\t" }
}
