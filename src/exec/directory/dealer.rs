//! Cuts an answer into as many records for each input as that had.

use crate::error::Result;
use crate::exec::filter::FilterOutputs;
use crate::format::{Framing, RecordCutter};
use crate::sys::memory::budget::Lease;

pub struct RecordDealer<'o> {
    outputs: FilterOutputs<'o>,
    cutter: RecordCutter,
    /// How many more records each source gets.
    counts: Vec<u64>,
    source: usize,
    _counts: Lease,
}

impl<'o> RecordDealer<'o> {
    pub fn new(
        outputs: FilterOutputs<'o>,
        framing: Framing,
        counts: Vec<u64>,
        lease: Lease,
    ) -> Self {
        Self { outputs, cutter: framing.cutter(), counts, source: 0, _counts: lease }
    }

    /// Takes the next piece of the answer. If there is only one output, it all goes there.
    pub fn write(&mut self, mut text: &[u8]) -> Result<()> {
        let write = self.outputs.kept.as_mut().expect("a dealer has an output");
        let Some(on_source) = self.outputs.on_source else { return write(text) };
        while !text.is_empty() {
            while self.counts[self.source] == 0 {
                self.source += 1;
            }
            let (left, mut length) = (&mut self.counts[self.source], 0);
            while *left > 0 && length < text.len() {
                let end = self.cutter.first_end(&text[length..]);
                (*left, length) = (
                    *left - u64::from(end.is_some()),
                    end.map_or(text.len(), |end| length + end + 1),
                );
            }
            on_source(self.source)?;
            write(&text[..length])?;
            text = &text[length..];
        }
        Ok(())
    }
}
