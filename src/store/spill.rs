//! A growing sequence of bytes in temporary space. Whoever reads it must check what comes back.
//!
//! A spill is a list of extents. Only reserving a range and finding an extent take the lock, so threads read
//! and write in parallel.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Serialize, Serializer};

use super::temp::{Extent, FileSpan, TempSpace};
use crate::error::{Error, Result};
use crate::sys::MIB;

/// The range of an extent's size. Extents grow with the spill, so a small spill wastes little and a large one lists few.
const EXTENT_SIZES: Range<u64> = MIB as u64..256 * MIB as u64;
const EXTENT_GROWTH: u64 = 8;

pub struct Spill {
    space: Arc<TempSpace>,
    lane: usize,
    layout: Mutex<SpillLayout>,
}

#[derive(Clone, Default)]
struct SpillLayout {
    /// Each extent with the offsets that it holds; they follow one another with no gap.
    extents: Vec<(Range<u64>, Arc<Extent>)>,
    length: u64,
}

impl SpillLayout {
    fn capacity(&self) -> u64 {
        self.extents.last().map_or(0, |(held, _)| held.end)
    }
}

/// What a spill held at one moment. Those bytes are not freed while this lives.
#[derive(Clone)]
pub struct Snapshot {
    lane: usize,
    layout: SpillLayout,
}

impl Snapshot {
    /// Makes the snapshot of a spill that an earlier process wrote to `spans`.
    pub fn adopt(space: &TempSpace, spans: &[FileSpan]) -> Self {
        let mut layout = SpillLayout::default();
        for &span in spans {
            let held = layout.length..layout.length + span.length;
            layout.length = held.end;
            layout.extents.push((held, Arc::new(space.adopt(span))));
        }
        Self { lane: space.next_lane(), layout }
    }

    pub fn is_empty(&self) -> bool {
        self.layout.length == 0
    }

    pub fn is_of_the_same_spill(&self, other: &Self) -> bool {
        self.lane == other.lane
    }
}

/// A snapshot is stored as the spans that hold its bytes.
impl Serialize for Snapshot {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.layout.extents.iter().map(|(held, extent)| {
            let length = held.end.min(self.layout.length) - held.start;
            FileSpan { length, ..extent.span().expect("a kept space borrows no memory") }
        }))
    }
}

impl Spill {
    pub fn new(space: &Arc<TempSpace>) -> Self {
        Self::in_lane(space, space.next_lane())
    }

    /// Creates a spill that shares no file with those of the neighbouring lanes, if there are enough files.
    pub fn in_lane(space: &Arc<TempSpace>, lane: usize) -> Self {
        Self { space: space.clone(), lane, layout: Mutex::default() }
    }

    pub fn restore(space: &Arc<TempSpace>, Snapshot { lane, layout }: Snapshot) -> Self {
        Self { space: space.clone(), lane, layout: Mutex::new(layout) }
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot { lane: self.lane, layout: self.layout.lock().clone() }
    }

    pub fn is_kept(&self) -> bool {
        self.space.is_kept()
    }

    pub fn damaged(&self) -> Error {
        self.space.damaged()
    }

    pub fn length(&self) -> u64 {
        self.layout.lock().length
    }

    /// Claims the next `bytes` for a later [`Self::write_at`], and returns their offset.
    pub fn reserve(&self, bytes: usize) -> Result<u64> {
        let mut layout = self.layout.lock();
        let offset = layout.length;
        while layout.capacity() < offset + bytes as u64 {
            let start = layout.capacity();
            let size = (start / EXTENT_GROWTH).clamp(EXTENT_SIZES.start, EXTENT_SIZES.end);
            let size = size.next_multiple_of(EXTENT_SIZES.start);
            let extent = self.space.allocate(self.lane, size)?;
            layout.extents.push((start..start + size, Arc::new(extent)));
        }
        layout.length += bytes as u64;
        Ok(offset)
    }

    pub fn append(&self, bytes: &[u8]) -> Result<()> {
        self.write_at(bytes, self.reserve(bytes.len())?)
    }

    pub fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        self.for_each_piece(offset, bytes.len(), |extent, at, piece| {
            self.space.write(extent, &bytes[piece], at)
        })
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.for_each_piece(offset, buffer.len(), |extent, at, piece| {
            self.space.read(extent, &mut buffer[piece], at)
        })
    }

    /// Forgets the bytes from `length` on, and frees the extents that held only those.
    pub fn truncate(&self, length: u64) {
        let mut layout = self.layout.lock();
        layout.extents.retain(|(held, _)| held.start < length);
        // The rest of the last extent may be about to be freed, so it takes no new bytes.
        if let Some((held, _)) = layout.extents.last_mut() {
            held.end = length;
        }
        layout.length = length;
    }

    /// Forgets all bytes but keeps their space, so that new bytes overwrite pages that are still in the page cache.
    pub fn rewind(&self) {
        self.layout.lock().length = 0;
    }

    /// Hints that these bytes will be read soon.
    pub fn read_ahead(&self, range: Range<u64>) {
        let _ = self.for_each_piece(
            range.start,
            (range.end - range.start) as usize,
            |extent, at, piece| {
                extent.read_ahead(at, piece.len() as u64);
                Ok(())
            },
        );
    }

    /// Frees the disk space of bytes that this process will not read again. A checkpoint's bytes stay, since
    /// another process may read them.
    pub fn discard(&self, range: Range<u64>) {
        if self.is_kept() || self.space.may_skip_freeing() {
            return;
        }
        let length = (range.end - range.start) as usize;
        let _ = self.for_each_piece(range.start, length, |extent, at, piece| {
            extent.discard(at, piece.len() as u64);
            Ok(())
        });
    }

    /// Splits `length` bytes from `offset` at the borders of extents, and calls `act` on each piece with no lock held.
    fn for_each_piece(
        &self,
        offset: u64,
        length: usize,
        mut act: impl FnMut(&Extent, u64, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let mut done = 0;
        while done < length {
            let position = offset + done as u64;
            let (held, extent) = {
                let extents = &self.layout.lock().extents;
                extents[extents.partition_point(|(held, _)| held.start <= position) - 1].clone()
            };
            let piece = (length - done).min((held.end - position) as usize);
            assert!(piece > 0, "access past the end of a spill");
            act(&extent, position - held.start, done..done + piece)?;
            done += piece;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::context::Context;

    #[test]
    fn interleaved_spills_read_back_across_extents() {
        let context = Context::for_tests();
        let spills = [(); 2].map(|()| Spill::new(&context.temp));
        let mut models = [Vec::new(), Vec::new()];
        let mut random = fastrand::Rng::with_seed(1);
        for turn in 0..24 {
            let (spill, model) = (&spills[turn % 2], &mut models[turn % 2]);
            let mut bytes = vec![0; random.usize(..MIB)];
            random.fill(&mut bytes);
            spill.append(&bytes).unwrap();
            model.extend(bytes);
            if turn % 7 == 6 {
                model.truncate(model.len() / 2);
                spill.truncate(model.len() as u64);
            }
        }
        for (spill, model) in spills.iter().zip(models) {
            let mut read = vec![0; spill.length() as usize];
            spill.read_at(&mut read, 0).unwrap();
            assert!(read == model);
        }
    }
}
