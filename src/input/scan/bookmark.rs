//! How far a pass has come, when it is made in rounds.

use serde::{Deserialize, Serialize};

use super::pass::PassOutcome;
use crate::error::Result;
use crate::input::layout::InputLayout;
use crate::input::source::stream::Stream;
use crate::input::source::{Source, SourceKind};

/// How far the rounds have come in one source.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct SourceBookmark {
    /// The offset, in the file or in its decoded text, that the next round starts at. Earlier records have been read.
    pub next: u64,
    /// The number of bytes of text in the records that have been read.
    pub seen: u64,
    pub has_ended: bool,
    /// The digest of the records that have been read. It is `None` if another process read some of them.
    #[serde(skip)]
    pub digest: Option<u64>,
}

impl SourceBookmark {
    fn at_start(source: &Source) -> Self {
        let next = source.encoded().map_or(source.unconsumed().start, |file| file.consumed);
        Self { next, seen: 0, has_ended: false, digest: Some(0) }
    }

    fn fits(&self, source: &Source) -> bool {
        let stored = source.stored();
        match source.encoded() {
            Some(_) => self.next.max(self.seen) < source.positions.end - source.positions.start,
            None => {
                (stored.start..=stored.end).contains(&self.next)
                    && self.seen <= stored.end - stored.start + 1
            }
        }
    }
}

/// How far the rounds have come in each source.
#[derive(Default)]
pub struct Bookmark(Vec<SourceBookmark>);

impl Bookmark {
    pub fn at_start(sources: &[Source]) -> Self {
        Self(sources.iter().map(SourceBookmark::at_start).collect())
    }

    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(&self.0).expect("a vector takes every write")
    }

    /// Returns the offset in the source with this index at which the next round starts.
    pub fn next_offset(&self, source: usize) -> u64 {
        self.0[source].next
    }

    /// Moves the bookmark past a round, and returns whether that round was the last of the pass.
    pub fn advance(&mut self, sources: &mut [Source], outcomes: Vec<PassOutcome>) -> Result<bool> {
        for ((source, mark), outcome) in sources.iter().zip(&mut self.0).zip(outcomes) {
            let left = outcome.left;
            mark.seen += outcome.bytes.into_inner();
            mark.digest = mark.digest.map(|sum| sum.wrapping_add(outcome.digest.into_inner()));
            (mark.next, mark.has_ended) = match source.encoded().map(|file| file.stream.lock()) {
                Some(stream) => (mark.next.max(stream.bytes()), stream.has_ended()),
                None => (left.start.min(left.end), left.is_empty()),
            };
        }
        if !self.0.iter().all(|mark| mark.has_ended) {
            return Ok(false);
        }
        for (source, mark) in sources.iter_mut().zip(&self.0) {
            if source.digest.zip(mark.digest).is_some_and(|(earlier, digest)| earlier != digest) {
                return Err(source.info.name.changed());
            }
            (source.digest, source.bytes_seen) = (mark.digest, mark.seen);
            if let SourceKind::Encoded(_, file) = &mut source.body {
                file.rewind(0);
            }
        }
        Ok(true)
    }

    /// Moves to an encoded bookmark of the same files, so that the next round starts there. Returns the bytes after it.
    pub fn resume<'b>(
        &mut self,
        sources: &[Source],
        layout: &InputLayout,
        bookmark: &'b [u8],
    ) -> Result<&'b [u8]> {
        let fit = |marks: &Vec<SourceBookmark>| {
            marks.len() == sources.len()
                && marks.iter().zip(sources).all(|(mark, source)| mark.fits(source))
        };
        let marks = postcard::take_from_bytes(bookmark).ok().filter(|(marks, _)| fit(marks));
        let rest;
        (self.0, rest) = marks.ok_or_else(|| layout.context.run_space().damaged())?;
        for (source, mark) in sources.iter().zip(&self.0) {
            let mut done = mark.next.saturating_sub(source.unconsumed().start);
            if let Some(file) = source.encoded() {
                let mut stream = file.stream.lock();
                *stream = Stream::of_file(file.compression, mark.next);
                if mark.has_ended {
                    // The finished file is still opened, because its header may name the columns of the answer.
                    stream.open(layout, source, &mut |_| Ok(()))?;
                    stream.end_unread();
                }
                // An unfinished file is decoded again up to its bookmark, so none of it counts as progress yet.
                done = if mark.has_ended { file.size() } else { 0 };
            }
            layout.context.monitor.advance(done as usize)?;
        }
        Ok(rest)
    }
}
