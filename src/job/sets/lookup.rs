//! The plan for a set that fits in memory: hold it, and read the records past it once.
//!
//! Further sets tick the keys that they share with the first, so none of them is held. If the first
//! does not fit after all, the keys so far go on to the [join](super::join).

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Operands, Sets};
use crate::context::Context;
use crate::error::Result;
use crate::exec::filter::{Filter, Hearing, Intake, Outputs};
use crate::exec::scan::{KeyPass, Keys};
use crate::group::Roster;
use crate::input::Reading;
use crate::job::dedup::Dedup;
use crate::key::Batch;
use crate::sys::memory::bitmap::Bitmap;

impl Sets {
    pub(super) fn look_up(
        &self,
        context: &Context,
        mut operands: Operands,
        mut outputs: Outputs,
    ) -> Result<()> {
        let intake = Intake::new(context, operands.sets.iter().chain([&operands.printed]))?;
        if !load(context, &intake, &mut operands.sets[0])? {
            context
                .monitor
                .note_plan("marks", "the keys of the other inputs did not fit in memory");
            operands.sets[0].set_head(intake.into_roster())?;
            return self.join(context, operands, outputs);
        }
        let Operands { mut printed, sets } = operands;
        if self.unique && !self.intersects {
            drop(sets);
            return Dedup::new().write_new(context, intake, printed, outputs);
        }

        context.monitor.note_plan("table", "the keys of the other inputs fit in memory");
        let roster = intake.into_roster();
        let mut in_all = None;
        for set in sets.into_iter().skip(1) {
            in_all = Some(tick(context, &roster, in_all, set)?);
        }
        let seen = self.unique.then(|| roster.ticks(context)).transpose()?;
        let filter = Filter { context, phase: "filter", outputs: &mut outputs };
        filter.run(
            &mut printed,
            (),
            |(), Hearing { batch, verdicts, indices: addresses, turn }| {
                verdicts.fill(!self.intersects);
                addresses.clear();
                roster.find(batch.text, batch.keys, |index, entry| {
                    if is_ticked(&in_all, entry.address) {
                        verdicts[index] = self.intersects;
                        addresses.push(entry.address);
                    }
                });
                if let Some(seen) = &seen {
                    let _turn = turn.take()?;
                    for (verdict, &address) in
                        verdicts.iter_mut().filter(|kept| **kept).zip(&*addresses)
                    {
                        *verdict = seen.set(address.into());
                    }
                }
                Ok(None)
            },
        )?;
        Ok(())
    }
}

/// Returns whether all the keys of `set` fit.
fn load(context: &Context, intake: &Intake<()>, set: &mut Keys) -> Result<bool> {
    let filter = Filter { context, phase: "load", outputs: &mut Outputs::default() };
    if !intake.take(filter, set, || ())? {
        return Ok(false);
    }
    let fits = AtomicBool::new(true);
    let sink = |batch: Batch| {
        if fits.load(Relaxed) {
            let chosen = &Vec::from_iter(0..batch.keys.len() as u32);
            let misfit =
                intake.roster().write().add(batch.text, batch.keys, chosen, |_, _| (), |_| ());
            fits.fetch_and(misfit.is_none(), Relaxed);
        }
        Ok(())
    };
    set.scan_tallies(&mut context.per_thread(|| Ok(Box::new(sink) as _))?)?;
    Ok(fits.into_inner())
}

/// The entries of `roster` that are in `earlier` and in `set` too.
fn tick(
    context: &Context,
    roster: &Roster<()>,
    earlier: Option<Bitmap>,
    mut set: Keys,
) -> Result<Bitmap> {
    let ticks = roster.ticks(context)?;
    let sink = |batch: Batch| {
        roster.find(batch.text, batch.keys, |_, entry| {
            if is_ticked(&earlier, entry.address) {
                ticks.set(entry.address.into());
            }
        });
        Ok(())
    };
    set.scan(KeyPass::new("load", Reading::LAST), context.per_thread(|| Ok(Box::new(sink) as _))?)?;
    Ok(ticks)
}

/// With no ticks, every entry counts.
#[inline]
fn is_ticked(ticks: &Option<Bitmap>, address: u32) -> bool {
    ticks.as_ref().is_none_or(|ticks| ticks.get(address.into()))
}
