//! The plan for sets that are not held in memory: group all operands, mark records, and read the first operand again.
//!
//! The grouper combines equal keys, but each record needs an answer of its own. So a key is grouped with a
//! [tag](crate::key::tagged), which is either the number of its set, or the number of its record plus the count of sets.
//! In byte order, a key's sets then come just before its records.

mod grouping;

use self::grouping::group_operands;
use super::{Operands, SetsSpec};
use crate::context::Context;
use crate::error::Result;
use crate::exec::filter::{Filter, FilterOutputs, Marker, Marks};
use crate::key::tagged::{KeyWatch, PREFIX, TaggedEntry};

pub(super) fn join_operands(
    spec: &SetsSpec,
    context: &Context,
    operands: Operands,
    mut outputs: FilterOutputs,
) -> Result<()> {
    let Operands { mut printed, sets } = operands;
    let set_count = sets.len() as u64;
    let (groups, longest) = group_operands(spec, context, &mut printed, sets)?;

    let spare = context.budget.available().saturating_sub(groups.least_memory());
    let walkers = (spare / 4 / longest).clamp(1, context.threads);
    let previous_keys: Vec<_> =
        (0..walkers).map(|_| KeyWatch::new(context, longest)).collect::<Result<_>>()?;
    let mut marks = Marks::new(context, &printed, groups.least_memory())?;
    let walker = |(marker, previous)| TagReader { marker, previous, sets: 0, records: 0 };
    let mut walkers: Vec<_> =
        marks.markers(context).into_iter().zip(previous_keys).map(walker).collect();
    let sorted = groups.into_sorted(context, 0)?;
    sorted.begin("merge");
    sorted.visit_groups(Some(&|_| Some(PREFIX)), &mut walkers, |walker, tagged, ()| {
        let Some(number) = walker.step(tagged, set_count) else { return Ok(()) };
        let (is_in_all, is_repeat) = (walker.sets == set_count, spec.unique && walker.records > 1);
        // A mark keeps a record of an intersection, and drops one of a difference.
        let is_marked =
            if spec.intersects { is_in_all && !is_repeat } else { is_in_all || is_repeat };
        if is_marked { walker.marker.mark(number) } else { Ok(()) }
    })?;
    drop((sorted, walkers));
    let filter = Filter { context, phase: "filter", outputs: &mut outputs };
    marks.apply(filter, &mut printed, |_, is_kept| is_kept.fill(!spec.intersects))
}

/// Reads tagged keys in order on one thread, and counts the sets and records of each key.
#[repr(align(128))]
struct TagReader<'a> {
    marker: Marker<'a>,
    previous: KeyWatch,
    /// How many sets have had the last key so far. `records` counts its records likewise.
    sets: u64,
    records: u64,
}

impl TagReader<'_> {
    /// Counts `tagged`, and returns the number of its record, or `None` if its tag is a set's.
    #[inline]
    fn step(&mut self, tagged: &[u8], set_count: u64) -> Option<u64> {
        let entry = TaggedEntry::parse(tagged);
        if self.previous.is_new(entry) {
            (self.sets, self.records) = (0, 0);
        }
        let number = entry.tag.checked_sub(set_count);
        *if number.is_some() { &mut self.records } else { &mut self.sets } += 1;
        number
    }
}
