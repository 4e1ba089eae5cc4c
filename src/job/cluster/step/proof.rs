//! The proof of `top`. All tasks have one hash and one width of sieve, so their counters add up to
//! those that one machine would have had.

use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};

use super::hashes::follow_hashes;
use super::merge::send_ranked;
use crate::context::Context;
use crate::error::Result;
use crate::exec::top_n::TopN;
use crate::job::cluster::wire::frame::{FrameKind, FrameWriter, damaged, encode};
use crate::job::cluster::{ClusterPlan, ClusterStep, JobState};
use crate::job::top::Floor;
use crate::run::bytes::{MAX_VARINT, put_varint, take_varint};
use crate::sieve::WideSieve;
use crate::sys::memory::budget::exhausted;

/// The most counters in a sieve, which keeps its frame to a few megabytes.
const MOST_COUNTERS: usize = 1 << 20;
/// With this many counters for each candidate, few other keys share a candidate's counter and need a closer look.
const COUNTERS_PER_CANDIDATE: usize = 32;
/// The bytes that a counter takes in the totals, in its frame and in the job of a second pass, with some to spare.
const MEMORY_PER_COUNTER: usize = 64;

/// The hashes of the candidates and the size of the sieve, which all tasks of a proof share.
#[derive(Clone, Serialize, Deserialize)]
pub struct ProofPlan {
    hashes: Vec<u64>,
    counters: usize,
    /// A count that, as an earlier pass has shown, no key but a candidate exceeds.
    bound: u64,
}

/// What a failed proof has learnt, for the pass that counts every key that may reach the floor.
#[derive(Serialize, Deserialize)]
pub struct RecountPlan {
    candidates: ProofPlan,
    counters: Vec<u8>,
    /// N keys reach this count.
    pub floor: u64,
}

impl ProofPlan {
    /// Plans a proof with at least `wanted` counters, as far as `memory` and [`MOST_COUNTERS`] allow.
    pub fn new(
        context: &Context,
        hashes: Vec<u64>,
        wanted: usize,
        memory: usize,
        bound: u64,
    ) -> Self {
        let affordable = memory.min(context.tuning.structure_limit)
            / (MEMORY_PER_COUNTER + 2 * context.threads * size_of::<u32>());
        let wanted = wanted.max(COUNTERS_PER_CANDIDATE * hashes.len());
        Self { hashes, counters: wanted.min(MOST_COUNTERS).min(affordable).max(1), bound }
    }

    pub fn sieve(&self, context: &Context) -> Result<WideSieve> {
        let sieve = WideSieve::new(context, &self.hashes, self.counters, usize::MAX)?;
        Some(sieve).filter(|sieve| sieve.totals().len() == self.counters).ok_or_else(exhausted)
    }
}

impl RecountPlan {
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
    out.send(shard, FrameKind::Counters, &[&encode_counters(&sieve)])
}

pub fn add_counters(sieve: &WideSieve, bytes: &[u8]) -> Result<()> {
    let mut at = 0;
    for total in sieve.totals() {
        total.fetch_add(take_varint(bytes, &mut at).ok_or_else(damaged)?, Relaxed);
    }
    (at == bytes.len()).then_some(()).ok_or_else(damaged)
}

/// Ends a pass that needs a verdict. If the pass has proved the answer, writes a null stage plan, the job, and the
/// frames to answer with. If not, writes the stage plan and the job of the next pass.
pub fn run_judge(mut step: ClusterStep, mut out: FrameWriter) -> Result<()> {
    let ClusterPlan::Proof(candidates) = &step.job.plan else {
        step.job.plan = follow_hashes(&mut step)?;
        step.job.send(&step.spec, &step.key_plan.shape, &mut out)?;
        return out.finish();
    };
    let (sieve, candidates) = (candidates.sieve(&step.context)?, candidates.clone());
    let (groups, received) = step.receive::<u64>(Some(&sieve))?;
    step.check_whole(&received)?;
    let context = &step.context;
    let highest_bound = sieve.bounds().max().unwrap_or(0).min(candidates.bound);
    let top_n = TopN::new(context, groups, step.query(), highest_bound + 1)?;
    if top_n.is_proved() || highest_bound == 0 {
        step.job.plan = ClusterPlan::AllKeys;
        out.send(0, FrameKind::StagePlan, &[b"null"])?;
        out.send(0, FrameKind::Job, &[&encode(&step.job)])?;
        return send_ranked(&step, top_n, received, out, 0);
    }
    let floor = Floor::of(top_n.into_sorted(context)?)?.count;
    let plan =
        ClusterPlan::Suspects(RecountPlan { candidates, counters: encode_counters(&sieve), floor });
    let job = JobState { plan, digest: Some(received.digest()), ..step.job };
    job.send(&step.spec, &step.key_plan.shape, &mut out)?;
    out.finish()
}
