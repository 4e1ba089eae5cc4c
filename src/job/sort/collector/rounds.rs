//! Collects under a checkpoint, in rounds that each end with every line in a run.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Collector;
use crate::error::Result;
use crate::group::Arena;
use crate::input::{Reading, Replay};
use crate::job::rounds::{Rounds, Totals};
use crate::order::Order;
use crate::system::checkpoint::Checkpoint;
use crate::system::context::Context;

impl Collector {
    pub(super) fn read_in_rounds(
        (context, checkpoint): (&Context, &Checkpoint),
        order: &Order,
        input: &mut Replay,
        collectors: &mut Vec<Self>,
    ) -> Result<()> {
        let (mut earlier, mut has_ended) = (Vec::new(), false);
        let (mut rounds, saved) =
            Rounds::begin((context, checkpoint), ("lines", &[]), input, &mut earlier)?;
        let Totals { records, longest_record } = saved.unwrap_or_default();
        (collectors[0].records, collectors[0].longest_line) = (records, longest_record);
        while !has_ended {
            let is_due = AtomicBool::new(false);
            let (reading, end_round) =
                (Reading::Round(&|| is_due.load(Relaxed)), &|| is_due.store(true, Relaxed));
            has_ended = Self::fill(context, order, input, reading, collectors, end_round)?;
            if is_due.load(Relaxed) || rounds.has_stake() {
                Self::spill_all(context, order, collectors)?;
                let piles = collectors.iter().map(|collector| collector.pile.snapshot()).collect();
                rounds.save(input, Self::totals(collectors), piles)?;
            }
        }
        for pile in earlier {
            collectors.push(Self { pile, ..Self::new(context, 0)? });
        }
        Ok(())
    }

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
