//! One thread's table of states, in which the records of a key fold before they go to the grouper.
//!
//! The size of a state depends on the aggregates, so the table holds only where each state lies. A full table is passed
//! on and emptied, and the last merge adds up the partial states of each key.

use super::entry::{EntryWriter, Prefix, STATE};
use crate::agg::summary::SummaryLayout;
use crate::agg::{Accumulator, Occurrence};
use crate::context::Context;
use crate::error::Result;
use crate::exec::aggregate::GroupInput;
use crate::group::{InsertionOrderTable, memory_per_key};
use crate::key::HashedKey;
use crate::sys::KIB;
use crate::sys::memory::pages::Pages;

/// The length of a key, as a guess for dividing the memory between keys and states.
const USUAL_KEY: f64 = 32.0;
/// The start of the state of a key that the table does not hold.
const NOWHERE: usize = usize::MAX;

pub struct PartialTable<'a> {
    layout: &'a SummaryLayout,
    /// The place of each key is the index of the first word of its state.
    table: InsertionOrderTable<Occurrence>,
    states: Pages,
    used_words: usize,
    /// The start of the state of each record of a batch.
    starts: Vec<usize>,
    /// The indices in a batch of the keys that the table did not hold, and those keys.
    new_indices: Vec<u32>,
    new_keys: Vec<HashedKey>,
    encoded: Vec<u8>,
}

impl<'a> PartialTable<'a> {
    /// The memory of a table that holds a few of the largest states.
    pub const LEAST_MEMORY: usize = 128 * KIB;

    /// `layout` must have a state.
    pub fn new(context: &Context, layout: &'a SummaryLayout, memory: usize) -> Result<Self> {
        let state = size_of_val(&layout.initial[..]);
        let memory = memory.max(Self::LEAST_MEMORY) - layout.encoded_limit();
        let count = (memory.min(context.tuning.structure_limit)
            / (state + memory_per_key(USUAL_KEY) as usize))
            .max(1);
        Ok(Self {
            layout,
            table: InsertionOrderTable::new(context, memory - count * state)?,
            states: Pages::new(&context.budget, count * state)?,
            used_words: 0,
            starts: Vec::new(),
            new_indices: Vec::new(),
            new_keys: Vec::new(),
            encoded: vec![0; layout.encoded_limit()],
        })
    }

    /// Finds the states of a batch of `keys`, and has `fold` add their records. It gets the states, where those of some
    /// consecutive keys start, and the index of the first of these keys.
    pub fn add(
        &mut self,
        text: &[u8],
        all_keys: &[HashedKey],
        fold: impl Fn(&mut [u64], &[usize], usize),
        writer: &mut EntryWriter,
        out: &mut GroupInput<u64>,
    ) -> Result<()> {
        let mut done = 0;
        while let keys @ [first, ..] = &all_keys[done..] {
            let was_empty = self.table.occupied() == 0;
            let mut count = self.place(text, keys);
            if count == 0 && was_empty {
                // The key is too long for the table, so its record is passed on by itself.
                let mut state = self.layout.initial.clone();
                fold(&mut state, &[0], done);
                let state = Prefix::whole(self.layout.encode(&state, &mut self.encoded));
                writer.push(Prefix::of(first, text), STATE, state, out)?;
                count = 1;
            } else {
                fold(bytemuck::cast_slice_mut(&mut self.states), &self.starts[..count], done);
            }
            done += count;
            if done < all_keys.len() {
                self.flush(writer, out)?;
            }
        }
        Ok(())
    }

    /// Finds or starts the states of `keys` in order until one does not fit, and returns how many have one.
    fn place(&mut self, text: &[u8], keys: &[HashedKey]) -> usize {
        let Self { layout, table, starts, new_indices, new_keys, .. } = self;
        starts.clear();
        starts.resize(keys.len(), NOWHERE);
        table.find(text, keys, |index, entry| starts[index] = entry.value.place() as usize);
        new_indices.clear();
        new_indices
            .extend((0..keys.len() as u32).filter(|&index| starts[index as usize] == NOWHERE));
        if new_indices.is_empty() {
            return keys.len();
        }
        let (states, width) =
            (bytemuck::cast_slice_mut::<_, u64>(&mut self.states), layout.initial.len());
        let room = (states.len() - self.used_words) / width;
        let end = new_indices.get(room).map_or(keys.len(), |&index| index as usize);
        new_indices.truncate(room);
        // Each new record is offered a state. Those of a key that repeats within the batch all take the first.
        for &index in &*new_indices {
            starts[index as usize] = self.used_words;
            states[self.used_words..][..width].copy_from_slice(&layout.initial);
            self.used_words += width;
        }
        let (offer, mut added) =
            (|index: usize, _: &_| Occurrence::new(1, starts[index] as u64), 0);
        let end = table.add(text, keys, new_indices, offer, |_| added += 1).unwrap_or(end);
        if added < new_indices.len() {
            new_keys.clear();
            new_keys.extend(new_indices.iter().map(|&index| keys[index as usize]));
            table.find(text, new_keys, |new, entry| {
                starts[new_indices[new] as usize] = entry.value.place() as usize
            });
        }
        end
    }

    /// Passes on every state, and empties the table.
    pub fn flush(&mut self, writer: &mut EntryWriter, out: &mut GroupInput<u64>) -> Result<()> {
        let states: &[u64] = bytemuck::cast_slice(&self.states);
        for entry in self.table.entries(&mut 0) {
            let state = &states[entry.value.place() as usize..];
            let length = self.layout.encode(state, &mut self.encoded).len();
            writer.push(
                Prefix::whole(entry.key),
                STATE,
                Prefix { text: &self.encoded, length },
                out,
            )?;
        }
        self.table.clear();
        self.used_words = 0;
        Ok(())
    }
}
