//! Reads a sort's input under a checkpoint, in rounds that each end with every line in a run.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::RunBuilder;
use super::input::SortInput;
use crate::context::Context;
use crate::error::Result;
use crate::exec::rounds::{PassState, PassTotals, RoundWork, Rounds};
use crate::group::Arena;
use crate::input::ReadMode;
use crate::order::EntryEncoder;
use crate::store::checkpoint::Checkpoint;
use crate::store::spill::Snapshot;

/// Reads the rest of the input, from the checkpoint's bookmark if a part of the pass is saved.
pub(super) fn read_in_rounds(
    reader: SortInput<impl EntryEncoder>,
    checkpoint: &Checkpoint,
    builders: &mut Vec<RunBuilder>,
) -> Result<()> {
    let (context, state, mut earlier) =
        (reader.context, PassState { label: "lines", image: &[] }, Vec::new());
    let (rounds, saved) = Rounds::begin(context, checkpoint, state, reader.input, &mut earlier)?;
    let PassTotals { records, longest_record } = saved.unwrap_or_default();
    (builders[0].records, builders[0].longest_line) = (records, longest_record);
    rounds.run(&mut SortRounds { reader, builders, was_due: false })?;
    for run_set in earlier {
        builders.push(RunBuilder { run_set, ..RunBuilder::new(context, 0)? });
    }
    Ok(())
}

struct SortRounds<'a, 'c, E> {
    reader: SortInput<'a, E>,
    builders: &'c mut [RunBuilder],
    /// Whether the last round ended because a run was due.
    was_due: bool,
}

impl<E: EntryEncoder> RoundWork for SortRounds<'_, '_, E> {
    fn read_round(&mut self) -> Result<bool> {
        let is_due = AtomicBool::new(false);
        let reading = ReadMode::Round(&|| is_due.load(Relaxed));
        let has_ended =
            self.reader.fill(reading, self.builders, &|| is_due.store(true, Relaxed))?;
        self.was_due = is_due.into_inner();
        Ok(has_ended)
    }

    fn has_runs(&self) -> bool {
        self.was_due
    }

    fn spill(&mut self) -> Result<Vec<Snapshot>> {
        spill_all(self.reader.context, self.reader.encoder, self.builders)?;
        Ok(self.builders.iter().map(|builder| builder.run_set.snapshot()).collect())
    }

    fn totals(&self) -> PassTotals {
        RunBuilder::totals(self.builders)
    }

    fn bookmark(&self) -> Vec<u8> {
        self.reader.input.encode_rounds()
    }
}

/// Moves every line that is in an arena or oversized to the run sets.
fn spill_all(
    context: &Context,
    encoder: &impl EntryEncoder,
    builders: &mut [RunBuilder],
) -> Result<()> {
    let busy = builders.iter_mut().filter(|builder| builder.arena.count() > 0);
    context.in_parallel(busy, |builder| builder.spill(context, encoder))?;
    if builders.iter().all(|builder| builder.oversized.is_none()) {
        return Ok(());
    }
    let (size, longest) = (builders[0].arena.size(), RunBuilder::totals(builders).longest_record);
    let resize = |builders: &mut [RunBuilder], size| {
        builders.iter_mut().try_for_each(|it| Arena::new(context, size).map(|new| it.arena = new))
    };
    resize(builders, 0)?;
    for RunBuilder { oversized, run_set, .. } in builders.iter_mut() {
        oversized.take().map_or(Ok(()), |it| it.into_runs(context, encoder, longest, run_set))?;
    }
    resize(builders, size)
}
