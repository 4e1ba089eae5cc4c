//! Prints lines one by one: for `-m`, for `--debug` and on a terminal.

use std::io::{self, BufWriter, Write};

use crate::error::Result;
use crate::job::sort::WRITE_BUFFER;
use crate::order::Order;
use crate::output::TerminalSafe;
use crate::system::output_file::OutputFile;

pub struct LinePrinter<'a> {
    out: BufWriter<&'a mut OutputFile>,
    is_terminal: bool,
    terminator: u8,
    /// The order whose keys are underlined.
    debug: Option<&'a Order>,
}

impl<'a> LinePrinter<'a> {
    pub fn new(output: &'a mut OutputFile, terminator: u8, debug: Option<&'a Order>) -> Self {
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
        let Some(order) = self.debug else {
            if self.is_terminal
                && let Some(text) = line.strip_suffix(b"\r")
                && self.terminator == b'\n'
            {
                return self.write_text(text).and_then(|()| self.out.write_all(b"\r\n"));
            }
            self.write_text(line)?;
            return self.out.write_all(&[self.terminator]);
        };
        // One character for each tab, so that the marks line up.
        for (index, piece) in line.split(|&byte| byte == b'\t').enumerate() {
            self.out.write_all(if index == 0 { b"" } else { b">" })?;
            self.write_text(piece)?;
        }
        self.out.write_all(b"\n")?;
        order.underline(&mut self.out, line)
    }

    #[inline]
    fn write_text(&mut self, text: &[u8]) -> io::Result<()> {
        match self.is_terminal {
            true => TerminalSafe(&mut self.out).write_all(text),
            false => self.out.write_all(text),
        }
    }
}
