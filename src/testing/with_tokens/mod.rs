//! Tests every job in every plan against a naive model, with keys that are tokens or n-grams.

mod corpus;

use std::cmp::Reverse;

use proptest::prelude::*;
use proptest::sample::select;

use self::corpus::{Corpus, CorpusSyntax, TokenChoices, any_token_choices};
use super::scheduler::{ClusterInput, Scheduler, any_parallelism};
use super::setup::{Arrival, Setup, any_setup, collect, gather, seeded_cases};
use crate::api::{Count, Counts, Entry, First, Ranking, Sets, Singles, Summaries, Summarize, Top};
use crate::context::Context;
use crate::error::Result;
use crate::input::Input;
use crate::job::cluster::{ClusterAnswer, JobSpec, Parallelism};
use crate::job::count::{CountAnswer, Listing, Order};
use crate::key::{Key, Tokens};

type PositionedRow = (u64, Option<u64>, Vec<u8>);

fn rows(listing: Listing) -> Result<Vec<PositionedRow>> {
    let row = |entry: Entry| (entry.count(), entry.position(), entry.key().to_vec());
    Counts::of(listing)?.map(|entry| entry.map(row)).collect()
}

/// Runs `spec` in the steps of a cluster, and gives its answer to `read`.
fn in_steps<T>(
    context: &Context,
    spec: JobSpec,
    parallelism: Parallelism,
    inputs: Vec<Result<Input>>,
    read: impl FnOnce(ClusterAnswer) -> Result<T>,
) -> Result<T> {
    let mut scheduler = Scheduler { context, spec, parallelism, alter_frames: &mut |_| () };
    read(scheduler.run(ClusterInput::Files(inputs))?.answer)
}

/// Generates a setup, and for every third case the parallelism of a cluster, which reads only files.
fn any_site() -> impl Strategy<Value = (Setup, Option<Parallelism>)> {
    (any_setup(), proptest::option::weighted(0.3, any_parallelism())).prop_map(
        |(setup, cluster)| {
            (
                if cluster.is_some() { Setup { arrival: Arrival::Files, ..setup } } else { setup },
                cluster,
            )
        },
    )
}

proptest! {
    #![proptest_config(seeded_cases(128))]

    #[test]
    fn count(
        (setup, cluster) in any_site(),
        choices in any_token_choices(),
        seed: u64,
        order in select(&[Order::Key, Order::Count, Order::First]),
        [positions, sums]: [bool; 2],
        least in 1..3u64,
    ) {
        let (corpus, sums) = (Corpus::new(choices, seed), sums && choices.syntax == CorpusSyntax::Json);
        let key = if sums { choices.key().sum("number") } else { choices.key() };
        let mut expected = Vec::from_iter(corpus.facts(|_| true).into_iter().map(|(key, it)| (if sums { it.sum } else { it.count }, it.first, key)));
        expected.retain(|(amount, ..)| *amount >= least);
        expected.sort_by_key(|&(amount, first, _)| match order {
            Order::Key => 0,
            Order::Count => !amount,
            Order::First => first,
        });
        let expected = Vec::from_iter(expected.into_iter().map(|(amount, first, key)| (amount, positions.then_some(first), key)));
        let spec = Count::new().key(key.clone()).by(order).positions(positions).min_count(least).spec;
        let (counted, _) = setup.run(&corpus.files, &key, |context, inputs| match cluster {
            None => rows(spec.list(context, inputs)?),
            Some(parallelism) => in_steps(context, JobSpec::count(&spec, CountAnswer::Listing), parallelism, inputs, |answer| match answer {
                ClusterAnswer::Listing(listing) => rows(listing),
                _ => panic!("it is no listing"),
            }),
        });
        prop_assert!(counted == expected);
    }

    #[test]
    fn top(
        (mut setup, cluster) in any_site(),
        choices in any_token_choices(),
        seed: u64,
        limit in 1..30usize,
        forced_plan in select(&[None, Some("proof"), Some("two-pass"), Some("runs")]),
    ) {
        let (corpus, key) = (Corpus::new(choices, seed), choices.key());
        let mut expected = Vec::from_iter(corpus.facts(|_| true).into_iter().map(|(key, it)| (it.count, key)));
        expected.sort_by_key(|(count, _)| Reverse(*count));
        expected.truncate(limit);
        setup.tuning.forced_plan = forced_plan;
        let spec = Top::new(limit as u64).key(key.clone()).spec;
        let (ranked, _) = setup.run(&corpus.files, &key, |context, inputs| match cluster {
            None => collect(Ranking(spec.run(context, inputs)?)),
            Some(parallelism) => in_steps(context, JobSpec::top(&spec), parallelism, inputs, |answer| match answer {
                ClusterAnswer::Ranking(ranking) => collect(Ranking(ranking)),
                _ => panic!("it is no ranking"),
            }),
        });
        prop_assert!(ranked == expected);
    }

    #[test]
    fn first((setup, cluster) in any_site(), choices in any_token_choices(), seed: u64, limit in select(&[1, 3, usize::MAX])) {
        let (corpus, key) = (Corpus::new(choices, seed), choices.key());
        let facts = corpus.facts(|_| true);
        let keys = corpus.documents.iter().flat_map(|document| &document.keys).map(|(_, key)| key.clone());
        let expected = Vec::from_iter(keys.filter(|key| facts[key].count == 1).take(limit));
        let spec = First::new(limit as u64).key(key.clone()).spec;
        let singles = |rows| Singles(rows).map(|single| Ok(single?.key().to_vec())).collect::<Result<Vec<_>>>();
        let (found, stats) = setup.run(&corpus.files, &key, |context, inputs| match cluster {
            None => singles(spec.run(context, inputs)?),
            Some(parallelism) => in_steps(context, JobSpec::first(&spec), parallelism, inputs, |answer| match answer {
                ClusterAnswer::Singles(rows) => singles(*rows),
                _ => panic!("it has no singles"),
            }),
        });
        prop_assert!(found == expected);
        prop_assert!(cluster.is_some() || stats.records == facts.values().map(|it| it.count).sum::<u64>());
    }

    #[test]
    fn sets(setup in any_setup(), choices in any_token_choices(), seed: u64, intersects: bool, forced_join: Option<bool>) {
        let (corpus, key) = (Corpus::new(choices, seed), choices.key());
        let sets = [1, 2].map(|file| corpus.facts(|document| document.file == file));
        let mut expected = [Vec::<u8>::new(), Vec::new()];
        for document in corpus.documents.iter().filter(|document| document.file == 0) {
            let mut holders = document.keys.iter().map(|(_, key)| sets.iter().filter(|set| set.contains_key(key)).count());
            let is_kept = if intersects { holders.any(|count| count == 2) } else { holders.all(|count| count == 0) };
            expected[usize::from(!is_kept)].extend(&document.record);
        }
        let mut spec = if intersects { Sets::intersect() } else { Sets::subtract() }.key(key.clone()).spec;
        spec.forced_join = forced_join;
        let (printed, stats) = Setup { tallied: setup.tallied & !1, ..setup }.run(&corpus.files, &key, |context, inputs| {
            let mut inputs = inputs.into_iter();
            gather(|outputs| spec.write(context, spec.open(context, inputs.next(), inputs)?, outputs))
        });
        prop_assert!(printed == expected, "{stats:?}");
    }
}

proptest! {
    #![proptest_config(seeded_cases(48))]

    #[test]
    fn top_per_group(mut setup in any_setup(), choices in any_token_choices(), seed: u64, [sums, sieves]: [bool; 2]) {
        let choices = TokenChoices { syntax: CorpusSyntax::Json, ..choices };
        let (corpus, mut expected) = (Corpus::new(choices, seed), Vec::new());
        for group in 0..3 {
            let facts = corpus.facts(|document| document.group == group).into_iter();
            let mut ranked = Vec::from_iter(facts.map(|(key, it)| (if sums { it.sum } else { it.count }, key)));
            ranked.sort_by_key(|(amount, _)| Reverse(*amount));
            expected.extend(ranked.into_iter().take(4).map(|(amount, key)| (vec![b'0' + group], amount, key)));
        }
        let key = if sums { choices.key().sum("number") } else { choices.key() };
        (setup.tallied, setup.tuning.forced_plan) = (0, sieves.then_some("two-pass"));
        let row = |entry: Entry| (entry.group().unwrap().to_vec(), entry.count(), entry.key().to_vec());
        let (ranked, _) = setup.run(&corpus.files, &key, |context, inputs| {
            let ranking = Ranking(Top::new(4).key(key.clone()).per("group").spec.run(context, inputs)?);
            ranking.map(|entry| entry.map(row)).collect::<Result<Vec<_>>>()
        });
        prop_assert!(ranked == expected);
    }

    #[test]
    fn summarize(setup in any_setup(), choices in any_token_choices(), seed: u64) {
        let choices = TokenChoices { syntax: CorpusSyntax::Json, ..choices };
        let (corpus, key) = (Corpus::new(choices, seed), choices.key());
        let groups = [0, 1, 2].map(|group| corpus.facts(|document| document.group == group));
        let expected = Vec::from_iter(corpus.facts(|_| true).into_iter().map(|(key, it)| {
            ([it.count, it.sum, groups.iter().filter(|group| group.contains_key(&key)).count() as u64], key)
        }));
        let spec = Summarize::new("count,sum:number,distinct:group").key(key.clone()).spec;
        let (summaries, _) = Setup { tallied: 0, ..setup }.run(&corpus.files, &key, |context, inputs| {
            Summaries::of(spec.run(context, inputs)?)?.collect::<Result<Vec<_>>>()
        });
        let figures = summaries.iter().map(|it| ([0, 1, 2].map(|index| it.figure(index).unwrap().to_u64().unwrap()), it.key().to_vec()));
        prop_assert!(figures.eq(expected));
    }
}

#[test]
fn a_test_set_that_fits_takes_one_pass_and_no_disk_and_a_larger_one_is_still_exact() {
    let line = |number: u64| {
        String::from_iter((0..40).map(|word| format!("w{} ", 31 * number + word))) + "\n"
    };
    let train = String::from_iter((0..3000).map(|number| line(7 * number)));
    let key = Key::record().tokens(Tokens::Words).ngram(13);
    for (tests, plan) in [(3000, "table"), (30_000, "marks")] {
        let test = String::from_iter((0..tests).map(|number| line(3 * number)));
        let is_removed = |number: &u64| number.is_multiple_of(3) && 7 * number < 3 * tests;
        let removed =
            String::from_iter((0..3000).filter(is_removed).map(|number| line(7 * number)));
        let mut spec = Sets::subtract().key(key.clone()).spec;
        spec.forced_join = Some(false);
        let (printed, stats) = Setup::new(Arrival::Files).run(
            &[train.clone().into(), test.into()],
            &key,
            |context, inputs| {
                let mut inputs = inputs.into_iter();
                gather(|outputs| {
                    spec.write(context, spec.open(context, inputs.next(), inputs)?, outputs)
                })
            },
        );
        assert!(printed[1] == removed.as_bytes() && printed.concat().len() == train.len());
        assert_eq!(stats.plan, plan);
        assert!(plan == "marks" || (stats.passes, stats.bytes_spilled) == (1, 0), "{stats:?}");
    }
}
