//! An open tally: its header and footer are checked, and nothing else has been read.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::block::LARGEST_BLOCK;
use super::frame::{
    END_MARK, FINE_VERSION, FIXED_HEADER, LATEST_VERSION, LONGEST_OPTIONS, OPTIONS_OFFSET,
    START_MARK, TallyFooter, TallyStats, VERSION_OFFSET, decode_options,
};
use super::{COUNT_LIMIT, SUM_OPTION};
use crate::error::{Error, ErrorKind, Result};
use crate::run::bytes::is_sealed;
use crate::run::index::{Fence, FenceStore, Index};
use crate::sys::KIB;

/// The number of bytes at the end of a file that are searched for a misplaced footer, to explain the damage.
const SEARCHED_TAIL: u64 = 4 * KIB as u64;

pub struct TallyFile {
    bytes: Arc<Bytes>,
    pub version: u32,
    /// The options that made the tally's keys, as on a command line.
    pub options: Vec<String>,
    pub(super) has_sums: bool,
    pub(super) footer: TallyFooter,
    pub(super) blocks_start: u64,
    pub(super) index: Index,
}

type ReadFunction = Box<dyn Fn(&mut [u8], u64) -> Result<()> + Send + Sync>;

struct Bytes {
    name: String,
    path: Option<PathBuf>,
    length: u64,
    read_at: ReadFunction,
}

impl TallyFile {
    /// Opens a tally of `length` bytes. `read_at` fills a buffer from an offset below `length`; `name` is for messages.
    pub fn open(
        name: impl Display,
        path: Option<&Path>,
        length: u64,
        read_at: impl Fn(&mut [u8], u64) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Arc<Self>> {
        let bytes = Arc::new(Bytes {
            name: name.to_string(),
            path: path.map(Path::to_owned),
            length,
            read_at: Box::new(read_at),
        });
        let (version, blocks_start) = bytes.check_header()?;
        let footer = bytes.footer(blocks_start)?;
        let record = bytes.read(OPTIONS_OFFSET, blocks_start - OPTIONS_OFFSET)?;
        let options = decode_options(&record).ok_or_else(|| bytes.damaged(OPTIONS_OFFSET))?;

        let (footer_start, TallyStats { records, distinct, .. }) =
            (length - TallyFooter::SIZE as u64, footer.summary);
        let index_start =
            footer_start.saturating_sub(footer.fences.saturating_mul(Fence::SIZE as u64));
        let is_possible = index_start >= blocks_start
            && (footer.fences == 0) == (index_start == blocks_start)
            && (footer.fences == 0) == (distinct == 0)
            && footer.largest_block as usize <= LARGEST_BLOCK
            && records.max(footer.span) < COUNT_LIMIT;
        if !is_possible {
            return Err(bytes.damaged(footer_start));
        }
        let index = Index { store: bytes.clone(), start: index_start, fences: footer.fences };
        let has_sums = options.iter().any(|option| option.starts_with(SUM_OPTION));
        Ok(Arc::new(Self { bytes, version, options, has_sums, footer, blocks_start, index }))
    }

    pub fn name(&self) -> &str {
        &self.bytes.name
    }

    pub fn length(&self) -> u64 {
        self.bytes.length
    }

    pub fn may_have_fine_sums(&self) -> bool {
        self.version >= FINE_VERSION
    }

    pub fn summary(&self) -> TallyStats {
        self.footer.summary
    }

    /// Returns the exclusive upper bound on the first positions of the keys.
    pub fn span(&self) -> u64 {
        self.footer.span
    }

    pub fn path(&self) -> Option<&Path> {
        self.bytes.path.as_deref()
    }

    /// Returns the error for a tally that uses `feature`, which this version does not know.
    pub fn too_new(&self, feature: impl Display) -> Error {
        self.bytes.too_new(feature)
    }
}

impl Bytes {
    fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        (self.read_at)(&mut bytes, offset).map(|()| bytes)
    }

    /// Returns the format version, and where the header claims to end.
    fn check_header(&self) -> Result<(u32, u64)> {
        let header = self.read(0, self.length.min(FIXED_HEADER as u64))?;
        if header.iter().zip(START_MARK).any(|(&byte, expected)| byte != expected) {
            return Err(self.damaged(0));
        }
        let number = |offset: usize| match header.get(offset..).and_then(<[u8]>::first_chunk) {
            Some(bytes) => Ok(u32::from_le_bytes(*bytes)),
            None => Err(self.cut_short()),
        };
        let version = number(OPTIONS_OFFSET as usize - 4)?;
        if version == 0 || !is_sealed(&header[VERSION_OFFSET as usize..][..8], VERSION_OFFSET) {
            return Err(self.refuse("is damaged where its format version stands"));
        }
        if version > LATEST_VERSION {
            return Err(self.too_new(format_args!("format {version}")));
        }
        match number(FIXED_HEADER - 4)? as usize {
            length @ ..=LONGEST_OPTIONS => Ok((version, (FIXED_HEADER + length) as u64)),
            _ => Err(self.damaged(OPTIONS_OFFSET)),
        }
    }

    fn footer(&self, blocks_start: u64) -> Result<TallyFooter> {
        let tail_start = self.length.saturating_sub(SEARCHED_TAIL);
        let tail = self.read(tail_start, self.length - tail_start)?;
        let ending_at = |end: usize| {
            let start = end.checked_sub(TallyFooter::SIZE)?;
            TallyFooter::decode(&tail[start..], tail_start + start as u64)
        };
        let footer_start = self.length.saturating_sub(TallyFooter::SIZE as u64);
        match (ending_at(tail.len()), tail.ends_with(&END_MARK)) {
            (Some(_), true) if footer_start < blocks_start => Err(self.damaged(OPTIONS_OFFSET)),
            (Some(footer), true) => Ok(footer),
            (Some(_), false) | (None, true) => Err(self.damaged(footer_start)),
            (None, false)
                if (0..tail.len())
                    .any(|end| ending_at(end).is_some() && tail[..end].ends_with(&END_MARK)) =>
            {
                Err(self.refuse("is damaged: bytes were added after its end"))
            }
            (None, false) => Err(self.cut_short()),
        }
    }

    fn cut_short(&self) -> Error {
        self.refuse(format_args!("is cut short: its end is missing after {} bytes", self.length))
    }

    fn refuse(&self, fault: impl Display) -> Error {
        let name = &self.name;
        let message =
            format!("cannot read {name}: the tally {fault}; restore it, or count its text again");
        Error::new(ErrorKind::Corrupt, message).in_file(self.path.as_deref())
    }

    fn too_new(&self, feature: impl Display) -> Error {
        let name = &self.name;
        let message = format!(
            "cannot read {name}: the tally comes from a later version and uses {feature}; upgrade linemill"
        );
        Error::new(ErrorKind::Invalid, message).in_file(self.path.as_deref())
    }
}

impl FenceStore for Bytes {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        if offset.saturating_add(buffer.len() as u64) > self.length {
            return Err(self.damaged(offset));
        }
        (self.read_at)(buffer, offset)
    }

    fn damaged(&self, offset: u64) -> Error {
        self.refuse(format_args!("is damaged in the part that starts at byte {offset}"))
    }
}
