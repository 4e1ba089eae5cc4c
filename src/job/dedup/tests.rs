use std::collections::{BTreeSet, HashMap};
use std::io::{Cursor, Read};
use std::sync::mpsc::channel;

use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::ErrorKind;
use crate::api::Dedup;
use crate::context::Resources;
use crate::sys::thread::stats::Stats;
use crate::testing::setup::*;

fn expected(texts: &[Vec<u8>], key: &Key, keep: Keep) -> [Vec<u8>; 2] {
    let records = model_records(texts, key);
    let mut places = HashMap::<_, Vec<_>>::new();
    for (index, record) in records.iter().enumerate() {
        places.entry(record.key).or_default().push(index);
    }
    model_outputs(&records, key, |index, key| match keep {
        Keep::First => places[key].first() == Some(&index),
        Keep::Last => places[key].last() == Some(&index),
        Keep::None => places[key].len() == 1,
    })
}

#[track_caller]
fn check(setup: Setup, texts: &[Vec<u8>], job: &Dedup) -> Stats {
    let (outputs, stats) = setup.run(texts, &job.spec.key, |context, inputs| {
        gather(|outputs| job.spec.write(context, job.spec.open(context, inputs)?, outputs))
    });
    assert!(
        outputs == expected(texts, &job.spec.key, job.spec.keep),
        "{job:?} {setup:?} {stats:?}"
    );
    assert_eq!(stats.records, model_records(texts, &job.spec.key).len() as u64);
    assert!(stats.passes <= 3, "{stats:?}");
    stats
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_plan_agrees_with_the_model(
        texts in any_texts(),
        key in any_key(),
        setup in any_setup(),
        keep in select(&[Keep::First, Keep::First, Keep::Last, Keep::None]),
        forced_sieve in any::<Option<bool>>(),
    ) {
        let mut job = Dedup::new().keep(keep).key(key);
        job.spec.forced_sieve = forced_sieve;
        check(Setup { tallied: 0, ..setup }, &texts, &job);
    }

    #[test]
    fn the_best_record_of_each_key_is_that_of_the_model(
        setup in any_setup(),
        seed in any::<u64>(),
        (is_max, are_times) in any::<(bool, bool)>(),
        forced_sieve in any::<Option<bool>>(),
    ) {
        // Each value is given with its place in the order, and equal places are different spellings of one value.
        let values = match are_times {
            false => [("-10", 0), ("-2.5", 1), ("0", 2), ("-0.0", 2), ("9", 3), ("10", 4), ("1e1", 4)],
            true => [
                ("2026-03-03T00:30:00+01:00", 0),
                ("2026-03-03T00:00:00Z", 1),
                ("2026-03-03 01:00:00.000+01:00", 1),
                ("2026-03-02T19:00:00-05:00", 1),
                ("2026-03-03T00:00:00.001Z", 2),
                ("03/Mar/2026:10:00:00 +0000", 3),
                ("2026-03-03T10:00:00Z", 3),
            ],
        };
        let mut random = Rng::with_seed(seed);
        let rows = Vec::from_iter((0..random.usize(1..500)).map(|_| (skewed(&mut random, 300), values.get(random.usize(..9)))));
        let text = String::from_iter(rows.iter().map(|(key, value)| format!("{key},{}\n", value.map_or("", |it| it.0))));
        let score = |row: usize| rows[row].1.map_or(i32::MAX, |&(_, place)| if is_max { -place } else { place });
        let best = |row: usize| (0..rows.len()).filter(|&other| rows[other].0 == rows[row].0).min_by_key(|&other| score(other));
        let (texts, job) = ([text.into_bytes()], Dedup::new().key(Key::record().delimiter(b',').fields("1")));
        let mut job = if is_max { job.keep_max("2") } else { job.keep_min("2") }.spec;
        job.forced_sieve = forced_sieve;
        let (outputs, _) = Setup { tallied: 0, ..setup }.run(&texts, &job.key, |context, inputs| {
            gather(|outputs| job.write(context, job.open(context, inputs)?, outputs))
        });
        prop_assert!(outputs == model_outputs(&model_records(&texts, &job.key), &job.key, |row, _| best(row) == Some(row)));
    }
}

#[test]
fn the_keys_may_stop_fitting_at_any_new_record() {
    let texts = [wide_lines(b"abacbd"), wide_lines(b"eafcgg")];
    let mut overflows = BTreeSet::new();
    for setup in every_overflow(7) {
        let Stats { reason, .. } = check(setup, &texts, &Dedup::new());
        overflows.insert(reason.split(' ').find_map(|word| word.parse::<u32>().ok()));
    }
    let new_records = [0, 1, 3, 5, 6, 8, 10].map(Some);
    assert_eq!(overflows, new_records.into_iter().chain([None]).collect());
}

#[test]
fn keys_that_fit_take_one_pass_and_no_disk() {
    let mut random = Rng::with_seed(1);
    let texts = [lines(300_000, |_| skewed(&mut random, 20_000))];
    for arrival in [Arrival::Files, Arrival::Pipes] {
        let stats = check(Setup::new(arrival), &texts, &Dedup::new());
        assert_eq!((stats.plan, stats.passes, stats.bytes_spilled), ("table", 1, 0));
    }
}

#[test]
fn the_sieve_keeps_lines_that_never_repeat_off_the_disk() {
    let texts = [lines(600_000, |line| (line % 599_000) as u64)];
    let stats = check(Setup::new(Arrival::Files), &texts, &Dedup::new().keep(Keep::Last));
    assert_eq!((stats.plan, stats.passes, stats.bytes_spilled), ("marks", 3, 0));
}

#[test]
fn the_longest_lines_pass_whole_under_the_least_cap() {
    let texts = [with_longest_lines(1)];
    for arrival in [Arrival::Files, Arrival::Pipes] {
        for keep in [Keep::First, Keep::Last] {
            check(Setup::new(arrival), &texts, &Dedup::new().keep(keep));
        }
    }
}

#[test]
fn lines_that_change_places_between_passes_are_an_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_owned();
    std::fs::write(&path, "a\nb\nb\n").unwrap();
    let reorder = Resources::new().progress(move |progress| {
        if progress.phase == "group" {
            std::fs::write(&path, "b\nb\na\n").unwrap();
        }
    });
    let records = Dedup::new().keep(Keep::None).resources(reorder).run([Input::path(file.path())]);
    let error = records.unwrap().last().unwrap().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Changed);
}

/// A pipe whose writer is the test.
struct Live(std::sync::mpsc::Receiver<&'static str>, Cursor<&'static str>);

impl Read for Live {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if self.1.position() == self.1.get_ref().len() as u64 {
            self.1 = Cursor::new(self.0.recv().unwrap_or(""));
        }
        self.1.read(buffer)
    }
}

#[test]
fn a_new_line_is_given_before_any_more_arrives() {
    let (writer, pipe) = channel();
    let inputs = [Input::reader(&b"old\n"[..]), Input::reader(Live(pipe, Cursor::new("")))];
    let mut records = Dedup::new().run(inputs).unwrap().map(Result::unwrap);
    assert_eq!(records.next().unwrap(), b"old");
    for (arriving, new) in [("a\n", "a"), ("a\nold\nb\r\nha", "b\r"), ("lf\n", "half")] {
        writer.send(arriving).unwrap();
        assert_eq!(records.next().unwrap(), new.as_bytes());
    }
    drop(writer);
    assert_eq!(records.next(), None);
}

#[test]
fn dropping_the_records_stops_an_endless_job() {
    struct Endless(u64, #[expect(dead_code)] std::sync::mpsc::Sender<()>);
    impl Read for Endless {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            self.0 += 1;
            format!("{}\n", self.0).as_bytes().read(buffer)
        }
    }
    let (alive, job_has_ended) = channel();
    let mut records = Dedup::new().run([Input::reader(Endless(0, alive))]).unwrap();
    assert_eq!(records.next().unwrap().unwrap(), b"1");
    drop(records);
    assert!(job_has_ended.recv().is_err());
}
