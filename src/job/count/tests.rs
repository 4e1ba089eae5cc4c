//! Tests `count` against one naive model in every configuration.

use std::io::Cursor;

use fastrand::Rng;
use proptest::prelude::*;

use super::*;
use crate::agg::Amount;
use crate::api::{Count, Counter, Counts};
use crate::context::Resources;
use crate::sys::thread::stats::Stats;
use crate::tally::specification;
use crate::testing::setup::*;
use crate::{Cancel, Tally};

/// Asserts that the iterator, the rows that threads write and the totals agree with the model.
#[track_caller]
fn check(setup: Setup, job: &Count, texts: &[Vec<u8>]) -> Stats {
    let key = job.spec.key.clone();
    let mut expected = model_counts(texts, &key);
    let records: u64 = expected.iter().map(|(count, _)| count).sum();
    expected.retain(|(count, _)| {
        (job.spec.bounds.min..=job.spec.bounds.max).contains(&(*count).into())
    });
    if job.spec.order == Order::Count {
        expected.sort_by_key(|(count, _)| !count);
    }
    let counts = || expected.iter().map(|(count, _)| *count);
    let row = |count: u64, key: &[u8]| [format!("{count} {} ", key.len()).as_bytes(), key].concat();

    let ((), stats) = setup.run(texts, &key, |context, inputs| {
        let (listing, mut written) = (job.spec.list(context, inputs)?, Vec::<u8>::new());
        assert_eq!(
            (listing.records, Amount::Sum(listing.stats()?.largest()).whole()),
            (records, counts().max().unwrap_or(0))
        );
        let output = |bytes: &[u8]| {
            written.extend(bytes);
            Ok(())
        };
        listing.rows.write(&mut { output }, &|out, each| {
            std::io::Write::write_all(out, &row(each.amount.whole(), each.key))
        })?;
        let rows = expected.iter().flat_map(|(count, key)| row(*count, key));
        assert!(written.into_iter().eq(rows), "wrong rows: {job:?} {setup:?}");
        Ok(())
    });
    let (answer, _) = setup
        .run(texts, &key, |context, inputs| collect(Counts::of(job.spec.list(context, inputs)?)?));
    assert!(answer == expected, "wrong answer: {job:?} {setup:?}");
    let (totals, _) = setup.run(texts, &key, |context, inputs| job.spec.totals(context, inputs));
    let once = counts().filter(|&count| count == 1).count() as u64;
    assert_eq!(totals, Totals { records: counts().sum(), distinct: expected.len() as u64, once });
    assert_eq!(stats.passes, 1);
    stats
}

/// Asserts that a tally holds the model, in bytes that depend on nothing but the text.
#[track_caller]
fn check_tally(setup: Setup, key: &Key, texts: &[Vec<u8>]) -> Vec<u8> {
    let bytes = setup.tally(texts, key);
    let decoded = specification::decode(&bytes);
    assert!(decoded.entries == Vec::from_iter(model(texts, key)), "{key:?} {setup:?}");
    assert_eq!(decoded.options, key.options());
    let mut plain = Setup::new(Arrival::Files);
    (plain.threads, plain.tuning.tally_block_size) = (1, setup.tuning.tally_block_size);
    assert!(bytes == plain.tally(texts, key), "{key:?} {setup:?}");
    bytes
}

fn any_job() -> impl Strategy<Value = Count> {
    use proptest::sample::select;
    let bounds = select(&[(0, u64::MAX), (0, u64::MAX), (2, u64::MAX), (1, 1), (3, 9)]);
    (select(&[Order::Key, Order::Count]), bounds, any_key()).prop_map(|(order, (min, max), key)| {
        Count::new().by(order).min_count(min).max_count(max).key(key)
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_input_matches_the_model(setup in any_setup(), job in any_job(), texts in any_texts()) {
        check(setup, &job, &texts);
    }

    #[test]
    fn any_tally_holds_the_model_and_finds_each_key(
        setup in any_setup(),
        key in any_key(),
        texts in any_texts(),
    ) {
        let input = Input::reader(Cursor::new(check_tally(setup, &key, &texts)));
        let (mut tally, model) = (Tally::open(input, setup.resources()).unwrap(), model(&texts, &key));
        tally.verify().unwrap();
        for near in model.keys().flat_map(|key| [key.clone(), [key, &b"\0"[..]].concat(), key[..key.len() / 2].into()]) {
            let expected = model.get(key.framing().content(&near)).map_or(0, |seen| seen.count);
            assert_eq!(tally.lookup(&near).unwrap(), expected);
        }
    }

    #[test]
    fn any_pushed_keys_match_the_model(setup in any_setup(), texts in any_texts()) {
        let mut counter = Counter::new(setup.resources()).unwrap();
        for line in texts.iter().flat_map(|text| text.split_inclusive(|&byte| byte == b'\n')) {
            counter.push(line.strip_suffix(b"\n").unwrap_or(line)).unwrap();
        }
        let counts = collect(counter.finish().unwrap()).unwrap();
        assert!(counts == model_counts(&texts, &Key::record().raw(true)));
    }
}

#[test]
fn keys_that_fit_are_not_spilled_in_either_order() {
    let texts = [lines(300_000, |line| line as u64 * 7919 % 20_000)];
    for order in [Order::Key, Order::Count] {
        let stats = check(Setup::new(Arrival::Pipes), &Count::new().by(order), &texts);
        assert_eq!((stats.plan, stats.bytes_spilled), ("table", 0));
    }
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn keys_beyond_memory_spill_about_their_text_to_partitions_and_less_to_runs() {
    let mut random = Rng::with_seed(1);
    let mut word = |_| [(); 9].map(|()| random.alphanumeric() as u8).into_iter().chain([b'\n']);
    let texts = [(0..800_000).flat_map(&mut word).collect::<Vec<u8>>()];
    let (mut setup, length) = (Setup::new(Arrival::Files), texts[0].len() as u64);
    let stats = check(setup, &Count::new(), &texts);
    // The first keys are written twice, in their dump and in their partitions. How many they are
    // depends on how far each thread has come when the first table fills.
    assert!(stats.plan == "partitions" && stats.bytes_spilled < length / 5 * 7, "{stats:?}");
    setup.tuning.partition_limit = 0;
    let stats = check(setup, &Count::new(), &texts);
    assert!(stats.plan == "runs" && stats.bytes_spilled < length, "{stats:?}");
    check(Setup::new(Arrival::Files), &Count::new().by(Order::Count), &texts);
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn keys_that_start_to_repeat_late_are_combined() {
    let texts = [lines(3_000_000, |line| if line < 500_000 { line } else { line % 30_000 } as u64)];
    let stats = check(Setup::new(Arrival::Files), &Count::new(), &texts);
    assert!(stats.bytes_spilled < 4 << 20, "{stats:?}");
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn tallies_are_merged_without_temporary_space() {
    let mut random = Rng::with_seed(2);
    let texts = [(); 3].map(|()| lines(200_000, |_| skewed(&mut random, 1 << 40)));
    let setup = Setup { tallied: u64::MAX, ..Setup::new(Arrival::Files) };
    assert_eq!(check(setup, &Count::new(), &texts).bytes_spilled, 0);
    check_tally(setup, &Key::record(), &texts);
}

#[test]
fn more_tallies_than_memory_can_read_at_once_are_merged_in_levels() {
    let mut random = Rng::with_seed(3);
    let texts = [(); 30].map(|()| {
        (0..4000).flat_map(|_| format!("{:x<90}\n", random.u16(..)).into_bytes()).collect()
    });
    let setup = Setup { tallied: !1, ..Setup::new(Arrival::Files) };
    assert!(check(setup, &Count::new(), &texts).bytes_spilled > 0);
    check_tally(setup, &Key::record(), &texts);
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn lines_of_the_longest_length_fit_in_text_tallies_and_a_counter() {
    let texts = [1, 2, 3].map(with_longest_lines);
    for tallied in [0, 0b011, 0b111] {
        let setup = Setup { threads: 3, tallied, ..Setup::new(Arrival::Alternating) };
        check(setup, &Count::new(), &texts);
        check(setup, &Count::new().by(Order::Count), &texts);
        check_tally(setup, &Key::record(), &texts);
    }
    let mut counter = Counter::new(Setup::new(Arrival::Files).resources()).unwrap();
    for line in texts.concat().split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
        counter.push(line).unwrap();
    }
    assert_eq!(counter.push(vec![0; (2 << 20) + 1]).unwrap_err().kind(), ErrorKind::Memory);
    assert!(collect(counter.finish().unwrap()).unwrap() == model_counts(&texts, &Key::record()));
}

#[test]
fn a_counter_that_lost_keys_gives_no_counts() {
    let cancel = Cancel::new();
    let resources = Resources::new().memory(16 << 20);
    let cases =
        [resources.clone().temp_dir("/no/such/directory"), resources.cancel(cancel.clone())];
    cancel.cancel();
    for resources in cases {
        let mut counter = Counter::new(resources).unwrap();
        assert!((0..10_000_000u64).any(|number| counter.push(number.to_le_bytes()).is_err()));
        assert!(counter.push("more").is_err() && counter.finish().is_err());
    }
}
