//! Walks through the entries of a tar archive. The `tar` crate parses each header, but its own walk would hold a long
//! name of any length, and cannot be put aside between two blocks.

use std::io::{self, Read};
use std::path::PathBuf;

use tar::{EntryType, Header, PaxExtensions};

use super::member::{LONGEST_NAME, MemberChoice};
use crate::error::{Error, ErrorKind, Result};
use crate::input::decode::foreign::{TAR_HEADER, is_tar};
use crate::input::name::InputName;
use crate::input::read::{ByteStream, Section, read_error, read_some};
use crate::sys::KIB;

/// The most bytes in the extended attributes of one entry.
const LONGEST_ATTRIBUTES: u64 = 256 * KIB as u64;

/// The bytes of an archive.
pub trait TarBytes: Read {
    /// Passes over up to `count` bytes, and returns how many there were.
    fn skip(&mut self, count: u64) -> io::Result<u64>;
}

impl TarBytes for ByteStream {
    fn skip(&mut self, count: u64) -> io::Result<u64> {
        io::copy(&mut self.take(count), &mut io::sink())
    }
}

impl TarBytes for Section {
    fn skip(&mut self, count: u64) -> io::Result<u64> {
        let count = count.min(self.unread.end - self.unread.start);
        self.unread.start += count;
        Ok(count)
    }
}

/// Reads the content of the current member.
pub struct TarReader<R> {
    pub bytes: R,
    name: InputName,
    choice: MemberChoice,
    /// How many bytes are left of the current entry, and how many pad it after those.
    pub left: u64,
    padding: u64,
    /// Whether a link has been passed over that would have been read if it were a file.
    pub has_links: bool,
}

impl<R: TarBytes> TarReader<R> {
    pub fn new(bytes: R, name: &InputName, choice: MemberChoice) -> Self {
        Self { bytes, name: name.clone(), choice, left: 0, padding: 0, has_links: false }
    }

    /// Moves to the next member that is chosen, and returns its path. It goes on after the zeros that end an archive,
    /// since several may have been joined.
    pub fn next_member(&mut self) -> Result<Option<PathBuf>> {
        let (mut long_name, mut long_size, mut is_sparse, mut is_closed) =
            (None, None, false, false);
        loop {
            let rest =
                std::mem::take(&mut self.left).saturating_add(std::mem::take(&mut self.padding));
            let skipped = self.bytes.skip(rest).map_err(|cause| read_error(&self.name, cause))?;
            let mut block = [0; TAR_HEADER];
            let filled = self.fill(&mut block)?;
            if filled < TAR_HEADER {
                let is_whole = is_closed && skipped == rest && block == [0; TAR_HEADER];
                if !is_whole {
                    return Err(self.cut_short());
                }
                return self.choice.finish(&self.name).map(|()| None);
            }
            is_closed = block == [0; TAR_HEADER];
            if is_closed {
                continue;
            }
            let header = Header::from_byte_slice(&block);
            let size = header.entry_size().ok().filter(|_| is_tar(&block));
            let size = size.ok_or_else(|| self.damaged("a header has the wrong checksum"))?;
            let kind = header.entry_type();
            let describes_next = kind.is_gnu_longname() || kind.is_pax_local_extensions();
            self.left = if describes_next || kind.is_gnu_longlink() {
                size
            } else {
                long_size.take().unwrap_or(size)
            };
            self.padding = self.left.wrapping_neg() % TAR_HEADER as u64;
            match kind {
                EntryType::GNULongName => {
                    long_name = Some(self.read_whole("a name", LONGEST_NAME as u64 + 1)?)
                }
                EntryType::XHeader => {
                    let attributes = self.read_whole("a list of attributes", LONGEST_ATTRIBUTES)?;
                    for attribute in PaxExtensions::new(&attributes).map_while(io::Result::ok) {
                        match attribute.key_bytes() {
                            b"path" => long_name = Some(attribute.value_bytes().to_vec()),
                            b"size" => {
                                long_size = attribute.value().ok().and_then(|it| it.parse().ok())
                            }
                            key => is_sparse |= key.starts_with(b"GNU.sparse."),
                        }
                    }
                }
                EntryType::GNULongLink | EntryType::XGlobalHeader => {}
                _ => {
                    let name = long_name.take().unwrap_or_else(|| header.path_bytes().into_owned());
                    if let Some(path) = self.admit(kind, &name, std::mem::take(&mut is_sparse))? {
                        return Ok(Some(path));
                    }
                }
            }
        }
    }

    /// Returns the path of an entry, if it is a member to read.
    fn admit(&mut self, kind: EntryType, name: &[u8], is_sparse: bool) -> Result<Option<PathBuf>> {
        let name = &name[..memchr::memchr(0, name).unwrap_or(name.len())];
        if name.len() > LONGEST_NAME {
            return Err(self.too_long("a name", LONGEST_NAME as u64));
        } else if is_sparse || kind.is_gnu_sparse() {
            let fault = "it is a tar archive with a sparse member; unpack it";
            return Err(self.name.refuse(ErrorKind::Invalid, fault));
        }
        let is_link = kind.is_symlink() || kind.is_hard_link();
        // The oldest archives mark a directory only by its slash.
        if name.ends_with(b"/") || !(is_link || kind.is_file() || kind.is_contiguous()) {
            return Ok(None);
        }
        let path = self.choice.path(name);
        self.has_links |= path.is_some() && is_link;
        Ok(path.filter(|_| !is_link).map(PathBuf::from))
    }

    fn read_whole(&mut self, what: &str, limit: u64) -> Result<Vec<u8>> {
        if self.left > limit {
            return Err(self.too_long(what, limit));
        }
        let mut bytes = vec![0; std::mem::take(&mut self.left) as usize];
        if self.fill(&mut bytes)? == bytes.len() { Ok(bytes) } else { Err(self.cut_short()) }
    }

    fn fill(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < buffer.len()
            && let read @ 1.. = read_some(&mut self.bytes, &mut buffer[filled..], &self.name)?
        {
            filled += read;
        }
        Ok(filled)
    }

    fn too_long(&self, what: &str, limit: u64) -> Error {
        let fault = format!(
            "it is a tar archive with {what} of over {} KiB; unpack it",
            limit / KIB as u64
        );
        self.name.refuse(ErrorKind::Invalid, fault)
    }

    pub fn cut_short(&self) -> Error {
        self.name
            .refuse(ErrorKind::Corrupt, "its tar data is cut short; get a whole copy of the file")
    }

    fn damaged(&self, what: &str) -> Error {
        let fault = format!("its tar data is damaged ({what}); get a whole copy of the file");
        self.name.refuse(ErrorKind::Corrupt, fault)
    }
}

impl<R: TarBytes> Read for TarReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.left.min(buffer.len() as u64) as usize;
        match if wanted == 0 { return Ok(0) } else { self.bytes.read(&mut buffer[..wanted])? } {
            0 => Err(io::Error::other(self.cut_short())),
            read => {
                self.left -= read as u64;
                Ok(read)
            }
        }
    }
}
