//! Lists the members of a zip archive from its central directory.

use std::fmt::Display;
use std::io::{self, Read};
use std::sync::Arc;

use rawzip::{CompressionMethod, RECOMMENDED_BUFFER_SIZE, ReaderAt, ZipLocator};

use super::member::{LONGEST_NAME, ListedMember, MemberBytes, MemberChoice};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::input::decode::inflate::crc32;
use crate::input::name::InputName;
use crate::input::read::{ReadAt, Section, read_error};
use crate::sys::KIB;

/// The record that ends an archive lies before a comment of up to 64 KiB.
const SEARCH_SPACE: u64 = 128 * KIB as u64;
/// The members by which an Office document and an OpenDocument file are known.
const WORKBOOK_MARKS: [&[u8]; 2] = [b"[Content_Types].xml", b"META-INF/manifest.xml"];

struct ZipBytes<'a>(&'a dyn ReadAt, u64);

impl ReaderAt for ZipBytes<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let length = self.1.saturating_sub(offset).min(buffer.len() as u64) as usize;
        if length > 0 {
            self.0.read_at(&mut buffer[..length], offset)?;
        }
        Ok(length)
    }
}

/// A zip archive of `length` bytes, which `handle` holds open.
pub struct ZipFile<'a> {
    pub context: &'a Context,
    pub name: &'a InputName,
    pub handle: Arc<dyn ReadAt>,
    pub length: u64,
}

impl ZipFile<'_> {
    /// Gives `visit` each member that is chosen, and returns whether a link was passed over.
    pub fn list(
        &self,
        mut choice: MemberChoice,
        visit: &mut dyn FnMut(ListedMember) -> Result<()>,
    ) -> Result<bool> {
        let Self { name, handle, length, .. } = self;
        let (buffer, locator) = (
            &mut vec![0; RECOMMENDED_BUFFER_SIZE],
            ZipLocator::new().max_search_space(SEARCH_SPACE),
        );
        let archive = locator.locate_in_reader(ZipBytes(&**handle, *length), buffer, *length);
        let archive = archive.map_err(|(_, cause)| self.explain(cause))?;
        let (mut entries, mut count) = (archive.entries(buffer), 0);
        while let Some(entry) = entries.next_entry().map_err(|cause| self.explain(cause))? {
            if WORKBOOK_MARKS.contains(&entry.file_path().as_bytes()) {
                let fault = "it is a workbook or an Office document; save the sheet as CSV";
                return Err(name.refuse(ErrorKind::Invalid, fault));
            }
            count += 1;
        }
        // Without the extensions for large archives, the count has only 16 bits.
        if count as u16 != archive.entries_hint() as u16 {
            return Err(damaged(name, "its directory lacks some members"));
        }
        let (mut entries, mut has_links) = (archive.entries(buffer), false);
        while let Some(entry) = entries.next_entry().map_err(|cause| self.explain(cause))? {
            let raw_name = entry.file_path();
            if raw_name.as_bytes().len() > LONGEST_NAME {
                return Err(name.refuse(
                    ErrorKind::Invalid,
                    "it is a zip archive with a name of over 4 KiB; unpack it",
                ));
            }
            if entry.is_dir() {
                continue;
            }
            let Some(path) = choice.path(raw_name.as_bytes()) else { continue };
            if entry.mode().is_symlink() {
                has_links = true;
                continue;
            }
            let (name, size, method) =
                (name.member(path), entry.uncompressed_size_hint(), entry.compression_method());
            if entry.flags().is_encrypted() {
                return Err(name.refuse(
                    ErrorKind::Invalid,
                    "it is encrypted; unpack the archive with `unzip`",
                ));
            }
            let local =
                archive.get_entry(entry.wayfinder()).map_err(|cause| self.explain(cause))?;
            let (start, end) = local.compressed_data_range();
            if start > end || end > *length {
                return Err(damaged(&name, "it ends beyond the archive"));
            }
            let mut bytes =
                MemberBytes { archive: handle.clone(), range: start..end, gzip_trailer: None };
            let is_wrapped = method != CompressionMethod::STORE && start < end;
            match method {
                _ if !is_wrapped => self.verify(&name, &bytes, size, entry.crc32())?,
                CompressionMethod::DEFLATE => {
                    bytes.gzip_trailer =
                        Some((u64::from(entry.crc32()) | size << u32::BITS).to_le_bytes())
                }
                // These codecs are known by their own first bytes, and have their own checksums.
                CompressionMethod::BZIP2 | CompressionMethod::ZSTD | CompressionMethod::XZ => {}
                _ => {
                    let method = method.name().map_or(method.as_u16().to_string(), String::from);
                    let fault = format!(
                        "it is compressed with the zip method {method}; unpack the archive with `7z x`"
                    );
                    return Err(name.refuse(ErrorKind::Invalid, fault));
                }
            }
            visit(ListedMember { name, bytes, is_wrapped })?;
        }
        choice.finish(name).map(|()| has_links)
    }

    /// Verifies the checksum of an uncompressed member. Passes read such a member in any order, and so cannot verify
    /// it.
    fn verify(
        &self,
        name: &InputName,
        bytes: &MemberBytes,
        size: u64,
        expected: u32,
    ) -> Result<()> {
        let mut text = Section { handle: self.handle.clone(), unread: bytes.range.clone() };
        let (buffer, mut checksum) = (&mut [0; 32 * KIB], 0);
        while let read @ 1.. = text.read(buffer).map_err(|cause| read_error(name, cause))? {
            self.context.monitor.proceed()?;
            checksum = crc32(checksum, &buffer[..read]);
        }
        let is_sound = (checksum, bytes.length()) == (expected, size);
        if is_sound { Ok(()) } else { Err(damaged(name, "it has the wrong checksum")) }
    }

    fn explain(&self, cause: rawzip::Error) -> Error {
        let words = cause.to_string();
        match cause.into_kind() {
            rawzip::ErrorKind::IO(cause) if cause.kind() != io::ErrorKind::UnexpectedEof => {
                self.name.unreadable(cause)
            }
            rawzip::ErrorKind::MissingEndOfCentralDirectory => {
                let fault = "its zip data is cut short, or is only one part of an archive; get a whole copy of the file";
                self.name.refuse(ErrorKind::Corrupt, fault)
            }
            _ => damaged(self.name, words),
        }
    }
}

pub fn damaged(name: &InputName, what: impl Display) -> Error {
    name.refuse(
        ErrorKind::Corrupt,
        format_args!("its zip data is damaged ({what}); get a whole copy of the file"),
    )
}
