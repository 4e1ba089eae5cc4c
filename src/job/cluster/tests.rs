//! Tests the steps against the naive model however the input is cut, and with faults between the steps.

use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select;

use super::step::answer::ClusterAnswer as Given;
use super::step::plan::Parallelism;
use super::{AnswerKind, JobSpec};
use crate::api::{Counts, Ranking, Singles};
use crate::context::Context;
use crate::error::{ErrorKind, Result};
use crate::job::count::CountAnswer;
use crate::sys::MIB;
use crate::testing::scheduler::{ClusterInput, ClusterOutcome, Frame, Scheduler, any_parallelism};
use crate::testing::setup::*;
use crate::{Count, First, Input, Key, Order, Top, Totals};

const FOUR_TASKS: Parallelism = Parallelism { slots: 2, tasks: Some(4), shards: Some(3) };

fn from_files() -> impl Strategy<Value = Setup> {
    any_setup().prop_map(|setup| Setup { arrival: Arrival::Files, ..setup })
}

fn run(
    context: &Context,
    spec: JobSpec,
    parallelism: Parallelism,
    source: ClusterInput,
) -> Result<ClusterOutcome> {
    Scheduler { context, spec, parallelism, alter_frames: &mut |_| () }.run(source)
}

fn rows(answer: Given) -> Result<ModelAnswer> {
    match answer {
        Given::Ranking(ranking) => collect(Ranking(ranking)),
        Given::Listing(listing) => collect(Counts::of(listing)?),
        Given::Singles(singles) => {
            Singles(*singles).map(|single| Ok((1, single?.key().to_vec()))).collect()
        }
        Given::Totals(_) | Given::Saved => panic!("it has no rows"),
    }
}

fn model_top(texts: &[Vec<u8>], key: &Key, limit: usize) -> ModelAnswer {
    let mut expected = model_counts(texts, key);
    expected.sort_by_key(|(count, _)| !count);
    expected.truncate(limit);
    expected
}

proptest! {
    #![proptest_config(seeded_cases(64))]

    #[test]
    fn top_in_every_plan(
        mut setup in from_files(),
        parallelism in any_parallelism(),
        (key, texts) in (any_key(), any_texts()),
        limit in select(&[0, 1, 3, 20, usize::MAX]),
    ) {
        for plan in ["proof", "two-pass", "runs"] {
            setup.tuning.forced_plan = Some(plan);
            let spec = JobSpec::top(&Top::new(limit as u64).key(key.clone()).spec);
            let (ranked, _) = setup.run(&texts, &key, |context, inputs| {
                rows(run(context, spec, parallelism, ClusterInput::Files(inputs))?.answer)
            });
            prop_assert_eq!(ranked, model_top(&texts, &key, limit));
        }
    }

    #[test]
    fn count_in_every_form(setup in from_files(), parallelism in any_parallelism(), (key, texts) in (any_key(), any_texts())) {
        let (count, mut expected) = (Count::new().key(key.clone()), model_counts(&texts, &key));
        let spec = JobSpec::count(&count.spec, CountAnswer::Tally);
        let (tally, _) =
            setup.run(&texts, &key, |context, inputs| Ok(run(context, spec, parallelism, ClusterInput::Files(inputs))?.tally));
        prop_assert!(tally == setup.tally(&texts, &key));

        expected.retain(|(count, _)| *count <= 5);
        let count = count.max_count(5);
        let spec = JobSpec::count(&count.spec, CountAnswer::Totals);
        let (totals, _) = setup.run(&texts, &key, |context, inputs| {
            let Given::Totals(totals) = run(context, spec, parallelism, ClusterInput::Files(inputs))?.answer else { panic!() };
            Ok(totals)
        });
        let counts = || expected.iter().map(|(count, _)| *count);
        let (distinct, once) = (expected.len() as u64, counts().filter(|&count| count == 1).count() as u64);
        prop_assert_eq!(totals, Totals { records: counts().sum(), distinct, once });

        for order in [Order::Key, Order::Count] {
            expected.sort_by_key(|(count, _)| if order == Order::Count { !count } else { 0 });
            let spec = JobSpec::count(&count.clone().by(order).spec, CountAnswer::Listing);
            let (listed, _) = setup.run(&texts, &key, |context, inputs| {
                rows(run(context, spec, parallelism, ClusterInput::Files(inputs))?.answer)
            });
            prop_assert_eq!(&listed, &expected);
        }
    }

    #[test]
    fn first_with_its_offsets(
        setup in from_files(),
        parallelism in any_parallelism(),
        (key, texts) in (any_key(), any_texts()),
        limit in 0..30usize,
    ) {
        let (counts, has_positions) = (model(&texts, &key), setup.tallied == 0);
        let is_single = |record: &ModelRecord| counts.get(record.key).is_some_and(|seen| seen.count == 1);
        let singles = model_records(&texts, &key).into_iter().filter(is_single).take(limit);
        let expected = singles.map(|record| (record.key.to_vec(), has_positions.then_some(record.offset as u64)));
        let spec = JobSpec::first(&First::new(limit as u64).positions(has_positions).key(key.clone()).spec);
        let (found, _) = setup.run(&texts, &key, |context, inputs| {
            let Given::Singles(singles) = run(context, spec, parallelism, ClusterInput::Files(inputs))?.answer else { panic!() };
            Singles(*singles).collect::<Result<Vec<_>>>()
        });
        let found = found.iter().map(|single| (single.key().to_vec(), single.position().map(|at| at.offset)));
        prop_assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));
    }

    #[test]
    fn tasks_that_bring_their_text(
        mut setup in from_files(),
        parallelism in any_parallelism(),
        (key, texts) in (any_key(), any_texts()),
        plan in select(&["proof", "two-pass", "runs"]),
    ) {
        (setup.tallied, setup.tuning.forced_plan) = (0, Some(plan));
        let (top, count) = (Top::new(3).key(key.clone()), Count::new().key(key.clone()));
        let ((ranked, tally), _) = setup.run(&[], &key, |context, _| {
            let piped = |spec| run(context, spec, parallelism, ClusterInput::Piped(texts.clone()));
            Ok((rows(piped(JobSpec::top(&top.spec))?.answer)?, piped(JobSpec::count(&count.spec, CountAnswer::Tally))?.tally))
        });
        prop_assert_eq!(ranked, model_top(&texts, &key, 3));
        prop_assert!(tally == setup.tally(&texts, &key));
    }
}

#[test]
fn the_first_bytes_that_a_task_brings_are_text_like_any_others() {
    let texts =
        [&b"a\n"[..], b"\xef\xbb\xbfa\n", b"\xff\xfea\n", b"PK\x03\x04\n", b"\x1f\x8b\x08\n"];
    let source = ClusterInput::Piped(texts.map(Vec::from).into());
    let outcome = run(
        &Context::for_tests(),
        JobSpec::count(&Count::new().spec, CountAnswer::Listing),
        FOUR_TASKS,
        source,
    )
    .unwrap();
    assert_eq!(rows(outcome.answer).unwrap(), model_counts(&[texts.concat()], &Key::record()));
}

#[test]
fn frequent_keys_are_proved_in_one_pass_that_moves_little() {
    let mut random = Rng::with_seed(1);
    let texts = [lines(1_000_000, |_| skewed(&mut random, 1 << 40))];
    let ((ranked, passes, moved), _) =
        Setup::new(Arrival::Files).run(&texts, &Key::record(), |context, inputs| {
            let outcome = run(
                context,
                JobSpec::top(&Top::new(10).spec),
                FOUR_TASKS,
                ClusterInput::Files(inputs),
            )?;
            Ok((rows(outcome.answer)?, outcome.passes, outcome.moved))
        });
    assert_eq!((ranked, passes), (model_top(&texts, &Key::record(), 10), 1));
    assert!(moved < texts[0].len() / 100, "{moved}");
}

#[test]
fn keys_of_which_none_stands_out_move_as_hashes() {
    let mut random = Rng::with_seed(1);
    let line = |_| format!("{:x}\n", u128::from(random.u32(..600_000)).pow(6) | 1 << 127);
    let texts = [String::from_iter((0..900_000).map(line)).into_bytes()];
    let ((ranked, passes, moved), _) =
        Setup::new(Arrival::Files).run(&texts, &Key::record(), |context, inputs| {
            let outcome = run(
                context,
                JobSpec::top(&Top::new(10).spec),
                FOUR_TASKS,
                ClusterInput::Files(inputs),
            )?;
            Ok((rows(outcome.answer)?, outcome.passes, outcome.moved))
        });
    assert_eq!((ranked, passes), (model_top(&texts, &Key::record(), 10), 2));
    assert!(moved < texts[0].len() / 4, "{moved}");
}

#[test]
fn the_longest_lines_pass_every_step_under_the_least_cap() {
    let (texts, key) = ([with_longest_lines(1)], Key::record());
    for spec in [
        JobSpec::count(&Count::new().spec, CountAnswer::Listing),
        JobSpec::count(&Count::new().by(Order::Count).spec, CountAnswer::Listing),
    ] {
        let mut expected = model_counts(&texts, &key);
        expected
            .sort_by_key(|(count, _)| if spec.kind == AnswerKind::ByCount { !count } else { 0 });
        let (listed, _) = Setup::new(Arrival::Files).run(&texts, &key, |context, inputs| {
            rows(run(context, spec, FOUR_TASKS, ClusterInput::Files(inputs))?.answer)
        });
        assert!(listed == expected);
    }
}

/// Runs `spec` on a file of `text`, and returns the error. `alter_frames` gets the tasks' frames and the file's path.
fn failure(
    spec: JobSpec,
    text: &[u8],
    mut alter_frames: impl FnMut(&mut Vec<Vec<Frame>>, &std::path::Path),
) -> crate::Error {
    let (file, mut setup) = (tempfile::NamedTempFile::new().unwrap(), Setup::new(Arrival::Files));
    std::fs::write(&file, text).unwrap();
    setup.tuning.forced_plan = Some("proof");
    let context = &Context::new(&setup.resources()).unwrap();
    let alter_frames = &mut |frames: &mut _| alter_frames(frames, file.path());
    let source = ClusterInput::Files(vec![Ok(Input::path(file.path()))]);
    let outcome = Scheduler { context, spec, parallelism: FOUR_TASKS, alter_frames }.run(source);
    outcome.err().expect("it should fail")
}

#[test]
fn work_that_is_lost_repeated_or_damaged_is_an_error() {
    let text = lines(300, |line| line as u64 % 7);
    let faults: [fn(&mut Vec<Vec<Frame>>); 5] = [
        |tasks| tasks.push(tasks[1].clone()),
        |tasks| _ = tasks.remove(1),
        |tasks| tasks[1] = tasks[2].clone(),
        |tasks| _ = tasks[1].remove(0),
        |tasks| *tasks[1][0].last_mut().unwrap() ^= 1,
    ];
    for spec in [
        JobSpec::top(&Top::new(2).spec),
        JobSpec::count(&Count::new().spec, CountAnswer::Listing),
        JobSpec::first(&First::new(1).spec),
    ] {
        for fault in faults {
            let error = failure(spec.clone(), &text, |tasks, _| fault(tasks));
            assert_eq!(error.kind(), ErrorKind::Corrupt, "{error}");
        }
    }
}

#[test]
fn a_file_that_changes_between_passes_is_an_error() {
    let text = lines(5000, |line| line as u64);
    let (mut start, mut middle) = (text.clone(), text.clone());
    (start[0], middle[text.len() / 2]) = (b'?', b'?');
    for changed in [&start, &middle, &text[..100]] {
        let error = failure(JobSpec::top(&Top::new(2).spec), &text, |_, path| {
            std::fs::write(path, changed).unwrap()
        });
        assert_eq!(error.kind(), ErrorKind::Changed, "{error}");
    }
}

#[test]
fn an_error_counts_lines_from_the_start_of_the_file() {
    let key = Key::record().header(2).fields("2").strict(true);
    let text = ["a b\n".repeat(900), "a\n".into(), "a b\n".repeat(100)].concat();
    let error = failure(
        JobSpec::count(&Count::new().key(key).spec, CountAnswer::Listing),
        text.as_bytes(),
        |_, _| (),
    );
    assert!(error.to_string().contains("cannot use line 901 of"), "{error}");

    let text = ["a\n".repeat(2 * MIB), "x".repeat(2 * MIB + 1), "\na\n".into()].concat();
    let error = failure(
        JobSpec::count(&Count::new().spec, CountAnswer::Listing),
        text.as_bytes(),
        |_, _| (),
    );
    assert!(error.to_string().contains("line 2097153 is 2,097,153 bytes long"), "{error}");
}
