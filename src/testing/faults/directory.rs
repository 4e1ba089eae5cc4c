//! Tests that each file of an output directory is whole or untouched after any fault, and that no input is lost.

use std::fs;

use super::{FaultRig, moments};
use crate::sys::fs::faults::Fault;

const INPUTS: [&str; 4] = ["even", "few.zst", "skewed.gz", "wide"];
const JOBS: [&str; 6] = [
    "dedup @in --output-dir @in",
    "dedup --keep last --header @in --output-dir @made",
    "subtract @in --against @even.gz --output-dir @in",
    "intersect @in --against @skewed --output-dir @made",
    "select --match 7 @in --output-dir @in",
    "shuffle --seed 1 @in --output-dir @made",
];

/// Gives both directories their old files, runs `command` under `fault`, and returns its outcome.
fn run_afresh(rig: &FaultRig, command: &str, fault: Fault) -> crate::error::Result<()> {
    rig.disk.set(Fault::None);
    for directory in ["in", "made"] {
        let _ = fs::remove_dir_all(rig.disk.path(directory));
        fs::create_dir(rig.disk.path(directory)).unwrap();
        let copy =
            |name| fs::copy(rig.disk.path(name), rig.disk.path(&format!("{directory}/{name}")));
        INPUTS.iter().for_each(|name| _ = copy(name).unwrap());
    }
    rig.disk.set(fault);
    rig.run(command, None).outcome.map(drop)
}

fn contents(rig: &FaultRig, directory: &str) -> [Vec<u8>; 4] {
    INPUTS.map(|name| fs::read(rig.disk.path(&format!("{directory}/{name}"))).unwrap())
}

#[test]
fn a_parquet_file_that_is_replaced_is_whole_or_untouched() {
    let (rig, command) = (FaultRig::new(), "dedup -f key @rows.parquet --output-dir @");
    let read = || fs::read(rig.disk.path("rows.parquet")).unwrap();
    let old = read();
    rig.run(command, None).outcome.unwrap();
    let whole = read();
    assert_ne!(whole, old);
    for kind in [|number| Fault::Fail(number, libc::EIO), Fault::Damage] {
        for fault in (0..).map(kind) {
            rig.write("rows.parquet", &old);
            rig.disk.set(fault);
            let outcome = rig.run(command, None).outcome;
            assert!(read() == whole || (read() == old && outcome.is_err()), "{fault:?}");
            if rig.disk.hit().is_none() {
                break;
            }
        }
    }
}

fn inject_into_each_job(fault: fn(u64) -> Fault) {
    let (rig, mut hits) = (FaultRig::new(), 0);
    let old = contents(&rig, ".");
    for command in JOBS {
        let directory = command.rsplit('@').next().unwrap();
        run_afresh(&rig, command, Fault::None).unwrap();
        let whole = contents(&rig, directory);
        assert_ne!(whole, old, "{command}");
        for fault in moments(command).map(fault) {
            let (outcome, case) =
                (run_afresh(&rig, command, fault), format!("{command} {fault:?}"));
            let (is_hit, found) = (rig.disk.hit().is_some(), contents(&rig, directory));
            for ((found, whole), old) in found.iter().zip(&whole).zip(&old) {
                assert!(found == whole || (found == old && outcome.is_err()), "{case}");
            }
            assert!(directory == "in" || contents(&rig, "in") == old, "{case}");
            let message = outcome.err().map(|error| error.to_string());
            assert!(
                message
                    .as_ref()
                    .is_none_or(|it| is_hit
                        && (it.starts_with("cannot ") || it.contains("came back damaged"))),
                "{case}: {message:?}"
            );
            let keeps_draft = matches!(fault, Fault::Kill(_))
                || message.is_some_and(|it| it.contains("the whole answer is in"));
            assert!(keeps_draft || rig.names_in(directory) == INPUTS, "{case}");
            if !is_hit {
                break;
            }
            hits += 1;
        }
    }
    println!("{hits} faults");
    assert!(hits > JOBS.len());
}

#[test]
fn any_operation_may_fail() {
    inject_into_each_job(|number| Fault::Fail(number, libc::EIO));
}

#[test]
fn the_job_may_be_killed_at_any_operation() {
    inject_into_each_job(Fault::Kill);
}

#[test]
fn a_changed_byte_in_temporary_space_is_caught() {
    inject_into_each_job(Fault::Damage);
}
