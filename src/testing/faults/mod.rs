//! Runs every job on a disk whose operations fail one by one. Each test prints how many faults it injected.

mod directory;
mod failures;
mod golden;
mod kills;

use std::io::{self, PipeReader, Write};
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::{env, fs};

use fastrand::Rng;

use super::compress::{compress, compress_in_blocks, compress_in_members};
use super::containers::{pack, table_rows};
use super::in_process::{InProcessRun, tiny_tuning};
use super::setup::thinning;
use crate::sys::fs::DIRECT_ALIGNMENT;
use crate::sys::fs::faults::{Disk, Fault};
use crate::sys::tuning::Tuning;

const OLD: &[u8] = b"old\n";
const OUTPUTS: [&str; 2] = ["out", "removed"];

/// A command, and the plan that it must follow if it is `top`.
type FaultJob = (&'static str, Option<&'static str>);

const RESUMABLE: [FaultJob; 26] = [
    ("top -n 3 @even @skewed", None),
    ("top -n 3 @skewed @even.gz", Some("proof")),
    ("top -n 60 @even @small.tally @skewed", Some("proof")),
    ("top -n 5 @even @skewed", Some("two-pass")),
    ("top -n 300 @even.gz @small.tally", Some("two-pass")),
    ("top --csv -f key --per group --sum amount @table.csv", None),
    ("count @even @skewed.zst", None),
    ("count --by count --format json --csv -f 2,1 @table.csv.gz @table.csv", None),
    ("count --totals @skewed @small.tally @even", None),
    ("count @even.gz @skewed @small.tally --save @out", None),
    ("summarize --csv -f key -a stdev:amount,p90:amount,distinct:group @table.csv.gz", None),
    ("summarize -d / -f 2 -a count,median:2 -n 70 @even @skewed.zst", None),
    ("count --log-format w3c -f path,status:100 @w3c @w3c.gz", None),
    ("top -n 9 -f key,tags.0 @rows.parquet", Some("two-pass")),
    ("count --csv -f key @tables.tar.lz4", None),
    ("first @even @skewed", None),
    ("first -n 2 --position @few @even.gz @skewed", None),
    ("first -n 900 --position @skewed.zst @even", None),
    ("top -n 3 --tokens words --ngram 2 @skewed", Some("proof")),
    ("count --tokens words --ngram 2 --by first --position @skewed", None),
    ("first -n 2 --tokens chars --ngram 6 @skewed", None),
    ("sort @even @skewed.zst", None),
    ("sort -u -t/ -k2n @wide @skewed", None),
    ("sort -s --csv -k amount:nr @table.csv @table.csv.gz", None),
    ("sort -r --limit 90 @even @skewed.gz", None),
    ("sort -R --random-source @even @skewed", None),
];

fn wants_every_fault() -> bool {
    env::var_os("EVERY_FAULT").is_some()
}

/// Returns the resumable jobs for a test that cannot thin out the faults of one job, and so takes fewer jobs.
fn thinned_resumable_jobs() -> impl Iterator<Item = FaultJob> {
    RESUMABLE.into_iter().step_by(if wants_every_fault() { 1 } else { thinning() as usize })
}

/// Returns the numbers of the operations of `command` at which to inject a fault. A checkpoint adds thousands of
/// operations, and the job runs again after each fault, so even a thorough run then tries only a third. With
/// `EVERY_FAULT`, all are tried.
fn moments(command: &str) -> impl Iterator<Item = u64> {
    moments_thinned_by(thinning(), command)
}

fn moments_thinned_by(thinning: u32, command: &str) -> impl Iterator<Item = u64> {
    let is_all = wants_every_fault();
    let one_in = thinning * if command.contains("--checkpoint") { 3 } else { 1 };
    let mut random = Rng::with_seed(command.len() as u64);
    (0..).filter(move |_| is_all || random.u32(..one_in) == 0)
}

/// The fixture of a fault test: a disk with inputs, a directory for temporary files, and outputs with old content.
struct FaultRig {
    disk: Arc<Disk>,
    threads: usize,
    tuning: Tuning,
}

/// The contents of a command's outputs, and its notices about records without a key.
#[derive(Debug, PartialEq)]
struct FaultAnswer {
    outputs: [bstr::BString; 2],
    notices: Vec<String>,
}

impl FaultRig {
    fn new() -> Self {
        let rig = Self { disk: Disk::new(), threads: 2, tuning: tiny_tuning() };
        let random = &mut Rng::with_seed(1);
        let mut lines = |name: &str, count, line: fn(&mut Rng) -> String| {
            let text = String::from_iter((0..count).map(|_| line(random) + "\n"));
            let header = if name.ends_with("csv") { "group,key,amount\n" } else { "" };
            let bytes = [header, &text].concat().into_bytes();
            let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
            gzip.write_all(&bytes).unwrap();
            rig.write(&format!("{name}.gz"), &gzip.finish().unwrap());
            rig.write(&format!("{name}.zst"), &zstd::bulk::compress(&bytes, 1).unwrap());
            rig.write(name, &bytes);
        };
        lines("even", 250, |random| format!("key/{}", random.u32(..400)));
        lines("skewed", 350, |random| format!("key/{}", 200f64.powf(random.f64()) as u32));
        lines("few", 900, |random| format!("{}", random.u32(..9)));
        lines("wide", 9, |random| {
            format!("{}/{}", "x".repeat(random.usize(..1500)), random.u8(..))
        });
        lines("table.csv", 150, |random| match random.u8(..30) {
            0 => "lacks a key".into(),
            _ => format!("{},\"k\n{}\",{}.5", random.u8(..3), random.u8(..90), random.u8(..)),
        });
        lines("w3c", 120, |random| match random.u8(..12) {
            0 => "#Fields: cs-uri-stem sc-status".into(),
            1 => "#Fields: sc-status cs-uri-stem".into(),
            _ => format!("{} {}", random.u16(..900), random.u16(..900)),
        });
        let members = ["table.csv", "table.csv.gz"]
            .map(|name| (name.into(), fs::read(rig.disk.path(name)).unwrap()));
        rig.write("tables.zip", &pack::zip(&[&members[..], &members[..1]].concat()));
        rig.write("tables.tar", &pack::tar(&members));
        rig.write("tables.tar.lz4", &compress("lz4", &pack::tar(&members)));
        rig.write("rows.parquet", &pack::parquet(&table_rows(random, 120), 70, 4));
        fs::create_dir(rig.disk.path("temp")).unwrap();
        rig.run("count @skewed --save @small.tally", None).outcome.unwrap();
        rig
    }

    /// Returns a rig on which helpers decode even tiny files, and plain files are read past the cache.
    fn reading_ahead() -> Self {
        let rig = Self::new();
        let text = fs::read(rig.disk.path("even")).unwrap();
        for codec in ["gzip", "zstd"] {
            rig.write(&format!("even.members.{codec}"), &compress_in_members(codec, &text, 200));
        }
        for codec in ["gzip", "xz", "bzip2"] {
            rig.write(&format!("even.blocks.{codec}"), &compress_in_blocks(codec, &text, 300));
        }
        let direct_read_size = 3 * DIRECT_ALIGNMENT + rig.tuning.block_size;
        Self {
            tuning: Tuning {
                segment_size: 250,
                direct_read_size,
                trusts_cache: false,
                ..rig.tuning
            },
            ..rig
        }
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.disk.path(name), bytes).unwrap();
    }

    fn names_in(&self, directory: &str) -> Vec<std::ffi::OsString> {
        let entries = self.disk.path(directory).read_dir().into_iter().flatten();
        let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name()));
        names.sort();
        names
    }

    /// Makes `@pipe` a pipe that holds the file `name`.
    fn pipe(&self, name: &str) -> PipeReader {
        let ((reader, mut writer), link) = (io::pipe().unwrap(), self.disk.path("pipe"));
        writer.write_all(&fs::read(self.disk.path(name)).unwrap()).unwrap();
        let _ = fs::remove_file(&link);
        std::os::unix::fs::symlink(format!("/dev/fd/{}", reader.as_raw_fd()), link).unwrap();
        reader
    }

    /// Runs `command` in this process. If the command ends in `< NAME`, `@pipe` holds the file `NAME`.
    fn run(&self, command: &str, forced_plan: Option<&'static str>) -> InProcessRun {
        let (command, piped) = command.split_once(" < ").unwrap_or((command, "few"));
        let _pipe = self.pipe(piped);
        OUTPUTS.iter().for_each(|name| self.write(name, OLD));
        let output = if command.contains("--save") || command.contains("--output-dir") {
            ""
        } else {
            "-o @out"
        };
        let (command, root) = (format!("{command} {output} -T @temp"), self.disk.path(""));
        InProcessRun::run(&root, &command, self.threads, Tuning { forced_plan, ..self.tuning })
    }

    fn answer(&self, run: &InProcessRun) -> FaultAnswer {
        let mut notices = run.notices.clone();
        notices.retain(|notice| notice.contains("without a key"));
        let outputs = OUTPUTS.map(|name| fs::read(self.disk.path(name)).unwrap().into());
        FaultAnswer { outputs, notices }
    }

    /// Returns the reference answer to `command`, computed in memory on one thread, with no fault and no checkpoint.
    fn expected(&self, command: &str) -> FaultAnswer {
        self.disk.set(Fault::None);
        let tuning = Tuning { tally_block_size: self.tuning.tally_block_size, ..Tuning::default() };
        let plain = Self { disk: self.disk.clone(), threads: 1, tuning };
        let run = plain.run(command.trim_end_matches(" --checkpoint @kept"), None);
        assert!(run.outcome.is_ok(), "{command}: {run:?}");
        self.answer(&run)
    }

    /// Checks that an answer that could not replace its output is whole in the file that the error names, and removes it.
    #[track_caller]
    fn remove_kept_draft(&self, run: &InProcessRun, expected: &FaultAnswer, case: &str) {
        let message = run.outcome.as_ref().err().map(ToString::to_string).unwrap_or_default();
        if let Some((_, rest)) = message.split_once("the whole answer is in '") {
            let path = rest.split('\'').next().unwrap();
            assert!(expected.outputs.contains(&fs::read(path).unwrap().into()), "{case}");
            fs::remove_file(path).unwrap();
        }
    }

    #[track_caller]
    fn assert_whole_or_untouched(&self, run: &InProcessRun, expected: &FaultAnswer, case: &str) {
        for (output, whole) in self.answer(run).outputs.iter().zip(&expected.outputs) {
            assert!(output == whole || output == OLD, "{case}: {output:?}");
        }
    }
}
