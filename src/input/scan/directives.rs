//! Tells each block which `#Fields:` line is in force at its start, in logs that have [directives](Framing::has_directives).
//!
//! Blocks enter their lines in the order of the input. A later pass may start anywhere, so every change is kept.

use std::collections::BTreeMap;
use std::ops::Range;

use memchr::memmem;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::error::{ErrorKind, Result};
use crate::format::{FIELDS_DIRECTIVE, Framing};
use crate::input::name::InputName;
use crate::sys::KIB;
use crate::sys::memory::budget::Lease;

/// How often the fields may change within the files of a job.
const MOST_CHANGES: usize = 2000;
/// The bytes that the different lines may take together.
const MOST_BYTES: usize = 64 * KIB;
/// The bytes that one change takes in a half-empty tree.
const CHANGE_MEMORY: usize = 64;

pub struct Directives {
    framing: Framing,
    sources: usize,
    index: Mutex<DirectiveIndex>,
    _lease: Lease,
}

/// A checkpoint stores these fields in this order.
#[derive(Default, Serialize, Deserialize)]
struct DirectiveIndex {
    lines: Vec<Vec<u8>>,
    /// For each source and offset at which the fields change, the index of the new line.
    changes: BTreeMap<(usize, u64), usize>,
}

/// A part of the text of one source.
#[derive(Clone, Copy)]
pub struct SourceText<'a> {
    pub source: usize,
    pub name: &'a InputName,
    /// The number of bytes of the source before `text`.
    pub before: u64,
    pub text: &'a [u8],
}

impl Directives {
    /// Returns `None` unless `framing` has directives.
    pub fn new(context: &Context, framing: Framing, sources: usize) -> Result<Option<Self>> {
        let memory = (sources + MOST_CHANGES) * CHANGE_MEMORY + 2 * MOST_BYTES;
        let lease = framing.has_directives.then(|| context.budget.lease(memory)).transpose()?;
        Ok(lease.map(|_lease| Self { framing, sources, index: Mutex::default(), _lease }))
    }

    /// Returns where the lines that name fields lie in `text`, which starts with a line.
    pub fn find<'a>(&self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + use<'a> {
        let framing = self.framing;
        memmem::find_iter(text, FIELDS_DIRECTIVE).filter_map(move |start| {
            let before = &text[..framing.before_lead(&text[..start])];
            let length = || framing.first_end(&text[start..]).unwrap_or(text.len() - start);
            before
                .last()
                .is_none_or(|&last| last == framing.terminator)
                .then(|| start..start + length())
        })
    }

    /// Enters the lines of `block` from the offset `first` on. Sets `in_force` to the line before the block, or to nothing.
    pub fn enter(
        &self,
        block: SourceText,
        first: Option<usize>,
        in_force: &mut Vec<u8>,
    ) -> Result<()> {
        let (DirectiveIndex { lines, changes }, SourceText { source, before, .. }) =
            (&mut *self.index.lock(), block);
        let mut latest =
            changes.range((source, 0)..(source, before)).next_back().map(|(_, &line)| line);
        in_force.clear();
        in_force.extend(latest.and_then(|line| lines.get(line)).into_iter().flatten());
        let Some(first) = first else { return Ok(()) };
        for place in self.find(&block.text[first..]) {
            let (offset, line) =
                (before + (first + place.start) as u64, &block.text[first..][place]);
            let index = lines.iter().position(|known| known == line).unwrap_or(lines.len());
            let bytes = || lines.iter().map(Vec::len).sum::<usize>() + line.len();
            if (index == lines.len() && bytes() > MOST_BYTES)
                || changes.len() > self.sources + MOST_CHANGES
            {
                let limits = "the #Fields: lines change over 2,000 times or take over 64 KiB; read the logs in several jobs";
                return Err(block.name.refuse(ErrorKind::Invalid, limits));
            }
            lines.extend((index == lines.len()).then(|| line.into()));
            if latest.replace(index) != Some(index) {
                changes.insert((source, offset), index);
            }
        }
        Ok(())
    }

    /// Appends what is known to the bytes of a bookmark.
    pub fn encode(&self, bookmark: Vec<u8>) -> Vec<u8> {
        postcard::to_extend(&*self.index.lock(), bookmark).expect("a vector takes every write")
    }

    pub fn resume(&self, encoded: &[u8]) -> Option<()> {
        postcard::from_bytes(encoded).ok().map(|index| *self.index.lock() = index)
    }
}
