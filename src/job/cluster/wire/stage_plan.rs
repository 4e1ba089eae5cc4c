//! What a scheduler is told before each pass: which merges to run, and what to do with their frames.

use serde_json::json;

use super::frame::{FrameKind, FrameWriter, encode};
use crate::error::Result;
use crate::job::cluster::step::plan::{SHARD_VOLUME, SHARDS_PER_SLOT};
use crate::job::cluster::{AnswerKind, ClusterPlan, JobSpec, JobState};
use crate::key::KeyShape;

/// The bytes that a row of the answer is assumed to take, which is ample for a URL.
const ROW_VOLUME: u64 = 256;
/// How many sieves one step adds up.
const FAN_IN: u32 = 64;

impl JobState {
    /// Writes the stage plan for the scheduler, and then the job's frame, with which each step starts.
    ///
    /// `merges` has the number of tasks in each level of merges; a frame goes to its shard modulo that number.
    /// `is_short` promises that the frames of the last level can be held at once.
    pub fn send(&self, spec: &JobSpec, shape: &KeyShape, out: &mut FrameWriter) -> Result<()> {
        let is_proof = matches!(self.plan, ClusterPlan::Proof(_));
        let stage_plan = json!({
            "merges": if is_proof { self.tree() } else { vec![self.shards] },
            "is_short": is_proof || self.answer_volume(spec) <= SHARD_VOLUME,
            "needs_verdict": is_proof || matches!(self.plan, ClusterPlan::Hashes { .. }),
            "columns": shape.columns(),
        });
        out.send(0, FrameKind::StagePlan, &[stage_plan.to_string().as_bytes()])?;
        out.send(0, FrameKind::Job, &[&encode(self)])
    }

    fn tree(&self) -> Vec<u32> {
        let tasks =
            self.extent.map_or(FAN_IN * self.shards.div_ceil(SHARDS_PER_SLOT), |it| it.tasks);
        let narrower = |&width: &u32| (width > FAN_IN / 2).then(|| width.div_ceil(FAN_IN));
        std::iter::successors(narrower(&tasks), narrower).collect()
    }

    fn answer_volume(&self, spec: &JobSpec) -> u64 {
        let rows = match spec.kind {
            AnswerKind::Totals => 0,
            _ if spec.query.is_grouped => u64::MAX,
            _ => self.query(spec).limit.saturating_mul(self.shards.into()),
        };
        rows.saturating_mul(ROW_VOLUME).min(self.extent.map_or(u64::MAX, |extent| extent.volume))
    }
}
