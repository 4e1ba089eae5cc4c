//! Tests every plan against a naive model. `testing/gnu_sort` compares the rarer orderings with GNU sort.

use std::cmp::Ordering;

use fastrand::Rng;
use proptest::prelude::*;

use super::*;
use crate::api::{Sort, Sorter};
use crate::context::{Context, Resources};
use crate::error::Result;
use crate::exec::sorter::RunBuilder;
use crate::format::Framing;
use crate::input::{BlockScan, HeaderSpec, into_lines, open_plain};
use crate::order::SortOrder;
use crate::sys::MIB;
use crate::sys::thread::stats::Stats;
use crate::testing::setup::{
    Arrival, Setup, any_setup, any_texts, lines, model_records, seeded, with_longest_lines,
};
use crate::{Cancel, ErrorKind, Key};

/// Fields end at this byte.
const SEPARATOR: u8 = b'a';

#[derive(Clone, Debug, Default)]
struct Model {
    /// For each key: its first field from 0, whether it goes on to the end of the line, and its letters.
    keys: Vec<(usize, bool, &'static str)>,
    reverse: bool,
    stable: bool,
    unique: bool,
}

impl Model {
    fn job(&self) -> Sort {
        let job = Sort::new().separator(SEPARATOR).reverse(self.reverse);
        self.keys.iter().fold(
            job.stable(self.stable).unique(self.unique),
            |job, (field, goes_on, letters)| {
                let end = if *goes_on { String::new() } else { format!(",{}", field + 1) };
                job.key(&format!("{}{letters}{end}", field + 1))
            },
        )
    }

    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let turn = |order: Ordering, reverse| if reverse { order.reverse() } else { order };
        for &(field, goes_on, letters) in &self.keys {
            let [a, b] = [a, b].map(|line| {
                let fields =
                    line.splitn(field + 2 - usize::from(goes_on), |&byte| byte == SEPARATOR);
                let key = Vec::from_iter(fields).get(field).map_or(Vec::new(), |key| key.to_vec());
                if letters.contains('f') { key.to_ascii_uppercase() } else { key }
            });
            let order =
                if letters.contains('n') { number(&a).total_cmp(&number(&b)) } else { a.cmp(&b) };
            if order.is_ne() {
                return turn(
                    order,
                    if letters.is_empty() { self.reverse } else { letters.contains('r') },
                );
            }
        }
        let stops = !self.keys.is_empty() && (self.stable || self.unique);
        if stops { Ordering::Equal } else { turn(a.cmp(b), self.reverse) }
    }

    fn thin(&self, mut lines: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        lines.dedup_by(|a, b| self.unique && self.compare(a, b).is_eq());
        lines
    }

    fn sort(&self, mut lines: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        lines.sort_by(|a, b| self.compare(a, b));
        self.thin(lines)
    }

    fn merge(&self, texts: &[Vec<u8>]) -> Vec<Vec<u8>> {
        let mut inputs: Vec<_> = texts.chunks(1).map(lines_of).collect();
        let mut merged = Vec::new();
        while let Some(least) = inputs
            .iter_mut()
            .filter(|lines| !lines.is_empty())
            .min_by(|a, b| self.compare(&a[0], &b[0]))
        {
            merged.push(least.remove(0));
        }
        self.thin(merged)
    }
}

/// Returns the value of the longest prefix of `key` that is a number.
fn number(key: &[u8]) -> f64 {
    let text = key.iter().skip_while(|byte| b" \n".contains(byte));
    let text: String = text
        .take_while(|byte| b"-.0123456789".contains(byte))
        .map(|&byte| char::from(byte))
        .collect();
    (0..=text.len()).rev().find_map(|end| text[..end].parse::<f64>().ok()).unwrap_or(0.0) + 0.0
}

fn raw() -> Key {
    Key::record().raw(true)
}

fn lines_of(texts: &[Vec<u8>]) -> Vec<Vec<u8>> {
    model_records(texts, &raw()).iter().map(|record| record.bytes.to_vec()).collect()
}

/// Gives `job` the order and the inputs, without their first `header` lines, and returns the header too.
fn run<T>(
    setup: Setup,
    model: &Model,
    texts: &[Vec<u8>],
    header: u64,
    job: impl FnOnce(&Context, &SortOrder, BlockScan) -> Result<T>,
) -> ((T, Vec<u8>), Stats) {
    Setup { tallied: 0, ..setup }.run(texts, &raw(), |context, inputs| {
        let (header_spec, mut printed) =
            (HeaderSpec { records: header, ..HeaderSpec::default() }, Vec::new());
        let sources =
            open_plain(context, inputs, Framing::RAW_LINES, header_spec, false, &mut |bytes| {
                printed.extend(bytes);
                Ok(())
            })?;
        Ok((job(context, &model.job().order()?, sources)?, printed))
    })
}

fn sort(context: &Context, order: &SortOrder, sources: BlockScan) -> Result<Vec<Vec<u8>>> {
    let (builders, mut text) = (RunBuilder::read(context, order, sources)?, Vec::new());
    RunBuilder::finish(context, order, builders, false)?.write(context, order, b'\n', |piece| {
        text.extend(piece);
        Ok(())
    })?;
    Ok(lines_of(&[text]))
}

fn merge(context: &Context, order: &SortOrder, sources: BlockScan) -> Result<Vec<Vec<u8>>> {
    let (framing, (inputs, _list), mut lines) = (sources.framing, into_lines(sources), Vec::new());
    Merger { context, order, framing }.merge(inputs, |line| {
        lines.push(line.to_vec());
        Ok(())
    })?;
    Ok(lines)
}

fn any_model() -> impl Strategy<Value = Model> {
    let letters = proptest::sample::select(&["", "", "r", "f", "n", "nr"]);
    let keys = proptest::collection::vec((0..3usize, any::<bool>(), letters), 0..3);
    (keys, any::<[bool; 3]>()).prop_map(|(keys, [reverse, stable, unique])| Model {
        keys,
        reverse,
        stable,
        unique,
    })
}

/// Generates the awkward texts of all jobs, or short fields with numbers and with the bytes that codes escape.
fn any_lines() -> impl Strategy<Value = Vec<Vec<u8>>> {
    let byte = proptest::sample::select(b"\n\n\naaa\0\x01\xff -.019bB".as_slice());
    prop_oneof![
        any_texts(),
        proptest::collection::vec(proptest::collection::vec(byte, 0..900), 1..7)
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn sorting_matches_the_model(setup in any_setup(), model in any_model(), texts in any_lines()) {
        let ((sorted, _), _) = run(setup, &model, &texts, 0, sort);
        prop_assert!(sorted == model.sort(lines_of(&texts)));
    }

    #[test]
    fn a_limit_gives_the_start_of_the_order(setup in any_setup(), model in any_model(), texts in any_lines(), limit in prop_oneof![0..5usize, 0..400usize]) {
        let order = model.job().limit(limit as u64).order().unwrap();
        let ((sorted, _), _) = run(setup, &model, &texts, 0, |context, _, sources| sort(context, &order, sources));
        prop_assert!(sorted.iter().eq(model.sort(lines_of(&texts)).iter().take(limit)));
    }

    #[test]
    fn json_is_sorted_as_the_lines_of_its_values_are(setup in any_setup(), model in any_model(), seed in any::<u64>(), limit in 0..900usize) {
        let mut random = Rng::with_seed(seed);
        let mut row = |_| [(); 3].map(|()| ["", "b", "B", "-1", "9", "10", ".5", "\""][random.usize(..8)]);
        let rows = Vec::from_iter((0..600).map(&mut row).map(|row| row.join("a").into_bytes()));
        let record = |row: &Vec<u8>| serde_json::json!({"v": Vec::from_iter(str::from_utf8(row).unwrap().split('a'))}).to_string();
        let keys = model.keys.iter().map(|&(field, _, letters)| (field, false, letters)).chain([(0, false, "")]);
        let model = Model { keys: keys.collect(), stable: true, ..model };
        let job = Sort::new().json(true).stable(true).reverse(model.reverse).unique(model.unique).limit(limit as u64);
        let job = model.keys.iter().fold(job, |job, (field, _, letters)| job.key(&format!("v.{field}:{letters}")));
        let input = crate::Input::reader(std::io::Cursor::new(Vec::from_iter(rows.iter().map(record)).join("\n")));
        let sorted = job.resources(setup.resources()).run([input]).unwrap().map(Result::unwrap);
        prop_assert!(sorted.eq(model.sort(rows).iter().take(limit).map(|row| record(row).into_bytes())));
    }

    #[test]
    fn merging_matches_the_model_even_out_of_order(setup in any_setup(), model in any_model(), texts in any_lines()) {
        let ((merged, _), _) = run(setup, &model, &texts, 0, merge);
        prop_assert!(merged == model.merge(&texts));
    }

    #[test]
    fn a_check_finds_the_first_disorder(setup in any_setup(), model in any_model(), texts in any_lines(), extra in 0..2usize) {
        let mut lines = model.sort(lines_of(&texts));
        lines.extend(lines_of(&texts).into_iter().take(extra));
        let allowed = if model.unique { Ordering::Less } else { Ordering::Equal };
        let expected = lines.windows(2).position(|pair| model.compare(&pair[0], &pair[1]) > allowed);
        let text = [lines.iter().flat_map(|line| [line, &b"\n"[..]]).flatten().copied().collect()];
        let ((found, _), _) = run(setup, &model, &text, 0, |context, order, sources| {
            Ok(check_order(context, order, into_lines(sources).0.remove(0))?.map(|lines| lines.number()))
        });
        prop_assert_eq!(found, expected.map(|index| index as u64 + 2));
    }

    #[test]
    fn only_the_first_header_is_printed(setup in any_setup(), texts in any_lines(), header in 1..4usize) {
        let (model, files) = (Model::default(), Vec::from_iter(texts.chunks(1).map(lines_of)));
        let first = files.iter().find(|lines| !lines.is_empty()).into_iter().flatten().take(header);
        let expected: Vec<u8> = first.flat_map(|line| [line, &b"\n"[..]].concat()).collect();
        let bodies = model.sort(files.iter().flat_map(|lines| lines.iter().skip(header).cloned()).collect());
        for job in [sort, merge] {
            let ((lines, printed), _) = run(setup, &model, &texts, header as u64, job);
            prop_assert!(model.sort(lines) == bodies && printed == expected);
        }
    }

    #[test]
    fn a_sorter_takes_any_bytes(setup in any_setup(), model in any_model(), texts in any_lines()) {
        let records: Vec<_> = texts.concat().split(|&byte| byte == b'b').map(<[u8]>::to_vec).collect();
        let mut sorter = model.job().resources(setup.resources()).sorter().unwrap();
        records.iter().for_each(|record| sorter.push(record).unwrap());
        let sorted: Vec<_> = sorter.finish().unwrap().map(Result::unwrap).collect();
        prop_assert!(sorted == model.sort(records));
    }
}

#[test]
fn what_fits_never_touches_the_disk() {
    let texts = [crate::testing::setup::lines(100_000, |line| line as u64 * 7919 % 1000)];
    let sorted = Model::default().sort(lines_of(&texts));
    for arrival in [Arrival::Files, Arrival::Pipes] {
        for best_arena in [256 << 10, usize::MAX] {
            let mut setup = Setup::new(arrival);
            setup.tuning.best_arena = best_arena;
            let ((lines, _), stats) = run(setup, &Model::default(), &texts, 0, sort);
            assert_eq!((stats.plan, stats.bytes_spilled, stats.records), ("memory", 0, 100_000));
            assert!(lines == sorted);
        }
    }
}

#[test]
fn spills_go_on_from_memory_to_disk_and_leave_room_for_the_longest_entries() {
    let numbers =
        crate::testing::setup::lines(500_000, |line| (line as u64).wrapping_mul(u64::MAX / 7919));
    let (texts, mut setup) =
        ([[numbers, with_longest_lines(2)].concat()], Setup::new(Arrival::Pipes));
    setup.tuning.best_arena = MIB;
    let model = Model { keys: vec![(0, true, "f")], ..Model::default() };
    for (partition_limit, plan) in [(0, "runs"), (4096, "partitions")] {
        setup.tuning.partition_limit = partition_limit;
        let ((lines, _), stats) = run(setup, &model, &texts, 0, sort);
        assert!(stats.plan == plan && lines == Model::default().sort(lines_of(&texts)));
    }
}

#[test]
fn equal_keys_are_thinned_across_runs_and_slices() {
    let mut random = Rng::with_seed(3);
    let line = |number| format!("{}a{number}\n", random.u32(..3000)).into_bytes();
    let texts = [(0..600_000).flat_map(line).collect()];
    let model = Model { keys: vec![(0, false, "nr")], unique: true, ..Model::default() };
    let mut firsts = lines_of(&texts);
    let mut seen = std::collections::HashSet::new();
    firsts.retain(|line| seen.insert(number(line) as u32));
    for structure_limit in [64 << 10, usize::MAX] {
        let mut setup = Setup::new(Arrival::Files);
        setup.tuning.structure_limit = structure_limit;
        assert!(run(setup, &model, &texts, 0, sort).0.0 == model.sort(firsts.clone()));
    }
}

#[test]
fn the_longest_lines_sort_under_the_least_cap() {
    let texts = [with_longest_lines(1)];
    for keys in [vec![], vec![(0, true, "f")], vec![(0, true, "r")]] {
        let model = Model { keys, ..Model::default() };
        let setup = Setup { threads: 3, ..Setup::new(Arrival::Files) };
        assert!(run(setup, &model, &texts, 0, sort).0.0 == model.sort(lines_of(&texts)));
    }
}

#[test]
fn a_merge_goes_on_in_smaller_groups_when_lines_grow() {
    let text =
        |input: u8| [b"a\nb\n".to_vec(), vec![b'c' + input % 3; 2 * MIB], b"\nz".to_vec()].concat();
    let texts: Vec<_> = (0..11).map(text).collect();
    for unique in [false, true] {
        let model = Model { unique, ..Model::default() };
        let ((merged, _), stats) = run(Setup::new(Arrival::Alternating), &model, &texts, 0, merge);
        assert!(merged == model.merge(&texts) && stats.bytes_spilled > 0);
    }
}

#[test]
fn a_sorter_outlives_a_long_record_but_not_a_cancellation() {
    let cancel = Cancel::new();
    let resources = Resources::new().memory(16 << 20).cancel(cancel.clone());
    let [mut refusing, mut cancelled] = [(); 2].map(|()| Sorter::new(resources.clone()).unwrap());
    assert_eq!(refusing.push(vec![0; 2 * MIB + 1]).unwrap_err().kind(), ErrorKind::Memory);
    refusing.push("a").unwrap();
    assert_eq!(Vec::from_iter(refusing.finish().unwrap().map(Result::unwrap)), [b"a"]);

    cancel.cancel();
    assert_eq!(cancelled.push("a").unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(cancelled.push("a").is_err() && cancelled.finish().is_err());
}

#[test]
fn a_bad_key_is_named() {
    let error = Sort::new().key("1,0").run([]).unwrap_err();
    assert_eq!(error.to_string(), "cannot use the key '1,0': fields and bytes count from 1");
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn a_limit_that_fits_takes_no_disk_even_if_each_line_beats_the_last() {
    let texts = [lines(600_000, |line| 9_000_000 - line as u64 / 3)];
    for (unique, keys) in [
        (false, vec![]),
        (true, vec![]),
        (true, vec![(0, true, "f")]),
        (false, vec![(0, true, "r")]),
    ] {
        let model = Model { unique, keys, ..Model::default() };
        let order = model.job().limit(5000).order().unwrap();
        let ((sorted, _), stats) =
            run(Setup::new(Arrival::Pipes), &model, &texts, 0, |context, _, sources| {
                sort(context, &order, sources)
            });
        assert!(sorted == model.sort(lines_of(&texts))[..5000]);
        assert_eq!((stats.plan, stats.bytes_spilled), ("memory", 0));
    }
}
