//! `join`: each record of the left input with each *partner*, a record of the right input that has its key.

mod lists;
mod open;
mod pairs;
mod printer;
mod sorted;
mod table;
#[cfg(test)]
mod tests;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub use self::open::JoinInputs;
use self::printer::JoinPrinter;
use crate::context::Context;
use crate::error::Result;
use crate::exec::filter::FilterOutputs;
use crate::exec::scan::{KeyScan, TextSink, estimate, fill_sieve};
use crate::exec::sorter::{Resort, RunBuilder, Verbatim};
use crate::format::joined::{RecordJoiner, Side};
use crate::group::Multimap;
use crate::input::{BlockOrder, ReadMode};
use crate::key::{AfterBatch, BATCH_SIZE, Batch, HashedKey, Key};
use crate::sieve::NarrowSieve;
use crate::sys::thread::turns::Turns;

/// A left input this many times smaller than the right one fills a sieve, which the right records must pass.
const SMALL_INPUT: u64 = 4;
/// The sieve takes at most one part in this many of the memory, and otherwise this many bytes for each key.
const PARTS_PER_SIEVE: u64 = 3;
const SIEVE_BYTES_PER_KEY: u64 = 32;
/// A sieve with fewer bytes than this for each key would rule out too little to pay for its pass.
const LEAST_BYTES_PER_KEY: u64 = 2;

/// All that the answer of `join` depends on, apart from its inputs.
#[derive(Clone, Debug, Default)]
pub struct JoinSpec {
    pub key: Key,
    pub other_fields: Option<String>,
    /// Whether left records without a partner are printed.
    pub keeps_left: bool,
    /// Whether right records without a partner are printed, and left ones too.
    pub keeps_all: bool,
    /// Whether to use the sieve, if a test forces the choice.
    pub forced_sieve: Option<bool>,
}

impl JoinSpec {
    pub fn write(
        &self,
        context: &Context,
        inputs: JoinInputs,
        mut outputs: FilterOutputs,
    ) -> Result<()> {
        let JoinInputs { mut left, mut right, joiner, .. } = inputs;
        let printer = JoinPrinter::new(self, context, &left, &joiner)?;
        right.prepare(0)?;
        // The writer of the left input's pipe may wait until the right one has been read, so a peek could block.
        if right.input.length().is_some() {
            left.peek()?;
        }
        left.make_room(printer.stream.memory())?;
        open::check_syntaxes([&left, &right])?;
        let sieve = self.sift(context, &mut left, &right)?;
        let total = context.budget.available();
        let memory =
            right.spare_memory().min(left.spare_memory().saturating_sub(printer.stream.memory()));
        let memory = memory - memory / Multimap::PARTS_PER_TICKS;
        let volume = sorted::volume(&left, &right, memory)?;
        let loader = PartnerLoader {
            context,
            joiner: &joiner,
            sieve: sieve.as_ref(),
            keeps_keyless: self.keeps_all,
        };
        let builders = if sieve.is_none() && right.input.exact_length() > Some(memory as u64) {
            RunBuilder::several(context, context.threads, memory, volume.entries)?
        } else {
            let builder =
                loader.load(&mut right, RunBuilder::alone(context, memory, volume.entries)?)?;
            if !builder.has_overflowed() {
                drop(right);
                return table::probe(
                    printer,
                    Multimap::new(context, builder.into_arena())?,
                    left,
                    &mut outputs,
                );
            }
            builder.share(context)?
        };
        let builders = sorted::add_entries(&loader, builders, &mut left, right)?;
        drop(sieve);
        sorted::match_and_print(
            printer,
            builders,
            Resort { memory: total, volume: volume.pairs },
            left,
            &mut outputs,
        )
    }

    /// Makes a pass that fills a sieve with the keys of `left`, if that may keep much of `right` off the disk.
    fn sift(
        &self,
        context: &Context,
        left: &mut KeyScan,
        right: &KeyScan,
    ) -> Result<Option<NarrowSieve>> {
        let memory = left.spare_memory().min(right.spare_memory()) as u64;
        let is_lopsided = (left.input.length().zip(right.input.length()))
            .is_some_and(|(left, right)| right > memory && left < right / SMALL_INPUT);
        if self.keeps_all || !self.forced_sieve.unwrap_or(is_lopsided) {
            return Ok(None);
        }
        let keys = estimate::key_count(left)?.unwrap_or(0);
        let bytes = keys.saturating_mul(SIEVE_BYTES_PER_KEY).min(memory / PARTS_PER_SIEVE);
        if bytes / LEAST_BYTES_PER_KEY < keys {
            return Ok(None);
        }
        let sieve = NarrowSieve::new(context, bytes as usize, 4)?;
        fill_sieve(left, &sieve).map(|()| Some(sieve))
    }
}

/// Turns right records into tagged entries. A tag is the record's position plus one, and the payload is the record.
struct PartnerLoader<'a> {
    context: &'a Context,
    joiner: &'a RecordJoiner,
    sieve: Option<&'a NarrowSieve>,
    keeps_keyless: bool,
}

impl PartnerLoader<'_> {
    /// Adds the records of `right` to `builder` in input order, and stops soon after it has overflowed.
    fn load(&self, right: &mut KeyScan, builder: RunBuilder) -> Result<RunBuilder> {
        let (turns, is_full) = (Turns::new(&self.context.monitor, builder), AtomicBool::new(false));
        let sinks = self.context.per_thread(|| -> Result<TextSink> {
            Ok(Box::new(|batcher, block, place| {
                batcher.split(block, place.origin, &mut |batch| {
                    let (mut builder, next) = (turns.take(place.number)?, batch.next);
                    self.add(&mut builder, batch)?;
                    is_full.store(builder.has_overflowed(), Relaxed);
                    if next == AfterBatch::Block {
                        builder.pass();
                    }
                    Ok(())
                })
            }))
        })?;
        self.context.monitor.begin("load", right.input.workload());
        let reading = ReadMode::ConsumingUntil(&|| is_full.load(Relaxed));
        right.read_text(reading, BlockOrder::Input, BATCH_SIZE, sinks)?;
        Ok(turns.into_inner())
    }

    fn add(
        &self,
        builder: &mut RunBuilder,
        Batch { text, keys, records, .. }: Batch,
    ) -> Result<()> {
        let mut may_match = [true; BATCH_SIZE];
        self.sieve
            .iter()
            .for_each(|sieve| sieve.test(keys, 1, |index, may| may_match[index] = may));
        for (index, span) in records.in_order(keys) {
            let record = records.record(span);
            self.joiner.note_width(Side::Right, record);
            if index.map_or(self.keeps_keyless, |index| may_match[index]) {
                let key = index.map_or(HashedKey::default(), |index| keys[index]);
                let tag = records.position + u64::from(span.start()) + 1;
                builder.add_tagged(self.context, &Verbatim, &key, text, tag, record)?;
            }
        }
        builder.note_growth();
        Ok(())
    }
}
