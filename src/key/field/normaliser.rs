//! The normalisers: `--trim`, `--url` and `-i`, which are steps too.

use std::fmt;

use icu_casemap::CaseMapper;
use writeable::Writeable;

use super::url::{self, URL_PARTS, UrlPart};
use crate::key::compound;
use crate::key::spec::Key;

#[derive(Clone, Copy)]
pub struct Normaliser {
    trims: bool,
    url: Option<UrlPart>,
    /// Whether the text is the path of a logged request, in which two leading slashes start no host.
    pub takes_paths: bool,
    folds: bool,
}

impl Normaliser {
    pub fn of(key: &Key) -> Self {
        Self {
            trims: key.trims,
            url: key.url,
            takes_paths: key.has_logged_path(),
            folds: key.folds,
        }
    }

    pub fn of_step(name: &str) -> Option<Self> {
        let url = URL_PARTS.iter().find(|(_, known)| *known == name).map(|(part, _)| *part);
        let (trims, folds) = (name == "trim", name == "fold");
        (trims || folds || url.is_some()).then_some(Self { trims, url, takes_paths: false, folds })
    }

    /// Whether [`Self::write`] changes anything.
    pub fn rewrites(self) -> bool {
        self.folds || self.url == Some(UrlPart::Host)
    }

    /// Whether [`Self::narrow`] changes anything.
    pub fn narrows(self) -> bool {
        self.trims || self.url.is_some()
    }

    /// Returns the part of `field` that `--trim` and `--url` keep, or `None` if a wanted host is missing.
    #[inline(always)]
    pub fn narrow(self, field: &[u8]) -> Option<&[u8]> {
        let field = if self.trims { field.trim_ascii() } else { field };
        self.url.map_or(Some(field), |part| url::part(field, part, self.takes_paths))
    }

    #[inline]
    pub fn write(self, narrowed: &[u8], writer: &mut KeyWriter) {
        let start = writer.length;
        if !self.rewrites() || narrowed.is_ascii() {
            writer.push_text(narrowed);
        } else {
            for chunk in narrowed.utf8_chunks() {
                // Writing to a `KeyWriter` never fails.
                let _ = match self.folds {
                    true => CaseMapper::new().fold(chunk.valid()).write_to(writer),
                    false => (chunk.valid().chars().flat_map(char::to_lowercase))
                        .try_for_each(|letter| fmt::Write::write_char(writer, letter)),
                };
                writer.push(chunk.invalid());
            }
        }
        if self.rewrites()
            && let Some(written) = writer.room.get_mut(start..writer.length)
        {
            written.make_ascii_lowercase();
        }
    }
}

/// Writes a key into a buffer. Bytes that do not fit are only counted, so that the size needed is known.
pub struct KeyWriter<'a> {
    room: &'a mut [u8],
    length: usize,
    is_compound: bool,
}

impl<'a> KeyWriter<'a> {
    #[inline(always)]
    pub fn new(room: &'a mut [u8], is_compound: bool) -> Self {
        Self { room, length: 0, is_compound }
    }

    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) {
        if let Some(room) = self.room.get_mut(self.length..self.length + bytes.len()) {
            room.copy_from_slice(bytes);
        }
        self.length += bytes.len();
    }

    /// Appends `text` to the current field, escaped if the key is compound.
    #[inline]
    pub fn push_text(&mut self, text: &[u8]) {
        if self.is_compound {
            compound::escape(text, |piece| self.push(piece))
        } else {
            self.push(text)
        }
    }

    #[inline(always)]
    pub fn end_field(&mut self) {
        if self.is_compound {
            self.push(&[compound::SEPARATOR]);
        }
    }

    /// Returns how many bytes have been pushed, including those that did not fit.
    pub fn length(&self) -> usize {
        self.length
    }

    /// Drops all that was pushed after the first `length` bytes.
    pub fn truncate(&mut self, length: usize) {
        self.length = length;
    }

    /// Returns what [`Self::finish`] would, and keeps the writer.
    pub fn key(&mut self) -> Result<&[u8], usize> {
        KeyWriter { room: self.room, ..*self }.finish()
    }

    /// Returns the key, or the buffer size that it needs if it did not fit. The last field must have been ended.
    #[inline(always)]
    pub fn finish(self) -> Result<&'a [u8], usize> {
        let length = self.length.saturating_sub(self.is_compound.into());
        if self.length <= self.room.len() { Ok(&self.room[..length]) } else { Err(self.length) }
    }
}

impl fmt::Write for KeyWriter<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_text(text.as_bytes());
        Ok(())
    }
}
