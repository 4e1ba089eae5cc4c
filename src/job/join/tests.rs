use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::error::{Error, ErrorKind};
use crate::sys::MIB;
use crate::sys::thread::stats::Stats;
use crate::testing::setup::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum JoinedSyntax {
    Blanks,
    Delimited,
    Csv,
    Json,
}

/// One input as the model sees it. Its columns are called `c0`, `c1` and so on, and the left one's key `id`.
#[derive(Debug)]
struct JoinedTable {
    rows: Vec<Vec<String>>,
    key: usize,
    ending: &'static str,
}

#[derive(Debug)]
struct ModelJoin {
    syntax: JoinedSyntax,
    tables: [JoinedTable; 2],
    keeps_left: bool,
    keeps_all: bool,
}

impl ModelJoin {
    fn random(syntax: JoinedSyntax, seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let keys = [1, 4, 30, 300][random.usize(..4)];
        let mut table = || {
            let (width, most) = (random.usize(1..5), [9, 9, 9, 1500, 40_000][random.usize(..5)]);
            let key = random.usize(..width);
            let count = random.usize(1..if keys == 1 || most > 9 { 20 } else { 150 });
            let mut cell = |row, column| match (random.u8(..12), column == key) {
                (0, _) if syntax != JoinedSyntax::Blanks && row > 0 => String::new(),
                (1, _) if syntax == JoinedSyntax::Csv => format!("\"{},\n", random.u8(..2)),
                (2, true) => "k".repeat(300),
                (_, true) => format!("k{}", random.u32(..keys)),
                (2, false) => "v".repeat(random.usize(1..most)),
                (_, false) => random.u32(..).to_string(),
            };
            let mut row = |row| Vec::from_iter((0..width).map(|column| cell(row, column)));
            let rows = Vec::from_iter((0..count).map(&mut row));
            JoinedTable { rows, key, ending: if random.u8(..4) == 0 { "\r\n" } else { "\n" } }
        };
        Self {
            syntax,
            tables: [table(), table()],
            keeps_left: random.bool(),
            keeps_all: random.bool(),
        }
    }

    fn names(&self, side: usize) -> Vec<String> {
        let JoinedTable { rows, key, .. } = &self.tables[side];
        let name =
            |column| if side == 0 && column == *key { "id".into() } else { format!("c{column}") };
        (0..rows[0].len()).map(name).collect()
    }

    /// Writes a record of named values. An absent one is an empty cell, or a field only if a later one needs its place.
    fn line(&self, fields: &[(String, Option<&String>)]) -> String {
        let present = fields.iter().filter_map(|(name, value)| Some((name, (*value)?)));
        let quote =
            |value: &String| match value.contains('"') || (value.is_empty() && fields.len() == 1) {
                true => format!("\"{}\"", value.replace('"', "\"\"")),
                false => value.clone(),
            };
        match self.syntax {
            JoinedSyntax::Blanks => Vec::from_iter(present.map(|it| it.1.clone())).join(" "),
            JoinedSyntax::Delimited => {
                let skipped = fields.iter().take_while(|field| field.1.is_none()).count();
                ";".repeat(skipped) + &Vec::from_iter(present.map(|it| it.1.clone())).join(";")
            }
            JoinedSyntax::Csv => {
                Vec::from_iter(fields.iter().map(|it| it.1.map_or(String::new(), quote))).join(",")
            }
            JoinedSyntax::Json => {
                format!(
                    "{{{}}}",
                    Vec::from_iter(present.map(|(name, value)| format!("{name:?}:{value:?}")))
                        .join(",")
                )
            }
        }
    }

    fn text(&self, side: usize) -> Vec<u8> {
        let (JoinedTable { rows, ending, .. }, names) = (&self.tables[side], self.names(side));
        let rows = (self.syntax == JoinedSyntax::Csv).then_some(&names).into_iter().chain(rows);
        let line = |row: &Vec<String>| {
            let line = self.line(&Vec::from_iter(names.iter().cloned().zip(row.iter().map(Some))));
            // Runs of blanks in the right input become one space.
            if side == 1 && self.syntax == JoinedSyntax::Blanks {
                line.replace(' ', "   ") + ending
            } else {
                line + ending
            }
        };
        String::from_iter(rows.map(line)).into_bytes()
    }

    fn expected(&self) -> String {
        let [left, right] = &self.tables;
        let (mut names, mut theirs) = (self.names(0), self.names(1));
        theirs.remove(right.key);
        let renamed = Vec::from_iter(
            theirs.into_iter().map(|it| if names.contains(&it) { it + "_2" } else { it }),
        );
        let (width, mut original) = (names.len(), self.names(1));
        original.remove(right.key);
        names.extend(renamed);
        let join = |ours: Option<&Vec<String>>, partner: Option<&Vec<String>>| {
            let mut values = vec![None; width];
            values[left.key] = partner.map(|row| &row[right.key]);
            ours.iter().for_each(|row| values = row.iter().map(Some).collect());
            let others = (0..right.rows[0].len()).filter(|&column| column != right.key);
            values.extend(others.map(|column| partner.map(|row| &row[column])));
            // In JSON, only the members that a record has can take a name.
            let later = if ours.is_none() && self.syntax == JoinedSyntax::Json {
                &original[..]
            } else {
                &names[width..]
            };
            let line =
                self.line(&Vec::from_iter(names[..width].iter().chain(later).cloned().zip(values)));
            // A lone empty cell is quoted in its input, and is copied as it is.
            let is_lone = |table: &JoinedTable, row: Option<&Vec<String>>| {
                table.rows[0].len() == 1 && row.is_some_and(|row| row[0].is_empty())
            };
            match self.syntax {
                JoinedSyntax::Csv if names.len() > 1 && is_lone(left, ours) => {
                    format!("\"\"{line}")
                }
                JoinedSyntax::Csv if names.len() > 1 && is_lone(right, partner) => {
                    format!("{}\"\"{}", &line[..left.key], &line[left.key..])
                }
                JoinedSyntax::Delimited if is_lone(right, partner) => ";".repeat(left.key),
                _ => line,
            }
        };
        let mut partners = HashMap::<_, Vec<_>>::new();
        right.rows.iter().for_each(|row| partners.entry(&row[right.key]).or_default().push(row));
        partners.remove(&String::new());
        let mut lines = Vec::from_iter((self.syntax == JoinedSyntax::Csv).then(|| names.join(",")));
        for row in &left.rows {
            match partners.get(&row[left.key]) {
                Some(partners) => {
                    lines.extend(partners.iter().map(|partner| join(Some(row), Some(partner))))
                }
                None if self.keeps_left || self.keeps_all => lines.push(join(Some(row), None)),
                None => {}
            }
        }
        let is_matched =
            |key: &String| !key.is_empty() && left.rows.iter().any(|row| row[left.key] == *key);
        let unmatched =
            right.rows.iter().filter(|row| self.keeps_all && !is_matched(&row[right.key]));
        lines.extend(unmatched.map(|row| join(None, Some(row))));
        lines.into_iter().map(|line| line + left.ending).collect()
    }

    fn spec(&self) -> JoinSpec {
        let [ours, theirs] = self.tables.each_ref().map(|table| table.key);
        let (key, other_fields) = match self.syntax {
            JoinedSyntax::Blanks => {
                (Key::record().fields(&(ours + 1).to_string()), (theirs + 1).to_string())
            }
            JoinedSyntax::Delimited => (
                Key::record().delimiter(b';').fields(&(ours + 1).to_string()),
                (theirs + 1).to_string(),
            ),
            JoinedSyntax::Csv => (Key::csv().delimiter(b',').fields("id"), format!("c{theirs}")),
            JoinedSyntax::Json => (Key::json().fields("id"), format!("c{theirs}")),
        };
        let Self { keeps_left, keeps_all, .. } = *self;
        JoinSpec {
            key,
            other_fields: Some(other_fields),
            keeps_left,
            keeps_all,
            forced_sieve: None,
        }
    }
}

fn start(
    context: &Context,
    spec: &JoinSpec,
    inputs: Vec<Result<crate::Input>>,
) -> Result<JoinInputs> {
    spec.open(context, inputs.into_iter().collect::<Result<Vec<_>>>()?.try_into().unwrap())
}

#[track_caller]
fn join(setup: Setup, spec: &JoinSpec, texts: &[Vec<u8>]) -> (Vec<u8>, Stats) {
    Setup { tallied: 0, ..setup }.run(texts, &spec.key, |context, inputs| {
        let inputs = start(context, spec, inputs)?;
        let header = inputs.header.clone();
        let [joined, _] = gather(|outputs| spec.write(context, inputs, outputs))?;
        Ok([header, joined].concat())
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_plan_agrees_with_the_model(
        syntax in select(&[JoinedSyntax::Blanks, JoinedSyntax::Delimited, JoinedSyntax::Csv, JoinedSyntax::Json]),
        seed in any::<u64>(),
        setup in any_setup(),
        forced_sieve in any::<Option<bool>>(),
    ) {
        let model = ModelJoin::random(syntax, seed);
        let (joined, stats) = join(setup, &JoinSpec { forced_sieve, ..model.spec() }, &[0, 1].map(|side| model.text(side)));
        prop_assert_eq!(String::from_utf8(joined).unwrap(), model.expected(), "{:?}", stats);
        prop_assert!(stats.passes <= 3);
    }
}

#[test]
fn the_partners_may_stop_fitting_at_any_record() {
    let (spec, texts) = (
        JoinSpec { keeps_all: true, ..JoinSpec::default() },
        [wide_lines(b"abxa"), wide_lines(b"bcaabd")],
    );
    let plan = |setup| {
        let (joined, stats) = join(setup, &spec, &texts);
        assert!(joined == wide_lines(b"aabbxaacd"), "{setup:?}");
        stats.plan
    };
    assert_eq!(BTreeSet::from_iter(every_overflow(12).map(plan)), ["pairs", "table"].into());
}

/// Returns `count` lines whose key is `step` times their number, and whose other field is `value`.
fn numbered(count: usize, step: usize, value: &str) -> Vec<u8> {
    String::from_iter((0..count).map(|line| format!("{} {value}\n", line * step))).into_bytes()
}

#[test]
fn partners_that_fit_take_one_pass_and_no_disk() {
    let texts = [numbered(900_000, 1, "left"), numbered(20_000, 7, "right")];
    for arrival in [Arrival::Files, Arrival::Pipes] {
        let (joined, stats) = join(Setup::new(arrival), &JoinSpec::default(), &texts);
        assert!(joined == numbered(20_000, 7, "left right"));
        assert_eq!((stats.plan, stats.passes, stats.bytes_spilled), ("table", 1, 0));
    }
}

#[test]
fn a_small_left_input_keeps_a_large_right_one_off_the_disk() {
    let texts = [numbered(2000, 300, "left"), numbered(1_200_000, 1, "right")];
    let (joined, stats) = join(Setup::new(Arrival::Files), &JoinSpec::default(), &texts);
    assert!(joined == numbered(2000, 300, "left right"));
    assert_eq!((stats.plan, stats.passes, stats.bytes_spilled), ("table", 2, 0));
}

#[test]
fn a_key_with_a_million_records_on_both_sides_streams() {
    let (spec, texts) =
        (JoinSpec::default(), [numbered(1_000_000, 0, "left"), numbered(1_000_000, 0, "right")]);
    let (written, stats) = Setup::new(Arrival::Files).run(&texts, &spec.key, |context, inputs| {
        let mut written = Vec::new();
        let mut take = |text: &[u8]| {
            written.extend_from_slice(text);
            (written.len() < 30 * MIB).then_some(()).ok_or(Error::new(ErrorKind::Invalid, "enough"))
        };
        let outcome =
            spec.write(context, start(context, &spec, inputs)?, FilterOutputs::of(&mut take));
        assert_eq!(outcome.unwrap_err().to_string(), "enough");
        Ok(written)
    });
    assert!(written.starts_with(&numbered(2_100_000, 0, "left right")));
    assert!(stats.plan == "pairs" && stats.bytes_spilled < 200 * MIB as u64, "{stats:?}");
}

#[test]
fn the_longest_records_pass_whole_under_the_least_cap() {
    let long = "x".repeat(2 * MIB - 2);
    let texts = [numbered(3, 2, &long), numbered(8, 1, &long)];
    let expected = [
        numbered(3, 2, &format!("{long} {long}")),
        [1, 3, 5, 6, 7].map(|key| format!("{key} {long}\n")).concat().into(),
    ];
    for arrival in [Arrival::Files, Arrival::Pipes] {
        let (joined, stats) =
            join(Setup::new(arrival), &JoinSpec { keeps_all: true, ..JoinSpec::default() }, &texts);
        assert!(joined == expected.concat() && stats.plan == "pairs");
    }
}
