//! Plans what the passes of a scan read and decode before it is needed. All of that is optional, so it takes only
//! memory that the job can spare.

use std::sync::Arc;

use crate::context::Context;
use crate::input::decode::budget::Compression;
use crate::input::decode::codec::Codec;
use crate::input::decode::parallel::helpers::{HelperShare, Helpers};
use crate::input::layout::InputLayout;
use crate::input::source::Source;
use crate::input::source::buffer::Buffer;
use crate::input::source::direct::SlotSize;
use crate::input::source::encoded::EncodedFile;
use crate::sys::limits;

/// Reading ahead takes one part in this many of the spare memory. A slow codec takes more, as it decides a job's time.
const PARTS_PER_SHARE: usize = 3;
const PARTS_PER_SLOW_SHARE: usize = 2;
/// The spare buffers for decoded blocks take at most one part in this many of the spare memory.
const PARTS_PER_SPARE_BUFFERS: usize = 8;
const MOST_SPARE_BUFFERS: usize = 6;
/// A file gets no help if it is smaller than one part in this many of a segment's text.
const PARTS_PER_LEAST_FILE: usize = 4;
/// A file gets an index if it is at least one part in this many of a thread's share of the compressed input.
/// Smaller files keep the threads busy side by side.
const PARTS_PER_INDEXED_FILE: u64 = 4;
/// An index is written only where the free temporary space is at least one part in this many of the text.
const PARTS_PER_FREE_SPACE: u64 = 4;
/// Files that another pass will read are left in the cache if they take at most one part in this many of the memory.
const PARTS_PER_CACHED_INPUT: u64 = 2;

#[derive(Default)]
pub struct ReadAhead {
    share: Option<HelperShare>,
    slot_size: Option<SlotSize>,
    pub spare_buffers: usize,
    /// Whether the next pass should leave the files in the page cache.
    fills_cache: bool,
    /// The helpers of the pass that is under way. They last through all its rounds.
    pub helpers: Option<Arc<Helpers>>,
}

impl ReadAhead {
    /// Returns the memory that a pass may lease to read ahead.
    pub fn memory(&self, context: &Context) -> usize {
        self.share.map_or(0, HelperShare::memory)
            + self.slot_size.map_or(0, SlotSize::memory)
            + self.spare_buffers * Buffer::memory(context)
    }

    /// Returns the size of the slots for direct reads, if the next pass may make any.
    pub fn slot_size(&self) -> Option<SlotSize> {
        self.slot_size.filter(|_| !self.fills_cache)
    }

    /// Takes a share of `spare` bytes that suits the largest compressed file, and one for files that are not cached.
    pub fn plan(&mut self, layout: &InputLayout, sources: &[Source], spare: usize) {
        let files = sources
            .iter()
            .filter(|it| it.encoded().is_some_and(|file| is_helped(&layout.context, file)));
        let largest = files.max_by_key(|source| source.encoded().map(EncodedFile::size));
        // A pass reports it if the file cannot be opened.
        let file = largest.and_then(|source| source.open_packed(layout).ok().flatten());
        let buffer = Buffer::memory(&layout.context);
        let buffers = (spare / PARTS_PER_SPARE_BUFFERS / buffer).min(MOST_SPARE_BUFFERS);
        // A slow codec's block takes far longer than waking a thread does.
        self.spare_buffers =
            if file.as_ref().is_some_and(|file| !file.codec.is_slow()) { buffers } else { 0 };
        let spare = spare - self.spare_buffers * buffer;
        self.share = file.and_then(|file| {
            let parts = if file.codec.is_slow() { PARTS_PER_SLOW_SHARE } else { PARTS_PER_SHARE };
            HelperShare::of(file, spare / parts)
        });
        // A checkpoint's rounds are too short for direct reads, and its plans must not depend on the cache.
        let (context, stored) =
            (&layout.context, || Vec::from_iter(sources.iter().map(Source::unconsumed)));
        let spare =
            (spare / PARTS_PER_SHARE).saturating_sub(self.share.map_or(0, HelperShare::memory));
        self.slot_size = SlotSize::within(context, spare).filter(|size| {
            context.checkpoint.is_none() && !size.uncached(context, sources, &stored()).is_empty()
        });
    }

    /// Makes the next pass leave the files in the cache if they fit, and write an index for each large gzip file.
    pub fn expect_another_pass(&mut self, context: &Context, sources: &mut [Source]) {
        let stored: u64 = sources.iter().map(Source::unconsumed).map(|it| it.end - it.start).sum();
        self.fills_cache = stored <= limits::memory() / PARTS_PER_CACHED_INPUT;
        let text: u64 =
            sources.iter().filter_map(Source::encoded).map(EncodedFile::about_left).sum();
        if self.share.is_none()
            || context.temp.free_space().is_none_or(|free| free < text / PARTS_PER_FREE_SPACE)
        {
            return;
        }
        for file in sources.iter_mut().filter_map(Source::encoded_mut) {
            if matches!(file.compression, Compression::Packed { codec: Codec::Gzip, .. })
                && file.about_left() > text / PARTS_PER_INDEXED_FILE / context.threads as u64
            {
                file.index.get_or_insert_default();
            }
        }
    }

    /// Prepares a pass or a round.
    pub fn begin(&mut self, context: &Context, sources: &mut [Source]) {
        if let Some(share) = self.share.filter(|_| self.helpers.is_none()) {
            let helpers = self.helpers.insert(Arc::new(Helpers::new(context, share)));
            let files = sources.iter_mut().filter_map(Source::encoded_mut);
            files
                .filter(|file| is_helped(context, file))
                .for_each(|file| file.admit(helpers.clone()));
        }
    }

    pub fn end(&mut self) {
        (self.helpers, self.fills_cache) = (None, false);
    }
}

fn is_helped(context: &Context, file: &EncodedFile) -> bool {
    context.threads > 1
        && matches!(file.compression, Compression::Packed { .. })
        && file.size() >= (context.tuning.segment_size / PARTS_PER_LEAST_FILE) as u64
}
