//! Reads a sort's input into its builders.

use super::RunBuilder;
use super::rows::{add_lines, add_rows};
use crate::context::Context;
use crate::error::Result;
use crate::input::{BlockOrder, BlockScan, BlockSink, ReadMode};
use crate::key::{RecordScanner, SkipLog};
use crate::order::EntryEncoder;

/// The input of a sort, with all that it takes to fill run builders from it.
pub struct SortInput<'a, E> {
    pub context: &'a Context,
    pub encoder: &'a E,
    pub input: &'a mut BlockScan,
    pub skip_log: Option<&'a SkipLog>,
}

impl<E: EntryEncoder> SortInput<'_, E> {
    /// Reads lines into `builders`, and returns whether the input has ended. Calls `when_due` if a run has been written
    /// or is about to be.
    pub fn fill(
        &mut self,
        reading: ReadMode,
        builders: &mut [RunBuilder],
        when_due: &(dyn Fn() + Sync),
    ) -> Result<bool> {
        let Self { context, encoder, skip_log, .. } = *self;
        let framing = self.input.framing;
        let layout = self.input.layout.clone();
        let sinks = builders.iter_mut().map(|builder| -> BlockSink {
            let mut scanner = RecordScanner::new(framing, &layout.header_spec, skip_log);
            Box::new(move |block, place| {
                let written = builder.run_set.bytes();
                match skip_log.is_some() || !framing.raw {
                    true => add_rows(builder, context, encoder, block, place, &mut scanner)?,
                    false => add_lines(builder, context, encoder, block, place, framing)?,
                }
                builder.note_growth();
                let has_spilled = builder.run_set.bytes() > written || builder.oversized.is_some();
                if has_spilled || builder.arena.is_nearly_full() {
                    when_due();
                }
                Ok(0)
            })
        });
        let has_ended = self.input.read(reading, BlockOrder::Any, sinks.collect())?;
        skip_log.iter().for_each(|skip_log| skip_log.save(context));
        Ok(has_ended)
    }
}
