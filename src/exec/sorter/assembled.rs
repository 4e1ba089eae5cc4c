//! Sorts entries that a job puts together from parts, such as a key and a record, and reads back as they are.

use std::io::{self, Write};

use super::RunBuilder;
use super::memory::{entry_limit, refuse_entry};
use crate::context::Context;
use crate::error::Result;
use crate::format::Record;
use crate::group::{Arena, Dump};
use crate::key::{HashedKey, tagged};
use crate::order::EntryEncoder;
use crate::run::bytes::copy_start;

/// The encoder of a sort that wants all its entries, each as it was added.
pub struct Verbatim;

impl EntryEncoder for Verbatim {
    fn encode(&self, text: &[u8], length: usize, _: u64, room: &mut [u8]) -> usize {
        if length <= room.len() {
            copy_start(room, text, length);
        }
        length
    }

    fn write_line(&self, out: &mut impl Write, entry: &[u8]) -> io::Result<()> {
        out.write_all(entry)
    }
}

impl RunBuilder {
    /// Makes one builder whose arena takes all of `memory`, for entries that need no sort if they fit there. Once it has
    /// [overflowed](Self::has_overflowed), it must be [shared](Self::share) among the threads.
    pub fn alone(context: &Context, memory: usize, length: Option<u64>) -> Result<Self> {
        let arena = memory.saturating_sub(Dump::<u64>::memory(context, 1));
        Ok(Self { memory: arena / context.threads, length, ..Self::new(context, arena)? })
    }

    pub fn has_overflowed(&self) -> bool {
        self.routing.get().is_some()
    }

    /// Returns the entries of a builder that has not overflowed, in the order of their arrival.
    pub fn into_arena(self) -> Arena<()> {
        self.arena
    }

    /// Turns a builder that was [alone](Self::alone) into one for each thread, within the same memory.
    pub fn share(mut self, context: &Context) -> Result<Vec<Self>> {
        let memory = self.memory.saturating_sub(Dump::<u64>::memory(context, 1));
        if self.partitioner.is_none() {
            self.spill(context, &Verbatim)?;
            self.arena = Arena::new(context, 0)?;
            self.arena = Arena::new(context, memory)?;
        }
        let other = |_| {
            let (routing, length) = (self.routing.clone(), self.length);
            Ok(Self { routing, length, ..Self::new(context, memory)? })
        };
        let mut builders = (1..context.threads).map(other).collect::<Result<Vec<_>>>()?;
        builders.push(self);
        Ok(builders)
    }

    /// Whether no entry that starts with `start` can be within the limit, so that it need not be added.
    #[inline(always)]
    pub fn rejects(&self, start: &[u8]) -> bool {
        self.pruner.rejects(start)
    }

    /// Adds the entry that is `parts` end to end, and then `last`.
    #[inline(always)]
    pub fn add_parts<const N: usize>(
        &mut self,
        context: &Context,
        encoder: &impl EntryEncoder,
        parts: [&[u8]; N],
        last: Record,
    ) -> Result<()> {
        self.longest_line = self.longest_line.max(length_of(parts, last));
        self.prune_if_due(encoder);
        if self.push_parts(parts, last) {
            Ok(())
        } else {
            self.make_room_for_parts(context, encoder, parts, last)
        }
    }

    /// Adds the [tagged entry](tagged) of `key`, whose bytes lie in `text`.
    #[inline(always)]
    pub fn add_tagged(
        &mut self,
        context: &Context,
        encoder: &impl EntryEncoder,
        key: &HashedKey,
        text: &[u8],
        tag: u64,
        payload: Record,
    ) -> Result<()> {
        let parts = [&tagged::prefix(key), key.bytes(text), &tag.to_be_bytes()];
        self.add_parts(context, encoder, parts, payload)
    }

    #[inline(always)]
    fn push_parts<const N: usize>(&mut self, parts: [&[u8]; N], last: Record) -> bool {
        let length = length_of(parts, last);
        let write = |mut room: &mut [u8]| {
            if length <= room.len() {
                for part in parts {
                    let place;
                    (place, room) = room.split_at_mut(part.len());
                    place.copy_from_slice(part);
                }
                copy_start(room, last.padded, last.length);
            }
            length
        };
        self.push_written(write).is_ok()
    }

    #[cold]
    fn make_room_for_parts<const N: usize>(
        &mut self,
        context: &Context,
        encoder: &impl EntryEncoder,
        parts: [&[u8]; N],
        last: Record,
    ) -> Result<()> {
        if length_of(parts, last) > entry_limit(context) {
            return Err(refuse_entry(context, last.bytes(), length_of(parts, last)));
        }
        if self.make_room_by_pruning(encoder) && self.push_parts(parts, last) {
            return Ok(());
        }
        self.make_room(context, encoder)?;
        if self.push_parts(parts, last) {
            return Ok(());
        }
        self.run_set.write_run(context, |writer| {
            writer.push_joined(&[&parts[..], &[last.bytes()]].concat(), 1)
        })
    }
}

#[inline(always)]
fn length_of<const N: usize>(parts: [&[u8]; N], last: Record) -> usize {
    parts.iter().fold(last.length, |length, part| length + part.len())
}
