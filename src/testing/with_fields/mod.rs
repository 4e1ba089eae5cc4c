//! Tests every job in every plan against a naive model, with keys that are taken from fields.

mod cluster;
mod library;
mod requests;
mod steps;
mod table;

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::sample::select;

use self::table::{Choices, ModelRow, ModelSyntax, ModelTable};
use super::setup::{self, Setup, gather, seeded};
use crate::api::{Count, Counts, Dedup, Entry, First, KeyBytes, Ranking, Sets, Singles, Top};
use crate::error::Result;
use crate::job::count::Order;
use crate::job::dedup::Keep;

type Fields = Vec<String>;

fn fields(key: &KeyBytes) -> Fields {
    key.fields().map(|field| str::from_utf8(field).unwrap().into()).collect()
}

/// Returns each entry's fields, with its group first, and its count or sum in quarters.
fn answer(entries: impl Iterator<Item = Result<Entry>>) -> Result<Vec<(Fields, i64)>> {
    let row = |entry: Entry| {
        let amount =
            entry.sum().map_or(entry.count() as f64, |sum| sum.to_string().parse().unwrap());
        (
            entry.group().into_iter().chain([entry.key()]).flat_map(fields).collect(),
            (4.0 * amount) as i64,
        )
    };
    entries.map(|entry| entry.map(row)).collect()
}

fn keyed(table: &ModelTable, choices: Choices) -> impl Iterator<Item = (Fields, &ModelRow)> {
    let admitted = table.rows.iter().filter(move |row| choices.admits(row));
    admitted.filter_map(move |row| Some((choices.key_of(row)?, row)))
}

fn amounts(table: &ModelTable, choices: Choices, sums: bool) -> BTreeMap<Fields, i64> {
    let mut amounts = BTreeMap::new();
    for (key, row) in keyed(table, choices) {
        *amounts.entry(key).or_default() += if sums { row.number } else { 4 };
    }
    amounts
}

/// Returns the records that pass the filters and their keys. As in jobs that print records, an all-empty key is `None`.
fn printable(table: &ModelTable, choices: Choices) -> Vec<(Option<Fields>, &[u8])> {
    let has_content = |key: &Fields| key.iter().any(|field| !field.is_empty());
    let admitted = table.rows.iter().filter(|row| choices.admits(row));
    admitted.map(|row| (choices.key_of(row).filter(has_content), &row.record[..])).collect()
}

/// Generates setups with a cap of 64 MiB. The least cap cannot hold a decoder's window that only a later pipe reveals.
fn any_setup() -> impl Strategy<Value = Setup> {
    setup::any_setup().prop_map(|setup| Setup { memory: 64 << 20, ..setup })
}

fn any_choices() -> impl Strategy<Value = Choices> {
    (
        select(&[ModelSyntax::Csv, ModelSyntax::Csv, ModelSyntax::Json, ModelSyntax::Tabs]),
        any::<[bool; 3]>(),
    )
        .prop_map(|(syntax, [has_group, folds, filters])| Choices {
            syntax,
            has_group,
            folds,
            filters,
        })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn count_and_sum(setup in any_setup(), choices in any_choices(), seed: u64, [sums, by_count]: [bool; 2]) {
        let table = ModelTable::new(choices.syntax, seed, true);
        let key = if sums { choices.key().sum(&choices.field("n")) } else { choices.key() };
        let mut expected = Vec::from_iter(amounts(&table, choices, sums));
        expected.retain(|(_, amount)| (4..=4 * 30).contains(amount));
        expected.sort_by_key(|(_, amount)| if by_count { -amount } else { 0 });
        let job = Count::new().key(key.clone()).min_count(1).max_count(30);
        let job = job.by(if by_count { Order::Count } else { Order::Key });
        let (counted, stats) =
            setup.run(&table.files, &key, |context, inputs| answer(Counts::of(job.spec.list(context, inputs)?)?));
        prop_assert_eq!(counted, expected);
        let keyless = table.rows.iter().filter(|row| choices.admits(row) && row.key.is_none());
        prop_assert!(setup.tallied != 0 || stats.skipped == keyless.count() as u64);
    }

    #[test]
    fn top(
        setup in any_setup(),
        choices in any_choices(),
        seed: u64,
        limit in 1..9usize,
        forced_plan in select(&[None, Some("proof"), Some("two-pass"), Some("runs")]),
    ) {
        let (table, key) = (ModelTable::new(choices.syntax, seed, true), choices.key());
        let mut expected = Vec::from_iter(amounts(&table, choices, false));
        expected.sort_by_key(|(_, amount)| -amount);
        expected.truncate(limit);
        let (job, mut setup) = (Top::new(limit as u64).key(key.clone()), setup);
        setup.tuning.forced_plan = forced_plan;
        let (ranked, stats) = setup.run(&table.files, &key, |context, inputs| answer(Ranking(job.spec.run(context, inputs)?)));
        prop_assert_eq!(ranked, expected);
        let keyless = table.rows.iter().filter(|row| choices.admits(row) && row.key.is_none());
        prop_assert!(setup.tallied != 0 || stats.skipped == keyless.count() as u64);
    }

    #[test]
    fn top_per_group(setup in any_setup(), choices in any_choices(), seed: u64, limit in 1..4usize, [sums, least]: [bool; 2], sieves: bool) {
        let (table, choices) = (ModelTable::new(choices.syntax, seed, true), Choices { has_group: true, folds: false, ..choices });
        let [tallied, ranked] = [choices, Choices { has_group: false, ..choices }]
            .map(|choices| if sums { choices.key().sum(&choices.field("n")) } else { choices.key() });
        let mut rows = Vec::from_iter(amounts(&table, choices, sums));
        rows.sort_by_key(|(key, amount)| (key[0].clone(), if least { *amount } else { -amount }));
        let groups = rows.chunk_by(|a, b| a.0[0] == b.0[0]);
        let expected: Vec<_> = groups.flat_map(|group| group.iter().take(limit)).cloned().collect();
        let job = Top::new(limit as u64).least(least).key(ranked).per(&choices.field("g"));
        let mut setup = setup;
        setup.tuning.forced_plan = sieves.then_some("two-pass");
        let (ranked, _) = setup.run(&table.files, &tallied, |context, inputs| answer(Ranking(job.spec.run(context, inputs)?)));
        prop_assert_eq!(ranked, expected);
    }

    #[test]
    fn first(setup in any_setup(), choices in any_choices(), seed: u64, limit in 1..60usize) {
        let (table, key) = (ModelTable::new(choices.syntax, seed, true), choices.key());
        let (counts, positions) = (amounts(&table, choices, false), setup.tallied == 0);
        let singles = keyed(&table, choices).filter(|(key, _)| counts[key] == 4).take(limit);
        let expected: Vec<_> =
            singles.map(|(key, row)| (key, positions.then_some((setup.is_piped(row.file), row.line)))).collect();
        let job = First::new(limit as u64).positions(positions).key(key.clone());
        let (found, _) = setup.run(&table.files, &key, |context, inputs| Singles(job.spec.run(context, inputs)?).collect::<Result<Vec<_>>>());
        let found = found.iter().map(|single| (fields(single.key()), single.position().map(|at| (at.path.is_none(), at.line))));
        prop_assert_eq!(Vec::from_iter(found), expected);
    }

    #[test]
    fn dedup(
        setup in any_setup(),
        choices in any_choices(),
        seed: u64,
        keep in select(&[Keep::First, Keep::First, Keep::Last, Keep::None]),
        forced_sieve: Option<bool>,
    ) {
        let (table, key) = (ModelTable::new(choices.syntax, seed, false), choices.key());
        let (records, mut expected) = (printable(&table, choices), [Vec::new(), Vec::new()]);
        for (index, (key, record)) in records.iter().enumerate() {
            let [is_first, is_last] = [&records[..index], &records[index + 1..]]
                .map(|others| key.is_none() || others.iter().all(|(other, _)| other != key));
            let is_kept = (is_first || keep == Keep::Last) && (is_last || keep == Keep::First);
            expected[usize::from(!is_kept)].extend_from_slice(record);
        }
        let mut job = Dedup::new().keep(keep).key(key.clone());
        job.spec.forced_sieve = forced_sieve;
        let (printed, stats) = Setup { tallied: 0, ..setup }.run(&table.files, &key, |context, inputs| {
            let keys = job.spec.open(context, inputs)?;
            assert_eq!(keys.header.bytes, table.header);
            gather(|outputs| job.spec.write(context, keys, outputs))
        });
        prop_assert!(printed == expected);
        prop_assert_eq!(stats.skipped, records.iter().filter(|(key, _)| key.is_none()).count() as u64);
    }

    #[test]
    fn sets(setup in any_setup(), choices in any_choices(), seed: u64, [intersects, unique]: [bool; 2], forced_join: Option<bool>) {
        let [mut table, others] = [seed, !seed].map(|seed| ModelTable::new(choices.syntax, seed, true));
        table.rows.retain(|row| row.file == 0);
        let unfiltered = Choices { filters: false, ..choices };
        let set = |file| BTreeSet::from_iter(keyed(&others, unfiltered).filter(|(_, row)| row.file == file).map(|(key, _)| key));
        let (sets, mut seen, mut expected) = (Vec::from_iter((0..others.files.len()).map(set)), BTreeSet::new(), Vec::<u8>::new());
        for (key, record) in printable(&table, choices) {
            let is_kept = key.map_or(!intersects, |key| {
                sets.iter().all(|set| set.contains(&key) == intersects) && (seen.insert(key) || !unique)
            });
            expected.extend(if is_kept { record } else { &[] });
        }
        let mut job = if intersects { Sets::intersect() } else { Sets::subtract() }.unique(unique).key(choices.key());
        job.spec.forced_join = forced_join;
        let files = [&table.files[..1], &others.files].concat();
        let ([printed, _], _) = Setup { tallied: setup.tallied & !1, ..setup }.run(&files, &unfiltered.key(), |context, inputs| {
            let mut inputs = inputs.into_iter();
gather(|outputs| job.spec.write(context, job.spec.open(context, inputs.next(), inputs)?, outputs))
        });
        prop_assert!(printed == expected);
    }
}
