//! Escapes control characters, so that a key cannot control the terminal that shows it.

use std::io::{self, BufWriter, Write};

use crate::message::display::Visible;

/// Makes control characters other than tab visible. Each write must hold whole characters.
pub struct TerminalSafe<W>(pub W);

impl<W: Write> Write for TerminalSafe<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for (index, piece) in bytes.split(|&byte| byte == b'\t').enumerate() {
            write!(self.0, "{}{}", if index == 0 { "" } else { "\t" }, Visible(piece))?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Writes `line` and `terminator` for a terminal. The carriage return of a CRLF stays as it is.
pub fn show_line(out: &mut impl Write, line: &[u8], terminator: u8) -> io::Result<()> {
    let text = line.strip_suffix(b"\r").filter(|_| terminator == b'\n').unwrap_or(line);
    TerminalSafe(&mut *out).write_all(text)?;
    out.write_all(&line[text.len()..])?;
    out.write_all(&[terminator])
}

/// Writes each of `records`, which include their terminators, as [`show_line`] does.
pub fn show_records(out: impl Write, records: &[u8], terminator: u8) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    for record in records.split_inclusive(|&byte| byte == terminator) {
        match record.strip_suffix(&[terminator]) {
            Some(line) => show_line(&mut out, line, terminator)?,
            None => TerminalSafe(&mut out).write_all(record)?,
        }
    }
    out.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_keep_their_endings_and_steer_nothing() {
        let mut shown = Vec::new();
        show_records(&mut shown, b"a\tb\r\n\x1b[2J\rc\n", b'\n').unwrap();
        assert_eq!(shown, b"a\tb\r\n\\x1b[2J\\rc\n");
    }
}
