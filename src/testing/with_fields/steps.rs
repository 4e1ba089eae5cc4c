//! Tests steps and conditions in every syntax of logs and in every plan, against the model of `requests.rs`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use bstr::ByteSlice;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::requests::{CONDITIONS, FIELDS, LogSyntax, Query, Request, generate};
use super::{Fields, answer, any_setup};
use crate::api::{Count, Counts, Dedup, Ranking, Top};
use crate::context::Context;
use crate::job::dedup::Keep;
use crate::job::select::SelectSpec;
use crate::key::compound;
use crate::notice::Notice;
use crate::testing::setup::{Setup, gather, seeded};

fn any_query(least_fields: usize) -> impl Strategy<Value = Query> {
    let lists = (
        subsequence(&FIELDS, least_fields..4).prop_shuffle(),
        subsequence(&CONDITIONS, 0..3).prop_shuffle(),
    );
    (select(&LogSyntax::ALL), lists, any::<bool>()).prop_map(
        |(syntax, (fields, conditions), is_in_berlin)| Query {
            syntax,
            fields,
            conditions,
            is_in_berlin,
        },
    )
}

/// Returns the admitted requests, each with its key if it has one.
fn keyed<'a>(query: &Query, requests: &'a [Request]) -> Vec<(Option<Fields>, &'a Request)> {
    let admitted = requests.iter().filter(|request| query.admits(request));
    admitted.map(|request| (query.values(request).into_iter().collect(), request)).collect()
}

fn without_directives(output: &[u8]) -> Vec<&str> {
    output.to_str().unwrap().lines().filter(|line| !line.starts_with('#')).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn count_and_top(setup in any_setup(), query in any_query(1), seed: u64, forced_plan in select(&[None, Some("proof"), Some("two-pass")])) {
        let ((requests, files), key) = (generate(query.syntax, seed), query.key());
        let (keyed, mut counts) = (keyed(&query, &requests), BTreeMap::new());
        keyed.iter().filter_map(|(key, _)| key.clone()).for_each(|key| *counts.entry(key).or_insert(0) += 4);
        let keyless = keyed.iter().filter(|(key, _)| key.is_none()).count();
        // A file in which no record has a key is an error, so it has no tally.
        let setup = if keyless > 0 { Setup { tallied: 0, ..setup } } else { setup };
        prop_assume!(keyless == 0 || !counts.is_empty());
        let ((counted, notices), stats) = setup.run(&files, &key, |context, inputs| {
            let mut context = Context::clone(context);
            let notices = context.notifier.hold();
            Ok((answer(Counts::of(Count::new().key(key.clone()).spec.list(&context, inputs)?)?)?, notices))
        });
        let mut expected = Vec::from_iter(counts);
        prop_assert_eq!(&counted, &expected);
        if setup.tallied == 0 {
            prop_assert_eq!([stats.skipped, stats.filtered], [keyless, requests.len() - keyed.len()].map(|it| it as u64));
        }
        if setup.tallied == 0 && !query.conditions.contains(&CONDITIONS[5]) {
            let is_watched = !query.is_in_berlin && query.fields.contains(&FIELDS[0]);
            let offsets = Vec::from_iter(keyed.iter().filter(|(key, _)| is_watched && key.is_some()).map(|(_, it)| it.offset));
            let others = offsets.iter().filter(|offset| **offset != offsets[0]).count() as u64;
            let noticed = notices.lock().iter().find(|it| it.notice == Notice::OffsetsDiffer).map_or(0, |it| it.count);
            prop_assert_eq!(noticed, others);
        }
        expected.sort_by_key(|(_, amount)| -amount);
        expected.truncate(3);
        let mut setup = setup;
        setup.tuning.forced_plan = forced_plan;
        let job = Top::new(3).key(key.clone());
        let (ranked, _) = setup.run(&files, &key, |context, inputs| answer(Ranking(job.spec.run(context, inputs)?)));
        prop_assert_eq!(ranked, expected);
    }

    #[test]
    fn dedup(setup in any_setup(), query in any_query(1), seed: u64, keeps_last: bool) {
        let ((requests, files), key) = (generate(query.syntax, seed), query.key());
        let (mut keyed, mut seen) = (keyed(&query, &requests), BTreeSet::new());
        prop_assume!(keyed.is_empty() || keyed.iter().any(|(key, _)| key.is_some()));
        keeps_last.then(|| keyed.reverse());
        keyed.retain(|(key, _)| key.clone().is_none_or(|key| seen.insert(key)));
        keeps_last.then(|| keyed.reverse());
        let job = Dedup::new().keep(if keeps_last { Keep::Last } else { Keep::First }).key(key.clone());
        let ([kept, _], _) = Setup { tallied: 0, ..setup }.run(&files, &key, |context, inputs| {
            gather(|outputs| job.spec.write(context, job.spec.open(context, inputs)?, outputs))
        });
        prop_assert_eq!(without_directives(&kept), Vec::from_iter(keyed.iter().map(|(_, it)| &it.line)));
    }

    #[test]
    fn select_records_or_fields(setup in any_setup(), query in any_query(0), seed: u64, limit in proptest::option::of(0..200u64)) {
        let ((requests, files), key) = (generate(query.syntax, seed), query.key());
        let admitted = requests.iter().enumerate().filter(|(_, request)| query.admits(request));
        let admitted = Vec::from_iter(admitted.take(limit.map_or(usize::MAX, |it| it as usize)));
        let row = |request: &Request| if query.fields.is_empty() { request.line.clone() } else { format!("{:?}", query.values(request)) };
        let job = SelectSpec { key: key.clone(), limit };
        let ([printed, _], stats) = Setup { tallied: 0, ..setup }.run(&files, &key, |context, inputs| {
            gather(|outputs| job.write(context, job.open(context, inputs)?, outputs, &|out, bytes| {
                let fields = compound::optional_fields(bytes).map(|field| field.map(|it| it.to_str_lossy().into_owned()));
                if query.fields.is_empty() { writeln!(out, "{}", bytes.as_bstr()) } else { writeln!(out, "{:?}", Vec::from_iter(fields)) }
            }))
        });
        prop_assert_eq!(without_directives(&printed), Vec::from_iter(admitted.iter().map(|(_, request)| row(request))));
        let is_cut_short = limit == Some(admitted.len() as u64);
        let read = if is_cut_short { admitted.last().map_or(0, |(index, _)| index + 1) } else { requests.len() };
        prop_assert_eq!([stats.records, stats.filtered], [admitted.len(), read - admitted.len()].map(|it| it as u64));
    }
}
