//! The plan for a right input that fits in memory: look up the partners of each left record as it is read.

use super::printer::{JoinPrinter, PartnerSource, RowWriter};
use crate::error::Result;
use crate::exec::filter::FilterOutputs;
use crate::exec::scan::KeyScan;
use crate::group::{Address, Multimap};
use crate::key::Batch;
use crate::sys::memory::bitmap::Bitmap;

pub fn probe(
    printer: JoinPrinter,
    table: Multimap,
    mut left: KeyScan,
    outputs: &mut FilterOutputs,
) -> Result<()> {
    let context = printer.stream.context;
    context.monitor.note_plan("table", "the partners fit in memory");
    let matched = printer.keeps_all.then(|| table.ticks(context)).transpose()?;
    let probe = || Ok(TableProbe { table: &table, matched: matched.as_ref(), lasts: Vec::new() });
    printer.print_left(&mut left, context.per_thread(probe)?, outputs)?;
    let Some(matched) = matched else { return Ok(()) };
    printer.print_right(outputs, |row| {
        let mut unmatched = table.all().filter(|&(address, _)| !matched.get(address.into()));
        unmatched.try_for_each(|(_, record)| row.write(record))
    })
}

struct TableProbe<'a> {
    table: &'a Multimap,
    /// The entries that have been a partner, if the others are printed too.
    matched: Option<&'a Bitmap>,
    /// The address of the last partner of each key of the batch.
    lasts: Vec<Option<Address>>,
}

impl PartnerSource for TableProbe<'_> {
    fn begin_batch(&mut self, batch: &Batch) {
        self.table.find(batch.text, batch.keys, &mut self.lasts);
    }

    #[inline(always)]
    fn give(&mut self, index: usize, _: u64, row: &mut RowWriter) -> Result<()> {
        let Some(last) = self.lasts[index] else { return Ok(()) };
        for (address, partner) in self.table.ring(last) {
            self.matched.map(|matched| matched.set(address.into()));
            row.write(partner)?;
        }
        Ok(())
    }
}
