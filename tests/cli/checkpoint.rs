//! `--checkpoint`, with real processes.

use std::io::Read;
use std::time::Instant;

use crate::shell::{Shell, text};

const COUNT: &str = "linemill count numbers --memory 16M --checkpoint kept";

/// Returns a shell with the checkpoint of a [`COUNT`] that was killed in its last merge.
fn interrupted() -> Shell {
    let shell = Shell::new();
    shell.output("seq 500000 > numbers; mkdir kept; echo mine > kept/notes");
    let mut count = shell.start(COUNT);
    count.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    shell.assert_refuses(COUNT, &["'kept'", "another process is using it"]);
    count.kill().unwrap();
    count.wait().unwrap();
    // A refused job would remove the stale lock, and `assert_refuses` requires that no file comes or goes.
    shell.output("rm kept/*.lock");
    shell
}

/// The environment variable `KILL_ROUNDS` sets how many times each job is run to completion.
#[test]
fn a_job_that_is_killed_again_and_again_ends_with_the_same_bytes() {
    let (shell, mut random, mut kills) = (Shell::new(), fastrand::Rng::with_seed(1), 0);
    let rounds = std::env::var("KILL_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    shell.output("linemill generate urls 30M --skew 0 -o urls; mkdir scratch");
    for job in ["top -n 50", "top --least", "count --by count", "first -n 99999", "sort -t/ -k4"] {
        let (command, start) =
            (format!("linemill {job} urls --memory 16M -T scratch"), Instant::now());
        shell.output(&format!("{command} -o expected"));
        let usual = start.elapsed();
        for _ in 0..rounds {
            for attempt in 1.. {
                let mut child = shell.start(&format!("{command} -o out --checkpoint kept"));
                std::thread::sleep(usual.mul_f64(random.f64() * f64::from(attempt) / 8.0));
                child.kill().unwrap();
                let outcome = child.wait_with_output().unwrap();
                shell.output("test ! -e out || cmp out expected");
                if let Some(status) = outcome.status.code() {
                    assert_eq!(status, 0, "{job}: {}", text(outcome.stderr));
                    break;
                }
                kills += 1;
            }
            assert_eq!(shell.output("rm out; find kept scratch -mindepth 1"), "", "{job}");
        }
    }
    println!("{kills} kills");
    assert!(kills > 0);
}

#[test]
fn it_goes_on_with_other_resources_and_removes_only_its_own_files() {
    let shell = interrupted();
    let (_, notice) = shell.output_and_notice(&format!("{COUNT} --memory 99M -j 1 -o out --stats"));
    assert!(notice.starts_with("linemill: going on from the checkpoint 'kept'\n"), "{notice}");
    assert!(
        notice.contains("records      500,000\n") && notice.contains("read         0 B\n"),
        "{notice}"
    );
    assert_eq!(shell.output("linemill count numbers | cmp - out; ls -A kept"), "notes\n");
}

#[test]
fn other_options_and_inputs_are_refused_and_nothing_is_lost() {
    let shell = interrupted();
    for (command, cause) in [
        (format!("{COUNT} -i"), "its options are `count`, and these are `count -i`"),
        (format!("{COUNT} --header"), "`count --header=1`"),
        (COUNT.replace("count", "sort"), "`sort`"),
        (format!("{COUNT} numbers"), "input files is 1, not 2"),
        (COUNT.replace("numbers", "kept/notes"), "'kept/notes' has changed, or is another file"),
        (COUNT.replace("numbers", "<(seq 9)"), "not a regular file"),
    ] {
        shell.assert_refuses(&command, &[cause]);
    }
    shell.output("cp -p numbers old; printf 2 1<> numbers; touch -r old numbers");
    shell.assert_refuses(COUNT, &["'numbers' has changed", "to start anew"]);
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn a_damaged_checkpoint_is_never_mixed_in() {
    for (damage, is_found_at_once) in [
        ("printf x 1<> kept/*.latest; rm -f kept/*.synced", true),
        ("for runs in kept/*.runs-*; do : > $runs; done", true),
        ("for runs in kept/*.runs-*; do printf xxxx 1<> $runs; done", false),
    ] {
        let shell = interrupted();
        shell.output(damage);
        let outcome = shell.run(&format!("{COUNT} -o out"));
        assert!(text(outcome.stderr).contains("damaged"), "{damage}");
        assert_eq!(outcome.status.success(), is_found_at_once, "{damage}");
        let check =
            format!("test -e out || {COUNT} -o out; linemill count numbers | cmp - out; ls kept");
        assert_eq!(shell.output(&check), "notes\n", "{damage}");
    }
}

#[test]
fn a_job_that_cannot_start_leaves_no_checkpoint() {
    let shell = Shell::new();
    shell.output("seq 9 > numbers; mkdir kept");
    shell.assert_refuses("linemill top gone --checkpoint kept", &["'gone'"]);
    shell.assert_refuses("cat numbers | linemill top --checkpoint kept", &["standard input"]);
    shell.assert_refuses("linemill top numbers --checkpoint numbers", &["name a directory"]);
    shell.assert_refuses("linemill sort -m numbers --checkpoint kept", &["a merge"]);
}

#[test]
fn its_directory_may_lie_among_the_inputs_and_a_random_order_stays() {
    let shell = Shell::new();
    shell.output("mkdir data; seq 400000 > data/a; cp data/a data/b");
    let script = "linemill count data --totals --memory 16M --checkpoint data/kept";
    assert_eq!(shell.output(script), "records\t800000\ndistinct\t400000\nonce\t0\n");
    let shuffle = "linemill sort -R data/a data/b --memory 16M --checkpoint kept";
    let (printed, _) =
        shell.output_and_notice(&format!("{shuffle} | head -3; {shuffle} > out; head -3 out"));
    assert_eq!(printed[..printed.len() / 2], printed[printed.len() / 2..]);
}
