//! Prints lines one by one: for `-m`, for `--debug` and on a terminal.

use std::io::{self, BufWriter, Write};

use crate::error::Result;
use crate::job::sort::WRITE_BUFFER;
use crate::order::SortOrder;
use crate::output::{TerminalSafe, show_line};
use crate::store::output_file::OutputFile;

pub struct LinePrinter<'a> {
    out: BufWriter<&'a mut OutputFile>,
    is_terminal: bool,
    terminator: u8,
    /// The order whose keys are underlined.
    debug: Option<&'a SortOrder>,
}

impl<'a> LinePrinter<'a> {
    pub fn new(output: &'a mut OutputFile, terminator: u8, debug: Option<&'a SortOrder>) -> Self {
        let is_terminal = output.is_terminal();
        Self { out: BufWriter::with_capacity(WRITE_BUFFER, output), is_terminal, terminator, debug }
    }

    #[inline]
    pub fn print(&mut self, line: &[u8]) -> Result<()> {
        self.write(line).map_err(|cause| self.out.get_ref().explainer()(cause))
    }

    pub fn finish(mut self) -> Result<()> {
        self.out.flush().map_err(self.out.get_ref().explainer())
    }

    #[inline]
    fn write(&mut self, line: &[u8]) -> io::Result<()> {
        match self.debug {
            Some(order) => self.write_underlined(order, line),
            None if self.is_terminal => show_line(&mut self.out, line, self.terminator),
            None => self.out.write_all(line).and_then(|()| self.out.write_all(&[self.terminator])),
        }
    }

    fn write_underlined(&mut self, order: &SortOrder, line: &[u8]) -> io::Result<()> {
        // Each tab is printed as one character, so that the underlines line up.
        for (index, piece) in line.split(|&byte| byte == b'\t').enumerate() {
            self.out.write_all(if index == 0 { b"" } else { b">" })?;
            match self.is_terminal {
                true => TerminalSafe(&mut self.out).write_all(piece)?,
                false => self.out.write_all(piece)?,
            }
        }
        self.out.write_all(b"\n")?;
        order.underline(&mut self.out, line)
    }
}
