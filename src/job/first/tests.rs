use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::api::{First, Single, Singles};
use crate::sys::thread::stats::Stats;
use crate::testing::setup::*;

/// A key and, if positions were asked for, its line, its offset and whether it has a path.
type SingleRow = (Vec<u8>, Option<(u64, u64, bool)>);

fn expected(setup: Setup, texts: &[Vec<u8>], key: &Key, job: &First) -> Vec<SingleRow> {
    let counts = model(texts, key);
    let is_single =
        |record: &ModelRecord| counts.get(record.key).is_some_and(|seen| seen.count == 1);
    let row = |ModelRecord { key: bytes, text, offset, .. }: ModelRecord| {
        let position = || {
            let line =
                texts[text][..offset].split(|&byte| byte == key.framing().terminator).count();
            (line as u64, offset as u64, !setup.is_piped(text))
        };
        (bytes.to_vec(), job.spec.positions.then(position))
    };
    let singles = model_records(texts, key).into_iter().filter(is_single);
    singles.take(job.spec.limit as usize).map(row).collect()
}

#[track_caller]
fn check(setup: Setup, texts: &[Vec<u8>], job: &First) -> Stats {
    let key = job.spec.key.clone();
    let row = |single: Single| {
        let position = single.position().map(|at| (at.line, at.offset, at.path.is_some()));
        (single.key().to_vec(), position)
    };
    let (rows, stats) = setup.run(texts, &key, |context, inputs| {
        Singles(job.spec.run(context, inputs)?)
            .map(|single| single.map(row))
            .collect::<Result<Vec<SingleRow>>>()
    });
    assert!(rows == expected(setup, texts, &key, job), "{job:?} {setup:?} {stats:?}");
    assert!(stats.passes <= 2, "{stats:?}");
    stats
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_plan_agrees_with_the_model(
        texts in any_texts(),
        key in any_key(),
        setup in any_setup(),
        limit in select(&[0, 1, 1, 2, 10, u64::MAX]),
        positions in any::<bool>(),
    ) {
        let setup = Setup { tallied: if positions { 0 } else { setup.tallied }, ..setup };
        check(setup, &texts, &First::new(limit).positions(positions).key(key));
    }
}

#[test]
fn the_keys_may_stop_fitting_at_any_new_record() {
    let texts = [wide_lines(b"abacbd"), wide_lines(b"eafcgg")];
    for job in [First::new(1), First::new(2).positions(true)] {
        let plans: BTreeSet<_> =
            every_overflow(7).map(|setup| check(setup, &texts, &job).plan).collect();
        assert_eq!(plans, ["head", "partitions", "table"].into());
    }
}

/// Makes one line of words in which every word occurs twice, except the word numbered `lone`.
fn all_twice_but(lone: u64) -> [Vec<u8>; 1] {
    let numbers = (0..500_000).chain((0..500_000).rev().filter(|&number| number != lone));
    [numbers.flat_map(|number| format!("w{number} ").into_bytes()).collect()]
}

#[test]
fn an_early_answer_takes_one_pass_and_no_disk() {
    let job = First::new(1).key(Key::words()).positions(true);
    let stats = check(Setup::new(Arrival::Files), &all_twice_but(20_000), &job);
    assert_eq!((stats.plan, stats.passes, stats.bytes_spilled), ("head", 1, 0));
}

#[test]
fn a_late_answer_takes_two_passes() {
    for arrival in [Arrival::Files, Arrival::Pipes] {
        let job = First::new(1).key(Key::words()).positions(true);
        let stats = check(Setup::new(arrival), &all_twice_but(499_990), &job);
        assert_eq!((stats.plan, stats.passes), ("partitions", 2));
    }
}

#[test]
fn the_longest_lines_pass_whole_under_the_least_cap() {
    for arrival in [Arrival::Files, Arrival::Pipes] {
        check(Setup::new(arrival), &[with_longest_lines(1)], &First::new(u64::MAX));
    }
}
