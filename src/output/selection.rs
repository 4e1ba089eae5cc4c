//! Prints the fields that `select` takes from each record.

use std::io::{self, Write};

use serde_json::json;

use super::OutputFormat;
use super::answer::{AnswerWriter, Destination};
use super::field::plain::write_plain_field;
use super::field::{csv, json};
use super::key::{text_columns, title_line};
use super::terminal::TerminalSafe;
use crate::exec::parquet::AnswerColumn;
use crate::key::{FieldTitles, KeyShape, compound};

/// Prints rows in one format. Printing does not change the printer, so threads can share it.
pub struct SelectionPrinter {
    format: OutputFormat,
    destination: Destination,
    shape: KeyShape,
    titles: FieldTitles,
    /// The name of each field as a member of JSON, with its colon.
    members: Vec<String>,
}

impl SelectionPrinter {
    pub fn new(
        format: OutputFormat,
        destination: Destination,
        shape: KeyShape,
        titles: FieldTitles,
    ) -> Self {
        let members = titles.names.iter().map(|name| format!("{}:", json!(name))).collect();
        let shape = if format == OutputFormat::Python { shape.escaped() } else { shape };
        Self { format, destination, shape, titles, members }
    }

    /// Wraps `out` in the writer that the rows must go through.
    pub fn begin<W: Write>(&self, out: W) -> AnswerWriter<W> {
        AnswerWriter::new(out, self.format, self.destination, self.header(), None)
    }

    pub fn columns(&self) -> Vec<AnswerColumn> {
        text_columns(&self.titles.names).collect()
    }

    /// Returns what comes before the first row.
    pub fn header(&self) -> Vec<u8> {
        let FieldTitles { names, rest, covers_all, .. } = &self.titles;
        let open_range = rest.filter(|_| !covers_all).map(|first| format!("{first}-"));
        match self.format {
            OutputFormat::Python => {
                format!("{}\n", json!({"names": names, "open_range": open_range})).into()
            }
            format => title_line(format, names.iter().chain(&open_range).map(String::as_str)),
        }
    }

    pub fn write_row(&self, out: &mut impl Write, row: &[u8]) -> io::Result<()> {
        match self.destination {
            Destination::File => self.write_fields(out, row),
            Destination::Terminal(_) => self.write_fields(&mut TerminalSafe(&mut *out), row),
        }?;
        out.write_all(&[if self.format == OutputFormat::Plain {
            self.shape.terminator
        } else {
            b'\n'
        }])
    }

    fn write_fields(&self, out: &mut impl Write, row: &[u8]) -> io::Result<()> {
        let (first, between, last): (&[u8], &[u8], &[u8]) = match self.format {
            OutputFormat::Json => (b"{", b",", b"}"),
            // Readers of CSV skip an empty line.
            OutputFormat::Csv if row.is_empty() || row == compound::ABSENT => {
                return out.write_all(b"\"\"");
            }
            OutputFormat::Csv => (b"", b",", b""),
            _ => (b"", b"\t", b""),
        };
        for (index, field) in compound::optional_fields(row).enumerate() {
            out.write_all(if index == 0 { first } else { between })?;
            if self.format == OutputFormat::Json {
                match self.members.get(index) {
                    Some(member) => out.write_all(member.as_bytes()),
                    None => write!(
                        out,
                        "\"{}\":",
                        self.titles.rest.unwrap_or(1) + index - self.members.len()
                    ),
                }?;
            }
            match (self.format, field) {
                (OutputFormat::Json, None) => out.write_all(b"null"),
                (OutputFormat::Python, None) => out.write_all(br"\N"),
                (_, None) => Ok(()),
                (OutputFormat::Json, Some(field)) => json::write_field(out, &field),
                (OutputFormat::Csv, Some(field)) => csv::write_field(out, &field),
                (_, Some(field)) if self.shape.is_escaped => write_plain_field(out, &field),
                (_, Some(field)) => out.write_all(&field),
            }?;
        }
        out.write_all(last)
    }
}
