//! Writes a key, or the titles of the columns, in any format.

use std::io::{self, Write};

use super::OutputFormat;
use super::field::plain::write_plain_key;
use super::field::{csv, json, write_fields, write_joined};
use crate::exec::parquet::{AnswerColumn, ColumnKind};
use crate::key::KeyShape;
use crate::message::display::Visible;

/// Writes the fields of `key`. In JSON they are the member `key`.
#[inline(always)]
pub fn write_key(
    out: &mut impl Write,
    format: OutputFormat,
    shape: &KeyShape,
    key: &[u8],
) -> io::Result<()> {
    match format {
        OutputFormat::Json => {
            out.write_all(b"\"key\":[")?;
            write_fields(out, shape, key, b",", json::write_field)?;
            out.write_all(b"]")
        }
        OutputFormat::Csv => write_fields(out, shape, key, b",", csv::write_field),
        OutputFormat::Table => write_fields(out, shape, key, b"\t", write_visibly),
        OutputFormat::Plain | OutputFormat::Uniq | OutputFormat::Python | OutputFormat::Parquet => {
            write_plain_key(out, shape, key)
        }
    }
}

/// Returns the line of `titles` for CSV or a table. The other formats have none.
pub fn title_line<'a>(format: OutputFormat, titles: impl Iterator<Item = &'a str>) -> Vec<u8> {
    let mut line = Vec::new();
    let written = match format {
        OutputFormat::Csv => write_joined(&mut line, titles, b",", csv::write_field),
        OutputFormat::Table => write_joined(&mut line, titles, b"\t", write_visibly),
        _ => return line,
    };
    written.expect("a vector takes any bytes");
    line.push(b'\n');
    line
}

pub fn text_columns(names: &[String]) -> impl Iterator<Item = AnswerColumn> {
    names.iter().map(|name| AnswerColumn { name: name.clone(), kind: ColumnKind::Text })
}

fn write_visibly(out: &mut impl Write, field: &[u8]) -> io::Result<()> {
    write!(out, "{}", Visible(field))
}
