//! Carries out the plans of `top`.
//!
//! Every plan ends the same way: some keys have exact counts, and every other key is known to be
//! below a bar. If N keys reach the bar, they are the answer. If not, the Nth of them is a floor
//! under the answer, and one more pass that counts whatever may reach the floor cannot fail.

use super::floor::Floor;
use super::plan::{TopPlan, note, sieve_memory, wide_sieve_memory};
use super::sample::{self, Sample};
use super::weighted::WeightedSearch;
use crate::agg::{Aggregation, Measure, with_state};
use crate::context::Context;
use crate::error::Result;
use crate::exec::aggregate::{
    KeyOrder, count_all, count_candidates, count_where, count_while_in_memory, has_counted_some,
};
use crate::exec::scan::{KeyScan, fill_sieve};
use crate::exec::top_n::{RankQuery, RankedKeys, RankedRows, TopN};
use crate::group::Groups;
use crate::input::ReadMode;
use crate::sieve::{NarrowSieve, WideSieve};
use crate::sys::MIB;

/// An input that is smaller than this is not worth a sample.
const SMALL_INPUT: u64 = MIB as u64;
/// Sieves do not pay when the cap has fewer than this many bytes for each of the N keys.
const MEMORY_PER_RANK: u64 = 16;
/// A sieve plan may read the tallies three times, which pays only if the text is this many times their size.
const TEXT_PER_TALLY: u64 = 8;

/// Returns the checkpoint label of a pass that counts every key that occurs at least `count` times.
fn reaching(count: u64) -> String {
    format!("from {count}")
}

/// Chooses a plan for `top`, and makes passes until the answer is proved.
pub struct TopSearch<'a> {
    context: &'a Context,
    keys: KeyScan,
    query: RankQuery,
}

impl<'a> TopSearch<'a> {
    pub fn new(context: &'a Context, keys: KeyScan, query: RankQuery) -> Self {
        Self { context, keys, query }
    }

    pub fn run(mut self, forced: Option<TopPlan>) -> Result<RankedRows> {
        let (query, shape) = (self.query, self.keys.plan.shape.clone());
        if query.limit == 0 {
            TopPlan::Table.announce(self.context, "-n 0 needs no input");
            return Ok(RankedRows::empty(query, &shape));
        }
        if let Some(ranked) = self.sieve_weighted(forced)? {
            return RankedRows::of(ranked, self.keys.records(), &shape);
        }
        let top_n = self.top_n(forced)?;
        let records = self.keys.records();
        drop(self.keys);
        let ranked = top_n.into_sorted(self.context)?;
        ranked.stats.check_rankable()?;
        RankedRows::of(ranked, records, &shape)
    }

    /// Returns the answer of a query with sums or groups, if a sieve finds it.
    fn sieve_weighted(&mut self, forced: Option<TopPlan>) -> Result<Option<RankedKeys>> {
        let is_long = self.has_long_answer();
        let Self { context, keys, query } = self;
        let is_weighted = query.aggregation.has_terms() || query.is_grouped;
        let is_large =
            keys.input.length().is_some_and(|length| length >= SMALL_INPUT || forced.is_some());
        // Neither a tally nor a checkpoint can give a sieve the weights of single records.
        let has_only_text = keys.counted.tallies.is_empty() && context.checkpoint.is_none();
        if is_weighted && is_large && has_only_text && !query.least && !is_long {
            return WeightedSearch { keys, query: *query, forced }.run();
        }
        Ok(None)
    }

    /// Whether so many keys are asked for that no sieve would rule out enough of the others.
    fn has_long_answer(&self) -> bool {
        self.query.limit > self.context.memory_cap / MEMORY_PER_RANK
    }

    fn top_n(&mut self, forced: Option<TopPlan>) -> Result<TopN> {
        let RankQuery { least, aggregation, is_grouped, .. } = self.query;
        if aggregation != Aggregation::Count {
            TopPlan::Table.announce(self.context, "--sum adds up every key");
            return with_state!(aggregation, V => count_all::<V>(&mut self.keys, KeyOrder::Any).and_then(|groups| self.rank_all(groups)));
        }
        let is_long = self.has_long_answer();
        let causes = [(least, "--least"), (is_grouped, "--per"), (is_long, "so large an -n")];
        if let Some((_, cause)) = causes.into_iter().find(|(holds, _)| *holds) {
            TopPlan::Table.announce(self.context, format!("{cause} counts every key"));
            return self.count_all();
        }
        match self.keys.input.length() {
            _ if has_counted_some(self.context) => {
                TopPlan::Runs.announce(self.context, "the checkpoint has begun to count every key");
                self.count_all()
            }
            Some(length)
                if length / TEXT_PER_TALLY < self.keys.counted.tally_bytes()
                    && forced.is_none() =>
            {
                TopPlan::Runs.announce(self.context, "tallies are merged as they lie");
                self.count_all()
            }
            Some(length) if length >= SMALL_INPUT || forced.is_some() => self.follow_sample(forced),
            Some(_) => {
                TopPlan::Table.announce(self.context, "the input is small");
                self.try_table(forced)
            }
            None => {
                TopPlan::Table
                    .announce(self.context, "a pipe is counted in memory while its keys fit");
                self.try_table(forced)
            }
        }
    }

    fn follow_sample(&mut self, forced: Option<TopPlan>) -> Result<TopN> {
        let mut sample = self.sample()?;
        if self.keys.input.length().is_none()
            && !sample.has_frequent_keys()
            && forced != Some(TopPlan::Proof)
        {
            // Other plans need the length, and a sample of the whole may yet find frequent keys.
            self.keys.copy_streams(None)?;
            sample = self.sample()?;
        }
        let head_records = self.keys.counted.head_records;
        let table_memory = if head_records > 0 { 0 } else { self.keys.spare_memory() };
        let (plan, reason) = match forced {
            Some(plan) if plan != TopPlan::Table || head_records == 0 => (plan, "forced".into()),
            _ if self.keys.input.length().is_some() && sample.records < head_records as f64 => {
                (TopPlan::Runs, "most of the input is in runs already".into())
            }
            _ => sample.plan(self.query.limit, table_memory, self.keys.input.reread_cost()),
        };
        plan.announce(self.context, reason);
        match plan {
            TopPlan::Table => self.try_table(forced),
            TopPlan::Proof => self.prove(sample, forced),
            TopPlan::TwoPass => self.sieve_and_count(&sample, None),
            TopPlan::Runs => self.count_all(),
        }
    }

    /// Counts in memory. If the keys stop fitting, those counted become the head, and the rest gets a plan of its own.
    fn try_table(&mut self, forced: Option<TopPlan>) -> Result<TopN> {
        if let Some(groups) = count_while_in_memory(&mut self.keys)? {
            return self.rank_all(groups);
        }
        note(self.context, "the keys did not fit");
        self.keys.copy_streams(Some(
            sample::USUAL_BYTES.min(128 * self.context.tuning.block_size as u64),
        ))?;
        self.follow_sample(forced)
    }

    fn count_all(&mut self) -> Result<TopN> {
        let groups = count_all::<u64>(&mut self.keys, KeyOrder::Any)?;
        self.rank_all(groups)
    }

    fn rank_all<V: Measure>(&self, groups: Groups<V>) -> Result<TopN> {
        if !groups.is_in_memory() {
            self.context.monitor.update_stats(|stats| stats.plan = groups.plan_name());
        }
        self.select(groups, 0)
    }

    fn prove(&mut self, sample: Sample, forced: Option<TopPlan>) -> Result<TopN> {
        let saw_only_a_start = self.keys.input.length().is_none();
        let sieve = WideSieve::new(
            self.context,
            &sample.candidates.hashes,
            sample.wide_counters(),
            wide_sieve_memory(&self.keys),
        )?;
        let groups = count_candidates(&mut self.keys, &sieve, ReadMode::Repeatable)?;
        let highest_bound = sieve.bounds().max().unwrap_or(0);
        let top_n = self.select(groups, highest_bound + 1)?;
        if top_n.is_proved() || highest_bound == 0 {
            return Ok(top_n);
        }

        note(self.context, "the first pass proved nothing");
        let floor = self.floor(top_n)?;
        let suspect_records = sieve.bounds().filter(|&bound| bound >= floor.count).sum::<u64>();
        let suspects_fit =
            suspect_records as f64 * sample.memory_per_key < self.keys.spare_memory() as f64;
        if suspects_fit || suspect_records < self.keys.records() / 64 {
            let groups =
                count_where(&mut self.keys, &reaching(floor.count), ReadMode::LAST, &|batch| {
                    sieve.suspects(batch.keys, floor.count)
                })?;
            return self.select(groups, 0);
        }
        drop(sieve);
        if saw_only_a_start {
            drop(sample);
            return self.follow_sample(forced);
        }
        TopPlan::TwoPass.announce(self.context, "too many keys could reach the Nth candidate");
        self.sieve_and_count(&sample, Some(floor))
    }

    fn sieve_and_count(&mut self, sample: &Sample, mut floor: Option<Floor>) -> Result<TopN> {
        let known_count = floor.as_ref().map_or(0, |floor| floor.count);
        let (bytes, bits) =
            sample.narrow_shape(self.keys.counted.records(), sieve_memory(&self.keys), known_count);
        let sieve = NarrowSieve::new(self.context, bytes, bits)?;
        fill_sieve(&mut self.keys, &sieve)?;

        if floor.is_none()
            && let Some(threshold) =
                sample.threshold(&sieve, self.query.limit, self.keys.spare_memory())
        {
            let groups = count_where(
                &mut self.keys,
                &reaching(threshold),
                ReadMode::Repeatable,
                &|batch| sieve.suspects(batch.keys, threshold),
            )?;
            let top_n = self.select(groups, threshold)?;
            if top_n.is_proved() {
                return Ok(top_n);
            }
            note(self.context, format!("too few keys occur {threshold} times"));
            floor = Some(self.floor(top_n)?);
        }
        let floor = floor.unwrap_or(Floor::LOWEST);
        if sample.is_selective(&sieve, floor.usual_threshold()) {
            let groups = count_where(&mut self.keys, &floor.label(), ReadMode::LAST, &|batch| {
                floor.contenders(&sieve, batch)
            })?;
            return self.select(groups, 0);
        }
        drop(sieve);
        TopPlan::Table.announce(self.context, "the sieve rules out too little");
        self.count_all()
    }

    fn sample(&self) -> Result<Sample> {
        Sample::take(self.context, &self.keys, self.query.limit)
    }

    fn select<V: Measure>(&self, groups: Groups<V>, bar: u64) -> Result<TopN> {
        TopN::new(self.context, groups, self.query, bar)
    }

    fn floor(&self, top_n: TopN) -> Result<Floor> {
        Floor::of(top_n.into_sorted(self.context)?)
    }
}
