//! Collects under a checkpoint, in rounds that each end with every line in a run.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Collector, Reader};
use crate::error::Result;
use crate::group::Arena;
use crate::input::Reading;
use crate::job::rounds::{Rounds, Totals};
use crate::order::Order;
use crate::system::checkpoint::Checkpoint;
use crate::system::context::Context;

impl Reader<'_> {
    pub(super) fn read_in_rounds(
        &mut self,
        checkpoint: &Checkpoint,
        collectors: &mut Vec<Collector>,
    ) -> Result<()> {
        let Self { context, order, .. } = *self;
        let (mut earlier, mut has_ended) = (Vec::new(), false);
        let (mut rounds, saved) =
            Rounds::begin((context, checkpoint), ("lines", &[]), self.input, &mut earlier)?;
        let Totals { records, longest_record } = saved.unwrap_or_default();
        (collectors[0].records, collectors[0].longest_line) = (records, longest_record);
        while !has_ended {
            let is_due = AtomicBool::new(false);
            let (reading, end_round) =
                (Reading::Round(&|| is_due.load(Relaxed)), &|| is_due.store(true, Relaxed));
            has_ended = self.fill(reading, collectors, end_round)?;
            if is_due.load(Relaxed) || rounds.has_stake() {
                Collector::spill_all(context, order, collectors)?;
                let piles = collectors.iter().map(|collector| collector.pile.snapshot()).collect();
                rounds.save(self.input, Collector::totals(collectors), piles)?;
            }
        }
        for pile in earlier {
            collectors.push(Collector { pile, ..Collector::new(context, 0)? });
        }
        Ok(())
    }
}

impl Collector {
    /// Afterwards the piles hold every line.
    fn spill_all(context: &Context, order: &Order, collectors: &mut [Self]) -> Result<()> {
        let busy = collectors.iter_mut().filter(|collector| collector.arena.count() > 0);
        context.in_parallel(busy, |collector| collector.spill(context, order))?;
        if collectors.iter().all(|collector| collector.oversized.is_none()) {
            return Ok(());
        }
        let (size, longest) = (collectors[0].arena.size(), Self::totals(collectors).longest_record);
        let resize = |collectors: &mut [Self], size| {
            collectors
                .iter_mut()
                .try_for_each(|it| Arena::new(context, size).map(|new| it.arena = new))
        };
        resize(collectors, 0)?;
        for Self { oversized, pile, .. } in collectors.iter_mut() {
            oversized.take().map_or(Ok(()), |it| it.into_runs(context, order, longest, pile))?;
        }
        resize(collectors, size)
    }
}
