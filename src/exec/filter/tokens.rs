//! Judges a record that has many keys by the verdicts on those keys, which may come in several batches.

use std::collections::VecDeque;

use crate::key::RecordSpan;

/// What one thread knows of the records of its block that have keys.
#[derive(Default)]
pub(super) struct TokenVerdicts {
    /// The ordinals of the records that a key has swayed and that have not been judged, in ascending order.
    swayed: VecDeque<u32>,
    /// The start of the record of the latest key, and how many of its keys have been decided.
    latest: Option<(u32, u64)>,
}

impl TokenVerdicts {
    pub fn clear(&mut self) {
        self.swayed.clear();
        self.latest = None;
    }

    /// Takes the `verdicts` on the keys of `spans`. A key sways its record if its verdict is not the `usual` one.
    pub fn add(&mut self, spans: &[RecordSpan], verdicts: &[bool], usual: bool) {
        let verdicts = bytemuck::cast_slice(&verdicts[..spans.len()]);
        for index in memchr::memchr_iter(u8::from(!usual), verdicts) {
            if self.swayed.back() != Some(&spans[index].ordinal()) {
                self.swayed.push_back(spans[index].ordinal());
            }
        }
        if let Some(start) = spans.last().map(|span| span.start()) {
            let earlier = self.latest.filter(|latest| latest.0 == start).map_or(0, |it| it.1);
            let own = spans.len() - spans.partition_point(|span| span.start() < start);
            self.latest = Some((start, earlier + own as u64));
        }
    }

    /// Returns whether a key has swayed `record`. Every record must be asked for once, in order, after its last key.
    pub fn is_swayed(&mut self, record: RecordSpan) -> bool {
        let is_swayed = self.swayed.front() == Some(&record.ordinal());
        self.swayed.drain(..usize::from(is_swayed));
        is_swayed
    }

    /// Returns how many keys of the record at `start` have been decided, and forgets them.
    pub fn take_keys_of(&mut self, start: usize) -> u64 {
        self.latest.take_if(|latest| latest.0 as usize == start).map_or(0, |it| it.1)
    }
}
