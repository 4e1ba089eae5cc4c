//! Cuts the keys of many sequences into slices of about equal volume.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::error::Result;
use crate::run::merge::GroupLength;
use crate::run::merge::inputs::MergeInputs;
use crate::run::value::Value;

/// The range of keys from `start` up to but excluding `end`, which one thread merges.
pub struct Slice {
    pub number: u64,
    pub start: Vec<u8>,
    pub end: Option<Vec<u8>>,
}

/// Goes through the fences of all sequences in ascending order, and ends a slice at one of them.
pub struct SliceCutter<'a, V> {
    sorted: &'a MergeInputs<V>,
    volume: u64,
    /// The next fence of each sequence: its prefix, the sequence and its number there.
    fences: BinaryHeap<Reverse<(Vec<u8>, usize, u64)>>,
    number: u64,
    /// The start of the next slice, or `None` after the last slice.
    start: Option<Vec<u8>>,
}

impl<'a, V: Value> SliceCutter<'a, V> {
    pub fn new(sorted: &'a MergeInputs<V>, volume: u64) -> Result<Self> {
        let (fences, start) = (BinaryHeap::new(), Some(Vec::new()));
        let mut cutter = Self { sorted, volume, fences, number: 0, start };
        (0..sorted.sequences.len()).try_for_each(|sequence| cutter.load(sequence, 0))?;
        Ok(cutter)
    }

    fn load(&mut self, sequence: usize, number: u64) -> Result<()> {
        let source = &self.sorted.sequences[sequence];
        if number < source.shape().fences {
            self.fences.push(Reverse((source.fence(number)?.prefix().to_vec(), sequence, number)));
        }
        Ok(())
    }

    pub fn cut(&mut self, group_length: Option<GroupLength>) -> Result<Option<Slice>> {
        let Some(start) = self.start.take() else { return Ok(None) };
        let (mut volume, mut end) = (0u64, None);
        while end.is_none()
            && let Some(Reverse((mut prefix, sequence, number))) = self.fences.pop()
        {
            // Cutting the prefix to the group's length keeps each group in one slice.
            prefix.truncate(group_length.and_then(|length| length(&prefix)).unwrap_or(usize::MAX));
            self.load(sequence, number + 1)?;
            volume = volume.saturating_add(self.sorted.sequences[sequence].shape().block_volume());
            end = (volume >= self.volume && prefix > start).then_some(prefix);
        }
        self.start.clone_from(&end);
        self.number += 1;
        Ok(Some(Slice { number: self.number - 1, start, end }))
    }
}
