//! A signal ends a job that has spilled, and leaves no files behind.

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;

use rustix::process::{Pid, Signal, kill_process};

use crate::shell::Shell;

#[test]
fn each_signal_ends_the_command_and_leaves_the_old_output() {
    let shell = Shell::new();
    shell.output("mkdir scratch; mkfifo fifo; echo old > out");
    let (numbers, files) = (shell.output("seq 900000"), shell.output("ls -AR"));
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        for job in ["top", "sort", "dedup --removed removed"] {
            // The tests may have been started with this signal ignored, which the child would inherit.
            // SAFETY: the default action runs no code.
            unsafe { libc::signal(signal.as_raw(), libc::SIG_DFL) };
            let mut child =
                shell.start(&format!("linemill {job} fifo --memory 16M -T scratch -o out"));
            let mut input = std::fs::File::create(shell.path("fifo")).unwrap();
            input.write_all(numbers.as_bytes()).unwrap();
            kill_process(Pid::from_child(&child), signal).unwrap();
            assert_eq!(child.wait().unwrap().signal(), Some(signal.as_raw()), "{job}");
            assert_eq!(shell.output("ls -AR; cat out"), format!("{files}old\n"), "{job}");
        }
    }
}

#[test]
fn with_a_large_temporary_file_too_every_pipe_closes() {
    let shell = Shell::new();
    shell.output("linemill generate urls 150M --skew 0 -o urls; mkdir scratch");
    let mut child = shell.start("linemill sort urls -r -j 1 --memory 64M -T scratch");
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait_with_output().unwrap().status.signal(), Some(libc::SIGTERM));
    assert_eq!(shell.output("ls -A scratch"), "");
}

#[test]
fn a_signal_that_the_caller_ignores_stays_ignored() {
    let shell = Shell::new();
    shell.output("seq 900000 > numbers");
    let mut child = shell.start("nohup linemill sort numbers");
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    assert!(child.wait_with_output().unwrap().status.success());
}
