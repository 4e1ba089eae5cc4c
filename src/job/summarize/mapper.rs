//! Turns one thread's records into the entries of a summary.

use super::entry::{EntryWriter, FIRST_STREAM, LongEntries, Prefix, STATE};
use super::partials::PartialTable;
use super::uncounted::UncountedRecords;
use crate::agg::summary::SummaryLayout;
use crate::error::Result;
use crate::exec::aggregate::{GroupInput, Mapper};
use crate::exec::scan::KeyScan;
use crate::key::{Batch, HashedKey, Hasher, ValuePlan};

/// The tables of states take one part in this many of the memory, if the grouper has streams to take too.
const PARTS_BESIDE_STREAMS: usize = 3;
/// The tables of states take one part in this many of the memory, if the grouper gets only what overflows them.
const PARTS_ALONE: usize = 2;
/// The tables of states take one part in this many of the memory, if small groups need no state.
const PARTS_FOR_LARGE_GROUPS: usize = 8;

pub struct SummaryMapper<'a> {
    layout: &'a SummaryLayout,
    values: ValuePlan,
    hasher: Hasher,
    /// `None` if no aggregate needs a state.
    partials: Option<PartialTable<'a>>,
    /// `None` if every record must have a state.
    uncounted: Option<UncountedRecords>,
    writer: EntryWriter<'a>,
    /// Whether the one row for the whole input has yet to get an entry, which it needs even if there is no record.
    owes_an_entry: bool,
}

impl<'a> SummaryMapper<'a> {
    pub fn least_memory(layout: &SummaryLayout) -> usize {
        let for_states = PartialTable::LEAST_MEMORY + UncountedRecords::MEMORY;
        EntryWriter::MEMORY + if layout.initial.is_empty() { 0 } else { for_states }
    }

    /// `limit` is how many records of a key each thread may leave uncounted.
    pub fn for_each_thread(
        keys: &KeyScan,
        layout: &'a SummaryLayout,
        long: &'a LongEntries,
        limit: u16,
    ) -> Result<Vec<Self>> {
        let KeyScan { context, plan, hasher, .. } = keys;
        let parts = match layout.streams() {
            0 => PARTS_ALONE,
            _ if limit > 0 => PARTS_FOR_LARGE_GROUPS,
            _ => PARTS_BESIDE_STREAMS,
        };
        let memory = keys.spare_memory() / parts / context.threads;
        context.per_thread(|| {
            let partials =
                (!layout.initial.is_empty()).then(|| PartialTable::new(context, layout, memory));
            Ok(Self {
                layout,
                values: plan.values.clone(),
                hasher: hasher.clone(),
                partials: partials.transpose()?,
                uncounted: (limit > 0)
                    .then(|| UncountedRecords::new(context, limit))
                    .transpose()?,
                writer: EntryWriter::new(context, hasher.clone(), long)?,
                owes_an_entry: plan.shape.names.is_empty(),
            })
        })
    }

    /// Writes an entry for each text of each record, and cuts the texts off `keys`.
    fn add_texts(
        &mut self,
        text: &[u8],
        keys: &mut [HashedKey],
        out: &mut GroupInput<u64>,
    ) -> Result<()> {
        let mut values = Vec::new();
        for key in keys {
            self.values.split_texts(text, key, &mut values);
            let key = Prefix::of(key, text);
            for (tag, value) in (FIRST_STREAM..).zip(&values) {
                match *value {
                    Some(value) => self.writer.push(key, tag, Prefix::whole(value), out)?,
                    // A key whose records have no value must still get its row.
                    None if self.partials.is_none() => {
                        self.writer.push(key, STATE, Prefix::whole(&[]), out)?
                    }
                    None => {}
                }
            }
        }
        Ok(())
    }
}

impl Mapper<u64> for SummaryMapper<'_> {
    fn map(
        &mut self,
        Batch { text, keys, weight, records, .. }: Batch,
        out: &mut GroupInput<u64>,
    ) -> Result<()> {
        let layout = self.layout;
        if layout.texts > 0 {
            self.add_texts(text, keys, out)?;
        }
        for (tag, &input) in (FIRST_STREAM + layout.texts as u8..).zip(&layout.sorted_numbers) {
            for (key, numbers) in keys.iter().zip(records.numbers.chunks_exact(layout.numbers)) {
                if numbers[input].has_value() {
                    self.writer.push_number(
                        Prefix::of(key, text),
                        tag,
                        numbers[input].decimal(),
                        out,
                    )?;
                }
            }
        }
        let Some(partials) = &mut self.partials else { return Ok(()) };
        match keys {
            _ if layout.texts == 0 => {}
            // A long key is alone in its batch, with no padding after it.
            [key] => key.hash = self.hasher.hash(key.bytes(text)),
            _ => _ = self.hasher.hash_all(text, keys),
        }
        let (keys, numbers) = match &mut self.uncounted {
            Some(uncounted) => uncounted.sift(keys, records.numbers),
            None => (&*keys, records.numbers),
        };
        let fold = |states: &mut [u64], starts: &[usize], first: usize| match records.totals {
            Some(totals) => starts.iter().for_each(|&start| {
                layout.add_totals(&mut states[start..], weight, totals);
            }),
            None => layout.add(states, starts, &numbers[first * layout.numbers..]),
        };
        partials.add(text, keys, fold, &mut self.writer, out)
    }

    fn flush(&mut self, out: &mut GroupInput<u64>) -> Result<()> {
        if std::mem::take(&mut self.owes_an_entry) {
            let room = &mut vec![0; self.layout.encoded_limit()];
            let state = Prefix::whole(self.layout.encode(&self.layout.initial, room));
            self.writer.push(Prefix::whole(&[]), STATE, state, out)?;
        }
        if let Some(partials) = &mut self.partials {
            partials.flush(&mut self.writer, out)?;
        }
        self.writer.flush(out)
    }
}
