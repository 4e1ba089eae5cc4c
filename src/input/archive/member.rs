//! Which members of an archive are read, and a member as bytes of its own.

use std::ffi::OsStr;
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};
use std::sync::Arc;

use globset::GlobSet;

use crate::error::{ErrorKind, Result};
use crate::input::name::InputName;
use crate::input::read::ReadAt;

/// The most bytes in the name of a member, which is the most that a system takes in a path.
pub const LONGEST_NAME: usize = 4096;

/// Chooses among the members of an archive by their names.
#[derive(Clone)]
pub struct MemberChoice {
    /// The patterns of which a name must match one, unless there are none.
    pub globs: GlobSet,
    /// Whether all the members so far have been hidden. It is `None` before the first.
    hides_all: Option<bool>,
}

impl MemberChoice {
    pub fn new(globs: GlobSet) -> Self {
        Self { globs, hides_all: None }
    }

    /// Returns the path of the member called `name` without any `./`, unless the member is passed over.
    pub fn path<'a>(&mut self, name: &'a [u8]) -> Option<&'a Path> {
        let path = Path::new(OsStr::from_bytes(name));
        let path = path.strip_prefix(".").unwrap_or(path);
        let is_hidden = |part: Component| matches!(part, Component::Normal(name) if name.as_bytes().starts_with(b".") || name == "__MACOSX");
        let is_hidden = path.components().any(is_hidden);
        *self.hides_all.get_or_insert(true) &= is_hidden;
        (!is_hidden && (self.globs.is_empty() || self.globs.is_match(path))).then_some(path)
    }

    /// Refuses an `archive` that has only hidden members, as one of `~/.cache` has, since it would pass for an empty one.
    pub fn finish(&self, archive: &InputName) -> Result<()> {
        let fault = "all its members are dot files or lie under a dot directory, and such members are left out; unpack it, and name them";
        if self.hides_all == Some(true) {
            Err(archive.refuse(ErrorKind::Invalid, fault))
        } else {
            Ok(())
        }
    }
}

/// A member of an archive that can be read at any offset.
pub struct ListedMember {
    pub name: InputName,
    pub bytes: MemberBytes,
    /// Whether the archive has compressed the member, which may have been compressed before too.
    pub is_wrapped: bool,
}

/// A range of an archive's bytes, with offsets from 0.
#[derive(Clone)]
pub struct MemberBytes {
    pub archive: Arc<dyn ReadAt>,
    pub range: Range<u64>,
    /// The checksum and the length of the text, if the range is deflated. A gzip header then comes before the range and
    /// these after it, so that the member is decoded, checked and indexed like any gzip file.
    pub gzip_trailer: Option<[u8; 8]>,
}

impl MemberBytes {
    const GZIP_HEADER: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\xff";

    fn frame(&self) -> [&[u8]; 2] {
        self.gzip_trailer.as_ref().map_or([&[]; 2], |trailer| [Self::GZIP_HEADER, trailer])
    }

    pub fn length(&self) -> u64 {
        self.range.end - self.range.start
            + self.frame().map(<[u8]>::len).iter().sum::<usize>() as u64
    }
}

impl ReadAt for MemberBytes {
    fn read_at(&self, mut into: &mut [u8], mut offset: u64) -> io::Result<()> {
        let ([header, trailer], stored) = (self.frame(), self.range.end - self.range.start);
        for (frame, length) in [
            (Some(header), header.len() as u64),
            (None, stored),
            (Some(trailer), trailer.len() as u64),
        ] {
            let count = length.saturating_sub(offset).min(into.len() as u64) as usize;
            let piece = into.split_off_mut(..count).expect("the rest is as long");
            match frame {
                _ if count == 0 => {}
                Some(frame) => piece.copy_from_slice(&frame[offset as usize..][..count]),
                None => self.archive.read_at(piece, self.range.start + offset)?,
            }
            offset = offset.saturating_sub(length);
        }
        if into.is_empty() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    fn reopen(&self, name: &InputName) -> Result<Option<Arc<dyn ReadAt>>> {
        let archive = self.archive.reopen(name)?;
        Ok(archive.map(|archive| Arc::new(Self { archive, ..self.clone() }) as _))
    }

    fn check_unchanged(&self) -> io::Result<()> {
        self.archive.check_unchanged()
    }
}
