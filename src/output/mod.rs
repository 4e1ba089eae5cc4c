//! The formats in which counts are printed, and the care that a terminal needs.

mod csv;
mod json;
mod table;
mod terminal;

use std::io::{self, Write};

pub use terminal::{TerminalSafe, show_records};

use self::table::TableLayout;
use crate::system::display::Visible;

const SMALL_COUNTS: &[u8] = b"0\t1\t2\t3\t4\t5\t6\t7\t8\t9\t";
/// The width to which `uniq -c` pads a count.
const UNIQ_COLUMN: &str = "       ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// The count, a tab and the key
    Plain,
    /// Count, share, a bar and the key, for people
    Table,
    /// JSON Lines: {"count":3,"key":["a"]}
    Json,
    /// With a header, and safe to open in a spreadsheet
    Csv,
    /// The layout of `uniq -c`
    Uniq,
}

/// What a printer must know before its first row.
pub struct Layout {
    pub format: Format,
    /// Ends a row in the formats that print keys as they are.
    pub terminator: u8,
    pub is_terminal: bool,
    pub records: u64,
    pub largest_count: u64,
}

/// It has no state, so threads can share one.
pub struct CountPrinter {
    layout: Layout,
    table: TableLayout,
}

impl CountPrinter {
    pub fn new(layout: Layout) -> Self {
        Self { table: TableLayout::new(layout.records, layout.largest_count), layout }
    }

    /// `out`, with the header before the first row. An empty answer prints not even that.
    pub fn headed<W: Write>(&self, out: W) -> Headed<'_, W> {
        Headed { out, printer: Some(self) }
    }

    #[inline(always)]
    pub fn write_row(&self, out: &mut impl Write, count: u64, key: &[u8]) -> io::Result<()> {
        match self.layout {
            // Most rows of a large answer, so it is kept short.
            Layout { format: Format::Plain, is_terminal: false, terminator, .. } if count < 10 => {
                out.write_all(&SMALL_COUNTS[2 * count as usize..][..2])?;
                out.write_all(key)?;
                out.write_all(&[terminator])
            }
            _ => self.write_any_row(out, count, key),
        }
    }

    fn write_any_row(&self, out: &mut impl Write, count: u64, key: &[u8]) -> io::Result<()> {
        let Layout { format, terminator, is_terminal, .. } = self.layout;
        let mut digits = itoa::Buffer::new();
        let digits = digits.format(count);
        let mut write =
            |parts: [&str; 3]| parts.iter().try_for_each(|part| out.write_all(part.as_bytes()));
        match format {
            Format::Plain => write(["", digits, "\t"])?,
            Format::Uniq => write([UNIQ_COLUMN.get(digits.len()..).unwrap_or(""), digits, " "])?,
            Format::Csv => write(["", digits, ","])?,
            Format::Json => write(["{\"count\":", digits, ",\"key\":["])?,
            Format::Table => self.table.write_figures(out, count)?,
        }
        if is_terminal {
            write_key(&mut TerminalSafe(&mut *out), format, key)?;
        } else {
            write_key(out, format, key)?;
        }
        match format {
            Format::Plain | Format::Uniq => out.write_all(&[terminator]),
            Format::Json => out.write_all(b"]}\n"),
            Format::Csv | Format::Table => out.write_all(b"\n"),
        }
    }
}

pub struct Headed<'a, W> {
    out: W,
    /// `None` once the header is written.
    printer: Option<&'a CountPrinter>,
}

impl<W: Write> Write for Headed<'_, W> {
    fn write(&mut self, rows: &[u8]) -> io::Result<usize> {
        if let Some(CountPrinter { layout, table }) = self.printer.take() {
            match layout.format {
                Format::Table => table.write_header(&mut self.out)?,
                Format::Csv => self.out.write_all(b"count,key\n")?,
                Format::Plain | Format::Json | Format::Uniq => {}
            }
        }
        self.out.write(rows)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

fn write_key(out: &mut impl Write, format: Format, key: &[u8]) -> io::Result<()> {
    match format {
        Format::Plain | Format::Uniq => out.write_all(key),
        Format::Table => write!(out, "{}", Visible(key)),
        Format::Json => json::write_field(out, key),
        Format::Csv => csv::write_field(out, key),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(format: Format, is_terminal: bool, rows: &[(u64, &[u8])]) -> String {
        let records = rows.iter().map(|(count, _)| count).sum();
        let layout =
            Layout { format, terminator: b'\n', is_terminal, records, largest_count: rows[0].0 };
        let printer = CountPrinter::new(layout);
        let mut out = printer.headed(Vec::new());
        rows.iter().for_each(|(count, key)| printer.write_row(&mut out, *count, key).unwrap());
        String::from_utf8(out.out).unwrap()
    }

    #[test]
    fn json_escapes_text_and_encodes_what_is_not_text() {
        assert_eq!(
            printed(Format::Json, false, &[(2, b"\"a\\\t\0\xc3\xa9"), (1, b"caf\xe9")]),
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
                printed(Format::Csv, false, &[(1, key.as_bytes())]),
                format!("count,key\n1,{field}\n")
            );
        }
    }

    #[test]
    fn the_table_scales_bars_to_the_largest_count() {
        assert_eq!(
            printed(Format::Table, false, &[(160_000, b"a"), (39_000, b"\x1b[0m"), (1, b"c")]),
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
        for format in <Format as clap::ValueEnum>::value_variants() {
            let shown = printed(*format, true, &[(1, "\x1b]0;x\x07\r\u{9b}\x7f".as_bytes())]);
            assert!(!shown.contains(['\x1b', '\x07', '\r', '\u{9b}', '\x7f']), "{format:?}");
        }
        assert_eq!(printed(Format::Uniq, true, &[(1, b"a\tb\x1b")]), "      1 a\tb\\x1b\n");
        assert_eq!(printed(Format::Uniq, false, &[(1, b"a\tb\x1b")]), "      1 a\tb\x1b\n");
    }
}
