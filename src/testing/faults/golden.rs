//! Tests that jobs resume from the golden checkpoints of each format, as they must in every later version.

use std::fs;
use std::path::Path;
use std::time::Duration;

use super::FaultRig;
use crate::sys::fs::faults::Fault;
use crate::sys::tuning::Tuning;
use crate::testing::fuzz::golden::{self, JOBS, LATEST_FORMAT};
use crate::testing::in_process::InProcessRun;

#[test]
fn a_job_goes_on_from_a_checkpoint_of_each_format() {
    let jobs_of = |format| JOBS.into_iter().enumerate().map(move |job| (format, job));
    for (format, (number, (name, command, ..))) in (1..=LATEST_FORMAT).flat_map(jobs_of) {
        let bench = FaultRig::new();
        golden::unpack(format, number, &bench.disk.path(""));
        let expected = bench.expected(command);
        let read =
            |trial: &InProcessRun| trial.progress.iter().filter(|it| it.phase != "merge").count();
        let [resumed, anew] = [(); 2].map(|()| {
            let trial = golden::run(number, &bench.disk.path(""), golden::tuning());
            assert_eq!(bench.answer(&trial), expected, "{name}");
            trial
        });
        assert!(resumed.notices[0].starts_with("going on from"), "{name}");
        assert!(read(&resumed) + 3 < read(&anew), "{name}: {} {}", read(&resumed), read(&anew));
    }
}

#[test]
#[ignore = "run it once for a new format"]
fn write_golden_checkpoints() {
    for (number, (name, ..)) in JOBS.into_iter().enumerate() {
        let (target, mut attempts) =
            (golden::path_of(LATEST_FORMAT, name), (0..).map(|it| 150 + it * 10));
        assert!(!target.exists(), "a golden checkpoint is never written again");
        let bench = loop {
            let bench = FaultRig::new();
            golden::write_inputs(&bench.disk.path(""));
            bench.disk.set(Fault::Kill(attempts.next().unwrap()));
            let tuning = Tuning { sync_pause: Duration::ZERO, ..golden::tuning() };
            let trial = golden::run(number, &bench.disk.path(""), tuning);
            let last = trial.progress.last().unwrap();
            if last.phase == JOBS[number].3 && last.done > 4000 {
                break bench;
            }
        };
        let read = |name| fs::read(bench.disk.path(&format!("kept/linemill-checkpoint.{name}")));
        fs::create_dir_all(&target).unwrap();
        fs::write(target.join("manifest"), read("latest").unwrap()).unwrap();
        for name in ["runs-0", "runs-1"] {
            let packed = zstd::bulk::compress(&read(name).unwrap(), 19).unwrap();
            fs::write(target.join(Path::new(name).with_extension("zst")), packed).unwrap();
        }
    }
}
