//! The step that combines what several tasks have sent, and passes on what the answer may need.

use super::proof::send_counters;
use super::scan::{send_all, send_where};
use crate::agg::{Measure, with_state};
use crate::error::Result;
use crate::exec::top_n::{RankedRows, TopN};
use crate::job::cluster::wire::entries::FrameEncoder;
use crate::job::cluster::wire::frame::FrameWriter;
use crate::job::cluster::wire::shuffle_input::ShuffleInput;
use crate::job::cluster::{AnswerKind, ClusterPlan, ClusterStep};
use crate::job::count::Totals;
use crate::job::first::rank_singles;

/// Runs a merge step, and addresses every frame that it sends to `shard`.
pub fn run_merge(mut step: ClusterStep, shard: u32, mut out: FrameWriter) -> Result<()> {
    match (&step.job.plan, step.spec.kind) {
        (ClusterPlan::Proof(candidates), _) => {
            let sieve = candidates.sieve(&step.context)?;
            let (groups, received) = step.receive::<u64>(Some(&sieve))?;
            let entries = send_all(&step, groups, shard..shard + 1, &mut out)?;
            send_counters(&step.context, sieve, &mut out, shard)?;
            received.forward(out, shard, entries + 1)
        }
        (_, AnswerKind::First) => {
            let (groups, received) = step.receive(None)?;
            let top_n = rank_singles(&step.context, groups, step.spec.query)?;
            send_ranked(&step, top_n, received, out, shard)
        }
        (_, AnswerKind::Tally | AnswerKind::Positioned { .. }) => {
            with_state!(positioned step.spec.query.aggregation, V => merge_amounts::<V>(step, shard, out))
        }
        _ => with_state!(step.spec.query.aggregation, V => merge_amounts::<V>(step, shard, out)),
    }
}

fn merge_amounts<V: Measure>(
    mut step: ClusterStep,
    shard: u32,
    mut out: FrameWriter,
) -> Result<()> {
    let (groups, mut received) = step.receive::<V>(None)?;
    let (context, query) = (&step.context, step.query());
    let sent = match step.spec.kind {
        AnswerKind::Top | AnswerKind::ByCount | AnswerKind::First => {
            let top_n = TopN::new(context, groups, query, 0)?;
            return send_ranked(&step, top_n, received, out, shard);
        }
        AnswerKind::Totals => {
            received.totals.add_totals(Totals::of(context, groups, query.bounds)?);
            0
        }
        AnswerKind::ByKey | AnswerKind::Positioned { .. } | AnswerKind::Tally => {
            let is_listed = |value: V| received.totals.stats.admit(value.amount(), query.bounds);
            send_where(&step, groups, shard..shard + 1, &mut out, is_listed)?
        }
    };
    received.forward(out, shard, sent)
}

/// Sends on the first N keys of `top_n`. No other shard has these keys, so no later key can be in the answer.
pub(super) fn send_ranked(
    step: &ClusterStep,
    top_n: TopN,
    mut received: ShuffleInput,
    mut out: FrameWriter,
    shard: u32,
) -> Result<()> {
    let context = &step.context;
    let mut ranking = RankedRows::of(top_n.into_sorted(context)?, 0, &step.key_plan.shape)?;
    received.encoder_room = None;
    let mut encoder = FrameEncoder::new(context, &mut out, shard..shard + 1)?;
    while let Some(ranked) = ranking.next_ranked()? {
        encoder.push(0, ranked, ())?;
    }
    let sent = encoder.finish()?;
    received.totals.stats = ranking.stats;
    received.forward(out, shard, sent)
}
