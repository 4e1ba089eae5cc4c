//! Tests that a failed operation, a full disk or a changed byte leads to the right answer or to a clear error.

use std::collections::BTreeMap;
use std::fs;
use std::io::Error;

use super::{FaultJob, FaultRig, RESUMABLE, moments};
use crate::error::ErrorKind;
use crate::sys::fs::Operation;
use crate::sys::fs::faults::Fault;
use crate::testing::setup::thinning;

const OTHERS: [FaultJob; 31] = [
    ("top -n 3 @pipe < even", None),
    ("top -n 3 @pipe @even < skewed.zst", Some("proof")),
    ("count @pipe @even < small.tally", None),
    ("first -n 900 --position @pipe < skewed", None),
    ("select --csv -f amount:10,key --where group=1 --format json @table.csv.gz @table.csv", None),
    ("select --match 7 -n 60 @even @pipe < skewed.gz", None),
    ("dedup @few", None),
    ("dedup @even @pipe --removed @removed < skewed.gz", None),
    ("dedup --keep last --csv -f key @table.csv", None),
    ("intersect @even @skewed.gz @small.tally", None),
    ("subtract @pipe @few < even", None),
    ("subtract --unique @skewed @pipe < even", None),
    ("subtract --tokens words --ngram 2 @skewed @pipe --removed @removed < even", None),
    ("dedup --keep max:amount --csv -f key @table.csv.gz", None),
    ("subtract @even @skewed.gz --against @few @pipe < wide", None),
    ("join --csv -f key --full @table.csv @pipe < table.csv.gz", None),
    ("join -d / -f 2 --left @pipe @wide < even", None),
    ("join -e ^x --match x @wide @wide.gz", None),
    ("shuffle --seed 1 @even @pipe @wide < skewed.gz", None),
    ("shuffle --seed 1 --csv -n 2 --per key @table.csv", None),
    ("sort -r @wide @pipe < even", None),
    ("sort -m --batch-size 2 @even @skewed.gz @few @wide @pipe @even", None),
    ("count --csv -f key @tables.zip @tables.tar", None),
    ("sort --csv -k key @pipe < tables.tar.lz4", None),
    ("summarize -f key -a mean:id --format parquet @pipe < rows.parquet", None),
    ("summarize -a sum:id,max:tags.0 @rows.parquet", None),
    ("select --csv -f key,amount --format parquet @table.csv", None),
    ("info --verify @small.tally", None),
    ("lookup @small.tally key/1 key/7", None),
    ("lookup @pipe key/1 < small.tally", None),
    ("generate words 9K", None),
];

/// Jobs for [`FaultRig::reading_ahead`]. All but the last two can be resumed.
const READING_AHEAD: [FaultJob; 7] = [
    ("top -n 5 @even.blocks.gzip", Some("two-pass")),
    ("top -n 3 @even.members.gzip @skewed", Some("proof")),
    ("count @even.members.zstd", None),
    ("sort @even.blocks.bzip2", None),
    ("first -n 900 --position @even.blocks.xz", None),
    ("dedup --keep last @even.blocks.gzip", None),
    ("dedup --csv -f group @table.csv", None),
];

/// Jobs whose keys outgrow the tables of a [`FaultRig`], and jobs that sieve sums and groups.
const SPILLING: [FaultJob; 9] = [
    ("count --totals @even @skewed @wide", None),
    ("count @even @pipe @wide < skewed", None),
    ("first -n 900 @even @skewed", None),
    ("sort @even @few @wide", None),
    ("subtract @skewed @even", None),
    ("join -d / -f 2 @skewed @even", None),
    ("shuffle --seed 1 @even @few", None),
    ("top -n 2 --csv -f key --sum amount @table.csv", Some("proof")),
    ("top -n 2 --csv -f key --per group --sum amount @table.csv", Some("two-pass")),
];

/// Runs each of `jobs`, with the flags `more`, under a `fault` at each operation in turn. Every error must pass `check`.
fn inject(
    jobs: &[FaultJob],
    more: &str,
    fault: fn(u64) -> Fault,
    check: fn(Fault, &crate::Error) -> bool,
) {
    inject_into(FaultRig::new(), jobs, more, fault, check);
}

fn inject_into(
    rig: FaultRig,
    jobs: &[FaultJob],
    more: &str,
    fault: fn(u64) -> Fault,
    check: fn(Fault, &crate::Error) -> bool,
) {
    let mut hits = BTreeMap::<_, u64>::new();
    fs::create_dir(rig.disk.path("kept")).unwrap();
    for &(command, plan) in jobs {
        let command = &format!("{command}{more}");
        let (expected, names) = (rig.expected(command), rig.names_in(""));
        for fault in moments(command).map(fault) {
            rig.disk.set(fault);
            let (run, case) = (rig.run(command, plan), &format!("{command} {fault:?}"));
            let hit = rig.disk.hit();
            match &run.outcome {
                Ok(_) => assert_eq!(rig.answer(&run), expected, "{case}"),
                Err(error) => assert!(hit.is_some() && check(fault, error), "{case}: {error}"),
            }
            rig.assert_whole_or_untouched(&run, &expected, case);
            rig.remove_kept_draft(&run, &expected, case);
            assert_eq!((rig.names_in(""), rig.names_in("temp")), (names.clone(), vec![]), "{case}");
            if !rig.names_in("kept").is_empty() {
                rig.finish(command, plan, &expected, case);
            }
            let Some(operation) = hit else { break };
            *hits.entry(operation).or_default() += 1;
        }
    }
    println!("{} faults: {hits:?}", hits.values().sum::<u64>());
    assert!(hits.values().sum::<u64>() * u64::from(thinning()) > 10 * jobs.len() as u64);
}

fn failure(number: u64) -> Fault {
    Fault::Fail(number, [libc::EIO, libc::ENOSPC, libc::EACCES][number as usize % 3])
}

fn names_the_cause(fault: Fault, error: &crate::Error) -> bool {
    let Fault::Fail(_, code) = fault else { return false };
    let message = error.to_string();
    message.starts_with("cannot ")
        && message.contains(&format!("{}; ", Error::from_raw_os_error(code)))
}

fn is_damage(_: Fault, error: &crate::Error) -> bool {
    error.kind() == ErrorKind::Corrupt
}

#[test]
fn any_operation_of_a_counting_or_sorting_job_may_fail() {
    inject(&RESUMABLE, "", failure, names_the_cause);
}

#[test]
fn any_operation_may_fail_with_no_partitions_or_with_several_levels_of_them() {
    for partition_limit in [0, 2] {
        let rig = || {
            let mut rig = FaultRig::new();
            rig.tuning.partition_limit = partition_limit;
            rig
        };
        inject_into(rig(), &SPILLING, "", failure, names_the_cause);
        inject_into(rig(), &SPILLING, "", Fault::Damage, is_damage);
    }
}

#[test]
fn any_operation_of_another_job_may_fail() {
    inject(&OTHERS, "", failure, names_the_cause);
}

#[test]
fn any_operation_under_a_checkpoint_may_fail_and_the_job_then_goes_on() {
    inject(&RESUMABLE, " --checkpoint @kept", failure, names_the_cause);
}

#[test]
fn a_changed_byte_in_any_write_to_temporary_space_is_caught() {
    inject(&[&RESUMABLE[..], &OTHERS].concat(), "", Fault::Damage, is_damage);
}

#[test]
fn a_changed_byte_in_any_write_of_runs_or_sieves_to_a_checkpoint_is_caught() {
    inject(&RESUMABLE, " --checkpoint @kept", Fault::Damage, is_damage);
}

#[test]
fn any_operation_of_a_job_that_reads_ahead_may_fail() {
    let rig = FaultRig::reading_ahead;
    inject_into(rig(), &READING_AHEAD, "", failure, names_the_cause);
    inject_into(rig(), &READING_AHEAD, "", Fault::Damage, is_damage);
    inject_into(rig(), &READING_AHEAD[..5], " --checkpoint @kept", failure, names_the_cause);
}

#[test]
fn other_directories_take_over_wherever_one_fills() {
    let rig = FaultRig::new();
    fs::create_dir(rig.disk.path("spare")).unwrap();
    for &(command, plan) in RESUMABLE.iter().chain(&OTHERS) {
        let expected = rig.expected(command);
        for room in [0, 100, 700, 2000, 5000] {
            rig.disk.limit("spare", room);
            let run = rig.run(&command.replacen(' ', " -T @spare ", 1), plan);
            assert!(run.outcome.is_ok(), "{command} {room}: {run:?}");
            assert_eq!(rig.answer(&run), expected, "{command} {room}");
        }
    }
}

#[test]
fn a_job_that_cannot_fit_warns_and_then_says_what_it_needed() {
    let rig = FaultRig { tuning: Default::default(), ..FaultRig::new() };
    let generate = "generate urls 60M --skew 0 --distinct 1000000000";
    rig.run(generate, None).outcome.unwrap();
    fs::rename(rig.disk.path("out"), rig.disk.path("urls")).unwrap();
    for command in ["count @urls", "sort @urls", "top --least @urls"] {
        rig.disk.limit("temp", 5 << 20);
        let run = rig.run(command, None);
        let (warning, error) = (&run.notices[0], run.outcome.unwrap_err().to_string());
        assert!(warning.starts_with("this job needs ") && warning.contains("5.00 MiB is free"));
        let needed = error.split_once("written, about ").expect(&error).1;
        let mebibytes: f64 = needed.split_once(" MiB needed").expect(&error).0.parse().unwrap();
        assert!((25.0..75.0).contains(&mebibytes), "{error}");

        rig.disk.limit("temp", 60 << 20);
        let run = rig.run(command, None);
        assert!(run.outcome.is_ok() && run.notices.is_empty(), "{command}: {:?}", run.notices);
    }
}

#[test]
fn a_job_goes_on_where_syncs_and_renames_are_not_supported() {
    let (rig, command) = (FaultRig::new(), "dedup @few");
    let (expected, mut met) = (rig.expected(command), Vec::new());
    for number in 0.. {
        rig.disk.set(Fault::Fail(number, libc::ENOSYS));
        let run = rig.run(command, None);
        let Some(operation) = rig.disk.hit() else { break };
        if matches!(operation, Operation::Sync | Operation::Rename) {
            assert!(run.outcome.is_ok() && rig.answer(&run) == expected, "{run:?}");
            met.push(operation);
        }
    }
    assert!(met.contains(&Operation::Sync) && met.contains(&Operation::Rename));
}
