//! `--debug`: which bytes of a line decide, and which options may not do what was meant.

use std::io::{self, Read, Write};

use super::key::{KeyRule, KeySource, SortKey};
use super::{OrderSpec, SortOrder};

impl SortOrder {
    /// Writes a row of marks for each key, to stand under `line`.
    pub fn underline(&self, out: &mut impl Write, line: &[u8]) -> io::Result<()> {
        let keys = self.keys.iter().map(|key| key.compared_range(line));
        for part in keys.chain(self.compares_lines().then_some(0..line.len())) {
            io::copy(&mut io::repeat(b' ').take(width(&line[..part.start])), out)?;
            match width(&line[part]) {
                0 => out.write_all(b"^ no match for key")?,
                width => _ = io::copy(&mut io::repeat(b'_').take(width), out)?,
            }
            out.write_all(b"\n")?;
        }
        Ok(())
    }
}

/// Returns the displayed width of `text`. A tab is shown as one character, and other control characters as none.
fn width(text: &[u8]) -> u64 {
    text.iter().filter(|&&byte| byte == b'\t' || !byte.is_ascii_control()).count() as u64
}

impl OrderSpec {
    /// Returns the warnings of `--debug` about options that may not do what was meant.
    pub fn doubts(&self) -> Vec<String> {
        let mut doubts = Vec::new();
        for (number, spec) in (1..=self.keys.len()).zip(self.settled_keys()) {
            let SortKey { extent, rule, .. } = SortKey::new(spec, KeySource::Line, 0);
            let is_number = matches!(rule, KeyRule::Decimal | KeyRule::Human | KeyRule::Float);
            let keeps_blanks = !is_number && rule != KeyRule::Month && !extent.start.skips_blanks;
            let doubt = match extent.end {
                Some(end) if end.field < extent.start.field => "ends before it starts",
                end if is_number && end.is_none_or(|end| end.field > extent.start.field) => {
                    "is a number, so the fields after its first do not count"
                }
                _ if keeps_blanks && self.separator.is_none() && extent.start.field > 0 => {
                    "starts with the blanks before its field; add b to leave them out"
                }
                _ => continue,
            };
            doubts.push(format!("key {number} {doubt}"));
        }
        if !self.keys.is_empty() && self.keys.iter().all(|key| !key.letters.is_empty()) {
            doubts.extend(self.letters.iter().map(|letter| {
                let compares_lines = !self.is_stable && !self.is_unique;
                let effect = match letter {
                    'r' if compares_lines => "reverses only the lines whose keys tie",
                    _ => "does nothing",
                };
                format!("-{letter} {effect}, since every key has letters of its own")
            }));
        }
        doubts
    }
}
