//! `sort -m`: always takes the least of the inputs' next lines, and of equal ones the earliest.
//!
//! Merging neighbours first gives the same result, even if the inputs are not sorted. So inputs that are too many for
//! the descriptors or the memory are merged in levels. If their lines turn out too long to hold at once, the rest of the
//! inputs is merged in smaller groups.

use std::io::{BufWriter, Write};

use super::line_cursor::{LastLine, LineCursor, SMALL_BUFFER};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::format::Framing;
use crate::input::{LineStatus, UnopenedLines};
use crate::order::SortOrder;
use crate::run::BOOKKEEPING;
use crate::store::checked_spill::CheckedSpill;
use crate::sys::KIB;
use crate::sys::memory::budget::exhausted;

const LEAST_BUFFER: usize = 16 * KIB;
/// The most inputs that are merged at once. Each takes two memory mappings, and the kernel allows about
/// 65,000 per process.
const MOST_INPUTS: usize = 8192;
pub const WRITE_BUFFER: usize = 64 * KIB;

/// A function that gets the codes and the bytes of each line, and returns false if it lacks the memory to take them.
type Emit<'a> = &'a mut dyn FnMut([&[u8]; 2]) -> Result<bool>;

/// Merges the lines of several inputs on one thread, for `sort -m`.
pub struct Merger<'a> {
    pub context: &'a Context,
    pub order: &'a SortOrder,
    pub framing: Framing,
}

impl Merger<'_> {
    pub fn merge(
        &self,
        inputs: Vec<UnopenedLines>,
        mut print: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let Self { context, order, .. } = *self;
        let mut previous = order.is_unique.then(|| LastLine::new(context)).transpose()?;
        let decoder = inputs.iter().map(|input| input.decoder_memory).max().unwrap_or(0);
        let each = decoder.saturating_add(LEAST_BUFFER + SMALL_BUFFER + BOOKKEEPING);
        let affordable = self.buffer_memory() / each;
        let limits = [affordable, context.open_file_limit, context.tuning.fan_in_limit];
        let fan_in = limits.into_iter().fold(MOST_INPUTS, usize::min).max(2);
        let reason = format!("{} inputs, at most {fan_in} at once", inputs.len());
        context.monitor.note_plan("merge", reason);

        let mut records = 0;
        self.merge_all(inputs, fan_in, &mut |keyed| {
            let last = previous.as_ref().and_then(LastLine::keyed);
            if last.is_none_or(|last| order.compare(last, keyed).is_ne()) {
                if let Some(previous) = &mut previous
                    && !previous.replace(context, order, keyed)?
                {
                    return Ok(false);
                }
                print(keyed[1])?;
            }
            records += 1;
            Ok(true)
        })?;
        context.monitor.update_stats(|stats| (stats.records, stats.passes) = (records, 1));
        Ok(())
    }

    /// Returns the memory for the inputs' initial buffers. The rest of the budget is for long lines.
    fn buffer_memory(&self) -> usize {
        self.context.budget.available() / 2
    }

    fn merge_all(
        &self,
        mut inputs: Vec<UnopenedLines>,
        mut fan_in: usize,
        emit: Emit,
    ) -> Result<()> {
        while !inputs.is_empty() {
            while inputs.len() > fan_in {
                inputs = self.merge_level(inputs, fan_in)?;
            }
            inputs = self.merge_at_once(inputs, emit)?;
            if fan_in == 2 && !inputs.is_empty() {
                return Err(exhausted());
            }
            fan_in = (inputs.len() / 4).max(2);
        }
        Ok(())
    }

    /// Merges each input at most once, and no more of them than it takes to leave `fan_in`.
    fn merge_level(&self, inputs: Vec<UnopenedLines>, fan_in: usize) -> Result<Vec<UnopenedLines>> {
        let (mut rest, mut merged) = (inputs.into_iter(), Vec::new());
        while rest.len() > 1 && merged.len() + rest.len() > fan_in {
            let size = fan_in.min(merged.len() + rest.len() - fan_in + 1);
            let spill = CheckedSpill::new(&self.context.temp);
            let _buffer = self.context.budget.lease(WRITE_BUFFER)?;
            let mut writer = BufWriter::with_capacity(WRITE_BUFFER, &spill);
            let failure = |cause| Error::io("write a temporary file", cause);
            self.merge_all(rest.by_ref().take(size).collect(), fan_in, &mut |[_, line]| {
                writer.write_all(line).map_err(failure)?;
                writer.write_all(&[self.framing.terminator]).map_err(failure)?;
                Ok(true)
            })?;
            writer.into_inner().map_err(|error| failure(error.into_error()))?;
            merged.push(UnopenedLines::of_spill(spill, self.framing));
        }
        merged.extend(rest);
        Ok(merged)
    }

    /// Merges all of `inputs` in one tournament. Returns what is left of them if their lines outgrow the memory.
    fn merge_at_once(&self, inputs: Vec<UnopenedLines>, emit: Emit) -> Result<Vec<UnopenedLines>> {
        let Self { context, order, .. } = *self;
        context.monitor.begin("merge", inputs.iter().map(|input| input.length).sum());
        let _bookkeeping = context.budget.lease(inputs.len() * BOOKKEEPING)?;
        let share = (self.buffer_memory() / inputs.len() / LEAST_BUFFER).max(1) * LEAST_BUFFER;
        let open = |input| LineCursor::open(context, input, share.min(context.tuning.block_size));
        let mut cursors: Vec<_> = inputs.into_iter().map(open).collect::<Result<_>>()?;
        let put_back = |cursors: Vec<LineCursor>| {
            cursors.into_iter().map(|cursor| cursor.lines.put_back(context)).collect()
        };

        // `winners` is a tournament, in which node n holds the lesser of nodes 2n and 2n + 1. A heap would compare the
        // waiting lines again at every step, however long they are.
        let count = cursors.len();
        let mut winners = vec![None; 2 * count];
        for index in 0..count {
            match cursors[index].load(context, order)? {
                LineStatus::Line => winners[count + index] = Some(index),
                LineStatus::End => {}
                LineStatus::Starved => return put_back(cursors),
            }
        }
        (1..count).rev().for_each(|node| self.play(&cursors, &mut winners, node));
        while let Some(least) = winners[1] {
            let (cursor, mut node) = (&mut cursors[least], count + least);
            if !emit(cursor.keyed())? {
                return put_back(cursors);
            }
            cursor.pass(order);
            match cursor.load(context, order)? {
                LineStatus::Line => {}
                LineStatus::End => winners[node] = None,
                LineStatus::Starved => return put_back(cursors),
            }
            while node > 1 {
                node /= 2;
                self.play(&cursors, &mut winners, node);
            }
        }
        Ok(Vec::new())
    }

    #[inline(always)]
    fn play(&self, cursors: &[LineCursor], winners: &mut [Option<usize>], node: usize) {
        winners[node] = match (winners[2 * node], winners[2 * node + 1]) {
            (Some(a), Some(b)) => {
                let ordering = self.order.compare(cursors[a].keyed(), cursors[b].keyed());
                Some(if ordering.then(a.cmp(&b)).is_lt() { a } else { b })
            }
            (a, b) => a.or(b),
        };
    }
}
