//! Turns a file that holds others, or that holds columns, into sources.
//!
//! A member of a zip or of a plain tar is a range of the archive, and so a source like any file. A compressed tar is read
//! as a stream of members where the job allows that. Any other container that is compressed or comes from a pipe is first
//! copied to temporary space.

use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use super::{Discovery, HEAP_SLACK, SOURCE_MEMORY};
use crate::error::{ErrorKind, Result};
use crate::input::archive::member::{ListedMember, MemberBytes};
use crate::input::archive::tar::TarReader;
use crate::input::archive::zip::{self, ZipFile};
use crate::input::decode::budget::Compression;
use crate::input::decode::codec::{self, Codec};
use crate::input::decode::decoder::DecoderOrigin;
use crate::input::decode::encoding::{HEAD_LENGTH, Peeked, TextEncoding};
use crate::input::decode::foreign::ForeignFormat;
use crate::input::info::Detection;
use crate::input::name::InputName;
use crate::input::parquet::part::ParquetPart;
use crate::input::read::{ByteStream, ReadAt, Section, copy_to_spill, read_error};
use crate::input::source::encoded::{EncodedContent, EncodedFile};
use crate::input::source::file::SeekableFile;
use crate::input::source::{Source, SourceKind};
use crate::notice::Notice;
use crate::tally;

/// An archive can hold itself.
const DEEPEST_NESTING: usize = 4;
/// What it costs to look into a file of bzip2, whose first byte of text takes a whole block, where another costs 1.
const BZIP2_PROBE: usize = 64;
const TAR_ENDINGS: [&str; 7] = [".tar.", ".tgz", ".taz", ".tbz", ".txz", ".tzst", ".tlz4"];
/// The heap bytes of a member's handle and of its name, besides the text of that.
const MEMBER_MEMORY: usize = size_of::<MemberBytes>() + 64 + 2 * HEAP_SLACK;

#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    Parquet,
    Tar,
    Zip,
}

impl Discovery<'_> {
    /// Returns the kind of container that an input of this form is, if the job opens such.
    pub(super) fn container(&self, form: TextEncoding) -> Option<Container> {
        match form {
            _ if !self.detects.compression => None,
            TextEncoding::Foreign(ForeignFormat::Parquet) => {
                (cfg!(feature = "parquet") && !self.is_plain).then_some(Container::Parquet)
            }
            TextEncoding::Foreign(ForeignFormat::Tar) => Some(Container::Tar),
            TextEncoding::Foreign(ForeignFormat::Zip) => Some(Container::Zip),
            _ => None,
        }
    }

    /// Adds the sources that `file` holds. Gives the file back if it is no container, with what is now known of it.
    pub(super) fn add_container(
        &mut self,
        name: &InputName,
        mut file: SeekableFile,
        detects: &mut Detection,
    ) -> Result<Option<SeekableFile>> {
        let Compression::Packed { codec, .. } = file.compression else {
            let Some(container) = self.container(file.form) else { return Ok(Some(file)) };
            return self.add_contents(name, container, file).map(|()| None);
        };
        if !self.is_worth_a_look(name, codec, *detects) {
            return Ok(Some(file));
        }
        let decoded = match self.decode(name, &file, *detects) {
            Ok(decoded) => decoded,
            Err(error) if matches!(error.kind(), ErrorKind::Io(_)) => return Err(error),
            // The pass will meet any fault of the bytes again, and can word it better.
            Err(_) => return Ok(Some(file)),
        };
        if let [_, inner @ Compression::Packed { codec, .. }] = decoded.layers[..] {
            (file.compression, detects.inner_codec) = (file.compression.around(inner), Some(codec));
        }
        let Some(container) = self.container(TextEncoding::of(&decoded.head)) else {
            return Ok(Some(file));
        };
        if container == Container::Tar && self.streams_archives {
            if self.add_member_stream(name, &file, *detects, decoded)? {
                return Ok(None);
            }
        } else {
            drop(decoded);
        }
        let copy = self.copy(name, self.decode(name, &file, *detects)?.into_reader())?;
        let first = self.sources.len();
        self.add_contents(name, container, copy)?;
        self.sources[first..].iter_mut().for_each(|source| source.is_copied = true);
        Ok(None)
    }

    /// Decides whether to decode the start of a file. Thousands of compressed logs must not wait for that.
    fn is_worth_a_look(&mut self, name: &InputName, codec: Codec, detects: Detection) -> bool {
        let cost = if codec == Codec::Bzip2 { BZIP2_PROBE } else { 1 };
        let file_name =
            name.own_path().and_then(|it| it.file_name()).unwrap_or_default().as_bytes();
        let is_named_so =
            TAR_ENDINGS.iter().any(|it| memchr::memmem::find(file_name, it.as_bytes()).is_some());
        let is_affordable = self.probes_left >= cost;
        self.probes_left = self.probes_left.saturating_sub(cost);
        detects.compression
            && (is_affordable || is_named_so || detects.is_wrapped || self.has_parquet)
    }

    fn decode(&self, name: &InputName, file: &SeekableFile, detects: Detection) -> Result<Peeked> {
        self.decode_stream(
            name,
            Box::new(file.reader_from(file.open(name)?, file.text.start)),
            detects,
        )
    }

    pub(super) fn decode_stream(
        &self,
        name: &InputName,
        bytes: ByteStream,
        detects: Detection,
    ) -> Result<Peeked> {
        Peeked::new(bytes, name)?.decompress(&DecoderOrigin::of_probe(self.context, name, detects))
    }

    /// Copies `bytes` to temporary space.
    pub(super) fn copy(&self, name: &InputName, bytes: ByteStream) -> Result<SeekableFile> {
        self.context.monitor.begin("copy", None);
        let copy = copy_to_spill(self.context, name, bytes)?;
        let length = copy.length();
        file_of(name, Arc::new(copy), length)
    }

    fn add_contents(
        &mut self,
        name: &InputName,
        container: Container,
        mut file: SeekableFile,
    ) -> Result<()> {
        if name.nesting() >= DEEPEST_NESTING {
            let fault = format!(
                "archives lie within each other over {DEEPEST_NESTING} deep; unpack the outer ones"
            );
            return Err(name.refuse(ErrorKind::Invalid, fault));
        }
        // Standard input may have been left in the middle of its file.
        if file.text.start > 0 {
            let bytes = MemberBytes { archive: file.bytes, range: file.text, gzip_trailer: None };
            file = file_of(name, Arc::new(bytes.clone()), bytes.length())?;
        }
        if container == Container::Parquet {
            return self.add_parquet(name, &file);
        }
        let (choice, handle, first) =
            (self.member_choice(name), file.open(name)?, self.sources.len());
        let add = &mut |this: &mut Self, member| this.add_member(member, &file);
        let has_links = if container == Container::Zip {
            let archive = ZipFile { context: self.context, name, handle, length: file.text.end };
            archive.list(choice.clone(), &mut |member| add(self, member))?
        } else {
            let mut tar = TarReader::new(
                Section { handle: handle.clone(), unread: file.text.clone() },
                name,
                choice.clone(),
            );
            while let Some(path) = tar.next_member()? {
                let unread = &tar.bytes.unread;
                let range = unread.start..unread.start.saturating_add(tar.left);
                if range.end > unread.end {
                    return Err(tar.cut_short());
                }
                let bytes = MemberBytes { archive: handle.clone(), range, gzip_trailer: None };
                add(self, ListedMember { name: name.member(&path), bytes, is_wrapped: false })?;
            }
            tar.has_links
        };
        if has_links {
            self.input_notices
                .note_input(Notice::LinkedMembers, self.archives, || name.to_string());
        }
        self.archives += 1;
        self.lister.note_archive(name, choice.globs.is_empty() || self.sources.len() > first);
        Ok(())
    }

    fn add_member(&mut self, member: ListedMember, archive: &SeekableFile) -> Result<()> {
        let ListedMember { name, bytes, is_wrapped } = member;
        self.context.monitor.proceed()?;
        self.charge(
            SOURCE_MEMORY + MEMBER_MEMORY + name.own_path().map_or(0, |it| it.as_os_str().len()),
        )?;
        let length = bytes.length();
        let mut file = file_of(&name, Arc::new(bytes.clone()), length)?;
        // The handle that is open now is not kept, since descriptors may be short.
        file.bytes = Arc::new(MemberBytes { archive: archive.bytes.clone(), ..bytes });
        if is_wrapped && matches!(file.compression, Compression::Plain) {
            return Err(zip::damaged(&name, "it does not start as its method does"));
        }
        self.add_seekable(name, file, Detection { is_wrapped, ..self.detects })
    }

    /// Adds a compressed tar as one source, and returns true, unless its first member is no text.
    fn add_member_stream(
        &mut self,
        name: &InputName,
        file: &SeekableFile,
        detects: Detection,
        decoded: Peeked,
    ) -> Result<bool> {
        let choice = self.member_choice(name);
        let mut tar = TarReader::new(decoded.into_reader(), name, choice.clone());
        let (first, mut inner) = (tar.next_member()?, codec::LEAST_MEMORY);
        if let Some(path) = &first {
            let member = self.decode_stream(&name.member(path), Box::new(tar), detects.of_member());
            let is_text = |it: &Peeked| {
                self.container(TextEncoding::of(&it.head)).is_none()
                    && !tally::resembles_a_start(&it.head)
            };
            let Some(member) = member.ok().filter(is_text) else { return Ok(false) };
            inner = member.layers.iter().map(|layer| layer.memory()).fold(inner, usize::max);
        }
        self.lister.note_archive(name, choice.globs.is_empty() || first.is_some());
        let compression = file.compression.around(Compression::of_parts(inner));
        self.add_encoded(name, file, detects, compression, EncodedContent::Members(choice))
            .map(|()| true)
    }

    fn add_parquet(&mut self, name: &InputName, file: &SeekableFile) -> Result<()> {
        let path_memory = name.own_path().map_or(0, |it| it.as_os_str().len());
        for mut part in ParquetPart::all_of(self.context, name, file)? {
            self.charge(SOURCE_MEMORY + 2 * path_memory)?;
            part.is_always_read = !std::mem::replace(&mut self.has_parquet, true);
            self.add_encoded(
                name,
                file,
                self.detects,
                Compression::of_parts(0),
                EncodedContent::Rows(part),
            )?;
        }
        Ok(())
    }

    fn add_encoded(
        &mut self,
        name: &InputName,
        file: &SeekableFile,
        detects: Detection,
        compression: Compression,
        content: EncodedContent,
    ) -> Result<()> {
        self.charge(size_of::<EncodedFile>() + size_of::<EncodedContent>() + 2 * HEAP_SLACK)?;
        let mut encoded = Box::new(EncodedFile::new(file, compression, Arc::default()));
        encoded.content = Some(Box::new(content));
        self.sources.push(Source::new(
            name.clone(),
            SourceKind::Encoded(file.clone(), encoded),
            detects,
        ));
        Ok(())
    }
}

fn file_of(name: &InputName, bytes: Arc<dyn ReadAt>, length: u64) -> Result<SeekableFile> {
    let head = &mut [0; HEAD_LENGTH][..length.min(HEAD_LENGTH as u64) as usize];
    let handle = bytes.reopen(name)?.unwrap_or_else(|| bytes.clone());
    handle.read_at(head, 0).map_err(|cause| read_error(name, cause))?;
    Ok(SeekableFile::new(bytes, 0..length, head))
}
