//! Users' text and sizes, as messages and terminals show them.

use std::fmt::{self, Display, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use unit_prefix::NumberPrefix;

use super::wording::either;

/// Shows bytes so that a terminal prints them and obeys none of them.
pub struct Visible<'a>(pub &'a [u8]);

impl Display for Visible<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            for character in chunk.valid().chars() {
                match character {
                    '\t' | '\n' | '\r' => write!(out, "{}", character.escape_default())?,
                    '\0'..='\x1f' | '\x7f' => write!(out, "\\x{:02x}", u32::from(character))?,
                    _ if steers_a_terminal(character) => {
                        write!(out, "\\u{:04x}", u32::from(character))?;
                    }
                    _ => out.write_char(character)?,
                }
            }
            for byte in chunk.invalid() {
                write!(out, "\\x{byte:02x}")?;
            }
        }
        Ok(())
    }
}

/// The start of a user's text, visible and in quotes.
pub struct Excerpt<'a>(pub &'a [u8]);

impl Display for Excerpt<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LENGTH: usize = 100;
        let (start, rest) = self.0.split_at(self.0.len().min(LENGTH));
        write!(out, "'{}{}'", Visible(start), if rest.is_empty() { "" } else { "…" })
    }
}

/// Whether `character` is a control character, or a mark that breaks a line or reorders the text around it.
fn steers_a_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn quoted(path: &Path) -> String {
    format!("'{}'", Visible(path.as_os_str().as_bytes()))
}

/// Spells `text` as one word that can be pasted into a shell.
pub fn shell_word(text: &str) -> String {
    format!("'{}'", Visible(text.replace('\'', r"'\''").as_bytes()))
}

/// Words the least cap, in whole mebibytes, that gives `bytes`: as a flag, and as a call.
pub fn memory_flag(bytes: u64) -> String {
    let (number, unit, shift) = match bytes.div_ceil(1 << 20) {
        mebibytes if mebibytes % 1024 == 0 => (mebibytes / 1024, 'G', 30),
        mebibytes => (mebibytes, 'M', 20),
    };
    either(
        format_args!("--memory {number}{unit}"),
        format_args!("Resources::memory({number} << {shift})"),
    )
}

/// Shows a size with a binary unit, as in `1.50 MiB`.
pub struct HumanBytes(pub u64);

impl Display for HumanBytes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NumberPrefix::binary(self.0 as f64) {
            NumberPrefix::Standalone(bytes) => write!(out, "{bytes:.0} B"),
            NumberPrefix::Prefixed(prefix, number) => write!(out, "{number:.2} {prefix}B"),
        }
    }
}

/// Shows a count with commas between its thousands.
pub struct HumanCount(pub u64);

impl Display for HumanCount {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0 / 1000, self.0 % 1000) {
            (0, units) => write!(out, "{units}"),
            (thousands, units) => write!(out, "{},{units:03}", Self(thousands)),
        }
    }
}

/// Shows a size and the limit that it is over, in bytes if they would round to the same figure.
pub fn size_and_limit(size: u64, limit: usize) -> [String; 2] {
    match [size, limit as u64].map(|bytes| HumanBytes(bytes).to_string()) {
        [one, other] if one == other => {
            [size, limit as u64].map(|bytes| format!("{} bytes", HumanCount(bytes)))
        }
        rounded => rounded,
    }
}

#[cfg(test)]
mod tests {
    use super::super::wording::Audience;
    use super::*;

    #[test]
    fn controls_and_broken_bytes_become_text() {
        let shown = Visible(b"a\x1b[2J\t\r\xff\xc2\x9b\xe2\x80\xae\xc3\xa9").to_string();
        assert_eq!(shown, r"a\x1b[2J\t\r\xff\u009b\u202eé");
    }

    #[test]
    fn suggested_memory_rounds_up() {
        assert_eq!(Audience::Command.word(&memory_flag((16 << 20) + 1)), "--memory 17M");
        assert_eq!(Audience::Command.word(&memory_flag(2 << 30)), "--memory 2G");
    }
}
