//! Splits: the parts of files that cluster tasks read, as one machine describes them to another.

use std::ffi::OsString;
use std::io;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::list::Sources;
use super::spec::Input;
use super::stamp;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::input::header::Header;
use crate::input::header::skipped::SkippedText;
use crate::input::name::InputName;
use crate::input::read::read_error;
use crate::input::scan::BlockScan;
use crate::input::source::stream::StreamSource;
use crate::input::source::{Source, SourceKind};
use crate::sys::fs::File;

/// The part of a file that one cluster task reads.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileSplit {
    /// The index of the split's source among those of the job.
    pub file: usize,
    path: OsString,
    length: u64,
    fingerprint: u32,
    /// The provisional positions of the whole file.
    positions: Range<u64>,
    /// The range of offsets within which the split's records start.
    starts: Range<u64>,
    /// The approximate length of the text in bytes, if the file can be read only as a whole.
    whole_volume: Option<u64>,
    /// The index of the split among the parts of its file, if that is Parquet.
    part: Option<usize>,
}

impl FileSplit {
    /// Estimates the number of bytes of text in the split.
    pub fn volume(&self) -> u64 {
        self.whole_volume.unwrap_or(self.starts.end - self.starts.start)
    }

    /// Removes and returns the first `bytes` of the split, if the split can be cut and is longer than that.
    pub fn take_start(&mut self, bytes: u64) -> Option<Self> {
        let cut = self.starts.start.saturating_add(bytes);
        (self.whole_volume.is_none() && cut < self.starts.end).then(|| Self {
            starts: std::mem::replace(&mut self.starts.start, cut)..cut,
            ..self.clone()
        })
    }

    pub fn into_whole_file(self) -> Self {
        Self { starts: 0..self.length, ..self }
    }

    fn name(&self) -> InputName {
        InputName::Path(self.path.clone().into())
    }

    fn differs(&self) -> Error {
        let message = format!(
            "cannot read {}: it is not the file that the job began with; \
            see that nothing rewrites it, and that every machine has the same one",
            self.name()
        );
        Error::new(ErrorKind::Changed, message)
    }

    fn check(&self) -> Result<()> {
        let remedy = "every machine of the job must see it at that path";
        match fingerprint(self.path.as_ref(), self.length) {
            Ok(fingerprint) if fingerprint == self.fingerprint => Ok(()),
            Err(cause) if cause.kind() != io::ErrorKind::UnexpectedEof => {
                Err(Error::io_with_remedy(format_args!("read {}", self.name()), cause, remedy))
            }
            _ => Err(self.differs()),
        }
    }
}

/// Returns a checksum of both ends of a file. Times and inodes are left out, since they differ between copies.
fn fingerprint(path: &Path, length: u64) -> io::Result<u32> {
    stamp::margins(&File::open(path)?, length).map(|margins| crc32c::crc32c(&margins))
}

impl Sources {
    /// Fails if a source is a pipe or a device, or has no path, because other machines could not read it. Archives and
    /// copies are refused too, since each task would have to list or make them again.
    pub fn refuse_streams(&self) -> Result<()> {
        let is_held =
            |it: &&Source| it.info.name.nesting() > 0 || it.members().is_some() || it.is_copied;
        if let Some(source) = self.sources.iter().find(is_held) {
            let message = format!(
                "cannot share out {}: a cluster reads no archive, and no Parquet within another compression; unpack it",
                source.info.name
            );
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let is_local =
            |it: &&Source| it.copy().is_some() || !matches!(it.info.name, InputName::Path(_));
        let Some(source) = self.sources.iter().find(is_local) else { return Ok(()) };
        let remedy = "save it to one that every machine sees";
        let message =
            format!("cannot share out {}: it is not a regular file; {remedy}", source.info.name);
        Err(Error::new(ErrorKind::Invalid, message))
    }

    /// Opens the files of `splits`, each held to the length that it had when the job began.
    pub fn of_splits(context: &Context, splits: &[FileSplit], decompresses: bool) -> Result<Self> {
        let input = |split: &FileSplit| {
            split.check().map(|()| Input::path(&split.path).decompress(decompresses))
        };
        let is_same_file =
            |a: &FileSplit, b: &FileSplit| a.part.zip(b.part).is_some_and(|(a, b)| a + 1 == b);
        let files = || splits.chunk_by(is_same_file);
        let mut list = Self::open(context, files().map(|parts| input(&parts[0])))?;
        let (mut files, mut wanted) = (files(), &splits[..0]);
        list.sources.retain(|source| {
            let part = source.part().map(|part| part.index);
            if part.is_none_or(|index| index == 0) {
                wanted = files.next().unwrap_or_default();
            }
            wanted.iter().any(|split| split.part == part)
        });
        if let Some(split) = splits.get(list.sources.len()) {
            return Err(split.differs());
        }
        list.sources.iter_mut().zip(0..).for_each(|(source, index)| source.info.index = index);
        for (source, split) in list.sources.iter_mut().zip(splits) {
            match &mut source.body {
                SourceKind::File(file) => file.text.end = split.length,
                SourceKind::Tally(tally) if tally.length() == split.length => {}
                SourceKind::Encoded(_, file) if split.part.is_some() => file
                    .part_mut()
                    .into_iter()
                    .for_each(|part| part.is_always_read &= split.file == 0),
                _ => return Err(split.differs()),
            }
        }
        Ok(list)
    }
}

/// Returns one split for each source of `scan`, which covers the whole source.
pub fn whole_splits(scan: &BlockScan) -> Result<Vec<FileSplit>> {
    let split = |(file, source): (usize, &Source)| {
        let (name, stored) = (&source.info.name, source.stored());
        let (path, starts, whole_volume) = match (name, &source.body) {
            (InputName::Path(path), SourceKind::File(_)) => {
                // What a byte of such a file means may depend on any byte before it.
                let is_whole = scan.framing.quoting().is_some() || scan.framing.has_directives;
                let volume = is_whole.then(|| stored.end - stored.start);
                (path, stored, volume)
            }
            (InputName::Path(path), SourceKind::Encoded(whole, file)) => {
                (path, 0..whole.text.end, Some(file.about_left()))
            }
            (InputName::Path(path), SourceKind::Tally(tally)) => {
                (path, 0..tally.length(), Some(tally.summary().key_bytes))
            }
            _ => unreachable!("streams are refused first"),
        };
        let length = starts.end;
        let fingerprint = fingerprint(path, length).map_err(|it| read_error(name, it))?;
        let (path, positions) = (path.into(), source.positions.clone());
        Ok(FileSplit {
            file,
            path,
            length,
            fingerprint,
            positions,
            starts,
            whole_volume,
            part: source.part().map(|it| it.index),
        })
    };
    scan.sources.iter().enumerate().map(split).collect()
}

/// Narrows each source that [`Sources::of_splits`] has opened to the records of its split.
pub fn narrow_to_splits(scan: &mut BlockScan, splits: &[FileSplit]) -> Result<()> {
    for (source, split) in scan.sources.iter_mut().zip(splits) {
        source.positions = split.positions.clone();
        let SourceKind::File(file) = &mut source.body else { continue };
        let (name, whole, handle) =
            (&source.info.name, file.text.clone(), file.open(&source.info.name)?);
        let stretch = |text| SkippedText { file: handle.clone(), text, framing: scan.framing };
        let Range { start, end } = split.starts;
        let first = match start > whole.start {
            true => stretch(start - 1..end - 1).first_end(name)?.map(|at| at + 1),
            false => Some(whole.start),
        };
        file.text = match first {
            None => start..start,
            Some(first) if end >= whole.end => first..whole.end,
            Some(first) => {
                // The pass refuses a longer record when it gets there.
                let limit = whole.end.min(end + scan.context.record_limit as u64);
                first..stretch(end - 1..limit).first_end(name)?.map_or(whole.end, |at| at + 1)
            }
        };
        if file.text.start > whole.start {
            source.positions.start += file.text.start - whole.start;
            let skipped = Some(Box::new(stretch(whole.start..file.text.start)));
            source.info.header =
                Header { skipped, ..source.info.header.take().unwrap_or_default() }.into();
        }
    }
    Ok(())
}
