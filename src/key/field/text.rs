//! The steps on text: Unicode's normal forms, `squeeze` and `length`. Bytes that are not UTF-8 stay as they are.

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_normalizer::properties::CanonicalCombiningClassMapBorrowed;

use super::normaliser::KeyWriter;
use super::steps::Unfit;

/// The normalizer holds a run of combining marks on the heap, where the cap could not bound it.
const MOST_MARKS: usize = 1000;
/// The characters that are no combining marks, but decompose into such marks.
const MARKS_IN_DISGUISE: [char; 5] = ['\u{f73}', '\u{f75}', '\u{f81}', '\u{ff9e}', '\u{ff9f}'];

#[derive(Clone, Copy, PartialEq)]
pub enum TextStep {
    Nfc,
    Nfkc,
    Squeeze,
    Length,
}

impl TextStep {
    pub fn parse(text: &str) -> Option<Self> {
        let names = [
            ("nfc", Self::Nfc),
            ("nfkc", Self::Nfkc),
            ("squeeze", Self::Squeeze),
            ("length", Self::Length),
        ];
        names.into_iter().find(|(name, _)| *name == text).map(|(_, step)| step)
    }

    pub fn write(self, text: &[u8], writer: &mut KeyWriter) -> Result<(), Unfit> {
        match self {
            Self::Nfc => normalize(ComposingNormalizerBorrowed::new_nfc(), text, writer)?,
            Self::Nfkc => normalize(ComposingNormalizerBorrowed::new_nfkc(), text, writer)?,
            Self::Squeeze => squeeze(text, writer),
            Self::Length => writer.push(itoa::Buffer::new().format(length(text)).as_bytes()),
        }
        Ok(())
    }
}

fn normalize(
    form: ComposingNormalizerBorrowed,
    text: &[u8],
    writer: &mut KeyWriter,
) -> Result<(), Unfit> {
    let classes = CanonicalCombiningClassMapBorrowed::new();
    let is_no_mark = |it: char| classes.get_u8(it) == 0 && !MARKS_IN_DISGUISE.contains(&it);
    let is_too_long = |marks: &str| marks.len() > MOST_MARKS && marks.chars().count() > MOST_MARKS;
    for chunk in text.utf8_chunks() {
        if chunk.valid().len() > MOST_MARKS && chunk.valid().split(is_no_mark).any(is_too_long) {
            return Err(Unfit::ManyMarks);
        }
        // Writing to a `KeyWriter` never fails.
        let _ = form.normalize_to(chunk.valid(), writer);
        writer.push(chunk.invalid());
    }
    Ok(())
}

fn squeeze(text: &[u8], writer: &mut KeyWriter) {
    let mut owes_a_space = false;
    for chunk in text.utf8_chunks() {
        let words = chunk.valid().split(char::is_whitespace).map(str::as_bytes).enumerate();
        for (spaces_before, word) in words.chain([(0, chunk.invalid())]) {
            owes_a_space |= spaces_before > 0 && writer.length() > 0;
            if !word.is_empty() {
                writer.push(if std::mem::take(&mut owes_a_space) { b" " } else { b"" });
                writer.push(word);
            }
        }
    }
}

/// Counts the characters, of which each byte that is not UTF-8 is one.
fn length(text: &[u8]) -> usize {
    if text.is_ascii() {
        return text.len();
    }
    text.utf8_chunks().map(|chunk| chunk.valid().chars().count() + chunk.invalid().len()).sum()
}
