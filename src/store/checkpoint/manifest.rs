//! The manifest of a checkpoint, and its encoding. `docs/checkpoint-format.md` has the layout.

use serde::{Deserialize, Serialize};

use crate::store::spill::Snapshot;
use crate::store::temp::{FileSpan, TempSpace};

const MARK: &[u8] = b"linemill checkpoint\n";
const VERSION: u32 = 2;

/// All that a checkpoint records. `S` refers to bytes of the run files: a [`Snapshot`] in memory, and spans on disk.
#[derive(Default, Serialize, Deserialize)]
pub struct Manifest<S> {
    /// The boot id of the system that wrote the manifest.
    pub boot: Option<String>,
    pub seed: u64,
    pub overhead: usize,
    pub files: usize,
    pub options: Vec<String>,
    /// A hash of each input file's length, times and inode, which shows whether the file has changed.
    pub stamps: Vec<u64>,
    pub skip_log: Vec<u8>,
    pub passes: Vec<SavedPass<S>>,
}

/// A pass over the input, as far as it has come.
#[derive(Clone, Serialize, Deserialize)]
pub struct SavedPass<S = Snapshot> {
    /// A description of what the pass builds. Only a pass with the same label can resume from this one.
    pub label: String,
    /// The encoded record of how far the pass has read each input.
    pub bookmark: Vec<u8>,
    pub records: u64,
    pub longest_record: usize,
    pub run_sets: Vec<S>,
    /// A copy of a sieve, with its checksum.
    pub image: Option<SavedImage<S>>,
}

/// Why a manifest cannot be decoded.
pub enum Flaw {
    Damaged,
    TooNew(u32),
}

impl<S> Manifest<S> {
    /// Returns every run set and image that the manifest lists.
    pub fn stored(&self) -> impl Iterator<Item = &S> {
        let passes = self.passes.iter();
        passes.flat_map(|pass| {
            pass.run_sets.iter().chain(pass.image.iter().map(|image| &image.words))
        })
    }
}

impl Manifest<Snapshot> {
    pub fn encode(&self) -> Vec<u8> {
        let head = [MARK, &VERSION.to_le_bytes()].concat();
        let mut bytes = postcard::to_extend(self, head).expect("a vector takes every write");
        bytes.extend(crc32c::crc32c(&bytes).to_le_bytes());
        bytes
    }
}

impl Manifest<Vec<FileSpan>> {
    pub fn decode(bytes: &[u8]) -> Result<Self, Flaw> {
        let (bytes, sum) = bytes.split_last_chunk().ok_or(Flaw::Damaged)?;
        let is_sound = *sum == crc32c::crc32c(bytes).to_le_bytes();
        match bytes.strip_prefix(MARK).filter(|_| is_sound).and_then(<[u8]>::split_first_chunk) {
            Some((&version, body)) => match u32::from_le_bytes(version) {
                1 => postcard::from_bytes(body).map(Self::migrate).map_err(|_| Flaw::Damaged),
                VERSION => postcard::from_bytes(body).map_err(|_| Flaw::Damaged),
                version => Err(Flaw::TooNew(version)),
            },
            None => Err(Flaw::Damaged),
        }
    }

    /// Upgrades from format 1, which differs only in that its skip log did not start with a format number.
    fn migrate(mut self) -> Self {
        if !self.skip_log.is_empty() {
            self.skip_log.insert(0, 1);
        }
        self
    }

    /// Whether run files of these `lengths` hold all that the manifest lists.
    pub fn fits(&self, lengths: &[u64]) -> bool {
        let is_there = |span: &FileSpan| {
            let room = lengths.get(span.file).and_then(|length| length.checked_sub(span.start));
            (1..=room.unwrap_or(0)).contains(&span.length)
        };
        self.stored().flatten().all(is_there)
    }

    pub fn adopt(self, space: &TempSpace) -> Manifest<Snapshot> {
        let adopt = |spans: Vec<FileSpan>| Snapshot::adopt(space, &spans);
        let adopt_pass =
            |SavedPass { label, bookmark, records, longest_record, run_sets, image }| SavedPass {
                label,
                bookmark,
                records,
                longest_record,
                run_sets: Vec::into_iter(run_sets).map(adopt).collect(),
                image: Option::map(image, |SavedImage { words, checksum }| SavedImage {
                    words: adopt(words),
                    checksum,
                }),
            };
        let Self { boot, seed, overhead, files, options, stamps, skip_log, passes } = self;
        let passes = passes.into_iter().map(adopt_pass).collect();
        Manifest { boot, seed, overhead, files, options, stamps, skip_log, passes }
    }
}

/// The words of a sieve or bitmap that a pass has saved, and their CRC-32C.
#[derive(Clone, Serialize, Deserialize)]
pub struct SavedImage<S = Snapshot> {
    pub words: S,
    pub checksum: u32,
}
