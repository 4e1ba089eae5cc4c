//! The step that combines what several tasks have sent, and passes on what the answer may need.

use super::proof::send_counters;
use crate::error::Result;
use crate::exec::top_n::Shortlist;
use crate::job::cluster::wire::entries::Packer;
use crate::job::cluster::wire::frame::FrameWriter;
use crate::job::cluster::wire::shuffle_input::Inbox;
use crate::job::cluster::{Goal, Plan, Step};
use crate::job::count::Totals;
use crate::job::first::rank_singles;
use crate::job::top::Ranking;
use crate::run::{Measured, Seen, Summed};

impl Step {
    /// All that it sends is for `shard`.
    pub fn merge(mut self, shard: u32, mut out: FrameWriter) -> Result<()> {
        match (&self.job.plan, self.question.goal) {
            (Plan::Proof(candidates), _) => {
                let sieve = candidates.sieve(&self.context)?;
                let (groups, inbox) = self.receive::<u64>(Some(&sieve))?;
                let entries = self.send_all(groups, shard..shard + 1, &mut out)?;
                send_counters(&self.context, sieve, &mut out, shard)?;
                inbox.forward(out, shard, entries + 1)
            }
            (_, Goal::First) => {
                let (groups, inbox) = self.receive(None)?;
                let shortlist = rank_singles(&self.context, groups, self.question.query)?;
                self.send_ranked(shortlist, inbox, out, shard)
            }
            _ if self.question.query.has_sums => self.merge_amounts::<Summed>(shard, out),
            (_, Goal::Tally) => self.merge_amounts::<Seen>(shard, out),
            _ => self.merge_amounts::<u64>(shard, out),
        }
    }

    fn merge_amounts<V: Measured>(mut self, shard: u32, mut out: FrameWriter) -> Result<()> {
        let (groups, mut inbox) = self.receive::<V>(None)?;
        let (context, query) = (&self.context, self.query());
        let sent = match self.question.goal {
            Goal::Top | Goal::ByCount | Goal::First => {
                let shortlist = Shortlist::new(context, groups, query, 0)?;
                return self.send_ranked(shortlist, inbox, out, shard);
            }
            Goal::Totals => {
                inbox.receipt.add_totals(Totals::of(context, groups, query.bounds)?);
                0
            }
            Goal::ByKey | Goal::Tally => {
                let is_listed = |value: V| inbox.receipt.scale.admit(value.amount(), query.bounds);
                self.send_where(groups, shard..shard + 1, &mut out, is_listed)?
            }
        };
        inbox.forward(out, shard, sent)
    }

    /// No other shard has these keys, so only its first N can be among those of all.
    pub(super) fn send_ranked(
        &self,
        shortlist: Shortlist,
        mut inbox: Inbox,
        mut out: FrameWriter,
        shard: u32,
    ) -> Result<()> {
        let context = &self.context;
        let mut ranking = Ranking::of(shortlist.into_sorted(context)?, 0, &self.recipe.shape)?;
        inbox.packer_room = None;
        let mut packer = Packer::new(context, &mut out, shard..shard + 1)?;
        while let Some(ranked) = ranking.next_ranked()? {
            packer.push(0, ranked, ())?;
        }
        let sent = packer.finish()?;
        inbox.receipt.scale = ranking.scale;
        inbox.forward(out, shard, sent)
    }
}
