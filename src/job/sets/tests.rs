use std::collections::{BTreeSet, HashSet};

use fastrand::Rng;
use proptest::prelude::*;

use super::*;
use crate::api::Sets;
use crate::sys::thread::stats::Stats;
use crate::testing::setup::*;

/// Returns the model's kept and removed records. A set that is a tally has no empty key, unless the key is raw.
fn expected(setup: Setup, texts: &[Vec<u8>], key: &Key, job: &Sets) -> [Vec<u8>; 2] {
    let set = |index: usize| -> HashSet<&[u8]> {
        let has_empty = key.framing().raw || setup.tallied >> index & 1 == 0;
        let keys = model_records(&texts[index..=index], key).into_iter().map(|record| record.key);
        keys.filter(|key| has_empty || !key.is_empty()).collect()
    };
    let (sets, mut seen): (Vec<_>, _) = ((1..texts.len()).map(set).collect(), HashSet::new());
    model_outputs(&model_records(&texts[..1], key), key, |_, key| {
        let wanted = sets.iter().all(|set| set.contains(key) == job.spec.intersects);
        wanted && (seen.insert(key.to_vec()) || !job.spec.unique)
    })
}

#[track_caller]
fn check(setup: Setup, texts: &[Vec<u8>], job: &Sets) -> Stats {
    let key = job.spec.key.clone();
    let (outputs, stats) = setup.run(texts, &key, |context, mut inputs| {
        let others = inputs.split_off(1);
        gather(|outputs| job.spec.write(context, job.spec.open(context, inputs, others)?, outputs))
    });
    assert!(outputs == expected(setup, texts, &key, job), "{job:?} {setup:?} {stats:?}");
    assert_eq!(stats.records, model_records(&texts[..1], &key).len() as u64);
    assert!(stats.passes <= 3, "{stats:?}");
    stats
}

fn all_jobs() -> impl Iterator<Item = Sets> {
    let operations = [Sets::intersect(), Sets::subtract()].into_iter();
    operations.flat_map(|job| [job.clone(), job.unique(true)])
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_plan_agrees_with_the_model(
        texts in any_texts().prop_filter("a set is needed", |texts| texts.len() > 1),
        key in any_key(),
        setup in any_setup(),
        (intersects, unique) in any::<(bool, bool)>(),
        forced_join in any::<Option<bool>>(),
    ) {
        let mut job = Sets::subtract().unique(unique).key(key);
        (job.spec.intersects, job.spec.forced_join) = (intersects, forced_join);
        check(Setup { tallied: setup.tallied & !1, ..setup }, &texts, &job);
    }
}

#[test]
fn the_keys_may_stop_fitting_at_any_new_record() {
    let texts = [wide_lines(b"abacxdybx"), wide_lines(b"bcbde"), wide_lines(b"fdgbbch")];
    for job in all_jobs() {
        let plans: BTreeSet<_> =
            every_overflow(10).map(|setup| check(setup, &texts, &job).plan).collect();
        assert_eq!(plans, ["marks", "table"].into());
    }
}

#[test]
fn a_set_that_fits_takes_one_pass_and_no_disk() {
    let mut random = Rng::with_seed(1);
    let texts =
        [lines(600_000, |_| random.u64(..2_000_000)), lines(20_000, |line| 7 * line as u64)];
    for arrival in [Arrival::Files, Arrival::Pipes] {
        for job in [Sets::subtract(), Sets::intersect().unique(true)] {
            let stats = check(Setup::new(arrival), &texts, &job);
            assert_eq!((stats.plan, stats.passes, stats.bytes_spilled), ("table", 1, 0));
        }
    }
}

#[test]
fn a_small_first_input_keeps_large_sets_off_the_disk() {
    let texts = [lines(5000, |line| 333 * line as u64), lines(900_000, |line| line as u64)];
    for job in all_jobs() {
        let stats = check(Setup::new(Arrival::Files), &texts, &job);
        assert_eq!((stats.plan, stats.passes, stats.bytes_spilled), ("marks", 2, 0));
    }
}

#[test]
fn one_key_may_fill_the_first_input() {
    let texts = [lines(500_000, |line| u64::from(line % 1000 == 0)), lines(1, |_| 0)];
    let mut job = Sets::intersect();
    job.spec.forced_join = Some(true);
    assert!(check(Setup::new(Arrival::Files), &texts, &job).bytes_spilled > 0);
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn the_longest_lines_pass_whole_under_the_least_cap() {
    let mut texts = [with_longest_lines(1), with_longest_lines(2)];
    texts[1].truncate(texts[1].len() / 5);
    for (job, arrival) in all_jobs().zip([Arrival::Files, Arrival::Pipes].into_iter().cycle()) {
        // To drop repeats from a difference, the first input's keys are held too.
        let plan = if job.spec.unique && !job.spec.intersects { "marks" } else { "table" };
        assert_eq!(check(Setup::new(arrival), &texts, &job).plan, plan);
    }
    texts[1].extend(lines(900_000, |line| 100_000 + line as u64));
    for (job, arrival) in all_jobs().zip([Arrival::Pipes, Arrival::Files].into_iter().cycle()) {
        assert_eq!(check(Setup::new(arrival), &texts, &job).plan, "marks");
    }
}
