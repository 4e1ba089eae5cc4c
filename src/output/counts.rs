//! Prints keys with their counts: the amount, the position and the group if there are any, and the key.

use std::io::{self, Write};

use super::OutputFormat;
use super::aligner::{Aligner, LeadingCells};
use super::answer::{AnswerWriter, Destination};
use super::field::json;
use super::key::{text_columns, title_line, write_key};
use super::table::{TableLayout, counted, with_commas};
use super::terminal::TerminalSafe;
use crate::agg::{Amount, ColumnStats, Decimal, Row};
use crate::exec::parquet::{AnswerColumn, ColumnKind};
use crate::key::{KeyShape, compound};

const SMALL_COUNTS: &[u8] = b"0\t1\t2\t3\t4\t5\t6\t7\t8\t9\t";
/// The width to which `uniq -c` pads a count.
const UNIQ_COLUMN: &str = "       ";

/// What a printer must know before its first row.
pub struct PrintOptions {
    pub format: OutputFormat,
    pub shape: KeyShape,
    pub destination: Destination,
    /// The total number of records. Only the table format needs it and `stats`.
    pub records: u64,
    pub stats: ColumnStats,
}

/// Prints rows in one format. Printing does not change the printer, so threads can share it.
pub struct CountPrinter {
    options: PrintOptions,
    table: TableLayout,
}

impl CountPrinter {
    pub fn new(mut options: PrintOptions) -> Self {
        if options.format == OutputFormat::Python {
            options.shape = options.shape.escaped();
        }
        Self { table: TableLayout::new(options.records, options.stats, &options.shape), options }
    }

    /// Wraps `out` in the writer that the rows must go through.
    pub fn begin<W: Write>(&self, out: W) -> AnswerWriter<W> {
        let PrintOptions { format, destination, ref shape, .. } = self.options;
        let names = shape.names.iter().map(String::as_str);
        let header = match format {
            OutputFormat::Table => {
                [self.table.header().as_bytes(), self.gap(), &title_line(format, names)].concat()
            }
            OutputFormat::Python => format!("{}\n", shape.columns()).into(),
            _ => title_line(
                format,
                ["count"].into_iter().chain(shape.span.map(|_| "position")).chain(names),
            ),
        };
        let aligner = match (format, destination) {
            (OutputFormat::Table, Destination::Terminal(width)) => {
                Some(Aligner::new(width, LeadingCells::Fixed))
            }
            _ => None,
        };
        AnswerWriter::new(out, format, destination, header, aligner)
    }

    pub fn columns(&self) -> Vec<AnswerColumn> {
        let shape = &self.options.shape;
        let figures = ["count"].into_iter().chain(shape.span.map(|_| "position"));
        figures
            .map(|name| AnswerColumn { name: name.into(), kind: ColumnKind::Exact })
            .chain(text_columns(&shape.names))
            .collect()
    }

    /// Returns the last line of a table on a terminal.
    pub fn totals(&self) -> String {
        let PrintOptions { records, stats, .. } = &self.options;
        // The total is one of magnitudes, and is 0 where it is not known.
        if stats.has_negative || stats.total() == Decimal::default() {
            return format!("total: {}", counted(*records, "record"));
        }
        let total = stats.total().to_string();
        let (whole, fraction) = with_commas(&total);
        format!("total: {whole}{fraction} in {}", counted(*records, "record"))
    }

    /// Returns what stands between the figures of a table and the key. On a terminal, the aligner replaces the tab.
    fn gap(&self) -> &'static [u8] {
        if self.options.destination == Destination::File { b"  " } else { b"\t" }
    }

    #[inline(always)]
    pub fn write_row(&self, out: &mut impl Write, row: Row) -> io::Result<()> {
        let PrintOptions { format, destination, shape, .. } = &self.options;
        match row.amount {
            // Most rows of a large answer have a count of one digit, so they get a fast path.
            Amount::Count(count @ ..10)
                if *format == OutputFormat::Plain
                    && *destination == Destination::File
                    && !shape.is_escaped
                    && row.first.is_none() =>
            {
                out.write_all(&SMALL_COUNTS[2 * count as usize..][..2])?;
                out.write_all(row.key)?;
                out.write_all(&[shape.terminator])
            }
            _ => self.write_any_row(out, row),
        }
    }

    fn write_any_row(&self, out: &mut impl Write, row: Row) -> io::Result<()> {
        let (format, mut buffer, sum) =
            (self.options.format, itoa::Buffer::new(), row.amount.sum());
        let sum = sum.map(|sum| sum.to_string());
        let digits = sum.as_deref().unwrap_or_else(|| buffer.format(row.amount.whole()));
        let mut write =
            |parts: [&str; 3]| parts.iter().try_for_each(|part| out.write_all(part.as_bytes()));
        match format {
            OutputFormat::Plain | OutputFormat::Python | OutputFormat::Parquet => {
                write(["", digits, "\t"])?
            }
            OutputFormat::Uniq => {
                write([UNIQ_COLUMN.get(digits.len()..).unwrap_or(""), digits, " "])?
            }
            OutputFormat::Csv => write(["", digits, ","])?,
            OutputFormat::Json => write(["{\"count\":", digits, ","])?,
            OutputFormat::Table => {
                self.table.write_figures(out, row).and_then(|()| out.write_all(self.gap()))?
            }
        }
        match (row.first, format) {
            (None, _) | (_, OutputFormat::Table) => {}
            (Some(first), OutputFormat::Json) => write!(out, "\"position\":{first},")?,
            (Some(first), OutputFormat::Csv) => write!(out, "{first},")?,
            (Some(first), OutputFormat::Uniq) => write!(out, "{first} ")?,
            (Some(first), _) => write!(out, "{first}\t")?,
        }
        if self.options.destination != Destination::File {
            self.write_key(&mut TerminalSafe(&mut *out), row)?;
        } else {
            self.write_key(out, row)?;
        }
        let is_as_read = matches!(format, OutputFormat::Plain | OutputFormat::Uniq);
        out.write_all(&[if is_as_read { self.options.shape.terminator } else { b'\n' }])
    }

    #[inline(always)]
    fn write_key<W: Write>(&self, out: &mut W, row: Row) -> io::Result<()> {
        let PrintOptions { format, ref shape, .. } = self.options;
        match (row.group, format) {
            (None, _) => {}
            (Some(group), OutputFormat::Json) => {
                out.write_all(b"\"group\":")?;
                json::write_field(out, &compound::unescape(group))?;
                out.write_all(b",")?;
            }
            (Some(group), _) => {
                write_key(out, format, shape, group)?;
                out.write_all(if format == OutputFormat::Csv { b"," } else { b"\t" })?;
            }
        }
        write_key(out, format, shape, row.key)?;
        if format == OutputFormat::Json { out.write_all(b"}") } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::context::Context;
    use crate::key::{Key, KeyPlan, Needs};

    fn printed(format: OutputFormat, is_terminal: bool, rows: &[(u64, &[u8])]) -> String {
        let records = rows.iter().map(|(count, _)| count).sum();
        let rows = rows.iter().map(|(count, key)| Row::new(Amount::Count(*count), key));
        let shape =
            KeyPlan::new(&Context::for_tests(), &Key::record(), Needs::COUNTED).unwrap().shape;
        let stats = ColumnStats::of_some(rows.clone().map(|row| row.amount));
        let destination = if is_terminal { Destination::Terminal(80) } else { Destination::File };
        let printer =
            CountPrinter::new(PrintOptions { format, shape, destination, records, stats });
        let mut text = Vec::new();
        let mut out = printer.begin(&mut text);
        rows.for_each(|row| printer.write_row(&mut out, row).unwrap());
        out.finish(&printer.totals()).unwrap();
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn json_escapes_text_and_encodes_what_is_not_text() {
        assert_eq!(
            printed(OutputFormat::Json, false, &[(2, b"\"a\\\t\0\xc3\xa9"), (1, b"caf\xe9")]),
            "{\"count\":2,\"key\":[\"\\\"a\\\\\\t\\u0000é\"]}\n{\"count\":1,\"key\":[{\"base64\":\"Y2Fm6Q==\"}]}\n"
        );
    }

    #[test]
    fn csv_quotes_fields_and_disarms_formulas_but_not_numbers() {
        for (key, field) in [
            ("plain", "plain"),
            ("a,\"b\"", "\"a,\"\"b\"\"\""),
            ("up\ndown", "\"up\ndown\""),
            ("x;=1+1", "\"x;=1+1\""),
            ("=1+1", "'=1+1"),
            ("  @SUM(A1,A2)", "\"'  @SUM(A1,A2)\""),
            ("\t5", "\"'\t5\""),
            ("-2+3", "'-2+3"),
            ("-inf", "'-inf"),
            ("-", "'-"),
            ("-2.5", "-2.5"),
            ("+1e9", "+1e9"),
        ] {
            assert_eq!(
                printed(OutputFormat::Csv, false, &[(1, key.as_bytes())]),
                format!("count,key\n1,{field}\n")
            );
        }
    }

    #[test]
    fn the_table_scales_bars_to_the_largest_count() {
        assert_eq!(
            printed(
                OutputFormat::Table,
                false,
                &[(160_000, b"a"), (39_000, b"\x1b[0m"), (1, b"c")]
            ),
            concat!(
                "  count   share                        key\n",
                "160,000  80.40%  ████████████████████  a\n",
                " 39,000  19.60%  ████▉                 \\x1b[0m\n",
                "      1  <0.01%  ▏                     c\n",
            )
        );
    }

    #[test]
    fn no_format_lets_a_key_steer_a_terminal() {
        for format in <OutputFormat as clap::ValueEnum>::value_variants() {
            let shown = printed(*format, true, &[(1, "\x1b]0;x\x07\r\u{9b}\x7f".as_bytes())]);
            assert!(!shown.contains(['\x1b', '\x07', '\r', '\u{9b}', '\x7f']), "{format:?}");
        }
        assert_eq!(printed(OutputFormat::Uniq, true, &[(1, b"a\tb\x1b")]), "      1 a\tb\\x1b\n");
        assert_eq!(printed(OutputFormat::Uniq, false, &[(1, b"a\tb\x1b")]), "      1 a\tb\x1b\n");
    }
}
