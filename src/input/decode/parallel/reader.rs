//! Reads the text of a file's segments in order.
//!
//! If a segment cannot go on, a single decoder starts over and skips the text that has been read. So it is always that
//! decoder that decides whether the file is sound, and words the error.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::helpers::Helpers;
use super::index::{GzipIndex, GzipIndexWriter, IndexSegmenter, TextSoFar};
use super::packed::PackedFile;
use super::queue::{HeadPart, SegmentQueue};
use super::segment::SegmentText;
use crate::input::decode::decoder::DecoderPriority;
use crate::input::decode::inflate::crc32;
use crate::sys::KIB;

const SKIP_SIZE: usize = 32 * KIB;

pub struct ParallelDecoder {
    file: Arc<PackedFile>,
    queue: Arc<SegmentQueue>,
    part: Option<HeadPart>,
    /// The head's priority, which is [`DecoderPriority::Alone`] once a single decoder has started over.
    pub(super) priority: DecoderPriority,
    keeps_members_whole: bool,
    text: TextSoFar,
    /// Whether `text` has a checksum.
    is_summed: bool,
    index: Option<GzipIndexWriter>,
    /// The offset in the file up to which `progress` has been told.
    reported: u64,
    progress: Arc<AtomicU64>,
    has_failed: bool,
}

impl ParallelDecoder {
    /// Decodes `file`, and adds the bytes that it has passed to `progress`. It uses `index` or else fills it.
    pub fn new(
        file: Arc<PackedFile>,
        helpers: &Helpers,
        index: Option<GzipIndex>,
        progress: Arc<AtomicU64>,
    ) -> Self {
        let (segmenter, index) = match index {
            Some(index) if index.get().is_some() => {
                (Box::new(IndexSegmenter::new(file.clone(), index)) as _, None)
            }
            index => (
                helpers.segmenter(file.clone()),
                index.map(|it| GzipIndexWriter::new(&file.origin.context, it)),
            ),
        };
        let keeps_members_whole = segmenter.keeps_members_whole();
        Self {
            queue: helpers.open(segmenter),
            part: None,
            priority: DecoderPriority::Head,
            keeps_members_whole,
            text: TextSoFar::default(),
            is_summed: !keeps_members_whole || index.is_some(),
            index,
            reported: file.range.start,
            progress,
            has_failed: false,
            file,
        }
    }

    fn read_segments(&mut self, text: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.part.take() {
                None => match self.queue.take()? {
                    None => return self.finish().map(|()| 0),
                    part => self.part = part,
                },
                Some(HeadPart::Chunk(mut chunk)) => match chunk.read(text) {
                    0 => self.queue.pool.put_back(chunk),
                    read => {
                        self.part = Some(HeadPart::Chunk(chunk));
                        self.text = self.extend(self.text, &text[..read]);
                        return Ok(read);
                    }
                },
                Some(HeadPart::Rest(mut rest)) => match rest.read(text, self.priority)? {
                    0 => self.part = Some(HeadPart::End(rest.offset())),
                    read => {
                        self.text = self.extend(self.text, &text[..read]);
                        self.note_place(&mut *rest);
                        self.part = Some(HeadPart::Rest(rest));
                        return Ok(read);
                    }
                },
                Some(HeadPart::End(end)) => {
                    if self.queue.checksum().is_some_and(|expected| expected != self.text.checksum)
                    {
                        return Err(io::ErrorKind::InvalidData.into());
                    }
                    self.index =
                        self.index.take().and_then(|index| index.add(self.text, end, None));
                    self.report(end);
                    self.queue.advance(
                        end,
                        self.text.length as f64 / (end - self.file.range.start) as f64,
                    );
                }
            }
        }
    }

    fn extend(&self, TextSoFar { length, checksum }: TextSoFar, more: &[u8]) -> TextSoFar {
        let checksum = if self.is_summed { crc32(checksum, more) } else { 0 };
        TextSoFar { length: length + more.len() as u64, checksum }
    }

    fn note_place(&mut self, head: &mut dyn SegmentText) {
        self.report(head.offset());
        if self.index.as_ref().is_some_and(|index| index.is_due(self.text))
            && let point @ Some(_) = head.access_point()
        {
            self.index =
                self.index.take().and_then(|index| index.add(self.text, head.offset(), point));
        }
    }

    fn report(&mut self, offset: u64) {
        let offset = offset.clamp(self.reported, self.file.range.end);
        self.progress.fetch_add(offset - std::mem::replace(&mut self.reported, offset), Relaxed);
    }

    fn finish(&mut self) -> io::Result<()> {
        self.report(self.file.range.end);
        // A helper may have read the last byte before the reader got to the bytes before it.
        self.file.bytes.check_unchanged()?;
        if let Some(index) = self.index.take() {
            index.finish();
        }
        Ok(())
    }

    fn start_over(&mut self) -> io::Result<()> {
        (self.priority, self.index) = (DecoderPriority::Alone, None);
        self.queue.close();
        self.queue.pool.shrink();
        let mut whole = self.file.text_from(self.file.range.start);
        let (mut skipped, mut scratch) = (TextSoFar::default(), vec![0; SKIP_SIZE]);
        whole.left = self.text.length;
        while let read @ 1.. = whole.read(&mut scratch, self.priority)? {
            skipped = self.extend(skipped, &scratch[..read]);
        }
        if skipped != self.text {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        whole.left = u64::MAX;
        self.part = Some(HeadPart::Rest(Box::new(whole)));
        Ok(())
    }
}

impl Read for ParallelDecoder {
    fn read(&mut self, text: &mut [u8]) -> io::Result<usize> {
        if self.has_failed {
            return Err(io::ErrorKind::InvalidData.into());
        } else if text.is_empty() {
            return Ok(0);
        }
        let outcome = self.read_segments(text).or_else(|cause| {
            let is_final = self.keeps_members_whole && cause.kind() != io::ErrorKind::WouldBlock;
            if is_final || self.priority == DecoderPriority::Alone {
                return Err(cause);
            }
            self.start_over()?;
            self.read_segments(text)
        });
        outcome.inspect_err(|_| self.has_failed = true)
    }
}

impl Drop for ParallelDecoder {
    fn drop(&mut self) {
        self.queue.close();
    }
}
