//! Holds each job on archives to the same job on a directory, and each job on Parquet to the same job on JSON Lines. Those
//! are held to the naive model in turn.

pub mod pack;

use std::fs;
use std::path::Path;

use fastrand::Rng;

use self::pack::{NamedBytes, TableRow};
use super::compress::compress;
use super::in_process::{InProcessRun, tiny_tuning};
use super::setup::skewed;
use crate::sys::tuning::Tuning;

const TOP_PLANS: [&str; 4] = ["table", "proof", "two-pass", "runs"];

/// Returns rows with keys of every kind of cell: short, empty, long and escaped.
pub fn table_rows(random: &mut Rng, count: usize) -> Vec<TableRow> {
    let row = |id| {
        let rank = skewed(random, 200) as usize;
        let key = match rank % 13 {
            2 => None,
            3 => Some(format!("{rank}\n\\n\0\r")),
            4 => Some("x".repeat(210 + rank / 13) + " y"),
            5 => Some(String::new()),
            _ => Some(format!("key {rank}")),
        };
        TableRow {
            id: id as i64 - 9,
            key,
            tags: Vec::from_iter((0..random.u8(..4)).map(|_| random.i64(-5..5))),
        }
    };
    (0..count).map(row).collect()
}

/// One way to run jobs in a directory.
struct Trial<'a> {
    directory: &'a Path,
    threads: usize,
    tuning: Tuning,
}

impl<'a> Trial<'a> {
    fn drawn(directory: &'a Path, random: &mut Rng) -> Self {
        let tuning = Tuning {
            block_size: random.choice([64, 500, 1 << 17]).unwrap(),
            structure_limit: random.choice([2048, 16_384, usize::MAX]).unwrap(),
            forced_plan: random.choice(TOP_PLANS),
            segment_size: 400,
            ..tiny_tuning()
        };
        Self { directory, threads: random.usize(1..=3), tuning }
    }

    /// Returns what `job` prints for `input`, and then its notices or its error.
    fn answer(&self, job: &str, input: &str) -> String {
        let _ = fs::remove_file(self.directory.join("out"));
        let (first, last) =
            job.split_once(" then ").map_or((None, job), |(first, last)| (Some(first), last));
        let mut messages = Vec::new();
        for command in first.map(String::from).into_iter().chain([format!("{last} -o @out")]) {
            let command = command.replace("IN", &format!("@{input}"));
            let run = InProcessRun::run(self.directory, &command, self.threads, self.tuning);
            messages
                .extend(run.notices.into_iter().chain(run.outcome.err().map(|it| it.to_string())));
        }
        let printed =
            String::from_utf8_lossy(&fs::read(self.directory.join("out")).unwrap_or_default())
                .into_owned();
        (printed + &messages.join("\n")).replace(&format!("{}/", self.directory.display()), "")
    }
}

#[test]
fn parquet_gives_the_answers_of_json_lines() {
    const JOBS: [&str; 14] = [
        "top -n 5 -f key IN",
        "top -n 2 -f key --per tags.0 --sum id --where id>=0 IN",
        "count -f tags.1,key -i IN --checkpoint @kept",
        "count -f key:length --where id<40 --where tags.0!=1 IN",
        "count -f key --tokens words --ngram 2 IN --save @tally then count @tally",
        "summarize -f key -a count,mean:id,p90:tags.1,distinct:tags.0,max:id IN",
        "summarize -a count IN",
        "summarize -f id:length -a sum:id,min:tags.0,count:tags.1,stdev:tags.1 IN",
        "count -f key --sum id IN",
        "first -n 9 -f key IN",
        "select -f id,key,tags.1 --where id>250 --format json -n 70 IN",
        "dedup -f key IN -o @rows.parquet then select --json -f id,key @rows.parquet",
        "dedup -f key --keep last IN -o /dev/null --removed @rows.parquet then select --json -f id @rows.parquet",
        "intersect -f key IN @set.jsonl -o @rows.parquet then select --json -f id,tags.0 @rows.parquet",
    ];
    let (directory, random) = (tempfile::tempdir().unwrap(), &mut Rng::with_seed(1));
    let write = |name: &str, bytes: &[u8]| fs::write(directory.path().join(name), bytes).unwrap();
    for style in 0..8 {
        let rows = table_rows(random, 300 + 70 * usize::from(style));
        write("table", &pack::parquet(&rows, random.choice([17, 150, 999]).unwrap(), style));
        write("lines", String::from_iter(rows.iter().map(TableRow::to_json)).as_bytes());
        write(
            "set.jsonl",
            String::from_iter(rows.iter().step_by(40).map(TableRow::to_json)).as_bytes(),
        );
        for job in JOBS.map(|job| job.replacen(' ', " --json ", 1)) {
            let trial = Trial::drawn(directory.path(), random);
            let of_lines = trial
                .answer(&job.replace("rows.parquet", "rows"), "lines")
                .replace("'lines'", "'table'");
            assert!(!of_lines.contains("cannot ") && of_lines.len() > 3, "{job}: {of_lines}");
            let of_table = trial.answer(&job, "table").replace("rows.parquet", "rows");
            assert_eq!(of_table, of_lines, "{job} {style} {:?}", trial.tuning);
        }
    }
}

#[test]
fn counted_codes_give_the_answers_and_the_row_numbers_of_json_lines() {
    const JOBS: [&str; 10] = [
        "top -n 3 -f key IN",
        "top -n 3 --least -f id IN",
        "count -f key IN --checkpoint @kept",
        "count -f key --totals IN",
        "count -f key --strict IN",
        "count -f key --by first IN",
        "summarize -f key -a count,mean:id,min:id,max:tags.0,count:tags.0 IN",
        "summarize -f key -a sum:id -n 3 --min-count 99 IN --checkpoint @kept",
        "summarize -a sum:tags.0,count IN",
        "summarize -f id -a count IN",
    ];
    let (directory, random) = (tempfile::tempdir().unwrap(), &mut Rng::with_seed(1));
    let write = |name: &str, bytes: &[u8]| fs::write(directory.path().join(name), bytes).unwrap();
    // Each odd key but the first ends the counted rows, and so does a large number.
    let odd_keys = [Some("\x01\r"), None, Some("a\nb"), Some(&"long".repeat(60)[..])]
        .map(|it| it.map(String::from));
    for (style, odd_key) in (0..8).step_by(2).zip(odd_keys) {
        let mut rows = Vec::from_iter((0..1500).map(|_| TableRow {
            id: random.i64(-3..3),
            key: Some("k".repeat(skewed(random, 9) as usize)),
            tags: Vec::from_iter(random.bool().then(|| random.i64(-1 << 33..1 << 33))),
        }));
        (rows[1234].key, rows[1400].id) = (odd_key, 1 << (8 * style));
        write("table", &pack::parquet(&rows, 400 + usize::from(style), style));
        write("lines", String::from_iter(rows.iter().map(TableRow::to_json)).as_bytes());
        for job in JOBS.map(|job| job.replacen(' ', " --json ", 1)) {
            let trial = Trial::drawn(directory.path(), random);
            let of_lines = trial.answer(&job, "lines").replace("'lines'", "'table'");
            assert!(of_lines.len() > 3, "{job}");
            assert_eq!(trial.answer(&job, "table"), of_lines, "{job} {style} {:?}", trial.tuning);
        }
    }
}

/// Returns tables in byte order of their names, with different headers, codecs and ends.
fn members(random: &mut Rng) -> Vec<NamedBytes> {
    let member = |number: usize| {
        let mut text = String::from(["k,v\n", "v,k\n", "\u{feff}k,v\r\n"][number % 3]);
        for _ in 0..if number == 1 { 90 } else { random.choice([0, 3, 90]).unwrap() } {
            text += &match random.u8(..40) {
                0 => "1\n".into(),
                1 => "\"7\n7\",7\n".into(),
                _ => format!("{},{}\n", skewed(random, 300), random.u16(..200)),
            };
        }
        text.truncate(if number == 4 { 0 } else { text.len() - number % 2 });
        let codec = random.choice([None, None, Some("gzip"), Some("zstd"), Some("lz4")]).unwrap();
        (
            format!("d/{number}{}", "x".repeat(20 * number)),
            codec.map_or(text.clone().into(), |it| compress(it, text.as_bytes())),
        )
    };
    (0..8).map(member).collect()
}

#[test]
fn an_archive_gives_the_answers_of_a_directory() {
    const JOBS: [&str; 16] = [
        "top -n 5 --csv -f k IN",
        "count --csv -f v,k IN --checkpoint @kept",
        "count --csv -f k --by first --position IN",
        // Of faults in several inputs, threads report the one that they meet first.
        "count --csv -f k --strict IN --include 1*",
        "count --json -f k IN",
        "summarize --csv -f k -a median:v IN --include [1-6]*",
        "first -n 3 --csv -f k IN",
        "first -n 3 IN",
        "dedup --csv -f k IN --include [036]*",
        "dedup --keep last --header IN",
        "subtract --words IN @set",
        "shuffle --seed 1 IN",
        "sort -t, -k2n IN",
        "sort --header -s -t, -k1,1n IN",
        "sort --csv -k k IN --include [036]*",
        "sort -m IN",
    ];
    let random = &mut Rng::with_seed(1);
    for (ending, codec) in [
        ("zip", None),
        ("tar", None),
        ("tar", Some("gzip")),
        ("tar", Some("zstd")),
        ("zip", Some("xz")),
        ("tar", Some("lz4")),
    ] {
        let (directory, members) = (tempfile::tempdir().unwrap(), members(random));
        let write =
            |name: &str, bytes: &[u8]| fs::write(directory.path().join(name), bytes).unwrap();
        fs::create_dir_all(directory.path().join("files/d")).unwrap();
        members.iter().for_each(|(name, bytes)| write(&format!("files/{name}"), bytes));
        let archive = if ending == "zip" { pack::zip(&members) } else { pack::tar(&members) };
        write("archive", &codec.map_or(archive.clone(), |codec| compress(codec, &archive)));
        write("set", b"1\n2,7\nk,v\n");
        for job in JOBS {
            let trial = Trial::drawn(directory.path(), random);
            // The command `sort` takes no directory, so it is given the files that `--include` would choose.
            let chosen = members.iter().step_by(if job.contains("--include") { 3 } else { 1 });
            let names = chosen.map(|(name, _)| format!("@files/{name} "));
            let of_files = match job.starts_with("sort") {
                true => trial.answer(&job.replace("IN", &String::from_iter(names)), ""),
                false => trial.answer(job, "files"),
            };
            let renamed = |text: String, (name, _): &NamedBytes| {
                text.replace(&format!("'files/{name}'"), &format!("'{name}' in 'archive'"))
            };
            assert!(of_files.len() > 3, "{job}");
            assert_eq!(
                trial.answer(job, "archive"),
                members.iter().fold(of_files, renamed),
                "{job} {ending} {codec:?} {:?}",
                trial.tuning
            );
        }
    }
}

#[test]
fn an_archive_that_is_cut_or_changed_is_refused_or_gives_the_same_answer() {
    let (directory, random) = (tempfile::tempdir().unwrap(), &mut Rng::with_seed(1));
    let members =
        ["a\nb", "c\nc\nc\nc\n", "d\n"].map(|text| (format!("{}", text.len()), text.into()));
    let (tar, trial) = (pack::tar(&members), Trial::drawn(directory.path(), random));
    let answer = |bytes: &[u8]| {
        fs::write(directory.path().join("archive"), bytes).unwrap();
        trial.answer("count IN", "archive")
    };
    // The first bytes say what a file is, and a plain tar has no checksum of its text.
    for (archive, step, first, is_checked) in [
        (pack::zip(&members), 1, 4, true),
        (compress("gzip", &tar), 1, 3, true),
        (compress("lz4", &tar), 1, 4, true),
        (tar[..tar.len() - 512].to_vec(), 37, 512, false),
    ] {
        let whole = answer(&archive);
        assert_eq!(whole, "1\ta\n1\tb\n4\tc\n1\td\n");
        for at in (first..archive.len()).step_by(step) {
            assert!(answer(&archive[..at]).starts_with("cannot read "), "{at} of {archive:?}");
            let mut changed = archive.clone();
            changed[at] ^= 1 << random.u8(..8);
            let answer = answer(&changed);
            assert!(
                !is_checked || answer == whole || answer.starts_with("cannot read "),
                "{at}: {answer}"
            );
        }
    }
}
