//! Shares out the helpers' memory, and finds work for an idle thread among the files that are open.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::bzip2::Bzip2Segmenter;
use super::members::MemberSegmenter;
use super::packed::PackedFile;
use super::pool::HelperPool;
use super::queue::SegmentQueue;
use super::segment::Segmenter;
use super::xz::XzSegmenter;
use crate::context::Context;
use crate::input::decode::codec::Codec;

/// A helper pays only with room for text of half its window, and of one part in this many of the segment size.
const PARTS_PER_LEAST_TEXT: usize = 4;
/// Under a high cap, text may take one part in this many of the spare memory, for segments of unusual length.
const PARTS_PER_MORE_TEXT: usize = 8;

/// How much memory the helpers of a pass may take.
#[derive(Clone, Copy)]
pub struct HelperShare {
    pub(super) helpers: usize,
    pub(super) windows: usize,
    pub(super) text: usize,
}

impl HelperShare {
    /// Returns the share that suits `file`, out of `spare` bytes. Returns `None` if that is too little, or if the file
    /// shows no second segment. Any gzip file may get more segments from an index.
    pub fn of(file: Arc<PackedFile>, spare: usize) -> Option<Self> {
        let (usual, threads) = (file.usual_segment(), file.origin.context.threads);
        let window = if file.codec == Codec::Gzip {
            file.memory
        } else {
            let mut segmenter = segmenter(file.clone(), usual, 0);
            segmenter.next().ok()??;
            segmenter.next().ok()??.memory
        };
        let segment_size = file.origin.context.tuning.segment_size;
        let least_text = (window / 2).max(segment_size / PARTS_PER_LEAST_TEXT);
        let helpers = threads.min(spare / window.saturating_add(least_text));
        let windows = helpers * window;
        let text = (helpers * usual).max(spare / PARTS_PER_MORE_TEXT).min(spare - windows);
        (helpers > 0).then_some(Self { helpers, windows, text })
    }

    pub fn memory(self) -> usize {
        self.windows + self.text
    }
}

/// What the idle threads of one pass need to decode ahead.
pub struct Helpers {
    share: HelperShare,
    pool: Arc<HelperPool>,
    queues: Mutex<Vec<Weak<SegmentQueue>>>,
}

impl Helpers {
    pub fn new(context: &Context, share: HelperShare) -> Self {
        let pool = Arc::new(HelperPool::new(context, share.windows, share.text));
        Self { share, pool, queues: Mutex::default() }
    }

    /// Returns the segmenter for a file that has no index.
    pub(super) fn segmenter(&self, file: Arc<PackedFile>) -> Box<dyn Segmenter> {
        let HelperShare { helpers, text, .. } = self.share;
        let room = file.usual_segment().min(text / helpers);
        segmenter(file, room, text)
    }

    /// Starts a queue of the segments that `segmenter` cuts, which helpers work on for as long as it lives.
    pub(super) fn open(&self, segmenter: Box<dyn Segmenter>) -> Arc<SegmentQueue> {
        let queue = Arc::new(SegmentQueue::new(self.pool.clone(), segmenter));
        let mut queues = self.queues.lock();
        queues.retain(|queue| queue.strong_count() > 0);
        queues.push(Arc::downgrade(&queue));
        queue
    }

    /// Decodes ahead in one segment of any open file. Returns false if there was nothing to do.
    pub fn help(&self) -> bool {
        let queues = Vec::from_iter(self.queues.lock().iter().filter_map(Weak::upgrade));
        queues.iter().any(|queue| queue.help(usize::MAX))
    }
}

/// Returns the segmenter for `file`, given the bytes of text that there is room for in each segment and in all.
fn segmenter(file: Arc<PackedFile>, room: usize, all_room: usize) -> Box<dyn Segmenter> {
    if file.codec == Codec::Bzip2 {
        Box::new(Bzip2Segmenter::new(file))
    } else if let Some(blocks) =
        (file.codec == Codec::Xz).then(|| XzSegmenter::new(file.clone())).flatten()
    {
        Box::new(blocks)
    } else {
        // A segment runs on to the end of a member, so it aims at half of its room.
        let reach = all_room.max(2 * file.usual_segment());
        Box::new(MemberSegmenter::new(file, room / 2, reach))
    }
}
