//! Turns blocks of records into batches of hashed keys.

mod batch;
mod compile;
pub mod compound;
mod extract;
mod field;
mod filter;
mod hash;
mod joiner;
mod needs;
mod plan;
mod projection;
mod shape;
mod skip_log;
mod spec;
pub mod tagged;
mod titles;
mod token;
mod values;

pub use self::batch::{
    AfterBatch, BATCH_SIZE, Batch, BatchRecords, BatchSink, BatchSinks, RecordSpan,
};
pub use self::extract::extractor::key_of_line;
pub use self::extract::key_batcher::KeyBatcher;
pub use self::extract::record_scanner::RecordScanner;
pub use self::extract::scratch::{SharedScratch, too_long};
pub use self::field::normaliser::KeyWriter;
pub use self::field::url::UrlPart;
pub use self::filter::number::is_no_value;
pub use self::hash::Hasher;
pub use self::joiner::joiner;
pub use self::needs::Needs;
pub use self::plan::KeyPlan;
pub use self::projection::projection;
pub use self::shape::KeyShape;
pub use self::skip_log::SkipLog;
pub use self::skip_log::report::SourceLabel;
pub use self::spec::Key;
pub use self::spec::resolved::{ResolvedKey, SetKeys, listed_key, parquet_key, settled_key};
pub use self::titles::FieldTitles;
pub use self::token::Tokens;
pub use self::values::ValuePlan;

/// Where a key lies in the text of its batch, and its hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct HashedKey {
    pub start: u32,
    pub length: u32,
    pub hash: u64,
}

impl HashedKey {
    #[inline(always)]
    fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }

    #[inline(always)]
    pub fn bytes(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..][..self.length as usize]
    }
}

/// Moves the keys that `keep` accepts to the front, and returns them. `keep` gets a key and those
/// after it, so that it can look ahead. It must not rely on the order of its calls.
#[inline(always)]
pub fn retain(
    keys: &mut [HashedKey],
    mut keep: impl FnMut(HashedKey, &[HashedKey]) -> bool,
) -> &mut [HashedKey] {
    let mut kept = 0;
    for start in (0..keys.len()).step_by(u64::BITS as usize) {
        // Verdicts are gathered first, so that no test waits for the one before it.
        let end = keys.len().min(start + u64::BITS as usize);
        let mut verdicts = 0;
        for (index, &key) in keys[start..end].iter().enumerate().rev() {
            let following = keys.get(start + index + 1..).unwrap_or_default();
            verdicts = 2 * verdicts + u64::from(keep(key, following));
        }
        while verdicts != 0 {
            keys[kept] = keys[start + verdicts.trailing_zeros() as usize];
            kept += 1;
            verdicts &= verdicts - 1;
        }
    }
    &mut keys[..kept]
}
