//! Collects under a checkpoint, in rounds that each end with every line in a run.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Collector, Reader};
use crate::context::Context;
use crate::error::Result;
use crate::exec::rounds::{PassState, RoundWork, Rounds, Totals};
use crate::group::Arena;
use crate::input::Reading;
use crate::order::Order;
use crate::store::checkpoint::Checkpoint;
use crate::store::spill::Snapshot;

/// Reads all that is left of the input, and goes on from the checkpoint if that has a start of it.
pub(super) fn read_in_rounds(
    reader: Reader,
    checkpoint: &Checkpoint,
    collectors: &mut Vec<Collector>,
) -> Result<()> {
    let (context, state, mut earlier) =
        (reader.context, PassState { label: "lines", image: &[] }, Vec::new());
    let (rounds, saved) = Rounds::begin(context, checkpoint, state, reader.input, &mut earlier)?;
    let Totals { records, longest_record } = saved.unwrap_or_default();
    (collectors[0].records, collectors[0].longest_line) = (records, longest_record);
    rounds.run(&mut SortRounds { reader, collectors, was_due: false })?;
    for pile in earlier {
        collectors.push(Collector { pile, ..Collector::new(context, 0)? });
    }
    Ok(())
}

struct SortRounds<'a, 'c> {
    reader: Reader<'a>,
    collectors: &'c mut [Collector],
    /// Whether the last round ended because a run was due.
    was_due: bool,
}

impl RoundWork for SortRounds<'_, '_> {
    fn read_round(&mut self) -> Result<bool> {
        let is_due = AtomicBool::new(false);
        let reading = Reading::Round(&|| is_due.load(Relaxed));
        let has_ended =
            self.reader.fill(reading, self.collectors, &|| is_due.store(true, Relaxed))?;
        self.was_due = is_due.into_inner();
        Ok(has_ended)
    }

    fn has_runs(&self) -> bool {
        self.was_due
    }

    fn spill(&mut self) -> Result<Vec<Snapshot>> {
        spill_all(self.reader.context, self.reader.order, self.collectors)?;
        Ok(self.collectors.iter().map(|collector| collector.pile.snapshot()).collect())
    }

    fn totals(&self) -> Totals {
        Collector::totals(self.collectors)
    }

    fn bookmark(&self) -> Vec<u8> {
        self.reader.input.bookmark()
    }
}

/// Afterwards the piles hold every line.
fn spill_all(context: &Context, order: &Order, collectors: &mut [Collector]) -> Result<()> {
    let busy = collectors.iter_mut().filter(|collector| collector.arena.count() > 0);
    context.in_parallel(busy, |collector| collector.spill(context, order))?;
    if collectors.iter().all(|collector| collector.oversized.is_none()) {
        return Ok(());
    }
    let (size, longest) =
        (collectors[0].arena.size(), Collector::totals(collectors).longest_record);
    let resize = |collectors: &mut [Collector], size| {
        collectors.iter_mut().try_for_each(|it| Arena::new(context, size).map(|new| it.arena = new))
    };
    resize(collectors, 0)?;
    for Collector { oversized, pile, .. } in collectors.iter_mut() {
        oversized.take().map_or(Ok(()), |it| it.into_runs(context, order, longest, pile))?;
    }
    resize(collectors, size)
}
