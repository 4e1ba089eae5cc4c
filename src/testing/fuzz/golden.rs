//! The jobs that the golden checkpoints belong to.

use std::fs;
use std::path::{Path, PathBuf};

use crate::sys::tuning::Tuning;
use crate::testing::in_process::{InProcessRun, tiny_tuning};

/// The name, the command and the forced plan of each job, and the phase in which it was killed.
pub const JOBS: [(&str, &str, Option<&str>, &str); 8] = [
    ("proof", "top -n 2 @text @text.zst", Some("proof"), "count"),
    ("two-pass", "top -n 2 @text @text.zst", Some("two-pass"), "count"),
    ("fields", "count -d / -f 2 @text.zst @text", None, "count"),
    ("save", "count @text @text.zst --save @out", None, "count"),
    ("strike", "first @text", None, "strike"),
    ("first", "first -n 999 @text @text.zst", None, "count"),
    ("sort", "sort -s -t/ -k2n -k1,1Vr @text @text.zst", None, "read"),
    (
        "summarize",
        "summarize -d / -f 2 -a count,count:1,distinct:1,stdev:2,min:2,max:2,p90:2 @text @text.zst",
        None,
        "count",
    ),
];

/// The number of leading jobs that have a golden checkpoint, for each format from 1 on.
pub const JOBS_OF_FORMAT: [usize; LATEST_FORMAT as usize] = [7, JOBS.len()];

/// The checkpoint format that this version writes.
pub const LATEST_FORMAT: u32 = 2;

fn golden(format: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/golden/checkpoint-{format}"))
}

pub fn path_of(format: u32, job: &str) -> PathBuf {
    golden(format).join(job)
}

/// Returns the tuning of the golden jobs. It ignores the times of files, since a Git checkout changes them.
pub fn tuning() -> Tuning {
    Tuning { stamps_times: false, ..tiny_tuning() }
}

pub fn write_inputs(directory: &Path) {
    let packed = fs::read(golden(1).join("text.zst")).unwrap();
    fs::write(directory.join("text"), zstd::decode_all(&packed[..]).unwrap()).unwrap();
    fs::write(directory.join("text.zst"), packed).unwrap();
}

/// Puts the inputs of `JOBS[job]` into `directory`, and its checkpoint into `kept` there. Returns the
/// path of the manifest.
pub fn unpack(format: u32, job: usize, directory: &Path) -> PathBuf {
    let source = path_of(format, JOBS[job].0);
    let target = |name| directory.join(format!("kept/linemill-checkpoint.{name}"));
    write_inputs(directory);
    fs::create_dir_all(directory.join("kept")).unwrap();
    for name in ["runs-0", "runs-1"] {
        let packed = fs::File::open(source.join(name).with_extension("zst")).unwrap();
        zstd::stream::copy_decode(packed, fs::File::create(target(name)).unwrap()).unwrap();
    }
    fs::copy(source.join("manifest"), target("synced")).unwrap();
    target("synced")
}

pub fn run(job: usize, directory: &Path, tuning: Tuning) -> InProcessRun {
    let (_, command, forced_plan, _) = JOBS[job];
    let output = if command.contains("--save") { "" } else { "-o @out" };
    let command = format!("{command} {output} --checkpoint @kept");
    InProcessRun::run(directory, &command, 1, Tuning { forced_plan, ..tuning })
}
