//! The step that reads text: it counts one task's keys, and sends each to its shard.

use std::io;
use std::ops::Range;

use super::part::{open_pieces, open_piped};
use super::proof::send_counters;
use crate::error::Result;
use crate::exec::aggregate::{count_all, count_candidates, count_where};
use crate::exec::scan::Keys;
use crate::group::Groups;
use crate::input::{Piece, Reading};
use crate::job::cluster::wire::entries::Packer;
use crate::job::cluster::wire::frame::{FrameWriter, Kind, damaged};
use crate::job::cluster::wire::shuffle_input::{Inbox, Report, Source};
use crate::job::cluster::{Goal, Plan, Step};
use crate::key::Label;
use crate::run::{Counted, Occurrence, Seen, Summed, Value};

impl Step {
    /// After the job's frame comes that of `task`, or its text.
    pub fn scan(mut self, task: u32, mut out: FrameWriter) -> Result<()> {
        let notices = self.context.notifier.hold();
        let (mut keys, pieces) = self.open(task)?;
        let (shard, sent) = self.count(&mut keys, task, &mut out)?;

        let mut pieces = pieces.into_iter();
        let source = |(index, extent)| Source {
            piece: pieces.next(),
            label: Label::of(keys.input.origin(index)),
            extent,
        };
        let report = Report {
            task,
            records: keys.records(),
            digest: keys.input.digest,
            sources: keys.input.extents().enumerate().map(source).collect(),
            books: keys.books(),
            oddities: keys.input.layout.oddities.list(),
            notices: std::mem::take(&mut notices.lock()),
        };
        Inbox::of(report).forward(out, shard, sent)
    }

    fn open(&mut self, task: u32) -> Result<(Keys, Vec<Piece>)> {
        let Self { context, question, .. } = self;
        let wants_input = question.query.limit > 0;
        if self.job.extent.is_none() {
            let text = if wants_input { self.frames.take_rest() } else { Box::new(io::empty()) };
            return Ok((open_piped(context, question, text, task)?, vec![]));
        }
        let ((number, mut pieces), _): ((u32, Vec<Piece>), _) =
            self.frames.expect(context, Kind::Task)?;
        if number != task || self.frames.next(context)?.is_some() {
            return Err(damaged());
        }
        pieces.retain(|_| wants_input);
        Ok((open_pieces(context, question, &pieces)?, pieces))
    }

    /// Returns the shard for the report, and how much it has sent.
    fn count(&self, keys: &mut Keys, task: u32, out: &mut FrameWriter) -> Result<(u32, u64)> {
        let (context, all) = (&self.context, 0..self.job.shards);
        let sent = match (&self.job.plan, self.question.goal) {
            (Plan::Proof(candidates), _) => {
                let sieve = candidates.sieve(context)?;
                let groups = count_candidates(keys, &sieve, Reading::LAST)?;
                let entries = self.send_all(groups, task..task + 1, out)?;
                return send_counters(context, sieve, out, task).map(|()| (task, entries + 1));
            }
            (Plan::Suspects(suspects), _) => {
                let (sieve, floor) = (suspects.sieve(context)?, suspects.floor);
                let groups = count_where(keys, "suspects", Reading::LAST, &|batch| {
                    sieve.suspects(batch.keys, floor)
                })?;
                self.send_all(groups, all, out)
            }
            (Plan::Hashes { .. }, _) => self.send_all(self.count_hashes(keys)?, all, out),
            (_, Goal::First) => self.shard::<Occurrence>(keys, out),
            _ if self.question.query.has_sums => self.shard::<Summed>(keys, out),
            (_, Goal::Tally) => self.shard::<Seen>(keys, out),
            _ => self.shard::<u64>(keys, out),
        };
        Ok((0, sent?))
    }

    fn shard<V: Counted>(&self, keys: &mut Keys, out: &mut FrameWriter) -> Result<u64> {
        self.send_all(count_all::<V>(keys)?, 0..self.job.shards, out)
    }

    /// Returns how many keys there were.
    pub(super) fn send_all<V: Value>(
        &self,
        groups: Groups<V>,
        shards: Range<u32>,
        out: &mut FrameWriter,
    ) -> Result<u64> {
        self.send_where(groups, shards, out, |_| true)
    }

    pub(super) fn send_where<V: Value>(
        &self,
        groups: Groups<V>,
        shards: Range<u32>,
        out: &mut FrameWriter,
        mut is_wanted: impl FnMut(V) -> bool,
    ) -> Result<u64> {
        let (context, has_choice) = (&self.context, shards.len() > 1);
        let sorted = groups.into_sorted(context, Packer::memory(context, shards.len()))?;
        let (mut merge, mut packer) = (sorted.into_merge()?, Packer::new(context, out, shards)?);
        let secrets = rapidhash::v3::RapidSecrets::seed(self.job.seed);
        while let Some((key, value)) = merge.next()? {
            if is_wanted(value) {
                let hash = has_choice.then(|| rapidhash::v3::rapidhash_v3_seeded(key, &secrets));
                packer.push(hash.unwrap_or(0), key, value)?;
            }
        }
        packer.finish()
    }
}
