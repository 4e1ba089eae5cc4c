//! What a scheduler is told before each pass: which merges to run, and what to do with their frames.

use serde_json::json;

use super::frame::{FrameWriter, Kind, encode};
use crate::error::Result;
use crate::job::cluster::step::plan::{SHARD_VOLUME, SHARDS_PER_SLOT};
use crate::job::cluster::{Goal, Job, Plan, Question};
use crate::key::KeyShape;

/// Ample for the row of a URL.
const ROW_VOLUME: u64 = 256;
/// How many sieves one step adds up.
const FAN_IN: u32 = 64;

impl Job {
    /// Tells the scheduler its course, and then writes the frame that starts each step.
    ///
    /// `merges` has the number of tasks in each round of merges; a frame goes to its shard modulo that.
    /// `is_short` promises that the frames of the last round can be held at once.
    pub fn send(&self, question: &Question, shape: &KeyShape, out: &mut FrameWriter) -> Result<()> {
        let is_proof = matches!(self.plan, Plan::Proof(_));
        let course = json!({
            "merges": if is_proof { self.tree() } else { vec![self.shards] },
            "is_short": is_proof || self.answer_volume(question) <= SHARD_VOLUME,
            "needs_verdict": is_proof || matches!(self.plan, Plan::Hashes { .. }),
            "columns": shape.columns(),
        });
        out.send(0, Kind::Course, &[course.to_string().as_bytes()])?;
        out.send(0, Kind::Job, &[&encode(self)])
    }

    fn tree(&self) -> Vec<u32> {
        let tasks =
            self.extent.map_or(FAN_IN * self.shards.div_ceil(SHARDS_PER_SLOT), |it| it.tasks);
        let narrower = |&width: &u32| (width > FAN_IN / 2).then(|| width.div_ceil(FAN_IN));
        std::iter::successors(narrower(&tasks), narrower).collect()
    }

    fn answer_volume(&self, question: &Question) -> u64 {
        let rows = match question.goal {
            Goal::Totals => 0,
            _ if question.query.is_grouped => u64::MAX,
            _ => self.query(question).limit.saturating_mul(self.shards.into()),
        };
        rows.saturating_mul(ROW_VOLUME).min(self.extent.map_or(u64::MAX, |extent| extent.volume))
    }
}
