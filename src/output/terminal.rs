//! Keeps a key from steering the terminal that shows it.

use std::io::{self, BufWriter, Write};

use crate::system::display::Visible;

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

/// Writes `records` for a terminal. Their line endings stay as they are.
pub fn show_records(out: impl Write, records: &[u8], terminator: u8) -> io::Result<()> {
    let mut out = TerminalSafe(BufWriter::new(out));
    for record in records.split_inclusive(|&byte| byte == terminator) {
        let text = record.strip_suffix(b"\r\n").or(record.strip_suffix(&[terminator]));
        let (text, ending) = record.split_at(text.unwrap_or(record).len());
        out.write_all(text)?;
        out.0.write_all(ending)?;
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
