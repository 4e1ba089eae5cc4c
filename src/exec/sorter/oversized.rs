//! Lines whose entries are larger than a thread's arena. They wait in temporary space, each after its
//! length and position, until the memory of all threads is free.

use super::memory::{entry_limit, refuse_entry};
use crate::context::Context;
use crate::error::Result;
use crate::order::EntryEncoder;
use crate::run::RunSet;
use crate::store::checked_spill::CheckedSpill;
use crate::sys::memory::pages::Pages;

/// The lines of one thread whose entries did not fit in its arena.
pub struct Oversized(CheckedSpill);

impl Oversized {
    pub fn new(context: &Context) -> Self {
        Self(CheckedSpill::new(&context.temp))
    }

    pub fn push(&self, line: &[u8], position: u64) -> Result<()> {
        self.0.append(bytemuck::bytes_of(&[line.len() as u64, position]))?;
        self.0.append(line)
    }

    /// Writes each line to `run_set` as a run of its own. `longest` is the length of the longest line.
    pub fn into_runs(
        self,
        context: &Context,
        encoder: &impl EntryEncoder,
        longest: usize,
        run_set: &mut RunSet<u64>,
    ) -> Result<()> {
        let mut line = Pages::new(&context.budget, longest)?;
        let mut entry = Pages::new(&context.budget, entry_limit(context))?;
        let mut offset = 0;
        while offset < self.0.length() {
            let mut head = [0u64; 2];
            self.0.read_at(bytemuck::bytes_of_mut(&mut head), offset)?;
            let [length, position] = head;
            let line = &mut line[..length as usize];
            self.0.read_at(line, offset + size_of_val(&head) as u64)?;
            offset += size_of_val(&head) as u64 + length;
            let length = encoder.encode(line, line.len(), position, &mut entry);
            let entry = entry.get(..length).ok_or_else(|| refuse_entry(context, line, length))?;
            run_set.write_run(context, |writer| writer.push_joined(&[entry], 1))?;
        }
        Ok(())
    }
}
