//! Tests `top` against one naive model in every plan and configuration.

use fastrand::Rng;
use proptest::prelude::*;

use super::*;
use crate::api::{Ranking, Top};
use crate::sys::KIB;
use crate::sys::thread::stats::Stats;
use crate::sys::tuning::Tuning;
use crate::testing::setup::*;

const PLANS: [Option<TopPlan>; 5] =
    [None, Some(TopPlan::Table), Some(TopPlan::Proof), Some(TopPlan::TwoPass), Some(TopPlan::Runs)];

/// Returns every plan, once with input from files and once from pipes.
fn every_plan() -> impl Iterator<Item = (Option<TopPlan>, Setup)> {
    let arrivals = |plan| [Arrival::Files, Arrival::Pipes].map(|each| (plan, Setup::new(each)));
    PLANS.into_iter().flat_map(arrivals)
}

/// Asserts that the job agrees with the model, and returns the job's statistics.
#[track_caller]
fn check(plan: Option<TopPlan>, mut setup: Setup, job: Top, texts: &[Vec<u8>]) -> Stats {
    setup.tuning.forced_plan = plan.map(TopPlan::name);
    let key = job.spec.key.clone();
    let (answer, stats) =
        setup.run(texts, &key, |context, inputs| collect(Ranking(job.spec.run(context, inputs)?)));
    let mut expected = model_counts(texts, &key);
    expected.sort_by_key(|(count, _)| if job.spec.least { *count } else { !count });
    expected.truncate(job.spec.limit as usize);
    assert!(answer == expected, "wrong answer: {job:?} {setup:?} {stats:?}");
    let most_passes = if matches!(setup.arrival, Arrival::Files) { 3 } else { 4 };
    assert!(stats.passes <= most_passes, "{plan:?} {setup:?} {stats:?}");
    stats
}

fn any_job() -> impl Strategy<Value = Top> {
    let limit = prop_oneof![4 => 0..6u64, 2 => 0..200u64, 1 => Just(u64::MAX)];
    (limit, proptest::bool::weighted(0.15), any_key())
        .prop_map(|(limit, least, key)| Top::new(limit).least(least).key(key))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_input_matches_the_model_in_every_plan(
        setup in any_setup(),
        job in any_job(),
        texts in any_texts(),
    ) {
        for plan in PLANS {
            check(plan, setup, job.clone(), &texts);
        }
    }
}

#[test]
fn a_constant_hash_changes_no_answer() {
    let mut random = Rng::with_seed(1);
    let texts = [lines(3000, |_| skewed(&mut random, 400))];
    for (plan, mut setup) in every_plan() {
        for structure_limit in [KIB, usize::MAX] {
            let ignored_hash_bits = u64::MAX;
            setup.tuning =
                Tuning { block_size: 256, structure_limit, ignored_hash_bits, ..setup.tuning };
            check(plan, setup, Top::new(20), &texts);
        }
    }
}

#[test]
fn a_block_may_end_anywhere_around_the_end_of_a_line() {
    let texts = [b"first\r\n\nsecond\nfirst\n\r\nsecond\r\na\nfirst".to_vec()];
    for (plan, mut setup) in every_plan() {
        for block_size in 1..=texts[0].len() + 1 {
            setup.tuning.block_size = block_size;
            check(plan, setup, Top::new(9).key(Key::record().raw(block_size % 3 == 0)), &texts);
        }
    }
}

#[test]
fn frequent_keys_are_proved_in_one_pass_that_writes_nothing() {
    let mut random = Rng::with_seed(2);
    let texts = [lines(1_000_000, |_| skewed(&mut random, 1 << 30))];
    let stats = check(None, Setup::new(Arrival::Files), Top::new(20), &texts);
    assert_eq!((stats.plan, stats.passes, stats.bytes_spilled), ("proof", 1, 0));
}

#[test]
fn evenly_drawn_keys_take_two_passes_that_write_nothing() {
    let mut random = Rng::with_seed(3);
    let texts = [lines(1_000_000, |_| random.u64(..1_000_000))];
    let stats = check(None, Setup::new(Arrival::Files), Top::new(20), &texts);
    assert_eq!((stats.plan, stats.passes, stats.bytes_spilled), ("two-pass", 2, 0));
    let stats = check(None, Setup::new(Arrival::Pipes), Top::new(20), &texts);
    assert_eq!((stats.plan, stats.passes), ("two-pass", 2));
}

#[test]
fn a_pipe_whose_keys_fit_is_not_copied() {
    let texts = [lines(500_000, |line| line as u64 % 1000)];
    let stats = check(None, Setup::new(Arrival::Pipes), Top::new(20), &texts);
    assert_eq!((stats.plan, stats.passes, stats.bytes_spilled), ("table", 1, 0));
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn ties_beyond_memory_go_by_key() {
    let texts = [lines(600_000, |line| line as u64 * 7919 % 300_000)];
    for (plan, setup) in every_plan() {
        check(plan, setup, Top::new(20), &texts);
    }
}

#[test]
fn keys_that_would_lose_a_tie_are_not_counted() {
    let texts = [lines(1_000_000, |line| line as u64 * 7919 % 999_990)];
    let stats = check(None, Setup::new(Arrival::Files), Top::new(20), &texts);
    assert_eq!((stats.plan, stats.passes, stats.bytes_spilled), ("two-pass", 3, 0));
}

#[test]
fn an_answer_larger_than_memory_comes_from_disk() {
    let mut random = Rng::with_seed(4);
    let texts = [lines(700_000, |_| random.u64(..1_000_000))];
    for least in [false, true] {
        let stats = check(None, Setup::new(Arrival::Files), Top::new(450_000).least(least), &texts);
        assert_eq!(stats.plan, "partitions");
    }
}

#[test]
fn a_winner_that_the_sample_missed_is_found_by_a_recount() {
    let mut random = Rng::with_seed(5);
    let mut key = |line| if line < 390_000 { skewed(&mut random, 1 << 30) } else { 0 };
    let mut setup = Setup::new(Arrival::Pipes);
    setup.tuning = Tuning { block_size: 4 * KIB, structure_limit: 64 * KIB, ..setup.tuning };
    let stats = check(Some(TopPlan::Proof), setup, Top::new(5), &[lines(420_000, &mut key)]);
    assert_eq!((stats.plan, stats.passes), ("proof", 2));
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn lines_of_the_longest_length_fit_in_every_plan() {
    let texts = [with_longest_lines(6), with_longest_lines(7)];
    for (plan, setup) in every_plan() {
        check(plan, Setup { threads: 3, tallied: 2, ..setup }, Top::new(30), &texts);
    }
    check(None, Setup::new(Arrival::Files), Top::new(u64::MAX), &texts);
}

#[test]
fn a_small_tally_beside_much_text_still_gets_a_sieve() {
    let mut random = Rng::with_seed(8);
    let texts = [lines(50_000, |_| 1 << 40), lines(1_000_000, |_| skewed(&mut random, 1 << 30))];
    let stats =
        check(None, Setup { tallied: 1, ..Setup::new(Arrival::Files) }, Top::new(20), &texts);
    assert_eq!((stats.plan, stats.bytes_spilled), ("proof", 0));
}
