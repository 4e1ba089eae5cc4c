//! Compares `summarize` with a naive model in rational arithmetic, in every plan.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use num_bigint::BigInt;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use super::*;
use crate::api::{Summaries, Summarize};
use crate::sys::MIB;
use crate::sys::thread::stats::Stats;
use crate::sys::tuning::Tuning;
use crate::testing::setup::{Arrival, Setup, any_setup, seeded, seeded_cases, skewed};

const STATISTICS: [&str; 15] = [
    "count",
    "distinct",
    "sum",
    "min",
    "max",
    "mean",
    "stdev",
    "median",
    "p0",
    "p100",
    "p95",
    "p99.9",
    "p0.000000001",
    "p33.333333333",
    "p10",
];
const NO_VALUES: [&str; 4] = ["", "-", "null", "NA"];

/// The figures of a key, and then its fields.
type ModelSummary = (Vec<String>, Vec<Vec<u8>>);

/// A record of the model: the fields of its key, and two fields that hold numbers.
struct Measurement {
    key: Vec<String>,
    values: [String; 2],
}

#[derive(Clone)]
struct Ratio {
    above: BigInt,
    below: BigInt,
}

fn ten_to(power: usize) -> BigInt {
    BigInt::from(10).pow(power as u32)
}

/// Returns a number in units of its 18th place. It must have no more places, and no exponent.
fn units(text: &str) -> BigInt {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    format!("{whole}{fraction:0<18}").parse().unwrap()
}

impl Ratio {
    fn of_units(above: BigInt, below: impl Into<BigInt>) -> Self {
        Self { above, below: below.into() * ten_to(18) }
    }

    /// Writes a ratio that has at most 100 decimal places.
    fn digits(&self) -> String {
        let scaled = &self.above * ten_to(100);
        assert_eq!(&scaled % &self.below, BigInt::ZERO);
        let digits = format!("{:0>101}", (scaled / &self.below).magnitude().to_string());
        let (whole, fraction) = digits.split_at(digits.len() - 100);
        let sign = if self.above < BigInt::ZERO { "-" } else { "" };
        format!("{sign}{whole}.{fraction}").trim_end_matches('0').trim_end_matches('.').into()
    }

    /// Returns the root of this `degree`, rounded half to even to 15 significant digits.
    fn rounded_root(&self, degree: u32) -> Self {
        let size = BigInt::from(self.above.magnitude().clone()) * ten_to(100).pow(degree);
        let digits = (&size / &self.below).nth_root(degree);
        let step = ten_to(digits.to_string().len().saturating_sub(15));
        let kept = &digits / &step;
        // Twice the root is compared with twice the midpoint, by their powers.
        let midpoint = ((&kept * 2u8 + 1u8) * &step).pow(degree) * &self.below;
        let goes_up = (size * 2u8.pow(degree), kept.bit(0)) > (midpoint, false);
        let rounded = (kept + u8::from(goes_up)) * step;
        Self {
            above: if self.above < BigInt::ZERO { -rounded } else { rounded },
            below: ten_to(100),
        }
    }
}

fn model_figure(aggregate: &str, records: &[&Measurement]) -> Option<Ratio> {
    let whole = |count: usize| Some(Ratio { above: count.into(), below: 1.into() });
    let Some((name, field)) = aggregate.split_once(':') else { return whole(records.len()) };
    let texts = records.iter().map(|record| &record.values[field.parse::<usize>().unwrap() - 1]);
    let texts = Vec::from_iter(texts.filter(|text| !NO_VALUES.contains(&text.as_str())));
    let mut values = Vec::from_iter(texts.iter().map(|text| units(text)));
    values.sort();
    let (count, sum) = (values.len(), values.iter().sum::<BigInt>());
    match name {
        "count" => whole(count),
        "distinct" => whole(BTreeSet::from_iter(texts).len()),
        "sum" => Some(Ratio::of_units(sum, 1)),
        _ if count == 0 => None,
        "min" => Some(Ratio::of_units(values[0].clone(), 1)),
        "max" => Some(Ratio::of_units(values[count - 1].clone(), 1)),
        "mean" => Some(Ratio::of_units(sum, count).rounded_root(1)),
        "stdev" => (count > 1).then(|| {
            let above = values.iter().map(|value| (value * count - &sum).pow(2)).sum();
            Ratio { above, below: ten_to(36) * count * count * (count - 1) }.rounded_root(2)
        }),
        _ => {
            let (place, all) =
                (units(name.strip_prefix('p').unwrap_or("50")) * (count - 1), units("100"));
            let (rank, share) = (usize::try_from(&place / &all).unwrap(), place % &all);
            let (low, high) = (&values[rank], &values[(rank + 1).min(count - 1)]);
            Some(Ratio::of_units(low * (&all - &share) + high * share, all))
        }
    }
}

fn model(records: &[Measurement], spec: &SummarizeSpec, has_key: bool) -> Vec<ModelSummary> {
    let mut groups = BTreeMap::from_iter((!has_key).then(|| (vec![String::new()], Vec::new())));
    for record in records {
        let key = if has_key { record.key.clone() } else { vec![String::new()] };
        groups.entry(key).or_default().push(record);
    }
    groups.retain(|_, records| records.len() as u64 >= spec.min_count);
    let figures = |records: &[_]| {
        Vec::from_iter(spec.aggregates.split(',').map(|it| model_figure(it, records)))
    };
    let mut rows =
        Vec::from_iter(groups.into_iter().map(|(key, records)| (figures(&records), key)));
    if let Some(limit) = spec.limit {
        rows.sort_by_cached_key(|(figures, _)| {
            let size = figures[0].as_ref().map(|it| &it.above * ten_to(100) / &it.below);
            (size.is_none(), size.map(|size| if spec.least { size } else { -size }))
        });
        rows.truncate(limit as usize);
    }
    let digits = |figure: Option<Ratio>| figure.map_or(String::new(), |it| it.digits());
    let bytes = |key: Vec<String>| key.into_iter().map(String::into_bytes).collect();
    rows.into_iter()
        .map(|(figures, key)| (figures.into_iter().map(digits).collect(), bytes(key)))
        .collect()
}

/// Runs `spec`, and checks that the rows that threads write are those that a cursor reads.
fn summarize(setup: Setup, texts: &[Vec<u8>], spec: &SummarizeSpec) -> (Vec<ModelSummary>, Stats) {
    let setup = Setup { tallied: 0, ..setup };
    let width = spec.aggregates.split(',').count();
    let (rows, stats) = setup.run(texts, &spec.key, |context, inputs| {
        let row = |summary: crate::Summary| {
            let figures = (0..width)
                .map(|index| summary.figure(index).map_or(String::new(), ToString::to_string));
            (Vec::from_iter(figures), Vec::from_iter(summary.key().fields().map(Vec::from)))
        };
        Summaries::of(spec.run(context, inputs)?)?
            .map(|summary| summary.map(row))
            .collect::<Result<Vec<_>>>()
    });
    let (written, _) = setup.run(texts, &spec.key, |context, inputs| {
        let mut text = Vec::new();
        let output = &mut |bytes: &[u8]| {
            text.extend(bytes);
            Ok(())
        };
        spec.run(context, inputs)?.write(output, &|out, row| {
            std::io::Write::write_all(out, format!("{}\n", row.figures).as_bytes())
        })?;
        Ok(String::from_utf8(text).unwrap())
    });
    assert!(written.lines().eq(rows.iter().map(|(figures, _)| figures.join("\t"))));
    (rows, stats)
}

fn any_number(random: &mut Rng, style: u8) -> String {
    let sign = ["", "-"][usize::from(style > 0 && random.bool())];
    match style {
        _ if random.u8(..8) == 0 => NO_VALUES[random.usize(..4)].into(),
        0 => random.u8(..6).to_string(),
        1 => format!("{sign}{}.{:02}", random.u16(..), random.u8(..100)),
        2 => format!("{sign}0.{:018}", random.u8(..4)),
        3 => format!("{sign}{}.{}", u64::MAX - random.u64(..2), "9".repeat(random.usize(17..=18))),
        // Means of these numbers often lie just halfway between two roundings.
        4 => format!("{}", 10u64.pow(15) + 5 * random.u64(..8)),
        _ => format!(
            "{sign}{}.{:018}",
            random.u64(..) >> random.u8(..64),
            random.u64(..10u64.pow(18))
        ),
    }
}

/// Draws records whose keys have `widths` fields.
fn any_records(random: &mut Rng, widths: std::ops::RangeInclusive<usize>) -> Vec<Measurement> {
    let field = |random: &mut Rng| {
        let tail =
            (0..random.usize(..3)).map(|_| ['\0', '\u{1}', '\u{2}', 'a', 'é'][random.usize(..5)]);
        String::from_iter(tail.collect::<Vec<_>>()).repeat([1, 1, 1, 70][random.usize(..4)])
    };
    let key =
        |random: &mut Rng| Vec::from_iter((0..random.usize(widths.clone())).map(|_| field(random)));
    let keys = Vec::from_iter((0..random.usize(2..200)).map(|_| key(random)));
    let (styles, count) = ([random.u8(..6), random.u8(..6)], [0, 3, 300, 1500][random.usize(..4)]);
    let record = |_| Measurement {
        key: keys[skewed(random, keys.len() as u64) as usize - 1].clone(),
        values: styles.map(|style| any_number(random, style)),
    };
    (0..count).map(record).collect()
}

fn lines_of(records: &[Measurement]) -> Vec<u8> {
    records
        .iter()
        .flat_map(|it| format!("{};{}\n", it.values.join(";"), it.key.join(";")).into_bytes())
        .collect()
}

#[test]
fn every_plan_agrees_with_the_model() {
    let plans = RefCell::new(BTreeSet::new());
    let outcome = TestRunner::new(seeded()).run(&(any_setup(), any::<u64>()), |(setup, seed)| {
        let random = &mut Rng::with_seed(seed);
        let (fields, widths) =
            [(None, 1..=1), (Some("3"), 1..=1), (Some("3,4"), 2..=2), (Some("3-"), 1..=3)]
                [random.usize(..4)]
            .clone();
        let records = any_records(random, widths);
        let aggregate = |random: &mut Rng| match random.usize(..=STATISTICS.len()) {
            0 => "count".into(),
            number => format!("{}:{}", STATISTICS[number - 1], random.u8(1..=2)),
        };
        let aggregates =
            Vec::from_iter((0..[1, 2, 9][random.usize(..3)]).map(|_| aggregate(random)));
        let limit = [None, None, Some(0), Some(3), Some(1000)][random.usize(..5)];
        let spec = SummarizeSpec {
            aggregates: aggregates.join(","),
            limit,
            least: limit.is_some() && random.bool(),
            min_count: [0, 0, 3][random.usize(..3)],
            key: fields.into_iter().fold(Key::record().delimiter(b';').null("NA"), Key::fields),
        };
        let (early, late) = records.split_at(random.usize(..=records.len()));
        let (rows, stats) = summarize(setup, &[lines_of(early), lines_of(late)], &spec);
        prop_assert_eq!(rows, model(&records, &spec, fields.is_some()), "{:?}", spec);
        prop_assert_eq!((stats.passes, stats.records), (1, records.len() as u64));
        plans.borrow_mut().insert(stats.plan);
        Ok(())
    });
    outcome.unwrap();
    assert_eq!(plans.into_inner(), ["partitions", "runs", "table"].into());
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn many_groups_and_one_huge_group_fit_under_the_least_cap() {
    let random = &mut Rng::with_seed(1);
    let record = |_| {
        let key = if random.bool() { "huge".into() } else { random.u32(..60_000).to_string() };
        Measurement { key: vec![key], values: [any_number(random, 5), any_number(random, 0)] }
    };
    let records = Vec::from_iter((0..300_000).map(record));
    let key = Key::record().delimiter(b';').null("NA").fields("3");
    for job in [
        Summarize::new("p99.9:1,distinct:1,count,sum:2"),
        Summarize::new("max:1,median:1").top(50_000),
        Summarize::new("count,p99.9:1,p10:1"),
    ] {
        let spec = job.key(key.clone()).spec;
        let (rows, stats) = summarize(Setup::new(Arrival::Pipes), &[lines_of(&records)], &spec);
        assert!(rows == model(&records, &spec, true), "{spec:?}");
        assert_ne!(stats.plan, "table");
    }
}

#[test]
fn quantiles_are_exact_when_some_records_go_uncounted() {
    let config = seeded_cases(24);
    let outcome = TestRunner::new(config).run(&(any_setup(), any::<u64>()), |(setup, seed)| {
        let random = &mut Rng::with_seed(seed);
        let record = |_| Measurement {
            key: vec![skewed(random, 60).to_string()],
            values: [any_number(random, 1), any_number(random, 0)],
        };
        let records = Vec::from_iter((0..1500).map(record));
        let list = ["p0:1,p10:1,median:1,p100:1", "count,p95:1,count:1,median:2,distinct:2"];
        let key = Key::record().delimiter(b';').null("NA").fields("3");
        let spec = Summarize::new(list[random.usize(..2)]).key(key).spec;
        let tuning = Tuning { structure_limit: 256 << random.u8(..4), ..setup.tuning };
        let (rows, _) = summarize(Setup { tuning, ..setup }, &[lines_of(&records)], &spec);
        prop_assert_eq!(rows, model(&records, &spec, true));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn keys_too_long_for_a_batch_or_a_table_are_summarized_like_others() {
    for (fields, width) in [("3", 1), ("3,4", 2), ("3-", 2)] {
        let record = |number: usize| {
            let field =
                ["\0".repeat(MIB / 20), "x".repeat(MIB / 5), "x".into()][number % 3].clone();
            Measurement {
                key: vec![field; width],
                values: [number.to_string(), (number % 2).to_string()],
            }
        };
        let records = Vec::from_iter((0..40).map(record));
        let job = Summarize::new("median:1,distinct:2,stdev:1")
            .key(Key::record().delimiter(b';').fields(fields));
        for spec in [job.clone().spec, job.top(2).spec] {
            let (rows, _) = summarize(Setup::new(Arrival::Files), &[lines_of(&records)], &spec);
            assert!(rows == model(&records, &spec, true), "{spec:?}");
        }
    }
}

#[test]
fn the_most_aggregates_fit_under_the_least_cap_and_one_more_is_refused() {
    let line = String::from_iter((1..=250).map(|number| format!("{number} "))) + "\n";
    for (name, last) in [("stdev", "0"), ("median", "250"), ("distinct", "1")] {
        let list = Vec::from_iter((1..=250).map(|field| format!("{name}:{field}"))).join(",");
        let spec = Summarize::new(&list).spec;
        let (rows, _) = summarize(Setup::new(Arrival::Files), &[line.repeat(300).into()], &spec);
        assert_eq!((rows.len(), rows[0].0[249].as_str()), (1, last));
        let error = Summarize::new(&(list + ",count")).run([]).unwrap_err();
        assert!(error.to_string().contains("the limit is 250"), "{error}");
    }
}
