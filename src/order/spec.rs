//! What users write to ask for an order: `-k 2.3b,4nr`, and the same letters as flags.

use super::fields::{FieldMark, KeyExtent};
use crate::error::{Error, ErrorKind};
use crate::message::display::Visible;

const LETTERS: &str = "bdfghiMnRrV";

/// A set of the ordering letters.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Letters(u16);

impl Letters {
    /// Returns `None` if a character of `text` is not an ordering letter.
    pub fn parse(text: &str) -> Option<Self> {
        text.chars().try_fold(Self(0), |set, letter| Some(Self(set.0 | 1 << LETTERS.find(letter)?)))
    }

    pub fn with(self, letter: char, is_set: bool) -> Self {
        let bit = 1 << LETTERS.find(letter).expect("an ordering letter");
        Self(if is_set { self.0 | bit } else { self.0 & !bit })
    }

    pub fn has(self, letter: char) -> bool {
        self == self.with(letter, true)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = char> {
        LETTERS.chars().filter(move |&letter| self.has(letter))
    }

    /// Returns two letters of the set that ask for different comparisons, if there are any.
    pub fn conflict(self) -> Option<(char, char)> {
        let mut rules = ["n", "g", "h", "M", "VRdi"]
            .into_iter()
            .filter_map(|group| group.chars().find(|&letter| self.has(letter)));
        rules.next().zip(rules.next())
    }
}

/// One key as `-k` describes it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SortKeySpec {
    pub extent: KeyExtent,
    pub letters: Letters,
}

const FORM: &str =
    "write FIELD[.BYTE][LETTERS], and after a comma the same for the end, as in 2,2n";

impl SortKeySpec {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (start, end) = text.split_once(',').map_or((text, None), |(a, b)| (a, Some(b)));
        let (start, end) = (KeyPosition::parse(start)?, end.map(KeyPosition::parse).transpose()?);
        let mark = |position: KeyPosition, offset: Option<usize>| {
            let field = position.field.checked_sub(1);
            let (field, offset) = field.zip(offset).ok_or("fields and bytes count from 1")?;
            Ok::<_, String>(FieldMark { field, offset, skips_blanks: position.letters.has('b') })
        };
        let extent = KeyExtent {
            start: mark(start, start.byte.unwrap_or(1).checked_sub(1))?,
            end: end.map(|end| mark(end, end.byte.or(Some(0)))).transpose()?,
            separator: None,
        };
        Ok(Self { extent, letters: Letters(start.letters.0 | end.map_or(0, |end| end.letters.0)) })
    }

    pub fn refuse(text: &str, why: String) -> Error {
        Error::new(
            ErrorKind::Invalid,
            format!("cannot use the key '{}': {why}", Visible(text.as_bytes())),
        )
    }

    /// Gives the key the global `letters`, unless it has any letter of its own.
    pub fn inheriting(mut self, letters: Letters) -> Self {
        if self.letters.is_empty() {
            self.letters = letters;
            for mark in [&mut self.extent.start].into_iter().chain(&mut self.extent.end) {
                mark.skips_blanks = letters.has('b');
            }
        }
        self
    }
}

/// `FIELD[.BYTE][LETTERS]`, with its numbers as written.
#[derive(Clone, Copy)]
pub struct KeyPosition {
    pub field: usize,
    pub byte: Option<usize>,
    pub letters: Letters,
}

impl KeyPosition {
    pub fn parse(text: &str) -> Result<Self, String> {
        let count = |text| {
            let (number, rest) = take_number(text).ok_or(FORM)?;
            Ok::<_, String>((usize::try_from(number).unwrap_or(usize::MAX), rest))
        };
        let (field, rest) = count(text)?;
        let (byte, rest) = match rest.strip_prefix('.').map(count).transpose()? {
            Some((byte, rest)) => (Some(byte), rest),
            None => (None, rest),
        };
        let letters = Letters::parse(rest)
            .ok_or_else(|| format!("only the letters {LETTERS} may follow a position; {FORM}"))?;
        Ok(Self { field, byte, letters })
    }
}

/// Returns the number that `text` starts with, as C reads one, and the rest of `text`. A huge number saturates.
pub fn take_number(text: &str) -> Option<(u128, &str)> {
    let text = text.trim_start_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
    let text = text.strip_prefix('+').unwrap_or(text);
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    (!digits.is_empty()).then(|| (digits.parse().unwrap_or(u128::MAX), rest))
}
