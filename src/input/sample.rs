//! Blocks from all over the stored input, for the planner.

use std::ops::{ControlFlow, Range};

use super::buffer::{Block, PADDING};
use super::replay::Replay;
use super::stored::Stored;
use crate::error::Result;
use crate::system::KIB;
use crate::system::pages::Pages;

const SPOT_SIZE: usize = 64 * KIB;
const MOST_SPOTS: u64 = 4096;

impl Replay {
    /// Visits about `bytes` of input from spots that do not overlap, each with its number.
    ///
    /// The spots come in an order that is well spread wherever `visit` breaks off. A sample is
    /// only a hint, so it passes over what it cannot read and the records that a spot cuts.
    pub fn sample(
        &self,
        bytes: u64,
        mut visit: impl FnMut(u16, Block) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let spot_size = SPOT_SIZE.min(self.context.tuning.block_size);
        let mut buffer = Pages::new(&self.context.budget, spot_size + PADDING)?;
        let spans = self.spans();
        let total = spans.last().map_or(0, |span| span.end);
        let spots = (bytes.min(total) / spot_size as u64).clamp(1, MOST_SPOTS);
        let stretch = total / spots;
        // Spots at a fixed stride would fall into step with an input that repeats itself.
        let mut jitter = fastrand::Rng::with_seed(total);

        let scattered =
            (0..MOST_SPOTS).map(|n| n.reverse_bits() >> (u64::BITS - MOST_SPOTS.ilog2()));
        for spot in scattered.filter(|&spot| spot < spots) {
            let mut position =
                spot * stretch + jitter.u64(..=stretch.saturating_sub(spot_size as u64));
            let end = (position + spot_size as u64).min(total);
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
                if visit(spot as u16, block)?.is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Where each source lies when all are laid end to end.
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
        let (source, framing) = (&self.sources[source], self.framing);
        let (text, offset) = (source.stored(), source.unconsumed().start + skip);
        Stored::open(&self.context, source, framing, text.end).ok()?.read(buffer, offset).ok()?;
        let start = if offset == text.start { 0 } else { framing.first_end(buffer)? + 1 };
        Some(start..framing.last_end(buffer)? + 1)
    }
}
