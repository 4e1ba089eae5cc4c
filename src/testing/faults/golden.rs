//! Tests that jobs resume from the golden checkpoints of each format, as they must in every later version.

use std::fs;
use std::path::Path;
use std::time::Duration;

use super::FaultRig;
use crate::sys::fs::faults::Fault;
use crate::sys::tuning::Tuning;
use crate::testing::fuzz::golden::{self, JOBS, JOBS_OF_FORMAT, LATEST_FORMAT};
use crate::testing::in_process::InProcessRun;

#[test]
fn a_job_goes_on_from_a_checkpoint_of_each_format() {
    let jobs_of = |format: u32| {
        JOBS.into_iter()
            .take(JOBS_OF_FORMAT[format as usize - 1])
            .enumerate()
            .map(move |job| (format, job))
    };
    for (format, (number, (name, command, ..))) in (1..=LATEST_FORMAT).flat_map(jobs_of) {
        let rig = FaultRig::new();
        golden::unpack(format, number, &rig.disk.path(""));
        let expected = rig.expected(command);
        let read =
            |run: &InProcessRun| run.progress.iter().filter(|it| it.phase != "merge").count();
        let [resumed, anew] = [(); 2].map(|()| {
            let run = golden::run(number, &rig.disk.path(""), golden::tuning());
            assert_eq!(rig.answer(&run), expected, "{name}");
            run
        });
        assert!(resumed.notices[0].starts_with("going on from"), "{name}");
        assert!(read(&resumed) + 3 < read(&anew), "{name}: {} {}", read(&resumed), read(&anew));
    }
}

#[test]
#[ignore = "run it once for a new format or job"]
fn write_golden_checkpoints() {
    for (number, (name, ..)) in JOBS.into_iter().enumerate() {
        let (target, mut attempts) =
            (golden::path_of(LATEST_FORMAT, name), (0..).map(|it| 150 + it * 10));
        // A golden checkpoint is never written again.
        if target.exists() {
            continue;
        }
        let rig = loop {
            let rig = FaultRig::new();
            golden::write_inputs(&rig.disk.path(""));
            rig.disk.set(Fault::Kill(attempts.next().unwrap()));
            let tuning = Tuning { sync_pause: Duration::ZERO, ..golden::tuning() };
            let run = golden::run(number, &rig.disk.path(""), tuning);
            let last = run.progress.last().unwrap();
            if last.phase == JOBS[number].3 && last.done > 4000 {
                break rig;
            }
        };
        let read = |name| fs::read(rig.disk.path(&format!("kept/linemill-checkpoint.{name}")));
        fs::create_dir_all(&target).unwrap();
        fs::write(target.join("manifest"), read("latest").unwrap()).unwrap();
        for name in ["runs-0", "runs-1"] {
            let packed = zstd::bulk::compress(&read(name).unwrap(), 19).unwrap();
            fs::write(target.join(Path::new(name).with_extension("zst")), packed).unwrap();
        }
    }
}
