//! The cap holds for every command and key type, at every cap, thread count and shape of input.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::io::{BufWriter, Read, Write};

use crate::shell::{Shell, text};

const MIB: usize = 1 << 20;
const FILES: usize = 10_000;

const KEYED: [&str; 9] = [
    "top",
    "count",
    "count --save /dev/stdout",
    "first -n 9",
    "select -f 1",
    "dedup",
    "intersect all",
    "subtract all",
    "summarize -a count -f 1",
];
const KEYS: [(Syntax, &str); 8] = [
    (PLAIN, ""),
    (PLAIN, "--words"),
    (PLAIN, "-d , -f 1"),
    (PLAIN, "--csv --header=0 -f 1"),
    (PLAIN, "-e '[0-9a-z]+'"),
    (PLAIN, "-i --trim"),
    (JSON, "--json -f k"),
    (LOG, "--log -f status,path:no-query"),
];
const OTHERS: [(Syntax, &str); 58] = [
    (PLAIN, "top --least in"),
    (PLAIN, "count --by count in"),
    (PLAIN, "count --totals in"),
    (LOG, "top --log -f path --sum bytes in"),
    (LOG, "top --log -f path --per status in"),
    (PLAIN, "first --position in"),
    (PLAIN, "dedup --keep last in"),
    (LOG, "top --log -f path --per status --sum bytes in"),
    (PLAIN, "top --checkpoint kept in"),
    (PLAIN, "count --checkpoint kept in"),
    (PLAIN, "first --checkpoint kept in"),
    (PLAIN, "sort --checkpoint kept --files0-from list"),
    (PLAIN, "sort --files0-from list"),
    (PLAIN, "sort -k1n -k1.9h -k1M -s --files0-from list"),
    (PLAIN, "sort -Vu --files0-from list"),
    (PLAIN, "sort -k1.1,1.9gr --files0-from list"),
    (PLAIN, "sort --csv --header=0 -k1,1 --files0-from list"),
    (PLAIN, "sort -m --files0-from list"),
    (PLAIN, "sort -C -k1M -s in/0"),
    (PLAIN, "info --verify tally"),
    (PLAIN, "lookup tally a"),
    (PLAIN, "generate urls 20M"),
    (PLAIN, "summarize -a distinct:1 in"),
    (PLAIN, "summarize -e . -a distinct:1,count --checkpoint kept in"),
    (PLAIN, "summarize -f 1- -a count -n 99999999 --format table in"),
    (JSON, "summarize --json -f k -a distinct:k -n 9 in"),
    (LOG, "summarize --log -f path -a p95:bytes,stdev:bytes,distinct:ip in"),
    (LOG, "summarize --log -f status,path -a median:bytes,min:bytes -n 9 --least in"),
    (LOG, "select --log --where 'ip in 1,10.0.0.0/8' --where 'time>2026-01-01' -n 99999999 in"),
    (
        LOG,
        "count --log-format '%h %l %u %t \"%r\" %>s %b' -f time:5m,path:nfkc:fold --tz Asia/Tokyo in",
    ),
    (LOG, "select --pattern '(?<ip>\\S+).*GET (?<path>\\S+)' -f path:squeeze,ip --format json in"),
    (LOG, "summarize --log --strip '^x*' -f path:length -a min:time,max:time in"),
    (W3C, "top --log-format w3c -f hour,path in"),
    (W3C, "dedup --log-format w3c -f path --keep last in"),
    (LOGFMT, "count --logfmt -f k:trim in"),
    (PLAIN, "join --left in distinct"),
    (PLAIN, "join --full distinct in"),
    (PLAIN, "join --csv --header=0 -f 1 -i distinct in"),
    (JSON, "join --json -f k --full in distinct"),
    (PLAIN, "shuffle --seed 1 in"),
    (PLAIN, "shuffle --seed 1 -n 1000 in"),
    (JSON, "shuffle --seed 1 --json -n 2 --per k in"),
    (LOG, "dedup --log -f path --keep max:time in"),
    (PLAIN, "sort --limit 1000 --files0-from list"),
    (JSON, "sort --json -k k:r in"),
    (PLAIN, "dedup in --output-dir out"),
    (PLAIN, "subtract in --against distinct --output-dir out"),
    (PLAIN, "shuffle --header in --output-dir out"),
    (PLAIN, "top --tokens matches -e '[0-9a-z]{1,5}' --ngram 3 in"),
    (JSON, "top --json -f k --tokens words -i in"),
    (PLAIN, "first -n 9 --tokens matches -e '[0-9]{1,9}' in"),
    (PLAIN, "count --tokens blanks --by first --position in"),
    (LOG, "count --log -f path --sum bytes --by count --position --checkpoint kept in"),
    (LOG, "summarize --log -f path --tokens words -a median:bytes,distinct:ip in"),
    (JSON, "subtract --json -f k --tokens words -i in distinct"),
    (PLAIN, "intersect --tokens matches -e '[0-9]' --ngram 13 in distinct all"),
    (PLAIN, "select --tokens blanks -i in"),
    (JSON, "select --json in --output-dir in"),
];

/// The text before and after the key in a line.
type Syntax = [&'static str; 2];
const PLAIN: Syntax = ["", "\n"];
const JSON: Syntax = ["{\"k\":\"", "\"}\n"];
const LOG: Syntax = ["1 - - [25/Dec/2026:14:05:01 +0100] \"GET ", " HTTP/1.1\" 200 5\n"];
const W3C: Syntax = ["#Fields: date time cs-uri-stem cs-uri-query\n2026-12-25 14:05:01 ", " q\n"];
const LOGFMT: Syntax = ["k=\"\\t", "\"\n"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    OneByte,
    /// Lines whose length is the cap divided by this number.
    Longest(usize),
    ManyFiles,
    Equal,
    Distinct,
    /// Many files, under `ulimit -n 20`.
    FewDescriptors,
    /// Distinct lines, under a `ulimit -v` of twice the cap and at least 64 MiB.
    LittleAddressSpace,
    /// Distinct lines, with the file `plain` dropped from the page cache.
    Uncached,
}

impl Shape {
    /// Writes enough input of this shape to fill the cap, for the jobs whose memory grows with such input.
    fn write(self, shell: &Shell, [before, after]: Syntax, cap: usize) {
        let (lines, files) = match self {
            Self::OneByte => (cap / 28 / (1 + before.len()), 1),
            Self::Longest(parts) => (parts + 1, 1),
            Self::Equal | Self::Distinct | Self::Uncached => (cap / 200, 1),
            Self::LittleAddressSpace => (cap.min(128 * MIB) / 200, 1),
            Self::ManyFiles | Self::FewDescriptors => (cap.min(64 * MIB) / 200, FILES),
        };
        shell.output("rm -rf in; mkdir in");
        let mut random = fastrand::Rng::with_seed(1);
        for number in 0..files {
            let file = File::create(shell.path(&format!("in/{number}"))).unwrap();
            let mut file = BufWriter::new(file);
            for line in 0..lines.div_ceil(files) {
                let key = match self {
                    Self::OneByte => random.lowercase().into(),
                    Self::Longest(parts) => {
                        "x".repeat(cap / parts - before.len() - after.len() - 1)
                            + &format!("{line:02}")
                    }
                    Self::Equal => "x".repeat(200),
                    _ => format!("{:020}{}", random.u64(..), "x".repeat(180)),
                };
                [before, &key, after].iter().for_each(|it| file.write_all(it.as_bytes()).unwrap());
            }
            file.flush().unwrap();
        }
        shell.write("list", String::from_iter((0..files).map(|number| format!("in/{number}\0"))));
        shell.output("xargs -0 cat < list > all; linemill count all --save tally; linemill dedup all -o distinct");
    }

    fn limit(self, cap: usize) -> String {
        match self {
            Self::FewDescriptors => "ulimit -n 20;".into(),
            Self::LittleAddressSpace => format!("ulimit -v {};", (2 * cap).max(64 * MIB) >> 10),
            Self::Uncached => "dd if=plain iflag=nocache count=0 status=none;".into(),
            _ => String::new(),
        }
    }
}

/// Checks that `job` stays under `cap` and prints the same on 1 and 64 threads. Returns `Ok(false)` if the job has a
/// lower limit on the length of a line, and reports that a line is over it.
fn run(shell: &Shell, job: &str, shape: Shape, cap: usize) -> Result<bool, String> {
    let mut outputs = Vec::new();
    for threads in [1, 64] {
        let (limit, memory) = (shape.limit(cap), cap / MIB);
        let command = format!("linemill {job} --memory {memory}M --threads {threads} --stats=json");
        let outcome = shell.run(&format!("({limit} {command}) | cksum; rm -rf kept out"));
        let (report, case) = (text(outcome.stderr), format!("{shape:?}: {command}"));
        let is_lower = job.contains(" -") && matches!(shape, Shape::Longest(8 | 16));
        if is_lower && report.contains("over the limit") && report.contains("use --memory") {
            return Ok(false);
        }
        let stats = serde_json::from_str(report.lines().last().unwrap_or_default());
        let peak = stats.ok().and_then(|stats: serde_json::Value| stats["peak_memory"].as_u64());
        let peak = peak.filter(|&peak| peak <= cap as u64).ok_or(format!("{case}: {report}"))?;
        println!("{:3} % {case}", 100 * peak / cap as u64);
        outputs.push(outcome.stdout);
    }
    (outputs[0] == outputs[1]).then_some(true).ok_or(format!("{shape:?}: {job}: threads matter\n"))
}

/// Runs every `step`th job on each shape of input.
fn check(cap: usize, step: usize) {
    use Shape::*;
    let keyed =
        KEYS.iter().flat_map(|(syntax, key)| KEYED.map(|job| (*syntax, format!("{job} in {key}"))));
    let jobs = Vec::from_iter(keyed.chain(OTHERS.map(|(syntax, job)| (syntax, job.into()))));
    let (shell, mut failures) = (Shell::new(), String::new());
    let shapes =
        [OneByte, Longest(8), ManyFiles, Equal, Distinct, FewDescriptors, LittleAddressSpace];
    for (first, shape) in shapes.into_iter().enumerate() {
        for syntax in [PLAIN, JSON, LOG, W3C, LOGFMT] {
            let chosen = jobs.iter().skip(first % step).step_by(step);
            let (mut left, mut shape) = (Vec::from_iter(chosen.filter(|it| it.0 == syntax)), shape);
            while !left.is_empty() {
                shape.write(&shell, syntax, cap);
                left.retain(|(_, job)| {
                    run(&shell, job, shape, cap).map_err(|why| failures += &why) == Ok(false)
                });
                if let Longest(parts) = &mut shape {
                    *parts *= 2;
                }
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

/// Runs each of `jobs` on inputs that are read ahead: compressed in parts, and plain but not cached.
fn check_reading_ahead(cap: usize, jobs: &[&str]) {
    let (shell, mut random) = (Shell::new(), fastrand::Rng::with_seed(1));
    let lines = (0..20_000).map(|_| format!("{:020}{}\n", random.u64(..), "x".repeat(80)));
    let (piece, pieces) = (String::from_iter(lines), cap.min(64 * MIB) / MIB);
    let pack = |mut encoder: Box<dyn Read + '_>| {
        let mut member = Vec::new();
        encoder.read_to_end(&mut member).unwrap();
        member.repeat(pieces)
    };
    let (bytes, plain) = (piece.as_bytes(), piece.repeat(pieces.max(34)));
    shell.write("gzip", pack(Box::new(flate2::read::GzEncoder::new(bytes, Default::default()))));
    shell.write("zstd", pack(Box::new(zstd::stream::read::Encoder::new(bytes, 1).unwrap())));
    shell.write("xz", pack(Box::new(liblzma::read::XzEncoder::new(bytes, 0))));
    shell.write("bzip2", pack(Box::new(bzip2::read::BzEncoder::new(bytes, Default::default()))));
    shell.write("plain", plain);
    shell.output("gzip -dc < gzip | gzip -1 > member; sync plain");
    for (input, job) in ["gzip", "zstd", "xz", "bzip2", "member", "plain"]
        .into_iter()
        .flat_map(|input| jobs.iter().map(move |job| (input, job)))
    {
        assert_eq!(run(&shell, &format!("{job} {input}"), Shape::Uncached, cap), Ok(true));
    }
}

/// Runs jobs on Parquet and on archives, with distinct keys that fill the cap.
fn check_containers(cap: usize) {
    let shell = Shell::new();
    Shape::Distinct.write(&shell, PLAIN, cap.min(64 * MIB));
    shell.output(
        "linemill select -f 1,1:length,1:fold all --format parquet -o parquet
        mkdir parts; split -n l/500 all parts/; gzip -1 parts/a*; tar cf tar parts; gzip -1 < tar > tgz",
    );
    let jobs = [
        "top -f 1 parquet",
        "count tgz",
        "dedup -f 1 parquet --keep last --output-dir out",
        "dedup tar --output-dir out",
        "count -f 1,1:fold parquet --format parquet",
        "dedup <(cat tgz) --keep last",
        "summarize -f 1 -a median:1:length,distinct:1:fold parquet --checkpoint kept",
        "sort tgz",
        "subtract -f 1 parquet all --other-lines -o /dev/null",
        "top tgz --checkpoint kept",
        "select -f 1,1:fold <(cat parquet) --format parquet",
        "first -n 9 tar",
    ];
    for job in jobs {
        assert_eq!(run(&shell, job, Shape::Distinct, cap), Ok(true));
    }
}

/// A job's page cache counts against its control group, and this job's files are many times the group's limit.
#[test]
#[ignore = "needs the directory of a control group with 32 to 256 MiB of memory in MEMORY_GROUP"]
fn a_job_with_all_the_memory_of_a_container_is_not_killed() {
    let (shell, group) = (Shell::new(), std::env::var("MEMORY_GROUP").unwrap());
    for job in ["sort", "count --checkpoint kept", "dedup"] {
        shell.output(&format!(
            "echo $$ > '{group}/cgroup.procs'; linemill generate urls 1G --skew 0 -o urls
            linemill {job} urls -o out --memory 100% --threads 64"
        ));
    }
}

#[test]
fn a_slice_of_the_matrix() {
    let step = if std::env::var_os("THOROUGH").is_some() { 12 } else { 48 };
    // The larger code of a debug build would leave the least cap no room for a second thread.
    check(if cfg!(debug_assertions) { 18 * MIB } else { 16 * MIB }, step);
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn containers_stay_under_the_cap() {
    check_containers(if cfg!(debug_assertions) { 20 * MIB } else { 16 * MIB });
}

#[test]
#[ignore = "the whole matrix takes long"]
fn the_whole_matrix_with_containers() {
    [16, 24, 64, 256].into_iter().for_each(|cap| check_containers(cap * MIB));
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn reading_ahead_stays_under_the_cap() {
    check_reading_ahead(32 * MIB, &["dedup --keep last", "select -f 1 --output-dir out"]);
}

#[test]
#[ignore = "the whole matrix takes long"]
fn the_whole_matrix_with_reading_ahead() {
    for cap in [16, 24, 64, 256] {
        check_reading_ahead(
            cap * MIB,
            &[
                "top",
                "count",
                "sort",
                "first",
                "dedup",
                "count --checkpoint kept",
                "dedup --output-dir out",
            ],
        );
    }
}

#[test]
#[ignore = "the whole matrix takes long"]
fn the_whole_matrix_at_16m() {
    check(16 * MIB, 1);
}

#[test]
#[ignore = "the whole matrix takes long"]
fn the_whole_matrix_at_64m() {
    check(64 * MIB, 1);
}

#[test]
#[ignore = "the whole matrix takes long"]
fn the_whole_matrix_at_1g() {
    check(1024 * MIB, 1);
}
