//! Reads the large parts of files that are not cached straight from the disk, past the page cache.
//!
//! Those parts are cut into numbered pieces, which take turns in a few slots. Each slot has a thread that only waits
//! for the disk, so several reads are in flight while the pass copies blocks out of the other slots. Whatever a piece
//! lacks, for any reason, is read in the usual way.

use std::ops::Range;
use std::thread;

use parking_lot::{Condvar, Mutex, RwLock, RwLockReadGuard};

use super::{Source, SourceKind};
use crate::context::Context;
use crate::error::Result;
use crate::sys::KIB;
use crate::sys::fs::DIRECT_ALIGNMENT;
use crate::sys::memory::pages::Pages;
use crate::sys::thread::monitor::STOP_CHECK_INTERVAL;

const SLOTS: usize = 4;
/// A smaller direct read would be no faster than the kernel's own reading ahead.
const LEAST_SLOT: usize = 512 * KIB;
/// The bytes of a slot beside its piece: the byte before it, the end of its last record, and their alignment.
const MARGINS: usize = 3 * DIRECT_ALIGNMENT;
/// The memory of a slot's thread.
const THREAD_MEMORY: usize = 64 * KIB;
/// The least number of pieces in a region, which is taken to be cached or not as a whole.
/// A file that is smaller than a region displaces little from the cache, and is read in the usual way.
const PIECES_PER_REGION: u64 = 32;
/// Regions grow with the input to stay about this few, since asking about one may cost a seek.
const MOST_REGIONS: u64 = 64;
/// A region counts as cached if this many random pages of it are. A sample leaves single pages in the cache.
const PROBES: usize = 2;
/// The descriptors that must be spare besides two for each thread: for the slots, and for temporary files.
const SPARE_DESCRIPTORS: usize = 64;

/// The size of the slots of a scan.
#[derive(Clone, Copy)]
pub struct SlotSize(usize);

impl SlotSize {
    /// Returns the largest size for which all slots fit in `spare` bytes, if that is worth having.
    pub fn within(context: &Context, spare: usize) -> Option<Self> {
        let (best, fitting) =
            (context.tuning.direct_read_size, (spare / SLOTS).checked_sub(THREAD_MEMORY)?);
        let size = best.min(1 << fitting.checked_ilog2()?);
        let is_enough = size >= best.min(LEAST_SLOT) && size >= MARGINS + context.tuning.block_size;
        (is_enough && context.open_file_limit >= 2 * context.threads + SPARE_DESCRIPTORS)
            .then_some(Self(size))
    }

    pub fn memory(self) -> usize {
        SLOTS * (self.0 + THREAD_MEMORY)
    }

    /// Returns the bytes of a piece, which is a whole number of blocks.
    fn piece(self, context: &Context) -> u64 {
        ((self.0 - MARGINS) / context.tuning.block_size * context.tuning.block_size) as u64
    }

    /// Returns the parts of the ranges in `stored`, one for each source, that are large and seem not to be cached.
    pub fn uncached(
        self,
        context: &Context,
        sources: &[Source],
        stored: &[Range<u64>],
    ) -> Vec<UncachedPart> {
        let (piece, trusts_cache) = (self.piece(context), context.tuning.trusts_cache);
        let total: u64 = stored.iter().map(|range| range.end - range.start).sum();
        let region = piece * PIECES_PER_REGION.max(total / MOST_REGIONS / piece);
        let (mut parts, mut pieces) = (Vec::new(), 0);
        for (index, (source, range)) in sources.iter().zip(stored).enumerate() {
            let is_large =
                range.end - range.start >= if trusts_cache { piece * PIECES_PER_REGION } else { 1 };
            if !is_large || !matches!(source.body, SourceKind::File(_)) {
                continue;
            }
            let Ok(file) = source.open_stored() else { continue };
            for number in range.start / region..range.end.div_ceil(region) {
                let starts = range.start.max(number * region)..range.end.min((number + 1) * region);
                if !trusts_cache
                    || !(0..PROBES).all(|_| file.is_cached(fastrand::u64(starts.clone())))
                {
                    let first_piece = pieces;
                    pieces += starts.end.div_ceil(piece) - starts.start / piece;
                    parts.push(UncachedPart { source: index, starts, pieces: first_piece..pieces });
                }
            }
        }
        parts
    }
}

pub struct UncachedPart {
    source: usize,
    /// The offsets of the part's blocks.
    starts: Range<u64>,
    /// The numbers of the part's pieces within the pass.
    pieces: Range<u64>,
}

/// The direct reads of one pass.
pub struct DirectReads<'a> {
    context: &'a Context,
    sources: &'a [Source],
    parts: Vec<UncachedPart>,
    piece_size: u64,
    slots: Vec<ReadSlot>,
}

struct ReadSlot {
    content: RwLock<SlotContent>,
    state: Mutex<SlotState>,
    is_loaded: Condvar,
    is_used_up: Condvar,
}

struct SlotContent {
    pages: Pages,
    /// The offsets in the file of the bytes that `pages` starts with.
    held: Range<u64>,
}

#[derive(Default)]
struct SlotState {
    piece: Option<u64>,
    /// The bytes of the piece whose blocks have yet to be read.
    unread: u64,
    is_closed: bool,
}

/// The piece that one block lies in. Its slot is loaded anew once each of its blocks has dropped one of these.
pub struct LoadedPiece<'a> {
    slot: &'a ReadSlot,
    content: RwLockReadGuard<'a, SlotContent>,
    block_length: u64,
}

impl<'a> DirectReads<'a> {
    /// Prepares to read the ranges in `stored`. Returns `None` if they are cached.
    pub fn new(
        context: &'a Context,
        sources: &'a [Source],
        stored: &[Range<u64>],
        size: SlotSize,
    ) -> Result<Option<Self>> {
        let parts = size.uncached(context, sources, stored);
        if parts.is_empty() {
            return Ok(None);
        }
        let slot = |_| {
            let pages = Pages::new(&context.budget, size.0)?;
            // The disk takes a longer request if its pages are contiguous.
            pages.prefer_huge_pages();
            let content = RwLock::new(SlotContent { pages, held: 0..0 });
            Ok(ReadSlot {
                content,
                state: Mutex::default(),
                is_loaded: Condvar::new(),
                is_used_up: Condvar::new(),
            })
        };
        let slots = (0..SLOTS).map(slot).collect::<Result<_>>()?;
        Ok(Some(Self { context, sources, parts, piece_size: size.piece(context), slots }))
    }

    /// Loads pieces while `pass` runs. The pass must take the blocks of its ranges in order, and ask for the piece of
    /// each.
    pub fn during(&self, pass: impl FnOnce() -> Result<()>) -> Result<()> {
        let _threads = self.context.budget.lease(SLOTS * THREAD_MEMORY)?;
        thread::scope(|scope| {
            let _closer = SlotCloser(&self.slots);
            for (index, slot) in self.slots.iter().enumerate() {
                let thread = thread::Builder::new().stack_size(2 * THREAD_MEMORY);
                if thread.spawn_scoped(scope, move || self.keep_loaded(index)).is_err() {
                    slot.state.lock().is_closed = true;
                }
            }
            pass()
        })
    }

    fn keep_loaded(&self, index: usize) {
        let (slot, size) = (&self.slots[index], self.piece_size);
        for UncachedPart { source, starts, pieces } in &self.parts {
            let direct =
                self.sources[*source].open_stored().ok().and_then(|file| file.open_direct());
            for number in pieces.clone().filter(|number| *number as usize % SLOTS == index) {
                let cell = (starts.start / size + number - pieces.start) * size;
                let piece = starts.start.max(cell)..starts.end.min(cell + size);
                let mut content = slot.content.write();
                // A job that spills stops reading while it sorts. The kernel reads further ahead for it than a slot.
                let spills = self.context.monitor.bytes_spilled() > 0;
                let alignment = DIRECT_ALIGNMENT as u64;
                let start = piece.start.saturating_sub(1) / alignment * alignment;
                let length = (piece.end / alignment + 2) * alignment - start;
                let read = direct.as_ref().filter(|_| !spills).and_then(|direct| {
                    direct.read_at(&mut content.pages[..length as usize], start).ok()
                });
                content.held = start..start + read.unwrap_or(0) as u64;
                drop(content);

                let mut state = slot.state.lock();
                (state.piece, state.unread) = (Some(number), piece.end - piece.start);
                slot.is_loaded.notify_all();
                slot.is_used_up
                    .wait_while(&mut state, |state| state.unread > 0 && !state.is_closed);
                if state.is_closed {
                    return;
                }
                drop(state);
                if let Some(direct) = direct.as_ref().filter(|_| spills) {
                    // The kernel drops only whole runs of pages, and one may have begun in the piece before.
                    direct.evict(piece.start.saturating_sub(size)..piece.end);
                }
            }
        }
    }

    /// Waits for the piece that holds the block of `source` at `starts`, if there is one.
    pub fn piece(&self, source: usize, starts: &Range<u64>) -> Result<Option<LoadedPiece<'_>>> {
        let place = (source, starts.start);
        let next = self.parts.partition_point(|part| (part.source, part.starts.end) <= place);
        let Some(part) =
            self.parts.get(next).filter(|part| (part.source, part.starts.start) <= place)
        else {
            return Ok(None);
        };
        let number = part.pieces.start + starts.start / self.piece_size
            - part.starts.start / self.piece_size;
        let slot = &self.slots[number as usize % SLOTS];
        let mut state = slot.state.lock();
        while state.piece != Some(number) {
            if state.is_closed {
                return Ok(None);
            }
            self.context.monitor.proceed()?;
            slot.is_loaded.wait_for(&mut state, STOP_CHECK_INTERVAL);
        }
        Ok(Some(LoadedPiece {
            slot,
            content: slot.content.read(),
            block_length: starts.end - starts.start,
        }))
    }
}

/// Ends the threads of the slots, however the pass ends.
struct SlotCloser<'a>(&'a [ReadSlot]);

impl Drop for SlotCloser<'_> {
    fn drop(&mut self) {
        for slot in self.0 {
            slot.state.lock().is_closed = true;
            slot.is_used_up.notify_one();
        }
    }
}

impl LoadedPiece<'_> {
    /// Returns the `length` bytes of the file from `offset`, if the slot holds them all.
    pub fn get(&self, offset: u64, length: usize) -> Option<&[u8]> {
        let SlotContent { pages, held } = &*self.content;
        pages[..(held.end - held.start) as usize]
            .get(offset.checked_sub(held.start)? as usize..)?
            .get(..length)
    }
}

impl Drop for LoadedPiece<'_> {
    fn drop(&mut self) {
        let mut state = self.slot.state.lock();
        state.unread -= self.block_length;
        if state.unread == 0 {
            self.slot.is_used_up.notify_one();
        }
    }
}
