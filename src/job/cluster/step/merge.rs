//! The step that combines what several tasks have sent, and passes on what the answer may need.

use super::proof::send_counters;
use crate::error::Result;
use crate::exec::top_n::TopN;
use crate::job::cluster::wire::entries::FrameEncoder;
use crate::job::cluster::wire::frame::FrameWriter;
use crate::job::cluster::wire::shuffle_input::ShuffleInput;
use crate::job::cluster::{AnswerKind, ClusterPlan, ClusterStep};
use crate::job::count::Totals;
use crate::job::first::rank_singles;
use crate::job::top::Ranking;
use crate::run::{Measure, PositionedCount, SumState};

impl ClusterStep {
    /// All that it sends is for `shard`.
    pub fn merge(mut self, shard: u32, mut out: FrameWriter) -> Result<()> {
        match (&self.job.plan, self.spec.kind) {
            (ClusterPlan::Proof(candidates), _) => {
                let sieve = candidates.sieve(&self.context)?;
                let (groups, received) = self.receive::<u64>(Some(&sieve))?;
                let entries = self.send_all(groups, shard..shard + 1, &mut out)?;
                send_counters(&self.context, sieve, &mut out, shard)?;
                received.forward(out, shard, entries + 1)
            }
            (_, AnswerKind::First) => {
                let (groups, received) = self.receive(None)?;
                let top_n = rank_singles(&self.context, groups, self.spec.query)?;
                self.send_ranked(top_n, received, out, shard)
            }
            _ if self.spec.query.has_sums => self.merge_amounts::<SumState>(shard, out),
            (_, AnswerKind::Tally) => self.merge_amounts::<PositionedCount>(shard, out),
            _ => self.merge_amounts::<u64>(shard, out),
        }
    }

    fn merge_amounts<V: Measure>(mut self, shard: u32, mut out: FrameWriter) -> Result<()> {
        let (groups, mut received) = self.receive::<V>(None)?;
        let (context, query) = (&self.context, self.query());
        let sent = match self.spec.kind {
            AnswerKind::Top | AnswerKind::ByCount | AnswerKind::First => {
                let top_n = TopN::new(context, groups, query, 0)?;
                return self.send_ranked(top_n, received, out, shard);
            }
            AnswerKind::Totals => {
                received.totals.add_totals(Totals::of(context, groups, query.bounds)?);
                0
            }
            AnswerKind::ByKey | AnswerKind::Tally => {
                let is_listed =
                    |value: V| received.totals.stats.admit(value.amount(), query.bounds);
                self.send_where(groups, shard..shard + 1, &mut out, is_listed)?
            }
        };
        received.forward(out, shard, sent)
    }

    /// No other shard has these keys, so only its first N can be among those of all.
    pub(super) fn send_ranked(
        &self,
        top_n: TopN,
        mut received: ShuffleInput,
        mut out: FrameWriter,
        shard: u32,
    ) -> Result<()> {
        let context = &self.context;
        let mut ranking = Ranking::of(top_n.into_sorted(context)?, 0, &self.key_plan.shape)?;
        received.encoder_room = None;
        let mut encoder = FrameEncoder::new(context, &mut out, shard..shard + 1)?;
        while let Some(ranked) = ranking.next_ranked()? {
            encoder.push(0, ranked, ())?;
        }
        let sent = encoder.finish()?;
        received.totals.stats = ranking.stats;
        received.forward(out, shard, sent)
    }
}
