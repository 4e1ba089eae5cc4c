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
//! A step reads the job's frame and then others, and writes nothing until it has read them all. What
//! it sends to a shard depends only on those, so any attempt at a task can stand for another.

mod step;
#[cfg(test)]
mod tests;
mod wire;

use serde::{Deserialize, Serialize};

pub use self::step::answer::{Answer, Scope};
pub use self::step::plan::{MOST_TASKS, Spread, Text, plan_job};
use self::step::proof::{Candidates, Suspects};
use self::wire::frame::{self, Kind};
pub use self::wire::frame::{FrameReader, FrameWriter};
use crate::context::Context;
use crate::error::Result;
use crate::exec::top_n::Query;
use crate::key::{Key, Recipe, Role};
use crate::notice::Message;
use crate::sys::memory::budget::Lease;

/// What a command asks. Every step is told it anew.
#[derive(Clone)]
pub struct Question {
    pub goal: Goal,
    pub key: Key,
    pub(super) role: Role,
    pub(super) query: Query,
    pub decompresses: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    Top,
    First,
    ByKey,
    ByCount,
    Totals,
    Tally,
}

/// What the first step fixes for all the others.
#[derive(Serialize, Deserialize)]
struct Job {
    /// The options of the tally that the key was taken from.
    model: Option<Vec<String>>,
    has_tallies: bool,
    /// The notices of the first step, which the last one gives.
    notices: Vec<Message>,
    /// The name of an input that the output will replace.
    replaced_input: Option<String>,
    seed: u64,
    /// `None` if each task brings its own text.
    extent: Option<Extent>,
    shards: u32,
    plan: Plan,
    /// Of the text in an earlier pass, which this one must find unchanged.
    digest: Option<u64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Extent {
    tasks: u32,
    /// About the bytes of text.
    volume: u64,
}

#[derive(Serialize, Deserialize)]
enum Plan {
    AllKeys,
    /// Lists this many of the most frequent.
    Hashes {
        listed: u64,
    },
    Proof(Candidates),
    Suspects(Suspects),
}

/// Any step after the first.
pub struct Step {
    context: Context,
    question: Question,
    job: Job,
    _job: Lease,
    recipe: Recipe,
    frames: FrameReader,
}

impl Step {
    pub fn begin(context: &Context, question: &Question, mut frames: FrameReader) -> Result<Self> {
        let (job, _job): (Job, _) = frames.expect(context, Kind::Job)?;
        let (mut context, mut question) = (context.clone(), question.clone());
        context.tuning.hash_seed = Some(job.seed);
        if let Some(name) = &job.replaced_input {
            context.notifier.replaced_input.get_or_init(|| name.clone());
        }
        question.key = question.key.settled(job.model.as_deref()).ok_or_else(frame::damaged)?;
        let recipe = Recipe::new(&context, &question.key, question.role)?;
        question.query.has_sums = recipe.shape.has_sums;
        Ok(Self { context, question, job, _job, recipe, frames })
    }

    fn query(&self) -> Query {
        self.job.query(&self.question)
    }
}

impl Job {
    /// What the merges of this pass select.
    fn query(&self, Question { query, .. }: &Question) -> Query {
        match self.plan {
            Plan::Hashes { listed } => Query { limit: listed, ..*query },
            _ => *query,
        }
    }
}

impl Question {
    pub fn new(goal: Goal, key: Key, role: Role, query: Query) -> Self {
        Self { goal, key, role, query, decompresses: true }
    }

    /// Fails if the options make no sense, whatever the input.
    pub fn check(&self, context: &Context) -> Result<()> {
        self.query.bounds.check()?;
        Recipe::new(context, &self.key, self.role).map(drop)
    }
}
