//! One naive model against every plan and configuration.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tempfile::NamedTempFile;

use super::*;
use crate::system::context::Tuning;
use crate::system::monitor::Stats;
use crate::system::{KIB, MIB};

type Answer = Vec<(u64, Vec<u8>)>;

const PLANS: [Option<Plan>; 5] =
    [None, Some(Plan::Table), Some(Plan::Proof), Some(Plan::TwoPass), Some(Plan::Runs)];

fn model(texts: &[Vec<u8>], job: &Top) -> Answer {
    let (terminator, raw) = (job.key.framing.terminator, job.key.framing.raw);
    let mut counts = BTreeMap::<Vec<u8>, u64>::new();
    for line in texts.iter().flat_map(|text| text.split_inclusive(|&byte| byte == terminator)) {
        let mut key = line.strip_suffix(&[terminator]).unwrap_or(line);
        if !raw && terminator == b'\n' {
            key = key.strip_suffix(b"\r").unwrap_or(key);
        }
        if raw || !key.is_empty() {
            *counts.entry(key.to_vec()).or_default() += 1;
        }
    }
    let mut answer: Answer = counts.into_iter().map(|(key, count)| (count, key)).collect();
    answer.sort_by_key(|(count, _)| if job.query.least { *count } else { !count });
    answer.truncate(job.query.limit as usize);
    answer
}

#[derive(Clone, Copy, Debug)]
enum Arrival {
    Files,
    Pipes,
    Alternating,
}

#[derive(Clone, Copy, Debug)]
struct Setup {
    plan: Option<Plan>,
    threads: usize,
    arrival: Arrival,
    tuning: Tuning,
}

impl Setup {
    fn new(plan: Option<Plan>, arrival: Arrival) -> Self {
        let tuning = Tuning { hash_seed: Some(1), ..Tuning::default() };
        Self { plan, threads: 2, arrival, tuning }
    }

    /// Every plan, from files and from pipes.
    fn all() -> impl Iterator<Item = Self> {
        let arrivals = |plan| [Arrival::Files, Arrival::Pipes].map(|each| Self::new(plan, each));
        PLANS.into_iter().flat_map(arrivals)
    }

    /// Asserts that the job agrees with the model under the least cap, and tells how it went.
    #[track_caller]
    fn check(self, job: Top, texts: &[Vec<u8>]) -> Stats {
        let mut files = Vec::new();
        let input = |(index, text): (usize, &Vec<u8>)| match (self.arrival, index % 2) {
            (Arrival::Pipes, _) | (Arrival::Alternating, 1) => {
                Ok(Input::reader(Cursor::new(text.clone())))
            }
            _ => {
                let mut file = NamedTempFile::new().unwrap();
                file.write_all(text).unwrap();
                let input = Input::path(file.path());
                files.push(file);
                Ok(input)
            }
        };
        let resources = Resources { tuning: self.tuning, ..Resources::new() };
        let context = Context::new(&resources.memory(16 << 20).threads(self.threads)).unwrap();
        let budget = context.budget.available();
        let job = Top { forced_plan: self.plan, ..job };
        let ranking = job.run_in(&context, texts.iter().enumerate().map(input));
        let row = |entry: Entry| (entry.count(), entry.key().to_vec());
        let answer: Result<Answer> =
            ranking.and_then(|ranking| ranking.map(|entry| entry.map(row)).collect());
        let stats = context.monitor.stats();
        let answer = answer.unwrap_or_else(|error| panic!("{error}: {self:?} {stats:?}"));
        assert!(answer == model(texts, &job), "wrong answer: {job:?} {self:?} {stats:?}");
        let most_passes = if matches!(self.arrival, Arrival::Files) { 3 } else { 4 };
        assert!(stats.passes <= most_passes, "{self:?} {stats:?}");
        assert_eq!(context.budget.available(), budget, "a lease was not returned");
        stats
    }
}

fn lines(count: usize, mut key: impl FnMut(usize) -> u64) -> Vec<u8> {
    (0..count).flat_map(|line| format!("key/{}\n", key(line)).into_bytes()).collect()
}

/// Rank `r` is drawn in proportion to about `1 / r`.
fn skewed(random: &mut Rng, population: u64) -> u64 {
    (population as f64).powf(random.f64()) as u64
}

fn any_setup() -> impl Strategy<Value = Setup> {
    use proptest::sample::select;
    let tuning = (
        select(&[7, 64, 500, 128 * KIB]),
        select(&[256, 2 * KIB, 16 * KIB, usize::MAX]),
        select(&[2, 3, usize::MAX]),
        any::<u64>(),
        select(&[0, 0, u64::MAX >> 3, u64::MAX]),
    )
        .prop_map(|(block_size, structure_limit, fan_in_limit, seed, ignored_hash_bits)| {
            let hash_seed = Some(seed);
            Tuning { block_size, structure_limit, fan_in_limit, hash_seed, ignored_hash_bits }
        });
    let arrival = select(&[Arrival::Files, Arrival::Pipes, Arrival::Alternating]);
    (1..=3usize, arrival, tuning).prop_map(|(threads, arrival, tuning)| Setup {
        plan: None,
        threads,
        arrival,
        tuning,
    })
}

fn any_job() -> impl Strategy<Value = Top> {
    use proptest::bool::weighted;
    let limit = prop_oneof![4 => 0..6u64, 2 => 0..200u64, 1 => Just(u64::MAX)];
    (limit, weighted(0.15), weighted(0.3), weighted(0.2)).prop_map(|(limit, least, raw, zero)| {
        Top::new(limit).least(least).key(Key::record().raw(raw).zero_terminated(zero))
    })
}

/// Files that draw from one stock of awkward keys, evenly or not, and may be cut anywhere.
fn any_texts() -> impl Strategy<Value = Vec<Vec<u8>>> {
    use proptest::collection::vec;
    let tail = vec(proptest::sample::select(b"\0\n\raab\x80\xfd".as_slice()), 0..8);
    let stem = proptest::sample::select(&[0, 0, 0, 11, 30, 254, 600]);
    let key = (stem, tail).prop_map(|(stem, tail)| [vec![b's'; stem], tail].concat());
    (vec(key, 1..150), vec((0..700usize, any::<u64>()), 1..4)).prop_map(|(keys, files)| {
        let text = |(count, seed)| {
            let mut random = Rng::with_seed(seed);
            let is_even = random.bool();
            let mut text = Vec::new();
            for _ in 0..count {
                let rank = skewed(&mut random, keys.len() as u64) as usize - 1;
                text.extend(&keys[if is_even { random.usize(..keys.len()) } else { rank }]);
                text.push(b'\n');
            }
            text.truncate(text.len().saturating_sub(random.usize(..3)));
            text
        };
        files.into_iter().map(text).collect()
    })
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    })]

    #[test]
    fn any_input_matches_the_model_in_every_plan(
        setup in any_setup(),
        job in any_job(),
        texts in any_texts(),
    ) {
        for plan in PLANS {
            Setup { plan, ..setup }.check(job.clone(), &texts);
        }
    }
}

#[test]
fn a_constant_hash_changes_no_answer() {
    let mut random = Rng::with_seed(1);
    let texts = [lines(3000, |_| skewed(&mut random, 400))];
    for mut setup in Setup::all() {
        for structure_limit in [KIB, usize::MAX] {
            let ignored_hash_bits = u64::MAX;
            setup.tuning =
                Tuning { block_size: 256, structure_limit, ignored_hash_bits, ..setup.tuning };
            setup.check(Top::new(20), &texts);
        }
    }
}

#[test]
fn a_block_may_end_anywhere_around_the_end_of_a_line() {
    let texts = [b"first\r\n\nsecond\nfirst\n\r\nsecond\r\na\nfirst".to_vec()];
    for mut setup in Setup::all() {
        for block_size in 1..=texts[0].len() + 1 {
            setup.tuning.block_size = block_size;
            setup.check(Top::new(9).key(Key::record().raw(block_size % 3 == 0)), &texts);
        }
    }
}

#[test]
fn frequent_keys_are_proved_in_one_pass_that_writes_nothing() {
    let mut random = Rng::with_seed(2);
    let texts = [lines(1_000_000, |_| skewed(&mut random, 1 << 30))];
    let stats = Setup::new(None, Arrival::Files).check(Top::new(20), &texts);
    assert_eq!((stats.plan, stats.passes, stats.bytes_spilled), ("proof", 1, 0));
}

#[test]
fn evenly_drawn_keys_take_two_passes_that_write_nothing() {
    let mut random = Rng::with_seed(3);
    let texts = [lines(1_000_000, |_| random.u64(..1_000_000))];
    let stats = Setup::new(None, Arrival::Files).check(Top::new(20), &texts);
    assert_eq!((stats.plan, stats.passes, stats.bytes_spilled), ("two-pass", 2, 0));
    let stats = Setup::new(None, Arrival::Pipes).check(Top::new(20), &texts);
    assert_eq!((stats.plan, stats.passes), ("two-pass", 2));
}

#[test]
fn a_pipe_whose_keys_fit_is_not_copied() {
    let texts = [lines(500_000, |line| line as u64 % 1000)];
    let stats = Setup::new(None, Arrival::Pipes).check(Top::new(20), &texts);
    assert_eq!((stats.plan, stats.passes, stats.bytes_spilled), ("table", 1, 0));
}

#[test]
fn ties_beyond_memory_go_by_key() {
    let texts = [lines(600_000, |line| line as u64 * 7919 % 300_000)];
    for setup in Setup::all() {
        setup.check(Top::new(20), &texts);
    }
}

#[test]
fn keys_that_would_lose_a_tie_are_not_counted() {
    let texts = [lines(1_000_000, |line| line as u64 * 7919 % 999_990)];
    let stats = Setup::new(None, Arrival::Files).check(Top::new(20), &texts);
    assert_eq!((stats.plan, stats.passes, stats.bytes_spilled), ("two-pass", 3, 0));
}

#[test]
fn an_answer_larger_than_memory_comes_from_runs() {
    let mut random = Rng::with_seed(4);
    let texts = [lines(700_000, |_| random.u64(..1_000_000))];
    for least in [false, true] {
        let stats = Setup::new(None, Arrival::Files).check(Top::new(450_000).least(least), &texts);
        assert_eq!(stats.plan, "runs");
    }
}

#[test]
fn a_winner_that_the_sample_missed_is_found_by_a_recount() {
    let mut random = Rng::with_seed(5);
    let mut key = |line| if line < 390_000 { skewed(&mut random, 1 << 30) } else { 0 };
    let mut setup = Setup::new(Some(Plan::Proof), Arrival::Pipes);
    setup.tuning = Tuning { block_size: 4 * KIB, structure_limit: 64 * KIB, ..setup.tuning };
    let stats = setup.check(Top::new(5), &[lines(420_000, &mut key)]);
    assert_eq!((stats.plan, stats.passes), ("proof", 2));
}

#[test]
fn lines_of_the_longest_length_fit_in_every_plan() {
    let mut random = Rng::with_seed(6);
    let mut text = Vec::new();
    for line in 0..14 {
        text.extend(lines(20_000, |_| random.u64(..100_000)));
        text.extend(vec![b'x'; 2 * MIB - 1]);
        text.extend([b'a' + line % 5, b'\n']);
    }
    let texts = [text];
    for setup in Setup::all() {
        Setup { threads: 3, ..setup }.check(Top::new(30), &texts);
    }
    Setup::new(None, Arrival::Files).check(Top::new(u64::MAX), &texts);
}
