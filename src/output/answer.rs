//! What surrounds the rows of an answer: its header, the alignment of a table, and the totals under one on a terminal.

use std::io::{self, Write};

use super::OutputFormat;
use super::aligner::Aligner;

/// Where an answer is printed.
#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    File,
    /// A terminal of this many columns, which is `usize::MAX` if it does not tell.
    Terminal(usize),
}

/// Takes the text of rows, in pieces of any size. An answer with no row prints nothing, except to the Python package.
pub struct AnswerWriter<W> {
    out: W,
    format: OutputFormat,
    destination: Destination,
    /// The header, until the first row comes.
    header: Option<Vec<u8>>,
    aligner: Option<Aligner>,
}

impl<W: Write> AnswerWriter<W> {
    pub(super) fn new(
        out: W,
        format: OutputFormat,
        destination: Destination,
        header: Vec<u8>,
        aligner: Option<Aligner>,
    ) -> Self {
        Self { out, format, destination, header: Some(header), aligner }
    }

    /// Ends the answer. `totals` is the last line of a table on a terminal.
    pub fn finish(mut self, totals: &str) -> io::Result<()> {
        match (self.header, self.aligner) {
            (Some(header), _) if self.format == OutputFormat::Python => {
                self.out.write_all(&header)?
            }
            (None, Some(mut aligner)) => {
                aligner.write_page(&mut self.out)?;
                if self.destination != Destination::File {
                    writeln!(self.out, "{totals}")?;
                }
            }
            _ => {}
        }
        self.out.flush()
    }
}

impl<W: Write> Write for AnswerWriter<W> {
    fn write(&mut self, rows: &[u8]) -> io::Result<usize> {
        let header = self.header.take().unwrap_or_default();
        match &mut self.aligner {
            Some(aligner) => {
                [&header, rows].iter().try_for_each(|it| aligner.push(it, &mut self.out))?
            }
            None => [&header, rows].iter().try_for_each(|it| self.out.write_all(it))?,
        }
        Ok(rows.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
