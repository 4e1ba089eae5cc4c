//! Turns the inputs that a caller names into files and streams, and fails early on a bad one.

mod container;
pub mod directory;
pub mod list;
mod pipe;
pub mod plain;
mod regular_file;
pub mod spec;
pub mod split;
mod stamp;

use std::collections::HashMap;
use std::fs::Metadata;
use std::io::{self, SeekFrom};
use std::mem::take;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use self::directory::{DirectoryLister, FileChoice};
use self::regular_file::RegularFile;
use self::spec::{Input, InputKind, OutputIdentities};
use self::stamp::Stamp;
use super::archive::member::MemberChoice;
use super::decode::budget::Compression;
use super::decode::encoding::{HEAD_LENGTH, TextEncoding};
use super::info::Detection;
use super::name::InputName;
use super::notices::InputNotices;
use super::read::ByteStream;
use super::source::encoded::EncodedFile;
use super::source::file::SeekableFile;
use super::source::stream::{Stream, StreamSource};
use super::source::{CopiedStream, Source, SourceKind};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::message::wording::naming_flags;
use crate::store::checked_spill::CheckedSpill;
use crate::store::checkpoint;
use crate::sys::KIB;
use crate::sys::fs::{self, File, Identity};
use crate::sys::memory::budget::Lease;
use crate::tally::{END_MARK, TallyFile};

/// The memory that a source takes besides its path: its entry, its handle, and its state in a pass.
const SOURCE_MEMORY: usize = size_of::<Source>() + 184;
/// An allowance, in bytes, for the small allocations that go with a large one.
const HEAP_SLACK: usize = 32;
/// The memory that a job holds for each list of sources. A set command can have thousands of lists.
const LIST_MEMORY: usize = 2 * KIB;
/// A list of inputs must leave free one part in this many of the available budget.
const PARTS_PER_REST: usize = 4;

/// How many compressed files of a job are looked into, whatever their names.
const MOST_PROBES: usize = 256;

/// Turns the inputs of a job into lists of sources, and charges their memory to the budget.
pub struct Discovery<'a> {
    context: &'a Context,
    /// Whether a tally is read as ordinary bytes, as in `sort`.
    pub is_plain: bool,
    pub takes_directories: bool,
    /// Whether a compressed tar may be one source. Otherwise it is copied, so that each member can be one.
    pub streams_archives: bool,
    /// Whether the file that is being added was found under a directory.
    is_under_directory: bool,
    /// Whether the list has a Parquet file so far.
    has_parquet: bool,
    /// How many more compressed files are looked into, whatever their names.
    probes_left: usize,
    archives: usize,
    input_notices: InputNotices,
    /// For each list, the choice among the members of its first pipe, unless that is a terminal or there is none.
    pipe_choices: Vec<Option<FileChoice>>,
    /// The formats that are recognised in the input that is being added.
    detects: Detection,
    outputs: OutputIdentities,
    lister: DirectoryLister,
    sources: Vec<Source>,
    /// The checkpoint stamp of each source, if the job has a checkpoint.
    stamps: Vec<u64>,
    /// The streams that have been added, each with the number of the list that it is in.
    streams: HashMap<Identity, usize>,
    lists: usize,
    open_files: usize,
    memory: usize,
}

impl<'a> Discovery<'a> {
    pub fn new(context: &'a Context) -> Self {
        let (sources, streams) = (Vec::new(), HashMap::new());
        let detects = Detection::default();
        Self {
            context,
            is_plain: false,
            takes_directories: true,
            streams_archives: false,
            is_under_directory: false,
            has_parquet: false,
            probes_left: MOST_PROBES,
            archives: 0,
            input_notices: InputNotices::default(),
            pipe_choices: Vec::new(),
            detects,
            outputs: [None; 2],
            lister: DirectoryLister::default(),
            sources,
            stamps: Vec::new(),
            streams,
            lists: 0,
            open_files: 0,
            memory: 0,
        }
    }

    /// Turns `inputs` into a list of sources. Returns the list and the lease on its memory.
    pub fn next_list(
        &mut self,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<(Vec<Source>, Lease)> {
        self.charge(LIST_MEMORY)?;
        self.has_parquet = false;
        self.pipe_choices.push(None);
        for input in inputs {
            let input = input?;
            let compression = input.decompresses;
            self.detects = Detection {
                compression,
                tallies: compression && !self.is_plain,
                ..Detection::default()
            };
            self.outputs = input.outputs;
            self.lister.choose(input.choice)?;
            let first = self.sources.len();
            match input.opening {
                InputKind::Path(path) => self.add_path(path)?,
                InputKind::Stdin => self.add_stdin()?,
                InputKind::Reader(reader) => {
                    self.note_pipe();
                    self.add_stream(InputName::Reader, Some(reader))?
                }
            }
            for (index, source) in self.sources.iter_mut().enumerate().skip(first) {
                (source.info.index, source.starts_operand) = (index as u32, index == first);
            }
        }
        if let Some(checkpoint) = &self.context.checkpoint {
            // This memory bypasses `charge`, so that a checkpoint does not lower the limit on the number of files.
            self.memory += self.stamps.len() * checkpoint::MEMORY_PER_INPUT;
            checkpoint.bind(take(&mut self.stamps), |index| &self.sources[index].info.name)?;
        }
        self.lists += 1;
        self.sources.shrink_to_fit();
        let lease = self.context.budget.lease_for_heap(take(&mut self.memory))?;
        Ok((take(&mut self.sources), lease))
    }

    /// Whether [`Self::open_pipes`] may have to wait.
    pub fn has_pipes(&self) -> bool {
        self.pipe_choices.iter().any(Option::is_some)
    }

    /// Replaces the first pipes of the list with this `number` by what they hold, as long as they are containers. Returns
    /// the lease on the new sources, and whether a pipe is left. No later one may then be waited for, since its writer may
    /// be waiting until that pipe has been read.
    pub fn open_pipes(&mut self, number: usize, list: &mut Vec<Source>) -> Result<(Lease, bool)> {
        let choice = self.pipe_choices[number].take();
        let mut is_blocked = choice.is_none() && list.iter().any(|source| source.copy().is_some());
        if let Some(choice) = choice {
            self.lister.choose(choice)?;
            self.has_parquet = list.iter().any(|source| source.part().is_some());
            let mut index = 0;
            while !is_blocked && let Some(source) = list.get(index) {
                index += 1;
                let SourceKind::Stream(stream) = &source.body else { continue };
                self.detects = source.info.detects;
                let Some(bytes) = self.container_in(source, &mut stream.rest.lock())? else {
                    is_blocked = source.tally().is_none();
                    continue;
                };
                let (name, starts_operand) = (source.info.name.clone(), source.starts_operand);
                let copy = self.copy(&name, bytes)?;
                self.add_seekable(name, copy, self.detects)?;
                let mut held = take(&mut self.sources);
                held.iter_mut().take(1).for_each(|first| first.starts_operand = starts_operand);
                let count = held.len();
                list.splice(index - 1..index, held);
                index = index - 1 + count;
            }
            list.iter_mut().zip(0..).for_each(|(source, index)| source.info.index = index);
        }
        Ok((self.context.budget.lease_for_heap(take(&mut self.memory))?, is_blocked))
    }

    /// Waits for the first bytes of a pipe, and takes all of its bytes if they are a container, compressed or not.
    fn container_in(&self, source: &Source, stream: &mut Stream) -> Result<Option<ByteStream>> {
        stream.peek(self.context, source)?;
        let Some(peeked) = stream.peeked() else { return Ok(None) };
        let look = |bytes| {
            self.decode_stream(&source.info.name, bytes, self.detects)
                .map(|it| TextEncoding::of(&it.head))
        };
        let form = match Compression::of(&peeked.head) {
            Compression::Plain => Some(TextEncoding::of(&peeked.head)),
            _ => pipe::look_into(self.context, &source.info.name, peeked, look)?.ok(),
        };
        let rest = |_| std::mem::replace(&mut peeked.rest, Box::new(io::empty()));
        let rest = form.and_then(|form| self.container(form)).map(rest);
        Ok(rest.map(|rest| {
            Box::new(io::Read::chain(io::Cursor::new(take(&mut peeked.head)), rest)) as _
        }))
    }

    /// Gives the notices about directories and archives, once every list is made.
    pub fn finish(self) -> Result<()> {
        self.lister.report(self.context)?;
        self.input_notices.report(self.context)
    }

    fn member_choice(&self, name: &InputName) -> MemberChoice {
        self.lister.member_choice(name, self.is_under_directory)
    }

    /// Notes a pipe that may be waited for, unless the list has an earlier one.
    fn note_pipe(&mut self) {
        let is_first = !self.sources.iter().any(|source| source.copy().is_some());
        if let Some(choice) = self
            .pipe_choices
            .last_mut()
            .filter(|it| it.is_none() && is_first && self.detects.compression)
        {
            *choice = Some(self.lister.choice.clone());
        }
    }

    /// Returns whether a stream is named for the first time. Two readers of one pipe would tear its lines, so a
    /// list that names a pipe twice reads it once, and two lists may not share a pipe.
    fn is_new_stream(&mut self, name: &InputName, metadata: &Metadata) -> Result<bool> {
        match self.streams.insert(Identity::of(metadata), self.lists) {
            // `/dev/null` is empty however often it is read.
            Some(list) if list != self.lists && !metadata.file_type().is_char_device() => {
                let message = format!(
                    "cannot read {name} for two operands: it can be read only once; save it to a file"
                );
                Err(Error::new(ErrorKind::Invalid, message).in_file(name.path()))
            }
            earlier => Ok(earlier.is_none()),
        }
    }

    fn add_path(&mut self, path: PathBuf) -> Result<()> {
        let name = InputName::Path(path.clone());
        let metadata = fs::metadata(&path).map_err(|cause| name.unreadable(cause))?;
        if metadata.is_dir() && !self.takes_directories {
            Err(name.unreadable(io::ErrorKind::IsADirectory.into()))
        } else if metadata.is_dir() {
            let (mut lister, outputs) = (take(&mut self.lister), self.outputs);
            let paths = lister.list(&path, |path| self.charge_for(path))?;
            (self.lister, self.is_under_directory) = (lister, true);
            let outcome = paths.into_iter().try_for_each(|file| {
                let (first, length) = (
                    self.sources.len(),
                    file.strip_prefix(&path).map_or(0, |it| it.as_os_str().len()),
                );
                self.open_file(file, &outputs)?;
                self.sources[first..].iter_mut().for_each(|it| it.relative_length = length as u16);
                Ok(())
            });
            self.is_under_directory = false;
            outcome
        } else if metadata.is_file() {
            self.charge_for(&path)?;
            self.lister.note_file(&path);
            self.open_file(path, &[])
        } else if self.is_new_stream(&name, &metadata)? {
            self.charge_for(&path)?;
            if !metadata.file_type().is_char_device() {
                self.note_pipe();
            }
            self.add_stream(name, None)
        } else {
            Ok(())
        }
    }

    fn charge_for(&mut self, path: &Path) -> Result<()> {
        self.charge(SOURCE_MEMORY + path.as_os_str().len())
    }

    fn charge(&mut self, bytes: usize) -> Result<()> {
        self.memory += bytes;
        let available = self.context.budget.available();
        if self.memory > available - available / PARTS_PER_REST {
            let message = "cannot list this many input files under the memory cap; raise --memory";
            return Err(Error::new(ErrorKind::Memory, naming_flags(message)));
        }
        Ok(())
    }

    fn open_file(&mut self, path: PathBuf, unless: &[Option<Identity>]) -> Result<()> {
        let opened = File::open(&path).and_then(|file| Ok((file.metadata()?, file)));
        let name = InputName::Path(path);
        let (metadata, file) = opened.map_err(|cause| name.unreadable(cause))?;
        if unless.contains(&Some(Identity::of(&metadata))) {
            return Ok(());
        }
        self.add_file(name, file, &metadata, 0)
    }

    fn add_stdin(&mut self) -> Result<()> {
        let unreadable = |cause| InputName::Stdin.unreadable(cause);
        let file = File::duplicate(io::stdin()).map_err(unreadable)?;
        let metadata = file.metadata().map_err(unreadable)?;
        if !self.is_new_stream(&InputName::Stdin, &metadata)? {
            Ok(())
        } else if metadata.is_file() {
            let start = file.seek(SeekFrom::Current(0)).map_err(unreadable)?;
            self.add_file(InputName::Stdin, file, &metadata, start)
        } else {
            file.deepen_pipe();
            if !metadata.file_type().is_char_device() {
                self.note_pipe();
            }
            self.add_stream(InputName::Stdin, Some(Box::new(file)))
        }
    }

    fn add_file(
        &mut self,
        name: InputName,
        file: File,
        metadata: &Metadata,
        start: u64,
    ) -> Result<()> {
        let end = metadata.len().max(start);
        let mut margins = Vec::new();
        // Files under /proc and /sys claim a length that is not theirs.
        let probe = match end - start {
            0 => file.read_exact_at(&mut [0], end),
            _ => stamp::margins(&file, end).map(|read| margins = read),
        };
        let ends_as_claimed = match probe {
            Ok(()) => end > start,
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => end == start,
            Err(cause) if cause.kind() == io::ErrorKind::NotSeekable => false,
            Err(cause) if cause.kind() == io::ErrorKind::InvalidInput => false,
            Err(cause) => return Err(name.unreadable(cause)),
        };
        let keep_open =
            matches!(name, InputName::Stdin) || self.open_files < self.context.open_file_limit;
        self.open_files += usize::from(keep_open);
        if !ends_as_claimed {
            return self.add_stream(name, keep_open.then(|| Box::new(file) as _));
        }
        let head = &mut [0; HEAD_LENGTH][..(end - start).min(HEAD_LENGTH as u64) as usize];
        match start {
            0 => head.copy_from_slice(&margins[..head.len()]),
            _ => file.read_exact_at(head, start).map_err(|cause| name.unreadable(cause))?,
        }
        // The offset moves to the end, so that a process that shares standard input finds it used up, as is usual.
        file.seek(SeekFrom::Start(end)).map_err(|cause| name.unreadable(cause))?;
        let (stamp, identity) = (Stamp::new(metadata, &margins), Identity::of(metadata));
        let bytes = Arc::new(RegularFile { stamp, identity, handle: keep_open.then_some(file) });
        let mut file = SeekableFile::new(bytes, start..end, head);
        // A tally is also recognised by its end, so that a tally with an overwritten start is not counted as text.
        file.resembles_a_tally |= head.len() >= END_MARK.len()
            && margins.ends_with(&END_MARK)
            && self.container(file.form).is_none();
        if end > start
            && self.outputs.contains(&Some(identity))
            && !(self.detects.tallies && file.resembles_a_tally)
        {
            self.context.notifier.replaced_input.get_or_init(|| name.to_string());
        }
        self.add_seekable(name, file, self.detects)?;
        if self.context.checkpoint.is_some() {
            let stamp = checkpoint_stamp(metadata, start, self.context.tuning.stamps_times);
            let globs = self.lister.choice.globs.join("\0");
            // Which members of an archive are read depends on the patterns too.
            let of_members = stamp ^ rapidhash::v3::rapidhash_v3(globs.as_bytes());
            let has_members = |it: &Source| it.info.name.nesting() > 0 || it.members().is_some();
            let added = self.sources[self.stamps.len()..].iter();
            self.stamps
                .extend(added.map(|source| if has_members(source) { of_members } else { stamp }));
        }
        Ok(())
    }

    /// Adds bytes that can be read at any offset, wherever they come from.
    fn add_seekable(
        &mut self,
        name: InputName,
        file: SeekableFile,
        mut detects: Detection,
    ) -> Result<()> {
        if detects.tallies && file.resembles_a_tally {
            let tally = file.into_tally(&name)?;
            self.charge(tally_memory(&tally))?;
            self.sources.push(Source::new(name, SourceKind::Tally(tally), detects));
            return Ok(());
        }
        let Some(file) = self.add_container(&name, file, &mut detects)? else { return Ok(()) };
        if matches!(file.form, TextEncoding::Utf16)
            || !matches!(file.compression, Compression::Plain)
        {
            self.charge(size_of::<EncodedFile>() + HEAP_SLACK)?;
        }
        self.sources.push(Source::new(name, SourceKind::File(file), detects));
        Ok(())
    }

    fn add_stream(&mut self, name: InputName, reader: Option<ByteStream>) -> Result<()> {
        if self.context.checkpoint.is_some() {
            let message = format!(
                "cannot keep a checkpoint of {name}: it is not a regular file, so it cannot be read again; \
                save it to one, or leave out --checkpoint"
            );
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        self.charge(size_of::<CopiedStream>() + size_of::<CheckedSpill>() + 3 * HEAP_SLACK)?;
        let compression =
            if self.detects.compression { Compression::Unknown } else { Compression::Plain };
        let (copy, rest) =
            (Arc::new(CheckedSpill::new(&self.context.temp)), Stream::new(reader, compression));
        let body = SourceKind::Stream(Box::new(CopiedStream { copy, rest: Mutex::new(rest) }));
        self.sources.push(Source::new(name, body, self.detects));
        Ok(())
    }
}

/// Returns the hash by which a checkpoint recognises a file.
/// With `has_times`, any write to the file changes the hash, because no program can set the file's ctime back.
fn checkpoint_stamp(file: &Metadata, start: u64, has_times: bool) -> u64 {
    let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
    let history = times.map(i64::cast_unsigned).into_iter().chain([file.ino()]);
    let facts = [file.len(), start].into_iter().chain(history.filter(|_| has_times));
    rapidhash::v3::rapidhash_v3(&Vec::from_iter(facts.flat_map(u64::to_le_bytes)))
}

fn tally_memory(tally: &TallyFile) -> usize {
    let options = tally.options.iter().map(|option| 2 * size_of::<String>() + option.len());
    4 * size_of::<TallyFile>() + 2 * tally.name().len() + options.sum::<usize>()
}
