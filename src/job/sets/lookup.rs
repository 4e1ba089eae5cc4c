//! The plan for a set that fits in memory: hold it in a table, and look up each record's key in one pass.
//!
//! Each further set sets a bit for the keys that it shares with the first, so only the first set is held. If the first
//! set does not fit after all, its keys so far go on to the [join](super::join).

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::join::join_operands;
use super::ngram_table::NgramTable;
use super::{Operands, SetsSpec};
use crate::context::Context;
use crate::error::Result;
use crate::exec::filter::{Filter, FilterBatch, FilterOutputs, HashBuild};
use crate::exec::scan::{KeyPass, KeyScan, estimate};
use crate::group::InsertionOrderTable;
use crate::input::ReadMode;
use crate::job::dedup::DedupSpec;
use crate::key::Batch;
use crate::sys::memory::bitmap::Bitmap;

/// Most n-grams of a set differ, but its single tokens repeat. Their table starts with room for at most this many.
const USUAL_VOCABULARY: u64 = 1 << 20;
const TOO_MANY_KEYS: &str = "the keys of the other inputs did not fit in memory";

/// The keys of the first set, in memory. Each has an address.
trait HeldSet: Sync {
    /// Returns a bitmap with a clear bit for each address.
    fn ticks(&self, context: &Context) -> Result<Bitmap>;

    /// Calls `found` with the index and the address of each key of `batch` that the set has, in order.
    fn find_keys(&self, batch: &Batch, found: impl FnMut(usize, u32));
}

impl HeldSet for InsertionOrderTable<()> {
    fn ticks(&self, context: &Context) -> Result<Bitmap> {
        self.ticks(context)
    }

    #[inline(always)]
    fn find_keys(&self, batch: &Batch, mut found: impl FnMut(usize, u32)) {
        self.find(batch.text, batch.keys, |index, entry| found(index, entry.address));
    }
}

impl HeldSet for NgramTable {
    fn ticks(&self, context: &Context) -> Result<Bitmap> {
        self.ticks(context)
    }

    fn find_keys(&self, batch: &Batch, found: impl FnMut(usize, u32)) {
        self.find(batch.text, batch.keys, found);
    }
}

pub(super) fn look_up(
    spec: &SetsSpec,
    context: &Context,
    mut operands: Operands,
    outputs: FilterOutputs,
) -> Result<()> {
    let build = HashBuild::new(context, operands.sets.iter().chain([&operands.printed]))?;
    if !load(context, &build, &mut operands.sets[0])? {
        context.monitor.note_plan("marks", TOO_MANY_KEYS);
        operands.sets[0].set_head(build.into_table())?;
        return join_operands(spec, context, operands, outputs);
    }
    if spec.unique && !spec.intersects {
        drop(operands.sets);
        return DedupSpec::default().write_new(context, build, operands.printed, outputs);
    }
    filter_by(build.into_table(), spec, context, operands, outputs)
}

/// Does the work of [`look_up`] where keys are tokens. If the first set does not fit, the join reads it again.
pub(super) fn look_up_tokens(
    spec: &SetsSpec,
    context: &Context,
    mut operands: Operands,
    outputs: FilterOutputs,
) -> Result<()> {
    operands.sets[0].copy_streams(None)?;
    let has_ngrams = operands.printed.plan.tokens.is_some_and(|tokens| tokens.ngram > 1);
    let most = if has_ngrams { u64::MAX } else { USUAL_VOCABULARY };
    let expected = estimate::key_count(&operands.sets[0])?.unwrap_or(0).min(most);
    let memory = Filter::spare_memory(context, operands.sets.iter().chain([&operands.printed]));
    let table = Mutex::new(Some(NgramTable::new(context, memory, expected)?));
    let sink = |batch: Batch| {
        let mut table = table.lock();
        if table.as_mut().map(|it| it.add(context, batch.text, batch.keys)).transpose()?
            == Some(false)
        {
            *table = None;
        }
        Ok(())
    };
    let sinks = context.per_thread(|| Ok(Box::new(sink) as _))?;
    operands.sets[0].scan(KeyPass::new("load", ReadMode::Repeatable), sinks)?;
    let Some(table) = table.into_inner() else {
        context.monitor.note_plan("marks", TOO_MANY_KEYS);
        return join_operands(spec, context, operands, outputs);
    };
    filter_by(table, spec, context, operands, outputs)
}

/// Ticks the keys of `table` in each further set, and then judges the printed input.
fn filter_by(
    table: impl HeldSet,
    spec: &SetsSpec,
    context: &Context,
    Operands { mut printed, sets }: Operands,
    mut outputs: FilterOutputs,
) -> Result<()> {
    context.monitor.note_plan("table", "the keys of the other inputs fit in memory");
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
            table.find_keys(&batch, |index, address| {
                if is_ticked(&in_all, address) {
                    verdicts[index] = spec.intersects;
                    addresses.push(address);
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
    if !build.take(filter, set, |_| ())? {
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
    table: &impl HeldSet,
    earlier: Option<Bitmap>,
    mut set: KeyScan,
) -> Result<Bitmap> {
    let ticks = table.ticks(context)?;
    let sink = |batch: Batch| {
        table.find_keys(&batch, |_, address| {
            if is_ticked(&earlier, address) {
                ticks.set(address.into());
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
