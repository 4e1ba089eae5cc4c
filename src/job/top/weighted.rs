//! The sieve plans of `top --sum` and `top --per`.
//!
//! They end like the plans for plain counts, with two differences. A sieve adds up [weights](super::weights), and each
//! group has a [threshold](super::thresholds) of its own.

use parking_lot::Mutex;

use super::plan::{TopPlan, sieve_memory, wide_sieve_memory};
use super::sample::{self, Sample};
use super::thresholds::{Thresholds, for_each_nth};
use super::weights::Weights;
use crate::agg::{Accumulator, Decimal, with_state};
use crate::error::Result;
use crate::exec::aggregate::{GroupInput, Mapper, count_some};
use crate::exec::rounds::PassState;
use crate::exec::scan::{KeyPass, KeyScan, fill_image};
use crate::exec::top_n::{RankQuery, RankedKeys, TopN};
use crate::input::ReadMode;
use crate::key::Batch;
use crate::sieve::{NarrowSieve, WideSieve, WideSifter};

/// The label of these passes, which no checkpoint saves.
const UNSAVED: PassState = PassState { label: "", image: &[] };

/// Counting this share of the keys adds little to the time of a pass.
const CHEAP_SHARE: f64 = 1.0 / 64.0;

/// Looks for the answer with a sieve, in at most three passes over files.
pub struct WeightedSearch<'a> {
    pub keys: &'a mut KeyScan,
    pub query: RankQuery,
    pub forced: Option<TopPlan>,
}

/// What a pass has seen of all terms, counted or not.
#[derive(Default)]
struct TermStats {
    total: Decimal,
    /// The most digits that a term has after the point.
    places: u32,
}

/// Picks the keys of a batch that a pass counts.
trait Admission: Send {
    fn choose(&mut self, batch: &Batch, chosen: &mut Vec<usize>);

    fn flush(&mut self) {}
}

impl<F: FnMut(&Batch, &mut Vec<usize>) + Send> Admission for F {
    fn choose(&mut self, batch: &Batch, chosen: &mut Vec<usize>) {
        self(batch, chosen);
    }
}

struct CandidateAdmission<'a>(WideSifter<'a>, Weights);

impl Admission for CandidateAdmission<'_> {
    fn choose(&mut self, batch: &Batch, chosen: &mut Vec<usize>) {
        let Self(sifter, weights) = self;
        sifter.sift_each(
            batch.keys,
            |index| weights.of_record(batch.records.terms, index),
            |index| chosen.push(index),
        );
    }

    fn flush(&mut self) {
        self.0.flush();
    }
}

struct AdmittingMapper<'a> {
    admission: Box<dyn Admission + 'a>,
    chosen: Vec<usize>,
    own: TermStats,
    all: &'a Mutex<TermStats>,
}

impl<V: Accumulator> Mapper<V> for AdmittingMapper<'_> {
    fn map(&mut self, batch: Batch, out: &mut GroupInput<V>) -> Result<()> {
        for &term in batch.records.terms {
            self.own.total = self.own.total.plus(term);
            if !term.has_at_most(self.own.places) {
                self.own.places = term.places();
            }
        }
        self.chosen.clear();
        self.admission.choose(&batch, &mut self.chosen);
        out.add_chosen(batch.text, batch.keys, &self.chosen, |index, key| {
            batch.records.value(1, index, key)
        })
    }

    fn flush(&mut self, _: &mut GroupInput<V>) -> Result<()> {
        self.admission.flush();
        let (TermStats { total, places }, all) =
            (std::mem::take(&mut self.own), &mut *self.all.lock());
        *all = TermStats { total: all.total.plus(total), places: all.places.max(places) };
        Ok(())
    }
}

impl WeightedSearch<'_> {
    /// Returns `None` if every key must be counted after all. The input must be files of text.
    pub fn run(mut self) -> Result<Option<RankedKeys>> {
        let (context, RankQuery { limit, is_grouped, .. }) =
            (&self.keys.context.clone(), self.query);
        let weights = Weights::of(self.keys)?;
        let sample =
            Sample::of_weights(context, self.keys, limit, sample::size_for(self.keys), weights)?;
        let chosen = || {
            sample.weighted_plan(
                is_grouped,
                self.keys.spare_memory(),
                self.keys.input.reread_cost(),
            )
        };
        let (plan, reason) = self.forced.map_or_else(chosen, |plan| (plan, "forced".into()));
        let found = match plan {
            TopPlan::Proof if !is_grouped => {
                plan.announce(context, reason);
                self.prove(&sample, weights)?
            }
            TopPlan::Proof | TopPlan::TwoPass => self.sieve_and_count(&sample, weights, &reason)?,
            TopPlan::Table | TopPlan::Runs => None,
        };
        // A table aligns its sums by the most decimal places of any key. No sum has more of those than the terms do.
        let found = found.filter(|(ranked, terms)| ranked.stats.places == terms.places);
        Ok(found.map(|(ranked, terms)| RankedKeys {
            stats: ranked.stats.with_total(terms.total),
            ..ranked
        }))
    }

    fn prove(
        &mut self,
        sample: &Sample,
        weights: Weights,
    ) -> Result<Option<(RankedKeys, TermStats)>> {
        let context = &self.keys.context.clone();
        // Weights vary, unlike counts of 1, so the sieve needs more counters to keep its highest one low.
        let sieve = WideSieve::new(
            context,
            &sample.candidates.hashes,
            2 * sample.wide_counters(),
            wide_sieve_memory(self.keys),
        )?;
        let candidates = || Ok(Box::new(CandidateAdmission(sieve.sifter(context)?, weights)) as _);
        let (ranked, terms) = self.count(context.per_thread(candidates)?)?;
        let (highest_bound, mut floor) = (sieve.bounds().max().unwrap_or(0), 1);
        for_each_nth(&ranked, |row| floor = weights.least_bound(row.amount))?;
        if floor > highest_bound {
            return Ok(Some((ranked, terms)));
        }
        drop(ranked);
        TopPlan::Proof.announce(context, "the first pass proved nothing");
        if 4 * sieve.bounds().filter(|&bound| bound >= floor).count() > sieve.totals().len()
            && self.forced.is_none()
        {
            return Ok(None);
        }
        let suspects = |batch: &Batch, chosen: &mut Vec<usize>| {
            chosen.extend(
                (0..batch.keys.len())
                    .filter(|&index| sieve.may_reach(batch.keys[index].hash, floor)),
            );
        };
        self.count(context.per_thread(|| Ok(Box::new(suspects) as _))?).map(Some)
    }

    fn sieve_and_count(
        &mut self,
        sample: &Sample,
        weights: Weights,
        reason: &str,
    ) -> Result<Option<(RankedKeys, TermStats)>> {
        let (context, RankQuery { limit, is_grouped, .. }) =
            (&self.keys.context.clone(), self.query);
        let mut thresholds =
            Thresholds::sample(self.keys, is_grouped, sample::size_for(self.keys))?;
        if !thresholds.may_pay(limit) && self.forced.is_none() {
            return Ok(None);
        }
        TopPlan::TwoPass.announce(context, reason);
        let (bytes, bits) = sample.weighted_shape(sieve_memory(self.keys), weights.mean());
        let sieve = NarrowSieve::new(context, bytes, bits)?;
        self.keys.input.expect_another_pass();
        fill_image(self.keys, KeyPass::new("sieve", ReadMode::Repeatable), UNSAVED, &|batch| {
            sieve.add_each(batch.keys, |index| weights.of_record(batch.records.terms, index));
        })?;
        let fitting_keys = self.keys.spare_memory() as f64 / (4.0 * sample.memory_per_key);
        thresholds.choose(
            &sieve,
            limit,
            (fitting_keys / sample.distinct.max(1.0)).min(CHEAP_SHARE),
        );
        // Settled thresholds are known to be reached, so this loop ends in its second turn at the latest.
        while thresholds.are_selective(&sieve) || self.forced.is_some() {
            let suspects = |batch: &Batch, chosen: &mut Vec<usize>| {
                sieve.test_each(
                    batch.keys,
                    |key| thresholds.of_key(key.bytes(batch.text)),
                    |index, may_reach| chosen.extend(may_reach.then_some(index)),
                );
            };
            let (ranked, terms) =
                self.count(context.per_thread(|| Ok(Box::new(suspects) as _))?)?;
            if thresholds.settle(&ranked, weights)? {
                return Ok(Some((ranked, terms)));
            } else if ranked.stats.places != terms.places {
                // Every key may have to be counted for its places, and after one more pass here that would be the fourth.
                break;
            }
            TopPlan::TwoPass.announce(context, "too few keys reach their threshold");
        }
        Ok(None)
    }

    /// Makes a pass that counts and ranks the keys that `admissions` choose, one for each thread.
    fn count(
        &mut self,
        admissions: Vec<Box<dyn Admission + '_>>,
    ) -> Result<(RankedKeys, TermStats)> {
        let (context, all) = (&self.keys.context.clone(), Mutex::default());
        let mapper = |admission| AdmittingMapper {
            admission,
            chosen: Vec::new(),
            own: TermStats::default(),
            all: &all,
        };
        let mappers = admissions.into_iter().map(|admission| mapper(admission as _)).collect();
        let top_n = with_state!(self.query.aggregation, V => {
            TopN::new(context, count_some::<V>(self.keys, UNSAVED, ReadMode::Repeatable, mappers)?, self.query, 0)
        });
        Ok((top_n?.into_sorted(context)?, all.into_inner()))
    }
}
