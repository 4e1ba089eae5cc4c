//! Keeps a key from steering the terminal that shows it.

use std::io::{self, Write};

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
