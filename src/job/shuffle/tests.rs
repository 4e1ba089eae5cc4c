use std::collections::HashMap;

use proptest::prelude::*;

use super::*;
use crate::sys::thread::stats::Stats;
use crate::sys::tuning::Tuning;
use crate::testing::setup::*;

/// Returns the indices of `count` records in the order that the manual specifies.
fn model_order(seed: u64, count: usize) -> Vec<usize> {
    let mix = |mut state: u64| {
        for (shift, factor) in [(30, 0xbf58476d1ce4e5b9), (27, 0x94d049bb133111eb), (31, 1)] {
            state = (state ^ (state >> shift)).wrapping_mul(factor);
        }
        state
    };
    let mut order = Vec::from_iter(0..count);
    order.sort_by_key(|&index| {
        mix(mix(seed).wrapping_add(0x9e3779b97f4a7c15u64.wrapping_mul(index as u64 + 1)))
    });
    order
}

#[track_caller]
fn shuffle(setup: Setup, spec: &ShuffleSpec, texts: &[Vec<u8>]) -> (Vec<u8>, Stats) {
    let ([shuffled, _], stats) =
        Setup { tallied: 0, ..setup }.run(texts, &spec.key, |context, inputs| {
            gather(|outputs| spec.write(context, spec.open(context, inputs)?, outputs))
        });
    (shuffled, stats)
}

/// Compares the job with the model. A group is the text before the first `a`, and the job drops lines that start with `b`
/// if it `filters`.
#[track_caller]
fn check(setup: Setup, mut spec: ShuffleSpec, texts: &[Vec<u8>], filters: bool) -> Stats {
    let mut records = model_records(texts, &spec.key);
    records.retain(|record| !(filters && record.key.starts_with(b"b")));
    let (mut expected, mut taken) = (Vec::new(), HashMap::new());
    for record in
        model_order(spec.seed.unwrap(), records.len()).into_iter().map(|index| &records[index])
    {
        let group = record.key.split(|&byte| byte == b'a').next().filter(|_| spec.per.is_some());
        let taken = taken.entry(group).or_insert(0);
        *taken += 1;
        if spec.limit.is_none_or(|limit| *taken <= limit) {
            expected.extend([record.bytes, &[spec.key.framing().terminator]].concat());
        }
    }
    spec.key = if filters { spec.key.excluding("^b") } else { spec.key };
    let (shuffled, stats) = shuffle(setup, &spec, texts);
    assert!(shuffled == expected, "{spec:?} {setup:?} {stats:?}");
    assert_eq!((stats.records, stats.passes, stats.seed), (records.len() as u64, 1, spec.seed));
    stats
}

fn seeded_spec(seed: u64, limit: Option<u64>) -> ShuffleSpec {
    ShuffleSpec { seed: Some(seed), limit, ..ShuffleSpec::default() }
}

fn per_group(spec: ShuffleSpec) -> ShuffleSpec {
    ShuffleSpec { per: Some("1".into()), key: spec.key.clone().delimiter(b'a'), ..spec }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_plan_agrees_with_the_model(
        mut texts in any_texts(),
        key in any_key(),
        setup in any_setup(),
        seed in any::<u64>(),
        limit in proptest::option::of(prop_oneof![0..5u64, 0..900u64]),
        (has_groups, filters) in any::<(bool, bool)>(),
    ) {
        // An input in which no record has a group is an error.
        texts[0].splice(..0, b"s\n".iter().copied());
        let spec = ShuffleSpec { key, ..seeded_spec(seed, limit) };
        check(setup, if has_groups && limit.is_some() { per_group(spec) } else { spec }, &texts, filters);
    }
}

fn numbers(count: usize) -> Vec<u8> {
    String::from_iter((0..count).map(|number| format!("{number}\n"))).into_bytes()
}

fn order(setup: Setup, seed: u64, count: usize) -> (Vec<usize>, Stats) {
    let (text, stats) = shuffle(setup, &seeded_spec(seed, None), &[numbers(count)]);
    (String::from_utf8(text).unwrap().lines().map(|line| line.parse().unwrap()).collect(), stats)
}

#[test]
fn the_order_of_a_seed_never_changes() {
    let setup = Setup::new(Arrival::Files);
    assert_eq!(order(setup, 0, 10).0, [2, 4, 6, 8, 5, 1, 7, 0, 9, 3]);
    assert_eq!(order(setup, 42, 10).0, [3, 7, 1, 2, 5, 9, 6, 0, 8, 4]);
    assert_eq!(order(setup, u64::MAX, 100_000).0[..4], [35438, 77865, 30250, 77606]);
}

/// Asserts that `counts` are neither more uneven nor more even than chance allows, by Pearson's test at four deviations.
#[track_caller]
fn assert_even(counts: &[u64], freedom: usize) {
    let mean = counts.iter().sum::<u64>() as f64 / counts.len() as f64;
    let statistic: f64 = counts.iter().map(|&count| (count as f64 - mean).powi(2) / mean).sum();
    assert!(
        (statistic - freedom as f64).abs() < 4.0 * (2.0 * freedom as f64).sqrt(),
        "{statistic} {counts:?}"
    );
}

#[test]
fn neighbouring_seeds_give_each_order_of_a_few_records_as_often() {
    let (setup, mut counts) = (Setup { threads: 1, ..Setup::new(Arrival::Pipes) }, HashMap::new());
    (0..2400).for_each(|seed| *counts.entry(order(setup, seed, 4).0).or_insert(0) += 1);
    assert_eq!(counts.len(), 24);
    assert_even(&Vec::from_iter(counts.into_values()), 23);
}

#[test]
fn a_place_depends_on_neither_the_old_place_nor_the_neighbour_in_any_plan() {
    const COUNT: usize = 200_000;
    let usual = Setup::new(Arrival::Files);
    let plans = [(usize::MAX, 0, "memory"), (200_000, 0, "runs"), (200_000, 64, "partitions")];
    for (seed, (structure_limit, partition_limit, plan)) in (1..).zip(plans) {
        let tuning = Tuning { structure_limit, partition_limit, ..usual.tuning };
        let (order, stats) = order(Setup { memory: 64 << 20, tuning, ..usual }, seed, COUNT);
        let cell = |one: usize, other: usize| one * 20 / COUNT * 20 + other * 20 / COUNT;
        let mut counts = [[0; 400]; 3];
        for (place, &number) in order.iter().enumerate() {
            let next = order[(place + 1) % COUNT];
            counts[0][cell(place, number)] += 1;
            counts[1][cell(number, next)] += 1;
            counts[2][number % 20 * 20 + next % 20] += 1;
        }
        counts.iter().for_each(|counts| assert_even(counts, 19 * 19));
        assert_eq!(stats.plan, plan);
    }
}

#[test]
fn a_sample_that_fits_takes_no_disk() {
    let text = String::from_iter((0..1_500_000).map(|line| format!("{}a{line}\n", line % 700)))
        .into_bytes();
    for spec in [seeded_spec(3, Some(9000)), per_group(seeded_spec(3, Some(9)))] {
        let stats = check(Setup::new(Arrival::Pipes), spec, std::slice::from_ref(&text), false);
        assert_eq!((stats.plan, stats.bytes_spilled), ("memory", 0));
    }
}

#[test]
fn the_longest_lines_pass_whole_under_the_least_cap() {
    for (arrival, limit) in [(Arrival::Files, None), (Arrival::Pipes, Some(100_000))] {
        check(Setup::new(arrival), seeded_spec(1, limit), &[with_longest_lines(1)], false);
    }
}
