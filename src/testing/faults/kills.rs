//! Tests that the same command resumes a job after a kill or a power cut.

use std::time::Duration;

use fastrand::Rng;

use super::{FaultAnswer, FaultRig, moments_thinned_by, thinned_resumable_jobs};
use crate::sys::fs::faults::Fault;
use crate::sys::tuning::Tuning;
use crate::testing::in_process::tiny_tuning;

impl FaultRig {
    /// Runs the command to its end, which must empty the checkpoint. Returns whether it resumed.
    #[track_caller]
    pub fn finish(
        &self,
        command: &str,
        plan: Option<&'static str>,
        expected: &FaultAnswer,
        case: &str,
    ) -> bool {
        self.disk.set(Fault::None);
        let run = self.run(command, plan);
        assert!(run.outcome.is_ok(), "{case}: {:?}", run.outcome);
        assert_eq!(self.answer(&run), *expected, "{case}");
        assert!(self.names_in("kept").is_empty(), "{case}: {:?}", self.names_in("kept"));
        run.notices.iter().any(|notice| notice.starts_with("going on from"))
    }
}

#[test]
fn after_a_kill_at_any_operation_the_same_command_gives_the_same_bytes() {
    let (rig, mut kills) = (FaultRig::new(), 0);
    for (command, plan) in thinned_resumable_jobs() {
        let command = &format!("{command} --checkpoint @kept");
        let (expected, mut resumptions) = (rig.expected(command), 0);
        // Fewer kills would be too few to tell what share of them resumes.
        for (tried, moment) in moments_thinned_by(1, command).enumerate() {
            rig.disk.set(Fault::Kill(moment));
            let (run, case) = (rig.run(command, plan), &format!("{command} {moment}"));
            if rig.disk.hit().is_none() {
                assert!(4 * resumptions > tried, "{case}: {resumptions} resumed");
                break;
            }
            rig.assert_whole_or_untouched(&run, &expected, case);
            resumptions += usize::from(rig.finish(command, plan, &expected, case));
            kills += 1;
        }
    }
    println!("{kills} kills");
}

#[test]
fn so_it_does_after_many_kills_and_power_cuts_with_other_resources_each_time() {
    let (mut rig, mut random) = (FaultRig::new(), Rng::with_seed(1));
    let (mut kills, mut power_cuts, mut resumed_after_cuts) = (0, 0, 0);
    for (command, _) in thinned_resumable_jobs() {
        let command = &format!("{command} --checkpoint @kept");
        let expected = rig.expected(command);
        for story in 0..25 {
            let (case, mut plan, mut was_cut) = (&format!("{command} {story}"), None, false);
            for _ in 0..random.usize(1..6) {
                if random.bool() {
                    plan = [None, Some("proof"), Some("two-pass")][random.usize(..3)];
                    rig.threads = random.usize(1..4);
                    rig.tuning = Tuning {
                        block_size: [100, 500, 4000][random.usize(..3)],
                        structure_limit: [512, 1024, 4096][random.usize(..3)],
                        fan_in_limit: random.usize(2..9),
                        hash_seed: Some(random.u64(..)),
                        sync_pause: Duration::ZERO,
                        ..tiny_tuning()
                    };
                }
                rig.disk.set(Fault::Kill(random.u64(20..700)));
                let run = rig.run(command, plan);
                let is_killed = rig.disk.hit().is_some();
                assert!(is_killed || rig.answer(&run) == expected, "{case}: {run:?}");
                was_cut = random.bool();
                if was_cut {
                    rig.disk.cut_power(|| random.bool());
                }
                rig.assert_whole_or_untouched(&run, &expected, case);
                kills += u64::from(is_killed);
                power_cuts += u64::from(was_cut);
            }
            resumed_after_cuts += u64::from(rig.finish(command, plan, &expected, case) && was_cut);
        }
    }
    println!("{kills} kills and {power_cuts} power cuts");
    assert!(resumed_after_cuts > 0);
}

#[test]
fn a_power_cut_at_any_operation_leaves_each_output_whole_or_untouched() {
    let (rig, mut power_cuts) = (FaultRig { tuning: Tuning::default(), ..FaultRig::new() }, 0);
    for command in ["sort @even", "count @even --save @out", "dedup @even --removed @removed"] {
        let expected = rig.expected(command);
        for moment in 0.. {
            rig.disk.set(Fault::Kill(moment));
            let run = rig.run(command, None);
            rig.disk.cut_power(|| true);
            rig.assert_whole_or_untouched(&run, &expected, &format!("{command} {moment}"));
            power_cuts += 1;
            if rig.disk.hit().is_none() {
                assert_eq!(rig.answer(&run), expected);
                break;
            }
        }
    }
    println!("{power_cuts} power cuts");
}

#[test]
fn at_most_one_run_for_each_thread_is_read_again() {
    let mut rig = FaultRig::new();
    rig.write(
        "long",
        &Vec::from_iter((0..999).flat_map(|key| format!("{key:039}\n").into_bytes())),
    );
    (rig.tuning.block_size, rig.tuning.round_limit) = (100, u64::MAX);
    for (command, phase) in [("sort @long", "read"), ("count @long", "count")] {
        let command = &format!("{command} --checkpoint @kept");
        // `count` has two tables for each thread.
        let run = rig.tuning.structure_limit * if phase == "count" { 2 } else { 1 };
        for moment in (60..900).step_by(41) {
            let done = [Fault::Kill(moment), Fault::None].map(|fault| {
                rig.disk.set(fault);
                let progress = rig.run(command, None).progress.into_iter();
                Vec::from_iter(progress.filter(|it| it.phase == phase).map(|it| it.done))
            });
            let again = done[0].last().unwrap().saturating_sub(done[1][0]);
            assert!(again <= (rig.threads * run) as u64, "{command} {moment}: {again}");
        }
    }
}
