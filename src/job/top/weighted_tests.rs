//! Tests the sieves of `top --sum` and `top --per` against a naive model.

use std::collections::BTreeMap;

use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select;

use crate::agg::{Amount, Decimal};
use crate::api::Top;
use crate::key::Key;
use crate::sys::thread::stats::Stats;
use crate::testing::setup::*;

/// A record's group, its key and its term.
type TermRow = (u64, u64, Decimal);

/// Asserts that the rows, and what a table needs to know of all keys, agree with the model.
#[track_caller]
fn check(setup: Setup, rows: &[TermRow], limit: usize, sums: bool, is_grouped: bool) -> Stats {
    let text = rows
        .iter()
        .flat_map(|(group, key, term)| format!("g{group} key{key} {term}\n").into_bytes())
        .collect();
    let mut amounts = BTreeMap::<_, Decimal>::new();
    for &(group, key, term) in rows {
        let amount = amounts
            .entry((is_grouped.then(|| format!("g{group}")), format!("key{key}")))
            .or_default();
        *amount = amount.plus(if sums { term } else { Decimal::new(1, 0) });
    }
    let mut ranked =
        Vec::from_iter(amounts.into_iter().map(|((group, key), amount)| (group, key, amount)));
    ranked.sort_by_key(|(group, _, amount)| (group.clone(), std::cmp::Reverse(amount.parts())));
    let expected: Vec<_> = ranked
        .chunk_by(|a, b| a.0 == b.0)
        .flat_map(|group| group.iter().take(limit))
        .cloned()
        .collect();

    let key = if sums { Key::record().fields("2").sum("3") } else { Key::record().fields("2") };
    let job = Top::new(limit as u64).key(key.clone());
    let job = if is_grouped { job.per("1") } else { job };
    let ((answer, columns), stats) = setup.run(&[text], &key, |context, inputs| {
        let (mut rows, mut answer) = (job.spec.run(context, inputs)?, Vec::new());
        let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
        while let Some(row) = rows.next_borrowed()? {
            answer.push((row.group.map(text), text(row.key), Amount::decimal(row.amount)));
        }
        Ok((answer, rows.stats))
    });
    assert!(answer == expected, "wrong answer: {job:?} {setup:?} {stats:?}");
    if sums {
        let all = || ranked.iter().map(|(.., amount)| *amount);
        assert_eq!(columns.total(), all().fold(Decimal::default(), Decimal::plus));
        assert_eq!(columns.places, all().map(Decimal::places).max().unwrap_or(0));
    }
    assert!(stats.passes <= 3, "{stats:?}");
    stats
}

fn whole(number: u64) -> Decimal {
    Decimal::new(number.into(), 0)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_terms_and_groups_match_the_model_in_every_plan(
        setup in any_setup(),
        seed: u64,
        limit in 1..6usize,
        groups in select(&[1, 3, 40]),
        kind in 0..6,
        (sums, is_grouped) in select(&[(true, false), (true, true), (false, true)]),
    ) {
        let mut random = Rng::with_seed(seed);
        let term = |random: &mut Rng| match kind {
            0 => whole(random.u64(..2)),
            1 => whole(skewed(random, 1 << 40)),
            2 => Decimal::new(0, random.u64(..20)),
            3 => whole(if random.u8(..50) == 0 { u64::MAX } else { random.u64(..10) }),
            4 => Decimal::new(random.i128(0..5), random.u64(..2) * Decimal::ONE / 2),
            _ => Decimal::new(7, u64::from(random.u16(..300) == 0)),
        };
        let row = |_| (skewed(&mut random, groups + 1), skewed(&mut random, 200), term(&mut random));
        let rows = Vec::from_iter((0..seed % 600).map(row));
        for forced_plan in [None, Some("proof"), Some("two-pass")] {
            let mut setup = Setup { tallied: 0, ..setup };
            setup.tuning.forced_plan = forced_plan;
            check(setup, &rows, limit, sums, is_grouped);
        }
    }
}

/// Returns more keys than the least cap can hold in a table.
fn many_rows(mut key: impl FnMut(&mut Rng) -> u64) -> Vec<TermRow> {
    let mut random = Rng::with_seed(1);
    (0..400_000)
        .map(|_| (skewed(&mut random, 12), key(&mut random), whole(random.u64(..1000))))
        .collect()
}

#[test]
fn heavy_keys_are_proved_in_one_pass_with_nothing_written() {
    let stats = check(
        Setup::new(Arrival::Files),
        &many_rows(|random| skewed(random, 1 << 30)),
        10,
        true,
        false,
    );
    assert_eq!((stats.plan, stats.passes, stats.bytes_spilled), ("proof", 1, 0), "{stats:?}");
}

#[test]
fn one_huge_term_that_the_sample_misses_takes_a_second_pass() {
    let mut rows = many_rows(|random| skewed(random, 1 << 30));
    rows[234_567] = (1, 0, whole(1 << 50));
    let stats = check(Setup::new(Arrival::Files), &rows, 10, true, false);
    assert_eq!((stats.plan, stats.passes, stats.bytes_spilled), ("proof", 2, 0), "{stats:?}");
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn even_sums_and_groups_are_sieved_with_nothing_written() {
    let even = check(
        Setup::new(Arrival::Files),
        &many_rows(|random| random.u64(..200_000)),
        5,
        true,
        false,
    );
    let mut rows = many_rows(|random| skewed(random, 1 << 30));
    // The least cap has room for only a coarse sieve, whose thresholds may be too high for sums that are so close.
    assert_eq!((even.plan, even.bytes_spilled), ("two-pass", 0), "{even:?}");
    // This group is too rare for the sample.
    rows[123_456].0 = 99;
    for stats in [
        check(Setup::new(Arrival::Files), &rows, 3, false, true),
        check(Setup::new(Arrival::Files), &rows, 3, true, true),
    ] {
        assert_eq!(
            (stats.plan, stats.passes, stats.bytes_spilled),
            ("two-pass", 2, 0),
            "{stats:?}"
        );
    }
}

#[test]
fn with_many_groups_every_key_is_counted_in_one_pass() {
    let rows: Vec<_> = many_rows(|random| random.u64(..))
        .into_iter()
        .map(|(_, key, term)| (key % 50_000, key, term))
        .collect();
    let stats = check(Setup::new(Arrival::Files), &rows, 2, false, true);
    assert_eq!((stats.plan, stats.passes), ("partitions", 1), "{stats:?}");
}
