//! Keys that were counted before a pass began, given out as a pass gives out those of text.

use super::Keys;
use crate::error::Result;
use crate::input::PADDING;
use crate::key::{BATCH_SIZE, Batch, HashedKey};
use crate::run::{Sequence, Step};
use crate::system::KIB;

/// The most text of a batch.
const BATCH_BYTES: usize = 32 * KIB;

impl Keys {
    /// Each of `sequences` takes `reader_memory` at most.
    pub(super) fn replay<W: Send>(
        &self,
        sequences: impl Iterator<Item = Result<impl Sequence<u64>>> + Send,
        reader_memory: Option<usize>,
        workers: &mut [W],
        receive: &(impl Fn(&mut W, Batch) -> Result<()> + Sync),
    ) -> Result<()> {
        let Some(reader_memory) = reader_memory else { return Ok(()) };
        let readers = (self.context.budget.available() / reader_memory).clamp(1, workers.len());
        self.context.share_out(sequences, &mut workers[..readers], |worker, sequence| {
            let mut give = |text: &[u8], keys: &mut [HashedKey], weight| {
                receive(worker, Batch::counted(text, keys, weight))
            };
            let mut cursor = sequence?.open(&self.context)?;
            // A batch has one weight, so only the keys that occurred once are gathered.
            let (mut text, mut singles) =
                (Vec::with_capacity(2 * BATCH_BYTES + PADDING), Vec::new());
            loop {
                let step = cursor.advance()?;
                if step.is_none() || text.len() > BATCH_BYTES || singles.len() == BATCH_SIZE {
                    text.resize(text.len() + PADDING, 0);
                    self.hasher.hash_all(&text, &mut singles);
                    give(&text, &mut singles, 1)?;
                    text.clear();
                    singles.clear();
                }
                let Some(Step { key, value: weight, .. }) = step else { return Ok(()) };
                let length = key.len() as u32;
                if weight == 1 && key.len() <= BATCH_BYTES {
                    singles.push(HashedKey { start: text.len() as u32, length, hash: 0 });
                    text.extend_from_slice(key);
                } else {
                    let hash = self.hasher.hash(key);
                    give(key, &mut [HashedKey { start: 0, length, hash }], weight)?;
                }
            }
        })
    }
}
