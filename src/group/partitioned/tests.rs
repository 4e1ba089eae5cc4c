//! Tests every way through partitions against a naive model, with limits so low that small inputs need every level.

use fastrand::Rng;

use crate::api::{Count, Counts, Sort};
use crate::exec::sorter::RunBuilder;
use crate::format::Framing;
use crate::input::{HeaderSpec, open_plain};
use crate::job::count::Order;
use crate::key::Key;
use crate::partition::LONGEST_PARTITIONED_KEY;
use crate::sys::KIB;
use crate::sys::thread::stats::Stats;
use crate::sys::tuning::Tuning;
use crate::testing::setup::*;

fn setup(arrival: Arrival, structure_limit: usize, partition_limit: usize) -> Setup {
    let setup = Setup::new(arrival);
    Setup {
        tuning: Tuning { structure_limit, partition_limit, block_size: 4 * KIB, ..setup.tuning },
        ..setup
    }
}

/// Asserts that counting by hash, counting by range and sorting agree with the model, and returns their statistics.
#[track_caller]
fn check(setup: Setup, text: Vec<u8>) -> [Stats; 3] {
    let (key, texts) = (Key::record().raw(true), [text]);
    let by_key = model_counts(&texts, &key);
    let count = |order, expected: &ModelAnswer| {
        let spec = Count::new().key(key.clone()).by(order).spec;
        let (counted, stats) = setup
            .run(&texts, &key, |context, inputs| collect(Counts::of(spec.list(context, inputs)?)?));
        assert!(counted == *expected, "wrong counts by {order:?}: {setup:?}");
        stats
    };
    let mut by_count = by_key.clone();
    by_count.sort_by_key(|(count, _)| !count);
    let (sorted, stats) = setup.run(&texts, &key, |context, inputs| {
        let scan = open_plain(
            context,
            inputs,
            Framing::RAW_LINES,
            HeaderSpec::default(),
            false,
            &mut |_| Ok(()),
        )?;
        let (order, mut sorted) = (Sort::new().order()?, Vec::new());
        let builders = RunBuilder::read(context, &order, scan)?;
        RunBuilder::finish(context, &order, builders, false)?.write(
            context,
            &order,
            b'\n',
            |piece| {
                sorted.extend_from_slice(piece);
                Ok(())
            },
        )?;
        Ok(sorted)
    });
    let lines =
        by_key.iter().flat_map(|(count, key)| [key, &b"\n"[..]].concat().repeat(*count as usize));
    assert!(lines.eq(sorted), "wrong order: {setup:?}");
    [count(Order::Count, &by_count), count(Order::Key, &by_key), stats]
}

fn has_phase(stats: &Stats, phase: &str) -> bool {
    stats.phases.iter().any(|(name, _)| *name == phase)
}

fn random_lines(count: usize) -> Vec<u8> {
    let mut random = Rng::with_seed(1);
    lines(count, |_| random.u64(..count as u64))
}

#[test]
fn even_keys_need_no_runs_at_one_level_or_several() {
    for arrival in [Arrival::Files, Arrival::Pipes] {
        for (partitions, is_split) in [(4096, false), (3, true)] {
            let [by_hash, by_range, sorted] =
                check(setup(arrival, 32 * KIB, partitions), random_lines(30_000));
            for stats in [&by_hash, &by_range, &sorted] {
                assert!(stats.plan == "partitions" && !has_phase(stats, "spill"), "{stats:?}");
            }
            assert!(has_phase(&by_hash, "combine"));
            assert_eq!(
                [&by_range, &sorted].map(|stats| has_phase(stats, "partition")),
                [is_split; 2]
            );
        }
    }
}

#[test]
fn input_that_comes_sorted_goes_to_runs_at_once() {
    let [by_hash, by_range, sorted] =
        check(setup(Arrival::Files, 32 * KIB, 4096), lines(30_000, |line| 100_000 + line as u64));
    assert_eq!([by_hash.plan, by_range.plan, sorted.plan], ["partitions", "runs", "runs"]);
}

#[test]
fn keys_that_leave_the_sampled_range_are_split_again() {
    let text = [random_lines(20_000), lines(80_000, |line| 9_900_000 + line as u64)].concat();
    for threads in [2, 8] {
        let [_, by_range, sorted] = check(
            Setup { threads, memory: 64 << 20, ..setup(Arrival::Pipes, 16 * KIB, 64) },
            text.clone(),
        );
        // With many threads, one of them would take too long to split so much.
        let phase = if threads == 2 { "partition" } else { "spill" };
        assert!(
            [by_range, sorted]
                .iter()
                .all(|stats| stats.plan == "partitions" && has_phase(stats, phase)),
            "{threads}"
        );
    }
}

#[test]
fn a_frequent_key_that_the_front_table_misses_ends_in_a_run() {
    let mut random = Rng::with_seed(2);
    let text = lines(60_000, |_| if random.u8(..6) == 0 { 7 } else { random.u64(..) });
    let [_, _, sorted] = check(setup(Arrival::Files, 8 * KIB, 4096), text);
    assert!(sorted.plan == "partitions" && has_phase(&sorted, "spill"), "{sorted:?}");
}

#[test]
fn keys_that_no_hash_or_splitter_tells_apart_end_in_runs() {
    let mut setup = setup(Arrival::Files, 8 * KIB, 4096);
    setup.tuning.ignored_hash_bits = u64::MAX;
    let prefixed = random_lines(3000)
        .split_inclusive(|&byte| byte == b'\n')
        .flat_map(|line| [&[b'x'; 120], line].concat())
        .collect();
    for stats in check(setup, prefixed) {
        assert!(stats.plan == "partitions" && has_phase(&stats, "spill"), "{stats:?}");
    }
}

#[test]
fn keys_of_every_length_meet_their_equals() {
    let (mut random, limit) = (Rng::with_seed(3), LONGEST_PARTITIONED_KEY);
    let mut text = random_lines(3000);
    for length in
        [0, 15, 16, 17, 126, 127, 128, 129, 5000, limit - 1, limit, limit + 1, 3 * limit].repeat(3)
    {
        text.extend(lines(100, |_| random.u64(..5000)));
        text.extend(std::iter::repeat_n(b'k', length).chain([b'\n']));
    }
    for structure_limit in [4 * KIB, 32 * KIB] {
        for stats in check(setup(Arrival::Files, structure_limit, 16), text.clone()) {
            assert_eq!(stats.plan, "partitions");
        }
    }
}

#[test]
fn large_partitions_of_awkward_keys_are_sorted_by_radix() {
    let mut random = Rng::with_seed(4);
    let pieces: [&[u8]; 8] =
        [b"\0", b"\0\0\0\0\0\0\0\0", b"\x01", b"a", b"b", b"\xff", b"a shared piece", &[b'z'; 40]];
    let mut line = || {
        Vec::from_iter(
            (0..random.usize(..9)).flat_map(|_| pieces[random.usize(..8)]).copied().chain([b'\n']),
        )
    };
    let text = (0..60_000).flat_map(|_| line()).collect();
    for stats in check(setup(Arrival::Files, 256 * KIB, 8), text) {
        assert_eq!(stats.plan, "partitions");
    }
}

#[test]
fn sixty_four_threads_share_the_partitions() {
    let setup = Setup { threads: 64, memory: 320 << 20, ..setup(Arrival::Files, 4 * KIB, 4096) };
    for stats in check(setup, random_lines(60_000)) {
        assert_eq!(stats.plan, "partitions");
    }
}
