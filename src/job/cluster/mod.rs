//! `top`, `count` and `first` as steps that many machines can run. Whoever schedules the steps only
//! moves their [frames](frame), each to the task that its shard names.
//!
//! ```text
//! plan ─┬─ scan ─┬─ merge ─┬─ answer           keys are sharded by hash
//!       └─ scan ─┴─ merge ─┘
//!
//! plan ─┬─ scan ─┬─ merge … judge ─ answer     `top` with a proof or with hashes,
//!       └─ scan ─┘            └──── scan …     which may call for another pass
//! ```
//!
//! A step reads the job's frame and then its other frames, and writes nothing until it has read them all. What it sends
//! to a shard depends only on those frames, so any attempt at a task can replace another.

mod step;
#[cfg(test)]
mod tests;
mod wire;

use serde::{Deserialize, Serialize};

pub use self::step::answer::{ClusterAnswer, Scope, run_answer};
pub use self::step::merge::run_merge;
pub use self::step::plan::{ClusterText, MOST_TASKS, Parallelism, plan_job};
pub use self::step::proof::run_judge;
use self::step::proof::{ProofPlan, RecountPlan};
pub use self::step::scan::run_scan;
use self::wire::frame::{self, FrameKind};
pub use self::wire::frame::{FrameReader, FrameWriter};
use super::count::{CountAnswer, CountSpec, Order};
use super::first::FirstSpec;
use super::top::TopSpec;
use crate::context::Context;
use crate::error::Result;
use crate::exec::scan::KeyScan;
use crate::exec::top_n::RankQuery;
use crate::key::{Key, KeyPlan, Needs, parquet_key, settled_key};
use crate::notice::Message;
use crate::sys::memory::budget::Lease;

/// What a command asks of a cluster. Every step is given the spec anew.
#[derive(Clone)]
pub struct JobSpec {
    pub kind: AnswerKind,
    pub key: Key,
    pub(super) needs: Needs,
    pub(super) query: RankQuery,
    pub decompresses: bool,
}

/// The form of the answer that a job gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AnswerKind {
    Top,
    First,
    ByKey,
    ByCount,
    /// A listing that shows positions or is ordered by them. Only the last step knows the final positions, so that step
    /// also sorts.
    Positioned {
        order: Order,
        is_shown: bool,
    },
    Totals,
    Tally,
}

/// What the first step fixes for all the others.
#[derive(Serialize, Deserialize)]
struct JobState {
    /// The options of the tally that the key was taken from.
    tally_options: Option<Vec<String>>,
    is_of_parquet: bool,
    has_tallies: bool,
    /// The notices of the first step, which the last one gives.
    notices: Vec<Message>,
    /// The name of an input that the output will replace.
    replaced_input: Option<String>,
    seed: u64,
    /// The size of the input, or `None` if each task brings its own text.
    extent: Option<InputSize>,
    shards: u32,
    plan: ClusterPlan,
    /// The digest of the text in an earlier pass, which this pass must find unchanged.
    digest: Option<u64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct InputSize {
    tasks: u32,
    /// The estimated bytes of text.
    volume: u64,
}

#[derive(Serialize, Deserialize)]
enum ClusterPlan {
    AllKeys,
    /// The pass counts hashes in place of keys, and lists the `listed` most frequent.
    Hashes {
        listed: u64,
    },
    Proof(ProofPlan),
    Suspects(RecountPlan),
}

/// The state that every step after the first starts with.
pub struct ClusterStep {
    context: Context,
    spec: JobSpec,
    job: JobState,
    _job: Lease,
    key_plan: KeyPlan,
    frames: FrameReader,
}

impl ClusterStep {
    pub fn begin(context: &Context, spec: &JobSpec, mut frames: FrameReader) -> Result<Self> {
        let (job, _job): (JobState, _) = frames.expect(context, FrameKind::Job)?;
        let (mut context, mut spec) = (context.clone(), spec.clone());
        context.tuning.hash_seed = Some(job.seed);
        if let Some(name) = &job.replaced_input {
            context.notifier.replaced_input.get_or_init(|| name.clone());
        }
        spec.key =
            settled_key(spec.key, job.tally_options.as_deref()).ok_or_else(frame::damaged)?;
        if job.is_of_parquet {
            spec.key = parquet_key(spec.key)?;
        }
        let key_plan = KeyPlan::new(&context, &spec.key, spec.needs)?;
        spec.query.aggregation = key_plan.shape.aggregation;
        Ok(Self { context, spec, job, _job, key_plan, frames })
    }

    fn query(&self) -> RankQuery {
        self.job.query(&self.spec)
    }
}

impl JobState {
    /// Returns the query by which the merges of this pass select keys.
    fn query(&self, JobSpec { query, .. }: &JobSpec) -> RankQuery {
        match self.plan {
            ClusterPlan::Hashes { listed } => RankQuery { limit: listed, ..*query },
            _ => *query,
        }
    }
}

impl JobSpec {
    pub fn top(top: &TopSpec) -> Self {
        Self::new(AnswerKind::Top, top.grouped_key(), Needs::RANKED, top.query())
    }

    pub fn count(count: &CountSpec, answer: CountAnswer) -> Self {
        let kind = match (answer, count.order) {
            (CountAnswer::Listing, order) if count.needs_positions() => {
                AnswerKind::Positioned { order, is_shown: count.positions }
            }
            (CountAnswer::Listing, Order::Key) => AnswerKind::ByKey,
            (CountAnswer::Listing, _) => AnswerKind::ByCount,
            (CountAnswer::Totals, _) => AnswerKind::Totals,
            (CountAnswer::Tally, _) => AnswerKind::Tally,
        };
        Self::new(kind, count.key.clone(), count.needs(answer), count.query())
    }

    pub fn first(first: &FirstSpec) -> Self {
        Self::new(AnswerKind::First, first.key.clone(), first.needs(), first.query())
    }

    fn new(kind: AnswerKind, key: Key, needs: Needs, query: RankQuery) -> Self {
        Self { kind, key, needs, query, decompresses: true }
    }

    /// Fails if the options make no sense, whatever the input.
    pub fn check(&self, context: &Context) -> Result<()> {
        self.query.bounds.check()?;
        KeyScan::check(context, &self.key, self.needs)
    }
}
