//! The proof of `top`. All tasks have one hash and one width of sieve, so their counters add up to
//! those that one machine would have had.

use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};

use super::frame::{FrameWriter, Kind, damaged, encode};
use super::{Goal, Job, Plan, Question, Step};
use crate::error::Result;
use crate::job::keys::Keys;
use crate::job::selection::Shortlist;
use crate::job::top::{Floor, Sample};
use crate::run::bytes::{MAX_VARINT, put_varint, take_varint};
use crate::sieve::WideSieve;
use crate::system::budget::exhausted;
use crate::system::context::Context;

/// Keeps the frame of a sieve to a few megabytes.
const MOST_COUNTERS: usize = 1 << 20;
/// For a counter in the totals, in its frame and in the job of a second pass, with room to spare.
const MEMORY_PER_COUNTER: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub struct Candidates {
    hashes: Vec<u64>,
    counters: usize,
}

/// What a proof that failed has learnt.
#[derive(Serialize, Deserialize)]
pub struct Suspects {
    candidates: Candidates,
    counters: Vec<u8>,
    /// N keys reach this count.
    pub floor: u64,
    /// Of the text, which the second pass must find unchanged.
    pub digest: u64,
}

impl Candidates {
    /// `None` if no proof is in sight. With `is_sample`, `keys` are no more than a sample themselves.
    pub fn sample(
        context: &Context,
        Question { goal, query, .. }: &Question,
        keys: &Keys,
        is_sample: bool,
    ) -> Result<Option<Self>> {
        let needs_every_key = query.least || query.is_grouped || keys.recipe.shape.has_sums;
        if *goal != Goal::Top || query.limit == 0 || needs_every_key {
            return Ok(None);
        }
        let sample = match is_sample {
            true => Sample::of_bytes(context, keys, query.limit, keys.input.stored_bytes())?,
            false => Sample::take(context, keys, query.limit)?,
        };
        let is_promising = sample.has_frequent_keys();
        let affordable = keys.spare_memory().min(context.tuning.structure_limit)
            / (MEMORY_PER_COUNTER + 2 * context.threads * size_of::<u32>());
        let counters = sample.wide_counters().min(MOST_COUNTERS).min(affordable).max(1);
        let is_chosen = context.tuning.forced_plan.map_or(is_promising, |plan| plan == "proof");
        Ok(is_chosen.then_some(Self { hashes: sample.candidates.hashes, counters }))
    }

    pub fn sieve(&self, context: &Context) -> Result<WideSieve> {
        let sieve = WideSieve::new(context, &self.hashes, self.counters, usize::MAX)?;
        Some(sieve).filter(|sieve| sieve.totals().len() == self.counters).ok_or_else(exhausted)
    }
}

impl Suspects {
    pub fn sieve(&self, context: &Context) -> Result<WideSieve> {
        let sieve = self.candidates.sieve(context)?;
        add_counters(&sieve, &self.counters).map(|()| sieve)
    }
}

fn encode_counters(sieve: &WideSieve) -> Vec<u8> {
    let mut bytes = Vec::new();
    for bound in sieve.bounds() {
        let (mut varint, mut length) = ([0; MAX_VARINT], 0);
        put_varint(&mut varint, &mut length, bound);
        bytes.extend(&varint[..length]);
    }
    bytes
}

pub fn send_counters(
    context: &Context,
    sieve: WideSieve,
    out: &mut FrameWriter,
    shard: u32,
) -> Result<()> {
    let _bytes = context.budget.lease_for_heap(sieve.totals().len() * MAX_VARINT)?;
    out.send(shard, Kind::Counters, &[&encode_counters(&sieve)])
}

pub fn add_counters(sieve: &WideSieve, bytes: &[u8]) -> Result<()> {
    let mut at = 0;
    for total in sieve.totals() {
        total.fetch_add(take_varint(bytes, &mut at).ok_or_else(damaged)?, Relaxed);
    }
    (at == bytes.len()).then_some(()).ok_or_else(damaged)
}

impl Step {
    /// Ends the first pass. If that has proved the answer, writes a job and the frames to answer it
    /// with. If not, writes the course and the job of a second pass, which cannot fail.
    pub fn judge(mut self, mut out: FrameWriter) -> Result<()> {
        let Plan::Proof(candidates) = std::mem::replace(&mut self.job.plan, Plan::AllKeys) else {
            return Err(damaged());
        };
        let sieve = candidates.sieve(&self.context)?;
        let (groups, inbox) = self.receive::<u64>(Some(&sieve))?;
        self.check_whole(&inbox)?;
        let (context, highest_bound) = (&self.context, sieve.bounds().max().unwrap_or(0));
        let shortlist = Shortlist::new(context, groups, self.question.query, highest_bound + 1)?;
        if shortlist.is_proved() || highest_bound == 0 {
            drop(sieve);
            out.send(0, Kind::Course, &[b"null"])?;
            out.send(0, Kind::Job, &[&encode(&self.job)])?;
            return self.send_ranked(shortlist, inbox, out, 0);
        }
        let floor = Floor::of(shortlist.into_sorted(context)?)?.count;
        let (counters, digest) = (encode_counters(&sieve), inbox.digest());
        let plan = Plan::Suspects(Suspects { candidates, counters, floor, digest });
        Job { plan, ..self.job }.send(&self.question, &self.recipe.shape, &mut out)?;
        out.finish()
    }
}
