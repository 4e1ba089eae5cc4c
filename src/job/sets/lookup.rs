//! The plan for a set that fits in memory: hold it in a table, and look up each record's key in one pass.
//!
//! Each further set sets a bit for the keys that it shares with the first, so only the first set is held. If the first
//! set does not fit after all, its keys so far go on to the [join](super::join).

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::join::join_operands;
use super::{Operands, SetsSpec};
use crate::context::Context;
use crate::error::Result;
use crate::exec::filter::{Filter, FilterBatch, FilterOutputs, HashBuild};
use crate::exec::scan::{KeyPass, KeyScan};
use crate::group::InsertionOrderTable;
use crate::input::ReadMode;
use crate::job::dedup::DedupSpec;
use crate::key::Batch;
use crate::sys::memory::bitmap::Bitmap;

pub(super) fn look_up(
    spec: &SetsSpec,
    context: &Context,
    mut operands: Operands,
    mut outputs: FilterOutputs,
) -> Result<()> {
    let build = HashBuild::new(context, operands.sets.iter().chain([&operands.printed]))?;
    if !load(context, &build, &mut operands.sets[0])? {
        context.monitor.note_plan("marks", "the keys of the other inputs did not fit in memory");
        operands.sets[0].set_head(build.into_table())?;
        return join_operands(spec, context, operands, outputs);
    }
    let Operands { mut printed, sets } = operands;
    if spec.unique && !spec.intersects {
        drop(sets);
        return DedupSpec::default().write_new(context, build, printed, outputs);
    }

    context.monitor.note_plan("table", "the keys of the other inputs fit in memory");
    let table = build.into_table();
    let mut in_all = None;
    for set in sets.into_iter().skip(1) {
        in_all = Some(tick(context, &table, in_all, set)?);
    }
    let seen = spec.unique.then(|| table.ticks(context)).transpose()?;
    let filter = Filter { context, phase: "filter", outputs: &mut outputs };
    filter.run(
        &mut printed,
        (),
        |(), FilterBatch { batch, verdicts, indices: addresses, turn }| {
            verdicts.fill(!spec.intersects);
            addresses.clear();
            table.find(batch.text, batch.keys, |index, entry| {
                if is_ticked(&in_all, entry.address) {
                    verdicts[index] = spec.intersects;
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

/// Adds the keys of `set` to `build`, and returns whether all of them fit.
fn load(context: &Context, build: &HashBuild<()>, set: &mut KeyScan) -> Result<bool> {
    let filter = Filter { context, phase: "load", outputs: &mut FilterOutputs::default() };
    if !build.take(filter, set, || ())? {
        return Ok(false);
    }
    let fits = AtomicBool::new(true);
    let sink = |batch: Batch| {
        if fits.load(Relaxed) {
            let chosen = &Vec::from_iter(0..batch.keys.len() as u32);
            let misfit =
                build.table().write().add(batch.text, batch.keys, chosen, |_, _| (), |_| ());
            fits.fetch_and(misfit.is_none(), Relaxed);
        }
        Ok(())
    };
    set.scan_tallies(&mut context.per_thread(|| Ok(Box::new(sink) as _))?)?;
    Ok(fits.into_inner())
}

/// Returns a bitmap of the entries of `table` that are in both `earlier` and `set`.
fn tick(
    context: &Context,
    table: &InsertionOrderTable<()>,
    earlier: Option<Bitmap>,
    mut set: KeyScan,
) -> Result<Bitmap> {
    let ticks = table.ticks(context)?;
    let sink = |batch: Batch| {
        table.find(batch.text, batch.keys, |_, entry| {
            if is_ticked(&earlier, entry.address) {
                ticks.set(entry.address.into());
            }
        });
        Ok(())
    };
    set.scan(
        KeyPass::new("load", ReadMode::LAST),
        context.per_thread(|| Ok(Box::new(sink) as _))?,
    )?;
    Ok(ticks)
}

/// Returns whether the bit of the entry at `address` is set. Without a bitmap, every entry counts as set.
#[inline]
fn is_ticked(ticks: &Option<Bitmap>, address: u32) -> bool {
    ticks.as_ref().is_none_or(|ticks| ticks.get(address.into()))
}
