//! Samples blocks for the planner, from all over the stored input and from the start of decoded files.

use std::io::{self, Read};
use std::ops::{ControlFlow, Range};

use super::BlockScan;
use super::pass::BlockOrigin;
use crate::error::Result;
use crate::format::{Block, PADDING};
use crate::input::source::stored::SeekableText;
use crate::input::source::stream::Stream;
use crate::sys::KIB;
use crate::sys::memory::pages::Pages;

/// The largest size of a chunk, which is a contiguous part of the input that a sample reads.
const REGION_SIZE: usize = 64 * KIB;
const MOST_REGIONS: u64 = 4096;
/// The largest number of encoded files whose start is decoded for a sample.
const MOST_HEADS: usize = 16;

type Visit<'a> = &'a mut dyn FnMut(u16, Block, BlockOrigin) -> Result<ControlFlow<()>>;

impl BlockScan {
    /// Visits about `bytes` of input in chunks that do not overlap, and gives `visit` the number of each chunk.
    ///
    /// The chunks come in an order that is well spread wherever `visit` breaks off.
    /// A sample is only a hint, so it skips what it cannot read and the records that a chunk's edges cut.
    pub fn sample(&self, bytes: u64, visit: Visit) -> Result<()> {
        let region_size = REGION_SIZE.min(self.context.tuning.block_size);
        let mut buffer = Pages::new(&self.context.budget, region_size + PADDING)?;
        let seekable_share = self.seekable_bytes() as f64 / self.stored_bytes().max(1) as f64;
        let from_regions = (bytes as f64 * seekable_share) as u64;
        // The latest directive that the sample has met is likely to hold for the next chunk too.
        let mut directive = Vec::new();
        let follow = |directive: &mut Vec<u8>, text: &[u8]| {
            if let Some(line) = self.directives.as_ref().and_then(|it| it.find(text).last()) {
                *directive = text[line].into();
            }
        };
        if self.directives.is_some() {
            let length =
                self.spans().first().map_or(0, |span| span.end).min(region_size as u64) as usize;
            let start = (length > 0)
                .then(|| self.read_whole_records(0, 0, &mut buffer[..length]))
                .flatten();
            follow(&mut directive, &buffer[start.unwrap_or_default()]);
        }
        let visit: Visit = &mut |number, block, origin| {
            let flow = visit(number, block, BlockOrigin { directive: &directive, ..origin });
            follow(&mut directive, block.text());
            flow
        };
        self.sample_heads(bytes.saturating_sub(from_regions), &mut buffer, visit)?;
        self.sample_regions(from_regions, &mut buffer, visit)
    }

    /// Samples the start of the encoded files, and estimates from it how much text those files hold.
    fn sample_heads(&self, bytes: u64, buffer: &mut [u8], visit: Visit) -> Result<()> {
        let files = self.sources.iter().enumerate();
        let mut files: Vec<_> =
            files.filter_map(|(index, source)| Some((index, source.encoded()?))).collect();
        files.retain(|(_, file)| file.about_left() > 0);
        let chosen = files.iter().step_by(files.len().div_ceil(MOST_HEADS).max(1));
        let size = buffer.len() - PADDING;
        let regions = (bytes / (size * chosen.len().max(1)) as u64).clamp(1, MOST_REGIONS);
        let (mut number, mut text_bytes, mut file_bytes) = (MOST_REGIONS as u16, 0, 0);
        'files: for &(index, file) in chosen {
            // The file's own stream is reset, since it may hold a decoder and there may be no memory for two.
            *file.stream.lock() = Stream::of_file(file.compression, file.consumed);
            file.take_progress();
            let mut stream = Stream::of_file(file.compression, 0);
            let Ok(mut text) = stream.take_text(&self.layout, &self.sources[index]) else {
                continue;
            };
            let (mut carried, mut is_within_record) = (0, false);
            for _ in 0..regions {
                let mut room = &mut buffer[carried..size];
                let wanted = room.len() as u64;
                let Ok(read) = io::copy(&mut text.by_ref().take(wanted), &mut room) else { break };
                if read == 0 && stream.is_between_members() {
                    // The member's own decoder must be gone before the next one's is made.
                    drop(text);
                    let Ok(next) = stream.take_text(&self.layout, &self.sources[index]) else {
                        break;
                    };
                    (text, is_within_record) = (next, false);
                    continue;
                } else if read == 0 {
                    break;
                }
                (text_bytes, file_bytes) = (text_bytes + read, file_bytes + file.take_progress());
                self.context.monitor.advance(read as usize)?;
                let mut filled = carried + read as usize;
                // The rest of a record that has filled the buffer is no record, and as Parquet it cannot even be parsed.
                if is_within_record {
                    let end = memchr::memchr(self.framing.terminator, &buffer[..filled]);
                    let Some(end) = end else { continue };
                    buffer.copy_within(end + 1..filled, 0);
                    filled -= end + 1;
                }
                let framing = self.sources[index].header().framing(self.framing);
                let end = framing.cutter().last_end(&buffer[..filled]);
                let length = end.map_or(0, |end| end + 1);
                number = number.wrapping_add(1);
                let origin = BlockOrigin::new(&self.sources, index, 0);
                if visit(number, Block { padded: buffer, length }, origin)?.is_break() {
                    break 'files;
                }
                buffer.copy_within(length..filled, 0);
                is_within_record = filled - length == size;
                carried = if is_within_record { 0 } else { filled - length };
            }
        }
        if file_bytes > 0 {
            let expansion = text_bytes as f64 / file_bytes as f64;
            files.iter().for_each(|(_, file)| file.note_expansion(expansion));
        }
        Ok(())
    }

    fn sample_regions(&self, bytes: u64, buffer: &mut [u8], visit: Visit) -> Result<()> {
        let region_size = buffer.len() - PADDING;
        let spans = self.spans();
        let total = spans.last().map_or(0, |span| span.end);
        let regions = (bytes.min(total) / region_size as u64).clamp(1, MOST_REGIONS);
        let stretch = total / regions;
        // Chunks at a fixed stride would fall into step with an input that repeats itself.
        let mut jitter = fastrand::Rng::with_seed(total);

        let scattered =
            (0..MOST_REGIONS).map(|n| n.reverse_bits() >> (u64::BITS - MOST_REGIONS.ilog2()));
        for region in scattered.filter(|&region| region < regions) {
            let mut position =
                region * stretch + jitter.u64(..=stretch.saturating_sub(region_size as u64));
            let end = (position + region_size as u64).min(total);
            while position < end {
                let source = spans.partition_point(|span| span.end <= position);
                let length = (end.min(spans[source].end) - position) as usize;
                let records = self.read_whole_records(
                    source,
                    position - spans[source].start,
                    &mut buffer[..length],
                );
                position += length as u64;
                self.context.monitor.advance(length)?;
                let Some(records) = records else { continue };
                let block = Block { padded: &buffer[records.start..], length: records.len() };
                if visit(region as u16, block, BlockOrigin::new(&self.sources, source, 0))?
                    .is_break()
                {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Returns the range of each source's unconsumed stored bytes when those of all sources are laid end to end.
    fn spans(&self) -> Vec<Range<u64>> {
        let mut end = 0;
        let span = |range: Range<u64>| {
            let start = end;
            end += range.end - range.start;
            start..end
        };
        self.sources.iter().map(|source| source.unconsumed()).map(span).collect()
    }

    fn read_whole_records(
        &self,
        source: usize,
        skip: u64,
        buffer: &mut [u8],
    ) -> Option<Range<usize>> {
        let source = &self.sources[source];
        let framing = source.header().framing(self.framing);
        let (text, offset) = (source.stored(), source.unconsumed().start + skip);
        SeekableText::open(&self.context, source, framing, text.end)
            .ok()?
            .read(buffer, offset)
            .ok()?;
        let start = if offset == text.start { 0 } else { framing.first_end(buffer)? + 1 };
        Some(start..start + framing.cutter().last_end(&buffer[start..])? + 1)
    }
}
